package selection

import (
	"context"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/minimax"
)

// work estimates the multiplications in a Newton step of a model with so many features.
func (s *space) work(features int) float64 {
	size := float64(s.parameters(features))
	return float64(s.frame.Rows)*(size*size/2+16*size+50*float64(s.classes())) + size*size*size/3
}

// checkSize returns a *compute.LimitError if a model is too large to fit.
func (s *space) checkSize(m model) error {
	if at := slices.IndexFunc(m, func(t *term) bool { return t.tooLarge != nil }); at >= 0 {
		return m[at].tooLarge
	}
	if size := s.parameters(m.width()); size > MaxParameters {
		return compute.Limitf("it has %d parameters and the limit is %d: use fewer terms, levels or classes", size, MaxParameters)
	}
	if !s.hasRoom(m) {
		return compute.Limitf("its interactions need too much memory on %d distinct rows: use fewer terms, levels or rows", s.frame.Rows)
	}
	return nil
}

// hasRoom reports whether the features of some higher terms can be held at once.
func (s *space) hasRoom(terms model) bool {
	cells := 0
	for _, t := range terms {
		if !t.isMain() {
			cells += t.width * (s.frame.Rows + s.frame.Unlabelled)
		}
	}
	return cells <= maxHigherCells
}

// checkRoom returns a *compute.LimitError if a main effect cannot be built
// beside others that have so many features.
func (s *space) checkRoom(t *term, built int) error {
	if s.parameters(t.width-len(s.intercept)) > MaxParameters || (built+t.width)*(s.frame.Rows+s.frame.Unlabelled) > maxMainCells {
		return compute.Limitf("%s has %d features, too many for %d classes and %d distinct rows: merge its levels, or leave it out with ignore",
			t, t.width, s.classes(), s.frame.Rows)
	}
	return nil
}

// drawWork estimates the multiplications that weigh one draw from a model with so many features.
func (s *space) drawWork(features int) float64 {
	size := float64(s.parameters(features))
	return float64(s.frame.Rows)*(2*size+30*float64(s.classes())) + 2*size*size + 300*size + 3000
}

// guessWork estimates the multiplications in a guess at a model with so many parameters.
func guessWork(size float64) float64 { return size * size * (size/6 + 40) }

// fullWork returns the most that a Newton step may take in a model with every column.
// Only a long timeout changes it, so a short one that suffices gives the default's answer.
func (r *ranker) fullWork() float64 {
	return fullWorkRate * max(r.request.Timeout, minimax.DefaultTimeout).Seconds()
}

// reserve takes the memory of the mixture code's features and fits from the
// budget. The steps that follow draw on it, and make no reservation of their own.
func (r *ranker) reserve(ctx context.Context) (release func(), err error) {
	rows, width := r.frame.Rows+r.frame.Unlabelled, r.mains.width()
	higher := min(width*(width+1)/2, 4*shortlistHigher)
	size := min(r.parameters(width+higher), 2*MaxParameters)
	// The main effects are held twice: the dense model adds their ranks, and a fit in hindsight a copy.
	words := 2*min(rows*width, maxMainCells) + min(rows*higher, maxHigherCells) + rows*(r.classes()+4) + 4*size*size*len(r.workers)
	exec := r.options.Exec()
	r.options.Executor = reserved{exec}
	return exec.Reserve(ctx, min(8*int64(words), compute.MaxMemory))
}

// reserved is an executor whose computation already holds its one reservation.
type reserved struct{ compute.Executor }

func (reserved) Reserve(_ context.Context, bytes int64) (func(), error) {
	return func() {}, compute.CheckMemory(bytes)
}
