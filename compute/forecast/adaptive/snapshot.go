package adaptive

import (
	"unsafe"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

const snapshotVersion = "adaptive/4"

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
	f.state = restored
	return nil
}

// Bytes estimates the memory held.
func (f *Forecaster) Bytes() int64 {
	s := &f.state
	total := int64(unsafe.Sizeof(*s)) + held(s.Encoder.Columns) + held(s.Members) + held(s.History)
	total += int64(s.HistorySize) * int64(unsafe.Sizeof(online.Feature{}))
	total += s.Encoder.Sampled * 8
	for i := range s.Members {
		m := &s.Members[i]
		total += held(m.Tail) + held(m.Dense) + int64(len(m.Dense))*(held(m.Dense[0].Mean)+held(m.Dense[0].Covariance))
	}
	n := &s.Neighbours
	total += held(n.Gains) + held(n.Counts) + held(n.Codes.Codes) + held(n.Codes.Tags)
	return total + 2*held(s.Stack.Recent) + held(s.Stack.Weights.Covariance)
}

func held[T any](slice []T) int64 {
	var element T
	return int64(cap(slice)) * int64(unsafe.Sizeof(element))
}
