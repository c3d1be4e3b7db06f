package adaptive

import (
	"math"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

// One learned round in strayEvery is a spot check. A column has left its scale
// when strayChecks running find it strayScore standard deviations out.
const (
	strayEvery  = 31
	strayChecks = 8
	strayScore  = 8
)

// A column is what is known of one feature. A slot of 0 means none so far.
type column struct {
	Scale scale
	// Slot holds the value. A numeric column gets it when it first varies.
	Slot int32
	// Marker is the slot that tells a missing numeric value from a present one.
	Marker int32
	Kind   online.Kind
	// Strays counts the latest spot checks that found the value off the scale.
	Strays uint8
	// Settled is set once further values of a Seen column change nothing.
	Seen, Settled bool
}

// An encoder turns features into rows.
type encoder struct {
	Columns []column
	// Usual is how many columns the first round had, up to the dense limit. Their
	// markers are 1 when the value is missing; those of later columns are 1 when
	// it is present, so that a round costs only what it holds.
	Usual, UsualNumeric int
	// Slots counts the slots given out. Past Dense+Tail they are shared.
	Slots, Dense, Tail int
	// Sampled counts the values that the scales hold.
	Sampled int64
}

func newEncoder(logits int) encoder {
	dense := DenseColumns
	for dense > vec.SquareMultiple && logits*dense*dense > maxCovariances {
		dense -= vec.SquareMultiple
	}
	return encoder{Slots: 1, Dense: dense, Tail: MaxWeights / logits}
}

// encode sets r to the row of some features, kept in the store. It learns
// nothing, and reports whether observe would have nothing to learn either.
func (e *encoder) encode(features []online.Feature, r *row, store *rowStore) (familiar bool) {
	store.open(r, e.shape().dense)
	familiar = true
	columns, usual := e.Columns, 0
	for _, feature := range features {
		index := int(feature.Index)
		if index >= len(columns) {
			familiar = false
			if feature.Kind != online.Intercept {
				r.unseen++
			}
			continue
		}
		c := &columns[index]
		if !c.Settled {
			familiar = false
		}
		switch feature.Kind {
		case online.Indicator:
			r.put(c.Slot, feature.Value)
		case online.Numeric:
			if c.Slot != 0 {
				r.put(c.Slot, c.Scale.score(feature.Value))
			}
			if index < e.Usual {
				usual++
			} else {
				r.put(c.Marker, 1)
			}
		}
	}
	if usual < e.UsualNumeric {
		e.eachMissing(features, func(c *column) { r.put(c.Marker, 1) })
	}
	store.close(r)
	vec.Squash(r.dense)
	vec.Squash(r.values)
	return familiar && r.unseen == 0
}

// eachMissing visits the usual numeric columns that features lacks.
func (e *encoder) eachMissing(features []online.Feature, visit func(*column)) {
	for index := range e.Usual {
		if len(features) > 0 && int(features[0].Index) == index {
			features = features[1:]
		} else if c := &e.Columns[index]; c.Seen && c.Kind == online.Numeric {
			visit(c)
		}
	}
}

// observe learns a round's features and reports whether their row changed.
func (e *encoder) observe(features []online.Feature, first bool) (changed bool) {
	if len(features) > 0 {
		if missing := int(features[len(features)-1].Index) + 1 - len(e.Columns); missing > 0 {
			e.Columns = append(e.Columns, make([]column, missing)...)
		}
	}
	if first {
		e.Usual = min(len(e.Columns), DenseColumns)
	}
	place := func(slot *int32) {
		if *slot == 0 {
			*slot, changed = e.newSlot(), true
		}
	}
	usual := 0
	for _, feature := range features {
		c := &e.Columns[feature.Index]
		if !c.Seen {
			c.Seen, c.Kind, c.Settled = true, feature.Kind, feature.Kind != online.Numeric
		}
		switch feature.Kind {
		case online.Indicator:
			place(&c.Slot)
		case online.Numeric:
			if !c.Settled {
				e.Sampled -= int64(len(c.Scale.Sample))
				if c.Scale.observe(feature.Value) {
					place(&c.Slot)
					c.Settled, changed = c.Scale.Sample == nil, true
				}
				e.Sampled += int64(len(c.Scale.Sample))
			}
			if int(feature.Index) < e.Usual {
				usual++
			} else {
				place(&c.Marker)
			}
		}
	}
	if first {
		e.UsualNumeric = usual
	}
	if usual < e.UsualNumeric {
		e.eachMissing(features, func(c *column) { place(&c.Marker) })
	}
	return changed
}

// spotCheck starts afresh the frozen scale of a column whose values have left it,
// as after a change of units.
func (e *encoder) spotCheck(features []online.Feature) {
	for _, feature := range features {
		c := &e.Columns[feature.Index]
		if c.Kind != online.Numeric || !c.Settled {
			continue
		}
		if c.Strays++; math.Abs(c.Scale.score(feature.Value)) < strayScore {
			c.Strays = 0
		}
		if c.Strays == strayChecks {
			c.Scale, c.Strays, c.Settled = scale{}, 0, false
		}
	}
}

func (e *encoder) newSlot() int32 {
	slot := e.Slots
	e.Slots++
	if slot >= e.Dense {
		slot = e.Dense + (slot-e.Dense)%e.Tail
	}
	return int32(slot)
}

// A shape is the room that the slots in use need.
type shape struct{ dense, tail int }

func (e *encoder) shape() shape {
	return shape{padded(min(e.Slots, e.Dense)), min(max(e.Slots-e.Dense, 0), e.Tail)}
}
