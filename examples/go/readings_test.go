package readings

import (
	"errors"
	"slices"
	"testing"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	"stationdb"
)

const (
	insert = `INSERT INTO bowls.devicedatatable (user_id, timestamp) VALUES ('rex', 0) USING TTL 86400`
	read   = `SELECT user_id FROM bowls.devicedatatable WHERE user_id = 'rex'`
)

func start(t *testing.T) (*stationdb.Server, *gocql.Session) {
	server := stationdb.ForTest(t, stationdb.Options{Init: []string{"../schema.cql"}})
	return server, connect(t, server)
}

func connect(t *testing.T, server *stationdb.Server) *gocql.Session {
	cluster := gocql.NewCluster(server.Host)
	cluster.Port = server.Port // Not in the host: when it reconnects, gocql may go by this one.
	session, err := cluster.CreateSession()
	check(t, err)
	t.Cleanup(session.Close)
	return session
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAReadingIsGoneAfterADay(t *testing.T) {
	t.Parallel()
	server, session := start(t)
	check(t, session.Query(insert).Exec())
	check(t, session.Query(read).Scan(new(string)))

	check(t, server.AdvanceClock(25*time.Hour))
	if err := session.Query(read).Scan(new(string)); !errors.Is(err, gocql.ErrNotFound) {
		t.Fatalf("got %v, want no row", err)
	}
}

func TestThePolicyLowersTheConsistency(t *testing.T) {
	t.Parallel()
	server, session := start(t)
	check(t, server.Fail("NEXT 1 WITH UNAVAILABLE AND required = 2"))

	policy := &gocql.DowngradingConsistencyRetryPolicy{
		ConsistencyLevelsToTry: []gocql.Consistency{gocql.One},
	}
	check(t, session.Query(insert).Idempotent(true).RetryPolicy(policy).Exec())

	var attempts []string
	rows := session.Query(`SELECT consistency, outcome FROM system_views.stationdb_statements`).Iter()
	for consistency, outcome := "", ""; rows.Scan(&consistency, &outcome); {
		attempts = append(attempts, consistency+" "+outcome)
	}
	check(t, rows.Close())
	if want := []string{"QUORUM unavailable", "ONE ok"}; !slices.Equal(attempts, want) {
		t.Fatalf("got %q, want %q", attempts, want)
	}
}
