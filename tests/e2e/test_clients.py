"""Python's driver and cqlsh, at their defaults, on the example tables."""

import random
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from cassandra.cluster import Cluster
from cassandra.query import UNSET_VALUE, SimpleStatement
from cassandra.util import uuid_from_time

from tests.harness.server import PROJECT, example_statements

DAY = date(2025, 3, 1)
METHODS = ["Heartbeat", "MeterValues", "StatusNotification"]


def at_minute(minute):
    return datetime(2025, 3, 1, tzinfo=UTC) + timedelta(minutes=minute)


def minute_of(stored):
    return (stored.replace(tzinfo=UTC) - at_minute(0)) // timedelta(minutes=1)


@pytest.fixture
def session(server):
    with Cluster([server.host], port=server.port) as cluster:
        session = cluster.connect()
        for statement in example_statements():
            session.execute(statement)
        yield session


@pytest.fixture
def cqlsh(server, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TZ", "UTC")

    def run(*arguments):
        command = [Path(sys.executable).with_name("cqlsh"), server.host, str(server.port)]
        finished = subprocess.run([*command, *arguments], capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    return run


def write_commands(session):
    """Thirty commands a station, one a minute, with the methods in turn and shared message ids."""
    insert = session.prepare(
        "INSERT INTO ocpp.commands (station_id, day_bucket, method, created_at, command_id,"
        " message_id, connector_id, request) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    )
    index = session.prepare(
        "INSERT INTO ocpp.command_ids (station_id, day_bucket, method, created_at, command_id,"
        " message_id) VALUES (?, ?, ?, ?, ?, ?)"
    )
    answer = session.prepare(
        "UPDATE ocpp.commands SET response = ? WHERE station_id = ? AND day_bucket = ?"
        " AND method = ? AND created_at = ? AND command_id = ?"
    )
    for station in ("CS-1", "CS-2"):
        for minute in range(30):
            created = at_minute(minute)
            key = (station, DAY, METHODS[minute % 3], created, uuid_from_time(created))
            session.execute(insert, (*key, f"m{minute}", UNSET_VALUE, f'{{"n":{minute}}}'))
            session.execute(index, (*key, f"m{minute}"))
            session.execute(answer, (f"{station} answers {minute}", *key))


def in_memory_then_in_files(server):
    yield
    server.flush()
    yield


def test_driver_reads_the_history_of_a_station(server, session):
    write_commands(session)
    table = session.cluster.metadata.keyspaces["ocpp"].tables["commands"]
    assert [column.name for column in table.partition_key] == ["station_id", "day_bucket"]
    assert table.options["default_time_to_live"] == 7776000

    history = session.prepare(
        "SELECT * FROM ocpp.commands WHERE station_id = ? AND day_bucket = ? AND method IN ?"
        " AND created_at >= ? AND created_at < ?"
    )
    history.fetch_size = 4
    lookup = session.prepare("SELECT * FROM ocpp.command_ids WHERE message_id = :id")
    command = session.prepare(
        "SELECT request, response, connector_id FROM ocpp.commands WHERE station_id = ?"
        " AND day_bucket = ? AND method = ? AND created_at = ? AND command_id = ?"
    )

    for _ in in_memory_then_in_files(server):
        wanted = ("CS-1", DAY, ["MeterValues", "Heartbeat"], at_minute(9), at_minute(19))
        rows = session.execute(history, wanted)
        assert [minute_of(row.created_at) for row in rows] == [18, 15, 12, 9, 16, 13, 10]

        keys = [
            (row.station_id, row.day_bucket, row.method, row.created_at, row.command_id)
            for row in session.execute(lookup, {"id": "m7"})
        ]
        assert [tuple(session.execute(command, key).one()) for key in keys] == [
            ('{"n":7}', "CS-1 answers 7", None),
            ('{"n":7}', "CS-2 answers 7", None),
        ]


def test_driver_reads_a_bowl_between_two_times(server, session):
    frame = random.Random(1).randbytes(2**19).hex()
    readings = {minute: frame if minute == 12 else f"{minute}.5" for minute in range(20)}
    insert = session.prepare(
        "INSERT INTO bowls.devicedatatable (user_id, timestamp, data) VALUES ('u', ?, ?)"
    )
    for minute in random.Random(2).sample(list(readings), len(readings)):
        session.execute(insert, (at_minute(minute), readings[minute]))

    between = "SELECT * FROM bowls.devicedatatable WHERE user_id = 'u'"
    between += " AND timestamp > %s AND timestamp <= %s ORDER BY timestamp "
    for _ in in_memory_then_in_files(server):
        for order, minutes in (("ASC", range(6, 16)), ("DESC", range(15, 5, -1))):
            statement = SimpleStatement(between + order, fetch_size=3)
            rows = session.execute(statement, (at_minute(5), at_minute(15)))
            found = [(minute_of(row.timestamp), row.data) for row in rows]
            assert found == [(minute, readings[minute]) for minute in minutes]


CQLSH_SCRIPT = """
USE ocpp;
INSERT INTO commands (station_id, day_bucket, method, created_at, command_id, message_id)
    VALUES ('CS-1', '2025-03-01', 'Heartbeat', '2025-03-01 10:00Z', now(), 'row-early');
INSERT INTO commands (station_id, day_bucket, method, created_at, command_id, message_id)
    VALUES ('CS-1', '2025-03-01', 'Heartbeat', '2025-03-01 11:00Z', now(), 'row-heartbeat');
INSERT INTO commands (station_id, day_bucket, method, created_at, command_id, message_id)
    VALUES ('CS-1', '2025-03-01', 'Authorize', '2025-03-01 12:00Z', now(), 'row-authorize');
SELECT message_id FROM commands WHERE station_id = 'CS-1' AND day_bucket = '2025-03-01'
    AND method IN ('Heartbeat', 'Authorize')
    AND created_at > '2025-03-01 10:00Z' AND created_at < '2025-03-02';

INSERT INTO command_ids (message_id, station_id, command_id) VALUES ('m', 'row-lookup', now());
SELECT station_id FROM command_ids WHERE message_id = 'm';

USE bowls;
INSERT INTO devicedatatable (user_id, timestamp, data) VALUES ('u', 1000, 'row-first');
INSERT INTO devicedatatable (user_id, timestamp, data) VALUES ('u', 2000, 'row-second');
SELECT data FROM devicedatatable WHERE user_id = 'u' AND timestamp >= 1000 AND timestamp < 3000;
SELECT data FROM devicedatatable WHERE user_id = 'u' AND timestamp >= 1000 AND timestamp < 3000
    ORDER BY timestamp DESC;
SELECT data FROM devicedatatable WHERE user_id = 'thermal';
DESCRIBE TABLE device_events;
"""


def test_cqlsh_loads_and_queries_the_examples(server, cqlsh):
    cqlsh("-f", PROJECT / "examples/schema.cql")
    frame = "row-" + "7" * 2**20
    with server.connect() as connection:
        insert = "INSERT INTO bowls.devicedatatable (user_id, timestamp, data) VALUES (?, ?, ?)"
        connection.run(insert, ("thermal", 0, frame))

    # cqlsh adds a semicolon to a script that ends in anything else, even in a blank.
    output = cqlsh("-e", CQLSH_SCRIPT.strip())
    assert [word for word in output.split() if word.startswith("row-")] == [
        *("row-authorize", "row-heartbeat", "row-lookup"),
        *("row-first", "row-second", "row-second", "row-first", frame),
    ]
    assert "CREATE TABLE bowls.device_events (" in output
