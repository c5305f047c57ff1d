"""stationdb query: its formats, their way back through load, and its charts."""

import csv
import io
import json
import os
import pty
import subprocess
from xml.etree import ElementTree

import pytest

SVG = "{http://www.w3.org/2000/svg}"
TEXTS = [
    *("", " ", " a ", "p", "null", "NA", "a\nb", "a\r\nb", "\r", "back\\slash", '""', 'say "x"'),
    *("=1+1", "+49", "-x", "@a", "\t=1", " =1", "'=1", "''-", "'", "a;=1", "21,5", "\0", "\x1a"),
    *("\ufeffx", "é😀", "bytes(0x00)", '{"bytes":"0x00"}', "[1]"),
]
# For each column its type, and then values as CQL or as the bytes to bind.
SAMPLES = {
    "text": ["text", *(text.encode() for text in TEXTS), b"\xed\xa0\x80", b"\xc0\x80"],
    "ascii": ["ascii", "''", "'=a'"],
    "blob": ["blob", "0x", "0x00ff"],
    "boolean": ["boolean", "true", "false", b"", b"\2"],
    "tinyint": ["tinyint", "-128", "127"],
    "smallint": ["smallint", "-32768"],
    "int": ["int", "-2147483648", "0", b""],
    "bigint": ["bigint", str(-(2**63)), str(2**63 - 1)],
    "varint": ["varint", str(-(10**40)), "0", b"\0\0\1"],
    "decimal": ["decimal", "1.500", "-0.00", "1e300", "1e-300", "0.0000012", b"\0\0\0\1\0\1"],
    "float": ["float", "1.2345678", "-0.0", "1e-45", "3.4028235e38", "NaN", b"\xff\xc0\0\1"],
    "double": ["double", repr(0.1 + 0.2), "1.234", "5e-324", "1e22", "-Infinity", "NaN", b""],
    "timestamp": ["timestamp", "0", "-1", "-62198755200001", str(2**63 - 1), str(-(2**63)), b""],
    "date": ["date", "'2024-02-29'", "0", "4294967295"],
    "time": ["time", "'00:00:00'", "'23:59:59.999999999'"],
    "duration": ["duration", "1y2mo3d4h5m6s7ms8us9ns", "-1h", "0s"],
    "uuid": ["uuid", "123e4567-e89b-42d3-a456-426614174000"],
    "timeuuid": ["timeuuid", "123e4567-e89b-12d3-a456-426614174000"],
    "inet": ["inet", "'10.0.0.1'", "'::1'", bytes(10) + b"\xff\xff\1\2\3\4"],
    "list": ["list<text>", "['b', '', 'null', '\"=,']", b"\0\0\0\1\0\0\0\3\xed\xa0\x80"],
    "set": ["frozen<set<double>>", "{}", "{1.234, NaN}"],
    "map": ["map<frozen<tuple<int, text>>, frozen<map<timestamp, blob>>>", "{(1, 'a'): {5: 0x}}"],
    "tuple": ["tuple<int, text, duration>", "(null, '', 1h)", b"\0\0\0\0"],
    "vector": ["vector<float, 3>", "[1.5, -0.0, NaN]"],
    "texts": ["list<frozen<vector<text, 2>>>", "[['a', '']]"],
    "points": ["vector<frozen<map<int, frozen<point>>>, 1>", "[{1: {x: 2}}]"],
    "user": ["frozen<point>", '{x: 1, "Y z": [2]}', "{x: null}", b"\0\0\0\4\0\0\0\1"],
}


@pytest.fixture
def server(start_server):
    server = start_server("--ephemeral")
    server.run(
        "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
        "CREATE TABLE k.t (p int, at timestamp, v double, note text, PRIMARY KEY (p, at))",
        "INSERT INTO k.t (p, at, v, note) VALUES (1, 0, 1.5, '')",
        "INSERT INTO k.t (p, at, v) VALUES (1, 60000, -20)",
    )
    return server


@pytest.fixture
def query(stationdb, server):
    return lambda *arguments, status=0: stationdb(
        "query", *arguments, "--port", server.port, status=status
    )


