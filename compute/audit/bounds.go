package audit

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/internal/vec"
)

// Bounds are three upper bounds, in rising order, on the regret of the mixture
// B_a against the best penalised weights. They hold for any outcomes on rows X of
// n columns, with m classes.
type Bounds struct {
	// Tight is (m−1)/2 · ln det(I + XᵀX/4a).
	Tight float64 `json:"tight"`
	// LogDet is Theorem 2's first: (m−1)/2 · ln det(2I + XᵀX/4a) + n/2 · ln(2m−1).
	LogDet float64 `json:"log_det"`
	// Trace is its second: n(m−1)/2 · ln(2 + tr XᵀX/4an) + n/2 · ln(2m−1).
	Trace float64 `json:"trace"`
}

// boundsOf takes ln det(I + M), ln det(2I + M) and ln tr M, for M = XᵀX/4a.
func boundsOf(logDetPlusOne, logDetPlusTwo, logTrace float64, dimension, classes int) Bounds {
	n, half := float64(dimension), float64(classes-1)/2
	constant := n / 2 * math.Log(float64(2*classes-1))
	return Bounds{
		Tight:  half * logDetPlusOne,
		LogDet: half*logDetPlusTwo + constant,
		Trace:  half*n*logspace.Add(math.Ln2, logTrace-math.Log(n)) + constant,
	}
}

// tableBounds works from a factor of X with scaled columns, since XᵀX would lose
// the I beside large columns, or overflow.
func tableBounds(ctx context.Context, rows hindsight.Labelled, a float64, options compute.Options) (Bounds, error) {
	root := math.Sqrt(4 * a)
	units := make([]float64, rows.Dimension)
	for i := range rows.Len() {
		for j, value := range rows.Row(i) {
			units[j] = max(units[j], math.Abs(value))
		}
	}
	for j, largest := range units {
		units[j] = linalg.Unit(max(largest, root))
	}
	factor, err := linalg.QROf(ctx, options.Exec(), rows.Len(), rows.Dimension, func(i int, row []float64) {
		vec.Mul(row, rows.Row(i), units)
		vec.Scale(row, math.Sqrt(vec.Sum(rows.MassesOf(i))), row)
	})
	if err != nil {
		return Bounds{}, err
	}
	// logSquare takes a squared length in the factor to one in X/√4a.
	logSquare := func(square float64, j int) float64 { return math.Log(square) - 2*(math.Log(units[j])+math.Log(root)) }
	squares := make([]float64, rows.Dimension)
	for j := range rows.Dimension {
		vec.MulAdd(squares, factor.Row(j), factor.Row(j))
	}
	for j, square := range squares {
		squares[j] = logSquare(square, j)
	}
	addIdentity := func() (logDet float64) {
		identity := linalg.NewQR(rows.Dimension)
		for j, unit := range units {
			identity.Row(j)[j] = root * unit
		}
		factor.Merge(identity)
		for j := range units {
			logDet += max(logSquare(factor.Row(j)[j]*factor.Row(j)[j], j), 0)
		}
		return logDet
	}
	plusOne := addIdentity()
	return boundsOf(plusOne, addIdentity(), floats.LogSumExp(squares), rows.Dimension, rows.Classes), nil
}

// cycleBounds returns the bounds for rows that cycle through the unit vectors.
func cycleBounds(rounds int64, dimension, classes int, a float64) Bounds {
	var plusOne, plusTwo float64
	for cell := range dimension {
		visits := float64((rounds + int64(dimension-1-cell)) / int64(dimension))
		plusOne += math.Log1p(visits / (4 * a))
		plusTwo += math.Log(2 + visits/(4*a))
	}
	return boundsOf(plusOne, plusTwo, math.Log(float64(rounds)/(4*a)), dimension, classes)
}
