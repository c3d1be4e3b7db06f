package streams

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
)

const (
	// rowBytes is what a row of a batch is charged beside its text and forecast.
	rowBytes = 64
	// Batches above smallBatchBytes share MaxBatchBytes, and wait for room.
	smallBatchBytes = 1 << 20
)

// An action is what is done with a row of a batch.
type action uint8

const (
	fresh  action = iota // it is played
	late                 // the row that waits under its id is played, with its label
	hold                 // its label is scored now, and taught in its turn
	repeat               // it is only answered
)

// A move is the plan for one row.
type move struct {
	action action
	// earlier is the batch's last played row with the same id, or -1.
	earlier int32
	hash    mark
	// stored is the id's latest entry before the batch, or nil.
	stored *entry
	// number is that of stored, and then of the row's own entry.
	number int64
	bound  float64
	// row is the features to store.
	row []byte
}

// A batch is a table on its way through a turn.
type batch struct {
	*turn
	rows *table.Table
	// whole says that all rows are played or none.
	whole    bool
	deadline int64
	bytes    int

	moves    []move
	statuses []Status
	picks    []forecast.Pick // the fresh rows
	hasLate  bool
	// end is the first row that is not answered, and invalid says why.
	end     int
	invalid error
	result  Result
}

func errBatchTooLarge() error {
	return compute.Limitf("one batch may store at most %d MiB of rows, ids and forecasts; send it in parts", MaxBatchBytes>>20)
}

// baseBytes is what a batch is charged beside the text of its rows and ids.
func baseBytes(rows *table.Table) int {
	vector := 8 * rows.Classes().Count
	if rows.Soft() {
		vector *= 2
	}
	return rows.Len() * (rowBytes + vector)
}

// BatchBytes estimates what playing a table stores. Until that is durable it
// is in memory about twice.
func BatchBytes(rows *table.Table) int64 {
	bytes := int64(baseBytes(rows))
	if rows.Len() > 1 {
		bytes += max(rows.Bytes(), int64(rows.Len()*len(rows.AppendRow(nil, 0))))
	}
	return min(bytes, MaxBatchBytes)
}

// admit waits until there is room for a batch.
func (m *Manager) admit(ctx context.Context, rows *table.Table) (release func(), err error) {
	bytes := BatchBytes(rows)
	if bytes <= smallBatchBytes {
		return func() {}, nil
	}
	return func() { m.batches.Release(bytes) }, m.batches.Acquire(ctx, bytes)
}

// newBatch does all of a batch's reading from the database, and changes nothing.
func (t *turn) newBatch(ctx context.Context, rows *table.Table, whole bool) (*batch, error) {
	count, settings := rows.Len(), t.summary.Settings
	b := &batch{turn: t, rows: rows, whole: whole, end: count, bytes: baseBytes(rows)}
	if b.bytes > MaxBatchBytes {
		return nil, errBatchTooLarge()
	}
	b.deadline = t.manager.now().UnixMilli() + int64(math.Ceil(1000*settings.LabelWindow))
	b.moves, b.statuses, b.picks = make([]move, count), make([]Status, count), make([]forecast.Pick, 0, count)
	b.result.Result = forecast.Result{
		Classes: settings.Classes, Forecasts: make([]float64, 0, count*t.classes()), Losses: make([]float64, 0, count),
	}
	if !rows.HasIDs() {
		return b, nil
	}
	return b, b.findStored(ctx)
}

