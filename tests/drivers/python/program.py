"""A charging network's meter readings, through Python's driver. test_programs.py runs it."""

import sys
import time
from collections import namedtuple
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest
from cassandra import AlreadyExists, InvalidRequest
from cassandra.cluster import Cluster, NoHostAvailable
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.query import BatchStatement

READING_COUNT = 250
Location = namedtuple("Location", "site bay")


def reading_at(minute):
    return {
        "station": "CS-1",
        "day": date(2025, 3, 1),
        "taken_at": datetime(2025, 3, 1) + timedelta(minutes=minute),
        "energy": minute / 2,
        "tags": {"ac", "público"},
        "phases": {"L1": minute},
        "place": Location("depot", minute % 4),
    }


def create_schema(session, keyspace):
    session.execute(
        f"CREATE KEYSPACE {keyspace}"
        " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
    )
    session.set_keyspace(keyspace)
    for statement in Path("schema.cql").read_text().split("\n\n"):
        session.execute(statement)


def check_metadata(keyspace):
    table = keyspace.tables["readings"]
    assert [column.name for column in table.partition_key] == ["station", "day"]
    assert table.clustering_key[0].is_reversed
    assert table.columns["place"].cql_type == "frozen<location>"
    assert table.options["default_time_to_live"] == 86400
    assert keyspace.user_types["location"].field_types == ["text", "int"]


def check_readings(session, since, newest_minute):
    """Reads from minute 10 on, newest first, and returns the size of each page."""
    page = session.execute(since, reading_at(10))
    pages = [page.current_rows]
    while page.has_more_pages:
        page = session.execute(since, reading_at(10), paging_state=page.paging_state)
        pages.append(page.current_rows)

    found = [row._asdict() for rows in pages for row in rows]
    assert found == [reading_at(minute) for minute in range(newest_minute, 9, -1)]
    return [len(rows) for rows in pages]


def check_batch_and_condition(session, insert):
    batch = BatchStatement()
    batch.add(insert, reading_at(READING_COUNT))
    batch.add("INSERT INTO stations (id, owner) VALUES (%s, %s)", ("CS-1", "north"))
    session.execute(batch)

    claim = session.prepare("INSERT INTO stations (id, owner) VALUES (?, 'south') IF NOT EXISTS")
    assert session.execute(claim, ["CS-1"]).one() == (False, "CS-1", "north")
    assert session.execute(claim, ["CS-2"]).was_applied


def check_json_and_vectors(session):
    document = '{"camera": "a", "heat": [20.5, -1.0, 0.25]}'
    session.execute(session.prepare("INSERT INTO frames JSON ?"), [document])
    heat = session.execute("SELECT heat FROM frames WHERE camera = 'a'").one().heat
    assert heat == [20.5, -1.0, 0.25]

    session.execute(session.prepare("INSERT INTO frames (camera, heat) VALUES ('b', ?)"), [heat])
    found = session.execute("SELECT JSON * FROM frames WHERE camera = 'b'").one().json
    assert found == document.replace('"a"', '"b"')


def check_refusals(session):
    with pytest.raises(InvalidRequest, match="ALLOW FILTERING"):
        session.execute("SELECT * FROM readings WHERE energy > 1")
    with pytest.raises(AlreadyExists, match=r"\.stations' already exists"):
        session.execute("CREATE TABLE stations (id text PRIMARY KEY)")


def await_restart(session):
    input("restart\n")
    while True:
        try:
            session.execute("SELECT key FROM system.local")
            return
        except NoHostAvailable:
            time.sleep(0.1)


def main(host, port, keyspace):
    with Cluster([host], port=int(port)) as cluster:
        session = cluster.connect()
        assert cluster.protocol_version == 5
        create_schema(session, keyspace)
        check_metadata(cluster.metadata.keyspaces[keyspace])

        insert = session.prepare(
            "INSERT INTO readings (station, day, taken_at, energy, tags, phases, place)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)"
        )
        since = session.prepare(
            "SELECT * FROM readings WHERE station = ? AND day = ? AND taken_at >= ?"
        )
        since.fetch_size = 100
        execute_concurrent_with_args(session, insert, map(reading_at, range(READING_COUNT)))
        assert check_readings(session, since, READING_COUNT - 1) == [100, 100, 40]
        check_batch_and_condition(session, insert)
        check_json_and_vectors(session)
        check_refusals(session)

        await_restart(session)
        session.execute(insert, reading_at(READING_COUNT + 1))
        assert check_readings(session, since, READING_COUNT + 1) == [100, 100, 42]
    print("done")


if __name__ == "__main__":
    main(*sys.argv[1:])
