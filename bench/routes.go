package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

// A task is one use of a route, at a small, a usual and a ten-times size.
type task struct {
	name, route string
	shape
	small, usual int
	// choice is the strategy or the method.
	choice string
}

// A workbook of many more cells unpacks past the limit on a body.
const workbookCells = 1_000_000

// copyRoute stands for PUT /streams/{name} with from.
const copyRoute = "/streams/copy"

var (
	mixed   = shape{numeric: 8, levels: []int{5, 12}, classes: 2}
	factors = shape{levels: []int{4, 3, 2}, classes: 2}
	tasks   = []task{
		{"regret, 3 factors", "/regret", factors, 20, 10_000, "auto"},
		{"regret, 1 measurement", "/regret", shape{numeric: 1, classes: 2}, 12, 100, "auto"},
		{"regret, asymptotic", "/regret", factors, 20, 10_000, "asymptotic"},
		{"fit", "/fit", mixed, 50, 20_000, ""},
		{"fit, 4 classes", "/fit", shape{numeric: 4, levels: []int{5}, classes: 4}, 50, 5_000, ""},
		{"select, search", "/select", factors, 20, 10_000, ""},
		{"select, 10 mixed columns", "/select", mixed, 50, 2_000, ""},
		{"audit", "/audit", mixed, 20, 20_000, ""},
		{"simulate", "/simulate", shape{classes: 3}, 20, 10_000, "dirichlet"},
		{"predict, adaptive", "/predict", mixed, 10, 20_000, "adaptive"},
		{"predict, adaptive, 8 classes", "/predict", shape{numeric: 8, levels: []int{5}, classes: 8}, 10, 5_000, "adaptive"},
		{"predict, bayes", "/predict", shape{numeric: 3, classes: 2}, 10, 300, "bayes"},
		{"predict, dirichlet", "/predict", factors, 10, 20_000, "dirichlet"},
		{"predict, minimax", "/predict", shape{levels: []int{4}, classes: 2}, 10, 300, "minimax"},
		{"stream's rounds", "/streams/s0/rounds", mixed, 10, 20_000, "adaptive"},
		{"stream's regret", "/streams/s0/regret", mixed, 20, 20_000, "adaptive"},
		{"stream's summary", "/streams/s0", mixed, 10, 20_000, "adaptive"},
		{"stream's copy", copyRoute, mixed, 10, 20_000, "adaptive"},
	}
)

func (t task) settings() map[string]any {
	settings := map[string]any{"classes": t.classes}
	if t.route == "/regret" {
		settings["method"] = t.choice
	} else if t.choice != "" {
		settings["strategy"] = t.choice
	}
	return settings
}

// An attempt prepares a service, and returns the call to time.
type attempt func(s service, number int) (call, error)

func always(c call) attempt { return func(service, int) (call, error) { return c, nil } }

var interfaces = []string{"JSON", "CSV", "Workbook", "NDJSON", "Durable stream", "Job"}

// attempts returns a way to do the task through each interface that offers it.
func (t task) attempts(rows sample) map[string]attempt {
	toStream := func(s service, number int) (call, error) {
		name := fmt.Sprint("s", number)
		return post("/predict?stream="+name, ndjsonType, rows.ndjson()), s.makeStream(name, t.settings())
	}
	// The first attempt also teaches the stream s0, which they all use.
	fromStream := func(s service, number int) (call, error) {
		use := get(t.route)
		if t.route == copyRoute {
			use = putStream(fmt.Sprint("copy", number), map[string]any{"from": "s0", "rounds": len(rows.rows) / 2})
		}
		if number > 0 {
			return use, nil
		}
		fill, err := toStream(s, 0)
		if err != nil {
			return call{}, err
		}
		return use, s.succeed(fill)
	}
	asJob := func(c call) attempt {
		c.async = true
		return always(c)
	}
	if strings.HasPrefix(t.route, "/streams/") {
		return map[string]attempt{"Durable stream": fromStream}
	}
	if t.route == "/simulate" {
		settings := t.settings()
		settings["rounds"] = len(rows.rows)
		game := post(t.route, jsonType, jsonOf(settings))
		return map[string]attempt{"JSON": always(game), "Job": asJob(game)}
	}
	csv := post(t.route+query(t.settings())+"&label=y", csvType, rows.csv())
	ways := map[string]attempt{"JSON": always(post(t.route, jsonType, rows.json(t.settings()))), "CSV": always(csv)}
	if len(rows.rows)*(t.numeric+len(t.levels)) <= workbookCells {
		ways["Workbook"] = always(post(csv.path, workbookType, rows.workbook()))
	}
	if t.route != "/predict" {
		ways["Job"] = asJob(csv)
	} else if t.choice != "minimax" {
		ways["NDJSON"], ways["Durable stream"] = always(post(t.route+query(t.settings()), ndjsonType, rows.ndjson())), toStream
	}
	return ways
}

