"""Runs in a user's project, where the wheel is installed."""

import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
from cassandra import OperationTimedOut
from cassandra.cluster import NoHostAvailable
from stationdb import Stationdb, StationdbError

INSERT = "INSERT INTO bowls.device_events (device_id, event_ts) VALUES ('{}', 0)"
DEVICES = "SELECT device_id FROM bowls.device_events"
NOW = "SELECT currentTimestamp() FROM system.local"


@pytest.mark.parametrize("turn", range(4))
def test_a_test_finds_the_seed_whatever_the_last_one_did(stationdb, stationdb_session, turn):
    assert list(stationdb_session.execute("SELECT * FROM system_views.stationdb_statements")) == []
    assert list(stationdb_session.execute(DEVICES)) == [("seed",)]
    stationdb_session.execute(INSERT.format(turn))
    stationdb_session.execute("CREATE TABLE notes (id int PRIMARY KEY)")
    stationdb_session.execute("USE system")

    if turn % 2:
        stationdb.fail("ALL WITH DISCONNECT")
    else:
        stationdb.down_for(timedelta(hours=1))
    with pytest.raises(NoHostAvailable):
        stationdb_session.execute(DEVICES)


@pytest.mark.parametrize("zone", [None, UTC, timezone(timedelta(hours=-3, minutes=-30))])
def test_the_clock(stationdb, stationdb_session, zone):
    start = datetime(2030, 1, 1, 10, 0, 0, 250_000)
    stationdb.freeze_clock()
    stationdb.set_clock(start if zone is None else start.replace(tzinfo=UTC).astimezone(zone))
    stationdb.advance_clock(timedelta(days=40, milliseconds=1))
    later = start + timedelta(days=40, milliseconds=1)
    assert stationdb_session.execute(NOW).one() == (later,)
    stationdb.resume_clock()
    time.sleep(0.01)
    assert stationdb_session.execute(NOW).one() > (later,)


def test_the_other_controls(stationdb, stationdb_session):
    stationdb.delay("ALL READS BY 1h")
    with pytest.raises(OperationTimedOut):
        stationdb_session.execute(DEVICES, timeout=0.05)
    stationdb.clear_faults()
    stationdb.forget_prepared()
    stationdb.reset()
    assert list(stationdb_session.execute(DEVICES)) == []


def test_errors_name_their_cause(stationdb, tmp_path):
    with pytest.raises(StationdbError, match="größe"):
        stationdb.execute('SELECT "größe" FROM bowls.device_events')
    stationdb.fail("NEXT 1 WITH DISCONNECT")
    with pytest.raises(StationdbError, match="did not answer"):
        stationdb.execute(DEVICES)

    (tmp_path / "a b.cql").write_text("\nSELEKT;")
    with pytest.raises(StationdbError, match=r"a b\.cql:2"):
        Stationdb(tmp_path / "a b.cql").start()
    with pytest.raises(StationdbError, match="unknown flag --nope"):
        Stationdb(flags=["--nope"]).start()
    with pytest.raises(StationdbError, match="not running"):
        Stationdb().rollback()


def test_a_server_with_logins_starts_but_is_not_steered(tmp_path):
    command = [f"{sys.prefix}/bin/stationdb", "user", "add", "ada", "--users", tmp_path / "users"]
    subprocess.run([*command, "--new-password-file=-"], input=b"a long password\n", check=True)
    with Stationdb(flags=[f"--users={tmp_path}/users"], binary=command[0]) as server:
        with pytest.raises(StationdbError, match="logins"):
            server.savepoint()
        assert "memory" in server.log()


def test_another_system_is_told_so(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(StationdbError, match="only on Linux, and this is darwin"):
        Stationdb().start()
