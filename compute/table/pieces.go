package table

import (
	"context"
	"sync/atomic"

	"github.com/regretd/regretd/compute"
)

// pieceBytes of input take about a millisecond to read.
const pieceBytes = 256 << 10

// A piece is a run of whole rows that one worker reads straight into its share
// of the table's memory.
type piece struct {
	// start and end bound its text, and place is that of its first row.
	start, end int
	place      int32
	// mostRows and mostCells bound what the text can hold.
	mostRows, mostCells int

	rows  []row
	cells []cell
	// offset is where cells starts in the table.
	offset     int32
	layouts    []int32
	vocabulary *vocabulary
	// lastRow is where the last row of a piece of CSV starts.
	lastRow int
	err     error
}

// readPieces calls read on each piece, in parallel, and joins the results. It
// gives each piece its vocabulary, made by fresh, and room for rows and cells.
// The error is that of the first bad row, whatever the Executor.
func readPieces(ctx context.Context, exec compute.Executor, pieces []piece, fresh func() *vocabulary, read func(*piece) error) (*Table, error) {
	t, err := allocate(pieces)
	if err != nil {
		return nil, err
	}
	perWorker := make([]*vocabulary, exec.Width())
	var failed atomic.Pointer[piece]
	err = exec.Run(ctx, len(pieces), func(worker, i int) {
		p := &pieces[i]
		if bad := failed.Load(); bad != nil && bad.start < p.start {
			return
		}
		if perWorker[worker] == nil {
			perWorker[worker] = fresh()
		}
		p.vocabulary = perWorker[worker]
		if p.err = read(p); p.err != nil {
			failed.Store(p)
		}
	})
	if err != nil {
		return nil, err
	}
	for i := range pieces {
		if pieces[i].err != nil {
			return nil, pieces[i].err
		}
	}
	return t, t.join(ctx, exec, pieces)
}

func allocate(pieces []piece) (*Table, error) {
	rows, cells := 0, 0
	for i := range pieces {
		rows, cells = rows+pieces[i].mostRows, cells+pieces[i].mostCells
	}
	if err := checkSize(rows, cells); err != nil {
		return nil, err
	}
	t := &Table{rows: make([]row, rows), cells: make([]cell, cells)}
	rows, cells = 0, 0
	for i := range pieces {
		p := &pieces[i]
		p.rows, p.cells = t.rows[rows:rows:rows+p.mostRows], t.cells[cells:cells:cells+p.mostCells]
		p.offset = int32(cells)
		rows, cells = rows+p.mostRows, cells+p.mostCells
	}
	return t, nil
}

func checkSize(rows, cells int) error {
	if rows > MaxRows || cells > MaxCells {
		return compute.Limitf("the table has about %d rows and %d cells, and the limits are %d and %d: "+
			"merge equal rows with counts, leave out columns, or send it to a stream in batches", rows, cells, MaxRows, MaxCells)
	}
	return nil
}

// join renumbers the pieces to the first one's vocabulary and closes the gaps
// between their rows.
func (t *Table) join(ctx context.Context, exec compute.Executor, pieces []piece) error {
	t.vocabulary, t.rows = pieces[0].vocabulary, t.rows[:0]
	translations := map[*vocabulary]translation{}
	for i := range pieces {
		p := &pieces[i]
		if p.vocabulary != t.vocabulary {
			to, ok := translations[p.vocabulary]
			if !ok {
				var err error
				if to, err = t.absorb(p.vocabulary); err != nil {
					return err
				}
				translations[p.vocabulary] = to
			}
			for j, column := range p.layouts {
				p.layouts[j] = to.columns[column]
			}
		}
		for _, r := range p.rows {
			r.start += p.offset
			if r.layout >= 0 {
				r.layout += int32(len(t.layouts))
			}
			t.rows = append(t.rows, r)
		}
		t.layouts = append(t.layouts, p.layouts...)
	}
	if len(translations) == 0 {
		return nil
	}
	return exec.Run(ctx, len(pieces), func(_, i int) {
		if levels := translations[pieces[i].vocabulary].levels; len(levels) > 0 {
			for j, c := range pieces[i].cells {
				if c.isLevel() {
					pieces[i].cells[j] = levels[c.level()]
				}
			}
		}
	})
}
