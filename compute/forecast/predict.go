package forecast

import (
	"context"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/minimax/exact"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
)

// Predict plays a table against a new forecaster with the table's classes. The
// table must have been read with the settings' Options. Minimax refuses at once
// what it could not finish by ctx's deadline.
func Predict(ctx context.Context, settings Settings, t *table.Table, options compute.Options) (*Result, error) {
	settings.Classes = t.Classes()
	settings, err := settings.Resolve()
	if err != nil {
		return nil, err
	}
	if settings.Strategy == Minimax {
		return playMinimax(ctx, t, settings.A, options)
	}
	session, err := New(settings)
	if err != nil {
		return nil, err
	}
	if err := t.Afford(ResultBytes(t) + session.Growth(t)); err != nil {
		return nil, err
	}
	if settings.Strategy != Adaptive {
		// Checking first spares a slow strategy the rows before an invalid one.
		err = session.Check(t)
	} else if !settings.Ordered {
		err = checkUnsorted(t)
	}
	if err != nil {
		return nil, err
	}
	result, err := session.Play(ctx, t, options)
	if err != nil {
		return nil, err
	}
	return result, nil
}

func playMinimax(ctx context.Context, t *table.Table, a float64, options compute.Options) (*Result, error) {
	if err := checkTable(t, t.Len()); err != nil {
		return nil, err
	}
	if t.Soft() || t.Counted() {
		return nil, compute.Inputf("strategy minimax takes neither counts nor vectors of probabilities: give a row and a class for each round")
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
	if result.Forecasts, err = exact.PlayPenalised(ctx, rows, labels, matrix.Classes, a, options); err != nil {
		return nil, err
	}
	for i := range rows {
		result.score(online.Round{Label: t.Label(i)})
	}
	return result, nil
}
