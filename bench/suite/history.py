"""The OCPP history as its users run it: an import, the disk that it takes, pages, lists, a copy."""

import subprocess
import time
from pathlib import Path
from statistics import median

from bench.suite.rig import SEED, Figures, Rig, await_idle, say
from bench.suite.tables import number, table
from tests.harness.history import History, Web, ago, command, fleet_log, json_lines, moment, status
from tests.harness.server import Server, Stationdb

CALLS = 150_000
STATIONS = [f"CS-{place:06}" for place in range(100)]
TABLES = ("commands", "command_ids")

PAGE_ROWS = 50
DEEP_PAGE = 1000
COUNT_CAP = 10_000
ROUNDS = 50
LISTED_STATIONS = 10_000
LIST_ROUNDS = 9
FIRST_PAGE = f"api/history?station=deep&to={moment(80 * 86400)}"


def time_import(history: History, log: Path) -> float:
    started = time.monotonic()
    history.run("import", log)
    return time.monotonic() - started


def time_copy(rig: Rig, source: Server, target: Server, name: str) -> float:
    ends = [f"--from={source.host}:{source.port}", f"--to={target.host}:{target.port}"]
    words = [str(rig.binary), "copy", name, *ends]
    started = time.monotonic()
    subprocess.run(words, cwd=target.folder, stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - started


def measure_fleet(rig: Rig, server: Stationdb) -> Figures:
    calls = rig.rows(CALLS)
    text = json_lines(fleet_log(calls, STATIONS, seed=SEED))
    log = server.folder / "log.jsonl"
    log.write_text(text)

    frames = text.count("\n")
    frames_per_second = frames / time_import(History(rig.binary, server), log)
    say(f"import: {frames_per_second:,.0f} frames/s")

    server.compact()
    with rig.stationdb() as target:
        copy_seconds = time_copy(rig, server, target, "ocpp.commands")
    return {
        "frames": frames,
        "log_bytes_per_call": len(text) / calls,
        "frames_per_second": frames_per_second,
        "bytes_per_call": {name: server.table_bytes(f"ocpp.{name}") / calls for name in TABLES},
        "copied_rows_per_second": calls / copy_seconds,
    }


def time_page(web: Web, cursor: str, count_cap: int) -> float:
    started = time.monotonic()
    _, page = web.ask(f"{FIRST_PAGE}&cursor={cursor}&count_cap={count_cap}")
    milliseconds = (time.monotonic() - started) * 1000

    # A page that ran out of rows to count would be cheap for the wrong reason.
    if len(page["commands"]) != PAGE_ROWS or page["count"]["kind"] != "more_than":
        raise ValueError(f"a timed page fell short: {page['count']}")
    return milliseconds


def measure_pages(rig: Rig, server: Stationdb) -> Figures:
    deep_page, count_cap = rig.rows(DEEP_PAGE), rig.rows(COUNT_CAP)
    history = History(rig.binary, server)
    history.load(fleet_log(deep_page * PAGE_ROWS + count_cap, ["deep"], seed=SEED))
    server.compact()
    await_idle(server, 0 if rig.is_quick else 2)

    with history.serve() as web:
        cursor = ""
        for _ in range(deep_page - 1):
            cursor = web.ask(f"{FIRST_PAGE}&cursor={cursor}&count_cap=0")[1]["next_cursor"]

        # The two take turns, so that a busy moment of the machine is charged to both.
        medians = {}
        for cap in 0, count_cap:
            rounds = [
                [time_page(web, start, cap) for start in ("", cursor)]
                for _ in range(rig.rows(ROUNDS))
            ]
            medians[str(cap)] = [median(times) for times in zip(*rounds, strict=True)]
    return {"deep_page": deep_page, "milliseconds_by_cap": medians}


def measure_station_list(rig: Rig, server: Stationdb) -> Figures:
    """Each station has two connectors, and one in ten had a fault and an error."""
    count = rig.rows(LISTED_STATIONS)
    log = []
    for place in range(count):
        name, seconds = f"CS-{place:06}", ago(place)
        state, code = ("Faulted", "GroundFailure") if place % 10 == 0 else ("Charging", "NoError")
        log += status(name, seconds, 1, "Available") + status(name, seconds + 1, 2, state, code)
        log += command(name, seconds + 2, "Reset", {}, "InternalError") if place % 10 == 0 else []
    history = History(rig.binary, server)
    history.load(log)
    server.compact()

    def time_list(*flags: object) -> float:
        started = time.monotonic()
        output = history.run("stations", *flags).stdout
        milliseconds = (time.monotonic() - started) * 1000
        if output.count("CS-") != count:
            raise ValueError("a timed list fell short")
        return milliseconds

    times = {
        name: median(time_list(*flags) for _ in range(LIST_ROUNDS))
        for name, flags in (("as text", []), ("as JSON", ["--json"]))
    }
    return {"listed_stations": count, "list_milliseconds": times}


def run(rig: Rig) -> Figures:
    with rig.stationdb() as server:
        fleet = measure_fleet(rig, server)
    with rig.stationdb() as server:
        fleet |= measure_station_list(rig, server)
    with rig.stationdb() as server:
        return fleet | measure_pages(rig, server)


def tabulate(results: Figures) -> dict[str, str]:
    fleet = {
        "frames in the log": results["frames"],
        "import, frames/s": results["frames_per_second"],
        "the log, bytes per command": results["log_bytes_per_call"],
        **{
            f"`{name}` on disk, bytes per command": size
            for name, size in results["bytes_per_call"].items()
        },
        "`stationdb copy` of `commands`, rows/s": results["copied_rows_per_second"],
        **{
            f"`ocpp stations` of {results['listed_stations']:,} {name}, ms": milliseconds
            for name, milliseconds in results.get("list_milliseconds", {}).items()
        },
    }
    pages = [
        [f"counting to {int(cap):,}" if int(cap) else "without a count", *map(number, times)]
        for cap, times in results["milliseconds_by_cap"].items()
    ]
    return {
        "history": table(["", ""], [[name, number(value)] for name, value in fleet.items()]),
        "history-pages": table(["", "page 1, ms", f"page {results['deep_page']:,}, ms"], pages),
    }
