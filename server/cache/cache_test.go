package cache

import (
	"context"
	"testing"
	"testing/synctest"
)

func TestEqualRequestsShareWorkUntilTheLastLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, running := New(), make(chan struct{}, 2)
		ask := func() (leave func()) {
			ctx, cancel := context.WithCancel(t.Context())
			go c.Get(ctx, KeyOf([]byte("equal")), func(ctx context.Context) (Reply, error) { //nolint:errcheck // Only the runs matter.
				running <- struct{}{}
				<-ctx.Done()
				<-running
				return Reply{}, ctx.Err()
			})
			synctest.Wait()
			return cancel
		}
		first, second := ask(), ask()
		for i, step := range []func(){func() {}, first, second} {
			step()
			synctest.Wait()
			if want := []int{1, 1, 0}[i]; len(running) != want {
				t.Errorf("after %d have left, %d runs are under way, want %d", i, len(running), want)
			}
		}
	})
}
