package sampled

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/regretd/regretd/compute"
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
)

// A tally sums importance weights, in batches of one size.
type tally struct {
	count int
	// sum and squares are of the weights over e^shift.
	shift, sum, squares float64
	// logSums holds the log of each batch's sum.
	logSums []float64
	// tail holds at least the tailLength largest log weights, and none left out is above floor.
	tail    []float64
	floor   float64
	scratch []float64
}

func newTally() *tally { return &tally{shift: logZero, floor: math.Inf(-1)} }

func (t *tally) add(logWeights []float64) {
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
	weights := append(t.scratch[:0], logWeights...)
	vec.Affine(weights, 1, weights, -top)
	vec.Exp(weights, weights)
	sum := vec.Sum(weights)
	t.shift, t.sum, t.squares = top, t.sum*rescale+sum, t.squares*rescale*rescale+vec.Dot(weights, weights)
	t.count, t.logSums, t.scratch = t.count+len(weights), append(t.logSums, top+math.Log(sum)), weights
}

// effective returns the effective number of samples.
func (t *tally) effective() float64 { return t.sum * t.sum / t.squares }

// efficiency returns the effective share of the samples.
func (t *tally) efficiency() float64 { return t.effective() / float64(t.count) }

// estimate returns the log of the mean weight. Its error is the usual 95%
// interval, widened by the mass that the largest weights suggest is unseen.
func (t *tally) estimate() compute.Estimate {
	if t.count < minSamples || t.shift <= logZero/2 {
		return compute.Estimate{Error: math.Inf(1)}
	}
	logMean := t.shift + math.Log(t.sum/float64(t.count))
	return compute.Estimate{Value: logMean, Error: margin*t.scatter() + t.unseen(logMean)}
}

// scatter returns the half-width of a 95% interval, relative to the mean.
func (t *tally) scatter() float64 {
	variance, degrees := max(1/t.effective()-1/float64(t.count), 0), float64(t.count-1)
	if batches := len(t.logSums); batches >= minBatches {
		shares := make([]float64, batches)
		for i, logSum := range t.logSums {
			shares[i] = math.Exp(logSum-t.shift) / t.sum
		}
		variance, degrees = stat.Variance(shares, nil)*float64(batches), float64(batches-1)
	}
	return distuv.StudentsT{Sigma: 1, Nu: min(degrees, 1000)}.Quantile(0.975) * math.Sqrt(variance)
}

// unseen returns how much the log mean would rise with the weights too rare to
// have been drawn, if the largest are the tail of a log-normal distribution. It
// takes the tail to be two standard errors heavier than it looks.
func (t *tally) unseen(logMean float64) float64 {
	slices.Sort(t.tail)
	count := float64(t.count)
	length := min(tailLength, t.count/3, int(3*math.Sqrt(count)))
	tail := t.tail[len(t.tail)-length:]
	normal := distuv.UnitNormal
	threshold := -normal.Quantile(float64(length) / count)
	normalExcess := normal.Prob(threshold)/normal.Survival(threshold) - threshold
	deviation := (stat.Mean(tail[1:], nil) - tail[0]) / normalExcess * (1 + 2/math.Sqrt(float64(length)))
	if !(deviation < 1e3) {
		return math.Inf(1)
	}
	beyond := normal.Survival(-normal.Quantile(1/count) - deviation)
	logUnseen := tail[0] - deviation*threshold + deviation*deviation/2 + math.Log(beyond) - logMean
	return max(logUnseen, 0) + math.Log1p(math.Exp(-math.Abs(logUnseen)))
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
