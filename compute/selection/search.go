package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
)

const (
	// batchFits is how many of the best guesses are fitted after an expansion.
	batchFits = 4
	// occamWindow is how many nats behind the best a model may be, and still have
	// its neighbours looked at.
	occamWindow = 6
	// maxSteps ends a search whose best model keeps changing.
	maxSteps = 200
	// breadthWork is the multiplications, a Newton step each, that the models
	// ranked beside the best may take. On a large table fewer are ranked, down to leastRanked.
	breadthWork, leastRanked = 6e8, 3
	// fullWorkRate is the most that a Newton step may take in a model with every
	// column, for each second of the timeout.
	fullWorkRate = 2e8
	// exhaustiveWork is the most for a step in every model of an exhaustive search.
	exhaustiveWork = 5e9
	// On a small table up to maxExplored runners-up are expanded, within
	// exploringWork multiplications. Such a posterior is spread over many models.
	maxExplored, exploringWork = 48, 5e7
)

// A node is a model with what is known of its code length: a guess, a fit, and
// at last an entry in the ranking.
type node struct {
	model model
	// length is the code length, with its search cost. Until the model is fitted,
	// it is a guess from a neighbour's fit.
	length float64
	// start is where to fit from.
	start component
	// posterior is nil until the model is fitted, and lacks its information.
	posterior posterior
	// expanded says that its neighbours have been guessed at.
	expanded bool

	// given holds a candidate's terms as the request wrote them.
	given []string
	// Only a model that is ranked has an entry and a sampler.
	entry   *Entry
	sampler *sampler
}

func (v *node) names() []string {
	if v.given != nil {
		return v.given
	}
	return v.model.names()
}

func byLength(a, b *node) int { return cmp.Compare(a.length, b.length) }

// A bestFirst searches the models under the mixture code. It expands the best
// fitted model that it has not yet expanded: one pass over the rows gives the
// quadratic expansion of the log likelihood in the model's terms and a shortlist
// of others, which is a score test of each addition and a Wald test of each
// removal. Only the best of these guesses are fitted.
type bestFirst struct {
	*ranker
	byKey map[string]*node
	// guessed holds the models that are not yet fitted. fitted is sorted by length.
	guessed, fitted []*node
	// shortlisted holds the terms that the last screening chose, and tooLarge the
	// models that it would have chosen but for a limit.
	shortlisted model
	tooLarge    []model
	steps       int
}

// run searches, and reports whether it fitted every model.
func (s *bestFirst) run(ctx context.Context) (exhaustive bool, err error) {
	if models := s.every(); models != nil && float64(len(models))*s.work(models[len(models)-1].width()) <= exhaustiveWork {
		var nodes []*node
		for _, m := range models {
			nodes = append(nodes, s.nodeOf(m))
		}
		return true, s.fit(ctx, nodes)
	}
	if err := s.fit(ctx, []*node{s.nodeOf(s.kept)}); err != nil || len(s.fitted) == 0 {
		return false, err
	}
	if err := s.expandBest(ctx); err != nil {
		return false, err
	}
	if err := s.restartFromFull(ctx); err != nil {
		return false, err
	}
	// The runners-up give the ranking, the averages and a way out of a local minimum.
	for explored := 0; err == nil; explored++ {
		if err = s.expandBest(ctx); err != nil {
			break
		}
		next := slices.IndexFunc(s.fitted, func(v *node) bool { return !v.expanded })
		if next < 0 || s.fitted[next].length > s.fitted[0].length+occamWindow || explored >= s.explorable() {
			break
		}
		err = s.expand(ctx, s.fitted[next])
	}
	for round, more := 0, true; err == nil && more && round < s.breadth()/2; round++ {
		if more, err = s.fitGuesses(ctx, 3*s.breadth()/2); err == nil {
			err = s.expandBest(ctx)
		}
	}
	return false, err
}

// breadth returns how many models can be afforded in the ranking.
func (s *bestFirst) breadth() int {
	return int(min(max(breadthWork/s.work(s.fitted[0].model.width()), leastRanked), MaxFound))
}

