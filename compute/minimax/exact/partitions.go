package exact

import (
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// maxPartitionClasses is past the classes at which this method beats enumeration.
	maxPartitionClasses = 8
	// partitionChunk is the number of statistics that a chunk adds a round to.
	partitionChunk = 1 << 18
)

// A partitionTable counts the statistics of one whole-number feature and several
// classes, by dynamic programming over the rounds.
//
// A statistic is the sum of the feature in each class, raised by a constant so
// that none is negative. Permuting the classes keeps the count, so only sorted
// sums are held: the integer partitions of their total. A line fixes the middle
// sums, and moves from the greatest to the least, which is its position.
type partitionTable struct {
	classes int
	lines   []partitionLine
	// starts holds each line's start at Σ middle × stride.
	starts  []int32
	strides sums
	// counts holds, as the wide numbers of package vec, the counts of the statistics whose sums add up to total.
	counts []float64
	total  int
}

// sums are those of each class, or of those in the middle.
type sums [maxPartitionClasses]int32

// A partitionLine has the given middle sums, and its counts begin at start.
type partitionLine struct {
	middle sums
	start  int
}

// newPartitionTable lays out the lines that the final total needs.
func newPartitionTable(classes, total int) (c *partitionTable, points int) {
	c = &partitionTable{classes: classes}
	size := 1
	for i := range classes - 2 {
		c.strides[i] = int32(size)
		size *= total/(classes-1-i) + 1
	}
	c.starts = make([]int32, size)
	var middle sums
	var add func(i, least, rest int)
	add = func(i, least, rest int) {
		if i == classes-2 {
			c.lines, c.starts[c.index(middle[:i])] = append(c.lines, partitionLine{middle, points}), int32(points)
			points += lineLength(middle[:i], total)
			return
		}
		for x := least; x*(classes-1-i) <= rest; x++ {
			middle[i] = int32(x)
			add(i+1, x, rest-x)
		}
	}
	add(0, 0, total)
	return c, points
}

func (c *partitionTable) index(middle []int32) (index int32) {
	for i, x := range middle {
		index += x * c.strides[i]
	}
	return index
}

// outerSum is what a line leaves for the least and the greatest sum.
func outerSum(middle []int32, total int) int {
	for _, x := range middle {
		total -= int(x)
	}
	return total
}

// lineLength is 0 or less for a line with no points.
func lineLength(middle []int32, total int) int {
	return min(int(middle[0]), outerSum(middle, total)-int(middle[len(middle)-1])) + 1
}

// countsOf returns the counts of the line with a sorted middle.
func (c *partitionTable) countsOf(middle []int32) []float64 {
	length := lineLength(middle, c.total)
	if length <= 0 {
		return nil
	}
	return c.counts[c.starts[c.index(middle)]:][:length]
}

// sortSums sorts a few numbers that are nearly in order.
func sortSums[T int32 | int64](x []T) {
	for i := 1; i < len(x); i++ {
		for j := i; j > 0 && x[j] < x[j-1]; j-- {
			x[j], x[j-1] = x[j-1], x[j]
		}
	}
}

// countOf returns the count of a statistic whose sums are in any order.
func (c *partitionTable) countOf(middle []int32, first int) float64 {
	var all sums
	copy(all[1:], middle)
	all[0], all[c.classes-1] = int32(first), int32(outerSum(middle, c.total)-first)
	if sortSums(all[:c.classes]); all[0] < 0 {
		return 0
	}
	return c.counts[c.starts[c.index(all[1:c.classes-1])]+all[0]]
}

// addRound sets a line's counts after one more round of a feature: the sum,
// over the classes, of the earlier count with that class's sum less the feature.
func (c *partitionTable) addRound(out []float64, line *partitionLine, feature int) {
	lift := max(-feature, 0)
	for class := range c.classes {
		before, shift := line.middle, -lift
		middle := before[:c.classes-2]
		for i := range middle {
			middle[i] -= int32(lift)
		}
		if class == 1 {
			shift -= feature
		} else if class > 1 {
			middle[class-2] -= int32(feature)
			sortSums(middle)
		}
		var counts []float64
		from, to := len(out), len(out)
		if middle[0] >= 0 {
			counts = c.countsOf(middle)
			from = min(-shift, len(out))
			to = max(from, min(len(counts)-shift, len(out)))
		}
		if counts = counts[min(max(from+shift, 0), len(counts)):]; class == 0 {
			clear(out[:from])
			copy(out[from:to], counts)
			clear(out[to:])
		} else {
			vec.AddWide(out[from:to], out[from:to], counts)
		}
		for at := to; at < len(out); at++ { // These earlier statistics are out of order.
			out[at] = vec.WideSum(out[at], c.countOf(middle, at+shift))
		}
	}
}

