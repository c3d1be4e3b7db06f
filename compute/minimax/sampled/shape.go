package sampled

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// logitVariance is that of the log of a Gamma(½) variate.
	logitVariance = math.Pi * math.Pi / 2
	// rungRatio is the ratio of neighbouring scales on the ladder, and
	// ladderReach the most that a few far bases extend it.
	rungRatio, ladderReach = 1.7, 30
)

// A shape is a covariance, as the maps from and to standard coordinates.
type shape struct {
	colour, whiten vec.Matrix
	// logDet is that of colour.
	logDet float64
}

// firstShape is the covariance under which each cell's logits vary as they
// would alone, if the design is saturated. Other cells count by their leverage.
func (p *problem) firstShape() shape {
	weighted := p.Model
	_, _, weighted.Counts = orthonormalised(p.Model)
	vec.Scale(weighted.Counts, float64(p.Classes)/logitVariance, weighted.Counts)
	return fisherRoot(weighted)
}

// orthonormalised returns a model's rows times √count in coordinates where the
// columns are orthonormal, those coordinates, and each row's squared length.
func orthonormalised(model softmax.Model) (frame vec.Matrix, s shape, leverages []float64) {
	cells, counts := len(model.Counts), model.Counts
	// A round of two even classes has a quarter of the information of its row.
	model.Classes, model.Counts = 2, make([]float64, cells)
	vec.Scale(model.Counts, 4, counts)
	s, frame = fisherRoot(model), vec.Zeros(cells, model.Dimension)
	vec.MatMul(frame, vec.Dense(model.Rows, cells, model.Dimension), s.colour)
	for cell, count := range counts {
		row := frame.Row(cell)
		vec.Scale(row, math.Sqrt(count), row)
		leverages = append(leverages, vec.Dot(row, row))
	}
	return frame, s, leverages
}

// fisherRoot returns the shape whose precision is a model's Fisher matrix at zero weights.
func fisherRoot(model softmax.Model) shape {
	batch := softmax.NewBatch(model)
	batch.Evaluate(make([]float64, model.Parameters()), softmax.Fisher)
	return shapeOfPrecision(batch.Fisher, model.Parameters())
}

// shapeOfPrecision takes a packed matrix.
func shapeOfPrecision(precision []float64, size int) shape {
	root := linalg.NewRoot(precision, size)
	s := shape{colour: root.Inverse, whiten: vec.Zeros(size, size), logDet: -root.LogVolume}
	vec.Transpose(s.whiten, root.Lower)
	return s
}

// ladder returns the Student-t scales. With many cells J has its mass far out,
// where only about as many as the dimension are still informative.
func (p *problem) ladder() (scales []float64) {
	for scale := 0.8; scale < 2*max(p.crowding(), min(p.reach, ladderReach)); scale *= rungRatio {
		scales = append(scales, scale)
	}
	return scales
}

// reshape moves a shape towards the scatter of the samples' directions, as far
// as that stands out from its own noise.
func (t *training) reshape(old shape) shape {
	size, lanes := old.colour.Rows, t.blocks[0].Cols
	scatter, standard, factors := mat.NewSymDense(size, nil), vec.Zeros(size, lanes), make([]float64, lanes)
	for i, block := range t.blocks {
		vec.MatMul(standard, old.whiten, block)
		softmax.Dot(factors, standard.Data, standard.Data)
		vec.Div(factors, t.shares[i*lanes:], factors)
		vec.Sqrt(factors, factors)
		for row := range size {
			vec.Mul(standard.Row(row), standard.Row(row), factors)
			for column := range row + 1 {
				scatter.SetSym(row, column, scatter.At(row, column)+float64(size)*vec.Dot(standard.Row(row), standard.Row(column)))
			}
		}
	}
	signal := math.Pow(mat.Norm(scatter, 2), 2) - float64(size)
	trust := min(1-1.5*float64(size*size)/t.effective/signal, 0.9)
	if !(signal > 0 && trust > 0) {
		return old
	}
	packed := make([]float64, softmax.Triangle(size))
	for row := range size {
		for column := range row + 1 {
			packed[softmax.Packed(row, column)] = trust * scatter.At(row, column)
		}
		packed[softmax.Packed(row, row)] += 1 - trust
	}
	// The shape with this precision is the transposed inverse of the one with this covariance.
	inverse := shapeOfPrecision(packed, size)
	next := shape{vec.Zeros(size, size), vec.Zeros(size, size), old.logDet - inverse.logDet}
	vec.MatTMul(next.whiten, inverse.colour, old.whiten)
	for row := range size {
		for column := range size {
			next.colour.Row(row)[column] = vec.Dot(old.colour.Row(row), inverse.whiten.Row(column))
		}
	}
	return next
}
