package exact

import "math"

// cosets numbers the lattice lines that run along one row: the cosets of its multiples.
//
//	point = base + position × row
//
// One coordinate, the pivot, is ±period in the row. Each line has one point whose
// pivot is from 0 to period − 1, and that is its base. The line's key is the index
// of its base in a box that holds every base.
type cosets struct {
	row           []int64
	pivot         int
	period, sign  int64
	lows, strides []int64
	// size is the number of keys.
	size float64
}

// newCosets covers the statistics of the given rows, with the fewest keys it can.
func newCosets(row []int64, rows [][]int64, counts []int64) *cosets {
	var best *cosets
	for pivot, x := range row {
		if x == 0 {
			continue
		}
		c := &cosets{row: row, pivot: pivot, period: max(x, -x), sign: x / max(x, -x), lows: make([]int64, len(row)), strides: make([]int64, len(row))}
		c.strides[pivot], c.size = 1, float64(c.period)
		for k := range row {
			if k == pivot {
				continue
			}
			slope := float64(row[k]) / float64(x)
			low, high := min(0, slope*float64(c.period-1)), max(0, slope*float64(c.period-1))
			for j, other := range rows {
				reach := float64(counts[j]) * float64(other[k]*x-other[pivot]*row[k]) / float64(x)
				low, high = low+min(reach, 0), high+max(reach, 0)
			}
			c.lows[k], c.strides[k] = int64(math.Floor(low)), int64(c.size)
			c.size *= math.Ceil(high) - math.Floor(low) + 1
		}
		if best == nil || c.size < best.size {
			best = c
		}
	}
	return best
}

// A place is a point as a line's key and a position on it. The residue is the base's pivot coordinate.
type place struct{ key, position, residue int64 }

// step returns a difference of points in the form that advance adds.
func (c *cosets) step(difference []int64) place {
	residue := (difference[c.pivot]%c.period + c.period) % c.period
	at := place{0, (difference[c.pivot] - residue) / c.row[c.pivot], residue}
	for k, x := range difference {
		at.key += (x - at.position*c.row[k]) * c.strides[k]
	}
	return at
}

func (c *cosets) locate(point []int64) place {
	at := c.step(point)
	for k, low := range c.lows {
		at.key -= low * c.strides[k]
	}
	return at
}

// carry returns what advance adds when the residue passes the period.
func (c *cosets) carry() place {
	carry := place{0, c.sign, -c.period}
	for k, x := range c.row {
		carry.key -= c.sign * x * c.strides[k]
	}
	return carry
}

func (at place) advance(step, carry place) place {
	at = place{at.key + step.key, at.position + step.position, at.residue + step.residue}
	if at.residue+carry.residue >= 0 {
		return place{at.key + carry.key, at.position + carry.position, at.residue + carry.residue}
	}
	return at
}

// point sets dst to the point at a position of a line.
func (c *cosets) point(dst []int64, key, position int64) {
	for k := len(dst) - 1; k >= 0; k-- {
		if k != c.pivot {
			dst[k], key = key/c.strides[k]+c.lows[k]+position*c.row[k], key%c.strides[k]
		}
	}
	dst[c.pivot] = key + position*c.row[c.pivot]
}
