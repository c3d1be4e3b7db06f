package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/cache"
	"github.com/regretd/regretd/server/jobs"
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/problem"
	"github.com/regretd/regretd/server/request"
	"github.com/regretd/regretd/server/wire"
)

// A jobHeader is the first line of a stored job, and the body follows it. Later
// versions must go on reading this form.
type jobHeader struct {
	Analysis  string          `json:"analysis"`
	MediaType string          `json:"media_type"`
	Settings  json.RawMessage `json:"settings"`
	RequestID string          `json:"request_id"`
}

func (s *Server) startJobs(ctx context.Context) (err error) {
	s.jobs, err = jobs.Start(ctx, s.store, jobs.Config{
		Run:     s.runJob,
		Crashed: wire.JSON(problem.Internal),
		Long:    max(s.config.Workers/2, 1),
		Short:   max(s.config.Workers/4, 1),
		Trial:   jobTrial,
	}, s.problems.Logger)
	return err
}

// submit answers with a job, unless the request can be refused at once.
func (s *Server) submit(w http.ResponseWriter, r *http.Request, a analysis, in *request.Request, timeout time.Duration) error {
	err := in.Task.Do(r.Context(), in.Kind(), within(maxTimeout, "send a smaller table", func(ctx context.Context, options compute.Options) error {
		defer in.Task.Memory.Release()
		_, err := a.prepare(ctx, in, timeout, options)
		return err
	}))
	if err != nil {
		return err
	}
	stored := append(wire.JSON(jobHeader{a.name, in.MediaType, in.Settings, problem.RequestID(w)}), in.Body...)
	job, err := s.jobs.Submit(r.Context(), stored, timeout)
	if err != nil {
		return err
	}
	w.Header().Set("Location", "/jobs/"+job.ID)
	w.Header().Set("Preference-Applied", "respond-async")
	s.respond(w, r, http.StatusAccepted, jobReply(job), nil)
	return nil
}

// runJob is the jobs.Runner.
func (s *Server) runJob(ctx context.Context, stored []byte, progress func(float64)) (result, failure []byte) {
	line, body, _ := bytes.Cut(stored, []byte("\n"))
	var header jobHeader
	err := json.Unmarshal(line, &header)
	if err == nil {
		result, err = s.resume(ctx, header, body, progress)
	}
	if err != nil {
		return nil, wire.JSON(s.problems.Describe(header.RequestID, err))
	}
	return result, nil
}

func (s *Server) resume(ctx context.Context, header jobHeader, body []byte, progress func(float64)) ([]byte, error) {
	index := slices.IndexFunc(analyses, func(a analysis) bool { return a.name == header.Analysis })
	if index < 0 {
		return nil, fmt.Errorf("a stored job names the unknown analysis %q", header.Analysis)
	}
	in := request.New(s.bodies, s.pool)
	defer in.Release()
	if err := in.Restore(header.MediaType, header.Settings, body); err != nil {
		return nil, err
	}
	asked, err := request.Settings[api.RunSettings](in)
	if err != nil {
		return nil, err
	}
	for {
		var reply cache.Reply
		if err = in.Memory.Resize(int64(len(body))); err == nil {
			reply, err = s.run(ctx, analyses[index], in, asked, pool.Background, progress)
		}
		// A job has no client to try again for it when the memory is in use.
		if _, full := errors.AsType[*pool.FullError](err); !full {
			return reply.Body, err
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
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
