package readings

import (
	"bufio"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"testing"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
)

// startStationdb gives the test a server of its own, so tests may run in parallel.
func startStationdb(t *testing.T) *gocql.Session {
	t.Helper()
	server := exec.CommandContext(t.Context(),
		"stationdb", "serve", "--ephemeral", "--port", "0", "--init", "../schema.cql")
	server.Stderr = os.Stderr
	output, err := server.StdoutPipe()
	check(t, err)
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // The end of the test has killed it.

	ready, err := bufio.NewReader(output).ReadString('\n')
	check(t, err)
	address, err := netip.ParseAddrPort(regexp.MustCompile(`[\d.]+:\d+`).FindString(ready))
	check(t, err)

	// Give the port here, not in the host: when it reconnects, gocql may go by this one.
	cluster := gocql.NewCluster(address.Addr().String())
	cluster.Port = int(address.Port())
	cluster.Events.DisableSchemaEvents = true // No reloading of the schema after DDL.
	cluster.WriteCoalesceWaitTime = 0         // No wait for more requests to send along.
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
