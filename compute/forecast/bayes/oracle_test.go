package bayes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

// An oracle is the mixture by its definition: a fixed set of nodes θ, each with
// weights for every class, that never moves. It shares no code with the package.
type oracle struct {
	classes    int
	nodes      [][]float64
	logWeights []float64
}

// addPlanar adds a node of a model that has two parameters: two classes and two
// features, or three classes and one. They are orthonormal contrasts.
func (o *oracle) addPlanar(u, v, area, a float64) {
	node := []float64{u / math.Sqrt2, v / math.Sqrt2, -u / math.Sqrt2, -v / math.Sqrt2}
	if o.classes == 3 {
		node = []float64{u/math.Sqrt2 + v/math.Sqrt(6), -u/math.Sqrt2 + v/math.Sqrt(6), -2 * v / math.Sqrt(6)}
	}
	o.nodes, o.logWeights = append(o.nodes, node), append(o.logWeights, math.Log(area)-a*(u*u+v*v))
}

// polarOracle is a trapezoid rule in angle and log radius, which resolves the
// sharp edges through the origin that large features make.
func polarOracle(classes int, a float64, angles int) *oracle {
	o := &oracle{classes: classes}
	for logRadius := -7.0; logRadius < 1.8; logRadius += 0.2 {
		radius := math.Exp(logRadius) / math.Sqrt(a)
		for i := range angles {
			sine, cosine := math.Sincos(2 * math.Pi * (float64(i) + 0.5) / float64(angles))
			o.addPlanar(radius*cosine, radius*sine, radius*radius, a)
		}
	}
	return o
}

// gradedOracle is a trapezoid rule for two classes whose second weight has nodes at every scale down to finest.
func gradedOracle(a, finest float64) *oracle {
	o := &oracle{classes: 2}
	reach := 5 / math.Sqrt(a)
	last := math.Asinh(reach / finest)
	for u := -reach; u <= reach; u += reach / 25 {
		for s := -last; s <= last; s += 0.1 {
			o.addPlanar(u, finest*math.Sinh(s), math.Cosh(s), a)
		}
	}
	return o
}

// priorOracle draws its nodes from the prior, which serves for a few mild rounds of any shape.
func priorOracle(classes, features int, a float64, count int) *oracle {
	o, random := &oracle{classes: classes, logWeights: make([]float64, count)}, compute.Random(7, 7)
	for range count {
		node := make([]float64, classes*features)
		for i := range node {
			node[i] = random.NormFloat64() / math.Sqrt(2*a)
		}
		o.nodes = append(o.nodes, node)
	}
	return o
}

// play returns the forecasts for some rounds, starting from the prior.
func (o *oracle) play(rounds []online.Round) []float64 {
	forecasts, _ := o.posterior(rounds)
	return forecasts
}

// posterior also returns each node's share of the weight at the end.
func (o *oracle) posterior(rounds []online.Round) (forecasts, shares []float64) {
	logWeights, logits, terms := slices.Clone(o.logWeights), make([]float64, o.classes), make([]float64, o.classes)
	for _, round := range rounds {
		forecast, top := make([]float64, o.classes), floats.Max(logWeights)
		for i, node := range o.nodes {
			for class := range logits {
				logits[class] = 0
				for _, feature := range round.Features {
					logits[class] += feature.Value * node[class*len(node)/o.classes+int(feature.Index)]
				}
			}
			floats.AddConst(-floats.Max(logits), logits)
			for class, logit := range logits {
				terms[class] = math.Exp(logit)
			}
			sum := floats.Sum(terms)
			floats.AddScaled(forecast, math.Exp(logWeights[i]-top)/sum, terms)
			if round.Label.Known() {
				logWeights[i] -= round.Weight() * math.Log(sum)
				for class, logit := range logits {
					logWeights[i] += round.Weight() * round.Label.Mass(class) * logit
				}
			}
		}
		floats.Scale(1/floats.Sum(forecast), forecast)
		forecasts = append(forecasts, forecast...)
	}
	total := floats.LogSumExp(logWeights)
	for _, logWeight := range logWeights {
		shares = append(shares, math.Exp(logWeight-total))
	}
	return forecasts, shares
}
