package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/internal/budget"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
	"github.com/regretd/regretd/compute/table/formula"
)

const (
	// A fit is planned as fitSteps Newton steps, at operationsPerSecond, in fitTime of the time left.
	fitSteps, operationsPerSecond, fitTime = 20, 1e10, 0.8
	// A value is wild if it is this many times its column's usual size, and negligible
	// if it is this many times smaller.
	wildRatio = 1e6
	// maxNamed limits the names in one entry of Omitted.
	maxNamed = 5
)

// A Point is the audit of the first Rounds rounds, against the best weights for
// those rounds alone.
type Point struct {
	Rounds    int64      `json:"rounds"`
	Loss      float64    `json:"loss"`
	BestLoss  float64    `json:"best_loss"`
	Regret    float64    `json:"regret"`
	Penalised *Penalised `json:"penalised,omitempty"`
}

// History audits a forecaster's rounds, one in each row of t, and adds the regret over
// time. Each round's loss counts by its weight, or once if weights is nil.
//
// It answers whatever the rows hold, and by the deadline of ctx. To do so it may leave
// out columns, rounds with wild values, scores and points of the curve, and at worst
// it compares the forecasts with the base rate alone. Omitted lists each of these.
func History(ctx context.Context, t *table.Table, weights []float64, request Request, options compute.Options) (Result, error) {
	h := history{rounds: rounds{t, slices.Clone(weights)}, request: request, options: options}
	if err := h.check(request); err != nil {
		return Result{}, err
	}
	if !t.HasForecasts() {
		return Result{}, compute.Inputf("the regret over time needs forecasts: give one for each row")
	}
	result, err := h.compare(ctx)
	if err != nil {
		if err := h.omit(err, "the best weights, so the forecasts are compared with the base rate alone"); err != nil {
			return Result{}, err
		}
		result, h.prefix = h.againstBaseRate(), nil
	}
	result.Reduced = len(h.omitted) > 0
	if err = ctx.Err(); err == nil {
		err = result.addScores(ctx, h.rounds, options)
	}
	if err = h.omit(err, "some scores"); err == nil && h.prefix != nil {
		if err = h.addCurve(ctx, &result); err == nil {
			err = result.addGuarantees(ctx, h.prefix, request, options)
		}
	}
	result.Omitted = append(h.omitted, result.Omitted...)
	return result, err
}

// A history is the state of one call of History.
type history struct {
	rounds
	request Request
	options compute.Options
	prefix  *prefix
	omitted []string
}

// omit notes what a refusal or a deadline has left out. It passes on any other error.
func (h *history) omit(err error, what string) error {
	if err == nil {
		return nil
	}
	reason, err := reasonToOmit(err)
	h.omitted = append(h.omitted, what+": "+reason)
	return err
}

// compare judges all the rounds, on as many features as there is time for.
func (h *history) compare(ctx context.Context) (Result, error) {
	ctx, cancel := budget.Share(ctx, fitTime)
	defer cancel()
	width := h.affordableWidth(budget.Left(ctx))
	if width == 0 || ctx.Err() != nil {
		return Result{}, cmp.Or(ctx.Err(), hindsight.CheckSize(h.Len(), 1, h.Classes().Count), context.DeadlineExceeded)
	}
	matrix, err := encode.NewMatrix(h.Table, h.narrowestTerms(width))
	if err != nil {
		return Result{}, err
	}
	h.keepCommonFeatures(matrix, width)
	if h.prefix, err = newPrefix(h.rounds, matrix); err != nil {
		return Result{}, err
	}
	result, err := h.prefix.judge(ctx, h.Len(), h.request.A, h.options)
	if err != nil && !errors.Is(err, ctx.Err()) && h.removeWildValues() {
		return h.prefix.judge(ctx, h.Len(), h.request.A, h.options)
	}
	return result, err
}

// affordableWidth returns the most features that the rounds can be fitted on in the given time.
func (h *history) affordableWidth(seconds float64) (width int) {
	classes, rows := h.Classes().Count, float64(h.Len())
	for ; hindsight.CheckSize(h.Len(), width+1, classes) == nil && h.Len()*(width+1) <= table.MaxCells; width++ {
		size := float64((width + 1) * (classes - 1))
		if fitSteps*(rows*(size*size/2+50*size)+size*size*size) > operationsPerSecond*seconds {
			break
		}
	}
	return width
}

