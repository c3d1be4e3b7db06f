package exact

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/vec"
)

// Work is what a sum takes.
type Work struct {
	// Seconds is for one core of an AMD EPYC with AVX2. It comes from counting
	// operations, and is +Inf past MaxRounds or MaxParameters.
	Seconds float64
	// Bytes is the peak memory. Sum refuses more than compute.MaxMemory.
	Bytes int64
}

// Cost estimates the work of Sum, in milliseconds at most.
func Cost(g *design.Group) Work {
	if ClosedForm(g) {
		return Work{Seconds: 2e-6}
	}
	if checkSize(g) != nil {
		return Work{Seconds: math.Inf(1)}
	}
	return newProblem(g).plan().Work
}

// The nanoseconds of each operation on the reference core.
const (
	nanosSetUp         = 30000
	nanosTap           = 0.08
	nanosPlainOutput   = 3
	nanosTiltedOutput  = 12
	nanosReindexing    = 13
	nanosLine          = 150
	nanosPartitionAdd  = 0.7
	nanosPartitionLine = 25
	nanosPartitionEdge = 14
	nanosOrbitAdd      = 45
	nanosComposition   = 25
	nanosBigOperation  = 70
	nanosBigWord       = 12
)

// scratchBytes covers the batches of several workers.
const scratchBytes = 16 << 20

// A plan is one way to count the statistics, with its estimated work.
type plan struct {
	Work
	// countingShare is the part of the time that passes before fitting starts.
	countingShare float64
	// batchSize is the number of points to put in a batch.
	batchSize int
	method    method
}

// A method counts the statistics, and cuts them into batches of about the given size.
type method func(ctx context.Context, batchSize int, options compute.Options) (terms, error)

func (p plan) count(ctx context.Context, options compute.Options) (terms, error) {
	options.Executor = options.Exec()
	return p.method(ctx, p.batchSize, options)
}

// A planner compares the methods for one problem.
type planner struct {
	*problem
	// order lists the cells with unseen rounds, from those that spread the statistic least.
	order []int
	// sizes describes the statistics of each prefix of order, from the empty one on.
	sizes []size
	// precision returns the mean time that a point spends in multiple precision.
	precision func() float64
	best      plan
}

func (p *problem) newPlanner() *planner {
	order := p.cellOrder()
	sizes := p.sizes(order)
	precision := sync.OnceValue(func() float64 { return p.refitShare(sizes[len(order)]) * p.preciseSeconds() })
	return &planner{p, order, sizes, precision, plan{Work: Work{math.MaxFloat64, math.MaxInt64}}}
}

// plan returns the quickest method that fits in memory, or else the quickest.
func (p *problem) plan() plan {
	pl := p.newPlanner()
	pl.tryOrbits()
	if p.group.Lattice != nil && len(pl.order) > 0 {
		if p.model.Classes == 2 {
			pl.tryLines()
		} else if p.model.Dimension == 1 && p.model.Classes <= maxPartitionClasses && p.symmetric() {
			pl.tryPartitions()
		}
	}
	return pl.best
}

