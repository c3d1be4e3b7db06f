package selection

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/budget"
	"github.com/regretd/regretd/compute/internal/linalg"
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
func sharesOf(visits []*visit, power float64) []float64 {
	shares := make([]float64, len(visits))
	for i, v := range visits {
		shares[i] = -power * v.length
	}
	logspace.Shares(shares)
	return shares
}

// inclusion returns the posterior probability of every column, and of each higher
// term that was tried in earnest, the most probable first.
func (r *ranker) inclusion(visits []*visit) []Inclusion {
	probabilities, listed := map[*term]float64{}, map[*term]bool{}
	for _, t := range r.mains {
		probabilities[t], listed[t] = 0, t.tooLarge == nil
	}
	for i, share := range sharesOf(visits, 1) {
		for _, t := range visits[i].model {
			probabilities[t] += share
			listed[t] = listed[t] || visits[i].posterior != nil || r.request.Code == NML || probabilities[t] > listedInclusion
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
func (r *ranker) forecast(ctx context.Context, visits []*visit) ([][]float64, error) {
	if r.frame.Unlabelled == 0 {
		return nil, nil
	}
	visits, shares, err := r.forecasters(ctx, visits)
	if err != nil {
		return nil, err
	}
	rows, classes := r.frame.Unlabelled, r.classes()
	sums := make([]float64, rows*classes)
	for i, v := range visits {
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

// forecasters returns the fitted models to average, with their weights.
func (r *ranker) forecasters(ctx context.Context, visits []*visit) ([]*visit, []float64, error) {
	if r.request.Code == NML {
		// The weights are that code's, and only the forecasts are the mixture's.
		shares := sharesOf(visits, 1)
		_, err := r.fitAll(ctx, visits)
		for i, v := range visits {
			if v.posterior == nil && shares[i] >= negligibleShare {
				return nil, nil, cmp.Or(err, r.checkSize(v.model))
			}
		}
		return visits, shares, nil
	}
	visits = slices.DeleteFunc(slices.Clone(visits), func(v *visit) bool { return v.posterior == nil })
	if len(r.request.Candidates) > 0 {
		return visits, sharesOf(visits, 1), nil
	}
	limited, cancel := budget.Share(ctx, denseTimeShare)
	defer cancel()
	dense, err := r.dense(limited)
	shares := sharesOf(visits, modelPower)
	if err != nil {
		return visits, shares, r.excuse("the forecasts leave out the model with every column", err)
	}
	searched := math.Inf(-1)
	for _, v := range visits {
		searched = logspace.Add(searched, -v.length)
	}
	denseShare := 1 / (1 + math.Exp(densePower*(searched+dense.length)))
	vec.Scale(shares, 1-denseShare, shares)
	return append(visits, dense), append(shares, denseShare), nil
}

// dense fits the model with every column, which wins where many have small
// effects. Each number also enters by its rank, which lets its effect bend and
// tames its outliers.
func (r *ranker) dense(ctx context.Context) (*visit, error) {
	m := r.kept.with(r.free...)
	curved := slices.DeleteFunc(slices.Clone(m), func(t *term) bool { return !t.curved || r.request.MainEffects })
	width, cells := min(m.width()+len(curved), r.frame.Rows), (m.width()+len(curved))*(r.frame.Rows+r.frame.Unlabelled)
	switch {
	case r.parameters(width) > MaxParameters || cells > maxMainCells:
		return nil, compute.Limitf("it is too large, with %d parameters", r.parameters(width))
	case max(r.work(width), float64(cells*width)/2) > r.fullWork():
		return nil, compute.Limitf("its %d parameters would take too long; raise timeout", r.parameters(width))
	}
	if err := r.build(m); err != nil {
		return nil, err
	}
	ranks := make([][]float64, len(curved))
	err := r.each(ctx, len(curved), min(100*float64(r.frame.Rows), chunkWork), func(w *worker, i int, _ compute.Options) error {
		ranks[i] = w.ranks(curved[i].features[0])
		return nil
	})
	if err != nil {
		return nil, err
	}
	features := append(r.columns(m)[len(r.intercept):], ranks...)
	if len(features) > r.frame.Rows {
		features = r.rowSpace(features)
	}
	v := &visit{model: model{{width: len(features), features: features}}, start: component{scale: firstScale}}
	_, err = r.fitAll(ctx, []*visit{v})
	return v, err
}

// A rowValue is a feature's value on one row.
type rowValue struct {
	value float64
	row   int
}

// ranks returns a feature's standardised mid-ranks among the labelled rounds.
func (w *worker) ranks(feature []float64) []float64 {
	w.sorted = slices.Grow(w.sorted[:0], len(feature))
	s, sorted, ranks := w.space, w.sorted[:len(feature)], make([]float64, len(feature))
	for row, value := range feature {
		sorted[row] = rowValue{value, row}
	}
	slices.SortFunc(sorted, func(a, b rowValue) int { return cmp.Compare(a.value, b.value) })
	below := 0.0
	for start, end := 0, 0; start < len(sorted); start = end {
		tied := 0.0
		for ; end < len(sorted) && cmp.Compare(sorted[end].value, sorted[start].value) == 0; end++ {
			if row := sorted[end].row; row < len(s.rounds) {
				tied += s.rounds[row]
			}
		}
		for _, e := range sorted[start:end] {
			ranks[e.row] = below + tied/2
		}
		below += tied
	}
	s.project(ranks, s.intercept)
	s.normalise([][]float64{ranks})
	return ranks
}

// rowSpace rotates more features than rows into one for each labelled row: the
// Cholesky factor of the rows' inner products. The prior is alike in every
// direction, so the evidence and the forecasts do not change.
func (s *space) rowSpace(features [][]float64) [][]float64 {
	rows, all := s.frame.Rows, s.frame.Rows+s.frame.Unlabelled
	byRow := vec.Zeros(all, len(features))
	for j, feature := range features {
		for i, value := range feature {
			byRow.Row(i)[j] = value
		}
	}
	labelled := slices.Collect(slices.Chunk(byRow.Data[:rows*len(features)], len(features)))
	gram := make([]float64, linalg.Triangle(rows))
	vec.AddGram(gram, labelled, labelled)
	for i := range rows {
		gram[linalg.Packed(i, i)] += 1e-8 * float64(len(features)) // centred rows are dependent
	}
	var cholesky linalg.Cholesky
	cholesky.Factor(gram, rows)
	rotated, products := vec.Zeros(rows, all), make([]float64, rows)
	for i := range all {
		for j, row := range labelled {
			products[j] = vec.Dot(row, byRow.Row(i))
		}
		cholesky.Forward(products)
		for j, value := range products {
			rotated.Row(j)[i] = value
		}
	}
	return slices.Collect(slices.Chunk(rotated.Data, all))
}
