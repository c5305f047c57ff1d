"""Requests that no text case can send, and those that only --strict refuses."""

import struct
import time
from datetime import UTC, datetime

import pytest

from tests.harness.protocol import CqlError, Opcode, long_string, parse_result

PROTOCOL_ERROR, SYNTAX_ERROR, INVALID = 0x000A, 0x2000, 0x2200
WARNING = "Cassandra would refuse this, as stationdb does with --strict: "
SCHEMA = [
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy'}",
    "USE k",
    "CREATE TABLE t (p int, c int, v text, w text, s set<text>, d duration, net int,"
    " at timestamp, PRIMARY KEY (p, c))",
    "CREATE INDEX ON t (v)",
    "CREATE INDEX ON t (s)",
    "CREATE INDEX ON t (w) USING 'sai'",
    "CREATE TABLE lasting (p int PRIMARY KEY) WITH default_time_to_live = 630720000",
]
ROW = "WHERE p = 1 AND c = 1"
LONG = f"'{'a' * 65535}'"
SURROGATE = b"\xed\xa0\x80"

# What Cassandra refuses and release 0.1 took, with Cassandra's code and a phrase.
TOLERATED = [
    (f"UPDATE t SET v = {LONG} {ROW}", INVALID, "Cannot index value of size 65535"),
    (f"UPDATE t SET s = s + {{{LONG}}} {ROW}", INVALID, "Cannot index value"),
    (f"INSERT INTO t (p, c, v) VALUES (2, 1, {LONG}) IF NOT EXISTS", INVALID, "Cannot index value"),
    (f"BEGIN BATCH UPDATE t SET v = {LONG} {ROW} APPLY BATCH", INVALID, "Cannot index value"),
    (f"SELECT p FROM t WHERE v = {LONG[:-1]}a'", INVALID, "may not be larger than 64K"),
    (f"UPDATE t USING TTL 630720000 SET net = 1 {ROW}", INVALID, "expiration date of 2038"),
    ("INSERT INTO lasting (p) VALUES (1) IF NOT EXISTS", INVALID, "with default ttl of 630720000"),
    ("DELETE FROM lasting WHERE p = 2", INVALID, "with default ttl"),
    (f"UPDATE t SET d = P1y {ROW}", SYNTAX_ERROR, "must be capitals"),
    (f"UPDATE t SET at = (timestamp) 0 + P1y {ROW}", SYNTAX_ERROR, "must be capitals"),
    (f"UPDATE t SET net = 1 {ROW} IF d = P1y", SYNTAX_ERROR, "must be capitals"),
    ("SELECT p FROM t WHERE d = P1y ALLOW FILTERING", SYNTAX_ERROR, "must be capitals"),
    ("SELECT (decimal) 1e400 FROM t", SYNTAX_ERROR, "double's range"),
    ("SELECT (double) -1.8E308 FROM t", SYNTAX_ERROR, "double's range"),
    (f"SELECT (decimal) {'9' * 309}.5 FROM t", SYNTAX_ERROR, "double's range"),
    (f"SELECT c-net FROM t {ROW}", SYNTAX_ERROR, "minus"),
    ("SELECT c FROM t WHERE p IN (1, 2) AND c < null ORDER BY c", INVALID, "Cannot page"),
]


@pytest.fixture
def connect(start_server):
    def start(*flags):
        server = start_server(*flags)
        server.run(*SCHEMA)
        connection = server.connect(5)
        connection.run("USE k")
        return connection

    return start


def refusal(action, *arguments, **options):
    with pytest.raises(CqlError) as caught:
        action(*arguments, **options)
    return caught.value


def read_pages_of_zero(connection):
    body = long_string("SELECT * FROM t") + struct.pack(">HIi", 1, 0x04, 0)
    return parse_result(connection.call(Opcode.QUERY, body))


def list_of(element):
    return struct.pack(">ii", 1, len(element)) + element


def objections(result):
    return [text for text in result.warnings if text.startswith(WARNING)]


def test_what_cassandra_refuses_gets_a_warning(connect):
    with connect() as connection:
        for statement, _, phrase in TOLERATED:
            [warning] = objections(connection.run(statement, page_size=10))
            assert phrase in warning
        assert "page size" in objections(read_pages_of_zero(connection))[0]
        assert connection.rows(f"SELECT v, net FROM t {ROW}") == [(LONG[1:-1], 1)]


def test_strict_refuses_it_and_writes_nothing(connect):
    with connect("--strict") as connection:
        for statement, code, phrase in TOLERATED:
            error = refusal(connection.run, statement, page_size=10)
            assert (error.code, phrase in error.message) == (code, True), error
        assert refusal(read_pages_of_zero, connection).code == PROTOCOL_ERROR
        assert refusal(connection.prepare, "SELECT c-net FROM t").code == SYNTAX_ERROR
        assert connection.rows("SELECT p FROM t") + connection.rows("SELECT p FROM lasting") == []