// A figure is the best time of a few attempts, and the process's peak memory.
type figure struct {
	Best    time.Duration
	PeakMiB uint64
}

func (f figure) String() string { return fmt.Sprintf("%s, %d MiB", brief(f.Best), f.PeakMiB) }

// bestOf repeats an attempt for about half a second, and returns its least time.
func bestOf(prepare func(number int) (timed func() error, err error)) (best time.Duration, err error) {
	for number, spent := 0, time.Duration(0); number < 20 && spent < 500*time.Millisecond; number++ {
		timed, err := prepare(number)
		if err != nil {
			return 0, err
		}
		began := time.Now()
		if err := timed(); err != nil {
			return 0, err
		}
		took := time.Since(began)
		if spent += took; number == 0 || took < best {
			best = took
		}
	}
	return best, nil
}

func (w rig) measure(way attempt) (measured figure, err error) {
	err = w.with(func(s service) (err error) {
		measured.Best, err = bestOf(func(number int) (func() error, error) {
			c, err := way(s, number)
			return func() error { return s.succeed(c) }, err
		})
		if err != nil {
			return err
		}
		used, err := s.usage()
		measured.PeakMiB = used.peakMiB
		return err
	})
	return measured, err
}

func measureLibrary(t task, rows sample) (measured figure, err error) {
	command := exec.Command(os.Args[0], "library", t.name)
	command.Stdin, command.Stderr = bytes.NewReader(rows.csv()), os.Stderr
	text, err := command.Output()
	if err == nil {
		err = json.Unmarshal(text, &measured)
	}
	return measured, err
}

type routes struct {
	Only *regexp.Regexp `default:"." help:"Time only the tasks whose names match."`
}

func (r routes) Run(w rig) error {
	fmt.Printf("| Task | Rows | %s | Go library |\n|%s\n", strings.Join(interfaces, " | "), strings.Repeat(" --- |", len(interfaces)+3))
	for _, t := range tasks {
		if !r.Only.MatchString(t.name) {
			continue
		}
		for _, size := range []int{t.small, t.usual, 10 * t.usual} {
			if err := w.printRow(t, t.draw(size)); err != nil {
				return fmt.Errorf("%s on %d rows: %w", t.name, size, err)
			}
		}
	}
	return nil
}

func (w rig) printRow(t task, rows sample) error {
	cells, ways := []string{t.name, fmt.Sprint(len(rows.rows))}, t.attempts(rows)
	for _, name := range interfaces {
		cells = append(cells, "")
		if way, offered := ways[name]; offered {
			measured, err := w.measure(way)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			cells[len(cells)-1] = measured.String()
		}
	}
	inLibrary := ""
	if ways["JSON"] != nil {
		measured, err := measureLibrary(t, rows)
		if err != nil {
			return err
		}
		inLibrary = measured.String()
	}
	fmt.Printf("| %s | %s |\n", strings.Join(cells, " | "), inLibrary)
	return nil
}
