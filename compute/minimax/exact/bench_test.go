package exact

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/regretd/regretd/compute"
)

// factors returns the main effects of some two-level factors.
func factors(number int, count int64, classes int) table {
	c := table{Counts: slices.Repeat([]int64{count}, 1<<number), Classes: classes}
	for cell := range c.Counts {
		row := []float64{1}
		for k := range number {
			row = append(row, float64(cell>>k&1))
		}
		c.Features = append(c.Features, row)
	}
	return c
}

// scattered returns an intercept and normal features, rounded to some decimals.
func scattered(cells, dimension, decimals int, count int64, classes int) table {
	random, c := rand.New(rand.NewPCG(5, 5)), doses(cells, dimension, count, classes)
	for _, row := range c.Features {
		for k := 1; k < dimension; k++ {
			row[k] = math.Round(random.NormFloat64()*math.Pow10(decimals)) / math.Pow10(decimals)
		}
	}
	return c
}

func wholeNumbers(last int) (values []float64) {
	for x := range last {
		values = append(values, float64(x+1))
	}
	return values
}

type namedTable struct {
	name string
	table
}

// benchmark uses as many cores as -cpu gives. With one, "of-estimate" checks Cost.
func benchmark(b *testing.B, cases []namedTable) {
	for _, c := range cases {
		b.Run(c.name, func(b *testing.B) {
			g := &c.groups(b)[0]
			var regret compute.Estimate
			for b.Loop() {
				var err error
				if regret, err = Sum(b.Context(), g, compute.Options{}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/Cost(g).Seconds, "of-estimate")
			b.ReportMetric(float64(Cost(g).Bytes)/(1<<20), "MiB-reserved")
			b.ReportMetric(regret.Error*1e12, "error/1e-12")
		})
	}
}

func BenchmarkSum(b *testing.B) {
	benchmark(b, []namedTable{
		{"3doses×1", doses(3, 2, 1, 2)},
		{"4doses×5", doses(4, 2, 5, 2)},
		{"5doses×200", doses(5, 2, 200, 2)},
		{"3doses×500", doses(3, 2, 500, 2)},
		{"40doses×3", doses(40, 2, 3, 2)},
		{"quadratic×25", doses(5, 3, 25, 2)},
		{"2×2×60", factors(2, 60, 2)},
		{"2×2×2×8", factors(3, 8, 2)},
		{"2×2×2×2×2", factors(4, 2, 2)},
		{"3values×10000", column(10000, 2, 1, 2, 3)},
		{"50values×100", column(100, 2, wholeNumbers(50)...)},
		{"19real", scattered(19, 3, 6, 1, 2)},
		{"16real,6wide", scattered(16, 6, 6, 1, 2)},
		{"60rounded", scattered(60, 2, 2, 1, 2)},
		{"4real×25", scattered(4, 2, 9, 25, 2)},
		{"scales×100", column(100, 2, 1, 1e-12)},
		{"scales,2wide", table{[][]float64{{1, 0}, {1, 1e-30}, {1, 1}, {1, 2}}, []int64{4, 4, 4, 4}, 2}},
		{"3classes,2values×400", column(400, 3, 1, 2)},
		{"3classes,signed×100", column(100, 3, -1, 2, 5)},
		{"4classes,2values×80", column(80, 4, 1, 2)},
		{"6classes,2values×20", column(20, 6, 1, 2)},
		{"12classes,3values×5", column(5, 12, 1, 2, 3)},
		{"3classes,3doses×15", doses(3, 2, 15, 3)},
		{"3classes,2×2×5", factors(2, 5, 3)},
		{"3classes,11real", scattered(11, 2, 6, 1, 3)},
	})
}

func BenchmarkReach(b *testing.B) {
	benchmark(b, []namedTable{
		{"3values×100000", column(100000, 2, 1, 2, 3)},
		{"20values×15000", column(15000, 2, wholeNumbers(20)...)},
		{"5doses×1000", doses(5, 2, 1000, 2)},
		{"10doses×500", doses(10, 2, 500, 2)},
		{"18doses×278", doses(18, 2, 278, 2)},
		{"2×2×200", factors(2, 200, 2)},
		{"quadratic×160", doses(5, 3, 160, 2)},
		{"3classes,2values×1500", column(1500, 3, 1, 2)},
		{"3classes,3values×1667", column(1667, 3, 1, 2, 3)},
		{"4classes,2values×400", column(400, 4, 1, 2)},
	})
}

func BenchmarkPlay(b *testing.B) {
	for _, c := range []namedTable{
		{"1row×20000", column(20000, 2, 1)},
		{"3classes,1row×5000", column(5000, 3, 1)},
		{"5doses×60", doses(5, 2, 60, 2)},
		{"18real", scattered(18, 3, 6, 1, 2)},
	} {
		random, rows := rand.New(rand.NewPCG(8, 8)), slices.Repeat(c.Features, int(c.Counts[0]))
		labels := make([]int, len(rows))
		for i := range labels {
			labels[i] = random.IntN(c.Classes)
		}
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Play(b.Context(), rows, labels, c.Classes, compute.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
