package exact

import (
	"cmp"
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// plainRounds is the most rounds whose counts fit a float64 as they are.
	plainRounds = 1020
	// tileOutputs is the number of outputs that share a range of taps.
	tileOutputs = 32
	// maxSag is how far below its tangent a block's envelope may fall, in nats.
	// With the negligible terms it stays clear of underflow.
	maxSag = 600
)

// A binomial is the kernel C(rounds, k).
type binomial struct {
	rounds int
	logs   []float64
	// plain holds the coefficients themselves, if the results will fit a float64.
	plain []float64
}

func newBinomial(rounds int, resultRounds int64) *binomial {
	b := &binomial{rounds: rounds, logs: logBinomials(rounds)}
	if resultRounds <= plainRounds {
		b.plain = make([]float64, rounds+1)
		vec.Exp(b.plain, b.logs)
	}
	return b
}

// A convolver convolves log counts with a binomial. Its fields are scratch space.
type convolver struct {
	inputs, taps, hull, envelope, ramp []float64
	corners, peaks                     []int
}

// convolve sets out[o] = ln Σ_k C(rounds, k) · exp(in[first+o−k]). Entries of in may be −Inf.
//
// Counts span 2^rounds, and the small ones matter as much as the large. So a
// block of outputs is tilted by the slope of their concave envelope, which
// brings it into range, and terms negligible beside that envelope are skipped.
// The envelope is at most exp(−sup_w log likelihood), so what is skipped is
// negligible in the Shtarkov sum even where a count is far below it.
func (c *convolver) convolve(out, in []float64, first int, b *binomial) {
	low, high := max(first-b.rounds, 0), min(first+len(out), len(in))
	for low < high && math.IsInf(in[low], -1) {
		low++
	}
	for low < high && math.IsInf(in[high-1], -1) {
		high--
	}
	from, to := min(max(low-first, 0), len(out)), min(high+b.rounds-first, len(out))
	if low >= high || from >= to {
		vec.Fill(out, math.Inf(-1))
		return
	}
	vec.Fill(out[:from], math.Inf(-1))
	vec.Fill(out[to:], math.Inf(-1))
	out, in, first = out[from:to], in[low:high], first+from-low
	if b.plain != nil {
		c.convolvePlain(out, in, first, b)
		return
	}
	c.findEnvelope(in, first, len(out), b.logs)
	for done := 0; done < len(out); {
		done += c.convolveBlock(out[done:], in, first+done, c.envelope[done:], c.peaks[done:], b)
	}
}

func (c *convolver) convolvePlain(out, in []float64, first int, b *binomial) {
	c.inputs = vec.Resized(c.inputs, len(in)+2*tileOutputs)
	clear(c.inputs[:tileOutputs])
	clear(c.inputs[tileOutputs+len(in):])
	vec.Exp(c.inputs[tileOutputs:][:len(in)], in)
	for at := 0; at < len(out); at += tileOutputs {
		tile, o := out[at:min(at+tileOutputs, len(out))], first+at
		least, most := max(o-len(in)+1, 0), min(o+len(tile)-1, b.rounds)
		correlate(tile, b.plain[b.rounds-most:b.rounds-least+1], c.inputs[tileOutputs+o-most:])
	}
	vec.Log(out, out)
}

// correlate sets out[o] = Σ_k taps[k] · in[o+k].
func correlate(out, taps, in []float64) {
	vec.MatMul(vec.Dense(out, 1, len(out)), vec.Dense(taps, 1, len(taps)), vec.Matrix{Data: in, Rows: len(taps), Cols: len(out), Stride: 1})
}

