package adaptive

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

const (
	// mostRepeats bounds the outcomes that one remembered row counts.
	mostRepeats = 4096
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

func capacity(classes int) int {
	return min(int(perClass)*classes, 8192, 1<<18/classes)
}

func (n *neighbours) grow(room shape) {
	for len(n.Gains) < room.dense {
		n.Gains = append(n.Gains, resolution*lateGain)
	}
	n.Codes.Widen(room.dense-1, zeroCode)
}

// code returns a row's bytes. The intercept has none.
func (n *neighbours) code(r *row, buffer *[DenseColumns]byte) []byte {
	code := buffer[:n.Codes.Width]
	for i := range code {
		code[i] = zeroCode
	}
	for i := 1; i < len(r.slots); i++ {
		slot := r.slots[i]
		code[slot-1] = byte(min(max(int(r.values[i]*n.Gains[slot]+zeroCode+0.5), 0), math.MaxUint8))
	}
	return code
}

// play writes each step's votes and remembers those that have an outcome.
func (n *neighbours) play(steps []step, votes []float64, classes int) {
	var buffer [DenseColumns]byte
	var nearest vec.Matches
	clear(votes)
	for i := range steps {
		step := &steps[i]
		code := n.code(&step.row, &buffer)
		n.Codes.Nearest(code, &nearest)
		n.vote(&nearest, votes[i*voteKinds*classes:][:voteKinds*classes])
		if !step.label.Known() {
			continue
		}
		if step.relearned != nil {
			n.grow(step.room)
			code = n.code(step.relearned, &buffer)
			n.Codes.Nearest(code, &nearest)
		}
		n.remember(code, nearest.Best(), step.label, classes)
	}
}

// vote tallies the neighbours' outcomes, each weighted by a power of how much
// further it is than the nearest.
func (n *neighbours) vote(nearest *vec.Matches, votes []float64) {
	classes := len(votes) / voteKinds
	narrow, wide := votes[:classes], votes[classes:]
	closest := float64(nearest.Best().Distance())
	for _, match := range nearest {
		if match == vec.NoMatch {
			continue
		}
		wideWeight := math.Pow((closest+wideSoft)/(float64(match.Distance())+wideSoft), widePower)
		narrowWeight := math.Pow((closest+narrowSoft)/(float64(match.Distance())+narrowSoft), narrowPower)
		for class, count := range n.Counts[match.Index()*classes:][:classes] {
			narrow[class] += narrowWeight * float64(count)
			wide[class] += wideWeight * float64(count)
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

// refit weighs each slot by how far apart the classes' means lie in it, and
// remembers the steps afresh.
func (n *neighbours) refit(steps []step, room shape, classes int) {
	*n = neighbours{}
	n.grow(room)
	masses, sums := make([]float64, classes), make([]float64, classes*room.dense)
	totals, squares := make([]float64, room.dense), make([]float64, room.dense)
	for _, step := range steps {
		for class := range classes {
			mass := step.label.Mass(class)
			if mass == 0 {
				continue
			}
			masses[class] += mass
			for i, slot := range step.row.slots {
				value := step.row.values[i]
				sums[class*room.dense+int(slot)] += mass * value
				totals[slot] += mass * value
				squares[slot] += mass * value * value
			}
		}
	}
	rounds, top := float64(len(steps)), 0.0
	for slot := 1; slot < room.dense; slot++ {
		mean := totals[slot] / rounds
		between := 0.0
		for class, mass := range masses {
			if mass > 0 {
				gap := sums[class*room.dense+slot]/mass - mean
				between += mass * gap * gap
			}
		}
		spread := squares[slot] - rounds*mean*mean
		n.Gains[slot] = math.Pow(between/(spread+1e-9)+relevancePrior/rounds+relevanceFloor, relevancePower)
		top = max(top, n.Gains[slot])
	}
	for slot := 1; slot < room.dense; slot++ {
		n.Gains[slot] *= resolution / top
	}
	var buffer [DenseColumns]byte
	var nearest vec.Matches
	for i := range steps {
		code := n.code(&steps[i].row, &buffer)
		n.Codes.Nearest(code, &nearest)
		n.remember(code, nearest.Best(), steps[i].label, classes)
	}
}
