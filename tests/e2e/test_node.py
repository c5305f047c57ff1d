"""What the node says of itself: its names, its tokens, its keyspaces, its sizes and its clients."""

import shutil

import pytest

from tests.harness.golden import GOLDEN
from tests.harness.protocol import CqlError
from tests.harness.server import Stationdb, wait_until

NAMES = "SELECT data_center, rack, cluster_name FROM system.local"
KEYSPACE = "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy'}"
REPLICATED = ("system_auth", "system_distributed", "system_traces")
IMAGE_VARIABLES = {"CASSANDRA_DC": "dc1", "CASSANDRA_RACK": "r2", "CASSANDRA_CLUSTER_NAME": "Tëst"}


def in_datacenter(name):
    return f"replication = {{'class': 'NetworkTopologyStrategy', '{name}': 1}}"


def test_a_folder_keeps_the_names_it_was_made_with(start_server):
    server = start_server("--datacenter", "Berlin", "--rack", "r1", "--cluster-name", "Site A")
    server.run(f"CREATE KEYSPACE k WITH {in_datacenter('Berlin')}")
    server.flags = ["--datacenter", "dc2"]
    server.restart(kill=True)

    assert "the data centre stays 'Berlin', not 'dc2'" in server.log.read_text()
    with server.connect() as connection:
        assert connection.rows(NAMES) == [("Berlin", "r1", "Site A")]
        assert connection.rows("DESCRIBE CLUSTER")[0][0] == "Site A"
        assert in_datacenter("Berlin").replace("1", "'1'") in connection.rows("DESCRIBE k")[0][3]
        with pytest.raises(CqlError, match=r"Unrecognized strategy option \{datacenter1\}"):
            connection.run(f"CREATE KEYSPACE other WITH {in_datacenter('datacenter1')}")


def test_the_variables_of_cassandras_image_give_way_to_our_own(start_server, monkeypatch):
    for name, value in IMAGE_VARIABLES.items():
        monkeypatch.setenv(name, value)
    with start_server().connect() as connection:
        assert connection.rows(NAMES) == [("dc1", "r2", "Tëst")]

    monkeypatch.setenv("STATIONDB_RACK", "r3")
    with start_server("--datacenter", "dc2").connect() as connection:
        assert connection.rows(NAMES) == [("dc2", "r3", "Tëst")]


@pytest.mark.parametrize(
    "flags", [("--rack", "r" * 128), ("--datacenter", "class"), ("--cluster-name", "\udcff")]
)
def test_a_name_that_cannot_serve_is_refused(stationdb, flags):
    stationdb("serve", "--ephemeral", "--port", "0", *flags, status=2)


def replication_of(connection, keyspace):
    select = "SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?"
    return connection.rows(select, [keyspace])[0][0]


def test_the_replication_of_system_keyspaces_outlasts_a_kill(start_server):
    server = start_server()
    server.run(
        *(f"ALTER KEYSPACE {name} WITH {in_datacenter('datacenter1')}" for name in REPLICATED)
    )
    server.restart(kill=True)
    with server.connect() as connection:
        for name in REPLICATED:
            assert replication_of(connection, name)["datacenter1"] == "1"
        assert connection.rows("SELECT * FROM system_traces.sessions") == []
        assert connection.rows("SELECT * FROM system_auth.role_members") == []


def test_a_released_folder_keeps_its_names_its_keyspace_and_its_drops(binary, tmp_path):
    server = Stationdb(binary, tmp_path, "--datacenter", "dc1")
    shutil.copytree(GOLDEN / "released-names/data", server.data)
    with server:
        server.run("ALTER TABLE system_auth.roles ADD gone int")
        server.run("CREATE TABLE system_auth.more (k int PRIMARY KEY)")
        server.compact()
        server.restart()
        with server.connect() as connection:
            assert connection.rows(NAMES) == [("datacenter1", "rack1", "stationdb")]
            assert len(connection.rows("SELECT tokens FROM system.local")[0][0]) == 16
            assert replication_of(connection, "system_auth")["replication_factor"] == "2"

            # By their write times, the first row would have its cells and the second would not.
            rows = connection.rows("SELECT k, again, gone FROM system_auth.roles")
            assert rows == [(1, None, None), (2, 2, None)]


def test_size_estimates_count_partitions_and_uncompressed_bytes(start_server):
    partition_count, row_count, value_bytes = 300, 10, 1000

    def write(connection, clustering):
        partitions = ", ".join(map(str, range(partition_count)))
        update = f"UPDATE k.t SET v = ? WHERE p IN ({partitions}) AND c IN {tuple(clustering)}"
        connection.run(update, [bytes(value_bytes)])

    def check(connection, rows_in_partition):
        where = "WHERE keyspace_name = 'k' AND table_name = 't'"
        for source in (
            f"size_estimates {where}",
            f"table_estimates {where} AND range_type = 'primary'",
        ):
            rows = connection.rows(
                f"SELECT partitions_count, mean_partition_size FROM system.{source}"
            )
            assert sum(count for count, _ in rows) == partition_count
            assert all(1 <= size / (rows_in_partition * value_bytes) < 1.1 for _, size in rows)

    server = start_server()
    server.run(KEYSPACE, "CREATE TABLE k.t (p int, c int, v blob, PRIMARY KEY (p, c))")
    with server.connect() as connection:
        for batch in range(2):
            write(connection, range(batch * row_count, (batch + 1) * row_count))
            check(connection, (batch + 1) * row_count)
            server.flush()
            check(connection, (batch + 1) * row_count)

    server.restart()
    with server.connect() as connection:
        check(connection, 2 * row_count)


def test_clients_and_settings_show_the_listener(start_server):
    server = start_server()
    clients = (
        "SELECT port, address, connection_stage, protocol_version, keyspace_name, ssl_enabled"
        " FROM system_views.clients"
    )
    with server.connect(5) as connection:
        with server.connect(3) as other:
            other.run("USE system")
            ports = [each.socket.getsockname()[1] for each in (connection, other)]
            assert set(connection.rows(clients)) == {
                (ports[0], "127.0.0.1", "ready", 5, None, False),
                (ports[1], "127.0.0.1", "ready", 3, "system", False),
            }
        wait_until(lambda: len(connection.rows(clients)) == 1)

        setting = "SELECT value FROM system_views.settings WHERE name = 'native_transport_port'"
        assert connection.rows(setting) == [(str(server.port),)]
