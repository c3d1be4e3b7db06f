package streams

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	tablejson "github.com/regretd/regretd/compute/table/json"
	"github.com/regretd/regretd/server/wire"
)

// Label windows are in seconds.
const (
	DefaultLabelWindow = 24 * 60 * 60
	MaxLabelWindow     = 366 * DefaultLabelWindow
)

// Settings are given when a stream is made, and a Change alters some of them.
// Zero fields take their defaults.
type Settings struct {
	forecast.Settings
	// LabelWindow is the seconds that a row with an id waits for its label.
	LabelWindow float64 `json:"label_window"`
	// DefaultLabel, written as any label is in JSON, is learned for a row whose
	// window closes. Without it the row is dropped. With it, waiting rows teach
	// in the order they came, though a label is counted and scored at once.
	DefaultLabel json.RawMessage `json:"default_label,omitempty"`
	// Retain is the rounds of history to keep, or 0 for all.
	Retain int64 `json:"retain,omitempty"`
}

// resolve checks the settings. It returns them in a form that can be compared,
// and as they are stored.
func (s Settings) resolve(ctx context.Context) (_ Settings, stored string, err error) {
	session, err := forecast.NewLasting(s.Settings)
	if err != nil {
		return s, "", err
	}
	s.Settings, s.LabelWindow = session.Settings(), cmp.Or(s.LabelWindow, DefaultLabelWindow)
	if !(s.LabelWindow > 0 && s.LabelWindow <= MaxLabelWindow) {
		return s, "", compute.Syntaxf("label_window must be a number of seconds above 0 and at most %d", MaxLabelWindow)
	}
	if s.Retain < 0 {
		return s, "", compute.Syntaxf("retain must be a number of rounds, or 0 to keep them all")
	}
	label, err := s.defaultLabel(ctx, session.Options())
	if err != nil {
		return s, "", err
	}
	if s.DefaultLabel = nil; label.Known() {
		s.DefaultLabel = appendLabel(nil, label, quoteNames(s.Classes))
	}
	text, err := json.Marshal(s)
	if len(text) > MaxSettingsBytes {
		err = compute.Limitf("a stream's settings may have at most %d KiB; use fewer or shorter names", MaxSettingsBytes>>10)
	}
	return s, string(text), err
}

// resolveAfter is resolve for settings that take over a history written under
// earlier ones. Entries give classes by position, so classes can only be added.
func (s Settings) resolveAfter(ctx context.Context, earlier Settings) (_ Settings, stored string, err error) {
	before, after := earlier.Classes, s.Classes
	switch {
	case before.Names == nil && (after.Names != nil || after.Count < before.Count):
		return s, "", compute.Inputf("classes can only be added: give a number of at least %d", before.Count)
	case len(after.Names) < len(before.Names) || !slices.Equal(after.Names[:len(before.Names)], before.Names):
		return s, "", compute.Inputf("classes can only be added: list the stream's %d names in their order, and then the new ones", before.Count)
	}
	var soft []float64
	if bytes.Equal(s.DefaultLabel, earlier.DefaultLabel) && json.Unmarshal(s.DefaultLabel, &soft) == nil {
		s.DefaultLabel = wire.AppendVector(nil, padded(soft, after.Count))
	}
	return s.resolve(ctx)
}

// defaultLabel reads DefaultLabel as the label of a row would be read.
func (s Settings) defaultLabel(ctx context.Context, options table.Options) (online.Label, error) {
	if len(s.DefaultLabel) == 0 {
		return online.Unlabelled, nil
	}
	bulk := tablejson.Bulk{IDs: []byte(`["default"]`), Labels: slices.Concat([]byte("["), s.DefaultLabel, []byte("]"))}
	t, err := tablejson.Read(context.WithoutCancel(ctx), bulk, options, compute.Options{Executor: compute.Serial})
	if err != nil {
		return online.Unlabelled, compute.Inputf("default_label must be one of the stream's classes, or a probability for each")
	}
	return t.Label(0), nil
}

func (s Settings) equal(other Settings) bool {
	return s.Equal(other.Settings) && s.LabelWindow == other.LabelWindow && s.Retain == other.Retain &&
		bytes.Equal(s.DefaultLabel, other.DefaultLabel)
}

// checkName allows any text that can be one segment of a path.
func checkName(name string) error {
	if name == "" || name == "." || name == ".." || !fitsName(name) {
		return compute.Syntaxf(`a stream's name must be 1 to %d bytes of printable text without "/", and not "." or ".."`, MaxNameBytes)
	}
	return nil
}

// fitsName reports whether text could be part of a name.
func fitsName(text string) bool {
	unusable := func(r rune) bool { return r == '/' || !unicode.IsPrint(r) }
	return len(text) <= MaxNameBytes && utf8.ValidString(text) && !strings.ContainsFunc(text, unusable)
}
