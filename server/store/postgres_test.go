package store_test

import (
	"crypto/rand"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/regretd/regretd/server/store"
	"github.com/regretd/regretd/server/store/storetest"
)

// newRole returns a role with no rights, and the way to the schema as that role.
func newRole(t *testing.T) (admin *store.Store, role, schema string, config store.Config) {
	admin, role = storetest.Open(t, storetest.Postgres(t)), "role_"+strings.ToLower(rand.Text())
	storetest.Exec(t, admin, "CREATE ROLE "+role+" LOGIN PASSWORD 'test'")
	t.Cleanup(func() { storetest.Exec(t, admin, "DROP ROLE "+role) })
	address, err := url.Parse(storetest.Postgres(t).URL)
	must(t, err)
	address.User = url.UserPassword(role, "test")
	return admin, role, address.Query().Get("search_path"), store.Config{URL: address.String()}
}

func TestRoleWithoutRightsIsToldTheRemedy(t *testing.T) {
	t.Parallel()
	admin, role, schema, config := newRole(t)
	storetest.Exec(t, admin, "GRANT USAGE ON SCHEMA "+schema+" TO "+role)
	if _, err := store.Open(t.Context(), config, storetest.Quiet); err == nil || !strings.Contains(err.Error(), "GRANT USAGE, CREATE ON SCHEMA") {
		t.Errorf("got %v", err)
	}
	storetest.Exec(t, admin, "GRANT CREATE ON SCHEMA "+schema+" TO "+role)
	must(t, storetest.Open(t, config).Ready(t.Context()))
}

// Sessions that have turned read-only, while new ones can write, are what a
// failover behind one host name leaves.
func TestReadOnlyConnectionsAreDropped(t *testing.T) {
	s := storetest.Open(t, storetest.Postgres(t))
	var locks []*store.Lock
	for key := range int64(5) {
		lock, err := s.Lock(t.Context(), 100+key)
		must(t, err)
		locks = append(locks, lock)
	}
	for _, lock := range locks {
		must(t, lock.Commit(t.Context(), run(`SET default_transaction_read_only = on`)))
		lock.Release()
	}
	if err := s.Write(t.Context(), put("first", 1)); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("a write to the old server gave %v", err)
	}
	must(t, s.Write(t.Context(), put("second", 1)))
}

func TestBusyLockIsNoFailure(t *testing.T) {
	store.SetLockPatience(t, 50*time.Millisecond)
	s := storetest.Open(t, storetest.Postgres(t))
	lock, err := s.Lock(t.Context(), -8)
	must(t, err)
	defer lock.Release()
	if _, err := s.Lock(t.Context(), -8); !errors.Is(err, store.ErrBusy) || errors.Is(err, store.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}
