package main

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/regretd/regretd/server/launch"
)

// lacks skips a test for want of a program, except in CI, where all are installed.
func lacks(t *testing.T, program string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed", program)
	}
	t.Skipf("%s is not installed", program)
}

// command returns a command that runs in the project's root, with no proxy.
func command(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		lacks(t, name)
	}
	cmd := launch.Command(name, args...)
	cmd.Dir, cmd.Env = "..", append(cmd.Env, "no_proxy=127.0.0.1")
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &complaints)
	}
	return out
}

// TestExamples runs the README, the walk-through and the clients against the service.
func TestExamples(t *testing.T) {
	program, err := launch.Build(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	service, err := launch.Serve(program, "--data", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := service.Stop(os.Interrupt); err != nil {
			t.Error(err)
		}
	})
	url := service.URL
	t.Run("README", func(t *testing.T) { runSteps(t, "../README.md", url) })
	t.Run("walk-through", func(t *testing.T) { runSteps(t, "../docs/walkthrough.md", url) })
	for program, args := range map[string][]string{"python3": {"examples/client.py"}, "Rscript": {"examples/client.R"}, "go": {"run", "./examples"}} {
		t.Run(program, func(t *testing.T) {
			if program == "Rscript" && command(t, program, "-e", "library(httr); library(jsonlite)").Run() != nil {
				lacks(t, "httr or jsonlite")
			}
			client := command(t, program, args...)
			client.Env = append(client.Env, "REGRETD_URL="+url)
			if got := output(t, client); string(got) != clientOutput {
				t.Errorf("got\n%s", got)
			}
		})
	}
}

// clientOutput has the figures of R's glm.
const clientOutput = `best terms: age dose smoker ward dose^2
odds ratio of log(dose): 2.98
odds ratio of age: 0.95
odds ratio of smoker=yes: 0.25
odds ratio of ward=east: 1.75
odds ratio of ward=north: 2.99
chance of a cure: 0.92
chance of a cure: 0.06
`

// A step is a block of commands and the block that shows their output.
var step = regexp.MustCompile("(?s)```sh\n([^`]*)```\n\n```json\n([^`]*)```")

// runSteps runs a page's commands, and compares their output with what it shows.
func runSteps(t *testing.T, path, url string) {
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	steps := step.FindAllStringSubmatch(string(page), -1)
	if blocks := bytes.Count(page, []byte("```sh")); blocks == 0 || len(steps) != blocks {
		t.Fatalf("%d of the %d blocks of commands show their output", len(steps), blocks)
	}
	command(t, "curl")
	for _, s := range steps {
		got := output(t, command(t, "sh", "-ec", strings.ReplaceAll(s[1], "localhost:8080", url)))
		if !shows(documents(t, []byte(s[2])), documents(t, got)) {
			t.Errorf("%s\ngives\n%s\nbut the page shows\n%s", s[1], got, s[2])
		}
	}
}

func documents(t *testing.T, text []byte) (all []any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for decoder.More() {
		var document any
		if err := decoder.Decode(&document); err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		all = append(all, document)
	}
	return all
}

// shows reports whether shown is an excerpt of got: some of an object's members,
// some of a list's entries in order, and decimals to within one in their last place.
func shows(shown, got any) bool {
	switch shown := shown.(type) {
	case map[string]any:
		members, ok := got.(map[string]any)
		for name, value := range shown {
			ok = ok && shows(value, members[name])
		}
		return ok
	case []any:
		entries, ok := got.([]any)
		if len(shown) == 0 {
			return ok && len(entries) == 0
		}
		for _, entry := range entries {
			if len(shown) > 0 && shows(shown[0], entry) {
				shown = shown[1:]
			}
		}
		return len(shown) == 0
	case json.Number:
		number, _ := got.(json.Number)
		want, _ := shown.Float64()
		value, err := number.Float64()
		_, decimals, _ := strings.Cut(shown.String(), ".")
		return err == nil && math.Abs(value-want) < math.Pow10(-len(decimals))
	}
	return shown == got
}
