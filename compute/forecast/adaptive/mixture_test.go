package adaptive

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

// An adversary picks the outcome that puts a forecast furthest behind a rival's, or for
// long stretches furthest ahead, to lure the mixture's weight away from that rival.
func adversary(random *rand.Rand, lure bool, forecast, rival []float64) online.Label {
	worst, sign := 0, 1.0
	if lure {
		sign = -1
	}
	for class := range forecast {
		if sign*rival[class]/forecast[class] > sign*rival[worst]/forecast[worst] {
			worst = class
		}
	}
	label := online.Label{Class: worst}
	if random.IntN(10) == 0 {
		label.Soft = make([]float64, len(forecast))
		label.Soft[worst] = random.Float64()
		label.Soft[random.IntN(len(forecast))] += 1 - label.Soft[worst]
	}
	return label
}

// duel plays hostile rounds against one rival, and checks after each that the regret is
// within heaviest·ln((experts + 2)·T). The rival is the last expert, or the base rate if
// there is none.
func duel(t *testing.T, seed uint64, classes, experts int, heaviest float64) {
	t.Helper()
	random, f := compute.Random(7, seed), mustNew(t, classes)
	counts, rival := make([]float64, classes), make([]float64, classes)
	total, regret, lure := 0.0, 0.0, false
	for i := range 1200 {
		round := online.Round{Features: append(numeric(random.NormFloat64()), levels(1+random.IntN(5))...), Label: online.Unlabelled, Count: heaviest}
		if heaviest > 1 && i > 0 {
			round.Count = heaviest * (1 - random.Float64())
		}
		for class := range rival {
			rival[class] = (counts[class] + 0.5) / (total + float64(classes)/2)
		}
		present := experts == 0
		for k := range experts {
			// Experts come late, stay away, and may be certain.
			if i < 30*k*int(seed%2) || random.IntN(10) == 0 {
				continue
			}
			chance := float64(random.IntN(2))
			if present = k == experts-1; present {
				chance = sigmoid(3 * random.NormFloat64())
				rival[0], rival[1] = 1-chance, chance
			}
			round.Features = append(round.Features, online.Feature{Index: int32(10 + k), Column: uint16(10 + k), Kind: online.Expert, Value: chance})
		}
		if seed%3 > 0 && random.IntN(60) == 0 {
			lure = !lure && random.IntN(2) == 0
		}
		round.Label = adversary(random, lure, play(t, f, compute.Serial, []online.Round{round}), rival)
		forecast := play(t, f, compute.Serial, []online.Round{round})
		if present {
			regret += round.Count * (round.Label.Loss(forecast) - round.Label.Loss(rival))
		}
		if bound := heaviest * math.Log(float64((experts+2)*(i+1))); regret > bound+1e-9 {
			t.Fatalf("seed %d, %d classes, %d experts: the regret after %d rounds is %v, over %v", seed, classes, experts, i+1, regret, bound)
		}
		for class := range counts {
			counts[class] += round.Count * round.Label.Mass(class)
		}
		total += round.Count
	}
}

func TestRegretAgainstTheBaseRateIsBounded(t *testing.T) {
	for seed := range 9 {
		duel(t, uint64(seed), 2+seed/3, 0, 1)
	}
	duel(t, 9, 2, 0, 20)
}

func TestRegretAgainstTheBestExpertIsBounded(t *testing.T) {
	for seed := range 9 {
		duel(t, uint64(seed), 2, 1+seed/2, 1)
	}
	duel(t, 9, 2, 3, 20)
}
