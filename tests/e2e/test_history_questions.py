"""Stations, charges and outcomes. tests/cluster runs these on Cassandra too."""

# The fixtures are imported, and then named as arguments.
# ruff: noqa: F811

import random
from urllib.parse import urlencode

import pytest

from tests.e2e.test_history import DAY, history, station, web  # noqa: F401
from tests.harness.history import ago, charge, command, json_lines, moment, pick, record, status


def states(history, name):
    return pick(history.station(name)["connectors"], "connector_id", "status", "error_code")


def test_stations_in_trouble_come_first(history, web):
    now = ago(0)
    boot = {"status": "Accepted", "interval": 14400}
    history.load(
        [
            *command("fleet-10", now - 60, "Heartbeat", {}),
            *command("fleet-9", now - 60, "Authorize", {}, {"idTagInfo": {"status": "Blocked"}}),
            *status("fleet-broken", now - 2 * DAY, 1, "Faulted", "OverVoltage"),
            *status("fleet-broken", now - 90, 1, "Available"),
            *status("fleet-broken", now - 80, 2, "Faulted", "GroundFailure"),
            *status("fleet-flaky", now - 70, 1, "Faulted", "ReaderFailure"),
            *status("fleet-flaky", now - 60, 1, "Available"),
            *command("fleet-flaky", now - 50, "Reset", {}, "InternalError"),
            *command("fleet-gone", now - 7200, "Heartbeat", {}),
            record("fleet-gone", now - 10, 2, "1", "Reset", {}),
            *command("fleet-slow", now - 7000, "BootNotification", {}, boot),
        ]
    )

    fleet = history.ask("stations", "--name", "FLEET-")
    assert web.ask("api/fleet?name=FLEET-") == (200, fleet)
    assert pick(fleet["stations"], "station", "health", "faults", "errors", "rejections") == [
        ("fleet-broken", "faulted", 1, 0, 0),
        ("fleet-gone", "silent", 0, 0, 0),
        ("fleet-flaky", "errors", 1, 1, 0),
        ("fleet-9", "ok", 0, 0, 1),
        ("fleet-10", "ok", 0, 0, 0),
        ("fleet-slow", "ok", 0, 0, 0),
    ]
    _, gone, flaky, *_ = fleet["stations"]
    assert (gone["last_heard"], gone["last_command"]) == (moment(now - 7200), moment(now - 10))
    assert flaky["last_heard"] == moment(now - 49.98)
    assert pick([flaky["last_problem"]], "method", "reason") == [("Reset", "InternalError")]
    assert states(history, "fleet-broken") == [
        (1, "Available", None),
        (2, "Faulted", "GroundFailure"),
    ]

    def names(**parameters):
        answer = web.ask("api/fleet?" + urlencode({"name": "fleet-"} | parameters))[1]
        return [item["station"].removeprefix("fleet-") for item in answer["stations"]]

    assert names(faulted="true") == ["broken"]
    assert names(silent="1h") == ["gone", "slow"]
    assert names(health="errors,silent") == ["gone", "flaky"]
    assert names(sort="heard", limit=2, offset=1) == ["slow", "broken"]
    assert names(sort="name", reverse="true", limit=1) == ["slow"]

    heading, row, _ = history.run("stations", "--name", "fleet-", "--faulted").stdout.splitlines()
    assert row.index("#1 Available, #2 Faulted (GroundFailure)") == heading.index("CONNECTORS")


def test_part_of_a_list_says_how_many_matched(history, station):
    for name in f"{station}-a", f"{station}-b", f"{station}-c", "another":
        history.load(charge(name, 0, 1) + charge(name, 1000, 2))

    def last_line(*arguments):
        return history.run(*arguments).stdout.splitlines()[-1]

    size = history.ask("stations")["count"]
    assert last_line("stations", "--limit", 1).startswith(f"1 of {size} stations. ")
    assert last_line("stations", "--name", f"{station}-", "--limit", 2).startswith(
        f"2 of 3 matching stations. The fleet has {size}: "
    )

    charges = "transactions", f"{station}-a", "--to", moment(DAY)
    assert last_line(*charges) == "2 charges, 2.000 kWh"
    assert last_line(*charges, "--limit", 1) == "1 of 2 charges, 2.000 kWh in all"


