package table

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
)

const noLabel = -1

// softLabel turns where a vector starts into a label below noLabel, and back.
func softLabel(start int32) int32 { return -2 - start }

type labelForm uint8

const (
	absentForm labelForm = iota
	textForm
	numberForm
	softForm
)

// A writtenLabel is a label before it is matched to a class.
type writtenLabel struct {
	form   labelForm
	text   []byte
	number float64
	soft   []float64
}

// A labelList collects a table's labels until the classes can be inferred.
type labelList struct {
	plan *plan
	// codes holds for each row an index in values, noLabel or a softLabel.
	codes     []int32
	values    []labelValue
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

func newLabelList(p *plan, rows int) *labelList {
	return &labelList{plan: p, codes: make([]int32, 0, rows), byNumber: map[float64]int32{}}
}

// add takes the next row's label. A soft one is at the end of l.soft.
func (l *labelList) add(label writtenLabel) error {
	code, value := int32(noLabel), labelValue{row: len(l.codes)}
	switch label.form {
	case absentForm:
	case softForm:
		l.softWidth = cmp.Or(l.softWidth, l.plan.Classes.Count, len(label.soft))
		if err := checkSoft(l.plan, label.soft, l.softWidth); err != nil {
			return err
		}
		code = softLabel(int32(len(l.soft) - len(label.soft)))
	case numberForm:
		var ok bool
		if code, ok = l.byNumber[label.number]; !ok {
			code, value.number = int32(len(l.values)), label.number
			l.byNumber[label.number], l.values = code, append(l.values, value)
		}
	case textForm:
		if known, ok := l.byText.find(0, label.text); ok {
			code = int32(known)
			break
		}
		if err := checkText(string(label.text)); err != nil {
			return err
		}
		if value.text = cleanValue(string(label.text), l.plan.folds()); value.text != missingText {
			code, l.values = int32(len(l.values)), append(l.values, value)
		}
		l.byText.add(0, string(label.text), cell(code))
	}
	if len(l.values) > MaxClasses {
		return compute.Limitf("there are more than %d distinct labels: check that these are the classes", MaxClasses)
	}
	l.codes = append(l.codes, code)
	return nil
}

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
		if mass < 0 || mass > 1+roundingSlack {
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

// setLabels fixes the classes and matches the labels, which may be nil, to them.
func (t *Table) setLabels(l *labelList) (err error) {
	t.classes = t.plan.Classes
	if l == nil {
		t.classes.Count = cmp.Or(t.classes.Count, 2)
		return nil
	}
	if t.classes.Names == nil && !t.plan.Continues {
		if t.classes, err = t.inferClasses(l); err != nil {
			return err
		}
	}
	matcher, err := newClassMatcher(t.classes, t.plan.folds())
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
			return within("the label of "+t.Place(value.row), err)
		}
	}
	for i, code := range l.codes {
		if code >= 0 {
			l.codes[i] = classOf[code]
		}
	}
	t.labels, t.soft = l.codes, l.soft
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
			quote(names[slices.IndexFunc(names, isName)]))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	sortTexts(names, func(name string) string { return name })
	if err := t.questionLabels(names); err != nil {
		return Classes{}, err
	}
	switch {
	case len(names) < 2:
		return Classes{}, compute.Inputf("every label is %s: list all the classes in classes", quote(names[0]))
	case count != 0 && count != len(names):
		return Classes{}, compute.Inputf("there are %d classes but the labels have %d names (%s): list the names in classes",
			count, len(names), quoteAll(names))
	}
	return Named(names...), nil
}

// isIndex reports whether a cleaned label picks one of count unnamed classes.
func isIndex(text string, count int) bool {
	value, ok := labelNumber(text)
	return ok && (isWhole(value) && 0 <= value && value < float64(count) || value == -1 && count == 2)
}

func labelNumber(text string) (float64, bool) {
	switch text {
	case "false":
		return 0, true
	case "true":
		return 1, true
	}
	return parseNumber(text, '.')
}

// sortTexts sorts items by their texts, as numbers if they all are.
func sortTexts[T any](items []T, textOf func(T) string) {
	numeric := !slices.ContainsFunc(items, func(item T) bool {
		_, ok := parseNumber(textOf(item), '.')
		return !ok
	})
	slices.SortFunc(items, func(a, b T) int {
		if numeric {
			x, _ := parseNumber(textOf(a), '.')
			y, _ := parseNumber(textOf(b), '.')
			if x != y {
				return cmp.Compare(x, y)
			}
		}
		return strings.Compare(textOf(a), textOf(b))
	})
}

// A classMatcher gives the class of each hard label.
type classMatcher struct {
	classes              Classes
	index                map[string]int32
	sawZero, sawMinusOne bool
}

func newClassMatcher(classes Classes, fold bool) (*classMatcher, error) {
	index, err := classes.index(fold)
	return &classMatcher{classes: classes, index: index}, err
}

// ofText takes a cleaned label.
func (m *classMatcher) ofText(text string) (int32, error) {
	if class, ok := m.index[text]; ok {
		return class, nil
	}
	value, isNumber := labelNumber(text)
	switch {
	case text == missingText:
		return noLabel, nil
	case m.index != nil:
		remedy := "correct it or add it to classes"
		if slices.ContainsFunc(m.classes.Names, func(name string) bool { return strings.EqualFold(name, text) }) {
			remedy = "correct its case or set fold_case to true"
		}
		return 0, compute.Inputf("%s is not one of the classes (%s): %s", quote(text), quoteAll(m.classes.Names), remedy)
	case !isNumber:
		return 0, compute.Inputf("%s is a name, but the %d classes have none: list their names in classes", quote(text), m.classes.Count)
	}
	return m.ofNumber(value)
}

func (m *classMatcher) ofNumber(value float64) (int32, error) {
	if m.index != nil {
		return m.ofText(string(appendNumber(nil, value)))
	}
	m.sawZero, m.sawMinusOne = m.sawZero || value == 0, m.sawMinusOne || value == -1
	switch {
	case m.sawZero && m.sawMinusOne:
		return 0, errMixedNegatives
	case value == -1 && m.classes.Count == 2:
		return 0, nil
	case !isWhole(value):
		return 0, compute.Inputf("%g is not a class: give a whole index, or a vector with a probability for each class", value)
	case value < 0 || value >= float64(m.classes.Count):
		return 0, compute.Inputf("%g is not an index of %d classes, counting from 0: set classes to their number or their names",
			value, m.classes.Count)
	}
	return int32(value), nil
}

var errMixedNegatives = compute.Inputf("the labels mix -1 with 0: use 0 and 1, or -1 and 1, or list the classes")
