"""The server under a low limit on open files."""

import re
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from tests.harness.server import ServerError, wait_until

KEYSPACE = "CREATE KEYSPACE k WITH replication = {'class':'SimpleStrategy','replication_factor':1}"


def set_limit(server, count):
    """Returns the limit before."""
    before, most = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (count, most))
    return before


def test_there_may_be_more_table_files_than_descriptors(start_server):
    limit = 40
    server = start_server()
    set_limit(server, limit)
    with server.connect() as connection:
        connection.run(KEYSPACE)
        for number in range(limit):
            connection.run(f"CREATE TABLE k.t{number} (p int PRIMARY KEY)")
            connection.run(f"INSERT INTO k.t{number} (p) VALUES ({number})")
        server.flush()
        for number in range(limit):
            assert connection.rows(f"SELECT p FROM k.t{number}") == [(number,)]
    server.run("TRUNCATE k.t0")


def test_the_manifest_waits_for_a_descriptor(start_server):
    server = start_server()
    with ThreadPoolExecutor() as pool, server.connect() as connection:
        connection.run(KEYSPACE)
        usual_limit = set_limit(server, 0)
        creation = pool.submit(connection.run, "CREATE TABLE k.t (p int PRIMARY KEY)")
        wait_until(lambda: "manifest.log: Too many open files" in server.log.read_text())
        set_limit(server, usual_limit)
        creation.result()

    server.run("INSERT INTO k.t (p) VALUES (1)")
    server.restart(kill=True)
    with server.connect() as connection:
        assert connection.rows("SELECT p FROM k.t") == [(1,)]


def test_accepting_resumes_after_the_descriptors_ran_out(server):
    set_limit(server, 40)
    with server.connect() as first, ExitStack() as stack:
        for _ in range(50):
            stack.enter_context(server.connect(start=False))
        while "Too many open files" not in server.log.read_text():
            assert first.rows("SELECT key FROM system.local") == [("local",)]
    server.run(KEYSPACE)


def limited_to(count, inherited=0):
    return (
        f"for _ in range({inherited}): os.set_inheritable(os.dup(0), True)\n"
        f"resource.setrlimit(resource.RLIMIT_NOFILE, ({inherited + 20}, {count}))"
    )


def use_a_table(connection, table):
    connection.run(f"CREATE TABLE {table} (p int PRIMARY KEY)")
    for number, upkeep in enumerate(["FLUSH", "COMPACT", "FLUSH"]):
        connection.run(f"INSERT INTO {table} (p) VALUES ({number})")
        connection.run(f"STATIONDB {upkeep}")
        assert connection.rows(f"SELECT count(*) FROM {table}") == [(number + 1,)]


@pytest.mark.parametrize(("spare", "inherited"), [(0, 0), (30, 40)])
def test_a_limit_is_refused_or_is_enough_with_every_connection_taken(
    confined_server, io, spare, inherited
):
    flags = "--io", io, "--http-port", "0"
    with pytest.raises(ServerError, match=r"raise it with `ulimit -n`") as refusal:
        confined_server(limited_to(inherited + 32, inherited), *flags).start()
    least = int(re.search(r"needs at least (\d+)", str(refusal.value))[1])
    with pytest.raises(
        ServerError, match=f"is {least - 1}, and this server needs at least {least}"
    ):
        confined_server(limited_to(least - 1, inherited), *flags).start()

    server = confined_server(limited_to(least + spare, inherited), *flags)
    with server, ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        for _ in range(40):
            stack.enter_context(socket.create_connection((server.host, server.http_port)))
        connections = []
        with suppress(ConnectionError):
            while True:
                connections.append(stack.enter_context(server.connect()))
        assert len(connections) >= 8 + spare // 2

        connections[0].run(KEYSPACE)
        tables = [f"k.t{number}" for number in range(len(connections))]
        list(pool.map(use_a_table, connections, tables))
    assert "raise `ulimit -n`" in server.log.read_text()
    assert "Too many open files" not in server.log.read_text()
