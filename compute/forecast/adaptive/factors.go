package adaptive

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

// maxFactors is the most principal components that are taken from the wide block.
const maxFactors = 64

// factors are the leading principal components of the wide block. They get dense
// slots, and the block keeps only what they leave, which is nearly uncorrelated and
// so suits its diagonal covariance.
type factors struct {
	// Axes holds orthonormal rows, each of Width elements, and Across is its transpose.
	Axes, Across []float64
	Width        int
	Slots        []slot
	// Gain brings the components to a variance of about 1.
	Gain float64
	// Variance is a fading mean of their squares, which falls if the axes go out of date.
	Variance float64
	// Born tells apart the terms of successive fits.
	Born int64
}

func (f *factors) term(i int) term {
	return term{combine(^uint64(f.Born), uint64(i)), newGroup(factorFamily, 0, 0)}
}

// extract moves the components of the stored rows' wide blocks to their slots.
func (f *factors) extract(steps []step, store *rowStore) {
	count := len(f.Slots)
	if count == 0 || len(steps) == 0 {
		return
	}
	store.repoint(steps)
	store.components = resized(store.components, len(steps)*count)
	components := vec.Dense(store.components, len(steps), count)
	rows := vec.Matrix{Data: store.wide, Rows: len(steps), Cols: f.Width, Stride: len(store.wide) / len(steps)}
	vec.MatMul(components, rows, vec.Dense(f.Across, f.Width, count))
	vec.Scale(components.Data, -1, components.Data)
	vec.MatMulAdd(rows, components, vec.Dense(f.Axes, count, f.Width))
	for i := range steps {
		row := components.Row(i)
		for j, at := range f.Slots {
			steps[i].row.dense[at] = -f.Gain * row[j]
		}
		if steps[i].label.Known() {
			f.Variance += (f.Gain*f.Gain*vec.Dot(row, row)/float64(count) - f.Variance) / 256
		}
	}
}

// suit reports whether the factors still suit a wide block of some size.
func (f *factors) suit(size int) bool {
	return 4*size <= 5*f.Width && (len(f.Slots) == 0 || f.Variance > 0.4)
}

// fit finds up to most axes along which some rows vary more than noise would, by
// subspace iteration from the first rows, and returns how many.
func (f *factors) fit(rows vec.Matrix, most int) int {
	count, width := min(most, maxFactors, rows.Rows/2, rows.Cols/2), rows.Cols
	f.Width = width
	if count == 0 {
		return 0
	}
	axes, across := vec.Zeros(count, width), vec.Zeros(width, count)
	components := vec.Zeros(rows.Rows, count)
	project := func() {
		orthonormalise(axes)
		vec.Transpose(across, axes)
		vec.MatMul(components, rows, across)
	}
	copy(axes.Data, rows.Data)
	project()
	vec.MatTMul(axes, components, rows)
	project()

	squares := make([]float64, count)
	for i := range rows.Rows {
		vec.MulAdd(squares, components.Row(i), components.Row(i))
	}
	// The largest eigenvalue of pure noise is edge times the mean (Marchenko and Pastur 1967).
	edge := math.Pow(1+math.Sqrt(float64(width)/float64(rows.Rows)), 2)
	left, taken, kept := vec.Dot(rows.Data, rows.Data), 0.0, 0
	for i, square := range squares {
		if square > edge*left/float64(width-kept) && square > 0.1*float64(rows.Rows) {
			f.Axes, left, taken, kept = append(f.Axes, axes.Row(i)...), left-square, taken+square, kept+1
		}
	}
	if kept > 0 {
		f.Across = make([]float64, len(f.Axes))
		vec.Transpose(vec.Dense(f.Across, width, kept), vec.Dense(f.Axes, kept, width))
		f.Gain, f.Variance = math.Sqrt(float64(kept*rows.Rows)/taken), 1
	}
	return kept
}

// orthonormalise applies Gram and Schmidt's method to the rows of a matrix. A row
// that the others span becomes 0.
func orthonormalise(m vec.Matrix) {
	done := make([][]float64, 0, m.Rows)
	for i := range m.Rows {
		axis := m.Row(i)
		before := vec.Dot(axis, axis)
		vec.Orthogonalise(axis, done, nil)
		if after := vec.Dot(axis, axis); after > 1e-12*before {
			vec.Scale(axis, 1/math.Sqrt(after), axis)
			done = append(done, axis)
		} else {
			clear(axis)
		}
	}
}
