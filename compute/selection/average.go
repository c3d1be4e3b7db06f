package selection

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/budget"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// negligibleShare is the posterior probability below which a model or a scale is left out of a forecast.
	negligibleShare = 1e-4
	// listedInclusion is the probability above which a higher term is listed even
	// if no model with it was fitted.
	listedInclusion = 0.01
	// No model is true, and then posterior probabilities pick one too soon. So
	// forecasts weigh the searched models by modelPower of theirs, and the dense
	// model against them all by densePower of its odds.
	modelPower, densePower = 0.5, 0.1
	// denseTimeShare is the most of the averaging's time that the dense model may take.
	denseTimeShare = 0.8
)

// sharesOf returns the posterior probabilities of some models, raised to a power and rescaled.
func sharesOf(nodes []*node, power float64) []float64 {
	shares := make([]float64, len(nodes))
	for i, v := range nodes {
		shares[i] = -power * v.length
	}
	logspace.Shares(shares)
	return shares
}

// inclusion returns the posterior probability of every column, and of each higher
// term that was fitted or is probable, the most probable first.
func (r *ranker) inclusion(nodes []*node) []Inclusion {
	probabilities, listed := map[*term]float64{}, map[*term]bool{}
	for _, t := range r.mains {
		probabilities[t], listed[t] = 0, t.tooLarge == nil
	}
	for i, share := range sharesOf(nodes, 1) {
		for _, t := range nodes[i].model {
			probabilities[t] += share
			listed[t] = listed[t] || nodes[i].posterior != nil || r.request.Code == NML || probabilities[t] > listedInclusion
		}
	}
	var terms model
	for t, ok := range listed {
		if probabilities[t] = math.Round(probabilities[t]*1e12) / 1e12; ok { // so that certain terms tie at 1
			terms = append(terms, t)
		}
	}
	slices.SortFunc(terms, func(a, b *term) int { return cmp.Or(cmp.Compare(probabilities[b], probabilities[a]), byOrder(a, b)) })
	inclusion := make([]Inclusion, len(terms))
	for i, t := range terms {
		inclusion[i] = Inclusion{t.String(), probabilities[t]}
	}
	return inclusion
}

// forecast averages the models' forecasts for the rows without a label. Each
// model forecasts from its posterior mode at each scale.
func (r *ranker) forecast(ctx context.Context, nodes []*node) ([][]float64, error) {
	if r.frame.Unlabelled == 0 {
		return nil, nil
	}
	nodes, shares, err := r.forecastWeights(ctx, nodes)
	if err != nil {
		return nil, err
	}
	rows, classes := r.frame.Unlabelled, r.classes()
	sums := make([]float64, rows*classes)
	for i, v := range nodes {
		if shares[i] < negligibleShare {
			continue
		}
		if err := cmp.Or(ctx.Err(), r.build(v.model)); err != nil {
			return nil, err
		}
		columns := rowsOf(r.columns(v.model), r.frame.Rows, r.frame.Rows+rows)
		scaleShares, _ := v.posterior.shares()
		for j, c := range v.posterior {
			if share := shares[i] * scaleShares[j]; share >= negligibleShare || j == 0 {
				for class, p := range softmax.Probabilities(columns, c.mode, rows, classes) {
					vec.Axpy(sums[class*rows:][:rows], share, p)
				}
			}
		}
	}
	byRow := vec.Zeros(rows, classes)
	vec.Transpose(byRow, vec.Dense(sums, classes, rows))
	forecasts := slices.Collect(slices.Chunk(byRow.Data, classes))
	for i, forecast := range forecasts {
		total := vec.Sum(forecast)
		if !(total > 0) {
			err := compute.Inputf("its values are too far from the labelled rows' to forecast: correct them")
			return nil, r.table.Blame(r.frame.Source(r.frame.Rows+i), err)
		}
		vec.Scale(forecast, 1/total, forecast)
	}
	return forecasts, nil
}

// forecastWeights returns the fitted models to average, with their weights.
func (r *ranker) forecastWeights(ctx context.Context, nodes []*node) ([]*node, []float64, error) {
	if r.request.Code == NML {
		// The weights are that code's, and only the forecasts are the mixture's.
		shares := sharesOf(nodes, 1)
		_, err := r.fitAll(ctx, nodes)
		for i, v := range nodes {
			if v.posterior == nil && shares[i] >= negligibleShare {
				return nil, nil, cmp.Or(err, r.checkSize(v.model))
			}
		}
		return nodes, shares, nil
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(v *node) bool { return v.posterior == nil })
	if len(r.request.Candidates) > 0 {
		return nodes, sharesOf(nodes, 1), nil
	}
	limited, cancel := budget.Share(ctx, denseTimeShare)
	defer cancel()
	dense, err := r.dense(limited)
	shares := sharesOf(nodes, modelPower)
	if err != nil {
		return nodes, shares, r.remarkOn("the forecasts leave out the model with every column", err)
	}
	searched := math.Inf(-1)
	for _, v := range nodes {
		searched = logspace.Add(searched, -v.length)
	}
	denseShare := 1 / (1 + math.Exp(densePower*(searched+dense.length)))
	vec.Scale(shares, 1-denseShare, shares)
	return append(nodes, dense), append(shares, denseShare), nil
}
