package streams

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/regretd/regretd/server/store"
)

// A snapshot is taken once replaying from the last would take minReplayTime, plus
// byteTime for each of its bytes. That bounds both the time to load a stream and
// the share of time spent on snapshots.
const (
	minReplayTime = 25 * time.Millisecond
	byteTime      = 50 * time.Nanosecond
	// These are the rough costs of reading back, beside the measured learning.
	entryTime = 500 * time.Nanosecond
	blockTime = 20 * time.Microsecond
)

func (s *state) snapshotTime() time.Duration { return time.Duration(s.snapshotBytes) * byteTime }

func (s *state) snapshotDue() bool { return s.replayTime > minReplayTime+s.snapshotTime() }

// snapshotMemory is what writing or reading a snapshot takes, beside a state of so many bytes.
func snapshotMemory(stateBytes int64) int64 { return min(2*stateBytes, 384<<20) }

// takeSnapshot returns the change that stores the state, and the fingerprints
// since the last snapshot. It counts on that being committed, or on the state
// being thrown away.
func (s *state) takeSnapshot() (store.Change, error) {
	session, err := s.session.MarshalBinary()
	if err != nil {
		return nil, err
	}
	numbers := s.baseRate.numbers()
	data := make([]byte, 0, len(session)+8*len(numbers)+14*(s.rows.len()+s.labels.len())+64)
	for _, number := range []int64{s.head, s.taught, s.baseRate.tooNew} {
		data = binary.AppendUvarint(data, uint64(number))
	}
	for _, number := range numbers {
		data = appendFloats(data, *number)
	}
	data = seal(append(s.labels.appendTo(s.rows.appendTo(data)), session...))

	obsolete := s.head - IDWindow
	if s.staleIDs {
		obsolete = math.MaxInt64
	}
	changes := []store.Change{
		statement(`DELETE FROM stream_snapshots WHERE stream = $1`, s.row.id),
		insertParts(data, `INSERT INTO stream_snapshots (stream, part, data) VALUES ($1, $2, $3)`, s.row.id),
		statement(`UPDATE streams SET checkpoint = $2 WHERE id = $1`, s.row.id, s.taught),
		statement(`DELETE FROM stream_ids WHERE stream = $1 AND head <= $2`, s.row.id, obsolete),
	}
	if len(s.newIDs) > 0 {
		ids := make([]byte, 0, 8*len(s.newIDs)+sealBytes)
		for _, f := range s.newIDs {
			ids = binary.LittleEndian.AppendUint64(ids, uint64(f))
		}
		// Another replica may have saved those up to the same entry.
		changes = append(changes, statement(`INSERT INTO stream_ids (stream, head, data) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, s.row.id, s.head, seal(ids)))
	}
	s.checkpoint, s.snapshotBytes, s.newIDs, s.newBytes, s.replayTime, s.staleIDs = s.taught, len(data), nil, 0, 0, false
	return all(changes...), nil
}

func (q *queue) appendTo(out []byte) []byte {
	out = binary.AppendUvarint(out, uint64(q.len()))
	last := new(waiter)
	for w := range q.from(0) {
		out = binary.AppendUvarint(out, uint64(w.number-last.number))
		out = binary.AppendUvarint(out, uint64(w.deadline-last.deadline))
		// With its bytes reversed, a round number is a short varint.
		out = binary.AppendUvarint(out, bits.ReverseBytes64(math.Float64bits(w.weight)))
		out = binary.LittleEndian.AppendUint64(out, uint64(w.fingerprint))
		out = binary.AppendUvarint(out, uint64(w.queued))
		last = w
	}
	return out
}

func (d *decoder) queue() (q queue) {
	count := min(d.number(), uint64(len(d.data)))
	q.waiters = make([]waiter, 0, count)
	var w waiter
	for range count {
		w = waiter{
			number: w.number + int64(d.number()), deadline: w.deadline + int64(d.number()),
			weight:      math.Float64frombits(bits.ReverseBytes64(d.number())),
			fingerprint: fingerprint(d.fixed64()), queued: int64(d.number()),
		}
		q.add(w)
	}
	return q
}

// A snapshot is a stored state, or nil, and the parts of its index, all sealed.
type snapshot struct {
	data []byte
	ids  [][]byte
}

// readSnapshot leaves out the fingerprints that were saved up to entry since.
func readSnapshot(ctx context.Context, from store.Reader, stream, since int64) (s snapshot, err error) {
	parts, err := selectValues(ctx, from, `SELECT data FROM stream_snapshots WHERE stream = $1 ORDER BY part`, stream)
	if s.data = slices.Concat(parts...); len(parts) > 0 && err == nil {
		s.ids, err = selectValues(ctx, from, `SELECT data FROM stream_ids WHERE stream = $1 AND head > $2`, stream, since)
	}
	return s, err
}

// restore moves a new state, which may have been given an older index, to a
// snapshot. It returns the session's part for the caller to restore, because only
// that part is outdated by a new algorithm.
func (s *state) restore(stored snapshot) (session []byte, err error) {
	if stored.data == nil {
		return nil, errors.New("it is missing, or was of an earlier format")
	}
	data, version, err := unseal(stored.data)
	if err != nil {
		return nil, err
	}
	if version != formatVersion {
		return nil, fmt.Errorf("its format is version %d", version)
	}
	in := decoder{data: data}
	s.head, s.taught, s.baseRate.tooNew = int64(in.number()), int64(in.number()), int64(in.number())
	for _, number := range s.baseRate.numbers() {
		*number = in.float()
	}
	s.rows, s.labels = in.queue(), in.queue()
	if in.failed || s.taught != s.row.checkpoint {
		return nil, errors.New("it is malformed")
	}

	count := 0
	for _, part := range stored.ids {
		count += len(part) / 8
	}
	ids := make([]fingerprint, 0, count)
	for _, part := range stored.ids {
		if part, _, err = unseal(part); err != nil {
			return nil, fmt.Errorf("its ids: %w", err)
		}
		for ; len(part) >= 8; part = part[8:] {
			ids = append(ids, fingerprint(binary.LittleEndian.Uint64(part)))
		}
	}
	for _, q := range []*queue{&s.rows, &s.labels} {
		for w := range q.from(0) {
			if w.number >= s.head-IDWindow {
				break
			}
			ids = append(ids, w.fingerprint)
		}
	}
	s.index(ids)
	s.snapshotBytes = len(stored.data)
	return in.data, nil
}
