// Package encode turns the cells of a table into numeric features: a column for
// each number and for each level, and their products for interactions.
//
// [NewMatrix] (matrix.go) encodes a whole table and merges its equal rows. It
// builds on a [Frame] (frame.go, columns.go), which gives any one term's features
// (features.go).
//
// An [Encoder] (encoder.go) gives sparse features round by round, for a forecaster
// that cannot see later rows. cells.go gives the main effects, products.go the
// interactions and transforms, known.go tracks the columns and their missing
// values, and dictionary.go numbers the features within a fixed memory.
package encode

import "strconv"

// MaxDistinctRows bounds the rows of a Matrix.
const MaxDistinctRows = 1 << 20

// InterceptName is the name of the feature that is always 1.
const InterceptName = "(intercept)"

const (
	noColumn = -1
	// missingText stands for a missing value in a feature's name.
	missingText = "NA"
)

// arrayName names an entry of a row that is a list of numbers.
func arrayName(index int) string { return "x" + strconv.Itoa(index) }
