package encode_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
	"github.com/regretd/regretd/compute/table/internal/tabletest"
)

const doses = "dose,Site,code,y\n1,b,7,0\n2,a,8,1\n4,b,8,1\n"

func withFormula(t *testing.T, options table.Options, text string) table.Options {
	t.Helper()
	options, err := options.WithFormula(text)
	if err != nil {
		t.Fatal(err)
	}
	return options
}

func TestFormulas(t *testing.T) {
	for text, want := range map[string]string{
		"y ~ .":                           "(intercept) code dose Site=a* Site=b",
		"y ~ . - code - 1":                "dose Site=a* Site=b",
		"y ~ . - dose + log(DOSE)":        "(intercept) code Site=a* Site=b log(dose)",
		"y ~ I(dose^2) + factor(code)":    "(intercept) dose dose^2 code=7* code=8",
		"y ~ (. - site) * dose":           "(intercept) code dose code:dose",
		"y ~ site * log(dose)":            "(intercept) Site=a* Site=b log(dose) log(dose):Site=a* log(dose):Site=b",
		"y ~ (. - site) * (. - site) + 0": "code dose code:dose",
	} {
		read := tabletest.CSV(t, doses, withFormula(t, table.Options{NeedLabels: true}, text))
		if got := heads(mustMatrix(t, read, nil)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	options := withFormula(t, table.Options{Label: "y", Encoding: table.Encoding{Ignore: []string{"code"}}}, "~ . + I(dose^2)")
	if got := heads(mustMatrix(t, tabletest.CSV(t, doses, options), nil)); got != "(intercept) dose Site=a* Site=b dose^2" {
		t.Error(got)
	}
	tallies := tabletest.CSV(t, "x,dead,n\n1,2,5\n", withFormula(t, table.Options{NeedLabels: true}, "cbind(dead, n - dead) ~ x"))
	if got := fmt.Sprint(mustMatrix(t, tallies, nil).Masses.RawMatrix().Data); got != "[3 2]" {
		t.Error(got)
	}
	copied := tabletest.JSON(t, `{"features": [{"x": 1, "y": 1}], "labels": [1]}`, withFormula(t, table.Options{}, "y ~ ."))
	if got := heads(mustMatrix(t, copied, nil)); got != "(intercept) x" {
		t.Error(got)
	}
	_, err := table.Options{Label: "z"}.WithFormula("y ~ x")
	tabletest.WantError[*compute.SyntaxError](t, err, "give it once")
}

func TestAColumnThatLooksLikeATermIsAColumn(t *testing.T) {
	terms := []string{"area m^2:log(p)", "`Q2: plan`", "x^0.5", "x^1"}
	read := tabletest.CSV(t, "area m^2,log(p),Q2: plan,x^0.5,x^1\n3,-1,5,6,7\n", table.Options{Encoding: table.Encoding{Terms: terms}})
	m := mustMatrix(t, read, nil)
	if got, want := fmt.Sprint(m.Rows(), m.Terms), "[[1 3 -1 -3 5 6 7]] [`area m^2` `log(p)` `area m^2`:`log(p)` `Q2: plan` `x^0.5` `x^1`]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestReferenceLevels(t *testing.T) {
	matrix := func(reference string) (*encode.Matrix, error) {
		return encode.NewMatrix(tabletest.CSV(t, doses, table.Options{Label: "y", Reference: []string{reference}}), []string{"dose:site"})
	}
	if m, err := matrix("site=B"); err != nil || heads(m) != "(intercept) dose Site=a Site=b* dose:Site=a dose:Site=b*" {
		t.Error(m, err)
	}
	for reference, want := range map[string]string{"site=c": `use one of "a", "b"`, "dose=1": "factor(dose)", "place=a": "no column"} {
		_, err := matrix(reference)
		tabletest.WantError[*compute.InputError](t, err, want)
	}
}

func TestRowsToForecast(t *testing.T) {
	options := withFormula(t, table.Options{NeedLabels: true, KeepUnlabelled: true}, "y ~ log(dose) + site * factor(code)")
	m := mustMatrix(t, tabletest.CSV(t, doses+"1,a,7,\n1,b,7,\n1,b,7,\n", options), nil)
	want := "[[1 0 1 0 1 0 0 0 0] [1 0 0 1 1 0 1 0 0] [1 0 0 1 1 0 1 0 0]] [1 1 1] [0 1 2 -1 -1 -1]"
	if got := fmt.Sprint(m.Unlabelled, m.Counts, m.RowOf); got != want || len(m.Notes) != 1 || !strings.Contains(m.Notes[0], "line 5") {
		t.Errorf("got %s and %q, want %s", got, m.Notes, want)
	}
	for row, want := range map[string]string{"1,c,7,\n": `the level "c"`, "0,a,7,1\n": "log(dose) needs positive"} {
		_, err := encode.NewMatrix(tabletest.CSV(t, doses+row, options), nil)
		tabletest.WantError[*compute.InputError](t, err, "line 5", want)
	}
	_, err := encode.NewMatrix(tabletest.CSV(t, doses, table.Options{}), []string{"log(site)"})
	tabletest.WantError[*compute.InputError](t, err, "holds categories")
}

// Each feature's name says how to compute it from the text of a row.
func TestFeaturesAreWhatTheirNamesSay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	text, rows := "a,b,x,z\n", make([]map[string]string, 700)
	for i := range rows {
		rows[i] = map[string]string{"a": pick("p", "q", "r", "NA"), "b": pick("u", "v"), "x": pick("2", "3", "5", "NA"), "z": fmt.Sprint(random.IntN(30) + 1)}
		text += strings.Join([]string{rows[i]["a"], rows[i]["b"], rows[i]["x"], rows[i]["z"]}, ",") + "\n"
	}
	terms := []string{"a:b:x^2", "log(x):z", "b:log(z)^3"}
	read := tabletest.CSV(t, text, table.Options{Encoding: table.Encoding{Missing: table.MissingCategory}})
	m := mustMatrix(t, read, terms)
	for i, row := range rows {
		var x, z float64
		if _, err := fmt.Sscan(row["z"], &z); err != nil {
			t.Fatal(err)
		}
		values := map[string]float64{encode.InterceptName: 1, "a=" + row["a"]: 1, "b=" + row["b"]: 1, "z": z, "log(z)": math.Log(z), "log(z)^3": math.Pow(math.Log(z), 3)}
		if _, err := fmt.Sscan(row["x"], &x); err == nil {
			values["x"], values["x^2"], values["log(x)"] = x, x*x, math.Log(x)
		} else {
			values["x=NA"], values["x^2=NA"], values["log(x)=NA"] = 1, 1, 1
		}
		for j, feature := range m.Features {
			want := 1.0
			for factor := range strings.SplitSeq(feature.Name, ":") {
				want *= values[factor]
			}
			if got := m.Values.At(int(m.RowOf[i]), j); math.Abs(got-want) > 1e-12 {
				t.Fatalf("%s of %v: got %g, want %g", feature.Name, row, got, want)
			}
		}
	}
	frame, _ := encode.NewFrame(read, terms)
	for j, described := range m.Features[1:] {
		features, values, _ := frame.Features(m.Terms[described.Term])
		for k := range features {
			if features[k].Name == described.Name && values[k][300] != m.Values.At(300, j+1) {
				t.Errorf("the frame and the matrix differ on %s", described.Name)
			}
		}
	}
}
