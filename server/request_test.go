package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/regretd/regretd/server/request"
	"github.com/regretd/regretd/server/store/storetest"
)

func TestBadRequestsNameTheirCause(t *testing.T) {
	s := start(t, Config{})
	for _, c := range []struct {
		path, contentType, body string
		status                  int
		names                   string
	}{
		{"/regret", jsonType, `{"features": [[1]], "clases": 3}`, 400, "clases"},
		{"/regret", jsonType, `{"features": [[1]], "ids": [1]}`, 400, "ids"},
		{"/regret", jsonType, `{"features": [[1]], "tolerance": 0}`, 400, "tolerance"},
		{"/regret", jsonType, `{"features": [[1]], "tolerance": 1e999}`, 400, "1e999"},
		{"/regret", jsonType, `{"features": [[1]], "timeout": 61}`, 400, "respond-async"},
		{"/regret", jsonType, `{"features": [[1]], "classes": 1e30}`, 422, "classes"},
		{"/regret", jsonType, `{"features": [[1]], "counts": [1e6], "repeat": 1e12}`, 422, "repeat"},
		{"/regret", jsonType, `{"counts": [1]}`, 400, "features"},
		{"/regret", jsonType, `{"features": [[1]], "terms": ["` + strings.Repeat("x", 1<<20) + `"]}`, 400, "terms"},
		{"/regret?method=exact", jsonType, doses, 400, "query string"},
		{"/regret?cuont=n", csvType, dosesCSV, 400, "cuont"},
		{"/regret?seed=-1", csvType, dosesCSV, 400, "seed"},
		{"/regret?tolerance=NaN", csvType, dosesCSV, 400, "tolerance"},
		{"/regret?count=n&count=dose", csvType, dosesCSV, 400, "count"},
		{"/regret?count=%zz", csvType, dosesCSV, 400, "percent-encode"},
		{"/regret", "application/x-www-form-urlencoded", doses, 415, "Content-Type: application/json"},
		{"/regret", ndjsonType, doses, 415, "text/csv"},
		{"/regret", csvType, strings.Repeat("1\n", request.MaxBodyBytes/2+1), 413, "64 MiB"},
		{"/predict?label=y", ndjsonType, "", 400, "label"},
		{"/predict", jsonType, `{"stream": "s", "a": 1, "features": [[1]]}`, 422, "leave out a"},
		{"/predict", jsonType, `{}`, 400, "features"},
		{"/simulate", jsonType, `{"rounds": 1e30}`, 400, "rounds"},
		{"/simulate", jsonType, `{"strategy": "minimax"}`, 422, "minimax"},
		{"/healthz", "", "", 405, "GET"},
		{"/nothing", "", "", 404, "/docs"},
	} {
		s.send(http.MethodPost, c.path, c.contentType, c.body).expect(c.status, c.names)
	}
}

func TestAPanicIsA500ThatKeepsItsDetailsInTheLog(t *testing.T) {
	s := start(t, Config{})
	s.router.Get("/broken", func(http.ResponseWriter, *http.Request) { panic("private") })
	got := s.get("/broken").expect(http.StatusInternalServerError)
	if strings.Contains(got.text, "private") || !strings.Contains(s.log.String(), "private") {
		t.Errorf("the reply is %s and the log %s", got.text, s.log.String())
	}
	s.get("/readyz").expect(http.StatusOK)
}

func TestAFullDiskIsA503ThatHeals(t *testing.T) {
	s := start(t, Config{})
	s.send(http.MethodPut, "/streams/s", jsonType, `{"classes": ["clicked", "skipped"]}`).expect(http.StatusCreated)
	rows := string(mustJSON(toyRounds(5000).batch(map[string]any{"stream": "s"})))
	free := storetest.FillDisk(t, s.store)
	s.post("/predict", rows).expect(http.StatusServiceUnavailable, "storage")
	s.get("/readyz").expect(http.StatusServiceUnavailable)
	free()
	storetest.Eventually(t, "readiness", func() bool { return s.get("/readyz").status == http.StatusOK })
	s.post("/predict", rows).expect(http.StatusOK, `"learned":5000,`)
}
