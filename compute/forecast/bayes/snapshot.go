package bayes

import (
	"context"
	"errors"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

const snapshotVersion = "bayes/4"

// A snapshot leaves out the points of an importance sample, which its seed and proposal give again.
type snapshot struct {
	Span       span
	History    history
	Population population
	Progress   progress
}

// MarshalBinary implements online.Forecaster.
func (f *Forecaster) MarshalBinary() ([]byte, error) {
	saved := snapshot{f.span, *f.posterior.history, *f.posterior.population, f.posterior.progress}
	if saved.Population.Proposal != nil {
		saved.Population.Points = nil
	}
	return online.Snapshot(snapshotVersion, saved)
}

// UnmarshalBinary implements online.Forecaster.
func (f *Forecaster) UnmarshalBinary(data []byte) error {
	var saved snapshot
	if err := online.Restore(snapshotVersion, data, &saved); err != nil {
		return err
	}
	if saved.History.Classes != f.classes {
		return errors.New("the bayes snapshot is for another number of classes")
	}
	restored := &saved.Population
	if restored.size() > 0 {
		restored.weigh()
	}
	if restored.Proposal != nil {
		restored.Points = make([]float64, restored.size()*restored.parameters())
		restored.place(newWorkspace(context.Background(), compute.Serial), 0, func(*arena, int, []float64, []float64) {})
	}
	f.span, f.posterior.history, f.posterior.population, f.posterior.progress = saved.Span, &saved.History, restored, saved.Progress
	return nil
}
