"""What `make dist` made, and the means to run it apart from this machine's files and network."""

import ctypes
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.harness.server import PROJECT

DIST = PROJECT / os.environ.get("DIST", "dist")
VERSION = re.findall(r'"(.*)"', (PROJECT / "base/version.h").read_text())[0]
CPUS = ["x86_64", "aarch64"]
NATIVE = platform.machine()
CLONE_NEWNET = 0x40000000


def artefact(ending: str) -> Path:
    """`ending` is a pattern for what follows the version."""
    [path] = DIST.glob(f"stationdb-{VERSION}{ending}")
    return path


def run(*command: object, status: int = 0, **options: Any) -> str:
    """Returns both outputs."""
    finished = subprocess.run(
        [str(word) for word in command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
        **options,
    )
    assert finished.returncode == status, finished.stdout
    return str(finished.stdout)


def emulator_in(root: Path, cpu: str) -> list[str]:
    """The words that go before a program of that CPU, inside `root`."""
    if cpu == NATIVE:
        return []
    shutil.copy(f"/usr/bin/qemu-{cpu}-static", root / "qemu")
    return ["/qemu"]


@contextmanager
def own_network() -> Iterator[None]:
    """Gives this thread, and all that it starts, a network with only a loopback of its own."""
    library = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as usual:
        if library.unshare(CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), "making a network namespace, which needs root")
        try:
            run("busybox", "ip", "link", "set", "lo", "up")
            yield
        finally:
            library.setns(usual.fileno(), CLONE_NEWNET)


@contextmanager
def started(*command: object, until: str, **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Waits for a line of either output that has the text `until`."""
    words = [str(word) for word in command]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    ) as process:
        try:
            assert process.stdout is not None
            seen = ""
            while until not in seen:
                line = process.stdout.readline()
                assert line, seen
                seen += line
            yield process
        finally:
            process.kill()
