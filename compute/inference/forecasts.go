package inference

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

// forecastRows is how many rows are forecast in one chunk.
const forecastRows = 256

// checkEstimable refuses a row to forecast that breaks a dependence among the
// columns of the labelled rows, since the labels then say nothing of its logit.
func (e *estimate) checkEstimable() error {
	const slack = 1e-6
	d, size := e.data, make([]float64, e.data.Dimension)
	for column, dependence := range e.Dependences {
		if dependence == nil {
			continue
		}
		for j, factor := range dependence {
			size[j] = math.Abs(factor)
		}
		for i, row := range d.unlabelled {
			if math.Abs(row[column]-vec.Dot(row, dependence)) > slack*vec.AbsDot(row, size) {
				return compute.Inputf("%s cannot be forecast: the labelled rows have no such combination of values, so they do not determine "+
					"what %s adds to it; drop that term, label a row like this one, or give a prior with a", d.placeOfUnlabelled(i), d.termName(column))
			}
		}
	}
	return nil
}

// forecast sets a model's Forecasts, and its Fitted if that is wanted, to the mean
// probabilities under some draws of the weights. The draws come in independent
// groups of one size, whose spread gives the error: the largest of any probability's.
func (d *data) forecast(ctx context.Context, m *Model, coordinates *hindsight.Coordinates, groups [][][]float64, options compute.Options) (float64, error) {
	var err error
	var worst, worstFitted float64
	if m.Forecasts, worst, err = d.probabilities(ctx, d.unlabelled, coordinates, groups, options); err != nil {
		return 0, err
	}
	for i, forecast := range m.Forecasts {
		if math.IsNaN(vec.Sum(forecast)) {
			return 0, compute.Limitf("%s cannot be forecast: its logit is past the range of floating point; correct its values", d.placeOfUnlabelled(i))
		}
	}
	if d.fittedRows == nil {
		return worst, nil
	}
	distinct, worstFitted, err := d.probabilities(ctx, d.matrix.Rows(), coordinates, groups, options)
	if err != nil {
		return 0, err
	}
	m.Fitted = make([][]float64, len(d.fittedRows))
	for i, row := range d.fittedRows {
		m.Fitted[i] = distinct[row]
	}
	return max(worst, worstFitted), nil
}

func (d *data) probabilities(ctx context.Context, rows [][]float64, coordinates *hindsight.Coordinates, groups [][][]float64, options compute.Options) ([][]float64, float64, error) {
	count, dimension := len(rows), len(coordinates.Columns)
	means, errs := make([]float64, count*d.Classes), make([]float64, 1+count/forecastRows)
	err := options.Exec().Run(ctx, (count+forecastRows-1)/forecastRows, func(_, chunk int) {
		start := chunk * forecastRows
		size, encoded := min(forecastRows, count-start), make([]float64, dimension)
		block := softmax.NewTable(size, dimension, 0)
		for i := range size {
			coordinates.Encode(encoded, rows[start+i])
			for j, x := range encoded {
				block.Columns[j][i] = x
			}
		}
		// Row g of sums is group g's, class after class.
		sums, logits, scratch := vec.Zeros(len(groups), size*d.Classes), make([]float64, size*d.Classes), make([]float64, 2*size)
		for g, draws := range groups {
			for _, weights := range draws {
				if ctx.Err() != nil {
					return
				}
				softmax.ColumnLogits(logits, block.Columns, weights, size)
				softmax.Normalise(logits, scratch[:size], scratch[size:])
				vec.Axpy(sums.Row(g), 1/float64(len(draws)), logits)
			}
		}
		byGroup := make([]float64, len(groups))
		for at := range sums.Cols {
			for g := range byGroup {
				byGroup[g] = sums.Row(g)[at]
			}
			means[(start+at%size)*d.Classes+at/size] = vec.Sum(byGroup) / float64(len(groups))
			errs[chunk] = max(errs[chunk], errorOfMean(byGroup))
		}
	})
	if err == nil {
		err = ctx.Err()
	}
	return slices.AppendSeq(make([][]float64, 0, count), slices.Chunk(means, d.Classes)), slices.Max(errs), err
}

// studentLimit is the 99% point for the mean of the chains. The 97.5% point would cover
// less than 95%, because the sampling stops when the error first looks small.
var studentLimit = distuv.StudentsT{Sigma: 1, Nu: chains - 1}.Quantile(0.99)

// errorOfMean returns a 95% bound on the error of the mean of one value from each chain.
func errorOfMean(values []float64) float64 {
	if len(values) == 1 {
		return 0
	}
	return studentLimit * stat.StdDev(values, nil) / math.Sqrt(float64(len(values)))
}
