package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"time"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/inference"
	"github.com/regretd/regretd/compute/internal/budget"
	"github.com/regretd/regretd/compute/minimax"
	"github.com/regretd/regretd/compute/table"
)

const (
	// MaxCandidates limits the candidates of a Request.
	MaxCandidates = 1000
	// MaxFound is the most models that a search ranks, and that it lists as skipped.
	MaxFound = 20
	// MaxParameters limits a model under the mixture code.
	MaxParameters = 1024
	// DefaultTolerance is the error reached under the mixture code when a Request names none.
	DefaultTolerance = 0.1

	// The shares of the time left that go to ranking, and then to averaging. The
	// rest is for the first entry's fit.
	rankingShare, averagingShare = 0.8, 0.4
	// The first entry's fit plans for this fraction of the timeout, so a heavy model
	// gets Wald's intervals and does not hold up the ranking.
	modelTimeDivisor = 25
	// largeCells is the size from which a search's features are worth a garbage collection.
	largeCells = 4 << 20
	// lossError is the accuracy of an entry's loss.
	lossError = 1e-8
)

// A Code is a way to describe labels with a model.
type Code string

const (
	// Mixture is the Bayes mixture's code, which also pays for naming the model.
	Mixture Code = "mixture"
	// NML is the normalised maximum likelihood code, whose regret is the minimax one.
	NML Code = "nml"
)

// Laplace is the method of an entry that had no time for importance sampling.
const Laplace minimax.Method = "laplace"

// A Request says what to rank. The zero value asks for a search under the mixture code.
type Request struct {
	// Candidates are lists of terms. An empty list is the intercept alone. With
	// none, Rank searches main effects, two-way interactions and, under the mixture
	// code, squares.
	Candidates [][]string
	Code       Code
	// Keep lists the terms that every searched model has.
	Keep []string
	// MainEffects leaves interactions and squares out of the search.
	MainEffects bool
	// Tolerance is the error to reach in each regret. If it is zero, the mixture code
	// aims for DefaultTolerance with a bounded effort, and NML for minimax's default.
	Tolerance float64
	// Timeout is the time to plan for. It stops nothing: the context carries the deadline.
	Timeout time.Duration
}

// Reading returns the options to read the table with, so that it holds every
// term that may be ranked and a row is dropped once for all of them.
func (r Request) Reading(options table.Options) (table.Options, error) {
	options.NeedLabels, options.KeepUnlabelled = true, true
	switch {
	case len(r.Candidates) > 0 && options.Terms != nil:
		return options, compute.Inputf("terms limits a search, and candidates replace it: give one or the other")
	case len(r.Candidates) > 0:
		options.Terms = r.candidateTerms()
	case options.Terms != nil:
		options.Terms = append(slices.Clip(options.Terms), r.Keep...)
	}
	return options, nil
}

// candidateTerms returns the distinct terms of the candidates, in a list that is never nil.
func (r Request) candidateTerms() []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Candidates...))))...)
}

// A Result is a ranking, shortest code first.
type Result struct {
	Code    Code          `json:"code"`
	Classes table.Classes `json:"classes"`
	Ranking []Entry       `json:"ranking"`
	// Resolved is false if another entry is within the errors of the first, or if a
	// model was skipped and no bound rules it out.
	Resolved bool      `json:"resolved"`
	Skipped  []Skipped `json:"skipped"`
	// Search is nil if the candidates were given.
	Search *Search `json:"search,omitempty"`
	// Model is the fit of the first entry. Its intervals ignore the search.
	Model     *inference.Model `json:"model,omitempty"`
	Inclusion []Inclusion      `json:"inclusion,omitempty"`
	// Forecasts holds one for each row without a label, averaged over models.
	Forecasts [][]float64 `json:"forecasts,omitempty"`
	// Remarks holds those of Model, and says what a limit or the deadline left out.
	Remarks []string `json:"-"`
}

// An Entry is one model's place in a ranking.
type Entry struct {
	Terms      []string `json:"terms"`
	Parameters int      `json:"parameters"`
	// Loss is the best in hindsight. If Separated, only infinite weights reach it.
	Loss      float64 `json:"loss"`
	Separated bool    `json:"separated"`

	// Regret is what the code loses on the labels beyond Loss.
	Regret    float64        `json:"regret"`
	Error     float64        `json:"error"`
	Method    minimax.Method `json:"method"`
	Converged bool           `json:"converged"`

	// SearchCost names the model among those searched. It is 0 for given
	// candidates, and under NML.
	SearchCost float64 `json:"search_cost"`
	// CodeLength is Loss + Regret + SearchCost, and Delta its distance from the shortest.
	CodeLength float64 `json:"code_length"`
	Delta      float64 `json:"delta"`
	// AIC and BIC are on their usual scale, twice that of the code length.
	AIC float64 `json:"aic"`
	BIC float64 `json:"bic"`
}

func (e *Entry) setRegret(regret compute.Estimate, method minimax.Method, converged bool) {
	e.Regret, e.Error, e.Method, e.Converged = regret.Value, regret.Error, method, converged
	e.CodeLength = e.Loss + e.Regret + e.SearchCost
}

// overlaps reports whether the order of two entries is in doubt.
func (e *Entry) overlaps(other *Entry) bool {
	return e != other && math.Abs(e.CodeLength-other.CodeLength) <= e.Error+other.Error+2*lossError
}

