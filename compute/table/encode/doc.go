// Package encode turns the cells of a table into numeric features.
//
// A [Frame] takes a whole table at once: it merges equal rows (frame.go), groups
// them by level (columns.go) and gives any term's features (features.go).
// [NewMatrix] (matrix.go) lays those out as rows.
//
// An [Encoder] (encoder.go, named.go) gives sparse features round by round.
package encode

// Input past these limits is refused with a *compute.LimitError.
const (
	// MaxFeatures bounds the features that an Encoder learns, and MaxKeyBytes
	// their names taken together.
	MaxFeatures = 1 << 20
	MaxKeyBytes = 64 << 20
	// MaxDistinctRows bounds the rows of a Matrix.
	MaxDistinctRows = 1 << 20
)

const (
	noColumn = -1
	// missingText stands for a missing value in a feature's key and name.
	missingText = "NA"
	// entryBytes is the memory that goes with a key, beside its text.
	entryBytes = 128
)
