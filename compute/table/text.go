package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/regretd/regretd/compute"
)

// missingText is how every spelling of a missing value is cleaned.
const missingText = "NA"

// isPadding reports the characters that are trimmed from names and values.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }

// cleanName trims a name and composes its accents.
func cleanName(name string) string { return norm.NFC.String(strings.TrimFunc(name, isPadding)) }

// foldCase maps the spellings that differ only in letter case to one.
func foldCase(text string) string { return norm.NFC.String(strings.ToLower(text)) }

// nameKey is what column names are matched and sorted by.
func nameKey(name string) string { return foldCase(cleanName(name)) }

// cleanValue returns the one spelling of a category or label. Cleaning it again
// changes nothing, which is what lets stored rows be read back.
func cleanValue(text string, fold bool) string {
	text = cleanName(text)
	if fold && !spellsMissing(text) {
		text = foldCase(text)
	}
	switch {
	case spellsMissing(text):
		return missingText
	case strings.EqualFold(text, "true"):
		return "true"
	case strings.EqualFold(text, "false"):
		return "false"
	}
	// A code of 1 is saved as 1.0 by tools that hold every number as a float.
	if whole, zeros, ok := strings.Cut(text, "."); ok && zeros != "" && strings.Trim(zeros, "0") == "" &&
		allDigits(strings.TrimPrefix(whole, "-")) {
		return whole
	}
	return text
}

func spellsMissing(text string) bool {
	switch text {
	case "", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL":
		return true
	}
	return false
}

func allDigits(text string) bool { return text != "" && afterDigits(text) == "" }

// afterDigits returns text without the digits that it starts with.
func afterDigits(text string) string {
	for text != "" && text[0]-'0' < 10 {
		text = text[1:]
	}
	return text
}

// checkText refuses what cannot be a name or a category.
func checkText(text string) error {
	// Cleaning can lengthen a text, and the result must pass again when read back.
	if len(text) > MaxTextBytes || len(text) > MaxTextBytes/4 && len(nameKey(text)) > MaxTextBytes {
		return compute.Limitf("%s is longer than the limit of %d bytes: shorten it or ignore its column", quote(text), MaxTextBytes)
	}
	if strings.IndexByte(text, 0) >= 0 {
		return compute.Inputf("%s holds a NUL character: remove it, or declare the charset if this is UTF-16", quote(text))
	}
	return nil
}

// errNotUTF8 names the first line of data that is not UTF-8.
func errNotUTF8(data []byte) error {
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) {
			break
		}
	}
	return compute.Inputf("line %d is not valid UTF-8: save the file as UTF-8, or declare its charset, "+
		"as in Content-Type: text/csv; charset=windows-1252", number)
}

// quote shows the start of a user's text in a message.
func quote(text string) string {
	const shown = 60
	if len(text) > shown {
		text = strings.ToValidUTF8(text[:shown], "") + "…"
	}
	return strconv.Quote(text)
}

// quoteAll shows the first few of a list of texts.
func quoteAll(texts []string) string {
	const shown = 12
	var quoted []string
	for _, text := range texts[:min(len(texts), shown)] {
		quoted = append(quoted, quote(text))
	}
	if len(texts) > shown {
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, ", ")
}

// within puts a place before the text of an error and keeps its kind.
func within(place string, err error) error {
	if syntax, ok := errors.AsType[*compute.SyntaxError](err); ok {
		return compute.Syntaxf("%s: %s", place, syntax.Detail)
	}
	if input, ok := errors.AsType[*compute.InputError](err); ok {
		return compute.Inputf("%s: %s", place, input.Detail)
	}
	if limit, ok := errors.AsType[*compute.LimitError](err); ok {
		return compute.Limitf("%s: %s", place, limit.Detail)
	}
	return err
}

// appendString appends text as a JSON string.
func appendString(out []byte, text string) []byte {
	for i := range len(text) {
		if endsPlainString[text[i]] {
			escaped, _ := json.Marshal(text) // A string always encodes.
			return append(out, escaped...)
		}
	}
	return append(append(append(out, '"'), text...), '"')
}
