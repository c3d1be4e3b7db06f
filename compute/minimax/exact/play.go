package exact

import (
	"cmp"
	"context"
	"slices"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/budget"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// Unlabelled is the label of a row whose class is never revealed.
	Unlabelled = -1
	// MaxForecasts limits rows × classes in Play.
	MaxForecasts = 1 << 24
)

// A player forecasts the rounds of one group.
type player interface {
	// forecast sets dst to the probabilities of a cell's next label.
	forecast(ctx context.Context, dst []float64, cell int, options compute.Options) error
	// learn takes in the label of one of a cell's rounds.
	learn(cell, class int)
	// work estimates the cost of a forecast now, on some cores.
	work(cores int) Work
}

// Play returns the forecasts, classes for each row in turn, of the normalised
// maximum likelihood distribution
//
//	Q(y) = sup_w P(y | w) / Σ_y′ sup_w P(y′ | w)
//
// over the labels of all the rows. Each is Q conditioned on the labels before
// it, so on every label sequence the regret is the minimax regret. An
// Unlabelled row is forecast and counts towards Q, but is never conditioned on.
//
// Play refuses at once if its estimated time passes ctx's deadline or MaxSeconds.
func Play(ctx context.Context, rows [][]float64, labels []int, classes int, options compute.Options) ([]float64, error) {
	return PlayPenalised(ctx, rows, labels, classes, 0, options)
}

// PlayPenalised is [Play] with each likelihood times exp(−a‖θ‖²). Its regret
// against the least loss + a‖θ‖² is that of [design.Penalised] on every label sequence.
func PlayPenalised(ctx context.Context, rows [][]float64, labels []int, classes int, a float64, options compute.Options) ([]float64, error) {
	if len(labels) != len(rows) {
		return nil, compute.Inputf("there are %d labels for %d rows; give one for each", len(labels), len(rows))
	}
	if i := slices.IndexFunc(labels, func(label int) bool { return label < Unlabelled || label >= classes }); i >= 0 {
		return nil, compute.Inputf("row %d has the label %d, but there are %d classes", i, labels[i], classes)
	}
	if float64(len(rows))*float64(classes) > MaxForecasts {
		return nil, compute.Limitf("%d rows × %d classes pass the limit of %d for minimax forecasts; use the adaptive strategy", len(rows), classes, MaxForecasts)
	}
	d, places, err := design.LocatePenalised(ctx, rows, nil, classes, a)
	if err != nil {
		return nil, err
	}
	games := make([]game, len(d.Groups))
	for row, place := range places {
		if place.Group >= 0 {
			games[place.Group].add(row, place, labels[row])
		}
	}
	var total Work
	for i := range games {
		if err := games[i].estimate(ctx, &d.Groups[i], total.Seconds, options.Exec().Width()); err != nil {
			return nil, err
		}
		total = Work{total.Seconds + games[i].Seconds, max(total.Bytes, games[i].Bytes)}
	}
	release, err := options.Exec().Reserve(ctx, total.Bytes)
	if err != nil {
		return nil, err
	}
	defer release()

	forecasts, done := slices.Repeat([]float64{1 / float64(classes)}, len(rows)*classes), 0.0
	for i, g := range games {
		if err := g.play(ctx, forecasts, &d.Groups[i], options.Part(done/total.Seconds, (done+g.Seconds)/total.Seconds)); err != nil {
			return nil, err
		}
		done += g.Seconds
	}
	return forecasts, nil
}

func checkTime(ctx context.Context, seconds float64) error {
	allowed := min(MaxSeconds, budget.Left(ctx))
	if seconds > allowed && ctx.Err() == nil {
		return compute.Limitf("minimax forecasts for these rows would take %.2g s or more and the limit is %.2g s; use the bayes or adaptive strategy", seconds, allowed)
	}
	return ctx.Err()
}

// A game is the rounds of one group. Q is a product over the groups.
type game struct {
	rounds []round
	Work
}

