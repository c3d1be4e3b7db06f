package table

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

// simplexSlack lets probabilities be rounded to three decimals, and
// roundingSlack is what arithmetic alone leaves.
const (
	simplexSlack  = 2.5e-3
	roundingSlack = 1e-9
)

// normalise checks that a vector holds probabilities that sum to about 1, and
// rescales them if they were rounded.
func normalise(vector []float64) error {
	sum := 0.0
	for _, mass := range vector {
		if !(mass >= 0 && mass <= 1+roundingSlack) {
			return compute.Inputf("%g is not a probability: give numbers from 0 to 1", mass)
		}
		sum += mass
	}
	if math.Abs(sum-1) > simplexSlack {
		return compute.Inputf("the probabilities sum to %.6g: make them sum to 1", sum)
	}
	if math.Abs(sum-1) > roundingSlack {
		for i := range vector {
			vector[i] /= sum
		}
	}
	return nil
}

func checkSoft(p *plan, vector []float64, classes int) error {
	switch {
	case !p.SoftLabels:
		return compute.Inputf("a vector of probabilities is not allowed here: give a class")
	case len(vector) < 2 || len(vector) != classes:
		return compute.Inputf("the label has %d probabilities for %d classes: give one for each", len(vector), max(classes, 2))
	}
	return normalise(vector)
}

// checkForecasts leaves a probability for each class in each row.
func (t *Table) checkForecasts() error {
	if t.forecasts == nil {
		return nil
	}
	switch width := len(t.forecasts) / len(t.rows); {
	case width == 1 && t.classes.Count == 2:
		both := make([]float64, 0, 2*len(t.rows))
		for i, second := range t.forecasts {
			if second < 0 || second > 1 {
				return compute.Inputf("the forecast of %s: %g is not a probability: give numbers from 0 to 1", t.Place(i), second)
			}
			both = append(both, 1-second, second)
		}
		t.forecasts = both
		return nil
	case width != t.classes.Count:
		return compute.Inputf("each forecast has %d probabilities, for %d classes: give one for each", width, t.classes.Count)
	}
	for i := range t.rows {
		if err := normalise(t.Forecast(i)); err != nil {
			return message.Within("the forecast of "+t.Place(i), err)
		}
	}
	return nil
}

// plainPairs are the classes, in sorted order, of which the second is the event.
var plainPairs = setOf([]string{"no yes", "n y", "false true", "f t", "negative positive", "neg pos", "failure success"})

// checkForecastOrder refuses probabilities that may be meant for other classes
// than those that they get from the sorted order of inferred names.
func (t *Table) checkForecastOrder() error {
	names := t.classes.Names
	lone := len(t.forecasts) == len(t.rows) || len(t.plan.Experts) > 0
	unclear := lone && len(names) == 2 && !plainPairs[clean.Fold(strings.Join(names, " "))]
	// A column such as p_case must not be taken for another class than "case".
	for class, column := range t.plan.Forecast {
		if lone {
			class = 1
		}
		words := strings.FieldsFunc(clean.Key(column), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		mentions := func(name string) bool {
			return !numeral.Is(name) && slices.Contains(words[min(1, len(words)-1):], clean.Fold(name))
		}
		unclear = unclear || len(words) > 0 && len(names) == max(len(t.plan.Forecast), 2) && !mentions(names[class]) && slices.ContainsFunc(names, mentions)
	}
	if unclear {
		return compute.Inputf("it is not clear which of %s the probabilities are for: list the classes in classes, in the order of "+
			"the probabilities, and for a lone probability with its class second", message.QuoteAll(names))
	}
	return nil
}
