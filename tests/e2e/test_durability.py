"""What was acknowledged survives kill -9, and what has expired leaves the disk."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.harness.protocol import parse_result
from tests.harness.server import wait_until

WRITERS = 4
IN_FLIGHT = 64
INSERT = "INSERT INTO bowls.devicedatatable (user_id, timestamp, data) VALUES (?, ?, ?)"


def reading(user, number):
    return f"{user}:{number};" * (1 + number % 40)


def write_until_cut_off(connection, user, acknowledged):
    insert = connection.prepare(INSERT)
    first = 0
    with connection, suppress(ConnectionError):
        while True:
            requests = (
                connection.request(insert, (user, number, reading(user, number)), stream=stream)
                for stream, number in enumerate(range(first, first + IN_FLIGHT))
            )
            connection.socket.sendall(b"".join(requests))
            for _ in range(IN_FLIGHT):
                frame = connection.receive()
                parse_result(frame)
                acknowledged.add(first + frame.stream)
            first += IN_FLIGHT


def kill_under_load(server, acknowledged, flushes):
    with ThreadPoolExecutor(WRITERS) as pool:
        writers = [
            pool.submit(write_until_cut_off, server.connect(), user, numbers)
            for user, numbers in acknowledged.items()
        ]

        def wait_for(count):
            wait_until(
                lambda: (
                    min(map(len, acknowledged.values())) >= count or any(w.done() for w in writers)
                )
            )

        try:
            wait_for(300)
            if flushes:
                server.flush()
            wait_for(600)
        finally:
            server.kill()

        for writer in writers:
            writer.result()


def test_every_acknowledged_row_survives_kills_under_load(example_server):
    server = example_server
    acknowledged = {}
    for round_number in range(3):
        users = {f"user-{round_number}-{writer}": set() for writer in range(WRITERS)}
        kill_under_load(server, users, flushes=round_number == 1)
        acknowledged |= users

        server.start()
        with server.connect() as connection:
            for user, numbers in acknowledged.items():
                select = "SELECT timestamp, data FROM bowls.devicedatatable WHERE user_id = ?"
                stored = dict(connection.rows(select, [user]))
                assert len(numbers) >= 600
                assert numbers - stored.keys() == set()
                assert stored == {number: reading(user, number) for number in stored}


def test_expired_files_leave_the_disk_without_traffic(example_server):
    server = example_server
    ttl_seconds, frame_bytes = 3, 200_000
    with server.connect() as connection:
        insert = "INSERT INTO ocpp.command_ids (message_id, station_id, command_id, method)"
        insert += f" VALUES (?, 'CS-1', now(), ?) USING TTL {ttl_seconds}"
        connection.run(INSERT, ("stays", 0, "for good"))
        connection.run(insert, ("m", random.Random(1).randbytes(frame_bytes).hex()))
    server.flush()
    assert server.table_bytes() > frame_bytes

    # Only the folder is watched: no request may prompt the server.
    wait_until(lambda: server.table_bytes() < frame_bytes / 4, ttl_seconds + 10)

    server.restart(kill=True)
    with server.connect() as connection:
        assert connection.rows("SELECT * FROM ocpp.command_ids") == []
        assert connection.rows("SELECT data FROM bowls.devicedatatable") == [("for good",)]


def test_the_first_answer_to_rival_schema_changes_survives_a_kill(example_server):
    for statement, count in (
        ("CREATE TABLE IF NOT EXISTS bowls.t (p int PRIMARY KEY)", 1),
        ("DROP TABLE IF EXISTS bowls.t", 0),
    ):
        with example_server.connect() as connection:
            connection.socket.sendall(connection.request(statement) * 2)
            parse_result(connection.receive())
            example_server.restart(kill=True)
        assert list(example_server.table_usage()).count("bowls.t") == count


@pytest.mark.parametrize(("kind", "condition"), [("counter", ""), ("int", "IF EXISTS")])
def test_updates_of_a_hot_row_share_syncs(start_server, kind, condition):
    server = start_server()
    in_flight, total = 100, 1000
    server.run(
        "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
        f"CREATE TABLE k.t (p int PRIMARY KEY, v {kind})",
        f"UPDATE k.t SET v = {'v + 0' if kind == 'counter' else '0'} WHERE p = 1",
    )
    with server.connect() as connection:
        update = connection.request(f"UPDATE k.t SET v = v + 1 WHERE p = 1 {condition}")
        for _ in range(total // in_flight):
            connection.socket.sendall(update * in_flight)
            for _ in range(in_flight):
                parse_result(connection.receive())
        [(sync_count,)] = connection.rows(
            "SELECT log_sync_count FROM system_views.stationdb_server"
        )
        assert sync_count <= total / 10

    server.restart(kill=True)
    with server.connect() as connection:
        assert connection.rows("SELECT v FROM k.t") == [(total,)]
