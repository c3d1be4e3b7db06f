package adaptive

import "math"

// A family is a kind of term. Its groups learn from each other how large their
// weights tend to be.
type family uint8

const (
	interceptFamily family = iota
	levelFamily
	wordFamily
	numberFamily
	curveFamily
	markerFamily
	factorFamily
	wideFamily
	pairFamily
	wholeFamily
	families
)

// firstVariances has the prior variance that each family starts from.
var firstVariances = [families]float64{
	interceptFamily: 2, levelFamily: 0.3, wordFamily: 0.2, numberFamily: 0.2, curveFamily: 0.15, markerFamily: 0.2,
	factorFamily: 0.1, wideFamily: 0.002, pairFamily: 0.005, wholeFamily: 0.01,
}

const (
	// groupStrength is how many weights a family's variance counts for in a group's.
	groupStrength = 3
	// A variance stays between these.
	leastVariance    = 1e-6
	greatestVariance = 100
)

// A group is a set of terms that share a prior variance: a family, and the one or
// two columns that they come from.
type group uint64

func newGroup(f family, first, second uint16) group {
	return group(f)<<32 | group(first)<<16 | group(second)
}

func (g group) family() family { return family(g >> 32) }

func (g group) isCross() bool { return g.family() == pairFamily || g.family() == wholeFamily }

// in returns the group of the same columns in another family.
func (g group) in(f family) group { return group(f)<<32 | g&math.MaxUint32 }

// evidence sums up what a group's weights say about their prior variance τ.
type evidence struct {
	weights float64
	// squares is Σ mean², and determined is Σ γ, where γ = 1 − variance/τ is the
	// share of a weight that the outcomes have determined.
	squares, determined float64
	// sharpness is Σ γ², which is twice the Fisher information about ln τ.
	sharpness float64
	// score and information make a score test of τ = 0, whatever τ is in use. Their
	// ratio score/√information is a z-score.
	score, information float64
	// power is about the score that a real effect would give.
	power float64
}

func (e *evidence) add(mean, variance, prior float64) {
	e.weights++
	e.squares += mean * mean
	share := 1 - variance/prior
	e.determined += share
	e.sharpness += share * share
}

// test adds a weight to the score test. Each counts as it would if τ had the value
// tested, so that a few well-known weights do not decide.
func (e *evidence) test(mean, variance, prior float64) {
	const tested = 0.1
	precision, shift := 1/variance-1/prior, mean/variance
	share := 1 / (1 + tested*precision)
	weight := tested * share * share
	e.power += (1 - share) * (1 - share)
	e.score += weight * (shift*shift - precision)
	e.information += 2 * (weight * precision) * (weight * precision)
}

// A prior is what is known of one group.
type prior struct {
	Group    group
	Variance float64
	// Words is the mixture prior of a group of words or tags.
	Words wordShares
	// Trend tests the group's sparse weights for drift.
	Trend trend
	found evidence
}

// observe adds a weight, which holds some prior variance, to the group's evidence.
func (p *prior) observe(mean, variance, held float64) {
	if p.Group.family() == wordFamily {
		mean, variance = changePrior(mean, variance, held, p.Variance)
		held = p.Variance
	}
	if p.found.add(mean, variance, held); p.Group.isCross() {
		p.found.test(mean, variance, held)
	}
}

// priors holds a zero-mean Gaussian prior for each group, and learns their variances
// by maximising the evidence (MacKay 1992).
type priors struct {
	Groups   []prior
	Families [families]float64
	// Squares and Curvatures sum the outcomes' squared slopes and their curvatures, which
	// are equal on average if the forecasts are calibrated.
	Squares, Curvatures float64
	places              map[group]int32
}

// find returns a group's place, or -1.
func (p *priors) find(g group) int32 {
	if len(p.places) < len(p.Groups) {
		p.places = make(map[group]int32, len(p.Groups))
		for i := range p.Groups {
			p.places[p.Groups[i].Group] = int32(i)
		}
	}
	if place, ok := p.places[g]; ok {
		return place
	}
	return -1
}

// variance returns a group's variance, which is its family's if it is new.
func (p *priors) variance(g group) float64 {
	if place := p.find(g); place >= 0 {
		return p.Groups[place].Variance
	}
	return p.Families[g.family()]
}

// place returns a group's place, adding it if it is new.
func (p *priors) place(g group) int32 {
	place := p.find(g)
	if place < 0 {
		if p.places == nil {
			p.places = map[group]int32{}
		}
		place = int32(len(p.Groups))
		p.Groups, p.places[g] = append(p.Groups, prior{Group: g, Variance: p.Families[g.family()], Words: wordShares{Shares: firstShares}}), place
	}
	return place
}

func (p *priors) evidenceOf(g group) evidence {
	if place := p.find(g); place >= 0 {
		return p.Groups[place].found
	}
	return evidence{}
}

// learn takes a step towards the variances that best explain the evidence found. A
// group's is a step of Fisher scoring towards the root of
//
//	τ = (Σ mean² + ν τ₀) / (Σ γ + ν),
//
// where ν is groupStrength and τ₀ is the family's variance. That is the like ratio
// over all the family's groups, in which those with large weights count for less.
func (p *priors) learn() {
	var squares, determined [families]float64
	// Forecasts that are too sure are often surprised, which moves even the weights that
	// are seen only once. That is no evidence of large weights, and is taken out.
	excess := max(p.Squares/(p.Curvatures+tiny)-1, 0)
	for i := range p.Groups {
		g := &p.Groups[i]
		g.found.squares = max(g.found.squares-excess*g.Variance*(g.found.determined-g.found.sharpness), 0)
	}
	for i := range p.Groups {
		found, f := &p.Groups[i].found, p.Groups[i].Group.family()
		usual := groupStrength * p.Families[f]
		share := usual / (found.squares + usual)
		squares[f] += share * found.squares
		determined[f] += share * max(found.determined, 0)
	}
	for f := range families {
		p.Families[f] = min(max((squares[f]+firstVariances[f])/(determined[f]+1), leastVariance), greatestVariance)
	}
	for i := range p.Groups {
		g := &p.Groups[i]
		slope := (g.found.squares+groupStrength*p.Families[g.Group.family()])/g.Variance - g.found.determined - groupStrength
		factor := min(max(1+slope/(g.found.sharpness+groupStrength), 0.25), 8)
		g.Variance = min(max(factor*g.Variance, leastVariance), greatestVariance)
	}
}

// changePrior returns the belief about a weight had its prior variance been to
// instead of from.
func changePrior(mean, variance, from, to float64) (float64, float64) {
	changed := 1 / (max(1/variance-1/from, 0) + 1/to)
	return mean / variance * changed, changed
}
