"""`stationdb copy`. tests/cluster runs these again, to and from three Cassandra nodes."""

import re
from dataclasses import dataclass
from itertools import count

import pytest

from tests.drivers.port_mapping import PortMapping
from tests.harness.cassandra import Cassandra
from tests.harness.server import Server, Stationdb

REPLICATION = "{'class': 'SimpleStrategy', 'replication_factor': 3}"
KEYSPACE_NUMBERS = count()


@pytest.fixture(scope="module")
def servers(binary, tmp_path_factory):
    with (
        Stationdb(binary, tmp_path_factory.mktemp("source")) as source,
        Stationdb(binary, tmp_path_factory.mktemp("target")) as target,
    ):
        yield source, target


@dataclass
class Side:
    server: Server
    keyspace: str

    def run(self, *statements, values=()):
        with self.server.connect() as connection:
            for statement in statements:
                text = statement.replace("$KS", self.keyspace)
                result = connection.run(text, values, consistency="QUORUM")
                if result.words and isinstance(self.server, Cassandra):
                    self.server.await_schema()
        return result

    def create(self, *statements):
        self.run(f"CREATE KEYSPACE $KS WITH replication = {REPLICATION}", *statements)


@pytest.fixture
def keyspace():
    return f'"Copy{next(KEYSPACE_NUMBERS)}"'


@pytest.fixture
def source(servers, keyspace):
    return Side(servers[0], keyspace)


@pytest.fixture
def target(servers, keyspace):
    return Side(servers[1], keyspace)


@pytest.fixture
def copy(stationdb, source, target, tmp_path):
    def run(*flags, table="", status=0):
        ends = [f"{side.server.host}:{side.server.port}" for side in (source, target)]
        where = ["--from", ends[0], "--to", ends[1], "--state", tmp_path / "state"]
        return stationdb("copy", source.keyspace + table, *where, *flags, status=status)

    return run


SCALARS = {
    "ascii": "a", "bigint": -(2**63), "blob": b"\0\xff", "boolean": True, "date": "1969-12-31",
    "decimal": "-1.500", "double": float("nan"), "duration": b"\2\4\6", "float": -0.0,
    "inet": "::1", "int": b"", "smallint": 1, "text": 'a\\n\n\\"\0é', "time": 1, "timestamp": -1,
    "timeuuid": "9f1a4000-f62f-11ef-8080-808080808080", "tinyint": -1, "varint": 10**40,
    "uuid": "5f86922c-040a-4559-9b48-db8fc52f152f",
}  # fmt: skip


