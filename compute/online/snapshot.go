package online

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
)

// ErrSnapshotVersion reports a snapshot made by another version of an
// algorithm. The remedy is to play the rounds again.
var ErrSnapshotVersion = errors.New("the snapshot is from another version of the algorithm")

// Snapshot encodes the exported fields of state under a version such as
// "bayes/1". The version changes whenever the forecasts or the state do.
func Snapshot(version string, state any) ([]byte, error) {
	out := bytes.NewBufferString(version + "\n")
	if err := gob.NewEncoder(out).Encode(state); err != nil {
		return nil, fmt.Errorf("encoding a %s snapshot: %w", version, err)
	}
	return out.Bytes(), nil
}

// Restore decodes what Snapshot made into the zero value that state points to.
func Restore(version string, snapshot []byte, state any) error {
	body, ok := bytes.CutPrefix(snapshot, []byte(version+"\n"))
	if !ok {
		return ErrSnapshotVersion
	}
	if err := gob.NewDecoder(bytes.NewReader(body)).Decode(state); err != nil {
		return fmt.Errorf("decoding a %s snapshot: %w", version, err)
	}
	return nil
}
