package adaptive

import (
	"unsafe"

	"github.com/regretd/regretd/compute/online"
)

// mapEntry is about the memory of one entry in the map of groups.
const mapEntry = 40

// Bytes estimates the memory held.
func (f *Forecaster) Bytes() int64 {
	s := &f.state
	e, m, n, t := &s.Encoder, &s.Linear, &s.Neighbours, &s.Trees
	logits := int64(len(m.Dense))
	total := int64(unsafe.Sizeof(*s)) + held(s.History.Rounds) + int64(s.History.Size)*sizeOf[online.Feature]()

	total += held(e.Features) + held(e.Numbers) + int64(len(e.Numbers))*8*sampleSize
	total += held(e.Factors.Axes) + held(e.Crosses.Waiting) + held(e.Crosses.Used)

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
	classes, logits := int64(s.Classes), int64(len(s.Linear.Dense))
	count, learned := int64(features), s.Encoder.Learned+int64(rounds)
	terms, crossed := views*count, min(count*count, maxCrosses)
	dense := min(int64(padded(int(terms)+1)), int64(denseRoom(int(logits))))
	wide := min(max(terms-dense/2, 0), maxWide, maxWideWeights/logits)
	sparse := min(int64(len(s.Linear.Sparse.Keys))+terms+int64(rounds)*(crossed+views), MaxWeights/logits+DenseColumns)

	total := count*sizeOf[feature]() + min(count, maxNumbers)*(sizeOf[number]()+8*min(2*learned, sampleSize))
	total += min(terms+min(count*count, maxCategories*maxCategories), 1<<18) * (sizeOf[prior]() + mapEntry + sizeOf[cross]())
	total += 8*logits*(dense*(dense+8)+2*wide+64) + 8*wide*(3*min(learned, maxFactors)+8) + sparse*(8*sparseStride*logits+56)
	total += min(int64(capacity(s.Classes)), learned) * (dense + 4*classes + 4)
	total += min(int64(windowRows), learned) * (dense + 256)
	// The history is held as rounds, and is encoded whole to be learned again.
	kept := min(learned, historyRounds, historySize/classes+1)
	history := min(kept*count, historySize+count)
	total += history*(sizeOf[online.Feature]()+views*sizeOf[entry]()) + kept*(8*dense+crossed*sizeOf[entry]()+48*classes+512)
	// Slices grow by a quarter, and each of a call's blocks takes up to about a MiB.
	return total + total/4 + min(int64(rounds+16)*(1024+64*count+128*classes), 8<<20)
}

func sizeOf[T any]() int64 {
	var element T
	return int64(unsafe.Sizeof(element))
}

func held[T any](slice []T) int64 { return int64(cap(slice)) * sizeOf[T]() }
