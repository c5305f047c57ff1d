"""Servers for the tests. STATIONDB names the binary; `make test` passes the sanitized one."""

import ctypes
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from itertools import count
from pathlib import Path

import pytest

from tests.harness.server import PROJECT, SANITIZER_REPORT, Stationdb, example_statements

SYSCALL_IO_URING_SETUP = 425


@cache
def kernel_allows_io_uring():
    if "EMULATED" in os.environ:  # qemu-user lacks it.
        return False

    parameters = ctypes.create_string_buffer(120)
    descriptor = ctypes.CDLL(None).syscall(SYSCALL_IO_URING_SETUP, 1, parameters)
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


@pytest.fixture(scope="session")
def binary():
    return Path(os.environ.get("STATIONDB", PROJECT / "build/stationdb")).resolve()


@pytest.fixture(params=["uring", "epoll"])
def io(request):
    """Runs a test once on each back end."""
    if request.param == "uring" and not kernel_allows_io_uring():
        pytest.skip("this kernel or container denies io_uring")
    return request.param


@pytest.fixture
def start_server(binary, tmp_path):
    """start_server(*flags) gives a new server. It must stop cleanly at the end of the test."""
    numbers = count()
    with ExitStack() as servers:
        yield lambda *flags: servers.enter_context(
            Stationdb(binary, tmp_path / f"server{next(numbers)}", *flags)
        )


@pytest.fixture
def confined_server(binary, tmp_path):
    """confined_server(code, *flags) is a server whose process first runs that Python code."""

    def make(code, *flags):
        launcher = tmp_path / "launcher"
        launcher.write_text(
            f"#!{sys.executable}\nimport os, resource, sys\n{code}\n"
            f"os.execv({str(binary)!r}, sys.argv)\n"
        )
        launcher.chmod(0o700)
        return Stationdb(launcher, tmp_path / "confined", *flags)

    return make


@pytest.fixture
def server(start_server, io):
    return start_server("--io", io)


@pytest.fixture
def example_server(server):
    """A server with the tables of examples/schema.cql."""
    server.run(*example_statements())
    return server


@pytest.fixture
def stationdb(binary):
    """stationdb(*arguments, status=0) runs a subcommand to its end and checks how it exited."""

    def run(*arguments, status=0):
        command = [binary, *map(str, arguments)]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        assert not SANITIZER_REPORT.search(finished.stderr), finished.stderr
        assert finished.returncode == status, finished.stderr
        return finished

    return run
