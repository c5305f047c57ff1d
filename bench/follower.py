"""The figures of docs/backup.md: what a follower costs a server that takes a fixed load.

After `make`, run it as `python -m bench.follower [sensor|ocpp] [ROUNDS] [SECONDS]`.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from tests.harness.backup import KEYSPACE, Backup, Follower
from tests.harness.server import PROJECT, Stationdb, folder_bytes

BINARY = PROJECT / "build/stationdb"
RATE = 50_000


def cpu_seconds(process: subprocess.Popen[bytes] | None) -> float:
    """Of all its threads, io_uring's workers too, by the process's own CPU-time clock."""
    assert process is not None
    return time.clock_gettime(~process.pid << 3 | 2)


def put_load(backup: Backup, server: Stationdb, workload: str, seconds: int) -> Any:
    load = ["--rate", RATE, "--duration", seconds, "--port", server.port, "--seed", 1]
    return json.loads(backup.run("bench", workload, *load, "--json").stdout)["writes"]


def measure(folder: Path, workload: str, seconds: int, follows: bool) -> dict[str, float]:
    backup = Backup(BINARY, folder / "backup")
    with ExitStack() as running:
        server = running.enter_context(Stationdb(BINARY, folder / "server"))
        follower = Follower(backup, server.port)
        if follows:
            running.enter_context(follower)
            backup.await_present()

        writes = put_load(backup, server, workload, seconds)
        figures = {name: float(writes[name]) for name in ("per_second", "p50_ms", "p99_ms")}
        if follows:
            figures["seconds behind"] = time.time() - backup.spans()[-1].end
            backup.await_present()
            figures["follower µs a write"] = 1e6 * cpu_seconds(follower.process) / writes["count"]
            figures["log bytes a write"] = folder_bytes(backup.path / "logs") / writes["count"]
        figures["server µs a write"] = 1e6 * cpu_seconds(server.process) / writes["count"]
    return figures


def measure_handover(folder: Path, workload: str, seconds: int) -> dict[str, float]:
    """The follower fetches the log afterwards, so the server's time for that is seen alone.

    Its time for the writes varies with the size of their groups, by more than a follower adds.
    """
    backup = Backup(BINARY, folder / "backup")
    with Stationdb(BINARY, folder / "server") as server, Follower(backup, server.port) as follower:
        backup.await_present()
        server.run(
            KEYSPACE, "CREATE TABLE k.t (n int PRIMARY KEY)", "INSERT INTO k.t (n) VALUES (1)"
        )
        backup.await_present()
        follower.stop()
        put_load(backup, server, workload, seconds)
        load_seconds = cpu_seconds(server.process)
        server.compact()

        before_seconds = cpu_seconds(server.process)
        follower.start()
        backup.await_present()
        assert len(backup.spans()) == 1, "the server did not keep that much of its log"
        handover_seconds = cpu_seconds(server.process) - before_seconds
    return {"% of the server's time for the writes": 100 * handover_seconds / load_seconds}


def main(workload: str = "sensor", rounds: str = "3", seconds: str = "4") -> None:
    kinds: dict[str, Callable[[Path, str, int], dict[str, float]]] = {
        "Alone": partial(measure, follows=False),
        "With a follower": partial(measure, follows=True),
        "Handing over the log": measure_handover,
    }
    runs: dict[str, list[dict[str, float]]] = {title: [] for title in kinds}
    for title in [*kinds] * int(rounds):
        with tempfile.TemporaryDirectory(dir=BINARY.parent) as folder:
            runs[title].append(kinds[title](Path(folder), workload, int(seconds)))

    for title, figures in runs.items():
        print(title)
        for name in figures[0]:
            values = [each[name] for each in figures]
            print(f"  {name}: {median(values):.2f} ({min(values):.2f} to {max(values):.2f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
