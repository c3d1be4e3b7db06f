package adaptive

import (
	"context"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

const (
	// MaxClasses is the most classes that a Forecaster takes.
	MaxClasses = 1024
	// DenseColumns is the most terms, the intercept included, whose weights have a full
	// covariance. It is lower above 8 classes.
	DenseColumns = 128
	// MaxWeights bounds the weights of infrequent terms: their number times the
	// classes, two classes counting as one. Past it the least useful are dropped.
	MaxWeights = 1 << 20
)

// A Forecaster is the adaptive strategy. It implements online.Forecaster.
type Forecaster struct{ state state }

// state is everything that a snapshot holds.
type state struct {
	Classes int
	// Counts is the sum of the learned rounds' counts.
	Counts     float64
	Schedule   schedule
	History    history
	_          padding
	Encoder    encoder
	_          padding
	Linear     linear
	_          padding
	Neighbours neighbours
	_          padding
	Trees      trees
	_          padding
	Stack      stack
	Mixture    mixture
	_          padding
}

// New returns a Forecaster that has learned nothing.
func New(classes int) (*Forecaster, error) {
	if err := online.CheckClasses(classes); err != nil {
		return nil, err
	}
	if classes > MaxClasses {
		return nil, compute.Limitf("the adaptive strategy takes at most %d classes, not %d; merge the smallest", MaxClasses, classes)
	}
	logits := logitCount(classes)
	s := state{Classes: classes, Schedule: schedule{Least: 2}, Encoder: newEncoder(), Linear: newLinear(logits), Stack: newStack(classes), Mixture: newMixture(classes)}
	s.Neighbours.grow(s.Encoder.DenseSize, classes)
	return &Forecaster{s}, nil
}

// Play forecasts each round and then learns it if it has a label. Values must be
// finite. The forecasts are in closed form, so their error is 0.
func (f *Forecaster) Play(ctx context.Context, rounds []online.Round, forecasts []float64, options compute.Options) (float64, error) {
	exec := options.Exec()
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	return 0, f.state.play(ctx, exec, rounds, forecasts, w)
}

// padding separates fields that different cores write in every round, which would
// otherwise fight over a cache line.
type padding = cpu.CacheLinePad

// resized returns a slice of the given length whose contents are arbitrary. It has
// room for at least 8 elements, so that a short one has its cache line to itself.
func resized[T any](buffer []T, length int) []T {
	return slices.Grow(buffer[:0], max(length, 8))[:length]
}

// extended appends zeros until a slice has at least the given length.
func extended[T any](slice []T, length int) []T {
	return append(slice, make([]T, max(length-len(slice), 0))...)
}
