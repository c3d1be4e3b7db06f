package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/regretd/regretd/api"
)

type limits struct {
	Only *regexp.Regexp `default:"." help:"Send only the requests whose names match."`
}

// A burst is some calls that are sent at once.
type burst struct {
	name  string
	calls []call
}

// filled repeats an item between a head and a tail, up to just under the largest body.
func filled(head, item, tail string) []byte {
	return []byte(head + strings.Repeat(item, (64<<20-len(head)-len(tail))/len(item)) + tail)
}

func numbered(head, item, tail string, count int) []byte {
	text := []byte(head)
	for i := range count {
		text = fmt.Appendf(text, item, i)
	}
	return append(text, tail...)
}

func bursts() []burst {
	one := func(name, path, contentType string, body []byte) burst {
		return burst{name, []call{post(path, contentType, body)}}
	}
	text := func(name, path, body string) burst { return one(name, path, jsonType, []byte(body)) }
	wide := shape{levels: slices.Repeat([]int{6}, 20), classes: 2}.draw(2000)
	dense := shape{numeric: 30, classes: 2}.draw(270_000).csv()
	tiny := filled("a,b,c,d,e,f,g,h,y\n", "1,2,3,4,5,6,7,8,1\n1,1,1,1,1,1,1,1,0\n", "")
	narrow := append([]byte("x,y\n"), bytes.Repeat([]byte("1,0\n2,1\n"), 2_000_000)...)
	levels := []byte("a,x,y\n")
	for i := range 16_000 {
		levels = fmt.Appendf(levels, "%d,%d,%d\n", i%1000, i, i/7%2)
	}
	big := post("/regret", jsonType, []byte(`{"features": [[1,0,0],[1,0,1],[1,1,0],[1,1,1]], "counts": [250,250,250,251], "method": "exact", "timeout": 60}`))
	manyClasses := shape{numeric: 1000, classes: 1024}.draw(10).json(map[string]any{"classes": 1024})
	crowd := []call{big, post("/fit?label=y", csvType, dense), post("/predict?label=y", csvType, narrow), post("/audit?label=y&timeout=30", csvType, dense)}
	return []burst{
		one("a body past 64 MiB", "/regret", csvType, bytes.Repeat([]byte("1\n"), 33<<20)),
		one("64 MiB of brackets", "/regret", jsonType, filled(`{"features":`, "[", "")),
		one("22 million empty rows", "/predict", jsonType, filled(`{"features":[`, "[],", "[]]}")),
		one("33 million columns", "/regret", csvType, filled("", "a,", "b\n")),
		one("33 million rows", "/predict", csvType, filled("x\n", "1\n", "")),
		one("4 million names", "/predict", jsonType, numbered(`{"features":[{`, `"n%d":1,`, `"z":1}]}`, 4_000_000)),
		one("4 million levels", "/predict?label=y&categorical=x", csvType, numbered("x,y\nz,0\n", "l%d,1\n", "", 3_999_999)),
		one("4 million rows", "/predict?label=y", csvType, narrow),
		one("64 MiB of small cells, forecast", "/predict?label=y", csvType, tiny),
		one("64 MiB of small cells, regret", "/regret?label=y", csvType, tiny),
		one("270,000 × 30, audit", "/audit?label=y", csvType, dense),
		one("270,000 × 30, regret", "/regret?label=y", csvType, dense),
		one("270,000 × 30, select", "/select?label=y", csvType, dense),
		one("270,000 × 30, fit", "/fit?label=y", csvType, dense),
		one("16,000 rows of 1,000 levels, fit", "/fit?label=y&categorical=a", csvType, levels),
		one("a 20-way interaction, fit", "/fit?label=y&terms="+strings.Join(wide.names, ":"), csvType, wide.csv()),
		one("a formula with a million terms", "/fit?formula=y~"+strings.Join(wide.names, "*"), csvType, wide.csv()),
		one("a workbook of a million cells", "/fit?label=y", workbookType, mixed.draw(91_000).workbook()),
		{"gzip that unpacks to 256 MiB", []call{post("/fit", csvType, make([]byte, 256<<20)).compressed()}},
		one("a text of 4 million words", "/predict", jsonType, numbered(`{"text":["t"],"labels":[1],"features":[{"t":"`, "w%d ", `"}]}`, 4_000_000)),
		one("1,024 classes of 1,000 columns", "/predict", jsonType, manyClasses),
		{"8 of those at once", slices.Repeat([]call{post("/predict", jsonType, manyClasses)}, 8)},
		{"64 forecasters of 26 classes and 100 columns, as NDJSON", slices.Repeat([]call{post("/predict?classes=26", ndjsonType, shape{numeric: 100, classes: 26}.draw(400).ndjson())}, 64)},
		one("a line with no end", "/predict", ndjsonType, filled("", " ", "")),
		text("a million classes, one row", "/regret", `{"features": [[1]], "counts": [1000000], "classes": 1000000}`),
		text("a million classes, two rows", "/regret", `{"features": [[1],[2]], "classes": 1000000}`),
		text("a million classes, forecast", "/predict", `{"features": [[1],[2]], "labels": [0,1], "classes": 1000000}`),
		text("a million classes, fit", "/fit", `{"features": [[1],[2]], "labels": [0,1], "classes": 1000000}`),
		text("a million classes, audit", "/audit", `{"features": [[1],[2]], "labels": [0,1], "classes": 1000000}`),
		one("a 20-way interaction, regret", "/regret?label=y&terms="+strings.Join(wide.names, ":"), csvType, wide.csv()),
		one("a 20-way interaction, forecast", "/predict?label=y&terms="+strings.Join(wide.names, ":"), csvType, wide.csv()),
		one("a search over 20 factors", "/select?label=y", csvType, wide.csv()),
		text("1e-300 beside 1e300", "/regret", `{"features": [[1e-300,1],[1e300,1],[1,1e-300],[2,3]], "counts": [3,3,3,3]}`),
		text("a number with 10,000 digits", "/regret", `{"features": [[1],[0.`+strings.Repeat("7", 10_000)+`]]}`),
		text("a simulation of 10 billion rounds", "/simulate", `{"rounds": 100000000, "trials": 100}`),
		{"8 small tables that encode to 128 MiB each", slices.Repeat([]call{post("/audit?label=y&categorical=a", csvType, levels)}, 8)},
		{"12 of the largest requests at once", slices.Repeat(crowd, 3)},
	}
}

