package cubature

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
)

const (
	// MaxParameters is the most parameters that a group may have.
	MaxParameters = 3

	// rounding bounds the relative error of the sums, whose terms are positive.
	rounding = 2e-14
	// cutShare is the share of the tolerance given to the tails that are cut off.
	cutShare = 0.02
	// loosest is the tolerance beyond which the rule is made no coarser.
	loosest = 1e-3
	// bestGain is the most that one refinement is believed to shrink the error.
	bestGain = 100
	// maxLevel stops a refinement that rounding keeps from converging.
	maxLevel = 14
	// chunkWork is the nodes × rows of about a millisecond.
	chunkWork = 1 << 17
	// Seconds of one core for a row at a node, and for an exact minor.
	nodeSeconds, minorSeconds = 2e-9, 3e-7
)

// Seconds estimates, from its size and spread, how long one core takes over the
// volume of g. It is +Inf past MaxParameters.
func Seconds(g *design.Group, tolerance float64) float64 {
	if g.Parameters() > MaxParameters {
		return math.Inf(1)
	}
	cells, parameters := float64(g.Cells()), float64(g.Parameters())
	spread, fineness := g.Spread(), 1.0
	if g.Penalty > 0 { // A Gaussian tail is steeper in log scale, and needs closer nodes.
		cells, spread, fineness = cells+float64(g.Dimension()), 1+mat.Norm(g.Rows, math.Inf(1))/math.Sqrt(g.Penalty), 1.3
	}
	cones := math.Pow(cells, float64(g.Dimension()-1))
	digits := -math.Log10(min(max(tolerance, rounding), loosest))
	// Fitted to timings of whole refinements. Thin cones and mixed scales reach
	// further, and a lone cone is refined more.
	reach := max(math.Log(cones), math.Log(spread)/float64(g.Dimension()))
	nodes := 2 * math.Pow(fineness*digits*(4+reach/2)*(1+0.7/cones), parameters)
	return cones * cells * (nodes*nodeSeconds*float64(g.Classes-1) + minorSeconds)
}

// A subintegral is the integral over one cone, as far as it has been refined.
type subintegral struct {
	cone
	// level is the number of rules that have been applied.
	level int
	// change is the distance between the last two rules.
	value, change, error float64
}

// record takes the value of the next rule. The error is judged by the last two
// changes, since two rules can agree by chance, and the more warily the fewer
// cones there are to average such luck out.
func (p *subintegral) record(value float64, cones int) {
	change := math.Abs(value - p.value)
	if p.level == 0 {
		change /= 10 // the first rule alone has one digit or more
	}
	margin, gain := 1+4/math.Sqrt(float64(cones)), min(float64(cones), bestGain)
	p.level, p.value, p.change, p.error = p.level+1, value, change, margin*max(change, p.change/gain)
}

// Volume returns ln V for a group of at most MaxParameters. At the deadline it
// returns the estimate so far, or the context's error if there is none yet.
func Volume(ctx context.Context, g *design.Group, tolerance float64, options compute.Options) (compute.Estimate, error) {
	if g.Parameters() > MaxParameters {
		return compute.Estimate{}, compute.Limitf("cubature takes at most %d parameters, not %d", MaxParameters, g.Parameters())
	}
	cones, err := cut(ctx, g)
	if err != nil {
		return compute.Estimate{}, err
	}
	goal := min(max(tolerance, 4*rounding), loosest)
	in := newIntegrator(g, len(cones), cutShare*goal, options.Exec())
	subintegrals := make([]subintegral, len(cones))
	pending := make([]*subintegral, len(cones))
	for i, c := range cones {
		subintegrals[i].cone, pending[i] = c, &subintegrals[i]
	}
	var estimate compute.Estimate
	for pass := 0; len(pending) > 0; pass++ {
		if err := in.refine(ctx, pending); errors.Is(err, context.DeadlineExceeded) && pass > 1 {
			return estimate, nil
		} else if err != nil {
			return compute.Estimate{}, err
		}
		if pass == 0 {
			continue
		}
		var volume, gap float64
		for _, p := range subintegrals {
			volume, gap = volume+p.value, gap+p.error
		}
		estimate = compute.Estimate{Value: math.Log(volume * copies(g)), Error: gap/volume + cutShare*goal + rounding}
		options.Report(math.Log(estimate.Error) / math.Log(goal))
		if estimate.Error <= goal {
			break
		}
		pending = pending[:0]
		for i := range subintegrals {
			// If no subintegral passed this share, the whole would have met the goal.
			if p := &subintegrals[i]; p.level < maxLevel && p.error > goal/3*(p.value+volume/float64(len(subintegrals))) {
				pending = append(pending, p)
			}
		}
	}
	estimate.Converged = estimate.Error <= tolerance
	return estimate, nil
}

// copies counts the images of the cones under the permutations of the classes.
func copies(g *design.Group) float64 { return math.Round(math.Gamma(float64(g.Classes + 1))) }

// An integrator applies rules to the cones of one group.
type integrator struct {
	exec    compute.Executor
	group   *design.Group
	cones   int
	shares  []float64
	cutoffs cutoffs
	scratch []*block
}

func newIntegrator(g *design.Group, cones int, lost float64, exec compute.Executor) *integrator {
	in := &integrator{exec: exec, group: g, cones: cones, cutoffs: newCutoffs(g, lost), scratch: make([]*block, exec.Width())}
	rounds := float64(g.Rounds())
	for _, count := range g.Counts {
		in.shares = append(in.shares, float64(count)/rounds)
	}
	return in
}

// A nodeRange is a run of the nodes of one subintegral's grid.
type nodeRange struct {
	subintegral int
	start, end  int
	sum         float64
}

// refine applies the next rule to each subintegral. On an error it changes none.
func (in *integrator) refine(ctx context.Context, subintegrals []*subintegral) error {
	var ranges []nodeRange
	var rules [maxLevel]*rule
	starts, work := []int{0}, 0 // of the chunks, in ranges
	grids := make([]grid, len(subintegrals))
	length := max(chunkWork/in.group.Cells()/blockNodes, 1) * blockNodes
	for i, p := range subintegrals {
		if rules[p.level] == nil {
			rules[p.level] = newRule(p.level, in.cutoffs)
		}
		grids[i] = rules[p.level].grid(p.cone, in.group.Cells())
		nodes := grids[i].nodes()
		// A huge grid gets longer ranges, not more of them.
		stride := max(length, nodes/4096)
		for start := 0; start < nodes; start += stride {
			ranges = append(ranges, nodeRange{subintegral: i, start: start, end: min(start+stride, nodes)})
			if work += min(stride, nodes-start); work >= length {
				starts, work = append(starts, len(ranges)), 0
			}
		}
	}
	if work > 0 {
		starts = append(starts, len(ranges))
	}
	err := in.exec.Run(ctx, len(starts)-1, func(worker, chunk int) {
		if in.scratch[worker] == nil {
			in.scratch[worker] = new(block)
		}
		for i := starts[chunk]; i < starts[chunk+1]; i++ {
			s := &ranges[i]
			for start := s.start; start < s.end && ctx.Err() == nil; start += blockNodes {
				s.sum += in.sum(in.scratch[worker], subintegrals[s.subintegral].cone, &grids[s.subintegral], start, min(start+blockNodes, s.end))
			}
		}
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	values := make([]float64, len(subintegrals))
	for _, s := range ranges {
		values[s.subintegral] += s.sum
	}
	for i, p := range subintegrals {
		p.record(values[i], in.cones)
	}
	return nil
}
