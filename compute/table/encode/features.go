package encode

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table/formula"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// A Feature describes a column of numbers that a term gives.
type Feature struct {
	// Name is as in "age", "log(dose)" or "age:class=crew".
	Name string
	Kind online.Kind
	// Reference marks a feature that holds a category's reference level: the one
	// that the table's options name, or else the first. Taking these last, and
	// dropping each column that those before it span, gives weights against the
	// reference levels.
	Reference bool
	// Term is the index of its term in a Matrix, or −1 for the intercept.
	Term int
}

// A grouping sorts the rows by the groups of a term's columns. The term has one
// feature for each combination that a labelled row has.
type grouping struct {
	// groups holds each row's combination, or −1 for one that no labelled row has.
	// It is nil if there is only one.
	groups []int32
	// combinations holds the group of each factor's column, sorted.
	combinations [][]int32
}

func (f *Frame) groupingOf(term formula.Term) *grouping {
	key := term.String()
	if f.groupings[key] == nil {
		g := &grouping{combinations: [][]int32{nil}}
		for _, factor := range term {
			g = g.refine(f.byName[factor.Column], f.Rows)
		}
		f.groupings[key] = g
	}
	return f.groupings[key]
}

// refine returns the grouping by one more column.
func (g *grouping) refine(c *column, labelled int) *grouping {
	refined := &grouping{groups: g.groups}
	add := func(before, group int32) {
		refined.combinations = append(refined.combinations, append(slices.Clip(g.combinations[before]), group))
	}
	if g.groups == nil || c.groups == nil { // then every pair occurs
		if c.groups != nil {
			refined.groups = c.groups
		}
		for pair := range len(g.combinations) * len(c.texts) {
			add(int32(pair/len(c.texts)), int32(pair%len(c.texts)))
		}
		return refined
	}
	pairOf := func(row int) int64 { return int64(g.groups[row])<<32 | int64(c.groups[row]) }
	numbers := map[int64]int32{} // 1 + each pair's place
	for row := range labelled {
		numbers[pairOf(row)] = 0
	}
	for place, pair := range slices.Sorted(maps.Keys(numbers)) {
		numbers[pair] = int32(1 + place)
		add(int32(pair>>32), int32(pair))
	}
	refined.groups = make([]int32, len(c.groups))
	for row := range refined.groups {
		refined.groups[row] = numbers[pairOf(row)] - 1
	}
	return refined
}

// Width returns the number of features that a term of the frame's columns has.
func (f *Frame) Width(term formula.Term) int { return len(f.groupingOf(term).combinations) }

// Features returns the features of a term of the frame's columns, and their values
// on every row, the Unlabelled included. The caller may change the values.
func (f *Frame) Features(term formula.Term) ([]Feature, [][]float64, error) {
	values := make([][]float64, f.Width(term))
	for j := range values {
		values[j] = make([]float64, len(f.sources))
	}
	products, groups := values[0], f.groupingOf(term).groups
	if err := f.multiply(products, term, 0); err != nil {
		return nil, nil, err
	}
	for row, group := range groups {
		product := products[row]
		if products[row] = 0; group >= 0 {
			values[group][row] = product
		}
	}
	return f.describe(term), values, nil
}

func (f *Frame) describe(term formula.Term) (features []Feature) {
	for _, combination := range f.groupingOf(term).combinations {
		feature, names := Feature{Kind: online.Indicator}, make([]string, len(term))
		for i, factor := range term {
			c := f.byName[factor.Column]
			if names[i] = factor.Wrap(c.name); c.texts[combination[i]] == "" {
				feature.Kind = online.Numeric
			} else {
				names[i] += "=" + c.texts[combination[i]]
			}
			feature.Reference = feature.Reference || int(combination[i]) == c.reference
		}
		feature.Name = strings.Join(names, ":")
		features = append(features, feature)
	}
	return features
}

// multiply sets dst to the product of a term's numbers, on the rows from start on.
func (f *Frame) multiply(dst []float64, term formula.Term, start int) error {
	for i := range dst {
		dst[i] = 1
	}
	for _, factor := range term {
		c, transformed := f.byName[factor.Column], factor.Transformed()
		if c.numbers == nil {
			continue
		}
		for i, value := range c.numbers[start:][:len(dst)] {
			var err error
			// A missing value stays 1, whatever the transform.
			if transformed && (c.groups == nil || c.texts[c.groups[start+i]] == "") {
				value, err = factor.Apply(value)
			}
			if dst[i] = dst[i]*value + 0; err != nil || math.Abs(dst[i]) > math.MaxFloat64 { // adding 0 turns −0 to 0
				return f.table.Blame(f.Source(start+i), cmp.Or(err,
					compute.Inputf("an interaction with column %s overflows: rescale its columns", message.Quote(c.name))))
			}
		}
	}
	return nil
}
