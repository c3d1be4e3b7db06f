package selection

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/regretd/regretd/compute/table/formula"
)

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
	// continuous says that a main effect is a number with more than two values, so
	// that it has a square.
	continuous bool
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
