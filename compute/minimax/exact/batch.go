package exact

import (
	"cmp"
	"context"
	"math"
	"math/big"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// A batch holds about batchSeconds of fitting, which keeps the vector lanes
	// full, and at most about batchPoints statistics.
	batchSeconds = 3e-3
	batchPoints  = 1 << 15
	// segmentPoints is the length into which long lines are cut, so that every lane has work.
	segmentPoints = 192
	// maxRunLength is how many adjacent statistics a lane takes before it asks for
	// more. Each fit starts from the last, so longer runs need fewer Newton steps.
	maxRunLength = 96
	// fitLanes is the number of statistics that are fitted at once.
	fitLanes = 128
	// fitTolerance is the error allowed in the log of a term.
	fitTolerance = 1e-11
	// maxFitError is the most error that a term may keep, however little it weighs.
	maxFitError = 1e-8
)

// A batch is one worker's share of the sum. A counting method writes lines of
// evenly spaced statistics into it, each with the number c(s) of its label
// sequences. The batch then finds the best likelihood of each, and adds up the terms.
type batch struct {
	problem *problem
	// logs holds ln c(s) for each statistic, and once all are fitted the log of its term.
	// suprema and errors hold the fits and their errors, and terms is scratch.
	logs, suprema, errors, terms []float64
	segments                     []segment
	// origins holds the first statistic of each segment.
	origins []float64
	// seen is the statistic of the labels already known.
	seen      []float64
	convolver convolver

	fitter     *softmax.Fitter
	predictors []predictor
	// starts and step are the origins and the lines' direction, in the fitter's coordinates.
	starts, step []float64
	// The lanes have taken this many segments, at least runLength statistics at a time.
	taken, runLength int
	// scale is the ratio of the rows' scales, from findScale.
	scale float64
	// trusted is the error up to which a fit in float64 is kept. The mean error of the batch is held to it too.
	trusted float64
	refits  []refit
	precise *softmax.PreciseFitter
}

// A segment is part of the line id, from position on. Its statistics start at logs[start].
type segment struct{ id, position, start, length int }

func (s segment) middle() int { return (s.length - 1) / 2 }

// A refit is a statistic whose fit may have to be repeated in multiple precision.
type refit struct {
	segment, at int
	logCount    float64
	// optional is true if the fit is within maxFitError.
	optional bool
}

func newBatch(p *problem) *batch {
	return &batch{problem: p, scale: p.scale(), trusted: 4e-10 + 100*epsilon*float64(p.group.Rounds()), seen: make([]float64, p.model.Parameters())}
}

// reset empties the batch.
func (b *batch) reset() {
	b.logs, b.segments, b.origins, b.refits, b.taken = b.logs[:0], b.segments[:0], b.origins[:0], b.refits[:0], 0
	clear(b.seen)
	m := &b.problem.model
	for i, count := range b.problem.seen {
		if class := i / len(m.Counts); class > 0 {
			vec.Axpy(b.seen[(class-1)*m.Dimension:][:m.Dimension], float64(count), m.Row(i%len(m.Counts)))
		}
	}
}

// line adds length points of the line id, from position on, and returns the
// place for their log counts. The line's position 0 has the statistic origin.
func (b *batch) line(id, position, length int, origin, direction []float64) []float64 {
	start := len(b.logs)
	size := divideUp(length, divideUp(length, segmentPoints))
	for at := 0; at < length; at += size {
		b.segments = append(b.segments, segment{id, position + at, start + at, min(size, length-at)})
		for p, x := range origin {
			b.origins = append(b.origins, b.seen[p]+x+float64(position+at)*direction[p])
		}
	}
	b.logs = slices.Grow(b.logs, length)[:start+length]
	return b.logs[start:]
}

// sum fits the statistics and adds up their terms.
func (b *batch) sum(ctx context.Context, t *terms) (subtotal, error) {
	total, err := b.fit(ctx, t.direction)
	if err != nil || len(b.refits) == 0 {
		return total, err
	}
	for _, r := range b.refits {
		if err := b.refit(ctx, r, t); err != nil {
			return subtotal{}, err
		}
	}
	return b.total(), nil
}

// fit finds every term in float64. It leaves in refits those to find again: all past
// maxFitError, and the fewest others that bring the batch's mean error down to trusted.
func (b *batch) fit(ctx context.Context, direction []float64) (subtotal, error) {
	b.starts, b.step = b.problem.inFeatures(b.starts, b.origins), b.problem.inFeatures(b.step, direction)
	b.suprema, b.errors = vec.Resized(b.suprema, len(b.logs)), vec.Resized(b.errors, len(b.logs))
	clear(b.suprema)
	clear(b.errors)
	b.prepareLanes(min(fitLanes, len(b.segments)))
	b.runLength = min(maxRunLength, divideUp(len(b.logs), 2*fitLanes))
	if err := b.fitter.Run(ctx, b); err != nil {
		return subtotal{}, err
	}
	vec.Add(b.logs, b.logs, b.suprema)
	total := b.total()
	errorOf := func(r refit) float64 {
		if point := b.segments[r.segment].start + r.at; r.optional {
			return b.terms[point] * b.errors[point]
		}
		return math.Inf(1)
	}
	slices.SortStableFunc(b.refits, func(x, y refit) int { return cmp.Compare(errorOf(y), errorOf(x)) })
	excess := total.error - b.trusted*total.sum
	for i, r := range b.refits {
		if !r.optional {
			continue
		}
		if excess <= 0 {
			b.refits = b.refits[:i]
			break
		}
		excess -= errorOf(r)
	}
	return total, nil
}

// total adds up the terms, and their errors.
func (b *batch) total() subtotal {
	level := -math.MaxFloat64
	for _, x := range b.logs {
		if x > level {
			level = x
		}
	}
	b.terms = vec.Resized(b.terms, len(b.logs))
	vec.ExpTilted(b.terms, b.logs, b.errors, level, 0, 0)
	return subtotal{level, vec.Sum(b.terms), vec.Dot(b.terms, b.errors)}
}

// refit finds a term again, in multiple precision.
func (b *batch) refit(ctx context.Context, r refit, t *terms) error {
	p, current := b.problem, b.segments[r.segment]
	if p.group.Penalty > 0 {
		return compute.Limitf("an exact sum cannot settle so small an a beside rows of such different scales; raise a or rescale the features")
	}
	whole, err := p.whole()
	if err != nil {
		return err
	}
	if b.precise == nil {
		b.precise = softmax.NewPreciseFitter(whole, p.group.Counts, p.group.Classes)
	}
	statistic := make([]big.Int, len(b.seen))
	if p.group.Lattice != nil {
		for i := range statistic {
			statistic[i].SetInt64(int64(b.origins[r.segment*len(statistic)+i] + float64(r.at)*t.direction[i]))
		}
	} else {
		labels, dimension := t.labels(current.id, current.position+r.at), p.model.Dimension
		for i, count := range p.seen {
			labels[i] += count
		}
		var term big.Int
		for i := range statistic {
			for cell, row := range whole {
				term.SetInt64(labels[(1+i/dimension)*len(whole)+cell])
				statistic[i].Add(&statistic[i], term.Mul(&term, row[i%dimension]))
			}
		}
	}
	value, err := b.precise.Supremum(ctx, statistic)
	b.logs[current.start+r.at] = r.logCount + value
	b.errors[current.start+r.at] = softmax.PreciseTolerance + 4*epsilon*math.Abs(value)
	return err
}
