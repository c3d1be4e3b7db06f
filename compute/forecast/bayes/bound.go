package bayes

import "math"

const (
	tailPower = 12
	// tailConstant is the largest value of x^12 · P(|t| > x) for Student's t with
	// replicates − 1 degrees of freedom, rounded up.
	tailConstant = 6500
	missChance   = 0.05
)

// An errorBound is a 95% bound on the largest error of many estimates, however
// they are correlated. An estimate with standard error s is off by more than e
// with probability at most tailConstant · (s/e)^tailPower, and these add up.
type errorBound struct{ powers, bias float64 }

func (b *errorBound) add(deviations []float64, bias float64) {
	for _, deviation := range deviations {
		b.powers += math.Pow(deviation, tailPower)
	}
	b.bias = max(b.bias, bias)
}

func (b *errorBound) value() float64 {
	return min(math.Pow(tailConstant*b.powers/missChance, 1.0/tailPower)+b.bias, 1)
}
