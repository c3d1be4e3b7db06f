package streams

import (
	"cmp"
	"slices"
)

// A waiter stands for a waiting entry. The row itself stays in the database.
type waiter struct {
	number   int64
	deadline int64
	// mark is 0 once the entry is closed.
	mark mark
	// held is the number of the entry that holds its label, or 0.
	held int64
}

// due returns when the entry is to be closed, once those before it have been.
func (w *waiter) due() int64 {
	if w.held != 0 {
		return 0
	}
	return w.deadline
}

// pending lists the waiting entries, oldest first. The first is never closed.
type pending struct {
	waiters []waiter
	closed  int
	held    int
}

func (p *pending) len() int { return len(p.waiters) - p.closed }

// find returns an entry that still waits, or nil.
func (p *pending) find(number int64) *waiter {
	if len(p.waiters) == 0 || number < p.waiters[0].number {
		return nil
	}
	i, found := slices.BinarySearchFunc(p.waiters, number, func(w waiter, number int64) int { return cmp.Compare(w.number, number) })
	if !found || p.waiters[i].mark == 0 {
		return nil
	}
	return &p.waiters[i]
}

func (p *pending) add(w waiter) {
	if p.waiters = append(p.waiters, w); w.held != 0 {
		p.held++
	}
}

func (p *pending) hold(number, label int64) {
	if w := p.find(number); w != nil {
		w.held = label
		p.held++
	}
}

func (p *pending) close(number int64) {
	w := p.find(number)
	if w == nil {
		return
	}
	if w.held != 0 {
		p.held--
	}
	w.mark = 0
	p.closed++
	for len(p.waiters) > 0 && p.waiters[0].mark == 0 {
		p.waiters, p.closed = p.waiters[1:], p.closed-1
	}
	if p.closed >= p.len() {
		p.waiters = slices.Clone(slices.DeleteFunc(p.waiters, func(w waiter) bool { return w.mark == 0 }))
		p.closed = 0
	}
}

// due returns up to limit entries that are ready to be closed.
func (p *pending) due(now int64, limit int) (due []waiter) {
	for _, w := range p.waiters {
		if w.mark == 0 {
			continue
		}
		if w.due() > now || len(due) == limit {
			break
		}
		due = append(due, w)
	}
	return due
}
