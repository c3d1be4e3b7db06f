package adaptive

import (
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

const (
	// The history holds at most historyRounds, and about historySize numbers.
	historyRounds = 1024
	historySize   = 1 << 18
	// longestGap is the most rounds between refits, unless the model is very large.
	longestGap = 1 << 15
)

var (
	refitGap      = float64(0.2)
	smallHistory  = int(float64(2048))
	mostlyRepeats = float64(0.6)
	sweeps        = int(float64(1))
)

// history says when the next refit is due, and keeps the rounds that it needs: the
// first of all, and later the first after the wide block has grown.
type history struct {
	// Last is the number of rounds learned at the last refit, and Least the gap
	// that a refit's cost calls for.
	Last, Least int64
	Rounds      []online.Round
	Size        int
	// Used is how many of the rounds the last fit to them had.
	Used   int
	Closed bool
	// Counts is the sum of the rounds' counts.
	Counts float64
}

// record keeps a learned round if it is needed, and reports whether a refit is due.
// Refits get further apart, until a column arrives or changes.
func (s *state) record(round *online.Round) bool {
	h, e := &s.History, &s.Encoder
	if !h.Closed {
		kept := online.Round{Features: slices.Clone(round.Features), Label: round.Label, Count: round.Count}
		kept.Label.Soft = slices.Clone(round.Label.Soft)
		for i := range kept.Features {
			kept.Features[i].Fresh = false
		}
		h.Rounds, h.Size = append(h.Rounds, kept), h.Size+len(kept.Features)+s.Classes
	}
	gap := max(refitGap*float64(e.Learned-e.Changed), min(refitGap*float64(e.Learned), 32))
	return e.Learned-h.Last >= max(min(int64(gap), longestGap), h.Least) || h.full()
}

func (h *history) full() bool { return len(h.Rounds) >= historyRounds || h.Size >= historySize }

// refit revises everything that is not learned round by round: which terms have
// slots, the factors, the priors, and which crosses and corrections are in use.
// While the history holds every round, they are then learned again.
func (s *state) refit(w *workspace) {
	h, e, m := &s.History, &s.Encoder, &s.Linear
	h.Last, h.Least = e.Learned, int64(len(e.Features)+len(m.Sparse.Keys))/32
	complete := int64(len(h.Rounds)) == e.Learned
	due := len(h.Rounds) > h.Used && (h.Size < smallHistory || 2*len(h.Rounds) >= 3*h.Used || h.full())
	if complete {
		h.Least = 0
	}
	if !complete || due {
		s.assignSlots()
		if due && e.WideSize > 0 && (len(h.Rounds) >= 32 || h.full()) {
			s.fitFactors(&w.blocks[0])
		}
		e.DenseSize = m.trimDense()
		s.Neighbours.grow(e.DenseSize, s.Classes)
	}
	if complete && due {
		e.Crosses.rotate(0, &m.Priors, float64(len(m.Dense)))
		s.replay(w)
	} else {
		m.learnPriors()
		m.dropGroups(e.Crosses.rotate(e.Learned, &m.Priors, float64(len(m.Dense))))
		s.Neighbours.reweigh(s.Classes)
	}
	m.Drift.realign(m.Dense, complete && due)
	s.Stack.judge(e.Learned, &s.Neighbours.Trial, &s.Trees.Trial)
	if s.Neighbours.Repeats > mostlyRepeats && e.Learned > 256 {
		s.Trees.Trial = trial{Paused: true, Since: e.Learned / 4}
	}
	if s.Trees.Trial.Paused {
		s.Trees = trees{Rounds: s.Trees.Rounds, Trial: s.Trees.Trial}
	}
	if due {
		h.Used = len(h.Rounds)
	}
	if h.full() {
		h.Rounds, h.Size, h.Used, h.Closed = nil, 0, 0, true
	}
	if 4*e.WideSize > 5*e.Factors.Width {
		h.Closed = false
	}
}

// encodeHistory fills a block with the history, under the present scales and slots.
func (s *state) encodeHistory(b *block) {
	b.reset()
	for i := range s.History.Rounds {
		s.addStep(b, &s.History.Rounds[i], false)
	}
}

// fitFactors replaces the factors with those of the history.
func (s *state) fitFactors(b *block) {
	e, m := &s.Encoder, &s.Linear
	for _, at := range e.Factors.Slots {
		m.seat(int(at), term{})
	}
	e.Factors, e.DenseSize = factors{Born: e.Learned}, len(m.DenseTenants)
	s.encodeHistory(b)
	free := denseRoom(len(m.Dense))
	for _, t := range m.DenseTenants {
		if t.Term.Key != 0 {
			free--
		}
	}
	for i := range e.Factors.fit(vec.Dense(b.store.wide, len(b.steps), e.WideSize), free) {
		e.Factors.Slots = append(e.Factors.Slots, m.promote(e.Factors.term(i)))
	}
}

// replay learns the history again from the start.
func (s *state) replay(w *workspace) {
	b := &w.blocks[0]
	s.encodeHistory(b)
	s.Linear.replay(b, &w.linear, s.Classes)
	s.Neighbours.replay(b.steps, s.Classes)
	s.Trees.replay(b, s.Classes, &w.trees)
}

// A site is the Gaussian factor that stands for one outcome's effect on the dense
// part of a logit. It comes with the belief, before the outcome, about the rest.
type site struct{ precision, shift, restMean, restVariance float64 }

// site returns the site of the outcome last scored.
func (l *logits) site(i int) site {
	left := 1 - l.denseVariance[i]*l.curvature[i]
	return site{l.curvature[i] / left, (l.slope[i] + l.curvature[i]*l.denseMean[i]) / left, l.mean[i] - l.denseMean[i], l.variance[i] - l.denseVariance[i]}
}

// replay starts from the priors and learns a block. It then revisits each outcome in
// the light of all the others, which is a sweep of expectation propagation (Minka
// 2001), and leaves in the block the forecasts that the others give.
func (m *linear) replay(b *block, s *linearScratch, classes int) {
	for at, t := range m.DenseTenants {
		m.seat(at, t.Term)
	}
	for at := range m.WideTenants {
		t := &m.WideTenants[at]
		t.Prior = m.Priors.variance(t.Term.Group)
		for _, d := range m.Wide {
			d.Mean[at], d.Variance[at] = 0, t.Prior
		}
	}
	m.Sparse.filter(func(int32) bool { return false })
	count := len(m.Dense)
	s.resize(count)
	s.sites, b.linear = resized(s.sites, len(b.steps)*count), resized(b.linear, len(b.steps)*classes)
	for i := range b.steps {
		step, forecast := &b.steps[i], b.linear[i*classes:][:classes]
		m.project(&step.row, s)
		s.forecast(forecast)
		s.score(step.label, step.count, forecast)
		m.update(&step.row, s, 1)
		for logit := range count {
			s.sites[i*count+logit] = s.site(logit)
		}
	}
	for range sweeps {
		m.learnPriors()
		for i := range b.steps {
			m.revisit(&b.steps[i], s.sites[i*count:][:count], s, b.linear[i*classes:][:classes])
		}
	}
	m.learnPriors()
	for i := range m.Priors.Groups {
		m.Priors.Groups[i].Trend = trend{}
	}
}

// revisit replaces the sites of one step.
func (m *linear) revisit(step *step, sites []site, s *linearScratch, forecast []float64) {
	m.projectDense(&step.row, s)
	s.before = append(append(s.before[:0], s.mean...), s.variance...)
	for i, old := range sites {
		left := 1 - s.variance[i]*old.precision
		if left < 1e-3 {
			return
		}
		s.denseMean[i], s.denseVariance[i] = (s.mean[i]-s.variance[i]*old.shift)/left, s.variance[i]/left
		s.mean[i], s.variance[i] = s.denseMean[i]+old.restMean, s.denseVariance[i]+old.restVariance
	}
	s.forecast(forecast)
	s.score(step.label, step.count, forecast)
	for i, old := range sites {
		sites[i] = s.site(i)
		precision, shift := sites[i].precision-old.precision, sites[i].shift-old.shift
		growth := 1 + s.before[len(sites)+i]*precision
		s.slope[i], s.curvature[i] = (shift-precision*s.before[i])/growth, precision/growth
	}
	m.updateDense(&step.row, s, 1)
}
