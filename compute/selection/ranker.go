package selection

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/hindsight"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
	"github.com/regretd/regretd/compute/table/formula"
)

const (
	// chunkWork is about the multiplications that a core does in a millisecond.
	chunkWork = 1 << 22
	// The progress reported after the search, and after the ranking.
	searchProgress, rankingProgress = 0.4, 0.9
)

var serial = compute.Options{Executor: compute.Serial}

// A ranker is the state of one call of Rank, under either code.
type ranker struct {
	*space
	request Request
	options compute.Options
	// workers holds the scratch of each of the executor's workers.
	workers []*worker

	skipped []Skipped
	// cutShort says that the deadline, or a limit on steps, left some work undone.
	cutShort bool
	remarks  []string
}

func newRanker(t *table.Table, request Request, options compute.Options) (*ranker, error) {
	switch {
	case request.Code != Mixture && request.Code != NML:
		return nil, compute.Syntaxf("code is %q: use mixture or nml", request.Code)
	case !t.Named():
		return nil, compute.Inputf("feature sets are chosen by name; send the rows as objects or as CSV")
	case !t.Options().NeedLabels:
		return nil, compute.Inputf("the table must be read with NeedLabels")
	case t.Soft():
		return nil, compute.Inputf("ranking feature sets needs one class as the label of every row")
	case len(request.Candidates) > MaxCandidates:
		return nil, compute.Limitf("there are %d candidates and the limit is %d; rank them in batches", len(request.Candidates), MaxCandidates)
	case len(request.Candidates) > 0 && (len(request.Keep) > 0 || request.MainEffects):
		return nil, compute.Inputf("keep and main_effects shape a search, and candidates replace it: give one or the other")
	}
	frame, err := frameOf(t, request)
	if err != nil {
		return nil, err
	}
	r := &ranker{space: newSpace(t, frame), request: request, options: options, skipped: []Skipped{}}
	// To the table a nil list means every column, and here it is the intercept alone.
	r.request.Keep, r.request.Candidates = append([]string{}, request.Keep...), nil
	for _, terms := range request.Candidates {
		r.request.Candidates = append(r.request.Candidates, append([]string{}, terms...))
	}
	r.interactions, r.squares = !request.MainEffects, !request.MainEffects && request.Code == Mixture
	for range options.Exec().Width() {
		r.workers = append(r.workers, &worker{space: r.space})
	}
	return r, nil
}

// frameOf returns the frame of every column that a model may have.
func frameOf(t *table.Table, request Request) (*encode.Frame, error) {
	setting, named := "keep", append([]string{}, request.Keep...)
	if len(request.Candidates) > 0 {
		setting, named = "candidate", request.candidateTerms()
	}
	if _, err := t.ResolveSetting(setting, named); err != nil {
		return nil, err
	}
	terms := t.Options().Terms
	if terms == nil {
		for _, name := range t.Features() {
			terms = append(terms, formula.Quote(name))
		}
	}
	return encode.NewFrame(t, append(append([]string{}, terms...), named...))
}

// buildMains builds the main effects, the narrowest first for as long as there is
// room, and divides them into the kept and the free.
func (r *ranker) buildMains() (err error) {
	built := 0
	for _, t := range slices.SortedStableFunc(slices.Values(r.mains), func(a, b *term) int { return cmp.Compare(a.width, b.width) }) {
		if t.tooLarge = r.checkRoom(t, built); t.tooLarge == nil {
			if err := r.buildMain(t); err != nil {
				return err
			}
			built += t.width
		}
	}
	if r.kept, err = r.modelOf(r.request.Keep); err != nil {
		return err
	}
	for _, t := range r.kept {
		t.kept = true
	}
	for _, t := range r.mains {
		switch {
		case t.kept || len(r.request.Candidates) > 0:
		case t.tooLarge != nil:
			_ = r.skip(r.kept.with(t).names(), t.tooLarge, 0) // a limit is always recorded
		case t.width > 0:
			r.free = append(r.free, t)
		}
	}
	if r.frame.Intercept && len(r.request.Candidates) == 0 && len(r.kept.mains()) == len(r.kept) {
		r.frame.Release() // every other term is a product of the main effects' features
	}
	return nil
}

