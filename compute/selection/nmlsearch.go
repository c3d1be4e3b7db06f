package selection

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
)

const (
	// MaxSearched limits the models that a stepwise search under NML fits.
	MaxSearched = 2000

	// maxMoves limits the additions that a step tries, after the first.
	maxMoves = 100
	// pairedColumns is how many columns a step pairs, unless the model has more.
	pairedColumns = 10
	// maxEstimated is how many of a search's models get a true regret.
	maxEstimated = 2 * MaxFound
	// sameModel is the difference below which two models' figures are equal.
	sameModel = 1e-7
)

// A stepwise search under NML steers by each model's loss plus a guess at its regret.
// It cannot use the score tests of [bestFirst]: they need a prior to keep every fit
// finite, and this code's best models are often separated.
type stepwise struct {
	*nmlRanker
	// guesses holds the guessed code length of each model, +Inf if it was skipped.
	guesses map[string]float64
	// gains holds what adding each term saved when it was last tried.
	gains map[*term]float64
}

func (n *nmlRanker) search(ctx context.Context) (*Search, error) {
	s := &stepwise{nmlRanker: n, guesses: map[string]float64{}, gains: map[*term]float64{}}
	report := n.exhaustive()
	models := n.every()
	for _, m := range models {
		if _, err := s.guess(ctx, m); err != nil {
			return nil, err
		}
	}
	if models == nil {
		report = &Search{Strategy: "stepwise", Description: "Of the " + n.kinds() + ", the one that most shortened an approximate " +
			"code length was added or removed, until none did. A better model may have been missed."}
		if err := s.run(ctx); err != nil {
			return nil, err
		}
	}
	report.Considered = len(s.guesses)
	report.Description += fmt.Sprintf(" Of equal models only the simplest was kept. Up to %d, the best by approximate code length, "+
		"had their regrets computed, and up to %d are ranked.", maxEstimated, MaxFound)
	n.dropAliases()
	n.sort()
	n.candidates = slices.Clone(n.candidates[:min(len(n.candidates), maxEstimated)])
	return report, nil
}

// dropAliases keeps, of the models that are the same, one with the fewest terms.
func (n *nmlRanker) dropAliases() {
	slices.SortStableFunc(n.candidates, func(a, b *candidate) int { return cmp.Compare(len(a.Terms), len(b.Terms)) })
	var kept []*candidate
	for _, a := range n.candidates {
		if !slices.ContainsFunc(kept, func(b *candidate) bool {
			return a.Parameters == b.Parameters && math.Abs(a.Loss-b.Loss) < sameModel && math.Abs(a.bounds.Lower-b.bounds.Lower) < sameModel &&
				!slices.ContainsFunc(b.Terms, func(t string) bool { return !slices.Contains(a.Terms, t) })
		}) {
			kept = append(kept, a)
		}
	}
	n.candidates = kept
}

// guess returns the approximate code length of a model.
func (s *stepwise) guess(ctx context.Context, m model) (float64, error) {
	key := m.key()
	if guess, known := s.guesses[key]; known {
		return guess, nil
	}
	if s.cutShort = s.cutShort || len(s.guesses) >= MaxSearched; s.cutShort || s.parameters(m.width()) == 0 {
		return math.Inf(1), nil
	}
	s.guesses[key] = math.Inf(1)
	fitted, err := s.add(ctx, m.names())
	if fitted != nil {
		s.guesses[key] = fitted.CodeLength
	}
	s.options.Report(fittedProgress * float64(len(s.guesses)) / float64(len(s.guesses)+maxMoves))
	return s.guesses[key], err
}

// additions returns the terms worth adding to m: those never tried, then those
// that gained most. An interaction may come before its main effects do.
func (s *stepwise) additions(m model) []*term {
	if len(s.gains) == 0 {
		return s.free
	}
	byPromise := func(a, b *term) int {
		promise := func(t *term) float64 {
			if gain, tried := s.gains[t]; tried && !m.has(t) {
				return gain
			}
			return math.Inf(1)
		}
		return cmp.Compare(promise(b), promise(a))
	}
	columns := slices.SortedStableFunc(slices.Values(m.mains().with(s.free...)), byPromise)
	paired := model{}.with(columns[:min(max(len(m.mains()), pairedColumns), len(columns))]...)
	terms := slices.DeleteFunc(slices.Concat(s.free, s.products(paired)), m.has)
	slices.SortStableFunc(terms, byPromise)
	return terms[:min(len(terms), maxMoves)]
}

func (s *stepwise) run(ctx context.Context) error {
	current := s.kept
	length, err := s.guess(ctx, current)
	for step := 0; err == nil && !s.cutShort; step++ {
		best, shortest := current, length
		try := func(m model) (guess float64) {
			if err == nil {
				if guess, err = s.guess(ctx, m); guess < shortest-sameModel {
					best, shortest = m, guess
				}
			}
			return guess
		}
		for _, t := range s.additions(current) {
			s.gains[t] = min(length, math.MaxFloat64) - try(current.with(t))
		}
		for _, t := range current {
			if !t.kept {
				try(current.without(t))
			}
		}
		// The first step has no interactions, so it cannot be the last.
		if shortest == length && step > 0 {
			break
		}
		current, length = best, shortest
	}
	return err
}
