package adaptive

import "slices"

// A term is one input of the linear model: a level, a view of a number, or a pair
// of levels. Its key is a hash that no other term has.
type term struct {
	Key   uint64
	Group group
}

// A slot says where a term's weight is kept: at that place of the dense block if
// it is positive, at place −1−slot of the wide block if it is negative, and in the
// sparse table if it is 0.
type slot int16

// An entry is a value of a term that has no slot.
type entry struct {
	term
	value float64
}

// A row is a round's terms, with their values.
type row struct {
	// dense and wide have a value for each place of their block. The first dense
	// place is the intercept, and support lists those that were set.
	dense, wide []float64
	support     []uint8
	sparse      []entry
	experts     []opinion
}

// An opinion is an expert's probability of the second class.
type opinion struct {
	index  int32
	chance float64
}

// set gives a value to a place of the dense or the wide block.
func (r *row) set(at slot, value float64) {
	if at < 0 {
		r.wide[-1-at] = value
		return
	}
	r.dense[at], r.support = value, append(r.support, uint8(at))
}

// A rowStore holds the entries of many rows.
type rowStore struct {
	row
	components []float64
}

func (s *rowStore) reset() {
	s.row = row{dense: s.dense[:0], wide: s.wide[:0], support: s.support[:0], sparse: s.sparse[:0], experts: s.experts[:0]}
}

// reserve makes room for the blocks of some more rows.
func (s *rowStore) reserve(rows, dense, wide int) {
	s.dense, s.wide = slices.Grow(s.dense, rows*dense), slices.Grow(s.wide, rows*wide)
}

// open starts a row of just the intercept at the end of the store.
func (s *rowStore) open(r *row, dense, wide int) {
	s.dense, s.wide = extended(s.dense, len(s.dense)+dense), extended(s.wide, len(s.wide)+wide)
	r.dense, r.wide = s.dense[len(s.dense)-dense:], s.wide[len(s.wide)-wide:]
	r.support, r.sparse, r.experts = s.support, s.sparse, s.experts
	r.set(0, 1)
}

// close keeps what was put in the open row, and cuts the row down to that.
func (s *rowStore) close(r *row) {
	s.support, r.support = r.support, r.support[len(s.support):]
	s.sparse, r.sparse = r.sparse, r.sparse[len(s.sparse):]
	s.experts, r.experts = r.experts, r.experts[len(s.experts):]
}

// repoint sets the blocks of the steps' rows, which the store may have moved as it grew.
func (s *rowStore) repoint(steps []step) {
	for i := range steps {
		r := &steps[i].row
		r.dense, r.wide = s.dense[i*len(r.dense):][:len(r.dense)], s.wide[i*len(r.wide):][:len(r.wide)]
	}
}
