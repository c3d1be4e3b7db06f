package forecast

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	tablejson "github.com/regretd/regretd/compute/table/json"
)

func TestARowThatTheStrategyRefusesIsLikeAnyInvalidRow(t *testing.T) {
	const before, after = `{"features":{"x":1,"g":"a"},"label":1}` + "\n" + `{"features":{"x":2,"g":"b"},"label":0}` + "\n",
		`{"features":{"x":3,"g":"d","late":"word"},"label":1}` + "\n" + `{"features":{"x":1,"g":"d","late":"word"}}` + "\n"
	const refused = `{"features":{"x":1e20,"g":"c","late":5},"label":1}` + "\n" + `{"features":{"g":"e"},"label":1}` + "\n"
	settings := Settings{Strategy: Bayes}
	session, clean := must(New(settings)), must(New(settings))
	rows := readLines(before+refused, session.Options())
	foretold := session.Check(rows)
	got, err := session.Play(background, compute.Serial, rows)
	if _, limit := errors.AsType[*compute.LimitError](err); !limit || !strings.Contains(err.Error(), "line 3") || session.Broken() {
		t.Fatalf("got %v, broken %t", err, session.Broken())
	}
	if foretold == nil || foretold.Error() != err.Error() {
		t.Errorf("Check gave %v", foretold)
	}
	if want := must(clean.Play(background, compute.Serial, readLines(before, clean.Options()))); !slices.Equal(got.Forecasts, want.Forecasts) {
		t.Errorf("the rows before it got %v, want %v", got.Forecasts, want.Forecasts)
	}
	for _, s := range []*Session{session, clean} {
		must(s.Play(background, compute.Serial, readLines(after, s.Options())))
	}
	if !bytes.Equal(must(session.MarshalBinary()), must(clean.MarshalBinary())) {
		t.Error("the refused row left a trace")
	}
}

func TestLetterCaseIsQuestionedAcrossBatches(t *testing.T) {
	for _, c := range []struct {
		first, second string
		fold          *bool
		refused       bool
	}{
		{"male", "Male", nil, true}, {"Male", "male", nil, true}, {"Male", "MALE", nil, true},
		{"Male", "Male", nil, false}, {"Male", "Female", nil, false}, {"NA", "Na", nil, false},
		{"male", "Male", new(true), false}, {"male", "Male", new(false), false},
	} {
		session := must(New(Settings{Encoding: table.Encoding{FoldCase: c.fold, Missing: table.MissingCategory}}))
		must(session.Play(background, compute.Serial, must(readCSV("sex,y\nother,0\n"+c.first+",1\n", session.Options()))))
		rows := must(readCSV("sex,y\nNew,0\n"+c.second+",1\n", session.Options()))
		if err := session.Check(rows); c.refused {
			wantInputError(t, err, `line 3: column "sex" has "`+c.second+`", but was learned with "`+c.first)
			// The refused batch has not claimed a spelling.
			must(session.Play(background, compute.Serial, must(readCSV("sex,y\nNEW,0\n", session.Options()))))
		} else if err != nil {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAFractionInQuotesCannotFixAColumnsKind(t *testing.T) {
	line := func(value string) string { return `{"features":{"dose":"` + value + `"},"label":1}` + "\n" }
	session := must(New(Settings{}))
	_, err := must(tablejson.NewLineReader(session.Options())).Read([]byte(line("NA") + line("2.5")))
	wantInputError(t, err, `line 2: features: column "dose" starts with a number in quotes`)

	readLines(line("2.5"), must(New(Settings{Encoding: table.Encoding{Categorical: []string{"dose"}}})).Options())
	readLines(line("25"), session.Options())
	must(session.Play(background, compute.Serial, readLines(line("none")+line("2.5"), session.Options())))
	readLines(line("3.5"), session.Options())
}
