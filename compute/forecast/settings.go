package forecast

import (
	"cmp"
	"math"
	"reflect"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast/adaptive"
	"github.com/regretd/regretd/compute/forecast/bayes"
	"github.com/regretd/regretd/compute/forecast/dirichlet"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
)

// A Strategy is a way to forecast.
type Strategy string

const (
	// Adaptive is for daily use, and has nothing to tune.
	Adaptive Strategy = "adaptive"
	// Bayes is the mixture of softmax models under the prior exp(−a‖θ‖²).
	Bayes Strategy = "bayes"
	// Dirichlet counts the outcomes of each distinct row.
	Dirichlet Strategy = "dirichlet"
	// Minimax is the normalised maximum likelihood rule for rows known in
	// advance, so only Predict plays it.
	Minimax Strategy = "minimax"
)

// The defaults of Settings.
const (
	DefaultA             = 0.5
	DefaultTolerance     = 0.01
	DefaultConcentration = 0.5
)

// Settings are all that forecasts depend on beside the rows. A zero field takes
// its default.
type Settings struct {
	// Strategy is Bayes by default if A is set, and otherwise Adaptive.
	Strategy Strategy `json:"strategy,omitempty"`
	// Classes is two by default.
	Classes table.Classes `json:"classes,omitzero"`

	// A sets the prior of Bayes, Tolerance the error it aims for, and Seed its
	// random streams. With A, Minimax plays against weights that pay a‖θ‖².
	A         float64 `json:"a,omitempty"`
	Tolerance float64 `json:"tolerance,omitempty"`
	Seed      uint64  `json:"seed,omitempty"`
	// Concentration is what Dirichlet adds to each count.
	Concentration float64 `json:"concentration,omitempty"`
	// Ordered lets Predict play Adaptive on a table that looks sorted by its label.
	Ordered bool `json:"-"`

	// Encoding's Missing is an error by default, except that Adaptive takes
	// missing values as they come.
	table.Encoding
}

func (s Settings) strategy() Strategy {
	if s.A != 0 {
		return cmp.Or(s.Strategy, Bayes)
	}
	return cmp.Or(s.Strategy, Adaptive)
}

func (s Settings) missing() table.Missing {
	if s.strategy() == Adaptive {
		return s.Missing
	}
	return cmp.Or(s.Missing, table.MissingError)
}

// Resolve checks the settings and fills in their defaults.
func (s Settings) Resolve() (Settings, error) {
	switch s.Strategy = s.strategy(); s.Strategy {
	case Bayes:
		s.A, s.Tolerance = cmp.Or(s.A, DefaultA), cmp.Or(s.Tolerance, DefaultTolerance)
	case Dirichlet:
		s.Concentration = cmp.Or(s.Concentration, DefaultConcentration)
	case Adaptive, Minimax:
	default:
		return s, compute.Syntaxf("strategy is %.40q: use adaptive, bayes, dirichlet or minimax", s.Strategy)
	}
	for _, setting := range []struct {
		name   string
		value  float64
		owners []Strategy
	}{
		{"a", s.A, []Strategy{Bayes, Minimax}},
		{"tolerance", s.Tolerance, []Strategy{Bayes}},
		{"seed", float64(s.Seed), []Strategy{Bayes}},
		{"concentration", s.Concentration, []Strategy{Dirichlet}},
		{"experts", float64(len(s.Experts)), []Strategy{Adaptive}},
	} {
		switch {
		case !(setting.value >= 0) || math.IsInf(setting.value, 0):
			return s, compute.Syntaxf("%s is %g: give a positive number", setting.name, setting.value)
		case setting.value != 0 && !slices.Contains(setting.owners, s.Strategy):
			return s, compute.Inputf("%s is a setting of strategy %s, not %s: leave it out or change the strategy",
				setting.name, setting.owners[0], s.Strategy)
		}
	}
	if len(s.Experts) > 0 && s.Classes.Count > 2 {
		return s, compute.Inputf("experts hold probabilities of the second of two classes, but there are %d: send them as ordinary columns", s.Classes.Count)
	}
	if s.Missing = s.missing(); s.Strategy == Minimax && s.Missing == table.MissingDrop {
		return s, compute.Inputf("strategy minimax plays every row, so missing cannot be drop: use category, or remove those rows")
	}
	if err := s.Classes.Check(s.NA...); err != nil {
		return s, err
	}
	s.Classes.Count = cmp.Or(s.Classes.Count, 2)
	_, err := s.Canonical()
	return s, err
}

// Equal reports whether two valid settings mean the same.
func (s Settings) Equal(other Settings) bool {
	canonical := func(s Settings) (_ Settings, err error) {
		if s, err = s.Resolve(); err == nil {
			s.Encoding, err = s.Canonical()
		}
		return s, err
	}
	left, leftErr := canonical(s)
	right, rightErr := canonical(other)
	return leftErr == nil && rightErr == nil && reflect.DeepEqual(left, right)
}

// Options returns the options for reading a table that [Predict] will play.
// Classes that are not set are then inferred from its labels.
func (s Settings) Options() table.Options {
	learnsOnline := s.strategy() != Minimax
	s.Missing = s.missing()
	return table.Options{Encoding: s.Encoding, Classes: s.Classes, Online: learnsOnline, SoftLabels: learnsOnline}
}

// NewForecaster returns the bare strategy, which takes rows already encoded.
func NewForecaster(settings Settings) (online.Forecaster, error) {
	s, err := settings.Resolve()
	if err != nil {
		return nil, err
	}
	var forecaster online.Forecaster
	switch s.Strategy {
	case Adaptive:
		forecaster, err = adaptive.New(s.Classes.Count)
	case Bayes:
		forecaster, err = bayes.New(s.Classes.Count, s.A, s.Tolerance, s.Seed)
	case Dirichlet:
		forecaster, err = dirichlet.New(s.Classes.Count, s.Concentration)
	case Minimax:
		err = compute.Inputf("strategy minimax must know every row in advance: send them all in one JSON or CSV request, or choose another")
	}
	if err != nil {
		return nil, err
	}
	return forecaster, nil
}
