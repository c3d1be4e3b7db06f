package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/procfs"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/server/launch"
)

const (
	jsonType, csvType, ndjsonType = "application/json", "text/csv", "application/x-ndjson"
	workbookType                  = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
)

// A service is a process under measurement.
type service struct{ *launch.Process }

// with runs a new service for as long as use does.
func (w rig) with(use func(service) error) error {
	data, err := os.MkdirTemp(w.dir, "data-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	process, err := launch.Serve(w.program, append(w.flags, "--data", data)...)
	if err != nil {
		return err
	}
	defer func() { _ = process.Stop(os.Interrupt) }() // use may have stopped it already.
	return use(service{process})
}

// A call is a request that may be sent many times.
type call struct {
	method, path, contentType string
	body                      []byte
	async, gzipped            bool
}

func post(path, contentType string, body []byte) call {
	return call{method: http.MethodPost, path: path, contentType: contentType, body: body}
}

func get(path string) call { return call{method: http.MethodGet, path: path} }

func putStream(name string, settings map[string]any) call {
	return call{method: http.MethodPut, path: "/streams/" + name, contentType: jsonType, body: jsonOf(settings)}
}

// compressed returns the call with its body in gzip.
func (c call) compressed() call {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(c.body)
	must(errors.Join(err, packer.Close()))
	c.body, c.gzipped = packed.Bytes(), true
	return c
}

func (c call) header() http.Header {
	header := http.Header{"Cache-Control": {"no-cache"}, "Content-Type": {c.contentType}}
	if c.async {
		header.Set("Prefer", "respond-async")
	}
	if c.gzipped {
		header.Set("Content-Encoding", "gzip")
	}
	return header
}

// exchange makes a call and copies the reply.
func (s service) exchange(c call, reply io.Writer) (status int, err error) {
	request, err := http.NewRequest(c.method, s.URL+c.path, bytes.NewReader(c.body))
	if err != nil {
		return 0, err
	}
	request.Header = c.header()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(reply, response.Body)
	return response.StatusCode, err
}

// A tail keeps the last bytes written to it, where any problem is.
type tail struct{ text []byte }

func (e *tail) Write(text []byte) (int, error) {
	const kept = 1 << 10
	e.text = append(e.text, text[max(len(text)-kept, 0):]...)
	e.text = e.text[max(len(e.text)-kept, 0):]
	return len(text), nil
}

// succeed makes a call, follows it to its end if it is a job, and fails on any problem.
func (s service) succeed(c call) error {
	var reply tail
	status, err := s.exchange(c, &reply)
	if err != nil {
		return err
	}
	if status >= http.StatusMultipleChoices || bytes.Contains(reply.text, []byte(`"detail":`)) {
		return fmt.Errorf("%s: %d %s", c.path, status, reply.text)
	}
	for text := reply.text; c.async; time.Sleep(2 * time.Millisecond) {
		var job api.Job
		if err := json.Unmarshal(text, &job); err != nil || job.State == api.JobStateDone {
			return err
		}
		if job.Error != nil {
			return fmt.Errorf("%s: %s", c.path, job.Error)
		}
		var whole bytes.Buffer
		if _, err := s.exchange(get("/jobs/"+job.ID), &whole); err != nil {
			return err
		}
		text = whole.Bytes()
	}
	return nil
}

func (s service) makeStream(name string, settings map[string]any) error {
	return s.succeed(putStream(name, settings))
}

// A usage is what a process has consumed.
type usage struct {
	peakMiB    uint64
	cpuSeconds float64
}

func usageOf(pid int) (usage, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return usage{}, err
	}
	status, err := process.NewStatus()
	if err != nil {
		return usage{}, err
	}
	times, err := process.Stat()
	return usage{status.VmHWM >> 20, times.CPUTime()}, err
}

func (s service) usage() (usage, error) { return usageOf(s.Process.Process.Pid) }

func jsonOf(value any) []byte {
	text, err := json.Marshal(value)
	must(err)
	return text
}

// must is for making inputs in memory, which only a mistake here can fail.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// brief prints a duration to three significant digits.
func brief(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}
