"""Who is kept out of a folder that is in use, also through another mount."""

import fcntl
import os
import shutil
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.harness.server import ServerError, Stationdb

KEYSPACE = "CREATE KEYSPACE k WITH replication = {'class':'SimpleStrategy','replication_factor':1}"


def take_flock(descriptor):
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def take_record_lock(descriptor):
    fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack("hhqqi", fcntl.F_WRLCK, 0, 0, 0, 0))


# Another mount may see any one of these alone. The first is all that release 0.1.0 takes.
LOCKS = [(".", take_flock), (".lock", take_record_lock), (".flock", take_flock)]


@contextmanager
def holding(path, take):
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        take(descriptor)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def mounted(folder, script):
    """Runs the script in `folder` with private mounts, and gives the folder as it sees it."""
    private = ["unshare", "--map-root-user", "--mount", "--pid", "--fork"]
    command = [*private, "sh", "-c", f"{script} && echo mounted && exec cat"]
    with subprocess.Popen(
        command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        if not holder.stdout.readline():
            pytest.skip("this kernel or container denies the mount")
        yield Path(f"/proc/{holder.pid}/root{folder}")


@pytest.mark.parametrize(("name", "take"), LOCKS)
def test_each_lock_keeps_out_in_both_directions(start_server, stationdb, name, take):
    server, other = start_server(), start_server("--ephemeral")
    with pytest.raises(BlockingIOError), holding(server.data / name, take):
        pass

    server.kill()
    with holding(server.data / name, take):
        for command in ["serve", "--port", 0], ["check"], ["check", "--salvage"]:
            assert "is in use" in stationdb(*command, "--data", server.data, status=1).stderr
        assert (
            "is using it" in stationdb("backup", server.data, "--port", other.port, status=1).stderr
        )
    server.start()


def test_a_copy_made_of_hard_links_is_a_folder_of_its_own(
    binary, start_server, stationdb, tmp_path
):
    source, older = start_server(), Stationdb(binary, tmp_path / "older")
    stationdb("backup", tmp_path / "backup", "--port", source.port)
    shutil.copytree(tmp_path / "backup", older.data, copy_function=os.link)
    with older:
        stationdb("backup", tmp_path / "backup", "--port", source.port)


def test_a_folder_named_by_mistake_gets_no_lock_files(start_server, stationdb, tmp_path):
    folder = tmp_path / "letters"
    folder.mkdir()
    (folder / "letter").touch()
    stationdb("backup", folder, "--port", start_server("--ephemeral").port, status=1)
    stationdb("check", "--data", folder, status=1)
    assert os.listdir(folder) == ["letter"]


@pytest.mark.parametrize("has_lock_files", [True, False])
def test_a_read_only_folder_can_be_checked(start_server, stationdb, has_lock_files):
    server = start_server()
    server.run(KEYSPACE, "CREATE TABLE k.t (p int PRIMARY KEY)", "INSERT INTO k.t (p) VALUES (1)")
    server.kill()
    for name, _ in [] if has_lock_files else LOCKS[1:]:
        (server.data / name).unlink()

    with mounted(server.folder, "mount --bind -o ro data data") as view:
        assert "1 groups in the log" in stationdb("check", "--data", view / "data").stdout
        assert (
            "Read-only" in stationdb("check", "--salvage", "--data", view / "data", status=1).stderr
        )


@pytest.mark.slow
def test_a_server_on_another_fuse_mount_is_refused(binary, tmp_path):
    bind = "bindfs --multithreaded --enable-lock-forwarding --no-allow-other real"
    with mounted(tmp_path, f"mkdir real a b && {bind} a && {bind} b") as view:
        first, second, beneath = (Stationdb(binary, view / name) for name in ("a", "b", "real"))
        with first:
            first.run(KEYSPACE)
            for rival in second, beneath:
                with pytest.raises(ServerError, match="is in use"), rival:
                    pass
        with second:
            second.run("USE k")
