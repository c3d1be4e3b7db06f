package sampled

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// evenVariance is the variance of the replicates' logarithms above which they are made longer.
	evenVariance = 0.5
	// minReplicates is the fewest that a schedule is judged by. Half as many give an
	// estimate, and twice as many must count for it to converge.
	minReplicates = 16
)

// A regionSampler estimates the Shtarkov sum by counting regions. It suits rows of
// few rounds each, whose sum lies on labels that are separable or nearly so.
//
// Give each round Gumbel noise, and the label whose logit plus noise is greatest.
// The weight space then falls into convex regions, one for each label sequence that
// can be given. A sequence's best likelihood is the chance that its own best weights
// give it. So the sum is the mean number of regions that hold their own best weights.
//
// A region is counted at its lowest vertex (Greene and Zaslavsky 1983). Of the nested
// spans of some random axes, take the first that the region meets, and there its
// point nearest the span before. As many pairs of classes tie at that point as the span
// has dimensions. Each replicate counts the vertices (annealing.go), moves among them
// (vertex.go), and tests some of their regions (containment.go).
type regionSampler struct {
	*estimator
	*arrangement
	workers []*regionWorker
}

func newRegionRunner(p *problem, tolerance float64, options compute.Options) runner {
	cells, size := len(p.Counts), p.parameters
	worker := cells*(4*p.Classes+p.Dimension+4) + 16*size*size + 1<<14
	options.Seed = compute.Subseed(options.Seed, 1)
	s := &regionSampler{estimator: newEstimator(tolerance, options, 8*int64(2*len(p.Rows)+6*cells), 8*int64(worker)), arrangement: newArrangement(p)}
	return runner{s.estimator, s.refine}
}

// A replicate is an unbiased estimate of the Shtarkov sum.
type replicate struct {
	// logSum is its log, and logs holds the log of each part's result.
	logSum float64
	logs   []float64
	// testCost is the work on the vertices tested, hits sums the chances that their
	// regions hold their best weights, and unfinished counts the fits that did not converge.
	testCost, hits, unfinished float64
	// unreached is the share of the vertices at which so many classes tie that a
	// replicate is unlikely to meet a region of theirs.
	unreached float64
}

// A replicateSeries is replicates on one schedule.
type replicateSeries struct {
	schedule
	*tally
	// logs holds the first replicates' results in each part.
	logs                                   [][]float64
	testsCost, hits, unfinished, unreached float64
}

// refine runs replicates, and lengthens them until they agree well.
func (s *regionSampler) refine(ctx context.Context) error {
	for range s.width {
		s.workers = append(s.workers, newRegionWorker(s.arrangement))
	}
	random := s.streams(1)(0)
	err := s.parallel(ctx, 1, 0, func(ctx context.Context, worker, _ int) { s.workers[worker].findRarities(ctx, random) })
	for plan := s.firstSchedule(); err == nil && !s.best.Converged; {
		r := &replicateSeries{schedule: plan, tally: newTally(), logs: make([][]float64, len(plan.efforts))}
		for err == nil && !s.best.Converged && !s.outgrown(r) {
			err = s.extend(ctx, r)
		}
		if err == nil {
			plan = s.lengthened(r.schedule, r.logs, r.hits/float64(r.count))
		}
	}
	return err
}

// outgrown reports whether a series has shown that its replicates are too short.
func (s *regionSampler) outgrown(r *replicateSeries) bool {
	enough := minReplicates
	// Starting again would waste most of the usual timeout.
	if cost := floats.Sum(s.costs(r.schedule)); cost > longReplicate/3 || cost > longReplicate/8 && r.efficiency() > 0.4 {
		enough *= 8
	}
	return r.count >= enough && (r.hits < minHits || -math.Log(r.efficiency()) > evenVariance || r.unreached > r.scatter()*float64(r.count))
}

// extend adds replicates to a series, and records its estimate. If ctx ends it adds those that were finished.
func (s *regionSampler) extend(ctx context.Context, r *replicateSeries) error {
	const fewest = 8
	cost := floats.Sum(s.costs(r.schedule))
	n := max(int(min(max(minReplicates, float64(r.count)/4), waveCost/cost))/fewest, 1) * fewest
	replicates, stream := make([]*replicate, n), s.streams(n)
	err := s.parallel(ctx, n, cost, func(ctx context.Context, worker, i int) {
		if result := s.workers[worker].replicate(ctx, r.schedule, stream(i)); ctx.Err() == nil {
			replicates[i] = &result
		}
	})
	for _, result := range replicates {
		if result == nil {
			continue
		}
		r.add([]float64{result.logSum})
		r.testsCost, r.hits, r.unfinished = r.testsCost+result.testCost, r.hits+result.hits, r.unfinished+result.unfinished
		r.unreached += result.unreached
		r.testCost = r.testsCost / float64(r.count*r.efforts[len(r.efforts)-1])
		for part := 0; part < len(r.logs) && r.count <= tailLength; part++ {
			r.logs[part] = append(r.logs[part], result.logs[part])
		}
	}
	if r.count >= minReplicates/2 {
		estimate := r.replicated()
		estimate.Error += math.Log1p(r.unfinished/r.hits) - math.Log1p(-min(r.unreached/float64(r.count), 1))
		if r.hits < minHits {
			estimate.Error = math.Inf(1)
		}
		estimate.Converged = estimate.Error <= s.tolerance && r.effective() >= 2*minReplicates
		scatter := math.Inf(1)
		if r.hits >= minHits/4 {
			scatter = r.scatter()
		}
		s.keep(estimate, scatter, cost*float64(r.count))
		s.options.Report(s.tolerance * s.tolerance / (estimate.Error * estimate.Error))
	}
	return err
}

// replicate counts the vertices, then multiplies by the share whose regions hold their best weights.
func (w *regionWorker) replicate(ctx context.Context, plan schedule, random *rand.Rand) (r replicate) {
	c, restricted := w.chain, 1.0
	c.restart(random)
	last := len(plan.efforts) - 1
	r.logs = make([]float64, last+1)
	r.logSum = w.grow(ctx, plan.efforts[:w.parameters], r.logs)
	if w.Classes > 2 {
		c.anneal(ctx, plan.efforts[w.parameters:last], r.logs[w.parameters:])
		if restricted = 0; slices.ContainsFunc(c.pool, func(r pooledRound) bool { return r.restricted }) {
			r.logSum, r.logs[last-1] = logZero, logZero
			return r
		}
	}
	// The regions that hold their best weights lie far out, at about this radius and
	// beyond. So vertices are picked for testing by a systematic sample that favours those.
	far := float64(w.rounds) * float64(softmax.Triangle(w.Classes-1)) / 2 / math.Sqrt(float64(w.parameters))
	credit, total, moves := random.Float64(), 0.0, float64(plan.efforts[last]*len(c.pool))
	for refill := 0; refill < plan.efforts[last] && ctx.Err() == nil; refill++ {
		c.refill(restricted)
		fillNormal(w.objective, random)
		for range c.pool {
			c.move(true)
			found, odds := w.lowestRegion()
			if odds > moves {
				r.unreached += 1 / moves
			}
			if !found {
				continue
			}
			radius := 1 + math.Sqrt(vec.Dot(c.weights, c.weights))
			chance := min(plan.rate*odds*radius/(radius+far), 1)
			if credit += chance; credit >= 1 {
				credit--
				total += odds * w.test(ctx, &r) / chance
			}
		}
	}
	r.logs[last] = max(math.Log(total/moves), logZero)
	r.logSum = max(r.logSum+floats.Sum(r.logs[w.parameters:]), logZero)
	return r
}
