package forecast

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
	tablejson "github.com/regretd/regretd/compute/table/json"
)

var background = context.Background()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readJSON(body string, options table.Options) *table.Table {
	bulk, _, err := tablejson.Split([]byte(body))
	if err != nil {
		panic(err)
	}
	return must(tablejson.Read(background, bulk, options, compute.Options{Executor: compute.Serial}))
}

func readCSV(text string, options table.Options) (*table.Table, error) {
	options.Label = "y"
	return csv.Read(background, []byte(text), options, compute.Options{Executor: compute.Serial})
}

func readLines(text string, options table.Options) *table.Table {
	return must(must(tablejson.NewLineReader(options)).Read([]byte(text)))
}

func wantInputError(t *testing.T, err error, mention string) {
	t.Helper()
	if _, ok := errors.AsType[*compute.InputError](err); !ok || !strings.Contains(err.Error(), mention) {
		t.Errorf("got %v, want an InputError that mentions %q", err, mention)
	}
}

// A round holds JSON values by column, and its label under y.
type round map[string]string

func randomRound(random *rand.Rand, gaps bool) round {
	r := round{
		"dose": fmt.Sprint(math.Round(8*random.NormFloat64()) / 4), "Site": fmt.Sprintf(`"s%d"`, random.IntN(4)),
		"code": fmt.Sprint(random.IntN(2)), "y": fmt.Sprint(random.IntN(2)),
	}
	if gaps && random.IntN(2) == 0 {
		r[[]string{"dose", "Site", "code"}[random.IntN(3)]] = "null"
	}
	return r
}

// send writes rounds in a random format and order of columns, and reads them.
func send(random *rand.Rand, rounds []round, options table.Options) *table.Table {
	columns := []string{"dose", "Site", "code"}
	random.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	var objects, labels, lines []string
	csv := strings.Join(columns, ",") + ",y\n"
	for _, r := range rounds {
		var members []string
		for _, column := range columns {
			members, csv = append(members, `"`+column+`":`+r[column]), csv+r[column]+","
		}
		object := "{" + strings.Join(members, ",") + "}"
		objects, labels, csv = append(objects, object), append(labels, r["y"]), csv+r["y"]+"\n"
		lines = append(lines, `{"features":`+object+`,"label":`+r["y"]+`}`)
	}
	switch random.IntN(3) {
	case 0:
		return must(readCSV(csv, options))
	case 1:
		return readLines(strings.Join(lines, "\n"), options)
	}
	return readJSON(`{"features":[`+strings.Join(objects, ",")+`],"labels":[`+strings.Join(labels, ",")+`]}`, options)
}

func TestForecastsDependOnlyOnTheRowsLearned(t *testing.T) {
	for seed := range uint64(48) {
		random := rand.New(rand.NewPCG(seed, 0))
		settings := Settings{Strategy: []Strategy{Adaptive, Dirichlet}[seed%2]}
		if seed%8 == 7 {
			settings = Settings{Strategy: Bayes, Tolerance: 0.1}
		}
		settings.Categorical = []string{"code"}
		settings.Missing = []table.Missing{"", table.MissingCategory, table.MissingDrop}[seed%3]
		if seed%4 < 2 {
			settings.Terms = []string{"site:dose", "code:site"}
		}
		gaps := settings.Strategy == Adaptive || settings.Missing != ""
		rounds := make([]round, 40)
		for i := range rounds {
			rounds[i] = randomRound(random, gaps)
		}
		session := must(New(settings))
		want := must(session.Play(background, send(random, rounds, session.Options()), compute.Options{Executor: compute.Serial}))

		var got []float64
		for session = must(New(settings)); len(rounds) > 0; {
			stranger := randomRound(random, gaps)
			stranger["y"], stranger["Site"] = "null", fmt.Sprintf(`"s%d"`, random.IntN(9))
			count := min(1+random.IntN(5), len(rounds))
			batch := send(random, append([]round{stranger}, rounds[:count]...), session.Options())
			if err := session.Check(batch); err != nil {
				t.Fatal(err)
			}
			got, rounds = append(got, must(session.Play(background, batch, compute.Options{Executor: compute.Parallel(2)})).Forecasts[2:]...), rounds[count:]
			if random.IntN(3) == 0 {
				snapshot := must(session.MarshalBinary())
				session = must(New(settings))
				if err := session.UnmarshalBinary(snapshot); err != nil {
					t.Fatal(err)
				}
			}
		}
		if !slices.Equal(got, want.Forecasts) || session.Loss() != want.Loss || session.Learned() != want.Learned {
			t.Errorf("seed %d: the forecasts or totals differ", seed)
		}
	}
}