def copy_through(binary, server, form, source, target):
    script = '"$0" query "SELECT * FROM $1" --format $3 --page-rows 7 | "$0" load $2'
    environment = {**os.environ, "STATIONDB_PORT": str(server.port)}
    command = ["bash", "-o", "pipefail", "-c", script, binary, source, target, form]
    subprocess.run(command, env=environment, check=True)


def raw_rows(connection, table):
    return connection.run(f"SELECT * FROM {table}").raw_rows


def fill_with_every_type(connection, keyspace):
    columns = ", ".join(f"c_{name} {samples[0]}" for name, samples in SAMPLES.items())
    connection.run(f'CREATE TYPE {keyspace}.point (x int, "Y z" list<int>)')
    for table in "every", "csv", "jsonl":
        connection.run(f"CREATE TABLE {keyspace}.{table} (p int PRIMARY KEY, {columns})")

    for name, (_, *samples) in SAMPLES.items():
        for number, sample in enumerate(samples):
            is_bound = isinstance(sample, bytes)
            text = f"UPDATE {keyspace}.every SET c_{name} = {'?' if is_bound else sample}"
            connection.run(connection.prepare(f"{text} WHERE p = {number}"), [sample] * is_bound)


def test_load_reads_back_every_type_bit_for_bit(binary, server):
    with server.connect() as connection:
        fill_with_every_type(connection, "k")
        for form in "csv", "jsonl":
            copy_through(binary, server, form, "k.every", f"k.{form}")
            assert raw_rows(connection, f"k.{form}") == raw_rows(connection, "k.every")


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_odd_keys_and_static_columns_come_back(binary, server, form):
    with server.connect() as connection:
        for suffix in "", "2":
            connection.run(f"CREATE TABLE k.keys{suffix} (p text, q text, PRIMARY KEY ((p, q)))")
            connection.run(
                f'CREATE TABLE k.s{suffix} (p int, c int, "=S" list<int> STATIC, "=s" int,'
                " PRIMARY KEY (p, c))"
            )
        insert = connection.prepare("INSERT INTO k.keys (p, q) VALUES (?, ?)")
        for text in TEXTS:
            connection.run(insert, [text, text])
        connection.run('UPDATE k.s SET "=S" = [1, 2] WHERE p IN (1, 2)')
        connection.run('UPDATE k.s SET "=s" = 5 WHERE p IN (2, 3) AND c IN (1, 2, 3)')

        for table in "k.keys", "k.s":
            copy_through(binary, server, form, table, f"{table}2")
            assert raw_rows(connection, f"{table}2") == raw_rows(connection, table)


def test_formats(query):
    select = "SELECT * FROM k.t"
    assert query(select).stdout == (
        'p,at,note,v\n1,1970-01-01T00:00:00.000Z,"",1.5\n1,1970-01-01T00:01:00.000Z,,-20.0\n'
    )
    assert [
        json.loads(line) for line in query(select, "--format", "jsonl").stdout.splitlines()
    ] == [
        {"p": 1, "at": "1970-01-01T00:00:00.000Z", "note": "", "v": 1.5},
        {"p": 1, "at": "1970-01-01T00:01:00.000Z", "note": None, "v": -20},
    ]
    assert query(f"{select} WHERE p = 9").stdout == "p,at,note,v\n"
    assert query("DESCRIBE k.t", "--format", "table").stdout.startswith("CREATE TABLE k.t (\n")


def test_a_terminal_gets_an_aligned_table_and_no_control_codes(binary, server):
    server.run("INSERT INTO k.t (p, at, v, note) VALUES (1, 1, 3, '\x1b[2J')")
    ours, theirs = pty.openpty()
    command = [binary, "query", "SELECT note, v FROM k.t", "--port", str(server.port)]
    subprocess.run(command, stdout=theirs, check=True)
    assert os.read(ours, 1000).decode().split("\r\n") == [
        "note           v",
        "             1.5",
        "\\u001b[2J    3.0",
        "null       -20.0",
        "",
        "(3 rows)",
        "",
    ]
    os.close(ours)
    os.close(theirs)


