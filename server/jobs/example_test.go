package jobs_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/regretd/regretd/server/jobs"
	"github.com/regretd/regretd/server/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "regretd"))
	defer os.RemoveAll(dir)
	db := must(store.Open(ctx, store.Config{Dir: dir}, slog.Default()))
	defer db.Close()

	queue := must(jobs.Start(ctx, db, jobs.Config{
		Run: func(_ context.Context, request []byte, _ func(float64)) (result, problem []byte) {
			return bytes.ToUpper(request), nil
		},
		Crashed: []byte(`{"title": "the job crashed"}`),
	}, slog.Default()))

	job := must(queue.Submit(ctx, []byte(`"hello"`), time.Minute))
	for job.State != jobs.Done {
		time.Sleep(10 * time.Millisecond)
		job = must(queue.Get(ctx, job.ID))
	}
	fmt.Println(string(job.Result), queue.Stop(ctx))
	// Output: "HELLO" <nil>
}
