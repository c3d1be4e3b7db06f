// Command bench builds regretd and measures it on loopback. It needs Linux, for
// memory and CPU figures, and prints Markdown.
//
//	go run ./bench            every route through every interface
//	go run ./bench overhead   a small request against a bare chi handler
//	go run ./bench latency    single forecasts, idle and under heavy sums
//	go run ./bench load       twice capacity, then SIGTERM
//	go run ./bench limits     requests at and past the limits
package main

import (
	"fmt"
	"os"

	"github.com/alecthomas/kong"

	"github.com/regretd/regretd/server/launch"
)

type commands struct {
	Program string `help:"Measure this program instead of building one."`
	Workers int    `help:"Start it with so many workers."`

	Routes   routes   `cmd:"" default:"withargs" help:"Time every route through every interface."`
	Overhead overhead `cmd:"" help:"Compare a small request with a bare chi handler."`
	Latency  latency  `cmd:"" help:"Time single forecasts, idle and under heavy sums."`
	Load     load     `cmd:"" help:"Offer twice capacity, then stop the service."`
	Limits   limits   `cmd:"" help:"Send requests at and past the limits."`

	// These run in processes of their own, so that their memory and CPU can be told apart.
	Library library `cmd:"" hidden:""`
	Bare    bare    `cmd:"" hidden:""`
}

// A rig holds the program to measure and its scratch folders.
type rig struct {
	program, dir string
	flags        []string
}

func main() {
	var chosen commands
	command := kong.Parse(&chosen)
	command.FatalIfErrorf(run(command, chosen.Program, chosen.Workers))
}

func run(command *kong.Context, program string, workers int) (err error) {
	if command.Selected().Hidden {
		return command.Run()
	}
	dir, err := os.MkdirTemp("", "regretd-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if program == "" {
		if program, err = launch.Build(dir); err != nil {
			return err
		}
	}
	w := rig{program: program, dir: dir}
	if workers > 0 {
		w.flags = []string{fmt.Sprint("--workers=", workers)}
	}
	return command.Run(w)
}
