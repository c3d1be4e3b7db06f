package adaptive

import (
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

const (
	// maxNumbers is the most numeric features that have a scale. Later ones enter
	// by their logarithm.
	maxNumbers = 1 << 14
	// maxUsual is the most numeric features whose absence is looked for.
	maxUsual = 2048
	// maxPlain bounds the indices of plain numbers.
	maxPlain = 2 * maxUsual
)

// A numeric feature has up to three terms, its views: its standard score, that of its
// logarithm or logit, and a marker.
const (
	straightView = iota
	curvedView
	// markerView tells a missing value from a present one.
	markerView
	views
)

var viewFamilies = [views]family{numberFamily, curveFamily, markerFamily}

// A usage is where a term's weight is kept, and a fading count of the rounds that
// held the term.
type usage struct {
	Count float32
	Slot  slot
}

// A feature is what is known of one index.
type feature struct {
	// Born is 1 + the number of rounds learned before the feature's first. It tells
	// apart the features that have had the index.
	Born  uint32
	Usage usage
	// Number and Category are 1 + an index into the encoder's lists, or 0.
	Number   uint16
	Category uint8
	Kind     online.Kind
	Column   uint16
}

// A plainNumber is a copy of all that is needed to encode a usual, settled number
// whose one term has a slot. For any other feature Slot is 0.
type plainNumber struct {
	Straight affine
	Slot     slot
}

// key returns the key of one of a feature's terms.
func (f *feature) key(index int32, view int) uint64 {
	return combine(uint64(f.Born)<<32|uint64(index), uint64(view))
}

// combine hashes two numbers into one.
func combine(a, b uint64) uint64 {
	x := (a ^ a>>29) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>32 + b ^ b>>31) * 0x94d049bb133111eb
	return x ^ x>>31
}

// A number is what is known of a numeric feature.
type number struct {
	Views [views]usage
	// Usual is set for a feature of the first round. Its marker is 1 when the value
	// is missing. Any other's is 1 when it is present, so that a round costs only
	// what it holds.
	Usual bool
	Scale scale
	Index int32
}

// An encoder turns features into rows.
type encoder struct {
	Learned  int64
	Features []feature
	Numbers  []number
	// Plain is indexed like Features, and is small enough to stay in cache.
	Plain []plainNumber
	// Usual counts the numbers, the first ones, that are usual.
	Usual int
	// DenseSize and WideSize are the lengths of a row's blocks.
	DenseSize, WideSize int
	// Counted is the fading count of all rounds, to compare with a usage's.
	Counted float64
	// Changed is the number of rounds learned when a column last arrived or changed.
	Changed int64
	Crosses crosses
	Factors factors
}

func newEncoder() encoder { return encoder{DenseSize: padded(1)} }

// encode sets r to the row of some features, kept in the store, but for the values of
// its factors. The row does not depend on learn, which has the features counted and
// their values observed.
func (e *encoder) encode(features []online.Feature, learn bool, r *row, store *rowStore) {
	store.open(r, e.DenseSize, e.WideSize)
	var levels levelKeys
	// A feature is counted step times in this round, and a settled number settledStep times.
	var step, settledStep float32
	if learn {
		step = 1
		every := uint64(watchEvery)
		if e.WideSize > DenseColumns {
			every = watchWideEvery
		}
		if compute.Subseed(2, uint64(e.Learned))&(every-1) == 0 {
			settledStep = float32(every)
		}
	}
	if learn && e.Learned == 0 {
		e.Features, e.Numbers = slices.Grow(e.Features, len(features)), slices.Grow(e.Numbers, min(len(features), 16))
	}
	usual := 0
	for i := 0; i < len(features); i++ {
		if settledStep == 0 {
			done := e.encodePlain(features[i:], r)
			if i, usual = i+done, usual+done; i == len(features) {
				break
			}
		}
		in := &features[i]
		if in.Kind == online.Expert {
			r.experts = append(r.experts, opinion{in.Index, min(max(in.Value, 0), 1)})
		}
		if in.Fresh || int(in.Index) >= len(e.Features) || e.Features[in.Index].Born == 0 {
			e.encodeFresh(in, learn, r, &levels)
			continue
		}
		f := &e.Features[in.Index]
		if f.Number == 0 {
			f.Usage.Count += step
			f.encode(in, r, &levels)
			continue
		}
		n, count := &e.Numbers[f.Number-1], step
		if n.Scale.Settled {
			count = settledStep
		}
		if n.Usual {
			usual++
		}
		if f.Category != 0 {
			levels[f.Category] = combine(math.Float64bits(in.Value+0), uint64(f.Category)) | 1
		}
		if f.encodeNumber(in, n, count, r); count > 0 {
			e.observe(f, n, in.Value, int64(count))
		}
	}
	if usual < e.Usual && e.Learned > 0 {
		e.markMissing(features, step, r)
	}
	e.Crosses.encode(&levels, r)
	for _, at := range e.Factors.Slots {
		r.set(at, 0)
	}
	store.close(r)
	if learn {
		e.Learned, e.Counted = e.Learned+1, e.Counted+1
	}
}

// encodePlain adds features to a row for as long as they are plain numbers, and returns
// how many it did. It is the inner loop for rows of many measurements.
func (e *encoder) encodePlain(features []online.Feature, r *row) int {
	plain, wide := e.Plain, r.wide
	for i := range features {
		in := &features[i]
		if uint(in.Index) >= uint(len(plain)) || in.Fresh {
			return i
		}
		n := &plain[in.Index]
		switch value := squash(n.Straight.score(in.Value)); {
		case n.Slot < 0:
			wide[-1-int(n.Slot)] = value
		case n.Slot > 0:
			r.set(n.Slot, value)
		default:
			return i
		}
	}
	return len(features)
}

