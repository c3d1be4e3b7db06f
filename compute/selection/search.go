package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
)

const (
	// MaxExhaustiveColumns is the most columns whose every model is fitted: 113.
	MaxExhaustiveColumns = 4
	// MaxSearched limits the models that a stepwise search fits.
	MaxSearched = 2000

	// maxMoves limits the additions that a step tries, after the first.
	maxMoves = 100
	// pairedColumns is how many columns a step pairs, unless the model has more.
	pairedColumns = 10
	// shortlist is how many of a search's models get a true regret.
	shortlist = 2 * MaxFound
	// sameModel is the difference below which two models' figures are equal.
	sameModel = 1e-7
)

// A Search says how the candidates were found.
type Search struct {
	// Strategy is "exhaustive" or "stepwise".
	Strategy string `json:"strategy"`
	// Considered counts the models that were tried.
	Considered int `json:"considered"`
	// Complete is false if time or MaxSearched ended the search.
	Complete    bool   `json:"complete"`
	Description string `json:"description"`
}

// A term is a pair of columns in ascending order. A main effect has one twice.
type term [2]int

func (t term) isMain() bool { return t[0] == t[1] }

// A model is a sorted set of terms that holds its interactions' main effects.
type model []term

func (m model) with(t term) model {
	grown := append(slices.Clone(m), term{t[0], t[0]}, term{t[1], t[1]}, t)
	slices.SortFunc(grown, func(a, b term) int {
		return cmp.Or(cmp.Compare(min(a[1]-a[0], 1), min(b[1]-b[0], 1)), slices.Compare(a[:], b[:]))
	})
	return slices.Compact(grown)
}

// without also removes the interactions that need t.
func (m model) without(t term) model {
	return slices.DeleteFunc(slices.Clone(m), func(u term) bool { return u == t || t.isMain() && slices.Contains(u[:], t[0]) })
}

// A searcher fits models of a contest's table, each once.
type searcher struct {
	*contest
	columns []string
	// guesses holds the guessed code length of each model, +Inf if it was skipped.
	guesses map[string]float64
	// gains holds what adding each term saved when it was last tried.
	gains map[term]float64
}

func (c *contest) search(ctx context.Context) (*Search, error) {
	s := &searcher{contest: c, columns: c.table.Features(), guesses: map[string]float64{}, gains: map[term]float64{}}
	report, run := &Search{Strategy: "stepwise"}, s.stepwise
	report.Description = "From the intercept alone, the main effect or two-way interaction that most shortened an approximate code length " +
		"was added or removed, until none did. A better model may have been missed."
	if len(s.columns) <= MaxExhaustiveColumns {
		report.Strategy, run = "exhaustive", s.exhaustive
		report.Description = "Every model of main effects and two-way interactions was fitted."
	}
	if err := run(ctx); err != nil {
		return nil, err
	}
	if report.Considered, report.Complete = len(s.guesses), !s.stopped(); !report.Complete {
		report.Description = fmt.Sprintf("The %s search of main effects and two-way interactions stopped early, after %d models. "+
			"Raise timeout, or name fewer columns in terms.", report.Strategy, report.Considered)
	}
	report.Description += fmt.Sprintf(" Of equal models only the simplest was kept. Up to %d, the best by approximate code length, "+
		"had their regrets computed, and up to %d are ranked.", shortlist, MaxFound)
	if c.dropAliases(); len(c.candidates) == 0 && len(c.skipped) == 0 {
		return nil, compute.Inputf("there are no features: add a column or the intercept")
	}
	c.sort()
	c.candidates = slices.Clone(c.candidates[:min(len(c.candidates), shortlist)])
	return report, nil
}

// dropAliases keeps, of the models that are the same, one with the fewest terms.
func (c *contest) dropAliases() {
	slices.SortStableFunc(c.candidates, func(a, b *candidate) int { return cmp.Compare(len(a.Terms), len(b.Terms)) })
	var kept []*candidate
	for _, a := range c.candidates {
		if !slices.ContainsFunc(kept, func(b *candidate) bool {
			return a.Parameters == b.Parameters && math.Abs(a.Loss-b.Loss) < sameModel && math.Abs(a.bounds.Lower-b.bounds.Lower) < sameModel &&
				!slices.ContainsFunc(b.Terms, func(t string) bool { return !slices.Contains(a.Terms, t) })
		}) {
			kept = append(kept, a)
		}
	}
	c.candidates = kept
}