// chunks cuts the lines into runs of about size points, and returns where they start and end.
func (c *partitionTable) chunks(size int) []int {
	bounds := []int{0}
	for i, line := range c.lines {
		if line.start-c.lines[bounds[len(bounds)-1]].start >= size {
			bounds = append(bounds, i)
		}
	}
	return append(bounds, len(c.lines))
}

// totalGrowth is what a round of a feature adds to the total of the raised sums.
func totalGrowth(feature int64, classes int) int64 { return max(feature, -feature*int64(classes-1)) }

// countByPartitions adds the cells in the given order, with their features times sign.
func (p *problem) countByPartitions(ctx context.Context, order []int, sign int64, batchSize int, options compute.Options) (terms, error) {
	classes, total, lift := p.model.Classes, 0, 0
	for _, cell := range order {
		feature := sign * p.group.Lattice[cell][0]
		total += int(p.left[cell] * totalGrowth(feature, classes))
		lift += int(p.left[cell] * max(-feature, 0))
	}
	c, points := newPartitionTable(classes, total)
	c.counts = make([]float64, points)
	c.counts[0] = vec.WideOne
	next, bounds := make([]float64, points), c.chunks(partitionChunk)
	for _, cell := range order {
		feature := sign * p.group.Lattice[cell][0]
		for range p.left[cell] {
			grown := c.total + int(totalGrowth(feature, classes))
			// Lines are in order of their first middle sum, and those past this one are still empty.
			reached, _ := slices.BinarySearchFunc(bounds[:len(bounds)-1], grown/(classes-1)+1, func(line, x int) int { return int(c.lines[line].middle[0]) - x })
			err := options.Executor.Run(ctx, reached, func(_, chunk int) {
				for i := bounds[chunk]; i < bounds[chunk+1]; i++ {
					line := &c.lines[i]
					if length := lineLength(line.middle[:classes-2], grown); length > 0 {
						c.addRound(next[line.start:][:length], line, int(feature))
					}
				}
			})
			if err != nil {
				return terms{}, err
			}
			c.counts, next, c.total = next, c.counts, grown
			options.Report(math.Pow(float64(grown)/float64(total), float64(classes)))
		}
	}
	result := c.terms(float64(sign), lift, batchSize)
	result.rounding = wideRounding(p.group.Rounds(), classes)
	return result, nil
}

// wideRounding bounds the relative error of counts made by adding wide numbers, and of their logs.
func wideRounding(rounds int64, classes int) float64 {
	return float64(rounds*int64(classes)) * (0x1p-49 + epsilon)
}

// terms returns the statistics, with the greatest sum as that of class 0.
func (c *partitionTable) terms(sign float64, lift, size int) terms {
	bounds, direction := c.chunks(size), make([]float64, c.classes-1)
	direction[0] = sign
	return terms{chunks: len(bounds) - 1, direction: direction, fill: func(b *batch, chunk int) {
		origin := make([]float64, c.classes-1)
		for _, line := range c.lines[bounds[chunk]:bounds[chunk+1]] {
			middle := line.middle[:c.classes-2]
			origin[0] = -sign * float64(lift)
			for i, x := range middle {
				origin[i+1] = sign * float64(int(x)-lift)
			}
			counts := c.countsOf(middle)
			logs, last := b.line(0, 0, len(counts), origin, direction), len(counts)-1
			usual := c.logOrders(middle, 0)
			for at, count := range counts[:last] {
				logs[at] = vec.WideLog(count) + usual
			}
			// Only at a line's end can the least or the greatest sum tie with another.
			logs[last] = vec.WideLog(counts[last]) + c.logOrders(middle, last)
		}
	}}
}

// logOrders returns the log of the number of distinct orders of a point's sums.
func (c *partitionTable) logOrders(middle []int32, least int) float64 {
	var all sums
	copy(all[1:], middle)
	all[0], all[c.classes-1] = int32(least), int32(outerSum(middle, c.total)-least)
	orders, ties := 1, 1
	for i := 1; i < c.classes; i++ {
		if ties++; all[i] != all[i-1] {
			ties = 1
		}
		orders = orders * (i + 1) / ties
	}
	return math.Log(float64(orders))
}
