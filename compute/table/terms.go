package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/formula"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// WithFormula returns the options with the settings that a formula in R's
// notation stands for: see [formula.Parse]. An empty text changes nothing.
func (o Options) WithFormula(text string) (Options, error) {
	if text == "" {
		return o, nil
	}
	f, err := formula.Parse(text)
	if err != nil {
		return o, err
	}
	if o.Terms != nil {
		return o, compute.Syntaxf("formula replaces terms: give one or the other")
	}
	if f.Label != "" && (f.Terms == nil || slices.ContainsFunc(slices.Concat(f.Terms...), formula.Factor.IsWildcard)) {
		// JSON labels come apart from the rows. A copy in them must not become a feature.
		f.Ignore = append(f.Ignore, f.Label)
	}
	o.Terms, o.NoIntercept = f.TermTexts(), o.NoIntercept || f.NoIntercept
	o.Ignore, o.Categorical = appendQuoted(o.Ignore, f.Ignore), appendQuoted(o.Categorical, f.Categorical)
	return o.WithOutcome(text)
}

// WithOutcome takes only the left side of a formula, for options whose Encoding
// already has the right.
func (o Options) WithOutcome(text string) (Options, error) {
	if text == "" {
		return o, nil
	}
	f, err := formula.Parse(text)
	if err != nil || f.Label+f.Successes == "" {
		return o, err
	}
	differs := func(given, written string) bool { return given != "" && columnKey(given) != clean.Key(written) }
	if differs(o.Label, f.Label) || differs(o.Successes, f.Successes) || differs(o.Trials, f.Trials) {
		return o, compute.Syntaxf("formula names the outcome before its ~, and label, successes or trials names another: give it once")
	}
	o.Label, o.Successes, o.Failures, o.Trials = formula.Quote(f.Label), formula.Quote(f.Successes), formula.Quote(f.Failures), formula.Quote(f.Trials)
	o.outcome = clean.Key(f.Label)
	return o, nil
}

func columnKey(name string) string { return clean.Key(formula.Unquote(name)) }

func appendQuoted(list, names []string) []string {
	list = slices.Clip(list)
	for _, name := range names {
		list = append(list, formula.Quote(name))
	}
	return list
}

// noteTerms finds which columns a reader must keep. It runs before the header is
// known, so it takes every name that a term could turn out to mean: for
// "log(a):b" those are the whole text, "log(a)", "a" and "b".
func (p *plan) noteTerms(texts []string) error {
	p.everyColumn, p.inTerms = texts == nil, map[string]bool{}
	if p.outcome != "" && (p.source == FromJSON || p.source == FromLines) {
		p.Label = "" // JSON has its labels apart from its rows
	}
	var plain []string
	for _, text := range texts {
		// A text that cannot be read may yet be a column's name.
		term, _ := formula.ParseTerm(text, func(name string) bool {
			p.inTerms[columnKey(name)] = true
			return false
		})
		for _, f := range term {
			if p.everyColumn = p.everyColumn || f.IsWildcard(); !f.Transformed() {
				plain = append(plain, clean.Key(f.Column))
			}
		}
	}
	delete(p.inTerms, "")
	// Beside a wildcard, ignore takes columns from the wildcard alone.
	if at := slices.IndexFunc(plain, func(key string) bool { return p.ignored[key] }); at >= 0 && !p.everyColumn {
		return compute.Inputf("column %s is in both terms and ignore: remove it from one", message.Quote(plain[at]))
	}
	return nil
}

// usedByTerms reports whether the terms make a feature of a column with no other role.
func (p *plan) usedByTerms(key string) bool {
	if p.everyColumn {
		return !p.ignored[key] || p.inTerms[key]
	}
	return p.inTerms[key] && !p.ignored[key]
}

// ResolveTerms reads a list of terms, or for nil those that the table was read
// with. It returns the distinct ones, each after those that it brings. Their
// columns are features of the table, spelt as it spells them, and each term's
// factors are sorted.
func (t *Table) ResolveTerms(texts []string) ([]formula.Term, error) {
	return t.ResolveSetting("terms", texts)
}

