package main

import "fmt"

func init() {
	define("cone", func(f *family) {
		f.kernel("ConeVariance", "sets dst = share · σ(z) σ(−z), where z = a·x + b·y + c·w is not negative.\nIt gives 0 for z above 340, so that products of results stay normal.", func(k *kernel) {
			dst, x, y, w := k.slice("dst"), k.slice("x"), k.slice("y"), k.slice("w")
			a, b, c, share := k.scalar("a"), k.scalar("b"), k.scalar("c"), k.scalar("share")
			logit := fma(x, a, fma(y, b, mul(w, c)))
			odds := exp(neg(smaller(constant(340), logit)))
			total := add(odds, constant(1))
			k.set(dst, choose(less(logit, constant(340)), div(mul(odds, share), mul(total, total)), constant(0)))
		})
		for size := 2; size <= 3; size++ {
			f.kernel(fmt.Sprint("Rotate", size), "adds weight · xxᵀ to the matrix UᵀDU, where D holds the positive pivots and\nU has a unit diagonal. No pivot suffers cancellation (Gentleman 1973).", func(k *kernel) { rotate(k, size) })
		}
	})
}

func rotate(k *kernel, size int) {
	weight := k.slice("weight")
	pivots, x, upper := make([]*value, size), make([]*value, size), map[[2]int]*value{}
	for i := range size {
		pivots[i] = k.slice(fmt.Sprint("pivot", i))
	}
	for i := range size {
		for j := i + 1; j < size; j++ {
			upper[[2]int{i, j}] = k.slice(fmt.Sprint("upper", i, "to", j))
		}
	}
	for i := range size {
		x[i] = k.scalar(fmt.Sprint("x", i))
	}
	for i := range size {
		pull := mul(weight, x[i])
		grown := fma(pull, x[i], pivots[i])
		k.set(pivots[i], grown)
		inverse := div(constant(1), grown)
		cosine, sine := mul(inverse, pivots[i]), mul(inverse, pull)
		weight = mul(weight, cosine)
		for j := i + 1; j < size; j++ {
			entry := upper[[2]int{i, j}]
			k.set(entry, fma(cosine, entry, mul(sine, x[j])))
			x[j] = sub(x[j], mul(x[i], entry))
		}
	}
}
