package adaptive

import (
	"unsafe"

	"github.com/regretd/regretd/compute/online"
)

const (
	// mapEntry is about the memory of one entry in the map of groups.
	mapEntry = 40
	// longestRow is the most features that MaxBytes expects in one round.
	longestRow = 1 << 16
)

// Bytes estimates the memory held.
func (f *Forecaster) Bytes() int64 {
	s := &f.state
	e, m, n, t := &s.Encoder, &s.Linear, &s.Neighbours, &s.Trees
	logits := int64(len(m.Dense))
	total := int64(unsafe.Sizeof(*s)) + held(s.History.Rounds) + int64(s.History.Size)*sizeOf[online.Feature]()

	total += held(e.Features) + held(e.Plain) + held(e.Numbers) + int64(len(e.Numbers))*8*sampleSize
	total += 2*held(e.Factors.Axes) + held(e.Crosses.Waiting) + held(e.Crosses.Used)

	total += held(m.Dense) + held(m.Wide) + held(m.DenseSlots) + held(m.WideSlots)
	total += logits * (held(m.Dense[0].Covariance) + int64(1+len(horizons))*(held(m.Dense[0].Mean)+64) + 2*held(m.Wide[0].Mean))
	total += held(m.Sparse.Keys) + held(m.Sparse.Groups) + held(m.Sparse.Priors) + held(m.Sparse.Seen) + held(m.Sparse.Weights) + held(m.Sparse.index)
	total += held(m.Priors.Groups) + int64(len(m.Priors.Groups))*mapEntry

	total += held(n.Counts) + held(n.Codes.Codes) + held(n.Codes.Tags) + int64(s.Classes+2)*held(n.Gains)
	total += held(t.Trees) + held(t.Leaves) + 3*held(t.Window.Fits) + held(t.Window.Weights) + int64(len(t.Window.Bins)*cap(t.Window.Weights))
	return total + 3*held(s.Stack.Recent) + held(s.Stack.Weights.Covariance)
}

// MaxBytes returns the most memory that the Forecaster will hold, or use during a
// call, if it plays some more rounds and by then has some number of features.
func (f *Forecaster) MaxBytes(features, rounds int) int64 {
	s := &f.state
	e, m, h := &s.Encoder, &s.Linear, &s.History
	classes, logits, learned := s.Classes, len(m.Dense), int(min(e.Learned, 1<<30))+rounds
	// Any new feature may be a number, or bring a column.
	added := max(features-len(e.Features), 0)
	numbers, crossed := min(len(e.Numbers)+added, maxNumbers), min(features, maxCrosses)*min(features, maxCrosses)
	terms, crosses := features+(views-1)*numbers, min(crossed, maxCrosses)
	dense := min(padded(terms+1), denseRoom(logits))
	wide := min(2*numbers, max(terms-dense/8, 0), maxWide, maxWideWeights/logits)
	sparse := min(max(len(m.Sparse.Keys)+added, terms)+rounds*crosses, m.Sparse.capacity()+DenseColumns)
	groups := len(m.Priors.Groups) + min(views*(added+numbers)+crossed, 1<<18)

	total := f.Bytes() + regrown(cap(e.Features), features, sizeOf[feature]())
	total += regrown(cap(e.Numbers), numbers, sizeOf[number]()+8*sampleSize)
	total += regrown(cap(e.Plain), min(features, maxPlain), sizeOf[plainNumber]())
	total += regrown(cap(m.Priors.Groups), groups, sizeOf[prior]()+mapEntry+sizeOf[cross]())
	total += regrown(cap(m.Sparse.Keys), sparse, int64(8*sparseStride*logits+56))
	total += regrown(0, logits*(dense*(dense+8)+2*wide+64)+wide*(3*min(learned, maxFactors)+8), 8)
	total += regrown(0, min(mostNeighbours(classes), len(s.Neighbours.Codes.Tags)+rounds), int64(dense+4*classes+4))
	total += regrown(0, min(windowRows, len(s.Trees.Window.Weights)+rounds), int64(dense+256))

	// The history is held as rounds, and is encoded whole to be learned again. A closed
	// one may open after the next round.
	width, coming := min(features, longestRow), rounds
	if h.Closed {
		coming--
	}
	kept := min(len(h.Rounds)+coming, historyRounds, historySize/classes+1)
	total += regrown(0, min(h.Size+coming*width, historySize+width), sizeOf[online.Feature]()+views*sizeOf[entry]())
	total += regrown(0, kept, int64(8*dense+48*classes+512)+int64(crosses)*sizeOf[entry]())
	// Each of a call's blocks takes up to about 2 MiB.
	return total + min(int64(rounds+4)*int64(4096+64*min(width, 4096)+128*classes), 8<<20)
}

// regrown returns the memory that a slice may take anew to hold some elements, if it has
// room for fewer. Slices grow by a quarter.
func regrown(room, needed int, size int64) int64 {
	if needed <= room {
		return 0
	}
	return int64(needed+needed/4) * size
}

func sizeOf[T any]() int64 {
	var element T
	return int64(unsafe.Sizeof(element))
}

func held[T any](slice []T) int64 { return int64(cap(slice)) * sizeOf[T]() }
