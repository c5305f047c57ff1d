"""The servers are those of the end-to-end tests."""

import pytest

from tests.e2e.conftest import binary, start_server

__all__ = ["binary", "start_server"]


@pytest.fixture
def server(start_server):
    """A server that comes back on the same port after a restart, where drivers look for it."""
    server = start_server()
    server.flags += ["--port", str(server.port)]
    return server


@pytest.fixture
def keyspace(server):
    replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
    server.run(f"CREATE KEYSPACE charging WITH replication = {replication}")
    return "charging"
