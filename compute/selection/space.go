package selection

import (
	"slices"

	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
	"github.com/regretd/regretd/compute/table/formula"
)

// maxExhaustive is the most models that a search fits one and all.
const maxExhaustive = 128

// A space is the models that can be made from a table's columns.
type space struct {
	table *table.Table
	frame *encode.Frame
	// rounds holds those of each labelled row, and total their sum.
	rounds []float64
	total  float64
	// intercept holds a feature of ones, or nothing if models have no intercept.
	intercept [][]float64

	// mains holds every main effect, and free those that a search may add.
	mains, free model
	// kept holds the terms of every searched model.
	kept model
	// interactions and squares say which higher terms a search may add.
	interactions, squares bool
	// byKey holds every term met so far.
	byKey map[string]*term
	// higherCells counts the numbers held in the features of higher terms.
	higherCells int
	// spare holds the memory of dropped features, for use again.
	spare [][]float64
	// normalisers remembers the constant of subsetCost for each size of set.
	normalisers map[int]float64
}

// newSpace lists the main effects of a frame. Their features are not yet built.
func newSpace(t *table.Table, frame *encode.Frame) *space {
	s := &space{table: t, frame: frame, byKey: map[string]*term{}, normalisers: map[int]float64{}}
	s.rounds = make([]float64, frame.Rows)
	for i, count := range frame.Counts {
		s.rounds[i], s.total = float64(count), s.total+float64(count)
	}
	if frame.Intercept {
		s.intercept = [][]float64{slices.Repeat([]float64{1}, frame.Rows+frame.Unlabelled)}
	}
	for _, written := range frame.Terms {
		if len(written) == 1 && written[0].Power == 0 {
			main := &term{Term: written, order: len(s.mains), width: frame.Width(written)}
			s.mains, s.byKey[written.Key()] = append(s.mains, main), main
		}
	}
	return s
}

// modelOf returns the model of a list of the frame's terms.
func (s *space) modelOf(names []string) (model, error) {
	terms, err := s.table.ResolveTerms(names)
	var m model
	for _, t := range terms {
		m = append(m, s.termOf(t))
	}
	return model{}.with(m...), err
}

func (s *space) termOf(t formula.Term) *term {
	if known, ok := s.byKey[t.Key()]; ok {
		return known
	}
	var parents []*term
	for _, f := range t {
		parent := s.byKey[formula.Term{{Column: f.Column, Transform: formula.Transform{Log: f.Log}}}.Key()]
		parents = append(parents, slices.Repeat([]*term{parent}, max(f.Power, 1))...)
	}
	if len(parents) == 2 {
		return s.productOf(parents[0], parents[1])
	}
	count := len(s.mains)
	made := &term{Term: t, order: count*(count+1) + len(s.byKey), parents: parents, width: s.frame.Width(t)}
	s.byKey[t.Key()] = made
	return made
}

// productOf returns the interaction of two main effects, or the square of one.
func (s *space) productOf(a, b *term) *term {
	if a.order > b.order {
		a, b = b, a
	}
	t := &term{
		Term: slices.Concat(a.Term, b.Term), order: len(s.mains)*(a.order+1) + b.order,
		parents: []*term{a, b}, product: true, width: a.width * b.width,
	}
	if a == b {
		t.Term, t.width = t.Term[:1], 1
		t.Term[0].Power = 2
	}
	key := t.Key()
	if s.byKey[key] == nil {
		s.byKey[key] = t
	}
	return s.byKey[key]
}

// searches reports whether a search may add the product of two main effects.
func (s *space) searches(a, b *term) bool {
	if a == b {
		return s.squares && a.continuous
	}
	return s.interactions && a.width*b.width > 0
}

// products returns the higher terms that a search may form from some main effects.
func (s *space) products(mains model) (terms []*term) {
	for i, a := range mains {
		for _, b := range mains[i:] {
			if s.searches(a, b) {
				terms = append(terms, s.productOf(a, b))
			}
		}
	}
	return terms
}

// every returns all the models of the search, or nil if there are more than maxExhaustive.
func (s *space) every() []model {
	models := []model{s.kept}
	extend := func(terms []*term) {
		for _, t := range terms {
			for _, m := range models {
				if len(models) <= maxExhaustive && !t.kept && (t.isMain() || m.has(t.parents[0]) && m.has(t.parents[1])) {
					models = append(models, m.with(t))
				}
			}
		}
	}
	if extend(s.free); len(models) <= maxExhaustive {
		extend(s.products(s.kept.mains().with(s.free...)))
	}
	if len(models) > maxExhaustive {
		return nil
	}
	return models
}

func (s *space) classes() int { return len(s.frame.Masses) }

// parameters returns the number of weights of a model with so many features beside the intercept.
func (s *space) parameters(features int) int {
	return (len(s.intercept) + features) * (s.classes() - 1)
}

// exhaustive returns the report of a search that fits every model.
func (s *space) exhaustive() *Search {
	return &Search{Strategy: "exhaustive", Description: "The search was of every model of " + s.kinds() + "."}
}

// kinds names the kinds of term that are searched.
func (s *space) kinds() string {
	switch {
	case s.squares:
		return "main effects, two-way interactions and squares"
	case s.interactions:
		return "main effects and two-way interactions"
	}
	return "main effects"
}
