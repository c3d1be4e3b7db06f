package main

func init() {
	define("basic", func(f *family) {
		for _, op := range []struct {
			name, doc string
			apply     func(*value) *value
		}{
			{"Exp", "sets dst = eˣ. It may give 0 below −708.7 and +Inf above 709.4.", exp},
			{"Log", "sets dst = ln x.", logarithm},
			{"Sqrt", "sets dst = √x.", sqrt},
		} {
			f.kernel(op.name, op.doc, func(k *kernel) { k.set(k.slice("dst"), op.apply(k.slice("x"))) })
		}
		for _, op := range []struct {
			name, doc string
			apply     func(a, b *value) *value
		}{
			{"Add", "sets dst = a + b.", add},
			{"Sub", "sets dst = a − b.", sub},
			{"Mul", "sets dst = a · b.", mul},
			{"Div", "sets dst = a / b.", div},
			{"Max", "sets dst to the larger of a and b.", larger},
		} {
			f.kernel(op.name, op.doc, func(k *kernel) { k.set(k.slice("dst"), op.apply(k.slice("a"), k.slice("b"))) })
		}
		f.kernel("MulAdd", "adds a · b to dst.", func(k *kernel) {
			dst := k.slice("dst")
			k.set(dst, fma(k.slice("a"), k.slice("b"), dst))
		})
		f.kernel("Scale", "sets dst = factor · x.", func(k *kernel) {
			dst, factor := k.slice("dst"), k.scalar("factor")
			k.set(dst, mul(k.slice("x"), factor))
		})
		f.kernel("Axpy", "adds factor · x to dst.", func(k *kernel) {
			dst, factor := k.slice("dst"), k.scalar("factor")
			k.set(dst, fma(k.slice("x"), factor, dst))
		})
		f.kernel("Dot", "returns Σ a · b.", func(k *kernel) { k.total = mul(k.slice("a"), k.slice("b")) })
		f.kernel("AbsDot", "returns Σ |a| · b.", func(k *kernel) { k.total = mul(abs(k.slice("a")), k.slice("b")) })
		f.kernel("Sum", "returns Σ x.", func(k *kernel) { k.total = k.slice("x") })
	})
}