def test_every_value_write_time_and_ttl_arrives(source, target, copy, tmp_path):
    names = [f"v_{kind}" for kind in SCALARS]
    columns = ", ".join(f"v_{kind} {kind}" for kind in SCALARS)
    others = ["s", "marks", '"Odd ""name"""', "l", "m", "u", "f", "heat"]
    row = "WHERE p = 'a' AND q = 1 AND c = 1"
    source.create(
        'CREATE TYPE $KS.point (x int, "Y" text)',
        f"CREATE TABLE $KS.t (p text, q int, c int, {columns}, s text static, "
        'marks list<int> static, "Odd ""name""" set<text>, l list<text>, m map<int, text>, '
        "u point, f frozen<list<tuple<int, frozen<point>>>>, heat vector<float, 2>, "
        "PRIMARY KEY ((p, q), c)) "
        "WITH CLUSTERING ORDER BY (c DESC) AND default_time_to_live = 50000 AND comment = 'it''s'",
        "CREATE INDEX ON $KS.t (v_smallint)",
        "CREATE INDEX ON $KS.t (v_text) USING 'sai' WITH OPTIONS = {'case_sensitive': false}",
    )
    source.run(
        f"INSERT INTO $KS.t (p, q, c, {', '.join(names)}) VALUES ('a', 1, 1{', ?' * len(names)}) "
        "USING TIMESTAMP 10 AND TTL 0",
        values=list(SCALARS.values()),
    )
    source.run(
        f"UPDATE $KS.t USING TIMESTAMP 11 AND TTL 9000 SET v_ascii = '', u.x = 1, s = '', "
        f"l = ['b', 'b'], m = {{2: ''}}, f = [(1, {{x: 2}})], marks = [1], heat = [1, 2] {row}",
        f"UPDATE $KS.t USING TIMESTAMP 12 AND TTL 0 SET l = ['a'] + l, m[1] = 'x', "
        f'u."Y" = \'y\', "Odd ""name""" = {{\'\', \'z\'}} {row}',
        "INSERT INTO $KS.t (p, q, c) VALUES ('a', 1, 2)",
        "INSERT INTO $KS.t (p, q, c, u) VALUES ('a', 1, 3, {\"Y\": 'only'}) USING TIMESTAMP -5",
        "INSERT INTO $KS.t (p, q, s) VALUES ('', 2, 'static alone')",
    )
    source.run("INSERT INTO $KS.t (p, q, c, v_blob) VALUES ('b', 1, 1, ?)", values=[bytes(1 << 20)])

    def select(side, function):
        selectors = ", ".join(f"{function}({name})" for name in names + others)
        return side.run(f"SELECT {selectors} FROM $KS.t")

    def flat(value):
        return (
            [n for item in value for n in flat(item)]
            if isinstance(value, list | tuple)
            else [value or 0]
        )

    # The second copy must change nothing, not even a list.
    for flags in ["--page-rows", 1], ["--verify"]:
        output = copy(*flags).stdout
        assert f"Copied {source.keyspace}.t: 5 rows" in output
        everything = "SELECT * FROM $KS.t"
        assert target.run(everything).raw_rows == source.run(everything).raw_rows
        assert select(target, "WRITETIME").rows == select(source, "WRITETIME").rows
        ttls = [flat(select(side, "TTL").rows) for side in (source, target)]
        assert ttls[1] == pytest.approx(ttls[0], abs=100)

    assert "5 rows, 0 different" in output
    assert target.run("DESCRIBE KEYSPACE $KS").rows == source.run("DESCRIBE KEYSPACE $KS").rows
    assert not (tmp_path / "state").exists()


def test_counters_and_lists_catch_up_without_doubling(source, target, copy):
    source.create(
        "CREATE TABLE $KS.n (p int, c int, s counter static, a counter, PRIMARY KEY (p, c))",
        "CREATE TABLE $KS.l (p int PRIMARY KEY, v list<int>)",
        *(f"UPDATE $KS.n SET s = s + 2, a = a - {c} WHERE p = 1 AND c = {c}" for c in range(3)),
        *(f"INSERT INTO $KS.l (p, v) VALUES ({p}, [1, 2]) USING TIMESTAMP 5" for p in range(3)),
    )
    copy("--page-rows", 1)
    source.run(
        "UPDATE $KS.n SET a = a + 10 WHERE p = 1 AND c = 1",
        "UPDATE $KS.l SET v = v + [3] WHERE p = 0",
        "UPDATE $KS.l SET v = [7] WHERE p = 1",
    )
    target.run("UPDATE $KS.l SET v = [9] WHERE p = 2")
    copy()

    assert target.run("SELECT s, a FROM $KS.n").rows == [(6, 0), (6, 9), (6, -2)]
    assert dict(target.run("SELECT p, v FROM $KS.l").rows) == {0: [1, 2, 3], 1: [7], 2: [9]}


def test_verifying_names_each_kind_of_difference(source, target, copy):
    insert = "INSERT INTO $KS.t (p, v) VALUES ({}, '{}') USING TIMESTAMP {} AND TTL {}".format
    source.create("CREATE TABLE $KS.t (p int PRIMARY KEY, v text, w int)")
    source.run(*(insert(p, "a", 5, 5000) for p in range(6)))
    copy()
    target.run(
        insert(0, "b", 6, 5000),
        insert(1, "a", 6, 5000),
        insert(2, "a", 5, 9000),
        "DELETE FROM $KS.t WHERE p = 3",
        "UPDATE $KS.t SET w = 1 WHERE p = 4",
        insert(6, "a", 5, 0),
    )

    *lines, summary = copy("--verify-only", status=1).stdout.splitlines()
    assert sorted(line.partition(" WHERE ")[2] for line in lines) == [
        "p = 0: the value of v differs",
        "p = 1: the write time of v differs",
        "p = 2: the TTL of v differs",
        "p = 3: missing on the target",
        "p = 4: the value of w differs",
        "p = 6: only on the target",
    ]
    assert summary.endswith("6 rows, 6 different.")


