package csv

import (
	"bytes"
	"math"
	"regexp"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// readRoles reads the labels, ids, counts and forecasts, in the order of the rows.
func (f *file) readRoles() error {
	r, row := f.body, 0
	for _, chunk := range f.chunks {
		for starts := chunk.roleStarts; len(starts) > 0; starts, row = starts[len(f.roles):], row+1 {
			for slot, i := range f.roles {
				r.pos = starts[slot]
				text, err := r.field()
				if err == nil {
					err = f.readRole(f.fields[i].Role, text)
				}
				if err != nil {
					return message.Within(f.builder.Place(row)+": column "+message.Quote(f.names[i]), err)
				}
			}
		}
	}
	return nil
}

func (f *file) readRole(role table.Role, text []byte) error {
	switch role {
	case table.RoleLabel:
		return f.builder.AddLabel(table.Label{Text: text})
	case table.RoleID:
		return f.builder.AddID(table.ID{Text: string(bytes.TrimFunc(text, clean.IsPadding))})
	}
	value, err := f.number(text)
	if err != nil {
		return err
	}
	return f.builder.AddNumber(role, value)
}

// number returns NaN for a missing value.
func (f *file) number(text []byte) (float64, error) {
	if value, end := numeral.Scan(text, 0, f.format.Mark, false); end > 0 && end == len(text) && f.options.NA == nil {
		return value, nil
	}
	written := clean.Name(string(text))
	switch value, ok := f.format.Parse(written); {
	case f.builder.IsMissing(written):
		return math.NaN(), nil
	case ok:
		return value, nil
	case numeral.Is(written):
		return 0, compute.Inputf("%s can be read in two ways: set decimal=point or decimal=comma", message.Quote(written))
	}
	return 0, compute.Inputf("%s is not a number: correct it, or remove the row (skip= leaves out rows under the header)", message.Quote(written))
}

var totalWord = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum)\s*:?$`)

// checkTotals refuses a last row of totals.
func (f *file) checkTotals() error {
	last := f.builder.Len() - 1
	r, body := f.body, f.body.data[f.body.pos:]
	for _, chunk := range f.chunks {
		r.pos = max(r.pos, chunk.lastRow)
	}
	if records := r.sample(); last > 0 && len(records) > 0 {
		for i, text := range records[0].fields {
			if totalWord.MatchString(text) && bytes.Count(body, []byte(text)) == 1 && !slices.Contains(f.options.Classes.Names, text) &&
				(i >= len(f.fields) || f.fields[i].Kind != table.Categorical && f.fields[i].Kind != table.Text) {
				return compute.Inputf("%s looks like a row of totals (%s): remove it, or list its column in categorical if it is data",
					f.builder.Place(last), message.Quote(text))
			}
		}
	}
	return nil
}