// skip records a model that is past a limit or the deadline, with a lower bound
// on its code length. It returns any other error.
func (r *ranker) skip(terms []string, err error, floor float64) error {
	reason, ok := reasonToSkip(err)
	if !ok {
		return err
	}
	r.cutShort = r.cutShort || errors.Is(err, context.DeadlineExceeded)
	if !slices.ContainsFunc(r.skipped, func(s Skipped) bool { return slices.Equal(s.Terms, terms) }) {
		r.skipped = append(r.skipped, Skipped{terms, reason, floor})
	}
	return nil
}

// remarkOn turns a limit or the deadline into a remark, which starts with what the
// reply lacks for it. It returns any other error.
func (r *ranker) remarkOn(outcome string, err error) error {
	reason, ok := reasonToSkip(err)
	if !ok {
		return err
	}
	r.remarks = append(r.remarks, outcome+": "+reason)
	return nil
}

// each runs n tasks of about so many multiplications a step. Small ones share
// the cores, and a large one gets them all in its turn.
func (r *ranker) each(ctx context.Context, n int, work float64, task func(w *worker, i int, options compute.Options) error) error {
	errs, exec := make([]error, n), r.options.Exec()
	options := compute.Options{Executor: compute.Serial}
	if work > 2*chunkWork || float64(n)*work < chunkWork/64 {
		exec, options.Executor = compute.Serial, exec
	}
	err := exec.Run(ctx, n, func(worker, i int) { errs[i] = task(r.workers[worker], i, options) })
	return cmp.Or(cmp.Or(errs...), err)
}

// fitAll gives models their posteriors, and their code lengths without a search
// cost. It returns those that it fitted, even at the deadline.
func (r *ranker) fitAll(ctx context.Context, nodes []*node) (fitted []*node, err error) {
	var pending []*node
	for _, v := range nodes {
		if err := r.checkSize(v.model); err != nil {
			_ = r.skip(v.names(), err, 0) // a limit is always recorded
		} else {
			pending = append(pending, v)
		}
	}
	err = r.eachModel(ctx, pending, func(w *worker, v *node, options compute.Options) error {
		p, err := w.laplace(ctx, v.model, v.start, options)
		if err != nil {
			return err
		}
		for i := range p {
			p[i].information = nil // too large to keep for every model
		}
		_, logEvidence := p.shares()
		v.posterior, v.length = p, -logEvidence
		return nil
	})
	return slices.DeleteFunc(pending, func(v *node) bool { return v.posterior == nil }), err
}

// eachModel runs a task on each of some models, with its features built.
func (r *ranker) eachModel(ctx context.Context, nodes []*node, task func(*worker, *node, compute.Options) error) error {
	for len(nodes) > 0 {
		// A group is as many models as have room for their features together.
		all, size, widest := nodes[0].model, 1, nodes[0].model.width()
		for ; size < len(nodes) && r.hasRoom(all.with(nodes[size].model...)); size++ {
			all, widest = all.with(nodes[size].model...), max(widest, nodes[size].model.width())
		}
		if err := r.build(all); err != nil {
			return err
		}
		err := r.each(ctx, size, r.work(widest), func(w *worker, i int, options compute.Options) error { return task(w, nodes[i], options) })
		if err != nil {
			return err
		}
		nodes = nodes[size:]
	}
	return nil
}

// newEntry returns an entry with what the best fit in hindsight says of it.
func (r *ranker) newEntry(terms []string, parameters int, loss float64, separated bool) *Entry {
	return &Entry{
		Terms: terms, Parameters: parameters, Loss: loss, Separated: separated,
		AIC: 2*loss + 2*float64(parameters), BIC: 2*loss + float64(parameters)*math.Log(r.total),
	}
}

// hindsightEntry fits a model that may be separated, or have aliased columns.
func (r *ranker) hindsightEntry(ctx context.Context, terms []string, matrix *encode.Matrix) (*Entry, error) {
	values := matrix.Values.RawMatrix()
	observed := hindsight.Labelled{Dimension: values.Cols, Classes: matrix.Classes, Rows: values.Data, Masses: matrix.Masses.RawMatrix().Data}
	best, err := hindsight.Best(ctx, r.options.Exec(), observed, 0)
	if err != nil {
		return nil, err
	}
	rank := len(slices.DeleteFunc(best.Aliased, func(aliased bool) bool { return aliased }))
	return r.newEntry(terms, rank*(matrix.Classes-1), best.Loss, best.Separated), nil
}
