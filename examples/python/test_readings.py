import pytest
from cassandra import WriteTimeout

INSERT = "INSERT INTO devicedatatable (user_id, timestamp) VALUES ('rex', 0) USING TTL 86400"
COUNT = "SELECT count(*) FROM devicedatatable WHERE user_id = 'rex'"


def test_a_reading_is_gone_after_a_day(stationdb, stationdb_session):
    stationdb_session.execute(INSERT)
    assert stationdb_session.execute(COUNT).one()[0] == 1
    stationdb.advance_clock("25h")
    assert stationdb_session.execute(COUNT).one()[0] == 0


def test_a_write_that_timed_out_may_have_happened(stationdb, stationdb_session):
    stationdb.fail("NEXT 1 WITH WRITE_TIMEOUT AND applied = true")
    with pytest.raises(WriteTimeout):
        stationdb_session.execute(INSERT)
    assert stationdb_session.execute(COUNT).one()[0] == 1


def test_what_was_sent(stationdb_session):
    select = stationdb_session.prepare("SELECT data FROM devicedatatable WHERE user_id = ? LIMIT ?")
    stationdb_session.execute(select, ["rex", 20])
    [sent] = stationdb_session.execute("SELECT * FROM system_views.stationdb_statements")
    assert (sent.table_name, sent.bound_values) == ("devicedatatable", ["'rex'", "20"])
