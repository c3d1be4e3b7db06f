package exact

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

// weightCutoff is the share of their peak at which a class's weights are cut off.
const weightCutoff = 1e-18

// A cellPlayer forecasts a lone cell. Given the labels seen, the numbers n_k of
// the rounds left that go to each class have a probability in proportion to
//
//	Π_k (seen_k + n_k)^(seen_k + n_k) / n_k!
//
// The rounds left are exchangeable, so the forecast for class k is the mean of n_k / left.
type cellPlayer struct {
	left int
	seen []int
	// growth[i] is (i+1)^(i+1) / i^i, and inverses[i] is 1/(i+1).
	growth, inverses []float64
	// factors holds each class's weights, and prefixes the convolution of those before it.
	factors, prefixes []window
	// For the class in hand, suffix convolves those after it, and others all but it.
	suffix, others window
	// The rest is scratch.
	spare            window
	padded, reversed []float64
}

// A window holds the weights of the counts from first on. The rest are negligible.
type window struct {
	first   int
	weights []float64
}

func newCellPlayer(rounds, classes int) *cellPlayer {
	return &cellPlayer{left: rounds, seen: make([]int, classes)}
}

func (c *cellPlayer) learn(_, class int) {
	c.left--
	c.seen[class]++
}

func (c *cellPlayer) work(int) Work {
	classes, left, rounds := float64(len(c.seen)), float64(c.left), float64(c.left)
	for _, seen := range c.seen {
		rounds += float64(seen)
	}
	// The counts to come are about negative binomial, with this total width.
	whole := min(left+1, 18*math.Sqrt(left*rounds/(rounds-left+classes/2)))
	each := min(left+1, whole/math.Sqrt(classes)+20)
	nanos := 1000 + 350*classes + 7*classes*each + 2.5*(classes-2)*whole*(each+tileOutputs)*nanosTap
	return Work{1e-9 * nanos, int64(16*rounds + 32*classes*(whole+10))}
}

// tilt returns the t at which the weights times (t/e)^n have means that add up
// to about the rounds left, so that the counts that matter are near their peaks.
// With t = τ · e^(1−τ), an unseen class has the mean τ/(1−τ)², and any other
// nearly that of a negative binomial, (seen + ½) · t/(1−t).
func (c *cellPlayer) tilt() (tilt float64) {
	var unseen, shapes float64
	for _, seen := range c.seen {
		if seen == 0 {
			unseen++
		} else {
			shapes += float64(seen) + 0.5
		}
	}
	for low, high := 0.0, 1.0; high-low > 1e-6*min(high, 1-low); {
		tau := (low + high) / 2
		if tilt = tau * math.Exp(1-tau); unseen*tau/((1-tau)*(1-tau))+shapes*tilt/(1-tilt) < float64(c.left) {
			low = tau
		} else {
			high = tau
		}
	}
	return tilt
}

// factor sets a class's tilted weights.
func (c *cellPlayer) factor(w *window, seen int, tilt float64) {
	peak := min(max(int((float64(seen)-0.5)*tilt/(1-tilt)), 0), c.left)
	weights, perRound := w.weights[:0], tilt/math.E
	w.first = peak
	for weight := 1.0; w.first > 0 && weight > weightCutoff; {
		w.first--
		weight *= float64(w.first+1) / (c.growth[seen+w.first] * perRound)
		weights = append(weights, weight)
	}
	slices.Reverse(weights)
	weights = append(weights, 1)
	for n, weight := peak, 1.0; n < c.left && weight > weightCutoff; n++ {
		weight *= c.growth[seen+n] * perRound * c.inverses[n]
		weights = append(weights, weight)
	}
	w.weights = weights
}

// convolve sets dst to the convolution of two windows, up to a factor and up to the rounds left.
func (c *cellPlayer) convolve(dst *window, a, b window) {
	if len(a.weights) < len(b.weights) {
		a, b = b, a
	}
	margin := len(b.weights) - 1
	c.reversed, c.padded = append(c.reversed[:0], b.weights...), vec.Resized(c.padded, len(a.weights)+2*margin)
	slices.Reverse(c.reversed)
	clear(c.padded)
	copy(c.padded[margin:], a.weights)
	out := vec.Resized(dst.weights, min(len(a.weights)+margin, c.left+1-a.first-b.first))
	correlate(out, c.reversed, c.padded)

	vec.Scale(out, 1/floats.Max(out), out)
	start := slices.IndexFunc(out, func(x float64) bool { return x > weightCutoff })
	for out[len(out)-1] <= weightCutoff {
		out = out[:len(out)-1]
	}
	*dst = window{a.first + b.first + start, out[:copy(out, out[start:])]}
}

// mean returns the mean count of own, given that it and others share the rounds left.
func (c *cellPlayer) mean(own, others window) float64 {
	var sum, moment float64
	rest := c.left - own.first - others.first
	for i := max(rest-len(others.weights)+1, 0); i < len(own.weights) && i <= rest; i++ {
		weight := own.weights[i] * others.weights[rest-i]
		sum, moment = sum+weight, moment+weight*float64(own.first+i)
	}
	return moment / sum
}

func (c *cellPlayer) forecast(ctx context.Context, dst []float64, _ int, _ compute.Options) error {
	classes := len(c.seen)
	if c.growth == nil {
		c.factors, c.prefixes = make([]window, classes), make([]window, classes)
		c.growth, c.inverses = make([]float64, c.left), make([]float64, c.left)
		for i := range c.growth {
			n := float64(i)
			c.growth[i], c.inverses[i] = (n+1)*math.Exp(n*math.Log1p(1/max(n, 1))), 1/(n+1)
		}
	}
	tilt := c.tilt()
	c.prefixes[0] = window{weights: append(c.prefixes[0].weights[:0], 1)}
	for class, seen := range c.seen {
		if err := ctx.Err(); err != nil {
			return err
		}
		if c.factor(&c.factors[class], seen, tilt); class > 0 {
			c.convolve(&c.prefixes[class], c.prefixes[class-1], c.factors[class-1])
		}
	}
	c.suffix = window{weights: append(c.suffix.weights[:0], 1)}
	for class := classes - 1; class >= 0; class-- {
		c.convolve(&c.others, c.prefixes[class], c.suffix)
		if dst[class] = c.mean(c.factors[class], c.others); class > 0 {
			c.convolve(&c.spare, c.suffix, c.factors[class])
			c.suffix, c.spare = c.spare, c.suffix
		}
	}
	vec.Scale(dst, 1/vec.Sum(dst), dst)
	return nil
}
