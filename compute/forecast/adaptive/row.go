package adaptive

// A row is a round's features as the members see them: standardised, with long
// tails drawn in, and placed in slots.
type row struct {
	// dense has a value for each slot below the dense limit, and is padded with
	// zeros. Slot 0 is the intercept.
	dense []float64
	// support lists the dense slots that were set.
	support []uint8
	// slots, counted from the dense limit, and values are the row's tail.
	slots  []int32
	values []float64
	// unseen counts the features that have no slot yet.
	unseen float64
}

// put sets a slot's value. Slot 0 stands for a feature that has none.
func (r *row) put(slot int32, value float64) {
	switch {
	case slot == 0:
		r.unseen++
	case int(slot) < len(r.dense):
		r.dense[slot], r.support = value, append(r.support, uint8(slot))
	default:
		r.slots, r.values = append(r.slots, slot-int32(len(r.dense))), append(r.values, value)
	}
}

// A rowStore holds the entries of many rows.
type rowStore row

func (s *rowStore) reset() {
	*s = rowStore{dense: s.dense[:0], support: s.support[:0], slots: s.slots[:0], values: s.values[:0]}
}

// open starts a row of just the intercept at the end of the store.
func (s *rowStore) open(r *row, dense int) {
	s.dense = append(s.dense, make([]float64, dense)...)
	r.dense, r.support, r.slots, r.values = s.dense[len(s.dense)-dense:], s.support, s.slots, s.values
	r.dense[0], r.support = 1, append(r.support, 0)
}

// close keeps what was put in the open row, and cuts the row down to that.
func (s *rowStore) close(r *row) {
	s.support, r.support = r.support, r.support[len(s.support):]
	s.slots, r.slots = r.slots, r.slots[len(s.slots):]
	s.values, r.values = r.values, r.values[len(s.values):]
}
