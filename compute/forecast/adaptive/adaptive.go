// Package adaptive forecasts classes from raw features with nothing to tune.
//
// Several softmax models, each with a Gaussian belief about its weights, differ
// in their prior and in how fast they forget, and are mixed by Bayes'
// rule. A small learned correction then adds what a linear model cannot see: the
// outcomes of the nearest remembered rows, and of the latest rounds.
//
// Memory and time a round are bounded however many rounds are played. The method
// and its measured losses are in docs/forecasts-adaptive.md.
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
	// DenseColumns is the most columns, the intercept included, whose weights
	// have a full covariance. It is lower above 16 classes. Later columns have a
	// variance each.
	DenseColumns = 128
	// MaxWeights bounds later columns times classes, two classes counting as
	// one. Columns past it share weights with earlier ones.
	MaxWeights = 1 << 20

	// maxCovariances bounds the elements of one member's covariance matrices.
	maxCovariances = 1 << 18
)

// A Forecaster is the adaptive strategy. It implements online.Forecaster.
type Forecaster struct{ state state }

// state is everything that a snapshot holds.
type state struct {
	Classes int
	_       apart
	Learned int64
	Encoder encoder
	_       apart
	// Members are the linear models, and Trust their weights. After the warm-up,
	// Duel weighs the two that forget least on the rounds since their rates moved.
	Members     []linear
	Trust, Duel mixture
	Neighbours  neighbours
	_           apart
	Stack       stack
	_           apart
	// History holds the rounds learned during the warm-up, which ends when
	// Settled is set. HistorySize counts their features and soft labels.
	History     []online.Round
	HistorySize int
	Settled     bool
}

// New returns a Forecaster that has learned nothing.
func New(classes int) (*Forecaster, error) {
	if err := online.CheckClasses(classes); err != nil {
		return nil, err
	}
	if classes > MaxClasses {
		return nil, compute.Limitf("the adaptive strategy takes at most %d classes, not %d; merge the rare ones", MaxClasses, classes)
	}
	logits := logitCount(classes)
	s := state{Classes: classes, Encoder: newEncoder(logits), Stack: newStack(classes)}
	s.Members, s.Trust = firstMembers(logits)
	s.Neighbours.grow(s.Encoder.shape())
	return &Forecaster{s}, nil
}

// Play forecasts each round and then learns it if it has a label. Values must be
// finite. The forecasts are in closed form, so their error is 0.
func (f *Forecaster) Play(ctx context.Context, exec compute.Executor, rounds []online.Round, forecasts []float64) (float64, error) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	return 0, f.state.play(ctx, exec, rounds, forecasts, w)
}

// apart separates fields that different cores write in every round, which would
// otherwise fight over a cache line.
type apart = cpu.CacheLinePad

// resized returns a slice of the given length whose contents are arbitrary. It has
// room for at least 8 elements, so that a short one has its cache line to itself.
func resized[T any](buffer []T, length int) []T {
	return slices.Grow(buffer[:0], max(length, 8))[:length]
}
