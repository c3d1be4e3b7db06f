package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/minimax"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
)

const (
	// DefaultMinimaxTimeout keeps the minimax regret, which is only there to
	// compare with, from holding up an audit.
	DefaultMinimaxTimeout = 2 * time.Second
	// MaxMinimaxRows is the most distinct rows for which it is tried.
	MaxMinimaxRows = 5000
)

// addMinimax sets the minimax regret, or says why there is none.
func (r *Result) addMinimax(ctx context.Context, t *table.Table, distinctRows int, request Request, options compute.Options) error {
	if distinctRows > MaxMinimaxRows {
		r.MinimaxOmitted = fmt.Sprintf("there are %d distinct rows and the limit is %d", distinctRows, MaxMinimaxRows)
		return nil
	}
	matrix, err := encode.NewMatrix(t, nil)
	if err != nil {
		return err
	}
	timeout := cmp.Or(request.MinimaxTimeout, DefaultMinimaxTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var regret minimax.Result
	reduced, err := design.Reduce(ctx, matrix.Rows(), matrix.Counts, matrix.Classes)
	if err == nil {
		regret, err = minimax.Regret(ctx, reduced, minimax.Request{Tolerance: request.Tolerance, Timeout: timeout}, options)
	}
	switch {
	case err == nil:
		r.Minimax, r.Design = &regret, reduced
	case errors.Is(err, context.DeadlineExceeded):
		r.MinimaxOmitted = "time ran out: give a longer timeout"
	case errors.As(err, new(*compute.LimitError)), errors.As(err, new(*compute.InputError)):
		r.MinimaxOmitted = err.Error()
	default:
		return err
	}
	return nil
}
