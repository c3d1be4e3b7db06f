package audit

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/table/encode"
)

// A prefix is a table's first rows, encoded for a fit.
type prefix struct {
	rounds
	// all holds the distinct rows of the whole table, in order of appearance, with the
	// masses of the prefix. rowOf gives the one that each of the table's went to.
	all   hindsight.Labelled
	rowOf []int32
	// featureOf gives the place in features of each column of all.
	features  []encode.Feature
	featureOf []int
}

// newPrefix takes over the memory of the matrix's Values and Masses.
func newPrefix(r rounds, matrix *encode.Matrix) (*prefix, error) {
	all, featureOf, err := hindsight.FromMatrix(matrix)
	return &prefix{r, all, matrix.RowOf, matrix.Features, featureOf}, err
}

// totals describe a table's first rows.
type totals struct {
	rounds int64
	// loss is the forecasts', or nil, and entropy the labels'.
	loss    *float64
	entropy float64
}

// add sums the first rows, and adds each one's masses to the slice that place gives for it.
func (r rounds) add(rows int, place func(row int) []float64) (sum totals) {
	if r.HasForecasts() {
		sum.loss = new(0.0)
	}
	for i := range rows {
		count, weight := r.at(i)
		if count == 0 {
			continue
		}
		label, masses := r.Label(i), place(i)
		for class := range masses {
			masses[class] += weight * label.Mass(class)
		}
		sum.rounds, sum.entropy = sum.rounds+count, sum.entropy+weight*stat.Entropy(label.Soft)
		if sum.loss != nil {
			*sum.loss += weight * label.Loss(r.Forecast(i))
		}
	}
	return sum
}

// against turns a comparator's log loss into its Kullback-Leibler loss, and returns
// the forecasts' regret against that, if there are forecasts.
func (t totals) against(logLoss float64) (best float64, regret *float64) {
	if best = max(logLoss-t.entropy, 0); t.loss != nil {
		regret = new(*t.loss - best)
	}
	return best, regret
}

// take makes the prefix the given number of rows, and returns their distinct ones.
func (p *prefix) take(rows int) (seen hindsight.Labelled, sum totals) {
	seen, distinct := p.all, 0
	clear(seen.Masses)
	sum = p.add(rows, func(row int) []float64 {
		distinct = max(distinct, int(p.rowOf[row])+1)
		return seen.MassesOf(int(p.rowOf[row]))
	})
	seen.Rows, seen.Masses = seen.Rows[:distinct*seen.Dimension], seen.Masses[:distinct*seen.Classes]
	return seen, sum
}

// judge compares the forecasts of the first rows with the best weights for those
// rows, and with the best penalised ones unless a is 0.
func (p *prefix) judge(ctx context.Context, rows int, a float64, options compute.Options) (Result, error) {
	seen, sum := p.take(rows)
	fit, err := hindsight.Best(ctx, options.Exec(), seen, 0)
	if err != nil {
		return Result{}, err
	}
	r := Result{Rounds: sum.rounds, Separated: fit.Separated, Loss: sum.loss}
	r.BestLoss, r.Regret = sum.against(fit.Loss)
	if r.Weights, r.Parameters = p.nameWeights(fit); a == 0 {
		return r, nil
	}
	if fit, err = hindsight.Best(ctx, options.Exec(), seen, a); err != nil {
		return Result{}, err
	}
	r.Penalised = &Penalised{A: a}
	r.Penalised.BestLoss, r.Penalised.Regret = sum.against(fit.Loss)
	r.Penalised.Bounds, err = tableBounds(ctx, seen, a, options)
	return r, err
}

// nameWeights returns a fit's weights in the order of the features, and how many
// are not aliased.
func (p *prefix) nameWeights(fit hindsight.Fit) (weights []Weight, parameters int) {
	weights = make([]Weight, len(p.features))
	for column, j := range p.featureOf {
		feature, aliased := p.features[j], fit.Aliased[column]
		weight := Weight{Name: feature.Name, Reference: aliased && feature.Reference, Aliased: aliased && !feature.Reference}
		for at := column; at < len(fit.Weights); at += p.all.Dimension {
			weight.Value = append(weight.Value, fit.Weights[at])
			weight.Unbounded = append(weight.Unbounded, fit.Separated && fit.Unbounded[at])
		}
		if !slices.Contains(weight.Unbounded, true) {
			weight.Unbounded = nil
		}
		if weights[j] = weight; !aliased {
			parameters += p.all.Classes - 1
		}
	}
	return weights, parameters
}
