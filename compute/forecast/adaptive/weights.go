package adaptive

import (
	"math"

	"github.com/regretd/regretd/compute/online"
)

// Weights describes the linear model, without its crosses and its corrections. A
// numeric feature's weight is its slope from the column's centre to one standard
// deviation above, and is 0 if the column has never varied. An Intercept feature's is
// the logit that those slopes give where every feature is 0.
func (f *Forecaster) Weights() []online.Weight {
	e := &f.state.Encoder
	var weights []online.Weight
	var store rowStore
	var scratch linearScratch
	scratch.resize(len(f.state.Linear.Dense))
	for index := range e.Features {
		in := &e.Features[index]
		if in.Born == 0 {
			continue
		}
		steps := [1]step{{label: online.Unlabelled}}
		r := &steps[0].row
		wide, unit := 0, 1.0
		if in.Number != 0 || in.Kind == online.Intercept {
			wide = e.WideSize
		}
		store.reset()
		store.open(r, e.DenseSize, wide)
		switch {
		case in.Kind == online.Intercept:
			for i := range e.Numbers {
				e.putNumber(&e.Numbers[i], true, r)
			}
		case in.Number != 0:
			r.dense[0], unit = 0, e.Numbers[in.Number-1].Scale.Shape.Straight.Gain/2
			e.putNumber(&e.Numbers[in.Number-1], false, r)
		default:
			r.dense[0] = 0
			in.put(int32(index), 0, &in.Usage, 1, 0, r)
		}
		if wide > 0 {
			for _, at := range e.Factors.Slots {
				r.set(at, 0)
			}
			e.Factors.extract(steps[:], &store)
		}
		store.close(r)
		f.state.Linear.project(r, &scratch)
		weights = append(weights, scratch.weight(int32(index), unit))
	}
	return weights
}

// putNumber adds to a row the change in a number's views over one standard deviation.
// For the origin it adds their values at 0 instead, were they straight lines.
func (e *encoder) putNumber(n *number, origin bool, r *row) {
	f, shape := &e.Features[n.Index], &n.Scale.Shape
	if f.Number == 0 || &e.Numbers[f.Number-1] != n {
		return
	}
	if origin && !n.Usual {
		f.put(n.Index, markerView, &n.Views[markerView], 1, 0, r)
	}
	if shape.Straight.Gain == 0 {
		return
	}
	steps, start := 1.0, 0.0
	if !shape.Sparse {
		start = squash(shape.score(2 * shape.Straight.Centre))
	}
	curved := squash(shape.score(2*(shape.Straight.Centre+1/shape.Straight.Gain))) - start
	if origin {
		steps = max(min(shape.Straight.score(0), 1e100), -1e100)
		curved = start + steps*curved
	}
	f.put(n.Index, straightView, &n.Views[straightView], steps, 0, r)
	if shape.Curve != noCurve {
		f.put(n.Index, curvedView, &n.Views[curvedView], curved, 0, r)
	}
}

// weight returns the belief about the logits against the first class's, in multiples
// of unit.
func (l *logits) weight(index int32, unit float64) online.Weight {
	means, variances := l.mean, l.variance
	var firstMean, firstVariance float64
	if len(means) > 1 {
		firstMean, firstVariance, means, variances = means[0], variances[0], means[1:], variances[1:]
	}
	finite := func(x float64) float64 { return max(min(x, math.MaxFloat64), -math.MaxFloat64) }
	both := make([]float64, 2*len(means))
	weight := online.Weight{Index: index, Mean: both[:len(means):len(means)], Deviation: both[len(means):]}
	for i, mean := range means {
		weight.Mean[i], weight.Deviation[i] = finite((mean-firstMean)*unit), finite(math.Sqrt(variances[i]+firstVariance)*unit)
	}
	return weight
}
