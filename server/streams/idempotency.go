package streams

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store"
)

// KeyLife is how long the reply to a request with an idempotency key is kept.
const KeyLife = 24 * time.Hour

// A Retry marks a request that its client may send again.
type Retry struct {
	// Key is the Idempotency-Key header, or empty if there is none.
	Key string
	// Request is the Digest of all that the request asks.
	Request [sha256.Size]byte
}

// Digest tells a request from a different one that came with the same key.
func Digest(mediaType, query string, body []byte) [sha256.Size]byte {
	hash := sha256.New()
	hash.Write([]byte(mediaType + "\n" + query + "\n"))
	hash.Write(body)
	return [sha256.Size]byte(hash.Sum(nil))
}

// storedKey is of a fixed length and alphabet, whatever the client sent.
func (r Retry) storedKey() string {
	sum := sha256.Sum256([]byte(r.Key))
	return hex.EncodeToString(sum[:16])
}

func (t *transaction) oldestReply() int64 { return t.manager.now().Add(-KeyLife).UnixMilli() }

// findReply returns the result that a key was given, or nil.
func (t *transaction) findReply(ctx context.Context, retry Retry) (*Result, error) {
	if retry.Key == "" {
		return nil, nil
	}
	if slices.Contains(t.keys, retry.Key) {
		return nil, errAgain // once that reply is committed
	}
	parts, err := selectValues(ctx, t.lock, `SELECT data FROM stream_replies WHERE stream = $1 AND key = $2 AND created_at > $3 ORDER BY part`,
		t.row.id, retry.storedKey(), t.oldestReply())
	if len(parts) == 0 || err != nil {
		return nil, err
	}
	data, _, err := unseal(slices.Concat(parts...))
	if err != nil {
		return nil, damaged("the reply to an Idempotency-Key: %v", err)
	}
	in := decoder{data: data}
	if !bytes.Equal(in.bytes(sha256.Size), retry.Request[:]) {
		return nil, compute.Inputf("this Idempotency-Key was used for a different request to the stream; give each request a key of its own")
	}
	r := new(Result)
	if r.Classes.Count = int(in.number()); t.summary.Settings.Classes.Names != nil {
		r.Classes.Names = t.summary.Settings.Classes.Names[:r.Classes.Count]
	}
	r.Learned, r.Loss, r.LossError, r.Error = int64(in.number()), in.float(), in.float(), in.float()
	for _, status := range in.bytes(in.number()) {
		r.Statuses = append(r.Statuses, Status(status))
	}
	r.Losses, r.Forecasts = in.floats(len(r.Statuses)), in.floats(len(r.Statuses)*r.Classes.Count)
	return r, nil
}

// saveReply has a result committed with the rounds that it reports.
func (t *transaction) saveReply(retry Retry, r *Result) {
	if retry.Key == "" {
		return
	}
	data := append(make([]byte, 0, 128+9*r.Len()+8*len(r.Forecasts)), retry.Request[:]...)
	data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(r.Classes.Count)), uint64(r.Learned))
	data = binary.AppendUvarint(appendFloats(data, r.Loss, r.LossError, r.Error), uint64(len(r.Statuses)))
	for _, status := range r.Statuses {
		data = append(data, byte(status))
	}
	data = seal(appendFloats(appendFloats(data, r.Losses...), r.Forecasts...))
	if len(t.keys) == 0 {
		t.changes = append(t.changes, t.forgetReplies())
	}
	t.keys = append(t.keys, retry.Key)
	key := retry.storedKey()
	t.changes = append(t.changes,
		statement(`DELETE FROM stream_replies WHERE stream = $1 AND key = $2`, t.row.id, key), // it is past KeyLife
		insertParts(data, `INSERT INTO stream_replies (stream, key, created_at, part, data) VALUES ($1, $2, $3, $4, $5)`,
			t.row.id, key, t.manager.now().UnixMilli()))
}

// forgetReplies deletes some of the replies that are past KeyLife.
func (t *transaction) forgetReplies() store.Change {
	return statement(`DELETE FROM stream_replies WHERE stream = $1 AND key IN
		(SELECT key FROM stream_replies WHERE stream = $1 AND created_at <= $2 ORDER BY created_at LIMIT $3)`, t.row.id, t.oldestReply(), stepBlocks)
}
