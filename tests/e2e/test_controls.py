"""The clock, faults, the statement log and the reset, on the bare protocol."""

import struct
import time
from datetime import datetime

import pytest

from tests.harness.protocol import (
    CqlError,
    Opcode,
    long_string,
    parse_result,
    short_bytes,
    string_map,
)
from tests.harness.server import Stationdb, wait_until

UNAVAILABLE, OVERLOADED, WRITE_TIMEOUT, READ_TIMEOUT, INVALID = (
    0x1000,
    0x1001,
    0x1100,
    0x1200,
    0x2200,
)
UNPREPARED = 0x2500
HOUR = 3600
SCHEMA = [
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}",
    "CREATE KEYSPACE other WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
    "CREATE TABLE k.t (p int PRIMARY KEY, v text)",
    "CREATE TABLE k.u (p int PRIMARY KEY, v text)",
    "CREATE TABLE k.c (p int PRIMARY KEY, n counter)",
    "CREATE TABLE other.t (p int PRIMARY KEY, v text)",
]
INSERT = "INSERT INTO t (p, v) VALUES (1, 'a')"
SELECT = "SELECT v FROM t WHERE p = 1"


@pytest.fixture(scope="module")
def shared_server(binary, tmp_path_factory):
    with Stationdb(binary, tmp_path_factory.mktemp("controls"), "--ephemeral") as server:
        server.run(*SCHEMA)
        yield server


@pytest.fixture
def cql(shared_server):
    with shared_server.connect() as connection:
        connection.run("STATIONDB RESET")
        connection.run("USE k")
        yield connection


def code_of(connection, statement, *values):
    try:
        connection.run(statement, values)
    except CqlError as error:
        return error.code
    return None


def lead_hours(connection):
    [(now,)] = connection.rows("SELECT toUnixTimestamp(now()) FROM system.local")
    return round((now / 1000 - time.time()) / HOUR)


def shown_time(connection):
    return connection.rows("SELECT currentTimestamp() FROM system.local")[0][0]


def logged(connection, columns):
    return connection.rows(f"SELECT {columns} FROM system_views.stationdb_statements")


def test_an_ordinary_server_has_no_controls(start_server):
    with start_server().connect() as connection:
        for statement in [
            "STATIONDB RESET",
            "STATIONDB SAVEPOINT",
            "STATIONDB ROLLBACK",
            "STATIONDB CLOCK ADVANCE 1h",
            "STATIONDB CLOCK SET '2030-01-01'",
            "STATIONDB DOWN FOR 1s",
            "STATIONDB FORGET PREPARED",
            "STATIONDB FAIL ALL WITH OVERLOADED",
            "STATIONDB DELAY ALL BY 1s",
            "STATIONDB CLEAR FAULTS",
            "STATIONDB CLEAR STATEMENTS",
            "SELECT * FROM system_views.stationdb_statements",
        ]:
            with pytest.raises(CqlError, match=r"0x2200.*--ephemeral or --test-controls"):
                connection.run(statement)
        assert lead_hours(connection) == 0


