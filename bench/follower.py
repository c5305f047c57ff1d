"""The figures of docs/backup.md: what a follower costs a server that takes a fixed load.

After `make`, run it as `python -m bench.follower [sensor|ocpp] [PAIRS] [SECONDS]`.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from tests.harness.backup import Backup, Follower
from tests.harness.server import PROJECT, Stationdb, folder_bytes

BINARY = PROJECT / "build/stationdb"
RATE = 50_000


def cpu_seconds(process: subprocess.Popen[bytes] | None) -> float:
    """Of all its threads, io_uring's workers too, by the process's own CPU-time clock."""
    assert process is not None
    return time.clock_gettime(~process.pid << 3 | 2)


def measure(folder: Path, workload: str, seconds: int, follows: bool) -> dict[str, float]:
    backup = Backup(BINARY, folder / "backup")
    with ExitStack() as running:
        server = running.enter_context(Stationdb(BINARY, folder / "server"))
        follower = Follower(backup, server.port)
        if follows:
            running.enter_context(follower)
            backup.await_present()

        load = ["--rate", RATE, "--duration", seconds, "--port", server.port, "--seed", 1]
        writes = json.loads(backup.run("bench", workload, *load, "--json").stdout)["writes"]
        figures = {name: float(writes[name]) for name in ("per_second", "p50_ms", "p99_ms")}
        if follows:
            figures["seconds behind"] = time.time() - backup.spans()[-1].end
            backup.await_present()
            figures["follower µs a write"] = 1e6 * cpu_seconds(follower.process) / writes["count"]
            figures["log bytes a write"] = folder_bytes(backup.path / "logs") / writes["count"]
        figures["server µs a write"] = 1e6 * cpu_seconds(server.process) / writes["count"]
    return figures


def main(workload: str = "sensor", pairs: str = "3", seconds: str = "8") -> None:
    runs: dict[bool, list[dict[str, float]]] = {False: [], True: []}
    for follows in [False, True] * int(pairs):
        with tempfile.TemporaryDirectory(dir=BINARY.parent) as folder:
            runs[follows].append(measure(Path(folder), workload, int(seconds), follows))

    for follows, figures in runs.items():
        print("With a follower" if follows else "Alone")
        for name in figures[0]:
            values = [each[name] for each in figures]
            print(f"  {name}: {median(values):.2f} ({min(values):.2f} to {max(values):.2f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
