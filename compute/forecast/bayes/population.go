package bayes

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/qmc"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// replicates is the number of parts of a population whose scatter gives its errors.
	replicates = 32
	// maxLanes is the most points in a block, which the vector kernels take at once.
	maxLanes = 128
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
	// FirstEffective is the effective size that it began with.
	FirstEffective float64
	Tuning         tuning

	// The rest follows from the fields above. The weights sum to 1.
	weights                []float64
	effective, logEvidence float64
	// shares holds the sum of the weights in each replicate.
	shares [replicates]float64
	// larger keeps the results of enlarged between unlabelled rounds, by size, and refitted their proposal.
	larger   map[int]*population
	refitted proposal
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
	p.weights = vec.Resized(p.weights, p.size())
	each := p.size() / replicates
	tops := p.weights[:each]
	copy(tops, p.LogWeights)
	for logs := range slices.Chunk(p.LogWeights[each:], each) {
		vec.Max(tops, tops, logs)
	}
	top := floats.Max(tops)
	for replicate := range p.shares {
		p.shares[replicate] = vec.QuickExpBelow(p.weights[replicate*each:][:each], p.LogWeights[replicate*each:], top)
	}
	total := vec.Sum(p.shares[:])
	vec.Scale(p.shares[:], 1/total, p.shares[:])
	vec.Scale(p.weights, 1/total, p.weights)
	p.logEvidence, p.effective = top+math.Log(total/float64(p.size())), 1/vec.Dot(p.weights, p.weights)
	p.larger = nil
}

// subsample returns the population itself, or if it has far more effective points
// than are wanted, the first blocks of each replicate.
func (p *population) subsample(wanted float64) *population {
	size := p.size()
	for size > replicates*maxLanes && float64(size)/2*p.effective >= wanted*float64(p.size()) {
		size /= 2
	}
	if size == p.size() {
		return p
	}
	part, each, parameters := p.successor(p.Dimension, size), size/replicates, p.parameters()
	for replicate := range replicates {
		from, to := replicate*p.size()/replicates, replicate*each
		copy(part.Points[to*parameters:][:each*parameters], p.Points[from*parameters:])
		copy(part.LogWeights[to:][:each], p.LogWeights[from:])
	}
	part.weigh()
	return part
}

// widenedFor returns the population itself, or for a row with a new coordinate one
// in which each point also has weights for that, drawn from the prior.
func (p *population) widenedFor(ws *workspace, row []float64) *population {
	if len(row) == p.Dimension {
		return p
	}
	if ws.narrow == p {
		return ws.wide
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
	rule := qmc.NewLattice(each, wider.parameters())
	// Adding this share of their sum gives standard normal variates the covariance I + 11ᵀ.
	share := (math.Sqrt(float64(p.Classes)) - 1) / float64(p.Classes-1)
	ws.each(float64(len(wider.Points)), func(scratch *arena, replicate int) {
		sums := scratch.take(lanes)
		for first, points := range wider.blocks(replicate) {
			old, width := p.Points[first*p.parameters():], p.Dimension*lanes
			clear(sums)
			for class := range p.Classes - 1 {
				weights := points[class*(width+lanes):][:width+lanes]
				copy(weights, old[class*width:][:width])
				rule.Normals(weights[width:], p.Seed, replicate, p.parameters()+class, first%each)
				vec.Add(sums, sums, weights[width:])
			}
			for weights := range slices.Chunk(points, width+lanes) {
				vec.Axpy(weights[width:], share, sums)
			}
		}
	})
	ws.narrow, ws.wide = p, &wider
	return ws.wide
}

// eachLogits visits every block's logits for a row, a class in each row of the
// matrix. The blocks of one replicate come in order.
func (p *population) eachLogits(ws *workspace, row []float64, visit func(scratch *arena, replicate, first int, logits vec.Matrix)) {
	model := softmax.Model{Dimension: p.Dimension, Classes: p.Classes, Rows: row, Counts: []float64{1}}
	ws.each(float64(p.size())*playCost(&model), func(scratch *arena, replicate int) {
		for first, points := range p.blocks(replicate) {
			scratch.release(0)
			logits := scratch.matrix(p.Classes, p.lanes())
			model.Logits(logits.Data, points)
			visit(scratch, replicate, first, logits)
		}
	})
}

// evidenceNoise returns the relative error of the evidence.
func (p *population) evidenceNoise() noise {
	n := noise{p.shares, p.Inherited * p.Inherited}
	floats.AddConst(-1.0/replicates, n.Residuals[:])
	return n
}

// evidenceRatioNoise returns the relative error of p's evidence over another's.
func (p *population) evidenceRatioNoise(below *population) noise {
	n := p.evidenceNoise()
	n.add(-1, below.evidenceNoise())
	return n
}

func (p *population) bytes() int64 {
	bytes := int64(8 * (len(p.Points) + 2*p.size()))
	for _, larger := range p.larger {
		bytes += larger.bytes()
	}
	return bytes
}
