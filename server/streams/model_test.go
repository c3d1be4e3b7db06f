package streams

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

const (
	none        = -1
	modelWindow = 5
)

// A model is the contract written plainly: one row at a time, everything in
// maps, and Krichevsky-Trofimov counts for a forecaster.
type model struct {
	defaultLabel int
	now          int64
	counts       [4][2]float64
	rows         map[int]*modelRow
	early        map[int]*modelRow
	expired      map[int]bool
	all          []*modelRow
	waiting      []*modelRow
	totals       Totals
}

type modelRow struct {
	id, cell, label int
	weight          float64
	deadline        int64
	waited, taught  bool
	second          float64 // the forecast of class 1
}

// rates counts the base rate afresh: the labels scored and taught, and the weight
// of waiting rows that no later label has passed.
func (m *model) rates() (seen, taught [2]float64, tooNew float64) {
	passed := false
	for _, row := range slices.Backward(m.all) {
		switch passed = passed || row.waited && row.label != none; {
		case row.label != none:
			if seen[row.label] += row.weight; row.taught {
				taught[row.label] += row.weight
			}
		case m.defaultLabel == none:
		case passed:
			seen[m.defaultLabel] += row.weight
		default:
			tooNew += row.weight
		}
	}
	return seen, taught, tooNew
}

func (m *model) forecast(cell int) float64 {
	odds := (m.counts[cell][1] + 0.5) / (m.counts[cell][0] + 0.5)
	if seen, taught, tooNew := m.rates(); m.defaultLabel != none {
		if seen[m.defaultLabel] += math.Log1p(tooNew); seen[0]+seen[1] > 2*(taught[0]+taught[1]) {
			trust := min(taught[0], taught[1]) / (min(taught[0], taught[1]) + trustedLabels)
			return trust*odds/(1+odds) + (1-trust)*(seen[1]+0.5)/(seen[0]+seen[1]+1)
		}
	}
	return odds / (1 + odds)
}

func (m *model) teach(row *modelRow) {
	m.counts[row.cell][row.label] += row.weight
	row.taught = true
}

func (m *model) score(row *modelRow, label int) {
	seen, _, _ := m.rates()
	row.label = label
	m.totals.Learned++
	m.totals.Loss -= row.weight * math.Log([]float64{1 - row.second, row.second}[label])
	m.totals.BaseLoss -= row.weight * math.Log((seen[label]+0.5)/(seen[0]+seen[1]+1))
	if row.waited {
		m.totals.Late++
		m.totals.Pending--
	}
	if !row.waited || m.defaultLabel == none {
		m.teach(row)
	}
}

// advance ends every wait that can end.
func (m *model) advance() {
	for id, label := range m.early {
		if label.deadline <= m.now {
			delete(m.early, id)
		}
	}
	for m.totals.Held = int64(len(m.early)); len(m.waiting) > 0; m.waiting = m.waiting[1:] {
		switch row := m.waiting[0]; {
		case row.taught:
		case row.label != none:
			m.teach(row)
		case row.deadline > m.now:
			return
		case m.defaultLabel == none:
			delete(m.rows, row.id)
			m.expired[row.id] = true
			m.totals.Pending--
			m.totals.Expired++
		default:
			m.score(row, m.defaultLabel)
			m.teach(row)
			m.totals.Defaulted++
		}
	}
}

