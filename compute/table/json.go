package table

import (
	"bytes"
	"context"
	"slices"

	"github.com/regretd/regretd/compute"
)

// ReadJSON reads the bulk members that [SplitJSON] found. The table keeps no
// reference to them.
func ReadJSON(ctx context.Context, exec compute.Executor, bulk Bulk, options Options) (*Table, error) {
	p, err := newJSONPlan(options)
	if err != nil {
		return nil, err
	}
	if err := p.affordText(len(bulk.Features) + len(bulk.Labels) + len(bulk.Counts) + len(bulk.IDs) + len(bulk.Forecasts)); err != nil {
		return nil, err
	}
	var t *Table
	switch {
	case bulk.Features != nil:
		t, err = readFeatures(ctx, exec, bulk, p)
	case !p.Continues:
		err = compute.Syntaxf("features is missing: send a list of rows")
	case bulk.IDs == nil || bulk.Labels == nil:
		err = compute.Syntaxf("features is missing: send a list of rows, or ids and labels for rows sent earlier")
	default:
		t = &Table{vocabulary: newVocabulary(p)}
	}
	if err != nil {
		return nil, err
	}
	if err := t.readIDs(bulk.IDs); err != nil {
		return nil, err
	}
	if err := t.readCounts(bulk.Counts); err != nil {
		return nil, err
	}
	if err := t.readForecasts(bulk.Forecasts); err != nil {
		return nil, err
	}
	labels, err := t.readLabels(bulk.Labels)
	if err != nil {
		return nil, err
	}
	if err := t.checkShape(); err != nil {
		return nil, err
	}
	t.tally()
	if err := t.finish(labels); err != nil {
		return nil, err
	}
	return t, nil
}

func newJSONPlan(options Options) (*plan, error) {
	if options.Label+options.Count+options.ID+options.Delimiter+options.Decimal != "" || len(options.Forecast) > 0 {
		return nil, compute.Syntaxf("label, count, id, forecast, delimiter and decimal describe a CSV: leave them out with JSON")
	}
	return newPlan(options)
}

func readFeatures(ctx context.Context, exec compute.Executor, bulk Bulk, p *plan) (*Table, error) {
	data, pieces := bulk.Features, slices.Clone(bulk.pieces)
	if pieces == nil {
		var err error
		if data, pieces, err = (&scanner{data: data}).bulkList(); err != nil || data == nil {
			return nil, compute.Syntaxf("features must be a list of rows")
		}
	}
	if first := (scanner{data, 1}); first.peek() == ']' {
		return nil, compute.Syntaxf("features is empty: send at least one row")
	}
	return readPieces(ctx, exec, featureList{data, p}, pieces)
}

// A featureList is the format of a JSON list of rows.
type featureList struct {
	data []byte
	plan *plan
}

func (f featureList) newVocabulary() *vocabulary { return newVocabulary(f.plan) }

func (f featureList) mostCells(p *piece) int {
	text := f.data[p.start:p.end]
	return min(bytes.Count(text, []byte(",")), len(text)/2) + 1
}

func (f featureList) readPiece(p *piece) error {
	s := rowScanner{scanner: scanner{f.data[:p.end], p.start}, vocabulary: p.vocabulary, cells: p.cells, objects: p.start}
	for place := p.place; ; place++ {
		r, err := s.row(place)
		more := err == nil && s.take(',')
		if err == nil && !more && s.end() != nil {
			err = s.unexpected("a comma or ]")
		}
		if err != nil {
			return within("features, "+rowName(place), err)
		}
		if p.rows = append(p.rows, r); !more {
			p.cells, p.layouts = s.cells, s.layouts
			return nil
		}
	}
}

// eachEntry calls read on each entry of a list that must have one for each row.
func (t *Table) eachEntry(name string, list []byte, read func(s *scanner) error) error {
	s, entries := &scanner{data: list}, 0
	if err := s.each("[]", func(i int) error {
		if entries++; entries > MaxRows {
			return checkSize(entries, entries)
		}
		if err := read(s); err != nil {
			return within(rowName(int32(i)), err)
		}
		return nil
	}); err != nil {
		return within(name, err)
	}
	if entries != len(t.rows) {
		return compute.Inputf("%s has %d entries for %d rows: give one a row", name, entries, len(t.rows))
	}
	return nil
}

// readIDs also makes the rows of late labels, if there are no features.
func (t *Table) readIDs(list []byte) error {
	if list == nil {
		return nil
	}
	late := len(t.rows) == 0
	t.ids = make([]ID, 0, len(t.rows))
	err := t.eachEntry("ids", list, func(s *scanner) error {
		id, err := s.id()
		if t.ids = append(t.ids, id); late {
			t.rows = append(t.rows, row{layout: absentLayout, place: int32(len(t.rows))})
		}
		return err
	})
	if err == nil && len(t.rows) == 0 {
		return compute.Syntaxf("ids is empty: send at least one row")
	}
	return err
}

func (t *Table) readCounts(list []byte) error {
	if list == nil {
		return nil
	}
	t.counts = make([]int64, 0, len(t.rows))
	return t.eachEntry("counts", list, func(s *scanner) error {
		value, err := s.number()
		if err != nil {
			return err
		}
		if !isCount(value) {
			return compute.Syntaxf("%g %s", value, notCount)
		}
		t.counts = append(t.counts, int64(value))
		return nil
	})
}

func (t *Table) readForecasts(list []byte) error {
	if list == nil {
		return nil
	}
	t.forecasts = []float64{}
	width := 0
	return t.eachEntry("forecasts", list, func(s *scanner) (err error) {
		start := len(t.forecasts)
		if s.peek() == '[' {
			t.forecasts, err = s.numbers(t.forecasts)
		} else {
			var value float64
			value, err = s.number()
			t.forecasts = append(t.forecasts, value)
		}
		if start == 0 {
			width = len(t.forecasts)
		}
		if got := len(t.forecasts) - start; err == nil && (got != width || got == 0) {
			return compute.Inputf("this forecast has %d probabilities and the first has %d: give one for each class", got, width)
		}
		return err
	})
}

func (t *Table) readLabels(list []byte) (*labelList, error) {
	if list == nil {
		return nil, nil
	}
	labels := newLabelList(t.plan, len(t.rows))
	return labels, t.eachEntry("labels", list, func(s *scanner) error {
		label, err := s.label(&labels.soft)
		if err != nil {
			return err
		}
		return labels.add(label)
	})
}

// checkShape requires rows to be all named, or all lists of one length.
func (t *Table) checkShape() error {
	first := t.rows[0]
	for i, r := range t.rows {
		switch {
		case (r.layout >= 0) != (first.layout >= 0):
			return compute.Inputf("features, %s: rows must be all lists of numbers or all objects", t.Place(i))
		case r.layout == arrayLayout && r.width != first.width:
			return compute.Inputf("features, %s: the row has %d numbers and the first has %d; make them all as long",
				t.Place(i), r.width, first.width)
		}
		if r.layout == absentLayout && t.ids[i].Text == "" {
			return compute.Inputf("ids, %s: a label without features needs an id", t.Place(i))
		}
	}
	if first.layout == arrayLayout && t.plan.namesColumns() {
		return errUnnamed()
	}
	return nil
}

func errUnnamed() error {
	return compute.Inputf("terms, ignore and categorical name columns, but these rows are lists of numbers: send objects or a CSV")
}