// explorable returns how many runners-up can be afforded an expansion.
func (s *bestFirst) explorable() int {
	size := float64(s.parameters(s.fitted[0].model.width()) + 10)
	work := s.work(s.shortlisted.width()) + float64(len(s.shortlisted))*guessWork(size) + 4*batchFits*s.work(s.fitted[0].model.width())
	return max(s.breadth()/2, int(min(exploringWork/work, maxExplored)))
}

// expandBest expands the best model, again and again, until none of its neighbours is better.
func (s *bestFirst) expandBest(ctx context.Context) error {
	for !s.fitted[0].expanded {
		if s.steps++; s.steps > maxSteps {
			return context.DeadlineExceeded
		}
		s.options.Report(searchProgress * float64(s.steps) / float64(s.steps+5))
		if err := s.screen(ctx, s.fitted[0]); err != nil {
			return err
		}
		if err := s.expand(ctx, s.fitted[0]); err != nil {
			return err
		}
	}
	return nil
}

// restartFromFull works back from the model with every shortlisted main effect.
// That finds columns which help only together, such as two whose difference matters.
func (s *bestFirst) restartFromFull(ctx context.Context) error {
	full := s.nodeOf(s.kept.with(s.shortlisted.mains()...))
	if full.posterior != nil || s.checkSize(full.model) != nil || s.work(full.model.width()) > s.fullWork() {
		return nil
	}
	if err := s.fit(ctx, []*node{full}); err != nil {
		return err
	}
	return s.expand(ctx, full)
}

func (s *bestFirst) nodeOf(m model) *node {
	key := m.key()
	if s.byKey[key] == nil {
		s.byKey[key] = &node{model: m, length: math.Inf(1), start: component{scale: firstScale}}
		s.guessed = append(s.guessed, s.byKey[key])
	}
	return s.byKey[key]
}

// screen chooses the shortlist for a model's neighbourhood. Main effects that miss
// it keep their rough guesses, so that each has an inclusion probability.
func (s *bestFirst) screen(ctx context.Context, base *node) error {
	if err := s.build(base.model); err != nil {
		return err
	}
	left := s.residualsOf(base.model, base.posterior[0])
	mains := s.screenMains(base.model, &left)
	products, err := s.screenProducts(ctx, base.model, &left, mains)
	if err != nil {
		return err
	}
	withMains, largeMains := s.shortlist(base.model, base.model, mains, shortlistMains)
	s.shortlisted, s.tooLarge = s.shortlist(withMains, base.model, products, min(shortlistHigher, shortlistCells/s.frame.Rows))
	s.tooLarge = append(largeMains, s.tooLarge...)
	for _, p := range mains {
		if m := base.model.with(p.a); !s.shortlisted.has(p.a) && s.checkSize(m) == nil {
			s.guess(m, s.logEvidence(base)+p.gain, component{scale: base.posterior[0].scale})
		}
	}
	return nil
}

func (s *bestFirst) logEvidence(v *node) float64 { return s.searchCost(v.model) - v.length }

// guess records a guess at a model's evidence. The first one stands, since it
// comes from the best of the model's neighbours.
func (s *bestFirst) guess(m model, logEvidence float64, start component) {
	if v := s.nodeOf(m); v.posterior == nil && v.start.mode == nil {
		start.information = nil
		v.length, v.start = s.searchCost(m)-logEvidence, start
	}
}

