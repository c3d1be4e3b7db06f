package main

func init() {
	define("counting", func(f *family) {
		f.kernel("ExpTilted", "sets dst = exp(x − level − slope · (ramp + start)).", func(k *kernel) {
			dst, x, ramp := k.slice("dst"), k.slice("x"), k.slice("ramp")
			level, slope, start := k.scalar("level"), k.scalar("slope"), k.scalar("start")
			k.set(dst, exp(fma(neg(add(ramp, start)), slope, sub(x, level))))
		})
		f.kernel("LogTilted", "sets x = ln x + slope · ramp + level.", func(k *kernel) {
			x, ramp, level, slope := k.slice("x"), k.slice("ramp"), k.scalar("level"), k.scalar("slope")
			k.set(x, add(fma(ramp, slope, logarithm(x)), level))
		})
		f.kernel("AddWide", "sets dst = a + b for wide numbers, as WideSum does.", func(k *kernel) {
			const mantissa = 48
			dst, a, b := k.slice("dst"), k.slice("a"), k.slice("b")
			subBits := func(a, b *value) *value { return binary("", (*family).VPSUBQ, a, b) }
			high := larger(a, b)
			low := larger(smaller(a, b), subBits(high, pattern(64<<mantissa)))
			offset := subBits(and(high, pattern(0xffff<<mantissa)), pattern(1023<<mantissa))
			narrow := func(x *value) *value { return shift((*family).VPSLLQ, subBits(x, offset), 4) }
			rounded := shift((*family).VPSRLQ, addBits(add(narrow(high), narrow(low)), pattern(8)), 4)
			k.set(dst, derived("WideSum(%s, %s)", and(addBits(rounded, offset), less(constant(0), high)), a, b))
		})
	})
}
