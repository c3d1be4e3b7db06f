package design

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/regretd/regretd/compute"
)

// A cell is a distinct row with its rounds. The row may be the caller's.
type cell struct {
	row   []float64
	count int64
	// members lists the input rows merged here, if they are tracked: i for a row
	// and ^i for its opposite.
	members []int
}

// A cellSet merges equal rows and, if mirrored, opposite ones.
type cellSet struct {
	mirrored bool
	cells    []cell
	// places maps a hash to a cell. A collision moves on to the next hash.
	places map[uint64]int
	salt   uint64
}

func newCellSet(mirrored bool) *cellSet {
	return &cellSet{mirrored: mirrored, places: map[uint64]int{}, salt: rand.Uint64()}
}

// add merges a cell into the set, unless its row is zero.
func (s *cellSet) add(c cell) {
	row := c.row
	sign, hash := 0.0, s.salt
	for k, x := range row {
		if x == 0 {
			continue
		}
		if sign == 0 {
			if sign = 1; s.mirrored && x < 0 {
				sign = -1
			}
		}
		high, low := bits.Mul64(hash^math.Float64bits(sign*x), 0x9e3779b97f4a7c15)
		hash = (high ^ low) + uint64(k)
	}
	if sign == 0 {
		return
	}
	if sign < 0 {
		for k, member := range c.members {
			c.members[k] = ^member
		}
	}
	for ; ; hash++ {
		place, taken := s.places[hash]
		if !taken {
			break
		}
		if slices.EqualFunc(s.cells[place].row, row, func(a, b float64) bool { return a == sign*b }) {
			s.cells[place].count += c.count
			s.cells[place].members = append(s.cells[place].members, c.members...)
			return
		}
	}
	if sign < 0 {
		row = slices.Clone(row)
		for k := range row {
			row[k] = -row[k]
		}
	}
	s.places[hash] = len(s.cells)
	s.cells = append(s.cells, cell{row, c.count, c.members})
}

// collect checks the input and returns its distinct non-zero rows, and all its
// rounds.
func collect(ctx context.Context, features [][]float64, counts []int64, mirrored, track bool) (cells []cell, rounds int64, err error) {
	if counts != nil && len(counts) != len(features) {
		return nil, 0, compute.Inputf("there are %d rows of features and %d counts; give one count a row", len(features), len(counts))
	}
	set := newCellSet(mirrored)
	for i, row := range features {
		count := int64(1)
		if counts != nil {
			count = counts[i]
		}
		switch {
		case len(row) != len(features[0]):
			return nil, 0, compute.Inputf("features[%d] has %d numbers and features[0] has %d; give every row the same length", i, len(row), len(features[0]))
		case slices.ContainsFunc(row, func(x float64) bool { return x-x != 0 }):
			return nil, 0, compute.Syntaxf("features[%d] holds a number that is not finite", i)
		case count < 0:
			return nil, 0, compute.Syntaxf("counts[%d] is %d; a count cannot be negative", i, count)
		case count > math.MaxInt64-rounds:
			return nil, 0, compute.Limitf("the counts add up to more than the limit of %d rounds", int64(math.MaxInt64))
		case i%4096 == 0 && ctx.Err() != nil:
			return nil, 0, ctx.Err()
		}
		if rounds += count; count > 0 {
			c := cell{row: row, count: count}
			if track {
				c.members = []int{i}
			}
			set.add(c)
		}
		if len(set.cells) > MaxCells {
			return nil, 0, compute.Limitf("the features have more than the limit of %d distinct rows; round or bin the continuous columns", MaxCells)
		}
	}
	return set.cells, rounds, nil
}

// splitSaturated separates the cells that have a column to themselves, again and again.
// Each is a group of its own, so a saturated table needs no elimination.
func splitSaturated(cells []cell) (alone, rest []cell) {
	if len(cells) <= 1 {
		return cells, nil
	}
	// Where one cell is left in a column, the sum of their indices names it.
	users := make([]struct{ count, sum int }, len(cells[0].row))
	for i, c := range cells {
		for k, x := range c.row {
			if x != 0 {
				users[k].count++
				users[k].sum += i
			}
		}
	}
	var single []int
	for k := range users {
		if users[k].count == 1 {
			single = append(single, k)
		}
	}
	for len(single) > 0 {
		column := users[single[0]]
		if single = single[1:]; column.count != 1 {
			continue
		}
		alone = append(alone, cells[column.sum])
		cells[column.sum].count = 0
		for k, x := range cells[column.sum].row {
			if x == 0 {
				continue
			}
			users[k].sum -= column.sum
			if users[k].count--; users[k].count == 1 {
				single = append(single, k)
			}
		}
	}
	return alone, slices.DeleteFunc(cells, func(c cell) bool { return c.count == 0 })
}

// snap gives one value to the numbers of a column that agree, in size, to 13
// digits, and merges the rows that become equal. It describes what it changed.
func snap(cells []cell, mirrored bool) ([]cell, []string, error) {
	var inexact []int
	for k := range cells[0].row {
		if slices.ContainsFunc(cells, func(c cell) bool { return !isWhole(c.row[k]) }) {
			inexact = append(inexact, k)
		}
		if limit := limitsOfReduce(len(cells)).entries; len(inexact)*len(cells) > limit {
			return nil, nil, compute.Limitf("%d distinct rows by %d or more columns of fractions pass the limit of %d entries; use fewer terms or rows",
				len(cells), len(inexact), limit)
		}
	}
	var notes []string
	var sizes []float64
	owned := make([]bool, len(cells))
	for _, k := range inexact {
		sizes = sizes[:0]
		for _, c := range cells {
			sizes = append(sizes, math.Abs(c.row[k]))
		}
		slices.Sort(sizes)
		moves, example := nearTies(slices.Compact(sizes))
		if len(moves) == 0 {
			continue
		}
		for i := range cells {
			if to, moved := moves[math.Abs(cells[i].row[k])]; moved {
				if !owned[i] {
					cells[i].row, owned[i] = slices.Clone(cells[i].row), true
				}
				cells[i].row[k] = math.Copysign(to, cells[i].row[k])
			}
		}
		note := fmt.Sprintf("in column %d, %v was read as %v", k, example, moves[example])
		if len(moves) > 1 {
			note += fmt.Sprintf(", and %d more values likewise", len(moves)-1)
		}
		notes = append(notes, note)
	}
	if notes == nil {
		return cells, nil, nil
	}
	set := newCellSet(mirrored)
	for _, c := range cells {
		set.add(c)
	}
	return set.cells, notes, nil
}

// nearTies maps each of the ascending sizes that is not whole, and that nearly
// equals a simpler one, to that one. It also returns one of the keys.
func nearTies(sizes []float64) (moves map[float64]float64, example float64) {
	digits := func(x float64) int64 {
		if isWhole(x) {
			return 0
		}
		return readDecimal(x).mantissa
	}
	for start, end := 0, 1; start < len(sizes); start, end = end, end+1 {
		simplest := sizes[start]
		// A run is measured from its simplest member, so it cannot creep far.
		for ; end < len(sizes) && sizes[end]-simplest <= 2*uncertainty*simplest; end++ {
			if digits(sizes[end]) < digits(simplest) {
				simplest = sizes[end]
			}
		}
		for _, x := range sizes[start:end] {
			if x != simplest && !isWhole(x) {
				if moves == nil {
					moves = map[float64]float64{}
				}
				moves[x], example = simplest, x
			}
		}
	}
	return moves, example
}
