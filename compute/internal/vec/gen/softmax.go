package main

func init() {
	define("softmax", func(f *family) {
		f.kernel("Softplus", "sets dst = ln(1 + eᶻ).", func(k *kernel) {
			dst, z := k.slice("dst"), k.slice("z")
			k.set(dst, softplus(z, tailOdds(z)))
		})
		// Two short kernels keep more vectors in flight than one long one.
		f.kernel("TailOdds", "sets dst = e^−|z|.", func(k *kernel) { k.set(k.slice("dst"), tailOdds(k.slice("z"))) })
		f.kernel("LogisticOfOdds", "is Logistic, given the TailOdds of z.", func(k *kernel) {
			logSum, mean, variance, z, odds := k.slice("logSum"), k.slice("mean"), k.slice("variance"), k.slice("z"), k.slice("odds")
			likely := div(constant(1), add(odds, constant(1)))
			unlikely := mul(odds, likely)
			k.set(logSum, softplus(z, odds))
			k.set(variance, mul(likely, unlikely))
			k.set(mean, choose(less(z, constant(0)), unlikely, likely))
		})
		f.kernel("TwoClasses", "sets logSum = ln(1 + eᶻ) and the probabilities of the logits 0 and z, given the TailOdds of z.", func(k *kernel) {
			logSum, first, second, z, odds := k.slice("logSum"), k.slice("first"), k.slice("second"), k.slice("z"), k.slice("odds")
			likely := div(constant(1), add(odds, constant(1)))
			unlikely, negative := mul(odds, likely), less(z, constant(0))
			k.set(logSum, softplus(z, odds))
			k.set(first, choose(negative, likely, unlikely))
			k.set(second, choose(negative, unlikely, likely))
		})
		f.kernel("AddSquaredDifference", "adds (a − b)² to dst.", func(k *kernel) {
			dst, difference := k.slice("dst"), sub(k.slice("a"), k.slice("b"))
			k.set(dst, fma(difference, difference, dst))
		})
		f.kernel("ExpShifted", "sets x = e^(x − shift) and adds it to sum.", func(k *kernel) {
			x, shift, sum := k.slice("x"), k.slice("shift"), k.slice("sum")
			power := exp(sub(x, shift))
			k.set(x, power)
			k.set(sum, add(power, sum))
		})
		f.kernel("AddLogInvert", "adds ln x to dst and sets x = 1/x, for positive normal x.", func(k *kernel) {
			dst, x := k.slice("dst"), k.slice("x")
			k.set(dst, add(logNormal(x), dst))
			k.set(x, div(constant(1), x))
		})
		f.kernel("AxpyFour", "adds p · a + q · b + r · c + s · d to dst, with a quarter of the stores of four Axpy calls.", func(k *kernel) {
			dst := k.slice("dst")
			sum := dst
			for _, names := range []string{"pa", "qb", "rc", "sd"} {
				factor := k.scalar(names[:1])
				sum = fma(k.slice(names[1:]), factor, sum)
			}
			k.set(dst, sum)
		})
		f.kernel("LessProduct", "sets dst = from − a · b.", func(k *kernel) {
			dst, from := k.slice("dst"), k.slice("from")
			k.set(dst, fma(neg(k.slice("a")), k.slice("b"), from))
		})
		f.kernel("AxpyAbs", "adds factor · |x| to dst.", func(k *kernel) {
			dst, factor := k.slice("dst"), k.scalar("factor")
			k.set(dst, fma(abs(k.slice("x")), factor, dst))
		})
		f.kernel("Reciprocal", "sets dst = 1/(x + offset).", func(k *kernel) {
			dst, x, offset := k.slice("dst"), k.slice("x"), k.scalar("offset")
			k.set(dst, div(constant(1), add(x, offset)))
		})
		f.kernel("PivotRoot", "sets dst = √max(pivot, share · diagonal, 1e-300).", func(k *kernel) {
			dst, pivot, diagonal, share := k.slice("dst"), k.slice("pivot"), k.slice("diagonal"), k.scalar("share")
			k.set(dst, sqrt(larger(larger(mul(diagonal, share), constant(1e-300)), pivot)))
		})
		f.kernel("AddLog", "adds factor · ln x to dst, for positive normal x.", func(k *kernel) {
			dst, factor := k.slice("dst"), k.scalar("factor")
			k.set(dst, fma(logNormal(k.slice("x")), factor, dst))
		})
	})
}
