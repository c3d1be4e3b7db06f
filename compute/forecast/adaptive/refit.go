package adaptive

import (
	"slices"

	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/online"
)

const (
	// The history holds at most historyRounds, and about historySize numbers.
	historyRounds = 1024
	historySize   = 1 << 17
	// A refit is due when the rounds have grown by the share refitGap, or by longestGap.
	refitGap   = 0.2
	longestGap = 1 << 15
	// mostlyRepeats is the share of repeated rows at which the neighbours leave nothing
	// for the trees to find.
	mostlyRepeats = 0.6
)

// A schedule says when the next refit is due. Its fields count rounds learned.
type schedule struct {
	// Last is when the last refit was, and Verdict when a trial is next due to be judged.
	Last, Verdict int64
	// Least is the gap that the cost of refitting a large model calls for.
	Least int64
}

// A history keeps the first rounds, and later the first after the wide block has changed.
type history struct {
	Rounds []online.Round
	// Size counts the numbers in them, and Used the rounds at the last fit to them.
	Size, Used int
	// Closed is set while no rounds are being kept.
	Closed bool
}

func (h *history) add(round *online.Round, classes int) {
	kept := online.Round{Features: slices.Clone(round.Features), Label: round.Label, Count: round.Count}
	kept.Label.Soft = slices.Clone(round.Label.Soft)
	for i := range kept.Features {
		kept.Features[i].Fresh = false
	}
	h.Rounds, h.Size = append(h.Rounds, kept), h.Size+len(kept.Features)+classes
}

func (h *history) full() bool { return len(h.Rounds) >= historyRounds || h.Size >= historySize }

// due reports whether the history has grown enough to be fitted again. The more that
// costs, the more it must have grown.
func (h *history) due() bool {
	switch rounds := len(h.Rounds); {
	case h.full() || h.Size < historySize/64:
		return rounds > h.Used
	case h.Size < historySize/8:
		return 2*rounds >= 3*h.Used
	default:
		return rounds >= 2*h.Used && 3*h.Size < 2*historySize && 3*rounds < 2*historyRounds
	}
}

// record keeps a learned round if it is needed, and reports whether a refit is due.
// Refits get further apart, until a column arrives or changes.
func (s *state) record(round *online.Round) bool {
	if !s.History.Closed {
		s.History.add(round, s.Classes)
	}
	learned, next := s.Encoder.Learned, &s.Schedule
	gap := int64(refitGap * float64(max(learned-s.Encoder.Changed, min(learned, 160))))
	return learned-next.Last >= max(min(gap, longestGap), next.Least) || learned == next.Verdict || s.History.full()
}

// refit revises everything that is not learned round by round: which terms have
// slots, the factors, the priors, and which crosses and corrections are in use.
// While the history holds every round, it is learned again under those.
func (s *state) refit(w *workspace) {
	h, e, m, b := &s.History, &s.Encoder, &s.Linear, &w.blocks[0]
	// The history is complete while it holds every round learned.
	complete, due, size := int64(len(h.Rounds)) == e.Learned, h.due(), e.DenseSize
	if due || !complete {
		s.assignSlots()
		if due && e.WideSize > 0 && (len(h.Rounds) >= 32 || h.full()) {
			s.fitFactors(b)
		}
		e.DenseSize = m.trimDense()
		s.Neighbours.grow(e.DenseSize, s.Classes)
	}
	if due && complete {
		s.encodeHistory(b)
		m.replay(b, &w.linear, s.Classes)
		s.Neighbours.replay(b.steps, s.Classes)
		s.Trees.replay(b, s.Classes)
	} else {
		m.learnPriors()
		s.Neighbours.reweigh(s.Classes)
	}
	if due && complete || e.DenseSize != size {
		m.Drift.restart(m.Dense)
	}
	m.dropGroups(e.Crosses.rotate(e.Learned, &m.Priors, len(m.Dense)))

	s.Schedule = schedule{Last: e.Learned, Verdict: s.judgeCorrections()}
	if !complete {
		s.Schedule.Least = int64(len(e.Features)+len(m.Sparse.Keys)) / 32
	}
	if due {
		h.Used = len(h.Rounds)
	}
	if h.full() {
		*h = history{Closed: true}
	}
	h.Closed = h.Closed && e.Factors.suit(e.WideSize)
}

// judgeCorrections pauses or resumes the neighbours and the trees, and returns when
// they are next due to be judged.
func (s *state) judgeCorrections() int64 {
	// Trees need longer to show their worth where one class has nearly all the rounds.
	minority := 1 - slices.Max(s.Mixture.Outcomes)/s.Mixture.Total
	learned, stretch := s.Encoder.Learned, min(max(0.05/(minority+tiny), 1), heaviestShare)
	votes, trees := s.Stack.takeBenefits()
	s.Neighbours.Trial.judge(learned, votes, 1)
	s.Trees.Trial.judge(learned, trees, stretch)
	if !s.Neighbours.Trial.Paused && s.Neighbours.Repeats > mostlyRepeats && learned > 256 {
		s.Trees.Trial = trial{Paused: true, Since: learned / retrial}
	}
	if s.Trees.Trial.Paused {
		s.Trees.release()
	}
	return min(s.Neighbours.Trial.due(1), s.Trees.Trial.due(stretch))
}

// encodeHistory fills a block with the history, under the present scales and slots.
func (s *state) encodeHistory(b *block) {
	b.reset()
	b.store.reserve(len(s.History.Rounds), s.Encoder.DenseSize, s.Encoder.WideSize)
	for i := range s.History.Rounds {
		s.addStep(b, &s.History.Rounds[i], false)
	}
	s.Encoder.Factors.extract(b.steps, &b.store)
}

// fitFactors replaces the factors with those of the history.
func (s *state) fitFactors(b *block) {
	e, m := &s.Encoder, &s.Linear
	most := maxFactors
	if s.History.Used >= 2*maxFactors {
		// The last fit has shown about how many there are.
		most = len(e.Factors.Slots)*9/8 + 8
	}
	for _, at := range e.Factors.Slots {
		m.assign(int(at), term{})
	}
	e.Factors, e.DenseSize = factors{Born: e.Learned}, len(m.DenseSlots)
	s.encodeHistory(b)
	for i := range e.Factors.fit(vec.Dense(b.store.wide, len(b.steps), e.WideSize), min(most, m.freeSlots())) {
		e.Factors.Slots = append(e.Factors.Slots, m.promote(e.Factors.term(i)))
	}
}
