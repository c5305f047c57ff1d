"""What the node says of itself: its names."""

import pytest

from tests.harness.protocol import CqlError

NAMES = "SELECT data_center, rack, cluster_name FROM system.local"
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