@pytest.mark.parametrize(
    ("statement", "phrase"),
    [
        ("CLOCK ADVANCE 25", "a duration with its unit"),
        ("CLOCK ADVANCE 'soon'", "Unable to convert 'soon'"),
        ("CLOCK ADVANCE -1h", "from 0s to 36500d"),
        ("CLOCK ADVANCE 36501d", "from 0s to 36500d"),
        ("CLOCK ADVANCE 1mo", "give days"),
        ("CLOCK STOP", "ADVANCE, SET, FREEZE or RESUME"),
        ("CLOCK SET 25h", "a time in quotes"),
        ("CLOCK SET ''", "a time in quotes"),
        ("CLOCK SET 'noon'", "Unable to parse a date/time from 'noon'"),
        ("CLOCK SET '1969-12-31'", "before 1970"),
        ("CLOCK SET '2500-01-01'", "at most 36500d ahead"),
        ("CLOCK SET 9223372036854775807", "at most 36500d ahead"),
        ("DOWN 5s", "FOR"),
        ("DOWN FOR 2h", "from 0s to 1h"),
        ("ROLLBACK", "no savepoint"),
        ("DELAY ALL BY 61m", "from 0s to 1h"),
        ("FAIL WITH OVERLOADED", "NEXT and a count, or ALL"),
        ("FAIL NEXT 0 WITH OVERLOADED", "a count from 1"),
        ("FAIL ALL WITH TIMEOUT", "READ_TIMEOUT, WRITE_TIMEOUT"),
        ("FAIL ALL ON typo WITH OVERLOADED", "table typo does not exist"),
        ("FAIL ALL ON KEYSPACE typo WITH OVERLOADED", "keyspace typo does not exist"),
        ("FAIL ALL CONTAINING t WITH OVERLOADED", "text in single quotes"),
        ("FAIL ALL READS WITH WRITE_TIMEOUT", "Only writes can fail"),
        ("FAIL ALL WITH UNAVAILABLE AND applied = true", "it takes required, alive"),
        ("FAIL ALL WITH WRITE_TIMEOUT AND applied = 'maybe'", "Invalid boolean"),
        ("FAIL ALL WITH WRITE_TIMEOUT AND write_type = 'big'", "'BATCH_LOG'"),
        ("FAIL ALL WITH READ_TIMEOUT AND received = -1", "a number of replicas"),
        ("FAIL ALL WITH READ_TIMEOUT AND received = {}", "received"),
        ("CLEAR", "FAULTS or STATEMENTS"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(cql, statement, phrase):
    with pytest.raises(CqlError, match=phrase):
        cql.run(f"STATIONDB {statement}")
    cql.run(INSERT)
    assert cql.rows(SELECT) == [("a",)]
    assert lead_hours(cql) == 0


# The clock


def test_the_clock_runs_out_ttls_and_moves_now(cql):
    cql.run(f"{INSERT} USING TTL {24 * HOUR}")
    cql.run("STATIONDB CLOCK ADVANCE 23h")
    [(left,)] = cql.rows("SELECT ttl(v) FROM t WHERE p = 1")
    assert HOUR - 120 < left <= HOUR

    cql.run("STATIONDB CLOCK ADVANCE '2h'")
    assert cql.rows(SELECT) == cql.rows("SELECT * FROM t") == []
    assert lead_hours(cql) == 25

    cql.run(f"{INSERT} USING TTL {HOUR}")
    assert cql.rows(SELECT) == [("a",)]


def test_a_request_sent_right_behind_a_move_sees_it(cql):
    cql.run(f"{INSERT} USING TTL {HOUR}")
    cql.socket.sendall(cql.request("STATIONDB CLOCK ADVANCE 2h") + cql.request(SELECT, stream=1))
    assert [parse_result(cql.receive()).rows for _ in range(2)] == [[], []]


def test_all_moves_together_are_bounded(cql):
    cql.run("STATIONDB CLOCK ADVANCE 36500d")
    assert code_of(cql, "STATIONDB CLOCK ADVANCE 1s") == INVALID
    assert lead_hours(cql) == 36500 * 24


def test_a_frozen_clock_moves_only_when_told(cql):
    start = 1893492000123
    cql.run("STATIONDB CLOCK FREEZE")
    cql.run("STATIONDB CLOCK SET '2030-01-01 11:00:00.123+0100'")
    cql.run(f"{INSERT} USING TTL 60")
    time.sleep(0.01)
    assert shown_time(cql) == start
    assert len({cql.rows("SELECT now() FROM system.local")[0] for _ in range(3)}) == 3

    cql.run("STATIONDB CLOCK ADVANCE 59s")
    assert cql.rows("SELECT ttl(v) FROM t") == [(1,)]
    cql.run("STATIONDB CLOCK ADVANCE 1s")
    assert cql.rows(SELECT) == []

    cql.run("STATIONDB CLOCK RESUME")
    wait_until(lambda: shown_time(cql) > start + 60_000)
    assert shown_time(cql) < start + HOUR * 1000


@pytest.mark.parametrize("milliseconds", [0, 978307200000])
def test_a_clock_that_is_set_back_keeps_the_order_of_writes(cql, milliseconds):
    cql.run("CREATE TABLE IF NOT EXISTS lists (p int PRIMARY KEY, v list<int>)")
    cql.run("INSERT INTO lists (p, v) VALUES (1, [1])")
    cql.run("INSERT INTO lists (p, v) VALUES (2, [1])")
    cql.run("STATIONDB FLUSH")
    cql.run("DELETE FROM lists WHERE p = 2")

    cql.run(f"STATIONDB CLOCK SET {milliseconds}")
    assert 0 <= shown_time(cql) - milliseconds < HOUR * 1000
    cql.run("UPDATE lists SET v = v + [2] WHERE p = 1")
    cql.run("UPDATE lists SET v = [0] + v WHERE p = 1")
    cql.run(f"{INSERT} USING TTL {HOUR}")
    for step in ["STATIONDB CLOCK FREEZE", "STATIONDB COMPACT"]:
        cql.run(step)
        assert cql.rows("SELECT * FROM lists") == [(1, [0, 1, 2])]
        assert cql.rows(SELECT) == [("a",)]
    cql.run("STATIONDB CLOCK ADVANCE 1h")
    assert cql.rows(SELECT) == []


def test_now_follows_a_short_step_back(cql):
    cql.run("STATIONDB CLOCK FREEZE")
    for milliseconds in (1_000_000, 999_000):
        cql.run(f"STATIONDB CLOCK SET {milliseconds}")
        assert cql.rows("SELECT toUnixTimestamp(now()) FROM system.local") == [(milliseconds,)]


def test_write_timestamps_stay_in_step_with_the_clients(cql):
    cql.run("STATIONDB CLOCK ADVANCE 25h")
    cql.run(f"{INSERT} IF NOT EXISTS")
    cql.run(f"UPDATE t USING TIMESTAMP {time.time_ns() // 1000} SET v = 'later' WHERE p = 1")
    assert cql.rows(SELECT) == [("later",)]


def test_expired_files_go_without_the_wait_for_a_wrong_clock(cql, shared_server):
    cql.run(f"{INSERT} USING TTL {48 * HOUR}")
    cql.run("STATIONDB FLUSH")
    assert shared_server.table_bytes("k.t") > 0
    cql.run("STATIONDB CLOCK ADVANCE 30d")
    wait_until(lambda: shared_server.table_bytes("k.t") == 0, 30)


def test_the_clock_command_does_not_take_negative_hours_for_help(shared_server, stationdb):
    refused = stationdb("clock", "advance", "-1h", "--port", shared_server.port, status=2)
    assert "unknown flag -1" in refused.stderr
    assert stationdb("clock", "advance", "-h").stdout.startswith("Usage:")


def test_the_clock_command(cql, shared_server, stationdb):
    printed = stationdb("clock", "advance", "25h", "--port", shared_server.port).stdout
    assert lead_hours(cql) == 25
    assert round((datetime.fromisoformat(printed.strip()).timestamp() - time.time()) / HOUR) == 25

    text = "1h'; STATIONDB RESET --"
    refused = stationdb("clock", "advance", text, "--port", shared_server.port, status=1)
    assert f"Unable to convert '{text}'" in refused.stderr
    assert "clock advance 25h" in stationdb("clock", "25h", status=2).stderr

    port = ["--port", shared_server.port]
    stationdb("clock", "freeze", *port)
    assert stationdb("clock", "set", "2030-01-01", *port).stdout == "2030-01-01T00:00:00Z\n"
    stationdb("clock", "resume", *port)
    wait_until(lambda: shown_time(cql) > 1893456000000)


# Faults


@pytest.mark.parametrize(
    ("match", "hit"),
    [
        ("", "read write elsewhere batch schema"),
        ("READS", "read"),
        ("WRITES", "write elsewhere batch"),
        ("ON t", "read write batch"),
        ("ON other.t", "elsewhere"),
        ("WRITES ON KEYSPACE k", "write batch"),
        ("ON system.local", "system"),
        ("CONTAINING 'VALUES (?'", "write"),
        ("CONTAINING 'TRUNCATE'", "schema"),
        ("ON u CONTAINING 'SELECT'", ""),
    ],
)
def test_what_a_fault_matches(cql, match, hit):
    statements = {
        "read": [SELECT],
        "write": ["INSERT INTO t (p, v) VALUES (?, 'a')", 1],
        "elsewhere": ["DELETE FROM other.t WHERE p = 1"],
        "batch": [f"BEGIN BATCH DELETE FROM u WHERE p = 1; {INSERT} APPLY BATCH"],
        "schema": ["TRUNCATE u"],
        "system": ["SELECT key FROM system.local"],
        "use": ["USE k"],
    }
    cql.run(f"STATIONDB FAIL ALL {match} WITH OVERLOADED")
    failed = [name for name, call in statements.items() if code_of(cql, *call) == OVERLOADED]
    assert failed == hit.split()

    cql.run("STATIONDB CLEAR FAULTS")
    assert not any(code_of(cql, *call) for call in statements.values())


def test_faults_take_their_turns_in_order(cql):
    cql.run("STATIONDB FAIL NEXT 2 WITH UNAVAILABLE")
    cql.run("STATIONDB FAIL NEXT 1 WITH READ_TIMEOUT")
    cql.run("STATIONDB FAIL NEXT 1 WITH WRITE_TIMEOUT")
    assert code_of(cql, "SELECT typo FROM t") == INVALID
    codes = [code_of(cql, statement) for statement in [INSERT, SELECT, INSERT, SELECT, SELECT]]
    assert codes == [UNAVAILABLE, UNAVAILABLE, WRITE_TIMEOUT, READ_TIMEOUT, None]
    assert cql.rows(SELECT) == []


@pytest.mark.parametrize("applied", [True, False])
@pytest.mark.parametrize("failure", ["WRITE_TIMEOUT", "DISCONNECT"])
@pytest.mark.parametrize(
    ("write", "table"),
    [(INSERT, "t"), (f"{INSERT} IF NOT EXISTS", "t"), ("UPDATE c SET n += 1 WHERE p = 1", "c")],
)
def test_a_failed_write_takes_effect_only_if_asked(
    cql, shared_server, write, table, failure, applied
):
    cql.run(f"STATIONDB FAIL NEXT 1 WITH {failure} AND applied = {applied}")
    with pytest.raises(CqlError if failure == "WRITE_TIMEOUT" else ConnectionError):
        cql.run(write)

    with shared_server.connect() as other:
        assert logged(other, "outcome, injected") == [(failure.lower(), True)]
        assert len(other.rows(f"SELECT * FROM k.{table}")) == applied


def test_a_real_failure_is_not_hidden_by_a_fault(cql):
    cql.run("STATIONDB FAIL NEXT 1 WITH WRITE_TIMEOUT AND applied = true")
    assert code_of(cql, "INSERT INTO t (p, v) VALUES (?, 'a')", None) == INVALID
    assert logged(cql, "outcome, injected") == [("refused", False)]


def test_a_delay_holds_the_answer_and_joins_a_failure(cql):
    cql.run(INSERT)
    cql.run("STATIONDB DELAY ALL BY 30ms")
    cql.run("STATIONDB FAIL NEXT 1 WITH READ_TIMEOUT")
    cql.run("STATIONDB FAIL NEXT 1 WRITES WITH DISCONNECT")
    start = time.monotonic()
    assert code_of(cql, SELECT) == READ_TIMEOUT
    assert cql.rows(SELECT) == cql.rows("SELECT v FROM t") == [("a",)]
    assert logged(cql, "delay_milliseconds") == [(0,), (30,), (30,), (30,)]
    with pytest.raises(ConnectionError):
        cql.run(INSERT)
    assert time.monotonic() - start >= 0.12


def test_delayed_answers_hold_up_neither_others_nor_the_stop(start_server, io):
    server = start_server("--ephemeral", "--io", io)
    server.run(*SCHEMA, "STATIONDB DELAY ALL WRITES BY 1h", "STATIONDB DELAY NEXT 1 READS BY 1ms")
    with server.connect() as gone:
        gone.socket.sendall(gone.request("DELETE FROM k.u WHERE p = 1"))

    with server.connect() as connection:
        writes = [f"INSERT INTO k.t (p) VALUES ({key})" for key in range(300)]
        connection.socket.sendall(b"".join(connection.request(text, stream=1) for text in writes))
        wait_until(lambda: connection.rows("SELECT count(*) FROM k.t") == [(300,)])
        server.stop()
        assert {connection.receive().opcode for _ in writes} == {Opcode.RESULT}


def connect_as(server, driver_name):
    connection = server.connect(start=False)
    options = string_map({"CQL_VERSION": "3.0.0", "DRIVER_NAME": driver_name})
    try:
        assert connection.call(Opcode.STARTUP, options).opcode == Opcode.READY
    except ConnectionError:
        connection.close()
        return None
    return connection


@pytest.mark.parametrize("ending", ["CLEAR FAULTS", "RESET", "DOWN FOR 20ms"])
def test_a_server_that_is_down_serves_only_those_who_steer_it(cql, shared_server, ending):
    with connect_as(shared_server, "any") as idle, connect_as(shared_server, "any") as asker:
        asker.run("STATIONDB DOWN FOR 1h")
        for connection in (idle, asker):
            with pytest.raises(ConnectionError):
                connection.receive()
    assert connect_as(shared_server, "any") is None

    with connect_as(shared_server, "stationdb-tests") as late:
        assert lead_hours(late) == 0
        with pytest.raises(ConnectionError):
            late.run("INSERT INTO k.t (p) VALUES (1)")
    assert logged(cql, "outcome, injected") == [("disconnect", True)]

    cql.run(f"STATIONDB {ending}")
    time.sleep(0.02)
    with connect_as(shared_server, "any") as driver:
        assert driver.rows("SELECT * FROM k.t") == []


def test_forgotten_statements_must_be_prepared_again(cql):
    insert, select, forget = map(cql.prepare, [INSERT, SELECT, "STATIONDB FORGET PREPARED"])
    cql.run(forget)
    assert [code_of(cql, statement) for statement in (insert, select)] == [UNPREPARED] * 2
    with pytest.raises(CqlError, match="0x2500"):
        cql.batch("LOGGED", [(insert, [])])

    cql.prepare(SELECT)
    assert cql.rows(select) == []
    assert code_of(cql, insert) == UNPREPARED


# The log


def test_the_log_has_the_applications_statements_in_order(cql):
    insert = "/* why */ insert INTO t (p, v) VALUES (?, ?)"
    cql.run(insert, [7, "it's"], consistency="QUORUM")
    cql.run("SELECT * FROM system.local")
    cql.run("SELECT * FROM other.t")
    cql.run("TRUNCATE u")

    columns = "request, kind, keyspace_name, table_name, statement, bound_values, consistency"
    assert logged(cql, f"{columns}, prepared, outcome") == [
        (1, "insert", "k", "t", insert, ["7", "'it''s'"], "QUORUM", True, "ok"),
        (2, "select", "other", "t", "SELECT * FROM other.t", [], "ONE", False, "ok"),
        (3, "truncate", None, None, "TRUNCATE u", [], "ONE", False, "ok"),
    ]

    cql.run("STATIONDB CLEAR STATEMENTS")
    cql.run(SELECT)
    assert logged(cql, "request, statement") == [(1, SELECT)]


def test_a_batch_request_is_matched_and_logged_by_its_parts(cql):
    delete = "DELETE FROM u WHERE p = ?"
    parts = b"\0" + long_string(INSERT) + b"\0\0"
    parts += b"\1" + short_bytes(cql.prepare(delete).statement_id) + struct.pack(">Hii", 1, 4, 9)
    cql.run("STATIONDB FAIL ALL ON u CONTAINING 'DELETE' WITH WRITE_TIMEOUT")
    assert cql.call(Opcode.BATCH, b"\0\0\2" + parts + b"\0\1\0").body.endswith(b"\5BATCH")
    assert cql.call(Opcode.BATCH, b"\0\0\0" + b"\0\1\0").opcode == Opcode.RESULT
    assert logged(cql, "request, part, statement, bound_values, outcome") == [
        (1, 0, INSERT, [], "write_timeout"),
        (1, 1, delete, ["9"], "write_timeout"),
    ]


CONSTANTS = {
    "tinyint": ["-128"],
    "bigint": ["-9223372036854775808"],
    "varint": ["-123456789012345678901234567890"],
    "decimal": ["-1.50", "0.005", "12e3", "1e-20", "7"],
    "float": ["0.1", "NaN", "16777216"],
    "double": ["0.30000000000000004", "-Infinity", "1e+100"],
    "boolean": ["true"],
    "blob": ["0xcafe", "0x"],
    "text": ["''", "'é'"],
    "uuid": ["123e4567-e89b-12d3-a456-426614174000"],
    "inet": ["'10.0.0.1'", "'::1'"],
    "timestamp": ["'1969-12-31T23:59:59.999Z'", "9000000000000000000"],
    "date": ["'2026-03-01'", "0"],
    "time": ["'01:02:03.000000004'"],
    "duration": ["-14mo2d1h30m5ms", "0s"],
    "map<text, frozen<list<int>>>": ["{'a': [1, 2], 'b': []}"],
    "tuple<int, text, frozen<set<int>>>": ["(1, null, {2, 3})"],
    "frozen<point>": ['{x: 1, "Y": 2}'],
}


def test_a_bound_value_is_logged_as_the_constant_that_gives_it(cql):
    columns = ", ".join(f"c{index} {kind}" for index, kind in enumerate(CONSTANTS))
    cql.run('CREATE TYPE point (x int, "Y" int)')
    cql.run(f"CREATE TABLE typed (p int PRIMARY KEY, {columns})")
    for index, constants in enumerate(CONSTANTS.values()):
        for constant in constants:
            cql.run(f"UPDATE typed SET c{index} = {constant} WHERE p = 1")
            [stored] = cql.run(f"SELECT c{index} FROM typed WHERE p = 1").raw_rows
            cql.run(f"UPDATE typed SET c{index} = ? WHERE p = 1", stored)
            assert logged(cql, "bound_values")[-1] == ([constant],)


def test_logged_values_outlast_their_table_and_statement(cql):
    cql.run("CREATE TABLE brief (p int PRIMARY KEY, v list<int>, w blob)")
    cql.run("UPDATE brief SET v = ?, w = ? WHERE p IN ?", [[1, 2], None, [3, 4]])
    cql.run("UPDATE brief SET v = ?, w = ? WHERE p = 1", [[7] * 1000, b"\xab" * 2000])
    cql.run(f"/* {'-' * 9000} */ DROP TABLE brief")
    cql.prepare(SELECT)
    assert logged(cql, "kind, bound_values")[1:] == [
        ("update", ["[1, 2]", "null", "[3, 4]"]),
        ("update", [str([7] * 1000)[:1024], "0x" + "ab" * 511]),
        ("drop", []),
    ]


def test_the_log_keeps_the_latest_and_cuts_what_is_long(cql):
    prepared = cql.prepare("SELECT v FROM t WHERE p = ?")
    for _ in range(101):
        cql.socket.sendall(cql.request(prepared, [1]) * 100)
        for _ in range(100):
            cql.receive()
    cql.run(f"UPDATE t SET v = ? WHERE p = 1 /* {'€' * 5000} */", ["é" * 5000])

    assert logged(cql, "count(*), min(request), max(request)") == [(10000, 102, 10101)]
    last = "system_views.stationdb_statements WHERE key = 'local' AND request > 10100"
    [(text, [value])] = cql.rows(f"SELECT statement, bound_values FROM {last}")
    assert 8189 < len(text.encode()) <= 8192
    assert value == "'" + "é" * 511


# The reset


def test_a_reset_leaves_only_the_schema(cql):
    tables = ["k.t", "k.u", "other.t"]
    insert = cql.prepare("INSERT INTO t (p, v) VALUES (?, 'a')")
    version = cql.rows("SELECT schema_version FROM system.local")
    for key in range(2):
        cql.run("STATIONDB FLUSH")
        for table in tables:
            cql.run(f"INSERT INTO {table} (p) VALUES ({key})")
    cql.run("STATIONDB CLOCK ADVANCE 25h")
    assert lead_hours(cql) == 25
    cql.run("STATIONDB FAIL ALL WITH OVERLOADED")
    cql.run("STATIONDB CLOCK FREEZE")

    cql.run("STATIONDB RESET")
    assert logged(cql, "*") == []
    assert lead_hours(cql) == 0
    assert not any(cql.rows(f"SELECT * FROM {table}") for table in tables)
    assert cql.rows("SELECT schema_version FROM system.local") == version
    cql.run(insert, [1])
    assert cql.rows(SELECT) == [("a",)]


def test_a_reset_of_a_data_folder_outlasts_a_kill(start_server):
    server = start_server("--test-controls")
    server.run(*SCHEMA, "USE k", INSERT, "STATIONDB RESET", "INSERT INTO t (p) VALUES (2)")
    server.restart(kill=True)
    with server.connect() as connection:
        assert connection.rows("SELECT p FROM k.t") == [(2,)]