def test_one_of_a_thing_is_singular(history, station):
    imported = history.load(command(station, ago(5), "Heartbeat", {}))
    assert imported.stdout.startswith("Imported 1 call and 1 response in ")
    assert history.run("history", station).stdout.endswith("\n1 of 1 result\n")
    filtered = history.run("history", station, "--connector", 9)
    assert "leave out the 1 command in this range" in filtered.stderr


def test_an_old_log_does_not_turn_a_station_back(history, station):
    history.load(status(station, 100, 1, "Available"))
    history.load(
        status(station, 50, 1, "Faulted", "GroundFailure") + status(station, 40, 2, "Charging")
    )
    assert states(history, station) == [(1, "Available", None), (2, "Charging", None)]
    assert history.station(station)["last_heard"] == moment(100)

    # Nor does a clock that is years ahead block what comes after it.
    history.load(
        status(station, ago(-999 * DAY), 1, "Unavailable") + status(station, 60, 2, "Finishing")
    )
    history.load(status(station, 200, 1, "Preparing"))
    assert states(history, station) == [(1, "Preparing", None), (2, "Finishing", None)]
    assert history.station(station)["last_heard"] == moment(200)


def test_of_states_with_equal_times_the_later_counts(history, web, station):
    for state, code in (
        ("SuspendedEV", "WeakSignal"),
        ("Preparing", "NoError"),
        ("Charging", "NoError"),
    ):
        web.ask("api/frames", json_lines(status(station, 0, 1, state, code)).encode())
    assert states(history, station) == [(1, "Charging", None)]


def test_ocpp_2_tells_states_and_faults_in_two_ways(history, station):
    def event(variable, value):
        component = {"name": "Connector", "evse": {"id": 2, "connectorId": 1}}
        return {"component": component, "variable": {"name": variable}, "actualValue": value}

    events = [event("AvailabilityState", state) for state in ("Occupied", "Faulted")]
    notification = {"evseId": 1, "connectorId": 1, "connectorStatus": "Reserved"}
    history.load(
        command(station, ago(9), "StatusNotification", notification)
        + command(station, ago(7), "NotifyEvent", {"eventData": events})
        + command(station, ago(5), "NotifyEvent", {"eventData": [event("Problem", "false")]})
        + command(station, ago(3), "NotifyEvent", {"eventData": [event("Problem", "true")]})
    )
    found = history.station(station)
    assert pick(found["connectors"], "evse_id", "status") == [(1, "Reserved"), (2, "Faulted")]
    assert (found["health"], found["faults"]) == ("faulted", 2)


def transaction_event(name, seconds, kind, *readings_kwh, **more):
    unit = {"unit": "Wh", "multiplier": 3}
    values = [{"sampledValue": [{"value": kwh, "unitOfMeasure": unit}]} for kwh in readings_kwh]
    info = {"transactionId": "T"} | more.pop("info", {})
    request = {"eventType": kind, "transactionInfo": info, "meterValue": values, **more}
    return command(name, seconds, "TransactionEvent", request)


