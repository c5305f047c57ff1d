package stationdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"
)

// Just enough of CQL's protocol, version 4, to run a statement without a driver.
const (
	opcodeError        = 0
	opcodeStartup      = 1
	opcodeAuthenticate = 3
	opcodeQuery        = 7

	startupOptions           = "\x00\x01\x00\x0bCQL_VERSION\x00\x053.0.0"
	consistencyOneAndNoFlags = "\x00\x01\x00"
	patience                 = time.Minute
)

func withLength(text string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(text)))) + text
}

func exchange(connection net.Conn, opcode byte, request string) error {
	header := make([]byte, 9)
	_, err := connection.Write(append([]byte{4, 0, 0, 0, opcode}, withLength(request)...))
	if err == nil {
		_, err = io.ReadFull(connection, header)
	}
	var body []byte
	if err == nil {
		body = make([]byte, binary.BigEndian.Uint32(header[5:]))
		_, err = io.ReadFull(connection, body)
	}

	switch {
	case err != nil:
		return fmt.Errorf("stationdb did not answer: %w", err)
	case header[4] == opcodeAuthenticate:
		return errors.New("a server that asks for logins must be steered through a driver")
	case header[4] == opcodeError:
		return errors.New(string(body[6:][:binary.BigEndian.Uint16(body[4:])]))
	}
	return nil
}

// Execute runs one statement on a connection of its own, which no earlier fault can have closed.
// To read rows, use a driver.
func (server *Server) Execute(statement string) error {
	connection, err := net.Dial("tcp", net.JoinHostPort(server.Host, strconv.Itoa(server.Port)))
	if err != nil {
		return fmt.Errorf("stationdb did not answer: %w", err)
	}
	defer connection.Close()

	if err := connection.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	if err := exchange(connection, opcodeStartup, startupOptions); err != nil {
		return err
	}
	return exchange(connection, opcodeQuery, withLength(statement)+consistencyOneAndNoFlags)
}

// Savepoint remembers the rows, the schema, the clock and the faults.
func (server *Server) Savepoint() error { return server.Execute("STATIONDB SAVEPOINT") }

// Rollback returns to the savepoint.
func (server *Server) Rollback() error { return server.Execute("STATIONDB ROLLBACK") }

// Reset empties every table, clears the faults, and puts the clock back.
func (server *Server) Reset() error { return server.Execute("STATIONDB RESET") }

// AdvanceClock moves the server's clock ahead.
func (server *Server) AdvanceClock(duration time.Duration) error {
	return server.Execute(fmt.Sprintf("STATIONDB CLOCK ADVANCE %dus", duration.Microseconds()))
}

// SetClock moves the server's clock to that time.
func (server *Server) SetClock(to time.Time) error {
	return server.Execute(fmt.Sprintf("STATIONDB CLOCK SET %d", to.UnixMilli()))
}

// FreezeClock stops the server's clock.
func (server *Server) FreezeClock() error { return server.Execute("STATIONDB CLOCK FREEZE") }

// ResumeClock lets the server's clock run on.
func (server *Server) ResumeClock() error { return server.Execute("STATIONDB CLOCK RESUME") }

// Fail takes a rule such as "NEXT 1 WITH WRITE_TIMEOUT".
func (server *Server) Fail(rule string) error { return server.Execute("STATIONDB FAIL " + rule) }

// Delay takes a rule such as "ALL READS BY 300ms".
func (server *Server) Delay(rule string) error { return server.Execute("STATIONDB DELAY " + rule) }

// DownFor closes the drivers' connections, and takes no new ones for that long.
func (server *Server) DownFor(duration time.Duration) error {
	return server.Execute(fmt.Sprintf("STATIONDB DOWN FOR %dus", duration.Microseconds()))
}

// ForgetPrepared makes drivers prepare their statements again.
func (server *Server) ForgetPrepared() error { return server.Execute("STATIONDB FORGET PREPARED") }

// ClearFaults ends all failures, delays and outages.
func (server *Server) ClearFaults() error { return server.Execute("STATIONDB CLEAR FAULTS") }
