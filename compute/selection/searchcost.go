package selection

import (
	"math"

	"gonum.org/v1/gonum/stat/combin"
)

// searchCost returns the nats that name a model: first its main effects among
// the free ones, then its higher terms among those that its main effects allow.
func (s *space) searchCost(m model) float64 {
	var mains, higher, varying, allowed int
	for _, t := range m {
		switch {
		case t.isMain() && t.width > 0:
			if s.interactions {
				allowed += varying
			}
			if varying++; s.searches(t, t) {
				allowed++
			}
			if !t.kept {
				mains++
			}
		case !t.kept:
			higher++
		case t.product && s.searches(t.parents[0], t.parents[1]):
			allowed--
		}
	}
	return s.subsetCost(len(s.free), mains) + s.subsetCost(allowed, higher)
}

// subsetCost returns the nats that name k things out of n: their number, with
// probability about 1/((k+1)(k+2)), and then which they are. Past n/2 there are
// fewer subsets to tell apart, but they get no discount for it: otherwise the
// model with every column would be cheap to name, and would often come first.
func (s *space) subsetCost(n, k int) float64 {
	choices := func(k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	cost := func(k int) float64 { return math.Log(float64(k+1)*float64(k+2)) + choices(min(k, n/2)) }
	if _, known := s.normalisers[n]; !known {
		sum := 1 - 1/float64(n/2+2) // the sizes up to n/2
		for size, share := n/2+1, 1.0; size <= n && share > 1e-17; size++ {
			share = math.Exp(choices(size) - cost(size))
			sum += share
		}
		s.normalisers[n] = math.Log(sum)
	}
	return max(cost(k)+s.normalisers[n], 0)
}
