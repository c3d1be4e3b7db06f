// Package table holds a table in memory: rows of features, with their labels,
// counts, ids and forecasts.
//
// [New] makes one from Go values, and the packages csv, json and xlsx below this one
// read one from bytes. Package encode turns its cells into numeric features. Input
// that could be read in two ways is refused, with an error that names the place and
// the remedy. A level is one value of a categorical column.
//
// Every reader drives a [Builder], so a new format is one more package like csv:
//
//	options.go, plan.go, terms.go   the options, checked and indexed
//	builder.go, header.go           the Builder, and the roles of named columns
//	writer.go, parts.go             adding rows, one by one or in parallel
//	vocabulary.go, dictionary.go    numbering the columns and levels
//	finish.go, counts.go            the checks on a whole table, from its columns' counts
//	missing.go                      refusing or dropping rows with missing values
//	labels.go, tallies.go           from labels, or successes and trials, to classes
//	columnchecks.go, labelchecks.go what is unlikely to mean what it says
//	table.go, cells.go, columns.go  reading the result; export.go writes a row as JSON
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
