package exact

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

// A coding writes one class's statistic as a whole number that adds as the
// statistics do. Its digits are the lattice coordinates if they fit, so that
// equal statistics merge, and otherwise the rounds that the class has in each cell.
type coding struct {
	// cells holds the code of one round of each cell.
	cells []int64
	// Digit i runs from lows[i] through radices[i] values, and stands for axes[i].
	lows, radices []int64
	axes          [][]float64
	// lowest is the code with every digit at its least.
	lowest int64
}

// latticeBox returns the range of each lattice coordinate, or false if there
// are none or too many to number.
func (p *problem) latticeBox() (lows, radices []int64, ok bool) {
	if p.group.Lattice == nil {
		return nil, nil, false
	}
	lows, radices, size := make([]int64, p.model.Dimension), make([]int64, p.model.Dimension), 1.0
	for k := range lows {
		radices[k] = 1
		for cell, row := range p.group.Lattice {
			lows[k], radices[k] = lows[k]+p.left[cell]*min(row[k], 0), radices[k]+p.left[cell]*max(row[k], -row[k])
		}
		size *= float64(radices[k])
	}
	return lows, radices, size < 0x1p62
}

func (p *problem) newCoding() *coding {
	c, stride := &coding{cells: make([]int64, len(p.left))}, int64(1)
	lows, radices, ok := p.latticeBox()
	if !ok {
		c.lows = make([]int64, len(p.left))
		for cell, count := range p.left {
			c.cells[cell], c.radices, c.axes = stride, append(c.radices, count+1), append(c.axes, p.model.Row(cell))
			stride *= count + 1
		}
		return c
	}
	c.lows, c.radices = lows, radices
	for k, radix := range radices {
		for cell, row := range p.group.Lattice {
			c.cells[cell] += stride * row[k]
		}
		c.axes = append(c.axes, make([]float64, len(radices)))
		c.axes[k][k], c.lowest, stride = 1, c.lowest+stride*lows[k], stride*radix
	}
	return c
}

// statistic decodes the codes of every class but the first.
func (c *coding) statistic(dst []float64, codes []int64) {
	clear(dst)
	for _, code := range codes[1:] {
		code -= c.lowest
		for i, radix := range c.radices {
			digit := float64(code%radix + c.lows[i])
			for k, x := range c.axes[i] {
				dst[k] += digit * x
			}
			code /= radix
		}
		dst = dst[len(c.axes[0]):]
	}
}

// An orbitTable is a hash table from the codes of all classes to a wide count.
type orbitTable struct {
	classes int
	codes   []int64
	counts  []float64
	// slots holds entry numbers plus one.
	slots []int32
}

func (t *orbitTable) entry(i int) []int64 { return t.codes[i*t.classes:][:t.classes] }

// reset empties the table and makes room for some entries.
func (t *orbitTable) reset(entries int) {
	t.codes, t.counts, t.slots = t.codes[:0], t.counts[:0], vec.Resized(t.slots, 1<<bits.Len(uint(entries+entries/4)))
	clear(t.slots)
}

func (t *orbitTable) add(codes []int64, count float64) {
	var hash uint64
	for _, code := range codes {
		hash = (bits.RotateLeft64(hash, 29) + uint64(code)) * 0x9e3779b97f4a7c15
	}
	for slot := int(hash>>32) & (len(t.slots) - 1); ; slot = (slot + 1) & (len(t.slots) - 1) {
		i := int(t.slots[slot]) - 1
		if i < 0 {
			t.codes, t.counts = append(t.codes, codes...), append(t.counts, count)
			t.slots[slot] = int32(len(t.counts))
			return
		}
		if slices.Equal(t.entry(i), codes) {
			t.counts[i] = vec.WideSum(t.counts[i], count)
			return
		}
	}
}

// countOrbits counts the label sequences of some cells by their statistic. Where
// permuting the classes changes no term, it merges each orbit of those permutations.
func (p *problem) countOrbits(ctx context.Context, cells []int, code *coding, options compute.Options) (*orbitTable, error) {
	classes := p.model.Classes
	current, next := &orbitTable{classes: classes, codes: make([]int64, classes), counts: []float64{vec.WideOne}}, &orbitTable{classes: classes}
	codes := make([]int64, classes)
	for done, cell := range cells {
		for range p.left[cell] {
			next.reset(len(current.counts) * classes)
			for i, count := range current.counts {
				if i%4096 == 0 {
					if err := ctx.Err(); err != nil {
						return nil, err
					}
					if err := compute.CheckMemory(int64(8*(classes+1)*(len(current.counts)+len(next.counts)) + 4*len(next.slots))); err != nil {
						return nil, err
					}
				}
				for class := range classes {
					copy(codes, current.entry(i))
					if codes[class] += code.cells[cell]; p.symmetric() {
						sortSums(codes)
					}
					next.add(codes, count)
				}
			}
			current, next = next, current
		}
		options.Report(math.Pow(float64(done+1)/float64(len(cells)), 4))
	}
	return current, nil
}

