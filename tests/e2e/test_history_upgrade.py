"""A history that release 0.1 stored. tests/cluster runs this on Cassandra too."""

# The fixtures are imported, and then named as arguments.
# ruff: noqa: F811

import json

from tests.e2e.test_history import history  # noqa: F401
from tests.harness.history import RELEASED, moment, pick

COLUMNS = "SELECT column_name FROM system_schema.columns WHERE keyspace_name = '$KS'"
OPTIONS = """SELECT table_name, default_time_to_live, gc_grace_seconds FROM system_schema.tables
             WHERE keyspace_name = '$KS'"""


def assert_gives_the_released_pages(old):
    released = json.loads((RELEASED / "pages.json").read_text())
    for page, expected in zip(old.pages("OLD", "--limit", 4), released, strict=True):
        names = expected["commands"][0]
        page["commands"] = [{name: row[name] for name in names} for row in page["commands"]]
        assert page == expected


def test_a_released_history_is_searched_filled_and_imported_again(history):
    old = history.within("released")
    old.restore_release()
    old.query("ALTER TABLE $KS.commands WITH default_time_to_live = 31536000")
    columns = old.query(COLUMNS).rows

    assert_gives_the_released_pages(old)
    assert pick(old.commands("OLD", "--outcome", "rejected,faulted"), "reason") == [
        ("Rejected",),
        ("GroundFailure",),
    ]
    assert len(old.ask("lookup", "St0")["commands"]) == 1
    assert old.ask("history", "old")["notes"][0]["stations"] == ["OLD"]
    assert old.ask("history", "OLD")["notes"][0]["latest"] == moment(800)
    for question in ["stations"], ["transactions", "OLD"], ["history", "OLD", "--connector", 2]:
        assert "'stationdb ocpp backfill'" in old.run(*question).stderr
    assert old.query(COLUMNS).rows == columns

    # An import brings the tables up to date, but only a backfill fills them.
    old.load([{"station": "NEW", "time": moment(0), "frame": [2, "1", "Heartbeat", {}]}])
    assert pick(old.ask("stations")["notes"], "kind") == [("backfill",)]
    assert "from 15 commands" in old.run("backfill").stdout
    assert "notes" not in old.ask("stations")
    assert pick(old.station("OLD")["connectors"], "status") == [("Faulted",)]
    assert pick(old.charges("OLD"), "id", "energy_wh") == [("1", 1000)]
    assert len(old.commands("OLD", "--connector", 2)) == 7
    assert_gives_the_released_pages(old)

    options = {name: values for name, *values in old.query(OPTIONS).rows}
    assert options["command_ids"] == [86400, 0]
    assert options["stations"][0] == options["transactions"][0] == 31536000
    assert sorted(old.query(COLUMNS).rows) == sorted(history.query(COLUMNS).rows)
    ttls = old.query("SELECT TTL(logged_at) FROM $KS.transactions WHERE station_id = 'OLD'").rows
    assert {ttl <= 7776000 for (ttl,) in ttls} == {True}

    old.run("import", RELEASED / "log.jsonl")
    commands = old.commands("OLD")
    assert len(commands) == 14
    assert [row["message_id"] for row in commands[:6]] == list("543210")