// findStored reads the entries that the index suggests, each block once.
func (b *batch) findStored(ctx context.Context) error {
	type candidate struct {
		row    int
		number int64
	}
	for i := range b.moves {
		if id := b.rows.ID(i).Text; id != "" {
			b.moves[i].hash = hashID(b.id, id)
		}
	}
	var candidates []candidate
	for i := range b.moves {
		for m := range b.ids.find(b.moves[i].hash) {
			candidates = append(candidates, candidate{i, m.number(b.head)})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.number, b.number) })
	for _, c := range candidates {
		e, err := b.entry(ctx, c.number)
		if err != nil {
			return err
		}
		if e.id.Text != b.rows.ID(c.row).Text {
			continue
		}
		if e.event == waiting {
			switch w := b.pending.find(c.number); {
			case w == nil:
				continue // it has a later entry, or has expired and is forgotten
			case w.held != 0 && w.held < b.head-IDWindow: // the index may have lost that entry
				if e, err = b.entry(ctx, w.held); err != nil {
					return err
				}
			}
		}
		// These are copies, so as not to keep every block that was read.
		stored := &entry{label: online.Label{Class: e.label.Class, Soft: slices.Clone(e.label.Soft)}, forecast: slices.Clone(e.forecast), bound: e.bound}
		if e.event == waiting && b.rows.Label(c.row).Known() {
			stored.row = bytes.Clone(e.row)
		}
		if b.bytes += len(stored.row); b.bytes > MaxBatchBytes {
			return errBatchTooLarge()
		}
		b.moves[c.row].stored, b.moves[c.row].number = stored, c.number
	}
	return nil
}

// decide gives each row its action and status, up to one that passes a limit.
func (b *batch) decide() {
	var played index
	if b.rows.HasIDs() {
		played = newIndex(len(b.moves))
	}
	var text arena
	pending := b.pending.len()
	for i := range b.moves {
		m, id, label := &b.moves[i], b.rows.ID(i).Text, b.rows.Label(i)
		m.earlier = -1
		if id != "" {
			for mark := range played.find(m.hash) {
				if row := int32(mark & numberMask); b.rows.ID(int(row)).Text == id {
					m.earlier = max(m.earlier, row)
				}
			}
		}
		m.action, b.statuses[i] = b.classify(i, label)
		switch {
		case m.action == repeat:
			continue
		case b.statuses[i] == Forecast:
		case m.action == fresh:
			m.row = text.add(b.rows, i)
			b.bytes += len(m.row)
		case m.earlier >= 0:
			m.row = b.moves[m.earlier].row
			b.bytes += len(m.row)
		default:
			m.row = m.stored.row
		}
		if m.action == late {
			b.hasLate, pending = true, pending-1
		} else if b.statuses[i] == Pending {
			pending++
		}
		if b.bytes += len(id); b.bytes > MaxBatchBytes {
			b.end, b.invalid = i, errBatchTooLarge()
			return
		}
		if pending > MaxPending {
			b.end, b.invalid = i, compute.Limitf("%s: at most %d rows of a stream may wait for their labels; "+
				"send the labels, leave out the ids, or use a stream with a shorter label_window", b.rows.Place(i), MaxPending)
			return
		}
		if m.action == fresh {
			b.picks = append(b.picks, forecast.Pick{Row: i, Label: label})
		}
		if id != "" {
			played.add(m.hash.at(int64(i)))
		}
	}
}

func (b *batch) classify(i int, label online.Label) (action, Status) {
	var first online.Label
	switch m := &b.moves[i]; {
	case m.earlier >= 0:
		first = b.rows.Label(int(m.earlier))
	case m.stored != nil:
		first = m.stored.label
	case m.hash != 0 && !b.rows.HasFeatures(i):
		return repeat, Unknown
	case label.Known():
		return fresh, Learned
	case m.hash != 0:
		return fresh, Pending
	default:
		return fresh, Forecast
	}
	switch {
	case !first.Known() && label.Known() && b.defaultLabel.Known():
		return hold, Learned
	case !first.Known() && label.Known():
		return late, Learned
	case !first.Known():
		return repeat, Pending
	case label.Known() && !sameLabel(first, label, b.classes()):
		return repeat, Conflict
	}
	return repeat, Duplicate
}

func sameLabel(a, b online.Label, classes int) bool {
	for class := range classes {
		if a.Mass(class) != b.Mass(class) {
			return false
		}
	}
	return true
}

// An arena holds the text of many rows in few allocations.
type arena struct{ spare []byte }

func (a *arena) add(rows *table.Table, i int) []byte {
	row := rows.AppendRow(a.spare, i)
	if a.spare = row[len(row):]; cap(a.spare) < 2*len(row) {
		a.spare = make([]byte, 0, min(64<<10, len(row)*(rows.Len()-1-i)))
	}
	return row
}
