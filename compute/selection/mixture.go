package selection

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/budget"
	"github.com/regretd/regretd/compute/minimax"
	"github.com/regretd/regretd/compute/softmax"
	"github.com/regretd/regretd/compute/table/encode"
)

const (
	// fittingShare is the most of the ranking's time that goes to finding and fitting models.
	fittingShare = 0.6
	// Unless the request names a tolerance, sampling the evidence of the kth best
	// model stops after 1/k of the greater of sampleWork multiplications and
	// the work of sampleSteps Newton steps.
	sampleWork, sampleSteps = 5e7, 2
	// separatedSteps is about how many Newton steps a separated model takes.
	separatedSteps = 30
	// maxBatches bounds the draws of one round, and maxPairs those of all.
	maxBatches, maxPairs = 16, 1 << 20
)

// rankByMixture ranks the given candidates, or those that a search finds, by the mixture code.
func (r *ranker) rankByMixture(ctx context.Context) (found findings, err error) {
	if classes := slices.DeleteFunc(slices.Clone(r.frame.Masses), func(m []float64) bool { return slices.Max(m) == 0 }); len(classes) < 2 {
		return found, compute.Inputf("every label has the same class, so there is nothing to explain: send rows of at least two classes")
	}
	fitting, cancel := budget.Share(ctx, fittingShare)
	defer cancel()
	var finalists []*node
	if len(r.request.Candidates) > 0 {
		finalists, err = r.fitCandidates(fitting)
		found.averaged = finalists
	} else {
		finalists, found, err = r.search(fitting)
	}
	if err != nil {
		return found, err
	}
	r.options.Report(searchProgress)
	if finalists, err = r.addEntries(ctx, finalists, found.search != nil); err != nil {
		return found, err
	}
	if err := r.sampleEvidence(ctx, finalists); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return found, err
	}
	for _, v := range finalists {
		found.entries = append(found.entries, v.entry)
	}
	slices.SortStableFunc(found.entries, byEntry)
	return found, nil
}

func (r *ranker) fitCandidates(ctx context.Context) ([]*node, error) {
	var nodes []*node
	for _, terms := range r.request.Candidates {
		m, err := r.modelOf(terms)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, &node{model: m, given: terms, start: component{scale: firstScale}})
	}
	fitted, err := r.fitAll(ctx, nodes)
	for _, v := range nodes {
		if v.posterior == nil && err != nil {
			if err := r.skip(v.given, err, 0); err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(fitted, byLength)
	return fitted, nil
}

// addEntries gives fitted models their entries, and returns those that got one. An
// entry needs the best loss in hindsight, from which the regret is measured.
func (r *ranker) addEntries(ctx context.Context, nodes []*node, searched bool) ([]*node, error) {
	// Most models have a finite maximum, close to their mode.
	err := r.eachModel(ctx, nodes, func(w *worker, v *node, options compute.Options) error {
		regression := softmax.Regression{Table: r.labelled(v.model), Start: v.posterior[0].mode, Tolerance: lossError / 10}
		if slices.ContainsFunc(regression.Columns, r.isZero) {
			return nil
		}
		top, err := w.solver.Maximise(ctx, regression, options)
		if err == nil && top.Interior && len(top.Weights) > 0 {
			v.entry = r.newEntry(v.names(), len(top.Weights), -top.Value, false)
		}
		return err
	})
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, err
	}
	// The others are separated or aliased, and take many more steps. So a search's
	// ranking ends when they have had their share.
	var entered []*node
	var work float64
	for _, v := range nodes {
		if v.entry == nil {
			if work += separatedSteps * r.work(v.model.width()); searched && work > breadthWork && len(entered) >= leastRanked {
				break
			}
			var matrix *encode.Matrix
			if matrix, err = r.matrix(ctx, v.names()); err == nil {
				v.entry, err = r.hindsightEntry(ctx, v.names(), matrix)
			}
			if err != nil {
				if err := r.skip(v.names(), err, v.length-laplaceError(v)); err != nil {
					return nil, err
				}
				continue
			}
		}
		if entered = append(entered, v); searched {
			v.entry.SearchCost = r.searchCost(v.model)
		}
		v.entry.setRegret(compute.Estimate{Value: v.length - v.entry.SearchCost - v.entry.Loss, Error: laplaceError(v)}, Laplace, false)
	}
	return entered, nil
}

// laplaceError is a generous allowance for the error of Laplace's approximation,
// for when there is no time to measure it.
func laplaceError(v *node) float64 { return 0.15 * float64(1+len(v.posterior[0].mode)) }

func (r *ranker) matrix(ctx context.Context, terms []string) (*encode.Matrix, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return encode.NewMatrix(r.table, terms)
}

// sampleEvidence replaces the entries' Laplace approximations by importance
// sampling. Each round about doubles the draws of every entry that needs more.
func (r *ranker) sampleEvidence(ctx context.Context, nodes []*node) error {
	tolerance := cmp.Or(r.request.Tolerance, DefaultTolerance)
	for pending := slices.Clone(nodes); len(pending) > 0; {
		err := r.eachModel(ctx, pending, func(w *worker, v *node, options compute.Options) (err error) {
			if v.sampler == nil {
				if v.sampler, err = w.newSampler(ctx, v, r.options.Seed, options); err != nil {
					return err
				}
			}
			if err := w.draw(ctx, v.sampler, min(max(len(v.sampler.ratios)/batchPairs, 1), maxBatches), options); err != nil {
				return err
			}
			evidence := v.sampler.logEvidence()
			regret := compute.Estimate{Value: -evidence.Value - v.entry.Loss, Error: evidence.Error}
			v.entry.setRegret(regret, minimax.Sampled, regret.Error <= tolerance)
			return nil
		})
		if err != nil {
			return err
		}
		ranked := slices.SortedStableFunc(slices.Values(nodes), func(a, b *node) int { return byEntry(a.entry, b.entry) })
		pending = pending[:0]
		for place, v := range ranked {
			// The first entry and its rivals go on past the tolerance, to settle their order.
			inDoubt := v.entry.overlaps(ranked[0].entry) || place == 0 && len(ranked) > 1 && v.entry.overlaps(ranked[1].entry)
			wanted, pairs := !v.entry.Converged || inDoubt && v.entry.Error > tolerance/4, len(v.sampler.ratios)
			allowed := max(sampleWork, sampleSteps*r.work(v.model.width())) / float64(place+1)
			affordable := 2*float64(pairs)*r.drawWork(v.model.width()) < allowed
			if pairs < maxPairs && (wanted && affordable || !v.entry.Converged && r.request.Tolerance > 0) {
				pending = append(pending, v)
			}
		}
	}
	return nil
}

func byEntry(a, b *Entry) int { return cmp.Compare(a.CodeLength, b.CodeLength) }
