"""The engine under a low limit on open files."""

import resource
from concurrent.futures import ThreadPoolExecutor

from tests.harness.server import wait_until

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
