package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
	"github.com/regretd/regretd/compute/table/internal/numeral"
)

const noLabel = -1

// softLabel turns where a vector starts into a label below noLabel, and back.
func softLabel(start int32) int32 { return -2 - start }

// A Label is a row's label as it was written, before it is matched to a class. At
// most one of its fields is set, and none if the row has no label.
type Label struct {
	Text     []byte
	Soft     []float64
	Number   float64
	IsNumber bool
}

// A labelList collects a table's labels.
type labelList struct {
	plan *plan
	// matcher is set if the classes are known beforehand. If not they are inferred
	// at the end, from the distinct values.
	matcher *classMatcher
	values  []labelValue
	// codes holds for each row noLabel, a softLabel, or else its class if there is a
	// matcher and its index in values if not. byText and byNumber remember them.
	codes     []int32
	byText    dictionary
	byNumber  map[float64]int32
	soft      []float64
	softWidth int
}

// A labelValue is a distinct hard label and the first row that has it.
type labelValue struct {
	// text is empty for a JSON number.
	text   string
	number float64
	row    int
}

// add takes the next row's label.
func (l *labelList) add(label Label) (err error) {
	code := int32(noLabel)
	switch {
	case label.Soft != nil:
		l.softWidth = cmp.Or(l.softWidth, l.plan.Classes.Count, len(label.Soft))
		code, l.soft = softLabel(int32(len(l.soft))), append(l.soft, label.Soft...)
		err = checkSoft(l.plan, l.soft[softLabel(code):], l.softWidth)
	case label.IsNumber:
		code, err = l.codeOfNumber(label.Number)
	case len(label.Text) > 0:
		code, err = l.codeOfText(label.Text)
	}
	if len(l.values) > MaxClasses {
		return compute.Limitf("there are more than %d distinct labels: check that these are the classes", MaxClasses)
	}
	l.codes = append(l.codes, code)
	return err
}

func (l *labelList) codeOfNumber(number float64) (int32, error) {
	if slices.Contains(l.plan.missingNumbers, NumberCell(number)) {
		return noLabel, nil
	}
	if l.matcher != nil {
		return l.matcher.ofNumber(number)
	}
	code, ok := l.byNumber[number]
	if !ok {
		if l.byNumber == nil {
			l.byNumber = map[float64]int32{}
		}
		code, l.values = int32(len(l.values)), append(l.values, labelValue{number: number, row: len(l.codes)})
		l.byNumber[number] = code
	}
	return code, nil
}

func (l *labelList) codeOfText(written []byte) (code int32, err error) {
	if known, ok := l.byText.find(0, written); ok {
		return int32(known), nil
	}
	if err := clean.Check(string(written)); err != nil {
		return 0, err
	}
	switch text := l.plan.cleanValue(string(written)); {
	case text == "":
		code = noLabel
	case l.matcher != nil:
		code, err = l.matcher.ofText(text)
	default:
		code, l.values = int32(len(l.values)), append(l.values, labelValue{text: text, row: len(l.codes)})
	}
	// A long-lived reader may meet any number of spellings of its classes.
	if err == nil && (l.matcher == nil || len(l.byText.entries) < MaxWidth) {
		l.byText.add(0, string(written), Cell(code))
	}
	return code, err
}

// setLabels fixes the classes and matches the labels to them.
func (t *Table) setLabels(l *labelList) (err error) {
	if t.labels, t.soft = l.codes, l.soft; l.codes == nil || l.matcher != nil {
		t.classes.Count = cmp.Or(t.classes.Count, 2)
		return nil
	}
	if t.classes, err = t.inferClasses(l); err != nil {
		return err
	}
	matcher, err := newClassMatcher(t.classes, t.plan)
	if err != nil {
		return err
	}
	classOf := make([]int32, len(l.values))
	for i, value := range l.values {
		if value.text == "" {
			classOf[i], err = matcher.ofNumber(value.number)
		} else {
			classOf[i], err = matcher.ofText(value.text)
		}
		if err != nil {
			return message.Within("the label of "+t.Place(value.row), err)
		}
	}
	for i, code := range l.codes {
		if code >= 0 {
			l.codes[i] = classOf[code]
		}
	}
	return nil
}

// inferClasses finds the classes when no names were given.
func (t *Table) inferClasses(l *labelList) (Classes, error) {
	count := cmp.Or(t.classes.Count, l.softWidth)
	var names []string
	for _, value := range l.values {
		if value.text != "" {
			names = append(names, value.text)
		}
	}
	isName := func(text string) bool { return !isIndex(text, cmp.Or(count, 2)) }
	if !slices.ContainsFunc(names, isName) {
		count = cmp.Or(count, max(len(t.forecasts)/len(t.rows), 2))
		return Classes{Count: count}, checkClassCount(count)
	}
	if len(names) < len(l.values) {
		return Classes{}, compute.Inputf("the labels mix numbers with names such as %s: use one kind, or list the classes",
			message.Quote(names[slices.IndexFunc(names, isName)]))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	sortTexts(names, func(name string) string { return name })
	if err := t.inspectLabels(names); err != nil {
		return Classes{}, err
	}
	switch {
	case len(names) < 2:
		return Classes{}, compute.Inputf("every label is %s: check that these are the labels, and if so list all the classes in classes", message.Quote(names[0]))
	case count != 0 && count != len(names):
		return Classes{}, compute.Inputf("there are %d classes but the labels have %d names (%s): list the names in classes",
			count, len(names), message.QuoteAll(names))
	}
	return Named(names...), nil
}

// isIndex reports whether a cleaned label picks one of count unnamed classes.
func isIndex(text string, count int) bool {
	value, ok := labelNumber(text)
	return ok && (numeral.IsWhole(value) && 0 <= value && value < float64(count) || value == -1 && count == 2)
}

func labelNumber(text string) (float64, bool) {
	switch text {
	case "false":
		return 0, true
	case "true":
		return 1, true
	}
	return numeral.Parse(text, '.')
}

// sortTexts sorts items by their texts, as numbers if they all are.
func sortTexts[T any](items []T, textOf func(T) string) {
	numeric := !slices.ContainsFunc(items, func(item T) bool {
		_, ok := numeral.Parse(textOf(item), '.')
		return !ok
	})
	slices.SortFunc(items, func(a, b T) int {
		if numeric {
			x, _ := numeral.Parse(textOf(a), '.')
			y, _ := numeral.Parse(textOf(b), '.')
			if x != y {
				return cmp.Compare(x, y)
			}
		}
		return strings.Compare(textOf(a), textOf(b))
	})
}

func (b *Builder) finishLabels() error {
	t := &b.table
	switch {
	case b.successes != nil:
		return t.setTallies(b.successes, b.others)
	case b.labels.codes == nil && t.plan.NeedLabels:
		return compute.Inputf("there are no labels: send labels, or for a CSV name their column with label=")
	}
	if err := t.setLabels(&b.labels); err != nil || t.plan.Classes.Names != nil || t.classes.Names == nil || t.plan.DescribeOnly {
		return err
	}
	return cmp.Or(t.checkNotTallies(), t.checkForecastOrder())
}
