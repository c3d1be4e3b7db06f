package exact

import (
	"context"
	"math"
	"math/big"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// Tolerance is the most error that a converged sum has.
	Tolerance = 1e-9
	// MaxRounds limits the rounds of a group with no closed form. Past it rounding
	// alone would pass Tolerance.
	MaxRounds = 500_000
	// MaxParameters limits the parameters of a group with no closed form.
	MaxParameters = 64
	// MaxSeconds limits the estimated work, on one core, of a sum that is started.
	MaxSeconds = 86_400
)

// ClosedForm reports whether a group's regret is that of [Multinomial].
func ClosedForm(g *design.Group) bool { return g.Cells() == 1 && g.Penalty == 0 }

// Sum returns the minimax regret of a group. It refuses one past the limits
// above or compute.MaxMemory; use Cost to see whether it would finish in time.
// A sum has no partial result, so the end of ctx is an error.
func Sum(ctx context.Context, g *design.Group, options compute.Options) (compute.Estimate, error) {
	if ClosedForm(g) {
		return Multinomial(g.Counts[0], g.Classes), nil
	}
	if err := checkSize(g); err != nil {
		return compute.Estimate{}, err
	}
	p := newProblem(g)
	best := p.plan()
	if best.Seconds > MaxSeconds {
		return compute.Estimate{}, compute.Limitf("the exact sum would take about %.2g s on one core and the limit is %d s; use the sampled method", best.Seconds, MaxSeconds)
	}
	release, err := options.Exec().Reserve(ctx, best.Bytes)
	if err != nil {
		return compute.Estimate{}, err
	}
	defer release()
	counted, err := best.count(ctx, options.Part(0, best.countingShare))
	if err != nil {
		return compute.Estimate{}, err
	}
	return p.add(ctx, &counted, options.Part(best.countingShare, 1))
}

func checkSize(g *design.Group) error {
	if g.Rounds() > MaxRounds || g.Parameters() > MaxParameters {
		return compute.Limitf("linked rows have %d rounds and %d parameters, and exact sums stop at %d and %d", g.Rounds(), g.Parameters(), MaxRounds, MaxParameters)
	}
	return nil
}

// A problem is the Shtarkov sum over the labels of a group's unseen rounds: all
// of them for Sum, and those still to come for Play.
type problem struct {
	group *design.Group
	// model has the lattice rows if there are any, so that statistics are whole.
	model softmax.Model
	// left holds each cell's unseen rounds.
	left []int64
	// seen counts the known labels, at class × cells + cell. It is nil if there are none.
	seen []int64
	// toFeatures maps lattice coordinates to the group's Rows, in which the penalty
	// is a plain sum of squares. It is nil with no lattice or no penalty.
	toFeatures *mat.Dense
	// scale returns the result of findScale, which it computes once.
	scale func() float64
	// whole returns the rows without rounding.
	whole func() ([][]*big.Int, error)
	// batches holds each worker's scratch space.
	batches []*batch
}

func newProblem(g *design.Group) *problem {
	p := &problem{group: g, model: softmax.NewModel(g.Rows, g.Counts, g.Classes), left: g.Counts}
	for cell, row := range g.Lattice {
		for i, x := range row {
			p.model.Row(cell)[i] = float64(x)
		}
	}
	if g.Penalty > 0 && g.Lattice != nil {
		p.toFeatures = new(mat.Dense)
		// The rows have full rank and the system is consistent, so only a warning about its condition can come back.
		_ = p.toFeatures.Solve(mat.NewDense(g.Cells(), g.Dimension(), p.model.Rows), g.Rows)
	}
	// Groups that get this far are small, so this needs no cancelling.
	p.whole = sync.OnceValues(func() ([][]*big.Int, error) { return g.Whole(context.Background()) })
	p.scale = sync.OnceValue(p.findScale)
	return p
}

// newFitter returns a fitter for the statistics that inFeatures gives.
func (p *problem) newFitter(lanes int) *softmax.Fitter {
	model := p.model
	model.Rows = p.inFeatures(nil, model.Rows)
	fitter := softmax.NewFitter(model, lanes, fitTolerance)
	if a := p.group.Penalty; a > 0 {
		fitter.SetPenalty(softmax.Ridge(a, model.Dimension, model.Classes))
	}
	return fitter
}

// inFeatures applies toFeatures to vectors laid end to end, using dst's memory.
func (p *problem) inFeatures(dst, vectors []float64) []float64 {
	if p.toFeatures == nil {
		return vectors
	}
	size := p.model.Dimension
	dst = vec.Resized(dst, len(vectors))
	vec.MatMul(vec.Dense(dst, len(dst)/size, size), vec.Dense(vectors, len(dst)/size, size), vec.Dense(p.toFeatures.RawMatrix().Data, size, size))
	return dst
}

// symmetric reports whether permuting the classes leaves every term unchanged.
func (p *problem) symmetric() bool { return p.seen == nil }

// add returns the log of the sum of the terms.
func (p *problem) add(ctx context.Context, t *terms, options compute.Options) (compute.Estimate, error) {
	options.Executor = options.Exec()
	if p.batches == nil {
		p.batches = make([]*batch, options.Executor.Width())
	}
	parts, failures := make([]subtotal, t.chunks), make([]error, len(p.batches))
	err := runChunks(ctx, options, t.chunks, func(worker, chunk int) {
		if failures[worker] != nil {
			return
		}
		if p.batches[worker] == nil {
			p.batches[worker] = newBatch(p)
		}
		b := p.batches[worker]
		b.reset()
		t.fill(b, chunk)
		parts[chunk], failures[worker] = b.sum(ctx, t)
	})
	for _, failure := range append(failures, err) {
		if failure != nil {
			return compute.Estimate{}, failure
		}
	}
	estimate := combine(parts)
	estimate.Error += t.rounding
	estimate.Converged = estimate.Error <= Tolerance
	return estimate, nil
}

// terms are the counted statistics, cut into chunks of one batch each. They come
// as lines: runs of statistics that are one step apart in a common direction.
type terms struct {
	chunks int
	// fill writes a chunk's lines into a batch.
	fill func(b *batch, chunk int)
	// direction is the change in the statistic from a point of a line to the next.
	direction []float64
	// labels counts the labels behind a point, laid out as problem.seen. It is
	// needed only where the statistics are not whole.
	labels func(id, position int) []int64
	// rounding is the relative error of the counts.
	rounding float64
}

// A subtotal is the sum e^level · sum of some terms, whose error is e^level · error.
type subtotal struct{ level, sum, error float64 }

// combine returns the log of the sum of the parts.
func combine(parts []subtotal) compute.Estimate {
	level, sum, spread := math.Inf(-1), 0.0, 0.0
	for _, part := range parts {
		level = max(level, part.level)
	}
	for _, part := range parts {
		scale := math.Exp(part.level - level)
		sum, spread = sum+scale*part.sum, spread+scale*part.error
	}
	value := level + math.Log(sum)
	return compute.Estimate{Value: value, Error: spread/sum + epsilon*(float64(len(parts)+batchPoints/8)+math.Abs(value))}
}

// runChunks runs chunks on the executor and reports their progress.
func runChunks(ctx context.Context, options compute.Options, chunks int, run func(worker, chunk int)) error {
	return options.Executor.Run(ctx, chunks, func(worker, chunk int) {
		run(worker, chunk)
		if worker == 0 {
			options.Report(float64(chunk+1) / float64(chunks))
		}
	})
}

func divideUp(n, size int) int { return (n + size - 1) / size }
