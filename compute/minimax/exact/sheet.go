package exact

import (
	"context"
	"math"
	"math/big"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// sheetPoints is the most points on a sheet: a few milliseconds of fitting.
	sheetPoints = 1 << 15
	// segmentPoints cuts long lines, so that a sheet has work for every lane.
	segmentPoints = 192
	// turnPoints is what a lane takes at once on a full sheet, so that it stays among neighbours.
	turnPoints = 48
	fitLanes   = 64
	// fitTolerance is the error allowed in the log of a term.
	fitTolerance = 1e-11
	// memory is the number of earlier weights from which the next are extrapolated.
	memory = 6
)

// A sheet holds lines of evenly spaced statistics, and sums their terms.
//
// Each lane of the fitter walks a segment from its middle to one end and then
// to the other, so it meets the boundary last. Extrapolated weights are mostly
// so close that one evaluation settles the term.
type sheet struct {
	problem *problem
	// logs holds ln c(s) for each point, and in the end the log of its term.
	logs, errors []float64
	segments     []segment
	// origins holds the first statistic of each segment.
	origins []float64
	// seen is the statistic of the labels already known.
	seen      []float64
	convolver convolver

	fitter    *softmax.Fitter
	walkers   []walker
	direction []float64
	// Lanes have taken this many segments, at least turnSize points at a time.
	taken, turnSize int
	tame      bool
	// trusted is the error up to which a fit in float64 is kept.
	trusted float64
	doubts  []doubt
	precise *preciseFitter
}

// A segment is part of the line id, from position on. Its points start at logs[start].
type segment struct{ id, position, start, length int }

// A doubt is a point of a segment that needs multiple precision.
type doubt struct{ segment, at int }

// A walker is the state of one lane.
type walker struct {
	// It is at a point of a segment, moving by step, and has taken the segments before last.
	segment, last, at, step int
	// differences holds, for each parameter, the latest weight and its backward
	// differences, of which known are in use.
	differences [][memory]float64
	known       int
	// middle holds the weights at the middle of the segment, and slope their change from there.
	middle, slope []float64
	// finite is true if middle is a finite maximum.
	finite bool
}

func newSheet(p *problem) *sheet {
	return &sheet{problem: p, tame: p.tame(), trusted: 2e-10 + 100*epsilon*float64(p.group.Rounds()), seen: make([]float64, p.model.Parameters())}
}

// chunkPoints returns the number of points to put on a sheet.
func (p *problem) chunkPoints() int {
	return int(min(max(1.5e-3/p.passSeconds(), 256), sheetPoints))
}

func (s *sheet) reset() {
	s.logs, s.segments, s.origins, s.doubts, s.taken = s.logs[:0], s.segments[:0], s.origins[:0], s.doubts[:0], 0
	clear(s.seen)
	m := &s.problem.model
	for i, count := range s.problem.seen {
		if class := i / len(m.Counts); class > 0 {
			vec.Axpy(s.seen[(class-1)*m.Dimension:][:m.Dimension], float64(count), m.Row(i%len(m.Counts)))
		}
	}
}

// line adds length points of the line id, from position on, and returns the
// place for their log counts. The line's position 0 has the statistic origin.
func (s *sheet) line(id, position, length int, origin, direction []float64) []float64 {
	start := len(s.logs)
	size := divideUp(length, divideUp(length, segmentPoints))
	for at := 0; at < length; at += size {
		s.segments = append(s.segments, segment{id, position + at, start + at, min(size, length-at)})
		for p, x := range origin {
			s.origins = append(s.origins, s.seen[p]+x+float64(position+at)*direction[p])
		}
	}
	s.logs = slices.Grow(s.logs, length)[:start+length]
	return s.logs[start:]
}

func (s *sheet) sum(ctx context.Context, t *terms) (subtotal, error) {
	s.direction = t.direction
	s.errors = slices.Grow(s.errors[:0], len(s.logs))[:len(s.logs)]
	clear(s.errors)
	s.prepareLanes(min(fitLanes, len(s.segments)))
	s.turnSize = min(turnPoints, divideUp(len(s.logs), 2*fitLanes))
	if err := s.fitter.Run(ctx, s); err != nil {
		return subtotal{}, err
	}
	for _, d := range s.doubts {
		if err := s.settle(ctx, d, t); err != nil {
			return subtotal{}, err
		}
	}
	level := -math.MaxFloat64
	for _, x := range s.logs {
		if x > level {
			level = x
		}
	}
	vec.ExpTilted(s.logs, s.logs, s.errors, level, 0, 0)
	return subtotal{level, vec.Sum(s.logs), vec.Dot(s.logs, s.errors)}, nil
}

