package server

import (
	"net/http"
	"sync/atomic"
)

// freeBytes is what a request holds without counting against a budget, so that
// large requests cannot shut out small ones. maxConnections bounds the total.
const freeBytes = 32 << 10

// A budget is a number of bytes that open requests share.
type budget struct {
	limit int64
	what  string
	used  atomic.Int64
}

// A hold is one request's part of a budget.
type hold struct {
	budget  *budget
	counted int64
}

// resize makes the hold the given size, or refuses at once: requests that each
// waited for more while holding some could wait for ever.
func (h *hold) resize(bytes int64) error {
	b, counted := h.budget, max(bytes-freeBytes, 0)
	growth := counted - h.counted
	switch {
	case growth == 0:
		return nil
	case counted > b.limit:
		return refusef(http.StatusRequestEntityTooLarge, "this request alone needs more than the %d MiB of %s", b.limit>>20, b.what)
	case b.used.Add(growth) > b.limit && growth > 0:
		b.used.Add(-growth)
		return refusef(http.StatusServiceUnavailable, "the %d MiB of %s is in use; try again shortly", b.limit>>20, b.what)
	}
	h.counted = counted
	return nil
}

func (h *hold) release() {
	h.budget.used.Add(-h.counted)
	h.counted = 0
}
