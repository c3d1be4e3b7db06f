package table

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/regretd/regretd/compute"
)

// ChunkBytes is the size of a Chunk, which then takes under a millisecond to read.
const ChunkBytes = 256 << 10

// A Chunk is a stretch of a text that holds whole rows, for one worker to read.
type Chunk struct {
	// Start and End bound its bytes, and Place is that of its first row.
	Start, End int
	Place      int32
	// MostRows bounds the rows that it can hold.
	MostRows int
}

// ReadChunks replaces the builder's rows with those that read writes for each
// chunk, in parallel. Each worker numbers columns and levels by itself, and the
// numberings are merged at the end. The error is that of the first bad chunk.
func (b *Builder) ReadChunks(ctx context.Context, chunks []Chunk, read func(i int, w *RowWriter) error, options compute.Options) error {
	exec := options.Exec()
	rows := 0
	for _, chunk := range chunks {
		rows += chunk.MostRows
	}
	if err := CheckSize(rows, 0); err != nil {
		return err
	}
	writers, errs, all := make([]*RowWriter, len(chunks)), make([]error, len(chunks)), make([]row, rows)
	starts := make([]int, len(chunks)+1)
	for i, chunk := range chunks {
		starts[i+1] = starts[i] + chunk.MostRows
	}
	perWorker := make([]*vocabulary, exec.Width())
	// failed is 1 + the index of some bad chunk. Those after it need not be read.
	var failed, cells atomic.Int64
	if err := exec.Run(ctx, len(chunks), func(worker, i int) {
		if bad := failed.Load(); bad > 0 && bad <= int64(i) {
			return
		}
		if perWorker[worker] == nil {
			perWorker[worker] = b.v.clone()
		}
		writers[i] = &RowWriter{v: perWorker[worker], rows: all[starts[i]:starts[i]:starts[i+1]],
			layouts: slices.Clone(b.layouts), dense: b.dense, last: noColumn, reserved: &cells}
		if errs[i] = read(i, writers[i]); errs[i] != nil {
			failed.Store(int64(i) + 1)
		}
	}); err != nil {
		return err
	}
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	b.table.rows, b.joined, b.counted = all[:0], true, false
	return b.table.join(ctx, exec, writers)
}

// CheckSize refuses more than MaxRows or MaxCells.
func CheckSize(rows, cells int) error {
	if rows > MaxRows || cells > MaxCells {
		return compute.Limitf("the table is past the limit of %d rows or %d cells: "+
			"merge equal rows with counts, leave out columns, or send it to a stream in batches", MaxRows, MaxCells)
	}
	return nil
}

// join renumbers the chunks to the first one's vocabulary and closes the gaps
// between their rows.
func (t *Table) join(ctx context.Context, exec compute.Executor, chunks []*RowWriter) error {
	layouts := 0
	for _, p := range chunks {
		layouts += len(p.layouts)
	}
	t.vocabulary, t.cells, t.layouts = chunks[0].v, make([][]Cell, len(chunks)), make([]int32, 0, layouts)
	translations := map[*vocabulary]translation{}
	for i, p := range chunks {
		if p.v != t.vocabulary {
			to, ok := translations[p.v]
			if !ok {
				var err error
				if to, err = t.merge(p.v); err != nil {
					return err
				}
				translations[p.v] = to
			}
			for j, column := range p.layouts {
				p.layouts[j] = to.columns[column]
			}
		}
		for _, r := range p.rows {
			r.chunk = int32(i)
			if r.layout >= 0 {
				r.layout += int32(len(t.layouts))
			}
			t.rows = append(t.rows, r)
		}
		t.cells[i], t.layouts = p.cells, append(t.layouts, p.layouts...)
	}
	if len(translations) == 0 {
		return nil
	}
	return exec.Run(ctx, len(chunks), func(_, i int) {
		if to := translations[chunks[i].v]; len(to.levels) > 0 || to.texts > 0 {
			for j, c := range t.cells[i] {
				if c.IsLevel() {
					t.cells[i][j] = to.levels[c.Level()]
				} else if c.IsText() {
					t.cells[i][j] += to.texts
				}
			}
		}
	})
}
