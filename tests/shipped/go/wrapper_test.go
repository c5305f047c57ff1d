// Runs beside examples/go, whose helpers it uses.
package readings

import (
	"context"
	"strings"
	"testing"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	"stationdb"
)

const count = `SELECT count(*) FROM bowls.devicedatatable`

func one[Value any](t *testing.T, session *gocql.Session, statement string) (value Value) {
	t.Helper()
	check(t, session.Query(statement).Scan(&value))
	return value
}

func expect(t *testing.T, holds bool) {
	t.Helper()
	if !holds {
		t.Fatal("not so")
	}
}

func TestATestFindsTheSeedWhateverTheLastOneDid(t *testing.T) {
	server, _ := start(t)
	check(t, server.Execute(insert))
	for _, fault := range []string{"down", "disconnect", "down"} {
		t.Run(fault, func(t *testing.T) {
			server.RollbackAfter(t)
			session := connect(t, server)
			expect(t, one[int](t, session, `SELECT count(*) FROM system_views.stationdb_statements`) == 0)
			expect(t, one[int](t, session, count) == 1)
			check(t, server.Execute(`CREATE TABLE bowls.notes (id int PRIMARY KEY)`))
			check(t, server.Reset())
			expect(t, one[int](t, session, count) == 0)

			if fault == "down" {
				check(t, server.DownFor(time.Hour))
			} else {
				check(t, server.Fail("ALL WITH DISCONNECT"))
			}
			expect(t, session.Query(count).Exec() != nil)
		})
	}
}

func TestTheClock(t *testing.T) {
	const now = `SELECT currentTimestamp() FROM system.local`
	server, session := start(t)
	first, step := time.Date(2030, 1, 1, 10, 0, 0, 250e6, time.UTC), 960*time.Hour+time.Millisecond
	check(t, server.FreezeClock())
	check(t, server.SetClock(first))
	check(t, server.AdvanceClock(step))
	expect(t, one[time.Time](t, session, now).Equal(first.Add(step)))
	check(t, server.ResumeClock())
	time.Sleep(10 * time.Millisecond)
	expect(t, one[time.Time](t, session, now).After(first.Add(step)))
}

func TestTheOtherControls(t *testing.T) {
	server, session := start(t)
	check(t, server.Delay("ALL READS BY 1h"))
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	expect(t, session.Query(count).ExecContext(impatient) != nil)
	check(t, server.ClearFaults())
	check(t, server.ForgetPrepared())
	expect(t, one[int](t, session, count) == 0)
}

func TestErrorsNameTheirCause(t *testing.T) {
	server, err := stationdb.Start(stationdb.Options{}) // Left running, to end with this process.
	check(t, err)
	err = server.Execute(`SELECT "größe" FROM system.local`)
	expect(t, strings.Contains(err.Error(), "größe") && strings.Contains(server.Log(), "memory"))

	for cause, options := range map[string]stationdb.Options{
		"a b.cql":             {Init: []string{"a b.cql"}},
		"unknown flag --nope": {Flags: []string{"--nope"}},
		"not found in $PATH":  {Binary: "absent"},
	} {
		_, err := stationdb.Start(options)
		expect(t, strings.Contains(err.Error(), cause))
	}
}
