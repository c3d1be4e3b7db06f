package adaptive

import (
	"math"
	"slices"
)

// Often most tags and words say next to nothing, and a few say much. So the prior of
// one is a mixture of Gaussians, whose variances are these multiples of its group's.
var (
	multiples   = [...]float64{0.05, 1, 10}
	firstShares = [len(multiples)]float64{0.5, 0.45, 0.05}
)

// wordShares holds the shares of a group's words that have each of the multiples.
type wordShares struct {
	Shares [len(multiples)]float64
	found  shareEvidence
}

// shareEvidence has the slope of the log evidence in each share, and its curvature.
type shareEvidence struct{ slopes, curvatures [len(multiples)]float64 }

// learn takes half a Newton step in each share.
func (s *wordShares) learn() {
	if s.found == (shareEvidence{}) {
		return
	}
	total := 0.0
	for k := range s.Shares {
		s.Shares[k] = max(s.Shares[k]+s.found.slopes[k]/(s.found.curvatures[k]+10)/2, s.Shares[k]/2, 0.002)
		total += s.Shares[k]
	}
	for k := range s.Shares {
		s.Shares[k] /= total
	}
}

// wordEvidence gathers what the outcomes say of one word's weights, apart from their prior.
type wordEvidence struct {
	group *prior
	// logLikelihoods has one for each multiple.
	logLikelihoods     [len(multiples)]float64
	precision, weights float64
}

func (w *wordEvidence) add(mean, variance, prior float64) {
	precision, shift := max(1/variance-1/prior, 0), mean/variance
	for k, multiple := range multiples {
		spread := multiple * w.group.Variance
		w.logLikelihoods[k] += (shift*shift*spread/(1+spread*precision) - math.Log(1+spread*precision)) / 2
	}
	w.precision, w.weights = w.precision+precision, w.weights+1
}

// variance returns the prior variance of the Gaussian that shrinks the word's weights
// as much as the mixture does, and adds the word to the evidence on the shares.
func (w *wordEvidence) variance() float64 {
	var likelihoods [len(multiples)]float64
	var mixed, sum, total float64
	shares, top := &w.group.Words, slices.Max(w.logLikelihoods[:])
	for k, multiple := range multiples {
		likelihoods[k] = math.Exp(w.logLikelihoods[k] - top)
		spread, chance := multiple*w.group.Variance, shares.Shares[k]*likelihoods[k]
		weight := chance / (1 + spread*w.precision/w.weights)
		mixed, sum, total = mixed+chance, sum+weight*spread, total+weight
	}
	for k, likelihood := range likelihoods {
		slope := likelihood/mixed - 1
		shares.found.slopes[k] += slope
		shares.found.curvatures[k] += slope * slope
	}
	return min(sum/total, greatestVariance)
}
