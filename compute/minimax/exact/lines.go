package exact

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

// lineBytes is the memory of a line, with its share of an index.
const lineBytes = 96

// A stage adds one cell to the two-class statistics of the cells before it. It
// holds their log counts on lines along that cell's row, where adding the cell
// is a convolution with a binomial.
//
// Swapping the classes mirrors the statistics. Where that changes no term, a
// stage holds only the first of two lines that mirror each other.
type stage struct {
	cosets *cosets
	kernel *binomial
	// total is the sum of a statistic and its mirror image after this stage, or nil for no symmetry.
	total []int64
	lines []latticeLine
	// A key's line number plus one is in dense if the keys are few, and else in sparse.
	dense  []int32
	sparse map[int64]int32
	logs   []float64
	// outputs is the number of points that the convolutions give.
	outputs int
}

// A latticeLine has length inputs from position low on. They start at
// logs[start], and its outputs are numbered from first.
type latticeLine struct {
	key, low, length int64
	start, first     int
	// ownMirror is true if the line is its own mirror image. Half of its outputs then suffice.
	ownMirror bool
}

func (s *stage) outputsOf(l *latticeLine) int {
	outputs := int(l.length) + s.kernel.rounds
	if l.ownMirror {
		return (outputs + 1) / 2
	}
	return outputs
}

// eachRun visits the outputs from start up to end, a line at a time.
func (s *stage) eachRun(start, end int, visit func(l *latticeLine, from, count int)) {
	end = min(end, s.outputs)
	for i := sort.Search(len(s.lines), func(i int) bool { return s.lines[i].first > start }) - 1; start < end; i++ {
		l := &s.lines[i]
		count := min(l.first+s.outputsOf(l), end) - start
		visit(l, start-l.first, count)
		start += count
	}
}

// chunkOutputs is at least the given size, and enough to repay finding the hull of a kernel's inputs.
func (s *stage) chunkOutputs(size int) int { return min(max(size, s.kernel.rounds/8), batchPoints) }

func (s *stage) number(key int64) int32 {
	if s.dense != nil {
		return s.dense[key]
	}
	return s.sparse[key]
}

// A reindexing moves the outputs of one stage to the inputs of the next, whose
// lines run in another direction.
type reindexing struct {
	from, to                 *stage
	forward, backward, carry place
}

func newReindexing(from, to *stage) *reindexing {
	opposite := make([]int64, len(from.cosets.row))
	for k, x := range from.cosets.row {
		opposite[k] = -x
	}
	return &reindexing{from, to, to.cosets.step(from.cosets.row), to.cosets.step(opposite), to.cosets.carry()}
}

// begin returns the places of an output and of its mirror image. With no
// symmetry the image has a key that stays above every other.
func (c *reindexing) begin(l *latticeLine, from int) (at, image, backward place) {
	var buffer [MaxParameters]int64
	point := buffer[:len(c.from.cosets.row)]
	c.from.cosets.point(point, l.key, l.low+int64(from))
	at = c.to.cosets.locate(point)
	if c.from.total == nil {
		return at, place{key: math.MaxInt64}, place{}
	}
	for k, x := range c.from.total {
		point[k] = x - point[k]
	}
	return at, c.to.cosets.locate(point), c.backward
}

// layOut finds the next stage's lines, and returns the number of its inputs.
func (c *reindexing) layOut(ctx context.Context) (inputs int, err error) {
	to := c.to
	if to.cosets.size <= float64(4*c.from.outputs+256) {
		to.dense = make([]int32, int(to.cosets.size))
	} else {
		to.sparse = map[int64]int32{}
	}
	for start := 0; start < c.from.outputs; start += batchPoints {
		c.from.eachRun(start, start+batchPoints, c.cover)
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if err := compute.CheckMemory(lineBytes * int64(len(to.lines))); err != nil {
			return 0, err
		}
	}
	for i := range to.lines {
		l := &to.lines[i]
		l.start, l.first = inputs, to.outputs
		inputs, to.outputs = inputs+int(l.length), to.outputs+to.outputsOf(l)
	}
	return inputs, compute.CheckMemory(8*int64(inputs+len(c.from.logs)) + lineBytes*int64(len(to.lines)+len(c.from.lines)))
}

// cover extends the next stage's lines over some outputs.
func (c *reindexing) cover(source *latticeLine, from, count int) {
	at, image, backward := c.begin(source, from)
	for to := c.to; count > 0; count-- {
		key, position := at.key, at.position
		if image.key < key {
			key, position = image.key, image.position
		}
		number := to.number(key)
		if number == 0 {
			number = to.addLine(key, position)
		}
		l := &to.lines[number-1]
		l.extend(position)
		if at.key == image.key {
			l.ownMirror = true
			l.extend(image.position)
		}
		at, image = at.advance(c.forward, c.carry), image.advance(backward, c.carry)
	}
}

