package sampled

import (
	"math"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// logZero stands for ln 0. It is finite, so that differences are never NaN.
	logZero = -1e30
	// lostPivot is the share of its diagonal entry below which a pivot of the
	// Fisher matrix has lost all but a few digits. Its root has lost half as many.
	lostPivot = 0x1p-42
	// nearlyDependent is the amplification from which lost pivots can hide real mass.
	nearlyDependent = 1e3
)

// jeffreys evaluates J(w) = √det I(w), where I is the Fisher information
// plus the Hessian of any penalty.
type jeffreys struct {
	*problem
	batch *softmax.Batch
	// root is the Cholesky factor of I at the weights last evaluated.
	root linalg.Cholesky
	lost []bool
}

func newJeffreys(p *problem) *jeffreys {
	return &jeffreys{problem: p, batch: softmax.NewBatch(p.Model), lost: make([]bool, p.lanes)}
}

// logDensity sets dst to ln J, or to logZero where rounding hides it.
func (j *jeffreys) logDensity(dst []float64, weights vec.Matrix) {
	j.batch.Evaluate(weights.Data[:weights.Rows*weights.Cols], softmax.Fisher)
	for entry, precision := range j.precision {
		if sums := j.batch.Fisher[entry*weights.Cols:][:weights.Cols]; precision != 0 {
			vec.Affine(sums, 1, sums, precision)
		}
	}
	j.root.Factor(j.batch.Fisher, j.parameters)
	lost := j.lost[:weights.Cols]
	findLost(lost, &j.root, j.batch.Fisher, lostPivot)
	if j.amplification > nearlyDependent {
		for lane := range lost {
			if lost[lane] {
				j.rotate(weights, lane)
			}
		}
		findLost(lost, &j.root, j.batch.Fisher, lostPivot*lostPivot*0x1p-10)
	}
	j.root.LogDet(dst)
	for lane := range lost {
		if dst[lane] /= 2; lost[lane] {
			dst[lane] = logZero
		}
	}
}

// findLost marks the lanes in which a squared pivot of root is below a share of the matrix's diagonal.
func findLost(lost []bool, root *linalg.Cholesky, matrix []float64, share float64) {
	clear(lost)
	for i := 0; softmax.Triangle(i)*len(lost) < len(matrix); i++ {
		diagonal := matrix[softmax.Packed(i, i)*len(lost):][:len(lost)]
		for lane, pivot := range root.At(i, i) {
			if !(pivot*pivot > share*diagonal[lane]+1e-299) {
				lost[lane] = true
			}
		}
	}
}

// rotate finds one lane's root by Givens rotations, without squaring the rows. It uses
//
//	I = Σ_j Σ_k T_j p_jk v vᵀ,   v = (e_k − p_j) ⊗ a_j.
func (j *jeffreys) rotate(all vec.Matrix, lane int) {
	size, cells := j.parameters, len(j.Counts)
	memory := make([]float64, size*(size+2)+(j.Classes+2)*cells)
	upper, weights, vector := vec.Dense(memory, size, size), memory[size*size:][:size], memory[size*(size+1):][:size]
	sums := memory[size*(size+2):]
	probabilities := sums[2*cells:]
	copyColumn(vec.Dense(weights, size, 1), 0, all, lane)
	j.Logits(probabilities, weights)
	softmax.Normalise(probabilities, sums[:cells], sums[cells:])
	if j.precision != nil {
		vec.Transpose(upper, linalg.NewRoot(j.precision, size).Lower)
	}
	for cell, count := range j.Counts {
		for class := range j.Classes {
			others := 0.0
			for other := range j.Classes {
				if other != class {
					others += probabilities[other*cells+cell]
				}
			}
			scale := math.Sqrt(count * probabilities[class*cells+cell])
			if scale*others == 0 {
				continue
			}
			for other := 1; other < j.Classes; other++ {
				factor := -probabilities[other*cells+cell]
				if other == class {
					factor = others
				}
				vec.Scale(vector[(other-1)*j.Dimension:][:j.Dimension], scale*factor, j.Row(cell))
			}
			linalg.QR{Matrix: upper}.AbsorbRow(vector)
		}
	}
	for row := range size {
		for column := row; column < size; column++ {
			j.root.At(column, row)[lane] = upper.Row(row)[column]
		}
		j.root.At(row, row)[lane] = max(upper.Row(row)[row], 0x1p-50*math.Sqrt(j.batch.Fisher[softmax.Packed(row, row)*all.Cols+lane]), 1e-150)
	}
}
