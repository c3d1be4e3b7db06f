package table

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

const (
	// manyValues distinct values are more than a short list of codes would have.
	manyValues = 20
	// fewValues is the most levels that a scale such as 0mg, 5mg, 10mg plainly has.
	fewValues = 6
	// sampledLevels of a column are enough to tell what they look like.
	sampledLevels = 200
	// maxInspectedColumns is the widest table whose every numeric column is inspected.
	maxInspectedColumns = 500
)

var (
	datePattern = regexp.MustCompile(`(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|(19|20)\d\d-(0[1-9]|1[0-2])|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|` +
		`(\d\d?[- ]?(` + months + `)[a-z]*\.?,?[- ]?|(` + months + `)([a-z]*\.? \d\d?,? |-))\d\d(\d\d)?|\d\d?:\d\d:\d\d)([T ,:].*)?$`)
	// quantityPattern is a number with a currency, a unit after a space, a per
	// cent sign, an accountant's minus, or a spreadsheet's mark for text.
	quantityPattern = regexp.MustCompile(`^([-+]?\p{Sc}\pZ?[-+]?\d[\d.,]*|[-+]?\d[\d.,]*(\pZ?[%°\p{Sc}].?|\pZ[\pL/²³]{1,5}|-)|\(\d[\d.,]*\)|` +
		`(="|')[-+]?\d+[.,]\d+"?)$`)
	// suffixPattern is a number with letters hard against it.
	suffixPattern = regexp.MustCompile(`^[-+]?\d[\d.,]*([\pL/²³]{1,5})$`)
	// identifierName matches id, user_id and PassengerId, but not acid, and the names
	// that R and pandas give an index which has been saved more than once.
	identifierName = regexp.MustCompile(`(^|[ _.-])(?i:id|uuid)$|^(?i:(row[ _.-]?)?(index|idx|row|rownames|key))$|[a-z](Id|ID)$|^(No\.?|#)$|` +
		`^(?i:subject|patient|participant|respondent|record|case|obs|serial)([ _.]?(?i:no\.?|nr|number))?$|^(Unnamed: [\d.]+|\.\.\.\d+|level_0)$`)
	// indexSuffix matches names that suit a measurement too, such as uv_index.
	indexSuffix = regexp.MustCompile(`[ _.-](?i:index|idx|row|key)$`)
	// gapPattern is what often stands for a missing value, but not always.
	gapPattern = regexp.MustCompile(`^(\?|\.[a-zA-Z]?|\\N|-9{2,4})$`)
	// failurePattern is what a spreadsheet writes for a formula that failed, in any language.
	failurePattern = regexp.MustCompile(`^(#[¡¿]?\p{Lu}[\p{Lu}\d/. ]{2,}[!?]|#N(V|/[BD])|##+|Err:5\d\d)$`)
)

const months = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"

