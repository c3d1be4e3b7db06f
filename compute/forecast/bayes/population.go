package bayes

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	replicates = 32
	maxLanes   = 128
)

// A population is weighted points that stand for a posterior. Its size is a
// power of two, and each replicate is a run of equally many points.
type population struct {
	Dimension, Classes int
	// Seed selects its random numbers, and those of the populations made from it.
	Seed uint64
	// Points holds blocks of lanes, each in the layout of package softmax.
	Points []float64
	// Proposal is where the points were drawn from, or nil if they were moved.
	Proposal *proposal
	// LogWeights are the logs of weights whose mean is the evidence, the integral of the unscaled posterior.
	LogWeights []float64
	// Inherited is the relative standard error that moved points took over with their parent's evidence.
	Inherited float64
	// Fresh is the effective size that it began with.
	Fresh  float64
	Tuning tuning

	// The rest follows from the fields above. The weights sum to 1.
	weights                []float64
	effective, logEvidence float64
	// wider and larger are kept between unlabelled rounds, and final says that larger was no better.
	wider, larger *population
	final         bool
}

// successor returns an unfilled population with random numbers of its own.
func (p *population) successor(dimension, size int) *population {
	return &population{
		Dimension: dimension, Classes: p.Classes, Seed: compute.Subseed(^p.Seed, uint64(size)), Tuning: p.Tuning,
		Points: make([]float64, size*dimension*(p.Classes-1)), LogWeights: make([]float64, size),
	}
}

func (p *population) size() int       { return len(p.LogWeights) }
func (p *population) lanes() int      { return min(p.size()/replicates, maxLanes) }
func (p *population) parameters() int { return p.Dimension * (p.Classes - 1) }

// blocks yields the index of the first point of each block of a replicate, and the block.
func (p *population) blocks(replicate int) iter.Seq2[int, []float64] {
	return func(yield func(int, []float64) bool) {
		each, lanes, parameters := p.size()/replicates, p.lanes(), p.parameters()
		for first := replicate * each; first < (replicate+1)*each; first += lanes {
			if !yield(first, p.Points[first*parameters:][:lanes*parameters]) {
				return
			}
		}
	}
}

// weigh derives the weights from the log weights.
func (p *population) weigh() {
	p.weights = append(p.weights[:0], p.LogWeights...)
	p.logEvidence = logspace.Shares(p.weights)
	p.effective = 1 / vec.Dot(p.weights, p.weights)
	p.wider, p.larger, p.final = nil, nil, false
}

// covering returns the population itself, or for a row with a new coordinate one
// in which each point also has weights for that, drawn from the prior.
func (p *population) covering(team *crew, row []float64) *population {
	if len(row) == p.Dimension {
		return p
	}
	if p.wider != nil {
		return p.wider
	}
	// This is ln ∫ exp(−½ wᵀPw) dw over the new weights.
	priorLogVolume := (float64(p.Classes-1)*math.Log(2*math.Pi) + math.Log(float64(p.Classes))) / 2
	wider := *p
	wider.Dimension++
	wider.Points = make([]float64, p.size()*wider.parameters())
	wider.LogWeights, wider.weights = slices.Clone(p.LogWeights), nil
	floats.AddConst(priorLogVolume, wider.LogWeights)
	wider.weigh()
	each, lanes := p.size()/replicates, p.lanes()
	rule := newLattice(each, wider.parameters())
	// Adding this share of their sum gives standard normal variates the covariance I + 11ᵀ.
	share := (math.Sqrt(float64(p.Classes)) - 1) / float64(p.Classes-1)
	team.each(float64(len(wider.Points)), func(w *worker, replicate int) {
		sums := w.take(lanes)
		for first, points := range wider.blocks(replicate) {
			old, width := p.Points[first*p.parameters():], p.Dimension*lanes
			clear(sums)
			for class := range p.Classes - 1 {
				weights := points[class*(width+lanes):][:width+lanes]
				copy(weights, old[class*width:][:width])
				rule.normals(weights[width:], p.Seed, replicate, p.parameters()+class, first%each)
				vec.Add(sums, sums, weights[width:])
			}
			for weights := range slices.Chunk(points, width+lanes) {
				vec.Axpy(weights[width:], share, sums)
			}
		}
	})
	p.wider = &wider
	return p.wider
}

// A blockForecast is what each point of a block forecasts for one row, class by class.
type blockForecast struct {
	weights                        []float64
	logits, probabilities, logSums []float64
}

func (b blockForecast) probability(class int) []float64 {
	return b.probabilities[class*len(b.weights):][:len(b.weights)]
}

// logProbability is finite even where the probability underflows. It overwrites the class's logits.
func (b blockForecast) logProbability(class int) []float64 {
	logs := b.logits[class*len(b.weights):][:len(b.weights)]
	vec.Sub(logs, logs, b.logSums)
	return logs
}

// play visits the forecasts of every block for a row. Those of one replicate come in order.
func (p *population) play(team *crew, row []float64, visit func(replicate, first int, block blockForecast)) {
	model := softmax.Model{Dimension: p.Dimension, Classes: p.Classes, Rows: row, Counts: []float64{1}}
	lanes := p.lanes()
	team.each(float64(p.size())*playCost(&model), func(w *worker, replicate int) {
		block := blockForecast{logits: w.take(p.Classes * lanes), probabilities: w.take(p.Classes * lanes), logSums: w.take(lanes)}
		scratch := w.take(lanes)
		for first, points := range p.blocks(replicate) {
			model.Logits(block.logits, points)
			copy(block.probabilities, block.logits)
			softmax.Normalise(block.probabilities, block.logSums, scratch)
			block.weights = p.weights[first:][:lanes]
			visit(replicate, first, block)
		}
	})
}

// replicateWeights returns the share of the weight that each replicate holds.
func (p *population) replicateWeights() (shares [replicates]float64) {
	each := p.size() / replicates
	for replicate := range shares {
		shares[replicate] = vec.Sum(p.weights[replicate*each:][:each])
	}
	return shares
}

func (p *population) bytes() int64 {
	if p == nil {
		return 0
	}
	return int64(8*(len(p.Points)+2*p.size())) + p.wider.bytes() + p.larger.bytes()
}
