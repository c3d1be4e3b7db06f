package table

import (
	"regexp"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/message"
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
	if d := t.diagnoseCase(names); d.remedy != "" {
		return compute.Inputf("the label column %s: %s", d.finding, d.remedy)
	} else if d.finding != "" {
		t.notes = append(t.notes, "labels "+d.finding)
	}
	return nil
}