// cellOrder returns the cells with unseen rounds, in the order in which to add them.
//
// On a lattice the shortest rounds × row go first, in coordinates that make the
// statistics about round. That keeps the early stages small and their lines dense.
// Otherwise the fewest rounds do, and the shortest row goes last among equals: the
// last cells vary fastest, and a short step leaves Newton's method least to do.
func (p *problem) cellOrder() (order []int) {
	lengths := make([]float64, len(p.left))
	if p.group.Lattice != nil || len(lengths) < maxEnumerated { // No order helps the others.
		p.addLeverages(lengths)
	}
	for cell, left := range p.left {
		if lengths[cell] = math.Sqrt(lengths[cell]) * float64(left) / p.model.Counts[cell]; left > 0 {
			order = append(order, cell)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int {
		if p.group.Lattice != nil {
			return cmp.Compare(lengths[a], lengths[b])
		}
		return cmp.Or(cmp.Compare(p.left[a], p.left[b]), cmp.Compare(lengths[b], lengths[a]))
	})
	return order
}

// addLeverages adds to dst the leverage of each cell's rounds × row among the others.
func (p *problem) addLeverages(dst []float64) {
	var axes [][]float64
	for k := range p.model.Dimension {
		axis := make([]float64, len(dst))
		for cell, count := range p.model.Counts {
			axis[cell] = count * p.model.Row(cell)[k]
		}
		vec.Orthogonalise(axis, axes, nil)
		vec.Scale(axis, 1/math.Sqrt(vec.Dot(axis, axis)), axis)
		vec.MulAdd(dst, axis, axis)
		axes = append(axes, axis)
	}
}

// offer keeps a method if it is the best so far. It would count for some nanoseconds
// in that many bytes, and leave points statistics to fit, which lie on that many lines.
func (pl *planner) offer(counting, points, lines, bytes float64, count method) {
	boundary := pl.sizes[len(pl.order)].boundary
	// Newton steps for each statistic: one, and more at the start of a line or on the boundary.
	passes := 1 + 3.3/(1+points/lines/14) + 8*boundary
	each := passes * pl.passSeconds()
	if points*each < MaxSeconds {
		each += pl.precision()
	}
	work := Work{(nanosSetUp+counting)*1e-9 + points*each, int64(min(bytes+min(200*points, scratchBytes), 0x1p62))}
	offered := plan{work, counting * 1e-9 / work.Seconds, int(min(max(batchSeconds/each, fitLanes/2), batchPoints)), count}
	fits, bestFits := offered.feasible(), pl.best.feasible()
	if fits && !bestFits || fits == bestFits && work.Seconds < pl.best.Seconds {
		pl.best = offered
	}
}

func (w Work) feasible() bool { return w.Bytes <= compute.MaxMemory && w.Seconds <= MaxSeconds }

// passSeconds is the time of one Newton step for one statistic.
func (p *problem) passSeconds() float64 {
	cells, dimension, classes := float64(len(p.left)), float64(p.model.Dimension), float64(p.model.Classes)
	parameters, pairs := dimension*(classes-1), classes*(classes-1)/2
	cell := 2.3 + 0.07*dimension*(2*classes-2+pairs*(dimension+1)/2)
	if classes > 2 {
		cell += 1.2*classes + 0.2*pairs
	}
	return 1e-9 * (cells*cell + 24 + parameters*(9+parameters*(1+0.05*parameters)))
}

// tryLines considers countByLines.
func (pl *planner) tryLines() {
	_, radices, ok := pl.latticeBox()
	if !ok {
		return
	}
	// No entry passes the widest radix or a cell's own, which bounds the keys of every stage.
	if widest := float64(slices.Max(radices)); math.Pow(3*widest, float64(len(radices))) > 0x1p62 {
		return
	}
	var counting, bytes, lines, earlierLines, outputs float64
	var peaks [2]int // the most inputs of the even stages, and of the odd
	rounds := int64(0)
	for i, cell := range pl.order {
		count := float64(pl.left[cell])
		rounds += pl.left[cell]
		inputs := pl.sizes[i].orbits
		outputs, peaks[i%2] = pl.sizes[i+1].orbits, int(min(1.04*inputs, 0x1p56))
		earlierLines, lines = lines, min(max((outputs-inputs)/count, inputs/float64(rounds), 1), inputs)
		taps, output := min(count+1, inputs/lines+tileOutputs), float64(nanosPlainOutput)
		if rounds > plainRounds {
			taps, output = min(taps, 7*math.Sqrt(count)+tileOutputs), nanosTiltedOutput
		}
		counting += inputs*nanosReindexing + lines*nanosLine + outputs*(output+taps*nanosTap) + 25*count
		bytes = max(bytes, 8*float64(peaks[0]+peaks[1])+lineBytes*(lines+earlierLines)+100*count)
	}
	pl.offer(counting, outputs, lines, bytes, func(ctx context.Context, size int, options compute.Options) (terms, error) {
		return pl.countByLines(ctx, pl.order, peaks, size, options)
	})
}

// tryPartitions considers countByPartitions.
func (pl *planner) tryPartitions() {
	classes, sign, order := pl.model.Classes, int64(1), slices.Clone(pl.order)
	feature := func(cell int) int64 { return sign * pl.group.Lattice[cell][0] }
	balance := int64(0)
	for _, cell := range order {
		balance += pl.left[cell] * feature(cell)
	}
	if balance < 0 {
		sign = -1
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(totalGrowth(feature(a), classes), totalGrowth(feature(b), classes))
	})
	// The number of ways to write a total as that many sorted sums is close to this.
	m := float64(classes)
	pointsAt := func(total float64) float64 { return math.Pow(total+m*(m+1)/4, m-1) / math.Gamma(m+1) / math.Gamma(m) }
	var total, counting, points, lines float64
	for _, cell := range order {
		count, growth := float64(pl.left[cell]), float64(totalGrowth(feature(cell), classes))
		for _, node := range [...]float64{0.211, 0.789} { // Gauss's rule averages over the cell's rounds.
			reached := total + node*count*growth
			points = pointsAt(reached)
			lines = points * m * (m - 1) / (reached + m*m)
			edges := min(lines*math.Abs(float64(feature(cell))), points*m)
			counting += count / 2 * (points*(m-1)*nanosPartitionAdd + lines*m*nanosPartitionLine + edges*nanosPartitionEdge)
		}
		total += count * growth
	}
	points = pointsAt(total)
	lines = points * m * (m - 1) / (total + m*m)
	if !fitsWide(pl.group.Rounds(), classes) {
		return
	}
	bytes := 16*points + 80*lines + 4*math.Pow(total+m, m-2)/math.Gamma(m)
	pl.offer(counting+8*points, min(points, 2*pl.sizes[len(order)].orbits), lines, bytes, func(ctx context.Context, size int, options compute.Options) (terms, error) {
		return pl.countByPartitions(ctx, order, sign, size, options)
	})
}

