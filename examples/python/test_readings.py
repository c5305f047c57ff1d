import pytest
from cassandra import WriteTimeout

INSERT = "INSERT INTO bowls.devicedatatable (user_id, timestamp) VALUES ('rex', 0) USING TTL 86400"
COUNT = "SELECT count(*) FROM bowls.devicedatatable WHERE user_id = 'rex'"


def test_a_reading_is_gone_after_a_day(session):
    session.execute(INSERT)
    assert session.execute(COUNT).one()[0] == 1
    session.execute("STATIONDB CLOCK ADVANCE 25h")
    assert session.execute(COUNT).one()[0] == 0


def test_a_write_that_timed_out_may_have_happened(session):
    session.execute("STATIONDB FAIL NEXT 1 WITH WRITE_TIMEOUT AND applied = true")
    with pytest.raises(WriteTimeout):
        session.execute(INSERT)
    assert session.execute(COUNT).one()[0] == 1


def test_what_was_sent(session):
    select = session.prepare("SELECT data FROM bowls.devicedatatable WHERE user_id = ? LIMIT ?")
    session.execute(select, ["rex", 20])
    [sent] = session.execute("SELECT * FROM system_views.stationdb_statements")
    assert (sent.table_name, sent.bound_values) == ("devicedatatable", ["'rex'", "20"])
