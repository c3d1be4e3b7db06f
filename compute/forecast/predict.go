package forecast

import (
	"context"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast/adaptive"
	"github.com/regretd/regretd/compute/minimax/exact"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
)

// Predict plays a table against a new forecaster with the table's classes. The
// table must have been read with the settings' Options. Minimax refuses at once
// what it could not finish by ctx's deadline.
func Predict(ctx context.Context, exec compute.Executor, settings Settings, t *table.Table) (*Result, error) {
	settings.Classes = t.Classes()
	settings, err := settings.Resolve()
	if err != nil {
		return nil, err
	}
	if settings.Strategy == Minimax {
		return playMinimax(ctx, exec, t)
	}
	session, err := New(settings)
	if err != nil {
		return nil, err
	}
	// Checking first spares a slow strategy the rows before an invalid one.
	if settings.Strategy != Adaptive {
		if err := session.Check(t); err != nil {
			return nil, err
		}
	}
	result, err := session.Play(ctx, exec, t)
	if err != nil {
		return nil, err
	}
	return result, nil
}

func playMinimax(ctx context.Context, exec compute.Executor, t *table.Table) (*Result, error) {
	if err := checkTable(t, t.Len()); err != nil {
		return nil, err
	}
	if t.Soft() {
		return nil, compute.Inputf("strategy minimax takes no vectors of probabilities: give a class for each label")
	}
	matrix, err := encode.NewMatrix(t, nil)
	if err != nil {
		return nil, err
	}
	rows, labels := make([][]float64, t.Len()), make([]int, t.Len())
	for i, merged := range matrix.RowOf {
		rows[i], labels[i] = matrix.Values.RawRowView(int(merged)), exact.Unlabelled
		if label := t.Label(i); label.Known() {
			labels[i] = label.Class
		}
	}
	// A forecast is the ratio of two sums.
	result := &Result{Classes: t.Classes(), Error: 2 * exact.Tolerance}
	if result.Forecasts, err = exact.Play(ctx, rows, labels, matrix.Classes, compute.Options{Executor: exec}); err != nil {
		return nil, err
	}
	for i := range rows {
		result.score(t.Label(i))
	}
	return result, nil
}

// Bytes estimates the memory of playing a table: its Result, and what the
// forecaster learns beside anything that it reserves.
func Bytes(t *table.Table) int64 {
	const weightBytes = 128
	classes := t.Classes().Count
	forecasts := min(t.Len()*classes, MaxForecasts) + t.Len()
	return int64(8*forecasts + weightBytes*min(t.Breadth()*classes, adaptive.MaxWeights))
}
