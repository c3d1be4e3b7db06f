package streams

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
)

const (
	// rowBytes is what a row of a batch is charged beside its text and forecast.
	rowBytes = 64
	// Batches above smallBatchBytes share MaxBatchBytes, and wait for room.
	smallBatchBytes = 1 << 20
	// partBytes of a batch are played at a time.
	partBytes = 192 << 10
	// One batch teaches at most so much that earlier batches queued. The rest
	// is taught before the next.
	maxUnblocked      = 100_000
	maxUnblockedBytes = 32 << 20
)

// An action is what is done with a row of a batch.
type action uint8

const (
	answerOnly action = iota
	playNew           // it is forecast, and then taught or left to wait
	playLate          // the row that waits under its id is taught, with its label
	queueLate         // its label is scored now, and taught after the rows before
	holdEarly         // its label waits for the row
)

// A past is what is known of an id.
type past struct {
	// event is that of the id's latest entry, as far as it matters: blank for a
	// new id, or else waiting, expired, held or learned.
	event event
	label online.Label
}

// A step is the plan for one row.
type step struct {
	action action
	// claims says that a new row takes the label that was held for it.
	claims bool
	// earlier is the batch's last row with the same id and an action, or -1.
	earlier int32
	hash    fingerprint
	// after is what is known of the id after this row.
	after past
	// stored is the id's latest entry before the batch, or nil.
	stored *entry
	// number is that of stored, and then of the waiting or held entry that this
	// row adds or follows.
	number int64
	// bound is the numerical error of the row's forecast.
	bound float64
	// row is the features to store.
	row []byte
}

// An unblocked round was queued, and is taught straight after a row of the batch,
// as it would be if the batch ended there. So forecasts do not depend on batching.
type unblocked struct {
	after int
	// Its label is in that row of the batch, or if that is negative in entry.
	labelRow int
	entry    entry
}

// A batch is a table on its way through a transaction.
type batch struct {
	*transaction
	table *table.Table
	// whole says that all rows are played or none.
	whole bool
	// These end the waits of its rows and of its labels.
	rowDeadline, labelDeadline int64
	// size counts towards MaxBatchBytes.
	size int

	steps     []step
	statuses  []Status
	unblocked []unblocked
	// end is the first row that is not answered, and fault says why.
	end    int
	fault  error
	result Result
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

// waitForRoom waits until there is room for a batch.
func (m *Manager) waitForRoom(ctx context.Context, rows *table.Table) (release func(), err error) {
	bytes := BatchBytes(rows)
	if bytes <= smallBatchBytes {
		return func() {}, nil
	}
	return func() { m.batches.Release(bytes) }, m.batches.Acquire(ctx, bytes)
}

// plan does all of a batch's reading from the database, and changes nothing.
func (t *transaction) plan(ctx context.Context, rows *table.Table, whole bool) (*batch, error) {
	b := &batch{transaction: t, table: rows, whole: whole, end: rows.Len(), size: baseBytes(rows)}
	if b.size > MaxBatchBytes {
		return nil, errBatchTooLarge()
	}
	now, window := t.manager.now().UnixMilli(), int64(math.Ceil(1000*t.summary.Settings.LabelWindow))
	b.rowDeadline, b.labelDeadline = now+window, now+min(window, HoldTime.Milliseconds())
	b.steps, b.statuses = make([]step, rows.Len()), make([]Status, rows.Len())
	if rows.HasIDs() {
		if err := b.findStored(ctx); err != nil {
			return nil, err
		}
	}
	b.decide()
	if !b.defaultLabel.Known() {
		return b, nil
	}
	return b, b.findUnblocked(ctx)
}

// findStored reads the entries that the index suggests, each block once.
func (b *batch) findStored(ctx context.Context) error {
	type candidate struct {
		row    int
		number int64
	}
	for i := range b.steps {
		b.steps[i].hash = b.hash(b.table.ID(i))
	}
	var candidates []candidate
	for i := range b.steps {
		for f := range b.ids.find(b.steps[i].hash) {
			candidates = append(candidates, candidate{i, f.number(b.head)})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.number, b.number) })
	for _, c := range candidates {
		e, err := b.entry(ctx, c.number)
		if err != nil {
			return err
		}
		if e.id.Text != b.table.ID(c.row).Text || e.event == held && !b.waits(c.number) {
			continue
		}
		w := b.rows.find(c.number)
		if w != nil && w.queued != 0 && w.queued < b.head-IDWindow { // the index may have lost that entry
			if e, err = b.entry(ctx, w.queued); err != nil {
				return err
			}
		}
		stored := *e
		if stored.event == waiting && w == nil {
			stored.event = expired // unless it has a later entry
		}
		if stored.event != waiting || !b.table.Label(c.row).Known() {
			stored.row = nil
		}
		if b.size += len(stored.row); b.size > MaxBatchBytes {
			return errBatchTooLarge()
		}
		b.steps[c.row].stored, b.steps[c.row].number = new(stored.clone()), c.number
	}
	return nil
}