func TestDirichletCountsNamedRows(t *testing.T) {
	settings := Settings{Strategy: Dirichlet}
	settings.Missing = table.MissingDrop
	rows := must(readCSV("site,y\na,yes\nb,no\na,yes\nNA,no\na,\n", settings.Options()))
	got := must(Predict(background, settings, rows, compute.Options{Executor: compute.Serial}))
	want := &Result{
		Classes:   table.Named("no", "yes"),
		Forecasts: []float64{0.5, 0.5, 0.5, 0.5, 0.25, 0.75, 0.5, 0.5, 1.0 / 6, 5.0 / 6},
		Losses:    []float64{math.Ln2, math.Ln2, math.Log(4.0 / 3), 0, 0},
		Dropped:   1, Learned: 3, Loss: math.Log(16.0 / 3),
	}
	if diff := cmp.Diff(want, got, cmp.Comparer(func(a, b float64) bool { return math.Abs(a-b) < 1e-12 })); diff != "" {
		t.Error(diff)
	}
}

func TestMinimaxPlaysTheWholeTable(t *testing.T) {
	// Two rounds of a coin have the maximised likelihoods 1, ¼, ¼ and 1, and each
	// site is a coin of its own.
	settings := Settings{Strategy: Minimax}
	got := must(Predict(background, settings, must(readCSV("site,y\na,1\nb,\na,0\n", settings.Options())), compute.Options{Executor: compute.Serial}))
	want := &Result{
		Classes: table.Classes{Count: 2}, Forecasts: []float64{0.5, 0.5, 0.5, 0.5, 0.2, 0.8},
		Losses: []float64{math.Ln2, 0, math.Log(5)}, Learned: 2, Loss: math.Log(10),
	}
	if diff := cmp.Diff(want, got, cmp.Comparer(func(a, b float64) bool { return math.Abs(a-b) < 1e-8 })); diff != "" {
		t.Error(diff)
	}
}

func TestAnInvalidRowChangesNothing(t *testing.T) {
	const named, list = `{"features":{"a":1,"b":"x"},"label":1}`, `{"features":[1,2],"label":1}`
	for _, c := range []struct{ first, second, mention string }{
		{named, `{"features":{"a":1,"new":"x"},"label":0}`, `"b" has no value`},
		{named, `{"features":{"a":1,"b":"x","new":null}}`, `"new" has no value`},
		{named, list, "have named values"},
		{named, `{"id":1,"label":0}`, "only a stream"},
		{list, named, "have a list of 2"},
		{list, `{"features":[1]}`, "have a list of 2"},
		{list, `{"features":[1,null]}`, "null"},
	} {
		session, clean := must(New(Settings{Strategy: Dirichlet})), must(New(Settings{Strategy: Dirichlet}))
		same := func() {
			if !slices.Equal(must(session.encoder.MarshalBinary()), must(clean.encoder.MarshalBinary())) || session.Loss() != clean.Loss() {
				t.Errorf("%s left a trace", c.second)
			}
		}
		rows := readLines(c.first+"\n"+c.second, session.Options())
		wantInputError(t, session.Check(rows), c.mention)
		same()
		result, err := session.Play(background, rows, compute.Options{Executor: compute.Serial})
		wantInputError(t, err, "line 2")
		if result.Len() != 1 || session.Broken() {
			t.Errorf("%d rows were played before %s", result.Len(), c.second)
		}
		must(clean.Play(background, readLines(c.first, clean.Options()), compute.Options{Executor: compute.Serial}))
		same()
	}
}

func TestTooManyParametersLeaveBayesUsable(t *testing.T) {
	session := must(New(Settings{Strategy: Bayes, Classes: table.Classes{Count: 50}}))
	rows := must(readCSV("site,y\na,0\nb,1\n", session.Options()))
	result, err := session.Play(background, rows, compute.Options{Executor: compute.Serial})
	if _, ok := errors.AsType[*compute.LimitError](err); !ok || result.Len() != 1 || session.Broken() {
		t.Errorf("%d rows were played before %v", result.Len(), err)
	}
}

func TestACSVIsReadByWhatItsColumnsHeld(t *testing.T) {
	session := must(New(Settings{}))
	must(session.Play(background, readLines(`{"features":{"zip":"10001","age":"unknown"},"label":1}`, session.Options()), compute.Options{Executor: compute.Serial}))
	must(session.Play(background, must(readCSV("age,zip,y\n40,7,0\n", session.Options())), compute.Options{Executor: compute.Serial}))
	weights, total := session.Strongest(0, 10)
	var names []string
	for _, weight := range weights {
		names = append(names, weight.Name)
	}
	if slices.Sort(names); total != 5 || fmt.Sprint(names) != "[(intercept) age age=unknown zip=10001 zip=7]" {
		t.Error(names, total)
	}
	if page, _ := session.Strongest(3, 10); !cmp.Equal(page, weights[3:]) {
		t.Errorf("the last page is %v of %v", page, weights)
	}
}

