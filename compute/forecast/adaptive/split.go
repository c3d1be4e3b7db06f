package adaptive

import (
	"math/bits"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// treeRate is the share of a Newton step that a tree takes.
	treeRate = 0.15
	// leafRidge is the prior precision of a leaf's value.
	leafRidge = 1.5 * gradientUnit
	// leastSplit is the least rise in twice the log likelihood, for each logit, that a
	// split must give.
	leastSplit = 1 * gradientUnit

	// A gradient counts in parts of 1/gradientUnit. With rows that weigh at most
	// heaviestShare, a window's sums fit in 32 bits.
	gradientUnit = 1 << 14
	// consultedLogits is the most logits on which a cut is chosen.
	consultedLogits = 2
	// together is how many inputs' histograms are filled in one pass over the rows.
	together = 2
)

// A gradient packs the first derivative of a log likelihood, in its upper half, with
// the negated second, so that one addition sums both.
type gradient int64

func newGradient(slope, curvature float32) gradient {
	return gradient(slope*gradientUnit)<<32 + gradient(curvature*gradientUnit+0.5)
}

// step returns the constant that is best to add to the logit, by Newton's method.
func (g gradient) step() float32 { return float32(int32(g>>32)) / (float32(int32(g)) + leafRidge) }

// worth returns twice what the step would add to the log likelihood.
func (g gradient) worth() float32 { return float32(int32(g>>32)) * g.step() }

// treeScratch is the working space for growing a tree.
type treeScratch struct {
	nodes []uint8
	odds  []float64
	rows  []uint16
	// gradients has a column for each logit, and gathered the same for a node's rows.
	gradients, gathered []gradient
	histograms          [together][bins]gradient

	tree   *tree
	values []float32
	window *window
	seed   uint64
	_      padding
}

// fit grows a tree by one Newton step on the window, whose logits are its fits plus a
// share of its offsets. It adds the tree's values to the fits.
func (s *treeScratch) fit(t *tree, values []float32, w *window, seed uint64, offsetShare float64) {
	logits, count := len(values)/leaves, len(w.Weights)
	s.tree, s.values, s.window, s.seed = t, values, w, compute.Subseed(1, seed)
	s.odds, s.gradients, s.rows = resized(s.odds, len(w.Fits)), resized(s.gradients, len(w.Fits)), resized(s.rows, count)
	for i, fit := range w.Fits {
		s.odds[i] = offsetShare*float64(w.Offsets[i]) + float64(fit)
	}
	vec.Exp(s.odds, s.odds)
	for row, weight := range w.Weights {
		odds, total := s.odds[row*logits:][:logits], 1.0
		if logits > 1 {
			total = 1e-300
		}
		for _, x := range odds {
			total += x
		}
		for logit, x := range odds {
			p := float32(x / total)
			s.gradients[logit*count+row] = newGradient(weight*(w.Targets[row*logits+logit]-p), weight*p*(1-p))
		}
		s.rows[row] = uint16(row)
	}
	*t = tree{}
	s.split(1, s.rows)
	s.tree, s.values, s.window = nil, nil, nil
}

// split grows the tree below a node, which holds some rows.
func (s *treeScratch) split(node int, rows []uint16) {
	t, logits := s.tree, len(s.values)/leaves
	var buffer [mostTreeClasses]gradient
	var squares [mostTreeClasses]float32
	totals := buffer[:logits]
	s.gathered = resized(s.gathered, len(rows)*logits)
	for logit := range totals {
		from, to := s.gradients[logit*len(s.window.Weights):], s.gathered[logit*len(rows):][:len(rows)]
		total, square := gradient(0), int64(0)
		for i, row := range rows {
			to[i] = from[row]
			total, square = total+to[i], square+int64(to[i]>>32)*int64(to[i]>>32)
		}
		totals[logit], squares[logit] = total, float32(square)
	}
	if node < leaves && len(rows) > 3 && s.findCut(node, rows, totals, squares[:logits]) {
		column, cut, left := s.window.Bins[t.Inputs[node]], t.Cuts[node], 0
		for i, row := range rows {
			rows[i], rows[left] = rows[left], row
			left += int(1 - above(column[row], cut))
		}
		s.split(2*node, rows[:left])
		s.split(2*node+1, rows[left:])
		return
	}
	for ; node < leaves; node *= 2 {
		t.Cuts[node] = bins
	}
	for logit, total := range totals {
		value := treeRate * min(max(total.step(), -4), 4)
		s.values[(node-leaves)*logits+logit] = value
		for _, row := range rows {
			s.window.Fits[int(row)*logits+logit] += value
		}
	}
}

// findCut gives a node the best cut in a random half of the inputs, and reports whether
// that is worth making. Only the logits with the largest sums of squared slopes are
// consulted, as the others are nearly right on these rows.
func (s *treeScratch) findCut(node int, rows []uint16, totals []gradient, squares []float32) (found bool) {
	var chosen [consultedLogits]int
	consulted, needed := chosen[:min(len(totals), consultedLogits)], float32(0)
	for i := range consulted {
		logit := slices.Index(squares, slices.Max(squares))
		consulted[i], squares[logit], needed = logit, -1, needed+totals[logit].worth()+leastSplit
	}
	var buffer [DenseColumns]uint8
	inputs := buffer[:len(s.window.Bins)]
	for i := range inputs {
		s.seed = s.seed*6364136223846793005 + 1442695040888963407
		j := s.seed >> 32 * uint64(i+1) >> 32
		inputs[i], inputs[j] = inputs[j], uint8(i)
	}
	for at := 0; at < len(inputs)/2; at += together {
		tried := buffer[at:][:together]
		// worths has the worth of a cut above each bin, and used a bit for each bin that holds a row.
		var worths [together][bins]float32
		var used [together]uint64
		for _, logit := range consulted {
			total := totals[logit]
			used = s.fill(tried, rows, s.gathered[logit*len(rows):])
			for i := range together {
				left, histogram, worth := gradient(0), &s.histograms[i], &worths[i]
				for rest := used[i]; rest != 0; rest &= rest - 1 {
					bin := bits.TrailingZeros64(rest) % bins
					left, histogram[bin] = left+histogram[bin], 0
					worth[bin] += left.worth() + (total - left).worth()
				}
			}
		}
		for i, rest := range used {
			for rest&(rest-1) != 0 {
				bin := bits.TrailingZeros64(rest) % bins
				if rest &= rest - 1; worths[i][bin] > needed {
					needed, found = worths[i][bin], true
					s.tree.Inputs[node], s.tree.Cuts[node] = tried[i], uint8((bin+bits.TrailingZeros64(rest)-1)/2)
				}
			}
		}
	}
	return found
}

// fill adds the rows' gradients to the histograms of two inputs, and returns a bit
// for each bin used.
func (s *treeScratch) fill(inputs []uint8, rows []uint16, gradients []gradient) [together]uint64 {
	first := s.window.Bins[inputs[0]]
	second, histograms := s.window.Bins[inputs[1]][:len(first)], &s.histograms
	var firstUsed, secondUsed uint64
	for i, g := range gradients[:len(rows)] {
		a, b := first[rows[i]]%bins, second[rows[i]]%bins
		histograms[0][a] += g
		histograms[1][b] += g
		firstUsed, secondUsed = firstUsed|1<<a, secondUsed|1<<b
	}
	return [together]uint64{firstUsed, secondUsed}
}
