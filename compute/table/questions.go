package table

import (
	"regexp"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
)

const (
	// manyValues distinct values are more than a short list of codes would have.
	manyValues = 20
	// fewValues is the most levels that a scale such as 0mg, 5mg, 10mg plainly has.
	fewValues = 6
	// sampledLevels of a column are enough to tell what they look like.
	sampledLevels = 200
)

var (
	datePattern = regexp.MustCompile(`(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|` +
		`(\d\d?[- ](` + months + `)[a-z]*\.?,?[- ]|(` + months + `)[a-z]*\.? \d\d?,? )\d\d(\d\d)?)([T ,].*)?$`)
	// quantityPattern is a number with a currency, a unit after a space, a per
	// cent sign, or an accountant's minus.
	quantityPattern = regexp.MustCompile(`^([-+]?\p{Sc}\pZ?[-+]?\d[\d.,]*|[-+]?\d[\d.,]*(\pZ?[%°\p{Sc}].?|\pZ[\pL/²³]{1,5}|-)|\(\d[\d.,]*\))$`)
	// suffixPattern is a number with letters hard against it.
	suffixPattern = regexp.MustCompile(`^[-+]?\d[\d.,]*([\pL/²³]{1,5})$`)
	// identifierName matches id, user_id and PassengerId, but not acid.
	identifierName = regexp.MustCompile(`(^|[ _.-])(?i:id|index|idx|row|rownames|key|uuid)$|[a-z](Id|ID)$|^(X|No\.?|#)$`)
)

const months = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"

// questionColumns refuses a column that is unlikely to mean what it would be
// read as. The answer is to name it in categorical or ignore.
func (t *Table) questionColumns() error {
	for i := range t.columns {
		c := &t.columns[i]
		if c.role != RoleFeature {
			continue
		}
		texts := t.levelTexts(c.levels)
		if len(texts) > 1 {
			if err := t.questionCase("column "+quote(c.name), texts); err != nil {
				return err
			}
		}
		if t.plan.fixedKind(c.key) != "" {
			continue
		}
		doubt, remedy := t.doubtCategories(c, texts)
		if c.numbers > 0 && t.isRowNumber(int32(i)) {
			doubt, remedy = "numbers the rows", "leave it out with ignore, or name it in terms to use it as a measurement"
		}
		// A forecaster takes JSON strings as they come, however they are batched.
		switch {
		case doubt == "":
		case t.plan.Online && !t.byLine:
			c.note = "it " + doubt
		default:
			return compute.Inputf("column %s %s: %s", quote(c.name), doubt, remedy)
		}
	}
	return nil
}

// doubtCategories says what is suspect about a column's levels, if anything.
func (t *Table) doubtCategories(c *column, texts []string) (doubt, remedy string) {
	if len(texts) == 0 {
		return "", ""
	}
	const orCategories = ", or list it in categorical if each value is a category"
	sample := texts[:min(len(texts), sampledLevels)]
	most := func(matches func(string) bool) bool { return 2*countIf(sample, matches) > len(sample) }
	example := func(matches func(string) bool) string { return quote(sample[slices.IndexFunc(sample, matches)]) }
	switch numerals := most(isNumeral); {
	case most(datePattern.MatchString):
		return "holds dates such as " + example(datePattern.MatchString), "turn them into numbers, leave it out with ignore" + orCategories
	case len(texts) > 1 && most(quantityPattern.MatchString):
		return "holds quantities such as " + example(quantityPattern.MatchString), "write plain numbers" + orCategories
	case len(texts) > fewValues && sharesSuffix(sample):
		return "holds quantities such as " + quote(sample[0]), "write plain numbers" + orCategories
	case numerals && t.byLine && (len(texts) > fewValues || countIf(sample, isNumeral) == len(sample)):
		if i := slices.IndexFunc(texts, func(text string) bool { return !isNumeral(text) }); i >= 0 {
			return "holds many numbers, but also " + quote(texts[i]), "correct it, write NA if it is missing" + orCategories
		}
		return "holds numbers such as " + quote(sample[0]) + " that can be read in two ways", "set decimal=point or decimal=comma" + orCategories
	case numerals && !t.byLine && len(texts) > manyValues:
		return "holds numbers in quotes, such as " + example(isNumeral), "send them without quotes" + orCategories
	case numerals && !t.byLine:
		c.note = "its numbers are in quotes, so they are read as categories"
	case mixesBooleans(sample):
		return "spells true and false in several ways (" + quoteAll(texts) + ")", "use one pair" + orCategories
	case len(texts) >= manyValues && 10*len(texts) >= 9*c.texts && !t.plan.inTerms[c.key] &&
		(t.counts == nil || identifierName.MatchString(c.name)):
		return "looks like an identifier, with nearly a new value in every row", "leave it out with ignore" + orCategories
	}
	return "", ""
}

