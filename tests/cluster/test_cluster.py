"""Three Cassandra nodes on loopback, with three replicas of everything.

The tests of tests/e2e for the history and the copy run here too, with this file's fixtures.
"""

import json
import os
import subprocess
import time
import uuid
from contextlib import ExitStack

import pytest

from tests.e2e.conftest import binary, stationdb  # noqa: F401
from tests.e2e.test_copy import *  # noqa: F403
from tests.e2e.test_history import *  # noqa: F403
from tests.e2e.test_history_logs import *  # noqa: F403
from tests.e2e.test_history_questions import *  # noqa: F403
from tests.e2e.test_history_upgrade import *  # noqa: F403
from tests.harness.cassandra import Cassandra, Settings
from tests.harness.history import History, fleet_log, json_lines, record
from tests.harness.protocol import CqlError
from tests.harness.server import Stationdb, wait_until

PORT = int(os.environ.get("CASSANDRA_PORT", "9460"))
UNAVAILABLE = 0x1000
STATIONS = [f"CS-{number}" for number in range(24)]


def sees_all(node):
    with node.connect() as connection:
        peers = connection.rows("SELECT tokens, native_address FROM system.peers_v2")
        states = connection.rows("SELECT rpc_ready FROM system_views.gossip_info")
    return [all(peer) for peer in peers] == [True] * 2 and states == [("true",)] * 3


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with ExitStack() as stack:
        nodes = []
        for number in 1, 2, 3:
            settings = Settings(
                PORT, f"127.0.0.{number}", heap="640M", port_step=10, is_short_lived=True
            )
            nodes.append(Cassandra(tmp_path_factory.mktemp(f"node{number}"), settings))
            stack.callback(nodes[-1].kill)
            nodes[-1].start()
        wait_until(lambda: all(map(sees_all, nodes)))
        yield nodes


@pytest.fixture(scope="module")
def single(binary, tmp_path_factory):  # noqa: F811
    with Stationdb(binary, tmp_path_factory.mktemp("single")) as server:
        yield server


@pytest.fixture(params=["to_cluster", "from_cluster"])
def servers(request, single, nodes):
    return (single, nodes[0]) if request.param == "to_cluster" else (nodes[0], single)


@pytest.fixture(scope="module")
def history(binary, nodes):  # noqa: F811
    history = History(binary, nodes[0], "QUORUM")
    history.load([])
    return history


def test_the_history_gets_three_replicas(history):
    statement = "SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = 'ocpp'"
    assert history.query(statement).rows[0][0]["datacenter1"] == "3"


def test_a_history_moves_to_the_cluster_with_its_cursors(history, single, stationdb, tmp_path):  # noqa: F811
    after = history.within("moved")
    before = History(history.binary, single, keyspace="moved")
    before.load(fleet_log(1200, STATIONS, step_seconds=3600))

    ends = ["--from", f"127.0.0.1:{single.port}", "--to", f"127.0.0.1:{PORT}"]
    flags = ["--replication", 3, "--verify", "--state", tmp_path / "state"]
    assert stationdb("copy", "moved", *ends, *flags).stdout.count("1,200 rows, 0 different") == 2
    assert list(after.pages("CS-0", "--limit", 30)) == list(before.pages("CS-0", "--limit", 30))


def test_expired_lookup_rows_do_not_break_a_lookup(history):
    """Each has three cells, and Cassandra fails a read that meets 100,000 tombstones."""
    insert = "INSERT INTO ocpp.command_ids (message_id, station_id, command_id, day_bucket, method,"
    insert += " created_at) VALUES ('common', 'gone', {}, '2025-03-01', 'A', 0) USING TTL 1;"
    for _ in range(68):
        inserts = "".join(insert.format(uuid.uuid1()) for _ in range(500))
        history.query(f"BEGIN UNLOGGED BATCH {inserts} APPLY BATCH")
    history.load([record("here", 0, 2, "common", "Heartbeat", {})])

    time.sleep(2.5)
    assert history.ask("lookup", "common", "--retries", 0)["count"]["value"] == 1


def write_counts(node, keyspace, view):
    with node.connect() as connection:
        where = f"WHERE keyspace_name = '{keyspace}'"
        return dict(connection.rows(f"SELECT table_name, count FROM system_views.{view} {where}"))


def test_each_write_goes_straight_to_its_replica(history, nodes):
    """With one replica, a node that is sent only its own rows coordinates what it stores."""
    lone = history.within("lone")
    lone.query(
        "CREATE KEYSPACE lone WITH replication = {'class':'SimpleStrategy','replication_factor':1}"
    )
    nodes[0].await_schema()
    lone.load(fleet_log(600, [f"CS-{number}" for number in range(200)]))

    for node in nodes:
        stored = write_counts(node, "lone", "local_write_latency")
        assert min(stored[name] for name in ("commands", "command_ids", "stations")) > 0
        assert write_counts(node, "lone", "coordinator_write_latency") == stored


def knows_a_node_is_down(history):
    """Until then a scan may ask the dead node, and Cassandra does not try another."""
    everywhere = History(history.binary, history.server, "ALL", history.keyspace)
    with pytest.raises(CqlError) as refusal:
        everywhere.query("SELECT * FROM $KS.command_ids WHERE message_id = 'none'")
    return refusal.value.code == UNAVAILABLE


def test_killing_a_node_during_an_import_loses_nothing(history, nodes, tmp_path):
    """It leaves a node dead, so it comes last. The import is told of that node alone."""
    doomed = History(history.binary, nodes[2], "QUORUM", "kill")
    doomed.load([])
    log = list(fleet_log(12_000, STATIONS))
    (tmp_path / "log").write_text(json_lines(log))

    def coordinated():
        return write_counts(nodes[2], "kill", "coordinator_write_latency")["commands"]

    with subprocess.Popen(doomed.command("import", tmp_path / "log")) as process:
        wait_until(lambda: coordinated() > 500)
        nodes[2].kill()
        assert process.poll() is None
    assert process.returncode == 0

    expected = {}
    for item in log:
        kind, message_id, *_, payload = item["frame"]
        expected.setdefault((item["station"], message_id), [None, None])[kind - 2] = payload

    survivors = history.within("kill")
    wait_until(lambda: knows_a_node_is_down(survivors))
    found = survivors.query("SELECT station_id, message_id, request, response FROM $KS.commands")
    assert len(found.rows) == len(expected)
    assert expected == {
        row[:2]: [text and json.loads(text) for text in row[2:]] for row in found.rows
    }
    lookups = survivors.query("SELECT station_id, message_id FROM $KS.command_ids").rows
    assert sorted(lookups) == sorted(expected)
    assert survivors.page("CS-0")["count"] == {"kind": "exact", "value": 500}
