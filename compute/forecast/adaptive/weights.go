package adaptive

import (
	"math"

	"github.com/regretd/regretd/compute/online"
)

// Weights describes the mixture of the linear members, without the correction
// for neighbours and recent outcomes. A numeric feature's weight is its slope from
// the column's mean to one standard deviation away, and is 0 if the column has never varied. An Intercept
// feature's is the logit that those slopes give where every feature is 0.
func (f *Forecaster) Weights() []online.Weight {
	s := &f.state
	var weights []online.Weight
	for index := range s.Encoder.Columns {
		c := &s.Encoder.Columns[index]
		if !c.Seen {
			continue
		}
		r := row{dense: make([]float64, s.Encoder.shape().dense)}
		unit := 1.0
		switch {
		case c.Kind == online.Intercept:
			s.Encoder.origin(&r)
		case c.Slot != 0:
			r.put(c.Slot, 1)
			if c.Kind == online.Numeric {
				unit = c.Scale.Gain / 2
			}
		}
		weight := s.effect(&r, unit)
		weight.Index = int32(index)
		weights = append(weights, weight)
	}
	return weights
}

// origin sets the row at which every feature is 0, were there no drawing in.
func (e *encoder) origin(r *row) {
	r.dense[0], r.support = 1, []uint8{0}
	for i := range e.Columns {
		c := &e.Columns[i]
		if c.Kind == online.Numeric && c.Slot != 0 {
			r.put(c.Slot, c.Scale.score(0))
		}
		if i >= e.Usual && c.Marker != 0 {
			r.put(c.Marker, 1)
		}
	}
}

// effect returns the belief about a row's logits against the first class's, in
// multiples of unit.
func (s *state) effect(r *row, unit float64) online.Weight {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	members := w.members[:len(s.Members)]
	for i := range members {
		members[i].resize(logitCount(s.Classes))
		s.Members[i].project(r, &members[i])
	}
	finite := func(x float64) float64 { return max(min(x, math.MaxFloat64), -math.MaxFloat64) }
	weight := online.Weight{Mean: make([]float64, s.Classes-1), Deviation: make([]float64, s.Classes-1)}
	for class := 1; class < s.Classes; class++ {
		var mean, variance float64
		for i, trust := range s.Trust {
			mean += trust * members[i].contrast(class).Mean
		}
		for i, trust := range s.Trust {
			own := members[i].contrast(class)
			variance += trust * (own.Variance + (own.Mean-mean)*(own.Mean-mean))
		}
		weight.Mean[class-1], weight.Deviation[class-1] = finite(mean*unit), finite(math.Sqrt(variance)*unit)
	}
	return weight
}

// contrast returns the belief about a class's logit less the first class's.
func (l *logits) contrast(class int) moments {
	if len(l.mean) == 1 {
		return moments{l.mean[0], l.variance[0]}
	}
	return moments{l.mean[class] - l.mean[0], l.variance[class] + l.variance[0]}
}
