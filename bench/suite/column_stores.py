"""The same readings and questions in stationdb, DuckDB and ClickHouse."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import chdb.session
import duckdb
import numpy as np

from bench.suite import readings
from bench.suite.readings import COLUMNS, DAY_MILLISECONDS, FIRST_MILLISECOND, Readings
from bench.suite.rig import SEED, Figures, Rig, await_idle, cpu_seconds, say
from bench.suite.servers import OURS
from bench.suite.strain import KEYSPACE
from bench.suite.tables import number, table
from tests.harness.protocol import parse_result
from tests.harness.server import Stationdb

DUCKDB, CLICKHOUSE = "DuckDB", "ClickHouse"
BYTES = "bytes per row"
AN_HOUR_LATER, AT_THE_END = "an hour later", "all on the last day"
QUOTED = ", ".join(f'"{name}"' for name in COLUMNS)
INSERT = f"INSERT INTO k.t ({QUOTED}) VALUES (?, ?, ?, ?, ?, ?, ?) USING TIMESTAMP ?"
TABLE = (
    "CREATE TABLE k.t (station text, at timestamp, power_w double, voltage double,"
    " energy_wh bigint, temperature float, status text, PRIMARY KEY (station, at))"
    " WITH CLUSTERING ORDER BY (at DESC) AND default_time_to_live = 31536000 AND compaction ="
    " {'class': 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'DAYS',"
    " 'compaction_window_size': 1}"
)
CLICKHOUSE_TABLE = (
    "CREATE TABLE t (station LowCardinality(String) CODEC(ZSTD(3)),"
    " at DateTime64(3, 'UTC') CODEC(Delta, T64, ZSTD(3)), power_w Float64 CODEC(ALP, ZSTD(3)),"
    " voltage Float64 CODEC(ALP), energy_wh Int64 CODEC(DoubleDelta, ZSTD(3)),"
    " temperature Float32 CODEC(Delta, ZSTD(3)), status LowCardinality(String) CODEC(ZSTD(3)))"
    " ENGINE MergeTree ORDER BY (station, at)"
)
Answer = list[float]  # The last column, sorted.


@dataclass(frozen=True)
class Dialect:
    hour: str = "date_trunc('hour', \"at\")"
    day: str = "date_trunc('day', \"at\")"
    moment: str = "epoch_ms({})"
    latest: str = 'WHERE (station, "at") IN (SELECT station, max("at") FROM t GROUP BY station)'
    filtering: str = ""


CQL = Dialect("floor(at, 1h)", "floor(at, 1d)", "{}", "PER PARTITION LIMIT 1", "ALLOW FILTERING")


def questions(dialect: Dialect) -> dict[str, str]:
    one = f"FROM t WHERE station = '{readings.station_name(7)}'"
    start, end = (dialect.moment.format(FIRST_MILLISECOND + n * 3_600_000) for n in (1, 2))
    count_where = "SELECT count(*) FROM t WHERE"
    row = '"at", status, power_w, energy_wh, temperature, voltage'
    return {
        "hourly statistics of one station": f"SELECT {dialect.hour}, count(*), min(power_w),"
        f" max(power_w), avg(power_w) {one} GROUP BY station, {dialect.hour}",
        "one station's whole range": f"SELECT max(power_w), avg(power_w) {one}",
        "daily average of every station": f"SELECT station, {dialect.day}, avg(power_w) FROM t"
        f" GROUP BY station, {dialect.day}",
        "count and average of the table": "SELECT count(*), avg(power_w) FROM t",
        "latest row of every station": f"SELECT station, {row} FROM t {dialect.latest}",
        "one raw hour": f'SELECT {row} {one} AND "at" >= {start} AND "at" < {end}',
        "rows past a rare threshold": f"{count_where} voltage > 245 {dialect.filtering}",
        "average where half the rows pass": "SELECT count(*), avg(power_w) FROM t"
        f" WHERE voltage > 230 {dialect.filtering}",
        "average of an expression": "SELECT avg(power_w / voltage) FROM t",
        "count by a text column": f"{count_where} status = 'Charging' {dialect.filtering}",
    }


def ask_all(
    dialect: Dialect,
    ask: Callable[[str], Any],
    decode: Callable[[Any], Any],
    clock: Callable[[], float],
) -> tuple[Figures, dict[str, Answer]]:
    """The least CPU time of several runs, in milliseconds, and the answers."""
    figures, answers = {}, {}
    for name, text in questions(dialect).items():
        runs: list[float] = []
        while len(runs) < 3 or (len(runs) < 30 and sum(runs) < 0.5):
            before = clock()
            result = ask(text)
            time.sleep(0.005)
            runs.append(clock() - before)
        figures[name] = min(runs) * 1000
        answers[name] = sorted(float(row[-1]) for row in decode(result))
    return figures, answers


def ask_stationdb(server: Stationdb) -> tuple[Figures, dict[str, Answer]]:
    with server.connect() as connection:
        connection.run("USE k")

        def ask(text: str) -> Any:
            connection.socket.sendall(connection.request(text))
            return connection.receive()

        return ask_all(
            CQL, ask, lambda reply: parse_result(reply).rows, partial(cpu_seconds, server)
        )


def spoil(data: Readings, is_irregular: bool) -> tuple[Readings, Readings, Readings]:
    """The rows that come in time, those that are late or overwritten, and those that are deleted.

    The last two are one row in a hundred together, and are stamped an hour after their time.
    """
    late, overwritten, deleted = 0, 1, 2
    kinds = np.random.default_rng(SEED).integers(0 if is_irregular else 3, 300, len(data["at"]))
    later = data | {"written": data["written"] + 3_600_000_000}
    return (
        readings.pick(data, kinds != late),
        readings.pick(later, kinds <= overwritten),
        readings.pick(later, kinds == deleted),
    )


def load_days(server: Stationdb, data: Readings, lateness: str | None) -> None:
    timely, *irregular = spoil(data, lateness is not None)
    last_day = (int(data["written"].max()) // 1000 - FIRST_MILLISECOND) // DAY_MILLISECONDS + 1

    def of_day(rows: Readings, day: int) -> Readings:
        chosen = np.flatnonzero(
            (rows["written"] // 1000 - FIRST_MILLISECOND) // DAY_MILLISECONDS == day
        )
        return readings.pick(rows, chosen[rows["written"][chosen].argsort()])

    with server.connect() as connection:
        for day in range(last_day + 1):
            if lateness == AT_THE_END:
                inserts, keys = (
                    readings.pick(rows, np.full(len(rows["at"]), day == last_day))
                    for rows in irregular
                )
            else:
                inserts, keys = (of_day(rows, day) for rows in irregular)
            for rows in of_day(timely, day), inserts:
                readings.write(connection, INSERT, list(rows.values()))
            readings.write(
                connection,
                "DELETE FROM k.t USING TIMESTAMP ? WHERE station = ? AND at = ?",
                [keys[name] for name in ("written", "station", "at")],
            )
            connection.run("STATIONDB FLUSH")
            connection.run("STATIONDB CLOCK ADVANCE 24h")


def run_stationdb(rig: Rig, data: Readings) -> tuple[Figures, dict[str, Answer]]:
    with rig.stationdb("--test-controls") as server:
        server.run(KEYSPACE, TABLE)
        load_days(server, data, None)
        server.compact()
        server.flags = []
        server.restart()
        await_idle(server, rig.seconds(10))
        figures, answers = ask_stationdb(server)
        return figures | {BYTES: server.table_bytes() / len(data["at"])}, answers


def run_irregular(rig: Rig, data: Readings, lateness: str) -> dict[str, Figures]:
    with rig.stationdb("--test-controls") as server:
        server.run(KEYSPACE, TABLE)
        load_days(server, data, lateness)
        await_idle(server, rig.seconds(30))
        before, answers = ask_stationdb(server)
        server.compact()
        after, later_answers = ask_stationdb(server)
    check_agreement(later_answers, answers, "the answers before and after a compaction")
    return {lateness: before, f"{lateness}, after `compact`": after}


def check_agreement(answers: dict[str, Answer], expected: dict[str, Answer], who: str) -> None:
    for name, wanted in expected.items():
        if not all(math.isclose(*pair) for pair in zip(answers[name], wanted, strict=True)):
            raise ValueError(f"{who} disagree on: {name}")


def run_duckdb(data: Readings, folder: Path) -> tuple[Figures, dict[str, Answer]]:
    """Also leaves the rows in a Parquet file."""
    with duckdb.connect(folder / "duckdb") as database:
        database.register(
            "source", {n: v.astype(str) if v.dtype.kind == "S" else v for n, v in data.items()}
        )
        database.execute(
            f'CREATE TABLE t AS SELECT {QUOTED} FROM (SELECT * REPLACE (epoch_ms("at") AS "at",'
            " station::VARCHAR AS station, status::VARCHAR AS status) FROM source)"
        )
        database.execute(f"COPY t TO '{folder / 'rows.parquet'}'; CHECKPOINT; SET threads = 1")
        figures, answers = ask_all(
            Dialect(), lambda text: database.execute(text).fetchall(), list, time.process_time
        )
    return figures | {BYTES: (folder / "duckdb").stat().st_size / len(data["at"])}, answers


def run_clickhouse(row_count: int, folder: Path) -> tuple[Figures, dict[str, Answer]]:
    def decode(result: Any) -> Any:
        return json.loads(result.bytes())["data"]

    with chdb.session.Session(str(folder / "clickhouse")) as session:  # type: ignore[no-untyped-call]
        ask = partial(session.query, fmt="JSONCompact")
        for text in (
            "SET max_threads = 1, use_query_condition_cache = 0, enable_alp_codec = 1,"
            " optimize_aggregation_in_order = 1",
            CLICKHOUSE_TABLE,
            f"INSERT INTO t SELECT * FROM file('{folder / 'rows.parquet'}')",
            "OPTIMIZE TABLE t FINAL",
        ):
            ask(text)
        dialect = Dialect(moment="fromUnixTimestamp64Milli({})")
        figures, answers = ask_all(dialect, ask, decode, time.process_time)
        ((size,),) = decode(ask("SELECT total_bytes FROM system.tables WHERE name = 't'"))
    return figures | {BYTES: int(size) / row_count}, answers


def run(rig: Rig) -> Figures:
    data = readings.generate(rig.rows(10_000_000))
    say(OURS)
    outcomes = {OURS: run_stationdb(rig, data)}
    irregular = run_irregular(rig, data, AN_HOUR_LATER) | run_irregular(rig, data, AT_THE_END)
    with rig.scratch() as folder:
        say(f"{DUCKDB} and {CLICKHOUSE}")
        outcomes[DUCKDB] = run_duckdb(data, folder)
        outcomes[CLICKHOUSE] = run_clickhouse(len(data["at"]), folder)

    for store, (_, answers) in outcomes.items():
        check_agreement(answers, outcomes[DUCKDB][1], f"{store} and {DUCKDB}")
    return {
        "stores": {store: figures for store, (figures, _) in outcomes.items()},
        "irregular": irregular,
    }


def tabulate(results: Figures) -> dict[str, str]:
    stores, rows, losses = results["stores"], [], []
    for name, ours in stores[OURS].items():
        best = min((DUCKDB, CLICKHOUSE), key=lambda store: stores[store][name])
        rows.append(
            [
                name,
                *(number(each[name]) for each in stores.values()),
                number(ours / stores[best][name]),
            ]
        )
        if ours > stores[best][name]:
            losses.append(f"- {name}: {number(ours / stores[best][name])} times {best}'s.")

    heading = ["", *stores, "ratio to the best"]
    irregular = results["irregular"]
    ratios = [
        [name, *(number(each[name] / stores[OURS][name]) for each in irregular.values())]
        for name in questions(CQL)
    ]
    return {
        "columns-irregular": table(["", *irregular], ratios),
        "columns": table(heading, rows),
        "columns-losses": "\n".join(losses)
        or "- No measure of this run was behind a column store.",
    }
