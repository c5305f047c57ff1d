"""Split and pipelined frames, and clients that are slow, greedy or gone. Memory is kept short."""

import random
import resource
import select
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from tests.harness.protocol import HEADER, Kind, Opcode, parse_result

MIB = 2**20
INSERT = "INSERT INTO k.t (p, v) VALUES (?, ?)"
SELECT = "SELECT v FROM k.t WHERE p = ?"


@pytest.fixture
def server(start_server, io):
    server = start_server("--io", io, "--memory", "16M")
    server.run(
        "CREATE KEYSPACE k WITH replication = {'class':'SimpleStrategy','replication_factor':1}",
        "CREATE TABLE k.t (p int PRIMARY KEY, v blob)",
    )
    return server


def value_of(key, length):
    return random.Random(key).randbytes(length)


def pipeline(connection, requests):
    """Sends while it receives, and returns the results in the order of the streams."""
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(connection.socket.sendall, b"".join(requests))
        replies = sorted((connection.receive() for _ in requests), key=lambda reply: reply.stream)
        sending.result()
    assert [reply.stream for reply in replies] == list(range(len(requests)))
    return [parse_result(reply) for reply in replies]


def write_and_read_back(server, keys, length):
    with server.connect() as connection:
        insert, select_one = connection.prepare(INSERT), connection.prepare(SELECT)
        values = [value_of(key, length) for key in keys]
        writes = [
            connection.request(insert, [key, values[n]], stream=n) for n, key in enumerate(keys)
        ]
        assert {result.kind for result in pipeline(connection, writes)} == {Kind.VOID}

        reads = [connection.request(select_one, [key], stream=n) for n, key in enumerate(keys)]
        assert [result.rows[0][0] for result in pipeline(connection, reads)] == values


def test_frames_may_be_split_anywhere(server):
    with server.connect() as connection, server.connect() as other:
        insert = connection.prepare(INSERT)
        for cut in range(1, len(connection.request(insert, [0, b"v"]))):
            data = connection.request(insert, [cut, b"v"])
            connection.socket.sendall(data[:cut])
            assert other.rows(SELECT, [cut]) == []
            connection.socket.sendall(data[cut:])
            assert parse_result(connection.receive()).kind == Kind.VOID
            assert other.rows(SELECT, [cut]) == [(b"v",)]


def test_more_pipelined_writes_than_memory_holds_all_succeed(server):
    write_and_read_back(server, range(6000), 4000)


def test_long_frames_on_many_connections_take_turns(server):
    lengths = [4 * MIB, 3 * MIB, 3 * MIB, MIB, MIB, MIB, 70_000, 70_000]
    with ThreadPoolExecutor(len(lengths)) as pool:
        list(pool.map(lambda key: write_and_read_back(server, [key], lengths[key]), range(8)))


