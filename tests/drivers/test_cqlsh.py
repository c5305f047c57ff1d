"""The commands that cqlsh builds from several requests, at its default settings."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SCHEMA_TABLES = ("keyspaces", "tables", "columns", "dropped_columns", "types", "indexes")


@pytest.fixture
def cqlsh(server, tmp_path):
    """cqlsh(script) runs in the test's folder, and gives what was printed."""

    def run(script):
        (tmp_path / "script.cql").write_text(script)
        command = [Path(sys.executable).with_name("cqlsh"), server.host, str(server.port)]
        finished = subprocess.run(
            [*command, "--file", "script.cql"],
            cwd=tmp_path,
            env={**os.environ, "HOME": str(tmp_path), "TZ": "UTC"},
            capture_output=True,
            text=True,
        )
        assert (finished.returncode, finished.stderr) == (0, ""), finished.stderr
        return finished.stdout

    return run


def rows(server, statement):
    with server.connect() as connection:
        return [row for page in connection.pages(statement) for row in page.raw_rows]


def schema_rows(server, keyspace):
    select = "SELECT * FROM system_schema.{} WHERE keyspace_name = '{}'"
    return {table: rows(server, select.format(table, keyspace)) for table in SCHEMA_TABLES}


def test_the_output_of_describe_recreates_the_schema(server, keyspace, cqlsh):
    cqlsh((HERE / "cqlsh_schema.cql").read_text())
    original = schema_rows(server, keyspace)
    assert all(original.values())
    described = cqlsh(f"DESCRIBE KEYSPACE {keyspace} WITH INTERNALS;")

    cqlsh(f"DROP KEYSPACE {keyspace}; {described}")
    assert schema_rows(server, keyspace) == original


def test_describe_schema_goes_on_past_a_page(server, keyspace, cqlsh):
    names = [f"t{number:03}" for number in range(120)]
    server.run(*(f"CREATE TABLE {keyspace}.{name} (p int PRIMARY KEY)" for name in names))
    assert re.findall(r"CREATE TABLE \w+\.(\w+)", cqlsh("DESCRIBE SCHEMA;")) == names
    assert sorted(cqlsh(f"USE {keyspace}; DESCRIBE TABLES;").split()) == names


def test_describe_shows_the_cluster_and_the_system_keyspaces(keyspace, cqlsh):
    shown = cqlsh(f"USE {keyspace}; DESCRIBE CLUSTER; DESCRIBE KEYSPACES; DESCRIBE FULL SCHEMA;")
    assert "Partitioner: Murmur3Partitioner" in shown
    assert "Range ownership:" in shown
    assert "CREATE TABLE system_schema.columns (" in shown


COLUMNS = """(station text, day date, taken_at timestamp, id timeuuid, energy decimal, image blob,
    source inet, is_public boolean, note text, tags set<text>, phases map<text, int>,
    place frozen<location>, PRIMARY KEY ((station, day), taken_at))"""


def test_copy_to_then_copy_from_keeps_every_row(server, keyspace, cqlsh, tmp_path):
    row_count = 1200  # Over the 1000 of a page.
    server.run(
        f"CREATE TYPE {keyspace}.location (site text, bay int)",
        *(f"CREATE TABLE {keyspace}.{name} {COLUMNS}" for name in ("readings", "copied")),
        *(
            f"""INSERT INTO {keyspace}.readings (station, day, taken_at, id, energy, image, source,
                is_public, note, tags, phases, place) VALUES ('CS-{number % 7}', '2025-03-01',
                {1_740_787_200_000 + number * 1001}, now(), {number}.25, 0x00ff, '::1', true,
                {"null" if number % 2 else "'público, ''free'''"}, {{'ac', 'dc'}},
                {{'L1': {number}}}, {{site: 'depot', bay: 1}})"""
            for number in range(row_count)
        ),
    )

    cqlsh(f"COPY {keyspace}.readings TO 'readings.csv' WITH HEADER = true;")
    assert len((tmp_path / "readings.csv").read_text().splitlines()) == 1 + row_count
    cqlsh(f"COPY {keyspace}.copied FROM 'readings.csv' WITH HEADER = true;")
    original = rows(server, f"SELECT * FROM {keyspace}.readings")
    assert rows(server, f"SELECT * FROM {keyspace}.copied") == original


def test_copy_from_adds_to_counters(server, keyspace, cqlsh, tmp_path):
    server.run(f"CREATE TABLE {keyspace}.totals (station text PRIMARY KEY, sessions counter)")
    (tmp_path / "totals.csv").write_text("CS-1,2\nCS-2,5\nCS-1,3\n")
    cqlsh(f"USE {keyspace}; COPY totals FROM 'totals.csv'; COPY totals TO 'sums.csv';")
    assert sorted((tmp_path / "sums.csv").read_text().split()) == ["CS-1,5", "CS-2,5"]


def test_tracing_shows_the_rows_and_then_the_trace(cqlsh):
    shown = cqlsh("TRACING ON;\nSELECT bootstrapped FROM system.local;")
    in_order = r"COMPLETED.*Tracing session: .*Execute CQL3 query.*Request complete"
    assert re.search(in_order, shown, re.DOTALL), shown


def test_a_warning_is_shown(server, keyspace, cqlsh):
    server.run(f"CREATE TABLE {keyspace}.stations (id text PRIMARY KEY)")
    shown = cqlsh(f"SELECT count(*) FROM {keyspace}.stations;")
    assert "Aggregation query used without partition key" in shown
