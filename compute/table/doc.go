// Package table holds a table in memory: rows of features, with their labels,
// counts, ids and forecasts.
//
// [New] makes one from Go values, and the packages csv, json and xlsx below this one
// read one from bytes. Package encode turns its cells into numeric features. Input
// that could be read in two ways is refused, with an error that names the place and
// the remedy. A level is one value of a categorical column.
//
// A table of tallies gives successes out of trials in each row. A late label is a row
// with only the id and label of one sent earlier.
//
// The table itself:
//
//	table.go, cells.go    its rows, and their cells
//	columns.go            what each column turned out to hold
//	vocabulary.go         the numbering of columns and levels, on dictionary.go's hash table
//	marshal.go            a row as JSON
//	suggest.go            a guess at the columns' roles
//
// Making one, in the order of the steps:
//
//	options.go, plan.go   the options, and their checked and indexed form
//	terms.go              the columns that the terms name
//	builder.go            the Builder, whose Finish runs the checks below
//	header.go             the role of each named column
//	rowwriter.go          adding a row's features; chunks.go does so in parallel
//	spelling.go           one spelling for each level, and levels that look alike
//	values.go             New, the simplest user of a Builder
//
// The checks:
//
//	rowchecks.go          rows of another shape, a repeated header, totals
//	kinds.go              columns that hold both numbers and words
//	labels.go, classes.go from labels to classes; labelchecks.go refuses unlikely ones
//	tallies.go            from successes and trials to labels and counts
//	probabilities.go      soft labels and forecasts
//	columnchecks.go       dates, identifiers and quantities taken for features
//	missing.go            rows with missing values
//
// A new file format is a package beside csv. One with typed columns can fill [Values]
// and call [New]; one that people type into can write CSV, as xlsx does, and so get
// the search for a header. Only for speed need it drive a [Builder] itself.
package table

import (
	"github.com/regretd/regretd/compute/table/formula"
	"github.com/regretd/regretd/compute/table/internal/clean"
)

// Input past these limits is refused with a *compute.LimitError.
const (
	// MaxRows and MaxCells bound a table. A cell takes 8 bytes and a row 20.
	// MaxCells also bounds a Matrix.
	MaxRows  = 1 << 22
	MaxCells = 24 << 20
	// MaxColumns bounds a table's distinct column names, and MaxLevels its
	// distinct category values. Each takes a few hundred bytes.
	MaxColumns = 1 << 18
	MaxLevels  = 1 << 19
	// MaxWidth bounds the columns of a Matrix, and the entries of a list of terms.
	MaxWidth = formula.MaxTerms
	// MaxClasses bounds the classes.
	MaxClasses = 100_000
	// MaxRounds bounds the sum of the counts, so that float64 holds it exactly.
	MaxRounds = 1<<53 - 1
	// MaxTextBytes bounds a column name, a category value and a class name.
	MaxTextBytes = clean.MaxBytes
	// MaxFreeTextBytes bounds a cell of a column in Encoding.Text.
	MaxFreeTextBytes = 64 << 10
	// MaxIDBytes bounds an id.
	MaxIDBytes = 256
)