def test_one_table_goes_into_a_keyspace_with_its_own_replication(source, target, copy):
    source.create(
        "CREATE TABLE $KS.wanted (p int PRIMARY KEY)",
        "CREATE TABLE $KS.other (p int PRIMARY KEY, v int)",
        "CREATE INDEX ON $KS.other (v)",
    )
    source.run(*(f"INSERT INTO $KS.wanted (p) VALUES ({p})" for p in range(200)))
    assert "Left out" not in copy("--replication", 2, table=".Wanted").stderr

    keyspace, table = target.run("DESCRIBE KEYSPACE $KS").records
    assert "'datacenter1': '2'" in keyspace["create_statement"]
    assert table["name"] == "wanted"
    assert target.run("SELECT count(*) FROM $KS.wanted").rows == [(200,)]


def test_existing_tables_are_used_only_if_they_fit(source, target, copy):
    source.create("CREATE TABLE $KS.t (p int PRIMARY KEY, v int)")
    source.run("INSERT INTO $KS.t (p, v) VALUES (1, 2)")
    assert "no table 'absent'" in copy(table=".absent", status=1).stderr
    assert "the target has no table" in copy("--existing-tables", status=1).stderr

    target.create("CREATE TABLE $KS.t (p int PRIMARY KEY, v float)")
    assert "lacks the regular column v int" in copy(status=1).stderr

    target.run("DROP TABLE $KS.t", "CREATE TABLE $KS.t (p int PRIMARY KEY, v int, w int)")
    copy("--existing-tables")
    assert target.run("SELECT p, v, w FROM $KS.t").rows == [(1, 2, None)]


@pytest.mark.parametrize("is_forwarded", [False, True])
def test_a_copy_onto_itself_is_refused(source, stationdb, tmp_path, is_forwarded):
    source.create("CREATE TABLE $KS.t (p int PRIMARY KEY)")
    peers = source.run("SELECT native_address FROM system.peers_v2").rows
    other = (str(peers[0][0]) if peers else "localhost", source.server.port)

    with PortMapping("127.0.0.1", other) as mapping:
        host, port = mapping.server_address if is_forwarded else other
        ends = ["--from", f"{source.server.host}:{source.server.port}", "--to", f"{host}:{port}"]
        for mode in "--verify", "--verify-only":
            flags = [*ends, mode, "--state", tmp_path / "state"]
            assert "the same server" in stationdb("copy", source.keyspace, *flags, status=1).stderr


def test_undelete_brings_back_only_what_is_missing(source, target, copy):
    source.create(
        "CREATE TABLE $KS.t (p int, c int, s int static, v int, l list<int>, m map<int, int>,"
        " PRIMARY KEY (p, c))",
        *(
            f"INSERT INTO $KS.t (p, c, s, v, l, m) VALUES ({p}, {c}, 9, 1, [2, 1], {{1: 1, 2: 2}})"
            for p in range(3)
            for c in range(2)
        ),
        "INSERT INTO $KS.t (p, c) VALUES (0, 2)",
        "INSERT INTO $KS.t (p, c, v) VALUES (0, 3, 1) USING TTL 5000",
    )
    copy("--replication", 1)
    target.run(
        "DELETE FROM $KS.t WHERE p = 0",
        "DELETE FROM $KS.t WHERE p = 1 AND c >= 1",
        "DELETE v, l FROM $KS.t WHERE p = 1 AND c = 0",
    )
    later = "UPDATE $KS.t SET v = 7, m = {3: 3} WHERE p = 2 AND c = 0"
    target.run(later)

    assert re.search("Brought back into .*: 7 rows", copy("--undelete").stdout)
    assert ": 0 rows" in copy("--undelete").stdout
    source.run(later)
    assert target.run("SELECT * FROM $KS.t").rows == source.run("SELECT * FROM $KS.t").rows
    [(ttl,)] = target.run("SELECT ttl(v) FROM $KS.t WHERE p = 0 AND c = 3").rows
    assert 4000 < ttl <= 5000

    target.run(f"DELETE FROM $KS.t USING TIMESTAMP {2**62} WHERE p = 1")
    assert "is still not there" in copy("--undelete", status=1).stderr
    assert "cannot go with --verify" in copy("--undelete", "--verify", status=2).stderr
