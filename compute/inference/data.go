package inference

import (
	"gonum.org/v1/gonum/stat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
)

// data is a table encoded for a fit. Its columns are the matrix's features with the
// reference levels last, so that those are the ones found to be aliased.
type data struct {
	// Labelled holds the distinct rows that have labels.
	hindsight.Labelled
	table  *table.Table
	matrix *encode.Matrix
	// featureOf gives each column's place in the matrix's Features.
	featureOf []int
	// unlabelled holds the rows to forecast.
	unlabelled [][]float64
	// fittedRows gives the distinct row of each labelled one, if their probabilities are wanted.
	fittedRows []int32

	rounds int64
	// entropy is that of any soft labels, and nullLoss the intercept's loss less that.
	entropy, nullLoss float64
}

func newData(t *table.Table, request Request) (*data, error) {
	if !t.Options().NeedLabels {
		return nil, compute.Inputf("a fit needs labels: read the table with NeedLabels")
	}
	matrix, err := encode.NewMatrix(t, request.Terms)
	if err != nil {
		return nil, err
	}
	d := &data{table: t, matrix: matrix}
	if d.Labelled, d.featureOf, err = hindsight.FromMatrix(matrix); err != nil {
		return nil, err
	}
	if !request.SkipForecasts {
		d.unlabelled = matrix.Unlabelled
	}
	if request.Fitted {
		if err := d.listFitted(); err != nil {
			return nil, err
		}
	}
	return d, d.addTotals()
}

// listFitted sets fittedRows. A row of tallies is two of the table's, but one of these.
func (d *data) listFitted() error {
	t, rowOf := d.table, d.matrix.RowOf
	for i, row := range rowOf {
		if t.Repeats(i) || !t.Label(i).Known() {
			continue
		}
		if i+1 < len(rowOf) && t.Repeats(i+1) {
			row = max(row, rowOf[i+1])
		}
		if row < 0 {
			return compute.Inputf("%s has a count of 0, so it has no fitted value: remove the row, or remove its label to have it forecast", t.Place(i))
		}
		d.fittedRows = append(d.fittedRows, row)
	}
	return nil
}

// addTotals sets the rounds, the entropy and the null loss, and refuses labels of one class.
func (d *data) addTotals() error {
	for _, count := range d.matrix.Counts {
		d.rounds += count
	}
	for i := 0; i < d.table.Len() && d.table.Soft(); i++ {
		d.entropy += float64(d.table.Count(i)) * stat.Entropy(d.table.Label(i).Soft)
	}
	loss, classes := d.BaseRateLoss()
	if classes < 2 {
		return compute.Inputf("every labelled row has the same class, so there is nothing to tell apart: add rows of another class, or check that label names the right column")
	}
	d.nullLoss = max(loss-d.entropy, 0)
	return nil
}

// bytes estimates the memory of the matrix, the fit and its answer.
func (d *data) bytes(request Request) int64 {
	forecasts := len(d.unlabelled) + len(d.fittedRows)
	bytes := d.CoordinateBytes() + 8*int64(len(d.Rows)+len(d.Masses)+2*d.Len()+2*len(d.unlabelled)*d.Dimension+forecasts*(d.Classes+3))
	if request.A != 0 {
		bytes += maxDrawBytes
	}
	return bytes
}

// feature describes a column.
func (d *data) feature(column int) encode.Feature { return d.matrix.Features[d.featureOf[column]] }

// termName names the term that a column belongs to.
func (d *data) termName(column int) string {
	if term := d.feature(column).Term; term >= 0 {
		return d.matrix.Terms[term].String()
	}
	return d.feature(column).Name
}

// blankWeights returns a named weight for each feature. Those of the marked columns are complete, and zero.
func (d *data) blankWeights(zero []bool) []Weight {
	weights := make([]Weight, d.Dimension)
	for column, at := range d.featureOf {
		feature := d.feature(column)
		if weights[at].Name = feature.Name; zero[column] {
			weights[at].Value, weights[at].Reference, weights[at].Aliased = make([]float64, d.Classes-1), feature.Reference, !feature.Reference
		}
	}
	return weights
}

// placeOfUnlabelled names one of the rows to forecast, for a message.
func (d *data) placeOfUnlabelled(index int) string {
	for i := range d.table.Len() {
		if !d.table.Label(i).Known() {
			if index--; index < 0 {
				return d.table.Place(i)
			}
		}
	}
	return "a row"
}