// clearPlain sends a feature the general way until it is next observed.
func (e *encoder) clearPlain(index int32) {
	if int(index) < len(e.Plain) {
		e.Plain[index].Slot = 0
	}
}

// encodeNumber adds the terms of a feature that has a scale to a row.
func (f *feature) encodeNumber(in *online.Feature, n *number, count float32, r *row) {
	missing := n.Scale.Sentinel.is(in.Value)
	if missing == n.Usual {
		f.put(in.Index, markerView, &n.Views[markerView], 1, count, r)
	}
	shape := &n.Scale.Shape
	if missing || shape.Straight.Gain == 0 || shape.Sparse && in.Value == 0 {
		return
	}
	f.put(in.Index, straightView, &n.Views[straightView], squash(shape.Straight.score(in.Value)), count, r)
	if shape.Curve != noCurve {
		f.put(in.Index, curvedView, &n.Views[curvedView], squash(shape.score(in.Value)), count, r)
	}
}

// put adds one of a feature's terms to a row, and step to the term's count.
func (f *feature) put(index int32, view int, use *usage, value float64, step float32, r *row) {
	if use.Count += step; use.Slot != 0 {
		r.set(use.Slot, value)
		return
	}
	r.sparse = append(r.sparse, entry{f.term(index, view), value})
}

// term returns one of a feature's terms. A level has only the first.
func (f *feature) term(index int32, view int) term {
	family := viewFamilies[view]
	switch f.Kind {
	case online.Indicator:
		family = levelFamily
	case online.Member:
		family = wordFamily
	}
	return term{f.key(index, view), newGroup(family, f.Column, 0)}
}

// encode adds a feature that has no scale to a row.
func (f *feature) encode(in *online.Feature, r *row, levels *levelKeys) {
	value := 1.0
	switch f.Kind {
	case online.Intercept:
		return
	case online.Numeric, online.Expert:
		if in.Value == 0 {
			return
		}
		value = squash(math.Copysign(roughLog2(1+math.Abs(in.Value)), in.Value))
	case online.Indicator:
		levels[f.Category] = f.key(in.Index, 0) | 1
	}
	f.put(in.Index, 0, &f.Usage, value, 0, r)
}

// encodeFresh adds a feature that has no history to a row. A number adds nothing,
// as it has no scale yet.
func (e *encoder) encodeFresh(in *online.Feature, learn bool, r *row, levels *levelKeys) {
	f := feature{Born: e.stamp(), Usage: usage{Count: 1}, Column: in.Column, Kind: in.Kind}
	numeric := in.Kind == online.Numeric || in.Kind == online.Expert
	if in.Kind == online.Indicator {
		if f.Category = e.Crosses.find(in.Column); f.Category == 0 && learn {
			if f.Category = e.Crosses.add(category{Column: in.Column}); f.Category != 0 {
				e.Changed = e.Learned
			}
		}
	}
	if !numeric {
		f.encode(in, r, levels)
	}
	if !learn {
		return
	}
	e.Features = extended(e.Features, int(in.Index)+1)
	e.clearPlain(in.Index)
	if old := e.Features[in.Index].Number; numeric && old != 0 {
		f.Number = old
	} else if numeric && len(e.Numbers) < maxNumbers {
		e.Numbers = append(e.Numbers, number{Usual: e.Learned == 0 && e.Usual < maxUsual, Index: in.Index})
		if f.Number, e.Changed = uint16(len(e.Numbers)), e.Learned; e.Numbers[f.Number-1].Usual {
			e.Usual++
		}
	}
	if e.Features[in.Index] = f; f.Number != 0 {
		n := &e.Numbers[f.Number-1]
		*n = number{Usual: n.Usual, Index: in.Index}
		e.observe(&e.Features[in.Index], n, in.Value, 1)
	}
}

// stamp returns the Born of a feature that is first learned in this round.
func (e *encoder) stamp() uint32 { return uint32(e.Learned%math.MaxUint32) + 1 }

// observe shows a number's scale a value that stands for count of them.
func (e *encoder) observe(f *feature, n *number, value float64, count int64) {
	change := n.Scale.observe(value, count)
	if change != sameScale {
		e.Changed = e.Learned
	}
	if change == newMeaning {
		// New keys leave the old weights behind.
		f.Born = e.stamp()
		for view := range n.Views {
			n.Views[view].Slot = min(n.Views[view].Slot, 0)
		}
	}
	shape := &n.Scale.Shape
	plain := n.Scale.Settled && !n.Scale.Sentinel.Found && n.Usual && !shape.Sparse && shape.Curve == noCurve && f.Category == 0 && f.Kind == online.Numeric
	if !plain || n.Index >= maxPlain {
		e.clearPlain(n.Index)
		return
	}
	e.Plain = extended(e.Plain, int(n.Index)+1)
	e.Plain[n.Index] = plainNumber{shape.Straight, n.Views[straightView].Slot}
}

// markMissing sets the markers of the usual numbers that a round lacks.
func (e *encoder) markMissing(features []online.Feature, step float32, r *row) {
	var present [maxUsual + 1]bool
	for i := range features {
		if index := int(features[i].Index); index < len(e.Features) && int(e.Features[index].Number) <= e.Usual {
			present[e.Features[index].Number] = true
		}
	}
	for i := range e.Usual {
		n := &e.Numbers[i]
		if f := &e.Features[n.Index]; !present[i+1] && int(f.Number) == i+1 {
			f.put(n.Index, markerView, &n.Views[markerView], 1, step, r)
		}
	}
}
