package minimax

import (
	"context"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

// These refuse on behalf of the methods that are not built yet.

type work struct {
	Seconds float64
	Bytes   int64
}

func exactCost(*design.Group) work { return work{Seconds: math.Inf(1)} }

func exactSum(context.Context, *design.Group, compute.Options) (compute.Estimate, error) {
	return compute.Estimate{}, compute.Limitf("the exact sum takes only saturated designs; use method asymptotic")
}
