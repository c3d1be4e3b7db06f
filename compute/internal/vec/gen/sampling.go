package main

import "math"

func init() {
	define("sampling", func(f *family) {
		f.kernel("Kronecker", "sets dst to the fractional part of shift + step · index, kept inside (0, 1).", func(k *kernel) {
			const rounder = 0x1.8p52
			dst := k.slice("dst")
			x := fma(k.slice("index"), k.scalar("step"), k.scalar("shift"))
			signed := sub(x, sub(add(x, constant(rounder)), constant(rounder)))
			fraction := choose(less(signed, constant(0)), add(signed, constant(1)), signed)
			k.set(dst, smaller(constant(1-0x1p-53), larger(constant(0x1p-53), fraction)))
		})
		f.kernel("QuarterTangent", "sets dst = tan(πx/2), for x inside (0, 1).", func(k *kernel) {
			dst, half := k.slice("dst"), mul(k.slice("x"), constant(0.5))
			k.set(dst, div(sinPi(half), sinPi(sub(constant(0.5), half))))
		})
		f.kernel("Polar", "sets x = r cos πt and y = r sin πt, for t from −1 to 1.", func(k *kernel) {
			x, y, r, t := k.slice("x"), k.slice("y"), k.slice("r"), k.slice("t")
			size := abs(t)
			sine := sinPi(smaller(sub(constant(1), size), size))
			k.set(y, mul(choose(less(t, constant(0)), neg(sine), sine), r))
			k.set(x, mul(sinPi(sub(constant(0.5), size)), r))
		})
		f.kernel("AddDeviance", "adds μ − n − n ln(μ/n) to dst, where μ = rounds · p. Rounding in p enters only\nat second order, however large n is. It takes μ/n to be at least 1e-300.", func(k *kernel) {
			dst, n := k.slice("dst"), k.slice("n")
			mean := mul(k.slice("p"), k.scalar("rounds"))
			ratio := larger(constant(1e-300), div(mean, larger(constant(1), n)))
			seen := mul(sub(sub(ratio, constant(1)), logNormal(ratio)), n)
			k.set(dst, add(choose(less(n, constant(1)), mean, seen), dst))
		})
		f.kernel("MinorResidual", "sets dst = n − rounds · p where p ≤ ½, else 0, and subtracts it from rest.", func(k *kernel) {
			dst, rest, n, p := k.slice("dst"), k.slice("rest"), k.slice("n"), k.slice("p")
			residual := choose(less(constant(majority), p), constant(0), sub(n, mul(p, k.scalar("rounds"))))
			k.set(dst, residual)
			k.set(rest, sub(rest, residual))
		})
		f.kernel("MajorResidual", "sets dst = rest where p > ½.", func(k *kernel) {
			dst, rest := k.slice("dst"), k.slice("rest")
			k.set(dst, choose(less(constant(majority), k.slice("p")), rest, dst))
		})
		f.kernel("Sift", "takes spent² from mass, down to 0, and then mass from left. It adds 1 to\npassed if left is still positive.", func(k *kernel) {
			mass, left, passed, spent := k.slice("mass"), k.slice("left"), k.slice("passed"), k.slice("spent")
			kept := larger(constant(0), fma(neg(spent), spent, mass))
			remaining := sub(left, kept)
			k.set(mass, kept)
			k.set(left, remaining)
			k.set(passed, add(choose(less(constant(0), remaining), constant(1), constant(0)), passed))
		})
		f.kernel("SechCauchy", "sets dst = core / (2 cosh(rate · z)) + tail / (width² + z²).", func(k *kernel) {
			dst, z := k.slice("dst"), k.slice("z")
			core, rate, tail, width := k.scalar("core"), k.scalar("rate"), k.scalar("tail"), k.scalar("width")
			decay := exp(neg(abs(mul(z, rate))))
			near, far := fma(decay, decay, constant(1)), fma(z, z, mul(width, width))
			k.set(dst, div(fma(mul(decay, core), far, mul(near, tail)), mul(near, far)))
		})
		f.kernel("LogOrHalfGap", "sets dst = width · (x − 1/x)/2 where coin < share, else scale · ln x, for positive normal x.", func(k *kernel) {
			dst, x, coin := k.slice("dst"), k.slice("x"), k.slice("coin")
			share, width, scale := k.scalar("share"), k.scalar("width"), k.scalar("scale")
			gap := mul(mul(sub(x, div(constant(1), x)), constant(0.5)), width)
			k.set(dst, choose(less(coin, share), gap, mul(logNormal(x), scale)))
		})
		f.kernel("SoftplusRise", "sets dst to how much ln(1 + e^(sign · z)) rises from before to after, or 0 if it falls.", func(k *kernel) {
			dst, after, before, sign := k.slice("dst"), k.slice("after"), k.slice("before"), k.scalar("sign")
			after, before = mul(after, sign), mul(before, sign)
			k.set(dst, larger(constant(0), sub(softplus(after, tailOdds(after)), softplus(before, tailOdds(before)))))
		})
		f.kernel("Affine", "sets dst = factor · x + offset.", func(k *kernel) {
			dst, factor := k.slice("dst"), k.scalar("factor")
			k.set(dst, fma(k.slice("x"), factor, k.scalar("offset")))
		})
	})
}

// majority is a probability that rounding cannot give to two classes at once.
const majority = 0.5 + 0x1p-40

// sinPi is sin πx for |x| up to ½.
func sinPi(x *value) *value {
	series := economised(func(k int) float64 {
		return math.Pow(-1, float64(k)) * math.Pow(math.Pi, float64(2*k+1)) / math.Gamma(float64(2*k+2))
	}, 0, 0.25, 8)
	return derived("math.Sin(math.Pi * (%s))", mul(polynomial(mul(x, x), series), x), x)
}
