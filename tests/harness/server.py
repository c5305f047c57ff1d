"""A CQL server in a process of ours, and stationdb as one."""

import os
import re
import select
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Self

from tests.harness.protocol import Connection

PROJECT = Path(__file__).resolve().parents[2]
PATIENCE_SECONDS = 120
SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")


class ServerError(Exception):
    pass


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"the condition did not come true in {seconds} seconds")
        time.sleep(0.01)


def end_process(process: subprocess.Popen[bytes], sent: signal.Signals) -> int:
    """Its exit status."""
    with process:
        process.send_signal(sent)
        try:
            return process.wait(PATIENCE_SECONDS)
        finally:
            process.kill()


def example_statements() -> list[str]:
    text = re.sub(r"--.*", "", (PROJECT / "examples/schema.cql").read_text())
    return [statement.strip() for statement in text.split(";") if statement.strip()]


def folder_bytes(folder: Path, leave_out: str = "") -> int:
    """The size of the files below a folder, less any subfolder named `leave_out`."""
    total = 0
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if name != leave_out]
        for name in names:
            with suppress(FileNotFoundError):  # The server may be removing it.
                total += Path(parent, name).stat().st_size
    return total


class Server(ABC):
    """Keeps its data and its log in `folder`. As a context manager, it starts and stops."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.data = folder / "data"
        self.log = folder / "server.log"
        self.host = "127.0.0.1"
        self.port = 0
        self.process: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def start(self) -> None:
        """Returns once the server takes queries."""

    @abstractmethod
    def flush(self) -> None: ...

    @abstractmethod
    def compact(self) -> None: ...

    @abstractmethod
    def table_bytes(self, table: str = "") -> int:
        """The files of one "keyspace.table", or everything on disk but the commit log."""

    @abstractmethod
    def _check_exit(self, status: int, sent: signal.Signals) -> None: ...

    def __enter__(self) -> Self:
        try:
            self.start()
        except KeyboardInterrupt:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def connect(self, version: int = 4, start: bool = True) -> Connection:
        return Connection(self.port, self.host, version, start)

    def run(self, *statements: str) -> None:
        with self.connect() as connection:
            for statement in statements:
                connection.run(statement)

    def stop(self) -> None:
        self._end(signal.SIGTERM)

    def kill(self) -> None:
        self._end(signal.SIGKILL)

    def restart(self, kill: bool = False) -> None:
        self._end(signal.SIGKILL if kill else signal.SIGTERM)
        self.start()

    def _end(self, sent: signal.Signals) -> None:
        process, self.process = self.process, None
        if process is None:
            return

        self._check_exit(end_process(process, sent), sent)

    def _failure(self, what: str) -> ServerError:
        return ServerError(f"{what}; its log ends:\n{self.log.read_text(errors='replace')[-8000:]}")


class Stationdb(Server):
    """Takes a free port at every start. A sanitizer report or an unclean exit is an error."""

    def __init__(self, binary: Path, folder: Path, *flags: str) -> None:
        super().__init__(folder)
        self.binary = binary
        self.flags = list(flags)

    def start(self) -> None:
        place = [] if "--ephemeral" in self.flags else ["--data", str(self.data)]
        command = [str(self.binary), "serve", *place, "--port", "0", *self.flags]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log)

        output = self.process.stdout
        assert output is not None
        line = output.readline() if select.select([output], [], [], PATIENCE_SECONDS)[0] else b""
        address = re.search(rb":(\d+)", line)
        if b"Startup complete" not in line or address is None:
            with suppress(ServerError):
                self.kill()
            raise self._failure(f"stationdb did not start, and printed {line!r}")
        self.port = int(address[1])

    def flush(self) -> None:
        self.run("STATIONDB FLUSH")

    def compact(self) -> None:
        self.run("STATIONDB COMPACT")

    @property
    def http_port(self) -> int:
        """The one that `--http-port` took at the latest start."""
        return int(re.findall(r"http://\S+:(\d+)/metrics", self.log.read_text())[-1])

    def get(self, path: str) -> tuple[int, str]:
        """The HTTP status and text of a page."""
        with closing(HTTPConnection(self.host, self.http_port, PATIENCE_SECONDS)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def table_usage(self) -> dict[str, dict[str, Any]]:
        """The server's own account of each "keyspace.table"."""
        with self.connect() as connection:
            records = connection.run("SELECT * FROM system_views.stationdb_tables").records
        return {f"{record['keyspace_name']}.{record['table_name']}": record for record in records}

    def table_bytes(self, table: str = "") -> int:
        if table:
            return int(self.table_usage()[table]["file_bytes"])
        return folder_bytes(self.data, leave_out="wal")

    def _check_exit(self, status: int, sent: signal.Signals) -> None:
        if status != (0 if sent == signal.SIGTERM else -sent):
            raise self._failure(f"stationdb ended with status {status} when sent {sent.name}")
        if SANITIZER_REPORT.search(self.log.read_text(errors="replace")):
            raise self._failure("a sanitizer complained about stationdb")
