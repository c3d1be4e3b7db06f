package selection

import (
	"context"

	"github.com/regretd/regretd/compute/softmax"
)

// A neighbourhood is the quadratic expansion of the log likelihood about a
// model's mode, in that model's terms and some more.
type neighbourhood struct {
	terms     model
	quadratic quadratic
	scale     int
	// offset makes the guess at the model itself equal its evidence over all scales.
	offset float64
}

func (s *bestFirst) neighbourhoodOf(ctx context.Context, base *node) (*neighbourhood, error) {
	near := &neighbourhood{terms: base.model.with(s.shortlisted...), scale: base.posterior[0].scale}
	if base.model.width() == 0 {
		near.scale = firstScale
	}
	if err := s.build(near.terms); err != nil {
		return nil, err
	}
	t, w := s.labelled(near.terms), s.workers[0]
	weights := make([]float64, t.Parameters())
	for i, parameter := range near.parameters(s.space, base.model) {
		weights[parameter] = base.posterior[0].mode[i]
	}
	at, err := w.solver.Evaluate(ctx, t, weights, softmax.LogPartition|softmax.Mean|softmax.Fisher, s.options)
	if err != nil {
		return nil, err
	}
	near.quadratic = newQuadratic(at, weights)
	near.offset = s.logEvidence(base) - near.guess(w, base.model).logEvidence
	return near, nil
}

// parameters returns the places of a model's weights among the neighbourhood's.
func (n *neighbourhood) parameters(s *space, m model) []int {
	places, dimension := make([]int, 0, s.parameters(m.width())), len(s.intercept)
	if dimension > 0 {
		places = append(places, 0)
	}
	for _, t := range n.terms {
		if len(m) > 0 && m[0] == t {
			for j := range t.width {
				places = append(places, dimension+j)
			}
			m = m[1:]
		}
		dimension += t.width
	}
	first := places
	for class := 1; class < s.classes()-1; class++ {
		for _, place := range first {
			places = append(places, class*dimension+place)
		}
	}
	return places
}

// guess approximates the posterior of a model made of the neighbourhood's terms.
func (n *neighbourhood) guess(w *worker, m model) component {
	n.quadratic.restrict(&w.restricted, n.parameters(w.space, m))
	c := w.integrate(&w.restricted, n.scale)
	c.logEvidence += n.offset
	return c
}