func (s *searcher) stopped() bool { return s.late || len(s.guesses) >= MaxSearched }

// guess returns the approximate code length of a model.
func (s *searcher) guess(ctx context.Context, m model) (float64, error) {
	names := make([]string, len(m))
	for i, t := range m {
		if names[i] = s.columns[t[0]]; !t.isMain() {
			names[i] += ":" + s.columns[t[1]]
		}
	}
	key := fmt.Sprint(m)
	if guess, known := s.guesses[key]; known {
		return guess, nil
	}
	if s.stopped() {
		return math.Inf(1), nil
	}
	s.guesses[key] = math.Inf(1)
	fitted, err := s.enter(ctx, names)
	if input := (*compute.InputError)(nil); len(m) == 0 && errors.As(err, &input) {
		err = nil // without an intercept there is no empty model
	}
	if fitted != nil {
		s.guesses[key] = fitted.CodeLength
	}
	s.options.Report(fittedProgress * float64(len(s.guesses)) / float64(len(s.guesses)+maxMoves))
	return s.guesses[key], err
}

// terms returns every main effect, then the interactions among some columns.
func (s *searcher) terms(paired []int) []term {
	var terms []term
	for column := range s.columns {
		terms = append(terms, term{column, column})
	}
	// A name with a colon cannot be written in an interaction.
	paired = slices.DeleteFunc(slices.Sorted(slices.Values(paired)), func(column int) bool { return strings.Contains(s.columns[column], ":") })
	for i, first := range paired {
		for _, second := range paired[i+1:] {
			terms = append(terms, term{first, second})
		}
	}
	return terms
}

// byPromise returns the columns: those of m first, then by their last gain.
func (s *searcher) byPromise(m model) []int {
	columns, promise := make([]int, len(s.columns)), make([]float64, len(s.columns))
	for column := range columns {
		if columns[column], promise[column] = column, s.gains[term{column, column}]; slices.Contains(m, term{column, column}) {
			promise[column] = math.Inf(1)
		}
	}
	slices.SortStableFunc(columns, func(a, b int) int { return cmp.Compare(promise[b], promise[a]) })
	return columns
}

func (s *searcher) exhaustive(ctx context.Context) error {
	models := []model{nil}
	for _, t := range s.terms(s.byPromise(nil)) {
		for _, m := range models {
			if t.isMain() || slices.Contains(m, term{t[0], t[0]}) && slices.Contains(m, term{t[1], t[1]}) {
				models = append(models, m.with(t))
			}
		}
	}
	for _, m := range models {
		if _, err := s.guess(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// additions returns the terms worth adding to m: those never tried, then those
// that gained most. An interaction may come before its main effects do.
func (s *searcher) additions(m model) []term {
	if len(s.gains) == 0 {
		return s.terms(nil)
	}
	mains := len(slices.DeleteFunc(slices.Clone(m), func(t term) bool { return !t.isMain() }))
	terms := s.terms(s.byPromise(m)[:min(max(mains, pairedColumns), len(s.columns))])
	terms = slices.DeleteFunc(terms, func(t term) bool { return slices.Contains(m, t) })
	promise := func(t term) float64 {
		if gain, tried := s.gains[t]; tried {
			return gain
		}
		return math.Inf(1)
	}
	slices.SortStableFunc(terms, func(a, b term) int { return cmp.Compare(promise(b), promise(a)) })
	return terms[:min(len(terms), maxMoves)]
}

func (s *searcher) stepwise(ctx context.Context) error {
	var current model
	length, err := s.guess(ctx, current)
	for step := 0; err == nil && !s.stopped(); step++ {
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
			try(current.without(t))
		}
		// The first step has no interactions, so it cannot be the last.
		if shortest == length && step > 0 {
			break
		}
		current, length = best, shortest
	}
	return err
}
