// Package json reads tables from JSON and NDJSON, strictly.
//
// [Split] (split.go) walks a request once and separates its per-row lists from its
// settings. [Read] (json.go) reads those lists, the rows in parallel. A
// [LineReader] (lines.go) reads NDJSON a buffer at a time. Both read a row with
// row.go, on the tokens of scanner.go.
//
// It has a scanner of its own because with jsontext, the tokeniser of encoding/json/v2,
// a whole /predict or /audit request on 30 numeric columns took 1.3 to 1.6 times the CPU.
package json

import (
	"bytes"
	"cmp"
	"context"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// MaxDepth bounds the nesting of JSON.
const MaxDepth = 32

// Read reads the lists that [Split] found. The table keeps no reference to them.
func Read(ctx context.Context, bulk Bulk, options table.Options, work compute.Options) (*table.Table, error) {
	b, err := table.NewBuilder(table.FromJSON, options)
	if err != nil {
		return nil, err
	}
	if err := b.Expect(len(bulk.Features) + len(bulk.Labels) + len(bulk.Counts) + len(bulk.IDs) + len(bulk.Forecasts)); err != nil {
		return nil, err
	}
	switch {
	case bulk.Features != nil:
		err = readFeatures(ctx, work.Exec(), b, bulk)
	case !options.Continues:
		err = compute.Syntaxf("features is missing: send a list of rows")
	case bulk.IDs == nil || bulk.Labels == nil:
		err = compute.Syntaxf("features is missing: send a list of rows, or ids and labels for rows sent earlier")
	}
	if err == nil {
		err = readLists(b, bulk)
	}
	if err != nil {
		return nil, err
	}
	return b.Finish()
}

func readFeatures(ctx context.Context, exec compute.Executor, b *table.Builder, bulk Bulk) (err error) {
	data, chunks := bulk.Features, bulk.chunks
	if chunks == nil {
		if data, chunks, err = (&scanner{data: data}).bulkList(); err != nil || data == nil {
			return compute.Syntaxf("features must be a list of rows")
		}
	}
	if first := (scanner{data, 1}); first.peek() == ']' {
		return compute.Syntaxf("features is empty: send at least one row")
	}
	return b.ReadChunks(ctx, chunks, func(i int, w *table.RowWriter) error { return readChunk(w, data, chunks[i]) }, compute.Options{Executor: exec})
}

func readChunk(w *table.RowWriter, data []byte, chunk table.Chunk) error {
	text := data[chunk.Start:chunk.End]
	if err := w.Reserve(min(bytes.Count(text, []byte(",")), len(text)/2) + 1); err != nil {
		return err
	}
	s := rowScanner{scanner: scanner{data[:chunk.End], chunk.Start}, out: w}
	for place, more := chunk.Place, true; more; place++ {
		shape, err := s.row()
		if more = err == nil && s.take(','); err == nil && !more && s.end() != nil {
			err = s.unexpected("a comma or ]")
		}
		if err != nil {
			return message.Within("features, "+message.Row(place), err)
		}
		w.EndRow(shape, place)
	}
	return nil
}

// readLists reads what comes with the rows. Ids without features are late labels.
func readLists(b *table.Builder, bulk Bulk) error {
	var numbers []float64
	width := 0
	for _, list := range []struct {
		name string
		data []byte
		read func(s *scanner, i int) error
	}{
		{"ids", bulk.IDs, func(s *scanner, i int) error {
			id, err := s.id()
			if bulk.Features == nil {
				b.EndRow(table.LateLabel, int32(i))
			}
			return cmp.Or(err, b.AddID(id))
		}},
		{"counts", bulk.Counts, func(s *scanner, _ int) error {
			count, err := s.number()
			return cmp.Or(err, b.AddNumber(table.RoleCount, count))
		}},
		{"forecasts", bulk.Forecasts, func(s *scanner, _ int) (err error) {
			if s.peek() == '[' {
				numbers, err = s.numbers(numbers[:0])
			} else {
				numbers = append(numbers[:0], 0)
				numbers[0], err = s.number()
			}
			if width = cmp.Or(width, len(numbers)); err == nil && (len(numbers) != width || width == 0) {
				return compute.Inputf("this forecast has %d probabilities and the first has %d: give one for each class", len(numbers), width)
			}
			for _, probability := range numbers {
				err = cmp.Or(err, b.AddNumber(table.RoleForecast, probability))
			}
			return err
		}},
		{"labels", bulk.Labels, func(s *scanner, _ int) error {
			label, err := s.label(&numbers)
			return cmp.Or(err, b.AddLabel(label))
		}},
	} {
		if list.data == nil {
			continue
		}
		if err := readList(b, list.name, list.data, list.read); err != nil {
			return err
		}
	}
	return nil
}

// readList calls read on each entry of a list that must have one for each row.
func readList(b *table.Builder, name string, list []byte, read func(s *scanner, i int) error) error {
	s, entries := &scanner{data: list}, 0
	err := s.each("[]", func(i int) error {
		if entries++; entries > table.MaxRows {
			return table.CheckSize(entries, entries)
		}
		if err := read(s, i); err != nil {
			return message.Within(message.Row(int32(i)), err)
		}
		return nil
	})
	switch {
	case err != nil:
		return message.Within(name, err)
	case b.Len() == 0:
		return compute.Syntaxf("%s is empty: send at least one row", name)
	case entries != b.Len():
		return compute.Inputf("%s has %d entries for %d rows: give one a row", name, entries, b.Len())
	}
	return nil
}
