package csv_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/tabletest"
)

// survey returns a header, the rows given and then 40 answers.
func survey(under ...string) string {
	text := strings.Join(append([]string{"id,region,age,apples,renewed"}, under...), "\n") + "\n"
	for i := range 40 {
		text += fmt.Sprintf("R_%d,%s,%d,%s,%s\n", i, []string{"EU", "US", "SA"}[i%3], 20+i%17, []string{"Apples", ""}[i%4/3], []string{"no", "yes"}[i%2])
	}
	return text
}

func TestRowsUnderTheHeaderAreRefusedUntilSkipped(t *testing.T) {
	for name, under := range map[string][]string{
		"questions":   {"Response ID,Where are you?,\"Your age,\nin years\",Which fruit?,Did you renew?"},
		"import ids":  {"Response ID,Where?,Age?,Fruit?,Renewed?", `"{""ImportId"":""_id""}","{""ImportId"":""Q1""}",Q2,Q3,Q4`},
		"responses":   {",Response,Open-Ended Response,Apples,Response"},
		"units":       {",,years,,"},
		"after a gap": {"", ",Response,Response,Response,Response"},
	} {
		t.Run(name, func(t *testing.T) {
			options := table.Options{Label: "renewed", Encoding: table.Encoding{Terms: []string{"region"}}}
			want := tabletest.Dump(tabletest.CSV(t, survey(), options))
			_, err := tabletest.ReadCSV(survey(under...), options)
			tabletest.WantError[*compute.InputError](t, err, "line ", fmt.Sprintf("skip=%d", len(under)))
			options.Skip = new(len(under))
			if diff := cmp.Diff(want, tabletest.Dump(tabletest.CSV(t, survey(under...), options))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestARareFirstRowIsData(t *testing.T) {
	options := table.Options{Label: "renewed", Encoding: table.Encoding{Terms: []string{"region"}}}
	tabletest.CSV(t, survey("R_x,Antarctica,99,Pears,yes"), options)
	options.Skip = new(0)
	if rows := tabletest.CSV(t, survey(",Response,Response,Response,Response"), options).Len(); rows != 41 {
		t.Errorf("skip=0 leaves %d rows", rows)
	}
	// Sorted, a level may be absent from the first rows and yet be common.
	tabletest.CSV(t, "a,b\nx,u\n"+strings.Repeat("y,v\n", 100)+"x,v\ny,u\n", table.Options{})
}

func TestTalliesAreNotClasses(t *testing.T) {
	for text, tallies := range map[string]bool{
		"1,1,20\n2,4,20\n3,9,20\n4,18,20\n":                  true,
		"1,0,12\n2,1,15\n3,2,9\n":                            true,
		"1,3,20\n1,5,19\n2,8,20\n2,9,18\n3,14,20\n3,17,21\n": true,
		"1,0.1,20\n2,0.45,20\n3,0.9,20\n":                    true,
		"1,1,10\n1,2,25\n1,3,8\n2,1,14\n2,2,9\n2,3,30\n":     false,
		"1,1,10\n1,2,25\n2,2,9\n2,3,30\n":                    false,
		"1,1,10\n2,2,25\n3,3,2\n":                            false,
		"1,1,10\n2,2,25\n":                                   false,
	} {
		_, err := tabletest.ReadCSV("dose,dead,n\n"+text, table.Options{Label: "dead", Count: "n"})
		if tallies {
			tabletest.WantError[*compute.InputError](t, err, "successes=", "trials=")
		} else if err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestSuccessesAndTrials(t *testing.T) {
	const text = "dose,dead,n,alive\n1,0,5,5\n2,1,4,3\n,1,2,1\n3,6,6,0\n4,,,\n"
	base := table.Options{Successes: "dead", NeedLabels: true, KeepUnlabelled: true, Encoding: table.Encoding{Terms: []string{"dose"}, Missing: table.MissingDrop}}
	trials, failures := base, base
	trials.Trials, failures.Failures = "n", "alive"
	for _, options := range []table.Options{trials, failures} {
		read := tabletest.CSV(t, text, options)
		want := []string{`{"dose":1} 0 ×5`, `{"dose":2} 0 ×3`, `{"dose":2} 1 ×1`, `{"dose":3} 1 ×6`, `{"dose":4} ×1`}
		if diff := cmp.Diff(want, tabletest.Dump(read)); diff != "" || read.Dropped() != 1 || read.Repeats(1) || !read.Repeats(2) {
			t.Error(diff, read.Dropped())
		}
	}
	_, err := tabletest.ReadCSV(text+",,,\n,,3,\n", trials)
	tabletest.WantError[*compute.InputError](t, err, "line 8", "to be forecast")
	_, err = tabletest.ReadCSV("dose,dead,n\n1,1,2\n2,1,\n", table.Options{Successes: "dead", Trials: "n"})
	tabletest.WantError[*compute.InputError](t, err, "line 3", "lacks a tally")
	trials.Online = true
	if got := tabletest.Dump(tabletest.CSV(t, text, trials))[1]; got != `{"dose":2} [0.75 0.25] ×4` {
		t.Error(got)
	}
	_, err = tabletest.ReadCSV(text, table.Options{Successes: "dead", Trials: "alive"})
	tabletest.WantError[*compute.InputError](t, err, "line 5", "6 successes in 0 trials")
}

func TestProbabilitiesMustPlainlyBelongToTheirClasses(t *testing.T) {
	for _, c := range []struct {
		first, second, forecast string
		clear                   bool
	}{
		{"case", "control", "risk", false}, {"1", "2", "risk", false}, {"no", "Yes", "risk", false}, {"no", "yes", "p_no", false},
		{"case", "control", "p_control,p_case", false}, {"case", "control", "p_case,p_control", true},
		{"No", "Yes", "risk", true}, {"0", "1", "risk", true}, {"FALSE", "TRUE", "risk", true},
	} {
		text := fmt.Sprintf("x,y,risk,p_no,p_case,p_control\n1,%s,.5,.5,.5,.5\n2,%s,.5,.5,.5,.5\n", c.first, c.second)
		options := table.Options{Label: "y", Forecast: strings.Split(c.forecast, ",")}
		if _, err := tabletest.ReadCSV(text, options); (err == nil) != c.clear || err != nil && !strings.Contains(err.Error(), "classes") {
			t.Errorf("%v: %v", c, err)
		}
		options.Classes = table.Named(c.second, c.first)
		tabletest.CSV(t, text, options)
	}
}

func TestNAListsWhatIsMissing(t *testing.T) {
	const text = "region,age,y\nNA,30,NA\nEU,-99.0,b\n-99,40,b\nEU,.a,NA\nEU,50,\n"
	_, err := tabletest.ReadCSV(text, table.Options{Label: "y"})
	tabletest.WantError[*compute.InputError](t, err, `".a"`, "na=")
	options := table.Options{Label: "y", Encoding: table.Encoding{NA: []string{".a", "-99"}, Missing: table.MissingCategory}}
	want := []string{`{"age":30,"region":"NA"} 0`, `{"age":null,"region":"EU"} 1`, `{"age":40,"region":null} 1`, `{"age":null,"region":"EU"} 0`, `{"age":50,"region":"EU"}`}
	if diff := cmp.Diff(want, tabletest.Dump(tabletest.CSV(t, text, options))); diff != "" {
		t.Error(diff)
	}
	if note := tabletest.CSV(t, "age\n30\n-99\n", table.Options{}).Columns()[0].Note; !strings.Contains(note, "na=") {
		t.Errorf("the note is %q", note)
	}
}

func TestAnIndexMayBeAMeasurement(t *testing.T) {
	tabletest.CSV(t, oneColumn("uv_index", 11, func(i int) string { return fmt.Sprint(i + 1) }), table.Options{})
	tabletest.CSV(t, oneColumn("price index", 30, func(i int) string { return fmt.Sprint(100 + 3*i) }), table.Options{})
	_, err := tabletest.ReadCSV(oneColumn("sample_index", 30, func(i int) string { return fmt.Sprint(i) }), table.Options{})
	tabletest.WantError[*compute.InputError](t, err, "numbers the rows")
}

func TestABatchOfManyKeepsEachCellsKind(t *testing.T) {
	read := tabletest.CSV(t, "age,y\n30,1\nunknown,0\nunknown,1\n", table.Options{Label: "y", Online: true, Continues: true})
	if diff := cmp.Diff([]string{`{"age":30} 1`, `{"age":"unknown"} 0`, `{"age":"unknown"} 1`}, tabletest.Dump(read)); diff != "" {
		t.Error(diff)
	}
}

func TestRowsOfDataAreSeldomTakenForAHeader(t *testing.T) {
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	const tables = 1000
	for range tables {
		levels, text := rand.NewZipf(random, 1.1+random.Float64(), 1, 1000), "a,b\n"
		for range 5 + random.IntN(80) {
			text += fmt.Sprintf("a%d,b%d\n", levels.Uint64(), levels.Uint64())
		}
		if _, err := tabletest.ReadCSV(text, table.Options{}); err != nil && strings.Contains(err.Error(), "skip=") {
			refused++
		}
	}
	if refused > tables/200 {
		t.Errorf("%d of %d tables were refused", refused, tables)
	}
}

func TestWhatOtherProgramsWriteIsNotTakenForData(t *testing.T) {
	// rows returns 40 of x, z and a label, with cells in place of the 7th row's.
	rows := func(x func(i int) string, label string) string {
		text := "x,z,y\n"
		for i := range 40 {
			y := fmt.Sprint(i % 2)
			if i == 6 && label != "" {
				y = label
			}
			text += fmt.Sprintf("%s,%d.25,%s\n", x(i), i%5, y)
		}
		return text
	}
	cycle := func(cells ...string) func(int) string { return func(i int) string { return cells[i%len(cells)] } }
	for text, mention := range map[string]string{
		rows(cycle("1", ".", ".", "2", ".A"), ""):                     "na=",
		rows(cycle("01JAN2024", "02feb2024:10:00:00"), ""):            "dates",
		rows(cycle("Jan-24", "Feb-24"), ""):                           "dates",
		rows(cycle("9:30:00", "10:30:00 PM"), ""):                     "dates",
		rows(cycle("a", "b", "#NV"), ""):                              "spreadsheet error",
		rows(cycle("a", "b", "#WERT!"), ""):                           "spreadsheet error",
		rows(cycle("a", "b"), `\N`):                                   "na=",
		rows(cycle("a", "b"), "-99"):                                  "na=",
		rows(cycle("a", "b"), "") + "Summe,90,20\n":                   "totals",
		rows(cycle("1", "2"), "") + "60,90.01,\n":                     "totals",
		"x z y\n1 2 0\n2 3 1\n":                                       "spaces do not separate",
		"x,y\nWhere are you?,Did you renew?\nEU,no\nUS,yes\nEU,yes\n": "skip=1",
	} {
		_, err := tabletest.ReadCSV(text, table.Options{Label: "y"})
		tabletest.WantError[*compute.InputError](t, err, mention)
	}
	_, err := tabletest.ReadCSV("region\nWhere are you?\n"+strings.Repeat("EU\nUS\n", 15), table.Options{})
	tabletest.WantError[*compute.InputError](t, err, "skip=1")
	for _, text := range []string{"x,y\n1,0\n2,1\n3,1\n", rows(cycle("1", "2"), "") + "60,3,1\n", rows(cycle("1:10", "1:20", "#1"), "")} {
		tabletest.CSV(t, text, table.Options{Label: "y"})
	}
}
