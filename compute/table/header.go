package table

import (
	"regexp"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/formula"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// A Field says what becomes of the values under one name of a header.
type Field struct {
	Column int32
	// Role is empty if the name is.
	Role Role
	// Kind is what the options or earlier batches have fixed, if anything.
	Kind Kind
	// Slot is a feature's place in a DenseRow. For another role that the options
	// name, it is the order in which to add a row's values.
	Slot int
}

// indexName is the first column's name when R or pandas saved row names there.
var indexName = regexp.MustCompile(`^(|unnamed: 0|\.\.\.1)$`)

// Mentions reports whether the options name a column.
func (b *Builder) Mentions(name string) bool {
	key, p := clean.Key(name), b.v.plan
	return p.inTerms[key] || p.ignored[key] || p.kinds[key] != "" || p.hasRole(key)
}

func (p *plan) hasRole(key string) bool {
	return slices.ContainsFunc(p.roles, func(r namedRole) bool { return clean.Key(r.name) == key })
}

// Header gives the columns of a table in which every row has them all, and marks
// those that the options name as labels and the like. It comes before any row.
func (b *Builder) Header(names []string) ([]Field, error) {
	v, p, fields := b.v, b.v.plan, make([]Field, len(names))
	for i, name := range names {
		if fields[i].Column = noColumn; name == "" && i > 0 {
			continue
		}
		known := len(v.columns)
		index, err := v.columnNamed([]byte(name))
		if err != nil {
			return nil, err
		}
		c := &v.columns[index]
		if len(v.columns) == known && (c.role == RoleFeature || p.hasRole(c.key)) {
			return nil, compute.Inputf("two columns are called %s (names match in any case): rename or ignore them", message.Quote(name))
		}
		if i == 0 && indexName.MatchString(c.key) && !p.inTerms[c.key] {
			c.role = RoleIndex
		}
		fields[i].Column = index
	}
	slots := make([]int, len(v.columns))
	for slot, named := range p.roles {
		index, ok := v.findColumn(clean.Key(named.name))
		if !ok {
			return nil, message.Within(string(named.role), v.errNoColumn(named.name))
		}
		c := &v.columns[index]
		if p.inTerms[c.key] || c.role != RoleFeature && c.role != RoleIgnored && c.role != RoleIndex {
			return nil, compute.Inputf("column %s is the %s, so it cannot be a term or have another role too", message.Quote(c.name), named.role)
		}
		c.role, slots[index] = named.role, slot
	}
	b.layouts = b.current().FeatureColumns()
	for slot, column := range b.layouts {
		slots[column] = slot
	}
	b.layoutStart, b.dense = len(b.layouts), row{width: int32(len(b.layouts))}
	if p.Continues && p.Label != "" && p.ID != "" && len(v.columns) == 2 {
		b.dense.layout = absentLayout
	}
	for i, field := range fields {
		if field.Column != noColumn {
			c := &v.columns[field.Column]
			fields[i] = Field{field.Column, c.role, p.fixedKind(c.key), slots[field.Column]}
		}
	}
	return fields, nil
}

// checkNames refuses options that name a column the table lacks. One batch of
// many may lack any, except that a CSV must have those of the terms.
func (t *Table) checkNames() error {
	if !t.Named() || t.plan.Continues && !t.byLine() {
		return nil
	}
	if t.plan.Terms != nil {
		if _, err := t.ResolveTerms(nil); err != nil {
			return err
		}
	}
	if t.plan.Continues {
		return nil
	}
	for _, name := range slices.Concat(t.plan.Ignore, t.plan.Categorical, t.plan.Text, t.plan.Experts) {
		if key := clean.Key(formula.Unquote(name)); key != "" && key != t.plan.outcome {
			if _, ok := t.findColumn(key); !ok {
				return message.Within("ignore, categorical, text or experts", t.errNoColumn(name))
			}
		}
	}
	return nil
}

func (v *vocabulary) errNoColumn(name string) error {
	names := make([]string, len(v.columns))
	for i := range v.columns {
		names[i] = v.columns[i].name
	}
	hint := ""
	if i := slices.IndexFunc(names, func(name string) bool { return formula.Quote(name) != name }); i >= 0 {
		hint = "; put a name such as " + message.Quote(names[i]) + " in backticks (`)"
	}
	return compute.Inputf("there is no column %s; the columns are %s%s", message.Quote(name), message.QuoteAll(names), hint)
}
