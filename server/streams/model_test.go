package streams

import (
	"fmt"
	"math"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

// A model is the contract written plainly: one row at a time, everything in a
// map, and Krichevsky-Trofimov counts for a forecaster.
type model struct {
	defaultLabel int
	counts       [4][2]float64
	rows         map[int]*modelRow
	waiting      []int
	totals       Totals
}

type modelRow struct {
	cell, label int
	deadline    int64
	second      float64 // the forecast of class 1
}

const noValue = -1

func (m *model) teach(row *modelRow) { m.counts[row.cell][row.label]++ }

func (m *model) score(row *modelRow, label int) {
	row.label = label
	m.totals.Learned++
	m.totals.Loss -= math.Log([]float64{1 - row.second, row.second}[label])
}

func (m *model) advance(now int64) {
	for ; len(m.waiting) > 0; m.waiting = m.waiting[1:] {
		id := m.waiting[0]
		row := m.rows[id]
		if row.label == noValue {
			if row.deadline > now {
				return
			}
			m.totals.Pending--
			if m.defaultLabel == noValue {
				delete(m.rows, id)
				m.totals.Expired++
				continue
			}
			m.score(row, m.defaultLabel)
			m.totals.Late++
			m.totals.Defaulted++
		}
		if m.defaultLabel != noValue {
			m.teach(row)
		}
	}
}

func (m *model) play(id, cell, label int, deadline int64) (Status, float64) {
	row := m.rows[id]
	switch {
	case row == nil && cell == noValue:
		return Unknown, 0
	case row == nil:
		counts := m.counts[cell]
		row = &modelRow{cell, noValue, deadline, (counts[1] + 0.5) / (counts[0] + counts[1] + 1)}
		if id != noValue {
			m.rows[id] = row
		}
		if label != noValue {
			m.score(row, label)
			m.teach(row)
			return Learned, row.second
		}
		if id == noValue {
			return Forecast, row.second
		}
		m.waiting = append(m.waiting, id)
		m.totals.Pending++
		return Pending, row.second
	case row.label == noValue && label == noValue:
		return Pending, row.second
	case row.label == noValue:
		if m.score(row, label); m.defaultLabel == noValue {
			m.teach(row)
		}
		m.totals.Late++
		m.totals.Pending--
		return Learned, row.second
	case label == noValue || label == row.label:
		return Duplicate, row.second
	}
	return Conflict, row.second
}

func modelLine(id, cell, label int) string {
	line := `{"label":null`
	if label != noValue {
		line = fmt.Sprintf(`{"label":%d`, label)
	}
	if id != noValue {
		line += fmt.Sprintf(`,"id":%d`, id)
	}
	if cell != noValue {
		line += fmt.Sprintf(`,"features":[1,%d]`, cell)
	}
	return line + "}"
}

func TestAgainstTheModel(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		rigs := []*rig{newRig(t, config), nil}
		rigs[1] = rigs[0].replica(config)
		for seed := range uint64(4) {
			checkModel(t, rigs, seed)
		}
	})
}

func checkModel(t *testing.T, rigs []*rig, seed uint64) {
	const window = 5
	random, name := compute.Random(seed, 0), fmt.Sprint(seed)
	m := &model{defaultLabel: int(seed%2) - 1, rows: map[int]*modelRow{}}
	rigs[0].create(name, fmt.Sprintf(`{"strategy":"dirichlet","label_window":%d,"default_label":%s}`, window, []string{"null", "0"}[seed%2]))
	for step := range 120 {
		r := rigs[random.IntN(2)]
		switch random.IntN(8) {
		case 0:
			r.restart()
		case 1:
			r.snapshotSoon(name)
		case 2, 3:
			r.clock.Add(random.Int64N(4))
		}
		m.advance(r.clock.Load())
		var lines []string
		var statuses []Status
		var seconds []float64
		for range 1 + random.IntN(30) {
			id, cell, label := 4*step+random.IntN(60), random.IntN(5)-1, random.IntN(4)/2*(1+random.IntN(2))-1
			if cell == noValue {
				label = random.IntN(2)
			} else if random.IntN(8) == 0 {
				id = noValue
			}
			status, second := m.play(id, cell, label, r.clock.Load()+window)
			lines, statuses, seconds = append(lines, modelLine(id, cell, label)), append(statuses, status), append(seconds, second)
		}
		got := r.play(name, lines...)
		same(t, fmt.Sprintf("seed %d, step %d: statuses", seed, step), got.Statuses, statuses)
		for i, want := range seconds {
			if math.Abs(got.Forecast(i)[1]-want) > 1e-14 {
				t.Fatalf("seed %d, step %d: %s got %v, want %v", seed, step, lines[i], got.Forecast(i), want)
			}
		}
		m.advance(r.clock.Load())
		totals := rigs[random.IntN(2)].totals(name)
		if math.Abs(totals.Loss-m.totals.Loss) < 1e-9 {
			totals.Loss = m.totals.Loss
		}
		same(t, "totals", totals, m.totals)
	}
	same(t, "rounds", int64(len(rigs[0].rounds(name))), m.totals.Learned)
}
