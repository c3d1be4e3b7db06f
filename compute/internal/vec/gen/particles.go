package main

import "math"

// The kernels of this family weigh Monte Carlo samples, whose own error is far
// above that of a shorter series for the exponential.
func init() {
	define("particles", func(f *family) {
		f.kernel("LogSumStart", "sets top and sum so that 1 + eᶻ = sum · e^top, with sum from 1 to 2.\nIts relative error is under 2e-10.", func(k *kernel) {
			top, sum, z := k.slice("top"), k.slice("sum"), k.slice("z")
			k.set(top, larger(constant(0), z))
			k.set(sum, add(quickExp(neg(abs(z))), constant(1)))
		})
		f.kernel("LogSumAdd", "adds eᶻ to sum · e^top, and raises top to z if it is less.", func(k *kernel) {
			top, sum, z := k.slice("top"), k.slice("sum"), k.slice("z")
			odds := quickExp(neg(abs(sub(z, top))))
			k.set(sum, choose(less(top, z), fma(odds, sum, constant(1)), add(odds, sum)))
			k.set(top, larger(top, z))
		})
		f.kernel("QuickExpShifted", "is ExpShifted for x ≤ shift, with a relative error under 2e-10.", func(k *kernel) {
			x, shift, sum := k.slice("x"), k.slice("shift"), k.slice("sum")
			power := quickExp(sub(x, shift))
			k.set(x, power)
			k.set(sum, add(power, sum))
		})
		f.kernel("QuickExpBelow", "sets dst = e^(x − top) for x ≤ top, with a relative error under 2e-10,\nand returns the sum of dst.", func(k *kernel) {
			dst, x, top := k.slice("dst"), k.slice("x"), k.scalar("top")
			k.total = quickExp(sub(x, top))
			k.set(dst, k.total)
		})
		f.kernel("StretchTails", "sets x = x · (linear + cubic · x²). Before that it adds x²/2 to logs,\nand multiplies slopes by the derivative of that map.", func(k *kernel) {
			x, logs, slopes, linear, cubic := k.slice("x"), k.slice("logs"), k.slice("slopes"), k.scalar("linear"), k.scalar("cubic")
			square := mul(x, x)
			k.set(logs, fma(square, constant(0.5), logs))
			k.set(slopes, mul(fma(mul(square, constant(3)), cubic, linear), slopes))
			k.set(x, mul(fma(square, cubic, linear), x))
		})
	})
}

// quickExp is eˣ for x ≤ 0, with a relative error under 2e-10. It gives 0 below −708.7.
func quickExp(x *value) *value {
	// Adding this rounds to a whole number and leaves its biased form in the low bits.
	const rounder = 0x1.8p52 + exponentBias
	clamped := larger(constant(-709.2), x)
	biased := fma(clamped, constant(math.Log2E), constant(rounder))
	rest := fma(sub(biased, constant(rounder)), constant(-math.Ln2), clamped)
	slope := economised(func(k int) float64 { return 1 / math.Gamma(float64(k+2)) }, -math.Ln2/2, math.Ln2/2, 6)
	mantissa := polynomial(rest, append([]float64{1}, slope...))
	return derived("math.Exp(%s)", mul(mantissa, shift((*family).VPSLLQ, biased, mantissaBits)), x)
}
