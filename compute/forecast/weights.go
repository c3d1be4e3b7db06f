package forecast

import (
	"cmp"
	"math"
	"slices"
)

// A Weight is the belief about one feature's effect on each class's logit
// against the first class, in the feature's own units. Entry 0 is class 1.
type Weight struct {
	Name      string    `json:"name"`
	Mean      []float64 `json:"mean"`
	Deviation []float64 `json:"deviation"`
}

// Strongest returns a page of the weights, and how many there are. Those furthest
// from 0, in standard deviations, come first. Some strategies have none.
func (s *Session) Strongest(offset, limit int) (page []Weight, total int) {
	type ranked struct {
		strength float64
		place    int
	}
	weights := s.forecaster.Weights()
	order := make([]ranked, len(weights))
	for i, weight := range weights {
		order[i].place = i
		for class, mean := range weight.Mean {
			if z := math.Abs(mean) / weight.Deviation[class]; z > order[i].strength {
				order[i].strength = z
			}
		}
	}
	slices.SortFunc(order, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.strength, a.strength), a.place-b.place) })
	order = order[min(offset, len(order)):]
	for _, r := range order[:min(limit, len(order))] {
		weight := weights[r.place]
		page = append(page, Weight{s.encoder.FeatureName(weight.Index), weight.Mean, weight.Deviation})
	}
	return page, len(weights)
}
