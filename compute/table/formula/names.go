package formula

import (
	"strconv"
	"strings"

	"github.com/regretd/regretd/compute"
)

// SplitList splits a comma-separated list, except at commas inside backticks or
// round brackets. Entries are trimmed and keep their backticks; empty ones are
// dropped. A backtick or bracket that is never closed is an ordinary character.
func SplitList(text string) []string {
	entries := []string{}
	for _, entry := range split(text, ',', true) {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// split cuts text at each separator that is outside backticks and, if brackets
// is set, outside every matched pair of round brackets.
func split(text string, separator byte, brackets bool) []string {
	var cuts []int
	var open []int // for each open bracket, the number of cuts before it
	startsName, closable := true, true
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '`' && startsName && closable:
			length := quotedLength(text[i:])
			i, closable = i+max(length-1, 0), length > 0
		case c == separator:
			cuts = append(cuts, i)
		case c == '(' && brackets:
			open = append(open, len(cuts))
		case c == ')' && len(open) > 0:
			cuts, open = cuts[:open[len(open)-1]], open[:len(open)-1]
		}
		startsName = strings.IndexByte(",:(=", text[i]) >= 0 || startsName && text[i] == ' '
	}
	parts, start := make([]string, 0, len(cuts)+1), 0
	for _, cut := range cuts {
		parts, start = append(parts, text[start:cut]), cut+1
	}
	return append(parts, text[start:])
}

// quotedLength returns the length of the backtick-quoted name that text starts
// with, or 0 if there is none. Two backticks in a row stand for one.
func quotedLength(text string) int {
	if !strings.HasPrefix(text, "`") {
		return 0
	}
	for i := 1; i < len(text); i++ {
		if text[i] == '`' {
			if i++; i == len(text) || text[i] != '`' {
				return i
			}
		}
	}
	return 0
}

func isQuoted(text string) bool { return text != "" && quotedLength(text) == len(text) }

// Unquote trims a name and removes its backticks, if it has them.
func Unquote(text string) string {
	if text = strings.TrimSpace(text); isQuoted(text) {
		return strings.TrimSpace(strings.ReplaceAll(text[1:len(text)-1], "``", "`"))
	}
	return text
}

// Quote puts a column's name in backticks if a list of terms could read it as
// anything else.
func Quote(name string) string {
	if name == "." || strings.ContainsAny(name, ",:()^`") {
		return "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}
	return name
}

// ParseReference reads a reference level, written as race=white.
func ParseReference(text string) (column, level string, err error) {
	before := split(text, '=', true)[0]
	if len(before) < len(text) {
		column, level = Unquote(before), Unquote(text[len(before)+1:])
	}
	if column == "" || level == "" {
		return "", "", compute.Syntaxf("reference: %s is not a column and a level: write it as race=white", show(text))
	}
	return column, level, nil
}

// show quotes the start of a user's text for a message.
func show(text string) string {
	const shown = 60
	if len(text) > shown {
		text = strings.ToValidUTF8(text[:shown], "") + "…"
	}
	return strconv.Quote(text)
}
