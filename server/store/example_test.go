package store_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/regretd/regretd/server/store"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "regretd")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)

	db, err := store.Open(ctx, store.Config{Dir: dir}, slog.Default())
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()
	fmt.Println("ready:", db.Ready(ctx) == nil, "shared:", db.Shared())
	// Output: ready: true shared: false
}
