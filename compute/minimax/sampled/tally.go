package sampled

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// tailLength is the most weights that the tail is judged from.
	tailLength = 256
	// minBatches is the fewest whose scatter gives an error. With fewer, the
	// samples count as independent, which overstates it.
	minBatches = 24
	// minSamples is the fewest that give an error at all.
	minSamples = 32
	// margin widens the interval, because stopping when it first looks narrow
	// enough favours the runs that missed their large weights.
	margin = 1.05
	// fewEffective is the effective sample size at which the allowance for unseen
	// weights is doubled. So few say little of the tail beyond them.
	fewEffective = 40
	// maxDeviation is the widest spread of log weights that says anything of their mean.
	maxDeviation = 50
	// maxTailIndex is the heaviest Pareto tail allowed for. At 1 it has no mean.
	maxTailIndex = 0.85
)

// A tally sums importance weights, in batches of one size.
type tally struct {
	count int
	// sum and squares are of the weights over e^shift.
	shift, sum, squares float64
	// batchSquares sums the squares of the batches' sums.
	batches      int
	batchSquares float64
	// firstLogs holds the first tailLength log weights.
	firstLogs []float64
	// tail holds at least the tailLength largest log weights, and none left out is above floor.
	tail    []float64
	floor   float64
	scratch []float64
	// mostlyMisses is set if most weights are about 0 by design, and say nothing of the tail.
	mostlyMisses bool
}

func newTally() *tally { return &tally{shift: logZero, floor: math.Inf(-1)} }

func (t *tally) add(logWeights []float64) {
	t.firstLogs = append(t.firstLogs, logWeights[:min(len(logWeights), tailLength-len(t.firstLogs))]...)
	top := t.shift
	for _, logWeight := range logWeights {
		if logWeight > t.floor {
			t.tail, top = append(t.tail, logWeight), max(top, logWeight)
		}
	}
	if len(t.tail) > 4*tailLength {
		slices.Sort(t.tail)
		t.tail = slices.Delete(t.tail, 0, len(t.tail)-tailLength)
		t.floor = t.tail[0]
	}
	rescale := math.Exp(t.shift - top)
	t.scratch = slices.Grow(t.scratch[:0], len(logWeights))
	weights := t.scratch[:len(logWeights)]
	vec.Affine(weights, 1, logWeights, -top)
	vec.Exp(weights, weights)
	sum := vec.Sum(weights)
	t.shift, t.sum, t.squares = top, t.sum*rescale+sum, t.squares*rescale*rescale+vec.Dot(weights, weights)
	t.count, t.batches, t.batchSquares = t.count+len(weights), t.batches+1, t.batchSquares*rescale*rescale+sum*sum
}

// effective returns the effective number of samples.
func (t *tally) effective() float64 { return t.sum * t.sum / t.squares }

// efficiency returns the effective share of the samples.
func (t *tally) efficiency() float64 { return t.effective() / float64(t.count) }

// estimate returns the log of the mean weight. Its error is the usual 95%
// interval, widened by the mass that the largest weights suggest is unseen.
func (t *tally) estimate() compute.Estimate {
	if t.count < minSamples || t.shift <= logZero/2 {
		return compute.Estimate{Value: math.Inf(-1), Error: math.Inf(1)}
	}
	logMean := t.shift + math.Log(t.sum/float64(t.count))
	caution := 1 + 2/(1+t.effective()/fewEffective)
	return compute.Estimate{Value: logMean, Error: margin*t.scatter() + caution*t.unseen(logMean)}
}

// replicated is estimate for weights that are each a product of many factors, and so
// about log-normal. A few of them that miss their largest have too small a scatter, so
// it adds a term in the spread of their logs, whose constants were set by simulation.
// If very few count there is no error to give.
func (t *tally) replicated() compute.Estimate {
	const fewest, widening, caution, lowest = 2.5, 1.15, 1.7, -3
	if t.shift <= logZero/2 {
		return compute.Estimate{Value: math.Inf(-1), Error: math.Inf(1)}
	}
	count := float64(t.count)
	estimate := compute.Estimate{Value: t.shift + math.Log(t.sum/count), Error: math.Inf(1)}
	if t.effective() >= max(fewest, 0.6*math.Sqrt(count)) {
		logs := make([]float64, len(t.firstLogs))
		for i, logWeight := range t.firstLogs {
			logs[i] = max(logWeight-estimate.Value, lowest)
		}
		spread := stat.StdDev(logs, nil)
		estimate.Error = math.Log1p(widening*t.scatter()) + caution*spread*(1+spread)/math.Pow(count, 0.75)
	}
	return estimate
}

// scatter returns the half-width of a 95% interval, relative to the mean.
func (t *tally) scatter() float64 {
	variance, degrees := max(1/t.effective()-1/float64(t.count), 0), float64(t.count-1)
	if batches := float64(t.batches); batches >= minBatches {
		variance, degrees = max(batches*t.batchSquares/(t.sum*t.sum)-1, 0)/(batches-1), batches-1
	}
	return distuv.StudentsT{Sigma: 1, Nu: min(degrees, 1000)}.Quantile(0.975) * math.Sqrt(variance)
}

// unseen returns how much the log mean would rise with the weights too rare to
// have been drawn. It extends the largest as a log-normal tail and as a Pareto
// one, each somewhat heavier than they look, and takes the worse.
func (t *tally) unseen(logMean float64) float64 {
	slices.Sort(t.tail)
	count := float64(t.count)
	length := math.Floor(min(tailLength, count/3, 3*math.Sqrt(count)))
	if t.mostlyMisses {
		length = math.Floor(min(length, 12+t.effective()/2))
	}
	tail := t.tail[len(t.tail)-int(length):]
	excess, doubt := stat.Mean(tail[1:], nil)-tail[0], 1/math.Sqrt(length)

	normal := distuv.UnitNormal
	threshold := -normal.Quantile(length / count)
	deviation := excess * (1 + 2*doubt) / (normal.Prob(threshold)/normal.Survival(threshold) - threshold)
	if !(deviation < maxDeviation) {
		return math.Inf(1)
	}
	logNormalMass := deviation*(deviation/2-threshold) + math.Log(normal.Survival(-normal.Quantile(1/count)-deviation))

	index := min(excess*(1+doubt), maxTailIndex)
	logParetoMass := index*math.Log(length) - math.Log(count*(1-index))
	return logspace.Add(0, tail[0]+max(logNormalMass, logParetoMass)-logMean)
}

// effectiveSize returns the effective number of samples with their weights raised to a power.
func effectiveSize(logWeights []float64, power float64) float64 {
	weights := relativeWeights(logWeights, power)
	sum := vec.Sum(weights)
	return sum * sum / vec.Dot(weights, weights)
}

// relativeWeights returns the weights over the largest, raised to a power.
func relativeWeights(logWeights []float64, power float64) []float64 {
	weights := make([]float64, len(logWeights))
	vec.Affine(weights, 1, logWeights, -slices.Max(logWeights))
	vec.Scale(weights, power, weights)
	vec.Exp(weights, weights)
	return weights
}
