package table

import (
	"math"

	"github.com/regretd/regretd/compute"
)

// setTallies labels the rows from their successes and their trials or failures.
// A forecaster is taught a row's share of successes, with its trials as weight.
func (t *Table) setTallies(successes, others []float64) error {
	t.classes.Count, t.successes, t.counts, t.labels = 2, successes, others, make([]int32, len(t.rows))
	for i, won := range successes {
		if t.plan.Failures != "" {
			t.counts[i] += won
		}
		switch trials := t.counts[i]; {
		case math.IsNaN(trials) && !t.plan.Online && !t.plan.KeepUnlabelled && t.plan.Missing != MissingDrop:
			return compute.Inputf("%s lacks a tally: fill it in, or set missing to drop", t.Place(i))
		case math.IsNaN(trials) || trials == 0 && t.plan.Online:
			t.labels[i], t.counts[i] = noLabel, 1 // It will only be forecast, or dropped.
		case math.IsNaN(won):
			t.labels[i] = noLabel
		case won > trials:
			return compute.Inputf("%s has %g successes in %g trials: trials counts the successes and the failures together", t.Place(i), won, trials)
		case t.plan.Online:
			t.labels[i], t.soft = softLabel(int32(len(t.soft))), append(t.soft, (trials-won)/trials, won/trials)
		}
	}
	return nil
}

// splitTallies makes each row of tallies a row of failures and one of successes,
// which share their cells. One with no rounds is left out, unless both are.
func (t *Table) splitTallies() error {
	if t.successes == nil || t.plan.Online {
		return nil
	}
	whole := *t
	t.rows, t.labels, t.counts, t.ids, t.forecasts = nil, nil, nil, nil, nil
	for i, r := range whole.rows {
		add := func(label int32, count float64) {
			t.rows, t.labels, t.counts = append(t.rows, r), append(t.labels, label), append(t.counts, count)
			if whole.HasIDs() {
				t.ids = append(t.ids, whole.ids[i])
			}
			if whole.HasForecasts() {
				t.forecasts = append(t.forecasts, whole.Forecast(i)...)
			}
		}
		switch won, trials := whole.successes[i], whole.counts[i]; {
		case whole.labels[i] == noLabel || won == 0:
			add(whole.labels[i], trials)
		case won == trials:
			add(1, won)
		default:
			add(0, trials-won)
			add(1, won)
		}
	}
	return t.Afford(0)
}

// Repeats reports whether row i is the second made from one row of tallies. A
// reply with an entry for each row sent leaves it out.
func (t *Table) Repeats(i int) bool { return i > 0 && t.rows[i].place == t.rows[i-1].place }
