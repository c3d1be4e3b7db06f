package exact

import (
	"cmp"
	"context"
	"math"
	"math/big"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// A sheet has about sheetSeconds of fitting, enough to keep the lanes full,
	// and about sheetPoints points at most.
	sheetSeconds = 3e-3
	sheetPoints  = 1 << 15
	// segmentPoints cuts long lines, so that a sheet has work for every lane.
	segmentPoints = 192
	// turnPoints is what a lane takes at once on a full sheet, so that it stays among neighbours.
	turnPoints = 48
	fitLanes   = 128
	// fitTolerance is the error allowed in the log of a term.
	fitTolerance = 1e-11
	// maxFitError is the most error that a term may keep, however little it weighs.
	maxFitError = 1e-8
)

// A sheet holds lines of evenly spaced statistics, and sums their terms.
type sheet struct {
	problem *problem
	// logs holds ln c(s) for each point, and in the end the log of its term.
	logs, errors, terms []float64
	segments            []segment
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
	scale           float64
	// trusted is the error up to which a fit in float64 is kept, and the most that a sheet has.
	trusted float64
	doubts  []doubt
	precise *preciseFitter
}

// A segment is part of the line id, from position on. Its points start at logs[start].
type segment struct{ id, position, start, length int }

// A doubt is a point of a segment whose fit may have to be repeated in multiple precision.
type doubt struct {
	segment, at int
	logCount    float64
	// sound is true if the fit is only less accurate than most.
	sound bool
}

func newSheet(p *problem) *sheet {
	return &sheet{problem: p, scale: p.scale(), trusted: 4e-10 + 100*epsilon*float64(p.group.Rounds()), seen: make([]float64, p.model.Parameters())}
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
	total, err := s.fit(ctx, t.direction)
	if err != nil || len(s.doubts) == 0 {
		return total, err
	}
	for _, d := range s.doubts {
		if err := s.settle(ctx, d, t); err != nil {
			return subtotal{}, err
		}
	}
	return s.total(), nil
}

// fit finds every term in float64. It leaves in doubts those that need more:
// the unsound ones, and the fewest others that bring the sheet's error in bounds.
func (s *sheet) fit(ctx context.Context, direction []float64) (subtotal, error) {
	s.direction = direction
	s.errors = vec.Resized(s.errors, len(s.logs))
	clear(s.errors)
	s.prepareLanes(min(fitLanes, len(s.segments)))
	s.turnSize = min(turnPoints, divideUp(len(s.logs), 2*fitLanes))
	if err := s.fitter.Run(ctx, s); err != nil {
		return subtotal{}, err
	}
	total := s.total()
	harm := func(d doubt) float64 {
		if point := s.segments[d.segment].start + d.at; d.sound {
			return s.terms[point] * s.errors[point]
		}
		return math.Inf(1)
	}
	slices.SortStableFunc(s.doubts, func(a, b doubt) int { return cmp.Compare(harm(b), harm(a)) })
	excess := total.slack - s.trusted*total.sum
	for i, d := range s.doubts {
		if !d.sound {
			continue
		}
		if excess <= 0 {
			s.doubts = s.doubts[:i]
			break
		}
		excess -= harm(d)
	}
	return total, nil
}

func (s *sheet) total() subtotal {
	level := -math.MaxFloat64
	for _, x := range s.logs {
		if x > level {
			level = x
		}
	}
	s.terms = vec.Resized(s.terms, len(s.logs))
	vec.ExpTilted(s.terms, s.logs, s.errors, level, 0, 0)
	return subtotal{level, vec.Sum(s.terms), vec.Dot(s.terms, s.errors)}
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
	s.logs[current.start+d.at] = d.logCount + value
	s.errors[current.start+d.at] = preciseTolerance + 4*epsilon*math.Abs(value)
	return err
}
