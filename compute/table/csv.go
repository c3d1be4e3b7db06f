package table

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/regretd/regretd/compute"
)

// A csvFile is a CSV whose header has been understood.
type csvFile struct {
	plan *plan
	// body stands at the first row.
	body     fieldReader
	spelling spelling
	// names and fields have an entry for each field of a row.
	names  []string
	fields []csvField
	// header holds the columns, and no levels.
	header *vocabulary
	// layout lists the feature columns. A row's cells are theirs and then, up to
	// stride, one for each other role.
	layout []int32
	stride int
	// lastRow is where the last row starts, once the rows are read.
	lastRow int
}

// A csvField says where a field's value goes.
type csvField struct {
	action csvAction
	column int32
	slot   int
	// numeric says that a deferred field holds numbers.
	numeric bool
}

type csvAction uint8

const (
	skipField csvAction = iota
	// numberField is read as a number if it can be, and textField never is.
	numberField
	textField
	// deferredField is an id, a count or a forecast. Its cell holds where its text starts.
	deferredField
	// unnamedField must be empty.
	unnamedField
)

func (f csvField) holdsNumbers() bool { return f.action == numberField || f.numeric }

// ReadCSV reads a table with a header row from UTF-8 text. It finds the
// delimiter, the header and the decimal mark. The table keeps no reference to data.
func ReadCSV(ctx context.Context, exec compute.Executor, data []byte, options Options) (*Table, error) {
	p, err := newPlan(options)
	if err != nil {
		return nil, err
	}
	if err := p.affordText(len(data)); err != nil {
		return nil, err
	}
	data, lines, err := cutLines(ctx, exec, data)
	if err != nil {
		return nil, err
	}
	f, notes, err := openCSV(data, p)
	if err != nil {
		return nil, err
	}
	t, err := f.readRows(ctx, exec, lines)
	if err == nil && f.rereadAsText(t) {
		t, err = f.readRows(ctx, exec, lines)
	}
	if err != nil {
		return nil, err
	}
	t.notes = notes
	if err := f.questionRows(t); err != nil {
		return nil, err
	}
	labels, err := f.readRoles(t)
	if err != nil {
		return nil, err
	}
	if err := t.finish(labels); err != nil {
		return nil, err
	}
	return t, nil
}

func openCSV(data []byte, p *plan) (f *csvFile, notes []string, err error) {
	h, err := findHeading(data, p)
	if err != nil {
		return nil, nil, err
	}
	header := h.records[h.header]
	f = &csvFile{plan: p, names: header.fields, body: fieldReader{data: data, pos: header.end, line: header.nextLine, delimiter: h.delimiter}}
	if h.lacksRowNames(h.header) {
		f.names = slices.Insert(f.names, 0, "")
	}
	if err = header.err; err == nil {
		err = f.assignFields()
	}
	if err != nil {
		return nil, nil, lineError(header.line, err)
	}
	if f.spelling, err = f.findSpelling(); err != nil {
		return nil, nil, err
	}
	if h.header > 0 {
		notes = append(notes, fmt.Sprintf("the header is line %d; the lines above it were skipped", header.line))
	}
	if f.spelling.mark == ',' {
		notes = append(notes, "the decimal mark is a comma")
	}
	return f, notes, nil
}

func lineError(line int32, err error) error {
	if errors.Is(err, errOpenQuote) {
		err = compute.Inputf("%v: close it, or double a quote that is part of a value", err)
	}
	return within(fmt.Sprintf("line %d", line), err)
}

// indexName is the first column's name when R or pandas saved row names there.
var indexName = regexp.MustCompile(`^(|unnamed: 0|\.\.\.1)$`)

// assignFields makes a column of each name, and decides where its values go.
func (f *csvFile) assignFields() error {
	for len(f.names) > 1 && f.names[len(f.names)-1] == "" {
		f.names = f.names[:len(f.names)-1]
	}
	v := newVocabulary(f.plan)
	withRoles := setOf(f.plan.roleKeys())
	f.header, f.fields = v, make([]csvField, len(f.names))
	for i, name := range f.names {
		if name == "" && i > 0 {
			if f.fields[i].column = noColumn; f.plan.Terms == nil {
				f.fields[i].action = unnamedField
			}
			continue
		}
		known := len(v.columns)
		index, err := v.columnNamed([]byte(name))
		if err != nil {
			return err
		}
		c := &v.columns[index]
		if len(v.columns) == known && (c.role == RoleFeature || withRoles[c.key]) {
			return compute.Inputf("two columns are called %s (names match in any case): rename or ignore them", quote(name))
		}
		if i == 0 && indexName.MatchString(c.key) && !f.plan.inTerms[c.key] {
			c.role = RoleIndex
		}
		f.fields[i].column = index
	}
	if err := f.assignRoles(); err != nil {
		return err
	}
	f.layout = v.featureColumns()
	slots := make([]int, len(v.columns))
	for slot, column := range f.layout {
		slots[column] = slot
	}
	f.stride = len(f.layout)
	for i := range f.fields {
		field := &f.fields[i]
		if field.column == noColumn {
			continue
		}
		switch c := &v.columns[field.column]; c.role {
		case RoleIgnored, RoleIndex:
		case RoleFeature:
			field.action, field.slot = numberField, slots[field.column]
			if f.plan.fixedKind(c.key) == Categorical {
				field.action = textField
			}
		default:
			field.action, field.slot, field.numeric = deferredField, f.stride, c.role == RoleCount || c.role == RoleForecast
			if f.stride++; c.role == RoleLabel {
				field.action = textField
			}
		}
	}
	return nil
}

// rereadAsText finds the columns with a few numbers among their words. Those
// are categories, whose numbers must be read again to keep their spelling.
func (f *csvFile) rereadAsText(t *Table) (found bool) {
	for i, field := range f.fields {
		if field.action != numberField {
			continue
		}
		c := &t.columns[field.column]
		if c.numbers == 0 || c.texts == 0 || f.plan.fixedKind(c.key) == Numeric {
			continue
		}
		words := 0
		for _, index := range c.levels {
			if l := t.levels[index]; !isNumeral(l.text) {
				words += int(l.rows)
			}
		}
		if 2*words > c.numbers+c.texts {
			f.fields[i].action, found = textField, true
		}
	}
	return found
}
