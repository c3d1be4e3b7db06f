package softmax

import (
	"context"
	"math"
	"math/big"
	"slices"

	"github.com/regretd/regretd/compute"
)

const (
	// PreciseTolerance is the error of a supremum, apart from its rounding.
	PreciseTolerance = 1e-13
	// A class whose logit is x below its cell's top has the odds e^−x up to
	// hingeStart. From there they fall as a parabola, to 0 at hingeEnd. That
	// moves a supremum by less than 1e-20 a round, and brings it within reach.
	hingeStart = 48
	hingeEnd   = hingeStart + 2
	// hingeCurvature is e^−hingeStart / 2.
	hingeCurvature = 7.125820413704676e-22
	// longestRise is the change in a logit to which a longer step is first cut, to fit in a float64.
	longestRise = 1e100
)

// A PreciseFitter runs Newton's method on rows of any scales, with the weights and
// the linear algebra in multiple precision. Probabilities need only float64. It
// serves one goroutine, and is a thousand times slower than a [Fitter].
//
// It stops only on a proof: when the step's
// linearised probabilities are not negative, they have the wanted statistic and
// their entropy bounds the supremum from above.
type PreciseFitter struct {
	dimension, classes int
	counts             []int64
	// rows and squares hold each cell's a and packed aaᵀ.
	rows, squares [][]big.Float
	// ridge is below any true curvature, and dust below any true depth in the hinge.
	ridge, dust *big.Float

	weights, step, gradient, hessian []big.Float
	// gaps holds how far each class's logit is below its cell's top, and rates how the step changes that.
	gaps, rates [][]big.Float
	tops        []int
	// shares holds each class's probability, or 0 from hingeStart on.
	shares [][]float64
	// stiffness holds the curvature of each cell's hinge, which meets its exponential with no kink.
	stiffness []big.Float
	// These are scratch.
	product, factor, depth, decrement, length, above, below *big.Float
}

// minorBits bounds the bits of a minor of the whole model by Hadamard's
// inequality, given the total bits of each column's longest entry.
func minorBits(entryBits, dimension, classes int) int {
	if dimension == 1 {
		return entryBits + 3
	}
	return (entryBits + 3*dimension) * (classes - 1)
}

// PreciseBits returns the precision at which a PreciseFitter works, given the total
// bits of each column's longest entry. It leaves rounding below the dust in a
// system whose condition is the square of a minor.
func PreciseBits(entryBits, dimension, classes int) uint {
	return uint(3*minorBits(entryBits, dimension, classes) + 384)
}

// NewPreciseFitter returns the fitter of whole rows, of full rank, with their rounds.
func NewPreciseFitter(whole [][]*big.Int, counts []int64, classes int) *PreciseFitter {
	dimension := len(whole[0])
	parameters := dimension * (classes - 1)
	entryBits := 0
	for k := range dimension {
		entryBits += slices.MaxFunc(whole, func(a, b []*big.Int) int { return a[k].CmpAbs(b[k]) })[k].BitLen()
	}
	bits := minorBits(entryBits, dimension, classes)
	numbers := func(n int) []big.Float {
		x := make([]big.Float, n)
		for i := range x {
			x[i].SetPrec(PreciseBits(entryBits, dimension, classes))
		}
		return x
	}
	scratch := numbers(7)
	f := &PreciseFitter{
		dimension: dimension, classes: classes, counts: counts, tops: make([]int, len(counts)), stiffness: make([]big.Float, len(counts)),
		ridge: new(big.Float).SetMantExp(big.NewFloat(1), -2*bits-160), dust: new(big.Float).SetMantExp(big.NewFloat(-1), -bits-60),
		weights: numbers(parameters), step: numbers(parameters), gradient: numbers(parameters), hessian: numbers(Triangle(parameters)),
		product: &scratch[0], factor: &scratch[1], depth: &scratch[2], decrement: &scratch[3], length: &scratch[4], above: &scratch[5], below: &scratch[6],
	}
	for _, entries := range whole {
		row, square := numbers(dimension), numbers(Triangle(dimension))
		for i, x := range entries {
			row[i].SetInt(x)
			for j := range i + 1 {
				square[Packed(i, j)].Mul(&row[i], &row[j])
			}
		}
		f.rows, f.squares, f.shares = append(f.rows, row), append(f.squares, square), append(f.shares, make([]float64, classes))
		f.gaps, f.rates = append(f.gaps, numbers(classes)), append(f.rates, numbers(classes))
	}
	return f
}

var (
	bigOne      = big.NewFloat(1)
	bigHingeEnd = big.NewFloat(hingeEnd)
)

func (f *PreciseFitter) addProduct(dst, a, b *big.Float) { dst.Add(dst, f.product.Mul(a, b)) }
func (f *PreciseFitter) subProduct(dst, a, b *big.Float) { dst.Sub(dst, f.product.Mul(a, b)) }

func rounded(x *big.Float) float64 {
	nearest, _ := x.Float64()
	return nearest
}