func TestPlayRowsOverridesLabels(t *testing.T) {
	session := must(New(Settings{Strategy: Dirichlet}))
	rows := readJSON(`{"features":[[1],[2]],"labels":[0,0]}`, session.Options())
	result := must(session.PlayRows(background, rows, []Pick{{1, online.Label{Class: 1}, 3}, {Row: 1, Label: online.Unlabelled}}, compute.Options{Executor: compute.Serial}))
	if got := fmt.Sprint(result.Forecasts, result.Learned); got != "[0.5 0.5 0.125 0.875] 1" {
		t.Error(got)
	}
	if none := must(session.PlayRows(background, rows, nil, compute.Options{Executor: compute.Serial})); none.Len() != 0 {
		t.Error("rows were played that were not picked")
	}
	wantInputError(t, session.CheckRows(rows, []Pick{{Label: online.Label{Class: 2}}}), "2 classes")
}

func TestBlocksCoverLongTables(t *testing.T) {
	const rows = 2*blockRounds + 1
	settings := Settings{Strategy: Dirichlet}
	result := must(Predict(background, settings, must(readCSV("x,y\n"+strings.Repeat("1,1\n", rows), settings.Options())), compute.Options{Executor: compute.Serial}))
	for i := range rows {
		if got, want := result.Forecast(i)[0], 0.5/float64(i+1); math.Abs(got-want) > 1e-15 {
			t.Fatalf("forecast %d is %v, want %v", i, got, want)
		}
	}
}

func TestEncodingAheadStopsAtAnInvalidRow(t *testing.T) {
	const valid = 2*blockRounds + 100
	random, text := rand.New(rand.NewPCG(1, 0)), new(strings.Builder)
	for i := range valid + 50 {
		chance := random.Float64()
		if i == valid {
			chance = 2
		}
		fmt.Fprintf(text, "%.2f,u%d,%d\n", chance, random.IntN(i+1), random.IntN(2))
	}
	var results [2]*Result
	var snapshots [2][]byte
	for i := range results {
		session := must(New(Settings{Encoding: table.Encoding{Experts: []string{"p"}}}))
		var err error
		results[i], err = session.Play(background, must(readCSV("p,user,y\n"+text.String(), session.Options())), compute.Options{Executor: compute.Parallel(i + 1)})
		wantInputError(t, err, fmt.Sprint("line ", valid+2))
		snapshots[i] = must(session.encoder.MarshalBinary())
	}
	if results[1].Len() != valid || !slices.Equal(results[0].Forecasts, results[1].Forecasts) || !slices.Equal(snapshots[0], snapshots[1]) {
		t.Errorf("two cores played %d rows, or learned otherwise than one", results[1].Len())
	}
}

func TestSettings(t *testing.T) {
	parse := func(text string) (settings Settings) {
		if err := json.Unmarshal([]byte(text), &settings); err != nil {
			t.Fatal(err)
		}
		return settings
	}
	for _, c := range []struct {
		left, right string
		equal       bool
	}{
		{`{}`, `{"strategy":"adaptive","classes":2,"ignore":[]}`, true},
		{`{"a":0.5}`, `{"strategy":"bayes","tolerance":0.01,"missing":"error"}`, true},
		{`{"terms":["b","A"]}`, `{"terms":["a","b"]}`, true},
		{`{}`, `{"terms":[]}`, false},
		{`{}`, `{"missing":"error"}`, false},
		{`{"classes":["a",1]}`, `{"classes":["1","a"]}`, false},
	} {
		stored := parse(string(must(json.Marshal(must(parse(c.right).Resolve())))))
		if got := parse(c.left).Equal(stored); got != c.equal {
			t.Errorf("%s equals %s: %v", c.left, c.right, got)
		}
	}
	for settings, mention := range map[string]string{
		`{"strategy":"adaptive","a":1}`: "a is a setting of strategy bayes", `{"concentration":1}`: "dirichlet", `{"strategy":"minimax"}`: "in advance",
		`{"missing":"drop"}`: "drop", `{"experts":["p"],"a":1}`: "adaptive", `{"experts":["p"],"classes":3}`: "two classes",
	} {
		_, err := NewLasting(parse(settings))
		wantInputError(t, err, mention)
	}
}