def test_long_selects_on_many_connections_take_turns(server):
    write_and_read_back(server, [7], 10)
    text = f"SELECT p FROM k.t WHERE p IN ({','.join(map(str, range(15_000)))})"

    def ask(_):
        with server.connect() as connection:
            requests = [connection.request(text, stream=n) for n in range(2)]
            return [result.rows for result in pipeline(connection, requests)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [[[(7,)]] * 2] * 4


def test_a_client_that_stops_sending_is_still_answered(server):
    with server.connect() as connection:
        insert = connection.prepare(INSERT)
        writes = (connection.request(insert, [n, b"v"], stream=n) for n in range(100))
        connection.socket.sendall(b"".join(writes) + b"\4\0")
        connection.socket.shutdown(socket.SHUT_WR)
        assert sorted(connection.receive().stream for _ in range(100)) == list(range(100))
        with pytest.raises(ConnectionError):
            connection.receive()


def test_a_client_that_does_not_read_waits_alone_and_loses_nothing(server):
    write_and_read_back(server, [1], 100_000)
    with server.connect() as sleeper:
        select_one = sleeper.prepare(SELECT)
        reads = (sleeper.request(select_one, [1], stream=n) for n in range(400))
        sleeper.socket.sendall(b"".join(reads) + sleeper.request("TRUNCATE k.t", stream=400))

        # Had the server worked through the 40 MB of replies, the row would be gone.
        select.select([sleeper.socket], [], [])
        write_and_read_back(server, range(2, 200), 1000)
        with server.connect() as other:
            assert len(other.rows(SELECT, [1])) == 1

        assert sorted(sleeper.receive().stream for _ in range(401)) == list(range(401))


@pytest.mark.slow
def test_a_crowd_that_does_not_read_is_dropped_and_the_others_go_on(server):
    write_and_read_back(server, [1], MIB)
    with ExitStack() as stack:
        bystander = stack.enter_context(server.connect())
        select_one = bystander.prepare(SELECT)
        sleepers = [stack.enter_context(server.connect()) for _ in range(30)]
        for sleeper in sleepers:
            sleeper.socket.sendall(sleeper.request(select_one, [1]) * 100)

        while "stopped reading or sending" not in server.log.read_text():
            assert bystander.rows(select_one, [2]) == []
            time.sleep(0.1)
        write_and_read_back(server, range(2, 6), MIB)
        assert len(bystander.rows(select_one, [2])) == 1


def stall_in_long_frame(server, stack, sent_bytes=1000):
    """Sends up to that much of the frame, or as much as the sockets take."""
    connection = stack.enter_context(server.connect())
    connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, sent_bytes)
    connection.socket.send(HEADER.pack(4, 0, 0, Opcode.QUERY, 16 * MIB) + bytes(sent_bytes))
    return connection


def dropped(connections):
    return select.select([each.socket for each in connections], [], [], 0)[0]


def test_a_client_stalled_in_a_frame_stays_while_others_have_room(server):
    with ExitStack() as stack:
        staller = stall_in_long_frame(server, stack, 100_000)
        write_and_read_back(server, range(3), MIB)
        assert dropped([staller]) == []


def test_clients_that_only_begin_a_long_frame_hold_up_nobody(server):
    with ExitStack() as stack:
        stallers = [stall_in_long_frame(server, stack) for _ in range(30)]
        write_and_read_back(server, [9], 4 * MIB)
        assert dropped(stallers) == []


def test_clients_stalled_in_a_frame_are_dropped_only_as_far_as_another_needs(server):
    with ExitStack() as stack:
        stallers = [stall_in_long_frame(server, stack, 100_000) for _ in range(10)]
        write_and_read_back(server, [1], 60_000)
        with server.connect() as connection:
            connection.run(INSERT, [2, bytes(4 * MIB)])
            assert 1 <= len(dropped(stallers)) <= 3  # Each costs seconds.


def test_clients_may_vanish_at_any_stage(server):
    write_and_read_back(server, [1], 200_000)
    server.flush()
    reset_on_close = struct.pack("ii", 1, 0)
    for round_number in range(40):
        with ExitStack() as stack:
            stall_in_long_frame(server, stack, 100_000)
            connection = stack.enter_context(server.connect())
            requests = [
                connection.request(connection.prepare(INSERT), [2, b"v"]),
                connection.request(connection.prepare(SELECT), [1]),
                connection.request("SELECT count(*) FROM k.t"),
            ]
            connection.socket.sendall(b"".join(requests) * 10)
            if round_number % 2:
                connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, reset_on_close)
    write_and_read_back(server, [3], 4 * MIB)
    assert "stopped reading or sending" not in server.log.read_text()


def test_a_thousand_connections_are_served_at_once(server):
    with suppress(ValueError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    with ExitStack() as stack:
        connections = [stack.enter_context(server.connect()) for _ in range(1000)]
        insert = connections[0].prepare(INSERT)
        writes = [connections[0].request(insert, [n, value_of(n, 9000)]) for n in range(1000)]
        for part in slice(8000), slice(8000, None):
            for connection, write in zip(connections, writes, strict=True):
                connection.socket.sendall(write[part])
        assert {parse_result(each.receive()).kind for each in connections} == {Kind.VOID}
        assert connections[0].rows("SELECT count(*) FROM k.t") == [(1000,)]