// inspectColumns refuses a column that is unlikely to mean what it would be
// read as. The answer is to name it in categorical or ignore.
func (t *Table) inspectColumns() error {
	// Each costs a pass over the table, and real ones have one or two.
	suspectsLeft := 8
	// Finding a cell takes a pass over its row.
	narrow := len(t.columns) <= maxInspectedColumns
	for i := range t.columns {
		c := &t.columns[i]
		if c.role != RoleFeature || c.lists+c.freeTexts > 0 || c.parent != noColumn {
			continue
		}
		texts := t.levelTexts(c.levels)
		d := t.diagnoseCase(texts)
		switch {
		case d.remedy != "" || t.plan.fixedKind(c.key) != "" && min(c.numbers, c.levelCells) == 0:
		case c.levelCells > 0 && c.numbers > 0:
			if d.finding = "holds both numbers and words such as " + message.Quote(texts[0]); !t.plan.Continues {
				d.remedy = "correct them" + orCategories
			}
		case c.levelCells > 0:
			d = cmp.Or(t.diagnoseCategories(c, texts), d)
		case t.plan.inTerms[c.key]:
		case narrow && t.holdsPackedDates(int32(i)):
			d = diagnosis{"holds dates written as yyyymmdd", "turn them into days, leave it out with ignore, or name it in terms to use the numbers as they are"}
		case c.missing > 0:
		case slices.Contains(countNames, c.key) && t.counts == nil && !t.plan.Online:
			d.finding = "is used as a measurement; if it counts rounds, give it as the counts"
		case suspectsLeft > 0 && identifierName.MatchString(c.name):
			if suspectsLeft--; t.allDifferent(int32(i)) {
				d = rowNumbers
			}
		case narrow && len(t.rows) >= manyValues && t.countsUp(int32(i)):
			d.finding = "rises by 1 in every row and is used as a measurement; if it only numbers the rows, leave it out with ignore"
			if indexSuffix.MatchString(c.name) || t.isIndexOfR(i) {
				d = rowNumbers
			}
		case narrow:
			d.finding = t.findMissingCode(int32(i))
		}
		// A forecaster takes any number of JSON strings, and a lasting one takes
		// them however they are batched.
		tolerated := !t.byLine() && (t.plan.Continues || t.plan.Online && len(texts) >= manyValues)
		if c.refused = d.remedy != "" && !tolerated; c.refused && !t.plan.DescribeOnly {
			return compute.Inputf("column %s %s: %s", message.Quote(c.name), d.finding, d.remedy)
		}
		if d.finding != "" {
			c.note = "it " + d.finding
		}
	}
	return nil
}

var countNames = []string{"n", "count", "counts", "freq", "frequency"}

// A diagnosis says what is suspect about a column. With a remedy it becomes an error,
// and without one a note.
type diagnosis struct{ finding, remedy string }

var rowNumbers = diagnosis{"numbers the rows", "leave it out with ignore, or name it in terms to use it as a measurement"}

const orCategories = ", or list it in categorical if each value is a category"

func (t *Table) diagnoseCategories(c *column, texts []string) diagnosis {
	sample := texts[:min(len(texts), sampledLevels)]
	most := func(matches func(string) bool) bool { return 2*countIf(sample, matches) > len(sample) }
	example := func(matches func(string) bool) string {
		return message.Quote(sample[slices.IndexFunc(sample, matches)])
	}
	switch {
	case slices.ContainsFunc(sample, failurePattern.MatchString):
		return diagnosis{"holds the spreadsheet error " + example(failurePattern.MatchString), "correct it, list it in na= if it means missing" + orCategories}
	case most(datePattern.MatchString):
		return diagnosis{"holds dates such as " + example(datePattern.MatchString), "turn them into numbers, leave it out with ignore" + orCategories}
	case len(texts) > 1 && most(quantityPattern.MatchString):
		return diagnoseQuantities(example(quantityPattern.MatchString), t.byLine() || len(texts) > fewValues)
	case len(texts) > 1 && sharesSuffix(sample):
		return diagnoseQuantities(message.Quote(sample[0]), len(texts) > fewValues)
	case most(numeral.Is):
		return t.diagnoseNumerals(texts, example(numeral.Is))
	case mixesBooleans(sample):
		return diagnosis{"spells true and false in several ways (" + message.QuoteAll(texts) + ")", "use one pair" + orCategories}
	case len(texts) >= manyValues && 10*len(texts) >= 9*int(c.levelCells) && !t.plan.inTerms[c.key] &&
		(t.counts == nil || identifierName.MatchString(c.name)):
		return diagnosis{"looks like an identifier, with nearly a new value in every row", "leave it out with ignore" + orCategories}
	}
	if pair := findAlike(texts, appearance); pair != "" {
		return diagnosis{"has both " + pair, "spell them alike" + orCategories}
	}
	if slices.ContainsFunc(sample, gapPattern.MatchString) {
		return diagnosis{finding: "holds " + example(gapPattern.MatchString) + ", which is read as a category; list it in na= if it means missing"}
	}
	return diagnosis{}
}

