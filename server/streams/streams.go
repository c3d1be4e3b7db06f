package streams

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store"
)

const (
	// MaxStreams bounds the streams in one database.
	MaxStreams = 100_000
	// MaxNameBytes bounds a stream's name.
	MaxNameBytes = 128
	// MaxSettingsBytes bounds a stream's settings, as JSON.
	MaxSettingsBytes = 64 << 10
	// MaxPending bounds the rows of one stream that wait for a label.
	MaxPending = 2_000_000
	// MaxHeld bounds the labels of one stream that wait for their rows, and
	// HoldTime how long each waits, unless the label window is shorter.
	MaxHeld  = 100_000
	HoldTime = time.Hour
	// IDWindow is how many later entries an id is sure to be remembered for. A
	// round is one entry, or up to three if its label came late.
	IDWindow = 4_000_000
	// MaxBatchBytes bounds what one batch stores: its rows as JSON, its ids, its
	// forecasts and 64 bytes a row.
	MaxBatchBytes = 128 << 20
	// MaxPage bounds a page of List.
	MaxPage = 1000
	// DefaultMemory is the default of Config.Memory.
	DefaultMemory = 128 << 20
)

var (
	// ErrNotFound reports a stream that was never made, or has been deleted.
	ErrNotFound = errors.New("there is no such stream")
	// ErrConflict reports a name that is taken by a stream with other settings.
	ErrConflict = errors.New("a stream of that name has other settings")
	// ErrDamaged is wrapped by the error for a record that cannot be read.
	ErrDamaged = errors.New("the stream's record is damaged")
)

// Work is a computation that never waits for the database.
type Work = func(ctx context.Context, exec compute.Executor) error

// A Runner lends a CPU to work, which it calls at most once, and returns its
// error. One request may use its Runner several times, and from another goroutine.
type Runner func(ctx context.Context, work Work) error

// Inline is the Runner that needs no pool.
func Inline(ctx context.Context, work Work) error { return work(ctx, compute.AllCores()) }

// Config holds a Manager's settings. The zero value is ready for use.
type Config struct {
	// Memory is the bytes set aside for loaded streams; default DefaultMemory.
	Memory int64
	// Borrow, if not nil, is asked to lend so many bytes in all, up to three times
	// Memory, and must not wait. Call Manager.Evict to have them back.
	Borrow func(bytes int64) error
	// Now is the clock of label windows; default time.Now.
	Now func() time.Time
}

// A Manager holds the streams of a store. It is safe for concurrent use, has no
// goroutines of its own and needs no closing. A store has at most one.
//
// Beside the errors of this package, its methods return those of package
// compute, of a Runner, store.ErrUnavailable and store.ErrBusy.
type Manager struct {
	store   *store.Store
	logger  *slog.Logger
	now     func() time.Time
	cache   *cache
	batches *semaphore.Weighted
}

// New returns the manager of a store's streams.
func New(db *store.Store, config Config, logger *slog.Logger) *Manager {
	m := &Manager{
		store: db, logger: logger, now: config.Now,
		cache: newCache(cmp.Or(config.Memory, DefaultMemory), config.Borrow), batches: semaphore.NewWeighted(MaxBatchBytes),
	}
	if m.now == nil {
		m.now = time.Now
	}
	return m
}

// NotKnown stands for a total that has yet to be worked out.
const NotKnown = -1

// Totals cover a stream's whole life.
type Totals struct {
	// Learned counts the rounds, and Loss adds up the losses of their forecasts.
	Learned int64
	Loss    float64
	// BaseLoss is the same for the running base rate. It is NotKnown for a stream
	// that has not been used since a version that did not keep it.
	BaseLoss float64
	// Pending rows wait for a label. Late rounds were learned after such a wait,
	// and the Defaulted ones among them with the default label. Expired rows
	// were dropped.
	Pending, Late, Defaulted, Expired int64
	// Held labels wait for their rows.
	Held int64
	// Dropped rounds are no longer in the history, because of Settings.Retain.
	Dropped int64
}

// A Summary describes a stream as of its last use.
type Summary struct {
	Name     string
	Settings Settings
	Created  time.Time
	Totals
}

