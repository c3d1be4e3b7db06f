package streams_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	tablejson "github.com/regretd/regretd/compute/table/json"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/streams"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// A label that comes later scores the forecast that was given.
func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "regretd"))
	defer os.RemoveAll(dir)
	db := must(store.Open(ctx, store.Config{Dir: dir}, slog.Default()))
	defer db.Close()

	manager := streams.New(db, streams.Config{}, slog.Default())
	if _, _, err := manager.Create(ctx, "clicks", streams.Settings{}); err != nil {
		log.Panic(err)
	}
	stream := must(manager.Open(ctx, streams.Inline, "clicks"))
	reader := must(tablejson.NewLineReader(stream.Options()))
	for _, line := range []string{
		`{"id": "r1", "features": {"page": "home"}}`,
		`{"id": "r1", "label": 1}`,
		`{"id": "r1", "label": 1}`,
	} {
		result := must(stream.Play(ctx, streams.Inline, must(reader.Read([]byte(line+"\n")))))
		fmt.Printf("%s %.2f %.4f\n", result.Statuses[0], result.Forecast(0), result.Loss)
	}
	// Output:
	// pending [0.50 0.50] 0.0000
	// learned [0.50 0.50] 0.6931
	// duplicate [0.50 0.50] 0.6931
}