func (s *stage) addLine(key, position int64) int32 {
	s.lines = append(s.lines, latticeLine{key: key, low: position})
	number := int32(len(s.lines))
	if s.dense != nil {
		s.dense[key] = number
	} else {
		s.sparse[key] = number
	}
	return number
}

func (l *latticeLine) extend(position int64) {
	low := min(l.low, position)
	l.low, l.length = low, max(l.low+l.length, position+1)-low
}

// scatter stores some outputs as inputs of the next stage.
func (c *reindexing) scatter(source *latticeLine, from int, logs []float64) {
	at, image, backward := c.begin(source, from)
	to := c.to
	for _, x := range logs {
		l := &to.lines[to.number(min(at.key, image.key))-1]
		if at.key == l.key {
			to.logs[l.start+int(at.position-l.low)] = x
		}
		if image.key == l.key {
			to.logs[l.start+int(image.position-l.low)] = x
		}
		at, image = at.advance(c.forward, c.carry), image.advance(backward, c.carry)
	}
}

func (s *stage) convolve(c *convolver, out []float64, l *latticeLine, from int) {
	c.convolve(out, s.logs[l.start:][:l.length], from, s.kernel)
}

// countByLines counts two-class statistics, adding the cells in the given
// order. The last stage's outputs are never stored. The inputs of even and odd
// stages take turns in two buffers, whose sizes peaks estimates.
func (p *problem) countByLines(ctx context.Context, order []int, peaks [2]int, batchSize int, options compute.Options) (terms, error) {
	type scratch struct {
		convolver
		logs []float64
	}
	var (
		workers = make([]scratch, options.Executor.Width())
		total   = make([]int64, p.model.Dimension)
		rows    [][]int64
		counts  []int64
		rounds  int64
		current *stage
		spare   []float64
	)
	for i, cell := range order {
		row, count := p.group.Lattice[cell], p.left[cell]
		next := &stage{cosets: newCosets(row, rows, counts), kernel: newBinomial(int(count), rounds+count)}
		if current == nil {
			next.lines, next.logs = []latticeLine{{key: next.cosets.locate(total).key, length: 1, ownMirror: p.symmetric()}}, []float64{0}
			next.outputs = next.outputsOf(&next.lines[0])
		} else {
			reindex := newReindexing(current, next)
			inputs, err := reindex.layOut(ctx)
			if err != nil {
				return terms{}, err
			}
			if cap(spare) < inputs {
				spare = make([]float64, max(inputs, peaks[i%2]))
			}
			next.logs, spare = spare[:inputs], current.logs
			vec.Fill(next.logs, math.Inf(-1))
			size, done := current.chunkOutputs(batchPoints/2), func(i int) float64 { return math.Pow(float64(i)/float64(len(order)-1), 3) }
			err = runChunks(ctx, options.Part(done(i-1), done(i)), divideUp(current.outputs, size), func(worker, chunk int) {
				w := &workers[worker]
				current.eachRun(chunk*size, (chunk+1)*size, func(l *latticeLine, from, count int) {
					w.logs = vec.Resized(w.logs, count)
					current.convolve(&w.convolver, w.logs, l, from)
					reindex.scatter(l, from, w.logs)
				})
			})
			if err != nil {
				return terms{}, err
			}
		}
		rows, counts, rounds, current = append(rows, row), append(counts, count), rounds+count, next
		for k, x := range row {
			total[k] += count * x
		}
		if p.symmetric() {
			current.total = slices.Clone(total)
		}
	}
	last := current.terms(p.model.Row(order[len(order)-1]), current.chunkOutputs(batchSize))
	// Each stage rounds logs of up to rounds · ln 2 a few times, independently of the others.
	last.rounding = epsilon * (float64(rounds)*math.Ln2 + 16) * (1 + math.Sqrt(float64(len(order)))/2)
	return last, nil
}

// terms returns the outputs of the last stage.
func (s *stage) terms(direction []float64, size int) terms {
	return terms{chunks: divideUp(s.outputs, size), direction: direction, fill: func(b *batch, chunk int) {
		point, origin := make([]int64, len(direction)), make([]float64, len(direction))
		s.eachRun(chunk*size, (chunk+1)*size, func(l *latticeLine, from, count int) {
			s.cosets.point(point, l.key, l.low)
			for k, x := range point {
				origin[k] = float64(x)
			}
			logs := b.line(0, from, count, origin, direction)
			s.convolve(&b.convolver, logs, l, from)
			if s.total == nil {
				return
			}
			if l.ownMirror && 2*(from+count) > int(l.length)+s.kernel.rounds {
				logs = logs[:count-1] // The centre is its own image.
			}
			for i := range logs {
				logs[i] += math.Ln2
			}
		})
	}}
}
