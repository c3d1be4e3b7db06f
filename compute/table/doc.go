// Package table reads rows of features, with their labels, counts, ids and
// forecasts, from CSV, JSON and NDJSON, and encodes them as numbers.
//
// [ReadCSV], [SplitJSON] with [ReadJSON], and [LineReader] all give a [Table].
// [Table.Matrix] encodes a whole table at once; an [Encoder] gives the same
// features round by round. Input that could be read in two ways is refused with
// an error that names the place and the remedy.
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
	// MaxProseBytes bounds a cell of a column in Encoding.Text.
	MaxProseBytes = 64 << 10
	// MaxIDBytes bounds an id.
	MaxIDBytes = 256
)
