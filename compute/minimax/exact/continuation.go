package exact

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/softmax"
)

// differenceOrder is the number of earlier fits from which the next weights are extrapolated.
const differenceOrder = 6

// A predictor chooses the starting weights of one vector lane, by numerical
// continuation. The best weights change smoothly along a line of statistics, so
// a polynomial through the last few is mostly so close that one Newton step
// confirms it. A lane goes from the middle of a segment to one end and then to
// the other, since the weights run off to infinity at the ends.
type predictor struct {
	// The lane is at place at of a segment, and moves by step: 1, then −1, and 0
	// before it starts. Its run of segments ends before last.
	segment, last, at, step int
	// counts is the segment's part of the batch's logs, which begins at start. Lanes
	// work far apart, so reading it misses the cache: they do so only if it has gaps.
	counts []float64
	start  int
	gaps   bool
	// differences holds, for each parameter, the latest weight and its backward
	// differences, of which known are in use.
	differences [][differenceOrder]float64
	known       int
	// middle holds the weights at the middle of the segment, slope their change
	// from there, and next a guess at those in the middle of the next segment.
	middle, slope, next []float64
}

// prepareLanes resets the lanes. Which batches a worker had before depends on
// the executor, so nothing of them may be left to change the digits.
func (b *batch) prepareLanes(lanes int) {
	if parameters := len(b.seen); len(b.predictors) != lanes {
		b.fitter, b.predictors = b.problem.newFitter(lanes), make([]predictor, lanes)
		differences, weights := make([][differenceOrder]float64, lanes*parameters), make([]float64, 3*lanes*parameters)
		for i := range b.predictors {
			lane := &b.predictors[i]
			own := weights[3*i*parameters:]
			lane.differences = differences[i*parameters:][:parameters]
			lane.middle, lane.slope, lane.next = own[:parameters], own[parameters:][:parameters], own[2*parameters:][:parameters]
		}
	}
	for i := range b.predictors {
		b.predictors[i].segment, b.predictors[i].last, b.predictors[i].step = 0, 0, 0
	}
}

// Start implements softmax.Source.
func (b *batch) Start(slot int, statistic, weights []float64) bool {
	lane := &b.predictors[slot]
	for {
		if lane.at += lane.step; (lane.step == 0 || uint(lane.at) >= uint(len(lane.counts))) && !b.advance(lane) {
			return false
		}
		if !lane.gaps || !math.IsInf(lane.counts[lane.at], -1) {
			break
		}
		lane.keep(min(lane.known, 1)) // No labels give this statistic, and the gap spoils the differences.
	}
	origin, at := b.starts[lane.segment*len(statistic):][:len(statistic)], float64(lane.at)
	for p := range statistic {
		d := &lane.differences[p]
		statistic[p], weights[p] = origin[p]+at*b.step[p], d[0]+d[1]+(d[2]+d[3])+(d[4]+d[5])
	}
	return true
}

// keep forgets all but the given number of differences.
func (lane *predictor) keep(known int) {
	lane.known = known
	for p := range lane.differences {
		for i, d := known, &lane.differences[p]; i < differenceOrder; i++ { // This is quicker than a call to clear.
			d[i] = 0
		}
	}
}

// advance moves a lane that has reached an end to the other half of its
// segment or to its next one, and reports whether there was any.
func (b *batch) advance(lane *predictor) bool {
	if lane.step == 1 && b.segments[lane.segment].length > 2 {
		lane.at, lane.step = b.segments[lane.segment].middle()-1, -1
		for p := range lane.differences {
			lane.differences[p] = [differenceOrder]float64{lane.middle[p], -lane.slope[p]}
		}
		lane.known = 1
		return true
	}
	if lane.segment++; lane.segment >= lane.last {
		if b.taken == len(b.segments) {
			return false
		}
		lane.segment = b.taken
		clear(lane.next)
		for points := 0; points < b.runLength && b.taken < len(b.segments); b.taken++ {
			points += b.segments[b.taken].length
		}
		lane.last = b.taken
	}
	for p := range lane.differences {
		lane.differences[p] = [differenceOrder]float64{lane.next[p]}
	}
	s := b.segments[lane.segment]
	lane.counts, lane.start = b.logs[s.start:][:s.length], s.start
	lane.at, lane.step, lane.known, lane.gaps = s.middle(), 1, 0, slices.Contains(lane.counts, math.Inf(-1))
	return true
}

// Finish implements softmax.Source.
func (b *batch) Finish(slot int, result *softmax.Result) {
	lane := &b.predictors[slot]
	point := lane.start + lane.at
	estimate := result.Error
	if !result.Interior {
		// The fit may have stalled short of the supremum. No likelihood is above 1,
		// which bounds the shortfall, and settles complete separation at any scale.
		shortfall := max(-result.Value, 0)
		if b.scale <= maxScale {
			shortfall = min(shortfall, result.Stall*b.scale)
		}
		estimate += shortfall
	}
	if estimate > b.trusted {
		b.refits = append(b.refits, refit{lane.segment, lane.at, b.logs[point], estimate < maxFitError})
		if estimate >= maxFitError {
			estimate = 0 // It will be refitted.
		}
	}
	b.suprema[point], b.errors[point] = result.Value, estimate
	if lane.known == 0 {
		b.recordMiddle(lane, result)
	} else {
		lane.record(result)
	}
}

// recordMiddle starts a segment's differences from its first fit. With no curve
// to follow yet, it predicts that fit's neighbours by the tangent.
func (b *batch) recordMiddle(lane *predictor, result *softmax.Result) {
	size := len(lane.middle)
	copy(lane.middle, result.Weights)
	clear(lane.slope)
	clear(lane.next)
	if result.Interior {
		copy(lane.slope, b.step)
		b.fitter.Tangent(lane.slope)
	}
	if following := lane.segment + 1; result.Interior && following < lane.last {
		along := float64(b.segments[following].middle() - lane.at)
		for p := range lane.next {
			lane.next[p] = b.starts[following*size+p] - b.starts[lane.segment*size+p] + along*b.step[p]
		}
		b.fitter.Tangent(lane.next)
		for p, weight := range lane.middle {
			lane.next[p] += weight
		}
	}
	for p, weight := range lane.middle {
		lane.differences[p] = [differenceOrder]float64{weight, lane.slope[p]}
	}
	lane.known = 1
}

// record extends the differences by a fit's weights.
func (lane *predictor) record(result *softmax.Result) {
	for p, weight := range result.Weights {
		d := &lane.differences[p]
		d[0], weight = weight, weight-d[0]
		d[1], weight = weight, weight-d[1]
		d[2], weight = weight, weight-d[2]
		d[3], weight = weight, weight-d[3]
		d[4], d[5] = weight, weight-d[4]
	}
	if !result.Interior { // Weights on their way to infinity follow no curve.
		lane.keep(1)
	} else if lane.known < differenceOrder {
		lane.keep(lane.known + 1)
	}
}