@pytest.mark.parametrize("order", ["forward", "backward_in_parts", "calls_first"])
def test_charges_come_together_in_any_order(history, station, order):
    log = [
        *charge(station, 0, 7)[4:],  # Its start is missing.
        *charge(station, 1000, 8)[:6],  # Its stop is.
        *charge(station, DAY - 300, 9),
        *charge(station, DAY + 1000, 9, connector=2, first_wh=5000),  # The id is used again.
        *charge(station, DAY + 1700, 9, connector=2, first_wh=5000)[-2:],  # The stop is repeated.
        *transaction_event(station, 2 * DAY, "Started"),
        *transaction_event(station, 2 * DAY + 10, "Updated", 1.5, evse={"id": 3}),
        *transaction_event(station, 2 * DAY + 20, "Updated", 2),
        *transaction_event(station, 2 * DAY + 30, "Updated", 4),
        *transaction_event(station, 2 * DAY + 40, "Updated"),
    ]
    imports = {
        "forward": [log, log],
        "backward_in_parts": [log[start : start + 6] for start in range(0, len(log), 6)][::-1],
        "calls_first": [log[0::2], random.Random(1).sample(log[1::2], len(log) // 2)],
    }
    for records in imports[order]:
        history.load(records)

    names = "id", "state", "started_at", "ended_at", "energy_wh", "stop_reason", "connector_id"
    assert pick(history.charges(station), *names) == [
        ("T", "open", moment(2 * DAY), None, 2500, None, None),
        ("9", "ended", moment(DAY + 1000), moment(DAY + 1600), 1000, "EVDisconnected", 2),
        ("9", "ended", moment(DAY - 300), moment(DAY + 300), 1000, "EVDisconnected", 1),
        ("8", "abandoned", moment(1000), None, 400, None, 1),
        ("7", "ended", None, moment(600), None, "EVDisconnected", 1),
    ]
    assert pick(history.charges(station, "--from", moment(DAY), "--to", moment(DAY + 9)), "id") == [
        ("9",)
    ]
    assert pick(history.charges(station, "--evse", 3, "--from", moment(9 * DAY)), "id") == [("T",)]


def test_one_charge_from_start_to_end(history, web, station):
    history.load(
        [
            *status(station, -1, 1, "Preparing"),
            *charge(station, 0, 1),
            *charge(station, 30, 2, connector=2),
            *status(station, 300, 1, "SuspendedEV"),
            *status(station, 301, 2, "Charging"),
            *command(station, 302, "Heartbeat", {}),
            *command(station, 590, "RemoteStopTransaction", {"transactionId": 1}),
            *charge(station, 700, 1, first_wh=2000),
        ]
    )

    pages = list(history.pages(station, "--transaction", 1, "--to", moment(0), "--limit", 3))
    assert [row["method"] for page in pages for row in page["commands"]] == [
        *("StartTransaction", "MeterValues", "MeterValues", "StatusNotification"),
        *("MeterValues", "MeterValues", "RemoteStopTransaction", "StopTransaction"),
    ]
    latest = history.run("history", station, "--transaction", 1)
    assert latest.stdout.endswith("\n6 of 6 results\n")
    assert "2 charges have this id" in latest.stderr
    assert (
        "has no transaction '3'"
        in history.run("history", station, "--transaction", 3, status=1).stderr
    )
    assert web.ask(f"api/transaction?station={station}&transaction=3")[0] == 404

    answer = history.ask("transactions", station, "--transaction", 2)
    assert web.ask(f"api/transaction?station={station}&transaction=2") == (200, answer)
    assert pick(answer["readings"], "time", "energy_wh", "power_w") == [
        (moment(30 + 120 * step), 200 * step, 6000 if 0 < step < 5 else None) for step in range(6)
    ]


def test_connector_and_evse_follow_the_transaction(history, station):
    history.load(
        charge(station, 0, 1, connector=2)
        + transaction_event(station, 1000, "Started", evse={"id": 4, "connectorId": 1})
        + transaction_event(station, 1001, "Updated")
        + transaction_event(station, 1002, "Ended", 1, 3, info={"stoppedReason": "Remote"})
    )
    assert pick(history.commands(station, "--evse", 4), "transaction_id") == [("T",)] * 3
    assert pick(history.commands(station, "--connector", 1), "transaction_id") == [("T",)] * 3
    assert pick(history.commands(station, "--connector", 2), "transaction_id") == [("1",)] * 6
    assert pick(history.charges(station, "--evse", 4), "energy_wh", "stop_reason") == [
        (2000, "Remote")
    ]


@pytest.mark.parametrize(("zone", "first"), [("Z", 0), ("", 3600)])
def test_a_stations_clock_counts_only_with_a_zone(history, station, zone, first):
    """The station reports an hour late, and sends two readings of three phases in one request."""

    def told(seconds):
        return {"timestamp": moment(seconds).replace("Z", zone)}

    def value(seconds, watts):
        power = {"measurand": "Power.Active.Import", "value": watts}
        samples = [power | {"phase": f"L{phase}-N"} for phase in (1, 2, 3)]
        return told(seconds) | {"sampledValue": [*samples, power | {"location": "Inlet"}]}

    readings = {"transactionId": 1, "meterValue": [value(60, "100"), value(120, "200.5")]}
    history.load(
        command(station, 3600, "StartTransaction", told(0), {"transactionId": 1})
        + command(station, 3720, "MeterValues", readings)
    )
    answer = history.ask("transactions", station, "--transaction", 1)
    assert answer["transaction"]["started_at"] == moment(first)
    assert pick(answer["readings"], "time", "power_w") == [
        (moment(first + 60), 300),
        (moment(first + 120), 601.5),
    ]


def test_outcomes_tell_good_commands_from_bad(history, station):
    variables = [{"attributeStatus": word} for word in ("Accepted", "UnknownVariable")]
    cases = [
        ("Reset", {}, {"status": "Accepted"}, "ok", None),
        ("UnlockConnector", {}, {"status": "Unlocked"}, "ok", None),
        ("DataTransfer", {}, {"status": "Accepted", "data": {"status": "Off"}}, "ok", None),
        ("Reset", {}, {"status": "Rejected"}, "rejected", "Rejected"),
        ("Authorize", {}, {"idTokenInfo": {"status": "Expired"}}, "rejected", "Expired"),
        ("SetVariables", {}, {"setVariableResult": variables}, "rejected", "UnknownVariable"),
        ("Reset", {}, "NotImplemented", "error", "NotImplemented"),
        ("StatusNotification", {"errorCode": "WeakSignal"}, {}, "faulted", "WeakSignal"),
        ("StatusNotification", {"connectorStatus": "Faulted"}, "Busy", "faulted", None),
        (
            "FirmwareStatusNotification",
            {"status": "DownloadFailed"},
            {},
            "faulted",
            "DownloadFailed",
        ),
    ]
    log = [item for n, case in enumerate(cases) for item in command(station, -n, *case[:3])]
    history.load([*log, record(station, -10, 2, "1", "Reset", {})])

    commands = history.commands(station)
    assert pick(commands, "verdict", "reason") == [
        *(case[3:] for case in cases),
        ("unanswered", None),
    ]
    for outcome, places in {
        "ok": [0, 1, 2],
        "Rejected,unanswered": [3, 4, 5, 10],
        "error": [6, 8],
        "faulted": [7, 8, 9],
        "result": [0, 1, 2, 3, 4, 5, 7, 9],
        "problem": range(3, 11),
    }.items():
        assert history.commands(station, "--outcome", outcome) == [commands[n] for n in places]
    text = history.run("history", station, "--to", "2025-03-02").stdout
    assert "result in 20 ms  REJECTED (Expired)\n" in text


def test_days_and_relative_times(history, station):
    times = [-0.001, 0, DAY - 0.001, DAY, ago(7200), ago(60)]
    history.load(record(station, seconds, 2, str(n), "A", {}) for n, seconds in enumerate(times))

    def found(*flags):
        return "".join(
            row["message_id"] for row in history.ask("history", station, *flags)["commands"]
        )

    assert (
        found("--day", "2025-03-01") == found("--from", "2025-03-01", "--to", "2025-03-01") == "21"
    )
    assert found("--from", "2025-03-01", "--to", "2025-03-02") == "321"
    assert found("--day", "2025-03-01", "--zone", "+01:00") == "10"
    assert found("--from", "1h", "--to", "now") == "5"
    assert found("--from", "1d", "--to", "1h30m ago") == "4"
    searched = history.run("history", station, "--day", "2025-03-01").stderr
    assert searched == f"Searched from {moment(0)} to {moment(DAY - 0.001)}.\n"


def test_a_short_answer_names_its_cause(history, web):
    history.load(
        command("Notes-Old", 0, "Heartbeat", {})
        + command("Notes-Ahead", ago(60), "Heartbeat", {})
        + command("Notes-Ahead", ago(-3600), "Heartbeat", {})
    )

    def note(station, route="history", **parameters):
        (found,) = web.ask(f"api/{route}?" + urlencode({"station": station} | parameters))[1][
            "notes"
        ]
        return found

    assert (
        note("notes-old")["stations"]
        == note("notes-old", "transactions")["stations"]
        == ["Notes-Old"]
    )
    assert "case-sensitive" in note("notes-old")["text"]
    assert note("Notes-Olf")["stations"][0] == "Notes-Old"
    assert pick([note("Notes-Old")], "kind", "latest") == [("out_of_range", moment(0))]
    assert note("Notes-Ahead")["kind"] == "future"
    assert note("Notes-Old", day="2025-03-01", method="Heartbeat,hartbeat")["methods"] == [
        "Heartbeat"
    ]
    assert note("Notes-Old", day="2025-03-01", connector=1)["kind"] == "filtered"
    assert "in the future" in history.run("history", "Notes-Ahead").stderr


def test_the_demo_keeps_to_its_own_keyspace(history, station):
    history.load(command(station, 0, "Heartbeat", {}))
    assert "--keyspace of its own" in history.run("demo", status=1).stderr
