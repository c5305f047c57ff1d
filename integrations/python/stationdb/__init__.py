"""Starts and steers a stationdb server, which stands in for Cassandra in tests."""

from stationdb._control import StationdbError
from stationdb._server import Stationdb

__all__ = ["Stationdb", "StationdbError"]
