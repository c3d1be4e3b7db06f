package sampled

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

// maxNoise bounds the share of its terms within which a sum is taken to be 0.
const maxNoise = 1e-5

// An elimination inverts a matrix as its rows arrive, passing over dependent
// ones. It judges a sum against its own terms, so rows may have any scales.
type elimination struct {
	// The first rank rows of duals invert the rows taken, and the rest span their null space.
	duals vec.Matrix
	rank  int
	// logDet is the log of the size of the determinant, once the rank is full.
	logDet float64
	// noise is the share of its terms within which a sum is 0. It grows from inputNoise.
	noise, inputNoise float64
	products          []float64
}

func newElimination(p *problem) *elimination {
	e := &elimination{duals: vec.Zeros(p.parameters, p.parameters), noise: p.noise, inputNoise: p.noise, products: make([]float64, p.parameters)}
	for i := range p.parameters {
		e.duals.Row(i)[i] = 1
	}
	return e
}

func (e *elimination) copyFrom(other *elimination) {
	copy(e.duals.Data, other.duals.Data)
	e.rank, e.logDet, e.noise = other.rank, other.logDet, other.noise
}

// add reports whether the row was independent of those before it.
func (e *elimination) add(row []float64) bool {
	pivot, pivotValue, pivotTerms := 0, 0.0, 0.0
	for i := e.rank; i < e.duals.Rows; i++ {
		var terms float64
		if e.products[i], terms = snappedDot(row, e.duals.Row(i), e.noise); math.Abs(e.products[i]) > math.Abs(pivotValue) {
			pivot, pivotValue, pivotTerms = i, e.products[i], terms
		}
	}
	if pivotValue == 0 {
		return false
	}
	for i := range e.rank {
		e.products[i], _ = snappedDot(row, e.duals.Row(i), e.inputNoise)
	}
	dual, displaced := e.duals.Row(e.rank), e.duals.Row(pivot)
	for i, x := range displaced {
		displaced[i], dual[i] = dual[i], x/pivotValue
	}
	e.products[pivot] = e.products[e.rank]
	// A pivot that came from cancellation magnifies the rounding in all that follows.
	e.noise = min(e.noise+e.inputNoise*pivotTerms/math.Abs(pivotValue), maxNoise)
	for i, product := range e.products {
		if i != e.rank && product != 0 {
			subtractSnapped(e.duals.Row(i), product, dual, e.noise)
		}
	}
	e.rank, e.logDet = e.rank+1, e.logDet+math.Log(math.Abs(pivotValue))
	return true
}

// snappedDot returns Σ a · b, or 0 if that is within noise of the terms Σ |a · b|.
func snappedDot(a, b []float64, noise float64) (dot, terms float64) {
	for i, x := range a {
		dot, terms = dot+x*b[i], terms+math.Abs(x*b[i])
	}
	if math.Abs(dot) <= noise*terms {
		return 0, terms
	}
	return dot, terms
}

// subtractSnapped subtracts factor · x from dst, leaving 0 where they cancel to within noise.
func subtractSnapped(dst []float64, factor float64, x []float64, noise float64) {
	for i, was := range dst {
		if dst[i] -= factor * x[i]; math.Abs(dst[i]) <= noise*math.Abs(was) {
			dst[i] = 0
		}
	}
}
