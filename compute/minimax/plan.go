package minimax

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/minimax/exact"
)

const (
	// MaxParameters and MaxCells limit a group for Sampled and Asymptotic. With
	// no penalty, a group of one row has a closed form and no limit.
	MaxParameters = 64
	MaxCells      = 100_000

	// quickSeconds is the estimated cost of the exact sums that Auto makes
	// without being asked for their accuracy.
	quickSeconds = 0.5
	// exactShare is the part of the time that Auto gives to exact sums. The rest
	// is kept for sampling, should one of them not finish.
	exactShare = 0.8
	// loosestTolerance stands for any larger one, whose square could overflow.
	loosestTolerance = 100
)

// byCubature is the method of a step that integrates a volume by a fixed rule.
const byCubature Method = "cubature"

// A step is the work on one group that has no closed form.
type step struct {
	group *design.Group
	// index is the group's place in the design. It picks the random streams.
	index int
	// method is Exact, byCubature or Sampled. It becomes Bounded if the step ends with no estimate.
	method Method
	// seconds is an estimate from the count of operations.
	seconds float64
}

// Check returns the error, if any, with which Regret would refuse at once.
func Check(d *design.Design, request Request) error {
	_, _, err := plan(d, request)
	return err
}

func (r Request) resolve(d *design.Design) (Request, error) {
	r.Method, r.Timeout = cmp.Or(r.Method, Auto), cmp.Or(r.Timeout, DefaultTimeout)
	if r.Method == Asymptotic && d.Parameters() <= 3 {
		r.Tolerance = cmp.Or(r.Tolerance, DefaultVolumeTolerance)
	}
	r.Tolerance = min(cmp.Or(r.Tolerance, DefaultTolerance), loosestTolerance)
	switch {
	case !slices.Contains([]Method{Auto, Exact, Sampled, Asymptotic}, r.Method):
		return r, compute.Syntaxf("method %q is unknown; use auto, exact, sampled or asymptotic", r.Method)
	case !(r.Tolerance > 0):
		return r, compute.Syntaxf("tolerance is %v; it must be positive", r.Tolerance)
	case r.Timeout < 0:
		return r, compute.Syntaxf("timeout is %v; it must be positive", r.Timeout)
	}
	return r, nil
}

// plan fills in the request's defaults and returns the steps: the sampled ones
// last, since they take what tolerance is left, and otherwise cheapest first.
func plan(d *design.Design, request Request) (Request, []step, error) {
	request, err := request.resolve(d)
	if err != nil {
		return request, nil, err
	}
	var steps []step
	for i := range d.Groups {
		if !exact.ClosedForm(&d.Groups[i]) {
			steps = append(steps, step{group: &d.Groups[i], index: i, method: request.Method})
		}
	}
	switch request.Method {
	case Exact:
		err = planExact(steps, request)
	case Auto:
		planAuto(steps, request)
	case Asymptotic:
		planVolumes(steps, request)
	}
	for i := range steps {
		s := &steps[i]
		if s.method == Sampled {
			s.seconds = samplingSeconds(s.group, shareOf(request.Tolerance, len(steps)))
		}
		if s.method != Exact {
			err = cmp.Or(err, checkSize(s.group))
		}
	}
	sortByCost(steps)
	order := []Method{Exact, byCubature, Sampled}
	slices.SortStableFunc(steps, func(a, b step) int { return slices.Index(order, a.method) - slices.Index(order, b.method) })
	return request, steps, err
}

func sortByCost(steps []step) {
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.seconds, b.seconds) })
}

// shareOf is the tolerance of each of several independent estimates.
func shareOf(tolerance float64, parts int) float64 { return tolerance / math.Sqrt(float64(parts)) }

func planExact(steps []step, request Request) error {
	const remedy = "use method sampled or asymptotic"
	total := 0.0
	for i := range steps {
		work := exact.Cost(steps[i].group)
		steps[i].seconds, total = work.Seconds, total+work.Seconds
		if work.Bytes > compute.MaxMemory && total <= request.Timeout.Seconds() {
			return compute.Limitf("the exact sum would need about %d MiB and the limit is %d MiB; %s", work.Bytes>>20, compute.MaxMemory>>20, remedy)
		}
	}
	if total <= request.Timeout.Seconds() {
		return nil
	}
	cost := "more than 1e+30"
	if total < 1e30 {
		cost = fmt.Sprintf("about %.2g", total)
	}
	return compute.Limitf("the exact sum would take %s seconds and the timeout is %g; raise it, or %s", cost, request.Timeout.Seconds(), remedy)
}

// planAuto takes the groups from the cheapest exact sum up. It keeps a sum while
// they are quick together, or while it fits the timeout and beats sampling.
func planAuto(steps []step, request Request) {
	for i := range steps {
		work := exact.Cost(steps[i].group)
		if steps[i].seconds = work.Seconds; work.Bytes > compute.MaxMemory {
			steps[i].seconds = math.Inf(1)
		}
	}
	sortByCost(steps)
	spent := 0.0
	for i := range steps {
		s := &steps[i]
		wanted := spent+s.seconds <= quickSeconds || checkSize(s.group) != nil ||
			s.seconds <= samplingSeconds(s.group, shareOf(request.Tolerance, len(steps)-i))
		if s.method = Sampled; wanted && spent+s.seconds <= exactShare*request.Timeout.Seconds() {
			s.method, spent = Exact, spent+s.seconds
		}
	}
}

// samplingSeconds estimates the cost of sampled.Regret from the size of a group.
// It is fitted to timings, to within a factor of ten. Few rounds a cell make the
// weights uneven.
func samplingSeconds(g *design.Group, tolerance float64) float64 {
	parameters := float64(g.Parameters())
	sparsity := 1 + 5*parameters*float64(g.Cells())/float64(g.Rounds())
	draws := 0.4 * parameters * sparsity / (tolerance * tolerance)
	return draws * (5e-6 + 2e-8*float64(g.Cells())*parameters*(10+parameters))
}

// checkSize refuses a group that only an exact sum could take.
func checkSize(g *design.Group) error {
	if g.Parameters() > MaxParameters || g.Cells() > MaxCells {
		return compute.Limitf("a group of linked rows has %d parameters and %d distinct rows, and the limits are %d and %d; "+
			"use fewer terms or classes, or round the continuous columns", g.Parameters(), g.Cells(), MaxParameters, MaxCells)
	}
	if g.Penalty == 0 && g.Spread() > 2*design.MaxSpread {
		return compute.Limitf("the features mix scales more than %g apart, which only a small exact sum can take; "+
			"round the smallest values to 0, or take logarithms", design.MaxSpread)
	}
	return nil
}
