package exact

import (
	"math"

	"github.com/regretd/regretd/compute/softmax"
)

// memory is the number of earlier weights from which the next are extrapolated.
const memory = 6

// A walker is the state of one lane of a sheet. It walks a segment from its
// middle to one end and then to the other, so it meets the boundary last.
// Extrapolated weights are mostly so close that one evaluation settles a term.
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
		clear(w.slope)
	}
	for p := range w.differences {
		w.differences[p] = [memory]float64{w.middle[p]}
	}
	w.at, w.step, w.known = (s.segments[w.segment].length-1)/2, 1, 0
	return true
}

// Finish implements softmax.Source.
func (s *sheet) Finish(slot int, result *softmax.Result) {
	w := &s.walkers[slot]
	point := s.segments[w.segment].start + w.at
	estimate := result.Error
	if !result.Interior {
		// No likelihood is above 1, which settles complete separation at any scale.
		hidden := max(-result.Value, 0)
		if s.scale <= maxScale {
			hidden = min(hidden, result.Stall*s.scale)
		}
		estimate += hidden
	}
	if estimate > s.trusted {
		s.doubts = append(s.doubts, doubt{w.segment, w.at, s.logs[point], estimate < maxFitError})
		if estimate >= maxFitError {
			estimate = 0 // It will be settled.
		}
	}
	s.logs[point] += result.Value
	s.errors[point] = estimate
	w.record(result)
}

// record extends the differences by a fit's weights.
func (w *walker) record(result *softmax.Result) {
	for p, weight := range result.Weights {
		d := &w.differences[p]
		d[0], weight = weight, weight-d[0]
		d[1], weight = weight, weight-d[1]
		d[2], weight = weight, weight-d[2]
		d[3], weight = weight, weight-d[3]
		d[4], d[5] = weight, weight-d[4]
	}
	if w.known == 0 {
		copy(w.middle, result.Weights)
		w.finite = result.Interior
	}
	if !result.Interior { // Weights on their way to infinity follow no curve.
		w.keep(1)
		return
	}
	if w.known == memory {
		return
	}
	w.keep(w.known + 1)
	for p := range w.slope {
		if w.known == 1 { // The last segment's slope is a fair guess at this one's.
			w.differences[p][1] = w.slope[p]
		} else if w.known == 2 && w.step == 1 {
			w.slope[p] = w.differences[p][1]
		}
	}
}
