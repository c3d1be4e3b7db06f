package selection

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
	"github.com/regretd/regretd/compute/table/formula"
)

// maxExhaustive is the most models that a search fits one and all.
const maxExhaustive = 128

// A term is a main effect, or a higher term: an interaction or a power.
type term struct {
	formula.Term
	// order sorts terms: main effects by column, then the higher terms likewise.
	order int
	// parents holds the main effects that a higher term brings.
	parents []*term
	// product says that a higher term is the product of two main effects, which
	// are one and the same for a square.
	product bool
	// width is the number of its features.
	width int
	// curved says that a main effect is a number with more than two values, so
	// that it has a square.
	curved bool
	// kept says that every searched model has it.
	kept bool
	// tooLarge says why a main effect has no features, if a limit is the reason.
	tooLarge error
	// features holds the standardised features, once they have been built.
	features [][]float64
}

func (t *term) isMain() bool { return t.parents == nil }

// A model is a sorted set of terms that holds the parents of each.
type model []*term

func (m model) has(t *term) bool {
	_, found := slices.BinarySearchFunc(m, t, byOrder)
	return found
}

func byOrder(a, b *term) int { return cmp.Compare(a.order, b.order) }

// with returns the model with some more terms and their parents.
func (m model) with(terms ...*term) model {
	grown := slices.Clone(m)
	for _, t := range terms {
		grown = append(append(grown, t.parents...), t)
	}
	slices.SortFunc(grown, byOrder)
	return slices.Compact(grown)
}

// without returns the model without a term and the higher terms that need it.
func (m model) without(t *term) model {
	return slices.DeleteFunc(slices.Clone(m), func(u *term) bool { return u == t || slices.Contains(u.parents, t) })
}

// toggled returns the model with a term that it lacks, or without one that it has.
func (m model) toggled(t *term) model {
	if m.has(t) {
		return m.without(t)
	}
	return m.with(t)
}

func (m model) mains() model {
	return slices.DeleteFunc(slices.Clone(m), func(t *term) bool { return !t.isMain() })
}

func (m model) width() (features int) {
	for _, t := range m {
		features += t.width
	}
	return features
}

func (m model) key() string {
	var key []byte
	for _, t := range m {
		key = binary.AppendUvarint(key, uint64(t.order))
	}
	return string(key)
}

// names returns the model as a list of terms, which is never nil.
func (m model) names() []string {
	names := make([]string, len(m))
	for i, t := range m {
		names[i] = t.String()
	}
	return names
}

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
		return s.squares && a.curved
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

// searchCost returns the nats that name a model: first its main effects among
// the free ones, then its higher terms among those that its main effects allow.
func (s *space) searchCost(m model) float64 {
	var mains, higher, varying, allowed int
	for _, t := range m {
		switch {
		case t.isMain() && t.width > 0:
			if s.interactions {
				allowed += varying
			}
			if varying++; s.searches(t, t) {
				allowed++
			}
			if !t.kept {
				mains++
			}
		case !t.kept:
			higher++
		case t.product && s.searches(t.parents[0], t.parents[1]):
			allowed--
		}
	}
	return s.subsetCost(len(s.free), mains) + s.subsetCost(allowed, higher)
}

// subsetCost returns the nats that name k things out of n: their number, with
// probability about 1/((k+1)(k+2)), and then which they are. Past n/2 there are
// fewer subsets to tell apart, but they get no discount for it: otherwise the
// model with every column would be cheap to name, and would often come first.
func (s *space) subsetCost(n, k int) float64 {
	choices := func(k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	cost := func(k int) float64 { return math.Log(float64(k+1)*float64(k+2)) + choices(min(k, n/2)) }
	if _, known := s.normalisers[n]; !known {
		sum := 1 - 1/float64(n/2+2) // the sizes up to n/2
		for size, share := n/2+1, 1.0; size <= n && share > 1e-17; size++ {
			share = math.Exp(choices(size) - cost(size))
			sum += share
		}
		s.normalisers[n] = math.Log(sum)
	}
	return max(cost(k)+s.normalisers[n], 0)
}

func (s *space) classes() int { return len(s.frame.Masses) }

// parameters returns the number of weights of a model with so many features beside the intercept.
func (s *space) parameters(features int) int {
	return (len(s.intercept) + features) * (s.classes() - 1)
}

// work estimates the multiplications in a Newton step of a model with so many features.
func (s *space) work(features int) float64 {
	size := float64(s.parameters(features))
	return float64(s.frame.Rows)*(size*size/2+16*size+50*float64(s.classes())) + size*size*size/3
}

// checkSize returns a *compute.LimitError if a model is too large to fit.
func (s *space) checkSize(m model) error {
	if at := slices.IndexFunc(m, func(t *term) bool { return t.tooLarge != nil }); at >= 0 {
		return m[at].tooLarge
	}
	if size := s.parameters(m.width()); size > MaxParameters {
		return compute.Limitf("it has %d parameters and the limit is %d: use fewer terms, levels or classes", size, MaxParameters)
	}
	if !s.hasRoom(m) {
		return compute.Limitf("its interactions need too much memory on %d distinct rows: use fewer terms, levels or rows", s.frame.Rows)
	}
	return nil
}

// hasRoom reports whether the features of some higher terms can be held at once.
func (s *space) hasRoom(terms model) bool {
	cells := 0
	for _, t := range terms {
		if !t.isMain() {
			cells += t.width * (s.frame.Rows + s.frame.Unlabelled)
		}
	}
	return cells <= maxHigherCells
}

// checkRoom returns a *compute.LimitError if a main effect cannot be built
// beside others that have so many features.
func (s *space) checkRoom(t *term, built int) error {
	if s.parameters(t.width-len(s.intercept)) > MaxParameters || (built+t.width)*(s.frame.Rows+s.frame.Unlabelled) > maxMainCells {
		return compute.Limitf("%s has %d features, too many for %d classes and %d distinct rows: merge its levels, or leave it out with ignore",
			t, t.width, s.classes(), s.frame.Rows)
	}
	return nil
}
