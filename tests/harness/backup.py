"""A backup folder, and a follower that keeps it close behind a server."""

import ctypes
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Self

from tests.harness.server import SANITIZER_REPORT, Stationdb, end_process, wait_until

KEYSPACE = "CREATE KEYSPACE k WITH replication = {'class':'SimpleStrategy','replication_factor':1}"
STORED_TIME = slice(24, 32)
SPAN = re.compile(r"^(\d+) +(\d+) +(\S+Z) +(\S+Z)", re.MULTILINE)


def flip(path: Path, offset: int) -> None:
    """Damages the file in place, and so under each of its names."""
    contents = bytearray(path.read_bytes())
    contents[offset] ^= 0x10
    path.write_bytes(contents)


@dataclass
class Span:
    generation: int
    history: int
    start_text: str
    end_text: str

    @property
    def start(self) -> float:
        return datetime.fromisoformat(self.start_text).timestamp()

    @property
    def end(self) -> float:
        return datetime.fromisoformat(self.end_text).timestamp()


class Backup:
    """Among the flags of a restore, a float is a time."""

    def __init__(self, binary: Path, path: Path) -> None:
        self.binary = binary
        self.path = path
        self.targets = (path.with_name(f"restored{number}") for number in count())

    def run(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        words = [
            datetime.fromtimestamp(each, UTC).isoformat() if isinstance(each, float) else str(each)
            for each in arguments
        ]
        finished = subprocess.run(
            [self.binary, *words], capture_output=True, text=True, check=False
        )
        assert not SANITIZER_REPORT.search(finished.stderr), finished.stderr
        return finished

    def listing(self) -> str:
        """Empty until the folder holds a generation."""
        return self.run("backup", self.path, "--list").stdout

    def spans(self) -> list[Span]:
        found = SPAN.findall(self.listing())
        return [Span(int(number), int(history), *times) for number, history, *times in found]

    def await_present(self) -> None:
        now = time.time()

        def holds_it() -> bool:
            time.sleep(0.1)
            return any(span.end >= now for span in self.spans()[-1:])

        wait_until(holds_it)

    def age(self, days: int) -> None:
        """Makes each record say that it was stored that much earlier."""
        checksum = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
        checksum.argtypes, checksum.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
        for path in self.path.glob("generations/*.generation"):
            body = bytearray(path.read_bytes()[:-8])
            stored = int.from_bytes(body[STORED_TIME]) - days * 24 * 3600 * 10**6
            body[STORED_TIME] = stored.to_bytes(8)
            path.write_bytes(body + checksum(bytes(body), len(body)).to_bytes(8))

    def restore(self, *flags: object) -> Stationdb:
        """A server, not yet started, on the restored folder."""
        server = Stationdb(self.binary, next(self.targets))
        finished = self.run("restore", self.path, "--to", server.data, *flags)
        assert finished.returncode == 0, finished.stderr
        return server

    def refusal(self, *flags: object) -> str:
        target = next(self.targets)
        finished = self.run("restore", self.path, "--to", target, *flags)
        assert finished.returncode == 1, finished.stdout
        assert not list(target.glob("[!.]*"))
        return finished.stderr


class Follower:
    """As a context manager, it starts and stops. A sanitizer report or a crash is an error."""

    def __init__(self, backup: Backup, port: int, *flags: str) -> None:
        self.command = [str(backup.binary), "backup", str(backup.path), "--follow"]
        self.command += ["--port", str(port), *flags]
        self.log = backup.path.with_name("follower.log")
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stderr=log)

    def stop(self, sent: signal.Signals = signal.SIGTERM) -> None:
        process, self.process = self.process, None
        if process is None:
            return

        # One that is stopped at once has not yet caught the signal.
        assert end_process(process, sent) in (0, -sent), self.log.read_text()
        assert not SANITIZER_REPORT.search(self.log.read_text()), self.log.read_text()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)
