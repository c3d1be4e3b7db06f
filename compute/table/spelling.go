package table

import (
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// mixesBooleans reports values that all spell true or false, in three or more
// ways apart from letter case, one of them a word.
func mixesBooleans(texts []string) bool {
	spellings := []string{"true", "false", "yes", "no", "t", "f", "y", "n", "1", "0"}
	const words = 0b1111
	var used uint
	for _, text := range texts {
		index := slices.Index(spellings, strings.ToLower(text))
		if index < 0 {
			return false
		}
		used |= 1 << index
	}
	return bits.OnesCount(used) > 2 && used&words != 0
}

// findAlike returns, quoted, the first two texts with the same key, if any.
func findAlike(texts []string, keyOf func(string) string) string {
	if len(texts) < 2 {
		return ""
	}
	seen := make(map[string]string, len(texts))
	for _, text := range texts {
		key := keyOf(text)
		if other, ok := seen[key]; ok {
			return message.Quote(other) + " and " + message.Quote(text)
		}
		seen[key] = text
	}
	return ""
}

// appearance ignores what typing varies: the width of letters, the spaces
// between words and a full stop at the end.
func appearance(text string) string {
	text = strings.TrimSuffix(norm.NFKC.String(text), ".")
	if strings.ContainsFunc(text, unicode.IsSpace) {
		return strings.Join(strings.Fields(text), " ")
	}
	return text
}

// diagnoseCase looks for values that differ only in letter case, unless fold_case
// says what that means. In JSON they differ.
func (t *Table) diagnoseCase(texts []string) diagnosis {
	if t.plan.FoldCase != nil {
		return diagnosis{}
	}
	switch pair := findAlike(texts, clean.Fold); {
	case pair == "":
		return diagnosis{}
	case t.byLine():
		return diagnosis{"has both " + pair, "set fold_case=true if they are one, or fold_case=false if they differ"}
	default:
		return diagnosis{finding: "has both " + pair + ", which are kept apart unless fold_case is true"}
	}
}

// cleanValue returns the one spelling of a category or label, or "" if it is
// missing. Cleaning it again changes nothing, so stored rows can be read back.
func (p *plan) cleanValue(text string) string {
	if text = clean.Name(text); p.missing[text] {
		return ""
	}
	if p.folds() {
		text = clean.Fold(text)
	}
	// A code of 1 is saved as 1.0 by tools that hold every number as a float.
	whole, zeros, _ := strings.Cut(text, ".")
	switch {
	case strings.EqualFold(text, "true"):
		text = "true"
	case strings.EqualFold(text, "false"):
		text = "false"
	case zeros != "" && strings.Trim(zeros, "0") == "" && numeral.AllDigits(strings.TrimPrefix(whole, "-")):
		text = whole
	}
	if p.missing[text] {
		return ""
	}
	return text
}