func countIf(texts []string, matches func(string) bool) (count int) {
	for _, text := range texts {
		if matches(text) {
			count++
		}
	}
	return count
}

// sharesSuffix reports whether all the texts are numbers with one unit.
func sharesSuffix(texts []string) bool {
	first := suffixPattern.FindStringSubmatch(texts[0])
	return first != nil && countIf(texts, func(text string) bool {
		parts := suffixPattern.FindStringSubmatch(text)
		return parts != nil && parts[1] == first[1]
	}) == len(texts)
}

// mixesBooleans reports three or more values that all spell true or false, one
// of them in full.
func mixesBooleans(texts []string) bool {
	spellings := []string{"true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"}
	return len(texts) > 2 && (slices.Contains(texts, "true") || slices.Contains(texts, "false")) &&
		countIf(texts, func(text string) bool { return slices.Contains(spellings, strings.ToLower(text)) }) == len(texts)
}

// isRowNumber reports whether a numeric column that was not asked for is named
// like an identifier and has a different whole number in each row. A column
// called X, which is R's name for a saved index, must count 1, 2, 3, … too.
func (t *Table) isRowNumber(index int32) bool {
	c := &t.columns[index]
	if t.plan.inTerms[c.key] || c.missing > 0 || len(t.rows) < fewValues || !identifierName.MatchString(c.name) {
		return false
	}
	if c.name == "X" && (index > 0 || len(t.rows) < manyValues || len(t.columns) < 3) {
		return false
	}
	values := make([]float64, len(t.rows))
	for i, r := range t.rows {
		if values[i] = t.cellAt(r, index).number(); !isWhole(values[i]) || c.name == "X" && values[i] != float64(i+1) {
			return false
		}
	}
	slices.Sort(values)
	return len(slices.Compact(values)) == len(t.rows)
}

// questionCase refuses two values of a CSV that differ only in letter case,
// unless fold_case says what that means. For JSON it leaves a note.
func (t *Table) questionCase(subject string, texts []string) error {
	if t.plan.FoldCase != nil {
		return nil
	}
	seen := make(map[string]string, len(texts))
	for _, text := range texts {
		folded := foldCase(text)
		other, clashes := seen[folded]
		if !clashes {
			seen[folded] = text
			continue
		}
		clash := subject + " has both " + quote(other) + " and " + quote(text)
		if t.byLine {
			return compute.Inputf("%s: set fold_case=true if they are one, or fold_case=false if they differ", clash)
		}
		t.notes = append(t.notes, clash+", which are kept apart unless fold_case is true")
		break
	}
	return nil
}

// questionLabels checks the class names that were inferred.
func (t *Table) questionLabels(names []string) error {
	if mixesBooleans(names) {
		return compute.Inputf("the labels spell true and false in several ways (%s): use one pair, or list the classes", quoteAll(names))
	}
	if slices.Contains(names, "-1") && slices.Contains(names, "0") {
		return compute.Inputf("the labels mix -1 with 0: use 0 and 1, or -1 and 1, or list the classes")
	}
	if len(names) >= manyValues && 10*len(names) >= 9*len(t.rows) && t.counts == nil && t.classes.Count == 0 {
		return compute.Inputf("nearly every row has its own label (%s): check that these are the classes, and if so set classes", quoteAll(names))
	}
	return t.questionCase("the label column", names)
}
