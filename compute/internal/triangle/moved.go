// Package triangle has moved to linalg.
package triangle

import "github.com/regretd/regretd/compute/internal/linalg"

// Factor is linalg.QR.
type Factor = linalg.QR
