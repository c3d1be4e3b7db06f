package forecast

import (
	"context"
	"slices"
	"sync"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table/encode"
)

// A block is a run of encoded rounds, few enough to stay in cache.
type block struct {
	rows schedule
	// start is its first round's place in rows.
	start    int
	rounds   []online.Round
	features []online.Feature
	// dropped counts the rounds that lost their label to table.MissingDrop.
	dropped int
	// invalid is the error of the row after its last, if that ended it.
	invalid error
}

const (
	blockRounds   = 1 << 14
	blockFeatures = 1 << 18
	// sideShare of a block takes about as long to encode as a chunk takes to play.
	sideShare = 1.0 / 16
)

var blocks = sync.Pool{New: func() any { return new(block) }}

func (b *block) reset(rows schedule, start int) {
	*b = block{rows: rows, start: start, rounds: b.rounds[:0], features: b.features[:0]}
}

func (b *block) release() {
	b.reset(schedule{}, 0)
	blocks.Put(b)
}

// encode adds rows, up to a share of a whole block, until it is full or one is invalid.
func (b *block) encode(encoder *encode.Encoder, share float64) {
	rounds := min(len(b.rounds)+int(share*blockRounds), blockRounds, b.rows.count-b.start)
	features := min(len(b.features)+int(share*blockFeatures), blockFeatures)
	for len(b.rounds) < rounds && len(b.features) < features && b.invalid == nil {
		pick := b.rows.pick(b.start + len(b.rounds))
		all, dropped, err := encoder.Encode(b.features, b.rows.table, pick.Row, pick.Label.Known())
		if b.invalid = err; err != nil {
			return
		}
		if dropped {
			pick.Label = online.Unlabelled
			b.dropped++
		}
		b.rounds = append(b.rounds, online.Round{Features: all[len(b.features):len(all):len(all)], Label: pick.Label, Count: pick.Count})
		if b.features = all; len(b.rounds) == 1 {
			// Room is made at once for rows like the first, since growing by steps copies a block many times.
			b.features = slices.Grow(all, min(len(all)*min(b.rows.count-b.start-1, blockRounds), blockFeatures))
		}
	}
}

// withSideWork is an Executor that adds one more chunk to each Run, for a core
// that would otherwise wait for the slowest.
type withSideWork struct {
	compute.Executor
	side func()
}

func (w withSideWork) Run(ctx context.Context, n int, chunk func(worker, i int)) error {
	return w.Executor.Run(ctx, n+1, func(worker, i int) {
		if i < n {
			chunk(worker, i)
		} else {
			w.side()
		}
	})
}
