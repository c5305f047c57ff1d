"""stationdb bench table: what it sends, and what it leaves alone. No test here depends on speed."""

import json
import re
import signal
import subprocess
from html.parser import HTMLParser
from itertools import pairwise

import pytest

from tests.e2e.test_query import SAMPLES
from tests.harness.server import PROJECT, wait_until

KEYSPACE = (
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
)
INSERT = "INSERT INTO t (station, time, celsius) VALUES (?, ?, ?)"


@pytest.fixture
def server(start_server):
    """At the end it must hold what it began with."""
    server = start_server("--ephemeral")
    server.run(
        KEYSPACE,
        "CREATE TABLE k.t (station text, time timestamp, celsius double, note text,"
        " PRIMARY KEY (station, time))",
        "INSERT INTO k.t (station, time, celsius) VALUES ('station-00000', 1, 2)",
    )
    yield server
    assert scratch_keyspaces(server) == []
    assert select(server, "* FROM k.t") == [("station-00000", 1, 2, None)]


@pytest.fixture
def bench(stationdb, server):
    def run(*arguments, table="k.t", status=0):
        command = ["bench", "table", table, *arguments, "--port", server.port, "--json"]
        finished = stationdb(*command, status=status)
        return json.loads(finished.stdout) if status == 0 else finished.stderr

    return run


@pytest.fixture
def look_inside(binary, server):
    """Gives the scratch table's rows once it has that many, and interrupts the run."""

    def run(count, columns, *flags, table="t"):
        command = [binary, "bench", "table", f"k.{table}", "--port", str(server.port), *flags]
        command += ["--fill", str(count), "--read-percent", "100", "--rate", "10"]
        with subprocess.Popen([*command, "--duration", "600"], stderr=subprocess.PIPE) as process:
            tables = "keyspace_name, table_name FROM system_schema.tables"
            wait_until(
                lambda: any(row[0].startswith("stationdb_") for row in select(server, tables))
            )
            text = f"{columns} FROM {scratch_keyspaces(server)[0]}.{table}"
            wait_until(lambda: len(select(server, text)) == count)
            rows = select(server, text)
            process.send_signal(signal.SIGINT)
            assert b"interrupted" in process.stderr.read()
        assert process.returncode == 1
        return rows

    return run


def select(server, text):
    with server.connect() as connection:
        return connection.rows(f"SELECT {text}")


def scratch_keyspaces(server):
    names = select(server, "keyspace_name FROM system_schema.keyspaces")
    return [name for (name,) in names if name.startswith("stationdb_bench_")]


def test_values_are_plausible_and_follow_the_flags(look_inside):
    flags = ["--partitions", "3", "--step", "60000", "--size", "note=40", "--distinct", "note=5"]
    rows = look_inside(600, "station, time, celsius, note, ttl(note)", *flags, "--ttl", "5000")
    assert {row[0] for row in rows} == {"station-00000", "station-00001", "station-00002"}
    assert len({row[3] for row in rows}) == 5
    assert all(len(row[3]) == 40 and 4900 < row[4] <= 5000 for row in rows)

    series = [row for row in rows if row[0] == "station-00001"]
    assert len({row[2] for row in series}) > 5
    for before, after in pairwise(series):
        assert abs(after[1] - before[1] - 60000) < 20
        assert abs(after[2] - before[2]) < 0.5


def test_a_sample_gives_the_values(look_inside, tmp_path):
    (tmp_path / "a.csv").write_text("Station;Temp\nattic;21,5\ncellar;11,25\nattic;\n")
    flags = ["--sample", tmp_path / "a.csv", "--map", "Temp=celsius"]
    rows = look_inside(60, "station, celsius, note", *flags)
    assert {row[0] for row in rows} == {"attic", "cellar"}
    assert {row[1] for row in rows} == {21.5, 11.25, None}
    assert all(row[2] for row in rows)


def test_every_type_and_shape_of_key_reads_back(bench, server):
    columns = ", ".join(f"c_{name} {samples[0]}" for name, samples in SAMPLES.items())
    server.run('CREATE TYPE k.point (x int, "Y z" list<int>)')
    keys = [
        "c_text, c_timeuuid",
        "(c_uuid, c_date), c_ascii, c_timestamp, c_timeuuid",
        "(c_boolean, c_tinyint), c_set, c_user, c_int",
        "c_blob, c_boolean",
        "c_inet",
    ]
    for number, key in enumerate(keys):
        static = ", s text STATIC" if "," in key else ""
        server.run(f"CREATE TABLE k.t{number} ({columns}{static}, PRIMARY KEY ({key}))")
        report = bench("--count", 60, "--partitions", 5, "--verify", table=f"k.t{number}")
        assert (report["verified"], report["missing"]) == (60, 0), key


