package adaptive

import (
	"bytes"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

const (
	// mostTreeClasses is the most classes for which trees are grown.
	mostTreeClasses = 12
	// bins is the number of ranges into which an input is cut.
	bins = 64

	treeCount = 64
	treeDepth = 5
	leaves    = 1 << treeDepth
	// treeKeep is the share of every tree that is left when another is grown.
	treeKeep = 0.98
	// The first tree is grown after firstTree rounds, and the next each time they have
	// grown by the share treeGap, or by longestTreeGap.
	firstTree      = 64
	treeGap        = 0.015
	longestTreeGap = 2048
	// offsetShare is the share of the linear logits that a full ensemble builds on. With
	// all of them it would spend its trees on undoing a straight line.
	offsetShare = 0.3
	// windowRows is the most rounds in the window, which is lower above four classes.
	windowRows = 8192
)

// trees is an ensemble of boosted trees (Friedman 2001) that corrects the linear
// forecast, on the dense slots of the latest rounds. It is never refitted whole. At
// intervals all trees fade a little, and the oldest gives way to one fitted to what
// the others leave.
type trees struct {
	Trees []tree
	// Leaves has a value for each tree, leaf and logit.
	Leaves []float32
	// Lacking is the share of the linear logits that the trees make up for.
	Lacking float64
	Grown   int
	Window  window
	// Rounds counts those that have entered the window, and Due is the count at which a
	// tree is next grown.
	Rounds, Due int64
	// Surprise is a fading mean of the probability that the linear model gave to what did
	// not happen, and Seen counts the rounds in it.
	Surprise float64
	Seen     uint64
	Trial    trial
}

// A window holds the latest rounds.
type window struct {
	// Bins has a column for each input.
	Bins [][]uint8
	// These have an entry for each row and logit: the outcome, the part of the logit
	// that the linear model gave, and the part that the trees now give.
	Targets, Offsets, Fits []float32
	Weights                []float32
	Next                   int
}

// A tree is complete, and is stored level by level: the children of node i are 2i and
// 2i + 1, and the root is 1. A row goes right if its input's bin is above the cut.
type tree struct{ Inputs, Cuts [leaves]uint8 }

func (t *tree) child(node uint8, inputs *[DenseColumns]uint8) uint8 {
	return 2*node + above(inputs[t.Inputs[node%leaves]%DenseColumns], t.Cuts[node%leaves])
}

// above returns 1 if a bin is above a cut, and otherwise 0, without a branch.
func above(bin, cut uint8) uint8 { return (cut - bin) >> 7 }

// bin cuts a score into ranges that are narrowest in the middle.
func bin(score float64) uint8 {
	return uint8(bins/2 + (bins/2-0.01)*score/(math.Abs(score)+2))
}

// blankInputs has the bin of 0 for every input.
var blankInputs = [DenseColumns]uint8(bytes.Repeat([]byte{bin(0)}, DenseColumns))

// readInputs sets the inputs and offsets of a step. The intercept's place is taken by the
// linear model's confidence.
func readInputs(r *row, linear []float64, inputs *[DenseColumns]uint8, offsets []float64) {
	for slot, value := range r.dense {
		inputs[slot] = bin(value)
	}
	if len(offsets) == 1 {
		offsets[0] = math.Ln2 * roughLog2(linear[1]/linear[0])
		inputs[0] = bin(offsets[0] / 2)
		return
	}
	for class, p := range linear {
		offsets[class] = math.Ln2 * roughLog2(p)
	}
}

// predict sets the trees' part of each logit.
func (t *trees) predict(inputs *[DenseColumns]uint8, fits []float64) {
	// Going down all trees a level at a time keeps their steps independent.
	var buffer [treeCount]uint8
	nodes := buffer[:len(t.Trees)]
	for i := range t.Trees {
		nodes[i] = t.Trees[i].child(1, inputs)
	}
	for range treeDepth - 1 {
		for i := range t.Trees {
			nodes[i] = t.Trees[i].child(nodes[i], inputs)
		}
	}
	for logit := range fits {
		sum := float32(0)
		for i, node := range nodes {
			sum += t.Leaves[(i*leaves+int(node-leaves))*len(fits)+logit]
		}
		fits[logit] = float64(sum)
	}
}

// play writes each step's correction to the linear logits, which is 0 while the trees
// are paused, and learns the steps that have an outcome.
func (t *trees) play(b *block, classes int, s *treeScratch) {
	logits := logitCount(classes)
	b.boosts = extended(b.boosts[:0], logits*len(b.steps))
	if t.Trial.Paused || classes > mostTreeClasses {
		return
	}
	inputs := blankInputs
	var buffer [mostTreeClasses]float64
	for i := range b.steps {
		step, fits, offsets := &b.steps[i], b.boosts[i*logits:][:logits], buffer[:logits]
		readInputs(&step.row, b.linear[i*classes:][:classes], &inputs, offsets)
		t.predict(&inputs, fits)
		lacking := t.Lacking
		if weight := t.sample(step, b.linear[i*classes:][:classes]); weight > 0 {
			t.Window.column(len(step.row.dense) - 1)
			t.Window.add(&step.label, weight, &inputs, offsets, fits, classes)
			if t.Rounds++; t.Rounds >= max(t.Due, firstTree) {
				t.Due = t.Rounds + t.gap(len(step.row.wide), logits)
				t.grow(logits, s)
			}
		}
		// The trees make up for the part of the linear logits that they were not given.
		vec.Axpy(fits, -lacking, offsets)
	}
}

// gap returns the rounds until the next tree. Once the window is full, trees that are
// further apart see more rounds between them. Fewer are grown for a wide row, of
// which they see little, and for many classes, where each costs more.
func (t *trees) gap(wide, logits int) int64 {
	rounds := float64(t.Rounds)
	gap := min(treeGap*rounds*max(1.5*rounds/windowRows, 1), longestTreeGap)
	return 1 + int64(gap*float64(1+min(wide/128, 3)+logits/5))
}

// sample returns the weight with which a step enters the window, which may be 0. Where
// nearly all rounds are unsurprising, as with rare events, only some of those enter,
// each standing for several.
func (t *trees) sample(step *step, linear []float64) float64 {
	if !step.label.Known() {
		return 0
	}
	surprise := 0.0
	for class, p := range linear {
		surprise += max(step.label.Mass(class)-p, 0)
	}
	t.Seen++
	t.Surprise += (surprise - t.Surprise) / float64(min(t.Seen, 4096))
	weight := max(min(0.1/(t.Surprise+tiny), 0.2/(surprise+tiny), heaviestShare), 1)
	if weight*float64(compute.Subseed(3, t.Seen)>>32) >= 1<<32 {
		return 0
	}
	return weight * step.share
}

// replay fills the window afresh.
func (t *trees) replay(b *block, classes int) {
	if t.Trial.Paused || classes > mostTreeClasses {
		return
	}
	logits := logitCount(classes)
	t.Window = window{}
	t.Window.column(len(b.steps[0].row.dense) - 1)
	inputs := blankInputs
	var offsets, fits [mostTreeClasses]float64
	for i := range b.steps {
		readInputs(&b.steps[i].row, b.linear[i*classes:][:classes], &inputs, offsets[:logits])
		t.predict(&inputs, fits[:logits])
		t.Window.add(&b.steps[i].label, b.steps[i].share, &inputs, offsets[:logits], fits[:logits], classes)
	}
}

// add puts a round in the place of the oldest, once the window is full.
func (w *window) add(label *online.Label, weight float64, inputs *[DenseColumns]uint8, offsets, fits []float64, classes int) {
	at, logits := w.Next, len(offsets)
	w.Next = (at + 1) % min(windowRows, 4*windowRows/logits)
	if at == len(w.Weights) {
		w.Weights = append(w.Weights, 0)
		for input := range w.Bins {
			w.Bins[input] = append(w.Bins[input], 0)
		}
		for _, column := range []*[]float32{&w.Targets, &w.Offsets, &w.Fits} {
			*column = extended(*column, (at+1)*logits)
		}
	}
	for input := range len(w.Bins) {
		w.Bins[input][at] = inputs[input]
	}
	w.Weights[at] = float32(min(weight, heaviestShare))
	for logit := range logits {
		i := at*logits + logit
		w.Targets[i], w.Offsets[i], w.Fits[i] = float32(label.Mass(classes-logits+logit)), float32(offsets[logit]), float32(fits[logit])
	}
}

// subtract takes a tree's values from the window's fits.
func (w *window) subtract(t *tree, values []float32, nodes []uint8) {
	var columns [leaves][]uint8
	for node, input := range t.Inputs {
		columns[node] = w.column(int(input))
	}
	for row := range nodes {
		nodes[row] = 1
	}
	for range treeDepth {
		for row, node := range nodes {
			nodes[row] = 2*node + above(columns[node%leaves][row], t.Cuts[node%leaves])
		}
	}
	logits := len(values) / leaves
	for logit := range logits {
		for row, node := range nodes {
			w.Fits[row*logits+logit] -= values[int(node-leaves)*logits+logit]
		}
	}
}

// column returns an input's bins. Rows from before it was in use have a score of 0.
func (w *window) column(input int) []uint8 {
	for len(w.Bins) <= input {
		w.Bins = append(w.Bins, bytes.Repeat([]byte{bin(0)}, len(w.Weights)))
	}
	return w.Bins[input]
}

// release drops the trees and the window, while they are paused.
func (t *trees) release() {
	*t = trees{Rounds: t.Rounds, Surprise: t.Surprise, Seen: t.Seen, Trial: t.Trial}
}

// grow fades the trees and replaces the oldest.
func (t *trees) grow(logits int, s *treeScratch) {
	w, at := &t.Window, t.Grown%treeCount
	if at == len(t.Trees) {
		t.Trees, t.Leaves = append(t.Trees, tree{}), extended(t.Leaves, (at+1)*leaves*logits)
		t.Lacking = treeKeep*t.Lacking + (1-treeKeep)*(1-offsetShare)
	}
	values := t.Leaves[at*leaves*logits:][:leaves*logits]
	s.nodes = resized(s.nodes, len(w.Weights))
	w.subtract(&t.Trees[at], values, s.nodes)
	for _, faded := range [][]float32{t.Leaves, w.Fits} {
		for i := range faded {
			faded[i] *= treeKeep
		}
	}
	t.Grown++
	s.fit(&t.Trees[at], values, w, uint64(t.Grown), 1-t.Lacking)
}