// fitsWide reports whether the number of label sequences fits a wide number of package vec.
func fitsWide(rounds int64, classes int) bool {
	return float64(rounds)*math.Log2(float64(classes)) < vec.WideBits
}

// compositions returns the number of ways to share rounds among classes.
func compositions(rounds, classes float64) float64 {
	return combin.GeneralizedBinomial(rounds+classes-1, rounds)
}

// tryOrbits considers each split of the cells into outer ones, which are merged
// in a hash table, and inner ones, which are enumerated.
func (pl *planner) tryOrbits() {
	m, parameters := float64(pl.model.Classes), float64(pl.model.Parameters())
	// For each split, the ways to share the inner rounds, and the most rounds of an inner cell.
	ways, longest := make([]float64, len(pl.order)+1), make([]float64, len(pl.order)+1)
	ways[len(pl.order)] = 1
	for i, cell := range slices.Backward(pl.order) {
		ways[i], longest[i] = ways[i+1]*compositions(float64(pl.left[cell]), m), max(longest[i+1], float64(pl.left[cell]))
	}
	_, _, merges := pl.latticeBox()
	counting, rounds := 0.0, int64(0)
	for split := range ways {
		orbits := pl.sizes[split].unmerged
		if merges {
			orbits = pl.sizes[split].orbits
		}
		if split > 0 {
			count := pl.left[pl.order[split-1]]
			rounds += count
			counting += float64(count) * m * (nanosOrbitAdd + 3*m) * (orbits/(m+1) + pl.sizes[split-1].orbits*m/(m+1))
		}
		if split > 0 && !fitsWide(rounds, pl.model.Classes) {
			return
		}
		lines := ways[split] / (1 + longest[split]/(m-1))
		bytes := orbits*(20*(m+1)+16*m) + lines*8*(2*m+parameters+5) + 8*compositions(longest[split], min(m, 3))
		pl.offer(counting+lines*m*nanosComposition, orbits*ways[split], orbits*lines, bytes, func(ctx context.Context, size int, options compute.Options) (terms, error) {
			inner := slices.Clone(pl.order[split:])
			slices.SortStableFunc(inner, func(a, b int) int { return cmp.Compare(pl.left[a], pl.left[b]) })
			return pl.countByOrbits(ctx, pl.order[:split], inner, size, options)
		})
	}
}
