package forecast

import (
	"context"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
)

// Predict plays a table against a new forecaster with the table's classes. The
// table must have been read with the settings' Options.
func Predict(ctx context.Context, exec compute.Executor, settings Settings, t *table.Table) (*Result, error) {
	settings.Classes = t.Classes()
	session, err := New(settings)
	if err != nil {
		return nil, err
	}
	// Checking first spares a slow strategy the rows before an invalid one.
	if settings.strategy() != Adaptive {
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