// A compositionList holds the compositions of some cells' rounds: the ways to
// share them among the classes. They come as lines, along which rounds of the
// last cell move from class 0 to class 1.
type compositionList struct {
	codes []int64
	logs  []float64
	// movable holds the rounds that move along each line.
	movable []int
}

// cellCompositions lists the ways for one cell. Only the last cell has lines longer than a point.
func cellCompositions(rounds int, code int64, classes int, last bool) (s compositionList) {
	codes := make([]int64, classes)
	var share func(class, rest int, logWays float64)
	share = func(class, rest int, logWays float64) {
		if class == 0 || class == 1 && last {
			codes[0] = int64(rest) * code
			s.codes, s.logs, s.movable = append(s.codes, codes...), append(s.logs, logWays), append(s.movable, rest*class)
			return
		}
		for taken := range rest + 1 {
			codes[class] = int64(taken) * code
			share(class-1, rest-taken, logWays+logSplits(float64(taken), float64(rest-taken)))
		}
	}
	share(classes-1, rounds, 0)
	return s
}

// times combines two lists, running to and fro over the first so that neighbours stay close.
func (s compositionList) times(other compositionList, classes int) compositionList {
	lines := len(s.logs) * len(other.logs)
	product := compositionList{make([]int64, 0, lines*classes), make([]float64, 0, lines), make([]int, 0, lines)}
	for j, logWays := range other.logs {
		for i := range s.logs {
			if j%2 == 1 {
				i = len(s.logs) - 1 - i
			}
			for class := range classes {
				product.codes = append(product.codes, s.codes[i*classes+class]+other.codes[j*classes+class])
			}
			product.logs, product.movable = append(product.logs, s.logs[i]+logWays), append(product.movable, s.movable[i]+other.movable[j])
		}
	}
	return product
}

// countByOrbits pairs each orbit of the outer cells with each composition of the
// inner ones. The compositions are the same under any order of the classes, so one
// member stands for its orbit.
func (p *problem) countByOrbits(ctx context.Context, outer, inner []int, size int, options compute.Options) (terms, error) {
	code, classes, parameters := p.newCoding(), p.model.Classes, p.model.Parameters()
	orbits, err := p.countOrbits(ctx, outer, code, options)
	if err != nil {
		return terms{}, err
	}
	shared, direction, moved := cellCompositions(0, 0, classes, false), make([]float64, parameters), int64(0)
	for i, cell := range slices.Backward(inner) {
		if i == len(inner)-1 {
			copy(direction, p.model.Row(cell))
			moved = code.cells[cell]
		}
		shared = shared.times(cellCompositions(int(p.left[cell]), code.cells[cell], classes, i == len(inner)-1), classes)
	}
	lines := len(shared.logs)
	statistics, firsts, binomials := make([]float64, lines*parameters), make([]int, lines+1), make([][]float64, slices.Max(shared.movable)+1)
	for i, movable := range shared.movable {
		code.statistic(statistics[i*parameters:][:parameters], shared.codes[i*classes:][:classes])
		if firsts[i+1] = firsts[i] + movable + 1; binomials[movable] == nil {
			binomials[movable] = logBinomials(movable)
		}
	}

	each := firsts[lines]
	result := terms{chunks: divideUp(each*len(orbits.counts), size), direction: direction}
	result.fill = func(b *batch, chunk int) {
		base, origin := make([]float64, parameters), make([]float64, parameters)
		for at, end := chunk*size, min((chunk+1)*size, each*len(orbits.counts)); at < end; {
			orbit := at / each
			code.statistic(base, orbits.entry(orbit))
			logCount := vec.WideLog(orbits.counts[orbit])
			line, _ := slices.BinarySearch(firsts, at%each+1)
			for line--; line < lines && at < end; line++ {
				for k := range origin {
					origin[k] = base[k] + statistics[line*parameters+k]
				}
				from := at - orbit*each - firsts[line]
				ways := binomials[shared.movable[line]][from:]
				logs := b.line(orbit*lines+line, from, min(len(ways), end-at), origin, direction)
				for i := range logs {
					logs[i] = logCount + shared.logs[line] + ways[i]
				}
				at += len(logs)
			}
		}
	}
	result.labels = func(id, position int) (labels []int64) {
		for class, sum := range orbits.entry(id / lines) {
			sum += shared.codes[id%lines*classes+class]
			if class < 2 {
				sum += int64(position*(2*class-1)) * moved
			}
			for _, radix := range code.radices {
				labels, sum = append(labels, sum%radix), sum/radix
			}
		}
		return labels
	}
	result.rounding = wideRounding(p.roundsOf(outer), classes) + 4*epsilon*float64(p.roundsOf(inner)+int64(len(inner)*classes))*math.Log(float64(classes))
	return result, nil
}

func (p *problem) roundsOf(cells []int) (rounds int64) {
	for _, cell := range cells {
		rounds += p.left[cell]
	}
	return rounds
}
