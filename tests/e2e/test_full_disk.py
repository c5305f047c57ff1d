"""A real file system that runs out of space: a tmpfs, in a mount namespace of the test's own."""

import os
import random
import subprocess
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from tests.harness.protocol import CqlError
from tests.harness.server import Stationdb, wait_until

pytestmark = pytest.mark.slow

VOLUME_BYTES = 200 * 1000 * 1000
ROW_BYTES = 100 * 1000
SCHEMA = (
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
    "CREATE TABLE k.t (p int, c int, v blob, PRIMARY KEY (p, c)) WITH default_time_to_live = 3600",
    "INSERT INTO k.t (p, c, v) VALUES (-1, -1, 0x01) USING TTL 0",
)


@pytest.fixture
def volume(tmp_path):
    """The mount lasts as long as the process that holds it, and is reached through that."""
    folder = tmp_path / "volume"
    folder.mkdir()
    script = f'mount -t tmpfs -o size={VOLUME_BYTES} tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this kernel or container denies a private mount")
        yield Path(f"/proc/{holder.pid}/root{folder}")


@pytest.fixture
def server(binary, tmp_path, volume, io):
    server = Stationdb(binary, tmp_path, "--io", io, "--memory", "64M", "--test-controls")
    server.data = volume / "data"
    with server:
        server.run(*SCHEMA)
        yield server


def value(number):
    return random.Random(number).randbytes(ROW_BYTES)


def write(connection, number):
    """False if the disk is full."""
    try:
        insert = "INSERT INTO k.t (p, c, v) VALUES (?, ?, ?)"
        connection.run(insert, (number % 10, number, value(number)))
    except CqlError as error:
        if "disk is full" not in error.message and "No space left" not in error.message:
            raise
        return False
    return True


def fill(server):
    """Returns how many rows were accepted."""
    with server.connect() as connection:
        return next(number for number in count() if not write(connection, number))


def check_rows(server, row_count):
    with server.connect() as connection:
        numbers = []
        for page in connection.pages("SELECT c, v FROM k.t"):
            assert all(data == value(number) for number, data in page.rows if number >= 0)
            numbers += (number for number, _ in page.rows)
    assert sorted(numbers) == list(range(-1, row_count))


def wait_for_writes(server):
    with server.connect() as connection:
        wait_until(lambda: write(connection, 0))


def test_a_full_volume_serves_reads_restarts_and_recovers_at_the_ttl(server):
    row_count = fill(server)
    assert row_count * ROW_BYTES > VOLUME_BYTES / 2
    assert "the disk is full" in server.log.read_text()
    check_rows(server, row_count)

    for kill in (True, False):
        server.restart(kill)
        check_rows(server, row_count)

    server.run("STATIONDB CLOCK ADVANCE 61m")
    wait_until(lambda: server.table_bytes() < ROW_BYTES)
    check_rows(server, 0)
    wait_for_writes(server)
    assert fill(server) * ROW_BYTES > VOLUME_BYTES / 2


def test_writes_resume_when_another_program_gives_the_space_back(server, volume):
    with suppress(OSError), (volume / "other").open("wb", buffering=0) as other:
        while True:
            other.write(bytes(1 << 20))
    row_count = fill(server)

    server.restart(kill=True)
    check_rows(server, row_count)
    (volume / "other").unlink()
    wait_for_writes(server)
    check_rows(server, max(row_count, 1))


def test_truncated_rows_make_way_before_the_volume_is_full(server):
    server.flags.remove("--test-controls")
    server.restart()
    kept = "SELECT id FROM system_views.stationdb_dropped"
    with server.connect() as connection:
        assert all(write(connection, number) for number in range(600))
        server.run("TRUNCATE k.t", "STATIONDB FLUSH")
        assert len(connection.rows(kept)) == 1

        free = os.statvfs(server.data)
        with (server.data.parent / "other").open("wb") as other:
            os.posix_fallocate(other.fileno(), 0, free.f_bavail * free.f_frsize - (32 << 20))
        wait_until(lambda: connection.rows(kept) == [])
    assert "the disk is full" not in server.log.read_text()


@pytest.mark.parametrize("statement", ["TRUNCATE k.t", "DROP TABLE k.t"])
def test_a_full_volume_can_be_emptied(server, statement):
    server.flags.remove("--test-controls")  # So that it would keep what is removed.
    server.restart()
    fill(server)
    server.run(statement)
    wait_until(lambda: server.table_bytes() < ROW_BYTES)
    server.run(SCHEMA[1].replace("TABLE", "TABLE IF NOT EXISTS"))
    wait_for_writes(server)
