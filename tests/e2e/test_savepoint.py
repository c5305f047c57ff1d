"""STATIONDB SAVEPOINT and ROLLBACK."""

import random
import struct

import pytest

from tests.harness.protocol import CqlError, Opcode, short_bytes
from tests.harness.server import wait_until

REPLICATION = "replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
SEED = [
    f"CREATE KEYSPACE k WITH {REPLICATION}",
    "USE k",
    "CREATE TYPE point (x int)",
    "CREATE TABLE t (p int PRIMARY KEY, v text)",
    "CREATE TABLE u (p int PRIMARY KEY, at point)",
    "CREATE TABLE c (p int PRIMARY KEY, n counter)",
    "INSERT INTO t (p, v) VALUES (1, 'flushed')",
    "STATIONDB FLUSH",
    "INSERT INTO t (p, v) VALUES (2, 'fresh') USING TTL 86400",
    "INSERT INTO u (p, at) VALUES (1, {x: 1})",
    "UPDATE c SET n += 5 WHERE p = 1",
    "STATIONDB SAVEPOINT",
]


@pytest.fixture
def server(start_server):
    server = start_server("--test-controls")
    server.run(*SEED)
    return server


@pytest.fixture
def cql(server):
    with server.connect() as connection:
        connection.run("USE k")
        yield connection


def contents(connection):
    queries = ["DESCRIBE SCHEMA WITH INTERNALS", "SELECT schema_version FROM system.local"]
    queries += [f"SELECT * FROM k.{table}" for table in "tuc"]
    return [connection.rows(query) for query in [*queries, "SELECT writetime(v) FROM k.t"]]


def file_count(server):
    return len(list((server.data / "tables").iterdir()))


def take_events(listener):
    """The answer to OPTIONS follows every event so far."""
    listener.socket.sendall(listener.frame(Opcode.OPTIONS))
    events = []
    while (frame := listener.receive()).opcode == Opcode.EVENT:
        words, rest = [], frame.body
        while rest:
            end = 2 + struct.unpack_from(">H", rest)[0]
            words.append(rest[2:end].decode())
            rest = rest[end:]
        events.append(" ".join(words[1:]))
    return events


CHANGES = {
    "INSERT INTO t (p, v) VALUES (1, 'later'); UPDATE c SET n += 1 WHERE p = 1": [],
    "DELETE FROM t WHERE p = 1; STATIONDB COMPACT": [],
    "TRUNCATE t": [],
    "STATIONDB RESET": [],
    "ALTER TABLE t DROP v; STATIONDB COMPACT; TRUNCATE u": ["UPDATED TABLE k t"],
    "DROP TABLE t; CREATE TABLE t (p int PRIMARY KEY, v text)": ["UPDATED TABLE k t"],
    "CREATE INDEX ON t (v)": ["UPDATED TABLE k t"],
    "ALTER TYPE point RENAME x TO y": ["UPDATED TYPE k point", "UPDATED TABLE k u"],
    "ALTER KEYSPACE k WITH durable_writes = false": ["UPDATED KEYSPACE k"],
    "CREATE TYPE a (x int); CREATE TABLE b (p int PRIMARY KEY, a a)": [
        "DROPPED TABLE k b",
        "DROPPED TYPE k a",
    ],
    f"CREATE KEYSPACE other WITH {REPLICATION}": ["DROPPED KEYSPACE other"],
    "DROP KEYSPACE k": [
        "CREATED KEYSPACE k",
        "CREATED TYPE k point",
        *(f"CREATED TABLE k {table}" for table in "ctu"),
    ],
}


def test_a_rollback_undoes_each_change_and_tells_drivers_of_the_schema(server, cql):
    saved = contents(cql)
    assert len(saved[2]) == 2
    with server.connect() as listener:
        listener.call(Opcode.REGISTER, b"\0\1" + short_bytes(b"SCHEMA_CHANGE"))
        for change, events in CHANGES.items():
            server.run("USE k", *change.split("; "))
            take_events(listener)
            cql.run("STATIONDB ROLLBACK")
            assert contents(cql) == saved, change
            assert take_events(listener) == events, change


