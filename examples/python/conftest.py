"""One stationdb for the whole run, and a session that finds it clean in each test."""

import re
import subprocess
from pathlib import Path

import pytest
from cassandra.cluster import Cluster

SCHEMA = Path(__file__).parent.parent / "schema.cql"


@pytest.fixture(scope="session")
def stationdb():
    command = ["stationdb", "serve", "--ephemeral", "--port", "0", "--init", SCHEMA]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            ready = re.search(r":(\d+)", server.stdout.readline())
            assert ready, "stationdb did not start"
            # With these the driver neither polls for agreement nor reloads the schema after DDL.
            settings = {"max_schema_agreement_wait": 0, "schema_metadata_enabled": False}
            with Cluster(["127.0.0.1"], port=int(ready[1]), **settings) as cluster:
                yield cluster.connect()
        finally:
            server.kill()


@pytest.fixture
def session(stationdb):
    stationdb.execute("STATIONDB RESET")
    return stationdb
