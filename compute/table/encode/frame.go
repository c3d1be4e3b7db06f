package encode

import (
	"math/bits"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/formula"
	"github.com/regretd/regretd/compute/table/internal/swar"
)

// A Frame is the columns that some terms use, with equal rows merged: R's model
// frame. It gives the features of any term of those columns, a column at a time.
// It serves one goroutine.
type Frame struct {
	// Rows counts the distinct rows with rounds, which come in order of appearance.
	// After them come the Unlabelled rows of a table read with KeepUnlabelled.
	Rows, Unlabelled int
	// Counts holds the rounds of each of the Rows, all positive.
	Counts []int64
	// Masses holds, for each class, its rounds on each of the Rows, soft labels in
	// shares. It is nil unless the table was read with NeedLabels.
	Masses [][]float64
	// RowOf gives the row that each of the table's went to, or −1 if it has a
	// count of 0 or is one of the Unlabelled.
	RowOf []int32
	// Terms holds the terms and those that they bring. Lists of numbers have one
	// for each place, and no Intercept.
	Terms     []formula.Term
	Intercept bool

	table *table.Table
	// sources holds the table's row for each of the frame's.
	sources []int32
	columns []*column
	byName  map[string]*column
	// slots holds the place in columns of each of the table's, or noColumn.
	slots []int32
	// groupings remembers the grouping of each term that was asked for.
	groupings map[string]*grouping
}

// NewFrame takes some of the terms that a table was read with. Nil means all of
// them, and an empty list the intercept alone. The table must not be Online.
func NewFrame(t *table.Table, terms []string) (*Frame, error) {
	f := &Frame{table: t, byName: map[string]*column{}, groupings: map[string]*grouping{}}
	if err := f.chooseColumns(terms); err != nil {
		return nil, err
	}
	if t.Len()*len(f.columns) > 4*table.MaxCells {
		return nil, compute.Limitf("%d rows by %d columns is more than the limit of %d values: use fewer terms or rows",
			t.Len(), len(f.columns), 4*table.MaxCells)
	}
	if err := f.merge(); err != nil {
		return nil, err
	}
	classes := 0
	if t.Options().NeedLabels {
		classes = t.Classes().Count
	}
	if err := f.afford(max(len(f.columns), classes), 0); err != nil {
		return nil, err
	}
	f.fillMasses(classes)
	if err := f.fillColumns(); err != nil {
		return nil, err
	}
	return f, f.setReferences()
}

// Source returns the table's row for one of the frame's.
func (f *Frame) Source(row int) int { return int(f.sources[row]) }

// Release frees the columns, after which the frame gives no more features.
func (f *Frame) Release() { f.columns, f.byName, f.groupings = nil, nil, nil }

func (f *Frame) chooseColumns(terms []string) (err error) {
	t := f.table
	switch {
	case t.Options().Online:
		return compute.Inputf("a table that was read for a forecaster has no matrix")
	case t.Named():
		f.Intercept, f.slots = !t.Options().NoIntercept, slices.Repeat([]int32{noColumn}, t.ColumnCount())
		f.Terms, err = t.ResolveTerms(terms)
	case terms != nil || len(t.Options().Reference) > 0:
		return table.ErrUnnamed
	case len(t.Row(0).Cells) > table.MaxWidth:
		return compute.Limitf("the rows have %d numbers and the limit is %d", len(t.Row(0).Cells), table.MaxWidth)
	default:
		for j := range t.Row(0).Cells {
			f.Terms = append(f.Terms, formula.Term{{Column: arrayName(j)}})
		}
	}
	for _, factor := range slices.Concat(f.Terms...) {
		if f.byName[factor.Column] != nil {
			continue
		}
		c := &column{name: factor.Column}
		if index, named := t.FindColumn(c.name); named {
			f.slots[index], c.levels = int32(len(f.columns)), t.Levels(index)
		}
		f.columns, f.byName[c.name] = append(f.columns, c), c
	}
	return err
}

// afford checks the frame's rows, with so many numbers each, against the limit
// on cells and the table's budget.
func (f *Frame) afford(width, beside int) error {
	rows := len(f.sources)
	if rows*width > table.MaxCells {
		return f.widest().blame(compute.Limitf("%d distinct rows by %d columns is more than the limit of %d cells: use fewer terms or classes",
			rows, width, table.MaxCells))
	}
	// Each row also has its count, its masses and its place in the merge.
	return f.table.Afford(8 * int64(rows) * int64(width+beside+len(f.Masses)+8))
}

// cells returns a row's cell for each of the frame's columns, in buffer or not.
func (f *Frame) cells(i int, buffer []table.Cell) []table.Cell {
	row := f.table.Row(i)
	if row.Shape == table.ArrayRow {
		return row.Cells
	}
	for j := range buffer {
		buffer[j] = table.MissingCell
	}
	for j, column := range row.Columns {
		if slot := f.slots[column]; slot != noColumn {
			buffer[slot] = row.Cells[j]
		}
	}
	return buffer
}

// merge finds the distinct rows, with a hash table that probes linearly.
func (f *Frame) merge() error {
	t, keepUnlabelled := f.table, f.table.Options().KeepUnlabelled
	f.RowOf = slices.Repeat([]int32{-1}, t.Len())
	// A slot holds the top half of a row's hash above 1 + its index.
	slots := make([]uint64, 2<<bits.Len(uint(min(t.Len(), MaxDistinctRows-1))))
	most := min(t.Len(), MaxDistinctRows)
	f.sources, f.Counts = make([]int32, 0, most), make([]int64, 0, most)
	mask := uint64(len(slots) - 1)
	buffer, other := make([]table.Cell, len(f.columns)), make([]table.Cell, len(f.columns))
	var unlabelled []int32
	for i := range t.Len() {
		if label := t.Label(i); keepUnlabelled && label.Class < 0 && label.Soft == nil {
			unlabelled = append(unlabelled, int32(i))
			continue
		}
		if t.Count(i) == 0 {
			continue
		}
		cells, hash := f.cells(i, buffer), uint64(0)
		for _, c := range cells {
			hash = swar.Mix(hash, uint64(c))
		}
		hash = swar.Mix(0, hash)
		at := hash & mask
		for slots[at] != 0 && (slots[at]>>32 != hash>>32 || !slices.Equal(cells, f.cells(f.Source(int(uint32(slots[at])-1)), other))) {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			if len(f.sources) == MaxDistinctRows {
				return compute.Limitf("there are more than %d distinct rows: round the numbers, or use fewer terms or rows", MaxDistinctRows)
			}
			f.sources, f.Counts = append(f.sources, int32(i)), append(f.Counts, 0)
			slots[at] = hash>>32<<32 | uint64(len(f.sources))
		}
		f.RowOf[i] = int32(slots[at]) - 1
		f.Counts[f.RowOf[i]] += t.Count(i)
	}
	if f.Rows, f.Unlabelled = len(f.sources), len(unlabelled); f.Rows == 0 {
		return compute.Inputf("every count is 0: give at least one round")
	}
	f.sources, f.Counts = slices.Concat(f.sources, unlabelled), slices.Clone(f.Counts) // without their spare room
	return nil
}

func (f *Frame) fillMasses(classes int) {
	for range classes {
		f.Masses = append(f.Masses, make([]float64, f.Rows))
	}
	for i, row := range f.RowOf {
		if row < 0 || classes == 0 {
			continue
		}
		label, count := f.table.Label(i), float64(f.table.Count(i))
		for class, mass := range label.Soft {
			f.Masses[class][row] += count * mass
		}
		if label.Soft == nil {
			f.Masses[label.Class][row] += count
		}
	}
}
