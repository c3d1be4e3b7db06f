package server

import (
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/server/store/storetest"
)

const afresh, noCache = "Cache-Control", "no-cache"

func TestEveryFormOfATableGivesItsRegret(t *testing.T) {
	s := start(t, Config{})
	utf16 := "\xff\xfe" + strings.Join(strings.Split(dosesCSV, ""), "\x00") + "\x00"
	for _, c := range []struct{ name, query, contentType, body string }{
		{"arrays", "", jsonType, doses},
		{"a byte-order mark", "", jsonType, "\ufeff" + doses},
		{"objects", "", jsonType, `{"features": [{"d":0},{"d":1},{"d":2},{"d":3}], "repeat": 5.0}`},
		{"CSV", "?count=n", csvType, dosesCSV},
		{"a declared charset", "?count=n&terms=d%C3%B6se", "text/csv; charset=windows-1252", strings.Replace(dosesCSV, "o", "\xf6", 1)},
		{"UTF-16", "?count=n", csvType, utf16},
	} {
		got := decoded[api.Regret](s.send(http.MethodPost, "/regret"+c.query, c.contentType, c.body))
		if math.Abs(got.Regret-dosesRegret) > 1e-9 || got.Method != api.MethodExact || got.Rounds != 20 {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}

func TestCandidatesInAQueryString(t *testing.T) {
	s := start(t, Config{})
	table := "a,b,y,n\nu,p,0,40\nu,q,1,4\nv,p,0,5\nv,q,1,9\nv,p,1,30\n"
	got := decoded[api.Selection](s.send(http.MethodPost, "/select?label=y&count=n&candidate=&candidate=a,b", csvType, table))
	if len(got.Ranking) != 2 || len(got.Ranking[0].Terms) != 2 || len(got.Ranking[1].Terms) != 0 {
		t.Errorf("got %+v", got.Ranking)
	}
	s.send(http.MethodPost, "/select?label=y&count=n&candidate=", csvType, table).expect(http.StatusOK, `"terms":[]`)
	s.send(http.MethodPost, "/select?label=y&count=n", csvType, table).expect(http.StatusOK, `"search"`)
}

func TestOnlyConvergedRegretsAreCached(t *testing.T) {
	s := start(t, Config{})
	for range 2 {
		s.post("/regret", doses).expect(http.StatusOK)
		s.post("/regret", endless+`, "timeout": 0.2}`).expect(http.StatusOK, `"converged":false`)
	}
	s.awaitMetric(`regretd_compute_duration_seconds_count{method="exact",operation="regret"} 1`)
	s.awaitMetric(`regretd_compute_duration_seconds_count{method="asymptotic",operation="regret"} 2`)
	s.post("/regret", doses, afresh, noCache).expect(http.StatusOK)
	s.awaitMetric(`regretd_compute_duration_seconds_count{method="exact",operation="regret"} 2`)
}

func TestAFullPoolShedsLargeWorkAndServesSmall(t *testing.T) {
	s := start(t, Config{Workers: 1, Queue: 1})
	s.send(http.MethodPut, "/streams/s", jsonType, "{}").expect(http.StatusCreated)
	defer s.occupy(afresh, noCache)()
	defer s.occupy(afresh, noCache)()
	s.awaitMetric("regretd_pool_queue_length 1")

	refused := s.post("/regret", endless+"}").expect(http.StatusServiceUnavailable, "queue of 1")
	if refused.header.Get("Retry-After") == "" {
		t.Error("a 503 has no Retry-After")
	}
	s.awaitMetric("regretd_pool_rejected_total 1")
	s.post("/predict", `{"stream": "s", "features": [[1]]}`).expect(http.StatusOK)
	s.send(http.MethodPost, "/predict", ndjsonType, `{"features": [1]}`).expect(http.StatusOK, `"forecast"`)
	// A busy machine can stretch the moment that unknown work is given.
	storetest.Eventually(t, "a small regret", func() bool { return s.post("/regret", doses).status == http.StatusOK })
}

func TestJobs(t *testing.T) {
	s := start(t, Config{})
	submit := func(path, contentType, body string) string {
		return s.send(http.MethodPost, path, contentType, body, "Prefer", "wait=1, respond-async").expect(http.StatusAccepted).header.Get("Location")
	}
	await := func(location string, state api.JobState) (job api.Job) {
		storetest.Eventually(t, string(state), func() bool {
			job = decoded[api.Job](s.get(location))
			return job.State == state
		})
		return job
	}
	for _, c := range []struct{ path, contentType, body string }{
		{"/regret?count=n", csvType, dosesCSV},
		{"/audit", jsonType, `{"features": [[1],[1]], "labels": [0,1]}`},
		{"/simulate", jsonType, `{"strategy": "dirichlet", "rounds": 10}`},
	} {
		job, direct := await(submit(c.path, c.contentType, c.body), api.JobStateDone), s.send(http.MethodPost, c.path, c.contentType, c.body)
		if string(job.Result)+"\n" != direct.text || job.Progress != 1 {
			t.Errorf("%s: the job gave %s and the route %s", c.path, job.Result, direct.text)
		}
	}

	long := submit("/regret", jsonType, endless+`, "timeout": 600}`)
	await(long, api.JobStateRunning)
	s.send(http.MethodDelete, long, "", "").expect(http.StatusOK, "cancelled")
	s.awaitMetric("regretd_pool_busy_workers 0")

	failed := await(submit("/audit", jsonType, `{"features": [[1]], "labels": [1], "forecasts": [0]}`), api.JobStateFailed)
	if !strings.Contains(string(failed.Error), "probability 0") {
		t.Errorf("got %s", failed.Error)
	}
	s.post("/regret", `{"features": [[1,0],[1]]}`, "Prefer", "respond-async").expect(http.StatusUnprocessableEntity)
	s.get("/jobs/nothing").expect(http.StatusNotFound)
}

func TestAStoredJobOfThisFormStillRuns(t *testing.T) {
	stored := `{"analysis":"regret","media_type":"text/csv","settings":{"count":"n"},"request_id":"r"}` + "\n" + dosesCSV
	result, problem := start(t, Config{}).runJob(t.Context(), []byte(stored), nil)
	if !strings.Contains(string(result), `"regret":3.48666464`) {
		t.Errorf("got %s and %s", result, problem)
	}
}