// prepareLanes leaves no trace of earlier sheets, which depend on the executor.
func (s *sheet) prepareLanes(lanes int) {
	if parameters := len(s.seen); len(s.walkers) != lanes {
		s.fitter, s.walkers = softmax.NewFitter(s.problem.model, lanes, fitTolerance), make([]walker, lanes)
		differences, weights := make([][memory]float64, lanes*parameters), make([]float64, 2*lanes*parameters)
		for i := range s.walkers {
			w := &s.walkers[i]
			w.differences, w.middle, w.slope = differences[i*parameters:][:parameters], weights[2*i*parameters:][:parameters], weights[(2*i+1)*parameters:][:parameters]
		}
	}
	for i := range s.walkers {
		s.walkers[i].segment, s.walkers[i].last, s.walkers[i].step = 0, 0, 0
	}
}

// Start implements softmax.Source.
func (s *sheet) Start(slot int, statistic, weights []float64) bool {
	w := &s.walkers[slot]
	for {
		if w.at += w.step; (w.step == 0 || uint(w.at) >= uint(s.segments[w.segment].length)) && !s.turn(w) {
			return false
		}
		if s.logs[s.segments[w.segment].start+w.at] >= -math.MaxFloat64 {
			break
		}
		w.keep(min(w.known, 1)) // No labels give this statistic, and the gap spoils the differences.
	}
	origin, at := s.origins[w.segment*len(statistic):][:len(statistic)], float64(w.at)
	for p := range statistic {
		d := &w.differences[p]
		statistic[p], weights[p] = origin[p]+at*s.direction[p], d[0]+d[1]+(d[2]+d[3])+(d[4]+d[5])
	}
	return true
}

// keep forgets all but the given number of differences.
func (w *walker) keep(known int) {
	w.known = known
	for p := range w.differences {
		clear(w.differences[p][known:])
	}
}

// turn moves a walker that has reached an end to the other half of its
// segment or to its next one, and reports whether there was any.
func (s *sheet) turn(w *walker) bool {
	if w.step == 1 && s.segments[w.segment].length > 2 {
		w.at, w.step = (s.segments[w.segment].length-1)/2-1, -1
		for p := range w.differences {
			w.differences[p] = [memory]float64{w.middle[p], -w.slope[p]}
		}
		w.known = 1
		return true
	}
	if w.segment++; w.segment >= w.last {
		if s.taken == len(s.segments) {
			return false
		}
		w.segment, w.finite = s.taken, false
		for points := 0; points < s.turnSize && s.taken < len(s.segments); s.taken++ {
			points += s.segments[s.taken].length
		}
		w.last = s.taken
	}
	if !w.finite {
		clear(w.middle)
	}
	for p := range w.differences {
		w.differences[p], w.slope[p] = [memory]float64{w.middle[p]}, 0
	}
	w.at, w.step, w.known = (s.segments[w.segment].length-1)/2, 1, 0
	return true
}

// Finish implements softmax.Source.
func (s *sheet) Finish(slot int, result *softmax.Result) {
	w := &s.walkers[slot]
	current := &s.segments[w.segment]
	if result.Error <= s.trusted && (s.tame || result.Interior) {
		s.logs[current.start+w.at] += result.Value
		s.errors[current.start+w.at] = result.Error
	} else {
		s.doubts = append(s.doubts, doubt{w.segment, w.at})
	}

	if w.known == 0 {
		copy(w.middle, result.Weights)
		w.finite = result.Interior
	}
	for p, weight := range result.Weights {
		d := &w.differences[p]
		d[0], weight = weight, weight-d[0]
		d[1], weight = weight, weight-d[1]
		d[2], weight = weight, weight-d[2]
		d[3], weight = weight, weight-d[3]
		d[4], d[5] = weight, weight-d[4]
	}
	switch {
	case !result.Interior: // Weights on their way to infinity follow no curve.
		w.keep(1)
	case w.known < memory:
		if w.keep(w.known + 1); w.known == 2 && w.step == 1 {
			for p := range w.slope {
				w.slope[p] = w.differences[p][1]
			}
		}
	}
}

// settle finds a doubtful term in multiple precision.
func (s *sheet) settle(ctx context.Context, d doubt, t *terms) error {
	p, current := s.problem, s.segments[d.segment]
	whole, err := p.whole()
	if err != nil {
		return err
	}
	if s.precise == nil {
		s.precise = newPreciseFitter(whole, p.group.Counts, p.group.Classes)
	}
	statistic := make([]big.Int, len(s.seen))
	if p.group.Lattice != nil {
		for i := range statistic {
			statistic[i].SetInt64(int64(s.origins[d.segment*len(statistic)+i] + float64(d.at)*s.direction[i]))
		}
	} else {
		tally, dimension := t.tally(current.id, current.position+d.at), p.model.Dimension
		for i, count := range p.seen {
			tally[i] += count
		}
		var term big.Int
		for i := range statistic {
			for cell, row := range whole {
				term.SetInt64(tally[(1+i/dimension)*len(whole)+cell])
				statistic[i].Add(&statistic[i], term.Mul(&term, row[i%dimension]))
			}
		}
	}
	value, err := s.precise.supremum(ctx, statistic)
	s.logs[current.start+d.at] += value
	s.errors[current.start+d.at] = preciseTolerance + 4*epsilon*math.Abs(value)
	return err
}
