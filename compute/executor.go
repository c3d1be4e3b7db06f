package compute

import (
	"context"
	"runtime"
)

// An Executor lends cores and memory to one computation.
//
// A computation cuts its work into chunks of about a millisecond whose
// boundaries do not depend on Width, gives chunk i the stream Random(seed, i),
// and reduces results in index order. Its digits then do not depend on the
// Executor.
type Executor interface {
	// Width is the most chunks that run at once.
	Width() int

	// Run calls chunk(worker, i) once for each i below n and waits for them.
	// Chunks start in index order, and no two running ones share a worker, a
	// number below Width that picks scratch space. They may all run on one
	// goroutine, so a chunk never waits for a later one. Once ctx ends no more
	// start, and Run returns its error. A panic in a chunk reaches the caller.
	// A chunk that has parallel work of its own passes Serial down.
	Run(ctx context.Context, n int, chunk func(worker, i int)) error

	// Reserve takes bytes from the memory budget until release is called,
	// waiting for them if it must. A computation holds one reservation at a
	// time. More than the whole budget is a *LimitError.
	Reserve(ctx context.Context, bytes int64) (release func(), err error)
}

// MaxMemory is the most that one computation may reserve.
const MaxMemory = 512 << 20

// Serial runs every chunk on the calling goroutine.
var Serial = Parallel(1)

// AllCores returns an Executor as wide as GOMAXPROCS.
func AllCores() Executor { return Parallel(runtime.GOMAXPROCS(0)) }

// Parallel returns an Executor that runs up to width chunks at once and shares
// nothing with any other. It needs no closing: its goroutines end within a
// millisecond of the last Run, and yield to the program's own until then.
func Parallel(width int) Executor { return &parallel{width: max(width, 1)} }

type parallel struct {
	width   int
	standby Standby
}

func (p *parallel) Width() int { return p.width }

func (p *parallel) Run(ctx context.Context, n int, chunk func(worker, i int)) error {
	chunks := NewChunks(ctx, &p.standby, n, chunk)
	for worker := 1; worker < min(p.width, n); worker++ {
		chunks.Go(func() {
			for chunks.Next(worker) {
			}
		})
	}
	return chunks.Finish(func() {})
}

func (*parallel) Reserve(_ context.Context, bytes int64) (func(), error) {
	return func() {}, CheckMemory(bytes)
}

// CheckMemory returns a *LimitError if bytes is more than MaxMemory.
func CheckMemory(bytes int64) error {
	if bytes > MaxMemory {
		return Limitf("this needs about %d MiB of memory and the limit is %d MiB", bytes>>20, MaxMemory>>20)
	}
	return nil
}
