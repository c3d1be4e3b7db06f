// Package clean gives names and values one spelling.
package clean

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// IsPadding reports the characters that are trimmed from names and values.
func IsPadding(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }

// Name trims a name and composes its accents.
func Name(name string) string { return norm.NFC.String(strings.TrimFunc(name, IsPadding)) }

// Fold maps the spellings that differ only in letter case to one.
func Fold(text string) string { return norm.NFC.String(strings.ToLower(text)) }

// Key is what column names are matched and sorted by.
func Key(name string) string { return Fold(Name(name)) }

// Check refuses what cannot be a name or a category.
func Check(text string) error {
	// Cleaning can lengthen a text, and the result must pass again when read back.
	if len(text) > MaxBytes || len(text) > MaxBytes/4 && len(Key(text)) > MaxBytes {
		return compute.Limitf("%s is longer than the limit of %d bytes: shorten it or ignore its column", message.Quote(text), MaxBytes)
	}
	if strings.IndexByte(text, 0) >= 0 {
		return compute.Inputf("%s holds a NUL character: remove it, or declare the charset if this is UTF-16", message.Quote(text))
	}
	return nil
}

// Keys returns the distinct keys of the names that are not blank.
func Keys(names []string) (keys []string) {
	for _, name := range names {
		if key := Key(name); key != "" {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// MaxBytes bounds a name or a category.
const MaxBytes = 1024
