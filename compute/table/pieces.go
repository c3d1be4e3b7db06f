package table

import (
	"context"
	"sync/atomic"

	"github.com/regretd/regretd/compute"
)

// pieceBytes of input take about a millisecond to read.
const pieceBytes = 256 << 10

// A piece is a run of whole rows that one worker reads.
type piece struct {
	// start and end bound its text, and place is that of its first row.
	start, end int
	place      int32
	// mostRows bounds the rows that the text can hold.
	mostRows int

	index      int32
	rows       []row
	cells      []cell
	layouts    []int32
	vocabulary *vocabulary
	// lastRow is where the last row of a piece of CSV starts.
	lastRow int
	err     error
}

// A format reads pieces of one kind of text.
type format interface {
	// newVocabulary returns one for a worker to start from.
	newVocabulary() *vocabulary
	// mostCells bounds the cells that a piece can hold.
	mostCells(*piece) int
	// readPiece appends to the rows, cells and layouts of a piece.
	readPiece(*piece) error
}

// readPieces reads pieces in parallel and joins them. The error is that of the
// first bad row, whatever the Executor.
func readPieces(ctx context.Context, exec compute.Executor, f format, pieces []piece) (*Table, error) {
	rows := 0
	for i := range pieces {
		rows += pieces[i].mostRows
	}
	if err := checkSize(rows, 0); err != nil {
		return nil, err
	}
	t := &Table{rows: make([]row, rows), cells: make([][]cell, len(pieces))}
	for i, free := 0, t.rows; i < len(pieces); i++ {
		p := &pieces[i]
		p.index, p.rows, free = int32(i), free[:0:p.mostRows], free[p.mostRows:]
	}
	perWorker := make([]*vocabulary, exec.Width())
	var failed atomic.Pointer[piece]
	var cells atomic.Int64
	if err := exec.Run(ctx, len(pieces), func(worker, i int) {
		p := &pieces[i]
		if bad := failed.Load(); bad != nil && bad.index < p.index {
			return
		}
		if perWorker[worker] == nil {
			perWorker[worker] = f.newVocabulary()
		}
		most := f.mostCells(p)
		if p.err = checkSize(0, int(cells.Add(int64(most)))); p.err == nil {
			p.vocabulary, p.cells = perWorker[worker], make([]cell, 0, most)
			p.err = f.readPiece(p)
		}
		if t.cells[i] = p.cells; p.err != nil {
			failed.Store(p)
		}
	}); err != nil {
		return nil, err
	}
	for i := range pieces {
		if pieces[i].err != nil {
			return nil, pieces[i].err
		}
	}
	return t, t.join(ctx, exec, pieces)
}

func checkSize(rows, cells int) error {
	if rows > MaxRows || cells > MaxCells {
		return compute.Limitf("the table is past the limit of %d rows or %d cells: "+
			"merge equal rows with counts, leave out columns, or send it to a stream in batches", MaxRows, MaxCells)
	}
	return nil
}

// join renumbers the pieces to the first one's vocabulary and closes the gaps
// between their rows.
func (t *Table) join(ctx context.Context, exec compute.Executor, pieces []piece) error {
	t.vocabulary, t.rows = pieces[0].vocabulary, t.rows[:0]
	layouts := 0
	for i := range pieces {
		layouts += len(pieces[i].layouts)
	}
	t.layouts = make([]int32, 0, layouts)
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
			r.piece = p.index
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