func (m *model) play(id, cell, label int, weight float64) (Status, float64) {
	m.advance()
	row, early := m.rows[id], m.early[id]
	agreed := func(first int, status Status) Status {
		if label != none && label != first {
			return Conflict
		}
		return status
	}
	switch {
	case row != nil && row.label != none:
		return agreed(row.label, Duplicate), row.second
	case row != nil && label == none:
		return Pending, row.second
	case row != nil:
		m.score(row, label)
		return Learned, row.second
	case cell == none && early != nil:
		return agreed(early.label, Held), 0
	case cell == none && m.expired[id]:
		return Unknown, 0
	case cell == none:
		m.early[id] = &modelRow{label: label, deadline: m.now + modelWindow}
		return Held, 0
	case id == none && label == none:
		return Forecast, m.forecast(cell)
	}
	row = &modelRow{id: id, cell: cell, label: none, weight: weight, deadline: m.now + modelWindow, second: m.forecast(cell)}
	status, waits := Learned, label == none
	if early != nil {
		status, label, waits = agreed(early.label, Learned), early.label, m.defaultLabel != none
		delete(m.early, id)
	}
	if m.all = append(m.all, row); id != none {
		m.rows[id] = row
	}
	if waits {
		row.waited, m.waiting = true, append(m.waiting, row)
		m.totals.Pending++
	}
	if label == none {
		return Pending, row.second
	}
	m.score(row, label)
	return status, row.second
}

// batch plays some random lines around an id, and returns what they must be told.
func (m *model) batch(random *rand.Rand, firstID int) (lines []string, statuses []Status, seconds []float64) {
	for range 1 + random.IntN(30) {
		id, cell, label := firstID+random.IntN(60), random.IntN(6)-2, random.IntN(4)/3*(1+random.IntN(2))-1
		weight := cmp.Or(float64(random.IntN(3))*0.75, 1)
		line := ""
		if cell < 0 {
			cell, label = none, random.IntN(2)
		} else if line = fmt.Sprintf(`"features":[1,%d],"count":%v,`, cell, weight); random.IntN(8) == 0 {
			id = none
		}
		if id != none {
			line += fmt.Sprintf(`"id":%d,`, id)
		}
		status, second := m.play(id, cell, label, weight)
		lines = append(lines, fmt.Sprintf(`{%s"label":%s}`, line, []string{"null", "0", "1"}[label+1]))
		statuses, seconds = append(statuses, status), append(seconds, second)
	}
	return lines, statuses, seconds
}

func TestAgainstTheModel(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		rigs := []*rig{newRig(t, config), nil}
		rigs[1] = rigs[0].replica(config)
		for seed := range uint64(4) {
			if seed < 2 || !testing.Short() {
				checkModel(t, rigs, seed)
			}
		}
	})
}

func checkModel(t *testing.T, rigs []*rig, seed uint64) {
	random, name := compute.Random(seed, 0), fmt.Sprint(seed)
	m := &model{defaultLabel: int(seed%2) - 1, rows: map[int]*modelRow{}, early: map[int]*modelRow{}, expired: map[int]bool{}}
	rigs[0].create(name, fmt.Sprintf(`{"strategy":"dirichlet","label_window":%d,"default_label":%s}`, modelWindow, []string{"null", "0"}[seed%2]))
	for step := range 100 {
		r := rigs[random.IntN(2)]
		switch random.IntN(10) {
		case 0:
			r.restart()
		case 1:
			r.snapshotSoon(name)
		case 2, 3:
			r.clock.Add(random.Int64N(4))
		case 4:
			// The test goes on with a copy: a clone, or one replayed under a setting that changes no forecast.
			overlay := []string{`{}`, fmt.Sprintf(`{"fold_case":%t}`, step%2 == 0)}[random.IntN(2)]
			must(t, r.copy(t.Context(), Inline, fmt.Sprint(seed, "-", step), name, AllRounds, overlay))
			name = fmt.Sprint(seed, "-", step)
		}
		m.now = r.clock.Load()
		lines, statuses, seconds := m.batch(random, 6*step)
		got, where := r.play(name, lines...), fmt.Sprintf("seed %d, step %d: ", seed, step)
		same(t, where+"statuses", got.Statuses, statuses)
		for i, want := range seconds {
			near(t, where+lines[i], got.Forecast(i)[1], want)
		}
		m.advance()
		near(t, where+"totals", rigs[random.IntN(2)].totals(name), m.totals)
	}
	same(t, "rounds", int64(len(rigs[0].rounds(name))), m.totals.Learned)
}
