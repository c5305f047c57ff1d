"""Becomes the conftest.py of wrapper_checks.py."""

import pytest


@pytest.fixture(scope="session")
def stationdb_seed(stationdb_server):
    stationdb_server.execute(
        "INSERT INTO bowls.device_events (device_id, event_ts) VALUES ('seed', 0)"
    )
