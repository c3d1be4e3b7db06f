package server

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/regretd/regretd/server/request"
	"github.com/regretd/regretd/server/store/storetest"
)

// dial opens a connection, which lasts until the test ends, and sends text.
func (s *service) dial(text string) net.Conn {
	s.t.Helper()
	connection, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	must(s.t, err)
	s.t.Cleanup(func() { connection.Close() })
	_, err = io.WriteString(connection, text)
	must(s.t, err)
	return connection
}

func readReply(t testing.TB, connection io.Reader) reply {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return reply{t, response.StatusCode, response.Header, string(text)}
}

// stall declares the largest body and sends only so many bytes of it.
func (s *service) stall(bytes int) net.Conn {
	return s.dial(fmt.Sprintf("POST /regret HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/csv\r\nContent-Length: %d\r\n\r\n%s",
		request.MaxBodyBytes, strings.Repeat("x", bytes)))
}

func TestAStalledUploadHoldsOnlyAboutWhatItSent(t *testing.T) {
	s := start(t, Config{})
	for range 8 {
		s.stall(200_000)
	}
	storetest.Eventually(t, "the memory to be held", func() bool { return s.bodies.Used() > 1<<20 })
	s.post("/regret", doses+strings.Repeat(" ", 1<<20)).expect(http.StatusOK)
	if used := s.bodies.Used(); used > 8*4*200_000 {
		t.Errorf("they hold %d bytes", used)
	}
}

func TestUploadsThatFillTheBudgetAndStallAreEnded(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a timeout")
	}
	t.Parallel()
	s, large := start(t, Config{}), doses+strings.Repeat(" ", 1<<20)
	first, _ := s.stall(17<<20), s.stall(17<<20)
	storetest.Eventually(t, "the memory to be held", func() bool { return s.bodies.Used() > s.config.share(bodyShare)-1<<20 })
	s.post("/regret", large).expect(http.StatusServiceUnavailable, "128 MiB")
	s.post("/regret", doses).expect(http.StatusOK)
	readReply(t, first).expect(http.StatusRequestTimeout, "stopped arriving")
	s.post("/regret", large).expect(http.StatusOK)
}

func TestCrowdsOfConnectionsShutNobodyOut(t *testing.T) {
	const get = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
	for name, c := range map[string]struct {
		text   string
		status int
	}{
		"that send nothing":   {"", http.StatusOK},
		"between requests":    {get, http.StatusOK},
		"with half a request": {get[:30], http.StatusOK},
		"with silent NDJSON": {"POST /predict?strategy=dirichlet HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-ndjson\r\nTransfer-Encoding: chunked\r\n\r\n",
			http.StatusServiceUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && c.text != get {
				t.Skip("it opens thousands of connections")
			}
			s := start(t, Config{})
			for range maxConnections + 50 {
				s.dial(c.text)
			}
			storetest.Eventually(t, "the crowd to settle", func() bool { return s.post("/regret", doses).status == c.status })
			probe := s.dial(get)
			must(t, probe.SetDeadline(time.Now().Add(headerTimeout/2)))
			readReply(t, probe).expect(http.StatusOK)
		})
	}
}

func TestABayesBatchShortOfMemoryHoldsNoWorker(t *testing.T) {
	s := start(t, Config{Workers: 1, Queue: 1})
	s.send(http.MethodPut, "/streams/s", jsonType, `{"a": 0.5, "classes": ["clicked", "skipped"]}`).expect(http.StatusCreated)
	others := s.pool.Memory.Hold()
	must(t, others.Resize(s.config.share(computeShare)))
	rows := toyRounds(1500).csv()
	for _, path := range []string{"/predict?label=y&a=0.5", "/predict?label=y&stream=s"} {
		s.send(http.MethodPost, path, csvType, rows).expect(http.StatusServiceUnavailable, "memory")
		s.awaitMetric("regretd_pool_busy_workers 0")
	}
	others.Release()
	s.send(http.MethodPost, "/predict?label=y&stream=s", csvType, rows).expect(http.StatusOK, `"learned":1500,`)
}

func TestAShortJobRunsBesideLongOnes(t *testing.T) {
	s := start(t, Config{})
	submit := func(body string) string {
		return s.post("/regret", body, "Prefer", "respond-async; wait=10").expect(http.StatusAccepted).header.Get("Location")
	}
	for _, timeout := range []string{"3600", "3600", "60", "60"} {
		submit(endless + `, "timeout": ` + timeout + "}")
	}
	short := submit(doses)
	storetest.Eventually(t, "the short job", func() bool { return strings.Contains(s.get(short).text, `"state":"done"`) })
	s.post("/regret", doses, afresh, noCache).expect(http.StatusOK)
}

func BenchmarkSmallRequests(b *testing.B) {
	s := start(b, Config{})
	for path, body := range map[string]string{
		"/predict": `{"features": [[1, 0.2, -1.4]], "labels": [1]}`,
		"/regret":  `{"features": [[1, 0], [0, 1]], "counts": [5, 8]}`,
	} {
		b.Run(path[1:], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				s.ServeHTTP(httptest.NewRecorder(), s.request(b.Context(), http.MethodPost, path, jsonType, strings.NewReader(body), afresh, noCache))
			}
		})
	}
}
