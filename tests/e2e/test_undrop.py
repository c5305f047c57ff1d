"""What DROP and TRUNCATE keep, and `stationdb undrop`."""

import json
import random
import re

import pytest

from tests.harness.protocol import CqlError, Opcode, short_bytes
from tests.harness.server import wait_until

KEYSPACE = (
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 2}"
)
PLAIN = "CREATE TABLE k.plain (p int PRIMARY KEY, v blob)"
SEED = [
    KEYSPACE,
    "USE k",
    "CREATE TYPE point (x int, tags list<text>)",
    "CREATE TYPE route (stops list<frozen<point>>)",
    "CREATE TYPE unused (n int)",
    'CREATE TABLE "Trips" (p int PRIMARY KEY, r frozen<route>, v int, gone int)'
    " WITH comment = 'c'",
    'CREATE INDEX by_v ON "Trips" (v)',
    "INSERT INTO \"Trips\" (p, r, v, gone) VALUES (1, {stops: [{x: 1, tags: ['a']}]}, 1, 1)",
    'ALTER TABLE "Trips" DROP gone',
    "STATIONDB FLUSH",
    'INSERT INTO "Trips" (p, v) VALUES (2, 2) USING TTL 86400',
    PLAIN,
    "INSERT INTO plain (p) VALUES (1)",
    "CREATE TABLE empty (p int PRIMARY KEY)",
]


@pytest.fixture
def server(start_server):
    server = start_server()
    server.run(*SEED)
    return server


@pytest.fixture
def undrop(server, stationdb):
    def run(*arguments, status=0):
        finished = stationdb("undrop", *arguments, "--port", server.port, status=status)
        return finished.stderr if status else finished.stdout.splitlines()

    return run


def rows(server, query):
    with server.connect() as connection:
        return connection.rows(query)


def kept(server, columns="table_name, statement"):
    return rows(server, f"SELECT {columns} FROM system_views.stationdb_dropped")


def contents(server):
    queries = ["DESCRIBE KEYSPACE k", "SELECT * FROM k.plain", 'SELECT * FROM k."Trips"']
    return [rows(server, query) for query in [*queries, 'SELECT writetime(v) FROM k."Trips"']]


def file_count(server):
    return len(list((server.data / "tables").iterdir()))


@pytest.mark.parametrize("kill", [True, False])
def test_a_keyspace_comes_back_whole_across_restarts(server, undrop, stationdb, kill):
    before = contents(server)
    server.run("CREATE TABLE k.earlier (p int PRIMARY KEY)", "DROP TABLE k.earlier")
    server.run("DROP KEYSPACE k")
    server.restart(kill)
    assert undrop("k") == [f"k.{name} is back" for name in ("Trips", "empty", "plain")]
    server.restart(kill)
    assert contents(server) == before
    assert kept(server) == [("earlier", "DROP TABLE")]
    server.stop()
    stationdb("check", "--data", server.data)


def test_the_log_and_the_status_tell_of_each_removal(server, stationdb):
    server.run("USE k", "TRUNCATE plain", "TRUNCATE empty", "DROP INDEX by_v", "DROP TYPE unused")
    server.run("DROP TABLE IF EXISTS k.none", 'DROP TABLE k."Trips"', "STATIONDB FLUSH")
    assert re.findall(r"INFO (.*), from 127\.0\.0\.1(;?)", server.log.read_text()) == [
        ('ALTER TABLE k."Trips" DROP gone', ""),
        ("TRUNCATE k.plain", ";"),
        ("TRUNCATE k.empty", ""),
        ("DROP INDEX k.by_v", ""),
        ("DROP TYPE k.unused", ""),
        ('DROP TABLE k."Trips"', ";"),
    ]

    report = json.loads(stationdb("status", "--json", "--port", server.port).stdout)
    trips, plain = report["dropped"]
    assert report["dropped_bytes"] == trips["size_bytes"] + plain["size_bytes"] > 0
    assert plain["kept_until"] - plain["dropped_at"] == 86_400_000
    line = rf"k\.plain: \d+ B, id {plain['id']}, TRUNCATE at \S+Z from 127\.0\.0\.1, due to go in "
    assert re.search(line, stationdb("status", "--port", server.port).stdout)


def test_names_in_use_are_left_alone(server, undrop):
    server.run("INSERT INTO k.plain (p) VALUES (2)", "TRUNCATE k.plain")
    server.run("INSERT INTO k.plain (p) VALUES (3)", "TRUNCATE k.plain", "TRUNCATE k.plain")
    server.run("INSERT INTO k.plain (p) VALUES (4)", 'TRUNCATE k."Trips"')
    assert undrop("k") == [
        "k.Trips is back, as k.Trips_undropped",
        "k.plain is back, as k.plain_undropped",
    ]
    assert undrop("k.plain") == ["k.plain is back, as k.plain_undropped_2"]

    tables = ["plain", "plain_undropped", "plain_undropped_2"]
    keys = [sorted(rows(server, f"SELECT p FROM k.{table}")) for table in tables]
    assert keys == [[(4,)], [(3,)], [(1,), (2,)]]
    assert rows(server, 'SELECT p FROM k."Trips_undropped" WHERE v = 2') == [(2,)]
    indexes = rows(server, "SELECT index_name FROM system_schema.indexes")
    assert indexes == [("by_v",), ("by_v_undropped",)]
    assert len(rows(server, "SELECT * FROM system_schema.types")) == 3


