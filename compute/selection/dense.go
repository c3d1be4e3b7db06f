package selection

import (
	"cmp"
	"context"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
)

// dense fits the model with every column, which wins where many have small
// effects. Each number also enters by its rank, which lets its effect bend and
// tames its outliers.
func (r *ranker) dense(ctx context.Context) (*node, error) {
	m := r.kept.with(r.free...)
	continuous := slices.DeleteFunc(slices.Clone(m), func(t *term) bool { return !t.continuous || r.request.MainEffects })
	width, cells := min(m.width()+len(continuous), r.frame.Rows), (m.width()+len(continuous))*(r.frame.Rows+r.frame.Unlabelled)
	switch {
	case r.parameters(width) > MaxParameters || cells > maxMainCells:
		return nil, compute.Limitf("it is too large, with %d parameters", r.parameters(width))
	case max(r.work(width), float64(cells*width)/2) > r.fullWork():
		return nil, compute.Limitf("its %d parameters would take too long; raise timeout", r.parameters(width))
	}
	if err := r.build(m); err != nil {
		return nil, err
	}
	ranks := make([][]float64, len(continuous))
	for i := range ranks {
		ranks[i] = r.newFeature()
	}
	err := r.each(ctx, len(continuous), min(100*float64(r.frame.Rows), chunkWork), func(w *worker, i int, _ compute.Options) error {
		w.setRanks(ranks[i], continuous[i].features[0])
		return nil
	})
	if err != nil {
		return nil, err
	}
	features := slices.Concat(r.columns(m)[len(r.intercept):], ranks)
	if len(features) > r.frame.Rows {
		features = r.rowSpace(features)
	}
	v := &node{model: model{{width: len(features), features: features}}, start: component{scale: firstScale}}
	_, err = r.fitAll(ctx, []*node{v})
	return v, err
}

// A rowValue is a feature's value on one row.
type rowValue struct {
	value float64
	row   int
}

// setRanks sets ranks to a feature's standardised mid-ranks among the labelled rounds.
func (w *worker) setRanks(ranks, feature []float64) {
	w.sorted = slices.Grow(w.sorted[:0], len(feature))
	s, sorted := w.space, w.sorted[:len(feature)]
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
