package linalg

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

// maxNoise bounds the share of its terms within which a sum is taken to be 0.
const maxNoise = 1e-5

// An Elimination is Gauss-Jordan elimination that inverts a matrix as its rows
// arrive, passing over dependent ones.
// It judges a sum against its own terms, so rows may have any scales.
type Elimination struct {
	// The first Rank rows of Duals invert the rows taken, and the rest span their null space.
	Duals vec.Matrix
	Rank  int
	// LogDet is the log of the size of the determinant, once the rank is full.
	LogDet float64
	// Noise is the share of its terms within which a sum is 0. It grows from inputNoise.
	Noise, inputNoise float64
	products          []float64
}

// NewElimination returns the elimination of a square matrix with no rows yet. Its
// entries are trusted to the relative error noise.
func NewElimination(size int, noise float64) *Elimination {
	e := &Elimination{Duals: vec.Zeros(size, size), inputNoise: noise, products: make([]float64, size)}
	e.Reset()
	return e
}

// Reset forgets every row.
func (e *Elimination) Reset() {
	clear(e.Duals.Data)
	for i := range e.Duals.Rows {
		e.Duals.Row(i)[i] = 1
	}
	e.Rank, e.LogDet, e.Noise = 0, 0, e.inputNoise
}

// CopyFrom takes the state of another elimination of the same size.
func (e *Elimination) CopyFrom(other *Elimination) {
	copy(e.Duals.Data, other.Duals.Data)
	e.Rank, e.LogDet, e.Noise = other.Rank, other.LogDet, other.Noise
}

// Add reports whether the row was independent of those before it.
func (e *Elimination) Add(row []float64) bool {
	pivot, pivotValue, pivotTerms := 0, 0.0, 0.0
	for i := e.Rank; i < e.Duals.Rows; i++ {
		var terms float64
		if e.products[i], terms = SnappedDot(row, e.Duals.Row(i), e.Noise); math.Abs(e.products[i]) > math.Abs(pivotValue) {
			pivot, pivotValue, pivotTerms = i, e.products[i], terms
		}
	}
	if pivotValue == 0 {
		return false
	}
	for i := range e.Rank {
		e.products[i], _ = SnappedDot(row, e.Duals.Row(i), e.inputNoise)
	}
	dual, displaced := e.Duals.Row(e.Rank), e.Duals.Row(pivot)
	for i, x := range displaced {
		displaced[i], dual[i] = dual[i], x/pivotValue
	}
	e.products[pivot] = e.products[e.Rank]
	// A pivot that came from cancellation magnifies the rounding in all that follows.
	e.Noise = min(e.Noise+e.inputNoise*pivotTerms/math.Abs(pivotValue), maxNoise)
	for i, product := range e.products {
		if i != e.Rank && product != 0 {
			subtractSnapped(e.Duals.Row(i), product, dual, e.Noise)
		}
	}
	e.Rank, e.LogDet = e.Rank+1, e.LogDet+math.Log(math.Abs(pivotValue))
	return true
}

// SnappedDot returns Σ a · b, or 0 if that is within noise of the terms Σ |a · b|.
func SnappedDot(a, b []float64, noise float64) (dot, terms float64) {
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
