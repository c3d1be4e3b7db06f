package bayes

import (
	"context"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

// parallelCost is the work, in nanoseconds, that is worth waking another core for.
const parallelCost = 150e3

// A workspace is the Executor and the scratch memory of one call. Like a
// bufio.Writer, it does nothing after its first error, so callers need only look
// at err where they loop or finish.
type workspace struct {
	ctx  context.Context
	exec compute.Executor
	err  error
	// arenas holds one for each worker.
	arenas []arena
	// logLikelihoods holds each point's log likelihood of the round in hand, and
	// logWeights its log weight before that round.
	logLikelihoods, logWeights []float64
	// wide is the last result of widenedFor, and narrow what it was made from.
	narrow, wide *population
}

func newWorkspace(ctx context.Context, exec compute.Executor) *workspace {
	return &workspace{ctx: ctx, exec: exec, arenas: make([]arena, exec.Width())}
}

// each visits every replicate. The cost of all the visits is in nanoseconds.
func (ws *workspace) each(cost float64, visit func(scratch *arena, replicate int)) {
	if ws.err != nil {
		return
	}
	exec := ws.exec
	if cost < parallelCost {
		exec = compute.Serial
	}
	ws.err = exec.Run(ws.ctx, replicates, func(worker, replicate int) {
		ws.arenas[worker].release(0)
		visit(&ws.arenas[worker], replicate)
	})
}

// sum adds up a vector from each replicate, in order.
func (ws *workspace) sum(cost float64, length int, add func(scratch *arena, replicate int, sum []float64)) []float64 {
	sums := vec.Zeros(replicates, length)
	ws.each(cost, func(scratch *arena, replicate int) { add(scratch, replicate, sums.Row(replicate)) })
	total := make([]float64, length)
	for replicate := range replicates {
		vec.Add(total, total, sums.Row(replicate))
	}
	return total
}

// An arena hands out scratch memory to one goroutine.
type arena struct {
	memory []float64
	used   int
}

// take returns n numbers with any contents.
func (a *arena) take(n int) []float64 {
	if a.used += n; a.used > len(a.memory) {
		a.memory = make([]float64, a.used+a.used/2) // Earlier slices keep the old memory.
	}
	return a.memory[a.used-n : a.used : a.used]
}

// matrix is take in the shape of a matrix.
func (a *arena) matrix(rows, cols int) vec.Matrix { return vec.Dense(a.take(rows*cols), rows, cols) }

// release takes back all that was handed out since used had the given value.
func (a *arena) release(used int) { a.used = used }
