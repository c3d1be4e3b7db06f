package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/audit"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/inference"
	"github.com/regretd/regretd/compute/minimax"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/selection"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
	"github.com/regretd/regretd/compute/table/encode"
)

// library does a task through package compute on the CSV that it is sent, and prints its figure.
type library struct {
	Task string `arg:""`
}

func (l library) Run() error {
	t := tasks[slices.IndexFunc(tasks, func(t task) bool { return t.name == l.Task })]
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	best, err := bestOf(func(int) (func() error, error) { return func() error { return t.solve(text) }, nil })
	if err != nil {
		return err
	}
	used, err := usageOf(os.Getpid())
	if err == nil {
		_, err = os.Stdout.Write(jsonOf(figure{best, used.peakMiB}))
	}
	return err
}

func (t task) solve(text []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), minimax.DefaultTimeout)
	defer cancel()
	player := forecast.Settings{Strategy: forecast.Strategy(t.choice), Classes: table.Classes{Count: t.classes}}
	if t.route == "/simulate" {
		game := audit.Game{Classes: t.classes, Rounds: bytes.Count(text, []byte("\n")) - 1}
		game.NewPlayer = func() (online.Forecaster, error) { return forecast.NewForecaster(player) }
		_, err := audit.Simulate(ctx, game, compute.Options{})
		return err
	}
	options := table.Options{Classes: player.Classes, NeedLabels: true}
	if t.route == "/predict" {
		options = player.Options()
	}
	options.Label = "y"
	rows, err := csv.Read(ctx, text, options, compute.Options{})
	if err != nil {
		return err
	}
	switch t.route {
	case "/predict":
		_, err = forecast.Predict(ctx, player, rows, compute.Options{})
	case "/fit":
		_, err = inference.Fit(ctx, rows, inference.Request{}, compute.Options{})
	case "/select":
		_, err = selection.Rank(ctx, rows, selection.Request{}, compute.Options{})
	case "/audit":
		_, err = audit.Audit(ctx, rows, audit.Request{}, compute.Options{})
	default:
		err = regret(ctx, rows, minimax.Method(t.choice))
	}
	return err
}

func regret(ctx context.Context, rows *table.Table, method minimax.Method) error {
	matrix, err := encode.NewMatrix(rows, nil)
	if err != nil {
		return err
	}
	reduced, err := design.Reduce(ctx, matrix.Rows(), matrix.Counts, matrix.Classes)
	if err == nil {
		_, err = minimax.Regret(ctx, reduced, minimax.Request{Method: method}, compute.Options{})
	}
	return err
}
