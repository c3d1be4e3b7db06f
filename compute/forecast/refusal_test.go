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
	got, err := session.Play(background, rows, compute.Options{Executor: compute.Serial})
	if _, limit := errors.AsType[*compute.LimitError](err); !limit || !strings.Contains(err.Error(), "line 3") || session.Broken() {
		t.Fatalf("got %v, broken %t", err, session.Broken())
	}
	if foretold == nil || foretold.Error() != err.Error() {
		t.Errorf("Check gave %v", foretold)
	}
	if want := must(clean.Play(background, readLines(before, clean.Options()), compute.Options{Executor: compute.Serial})); !slices.Equal(got.Forecasts, want.Forecasts) {
		t.Errorf("the rows before it got %v, want %v", got.Forecasts, want.Forecasts)
	}
	for _, s := range []*Session{session, clean} {
		must(s.Play(background, readLines(after, s.Options()), compute.Options{Executor: compute.Serial}))
	}
	if !bytes.Equal(must(session.MarshalBinary()), must(clean.MarshalBinary())) {
		t.Error("the refused row left a trace")
	}
}

func TestAFractionInQuotesCannotFixAColumnsKind(t *testing.T) {
	line := func(value string) string { return `{"features":{"dose":"` + value + `"},"label":1}` + "\n" }
	session := must(New(Settings{}))
	_, err := must(tablejson.NewLineReader(session.Options())).Read([]byte(line("NA") + line("2.5")))
	wantInputError(t, err, `line 2: features: column "dose" has a number in quotes`)

	readLines(line("2.5"), must(New(Settings{Encoding: table.Encoding{Categorical: []string{"dose"}}})).Options())
	readLines(line("25"), session.Options())
	must(session.Play(background, readLines(line("none")+line("2.5"), session.Options()), compute.Options{Executor: compute.Serial}))
	readLines(line("3.5"), session.Options())
}