// A round is one row of a game. If the row is the opposite of its cell's, the
// two classes change places, and label is the class as the cell has it.
type round struct {
	row, cell, label int
	opposite         bool
}

func (g *game) add(row int, place design.Place, label int) {
	if place.Opposite && label != Unlabelled {
		label = 1 - label
	}
	g.rounds = append(g.rounds, round{row, place.Cell, label, place.Opposite})
}

func newPlayer(group *design.Group) player {
	if ClosedForm(group) {
		return newCellPlayer(int(group.Counts[0]), group.Classes)
	}
	p := newProblem(group)
	p.left, p.seen = slices.Clone(p.left), make([]int64, group.Classes*group.Cells())
	return groupPlayer{p}
}

// replay takes a player through the rounds. A cell's forecast holds until the next
// label, so visit is told whether the round needs a fresh one.
func (g *game) replay(p player, cells int, visit func(i int, fresh bool) error) error {
	known := make([]bool, cells)
	for i, r := range g.rounds {
		if err := visit(i, !known[r.cell]); err != nil {
			return err
		}
		if known[r.cell] = true; r.label != Unlabelled {
			p.learn(r.cell, r.label)
			clear(known)
		}
	}
	return nil
}

// estimate sets the game's Work, and refuses it once that and the seconds spent on
// other games pass the time allowed. It asks for the work of a forecast at ever
// longer intervals, and takes it to hold until the next.
func (g *game) estimate(ctx context.Context, group *design.Group, spent float64, cores int) error {
	if !ClosedForm(group) {
		if err := checkSize(group); err != nil {
			return err
		}
	}
	p, forecasts, next := newPlayer(group), 0, 0
	var each Work
	err := g.replay(p, group.Cells(), func(_ int, fresh bool) error {
		if !fresh {
			return nil
		}
		if forecasts++; forecasts > next {
			each, next = p.work(cores), forecasts+forecasts/6
		}
		if g.Work = (Work{g.Seconds + each.Seconds, max(g.Bytes, each.Bytes)}); g.Seconds > MaxSeconds {
			return checkTime(ctx, g.Seconds)
		}
		return ctx.Err()
	})
	return cmp.Or(err, checkTime(ctx, spent+g.Seconds))
}

func (g *game) play(ctx context.Context, forecasts []float64, group *design.Group, options compute.Options) error {
	p, latest := newPlayer(group), vec.Zeros(group.Cells(), group.Classes)
	return g.replay(p, group.Cells(), func(i int, fresh bool) (err error) {
		r := g.rounds[i]
		if fresh {
			err = p.forecast(ctx, latest.Row(r.cell), r.cell, compute.Options{Executor: options.Executor})
		}
		forecast := forecasts[r.row*group.Classes:][:group.Classes]
		if copy(forecast, latest.Row(r.cell)); r.opposite {
			slices.Reverse(forecast)
		}
		options.Report(float64(i+1) / float64(len(g.rounds)))
		return err
	})
}

// A groupPlayer weighs each class by the sum over the rounds that would be left.
type groupPlayer struct{ *problem }

func (p groupPlayer) work(cores int) Work {
	sum := p.plan()
	fitting := float64(p.model.Classes) * (1 - sum.countingShare) / float64(cores)
	return Work{sum.Seconds * (sum.countingShare + fitting), sum.Bytes}
}

func (p groupPlayer) learn(cell, class int) {
	p.left[cell]--
	p.seen[class*len(p.left)+cell]++
}

func (p groupPlayer) forecast(ctx context.Context, dst []float64, cell int, options compute.Options) error {
	p.left[cell]--
	defer func() { p.left[cell]++ }()
	counted, err := p.plan().count(ctx, options)
	if err != nil {
		return err
	}
	for class := range dst {
		p.seen[class*len(p.left)+cell]++
		estimate, err := p.add(ctx, &counted, options)
		p.seen[class*len(p.left)+cell]--
		if err != nil {
			return err
		}
		dst[class] = estimate.Value
	}
	logspace.Shares(dst)
	return nil
}
