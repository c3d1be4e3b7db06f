package softmax

import "github.com/regretd/regretd/compute/internal/linalg"

// These have moved to linalg.
type (
	Cholesky = linalg.Cholesky
	Root     = linalg.Root
)

// NewRoot has moved to linalg.
var NewRoot = linalg.NewRoot
