// Package budget divides a context's time among the steps of a computation.
package budget

import (
	"context"
	"math"
	"time"
)

// Left returns the seconds until the deadline, or +Inf if there is none.
func Left(ctx context.Context) float64 {
	deadline, limited := ctx.Deadline()
	if !limited {
		return math.Inf(1)
	}
	return time.Until(deadline).Seconds()
}

// Share brings the deadline, if there is one, forward to a share of the time left.
func Share(ctx context.Context, share float64) (context.Context, context.CancelFunc) {
	left := Left(ctx)
	if math.IsInf(left, 1) || !(share < 1) {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, time.Duration(share*left*float64(time.Second)))
}