def test_no_cell_is_a_formula(query, server):
    with server.connect() as connection:
        insert = connection.prepare("INSERT INTO k.t (p, at, note) VALUES (2, ?, ?)")
        for number, text in enumerate(TEXTS):
            connection.run(insert, [number, text])

    written = query('SELECT note AS "=x" FROM k.t WHERE p = 2').stdout
    for separator in ",;\t":
        cells = [
            cell for row in csv.reader(io.StringIO(written), delimiter=separator) for cell in row
        ]
        assert len(cells) == len(TEXTS) + 1
        assert not any(cell.lstrip(" ").startswith(tuple("=+-@\t\r")) for cell in cells)


def test_a_file_stops_at_its_first_failure(query, tmp_path):
    script = tmp_path / "a.cql"
    script.write_text(
        "USE k; -- a; comment\nINSERT INTO t (p, at, note) VALUES (5, 0, ';');\n"
        "SELECT note FROM t WHERE p = 5;\n\nSELECT nope FROM t;\nTRUNCATE t;"
    )
    failed = query("-f", script, status=1)
    assert failed.stdout == 'note\n";"\n'
    assert "a.cql:5: " in failed.stderr
    assert "Undefined column name nope" in failed.stderr

    counted = query("SELECT count(*) FROM k.t")
    assert counted.stdout == "count\n3\n"
    assert "Warning: Aggregation query used without partition key" in counted.stderr
    assert "stationdb load" in query("COPY k.t FROM 'a.csv'", status=1).stderr
    assert "either" in query(status=2).stderr
    assert "--file takes a value" in query("-f", "", status=2).stderr


def read_chart(path):
    """Gives the chart's texts, and for each line its name and the heights of its points."""
    root = ElementTree.parse(path).getroot()
    lines = [
        (each[0].text, [float(step.split()[1]) for step in each.get("d")[1:].split("L") if step])
        for each in root.iter(f"{SVG}path")
        if len(each) > 0
    ]
    return [text.text for text in root.iter(f"{SVG}text")], lines


def test_a_chart_has_a_line_for_each_series(query, server, tmp_path):
    chart = tmp_path / "a.svg"
    server.run("INSERT INTO k.t (p, at, v, note) VALUES (2, 30000, 7, '<script>&\x01')")
    assert query("SELECT p, at, v FROM k.t", "--chart", chart).stdout == ""
    texts, lines = read_chart(chart)
    assert {"v", "p 1", "p 2", "00:00:30", "1970-01-01", "-20"} <= set(texts)
    (first, (start, end)), (second, (middle,)) = lines
    assert (first, second) == ("p 1", "p 2")
    assert (end - start) / (start - middle) == pytest.approx(21.5 / 5.5, rel=0.01)

    query("SELECT at, p, v, note FROM k.t", "--chart", chart, "--series", "note")
    texts, lines = read_chart(chart)
    assert "<script>&\\u0001" in texts
    assert len(lines) == 2 * 2

    for select, message in [
        ("p, v FROM k.t", "needs a column of the type timestamp"),
        ("at, note FROM k.t", "needs a column of numbers"),
        ("at, v FROM k.t WHERE p = 9", "no numbers to draw"),
    ]:
        assert message in query(f"SELECT {select}", "--chart", chart, status=1).stderr


def test_a_long_series_is_thinned_and_keeps_its_peak(query, stationdb, server, tmp_path):
    values = [f"3,{10**12 + step},{100 if step == 7777 else step % 2}\n" for step in range(20000)]
    (tmp_path / "a.csv").write_text("p,at,v\n" + "".join(values))
    stationdb("load", "k.t", tmp_path / "a.csv", "--port", server.port)

    select = "SELECT at, v FROM k.t WHERE p = 3"
    written = query(select, "--chart", tmp_path / "a.svg", "--format", "csv").stdout
    assert written.count("\n") == 20001
    ((_, heights),) = read_chart(tmp_path / "a.svg")[1]
    assert len(heights) < 4000
    assert len(set(heights)) == 3
    assert heights.count(min(heights)) == 1