def test_counters_batches_and_a_schema_file(bench, server):
    server.run("CREATE TABLE k.c (p int PRIMARY KEY, hits counter)")
    assert bench("--count", 20, "--batch", 3, table="k.c")["writes"]["count"] == 20
    assert "no counters" in bench("--verify", table="k.c", status=1)

    schema = ["--schema", PROJECT / "examples/schema.cql", "--count", 30, "--verify"]
    report = bench(*schema, "--batch", 7, "--batch-type", "logged", table="ocpp.commands")
    assert (report["writes"]["count"], report["verified"]) == (30, 210)
    assert report["rows_written_per_second"] == pytest.approx(7 * report["writes"]["per_second"])
    assert select(server, "* FROM system_schema.keyspaces WHERE keyspace_name = 'ocpp'") == []
    assert "has no table ocpp.nope" in bench(*schema, table="ocpp.nope", status=1)


def test_statements_by_weight(bench):
    window = "SELECT * FROM k.t WHERE station = :s AND time < :until AND time >= :since"
    report = bench(
        *("--statement", f"3: {INSERT}", "--statement", window, "--count", 800, "--verify"),
        *("--partitions", 1, "--fill", 3000, "--seed", 1, "--consistency", "ONE"),
        *("--connections", 1, "--in-flight", 1),
    )
    writes, reads = (statement["count"] for statement in report["statements"])
    assert writes == report["writes"]["count"] == report["verified"] == 800 - reads
    assert 150 < reads < 250
    assert 250 < report["rows_read"] / reads <= 299

    latest = 'SELECT time FROM "t" WHERE station IN ? AND time >= ? LIMIT ?'
    assert (
        bench("--statement", latest, "--count", 10, "--fill", 2000, "--partitions", 2)["rows_read"]
        == 1000
    )


def test_no_statement_reaches_the_user_s_rows(bench, server):
    server.run("CREATE TABLE k.other (p int PRIMARY KEY)")
    for statement in [
        "DELETE FROM k.t WHERE station = 'station-00000'",
        "UPDATE/**/K . T SET note = ' FROM k.t' WHERE station = ? AND time = 1 IF EXISTS",
        f"BEGIN BATCH {INSERT}; DELETE FROM k.t WHERE station = ?; APPLY BATCH",
    ]:
        assert bench("--statement", statement, "--count", 5, "--fill", 10)["errors"] == 0

    for statement, message in [
        ("TRUNCATE k.t", "it is no SELECT"),
        ("INSERT INTO k.other (p) VALUES (1)", "no other table than k.t"),
        (f"BEGIN BATCH {INSERT}; INSERT INTO k.other (p) VALUES (1) APPLY BATCH", "no other table"),
        ("SELECT nope FROM t", "Undefined column name nope"),
        ("0: SELECT * FROM t", "a weight is"),
    ]:
        assert message in bench("--statement", statement, status=1)
    assert "not for celsius" in bench("--size", "celsius=1", status=1)
    assert select(server, "* FROM k.other") == []


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        assert not {"src", "href"} & dict(attrs).keys()

    def handle_data(self, data):
        self.text += data + "\n"


def test_two_servers_get_the_same_requests_and_one_report(bench, start_server, tmp_path):
    other = start_server("--ephemeral", "--datacenter", "dc2")
    read = "SELECT * FROM t WHERE station = ? AND note = '<script>' ALLOW FILTERING"
    report = bench(
        *("--against", f"127.0.0.1:{other.port}", "--report", tmp_path / "a.html"),
        *("--statement", INSERT, "--statement", read, "--count", 200, "--verify"),
        *("--warm-up", 0, "--load-steps", 0),
    )
    against = report["against"]
    assert against["address"].endswith(str(other.port))
    assert against["verified"] == report["verified"] == report["writes"]["count"] > 50
    assert scratch_keyspaces(other) == []

    page = Page((tmp_path / "a.html").read_text())
    assert page.tags.count("svg") == 3
    assert "script" not in page.tags
    for fact in read, against["address"], str(report["settings"]["seed"]):
        assert fact in page.text
    assert re.fullmatch(r"stationdb \d\S+", against["version"])
    assert f"{round(against['writes']['per_second']):,}" in page.text


@pytest.mark.slow
def test_a_warm_up_leaves_no_rows_and_steps_go_up(bench):
    read = ["--statement", "SELECT count(*) FROM t WHERE station = ? GROUP BY station, time"]
    flags = ["--statement", INSERT, *read, "--partitions", 1, "--count", 40, "--rate", 200]
    report = bench(*flags, "--warm-up", 1, "--load-steps", 2)
    assert report["rows_read"] <= report["reads"]["count"] * report["writes"]["count"]
    low, middle, top = (point["per_second"] for point in report["latency_by_load"])
    assert low < middle < top


def test_no_scratch_rows_are_kept_for_undrop(stationdb, start_server, server):
    lasting = start_server()
    flags = ["--count", "100", "--rate", "1000", "--warm-up", "0"]
    flags += ["--port", server.port, "--against", f"127.0.0.1:{lasting.port}"]
    said = stationdb("bench", "table", "k.t", *flags).stdout
    assert "times as many" not in said  # The rate was fixed.

    lasting.run(KEYSPACE, "CREATE TABLE k.mine (p int PRIMARY KEY)", "DROP TABLE k.mine")
    kept = stationdb("status", "--port", lasting.port).stdout.split("Kept for")[1]
    assert "k.mine" in kept
    assert "stationdb_bench" not in kept
