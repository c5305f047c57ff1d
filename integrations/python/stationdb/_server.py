from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from datetime import datetime, timedelta
from importlib import metadata
from typing import IO

from stationdb import _control
from stationdb._control import StationdbError

StrPath = str | os.PathLike[str]
READY_LINE = re.compile(r" on \[?(\S+?)\]?:(\d+)")


def installed_binary() -> str:
    """Found without the PATH, which lacks it unless the virtual environment is activated."""
    [binary] = [file for file in metadata.files("stationdb") or [] if file.name == "stationdb"]
    if os.path.exists(binary.locate()):
        return str(binary.locate())

    # `pip install --target` moves it beside the package, after it has recorded the place.
    return os.path.join(os.path.dirname(os.path.dirname(__file__)), "bin", "stationdb")


def environment() -> dict[str, str]:
    """Variables that are meant for the application, or for a real server, must not reach ours."""
    others = ("STATIONDB_", "CASSANDRA_")
    return {name: value for name, value in os.environ.items() if not name.startswith(others)}


def duration_text(duration: timedelta | str) -> str:
    return duration if isinstance(duration, str) else f"{duration // timedelta(microseconds=1)}us"


class Stationdb:
    """A server on a free port that keeps its data in memory, and ends with this process.

    `init` names CQL files or folders of migrations, and `flags` are those of `stationdb serve`.
    As a context manager, it starts and stops.
    """

    def __init__(
        self,
        init: StrPath | Iterable[StrPath] = (),
        *,
        flags: Iterable[str] = (),
        binary: StrPath | None = None,
    ) -> None:
        paths = [init] if isinstance(init, str | os.PathLike) else init
        self._flags = [*(f"--init={os.fspath(path)}" for path in paths), *flags]
        self._binary = binary
        self._resources = ExitStack()
        self._address: tuple[str, int] | None = None
        self._log: IO[bytes] | None = None

    def __enter__(self) -> Stationdb:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Stationdb:
        """Returns once the server takes queries. Does nothing if it runs already."""
        if sys.platform != "linux":
            raise StationdbError(
                f"stationdb runs only on Linux, and this is {sys.platform}: use its container image"
            )

        if self._address is None:
            try:
                self._launch()
            except BaseException:
                self.stop()
                raise
        return self

    def _launch(self) -> None:
        command = [self._binary or installed_binary(), "serve", "--ephemeral", "--port=0"]
        self._log = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        process = subprocess.Popen(
            [*command, "--stop-with-stdin", *self._flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment(),
            start_new_session=True,  # After Ctrl-C it still serves the tests' cleaning up.
        )
        self._resources.enter_context(process)
        self._resources.callback(process.kill)

        assert process.stdout is not None
        ready = READY_LINE.search(process.stdout.readline().decode())
        if ready is None:
            raise StationdbError(f"stationdb did not start:\n{self.log()}")
        self._address = ready[1], int(ready[2])

    def stop(self) -> None:
        """Ends the server, and its data with it."""
        self._address = self._log = None
        self._resources.close()

    def _running_address(self) -> tuple[str, int]:
        if self._address is None:
            raise StationdbError("stationdb is not running")
        return self._address

    @property
    def host(self) -> str:
        return self._running_address()[0]

    @property
    def port(self) -> int:
        return self._running_address()[1]

    def log(self) -> str:
        """What the running server has logged."""
        if self._log is None:
            return ""
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def execute(self, statement: str) -> None:
        """Runs one statement on a connection of its own. To read rows, use a driver."""
        _control.execute(self.host, self.port, statement)

    def savepoint(self) -> None:
        """Remembers the rows, the schema, the clock and the faults."""
        self.execute("STATIONDB SAVEPOINT")

    def rollback(self) -> None:
        """Returns to the savepoint."""
        self.execute("STATIONDB ROLLBACK")

    def reset(self) -> None:
        """Empties every table, clears the faults, and puts the clock back."""
        self.execute("STATIONDB RESET")

    def advance_clock(self, duration: timedelta | str) -> None:
        """Text is a duration of CQL, such as "25h"."""
        self.execute(f"STATIONDB CLOCK ADVANCE {duration_text(duration)}")

    def set_clock(self, time: datetime) -> None:
        """A time without a zone is UTC, as it is for the driver."""
        zone = "Z" if time.utcoffset() is None else ""
        self.execute(f"STATIONDB CLOCK SET '{time.isoformat(timespec='milliseconds')}{zone}'")

    def freeze_clock(self) -> None:
        self.execute("STATIONDB CLOCK FREEZE")

    def resume_clock(self) -> None:
        self.execute("STATIONDB CLOCK RESUME")

    def fail(self, rule: str) -> None:
        """For example: fail("NEXT 1 WITH WRITE_TIMEOUT")."""
        self.execute(f"STATIONDB FAIL {rule}")

    def delay(self, rule: str) -> None:
        """For example: delay("ALL READS BY 300ms")."""
        self.execute(f"STATIONDB DELAY {rule}")

    def down_for(self, duration: timedelta | str) -> None:
        """Closes the drivers' connections, and takes no new ones for that long."""
        self.execute(f"STATIONDB DOWN FOR {duration_text(duration)}")

    def forget_prepared(self) -> None:
        self.execute("STATIONDB FORGET PREPARED")

    def clear_faults(self) -> None:
        self.execute("STATIONDB CLEAR FAULTS")
