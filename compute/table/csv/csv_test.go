package csv_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/internal/tabletest"
)

func replace(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

// eachLine rewrites each line of a text.
func eachLine(text string, rewrite func(i int, line string) string) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i := range lines {
		lines[i] = rewrite(i, lines[i])
	}
	return strings.Join(lines, "\n") + "\n"
}

func withIndex(header string) string {
	return eachLine(tabletest.Trial, func(i int, line string) string {
		if i == 0 {
			return header + line
		}
		return fmt.Sprintf(`"%d",%s`, i, line)
	})
}

func TestSavedFormsGiveTheCleanTable(t *testing.T) {
	quoted := eachLine(tabletest.Trial, func(_ int, line string) string { return `"` + replace(line, ",", `","`) + `"` })
	for name, text := range map[string]string{
		"clean":                 tabletest.Trial,
		"semicolons":            replace(tabletest.Trial, ",", ";"),
		"decimal commas":        replace(tabletest.Trial, ",", ";", ".", ","),
		"quoted decimal commas": replace(quoted, ".", ","),
		"tabs":                  replace(tabletest.Trial, ",", "\t"),
		"pipes":                 replace(tabletest.Trial, ",", " | "),
		"sep line":              "sep=;\r\n" + replace(tabletest.Trial, ",", ";"),
		"CRLF":                  replace(tabletest.Trial, "\n", "\r\n"),
		"CR":                    replace(tabletest.Trial, "\n", "\r"),
		"no last newline":       strings.TrimSpace(tabletest.Trial),
		"all quoted":            quoted,
		"spaces":                replace(tabletest.Trial, ",", " , ", "\n", "\u00a0\n"),
		"empty rows":            "\n" + replace(tabletest.Trial, "\n", "\n\n,,,,\n \t\n\"\",\"\"\n---,---\n"),
		"title":                 "Table 1: doses, by site\n\n" + tabletest.Trial,
		"title with a quote":    "\"Trial\" two\n" + tabletest.Trial,
		"padded title":          "Table 1,,,,\nSaved,2024,,,\n,,,,\n" + tabletest.Trial,
		"comment":               "# a, b, c, d, e\n" + tabletest.Trial,
		"trailing delimiters":   replace(tabletest.Trial, "\n", ",,\n"),
		"empty column":          eachLine(tabletest.Trial, func(_ int, line string) string { return strings.Replace(line, ",", ",,", 1) }),
		"R index":               withIndex(`"",`),
		"pandas index":          withIndex(`Unnamed: 0,`),
		"R row names":           strings.Replace(withIndex(""), "dose", `"dose"`, 1),
		"booleans":              strings.Replace(replace(tabletest.Trial, "false", "False"), "true", "TRUE", 1),
		"decomposed accent":     strings.Replace(tabletest.Trial, "ü", "u\u0308", 1),
		"numbers respelled":     replace(tabletest.Trial, "0.5", "+.5", "-1", "−1", "1500.25", `"1,500.25"`, "1200", "1 200", ",7", ",7.0", "\n2,", "\n0.2E1,"),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tabletest.TrialRows, tabletest.Dump(tabletest.CSV(t, text, tabletest.TrialOptions))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestHeaderIsFoundWithoutNamedColumns(t *testing.T) {
	for text, want := range map[string]string{
		"Doses\n\ndose\n1\n2\n3\n":                      `{"dose":1}`,
		"dose\n\n1\n2\n3\n":                             `{"dose":1}`,
		"Source,lab\nDate,2024\n\na,b\n1,x\n2,y\n3,x":   `{"a":1,"b":"x"}`,
		"a,b\n\nx,u\nx,v\ny,u\n":                        `{"a":"x","b":"u"}`,
		"Survival, by class, 1912\n\na;b\n0,5;x\n1;y\n": `{"a":0.5,"b":"x"}`,
		"weight, kg;n\n0,5;5\n1,5;5\n":                  `{"n":5,"weight, kg":0.5}`,
		",x\n0,7\n1,8\n":                                `{"x":7}`,
	} {
		if got := tabletest.Dump(tabletest.CSV(t, text, table.Options{}))[0]; got != want {
			t.Errorf("%q starts with %s, want %s", text, got, want)
		}
	}
}

func oneColumn(name string, rows int, value func(i int) string) string {
	text := name + ",y\n"
	for i := range rows {
		text += fmt.Sprintf("%s,%d\n", value(i), i%2)
	}
	return text
}

func TestDoubtfulFilesAreRefusedWithTheRemedy(t *testing.T) {
	yes := true
	numbered := func(format string) func(int) string { return func(i int) string { return fmt.Sprintf(format, i+1) } }
	categorical := func(name string) *table.Options {
		return &table.Options{Encoding: table.Encoding{Categorical: []string{name}}}
	}
	for name, c := range map[string]struct {
		text     string
		mentions []string
		// remedy, if there is one, makes the same text readable.
		remedy *table.Options
	}{
		"stray word":        {"dose\n1.5\n2.5\nl.5\n", []string{"line 4", `"dose"`, `"l.5"`, "categorical"}, categorical("dose")},
		"many stray words":  {oneColumn("age", 30, func(i int) string { return []string{"?", "?", fmt.Sprint(i)}[i%3] }), []string{`"?"`}, categorical("age")},
		"infinity":          {"x\n1\n2\n1e999\n", []string{"line 4", "1e999"}, nil},
		"units row":         {"a,b\nmg,kg\n1,2\n3,4\n", []string{"line 2", `"mg"`}, nil},
		"units in cells":    {"a\n5 kg\n6 kg\n", []string{"5 kg", "plain numbers"}, categorical("a")},
		"per cent":          {"a\n5%\n6%\n", []string{"5%"}, categorical("a")},
		"case clash":        {"sex\nMale\nmale\nfemale\n", []string{`"Male"`, "fold_case"}, &table.Options{Encoding: table.Encoding{FoldCase: &yes}}},
		"full stop":         {"city\nRome\nOslo\nOslo.\n", []string{`"Oslo."`}, categorical("city")},
		"wide letters":      {"city\nRome\nOslo\nＯｓｌｏ\n", []string{"alike"}, categorical("city")},
		"mixed booleans":    {"a\nTRUE\nF\nfalse\n", []string{"true and false"}, categorical("a")},
		"thousands or not":  {"a;b\n1.234;1\n2.500;2\n", []string{"line 2", "1.234", "decimal="}, &table.Options{Decimal: "comma"}},
		"quoted thousands":  {"a,b\n\"1,234\",1\n17,2\n", []string{"1,234", "decimal="}, &table.Options{Decimal: "point"}},
		"both marks":        {"a;b\n0,5;1\n1.5;2\n2,5;3\n", []string{"line 3", "1.5"}, nil},
		"dates":             {oneColumn("day", 3, numbered("2024-01-%02d")), []string{"dates", "2024-01-01"}, categorical("day")},
		"named months":      {oneColumn("day", 3, numbered("%d Jan 2024")), []string{"dates"}, categorical("day")},
		"identifier":        {oneColumn("who", 30, numbered("u%d")), []string{"identifier", "ignore"}, &table.Options{Encoding: table.Encoding{Ignore: []string{"WHO"}}}},
		"row numbers":       {oneColumn("PassengerId", 30, numbered("%d")), []string{"numbers the rows"}, &table.Options{Encoding: table.Encoding{Terms: []string{"passengerid"}}}},
		"subjects":          {oneColumn("Subject", 30, numbered("%d")), []string{"numbers the rows"}, nil},
		"pandas twice":      {",Unnamed: 0,a\n0,0,1\n1,1,1\n2,2,2\n3,3,1\n4,4,2\n5,5,1\n", []string{"Unnamed: 0", "numbers the rows"}, nil},
		"packed dates":      {oneColumn("day", 9, numbered("2024011%d")), []string{"yyyymmdd"}, &table.Options{Encoding: table.Encoding{Terms: []string{"day"}}}},
		"months":            {oneColumn("month", 9, numbered("2024-%02d")), []string{"dates"}, categorical("month")},
		"marked as text":    {oneColumn("dose", 3, numbered("'%d.5")), []string{"plain numbers"}, categorical("dose")},
		"failed formula":    {"a,b\nx,1\n#REF!,2\ny,3\n", []string{"#REF!"}, categorical("a")},
		"yes and YES":       {"a,b\nyes,1\nYES,2\nno,3\n", []string{"fold_case"}, &table.Options{Encoding: table.Encoding{FoldCase: new(false)}}},
		"yes and Y":         {"a,b\nyes,1\nY,2\nno,3\n", []string{"several ways"}, categorical("a")},
		"totals":            {"a,n\nx,1\ny,2\nTotal,3\n", []string{"line 4", "totals"}, categorical("a")},
		"joined files":      {"a,b\nx,u\ny,v\nA,b\na,b\nx,v\n", []string{"line 1", "header"}, nil},
		"no header":         {"1,2\n3,4\n", []string{"line 1", "header"}, &table.Options{Encoding: table.Encoding{Terms: []string{"1"}}}},
		"two headers":       {"Levels\n\nlevel\nlow\nlow\nhigh\n", []string{"line 1 or line 3"}, &table.Options{Encoding: table.Encoding{Terms: []string{"level"}}}},
		"one decimal comma": {"dose\n0,5\n1,5\n", []string{"delimiter=semicolon"}, &table.Options{Delimiter: "semicolon"}},
		"short row":         {"a,b\n1,2\n3\n4,5\n", []string{"line 3", "1 fields"}, nil},
		"long rows":         {"a,b\nx,y,z\nu,v,w\n", []string{"line 2", "more fields"}, nil},
		"unnamed column":    {"a,,b\n1,2,3\n4,5,6\n", []string{"line 2", "no name"}, nil},
		"repeated name":     {"a,A\n1,2\n", []string{"two columns"}, nil},
		"open quote":        {"a,b\n1,2\n3,\"4\n5,6\n", []string{"line 3", "not closed"}, nil},
		"missing":           {"a,b\n1,2\nNA,3\n", []string{"line 3", `"a"`, "drop"}, &table.Options{Encoding: table.Encoding{Missing: table.MissingDrop}}},
		"Latin-1":           {"a\nx\nZ\xfcrich\n", []string{"line 3", "charset"}, nil},
		"UTF-16":            {"a\x00\n\x001\x00", []string{"charset"}, nil},
		"empty":             {" \n", []string{"empty"}, nil},
		"header only":       {"a,b\n", []string{"no rows"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := tabletest.ReadCSV(c.text, table.Options{})
			tabletest.WantError[*compute.InputError](t, err, c.mentions...)
			if c.remedy != nil {
				tabletest.CSV(t, c.text, *c.remedy)
			}
		})
	}
}

func TestProbabilitiesAsLabelsAreNoted(t *testing.T) {
	notes := tabletest.CSV(t, "x,y\n1,0.2\n2,0.7\n", table.Options{Label: "y"}).Notes()
	if len(notes) != 1 || !strings.Contains(notes[0], "probabilities") {
		t.Errorf("got the notes %q", notes)
	}
}

func TestRolesAreChecked(t *testing.T) {
	for mention, options := range map[string]table.Options{
		`no column "cure"`:  {Label: "cure"},
		`no column "doze"`:  {Encoding: table.Encoding{Terms: []string{"site:doze"}}},
		`no column "sight"`: {Encoding: table.Encoding{Ignore: []string{"sight"}}},
		"another role":      {Label: "n", Count: "N"},
		"cannot be a term":  {Label: "cured", Encoding: table.Encoding{Terms: []string{"cured"}}},
		"not a count":       {Count: "dose"},
		"not a number":      {Count: "site"},
		"not a probability": {Forecast: []string{"dose"}},
		"no labels":         {NeedLabels: true},
	} {
		_, err := tabletest.ReadCSV(tabletest.Trial, options)
		tabletest.WantError[*compute.InputError](t, err, mention)
	}
}

func TestNumbersAmongWordsKeepTheirSpelling(t *testing.T) {
	got := tabletest.CSV(t, "deck\nA\n01\nB\n2.0\nA\n", table.Options{}).Columns()
	want := []table.Column{{Name: "deck", Role: table.RoleFeature, Kind: table.Categorical, Levels: []string{"01", "2", "A", "B"}, LevelCount: 4}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDropKeepsRowsAligned(t *testing.T) {
	text := "id,x,unused,y,n,p\na,1,,0,2,0.25\nb,NA,1,1,3,0.5\nc,2,1,,4,0.5\nd,3,1,1,5,1\n"
	read := tabletest.CSV(t, text, table.Options{ID: "id", Label: "y", Count: "n", Forecast: []string{"p"},
		Encoding: table.Encoding{Terms: []string{"x"}, Missing: table.MissingDrop}})
	if diff := cmp.Diff([]string{`{"x":1} 0 ×2`, `{"x":3} 1 ×5`}, tabletest.Dump(read)); diff != "" {
		t.Error(diff)
	}
	got := fmt.Sprintln(read.Dropped(), read.ID(1).Text, read.Forecast(0), read.Forecast(1), read.Place(1), read.Columns()[1].Missing)
	if want := "2 d [0.75 0.25] [0 1] line 5 1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPiecesJoinIntoTheSameTable(t *testing.T) {
	for _, note := range []string{"plain", "\"two\nlines\""} {
		var text strings.Builder
		text.WriteString("x,city,note,y\n")
		const rows = 40_000
		for i := range rows {
			fmt.Fprintf(&text, "%d.5,town %d,%s,%d\n", i, i/100, note, i%2)
		}
		options := table.Options{Label: "y", Encoding: table.Encoding{Ignore: []string{"note"}}}
		got := tabletest.Dump(tabletest.CSV(t, text.String(), options))
		for i := range rows {
			if want := fmt.Sprintf(`{"city":"town %d","x":%d.5} %d`, i/100, i, i%2); got[i] != want {
				t.Fatalf("row %d is %s, want %s", i, got[i], want)
			}
		}
		_, err := tabletest.ReadCSV(text.String()+"1,2\n", options)
		tabletest.WantError[*compute.InputError](t, err, fmt.Sprintf("line %d:", 2+rows*(1+strings.Count(note, "\n"))))
	}
}

// Rows of short numbers are read ahead, which quotes and other cells must not upset.
func TestWideRowsMatchStrconv(t *testing.T) {
	random, text := rand.New(rand.NewPCG(5, 1)), "a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p\n"
	var want []string
	for range 400 {
		var written, read []string
		for j := range 16 {
			cell := strconv.FormatFloat(float64(random.IntN(20001)-10000)/1000, 'f', -1, 64)
			value := cell
			switch kind := random.IntN(40); {
			case j == 3:
				cell, value = []string{`"1,2,3"`, `7`}[kind%2], []string{`"1,2,3"`, `"7"`}[kind%2]
			case kind < 4:
				cell, value = []string{"", "NA", `"1,234.5"`, "0.123456789"}[kind], []string{"null", "null", "1234.5", "0.123456789"}[kind]
			}
			written, read = append(written, cell), append(read, fmt.Sprintf(`"%c":%s`, 'a'+j, value))
		}
		text, want = text+strings.Join(written, ",")+"\n", append(want, "{"+strings.Join(read, ",")+"}")
	}
	options := table.Options{Encoding: table.Encoding{Categorical: []string{"d"}, Missing: table.MissingCategory}}
	if diff := cmp.Diff(want, tabletest.Dump(tabletest.CSV(t, text, options))); diff != "" {
		t.Error(diff)
	}
}