func diagnoseQuantities(example string, refuse bool) diagnosis {
	if refuse {
		return diagnosis{"holds quantities such as " + example, "write plain numbers" + orCategories}
	}
	return diagnosis{finding: "holds quantities such as " + example + ", which are read as categories"}
}

// diagnoseNumerals looks at a categorical column whose levels are mostly numbers.
func (t *Table) diagnoseNumerals(texts []string, example string) diagnosis {
	word := slices.IndexFunc(texts, func(text string) bool { return !numeral.Is(text) })
	switch {
	case t.byLine() && word < 0:
		return diagnosis{"holds numbers such as " + example + " that can be read in two ways", "set decimal=point or decimal=comma" + orCategories}
	case t.byLine() && len(texts) > fewValues:
		return diagnosis{"holds many numbers, but also " + message.Quote(texts[word]), "correct it, list it in na= if it means missing" + orCategories}
	case t.byLine():
		return diagnosis{finding: "holds numbers such as " + example + " among its words, which are all read as categories"}
	case len(texts) > manyValues || word < 0 && countIf(texts, numeral.AllDigits) < len(texts):
		return diagnosis{"holds numbers in quotes, such as " + example, "send them without quotes" + orCategories}
	}
	return diagnosis{finding: "holds numbers in quotes, which are read as categories"}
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
		match := suffixPattern.FindStringSubmatch(text)
		return match != nil && match[1] == first[1]
	}) == len(texts)
}

// allDifferent reports whether a column has a different whole number in each row.
func (t *Table) allDifferent(index int32) bool {
	values := make([]float64, len(t.rows))
	for i, r := range t.rows {
		if values[i] = t.cellAt(r, index).Number(); !numeral.IsWhole(values[i]) {
			return false
		}
	}
	slices.Sort(values)
	return len(t.rows) >= fewValues && len(slices.Compact(values)) == len(t.rows)
}

// isIndexOfR reports whether a column that counts up is R's saved index. Its name,
// X, is also a usual one, so it must start from 1 and come before any other feature.
func (t *Table) isIndexOfR(index int) bool {
	first := slices.IndexFunc(t.columns, func(c column) bool { return c.role != RoleIndex })
	return t.columns[index].name == "X" && first == index && len(t.columns) >= 3 && t.cellAt(t.rows[0], int32(index)).Number() == 1
}

// findMissingCode points out a code such as −99 among a column's first values, if
// no other of them is negative.
func (t *Table) findMissingCode(index int32) (finding string) {
	for _, r := range t.rows[:min(len(t.rows), sampledLevels)] {
		switch value := t.cellAt(r, index).Number(); {
		case value == -99 || value == -999 || value == -9999:
			finding = fmt.Sprintf("holds %g, which is used as a measurement; list it in na= if it means missing", value)
		case value < 0:
			return ""
		}
	}
	return finding
}

// countsUp reports whether a full numeric column runs 0, 1, 2, … or 1, 2, 3, …
func (t *Table) countsUp(index int32) bool {
	start := t.cellAt(t.rows[0], index).Number()
	for i, r := range t.rows {
		if start != 0 && start != 1 || t.cellAt(r, index).Number() != start+float64(i) {
			return false
		}
	}
	return true
}

// holdsPackedDates reports whether the first values of a numeric column are all
// days of the calendar, such as 20240131, and enough to rule out chance.
func (t *Table) holdsPackedDates(index int32) bool {
	if t.columns[index].numbers < fewValues {
		return false
	}
	dates := 0
	for _, r := range t.rows[:min(len(t.rows), sampledLevels)] {
		c := t.cellAt(r, index)
		if c == MissingCell {
			continue
		}
		value := c.Number()
		if month, day := int(value)/100%100, int(value)%100; !numeral.IsWhole(value) || value < 19e6 || value >= 21e6 || month < 1 || month > 12 || day < 1 || day > 31 {
			return false
		}
		dates++
	}
	return dates >= fewValues
}
