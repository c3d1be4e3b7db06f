package softmax

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute/internal/linalg"
)

func normals(random *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = random.NormFloat64()
	}
	return x
}

func randomModel(random *rand.Rand, cells, dimension, classes int) Model {
	counts := make([]int64, cells)
	for cell := range counts {
		counts[cell] = 1 + random.Int64N(5)
	}
	return NewModel(mat.NewDense(cells, dimension, normals(random, cells*dimension)), counts, classes)
}

func oneLane(x []float64, lane, lanes int) (entries []float64) {
	for ; lane < len(x); lane += lanes {
		entries = append(entries, x[lane])
	}
	return entries
}

// byDefinition evaluates one weight vector with scalar arithmetic.
func byDefinition(m Model, weights []float64) (logPartition float64, mean []float64, fisher *mat.SymDense) {
	mean, fisher = make([]float64, len(weights)), mat.NewSymDense(len(weights), nil)
	for cell, count := range m.Counts {
		row, logits := m.Row(cell), make([]float64, m.Classes)
		for class := 1; class < m.Classes; class++ {
			logits[class] = floats.Dot(row, weights[(class-1)*m.Dimension:][:m.Dimension])
		}
		logSum := floats.LogSumExp(logits)
		logPartition += count * logSum
		for p := range weights {
			share := math.Exp(logits[1+p/m.Dimension] - logSum)
			mean[p] += count * share * row[p%m.Dimension]
			for q := range p + 1 {
				covariance := -share * math.Exp(logits[1+q/m.Dimension]-logSum)
				if p/m.Dimension == q/m.Dimension {
					covariance += share
				}
				fisher.SetSym(p, q, fisher.At(p, q)+count*covariance*row[p%m.Dimension]*row[q%m.Dimension])
			}
		}
	}
	return logPartition, mean, fisher
}

func TestEvaluateAndCholeskyMatchTheDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 60 {
		m := randomModel(random, 8+random.IntN(90), 1+random.IntN(4), 2+random.IntN(3))
		batch, size := NewBatch(m), m.Parameters()
		for _, lanes := range []int{1, 1 + random.IntN(70)} {
			weights, solved, logDets := normals(random, size*lanes), normals(random, size*lanes), make([]float64, lanes)
			lane := random.IntN(lanes)
			logPartition, mean, fisher := byDefinition(m, oneLane(weights, lane, lanes))
			for _, steps := range []Steps{LogPartition, LogPartition | Mean | Fisher} {
				batch.Evaluate(weights, steps)
				if got := batch.LogPartition[lane]; !scalar.EqualWithinRel(got, logPartition, 1e-13) {
					t.Fatalf("log partition %v, want %v", got, logPartition)
				}
			}
			if got := oneLane(batch.Mean, lane, lanes); !floats.EqualApprox(got, mean, 1e-12) {
				t.Fatalf("mean %v, want %v", got, mean)
			}

			var want mat.VecDense
			if err := want.SolveVec(fisher, mat.NewVecDense(size, oneLane(solved, lane, lanes))); err != nil {
				t.Fatal(err)
			}
			var factor linalg.Cholesky
			factor.Factor(batch.Fisher, size)
			factor.Forward(solved)
			factor.Backward(solved)
			factor.LogDet(logDets)
			if got := oneLane(solved, lane, lanes); !floats.EqualApprox(got, want.RawVector().Data, 1e-9) {
				t.Fatalf("solution %v, want %v", got, want.RawVector().Data)
			}
			if logDet, _ := mat.LogDet(fisher); math.Abs(logDets[lane]-logDet) > 1e-9 {
				t.Fatalf("log det %v, want %v", logDets[lane], logDet)
			}
		}
	}
}

func TestNormaliseKeepsSmallProbabilities(t *testing.T) {
	logits, logSums := []float64{1000, math.Inf(-1), 400}, []float64{0}
	Normalise(logits, logSums, []float64{0})
	if logSums[0] != 1000 || logits[0] != 1 || logits[1] != 0 || !scalar.EqualWithinRel(logits[2], math.Exp(-600), 1e-15) {
		t.Fatalf("probabilities %v with log sum %v", logits, logSums)
	}
}