def test_only_the_prepared_statements_that_it_outdates_are_dropped(cql):
    lasting = cql.prepare("SELECT v FROM t WHERE p = 1")
    cql.run("ALTER TABLE t ADD w int")
    cql.run("CREATE TABLE made (p int PRIMARY KEY)")
    outdated = [cql.prepare("SELECT * FROM t"), cql.prepare("INSERT INTO made (p) VALUES (1)")]

    cql.run("STATIONDB ROLLBACK")
    assert cql.rows(lasting) == [("flushed",)]
    for statement in outdated:
        with pytest.raises(CqlError, match="0x2500"):
            cql.run(statement)


def test_the_clock_and_the_faults_go_back_too(cql):
    cql.run("STATIONDB CLOCK FREEZE")
    cql.run("STATIONDB CLOCK SET 5000")
    cql.run("STATIONDB FAIL NEXT 2 ON t CONTAINING 'FROM' WITH OVERLOADED")
    with pytest.raises(CqlError, match="0x1001"):
        cql.run("SELECT * FROM t")
    cql.run("STATIONDB SAVEPOINT")

    for _ in range(2):
        cql.run("STATIONDB CLOCK RESUME")
        cql.run("STATIONDB CLOCK ADVANCE 1h")
        cql.run("STATIONDB FAIL ALL WITH DISCONNECT")
        cql.run("STATIONDB DOWN FOR 1h")
        cql.run("STATIONDB ROLLBACK")
        assert cql.rows("SELECT * FROM system_views.stationdb_statements") == []
        assert cql.rows("SELECT currentTimestamp() FROM system.local") == [(5000,)]
        with pytest.raises(CqlError, match="0x1001"):
            cql.run("SELECT * FROM t")
        assert len(cql.rows("SELECT * FROM t")) == 2


def test_expiry_spares_the_savepoint_until_the_next_replaces_it(server, cql):
    saved, count = contents(cql), file_count(server)
    for _ in range(2):
        cql.run("STATIONDB CLOCK ADVANCE 30d")
        wait_until(lambda: server.table_usage()["k.t"]["file_count"] == 1)
        cql.run("STATIONDB COMPACT")
        assert cql.rows("SELECT p FROM t") == [(1,)]
        cql.run("STATIONDB ROLLBACK")
        assert contents(cql) == saved
        wait_until(lambda: file_count(server) == count)

    cql.run("DROP KEYSPACE k")
    cql.run("STATIONDB SAVEPOINT")
    wait_until(lambda: file_count(server) == 0)


@pytest.mark.parametrize("kill", [True, False])
def test_a_restart_keeps_what_a_rollback_gave_and_ends_the_savepoint(server, cql, kill, stationdb):
    saved = contents(cql)
    server.run("STATIONDB COMPACT", "DROP TABLE k.u", "STATIONDB ROLLBACK", "STATIONDB COMPACT")
    server.restart(kill=kill)
    with server.connect() as connection:
        assert contents(connection) == saved
        with pytest.raises(CqlError, match="no savepoint"):
            connection.run("STATIONDB ROLLBACK")
    assert file_count(server) == sum(usage["file_count"] for usage in server.table_usage().values())
    server.stop()
    stationdb("check", "--data", server.data)


def test_random_histories_match_a_model(start_server):
    server = start_server("--ephemeral")
    server.run(*SEED[:4], "STATIONDB CLOCK FREEZE", "STATIONDB SAVEPOINT")
    chance = random.Random(1)
    hour, ends, saved = 0, {}, (0, {})
    with server.connect() as cql:
        for _ in range(600):
            key, hours, step = chance.randrange(20), chance.randrange(4), chance.randrange(14)
            if step < 6:
                cql.run(f"INSERT INTO k.t (p) VALUES ({key}) USING TTL {hours * 3600}")
                ends[key] = hour + (hours or 10**6)
            elif step < 8:
                cql.run(f"DELETE FROM k.t WHERE p = {key}")
                ends.pop(key, None)
            elif step < 10:
                cql.run(["STATIONDB FLUSH", "STATIONDB COMPACT"][step - 8])
            elif step == 10:
                cql.run("STATIONDB CLOCK ADVANCE 1h")
                hour += 1
            elif step == 11:
                cql.run("STATIONDB SAVEPOINT")
                saved = (hour, dict(ends))
            else:
                cql.run("STATIONDB ROLLBACK")
                hour, ends = saved[0], dict(saved[1])
            live = {(key,) for key, end in ends.items() if end > hour}
            assert set(cql.rows("SELECT p FROM k.t")) == live
