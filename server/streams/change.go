package streams

import (
	"context"

	"github.com/regretd/regretd/compute/table"
)

// A Change gives new values to the settings that a stream need not keep for life.
// A nil field leaves its setting alone.
type Change struct {
	// Classes must begin with those that the stream has.
	Classes     *table.Classes `json:"classes"`
	Ignore      *[]string      `json:"ignore"`
	LabelWindow *float64       `json:"label_window"`
	Retain      *int64         `json:"retain"`
}

func (c Change) applyTo(s Settings) Settings {
	replace(&s.Classes, c.Classes)
	replace(&s.Ignore, c.Ignore)
	replace(&s.LabelWindow, c.LabelWindow)
	replace(&s.Retain, c.Retain)
	return s
}

func replace[T any](setting, value *T) {
	if value != nil {
		*setting = *value
	}
}

// Change alters a stream's settings. New classes or columns need a new forecaster,
// which is taught the kept history; past forecasts stay as they were given. If
// ctx ends during that, the change stands and the stream's next use goes on.
// Rows that already wait keep their deadlines.
func (s *Stream) Change(ctx context.Context, run Runner, change Change) error {
	err := s.do(ctx, run, func(t *transaction, c *call) error { return t.change(c.ctx, change) })
	// Each transaction trims a part of a history that is now too long.
	for first := int64(-1); err == nil && first < s.first; {
		first = s.first
		err = s.do(ctx, run, func(t *transaction, _ *call) error {
			t.mustTrim = true
			return nil
		})
		if err == nil {
			err = s.refresh(ctx, run)
		}
	}
	return err
}

func (t *transaction) change(ctx context.Context, change Change) error {
	before := t.summary.Settings
	after, text, err := change.applyTo(before).resolveAfter(ctx, before)
	if err != nil || after.equal(before) {
		return err
	}
	if t.closed = true; len(t.blocks) > 0 || len(t.changes) > 0 {
		return errAgain // those were made under the old settings
	}
	if !after.Equal(before.Settings) {
		t.row.firstClasses, t.rebuilding = t.log(t.lock).firstClasses, true
	}
	t.row.revision++
	t.summary.Settings, t.mustSnapshot = after, true
	t.changes = append(t.changes, statement(`UPDATE streams SET settings = $2, revision = $3, first_classes = $4 WHERE id = $1`,
		t.row.id, text, t.row.revision, t.row.firstClasses))
	if t.rebuilding {
		err = t.startSession(ctx)
		t.invalid = err != nil
	}
	return err
}
