"""stationdb alone, under loads whose cost could grow with the wrong thing."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from statistics import median

from bench.suite.rig import Figures, Rig, cpu_seconds, memory_bytes, pipeline, say, written_bytes
from bench.suite.tables import megabytes, number, table
from tests.harness.protocol import Connection
from tests.harness.server import Stationdb

KEYSPACE = (
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
)
SERIES = (
    "CREATE TABLE k.t (p int, c bigint, v double, t text, b blob, l list<int>, PRIMARY KEY (p, c))"
    " WITH default_time_to_live = 400000000 AND compaction = {'class':"
    " 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'DAYS',"
    " 'compaction_window_size': 1}"
)
SMALL_BUDGET = ("--memory", "64M")
DAY_MILLISECONDS = 86_400_000
WINDOW_COUNTS = (1, 365, 3650)
STATIONS = {"an ordinary station": 0, "the one ahead": 20, "the silent one": 21}
SCAN_COUNT = 60


def add_windows(server: Stationdb, days: range, rows_each: int = 2) -> None:
    with server.connect() as connection:
        insert = connection.prepare("INSERT INTO k.t (p, c, v) VALUES (?, ?, ?)")
        for day in days:
            stations = range(STATIONS["the silent one"] + (day == 0))
            ahead = {STATIONS["the one ahead"]: 5000}
            rows = [
                (station, (day + ahead.get(station, 0)) * DAY_MILLISECONDS + row, row / 7)
                for station in stations
                for row in range(rows_each)
            ]
            pipeline(connection, (connection.request(insert, row) for row in rows), len(rows))
            connection.run("STATIONDB FLUSH")
            connection.run("STATIONDB CLOCK ADVANCE 24h")


def newest_row_microseconds(server: Stationdb, station: int) -> float:
    count, rounds = 2000, []
    with server.connect() as connection:
        select = connection.prepare("SELECT * FROM k.t WHERE p = ? ORDER BY c DESC LIMIT 1")
        requests = [connection.request(select, [station])] * count
        for _ in range(5):
            before = cpu_seconds(server)
            pipeline(connection, requests)
            time.sleep(0.01)
            rounds.append(cpu_seconds(server) - before)
    return min(rounds) / count * 1e6


def windows(rig: Rig) -> Figures:
    results, done_count = {}, 0
    with rig.stationdb("--test-controls") as server:
        server.run(KEYSPACE, SERIES)
        for count in (max(rig.rows(full_count), 1) for full_count in WINDOW_COUNTS):
            add_windows(server, range(done_count, count))
            done_count = count
            server.flags = []
            server.restart()
            results[f"{count:,}"] = {
                name: newest_row_microseconds(server, station) for name, station in STATIONS.items()
            }
            server.flags = ["--test-controls"]
            server.restart()
            server.run(f"STATIONDB CLOCK ADVANCE {24 * count}h")
    return results


def many_tables(rig: Rig) -> Figures:
    table_count = rig.rows(1500)
    with rig.stationdb(*SMALL_BUDGET) as server, server.connect() as connection:
        server.run(KEYSPACE)
        create = "CREATE TABLE k.t{} (p int, c int, b blob, PRIMARY KEY (p, c))"
        pipeline(connection, (connection.request(create.format(n)) for n in range(table_count)))

        before_bytes = written_bytes(server)
        insert = "INSERT INTO k.t{} (p, c, b) VALUES (0, {}, 0x{})"
        texts = (
            insert.format(row % table_count, row, os.urandom(200).hex())
            for row in range(rig.rows(600_000))
        )
        pipeline(connection, map(connection.request, texts), 500)
        server.flush()
        ratio = (written_bytes(server) - before_bytes) / server.table_bytes()
        return {
            "1,500 tables at `--memory 64M`: bytes written beside the log, per byte stored": ratio
        }


def count_syncs(connection: Connection) -> int:
    return int(connection.rows("SELECT log_sync_count FROM system_views.stationdb_server")[0][0])


def hot_row(rig: Rig) -> Figures:
    count = rig.rows(50_000)
    with rig.stationdb() as server, server.connect() as connection:
        server.run(KEYSPACE, "CREATE TABLE k.hot (p int PRIMARY KEY, n counter)")
        update = connection.prepare("UPDATE k.hot SET n = n + 1 WHERE p = 0")
        sync_count, started = count_syncs(connection), time.monotonic()
        pipeline(connection, [connection.request(update)] * count)
        return {
            "one counter with 100 updates in flight: updates/s": count
            / (time.monotonic() - started),
            "the same: updates per sync": count / (count_syncs(connection) - sync_count),
        }


def fill(server: Stationdb, row_count: int, blob_bytes: int) -> None:
    with server.connect() as connection:
        insert = connection.prepare("INSERT INTO k.t (p, c, t, b) VALUES (?, ?, ?, ?)")
        rows = ((row % 10, row, str(row), os.urandom(blob_bytes)) for row in range(row_count))
        pipeline(connection, (connection.request(insert, row) for row in rows))
    server.flush()


def beside_scans(rig: Rig) -> Figures:
    short_work = {
        "a counter update": "UPDATE k.hot SET n = n + 1 WHERE p = {}",
        "a conditional write": "UPDATE k.t SET v = 1 WHERE p = 1 AND c = {} IF EXISTS",
        "a scan of 10 rows": "SELECT * FROM k.t WHERE token(p) > {} LIMIT 10",
    }
    results = {}
    with rig.stationdb() as server, server.connect() as connection:
        server.run(KEYSPACE, SERIES, "CREATE TABLE k.hot (p int PRIMARY KEY, n counter)")
        fill(server, rig.rows(500_000), 0)
        for name, text in short_work.items():
            with server.connect() as scanner:
                scan = scanner.request(
                    "SELECT max(writetime(t)) FROM k.t WHERE t > '1' ALLOW FILTERING"
                )
                scanner.socket.sendall(scan * SCAN_COUNT)
                seconds = []
                for index in range(100):
                    started = time.monotonic()
                    connection.run(text.format(index))
                    seconds.append(time.monotonic() - started)
            results[f"{name} beside the scans: median, ms"] = median(seconds) * 1000
            results[f"{name} beside the scans: slowest of 100, ms"] = max(seconds) * 1000
    return results


def ask_for_pages(
    connection_count: int, each: int, reads: bool, rig: Rig, server: Stationdb
) -> None:
    fill(server, rig.rows(100_000), 1000)
    with ExitStack() as stack:
        connections = [stack.enter_context(server.connect()) for _ in range(connection_count)]
        for connection in connections:
            connection.socket.sendall(
                connection.request("SELECT * FROM k.t", page_size=5000) * each
            )
        for connection in connections if reads else []:
            for _ in range(each):
                connection.receive()
        time.sleep(0 if reads else rig.seconds(3))


def read_many_windows(rig: Rig, server: Stationdb) -> None:
    add_windows(server, range(rig.rows(1095)), 50)
    server.run("SELECT count(*), max(writetime(v)) FROM k.t", "SELECT * FROM k.t WHERE p = 1")


def read_long_list(count: int, write_count: int, rig: Rig, server: Stationdb) -> None:
    with server.connect() as connection:
        insert = connection.prepare("INSERT INTO k.t (p, c, l) VALUES (0, 0, ?)")
        write = connection.request(insert, [list(range(rig.rows(count)))])
        pipeline(connection, [write] * write_count, 1)
        for statement in ("STATIONDB FLUSH", "STATIONDB COMPACT"):
            read = connection.request("SELECT l FROM k.t")
            pipeline(connection, [read, connection.request(statement), read], 1)


def count_often(rig: Rig, server: Stationdb) -> None:
    server.flags = []
    server.restart()
    fill(server, rig.rows(400_000), 1000)
    with server.connect() as connection:
        pipeline(connection, [connection.request("SELECT count(*), max(b) FROM k.t")] * 12, 4)


MEMORY_LOADS: dict[str, Callable[[Rig, Stationdb], None]] = {
    "250 pages of 4 MiB in flight on one connection": partial(ask_for_pages, 1, 250, True),
    "the same, never read": partial(ask_for_pages, 1, 250, False),
    "150 connections with one such page each": partial(ask_for_pages, 150, 1, True),
    "1,095 daily windows, read whole": read_many_windows,
    "a list of a million ints, written, flushed and read": partial(read_long_list, 1_000_000, 1),
    "a list of 12 MB, written five times, merged and read": partial(read_long_list, 1_500_000, 5),
    "counts over 400 MB, but at `--memory 256M`": count_often,
}


def peak_bytes(rig: Rig, name: str) -> int:
    say(name)
    with rig.stationdb(*SMALL_BUDGET, "--test-controls") as server:
        server.run(KEYSPACE, SERIES)
        MEMORY_LOADS[name](rig, server)
        return memory_bytes(server, "VmHWM")


def run(rig: Rig) -> Figures:
    return {
        "windows": windows(rig),
        "work": beside_scans(rig) | hot_row(rig) | many_tables(rig),
        "memory": {name: peak_bytes(rig, name) for name in MEMORY_LOADS},
    }


def tabulate(results: Figures) -> dict[str, str]:
    return {
        "strain-windows": table(
            ["windows", *STATIONS],
            ([count, *map(number, each.values())] for count, each in results["windows"].items()),
        ),
        "strain-work": table(
            ["", ""], ([name, number(value)] for name, value in results["work"].items())
        ),
        "strain-memory": table(
            ["", "MB"], ([name, megabytes(size)] for name, size in results["memory"].items())
        ),
    }
