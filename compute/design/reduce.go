package design

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
)

const (
	// MaxCells limits the distinct rows of a design.
	MaxCells = 100_000
	// MaxClasses limits the classes.
	MaxClasses = 1_000_000

	// maxNotes limits the entries of Design.Snapped.
	maxNotes = 10
	// Rounding is the Noise of a group whose features were exact.
	Rounding = 0x1p-52
)

// Reduce returns the design of features, whose rows stand for counts rounds
// each, or one each if counts is nil. The result does not depend on the order
// of the rows, and the arguments are left as they are. It may refer to them.
func Reduce(ctx context.Context, features [][]float64, counts []int64, classes int) (*Design, error) {
	return reduce(ctx, features, counts, classes, nil)
}

// A Place says where a row of the features went.
type Place struct {
	// Group is −1 for a zero row or a count of 0.
	Group, Cell int
	// Opposite is true if the row is minus its cell's, so that its two classes
	// change places.
	Opposite bool
}

// Locate is Reduce, and also returns the place of each row.
func Locate(ctx context.Context, features [][]float64, counts []int64, classes int) (*Design, []Place, error) {
	places := slices.Repeat([]Place{{Group: -1}}, len(features))
	d, err := reduce(ctx, features, counts, classes, places)
	return d, places, err
}

// A reduction is a design being built, with the places of its rows if wanted.
type reduction struct {
	*Design
	places []Place
}

func reduce(ctx context.Context, features [][]float64, counts []int64, classes int, places []Place) (*Design, error) {
	if classes < 2 {
		return nil, compute.Syntaxf("classes is %d; there must be at least 2", classes)
	}
	if classes > MaxClasses {
		return nil, compute.Limitf("%d classes pass the limit of %d", classes, MaxClasses)
	}
	mirrored := classes == 2
	cells, rounds, err := collect(ctx, features, counts, mirrored, places != nil)
	if err != nil {
		return nil, err
	}
	d := reduction{&Design{Classes: classes, Rounds: rounds}, places}
	alone, cells := splitSaturated(cells)
	slices.SortFunc(alone, func(a, b cell) int { return cmp.Compare(a.count, b.count) })
	for _, c := range alone {
		d.add(Group{Classes: classes, Rows: mat.NewDense(1, 1, []float64{1}), Counts: []int64{c.count}, Lattice: [][]int64{{1}}}, c)
	}
	if len(cells) == 0 {
		return d.Design, nil
	}
	if cells, d.Snapped, err = snap(cells, mirrored); err != nil {
		return nil, err
	}
	if err := d.addGroups(ctx, cells); err != nil {
		return nil, err
	}
	if extra := len(d.Snapped) - maxNotes; extra > 0 {
		d.Snapped = append(d.Snapped[:maxNotes], fmt.Sprintf("and %d more", extra))
	}
	return d.Design, nil
}

func (d reduction) add(g Group, cells ...cell) {
	for i, c := range cells {
		for _, member := range c.members {
			d.places[max(member, ^member)] = Place{len(d.Groups), i, member < 0}
		}
	}
	d.Groups = append(d.Groups, g)
	d.Cells += g.Cells()
	d.Rank += g.Dimension()
}

// addGroups splits the cells into independent groups.
func (d reduction) addGroups(ctx context.Context, cells []cell) error {
	slices.SortFunc(cells, func(a, b cell) int { return slices.Compare(a.row, b.row) })
	rows := make([][]float64, len(cells))
	for i, c := range cells {
		rows[i] = c.row
	}
	f, err := newFrame(ctx, rows)
	if err != nil {
		return err
	}
	for _, column := range f.snappedColumns {
		d.Snapped = append(d.Snapped, fmt.Sprintf("column %d was read as a combination of the columns before it", column))
	}
	if f.snappedRows > 0 {
		d.Snapped = append(d.Snapped, fmt.Sprintf("rows were read as combinations of fewer others (%d in all)", f.snappedRows))
	}
	uses := func(row, k int) bool { return f.at(row, k).High != 0 }
	for _, group := range sharingColumns(len(rows), len(f.basis), uses) {
		counts, members := make([]int64, len(group)), make([]cell, len(group))
		from := source{rows: make([][]float64, len(group)), kept: f.kept}
		for i, row := range group {
			members[i], counts[i], from.rows[i] = cells[row], cells[row].count, rows[row]
		}
		var columns []int
		for column, row := range f.basis {
			if place, found := slices.BinarySearch(group, row); found {
				columns, from.basis = append(columns, column), append(from.basis, place)
			}
		}
		entries := f.entries(group, columns)
		g, snapped := newGroup(d.Classes, len(columns), entries, f.slack, counts)
		if g.Noise > Rounding {
			from.doubts = make([]float64, len(group)*len(columns))
			for i, x := range entries {
				from.doubts[i] = min(x.doubt, maxNoise)
			}
		}
		g.source = from
		if d.add(g, members...); snapped {
			d.Snapped = append(d.Snapped, fmt.Sprintf("%d rows were read as lying on a regular grid", g.Cells()))
		}
	}
	return ctx.Err()
}

// sharingColumns returns the connected sets of items, two being linked if both use
// some column. The sets and their members are in rising order.
func sharingColumns(items, columns int, uses func(item, column int) bool) [][]int {
	// This is a union-find forest in which each root is the least of its set.
	parents := make([]int, items)
	root := func(i int) int {
		for ; parents[i] != i; i = parents[i] {
			parents[i] = parents[parents[i]]
		}
		return i
	}
	lastUsers := slices.Repeat([]int{-1}, columns)
	for i := range items {
		parents[i] = i
		for column, last := range lastUsers {
			if !uses(i, column) {
				continue
			}
			if lastUsers[column] = i; last >= 0 {
				one, other := root(i), root(last)
				parents[max(one, other)] = min(one, other)
			}
		}
	}
	sets := make([][]int, items)
	for i := range items {
		sets[root(i)] = append(sets[root(i)], i)
	}
	return slices.DeleteFunc(sets, func(set []int) bool { return set == nil })
}

// anyUses reports whether a column is not zero in some row.
func anyUses(rows [][]float64, column int) bool {
	return slices.ContainsFunc(rows, func(row []float64) bool { return row[column] != 0 })
}

// newGroup returns the group whose rows hold the entries, and
// whether they were snapped to a lattice.
func newGroup(classes, dimension int, entries iter.Seq2[int, coordinate], slack float64, counts []int64) (g Group, snapped bool) {
	values := make([]float64, len(counts)*dimension)
	g = Group{Classes: classes, Rows: mat.NewDense(len(counts), dimension, values), Noise: Rounding, Counts: counts}
	numerators, denominator, snapped := commonFractions(entries, len(values), slack)
	if numerators == nil {
		for i, x := range entries {
			values[i] = x.High
			g.Noise = max(g.Noise, min(x.doubt, maxNoise))
		}
		return g, false
	}
	for i, numerator := range numerators {
		values[i] = float64(numerator) / float64(denominator)
	}
	if dimension <= maxLatticeDimension {
		g.Lattice = smallLattice(numerators, denominator, counts)
	}
	return g, snapped
}
