package sampled

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

// points is a Kronecker sequence in the unit cube under a random shift. Every
// point is uniform, and any run of them is spread more evenly than chance.
type points struct {
	steps, shifts []float64
	// stratum is the shift of the evenly spaced coordinate that picks a component.
	stratum float64
	// count is the length of the sequence.
	count int
	// indices holds the places of the run being drawn, and used counts its coordinates so far.
	indices []float64
	used    int

	radii, angles, spare []float64
}

func newPoints(p *problem) *points {
	s, memory := &points{}, p.lanesOf(4)
	s.indices, s.radii, s.angles, s.spare = memory.Row(0), memory.Row(1), memory.Row(2), memory.Row(3)
	s.steps = steps(3*p.parameters + ladderDegrees)
	s.shifts = make([]float64, len(s.steps))
	return s
}

// steps returns that many steps of the sequence. Only the first are worth a search.
func steps(n int) []float64 {
	all, random := slices.Clone(searchedSteps()), compute.Random(0, 1)
	for len(all) < n {
		all = append(all, random.Float64())
	}
	return all[:n]
}

// searchedSteps chooses each step in turn, from random candidates, for the least
// mean squared error on runs of many lengths. For smooth periodic integrands, a
// run of length n has an error that goes with
//
//	Σ_{0<k<n} (n − k) Π_i (1 + weight · B₂({k · step_i}))
//
// where B₂(x) = x² − x + 1/6 (Sloan and Joe 1994).
var searchedSteps = sync.OnceValue(func() (found []float64) {
	const count, candidates, longest, weight, decay = 20, 400, 512, 3.0, 0.8
	lags, terms, factors := make([]float64, longest), make([]float64, longest), make([]float64, longest)
	for i := range lags {
		lags[i] = float64(i + 1)
		for length := 8; length <= longest; length *= 2 {
			terms[i] += max(float64(length)-lags[i], 0) * math.Pow(float64(length), -decay)
		}
	}
	setFactors := func(step float64) {
		vec.Kronecker(factors, lags, step, 0)
		vec.LessProduct(factors, factors, factors, factors)
		vec.Affine(factors, -weight, factors, 1+weight/6)
	}
	random := compute.Random(0, 0)
	for range count {
		best, least := 0.0, math.Inf(1)
		for range candidates {
			step := random.Float64()
			if setFactors(step); vec.Dot(terms, factors) < least {
				best, least = step, vec.Dot(terms, factors)
			}
		}
		setFactors(best)
		vec.Mul(terms, terms, factors)
		found = append(found, best)
	}
	return found
})

// restart begins an independent sequence of count points.
func (s *points) restart(random *rand.Rand, count int) {
	s.count, s.stratum = count, random.Float64()
	for i := range s.shifts {
		s.shifts[i] = random.Float64()
	}
}

// below returns how many points have their evenly spaced coordinate under share.
func (s *points) below(share float64) int {
	return int(math.Ceil(share*float64(s.count) - s.stratum))
}

// position returns a point's evenly spaced coordinate.
func (s *points) position(index int) float64 { return (float64(index) + s.stratum) / float64(s.count) }

// run selects the points from start up to end, at most one for each lane.
func (s *points) run(start, end int) {
	s.indices, s.used = s.indices[:end-start], 0
	for i := range s.indices {
		s.indices[i] = float64(start + i)
	}
}

// uniforms sets dst to the run's next coordinate.
func (s *points) uniforms(dst []float64) {
	vec.Kronecker(dst, s.indices, s.steps[s.used], s.shifts[s.used])
	s.used++
}

// normals fills dst with standard normal variates, by Box and Muller's method.
// If only their ratios matter, a single pair needs no radius and no signs.
func (s *points) normals(dst vec.Matrix, ratiosOnly bool) {
	radii, angles := s.radii[:dst.Cols], s.angles[:dst.Cols]
	for row := 0; row < dst.Rows; row += 2 {
		if s.uniforms(angles); ratiosOnly {
			vec.Scale(angles, 0.5, angles)
		} else {
			vec.Affine(angles, 2, angles, -1)
		}
		if ratiosOnly && dst.Rows == 2 {
			vec.Affine(radii, 0, angles, 1)
		} else {
			s.chiSquares(radii, 2)
			vec.Sqrt(radii, radii)
		}
		second := s.spare
		if row+1 < dst.Rows {
			second = dst.Row(row + 1)
		}
		vec.Polar(dst.Row(row), second, radii, angles)
	}
}

// chiSquares fills dst with χ² variates of an even number of degrees.
func (s *points) chiSquares(dst []float64, degrees int) {
	s.uniforms(dst)
	for range degrees/2 - 1 {
		s.uniforms(s.spare[:len(dst)])
		vec.Mul(dst, dst, s.spare)
	}
	vec.Log(dst, dst)
	vec.Scale(dst, -2, dst)
}

// logits fills dst with draws from a profile. The tangent of an angle uniform on
// a quarter turn gives both its parts.
func (s *points) logits(dst []float64, h profile) {
	angles, coins := s.angles[:len(dst)], s.spare[:len(dst)]
	s.uniforms(angles)
	vec.QuarterTangent(dst, angles)
	if h.tailShare > 0 {
		s.uniforms(coins)
		vec.LogOrHalfGap(dst, dst, coins, h.tailShare, h.tailWidth, 2*h.dilation)
		return
	}
	clear(angles)
	vec.AddLog(angles, 2*h.dilation, dst)
	copy(dst, angles)
}
