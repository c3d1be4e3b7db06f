package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/budget"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/minimax"
)

const (
	// DefaultMinimaxTimeout keeps a minimax regret, which is only there to
	// compare with, from holding up an audit.
	DefaultMinimaxTimeout = 2 * time.Second
	// MaxMinimaxRows is the most distinct rows for which it is tried.
	MaxMinimaxRows = 5000
	// bracketTime is the least time allowed for reducing them to a design.
	bracketTime = 100 * time.Millisecond
)

// A Guarantee is the least regret that any forecaster could guarantee on the rows.
type Guarantee struct {
	// Minimax is that regret, of rows that reduce to Design. If they are nil,
	// MinimaxOmitted says why.
	Minimax        *minimax.Result `json:"-"`
	Design         *design.Design  `json:"-"`
	MinimaxOmitted string          `json:"minimax_omitted,omitempty"`
}

// addGuarantees sets the guarantee of the whole table, and that of its penalised game.
func (r *Result) addGuarantees(ctx context.Context, p *prefix, request Request, options compute.Options) (err error) {
	if r.Penalised == nil {
		r.Guarantee, err = p.guarantee(ctx, 0, request, options)
		return err
	}
	half, cancel := budget.Share(ctx, 0.5)
	defer cancel()
	if r.Penalised.Guarantee, err = p.guarantee(half, request.A, request, options.Part(0, 0.5)); err == nil {
		r.Guarantee, err = p.guarantee(ctx, 0, request, options.Part(0.5, 1))
	}
	return err
}

// guarantee finds the minimax regret against weights that pay a‖θ‖², or says why there is none.
func (p *prefix) guarantee(ctx context.Context, a float64, request Request, options compute.Options) (Guarantee, error) {
	if p.all.Len() > MaxMinimaxRows {
		return Guarantee{MinimaxOmitted: fmt.Sprintf("there are %d distinct rows and the limit is %d", p.all.Len(), MaxMinimaxRows)}, nil
	}
	seen, sum := p.take(p.Len())
	switch {
	case sum.entropy > 0:
		return Guarantee{MinimaxOmitted: "the labels are soft, and the minimax regret is defined for hard ones"}, nil
	case p.weighted():
		return Guarantee{MinimaxOmitted: "the rounds are weighted, and the minimax regret is defined for equal ones"}, nil
	}
	rows, counts := make([][]float64, seen.Len()), make([]int64, seen.Len())
	for i := range rows {
		rows[i], counts[i] = make([]float64, seen.Dimension), int64(vec.Sum(seen.MassesOf(i)))
		for column, j := range p.featureOf {
			rows[i][j] = seen.Row(i)[column] // A note on snapped columns counts them in the features' order.
		}
	}
	timeout := cmp.Or(request.MinimaxTimeout, DefaultMinimaxTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var regret minimax.Result
	// Even with no time left, a design gives a proven bracket.
	reducing, stop := context.WithTimeout(context.WithoutCancel(ctx), max(time.Duration(budget.Left(ctx)*float64(time.Second)), bracketTime))
	defer stop()
	reduced, err := design.Penalised(reducing, rows, counts, seen.Classes, a)
	if err == nil {
		regret, err = minimax.Regret(ctx, reduced, minimax.Request{Tolerance: request.Tolerance, Timeout: timeout}, options)
	}
	if err == nil {
		return Guarantee{Minimax: &regret, Design: reduced}, nil
	}
	reason, err := reasonToOmit(err)
	return Guarantee{MinimaxOmitted: reason}, err
}

// reasonToOmit turns a refusal or a deadline into the reason for leaving something out.
// It passes on any other error.
func reasonToOmit(err error) (reason string, _ error) {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "time ran out: give a longer timeout", nil
	case errors.As(err, new(*compute.LimitError)), errors.As(err, new(*compute.InputError)):
		return err.Error(), nil
	}
	return "", err
}
