"""What the test controls cost: a rollback, and their share of a write."""

import time
from statistics import median, quantiles

from bench.suite.rig import Figures, Rig, cpu_seconds, pipeline
from bench.suite.tables import number, table
from tests.harness.protocol import Connection

TABLE_COUNT = 50
ROUND_COUNT = 3
KEYSPACE = (
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
)
COLUMNS = "(p int, c int, v text, PRIMARY KEY (p, c))"


def milliseconds_of(connection: Connection, statement: str) -> float:
    started = time.perf_counter()
    connection.run(statement)
    return (time.perf_counter() - started) * 1000


def rollbacks(rig: Rig, *flags: str) -> Figures:
    """Each follows a test that wrote to every table, and made one more."""
    row_count = rig.rows(100_000) // TABLE_COUNT
    with rig.stationdb(*flags) as server, server.connect() as connection:
        connection.run(KEYSPACE)
        inserts = []
        for index in range(TABLE_COUNT):
            connection.run(f"CREATE TABLE k.t{index} {COLUMNS}")
            insert = connection.prepare(f"INSERT INTO k.t{index} (p, c, v) VALUES (?, ?, ?)")
            rows = ([row % 100, row, f"seed {row}"] for row in range(row_count))
            pipeline(connection, (connection.request(insert, row) for row in rows))
            inserts.append(insert)
        saving = milliseconds_of(connection, "STATIONDB SAVEPOINT")

        times = []
        for _ in range(rig.rows(500)):
            pipeline(connection, (connection.request(each, [0, -1, "test"]) for each in inserts))
            connection.run(f"CREATE TABLE k.made {COLUMNS}")
            times.append(milliseconds_of(connection, "STATIONDB ROLLBACK"))
        assert connection.rows("SELECT count(*) FROM k.t0") == [(row_count,)]
    return {"savepoint": saving, "median": median(times), "p99": quantiles(times, n=100)[-1]}


def write_microseconds(rig: Rig, workload: str, *flags: str) -> float:
    count = rig.rows(500_000)
    with rig.stationdb(*flags) as server:
        rig.load(server, workload, count=count)
        return cpu_seconds(server) / count * 1e6


def run(rig: Rig) -> Figures:
    return {
        "rollbacks": {flag: rollbacks(rig, flag) for flag in ("--ephemeral", "--test-controls")},
        "writes": {
            workload: [
                median(write_microseconds(rig, workload, *flags) for _ in range(ROUND_COUNT))
                for flags in ([], ["--test-controls"])
            ]
            for workload in ("sensor", "ocpp")
        },
    }


def tabulate(results: Figures) -> dict[str, str]:
    return {
        "controls-rollbacks": table(
            ["", "savepoint, ms", "median rollback, ms", "p99, ms"],
            (
                [f"`{flag}`", *map(number, times.values())]
                for flag, times in results["rollbacks"].items()
            ),
        ),
        "controls-writes": table(
            ["", "without, µs", "with `--test-controls`, µs"],
            ([f"`{name}`", *map(number, costs)] for name, costs in results["writes"].items()),
        ),
    }