// Skipped is a model that is past a limit, or that there was no time for.
type Skipped struct {
	Terms  []string `json:"terms"`
	Reason string   `json:"reason"`
	// floor is a lower bound on its code length.
	floor float64
}

// A Search says how the ranked models were found.
type Search struct {
	// Strategy is "exhaustive" or "stepwise".
	Strategy string `json:"strategy"`
	// Considered counts the models that were fitted or tested.
	Considered int `json:"considered"`
	// Complete is false if the search was cut short, or skipped a model.
	Complete    bool   `json:"complete"`
	Description string `json:"description"`
}

// An Inclusion is the posterior probability that a term is in the model.
type Inclusion struct {
	Term        string  `json:"term"`
	Probability float64 `json:"probability"`
}

// Rank ranks models on a table of named rows with hard labels, which was read
// with [Request.Reading]. At the context's deadline it returns the ranking so
// far. If no model can be ranked, the error is a *compute.LimitError.
func Rank(ctx context.Context, t *table.Table, request Request, options compute.Options) (Result, error) {
	request.Code, request.Timeout = cmp.Or(request.Code, Mixture), cmp.Or(request.Timeout, minimax.DefaultTimeout)
	r, err := newRanker(t, request, options)
	if err != nil {
		return Result{}, err
	}
	large := r.frame.Rows*r.mains.width() > largeCells
	result, err := r.rank(ctx)
	if err != nil {
		return Result{}, err
	}
	if large {
		// The search's features are now garbage, and the fit is about to build as many
		// again. Left to itself, the collector would let the process hold both.
		debug.FreeOSMemory()
	}
	err = result.addModel(ctx, t, request.Timeout, options.Part(rankingProgress, 1))
	return result, err
}

// rank returns all of the result but its Model.
func (r *ranker) rank(ctx context.Context) (Result, error) {
	rank := r.rankByNML
	if r.request.Code == Mixture {
		release, err := r.reserve(ctx)
		if err != nil {
			return Result{}, err
		}
		defer release()
		rank = r.rankByMixture
	}
	if err := r.buildMains(); err != nil {
		return Result{}, err
	}
	ranking, cancel := budget.Share(ctx, rankingShare)
	defer cancel()
	found, err := rank(ranking)
	switch {
	case err != nil:
		return Result{}, err
	case len(found.entries) == 0 && len(r.skipped) == 0:
		return Result{}, compute.Inputf("there are no features: add a column or the intercept")
	case len(found.entries) == 0:
		return Result{}, compute.Limitf("no candidate could be ranked: %s", r.skipped[0].Reason)
	}
	result := r.report(found)
	averaging, cancel := budget.Share(ctx, averagingShare)
	defer cancel()
	result.Forecasts, err = r.forecast(averaging, found.averaged)
	if err = r.remarkOn("the reply has no averaged forecasts", err); err != nil {
		return Result{}, err
	}
	result.Remarks = r.remarks
	return result, nil
}

// addModel fits the first entry, or remarks on why it cannot.
func (r *Result) addModel(ctx context.Context, t *table.Table, timeout time.Duration, options compute.Options) error {
	defer options.Report(1)
	fit, err := inference.Fit(ctx, t, inference.Request{Terms: r.Ranking[0].Terms, Timeout: timeout / modelTimeDivisor}, options)
	reason, omitted := reasonToSkip(err)
	if input, ok := errors.AsType[*compute.InputError](err); ok { // such as labels of one class, which NML can rank
		reason, omitted = input.Detail, true
	}
	if omitted {
		r.Remarks = append(r.Remarks, "the reply has no model: "+reason)
		return nil
	}
	if err == nil {
		r.Model, r.Remarks = &fit, append(r.Remarks, fit.Remarks...)
	}
	return err
}

// reasonToSkip explains a limit or the deadline. It is not ok for any other error.
func reasonToSkip(err error) (reason string, ok bool) {
	if limit, ok := errors.AsType[*compute.LimitError](err); ok {
		return limit.Detail, true
	}
	return "time ran out before it was fitted; raise timeout", errors.Is(err, context.DeadlineExceeded)
}

// findings are what ranking under either code gives, for the report and the forecasts.
type findings struct {
	// entries is sorted by code length.
	entries []*Entry
	// averaged holds every model that counts towards the inclusion probabilities and forecasts.
	averaged []*node
	// search is nil if the candidates were given.
	search *Search
}

func (r *ranker) report(found findings) Result {
	best := found.entries[0]
	inDoubt := func(s Skipped) bool { return s.floor <= best.CodeLength+best.Error }
	result := Result{
		Code: r.request.Code, Classes: r.table.Classes(), Search: found.search, Skipped: r.skipped, Inclusion: r.inclusion(found.averaged),
		Resolved: !r.cutShort && !slices.ContainsFunc(r.skipped, inDoubt) && !slices.ContainsFunc(found.entries, best.overlaps),
	}
	for _, entry := range found.entries {
		entry.Delta = entry.CodeLength - best.CodeLength
		result.Ranking = append(result.Ranking, *entry)
	}
	if search := result.Search; search != nil {
		search.Complete, result.Skipped = !r.cutShort && len(r.skipped) == 0, r.skipped[:min(len(r.skipped), MaxFound)]
		if r.cutShort {
			search.Description += " It stopped early: raise timeout, or name fewer columns in terms."
		} else if len(r.skipped) > 0 {
			search.Description += fmt.Sprintf(" It skipped %d of the models, for the reasons in skipped.", len(r.skipped))
		}
	}
	return result
}