def test_half_a_surrogate_pair_in_a_collection_is_tolerated_unless_strict(connect):
    write = f"UPDATE t SET s = ? {ROW}"
    values = [list_of(SURROGATE)]
    with connect() as lenient, connect("--strict") as strict:
        for send in [
            lambda connection: connection.run(write, values),
            lambda connection: connection.run(f"{write} IF EXISTS", values),
            lambda connection: connection.batch("LOGGED", [(write, values)]),
            lambda connection: connection.run(
                "SELECT p FROM t WHERE w IN ? ALLOW FILTERING", values
            ),
        ]:
            assert "Invalid UTF-8 bytes" in objections(send(lenient))[0]
            assert refusal(send, strict).code == INVALID
        assert strict.rows("SELECT p FROM t") == []


def test_strict_takes_the_most_that_cassandra_does(connect):
    with connect("--strict", "--ephemeral") as connection:
        connection.run(f"UPDATE t SET v = '{LONG[2:]}, d = P1Y {ROW}")
        connection.run(f"SELECT c - net FROM t {ROW}")
        connection.run(f"SELECT (double) 1.7e308, (double) -Infinity, (decimal) {'9' * 400} FROM t")
        connection.run(f"UPDATE t SET w = ?, s = ? {ROW}", [SURROGATE, list_of("é".encode())])

        connection.run("STATIONDB CLOCK FREEZE")
        connection.run("STATIONDB CLOCK SET '2038-01-19 03:14:00'")
        connection.run(f"UPDATE t USING TTL 6 SET net = 1 {ROW}")
        assert refusal(connection.run, f"UPDATE t USING TTL 7 SET net = 1 {ROW}").code == INVALID


def test_a_long_operand_is_not_folded_again_for_each_row(connect):
    with connect() as connection:
        connection.run("CREATE TABLE f (p int PRIMARY KEY, site text)")
        connection.run("CREATE INDEX ON f (site) USING 'sai' WITH OPTIONS = {'ascii': true}")
        keys = ", ".join(map(str, range(1, 5000)))
        connection.run(f"UPDATE f SET site = 'é' WHERE p IN ({keys})")
        connection.run("UPDATE f SET site = ? WHERE p = 0", ["e" * 200_000])
        assert connection.rows("SELECT p FROM f WHERE site = ?", ["é" * 200_000]) == [(0,)]


def test_a_paging_state_from_elsewhere_never_gets_a_protocol_error(connect):
    with connect() as connection:
        connection.run("UPDATE t SET net = 1 WHERE p IN (1, 2, 3) AND c IN (0, 1, 2, 3, 4)")
        state = connection.run("SELECT c FROM t WHERE p = 1", page_size=2).paging_state

        def resume(select, sent=state):
            return connection.run(select, page_size=10, paging_state=sent).rows

        assert resume("SELECT c FROM t WHERE p = 2") == [(2,), (3,), (4,)]
        assert resume("SELECT c FROM t WHERE p IN (2, 3)") == []
        assert refusal(resume, "SELECT * FROM lasting").code == INVALID
        assert refusal(resume, "SELECT c FROM t WHERE p = 1", b"nonsense").code == INVALID


def test_the_time_of_a_request_is_unsigned(connect):
    in_2065 = 3_000_000_000
    with connect() as connection:
        connection.run(f"UPDATE t USING TTL 100 SET net = 1 {ROW}", now_seconds=in_2065)
        select = f"SELECT ttl(net) FROM t {ROW}"
        assert connection.run(select, now_seconds=in_2065 + 40).rows == [(60,)]
        assert connection.run(select, now_seconds=in_2065 + 100).rows == []


def test_the_test_clock_moves_the_literal_now_but_not_a_drop(connect):
    with connect("--ephemeral") as connection:
        connection.run("STATIONDB CLOCK FREEZE")
        connection.run("STATIONDB CLOCK SET '2031-01-01'")
        connection.run(f"UPDATE t SET at = 'now', net = 1 {ROW}")
        connection.run("""INSERT INTO t JSON '{"p": 1, "c": 2, "at": "now"}'""")
        moment = int(datetime(2031, 1, 1, tzinfo=UTC).timestamp()) * 1000
        assert connection.rows("SELECT to_unix_timestamp(at) FROM t") == [(moment,)] * 2

        connection.run("ALTER TABLE t DROP net")
        connection.run("ALTER TABLE t ADD net int")
        assert connection.rows(f"SELECT net FROM t {ROW}") == [(None,)]
        connection.run(f"UPDATE t SET net = 2 {ROW}", timestamp=time.time_ns() // 1000)
        assert connection.rows(f"SELECT net FROM t {ROW}") == [(2,)]


def test_a_zone_without_tzdata_is_refused_with_the_cause(connect, monkeypatch, tmp_path):
    monkeypatch.setenv("TZDIR", str(tmp_path))
    with connect() as connection:
        connection.run(f"UPDATE t SET at = '2024-07-01 10:00 UTC' {ROW}")
        error = refusal(connection.run, f"UPDATE t SET at = '2024-07-01 10:00 CET' {ROW}")
        assert (error.code, "tzdata" in error.message) == (INVALID, True), error
