package streams

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/regretd/regretd/server/store"
)

// A snapshot is taken once replaying from the last would take minDebt plus
// byteDebt for each of its bytes. That bounds both the time to load a stream
// and the share of time spent on snapshots.
const (
	minDebt  = 25 * time.Millisecond
	byteDebt = 25 * time.Nanosecond
	// These are the rough costs of reading back, beside the measured learning.
	entryDebt = 500 * time.Nanosecond
	blockDebt = 20 * time.Microsecond
)

// A snapshot is the session and the pending rows, and the marks since the last one.
type snapshot struct{ data, marks []byte }

func (s *state) wantsSnapshot() bool {
	return s.rebuilt || s.debt > minDebt+time.Duration(s.snapshotBytes)*byteDebt
}

// takeSnapshot counts on being committed, or on the state being thrown away.
func (s *state) takeSnapshot() (*snapshot, error) {
	session, err := s.session.MarshalBinary()
	if err != nil {
		return nil, err
	}
	data := make([]byte, 0, len(session)+12*s.pending.len()+64)
	data = binary.AppendUvarint(data, uint64(s.head))
	data = append(binary.AppendUvarint(data, uint64(len(session))), session...)
	var last waiter
	for _, w := range s.pending.waiters {
		if w.mark != 0 {
			data = binary.AppendUvarint(data, uint64(w.number-last.number))
			data = binary.AppendUvarint(data, uint64(w.deadline-last.deadline))
			data = binary.LittleEndian.AppendUint64(data, uint64(w.mark))
			data = binary.AppendUvarint(data, uint64(w.held))
			last = w
		}
	}
	taken := &snapshot{data: seal(data)}
	if len(s.unsaved) > 0 {
		marks := make([]byte, 0, 8*len(s.unsaved)+sealBytes)
		for _, m := range s.unsaved {
			marks = binary.LittleEndian.AppendUint64(marks, uint64(m))
		}
		taken.marks = seal(marks)
	}
	s.checkpoint, s.unsaved, s.debt, s.snapshotBytes, s.rebuilt = s.head, nil, 0, len(data), false
	return taken, nil
}

// save stores the snapshot, and deletes the marks at or before entry obsolete.
func (taken *snapshot) save(ctx context.Context, tx *sql.Tx, stream, head, obsolete int64) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO stream_snapshots (stream, data) VALUES ($1, $2)
		ON CONFLICT (stream) DO UPDATE SET data = excluded.data`, stream, taken.data)
	if err == nil && obsolete > 0 {
		_, err = tx.ExecContext(ctx, `DELETE FROM stream_ids WHERE stream = $1 AND head <= $2`, stream, obsolete)
	}
	if err == nil && taken.marks != nil {
		_, err = tx.ExecContext(ctx, `INSERT INTO stream_ids (stream, head, data) VALUES ($1, $2, $3)`, stream, head, taken.marks)
	}
	return err
}

// readSnapshot returns the stored snapshot and the marks since an entry.
func readSnapshot(ctx context.Context, from store.Reader, stream, since int64) (data []byte, marks [][]byte, err error) {
	err = from.Read(ctx, func(ctx context.Context, db store.Querier) error {
		_, err := store.Found(db.QueryRowContext(ctx, `SELECT data FROM stream_snapshots WHERE stream = $1`, stream).Scan(&data))
		if err != nil {
			return err
		}
		return store.Each(ctx, db, func(rows *sql.Rows) error {
			marks = append(marks, nil)
			return rows.Scan(&marks[len(marks)-1])
		}, `SELECT data FROM stream_ids WHERE stream = $1 AND head > $2`, stream, since)
	})
	return data, marks, err
}

// restore moves a new state, which may have been given an older index, to the
// snapshot at checkpoint. An error leaves the index as it was.
func (s *state) restore(checkpoint int64, sealed []byte, sealedMarks [][]byte) error {
	data, err := unseal(sealed)
	if err != nil {
		return err
	}
	in := decoder{data: data}
	s.head = int64(in.number())
	if err := s.session.UnmarshalBinary(in.bytes(in.number())); err != nil {
		return err
	}
	count := 0
	for _, part := range sealedMarks {
		count += len(part) / 8
	}
	marks := make([]mark, 0, count)
	s.pending.waiters = make([]waiter, 0, len(in.data)/11)
	for w := (waiter{}); len(in.data) > 0; {
		w = waiter{w.number + int64(in.number()), w.deadline + int64(in.number()), mark(in.word()), int64(in.number())}
		s.pending.add(w)
		if w.number < s.head-IDWindow {
			marks = append(marks, w.mark)
		}
	}
	if in.failed || s.head != checkpoint {
		return errors.New("it is malformed")
	}
	for _, part := range sealedMarks {
		if part, err = unseal(part); err != nil {
			return fmt.Errorf("its ids: %w", err)
		}
		for ; len(part) >= 8; part = part[8:] {
			marks = append(marks, mark(binary.LittleEndian.Uint64(part)))
		}
	}
	s.remember(marks)
	s.checkpoint, s.snapshotBytes = checkpoint, len(data)
	return nil
}
