package qmc

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

// A Sequence is a Kronecker sequence, whose steps are irrational. It has one more
// coordinate that is evenly spaced, for sharing the points among strata.
//
// Restart it, Select a run of points, then take that run's coordinates in turn.
type Sequence struct {
	steps, shifts []float64
	// stratum is the shift of the evenly spaced coordinate.
	stratum float64
	// count is the length of the sequence.
	count int
	// indices holds the places of the run, and used counts its coordinates so far.
	indices []float64
	used    int

	radii, angles, spare []float64
}

// NewSequence returns a sequence with that many coordinates, for runs of up to longestRun points.
func NewSequence(coordinates, longestRun int) *Sequence {
	memory := vec.Zeros(4, longestRun)
	s := &Sequence{indices: memory.Row(0), radii: memory.Row(1), angles: memory.Row(2), spare: memory.Row(3)}
	// Only the first steps are worth a search.
	s.steps = slices.Clone(sequenceSteps())
	for random := compute.Random(0, 1); len(s.steps) < coordinates; {
		s.steps = append(s.steps, random.Float64())
	}
	s.shifts = make([]float64, coordinates)
	return s
}

// sequenceSteps searches for steps that suit runs of many lengths.
var sequenceSteps = sync.OnceValue(func() (steps []float64) {
	const count, candidates, longest, weight, decay = 20, 400, 512, 3.0, 0.8
	terms := make([]float64, longest)
	for length := 8; length <= longest; length *= 2 {
		importance := math.Pow(float64(length), -decay)
		for lag := 1; lag < length; lag++ {
			terms[lag-1] += float64(length-lag) * importance
		}
	}
	random := compute.Random(0, 0)
	for range count {
		steps = append(steps, nextStep(terms, weight, candidates, random.Float64))
	}
	return steps
})

// Restart begins an independent sequence of count points.
func (s *Sequence) Restart(random *rand.Rand, count int) {
	s.count, s.stratum = count, random.Float64()
	for i := range s.shifts {
		s.shifts[i] = random.Float64()
	}
}

// Below returns how many points have their evenly spaced coordinate under share.
func (s *Sequence) Below(share float64) int {
	return int(math.Ceil(share*float64(s.count) - s.stratum))
}

// Position returns a point's evenly spaced coordinate.
func (s *Sequence) Position(index int) float64 {
	return (float64(index) + s.stratum) / float64(s.count)
}

// Select makes the points from start up to end the run.
func (s *Sequence) Select(start, end int) {
	s.indices, s.used = s.indices[:end-start], 0
	for i := range s.indices {
		s.indices[i] = float64(start + i)
	}
}

// Uniforms sets dst to the run's next coordinate, inside (0, 1).
func (s *Sequence) Uniforms(dst []float64) {
	vec.Kronecker(dst, s.indices, s.steps[s.used], s.shifts[s.used])
	s.used++
}

// Normals fills dst with standard normal variates, a column for each point, by Box
// and Muller's method. If only their ratios matter, a single pair needs no radius
// and no signs. It takes at most a coordinate for each row, and one more.
func (s *Sequence) Normals(dst vec.Matrix, ratiosOnly bool) {
	radii, angles := s.radii[:dst.Cols], s.angles[:dst.Cols]
	for row := 0; row < dst.Rows; row += 2 {
		if s.Uniforms(angles); ratiosOnly {
			vec.Scale(angles, 0.5, angles)
		} else {
			vec.Affine(angles, 2, angles, -1)
		}
		if ratiosOnly && dst.Rows == 2 {
			vec.Fill(radii, 1)
		} else {
			s.ChiSquares(radii, 2)
			vec.Sqrt(radii, radii)
		}
		second := s.spare
		if row+1 < dst.Rows {
			second = dst.Row(row + 1)
		}
		vec.Polar(dst.Row(row), second, radii, angles)
	}
}

// ChiSquares fills dst with χ² variates of an even number of degrees. It takes degrees/2 coordinates.
func (s *Sequence) ChiSquares(dst []float64, degrees int) {
	s.Uniforms(dst)
	for range degrees/2 - 1 {
		s.Uniforms(s.spare[:len(dst)])
		vec.Mul(dst, dst, s.spare)
	}
	vec.Log(dst, dst)
	vec.Scale(dst, -2, dst)
}
