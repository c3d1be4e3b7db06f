package table

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
	"github.com/regretd/regretd/compute/table/internal/swar"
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

// checkNotTallies refuses inferred classes that look like the successes, or their
// share, among the trials that were given as counts.
func (t *Table) checkNotTallies() error {
	if t.counts == nil || t.plan.Classes.Count != 0 {
		return nil
	}
	values := make([]float64, t.classes.Count)
	for class, name := range t.classes.Names {
		var ok bool
		if values[class], ok = numeral.Parse(strings.Replace(name, ",", ".", 1), '.'); !ok || values[class] < 0 {
			return nil
		}
	}
	for i, label := range t.labels {
		if label >= 0 && values[label] > t.counts[i] && t.counts[i] > 0 {
			return nil
		}
	}
	highest, whole := slices.Max(values), !slices.ContainsFunc(values, func(value float64) bool { return !numeral.IsWhole(value) })
	if highest > 1 && (!whole || highest == 2 && len(values) == 2 || t.crossesClasses()) {
		return nil
	}
	return compute.Inputf("the labels (%s) look like tallies out of the counts, not like classes: name the columns of whole numbers with "+
		"successes= and trials= in place of label and count, or set classes if each label is a class", message.QuoteAll(t.classes.Names))
}

// crossesClasses reports whether the table has the form of a frequency table: most
// pairs of a class and a distinct row occur, and equally often. Tallies have one
// label for each row, or a few that differ from row to row.
func (t *Table) crossesClasses() bool {
	rows, pairs := map[uint64]bool{}, map[uint64]int{}
	for i, r := range t.rows {
		if t.labels[i] >= 0 {
			hash := uint64(0)
			for _, c := range t.cellsOf(r) {
				hash = swar.Mix(hash, uint64(c))
			}
			rows[hash] = true
			pairs[swar.Mix(hash, uint64(t.labels[i]))]++
		}
	}
	times, all := slices.Collect(maps.Values(pairs)), len(rows)*t.classes.Count
	// Where every row has as many trials, only a full crossing is convincing.
	equalCounts := slices.Min(t.counts) == slices.Max(t.counts)
	return slices.Min(times) == slices.Max(times) && 2*len(pairs) > all && (!equalCounts || len(pairs) == all && len(rows) > 1)
}
