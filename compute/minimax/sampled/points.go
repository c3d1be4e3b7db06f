package sampled

import (
	"math"
	"math/rand/v2"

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
	// Square roots of primes are independent over the rationals.
	var primes []int
	for n := 2; len(primes) < 3*p.parameters+ladderDegrees; n++ {
		isPrime := true
		for _, prime := range primes {
			isPrime = isPrime && n%prime != 0
		}
		if isPrime {
			_, step := math.Modf(math.Sqrt(float64(n)))
			primes, s.steps = append(primes, n), append(s.steps, step)
		}
	}
	s.shifts = make([]float64, len(s.steps))
	return s
}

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

// tangents fills dst with the tangents of angles uniform on a quarter turn.
func (s *points) tangents(dst []float64) {
	angles, cosines, ones := s.angles[:len(dst)], s.spare[:len(dst)], s.radii[:len(dst)]
	s.uniforms(angles)
	vec.Affine(ones, 0, angles, 1)
	vec.Scale(angles, 0.5, angles)
	vec.Polar(cosines, dst, ones, angles)
	vec.Div(dst, dst, cosines)
}
