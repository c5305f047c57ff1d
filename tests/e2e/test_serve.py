"""The serve command as a process: its start, its surroundings and its end."""

import errno
import ipaddress
import os
import platform
import re
import signal
import socket
from contextlib import suppress
from pathlib import Path

import pytest

from tests.harness.protocol import Kind, parse_result
from tests.harness.server import ServerError, wait_until

SCHEMA = (
    "CREATE KEYSPACE k WITH replication = {'class':'SimpleStrategy','replication_factor':1}",
    "CREATE TABLE k.t (p int PRIMARY KEY)",
)

IO_URING_SETUP = 425
FSYNC = {"x86_64": 74, "aarch64": 82}.get(platform.machine())


def deny(call, code):
    """Python code after which that system call fails with that errno."""
    return f"""
import ctypes, struct
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, {call}), (6, 0, 0, 0x50000 + {code}), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
NO_NEW_PRIVILEGES, SECCOMP, FILTER = 38, 22, 2
assert prctl(NO_NEW_PRIVILEGES, word(1), word(0), word(0), word(0)) == 0
assert prctl(SECCOMP, word(FILTER), struct.pack("HP", len(rules), ctypes.addressof(code))) == 0
"""


DENY_IO_URING = deny(IO_URING_SETUP, errno.EPERM)  # As Docker's default profile does.


def expect_working(server):
    server.run(*SCHEMA, "INSERT INTO k.t (p) VALUES (1)")
    server.flush()
    with server.connect() as connection:
        assert connection.rows("SELECT * FROM k.t") == [(1,)]


def test_the_log_names_the_back_end(server, io):
    assert f"with {'io_uring' if io == 'uring' else 'epoll'} " in server.log.read_text()


@pytest.mark.skipif("EMULATED" in os.environ, reason="qemu-user answers that call itself")
def test_a_denied_io_uring_falls_back_unless_it_was_asked_for(confined_server):
    with confined_server(DENY_IO_URING) as server:
        expect_working(server)
    assert "using epoll instead" in server.log.read_text()

    with pytest.raises(ServerError, match="setting up io_uring: Operation not permitted"):
        confined_server(DENY_IO_URING, "--io", "uring").start()


@pytest.mark.skipif(FSYNC is None, reason="the number of fsync on this processor is not listed")
def test_a_file_system_that_cannot_sync_folders_gets_advice(confined_server):
    """Files are synced with fdatasync, so this is what VirtualBox's shared folders do."""
    for _ in "a new folder", "one that exists":
        with pytest.raises(ServerError, match=r"cannot sync a folder.*on a local disk.*\n$"):
            confined_server(deny(FSYNC, errno.EINVAL)).start()
    with confined_server(deny(FSYNC, errno.EINVAL), "--ephemeral") as server:
        expect_working(server)


def test_a_second_server_is_refused_the_folder_and_the_port(server, stationdb, tmp_path):
    second = stationdb("serve", "--data", server.data, "--port", 0, status=1)
    assert str(server.data) in second.stderr
    assert second.stdout == ""

    third = stationdb("serve", "--data", tmp_path / "other", "--port", server.port, status=1)
    assert f"127.0.0.1:{server.port} is already in use; choose another port" in third.stderr
    expect_working(server)


@pytest.mark.parametrize("kill", [False, True])
def test_the_port_is_free_as_soon_as_the_process_has_ended(server, kill):
    server.flags += ["--port", str(server.port)]
    for _ in range(5):
        with server.connect():
            server.restart(kill)
    expect_working(server)


def test_a_stop_answers_every_write_that_it_keeps(server):
    server.run(*SCHEMA)
    acknowledged = set()
    with server.connect() as idle, server.connect() as connection:
        insert = connection.prepare("INSERT INTO k.t (p) VALUES (?)")
        writes = (connection.request(insert, [n], stream=n) for n in range(1000))
        connection.socket.sendall(b"".join(writes))
        server.process.send_signal(signal.SIGINT)
        with suppress(ConnectionError):
            while reply := connection.receive():
                assert parse_result(reply).kind == Kind.VOID
                acknowledged.add((reply.stream,))
        with pytest.raises(ConnectionError):
            idle.receive()

    server.restart()
    with server.connect() as connection:
        assert set(connection.rows("SELECT p FROM k.t")) == acknowledged


def test_connections_past_the_limit_are_closed_until_one_leaves(start_server):
    server = start_server("--max-connections", "2")
    with server.connect() as first, server.connect():
        with pytest.raises(ConnectionError):
            server.connect()
        assert "as many as --max-connections allows" in server.log.read_text()

        first.socket.shutdown(socket.SHUT_WR)
        assert first.socket.recv(1) == b""
        server.run("SELECT key FROM system.local")


def test_a_silent_peer_is_probed_within_a_minute(start_server):
    def timer():
        """The kind of the kernel's timer at the server's end, and its hundredths of a second."""
        ends = f":{server.port:04X} 0100007F:{connection.socket.getsockname()[1]:04X} "
        found = re.search(ends + r"01 \S+ (..):(\S+)", Path("/proc/net/tcp").read_text())
        return (found[1], int(found[2], 16)) if found else (None, None)

    server = start_server()
    with server.connect() as connection:
        keep_alive = "02"
        wait_until(lambda: timer()[0] == keep_alive)
        assert timer()[1] <= 6000


def test_the_data_is_private_whatever_the_umask(confined_server):
    with confined_server("os.umask(0)") as server:
        expect_working(server)
        server.run("INSERT INTO k.t (p) VALUES (2)")
        server.kill()
    paths = [server.data, *server.data.rglob("*")]
    assert len(paths) > 4
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_drivers_are_told_the_address_they_dialled_unless_another_is_set(start_server):
    def advertised(server):
        with server.connect() as connection:
            [(host, port)] = connection.rows("SELECT rpc_address, rpc_port FROM system.local")
        return ipaddress.ip_address(host).compressed, port

    plain = start_server()
    assert advertised(plain) == ("127.0.0.1", plain.port)
    mapped = start_server("--advertise-address", "127.0.0.9", "--advertise-port", "19042")
    assert advertised(mapped) == ("127.0.0.9", 19042)
