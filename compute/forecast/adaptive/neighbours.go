package adaptive

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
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
}

// capacity is the most rows remembered: 512 for each class, within bounds on the
// time to search them and on the memory for their counts.
func capacity(classes int) int { return min(512*classes, 8192, 1<<18/classes) }

func (n *neighbours) grow(room shape) {
	for len(n.Gains) < room.dense {
		n.Gains = append(n.Gains, resolution/2)
	}
	n.Codes.Widen(room.dense, zeroCode)
}

// search returns a row's code and finds the nearest remembered rows.
func (n *neighbours) search(r *row, buffer *[DenseColumns]byte, nearest *vec.Matches) []byte {
	code, gains := buffer[:n.Codes.Width], n.Gains[:len(r.dense)]
	for slot, value := range r.dense {
		code[slot] = byte(min(max(int(value*gains[slot]+(zeroCode+0.5)), 0), math.MaxUint8))
	}
	for slot := len(r.dense); slot < len(code); slot++ {
		code[slot] = zeroCode
	}
	n.Codes.Nearest(code, nearest)
	return code
}

// play writes each step's votes and remembers those that have an outcome.
func (n *neighbours) play(steps []step, votes []float64, classes int) {
	var buffer [DenseColumns]byte
	var nearest vec.Matches
	clear(votes)
	for i := range steps {
		step := &steps[i]
		code := n.search(&step.row, &buffer, &nearest)
		n.vote(&nearest, votes[i*voteKinds*classes:][:voteKinds*classes])
		if !step.label.Known() {
			continue
		}
		if step.change != nil {
			n.grow(step.change.room)
			code = n.search(&step.change.row, &buffer, &nearest)
		}
		n.remember(code, nearest.Best(), step.label, classes)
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
func (n *neighbours) remember(code []byte, best vec.Match, label online.Label, classes int) {
	index := best.Index()
	if best.Distance() != 0 {
		index, n.Next = n.Next, (n.Next+1)%capacity(classes)
		n.Codes.Set(index, code)
		if index*classes == len(n.Counts) {
			n.Counts = append(n.Counts, make([]float32, classes)...)
		}
		clear(n.Counts[index*classes:][:classes])
	}
	counts := n.Counts[index*classes:][:classes]
	total := float32(0)
	for class := range counts {
		counts[class] += float32(label.Mass(class))
		total += counts[class]
	}
	if total > mostRepeats {
		for class := range counts {
			counts[class] /= 2
		}
	}
}

// refit weighs the slots by their relevance and remembers the steps afresh.
func (n *neighbours) refit(steps []step, relevance []float64, classes int) {
	*n = neighbours{Gains: slices.Clone(relevance)}
	vec.Scale(n.Gains, resolution/slices.Max(n.Gains), n.Gains)
	n.Codes.Widen(len(n.Gains), zeroCode)
	var buffer [DenseColumns]byte
	var nearest vec.Matches
	for i := range steps {
		code := n.search(&steps[i].row, &buffer, &nearest)
		n.remember(code, nearest.Best(), steps[i].label, classes)
	}
}
