package crashtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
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
	binary = filepath.Join(dir, "regretd")
	if output, err := exec.Command("go", "build", "-o", binary, "../..").CombinedOutput(); err != nil {
		log.Panicf("building the service: %v\n%s", err, output)
	}
	m.Run()
}

// A replica is one place where the service runs, through any number of processes.
type replica struct {
	t       *testing.T
	config  store.Config
	process *exec.Cmd
	output  bytes.Buffer
	// address is empty unless the process is ours and alive.
	address atomic.Value
}

func newReplica(t *testing.T, config store.Config) *replica {
	r := &replica{t: t, config: config}
	t.Cleanup(func() {
		r.stop(os.Kill)
		if t.Failed() {
			t.Logf("the end of the service's log:\n%s", r.output.Bytes()[max(0, r.output.Len()-4000):])
		}
	})
	return r
}

func (r *replica) launch() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(r.t, err)
	address := listener.Addr().String()
	must(r.t, listener.Close())
	storage := []string{"--data", r.config.Dir}
	if r.config.URL != "" {
		storage = []string{"--database", r.config.URL}
	}
	r.process = exec.Command(binary, append(storage, "--listen", address)...)
	r.process.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "REGRETD_") })
	r.process.Dir, r.process.Stdout, r.process.Stderr = r.t.TempDir(), &r.output, &r.output
	must(r.t, r.process.Start())
	r.address.Store(address)
}

func (r *replica) start() *replica {
	r.launch()
	storetest.Eventually(r.t, "the service is ready", func() bool {
		_, err := r.send("GET", "/readyz", "")
		return err == nil
	})
	return r
}

func (r *replica) stop(signal os.Signal) {
	if r.process != nil {
		must(r.t, r.process.Process.Signal(signal))
		r.address.Store("")
		_ = r.process.Wait() // a killed process reports the signal
		r.process = nil
	}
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
	address, _ := r.address.Load().(string)
	if address == "" {
		return reply{}, net.ErrClosed
	}
	request, err := http.NewRequest(method, "http://"+address+path, strings.NewReader(body))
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
