// Package csv reads tables as people save them.
//
// [Read] (csv.go) finds the delimiter and the header (dialect.go) and the decimal
// mark (decimal.go) from the first records (records.go), and checks that the
// rows under the header are data (extraheaders.go). It then reads the
// features in parallel (rows.go, with the usual fields in fastpath.go), and last the labels, counts and ids (roles.go).
//
// It splits fields itself, without copying them. With encoding/csv and strconv, a
// whole /predict or /audit request on 30 numeric columns took 1.3 to 1.6 times the CPU.
package csv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// A file is a CSV whose header has been understood.
type file struct {
	options table.Options
	builder *table.Builder
	// body stands at the first row.
	body   fieldReader
	format numeral.Format
	// names and fields have an entry for each field of a row.
	names  []string
	fields []field
	// numberSlots holds the slot of each numberField, and −1 for the others.
	numberSlots []int32
	// features counts the fields that are features. roles lists those that hold a
	// label, a count or the like, by their slots.
	features int
	roles    []int
	// chunks holds what is known of each chunk once it is read.
	chunks []chunkIndex
}

// A field says how the values under one name are read.
type field struct {
	table.Field
	action action
}

type action uint8

const (
	skipField action = iota
	// numberField is read as a number if it can be, and wordField never is.
	numberField
	wordField
	// roleField is read after the features. Until then only its place is kept.
	roleField
	// unnamedField must be empty.
	unnamedField
)

func (f field) holdsNumbers() bool {
	return f.action == numberField || f.action == roleField && f.Role != table.RoleLabel && f.Role != table.RoleID
}

// Read reads a table with a header row from UTF-8 text. It finds the delimiter,
// the header and the decimal mark. The table keeps no reference to data.
func Read(ctx context.Context, data []byte, options table.Options, work compute.Options) (*table.Table, error) {
	b, err := table.NewBuilder(table.FromCSV, options)
	if err != nil {
		return nil, err
	}
	if err := b.Expect(len(data)); err != nil {
		return nil, err
	}
	exec := work.Exec()
	data, lines, err := cutLines(ctx, exec, data)
	if err != nil {
		return nil, err
	}
	f := &file{options: options, builder: b}
	if err := f.open(data); err != nil {
		return nil, err
	}
	if err = f.readRows(ctx, exec, lines); err == nil && f.findCategories() {
		err = f.readRows(ctx, exec, lines)
	}
	if err == nil {
		err = cmp.Or(f.checkTotals(), f.readRoles())
	}
	if err != nil {
		return nil, err
	}
	return b.Finish()
}

// open reads down to the first row.
func (f *file) open(data []byte) error {
	if line := bytes.TrimSpace(data); len(line) > 0 && bytes.IndexByte(line, '\n') < 0 {
		return compute.Inputf("the CSV is one line, with no rows under its header: send at least one; " +
			"with curl, use --data-binary, since -d and --data remove a file's line ends")
	}
	d, err := findDialect(data, f.options.Delimiter, f.builder)
	if err != nil {
		return err
	}
	header := d.records[d.header]
	f.names, f.body = header.fields, fieldReader{data: data, pos: header.end, line: header.nextLine, delimiter: d.delimiter}
	if d.lacksRowNames(d.header) {
		f.names = slices.Insert(f.names, 0, "")
	}
	if err = header.err; err == nil {
		err = f.assignFields()
	}
	if err != nil && d.width == 1 && strings.Contains(header.fields[0], " ") {
		err = message.Within("no comma, semicolon, tab or pipe was found, and spaces do not separate columns", err)
	}
	if err != nil {
		return lineError(header.line, err)
	}
	if err := f.skipRows(); err != nil {
		return err
	}
	if f.format, err = f.findFormat(); err != nil {
		return err
	}
	if d.header > 0 {
		f.builder.Note("the header is line %d; the lines above it were skipped", header.line)
	}
	if f.format.Mark == ',' {
		f.builder.Note("the decimal mark is a comma")
	}
	return nil
}

func lineError(line int32, err error) error {
	if errors.Is(err, errOpenQuote) {
		err = compute.Inputf("%v: close it, or double a quote that is part of a value", err)
	}
	return message.Within(fmt.Sprintf("line %d", line), err)
}

// assignFields makes a column of each name, and decides how its values are read.
func (f *file) assignFields() error {
	for len(f.names) > 1 && f.names[len(f.names)-1] == "" {
		f.names = f.names[:len(f.names)-1]
	}
	header, err := f.builder.Header(f.names)
	for i, named := range header {
		action := skipField
		switch named.Role {
		case table.RoleIgnored, table.RoleIndex:
		case "":
			if f.builder.UsesEveryColumn() {
				action = unnamedField
			}
		case table.RoleFeature:
			if action, f.features = numberField, f.features+1; named.Kind == table.Categorical || named.Kind == table.Text {
				action = wordField
			}
		default:
			action, f.roles = roleField, append(f.roles, i)
		}
		f.fields = append(f.fields, field{named, action})
	}
	slices.SortFunc(f.roles, func(a, b int) int { return f.fields[a].Slot - f.fields[b].Slot })
	return err
}

// findCategories finds the columns that were read as numbers but are mostly words.
func (f *file) findCategories() (found bool) {
	for i, field := range f.fields {
		if field.action == numberField && f.builder.MostlyWords(field.Column) {
			f.fields[i].action, found = wordField, true
		}
	}
	return found
}
