// Package licenses holds the notices of the third-party code in the program.
package licenses

import _ "embed"

//go:generate go run ./gen notices.txt

// Notices names each module that is linked in, and gives its licence in full.
//
//go:embed notices.txt
var Notices string