// narrowestTerms returns nil if the table has about width features or fewer. Otherwise
// it returns the terms with the fewest levels that come within width.
func (h *history) narrowestTerms(width int) []string {
	terms, err := h.ResolveTerms(nil)
	if err != nil || !h.Named() {
		return nil // The matrix will say what is wrong.
	}
	levels := func(term formula.Term) (product float64) {
		product = 1
		for _, factor := range term {
			if column, found := h.FindColumn(factor.Column); found {
				product *= float64(max(len(h.Levels(column)), 1))
			}
		}
		return product
	}
	terms = slices.SortedStableFunc(slices.Values(terms), func(a, b formula.Term) int { return cmp.Compare(levels(a), levels(b)) })
	kept, dropped, room := []string{}, []string{}, float64(width-1)
	for _, term := range terms {
		if room -= levels(term); room >= 0 {
			kept = append(kept, term.String())
		} else {
			dropped = append(dropped, term.String())
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	h.omitted = append(h.omitted, "from the best weights, "+list(dropped)+tooMany)
	return kept
}

const tooMany = ": there are too many weights to fit; a longer timeout or fewer rounds may allow more"

// keepCommonFeatures narrows a matrix to the features that are most often not zero.
func (h *history) keepCommonFeatures(m *encode.Matrix, width int) {
	if len(m.Features) <= width {
		return
	}
	rarity, order := make([]float64, len(m.Features)), make([]int, len(m.Features))
	for _, row := range m.Rows() {
		for j, x := range row {
			if x == 0 {
				rarity[j]++
			}
		}
	}
	floats.ArgsortStable(rarity, order)
	slices.Sort(order[:width])
	var dropped []string
	for _, j := range order[width:] {
		dropped = append(dropped, m.Features[j].Name)
	}
	values, features := mat.NewDense(len(m.Counts), width, nil), make([]encode.Feature, width)
	for to, from := range order[:width] {
		features[to] = m.Features[from]
	}
	for i, row := range m.Rows() {
		for to, from := range order[:width] {
			values.Set(i, to, row[from])
		}
	}
	m.Values, m.Features = values, features
	h.omitted = append(h.omitted, "from the best weights, "+list(dropped)+tooMany)
}

// removeWildValues leaves out the rounds that hold a wild value, and reads negligible
// values as 0. It reports whether there were any.
func (h *history) removeWildValues() (changed bool) {
	p, before := h.prefix, len(h.omitted)
	wild := make([]bool, p.all.Len())
	var wildIn, negligibleIn []string
	for column, j := range p.featureOf {
		feature, usual := p.features[j], usualSize(p.all, column)
		for i := range wild {
			switch x := &p.all.Row(i)[column]; {
			case math.Abs(*x)/wildRatio > usual:
				*x, wild[i], wildIn = 0, true, append(wildIn, feature.Name)
			case *x != 0 && math.Abs(*x) < usual/wildRatio:
				*x, negligibleIn = 0, append(negligibleIn, feature.Name)
			}
		}
	}
	if negligibleIn != nil {
		h.omitted = append(h.omitted, "values under a millionth of the usual size, which were read as 0, in "+list(slices.Compact(negligibleIn)))
	}
	if wildIn != nil {
		if h.weights == nil {
			h.weights = slices.Repeat([]float64{1}, h.Len())
			p.weights = h.weights
		}
		count := 0
		for i, row := range p.rowOf {
			if row >= 0 && wild[row] {
				h.weights[i] = 0
				count++
			}
		}
		h.omitted = append(h.omitted, fmt.Sprintf("%d of the rounds, for values over a million times the usual size in %s", count, list(slices.Compact(wildIn))))
	}
	return len(h.omitted) > before
}

// usualSize returns the 90th percentile of a column's sizes that are not zero.
func usualSize(rows hindsight.Labelled, column int) float64 {
	sizes := []float64{0}
	for i := range rows.Len() {
		if x := rows.Row(i)[column]; x != 0 {
			sizes = append(sizes, math.Abs(x))
		}
	}
	slices.Sort(sizes)
	return sizes[min(1+max(len(sizes)-2, 0)*9/10, len(sizes)-1)]
}

// list joins the first few names.
func list(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

// againstBaseRate compares the forecasts with the best constant one, which needs no fit.
func (h *history) againstBaseRate() Result {
	masses := make([]float64, h.Classes().Count)
	sum := h.add(h.Len(), func(int) []float64 { return masses })
	loss, classes := hindsight.Labelled{Classes: len(masses), Masses: masses}.BaseRateLoss()
	r := Result{Rounds: sum.rounds, Parameters: len(masses) - 1, Separated: classes < len(masses), Weights: []Weight{}, Loss: sum.loss}
	r.BestLoss, r.Regret = sum.against(loss)
	r.MinimaxOmitted = "the best weights were left out"
	return r
}

// horizons returns 1, 2, 5, 10, 20, … below rounds, and then rounds.
func horizons(rounds int64) (list []int64) {
	for power := int64(1); ; power *= 10 {
		for _, horizon := range []int64{power, 2 * power, 5 * power} {
			if horizon >= rounds {
				return append(list, rounds)
			}
			list = append(list, horizon)
		}
	}
}

// addCurve adds a point at each horizon. The last is the whole's.
func (h *history) addCurve(ctx context.Context, whole *Result) error {
	add := func(r Result) {
		if last := len(whole.Curve) - 1; last >= 0 && whole.Curve[last].Rounds == r.Rounds {
			whole.Curve = whole.Curve[:last]
		}
		if r.Penalised != nil {
			r.Penalised = new(*r.Penalised) // The whole's has yet to get its guarantee.
		}
		if r.Rounds > 0 {
			whole.Curve = append(whole.Curve, Point{r.Rounds, *r.Loss, r.BestLoss, *r.Regret, r.Penalised})
		}
	}
	var missed []string
	var first error
	stops := horizons(int64(h.Len()))
	for _, rows := range stops[:len(stops)-1] {
		r, err := Result{}, ctx.Err()
		if err == nil {
			r, err = h.prefix.judge(ctx, int(rows), h.request.A, h.options)
		}
		if err == nil {
			add(r)
		} else {
			missed, first = append(missed, fmt.Sprint(rows)), cmp.Or(first, err)
		}
	}
	add(*whole)
	return h.omit(first, "the curve after "+list(missed)+" rounds")
}
