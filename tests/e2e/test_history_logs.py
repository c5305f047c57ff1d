"""The logs that `stationdb ocpp import` reads. tests/cluster runs these on Cassandra too."""

# The fixtures are imported, and then named as arguments.
# ruff: noqa: F811

import gzip
import json

import pytest

from tests.e2e.test_history import history, station, web  # noqa: F401
from tests.harness.history import json_lines, moment, pick, record

STEVE = """\
[INFO ] 2025-03-01 00:00:00,001 de.rwth.idsg.steve.Application (main) - Loaded the properties
java.lang.IllegalStateException: no session for [2,"x","Heartbeat",{}]
[INFO ] 2025-03-01 00:00:00,120 de.rwth.idsg.steve.ocpp.ws.WebSocketLogger (qtp1-2) - \
[chargeBoxId=BOX, sessionId=s] Received: [2,"a1","Heartbeat",{}]
[INFO ] 2025-03-01 00:00:00,130 de.rwth.idsg.steve.ocpp.ws.WebSocketLogger (qtp1-2) - \
[chargeBoxId=BOX, sessionId=s] Sending ping message
[INFO ] 2025-03-01 00:00:00,150 de.rwth.idsg.steve.ocpp.ws.WebSocketLogger (qtp1-2) - \
[chargeBoxId=BOX, sessionId=s] Sending: [3,"a1",{}]
"""
MOBILITY_HOUSE = """\
2025-03-01 00:00:00.120 INFO (MainThread) [ocpp] BOX: receive message [2,"a1","Heartbeat",
{
}]
2025-03-01 00:00:00.150 INFO (MainThread) [ocpp] BOX: send [3,"a1",{}]
"""
EVEREST = """\
2025-03-01T00:00:00.010Z: SYS> Connected

2025-03-01T00:00:00.120Z: ChargePoint>CentralSystem Heartbeat
[
  2, "a1", "Heartbeat", {}
]

2025-03-01T00:00:00.150Z: CentralSystem>ChargePoint  HeartbeatResponse
[
  3, "a1", {}
]
"""
CALL, RESULT = '[2,"a1","Heartbeat",{}]', '[3,"a1",{}]'
RECORDS = [record("BOX", 0.12, *json.loads(CALL)), record("BOX", 0.15, *json.loads(RESULT))]
NESTED = [
    {"at": 1740787200.12, "who": {"id": "BOX"}, "ws": {"a": 1, "Data": json.loads(CALL)}},
    {"at": "1740787200150000", "who.id": "BOX", "ws": {"data": RESULT}},
]