// ResolveSetting is [Table.ResolveTerms] for a list that a setting of another name
// holds, which its errors then blame.
func (t *Table) ResolveSetting(setting string, texts []string) ([]formula.Term, error) {
	if texts == nil {
		texts = t.plan.Terms
	}
	var written []formula.Term
	if texts == nil {
		written = []formula.Term{{{}}}
	}
	for _, text := range texts {
		if clean.Key(text) == "" {
			continue
		}
		term, err := t.resolveTerm(text)
		if err != nil {
			return nil, message.Within(setting, err)
		}
		written = append(written, term)
	}
	var terms []formula.Term
	for _, term := range written {
		filled, err := t.fillWildcards(term)
		if err != nil {
			return nil, err
		}
		if terms = append(terms, filled...); len(terms) > formula.MaxOrder*formula.MaxTerms {
			break
		}
	}
	// Main effects come in the order written, so the factors are sorted last.
	terms, err := formula.Expand(terms)
	for _, term := range terms {
		slices.SortFunc(term, func(a, b formula.Factor) int {
			return cmp.Or(cmp.Compare(clean.Key(a.Column), clean.Key(b.Column)), cmp.Compare(a.String(), b.String()))
		})
	}
	return terms, err
}

func (t *Table) resolveTerm(text string) (formula.Term, error) {
	if err := clean.Check(text); err != nil {
		return nil, err
	}
	term, err := formula.ParseTerm(text, func(name string) bool {
		_, found := t.FindColumn(name)
		return found
	})
	for i, f := range term {
		if f.IsWildcard() {
			continue
		}
		index, found := t.FindColumn(f.Column)
		if !found && t.looksLikeFormula(f.Column) {
			return nil, compute.Inputf("%s is not a term: put commas between terms and write an interaction as a:b, or give a formula, "+
				"which as a candidate starts with ~", message.Quote(text))
		} else if !found {
			return nil, t.errNoColumn(f.Column)
		}
		c := &t.columns[index]
		switch term[i].Column = c.name; {
		case c.role != RoleFeature:
			return nil, compute.Inputf("column %s cannot be a term, since its role is %s", message.Quote(c.name), c.role)
		case f.Transformed() && c.levelCells > 0 && c.numbers == 0:
			return nil, compute.Inputf("%s needs numbers, but column %s holds categories: use the column as it is", f, message.Quote(c.name))
		case slices.Contains(term[:i], term[i]):
			return nil, compute.Inputf("the term %s has a repeated column: write it as a:b, or a square as a^2", message.Quote(text))
		}
	}
	return term, err
}

// looksLikeFormula reports whether a text is several columns joined by a formula's
// operators. In a query string a + arrives as a space.
func (t *Table) looksLikeFormula(text string) bool {
	parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("~+* ", r) })
	return len(parts) > 1 && !slices.ContainsFunc(parts, func(name string) bool {
		_, found := t.FindColumn(name)
		return !found
	})
}

// fillWildcards returns a term once for each way to put a column in place of its wildcards.
func (t *Table) fillWildcards(term formula.Term) ([]formula.Term, error) {
	if !slices.ContainsFunc(term, formula.Factor.IsWildcard) {
		return []formula.Term{term}, nil
	}
	var columns []formula.Factor
	for _, column := range t.FeatureColumns() {
		if c := &t.columns[column]; !t.plan.ignored[c.key] {
			columns = append(columns, formula.Factor{Column: c.name})
		}
	}
	terms := []formula.Term{nil}
	for _, f := range term {
		choices := []formula.Factor{f}
		if f.IsWildcard() {
			choices = columns
		}
		if count := len(terms) * len(choices); count > formula.MaxTerms*len(term) {
			return nil, compute.Limitf("the columns make more than the limit of %d terms: choose some with terms", formula.MaxTerms)
		}
		var longer []formula.Term
		for _, start := range terms {
			for _, choice := range choices {
				grown := slices.Clone(start)
				if !slices.Contains(grown, choice) {
					grown = append(grown, choice)
				}
				longer = append(longer, grown)
			}
		}
		terms = longer
	}
	return terms, nil
}
