"""Fixtures: a server for each pytest process, seeded once and rolled back after each test."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from stationdb import Stationdb

if TYPE_CHECKING:
    from cassandra.cluster import Session


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("stationdb_init", "CQL files or folders of migrations to run first", "paths")
    parser.addini("stationdb_flags", "further flags for 'stationdb serve'", "args")
    parser.addini("stationdb_keyspace", "the keyspace that stationdb_session uses")


@pytest.fixture(scope="session")
def stationdb_server(pytestconfig: pytest.Config) -> Iterator[Stationdb]:
    """The server, for fixtures that outlast a test. It rolls nothing back."""
    init, flags = pytestconfig.getini("stationdb_init"), pytestconfig.getini("stationdb_flags")
    with Stationdb(init, flags=flags) as server:
        yield server


@pytest.fixture(scope="session")
def stationdb_seed() -> None:
    """Override it to fill stationdb_server from Python. What it leaves, every test starts from."""


@pytest.fixture(scope="session")
def _stationdb_saved(stationdb_server: Stationdb, stationdb_seed: None) -> Stationdb:
    stationdb_server.savepoint()
    stationdb_server.rollback()  # Takes the seeding out of the first test's statement log.
    return stationdb_server


@pytest.fixture
def stationdb(_stationdb_saved: Stationdb) -> Iterator[Stationdb]:
    """The seeded server, which is rolled back after the test."""
    yield _stationdb_saved
    _stationdb_saved.rollback()


@pytest.fixture
def stationdb_session(stationdb: Stationdb, pytestconfig: pytest.Config) -> Iterator[Session]:
    """A session of cassandra-driver. It is new, so no fault of an earlier test has harmed it."""
    from cassandra.cluster import Cluster  # Only this fixture needs the driver.

    with Cluster(
        [stationdb.host], port=stationdb.port, protocol_version=5, max_schema_agreement_wait=0
    ) as cluster:
        yield cluster.connect(pytestconfig.getini("stationdb_keyspace") or None)
