"""Python's driver meets injected faults, and its retry policies do what they would in a cluster."""

import pytest
from cassandra import ConsistencyLevel, ReadTimeout, Unavailable, WriteTimeout, WriteType
from cassandra.cluster import Cluster, NoHostAvailable
from cassandra.policies import ConstantReconnectionPolicy, FallthroughRetryPolicy, RetryPolicy
from cassandra.query import SimpleStatement

from tests.harness.server import Stationdb, wait_until

INSERT = "INSERT INTO t (p) VALUES (1)"
SELECT = "SELECT p FROM t WHERE p = 1"
COUNT = "UPDATE c SET n = n + 1 WHERE p = 1"


@pytest.fixture(scope="module")
def shared_session(binary, tmp_path_factory):
    with Stationdb(binary, tmp_path_factory.mktemp("retries"), "--ephemeral") as server:
        server.run(
            "CREATE KEYSPACE k WITH replication ="
            " {'class': 'SimpleStrategy', 'replication_factor': 3}",
            "CREATE TABLE k.t (p int PRIMARY KEY)",
            "CREATE TABLE k.c (p int PRIMARY KEY, n counter)",
        )
        with Cluster([server.host], port=server.port, protocol_version=5) as cluster:
            yield cluster.connect("k")


@pytest.fixture
def session(shared_session):
    shared_session.execute("STATIONDB RESET")
    return shared_session


def at_quorum(text, policy=None):
    return SimpleStatement(text, retry_policy=policy, consistency_level=ConsistencyLevel.QUORUM)


def attempts(session):
    rows = session.execute("SELECT consistency, outcome FROM system_views.stationdb_statements")
    return [f"{row.consistency} {row.outcome}" for row in rows]


def test_the_default_policy_retries_a_read_that_only_lacked_its_data(session):
    session.execute("STATIONDB FAIL NEXT 1 WITH READ_TIMEOUT AND received = 2")
    session.execute(at_quorum(SELECT))
    assert attempts(session) == ["QUORUM read_timeout", "QUORUM ok"]


@pytest.mark.parametrize(
    ("options", "received"), [("", 1), ("AND received = 2 AND data_present = true", 2)]
)
def test_the_default_policy_gives_up_on_other_read_timeouts(session, options, received):
    session.execute(f"STATIONDB FAIL NEXT 1 WITH READ_TIMEOUT {options}")
    with pytest.raises(ReadTimeout) as raised:
        session.execute(at_quorum(SELECT))
    assert (raised.value.required_responses, raised.value.received_responses) == (2, received)
    assert attempts(session) == ["QUORUM read_timeout"]


def test_the_default_policy_retries_a_timeout_of_the_batch_log_once(session):
    session.execute("STATIONDB FAIL ALL WITH WRITE_TIMEOUT AND write_type = 'BATCH_LOG'")
    with pytest.raises(WriteTimeout):
        session.execute(at_quorum(f"BEGIN BATCH {INSERT} APPLY BATCH"))
    assert attempts(session) == ["QUORUM write_timeout"] * 2


@pytest.mark.parametrize(
    ("text", "write_type", "consistency"),
    [
        (INSERT, WriteType.SIMPLE, ConsistencyLevel.QUORUM),
        (COUNT, WriteType.COUNTER, ConsistencyLevel.QUORUM),
        (f"{INSERT} IF NOT EXISTS", WriteType.CAS, ConsistencyLevel.SERIAL),
        (f"BEGIN BATCH {INSERT} APPLY BATCH", WriteType.BATCH, ConsistencyLevel.QUORUM),
        (
            f"BEGIN UNLOGGED BATCH {INSERT} APPLY BATCH",
            WriteType.UNLOGGED_BATCH,
            ConsistencyLevel.QUORUM,
        ),
    ],
)
def test_a_write_timeout_describes_its_statement(session, text, write_type, consistency):
    session.execute("STATIONDB FAIL NEXT 1 WITH WRITE_TIMEOUT")
    with pytest.raises(WriteTimeout) as raised:
        session.execute(at_quorum(text))
    assert (raised.value.write_type, raised.value.consistency) == (write_type, consistency)


class StubbornPolicy(RetryPolicy):
    def on_write_timeout(self, *_, **__):
        return self.RETRY, None

    def on_unavailable(self, *_, alive_replicas, **__):
        return (self.RETRY, ConsistencyLevel.ONE) if alive_replicas else (self.RETHROW, None)


@pytest.mark.parametrize(("applied", "total"), [(False, 1), (True, 3)])
def test_retrying_a_counter_overcounts_if_the_writes_took_effect(session, applied, total):
    session.execute(f"STATIONDB FAIL NEXT 2 ON c WITH WRITE_TIMEOUT AND applied = {applied}")
    session.execute(at_quorum(COUNT, StubbornPolicy()))
    assert attempts(session) == ["QUORUM write_timeout", "QUORUM write_timeout", "QUORUM ok"]
    assert session.execute("SELECT n FROM c").one().n == total


def test_a_policy_lowers_the_consistency_to_what_is_alive(session):
    session.execute("STATIONDB FAIL NEXT 1 WITH UNAVAILABLE")
    session.execute(at_quorum(INSERT, StubbornPolicy()))
    assert attempts(session) == ["QUORUM unavailable", "ONE ok"]

    session.execute("STATIONDB FAIL NEXT 1 WITH UNAVAILABLE AND required = 5 AND alive = 0")
    with pytest.raises(Unavailable) as raised:
        session.execute(at_quorum(INSERT, StubbornPolicy()))
    assert (raised.value.required_replicas, raised.value.alive_replicas) == (5, 0)


@pytest.mark.parametrize(
    ("failure", "text", "raised_name"),
    [
        ("READ_FAILURE", SELECT, "ReadFailure"),
        ("WRITE_FAILURE", INSERT, "WriteFailure"),
        ("OVERLOADED", INSERT, "OverloadedErrorMessage"),
        ("SERVER_ERROR", SELECT, "ServerError"),
    ],
)
def test_the_driver_knows_the_other_failures(session, failure, text, raised_name):
    session.execute(f"STATIONDB FAIL NEXT 1 WITH {failure}")
    with pytest.raises(Exception, match="injected by STATIONDB FAIL") as raised:
        session.execute(at_quorum(text, FallthroughRetryPolicy()))
    assert raised.typename == raised_name


def test_the_driver_prepares_again_what_the_server_has_forgotten(session):
    insert = session.prepare(INSERT)
    session.execute("STATIONDB FORGET PREPARED")
    session.execute(insert)
    assert attempts(session) == ["LOCAL_ONE ok"]


def test_the_driver_finds_a_server_that_was_down(start_server):
    server = start_server("--ephemeral")
    policy = ConstantReconnectionPolicy(0.02, max_attempts=None)
    with Cluster([server.host], port=server.port, reconnection_policy=policy) as cluster:
        session = cluster.connect()

        def is_served():
            try:
                return bool(session.execute("SELECT key FROM system.local"))
            except NoHostAvailable:
                return False

        server.run("STATIONDB DOWN FOR 1h")
        assert not is_served()
        server.run("STATIONDB CLEAR FAULTS")
        wait_until(is_served)
