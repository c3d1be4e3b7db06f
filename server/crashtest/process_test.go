package crashtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/regretd/regretd/server/launch"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

var (
	binary string
	must   = storetest.Must
	client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 16}}
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "crashtest")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if binary, err = launch.Build(dir); err != nil {
		log.Panic(err)
	}
	m.Run()
}

// A replica is one place where the service runs, through any number of processes.
type replica struct {
	t       *testing.T
	config  store.Config
	log     *os.File
	process atomic.Pointer[launch.Process]
}

func newReplica(t *testing.T, config store.Config) *replica {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	r := &replica{t: t, config: config, log: file}
	t.Cleanup(func() {
		r.stop(os.Kill)
		must(t, file.Close())
		if text, _ := os.ReadFile(file.Name()); t.Failed() {
			t.Logf("the end of the service's log:\n%s", text[max(0, len(text)-4000):])
		}
	})
	return r
}

func (r *replica) command() *exec.Cmd {
	if r.config.URL != "" {
		return launch.Command(binary, "--listen", "127.0.0.1:0", "--database", r.config.URL)
	}
	return launch.Command(binary, "--listen", "127.0.0.1:0", "--data", r.config.Dir)
}

func (r *replica) start() *replica {
	process, err := launch.Start(r.command(), r.log)
	must(r.t, err)
	r.process.Store(process)
	return r
}

func (r *replica) stop(signal os.Signal) {
	if process := r.process.Load(); process != nil {
		_ = process.Stop(signal) // a killed process reports the signal
		r.process.Store(nil)
	}
}

func (r *replica) killWhileStarting() {
	command := r.command()
	must(r.t, command.Start())
	time.Sleep(rand.N(80 * time.Millisecond))
	_ = (&launch.Process{Cmd: command}).Stop(os.Kill)
}

type reply struct {
	header http.Header
	body   []byte
}

// A statusError is a reply that is not a success.
type statusError struct {
	status int
	body   []byte
}

func (e *statusError) Error() string { return fmt.Sprintf("status %d: %s", e.status, e.body) }

// send makes a request. headers holds names and values in turn.
func (r *replica) send(method, path, body string, headers ...string) (reply, error) {
	process := r.process.Load()
	if process == nil {
		return reply{}, net.ErrClosed
	}
	request, err := http.NewRequest(method, process.URL+path, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := client.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= 300 {
		err = &statusError{response.StatusCode, data}
	}
	return reply{response.Header, data}, err
}

func (r *replica) expect(method, path, body string, headers ...string) reply {
	r.t.Helper()
	got, err := r.send(method, path, body, headers...)
	must(r.t, err)
	return got
}

// decode reads every JSON value of a reply.
func decode[T any](t *testing.T, from reply) (values []T) {
	t.Helper()
	for decoder := json.NewDecoder(bytes.NewReader(from.body)); decoder.More(); {
		var value T
		must(t, decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}
