package table

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
	"github.com/regretd/regretd/compute/table/internal/swar"
)

var isProperFraction = regexp.MustCompile(`^0?[.,]\d+$`).MatchString

func isNegative(name string) bool { return name[0] == '-' }

// inspectLabels checks the class names that were inferred.
func (t *Table) inspectLabels(names []string) error {
	if mixesBooleans(names) {
		return compute.Inputf("the labels spell true and false in several ways (%s): use one pair, or list the classes", message.QuoteAll(names))
	}
	if i := slices.IndexFunc(names, func(name string) bool {
		return gapPattern.MatchString(name) && (!isNegative(name) || countIf(names, isNegative) == 1) || failurePattern.MatchString(name)
	}); i >= 0 {
		return compute.Inputf("the labels include %s: list it in na= if it means missing, or list the classes", message.Quote(names[i]))
	}
	if slices.Contains(names, "-1") && slices.Contains(names, "0") {
		return errMixedNegatives
	}
	if len(names) >= manyValues && 10*len(names) >= 9*len(t.rows) && t.counts == nil && t.classes.Count == 0 {
		return compute.Inputf("nearly every row has its own label (%s): check that these are the classes, and if so set classes", message.QuoteAll(names))
	}
	if countIf(names, isProperFraction) > 1 {
		t.notes = append(t.notes, "labels such as "+message.Quote(names[slices.IndexFunc(names, isProperFraction)])+
			" were read as names of classes; if they are probabilities, send them as vectors in JSON")
	}
	if pair := findAlike(names, appearance); pair != "" {
		return compute.Inputf("the labels include both %s: spell them alike, or list the classes", pair)
	}
	if d := t.doubtCase(names); d.remedy != "" {
		return compute.Inputf("the label column %s: %s", d.finding, d.remedy)
	} else if d.finding != "" {
		t.notes = append(t.notes, "labels "+d.finding)
	}
	return nil
}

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
