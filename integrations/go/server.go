// Package stationdb starts and steers a stationdb server, which stands in for Cassandra in tests.
package stationdb

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Options say how to start a server. The zero value starts an empty one.
type Options struct {
	Init   []string // CQL files or folders of migrations.
	Flags  []string // Further flags for `stationdb serve`.
	Binary string   // If empty, stationdb from the PATH.
}

// Server is on a free port, keeps its data in memory, and ends with this process.
type Server struct {
	Host string
	Port int

	process *exec.Cmd
	log     *os.File
	saved   sync.Once
}

var readyLine = regexp.MustCompile(` on \[?(\S+?)\]?:(\d+)`)

func command(options Options) *exec.Cmd {
	arguments := []string{"serve", "--ephemeral", "--port=0", "--stop-with-stdin"}
	for _, path := range options.Init {
		arguments = append(arguments, "--init="+path)
	}
	if options.Binary == "" {
		options.Binary = "stationdb"
	}

	// Variables that are meant for the application, or for a real server, must not reach ours.
	process := exec.Command(options.Binary, append(arguments, options.Flags...)...)
	process.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "STATIONDB_") || strings.HasPrefix(entry, "CASSANDRA_")
	})
	return process
}

// Start returns once the server takes queries.
func Start(options Options) (*Server, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf(
			"stationdb runs only on Linux, and this is %s: use its container image", runtime.GOOS)
	}

	log, err := os.CreateTemp("", "stationdb")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(log.Name()) // It lasts while it is open.

	server := &Server{process: command(options), log: log}
	if err := server.launch(); err != nil {
		server.Stop()
		return nil, fmt.Errorf("stationdb did not start: %w", err)
	}
	return server, nil
}

func (server *Server) launch() error {
	server.process.Stderr = server.log
	if _, err := server.process.StdinPipe(); err != nil {
		return err
	}
	output, err := server.process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := server.process.Start(); err != nil {
		return err
	}

	line, _ := bufio.NewReader(output).ReadString('\n')
	ready := readyLine.FindStringSubmatch(line)
	if ready == nil {
		return fmt.Errorf("it logged:\n%s", server.Log())
	}
	server.Host = ready[1]
	server.Port, err = strconv.Atoi(ready[2])
	return err
}

// Stop ends the server, and its data with it.
func (server *Server) Stop() {
	if server.process.Process != nil {
		_ = server.process.Process.Kill()
		_ = server.process.Wait()
	}
	_ = server.log.Close()
}

// Log returns what the running server has logged.
func (server *Server) Log() string {
	text, _ := io.ReadAll(io.NewSectionReader(server.log, 0, math.MaxInt64))
	return string(text)
}

// ForTest gives the test a server of its own, so tests may run in parallel.
func ForTest(t testing.TB, options Options) *Server {
	t.Helper()
	server, err := Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server
}

// RollbackAfter is for tests that share a seeded server, and so must not run in parallel. The
// first call takes the savepoint, and each returns to it when its test ends.
func (server *Server) RollbackAfter(t testing.TB) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	server.saved.Do(func() {
		check(server.Savepoint())
		check(server.Rollback()) // Takes the seeding out of the first test's statement log.
	})
	t.Cleanup(func() { check(server.Rollback()) })
}
