package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/jobs"
	"github.com/regretd/regretd/server/pool"
)

var analyses = []analysis{regretAnalysis, selectAnalysis, auditAnalysis, simulateAnalysis}

// A jobHeader is the first line of a stored job, and the body follows it. Later
// versions must go on reading this form.
type jobHeader struct {
	Analysis  string          `json:"analysis"`
	MediaType string          `json:"media_type"`
	Settings  json.RawMessage `json:"settings"`
	RequestID string          `json:"request_id"`
}

func prefersAsync(r *http.Request) bool { return listsToken(r, "Prefer", "respond-async") }

func (s *Server) startJobs(ctx context.Context) (err error) {
	status, detail := classify(errors.ErrUnsupported)
	s.jobs, err = jobs.Start(ctx, s.store, jobs.Config{
		Run:     s.runJob,
		Crashed: mustJSON(api.Problem{Status: status, Title: http.StatusText(status), Detail: detail}),
		Running: max(s.config.Workers/2, 1),
	}, s.logger)
	return err
}

// submit answers with a job, unless the request can be refused at once.
func (s *Server) submit(w http.ResponseWriter, r *http.Request, a analysis, in *request, settings runSettings) error {
	err := s.within(r.Context(), in.class(), maxTimeout, "send a smaller table", func(ctx context.Context, exec compute.Executor) error {
		defer in.working.Release()
		_, err := a.prepare(ctx, exec, in, settings.timeout())
		return err
	})
	if err != nil {
		return err
	}
	stored := append(mustJSON(jobHeader{a.name, in.mediaType, in.settings, requestID(w)}), in.body...)
	job, err := s.jobs.Submit(r.Context(), stored, settings.timeout())
	if err != nil {
		return err
	}
	w.Header().Set("Location", "/jobs/"+job.ID)
	w.Header().Set("Preference-Applied", "respond-async")
	s.respond(w, r, http.StatusAccepted, jobReply(job), nil)
	return nil
}

func (s *Server) runJob(ctx context.Context, stored []byte, progress func(float64)) (result, problem []byte) {
	line, body, _ := bytes.Cut(stored, []byte("\n"))
	var header jobHeader
	var done outcome
	err := json.Unmarshal(line, &header)
	if err == nil {
		done, err = s.resume(ctx, header, body, progress)
	}
	// A job has no client to try again for it when the memory is in use.
	for ; is[*pool.FullError](err); done, err = s.resume(ctx, header, body, progress) {
		time.Sleep(time.Second)
	}
	if err != nil {
		return nil, mustJSON(s.problem(header.RequestID, err))
	}
	return done.reply, nil
}

func (s *Server) resume(ctx context.Context, header jobHeader, body []byte, progress func(float64)) (_ outcome, err error) {
	in := s.newRequest()
	in.mediaType, in.settings, in.body = header.MediaType, header.Settings, body
	defer in.release()
	if err := in.memory.Resize(int64(len(body))); err != nil {
		return outcome{}, err
	}
	if in.mediaType == jsonType {
		if in.bulk, _, err = table.SplitJSON(body); err != nil {
			return outcome{}, err
		}
	}
	var settings runSettings
	if err := in.decode(&settings); err != nil {
		return outcome{}, err
	}
	for _, a := range analyses {
		if a.name == header.Analysis {
			return s.run(ctx, a, in, settings, pool.Background, progress)
		}
	}
	return outcome{}, fmt.Errorf("a stored job names the unknown analysis %q", header.Analysis)
}

// GetJob implements GET /jobs/{id}.
func (s *Server) GetJob(w http.ResponseWriter, r *http.Request, id string) {
	job, err := s.jobs.Get(r.Context(), id)
	s.respond(w, r, http.StatusOK, jobReply(job), err)
}

// CancelJob implements DELETE /jobs/{id}.
func (s *Server) CancelJob(w http.ResponseWriter, r *http.Request, id string) {
	job, err := s.jobs.Cancel(r.Context(), id)
	s.respond(w, r, http.StatusOK, jobReply(job), err)
}

func jobReply(job jobs.Job) api.Job {
	return api.Job{
		ID: job.ID, State: api.JobState(job.State), Progress: job.Progress,
		Created: job.Created, Expires: unlessZero(job.Expires), Result: job.Result, Error: job.Problem,
	}
}
