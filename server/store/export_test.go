package store

import (
	"testing"
	"time"
)

var FileURI = fileURI

// SetLockPatience shortens the wait for a lock until the test ends.
func SetLockPatience(t *testing.T, patience time.Duration) {
	before := lockPatience
	lockPatience = patience
	t.Cleanup(func() { lockPatience = before })
}
