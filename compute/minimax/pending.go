package minimax

import (
	"context"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

// These refuse on behalf of the methods that are not built yet.

const sampledMaxParameters, sampledMaxCells = 50, 5000

type work struct {
	Seconds float64
	Bytes   int64
}

func exactCost(*design.Group) work { return work{Seconds: math.Inf(1)} }

func exactSum(context.Context, *design.Group, compute.Options) (compute.Estimate, error) {
	return compute.Estimate{}, compute.Limitf("the exact sum takes only saturated designs; use method asymptotic")
}

func sampledRegret(context.Context, *design.Group, float64, compute.Options) (compute.Estimate, error) {
	return compute.Estimate{}, compute.Limitf("the exact sum is out of reach; use method asymptotic")
}

func sampledVolume(context.Context, *design.Group, float64, compute.Options) (compute.Estimate, error) {
	return compute.Estimate{}, compute.Limitf("the volume takes at most three parameters a group")
}