// findEnvelope sets hull to the concave hull of in and, for each output,
// envelope to its largest term under the hull and peaks to that term's tap.
func (c *convolver) findEnvelope(in []float64, first, outputs int, logs []float64) {
	corners := c.corners[:0]
	for i, x := range in {
		if math.IsInf(x, -1) {
			continue
		}
		for n := len(corners); n >= 2; n-- {
			a, b := corners[n-2], corners[n-1]
			if (in[b]-in[a])*float64(i-b) > (x-in[b])*float64(b-a) {
				break
			}
			corners = corners[:n-1]
		}
		corners = append(corners, i)
	}
	hull := vec.Resized(c.hull, len(in))
	copy(hull, in)
	for n, b := range corners[1:] {
		for a, i := corners[n], corners[n]+1; i < b; i++ {
			hull[i] = in[a] + (in[b]-in[a])*float64(i-a)/float64(b-a)
		}
	}
	c.corners, c.hull, c.envelope, c.peaks = corners, hull, vec.Resized(c.envelope, outputs), vec.Resized(c.peaks, outputs)

	k := 0
	for at := range outputs {
		o := first + at
		k = max(k, o-len(in)+1)
		best := hull[o-k] + logs[k]
		for most := min(o, len(logs)-1); k < most && hull[o-k-1]+logs[k+1] >= best; k++ {
			best = hull[o-k-1] + logs[k+1]
		}
		c.envelope[at], c.peaks[at] = best, k
	}
}

// edge returns the last tap that matters to output o, going from peak towards end.
func (c *convolver) edge(o, peak, end int, logs []float64) int {
	floor := c.hull[o-peak] + logs[peak] + negligible
	for peak != end {
		middle := end + (peak-end)/2
		if c.hull[o-middle]+logs[middle] >= floor {
			peak = middle
		} else {
			end = middle + cmp.Compare(peak, end)
		}
	}
	return peak
}

// convolveBlock computes as many outputs as one tilt serves, and returns their number.
func (c *convolver) convolveBlock(out, in []float64, first int, envelope []float64, peaks []int, b *binomial) int {
	peak, centre := peaks[0], first-peaks[0]
	// This slope is a tangent of both the hull and the kernel at the first output's peak.
	slope := math.Inf(-1)
	if centre+1 < len(in) {
		slope = c.hull[centre+1] - c.hull[centre]
	}
	if peak < b.rounds {
		slope = max(slope, b.logs[peak+1]-b.logs[peak])
	}
	if math.IsInf(slope, -1) { // The last output has one term, which any tilt serves.
		slope = 0
	}
	size := 1
	for size < len(out) && envelope[0]+slope*float64(size)-envelope[size] < maxSag {
		size++
	}
	out = out[:size]
	leastTap := func(at int) int { return c.edge(first+at, peaks[at], max(first+at-len(in)+1, 0), b.logs) }
	mostTap := func(at int) int { return c.edge(first+at, peaks[at], min(first+at, b.rounds), b.logs) }
	least, most := leastTap(0), mostTap(size-1)
	low, high := first-mostTap(0), first+size-leastTap(size-1)

	for len(c.ramp) < max(most-least+1, high-low, size) {
		c.ramp = append(c.ramp, float64(len(c.ramp)))
	}
	c.taps, c.inputs = vec.Resized(c.taps, most-least+1), vec.Resized(c.inputs, high-low+2*tileOutputs)
	// The taps are stored from most down to least, which the kernel's symmetry gives for free.
	vec.ExpTilted(c.taps, b.logs[b.rounds-most:], c.ramp, b.logs[peak], -slope, float64(peak-most))
	clear(c.inputs[:tileOutputs])
	clear(c.inputs[tileOutputs+high-low:])
	vec.ExpTilted(c.inputs[tileOutputs:][:high-low], in[low:], c.ramp, c.hull[centre], slope, float64(low-centre))
	for at := 0; at < size; at += tileOutputs {
		tile, o := out[at:min(at+tileOutputs, size)], first+at
		from := max(leastTap(at), least, o-high+1)
		to := min(mostTap(at+len(tile)-1), most, o+len(tile)-1-low)
		correlate(tile, c.taps[most-to:most-from+1], c.inputs[tileOutputs+o-to-low:])
	}
	vec.LogTilted(out, c.ramp, envelope[0], slope)
	return size
}