func (l limits) Run(w rig) error {
	fmt.Println("| Request | Status | Time | Peak memory | Detail |\n| --- | --- | --- | --- | --- |")
	for _, c := range bursts() {
		if !l.Only.MatchString(c.name) {
			continue
		}
		if err := w.with(c.apply); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}

func (c burst) apply(s service) error {
	statuses, replies, failures := make([]int, len(c.calls)), make([]tail, len(c.calls)), make([]error, len(c.calls))
	var sending sync.WaitGroup
	began := time.Now()
	for i, each := range c.calls {
		sending.Go(func() { statuses[i], failures[i] = s.exchange(each, &replies[i]) })
	}
	sending.Wait()
	took := time.Since(began)
	for i, err := range failures {
		if err != nil || statuses[i] == http.StatusInternalServerError {
			return fmt.Errorf("status %d: %w", statuses[i], err)
		}
	}
	var reply struct {
		api.Problem
		Error api.Problem `json:"error"`
	}
	_ = json.Unmarshal(replies[0].text, &reply) // Only a problem has a detail to show.
	used, err := s.usage()
	slices.Sort(statuses)
	fmt.Printf("| %s | %s | %s | %d MiB | %.110s |\n", c.name, strings.Trim(fmt.Sprint(slices.Compact(statuses)), "[]"), brief(took), used.peakMiB, reply.Detail+reply.Error.Detail)
	return err
}