# Each holds one Heartbeat of BOX at 00:00:00.120, which is answered in 30 ms.
LOGS = {
    "steve": [STEVE],
    "steve_after_a_long_start": ["Starting\n" * 50 + "{\n}\n" + STEVE.replace("\n", "\r\n")],
    "mobility_house": [MOBILITY_HOUSE],
    "mobility_house_cut_inside_a_frame": ['{\n"status": "Accepted"\n}]\n' + MOBILITY_HOUSE],
    "mobility_house_plain": [MOBILITY_HOUSE.replace("INFO (MainThread) [ocpp] ", "INFO:ocpp:")],
    "mobility_house_other": [MOBILITY_HOUSE.replace("INFO (MainThread) [ocpp]", "- ocpp - INFO -")],
    "everest": [EVEREST, "--station", "BOX"],
    "array": [json.dumps(RECORDS)],
    "indented_array": [json.dumps(RECORDS, indent=2)],
    "indented_objects": ["\n".join(json.dumps(item, indent=2) for item in RECORDS)],
    "nested_keys_and_epoch_times": [
        json_lines(NESTED),
        *("--station-column", "who.id", "--time-column", "at", "--frame-column", "ws.data"),
    ],
    "csv_without_a_station": [
        f"time\tframe\n1740787200120\t{CALL}\n1740787200150\t{RESULT}\n",
        *("--station", "BOX"),
    ],
    "epoch_seconds": [
        f"time\tframe\n1740787200.12\t{CALL}\n01740787200.15\t{RESULT}\n",
        *("--station", "BOX", "--time-format", "epoch-s", "--zone", "Asia/Tokyo"),
    ],
    "spreadsheet_dates": [
        f"time\tframe\n45717.250001389\t{CALL}\n45717.250001736\t{RESULT}\n",
        *("--station", "BOX", "--time-format", "excel", "--zone", "+06:00"),
    ],
    "named_zone": [STEVE.replace(" 00:00:", " 01:00:"), "--zone", "Europe/Berlin"],
    "offset": [STEVE.replace(" 00:00:", " 05:30:"), "--zone", "+05:30"],
    "zone_yields_to_the_log": [EVEREST, "--station", "BOX", "--zone", "Asia/Tokyo"],
    "pattern": [
        f"01.03.2025 00:00:00.12 BOX << {CALL} (23 bytes)\nnoise\n"
        f"01.03.2025 00:00:00.15 BOX >> {RESULT}\n",
        *("--pattern", r"^(?<time>\S+ \S+) (?<station>\S+) (?<direction><<|>>) (?<frame>.*)"),
        *("--time-format", "%d.%m.%Y %T.%f"),
    ],
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_in_each_format(history, station, name):
    text, *flags = (part.replace("BOX", station) for part in LOGS[name])
    assert history.run("import", "-", *flags, text=text).stderr == ""
    assert pick(history.commands(station), "method", "created_at", "response_ms") == [
        ("Heartbeat", moment(0.12), 30)
    ]


@pytest.mark.parametrize(
    ("text", "flags", "status", "phrase"),
    [
        (EVEREST, [], 1, "--station"),
        ("Started\nStopped\n", [], 1, "has no frame"),
        ("station,time,frame\n", [], 1, "has no frame"),
        ("[]", [], 1, "has no frame"),
        (f"INFO:ocpp:BOX: send {CALL}\n", [], 1, "line 1: the line has no time"),
        (STEVE, ["--pattern", "(?<time>x)(?<station>y)"], 1, "no line matches"),
        (STEVE, ["--pattern", "(?<time>x"], 2, "missing closing parenthesis"),
        (STEVE, ["--pattern", "(?<time>x)"], 2, "(?<station>...), or --station"),
        (STEVE, ["--time-format", "%T"], 1, "in the format '%T'"),
        (STEVE, ["--time-format", "yyyy-MM-dd"], 2, "--time-format takes"),
        (json_lines([RECORDS[0] | {"time": 10**12}]), ["--time-format", "epoch-s"], 1, "to 2999"),
        (STEVE, ["--zone", "Europe"], 2, "neither a zone"),
        (gzip.compress(b"\n")[:-4], [], 1, "cut short"),
    ],
    ids=range(13),
)
def test_a_log_that_cannot_be_read_is_refused_by_cause(history, text, flags, status, phrase):
    assert phrase in history.run("import", "-", *flags, text=text, status=status).stderr


def test_a_zone_name_without_tzdata_is_refused(history, monkeypatch, tmp_path):
    monkeypatch.setenv("TZDIR", str(tmp_path))
    assert "need tzdata" in history.run("import", "-", "--zone", "Europe/Berlin", status=2).stderr


def test_the_hour_that_clocks_show_twice_follows_the_log(history, station):
    times = ["01:50", "02:10", "02:50", "02:10", "02:50", "03:10"]
    log = [{"time": f"2024-10-27 {time}", "frame": [2, "1", "A", {}]} for time in times]
    history.run(
        "import", "-", "--station", station, "--zone", "Europe/Berlin", text=json_lines(log)
    )

    page = history.ask("history", station, "--day", "2024-10-27", "--zone", "Europe/Berlin")
    found = [command["created_at"][11:16] for command in page["commands"]]
    assert found[::-1] == ["23:50", "00:10", "00:50", "01:10", "01:50", "02:10"]


def test_a_cut_frame_or_object_spoils_only_itself(history, station):
    cut = '2025-03-01 00:00:00.100 INFO [ocpp] BOX: receive message [2,"cut","A",{"a":\n'
    text = (cut + MOBILITY_HOUSE + cut).replace("BOX", station)
    errors = history.run("import", "-", text=text, status=1).stderr
    assert [line.split(": ")[1] for line in errors.splitlines()[:-1]] == ["line 1", "line 6"]

    first, second, third = (json.dumps(record(station, n, 2, str(n), "A", {})) for n in (1, 2, 3))
    errors = history.run(
        "import", "-", text=f"[\n{first},\n{second[:-1]},\n{third}", status=1
    ).stderr
    assert "line 3: broken JSON" in errors
    assert "line 4: the array is not closed" in errors
    assert pick(history.commands(station), "message_id") == [("3",), ("1",), ("a1",)]


def test_several_files_packed_or_not_make_one_import(history, station, tmp_path):
    calls = [json_lines([record(station, 0, 2, str(n), "A", {})]).encode() for n in (1, 2)]
    files = {
        "new.log": json_lines(record(station, 1, 3, str(n), {}) for n in (1, 2)).encode(),
        "notes.txt": b"nothing here\n",
        "old.log.gz": gzip.compress(b" " * 600_000 + calls[0]) + gzip.compress(calls[1]),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)

    paths = [tmp_path / name for name in files]
    assert "opening" in history.run("import", *paths, tmp_path / "absent", status=1).stderr
    assert history.commands(station) == []

    done = history.run("import", *paths, status=1)
    assert "notes.txt: it has no frame" in done.stderr
    assert pick(history.commands(station), "message_id", "response") == [("2", "{}"), ("1", "{}")]


def test_equal_times_keep_the_logs_order(history, web, station):
    log = [record(station, 0, 2, str(n), "ABC"[n % 3], {}) for n in range(10)]
    rows = (
        f"SELECT * FROM $KS.commands WHERE station_id = '{station}' AND day_bucket = '2025-03-01'"
    )
    history.load(log)
    stored = history.query(rows).rows
    history.load(log)
    assert history.query(rows).rows == stored

    for number in range(10, 14):
        web.ask("api/frames", json_lines([record(station, 0, 2, str(number), "A", {})]).encode())
    pages = history.pages(station, "--limit", 3)
    found = [int(command["message_id"]) for page in pages for command in page["commands"]]
    assert found == list(range(14))[::-1]


@pytest.mark.parametrize("is_split", [False, True])
def test_ocpp_2_1_has_two_more_types_of_message(history, station, is_split):
    refusal = [5, "c1", "FormatViolation", "bad", {}]
    log = [
        record(station, 0, 6, "s1", "NotifyPeriodicEventStream", {}),
        record(station, 1, 2, "c1", "Authorize", {}),
        record(station, 2, 3, "c1", {}),
        record(station, 3, *refusal),
    ]
    for records in [[item] for item in log] if is_split else [log, log]:
        assert history.load(records).stderr == ""
    assert "without a call: 1" in history.load([record(station, 4, 3, "s1", {})]).stdout

    commands = history.commands(station)
    assert pick(commands, "outcome", "verdict", "reason", "response") == [
        ("result", "rejected", "result rejected: FormatViolation", "{}"),
        ("sent", "sent", None, None),
    ]
    assert json.loads(commands[0]["result_error"]) == refusal
    assert history.commands(station, "--outcome", "unanswered") == []


@pytest.mark.parametrize("words", [("in", "out"), ("cs", "csms"), ("CP -> CS", "CS -> CP")])
@pytest.mark.parametrize("is_split", [False, True])
def test_directions_tell_crossed_calls_apart(history, station, words, is_split):
    up, down = ({"direction": word} for word in words)
    calls = [
        record(station, 0, 2, "7", "Heartbeat", {}) | up,
        record(station, 1, 2, "7", "Reset", {}) | down,
    ]
    results = [
        record(station, 2, 3, "7", {"currentTime": "now"}) | down,
        record(station, 3, 3, "7", {"status": "Accepted"}) | up,
    ]
    for records in [calls, results] if is_split else [calls + results]:
        assert history.load(records).stderr == ""
    assert pick(history.commands(station), "method", "sender", "response") == [
        ("Reset", "backend", '{"status":"Accepted"}'),
        ("Heartbeat", "station", '{"currentTime":"now"}'),
    ]


def test_a_field_named_direction_is_firm_only_if_a_flag_says_so(history, station):
    def log(name, word):
        frames = [2, "1", "A", {}], [3, "1", {}]
        return json_lines(record(name, 0, *frame) | {"direction": word} for frame in frames)

    for word in "inbound", "north":
        assert history.run("import", "-", text=log(station + word, word)).stderr == ""
        assert pick(history.commands(station + word), "outcome") == [("result",)]

    firm = ["import", "-", "--direction-column", "direction"]
    assert "from the other side" in history.run(*firm, text=log(station, "inbound")).stderr
    assert "'north' is not" in history.run(*firm, text=log(station, "north"), status=1).stderr
