"""What every section needs: the programs, scratch folders, and ways to look at a server."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from tests.harness.protocol import Connection, Opcode, parse_result
from tests.harness.server import Server, Stationdb

Figures = dict[str, Any]

SEED = 1
QUICK_DIVISOR = 50


@dataclass(frozen=True)
class Rig:
    build: Path
    is_quick: bool
    includes_tuned: bool

    @property
    def binary(self) -> Path:
        return self.build / "stationdb"

    def rows(self, full_count: int) -> int:
        return full_count // QUICK_DIVISOR if self.is_quick else full_count

    def seconds(self, full_seconds: int) -> int:
        return 1 if self.is_quick else full_seconds

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Beside the build, since /tmp may be memory, where a sync costs nothing."""
        with tempfile.TemporaryDirectory(prefix="bench-", dir=self.build) as folder:
            yield Path(folder)
        os.sync()  # Or the next measurement would pay for this one's writes.

    @contextmanager
    def stationdb(self, *flags: str) -> Iterator[Stationdb]:
        with self.scratch() as folder, Stationdb(self.binary, folder, *flags) as server:
            yield server

    def start_load(self, server: Server, workload: str, **flags: object) -> "Load":
        return Load([self.binary, "bench", workload], port=server.port, **flags)

    def load(self, server: Server, workload: str, **flags: object) -> Figures:
        return self.start_load(server, workload, **flags).result()


class Load:
    """A running load driver. Keyword arguments are its flags."""

    def __init__(self, command: list[str | Path], **flags: object) -> None:
        options = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        self.command = [*map(str, command), *options, "--json"]
        self.process = subprocess.Popen(self.command, stdout=subprocess.PIPE, text=True)

    def is_running(self) -> bool:
        return self.process.poll() is None

    def result(self) -> Figures:
        output, _ = self.process.communicate()
        if self.process.returncode != 0:
            raise subprocess.CalledProcessError(self.process.returncode, self.command)

        figures: Figures = json.loads(output)
        side = figures["writes"] if figures["writes"]["count"] else figures["reads"]
        say(f"{figures['workload']}: {side['per_second']:,.0f}/s, p99 {side['p99_ms']} ms", depth=2)
        return {
            name: value
            for name, value in figures.items()
            if name not in ("writes", "reads") or value["count"]
        }


def pipeline(connection: Connection, requests: Iterable[bytes], in_flight: int = 100) -> None:
    """Sends the requests in rounds, and raises if one fails."""
    rest = iter(requests)
    while sent := list(islice(rest, in_flight)):
        connection.socket.sendall(b"".join(sent))
        for reply in [connection.receive() for _ in sent]:
            if reply.opcode != Opcode.RESULT:
                parse_result(reply)


def say(text: str, depth: int = 1) -> None:
    print(time.strftime("%H:%M:%S"), "  " * depth + text, flush=True)


def _process_file(server: Server, name: str) -> str:
    assert server.process is not None
    return Path(f"/proc/{server.process.pid}/{name}").read_text()


def memory_bytes(server: Server, field: str) -> int:
    """VmRSS is what is resident now, and VmHWM the most that ever was."""
    match = re.search(rf"{field}:\s*(\d+) kB", _process_file(server, "status"))
    assert match is not None
    return int(match[1]) * 1024


def cpu_seconds(server: Server) -> float:
    """By the clock that clock_getcpuclockid would name. It lags while a thread is running."""
    assert server.process is not None
    return time.clock_gettime(~server.process.pid << 3 | 2)


def written_bytes(server: Server) -> int:
    """What it has passed to write calls, which leaves out its sockets and an io_uring's log."""
    return int(re.findall(r"wchar: (\d+)", _process_file(server, "io"))[0])


def await_idle(server: Server, most_seconds: float) -> None:
    """Lets a compiler or a compaction finish, so that it is not charged to what comes next."""
    step_seconds, idle_share = 0.25, 0.2
    deadline = time.monotonic() + most_seconds
    while time.monotonic() < deadline:
        before = cpu_seconds(server)
        time.sleep(step_seconds)
        if cpu_seconds(server) - before < step_seconds * idle_share:
            return


def restart_milliseconds(server: Server) -> float:
    """From the launch, after a clean stop, to the first answer."""
    server.stop()
    started = time.monotonic()
    server.start()
    server.run("SELECT * FROM system.local")
    return (time.monotonic() - started) * 1000
