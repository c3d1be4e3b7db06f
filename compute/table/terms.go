package table

import (
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
)

// A term is the keys of its columns: one for a main effect. They are sorted, so
// that a:b and b:a are one term.
type term []string

// keySeparator joins the parts of a key. No name or level holds it.
const keySeparator = "\x00"

// parseTerms returns the distinct terms, with the main effects of each
// interaction before it. A text for which isColumn holds is not split.
func parseTerms(texts []string, isColumn func(key string) bool) ([]term, error) {
	terms, seen := []term{}, map[string]bool{}
	add := func(t term) {
		if key := strings.Join(t, keySeparator); !seen[key] {
			terms, seen[key] = append(terms, t), true
		}
	}
	for _, text := range texts {
		key := nameKey(text)
		if key == "" {
			continue
		}
		if err := checkText(text); err != nil {
			return nil, within("terms", err)
		}
		if isColumn(key) {
			add(term{key})
			continue
		}
		parts := strings.Split(key, ":")
		columns := sortedKeys(parts)
		switch {
		case len(parts) > MaxOrder:
			return nil, compute.Limitf("the term %s joins %d columns and the limit is %d", quote(text), len(parts), MaxOrder)
		case len(columns) < len(parts):
			return nil, compute.Inputf("the term %s has an empty or repeated column: write it as a:b", quote(text))
		}
		for _, part := range parts {
			add(term{nameKey(part)})
		}
		add(columns)
	}
	if len(terms) > MaxWidth {
		return nil, errManyTerms(len(terms))
	}
	return terms, nil
}

// resolveTerms parses terms and checks that their columns are features.
func (t *Table) resolveTerms(texts []string) ([]term, error) {
	terms, err := parseTerms(texts, func(key string) bool {
		_, ok := t.findColumn(key)
		return ok && !t.plan.Online
	})
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Concat(terms...) {
		index, ok := t.findColumn(key)
		if !ok {
			return nil, within("terms", t.errNoColumn(key))
		}
		if c := &t.columns[index]; c.role != RoleFeature {
			return nil, compute.Inputf("terms: column %s cannot be a term, since its role is %s", quote(c.name), c.role)
		}
	}
	return terms, nil
}

func errManyTerms(count int) error {
	return compute.Limitf("there are %d terms and the limit is %d", count, MaxWidth)
}