def test_truncated_rows_get_their_own_name_back(server, undrop):
    server.run("TRUNCATE k.plain", "DROP TABLE k.plain")
    assert undrop("k.plain") == ["k.plain is back"]
    assert rows(server, "SELECT p FROM k.plain") == [(1,)]


def test_a_type_that_has_changed_comes_back_under_another_name(server, undrop):
    before = rows(server, 'SELECT * FROM k."Trips"')
    server.run("DROP KEYSPACE k", KEYSPACE, "CREATE TYPE k.point (name text)")
    server.run("CREATE TYPE k.route (stops list<frozen<point>>)")
    assert undrop('k."Trips"') == ["k.Trips is back"]

    server.run("ALTER TYPE k.point ADD other int", "ALTER TYPE k.route ADD other int")
    server.restart(kill=True)
    assert rows(server, 'SELECT * FROM k."Trips"') == before
    types = dict(rows(server, "SELECT type_name, field_types FROM system_schema.types"))
    assert list(types) == ["point", "point_undropped", "route", "route_undropped"]
    assert types["route_undropped"] == ["list<frozen<point_undropped>>"]


def test_the_drop_and_the_new_name_can_be_chosen(server, undrop):
    server.run("TRUNCATE k.plain", "INSERT INTO k.plain (p) VALUES (2)", "DROP KEYSPACE k")
    [first, _] = [id_ for name, id_ in kept(server, "table_name, id") if name == "plain"]
    assert undrop("k.plain", "--id", first, "--as", "old.t") == ["k.plain is back, as old.t"]
    assert len(undrop("k", "--as", "new")) == 3
    assert rows(server, "SELECT p FROM old.t") == [(1,)]
    assert rows(server, "SELECT p FROM new.plain") == [(2,)]
    assert rows(server, 'SELECT r.stops FROM new."Trips" WHERE p = 1') != [(None,)]


def test_a_mistake_is_named_and_loses_nothing(server, undrop):
    server.run("DROP TABLE k.plain")
    for arguments, phrase in [
        (["k.typo"], "Nothing of k.typo is kept: `stationdb status`"),
        (["k", "--id", 99999], "Nothing of k is kept with that id"),
        (['k" AS "other'], '(got "k" AS "other")'),
        (["k.plain", "--as", "empty"], "already existing table"),
        (["k.plain", "--as", "a b"], "non-alphanumeric"),
        (["k.plain", "--as", "t" * 300], "222 characters"),
        (["k", "--as", "system"], "not user-modifiable"),
    ]:
        assert phrase in undrop(*arguments, status=1)
    assert "name of a keyspace" in undrop("k", "--as", "a.b", status=2)
    assert kept(server) == [("plain", "DROP TABLE")]


def test_drivers_are_told_and_old_prepared_statements_work_again(server):
    with server.connect() as cql, server.connect() as listener:
        insert = cql.prepare("INSERT INTO k.plain (p) VALUES (?)")
        cql.run("DROP TABLE k.plain")
        listener.call(Opcode.REGISTER, b"\0\1" + short_bytes(b"SCHEMA_CHANGE"))
        assert cql.rows("STATIONDB UNDROP k.plain") == [("k", "plain", "k", "plain")]
        event = [b"CREATED", b"TABLE", b"k", b"plain"]
        assert listener.receive().body.endswith(b"".join(map(short_bytes, event)))
        cql.run(insert, [2])
        assert cql.rows("SELECT count(*) FROM k.plain") == [(2,)]


@pytest.mark.parametrize(
    ("flags", "option"),
    [
        (["--keep-dropped", "0"], ""),
        (["--test-controls"], ""),
        (["--ephemeral"], ""),
        ([], "WITH allow_auto_snapshot = false"),
    ],
)
def test_keeping_can_be_off(start_server, flags, option):
    server = start_server(*flags)
    server.run(KEYSPACE, f"{PLAIN} {option}", "INSERT INTO k.plain (p) VALUES (1)")
    server.run("DROP KEYSPACE k")
    assert kept(server) == []
    assert "DROP KEYSPACE k, from 127.0.0.1\n" in server.log.read_text()


def test_it_goes_when_its_time_is_up(server, stationdb):
    server.run("DROP KEYSPACE k", "STATIONDB FLUSH")
    assert file_count(server) > 0
    server.flags = ["--keep-dropped", "1s"]
    server.restart()
    wait_until(lambda: file_count(server) == 0)
    assert kept(server) == []
    assert "such as 12h or 7d" in stationdb("serve", "--keep-dropped", "7", status=2).stderr


def test_the_oldest_makes_way_before_the_disk_limit_refuses_a_write(start_server):
    server = start_server("--disk-limit", "1M")
    server.run(KEYSPACE, PLAIN)
    ids = []
    with server.connect() as cql:
        for key in range(4):
            value = random.Random(key).randbytes(400_000)
            cql.run("INSERT INTO k.plain (p, v) VALUES (?, ?)", [key, value])
            cql.run("STATIONDB FLUSH")
            cql.run("TRUNCATE k.plain")
            ids.append(kept(server, "id")[-1])
        assert kept(server, "id") == ids[2:]
        assert "reached --disk-limit" not in server.log.read_text()

        cql.run("STATIONDB UNDROP k.plain")
        assert cql.rows("SELECT p, v FROM k.plain_undropped") == [(3, value)]
        with pytest.raises(CqlError, match="Nothing"):
            cql.run(f"STATIONDB UNDROP k.plain ID {ids[0][0]}")
