package qmc

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

// The mean of cos(x + y + z) over standard normal variates is e^(−3/2), and its
// variance is (1 + e⁻⁶)/2 − e⁻³.
func TestRulesAreUnbiasedAndBeatChance(t *testing.T) {
	const points, replicates = 512, 100
	want, byChance := math.Exp(-1.5), math.Sqrt(((1+math.Exp(-6))/2-math.Exp(-3))/points)
	lattice, sequence := NewLattice(points, 3), NewSequence(4, points)
	for name, draw := range map[string]func(dst vec.Matrix, replicate int){
		"lattice": func(dst vec.Matrix, replicate int) {
			for j := range dst.Rows {
				lattice.Normals(dst.Row(j), 1, replicate, j, 0)
			}
		},
		"sequence": func(dst vec.Matrix, replicate int) {
			sequence.Restart(compute.Random(1, uint64(replicate)), points)
			sequence.Select(0, points)
			sequence.Normals(dst, false)
		},
	} {
		means, normals := make([]float64, replicates), vec.Zeros(3, points)
		for replicate := range means {
			draw(normals, replicate)
			for i := range points {
				means[replicate] += math.Cos(normals.Row(0)[i]+normals.Row(1)[i]+normals.Row(2)[i]) / points
			}
		}
		mean, deviation := stat.MeanStdDev(means, nil)
		if math.Abs(mean-want) > 4*deviation/math.Sqrt(replicates) || deviation > 0.8*byChance {
			t.Errorf("%s: got %v with deviation %v, want %v with less than %v", name, mean, deviation, want, byChance)
		}
	}
}

func TestStrataGetTheirShares(t *testing.T) {
	sequence := NewSequence(1, 1)
	sequence.Restart(compute.Random(2, 0), 1000)
	below := sequence.Below(0.3141)
	if below != 314 && below != 315 || sequence.Position(below-1) >= 0.3141 || sequence.Position(below) < 0.3141 {
		t.Errorf("%d of 1,000 points are below 0.3141", below)
	}
}
