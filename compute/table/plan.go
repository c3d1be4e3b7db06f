package table

import (
	"cmp"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/formula"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// A plan is Options checked and indexed by column key.
type plan struct {
	Options
	source           Source
	inTerms, ignored map[string]bool
	// everyColumn says that the terms are nil, or have a wildcard.
	everyColumn bool
	// kinds holds the kind of each column listed in Categorical, Text or Experts.
	kinds map[string]Kind
	// roles lists the columns that the options give a role other than feature.
	roles []namedRole
	// missing holds the spellings of a missing value, and missingNumbers those of
	// them that are numbers.
	missing        map[string]bool
	missingNumbers []Cell
}

type namedRole struct {
	name string
	role Role
}

// UsualNA returns the cells that mean missing unless Encoding.NA lists others.
func UsualNA() []string {
	return []string{"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL"}
}

var usualMissing = setOf(UsualNA())

func newPlan(source Source, options Options) (*plan, error) {
	encoding, err := options.Canonical()
	if err != nil {
		return nil, err
	}
	if err := options.Classes.Check(options.NA...); err != nil {
		return nil, err
	}
	if options.Continues && options.Classes.Count == 0 {
		options.Classes.Count = 2
	}
	p := &plan{Options: options, source: source, ignored: setOf(encoding.Ignore), missing: usualMissing}
	if err := p.noteTerms(encoding.Terms); err != nil {
		return nil, err
	}
	if encoding.NA != nil {
		p.missing = map[string]bool{"": true}
		for _, text := range encoding.NA {
			p.missing[clean.Name(text)] = true
			if value, ok := numeral.Parse(clean.Name(text), '.'); ok {
				p.missingNumbers = append(p.missingNumbers, NumberCell(value))
			}
		}
	}
	return p, cmp.Or(p.declareKinds(encoding), p.listRoles())
}

func (p *plan) declareKinds(e Encoding) error {
	if !p.Online && len(e.Text)+len(e.Experts) > 0 {
		return compute.Syntaxf("text and experts are settings of a forecaster: leave them out here")
	}
	for i, keys := range [][]string{e.Categorical, e.Text, e.Experts} {
		kind := []Kind{Categorical, Text, Numeric}[i]
		for _, key := range keys {
			if p.kinds[key] != "" {
				return compute.Inputf("column %s is in two of categorical, text and experts: remove it from one", message.Quote(key))
			}
			if p.kinds == nil {
				p.kinds = map[string]Kind{}
			}
			p.kinds[key] = kind
		}
	}
	return nil
}

func (p *plan) listRoles() error {
	if len(p.Forecast) > MaxWidth {
		return compute.Limitf("forecast names %d columns and the limit is %d", len(p.Forecast), MaxWidth)
	}
	for _, r := range []namedRole{{p.ID, RoleID}, {p.Count, RoleCount}, {p.Label, RoleLabel},
		{p.Successes, RoleSuccesses}, {p.Trials, RoleTrials}, {p.Failures, RoleFailures}} {
		if r.name != "" {
			p.roles = append(p.roles, namedRole{formula.Unquote(r.name), r.role})
		}
	}
	for _, name := range p.Forecast {
		p.roles = append(p.roles, namedRole{formula.Unquote(name), RoleForecast})
	}
	switch tallied := p.Successes+p.Trials+p.Failures != ""; {
	case (p.source == FromJSON || p.source == FromLines) && (len(p.roles) > 0 || p.Delimiter+p.Decimal != "" || p.Skip != nil):
		return compute.Syntaxf("label, count, id, forecast, successes, trials, skip, delimiter and decimal describe a CSV: leave them out with JSON")
	case tallied && (p.Successes == "" || (p.Trials == "") == (p.Failures == "") || p.Label+p.Count != ""):
		return compute.Syntaxf("a table of tallies takes successes and trials together, in place of label and count")
	case tallied && p.Classes.Count > 2:
		return compute.Inputf("successes and trials describe two classes, not %d: give a row for each class, with label and count", p.Classes.Count)
	}
	return nil
}

// uses reports whether a column with no other role is a feature.
func (p *plan) uses(key string) bool {
	return p.usedByTerms(key) || !p.ignored[key] && (p.kinds[key] == Text || p.kinds[key] == Numeric)
}

// fixedKind returns the kind that the options or earlier batches give a column.
func (p *plan) fixedKind(key string) Kind {
	if kind := p.kinds[key]; kind != "" || p.KindOf == nil {
		return kind
	}
	return p.KindOf(key)
}

func setOf(keys []string) map[string]bool {
	if keys == nil {
		return nil
	}
	set := make(map[string]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}