// Supremum returns the supremum of the log likelihood of a statistic.
func (f *PreciseFitter) Supremum(ctx context.Context, statistic []big.Int) (float64, error) {
	for p := range f.weights {
		f.weights[p].SetInt64(0)
	}
	search := Search{Tolerance: PreciseTolerance, Baseline: math.Inf(-1)}
	for ctx.Err() == nil {
		at := f.iterate(statistic)
		switch move := search.Next(&at); {
		case move == Stop && math.IsInf(search.Error, 1):
			return 0, compute.Limitf("a best fit did not settle; use the sampled method")
		case move == Stop:
			return search.Value, nil
		}
		f.length.SetFloat64(search.Length)
		f.stopAtHinges(search.Length > 1)
		for p := range f.weights {
			f.addProduct(&f.weights[p], f.length, &f.step[p])
		}
	}
	return 0, ctx.Err()
}

// iterate evaluates the weights, and sets the step from them.
func (f *PreciseFitter) iterate(statistic []big.Int) Iterate {
	value := f.evaluate(statistic)
	f.solve()
	rise, feasible := f.inspectStep()
	if rounded(rise) > longestRise {
		f.length.Quo(big.NewFloat(longestRise), rise)
		f.decrement.Mul(f.decrement, f.length)
		for p := range f.step {
			f.step[p].Mul(&f.step[p], f.length)
		}
		rise, _ = f.inspectStep()
		feasible = false
	}
	// The proof is by feasibility and not by a short step, so Reach claims none.
	return Iterate{
		Value: value, Noise: 4 * epsilon * math.Abs(value), Decrement: rounded(f.decrement),
		Reach: 1, Rise: max(rounded(rise), epsilon), Unproven: !feasible,
	}
}

// logits sets dst to a cell's logits under some weights.
func (f *PreciseFitter) logits(dst, weights []big.Float, cell int) {
	for class := range dst {
		dst[class].SetInt64(0)
	}
	for p := range weights {
		f.addProduct(&dst[1+p/f.dimension], &weights[p], &f.rows[cell][p%f.dimension])
	}
}

// belowTop replaces each of x by its distance below x[top].
func (f *PreciseFitter) belowTop(x []big.Float, top int) {
	f.factor.Set(&x[top])
	for class := range x {
		x[class].Sub(f.factor, &x[class])
	}
}

// evaluate sets the gradient and Hessian, and returns the log likelihood.
func (f *PreciseFitter) evaluate(statistic []big.Int) float64 {
	for p := range f.gradient {
		f.gradient[p].SetInt(&statistic[p])
	}
	for i := range f.hessian {
		f.hessian[i].SetInt64(0)
	}
	// First as if every round went to its cell's top class, which is exact.
	for cell, gaps := range f.gaps {
		f.logits(gaps, f.weights, cell)
		top := 0
		for class := range gaps {
			if gaps[class].Cmp(&gaps[top]) > 0 {
				top = class
			}
		}
		f.tops[cell] = top
		f.belowTop(gaps, top)
		f.move(cell, 0, top, f.factor.SetInt64(f.counts[cell]))
	}
	f.above.SetInt64(0)
	for p := range f.weights {
		f.addProduct(f.above, &f.gradient[p], &f.weights[p])
	}
	value := rounded(f.above)
	for cell, count := range f.counts {
		value -= float64(count) * f.addOthers(cell)
	}
	return value
}

// addOthers accounts for the classes below a cell's top, and returns −ln of the top's probability.
func (f *PreciseFitter) addOthers(cell int) float64 {
	shares, top, count, odds := f.shares[cell], f.tops[cell], float64(f.counts[cell]), 0.0
	for class := range shares {
		shares[class] = 0
		if gap := rounded(&f.gaps[cell][class]); gap < hingeStart {
			shares[class] = math.Exp(-gap)
		}
		if class != top {
			odds += shares[class]
		}
	}
	stiffness := count * hingeCurvature / (1 + odds)
	f.stiffness[cell].SetFloat64(stiffness)
	for class := range shares {
		shares[class] /= 1 + odds
		switch {
		case shares[class] > 0:
			f.move(cell, top, class, f.factor.SetFloat64(count*shares[class]))
			for other, share := range shares[:class] {
				f.couple(cell, class, other, count*shares[class]*share)
			}
		case f.hingeDepth(cell, class).Sign() > 0:
			f.move(cell, top, class, f.factor.Mul(f.depth, &f.stiffness[cell]))
			f.couple(cell, max(class, top), min(class, top), stiffness)
		}
	}
	return math.Log1p(odds)
}

// hingeDepth sets f.depth to how far a class is inside the hinge's end.
func (f *PreciseFitter) hingeDepth(cell, class int) *big.Float {
	return f.depth.Sub(bigHingeEnd, &f.gaps[cell][class])
}