// expand guesses at a model's neighbours, and fits the best guesses so far.
func (s *bestFirst) expand(ctx context.Context, base *node) error {
	base.expanded = true
	near, err := s.neighbourhoodOf(ctx, base)
	if err != nil {
		return err
	}
	var moves []*term
	var neighbours []model
	for _, t := range near.terms {
		if m := base.model.toggled(t); !t.kept && s.checkSize(m) == nil {
			moves, neighbours = append(moves, t), append(neighbours, m)
		}
	}
	guesses, size := make([]component, len(moves)), float64(s.parameters(base.model.width())+10)
	err = s.each(ctx, len(moves), min(guessWork(size), chunkWork), func(w *worker, i int, _ compute.Options) error {
		guesses[i] = near.guess(w, neighbours[i])
		return nil
	})
	if err != nil {
		return err
	}
	savings := map[*term]float64{}
	for i, t := range moves {
		s.guess(neighbours[i], guesses[i].logEvidence, guesses[i])
		savings[t] = base.length - (s.searchCost(neighbours[i]) - guesses[i].logEvidence)
	}

	// Taking every move that still helps, the best first, saves a pass over the rows for each.
	slices.SortStableFunc(moves, func(a, b *term) int { return cmp.Compare(savings[b], savings[a]) })
	current, length := base.model, base.length
	for _, t := range moves {
		if m := current.toggled(t); savings[t] > 0 && current.has(t) == base.model.has(t) && s.checkSize(m) == nil && ctx.Err() == nil {
			if c := near.guess(s.workers[0], m); s.searchCost(m)-c.logEvidence < length {
				current, length = m, s.searchCost(m)-c.logEvidence
				s.guess(m, c.logEvidence, c)
			}
		}
	}
	_, err = s.fitGuesses(ctx, s.breadth())
	return err
}

// fitGuesses fits the best few guesses that would be among so many best models,
// and reports whether there were any.
func (s *bestFirst) fitGuesses(ctx context.Context, places int) (bool, error) {
	s.guessed = slices.DeleteFunc(s.guessed, func(v *node) bool { return v.posterior != nil })
	slices.SortStableFunc(s.guessed, byLength)
	var batch []*node
	for _, v := range s.guessed[:min(len(s.guessed), batchFits, places/2)] {
		if len(s.fitted) < places || v.length < s.fitted[places-1].length {
			batch = append(batch, v)
		}
	}
	return len(batch) > 0, s.fit(ctx, batch)
}

// fit replaces guesses by fits.
func (s *bestFirst) fit(ctx context.Context, nodes []*node) error {
	fitted, err := s.fitAll(ctx, nodes)
	for _, v := range fitted {
		v.length += s.searchCost(v.model)
	}
	s.fitted = append(s.fitted, fitted...)
	slices.SortStableFunc(s.fitted, byLength)
	return err
}

// search returns the best models that a search finds, and what else it found.
func (r *ranker) search(ctx context.Context) (finalists []*node, found findings, _ error) {
	s := &bestFirst{ranker: r, byKey: map[string]*node{}}
	exhaustive, err := s.run(ctx)
	if r.cutShort = errors.Is(err, context.DeadlineExceeded); err != nil && (!r.cutShort || len(s.fitted) == 0) {
		return nil, found, r.skip(r.kept.names(), err, 0)
	}
	for _, m := range s.tooLarge {
		_ = r.skip(m.names(), r.checkSize(m), r.searchCost(m)) // a limit is always recorded
	}
	found.search = &Search{Strategy: "stepwise", Description: fmt.Sprintf(
		"Additions and removals of %s were scored from the best models so far, and the most promising were fitted: %d in all. "+
			"A better model may have been missed.", r.kinds(), len(s.fitted))}
	if exhaustive {
		found.search = r.exhaustive()
	}
	found.search.Considered = len(s.byKey)
	empty := func(v *node) bool { return r.parameters(v.model.width()) == 0 }
	if finalists = slices.DeleteFunc(slices.Clone(s.fitted), empty); len(finalists) == 0 {
		return nil, found, nil
	}
	if finalists = finalists[:min(len(finalists), s.breadth())]; r.cutShort {
		// What time is left is better spent on the first entry's fit than on distant runners-up.
		limit := finalists[0].length + laplaceError(finalists[0]) + occamWindow
		finalists = slices.DeleteFunc(finalists, func(v *node) bool { return v.length > limit })
	}
	unused := func(v *node) bool { return v.posterior != nil || math.IsInf(v.length, 1) }
	found.averaged = slices.Concat(s.fitted, slices.DeleteFunc(s.guessed, unused))
	return finalists, found, nil
}
