package table

import (
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/formula"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// Missing says what becomes of an empty, NA or null cell in a used column.
type Missing string

// The zero Missing means MissingError, except to the encoder.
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
	// The rest occur only in Online tables. A Mixed column has numbers and levels.
	Text   Kind = "text"
	Tags   Kind = "tags"
	Vector Kind = "vector"
	Mixed  Kind = "mixed"
)

// Encoding says how named values become features. Names match in any case, and
// may be in backticks.
type Encoding struct {
	// Terms lists columns and terms such as "a:b", "log(a)" or "a^2". Nil means every column
	// with no other role; an empty list means none. Only these columns are read,
	// so for several models give the terms of them all.
	Terms []string `json:"terms,omitzero"`
	// Ignore lists columns to leave out.
	Ignore []string `json:"ignore,omitempty"`
	// Categorical lists columns to read as categories whatever they hold.
	Categorical []string `json:"categorical,omitempty"`
	// Text lists columns of free text, and Experts numeric columns that hold other
	// models' probabilities. Both are for Online tables, and are read even if Terms
	// leaves them out.
	Text    []string `json:"text,omitempty"`
	Experts []string `json:"experts,omitempty"`
	// NA, if not nil, lists the cells that mean missing in place of the usual
	// spellings. An empty cell always does.
	NA []string `json:"na,omitzero"`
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

	// Label, Count and ID name the columns with those roles, except in JSON. Forecast names
	// a column for each class or, with two classes, one for the second.
	Label, Count, ID string
	Forecast         []string
	// Successes, with Trials or Failures, names the columns of a two-class table of
	// tallies, in place of Label and Count.
	Successes, Trials, Failures string
	// Skip is the number of rows under a CSV's header that are not data. If it is
	// nil there are none, and a first row that is unlike the rest is an error.
	Skip *int
	// Delimiter is "comma", "semicolon", "tab" or "pipe", and Decimal is "point"
	// or "comma". If empty they are found from the CSV.
	Delimiter, Decimal string

	// Reference lists the levels that weights are measured from, as "race=white".
	Reference []string
	// outcome is the key of a formula's label, which JSON rows need not have.
	outcome string

	// NeedLabels treats an absent label as a missing value.
	NeedLabels bool
	// KeepUnlabelled keeps the rows without a label, whatever NeedLabels and Missing
	// say, so that they can be forecast. Some row must still have one.
	KeepUnlabelled bool
	// SoftLabels allows vectors of probabilities as labels.
	SoftLabels bool
	// Online marks a table for a forecaster. It may hold lists, free text and fractional
	// counts, and it keeps the rows with missing values.
	Online bool
	// Continues marks an Online table as one batch of many, which must not be
	// read by what it happens to hold: labels are matched to Classes and never
	// inferred, named columns may be absent, and rows may be late labels.
	Continues bool
	// DescribeOnly reads a table only to describe its Columns. What is wrong with one is
	// put in its Note instead of an error, and missing values are left as they are.
	DescribeOnly bool
	// KindOf, if not nil, gives the kinds that earlier batches have shown. Numbers
	// in a CSV are read as levels where it says Categorical.
	KindOf func(column string) Kind

	// Afford, if not nil, is told the bytes that the table, with its latest
	// Matrix, is about to take, and may refuse them.
	Afford func(bytes int64) error
}

// Canonical returns an equivalent Encoding in a form that can be compared, or
// an error if e is invalid.
func (e Encoding) Canonical() (Encoding, error) {
	if !slices.Contains([]Missing{"", MissingError, MissingDrop, MissingCategory}, e.Missing) {
		return e, compute.Syntaxf("missing is %s: use error, drop or category", message.Quote(string(e.Missing)))
	}
	if len(e.Terms) > MaxWidth {
		return e, compute.Limitf("there are %d terms and the limit is %d", len(e.Terms), MaxWidth)
	}
	e.Ignore, e.Categorical = keysOf(e.Ignore), keysOf(e.Categorical)
	e.Text, e.Experts = keysOf(e.Text), keysOf(e.Experts)
	if e.NA != nil {
		e.NA = slices.Compact(slices.Sorted(slices.Values(append([]string{""}, e.NA...))))[1:]
	}
	if e.Terms != nil {
		e.Terms = append([]string{}, clean.Keys(e.Terms)...)
	}
	return e, nil
}

func (e Encoding) folds() bool { return e.FoldCase != nil && *e.FoldCase }

func (o Options) afford(bytes int64) error {
	if o.Afford == nil {
		return nil
	}
	return o.Afford(bytes)
}

// NamesColumns reports whether the encoding makes sense only for named rows.
func (e *Encoding) NamesColumns() bool {
	return e.Terms != nil || len(e.Ignore)+len(e.Categorical)+len(e.Text)+len(e.Experts) > 0
}

// keysOf returns the sorted, distinct keys of names that may be in backticks.
func keysOf(names []string) []string {
	bare := make([]string, len(names))
	for i, name := range names {
		bare[i] = formula.Unquote(name)
	}
	return clean.Keys(bare)
}