// decide gives each row its action and status, up to one that passes a limit.
func (b *batch) decide() {
	var acted index
	if b.table.HasIDs() {
		acted = newIndex(len(b.steps))
	}
	pendingRows, heldLabels := b.rows.len(), b.labels.len()
	for i := range b.steps {
		s, id := &b.steps[i], b.table.ID(i).Text
		if s.earlier = -1; id != "" {
			for f := range acted.find(s.hash) {
				if row := int32(f & numberMask); b.table.ID(int(row)).Text == id {
					s.earlier = max(s.earlier, row)
				}
			}
		}
		b.statuses[i] = b.classify(i, heldLabels < MaxHeld)
		if s.claims {
			heldLabels--
		}
		switch {
		case s.action == holdEarly:
			heldLabels++
		case s.action == playLate:
			pendingRows--
		case b.joinsQueue(s):
			pendingRows++
		}
		if pendingRows > MaxPending {
			b.end, b.fault = i, compute.Limitf("%s: at most %d rows of a stream may wait for their labels; "+
				"send the labels, leave out the ids, or shorten label_window with PATCH /streams/{name}", b.table.Place(i), MaxPending)
			return
		}
		if id != "" && s.action != answerOnly {
			acted.add(s.hash.at(int64(i)))
		}
	}
}

// classify sets a row's action from what is known of its id, and returns its status.
func (b *batch) classify(i int, mayHold bool) Status {
	s, label, before := &b.steps[i], b.table.Label(i), past{blank, online.Unlabelled}
	if s.earlier >= 0 {
		before = b.steps[s.earlier].after
	} else if s.stored != nil {
		before = past{s.stored.event, s.stored.label}
	}
	agreed := func(status Status) Status {
		if label.Known() && !sameLabel(before.label, label, b.classes()) {
			return Conflict
		}
		return status
	}
	switch hasRow := s.hash == 0 || b.table.HasFeatures(i); {
	case before.event.scores() || before.event.teaches():
		return agreed(Duplicate)
	case before.event == waiting && !label.Known():
		return Pending
	case before.event == waiting:
		if s.action, s.after = playLate, (past{learned, label}); b.defaultLabel.Known() {
			s.action = queueLate
		}
		return Learned
	case before.event == held && hasRow:
		s.action, s.after, s.claims = playNew, past{learned, before.label}, true
		return agreed(Learned)
	case before.event == held:
		return agreed(Held)
	case !hasRow && before.event == blank && label.Known() && mayHold:
		s.action, s.after = holdEarly, past{held, label}
		return Held
	case !hasRow:
		return Unknown
	case label.Known():
		s.action, s.after = playNew, past{learned, label}
		return Learned
	}
	if s.action, s.after = playNew, (past{waiting, label}); s.hash == 0 {
		return Forecast
	}
	return Pending
}

// joinsQueue reports whether a step adds a waiting row. Under a default label so
// does a row whose label came first, since that is as much a late label as any.
func (b *batch) joinsQueue(s *step) bool {
	return s.action == playNew && s.hash != 0 && (s.after.event == waiting || s.claims && b.defaultLabel.Known())
}

func sameLabel(a, b online.Label, classes int) bool {
	for class := range classes {
		if a.Mass(class) != b.Mass(class) {
			return false
		}
	}
	return true
}

// findUnblocked follows the queue of waiting rows through the batch, and notes
// each that comes to the front with its label.
func (b *batch) findUnblocked(ctx context.Context) error {
	// The queue is the stored waiters from entry front on, then these new rows. A new
	// row i goes by the number head + i here. labelRows says where each got its label.
	front, joined, labelRows := int64(0), []int64(nil), map[int64]int{}
	var stored []int64
	next := func() (u unblocked, found bool) {
		for w := range b.rows.from(front) {
			if u.labelRow, found = labelRows[w.number]; !found && w.queued != 0 && len(stored) < maxUnblocked {
				u.labelRow, found, stored = -1, true, append(stored, w.queued)
			}
			if found {
				front = w.number + 1
			}
			return u, found
		}
		if len(joined) > 0 {
			if u.labelRow, found = labelRows[joined[0]]; found {
				joined = joined[1:]
			}
		}
		return u, found
	}
	for i := range b.end {
		s := &b.steps[i]
		if b.joinsQueue(s) {
			joined = append(joined, b.head+int64(i))
		}
		switch {
		case s.claims:
			labelRows[b.head+int64(i)] = i
		case s.action != queueLate:
			continue
		case s.earlier >= 0:
			labelRows[b.head+int64(s.earlier)] = i
		default:
			labelRows[s.number] = i
		}
		for u, found := next(); found; u, found = next() {
			u.after = i
			b.unblocked = append(b.unblocked, u)
		}
	}
	entries, err := b.entries(ctx, stored, maxUnblockedBytes)
	for k := range b.unblocked {
		if u := &b.unblocked[k]; u.labelRow < 0 && len(entries) == 0 {
			b.unblocked = b.unblocked[:k]
			break
		} else if u.labelRow < 0 {
			u.entry, entries = entries[0], entries[1:]
		}
	}
	return err
}

// writeRows gives the new rows their text, up to one that passes MaxBatchBytes.
// A row that is only forecast needs none, unless all are wanted.
func (b *batch) writeRows(all bool) {
	var spare []byte // many rows share one allocation
	for i := range b.end {
		s := &b.steps[i]
		switch {
		case s.action == playNew && (all || b.statuses[i] != Forecast):
			s.row = b.table.AppendRow(spare, i)
			if spare = s.row[len(s.row):]; cap(spare) < 2*len(s.row) {
				spare = make([]byte, 0, min(64<<10, len(s.row)*(b.end-1-i)))
			}
			b.size += len(s.row)
		case s.action != playLate && s.action != queueLate:
		case s.earlier >= 0:
			s.row = b.steps[s.earlier].row
			b.size += len(s.row)
		default:
			s.row = s.stored.row
		}
		if b.size += len(b.table.ID(i).Text); b.size > MaxBatchBytes {
			b.end, b.fault = i, errBatchTooLarge()
			return
		}
	}
}
