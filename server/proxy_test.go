package server

import (
	"bufio"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/regretd/regretd/server/launch"
	"github.com/regretd/regretd/server/wire"
)

// plainNginx has nginx's defaults, but for a limit of 1 MiB on bodies, which it reports itself.
const plainNginx = `location / { proxy_pass http://127.0.0.1:8080; client_max_body_size 0; }`

func TestBulkLinesPassThroughNginx(t *testing.T) {
	shipped, err := os.ReadFile("../deploy/nginx.conf")
	must(t, err)
	const lines = 200_000
	body := strings.Repeat(`{"features": [1, 0.25], "label": 1}`+strings.Repeat(" ", 60)+"\n", lines)
	for name, c := range map[string]struct{ directives, prefix string }{
		"with its defaults": {plainNginx, ""},
		"as shipped":        {string(shipped), "/regretd"},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, Config{})
			s.url = launch.Nginx(t, c.directives, s.url) + c.prefix
			// A reader of unknown length is sent in chunks.
			response, err := s.client.Do(s.request(t.Context(), http.MethodPost, "/predict?strategy=dirichlet&classes=5", ndjsonType, io.MultiReader(strings.NewReader(body))))
			must(t, err)
			defer response.Body.Close()
			text, err := io.ReadAll(response.Body)
			if got := strings.Count(string(text), `{"forecast"`); err != nil || got != lines {
				t.Errorf("got %d lines, and %v", got, err)
			}
			s.send(http.MethodPost, "/predict", ndjsonType, "oops\n"+body).expect(http.StatusBadRequest, "line 1")
			s.send(http.MethodPost, "/predict", ndjsonType, `{"features": [1]}`+"\noops\n"+body).expect(http.StatusOK, `{"forecast"`, "line 2")
		})
	}
}

func TestTheShippedNginxServesUnderAPrefix(t *testing.T) {
	shipped, err := os.ReadFile("../deploy/nginx.conf")
	must(t, err)
	s := start(t, Config{})
	front := launch.Nginx(t, string(shipped), s.url)
	s.url = front + "/regretd"
	s.get("/streams", "Origin", front).expect(http.StatusOK)
	s.get("/streams", "Origin", "http://example.com").expect(http.StatusForbidden)
	for _, name := range []string{"50% <b>?", "é+&#"} {
		s.send(http.MethodPut, "/streams/"+url.PathEscape(name), jsonType, "{}").expect(http.StatusCreated, strings.TrimSpace(string(mustJSON(name))))
	}
	job := s.send(http.MethodPost, "/regret?count=n", csvType, dosesCSV, "Prefer", "respond-async").expect(http.StatusAccepted)
	location, prefixed := strings.CutPrefix(strings.TrimPrefix(job.header.Get("Location"), front), "/regretd")
	if s.get(location).expect(http.StatusOK); !prefixed {
		t.Errorf("the job is at %s", job.header.Get("Location"))
	}
}

func TestAPageBehindPlainNginxWorksOrIsToldHow(t *testing.T) {
	for token, want := range map[string]int{"secret": http.StatusOK, "": http.StatusForbidden} {
		s := start(t, Config{Token: token})
		s.url = launch.Nginx(t, plainNginx, s.url)
		got := s.get("/streams", "Origin", s.url, "Authorization", "Bearer secret").expect(want)
		if want != http.StatusOK {
			got.expect(want, "proxy_set_header Host")
		}
	}
}

func TestAReplyCutShortBehindPlainNginxIsNotTakenForWhole(t *testing.T) {
	s := start(t, Config{})
	s.router.Get("/broken", func(w http.ResponseWriter, _ *http.Request) {
		_ = wire.Send(w, make([]byte, 1<<20))
		panic("midway")
	})
	response, err := s.client.Get(launch.Nginx(t, plainNginx, s.url) + "/broken")
	if err == nil {
		defer response.Body.Close()
		_, err = io.ReadAll(response.Body)
	}
	if err == nil && response.StatusCode == http.StatusOK {
		t.Error("it looks whole")
	}
}

func TestOnlyHTTP11ClientsAreToldToContinue(t *testing.T) {
	s := start(t, Config{})
	const line = `{"features": [1]}` + "\n"
	for version, want := range map[string]int{"1.0": http.StatusOK, "1.1": http.StatusContinue} {
		readReply(t, s.dial("POST /predict HTTP/"+version+"\r\nHost: localhost\r\nExpect: 100-continue\r\n"+
			"Content-Type: application/x-ndjson\r\nContent-Length: 18\r\n\r\n"+line)).expect(want)
	}
}

func TestAClientThatDeclaresALengthMayStillWaitForEachReply(t *testing.T) {
	s := start(t, Config{})
	const line = `{"features": [1]}` + "\n"
	connection := s.dial("POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-ndjson\r\nContent-Length: 36\r\n\r\n" + line)
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	must(t, err)
	defer response.Body.Close()
	replies := bufio.NewScanner(response.Body)
	for _, next := range []string{line, ""} {
		if !replies.Scan() || !strings.Contains(replies.Text(), "forecast") {
			t.Fatalf("got %q, %v", replies.Text(), replies.Err())
		}
		_, err = io.WriteString(connection, next)
		must(t, err)
	}
}
