"""What an operator sees and sets: status, metrics, health, slow queries and the disk limit."""

import json
import random
import re
import socket
import time

import pytest

from tests.harness.protocol import CqlError
from tests.harness.server import folder_bytes, wait_until

SCHEMA = [
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
    "CREATE TABLE k.plain (n int PRIMARY KEY, v blob)",
    "CREATE TABLE k.daily (n int PRIMARY KEY, v blob) WITH default_time_to_live = 7200 AND "
    "compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'DAYS', "
    "'compaction_window_size': 1}",
]
DAY_MILLISECONDS = 86_400_000
WRITE_FAILURE = 0x1500


def metrics(server):
    status, text = server.get("/metrics")
    assert status == 200
    samples = (line.split() for line in text.splitlines() if not line.startswith("#"))
    return {name.removeprefix("stationdb_"): float(value) for name, value in samples}


def test_status(stationdb, start_server):
    server = start_server("--disk-limit", "10G")
    assert "There are no tables" in stationdb("status", "--port", server.port).stdout
    server.run(*SCHEMA, "INSERT INTO k.daily (n) VALUES (1)", "DELETE FROM k.plain WHERE n = 1")
    server.flush()
    server.run("INSERT INTO k.plain (n) VALUES (2)")

    report = json.loads(stationdb("status", "--json", "--port", server.port).stdout)
    daily, plain = report["tables"]
    [window] = daily["windows"]
    assert f"stationdb {report['version']}\n" == stationdb("--version").stdout
    assert report["file_bytes"] == folder_bytes(server.data / "tables")
    assert window["file_bytes"] == report["file_bytes"] - plain["file_bytes"]
    assert window["window_start"] % DAY_MILLISECONDS == 0
    assert window["expiry"] == daily["next_expiry"]
    assert window["expiry"] / 1000 == pytest.approx(time.time() + 7200, abs=120)
    assert window["lingering"] is None

    text = stationdb("status", "--port", server.port).stdout
    assert "which may take 10 GiB" in text
    assert re.search(
        r"k.daily: \d+ B in 1 file, windows of 1d, next expiry in (2h|1h 5\dm)\n"
        r"  \d{4}-\d\d-\d\d 00:00Z  #{23} +\d+ B, due to go in .*\n"
        r"k.plain: .*\n"
        r"  all time +#+\++ +\d+ B \+ .* in memory\n"
        r"    dead data stays: deletions wait for gc_grace_seconds\n",
        text,
    ), text


def test_metrics_and_health(start_server, io):
    server = start_server("--io", io, "--http-port", "0")
    server.run(*SCHEMA)
    before = metrics(server)
    with server.connect() as connection:
        for number in range(3):
            connection.run(f"INSERT INTO k.plain (n) VALUES ({number})")
        connection.run("SELECT * FROM k.plain WHERE n = 1")
        connection.run("STATIONDB FLUSH")
        with pytest.raises(CqlError):
            connection.run("SELECT * FROM k.missing")

    # A client that never finishes its request holds up nobody.
    with socket.create_connection((server.host, server.http_port)) as stalled:
        stalled.sendall(b"GET /met")
        after = metrics(server)
        assert server.get("/health") == (200, "ok\n")
        assert server.get("/")[0] == 404

    expected = {
        "write_duration_seconds_count": 3,
        'write_duration_seconds_bucket{le="+Inf"}': 3,
        "query_duration_seconds_count": 2,
        "refused_statements_total": 1,
        "failed_statements_total": 0,
        'table_files{keyspace="k",table="plain"}': 1,
        "file_bytes": folder_bytes(server.data / "tables"),
    }
    assert {name: after[name] - before[name] for name in expected} == expected
    assert 0 < after["write_duration_seconds_sum"] < 120


def test_a_taken_http_port_is_named(stationdb, start_server, tmp_path):
    flags = ["--data", tmp_path / "data", "--port", 0, "--http-port", start_server().port]
    assert "opening the HTTP port" in stationdb("serve", *flags, status=1).stderr


@pytest.mark.slow
def test_slow_queries_are_logged(start_server):
    server = start_server("--slow-query-ms", "1")
    server.run(*SCHEMA[:2])
    with server.connect() as connection:
        value = random.Random(1).randbytes(8 << 20)
        connection.run("INSERT INTO k.plain (n, v) VALUES (1, ?)", [value])
        connection.run("STATIONDB FLUSH")
        connection.run("SELECT v FROM k.plain\nWHERE n = ? -- " + "é" * 200 + "\n", [1])

    log = server.log.read_text()
    assert re.search(r"WARN slow commit: \d+ ms, for a group of 1 write\n", log)
    query = r"SELECT v FROM k.plain WHERE n = \? -- é+\.\.\."
    assert re.search(rf"WARN slow query: \d+ ms, from 127.0.0.1: {query}\n", log), log


@pytest.mark.slow
def test_the_disk_limit_refuses_writes_until_there_is_room(stationdb, start_server):
    server = start_server("--disk-limit", "2M", "--http-port", "0")
    server.run(*SCHEMA)
    data = random.Random(1)
    with server.connect() as connection:
        insert = connection.prepare("INSERT INTO k.plain (n, v) VALUES (?, ?)")
        written = 0

        def write():
            nonlocal written
            connection.run(insert, [written, data.randbytes(20_000)])
            written += 1

        with pytest.raises(CqlError, match="reached --disk-limit, 2 MiB") as refusal:
            wait_until(write)
        assert refusal.value.code == WRITE_FAILURE
        assert connection.rows("SELECT count(*) FROM k.plain") == [(written,)]

    # Far below one memtable, so the limit itself caused the flushes.
    assert 2 << 20 <= written * 21_000 < 16 << 20
    status, text = server.get("/health")
    assert (status, "--disk-limit" in text) == (503, True)
    assert metrics(server)["failed_statements_total"] == 1

    server.restart()
    with pytest.raises(CqlError, match="--disk-limit"):
        server.run("INSERT INTO k.daily (n) VALUES (1)")
    assert "TROUBLE  the table files have" in stationdb("status", "--port", server.port).stdout

    server.run("TRUNCATE k.plain")
    wait_until(lambda: server.get("/health")[0] == 200)
    server.run("INSERT INTO k.daily (n) VALUES (1)")
