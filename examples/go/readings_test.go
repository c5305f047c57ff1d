package readings

import (
	"errors"
	"slices"
	"testing"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
)

const (
	insert = `INSERT INTO bowls.devicedatatable (user_id, timestamp) VALUES ('rex', 0) USING TTL 86400`
	read   = `SELECT user_id FROM bowls.devicedatatable WHERE user_id = 'rex'`
)

func TestAReadingIsGoneAfterADay(t *testing.T) {
	t.Parallel()
	session := startStationdb(t)
	check(t, session.Query(insert).Exec())
	check(t, session.Query(read).Scan(new(string)))

	check(t, session.Query(`STATIONDB CLOCK ADVANCE 25h`).Exec())
	if err := session.Query(read).Scan(new(string)); !errors.Is(err, gocql.ErrNotFound) {
		t.Fatalf("got %v, want no row", err)
	}
}

func TestThePolicyLowersTheConsistency(t *testing.T) {
	t.Parallel()
	session := startStationdb(t)
	check(t, session.Query(`STATIONDB FAIL NEXT 1 WITH UNAVAILABLE AND required = 2`).Exec())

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