// Create makes a stream, or finds that it exists with the same settings. With
// other settings it returns ErrConflict.
func (m *Manager) Create(ctx context.Context, name string, settings Settings) (summary Summary, created bool, err error) {
	if err := checkName(name); err != nil {
		return Summary{}, false, err
	}
	settings, text, err := settings.resolve(ctx)
	if err != nil {
		return Summary{}, false, err
	}
	var rows []streamRow
	err = m.store.Write(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		if created, err = insertStream(ctx, tx, rand.Int64(), name, text, m.now()); err == nil {
			rows, err = selectStreams(ctx, tx, `name = $1`, name)
		}
		return err
	})
	if err != nil {
		return Summary{}, false, err
	}
	if len(rows) == 0 {
		return Summary{}, false, errTooManyStreams()
	}
	if summary, err = rows[0].summary(); err == nil && !summary.Settings.equal(settings) {
		return Summary{}, false, ErrConflict
	}
	return summary, created, err
}

func errTooManyStreams() error {
	return compute.Limitf("there may be at most %d streams; delete some", MaxStreams)
}

// List returns up to limit streams whose names contain some text and sort after
// the given one. next is the after of the following page, or empty on the last.
func (m *Manager) List(ctx context.Context, contains, after string, limit int) (page []Summary, next string, err error) {
	if limit < 1 || limit > MaxPage {
		return nil, "", compute.Syntaxf("limit must be from 1 to %d", MaxPage)
	}
	if after != "" && checkName(after) != nil {
		return nil, "", compute.Syntaxf("after must be the name of a stream")
	}
	if !fitsName(contains) {
		return nil, "", nil
	}
	var rows []streamRow
	err = m.store.Read(ctx, func(ctx context.Context, db store.Querier) (err error) {
		// LIKE has wildcards, and ignores case in only one of the two databases.
		rows, err = selectStreams(ctx, db, `source IS NULL AND name > $1 AND ($2 = '' OR replace(name, $2, '') <> name)
			ORDER BY name LIMIT $3`, after, contains, limit+1)
		return err
	})
	if err != nil {
		return nil, "", err
	}
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].name
	}
	page = make([]Summary, len(rows))
	for i, row := range rows {
		if page[i], err = row.summary(); err != nil {
			return nil, "", err
		}
	}
	return page, next, nil
}

// NamedTotals are one stream's.
type NamedTotals struct {
	Name string
	Totals
}

// AllTotals returns every stream's totals as of its last use.
func (m *Manager) AllTotals(ctx context.Context) (all []NamedTotals, err error) {
	err = m.store.Read(ctx, func(ctx context.Context, db store.Querier) error {
		return store.Each(ctx, db, func(rows *sql.Rows) error {
			var one NamedTotals
			err := rows.Scan(append(one.fields(), &one.Name)...)
			all = append(all, one)
			return err
		}, `SELECT `+totalsColumns+`, name FROM streams WHERE name IS NOT NULL AND source IS NULL ORDER BY name`)
	})
	return all, err
}

// Delete removes a stream and its data, and any unfinished copy that was to have
// its name. The stream goes at once and its data in steps; if those are
// interrupted, the next Delete of any name finishes them.
func (m *Manager) Delete(ctx context.Context, name string) error {
	if checkName(name) != nil {
		return ErrNotFound
	}
	var id int64
	var found bool
	err := m.store.Delete(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		found, err = store.Found(tx.QueryRowContext(ctx, `UPDATE streams SET name = NULL WHERE name = $1 RETURNING id`, name).Scan(&id))
		if err != nil {
			return err
		}
		return abandonCopies(ctx, tx, name, m.now())
	})
	if err != nil {
		return err
	}
	if found {
		m.cache.forget(id)
	}
	if err := purge(context.WithoutCancel(ctx), m.store); err != nil || found {
		return err
	}
	return ErrNotFound
}

// Evict frees about so many bytes of what was borrowed, by dropping idle streams
// from memory.
func (m *Manager) Evict(bytes int64) { m.cache.giveBack(bytes) }

// explain turns the damage seen in a stream that is being deleted into ErrNotFound.
func (m *Manager) explain(ctx context.Context, id int64, err error) error {
	if errors.Is(err, ErrDamaged) {
		if _, missing := readStream(ctx, m.store, `id = $1`, id); missing != nil {
			return missing
		}
	}
	return err
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s; restore a backup, or delete the stream", ErrDamaged, fmt.Sprintf(format, args...))
}
