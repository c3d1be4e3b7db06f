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
)

// Label windows are in seconds.
const (
	DefaultLabelWindow = 24 * 60 * 60
	MaxLabelWindow     = 366 * DefaultLabelWindow
)

// Settings are fixed when a stream is made. Zero fields take their defaults.
type Settings struct {
	forecast.Settings
	// LabelWindow is the seconds that a row with an id waits for its label.
	LabelWindow float64 `json:"label_window"`
	// DefaultLabel, written as any label is in JSON, is learned for a row whose
	// window closes. Without it the row is dropped. With it, waiting rows teach
	// in the order they came, though a label is counted and scored at once.
	DefaultLabel json.RawMessage `json:"default_label,omitempty"`
}

// resolve checks the settings and gives them a form that can be compared.
func (s Settings) resolve(ctx context.Context) (Settings, error) {
	var err error
	if s.Settings, err = s.Resolve(); err != nil {
		return s, err
	}
	if err := s.CheckLasting(); err != nil {
		return s, err
	}
	s.LabelWindow = cmp.Or(s.LabelWindow, DefaultLabelWindow)
	if !(s.LabelWindow > 0 && s.LabelWindow <= MaxLabelWindow) {
		return s, compute.Syntaxf("label_window must be a number of seconds above 0 and at most %d", MaxLabelWindow)
	}
	session, err := forecast.New(s.Settings)
	if err != nil {
		return s, err
	}
	label, err := s.defaultLabel(ctx, session.Options())
	s.DefaultLabel = nil
	if label.Known() {
		s.DefaultLabel = appendLabel(nil, label, quoteNames(s.Classes))
	}
	return s, err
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
	return s.Equal(other.Settings) && s.LabelWindow == other.LabelWindow && bytes.Equal(s.DefaultLabel, other.DefaultLabel)
}

// checkName allows any text that can be one segment of a path.
func checkName(name string) error {
	unusable := func(r rune) bool { return r == '/' || !unicode.IsPrint(r) }
	if name == "" || name == "." || name == ".." || len(name) > MaxNameBytes ||
		!utf8.ValidString(name) || strings.ContainsFunc(name, unusable) {
		return compute.Syntaxf(`a stream's name must be 1 to %d bytes of printable text without "/", and not "." or ".."`, MaxNameBytes)
	}
	return nil
}