// move changes the gradient for expected rounds of a cell that go from one class to another.
func (f *PreciseFitter) move(cell, from, to int, rounds *big.Float) {
	for i := 0; i < f.dimension && from != to; i++ {
		if from > 0 {
			f.addProduct(&f.gradient[(from-1)*f.dimension+i], rounds, &f.rows[cell][i])
		}
		if to > 0 {
			f.subProduct(&f.gradient[(to-1)*f.dimension+i], rounds, &f.rows[cell][i])
		}
	}
}

// couple adds curvature · (e_k − e_l)(e_k − e_l)ᵀ ⊗ aaᵀ to the Hessian, for l < k.
func (f *PreciseFitter) couple(cell, k, l int, curvature float64) {
	if curvature == 0 {
		return
	}
	f.factor.SetFloat64(curvature)
	entry := func(k, i, l, j int) *big.Float {
		return &f.hessian[Packed((k-1)*f.dimension+i, (l-1)*f.dimension+j)]
	}
	for i := range f.dimension {
		for j := range f.dimension {
			term := f.product.Mul(f.factor, &f.squares[cell][Packed(max(i, j), min(i, j))])
			if j <= i {
				entry(k, i, k, j).Add(entry(k, i, k, j), term)
			}
			if l > 0 && j <= i {
				entry(l, i, l, j).Add(entry(l, i, l, j), term)
			}
			if l > 0 {
				entry(k, i, l, j).Sub(entry(k, i, l, j), term)
			}
		}
	}
}

// solve sets the Newton step and its decrement by Gaussian elimination, which uses up the Hessian and gradient.
func (f *PreciseFitter) solve() {
	at := func(i, j int) *big.Float { return &f.hessian[Packed(i, j)] }
	f.decrement.SetInt64(0)
	for j := range f.step {
		at(j, j).Add(at(j, j), f.ridge)
		f.step[j].Quo(&f.gradient[j], at(j, j))
		f.addProduct(f.decrement, &f.step[j], &f.gradient[j])
		for i := len(f.step) - 1; i > j; i-- {
			f.factor.Quo(at(i, j), at(j, j))
			f.subProduct(&f.gradient[i], f.factor, &f.gradient[j])
			for k := j + 1; k <= i; k++ {
				f.subProduct(at(i, k), f.factor, at(k, j))
			}
			at(i, j).Set(f.factor)
		}
	}
	for j := len(f.step) - 1; j >= 0; j-- {
		for i := j + 1; i < len(f.step); i++ {
			f.subProduct(&f.step[j], at(i, j), &f.step[i])
		}
	}
}

// inspectStep sets the rates. It returns the most that the step raises a
// possible class against its cell's top, and whether the linearised
// probabilities stay clear of being negative.
func (f *PreciseFitter) inspectStep() (rise *big.Float, feasible bool) {
	rise, feasible = new(big.Float).SetPrec(64), true
	for cell, rates := range f.rates {
		f.logits(rates, f.step, cell)
		f.belowTop(rates, f.tops[cell])
		mean := 0.0
		for class, share := range f.shares[cell] {
			if share > 0 {
				mean += share * rounded(&rates[class])
			}
		}
		for class := range rates {
			rate := &rates[class]
			switch {
			case f.shares[cell][class] > 0:
				feasible = feasible && rounded(rate)-mean < 0.99
			case f.hingeDepth(cell, class).Sign() > 0:
				feasible = feasible && f.depth.Sub(f.depth, rate).Cmp(f.dust) >= 0
			default:
				continue
			}
			if f.factor.Neg(rate).Cmp(rise) > 0 {
				rise.Set(f.factor)
			}
		}
	}
	return rise, feasible
}

// stopAtHinges shortens the step for the classes that it brings back from
// beyond the hinge: none may pass the hinge's middle, nor, unless the step was
// lengthened, the maximum of the quadratic model that includes them.
func (f *PreciseFitter) stopAtHinges(lengthened bool) {
	eachEntering := func(visit func(depth, rate, stiffness *big.Float)) (entering int) {
		for cell, rates := range f.rates {
			for class := range rates {
				rate := &rates[class]
				if rate.Sign() < 0 && f.hingeDepth(cell, class).Sign() <= 0 && f.depth.Cmp(f.product.Mul(f.length, rate)) > 0 {
					visit(f.depth, rate, &f.stiffness[cell])
					entering++
				}
			}
		}
		return entering
	}
	entering := eachEntering(func(depth, rate, _ *big.Float) {
		if f.factor.Quo(f.factor.Sub(depth, bigOne), rate).Cmp(f.length) < 0 {
			f.length.Set(f.factor)
		}
	})
	for ; entering > 0 && !lengthened; entering-- {
		f.above.Set(f.decrement)
		f.below.Set(f.decrement)
		eachEntering(func(depth, rate, stiffness *big.Float) {
			f.factor.Mul(rate, stiffness)
			f.addProduct(f.above, depth, f.factor)
			f.addProduct(f.below, rate, f.factor)
		})
		if f.above.Quo(f.above, f.below).Cmp(f.length) >= 0 {
			return
		}
		f.length.Set(f.above)
	}
}
