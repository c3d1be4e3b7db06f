package sampled

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// logitVariance is that of the log of a Gamma(½) variate.
	logitVariance = math.Pi * math.Pi / 2
	// rungRatio is the largest ratio of neighbouring scales on the ladder, and
	// ladderReach the most that a few far bases extend it.
	rungRatio, ladderReach = 1.7, 30
)

// A shape is a covariance, as the maps from and to standard coordinates.
type shape struct {
	colour, whiten vec.Matrix
	// logDet is that of colour.
	logDet float64
}

// shapeOfPrecision takes a packed matrix.
func shapeOfPrecision(precision []float64, size int) shape {
	root := linalg.NewRoot(precision, size)
	s := shape{colour: root.Inverse, whiten: vec.Zeros(size, size), logDet: -root.LogVolume}
	vec.Transpose(s.whiten, root.Lower)
	return s
}

// orthonormalised returns a model's rows times √count in coordinates where the
// columns are orthonormal, those coordinates, and each row's squared length.
func orthonormalised(model softmax.Model) (frame vec.Matrix, s shape, leverages []float64) {
	cells, counts := len(model.Counts), model.Counts
	// A round of two even classes has a quarter of the information of its row.
	model.Classes, model.Counts = 2, make([]float64, cells)
	vec.Scale(model.Counts, 4, counts)
	s, frame = shapeOfPrecision(informationAtZero(model), model.Dimension), vec.Zeros(cells, model.Dimension)
	vec.MatMul(frame, vec.Dense(model.Rows, cells, model.Dimension), s.colour)
	for cell, count := range counts {
		row := frame.Row(cell)
		vec.Scale(row, math.Sqrt(count), row)
		leverages = append(leverages, vec.Dot(row, row))
	}
	return frame, s, leverages
}

func informationAtZero(model softmax.Model) []float64 {
	batch := softmax.NewBatch(model)
	batch.Evaluate(make([]float64, model.Parameters()), softmax.Fisher)
	return batch.Fisher
}

// ladderDegrees returns the degrees of freedom of the ladder, an even number.
// Fewer would spread a rung's radius more than its dimension does.
func (p *problem) ladderDegrees() int { return max(6, p.parameters&^1) }

// ladder returns the shapes of Student-t distributions of rising scale. At the scale
// 1 each cell's logits vary as they would alone, if the design is saturated. With
// many cells J has its mass far out, where only about as many as the dimension are
// still informative. A penalty adds its precision, and so holds some directions back.
func (p *problem) ladder(reach float64) (rungs []shape) {
	weighted := p.Model
	weighted.Counts = make([]float64, len(p.Counts))
	// Cells count by their leverage, but outlying ones ever less: J prefers the
	// directions that keep most logits small, whatever those of a few are.
	for cell, leverage := range p.leverages {
		weighted.Counts[cell] = leverage / math.Pow(0.3+leverage*p.crowding(), 1.5)
	}
	vec.Scale(weighted.Counts, float64(p.Classes*p.Dimension)/logitVariance/vec.Sum(weighted.Counts), weighted.Counts)
	information := informationAtZero(weighted)
	first, last := 0.8, 2*max(p.crowding(), min(reach, ladderReach))
	if p.precision != nil {
		// The last rung is about the prior.
		first, last = 0.5, 1
		for i := range p.parameters {
			last = max(last, 5*math.Sqrt(information[softmax.Packed(i, i)]/p.precision[softmax.Packed(i, i)]))
		}
	}
	precision := make([]float64, len(information))
	for scale := first; scale < last; scale *= min(rungRatio, math.Exp(2/math.Sqrt(float64(p.parameters)))) {
		clear(precision)
		copy(precision, p.precision)
		vec.Axpy(precision, 1/(scale*scale), information)
		rungs = append(rungs, shapeOfPrecision(precision, p.parameters))
	}
	return rungs
}

// studentLogDensity sets dst to the log density of a standard Student-t
// distribution at points with the given squared radii.
func studentLogDensity(dst, radii []float64, size int, degrees float64) {
	half := float64(size) / 2
	vec.Affine(dst, 1/degrees, radii, 1)
	vec.Log(dst, dst)
	vec.Affine(dst, -degrees/2-half, dst, logspace.Gamma(degrees/2+half)-logspace.Gamma(degrees/2)-half*math.Log(degrees*math.Pi))
}

// reshape moves every rung towards the scatter of the samples' directions, as far
// as that stands out from its own noise.
//
// J treats all classes alike, so in standard coordinates each class has the same
// scatter and they are uncorrelated. Pooling them leaves far less noise.
func (t *training) reshape(old []shape, dimension int) []shape {
	size := old[0].colour.Rows
	all, scatter, classes := t.scatter(old), vec.Zeros(dimension, dimension), float64(size/dimension)
	for i := range size {
		vec.Axpy(scatter.Row(i%dimension), 1/classes, all.Row(i)[i-i%dimension:])
	}
	signal := vec.Dot(scatter.Data, scatter.Data) - float64(dimension)
	trust := min(1-1.5*float64(dimension*dimension)/(classes*t.effective)/signal, 0.9)
	if !(signal > 0 && trust > 0) {
		return old
	}
	packed := make([]float64, softmax.Triangle(size))
	for i := range size {
		vec.Scale(packed[softmax.Packed(i, i-i%dimension):][:i%dimension+1], trust, scatter.Row(i%dimension))
		packed[softmax.Packed(i, i)] += 1 - trust
	}
	root, rungs := linalg.NewRoot(packed, size), slices.Clone(old)
	for i, rung := range old {
		rungs[i] = shape{vec.Zeros(size, size), vec.Zeros(size, size), rung.logDet + root.LogVolume}
		vec.MatMul(rungs[i].colour, rung.colour, root.Lower)
		vec.MatTMul(rungs[i].whiten, root.Inverse, rung.whiten)
	}
	return rungs
}

// scatter returns the weighted second moments of the samples' directions, each in
// the standard coordinates of its likeliest rung. The trace is the dimension.
func (t *training) scatter(rungs []shape) vec.Matrix {
	size, lanes := t.blocks[0].Rows, t.blocks[0].Cols
	scatter, standard, directions := vec.Zeros(size, size), vec.Zeros(size, lanes), vec.Zeros(lanes, size)
	radii, scores := make([]float64, lanes), make([]float64, lanes)
	for i, block := range t.blocks {
		vec.Fill(scores, math.Inf(-1))
		for _, rung := range rungs {
			vec.MatMul(standard, rung.whiten, block)
			softmax.Dot(radii, standard.Data, standard.Data)
			for lane, radius := range radii {
				if score := -radius/2 - rung.logDet; score > scores[lane] {
					direction := directions.Row(lane)
					copyColumn(vec.Dense(direction, size, 1), 0, standard, lane)
					vec.Scale(direction, math.Sqrt(float64(size)*t.shares[i*lanes+lane]/radius), direction)
					scores[lane] = score
				}
			}
		}
		vec.MatTMulAdd(scatter, directions, directions)
	}
	return scatter
}
