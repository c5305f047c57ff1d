"""What shows only past the import's batch, its spool's memory and the ceiling on rows read."""

from tests.harness.history import fleet_log, moment, record

CEILING = 200_000


def test_the_ceiling_gives_many_and_a_cursor_that_resumes(history):
    # From the newest back: 2 matches, other rows up to the ceiling, then 3 more matches.
    def call(age):
        is_match = age < 2 or age >= CEILING
        return record("busy", -age, 2, str(age), "AB"[age % 2], {"connectorId": int(is_match)})

    history.load(map(call, range(CEILING + 3)))

    first, second = history.pages("busy", "--connector", 1)
    assert [row["message_id"] for row in first["commands"]] == ["0", "1"]
    assert first["count"] == {"kind": "many", "value": 2}
    assert [int(row["message_id"]) - CEILING for row in second["commands"]] == [0, 1, 2]
    assert second["count"] == {"kind": "exact", "value": 3}

    # A full page's cursor stays at its last row, and a walk that just fits is exact.
    full = history.page("busy", "--connector", 1, "--limit", 1)
    assert full["count"]["kind"] == "many"
    after = history.page("busy", "--connector", 1, "--cursor", full["next_cursor"])
    assert after["commands"][0]["message_id"] == "1"
    fitting = history.page("busy", "--connector", 1, "--from", moment(1 - CEILING))
    assert (fitting["count"], fitting["next_cursor"]) == ({"kind": "exact", "value": 2}, "")

    def text(*flags):
        return history.run("history", "busy", "--to", "2025-03-02", *flags).stdout

    assert "\n50 of more than 10,000 results\n" in text()
    assert "\n2 of many results\n" in text("--connector", 1)


def test_responses_that_come_batches_before_their_calls_are_paired(history):
    log = list(fleet_log(35_000, ["north", "south"]))
    calls = [item for item in log if item["frame"][0] == 2]
    results = [item for item in log if item["frame"][0] == 3]
    for item in results[:3000]:
        item["frame"][2] = {"padding": "x" * 1000}

    done = history.load(results[:3000] + sorted(calls + results[3000:], key=lambda r: r["time"]))
    assert "left out" not in done.stderr
    rows = history.query("SELECT station_id, message_id, responded_at FROM $KS.commands").rows
    answered = {row[:2] for row in rows if row[2] is not None}
    assert answered == {(item["station"], item["frame"][1]) for item in results}
