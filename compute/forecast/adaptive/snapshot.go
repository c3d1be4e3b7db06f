package adaptive

import (
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

const snapshotVersion = "adaptive/9"

// MarshalBinary returns a snapshot of all that has been learned.
func (f *Forecaster) MarshalBinary() ([]byte, error) {
	return online.Snapshot(snapshotVersion, &f.state)
}

// UnmarshalBinary restores a snapshot made with the same number of classes.
func (f *Forecaster) UnmarshalBinary(snapshot []byte) error {
	var restored state
	if err := online.Restore(snapshotVersion, snapshot, &restored); err != nil {
		return err
	}
	if restored.Classes != f.state.Classes {
		return compute.Inputf("the snapshot has %d classes, not %d", restored.Classes, f.state.Classes)
	}
	restored.Linear.Sparse.reindex()
	f.state = restored
	return nil
}
