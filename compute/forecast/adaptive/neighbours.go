package adaptive

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// mostRepeats bounds the outcomes that one remembered row counts.
	mostRepeats = 4096
	// resolution is the steps of a byte in one standard deviation of the most
	// relevant slot, which leaves room for every value.
	resolution = 24
	// blur is added to distances, which rounding leaves uncertain by about as much.
	blur = 2
	// zeroCode is the byte for a value of 0.
	zeroCode = 128
	// voteKinds is the number of tallies: a narrow and a wide kernel.
	voteKinds = 2
)

// neighbours remembers recent distinct rows, as a byte for each dense slot, with
// their outcomes. The rows nearest to a new one vote on its class.
type neighbours struct {
	// Gains turns each dense slot's value into steps of a byte.
	Gains []float64
	Codes vec.CodeBook
	// Counts holds each remembered row's outcomes, class by class.
	Counts []float32
	// Next is the place for the next new row; the oldest gives way.
	Next int
	// Sums has each class's sum of the dense rows, Masses its number of rounds, and
	// Squares the rows' sum of squares. They fade, and give each slot's relevance.
	Sums            [][]float64
	Masses, Squares []float64
	// Repeats is a fading share of the rounds whose rows were already remembered.
	Repeats float64
	Trial   trial
}

// mostNeighbours is the most rows remembered: 512 for each class, within bounds on the
// time to search them and on the memory for their counts.
func mostNeighbours(classes int) int { return min(512*classes, 8192, 1<<18/classes) }

func (n *neighbours) grow(size, classes int) {
	for len(n.Gains) < size {
		n.Gains = append(n.Gains, resolution/2)
	}
	n.Sums, n.Masses, n.Squares = extended(n.Sums, classes), extended(n.Masses, classes), extended(n.Squares, size)
	for class := range n.Sums {
		n.Sums[class] = extended(n.Sums[class], size)
	}
	n.Codes.Widen(size, zeroCode)
}

// search returns a row's code and finds the nearest remembered rows.
func (n *neighbours) search(r *row, buffer *[DenseColumns]byte, nearest *vec.Matches) []byte {
	code, gains := buffer[:n.Codes.Width], n.Gains[:len(r.dense)]
	for slot, value := range r.dense {
		code[slot] = toByte(value * gains[slot])
	}
	for slot := len(r.dense); slot < len(code); slot++ {
		code[slot] = zeroCode
	}
	n.Codes.Nearest(code, nearest)
	return code
}

// play writes each step's votes, unless they are paused, and remembers the steps that
// have an outcome.
func (n *neighbours) play(b *block, classes int) {
	if b.votes = b.votes[:0]; n.Trial.Paused {
		return
	}
	var buffer [DenseColumns]byte
	var nearest vec.Matches
	b.votes = extended(b.votes, voteKinds*classes*len(b.steps))
	for i := range b.steps {
		step := &b.steps[i]
		code := n.search(&step.row, &buffer, &nearest)
		n.vote(&nearest, b.votes[i*voteKinds*classes:][:voteKinds*classes])
		if step.label.Known() {
			n.remember(code, nearest.Best(), step, classes)
			n.tally(step)
			n.Repeats += (float64(1-min(nearest.Best().Distance(), 1)) - n.Repeats) / 128
		}
	}
}

// vote tallies the neighbours' outcomes, each weighted by a power of the nearest
// distance over its own: the eighth for the narrow tally, the second for the wide.
func (n *neighbours) vote(nearest *vec.Matches, votes []float64) {
	classes := len(votes) / voteKinds
	narrow, wide := votes[:classes], votes[classes:]
	closest := float64(nearest.Best().Distance()) + blur
	for _, match := range nearest {
		if match == vec.NoMatch {
			continue
		}
		ratio := closest / (float64(match.Distance()) + blur)
		square := ratio * ratio
		eighth := square * square * (square * square)
		for class, count := range n.Counts[match.Index()*classes:][:classes] {
			narrow[class] += eighth * float64(count)
			wide[class] += square * float64(count)
		}
	}
}

// remember counts an outcome for a code, whose best match is given.
func (n *neighbours) remember(code []byte, best vec.Match, step *step, classes int) {
	index := best.Index()
	if best.Distance() != 0 {
		index, n.Next = n.Next, (n.Next+1)%mostNeighbours(classes)
		n.Codes.Set(index, code)
		if index*classes == len(n.Counts) {
			n.Counts = append(n.Counts, make([]float32, classes)...)
		}
		clear(n.Counts[index*classes:][:classes])
	}
	counts := n.Counts[index*classes:][:classes]
	total := float32(0)
	for class := range counts {
		counts[class] += float32(step.share * step.label.Mass(class))
		total += counts[class]
	}
	if total > mostRepeats {
		for class := range counts {
			counts[class] /= 2
		}
	}
}

// tally adds a step to the sums.
func (n *neighbours) tally(step *step) {
	dense := step.row.dense
	vec.MulAdd(n.Squares[:len(dense)], dense, dense)
	for class := range n.Sums {
		if mass := step.label.Mass(class); mass > 0 {
			n.Masses[class] += mass
			vec.Axpy(n.Sums[class][:len(dense)], mass, dense)
		}
	}
}

// relevantGains returns gains that follow the root of the share of each slot's
// variance that lies between the classes. The share is raised by about what chance
// could hide, and a little more for a slot that matters only together with others.
func (n *neighbours) relevantGains() []float64 {
	gains, rounds := make([]float64, len(n.Gains)), vec.Sum(n.Masses)+tiny
	for slot := range gains {
		var sum, between float64
		for class, sums := range n.Sums {
			sum, between = sum+sums[slot], between+sums[slot]*sums[slot]/(n.Masses[class]+tiny)
		}
		common := sum * sum / rounds
		gains[slot] = math.Sqrt(max(between-common, 0)/max(n.Squares[slot]-common, 1e-3) + 4/rounds + 0.01)
	}
	vec.Scale(gains, resolution/slices.Max(gains), gains)
	return gains
}

// reweigh changes the gains that have become very different from the relevant ones.
func (n *neighbours) reweigh(classes int) {
	if n.Trial.Paused {
		return
	}
	for slot, gain := range n.relevantGains() {
		if ratio := gain / n.Gains[slot]; ratio > 1.5 || ratio < 1/1.5 {
			n.Gains[slot] = gain
			n.Codes.Map(slot, func(code byte) byte { return toByte((float64(code) - zeroCode) * ratio) })
		}
	}
	if fading := float64(4*mostNeighbours(classes)) / vec.Sum(n.Masses); fading < 1 {
		for _, sums := range append(n.Sums[:classes:classes], n.Masses, n.Squares) {
			vec.Scale(sums, fading, sums)
		}
	}
}

// replay remembers some steps afresh.
func (n *neighbours) replay(steps []step, classes int) {
	*n = neighbours{Repeats: n.Repeats, Trial: n.Trial}
	n.grow(len(steps[0].row.dense), classes)
	for i := range steps {
		n.tally(&steps[i])
	}
	n.Gains = n.relevantGains()
	var buffer [DenseColumns]byte
	var nearest vec.Matches
	for i := range steps {
		code := n.search(&steps[i].row, &buffer, &nearest)
		n.remember(code, nearest.Best(), &steps[i], classes)
	}
}

// toByte rounds a signed number of steps to a code.
func toByte(steps float64) byte { return byte(min(max(int(steps+(zeroCode+0.5)), 0), math.MaxUint8)) }
