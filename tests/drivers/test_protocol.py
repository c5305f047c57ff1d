"""The protocol's versions and options, as read by Python's driver rather than by our own client."""

import random
from contextlib import ExitStack
from datetime import date
from decimal import Decimal
from uuid import UUID

import pytest
from cassandra.cluster import Cluster, NoHostAvailable
from cassandra.metadata import Murmur3Token
from cassandra.query import UNSET_VALUE, BatchStatement, BatchType, SimpleStatement

from tests.harness.server import wait_until

FRAMINGS = [
    *((version, compression) for version in (3, 4) for compression in (False, "lz4", "snappy")),
    *((5, compression) for compression in (False, "lz4")),
]
every_version = pytest.mark.parametrize("version", [3, 4, 5])
from_v4_on = pytest.mark.parametrize("version", [4, 5])


@pytest.fixture
def connect(server, keyspace):
    """connect(version, **settings) gives a session whose keyspace has the table `frames`."""
    server.run(f"CREATE TABLE {keyspace}.frames (p int, c int, image blob, PRIMARY KEY (p, c))")
    with ExitStack() as clusters:

        def new_session(version, **settings):
            cluster = Cluster([server.host], server.port, protocol_version=version, **settings)
            return clusters.enter_context(cluster).connect(keyspace)

        yield new_session


@pytest.mark.parametrize(("version", "compression"), FRAMINGS)
def test_values_of_any_size_survive_each_framing(connect, version, compression):
    session = connect(version, compression=compression)
    [connection] = session.cluster.control_connection.get_connections()
    assert (connection.compressor is not None) == bool(compression)

    # On both sides of the 128 KiB that a v5 segment holds; noise does not shrink, and zeros do.
    sizes = [0, 1, 1000, 2**17 - 60, 2**17, 2**20]
    images = [make(size) for size in sizes for make in (random.Random(1).randbytes, bytes)]
    insert = session.prepare("INSERT INTO frames (p, c, image) VALUES (0, ?, ?)")
    for write in [session.execute_async(insert, row) for row in enumerate(images)]:
        write.result()

    for page_size in (1, 5000):
        select = SimpleStatement("SELECT image FROM frames WHERE p = 0", fetch_size=page_size)
        assert [row.image for row in session.execute(select)] == images


@every_version
def test_a_warning_arrives_from_v4_on(connect, version):
    answer = connect(version).execute("SELECT count(*) FROM frames")
    assert answer.one().count == 0
    expected = None if version == 3 else ["Aggregation query used without partition key"]
    assert answer.response_future.warnings == expected


@from_v4_on
def test_each_kind_of_request_may_carry_a_custom_payload(connect, version):
    session = connect(version)
    payload = {"tenant": b"north", "empty": b""}
    insert = session.prepare("INSERT INTO frames (p, c) VALUES (0, ?)", custom_payload=payload)
    session.execute(insert, [1], custom_payload=payload)
    session.execute(BatchStatement(BatchType.UNLOGGED).add(insert, [2]), custom_payload=payload)

    answer = session.execute("SELECT c FROM frames", custom_payload=payload)
    assert [row.c for row in answer] == [1, 2]
    assert answer.response_future.custom_payload is None


@from_v4_on
def test_an_unset_value_leaves_its_column_alone(connect, version):
    session = connect(version)
    insert = session.prepare("INSERT INTO frames (p, c, image) VALUES (0, 0, ?)")
    session.execute(insert, [b"kept"])
    session.execute(insert, [UNSET_VALUE])
    assert session.execute("SELECT image FROM frames").one().image == b"kept"


@every_version
def test_a_trace_names_its_statement(connect, version):
    session = connect(version)
    text = "SELECT * FROM frames WHERE p = 1"
    for statement, request in (
        (text, "Execute CQL3 query"),
        (session.prepare(text), "Execute CQL3 prepared query"),
    ):
        trace = session.execute(statement, trace=True).get_query_trace(max_wait_sec=60)
        assert (trace.request_type, trace.parameters["query"]) == (request, text)
        assert trace.events


