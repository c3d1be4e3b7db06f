package adaptive

import "github.com/regretd/regretd/compute/online"

// A row is a round's features as the members see them: standardised, and placed
// in slots. Slot 0 is the intercept.
type row struct {
	// slots and values are the entries below the dense limit.
	slots  []int32
	values []float64
	// tail holds the other entries, their slots counted from the dense limit.
	tail []term
	// unseen counts the features that have no slot yet.
	unseen float64
}

type term struct {
	slot  int32
	value float64
}

func (r *row) add(slot int32, value float64, dense int) {
	if int(slot) < dense {
		r.slots, r.values = append(r.slots, slot), append(r.values, value)
	} else {
		r.tail = append(r.tail, term{slot - int32(dense), value})
	}
}

// A rowStore holds the entries of many rows.
type rowStore struct {
	slots  []int32
	values []float64
	tail   []term
}

func (s *rowStore) reset() { s.slots, s.values, s.tail = s.slots[:0], s.values[:0], s.tail[:0] }

// A column is what is known of one feature. A slot of 0 means none so far.
type column struct {
	Scale scale
	// Slot holds the value. A numeric column gets it when it first varies.
	Slot int32
	// Marker is the slot that tells a missing numeric value from a present one.
	Marker int32
	Kind   online.Kind
	Seen   bool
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
	for dense > 4 && logits*dense*dense > maxCovariances {
		dense -= 4
	}
	return encoder{Slots: 1, Dense: dense, Tail: MaxWeights / logits}
}

// encode appends the row of some features to the store. It learns nothing.
func (e *encoder) encode(features []online.Feature, store *rowStore) row {
	slots, values, tail := append(store.slots, 0), append(store.values, 1), store.tail
	unseen, usual := 0.0, 0
	put := func(slot int32, value float64) {
		switch {
		case slot == 0:
			unseen++
		case int(slot) < e.Dense:
			slots, values = append(slots, slot), append(values, value)
		default:
			tail = append(tail, term{slot - int32(e.Dense), value})
		}
	}
	for _, feature := range features {
		index := int(feature.Index)
		if feature.Kind == online.Intercept {
			continue
		}
		if index >= len(e.Columns) {
			unseen++
			continue
		}
		c := &e.Columns[index]
		if feature.Kind == online.Indicator {
			put(c.Slot, feature.Value)
			continue
		}
		if c.Slot != 0 {
			put(c.Slot, c.Scale.apply(feature.Value))
		}
		if index < e.Usual {
			usual++
		} else {
			put(c.Marker, 1)
		}
	}
	if usual < e.UsualNumeric {
		e.eachMissing(features, func(c *column) { put(c.Marker, 1) })
	}
	encoded := row{slots[len(store.slots):], values[len(store.values):], tail[len(store.tail):], unseen}
	*store = rowStore{slots, values, tail}
	return encoded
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
			c.Seen, c.Kind, changed = true, feature.Kind, true
		}
		switch feature.Kind {
		case online.Indicator:
			place(&c.Slot)
		case online.Numeric:
			if !c.Scale.Frozen {
				e.Sampled -= int64(len(c.Scale.Sample))
				if c.Scale.observe(feature.Value) {
					place(&c.Slot)
					changed = true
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
	return shape{min(e.Slots, e.Dense), min(max(e.Slots-e.Dense, 0), e.Tail)}
}
