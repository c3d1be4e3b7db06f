package table

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/regretd/regretd/compute"
)

func (p *plan) roleKeys() []string {
	return sortedKeys(append([]string{p.Label, p.Count, p.ID}, p.Forecast...))
}

// assignRoles marks the columns that the options name as labels and the like.
func (f *csvFile) assignRoles() error {
	p, v := f.plan, f.header
	if len(p.Forecast) > MaxWidth {
		return compute.Limitf("forecast names %d columns and the limit is %d", len(p.Forecast), MaxWidth)
	}
	roles := []Role{RoleLabel, RoleCount, RoleID}
	for i, name := range append([]string{p.Label, p.Count, p.ID}, p.Forecast...) {
		role := RoleForecast
		if i < len(roles) {
			if role = roles[i]; name == "" {
				continue
			}
		}
		index, ok := v.findColumn(nameKey(name))
		if !ok {
			return within(string(role), v.errNoColumn(name))
		}
		c := &v.columns[index]
		if p.inTerms[c.key] || c.role != RoleFeature && c.role != RoleIgnored && c.role != RoleIndex {
			return compute.Inputf("column %s is the %s, so it cannot be a term or have another role too", quote(c.name), role)
		}
		c.role = role
	}
	return nil
}

// fieldNamed returns the field of a column that has a role.
func (f *csvFile) fieldNamed(name string) csvField {
	column, _ := f.header.findColumn(nameKey(name))
	return f.fields[slices.IndexFunc(f.fields, func(field csvField) bool { return field.column == column })]
}

// roleCell returns a row's cell for a field that is not a feature.
func (t *Table) roleCell(r row, field csvField) cell {
	return t.cells[r.piece][int(r.start)+field.slot]
}

// eachField calls read with each row's text in a deferred field.
func (f *csvFile) eachField(t *Table, name string, read func(i int, text []byte) error) error {
	field := f.fieldNamed(name)
	r := f.body
	for i, row := range t.rows {
		r.pos = int(t.roleCell(row, field))
		text, err := r.field()
		if err == nil {
			err = read(i, text)
		}
		if err != nil {
			return within(t.Place(i)+": column "+quote(t.columns[field.column].name), err)
		}
	}
	return nil
}

// readRoles reads the ids, counts, forecasts and labels.
func (f *csvFile) readRoles(t *Table) (*labelList, error) {
	p := f.plan
	if p.ID != "" {
		if err := f.readIDs(t); err != nil {
			return nil, err
		}
	}
	if p.Count != "" {
		t.counts = make([]int64, len(t.rows))
		if err := f.eachField(t, p.Count, func(i int, text []byte) error {
			value, err := f.number(text)
			if err == nil && !isCount(value) {
				return compute.Inputf("%s %s", quote(string(text)), notCount)
			}
			t.counts[i] = int64(value)
			return err
		}); err != nil {
			return nil, err
		}
	}
	if len(p.Forecast) > 0 {
		t.forecasts = make([]float64, len(t.rows)*len(p.Forecast))
	}
	for class, name := range p.Forecast {
		if err := f.eachField(t, name, func(i int, text []byte) (err error) {
			t.forecasts[i*len(p.Forecast)+class], err = f.number(text)
			return err
		}); err != nil {
			return nil, err
		}
	}
	if p.Label == "" {
		return nil, nil
	}
	return f.readLabels(t)
}

func (f *csvFile) readLabels(t *Table) (*labelList, error) {
	labels, field := newLabelList(f.plan, len(t.rows)), f.fieldNamed(f.plan.Label)
	// firstRows holds 1 + the first row that has each level.
	firstRows := make([]int32, len(t.levels))
	for i, r := range t.rows {
		switch c := t.roleCell(r, field); {
		case c == missingCell:
			labels.codes = append(labels.codes, noLabel)
		case firstRows[c.level()] > 0:
			labels.codes = append(labels.codes, labels.codes[firstRows[c.level()]-1])
		default:
			firstRows[c.level()] = int32(i + 1)
			if err := labels.add(writtenLabel{form: textForm, text: []byte(t.levels[c.level()].text)}); err != nil {
				return nil, within(t.Place(i), err)
			}
		}
	}
	return labels, nil
}

// readIDs also marks the rows as late labels if there are only ids and labels.
func (f *csvFile) readIDs(t *Table) error {
	late := f.plan.Continues && f.plan.Label != "" && len(t.columns) == 2
	t.ids = make([]ID, len(t.rows))
	return f.eachField(t, f.plan.ID, func(i int, text []byte) error {
		t.ids[i].Text = string(bytes.TrimFunc(text, isPadding))
		if late {
			if t.rows[i].layout = absentLayout; t.ids[i].Text == "" {
				return compute.Inputf("a label without features needs an id")
			}
		}
		return checkID(t.ids[i].Text)
	})
}

func (f *csvFile) number(text []byte) (float64, error) {
	if value, end := scanNumber(text, 0, f.spelling.mark, false); end > 0 && end == len(text) {
		return value, nil
	}
	written := string(text)
	if value, ok := f.spelling.parse(written); ok {
		return value, nil
	}
	if isNumeral(written) {
		return 0, compute.Inputf("%s can be read in two ways: set decimal=point or decimal=comma", quote(written))
	}
	return 0, compute.Inputf("%s is not a number: correct it or remove the row", quote(written))
}

var totalWord = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum)\s*:?$`)

// questionRows refuses rows that are not data: a last one of totals, and the
// header again where two files were joined.
func (f *csvFile) questionRows(t *Table) error {
	last := len(t.rows) - 1
	r, body := f.body, f.body.data[f.body.pos:]
	r.pos = f.lastRow
	if records := r.sample(); last > 0 && len(records) > 0 {
		for i, text := range records[0].fields {
			if totalWord.MatchString(text) && bytes.Count(body, []byte(text)) == 1 &&
				!slices.Contains(f.plan.Classes.Names, text) && (i >= len(f.names) || !f.plan.categorical[nameKey(f.names[i])]) {
				return compute.Inputf("%s looks like a row of totals (%s): remove it, or list its column in categorical if it is data",
					t.Place(last), quote(text))
			}
		}
	}
	if len(f.layout) == 0 {
		return nil
	}
	names := make([]cell, len(f.layout))
	for i, column := range f.layout {
		var ok bool
		if names[i], ok = t.known.find(column, []byte(t.columns[column].name)); !ok || !names[i].isLevel() ||
			f.plan.fixedKind(t.columns[column].key) == Categorical {
			return nil
		}
	}
	if i := slices.IndexFunc(t.rows, func(r row) bool { return slices.Equal(t.cellsOf(r), names) }); i >= 0 {
		return compute.Inputf("%s repeats the header: remove it, or list a column in categorical if it is data", t.Place(i))
	}
	return nil
}
