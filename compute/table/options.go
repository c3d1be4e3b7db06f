package table

import (
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
)

// Missing says what becomes of an empty, NA or null cell in a used column.
type Missing string

// The zero Missing means MissingError, except to an [Encoder].
const (
	MissingError    Missing = "error"
	MissingDrop     Missing = "drop"
	MissingCategory Missing = "category"
)

// Kind says how a column's values are read.
type Kind string

// The zero Kind belongs to a column that has no value yet.
const (
	Numeric     Kind = "numeric"
	Categorical Kind = "categorical"
)

// Encoding says how named values become features. Names match in any case.
type Encoding struct {
	// Terms lists columns and interactions such as "a:b". Nil means every column
	// with no other role; an empty list means none. Only these columns are read,
	// so for several models give the terms of them all.
	Terms []string `json:"terms,omitzero"`
	// Ignore lists columns to leave out.
	Ignore []string `json:"ignore,omitempty"`
	// Categorical lists columns to read as categories whatever they hold.
	Categorical []string `json:"categorical,omitempty"`
	// FoldCase says whether categories that differ only in case are one. If it
	// is nil they are not, and meeting such a pair in a CSV is an error.
	FoldCase    *bool   `json:"fold_case,omitempty"`
	Missing     Missing `json:"missing,omitempty"`
	NoIntercept bool    `json:"no_intercept,omitempty"`
}

// Options say how to read a table. The zero value suits a table of features
// with optional hard labels.
type Options struct {
	Encoding
	// Classes is inferred from the labels if it is zero.
	Classes Classes

	// Label, Count and ID name the CSV columns with those roles. Forecast names
	// a column for each class or, with two classes, one for the second.
	Label, Count, ID string
	Forecast         []string
	// Delimiter is "comma", "semicolon", "tab" or "pipe", and Decimal is "point"
	// or "comma". If empty they are found from the CSV.
	Delimiter, Decimal string

	// NeedLabels treats an absent label as a missing value.
	NeedLabels bool
	// SoftLabels allows vectors of probabilities as labels.
	SoftLabels bool
	// Online keeps every row and leaves missing values to an [Encoder].
	Online bool
	// Continues marks an Online table as one batch of many, which must not be
	// read by what it happens to hold: labels are matched to Classes and never
	// inferred, named columns may be absent, and rows may be late labels.
	Continues bool
	// KindOf, if not nil, gives the kinds that earlier batches have fixed.
	KindOf func(column string) Kind

	// Afford, if not nil, is told the bytes that the table, with its latest
	// Matrix, is about to take, and may refuse them.
	Afford func(bytes int64) error
}

// Canonical returns an equivalent Encoding in a form that can be compared, or
// an error if e is invalid.
func (e Encoding) Canonical() (Encoding, error) {
	if !slices.Contains([]Missing{"", MissingError, MissingDrop, MissingCategory}, e.Missing) {
		return e, compute.Syntaxf("missing is %s: use error, drop or category", quote(string(e.Missing)))
	}
	if len(e.Terms) > MaxWidth {
		return e, errManyTerms(len(e.Terms))
	}
	e.Ignore, e.Categorical = sortedKeys(e.Ignore), sortedKeys(e.Categorical)
	if e.Terms != nil {
		e.Terms = append([]string{}, sortedKeys(e.Terms)...)
	}
	return e, nil
}

func (e Encoding) folds() bool { return e.FoldCase != nil && *e.FoldCase }

// sortedKeys returns the distinct keys of the names that are not blank.
func sortedKeys(names []string) (keys []string) {
	for _, name := range names {
		if key := nameKey(name); key != "" {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// A plan is Options checked and indexed by column key.
type plan struct {
	Options
	inTerms, ignored, categorical map[string]bool
	// doubtsQuotes is for NDJSON, whose reply cannot say how a column was read.
	doubtsQuotes bool
}

func newPlan(options Options) (*plan, error) {
	encoding, err := options.Canonical()
	if err != nil {
		return nil, err
	}
	if err := options.Classes.Check(); err != nil {
		return nil, err
	}
	if options.Continues && options.Classes.Count == 0 {
		options.Classes.Count = 2
	}
	p := &plan{Options: options, ignored: setOf(encoding.Ignore), categorical: setOf(encoding.Categorical)}
	p.inTerms = setOf(encoding.Terms)
	for _, term := range encoding.Terms {
		for part := range strings.SplitSeq(term, ":") {
			key := nameKey(part)
			if p.ignored[key] {
				return nil, compute.Inputf("column %s is in both terms and ignore: remove it from one", quote(key))
			}
			p.inTerms[key] = true
		}
	}
	return p, nil
}

// uses reports whether a column with no other role is a feature.
func (p *plan) uses(key string) bool {
	return !p.ignored[key] && (p.Terms == nil || p.inTerms[key])
}

// namesColumns reports whether the options make sense only for named rows.
func (e Encoding) namesColumns() bool {
	return e.Terms != nil || len(e.Ignore) > 0 || len(e.Categorical) > 0
}

// fixedKind returns the kind that the options or earlier batches give a column.
func (p *plan) fixedKind(key string) Kind {
	switch {
	case p.categorical[key]:
		return Categorical
	case p.KindOf != nil:
		return p.KindOf(key)
	}
	return ""
}

func setOf(keys []string) map[string]bool {
	if keys == nil {
		return nil
	}
	set := make(map[string]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}

func (o Options) afford(bytes int64) error {
	if o.Afford == nil {
		return nil
	}
	return o.Afford(bytes)
}

// affordText covers reading so much text: a cell of two bytes takes eight, and
// its row twenty more, until the limits on cells and rows stop it.
func (o Options) affordText(bytes int) error {
	const perByte, most = 8, 240 << 20
	return o.afford(min(perByte*int64(bytes), most))
}