@every_version
def test_a_statement_is_prepared_again_after_a_restart(server, connect, version):
    # The driver would otherwise prepare all its statements as soon as the server is back.
    session = connect(version, reprepare_on_up=False)
    insert = session.prepare("INSERT INTO frames (p, c) VALUES (0, ?)")
    delete = session.prepare("DELETE FROM frames WHERE p = 0 AND c = ?")
    session.execute(insert, [1])

    def is_back():
        try:
            return session.execute("SELECT key FROM system.local")
        except NoHostAvailable:
            return False

    server.restart()
    wait_until(is_back)
    session.execute(insert, [2])
    session.execute(BatchStatement().add(insert, [3]).add(delete, [2]))
    assert [row.c for row in session.execute("SELECT c FROM frames")] == [1, 3]


@every_version
def test_a_prepared_statement_follows_its_table(connect, version):
    session = connect(version)
    insert = session.prepare("INSERT INTO frames (p, c) VALUES (0, ?)")
    select = session.prepare("SELECT * FROM frames WHERE p = 0")
    session.execute(insert, [1])
    assert session.execute(select).all() == [(0, 1, None)]

    session.execute("ALTER TABLE frames ADD bay int")
    session.execute("UPDATE frames SET bay = 4 WHERE p = 0 AND c = 1")
    assert session.execute(select).all() == [(0, 1, 4, None)]

    session.execute("DROP TABLE frames")
    session.execute("CREATE TABLE frames (p int, c int, PRIMARY KEY (p, c))")
    session.execute(insert, [2])
    assert session.execute(select).all() == [(0, 2)]


@every_version
def test_another_client_hears_of_schema_changes(server, keyspace, connect, version):
    metadata = connect(version, schema_event_refresh_window=0).cluster.metadata
    server.run(f"CREATE TYPE {keyspace}.place (bay int)", f"DROP TABLE {keyspace}.frames")
    wait_until(lambda: "place" in metadata.keyspaces[keyspace].user_types)
    wait_until(lambda: "frames" not in metadata.keyspaces[keyspace].tables)


KEYS = {
    # Cassandra's Murmur3 differs from the usual one on the high bytes of a last, short block.
    "a blob, PRIMARY KEY (a)": [(random.Random(size).randbytes(size),) for size in range(1, 50)],
    "a text, PRIMARY KEY (a)": [("CS-1",), ("público",), ("ü" * 1000,)],
    "a decimal, PRIMARY KEY (a)": [(Decimal("-1.50"),), (Decimal(2**70),)],
    "a text, b date, PRIMARY KEY ((a, b))": [("CS-1", date(2025, 3, 1)), ("", date(1969, 1, 1))],
    "a bigint, b uuid, PRIMARY KEY ((a, b))": [(-1, UUID(int=2**127 + 1))],
}


def test_the_driver_computes_the_same_tokens(connect):
    session = connect(5)
    for number, (definition, keys) in enumerate(KEYS.items()):
        names, markers = ("a", "?") if len(keys[0]) == 1 else ("a, b", "?, ?")
        session.execute(f"CREATE TABLE keys{number} ({definition})")
        insert = session.prepare(f"INSERT INTO keys{number} ({names}) VALUES ({markers})")
        for key in keys:
            session.execute(insert, key)

        routed = [(Murmur3Token.from_key(insert.bind(key).routing_key).value, *key) for key in keys]
        stored = session.execute(f"SELECT token({names}), {names} FROM keys{number}")
        assert stored.all() == sorted(routed)


def test_the_token_map_has_sixteen_ranges_that_hold_every_row_once(connect):
    session = connect(5)
    session.execute("CREATE TABLE spread (k int PRIMARY KEY)")
    for key in range(200):
        session.execute("INSERT INTO spread (k) VALUES (%s)", [key])

    ring = [token.value for token in session.cluster.metadata.token_map.ring]
    assert len(ring) == 16
    scan = session.prepare("SELECT k FROM spread WHERE token(k) > ? AND token(k) <= ?")
    ranges = zip([-(2**63), *ring], [*ring, 2**63 - 1], strict=True)
    keys = [row.k for bounds in ranges for row in session.execute(scan, bounds)]
    assert sorted(keys) == list(range(200))
