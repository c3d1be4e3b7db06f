// Package terms reads the notation for a model's terms. It imports no table, since
// a table must know which columns the terms use before it is read.
package terms

import (
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// A Term is the keys of its columns: one for a main effect. They are sorted, so
// that a:b and b:a are one term.
type Term []string

// KeySeparator joins the parts of a key. No name or level holds it.
const KeySeparator = "\x00"

// Parse returns the distinct terms, with the main effects of each
// interaction before it. A text for which isColumn holds is not split.
func Parse(texts []string, isColumn func(key string) bool) ([]Term, error) {
	terms, seen := []Term{}, map[string]bool{}
	add := func(t Term) {
		if key := strings.Join(t, KeySeparator); !seen[key] {
			terms, seen[key] = append(terms, t), true
		}
	}
	for _, text := range texts {
		key := clean.Key(text)
		if key == "" {
			continue
		}
		if err := clean.Check(text); err != nil {
			return nil, message.Within("terms", err)
		}
		if isColumn(key) {
			add(Term{key})
			continue
		}
		parts := strings.Split(key, ":")
		columns := clean.Keys(parts)
		switch {
		case len(parts) > MaxOrder:
			return nil, compute.Limitf("the term %s joins %d columns and the limit is %d", message.Quote(text), len(parts), MaxOrder)
		case len(columns) < len(parts):
			return nil, compute.Inputf("the term %s has an empty or repeated column: write it as a:b", message.Quote(text))
		}
		for _, part := range parts {
			add(Term{clean.Key(part)})
		}
		add(columns)
	}
	if len(terms) > Max {
		return nil, ErrTooMany(len(terms))
	}
	return terms, nil
}

// ErrTooMany is the error for a list of more than Max terms.
func ErrTooMany(count int) error {
	return compute.Limitf("there are %d terms and the limit is %d", count, Max)
}

const (
	// Max bounds the terms of a model.
	Max = 4096
	// MaxOrder bounds the columns of one interaction.
	MaxOrder = 8
)

// Columns returns the keys of the columns that the term uses.
func (t Term) Columns() []string { return t }

// Mentions returns the key of every column that the texts may name, whatever
// columns the table turns out to have. A reader keeps only these.
func Mentions(texts []string) (keys []string) {
	for _, text := range texts {
		keys = append(append(keys, text), strings.Split(text, ":")...)
	}
	return clean.Keys(keys)
}
