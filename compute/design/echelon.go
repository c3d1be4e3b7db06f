package design

import "slices"

// An echelon is the state of Gauss-Jordan elimination: independent vectors, each
// with a 1 at its pivot, where the others have 0.
type echelon[T number[T]] struct {
	vectors [][]T
	pivots  []int
}

// eliminate zeroes target at a pivot with a multiple of source, which is 1 there.
// Like the methods that use it, it returns the number of steps taken.
func eliminate[T number[T]](target, source []T, pivot int) (steps int) {
	if target[pivot].isZero() {
		return 0
	}
	target[pivot].subtract(target, source)
	return len(source)
}

// reduce zeroes x at every pivot.
func (e *echelon[T]) reduce(x []T) (steps int) {
	for k, pivot := range e.pivots {
		steps += eliminate(x, e.vectors[k], pivot)
	}
	return steps
}

// setPivot moves the pivot of vector k.
func (e *echelon[T]) setPivot(k, pivot int) (steps int) {
	e.pivots[k] = pivot
	e.vectors[k][pivot].reciprocal().scale(e.vectors[k])
	for other, vector := range e.vectors {
		if other != k {
			steps += eliminate(vector, e.vectors[k], pivot)
		}
	}
	return steps
}

// keep takes over a reduced vector, with the given pivot.
func (e *echelon[T]) keep(x []T, pivot int) (steps int) {
	e.vectors, e.pivots = append(e.vectors, x), append(e.pivots, pivot)
	return e.setPivot(len(e.pivots)-1, pivot)
}

// add keeps what the earlier vectors leave of x. It returns the size of that, and
// whether it is anything at all.
func (e *echelon[T]) add(x []T) (left float64, independent bool) {
	x = slices.Clone(x)
	e.reduce(x)
	pivot := -1
	for j, entry := range x {
		if !entry.isZero() && (pivot < 0 || size(entry) > left) {
			pivot, left = j, size(entry)
		}
	}
	if pivot >= 0 {
		e.keep(x, pivot)
	}
	return left, pivot >= 0
}

// orthogonal returns x with the entries at the pivots that make it orthogonal to
// every vector.
func (e *echelon[T]) orthogonal(x []T) []T {
	var zero T
	x = slices.Clone(x)
	for k, pivot := range e.pivots {
		x[pivot] = zero
		x[pivot] = negativeDot(e.vectors[k], x)
	}
	return x
}

// negativeDot returns −Σ a·b.
func negativeDot[T number[T]](a, b []T) T {
	sum := make([]T, 1)
	for j, x := range a {
		if !x.isZero() {
			x.subtract(sum, b[j:j+1])
		}
	}
	return sum[0]
}
