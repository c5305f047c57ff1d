"""`stationdb ocpp`. The tests share the tables, so each has stations and ids of its own.

tests/cluster runs them again on three Cassandra nodes.
"""

import base64
import csv
import io
import json
import random
import subprocess
import time
from urllib.parse import urlencode

import pytest

from tests.harness.history import History, fleet_log, json_lines, moment, pick, record
from tests.harness.server import Stationdb, wait_until

DAY = 86400
CELLS = (
    "SELECT TTL(request), TTL(response) FROM $KS.commands WHERE station_id = ? AND day_bucket = ?"
)


@pytest.fixture(scope="module")
def history(binary, tmp_path_factory):
    with Stationdb(binary, tmp_path_factory.mktemp("history")) as server:
        history = History(binary, server)
        history.load([])
        yield history


@pytest.fixture(scope="module")
def web(history):
    with history.serve() as web:
        yield web


@pytest.fixture
def station(request):
    return request.node.name.removeprefix("test_")[-60:]


def test_a_call_and_its_result_make_one_row(history, station):
    payload = '{"connectorId": 2, "v": 0.10, "big": 123456789012345678901234, "s": "a \\" \\\\ b"}'
    text = f'{{"frame": [2, "one-row", "MeterValues", {payload}], "station": "{station}",'
    text += ' "extra": [1], "time": "2025-03-01T01:00:00.1239+01:00"}\n'
    text += json.dumps({"station": station, "time": moment(0.2), "frame": '[3, "one-row", {}]'})
    history.run("import", "-", text=text)

    page = history.page(station)
    assert json.loads(history.run("lookup", "one-row", "--json").stdout) == page
    del page["commands"][0]["command_id"]
    assert page == {
        "commands": [
            {
                "station": station,
                "message_id": "one-row",
                "method": "MeterValues",
                "created_at": "2025-03-01T00:00:00.123Z",
                "request": '{"connectorId":2,"v":0.10,"big":123456789012345678901234,'
                '"s":"a \\" \\\\ b"}',
                "response": "{}",
                "outcome": "result",
                "responded_at": "2025-03-01T00:00:00.200Z",
                "response_ms": 77,
                "connector_id": 2,
                "evse_id": None,
                "trigger_reason": None,
                "verdict": "ok",
                "reason": None,
                "sender": "station",
                "transaction_id": None,
                "result_error": None,
            }
        ],
        "next_cursor": "",
        "count": {"kind": "exact", "value": 1},
    }

    ((call_ttl, response_ttl),) = history.query(CELLS, station, "2025-03-01").rows
    assert 90 * DAY - 600 < call_ttl == response_ttl <= 90 * DAY
    lookup_ttl = "SELECT TTL(method) FROM $KS.command_ids WHERE message_id = 'one-row'"
    assert DAY - 600 < history.query(lookup_ttl).rows[0][0] <= DAY


def test_the_command_id_of_a_call_never_changes(history):
    history.load([record("fixed", 0, 2, "fixed", "Heartbeat", {})])
    assert pick(history.commands("fixed"), "command_id") == [
        ("1e5c5b73-f630-11ef-981d-58a74aeca20b",)
    ]


def conversation(station):
    """Reused ids, a call without a result, an error, both directions at once, and midnight."""
    return [
        record(station, 0, 2, "100", "BootNotification", {}),
        record(station, 300, 2, "100", "BootNotification", {}),
        record(station, 301, 3, "100", {"n": 1}),
        record(station, 600, 2, "100", "Heartbeat", {}),
        record(station, 600, 4, "100", "NotSupported", "no", {}),
        record(station, 900, 2, "7", "Reset", {}),
        record(station, 901, 2, "7", "Heartbeat", {}),
        record(station, 902, 3, "7", {"n": 2}),
        record(station, 903, 3, "7", {"n": 3}),
        record(station, 1000, 2, "slow", "UnlockConnector", {}),
        record(station, 2000, 3, "slow", {"n": 4}),
        record(station, DAY - 0.001, 2, "100", "Heartbeat", {}),
        record(station, DAY + 1, 3, "100", {"n": 5}),
    ]


@pytest.mark.parametrize("order", ["forward", "reversed", "shuffled", "calls_first", "doubled"])
def test_responses_find_their_calls(history, station, order):
    log = conversation(station)
    imports = {
        "forward": [log],
        "reversed": [log[::-1]],
        "shuffled": [random.Random(1).sample(log, len(log))],
        "calls_first": [[r for r in log if (r["frame"][0] == 2) == call] for call in (True, False)],
        "doubled": [log + log],
    }[order]
    for records in imports:
        assert history.load(records).stderr == ""

    commands = history.commands(station)
    assert pick(commands, "created_at", "outcome", "response") == [
        (moment(DAY - 0.001), "result", '{"n":5}'),
        (moment(1000), "result", '{"n":4}'),
        (moment(901), "result", '{"n":2}'),
        (moment(900), "result", '{"n":3}'),
        (moment(600), "error", '[4,"100","NotSupported","no",{}]'),
        (moment(300), "result", '{"n":1}'),
        (moment(0), "unanswered", None),
    ]

    for records in reversed(imports):
        assert history.load(records).stderr == ""
    assert history.commands(station) == commands
    assert history.query(CELLS, station, "2025-03-02").rows == []


def test_a_late_result_expires_with_its_call(history, station):
    call = record(station, 0, 2, station, "Heartbeat", {})
    history.load([call])

    # As it would be long after its import: little time is left, and the lookup row is gone.
    key = "station_id, day_bucket, method, created_at, command_id, message_id, request"
    where = f"WHERE station_id = '{station}' AND day_bucket = '2025-03-01'"
    (row,) = history.query(f"SELECT {key} FROM $KS.commands {where}").raw_rows
    history.query(f"INSERT INTO $KS.commands ({key}) VALUES (?,?,?,?,?,?,?) USING TTL 500", *row)
    history.query("DELETE FROM $KS.command_ids WHERE message_id = ?", station)

    history.load([record(station, DAY, 3, station, {})])
    ((call_ttl, response_ttl),) = history.query(CELLS, station, "2025-03-01").rows
    assert 0 < call_ttl == response_ttl <= 500

    history.load([call])
    ((call_ttl, response_ttl),) = history.query(CELLS, station, "2025-03-01").rows
    assert call_ttl == response_ttl > 89 * DAY


def test_a_response_without_a_call_is_named_and_writes_nothing(history, station):
    done = history.load(
        [
            record(station, 0, 2, "1", "Heartbeat", {}),
            record(station, DAY + 1, 3, "1", {}),
            record(station + "!", 1, 3, "1", {}),
        ]
    )
    assert "line 2: left out a response" in done.stderr
    assert "line 3: left out a response" in done.stderr
    assert "without a call: 2" in done.stdout
    assert pick(history.commands(station), "outcome") == [("unanswered",)]
    assert history.commands(station + "!") == []


def test_fields_are_extracted_and_filtered(history, station):
    payloads = {
        "StatusNotification": {"connectorId": 0, "evseId": "3"},
        "TransactionEvent": {"evse": {"id": 1, "connectorId": 2}, "triggerReason": "EVDeparted"},
        "NotifyEvent": {"eventData": [{"component": {"evse": {"id": 3}}}]},
        "com.acme/Ünlock": {"connectorId": 2, "inner": {"connectorId": 9}},
        "DataTransfer": {"connectorId": "left", "evseId": 2**40, "triggerReason": 5},
    }
    history.load(record(station, -n, 2, "x", *item) for n, item in enumerate(payloads.items()))
    assert pick(history.commands(station), "connector_id", "evse_id", "trigger_reason") == [
        (0, 3, None),
        (2, 1, "EVDeparted"),
        (None, 3, None),
        (2, None, None),
        (None, None, None),
    ]

    def found(*flags):
        return [list(payloads).index(row["method"]) for row in history.commands(station, *flags)]

    assert found("--connector", 0) == [0]
    assert found("--connector", 2) == [1, 3]
    assert found("--evse", 3, "--method", "NotifyEvent, Absent,NotifyEvent") == [2]
    assert found("--except", "NotifyEvent, StatusNotification") == [1, 3, 4]
    assert found("--trigger-reason", "EVDeparted") == [1]
    assert found("--from", moment(-3), "--to", moment(-1)) == [1, 2, 3]
    assert found("--to", "2025-03-01") == [0, 1, 2, 3, 4]
    assert found("--to", moment(90 * DAY - 1)) == [0, 1]


def test_bad_lines_are_named_and_the_rest_goes_in(history, station):
    good = json_lines([record(station, 0, 2, "a", "Heartbeat", {})]).encode().strip()
    bad = {
        good[20:]: "not a JSON object",
        good[:-3]: "broken JSON",
        good.replace(b"[2,", "[2,\xa0".encode()): "\\u00a0",
        good + b"x": "the end of the line",
        good.replace(b"2025-03-01", b"2025-02-30"): "ISO 8601",
        good.replace(b"2025-03-01T", b"03/01/2025 "): "ISO 8601",
        good.replace(b"station", b"site", 1): 'no "station"',
        good.replace(b"[2,", b"[9,"): "type is 9",
        good.replace(b",{}", b""): "a call is",
        good.replace(b'"a"', b'""'): "message id is empty",
        good.replace(b"Heartbeat", b"H" * 256): "longer than 255",
        good.replace(b"Heartbeat", b"Caf\xe9"): "--encoding",
        good.replace(b"{}", b"[" * 5000): "depth",
        b" " * (4 << 20) + good: "longer than 4 MiB",
    }
    done = history.run("import", "-", text=b"\n".join([*bad, b"", good]), status=1)

    *problems, summary = done.stderr.splitlines()
    for number, (problem, phrase) in enumerate(zip(problems, bad.values(), strict=True), 1):
        assert f"line {number}: " in problem
        assert phrase in problem
    assert "14 bad lines" in summary
    assert len(history.commands(station)) == 1


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


SAVED_FORMS = {
    "excel_utf8": lambda rows: as_csv(rows).encode("utf-8-sig"),
    "excel_unicode_text": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "semicolons": lambda rows: ("sep=;\r\n" + as_csv(rows, delimiter=";")).encode(),
    "old_mac": lambda rows: as_csv(rows, lineterminator="\r", quoting=csv.QUOTE_ALL).encode(),
    "title": lambda rows: as_csv([["Log"], [], *rows, ["", "", "", ""], *rows]).encode(),
    "windows_1252": lambda rows: as_csv(rows).encode("cp1252"),
    "powershell": lambda rows: "".join(
        json.dumps(dict(zip(rows[0], row, strict=True)), ensure_ascii=False) + "\r\n"
        for row in rows[1:]
    ).encode("utf-16"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_files_as_spreadsheets_and_windows_save_them(history, station, form, tmp_path):
    rows = [
        ["Timestamp ", "ID", "note", "msg"],
        ["2025-03-01", station, "", '[2, "1",\r\n "Authorize", {"idTag": "é;€,\\"x\\""}]'],
        ["2025-03-01 0:00:02", station, "a,b", '[3, "1", {}]'],
    ]
    path = tmp_path / "log"
    path.write_bytes(SAVED_FORMS[form](rows))
    flags = ["--time-column", "timestamp", "--station-column", "id", "--frame-column", "msg"]
    flags += ["--encoding", "windows-1252"] if form == "windows_1252" else []

    assert history.run("import", path, *flags).stderr == ""
    assert pick(history.commands(station), "created_at", "request", "response_ms") == [
        (moment(0), '{"idTag":"é;€,\\"x\\""}', 2000)
    ]


def test_a_cut_csv_line_spoils_only_itself(history, station):
    rows = [[station, moment(n), f'[2,\n"{n}","Heartbeat",{{}}]'] for n in range(3)]
    text = f'station,time,frame\n{as_csv(rows[:1])}{station},2025-03-01,"[2,""cut\n'
    done = history.run("import", "-", text=text + as_csv(rows[1:]) + "a,b\n", status=1)
    assert [line.split(": ")[1] for line in done.stderr.splitlines()[:-1]] == ["line 4", "line 9"]
    assert pick(history.commands(station), "message_id") == [("2",), ("1",), ("0",)]


def test_a_file_in_no_known_format_is_refused_by_cause(history):
    assert "--station-column" in history.run("import", "-", text="a,b\n1,2\n", status=1).stderr
    assert "JSON array" in history.run("import", "-", text='[2,"1","A",{}]\n', status=1).stderr
    assert "has no history" in history.within("absent").run("history", "x", status=1).stderr


def test_an_unmarked_utf16_log_is_refused_by_cause(history, station):
    text = json_lines([record(station, 0, 2, "1", "Heartbeat", {})])
    table = as_csv([["station", "time", "frame"], [station, moment(0), '[2,"1","Heartbeat",{}]']])
    for data in (t.encode("utf-16-le") for t in (text, table)):
        assert "not UTF-8 text" in history.run("import", "-", text=data, status=1).stderr

    history.run("import", "-", "--encoding", "UTF-16LE", text=data)
    assert len(history.commands(station)) == 1


def test_a_pipe_is_stored_as_it_arrives(history, station):
    command = history.command("import", "-")
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
        # The first result comes before its call.
        for frames, count in (([3, "1", {}], [2, "2", "A", {}]), 1), (([2, "1", "B", {}],), 2):
            process.stdin.write(json_lines(record(station, 0, *frame) for frame in frames))
            process.stdin.flush()
            wait_until(lambda count=count: len(history.commands(station)) == count)
    assert process.returncode == 0
    assert pick(history.commands(station, "--method", "B"), "outcome") == [("result",)]


def test_pages_merge_methods_and_days_and_hold_under_ties_and_inserts(history, station):
    chance = random.Random(7)
    times = [chance.choice([0, 5, DAY - 0.001, DAY, 40 * DAY, 79 * DAY]) for _ in range(700)]
    methods = chance.choices("ABC", [1, 20, 3], k=len(times))
    history.load(record(station, t, 2, str(n), methods[n], {}) for n, t in enumerate(times))
    times += [DAY] * 300
    history.load(record(station, DAY, 2, str(n), "B", {}) for n in range(700, 1000))

    seen = []
    for page in history.pages(station, "--limit", 125):
        assert page["count"] == {"kind": "exact", "value": len(times) - len(seen)}
        assert len(page["commands"]) == 125
        seen += page["commands"]
        history.load([record(station, 80 * DAY, 2, f"new{len(seen)}", "A", {})])

        if cursor := page["next_cursor"]:
            last = seen[-1]
            assert json.loads(base64.urlsafe_b64decode(cursor + "==")) == {
                "b": last["created_at"][:10],
                "t": last["created_at"],
                "id": last["command_id"],
            }

    assert sorted(int(row["message_id"]) for row in seen) == list(range(len(times)))
    assert [row["created_at"] for row in seen] == [moment(t) for t in sorted(times, reverse=True)]


def test_the_count_stops_at_its_cap(history, station):
    history.load(fleet_log(1200, [station]))

    def count_line(*flags):
        output = history.run("history", station, "--to", "2025-03-09", *flags).stdout
        return next(line for line in output.splitlines() if line.endswith(" results"))

    assert count_line() == "50 of 1,200 results"
    assert count_line("--count-cap", 1200) == "50 of 1,200 results"
    assert count_line("--count-cap", 1199) == "50 of more than 1,199 results"
    assert count_line("--connector", 9) == "0 of 0 results"
    page = history.page(station, "--count-cap", 0, "--limit", 3)
    assert page["count"] == {"kind": "more_than", "value": 3}
    assert page["next_cursor"]


def test_an_empty_answer_names_the_default_range(history):
    done = history.run("history", "nowhere", "--to", "2025-04-01")
    assert "Nothing before 2025-01-01T00:00:00.000Z was searched" in done.stderr


def test_lookup_shows_every_use_of_an_id(history, station):
    uses = [(station + "a", 1), (station + "b", 2), (station + "a", 3)]
    history.load(record(name, seconds, 2, station, "Heartbeat", {}) for name, seconds in uses)

    def found(*flags):
        page = json.loads(history.run("lookup", station, "--json", *flags).stdout)
        return pick(page["commands"], "created_at"), page["count"]["value"]

    assert found("--limit", 2) == ([(moment(3),), (moment(2),)], 3)
    cursor = history.ask("lookup", station, "--limit", 2)["next_cursor"]
    assert found("--cursor", cursor) == ([(moment(1),)], 1)
    assert found("--station", station + "a") == ([(moment(3),), (moment(1),)], 2)
    assert "no command has that id" in history.run("lookup", "absent", status=1).stderr


def test_the_terminal_gets_no_control_characters(history, station):
    frame = [2, "\x1b[2J", "A\nB", {"text": "\x9b31m\u202e\x7f"}]
    text = json.dumps(record(station, 0, *frame), ensure_ascii=False)
    done = history.run("import", "-", text=text + "\n\x1b[2J\n", status=1)
    output = history.run("history", station, "--to", "2025-03-02").stdout
    assert "A\\u000aB  id \\u001b[2J" in output
    assert "\\u009b31m\\u202e\\u007f" in output
    assert (output + done.stderr).replace("\n", "").isprintable()


def test_live_frames_are_read_back_over_http(history, web, station):
    call = {"station": station, "frame": [2, station, "Heartbeat", {}]}
    status, answer = web.ask("api/frames", json.dumps(call).encode())
    assert (status, answer["calls"]) == (200, 1)

    time.sleep(0.002)
    result = {"station": station, "frame": [3, station, {}]}
    status, answer = web.ask("api/frames", json_lines([result, {}]).encode())
    assert (status, answer["responses"]) == (422, 1)
    assert answer["problems"] == [{"line": 2, "error": 'the record has no "station"'}]

    status, page = web.ask(f"api/history?station={station}&cursor=&method=Heartbeat")
    assert (status, pick(page["commands"], "outcome")) == (200, [("result",)])
    assert page == json.loads(history.run("history", station, "--json").stdout)
    assert web.ask(f"api/lookup?id={station}") == (200, page)
    assert web.ask("api/stations")[1]["stations"]

    metrics = web.get("metrics")[1]
    assert "stationdb_ocpp_database_up 1\n" in metrics
    assert 'posted_records_total{kind="bad"} 0' not in metrics
    assert 'stationdb_ocpp_stations{health="ok"} 0' not in metrics


def encoded(**fields):
    return base64.urlsafe_b64encode(json.dumps(fields).encode()).decode()


def test_mistakes_in_a_query_are_named(history, web):
    uuid = "9f1a4000-f62f-11ef-8080-808080808080"
    good = encoded(b="2025-03-01", t=moment(0), id=uuid)
    assert web.ask("api/history?" + urlencode({"station": "x", "cursor": good}))[0] == 200

    broken = [good[:-9], "!", "A" * 999, encoded(b="2025-03-02", t=moment(0), id=uuid)]
    broken += [encoded(b="2025-03-01", t=moment(0), id=text) for text in (uuid[:-2], "0" * 32, 1)]
    mistakes = [({"cursor": cursor}, "is broken") for cursor in broken] + [
        ({"count_cap": 100_001}, "from 0 to 100000"),
        ({"outcome": "fine"}, "one of ok, sent,"),
        ({"day": "2025-03-01 10:00"}, "the day is a date"),
        ({"day": "today", "to": "now"}, "either a day"),
        ({"from": "1x"}, "such as 1h"),
        ({"silent": "long"}, "length of time"),
        ({"sort": "name,heard"}, "one thing"),
        ({"limit": 0}, "from 1 to 1000"),
        ({"connector": "one"}, "whole number"),
        ({"to": "yesterday"}, "ISO 8601"),
        ({"from": "2025-03-02", "to": "2025-03-01"}, "later than"),
        ({"from": "1970-01-01", "to": "2999-01-01"}, "100 years"),
        ({"station": b"\xff"}, "UTF-8"),
        ({"station": ""}, "missing"),
        ({"methods": "A"}, "no parameter 'methods'"),
    ]
    for parameters, phrase in mistakes:
        status, answer = web.ask("api/history?" + urlencode({"station": "x"} | parameters))
        assert status == 400
        assert phrase in answer["error"]

    assert "is broken" in history.run("history", "x", "--cursor", "abc", status=2).stderr
    assert web.ask("api/absent")[0] == 404
    assert web.ask("api/frames")[0] == 405
    assert web.ask("api/frames", b"text")[0] == 400
    assert web.ask("api/frames", b"", {"Content-Length": str(9 << 20)})[0] == 413


def test_other_sites_and_wrong_tokens_are_refused(history, web, tmp_path):
    assert web.ask("api/stations", headers={"Host": "localhost.example"})[0] == 403
    assert web.ask("api/frames", b"", {"Origin": "http://site.example"})[0] == 403
    assert web.ask("api/frames", b"", {"Origin": web.url.rstrip("/")})[0] == 200
    assert "needs a token" in history.run("serve", "--listen", "0.0.0.0", status=2).stderr

    token = "0123456789abcdef"
    (tmp_path / "token").write_text(token + "\r\n")
    with history.serve("--token-file", tmp_path / "token") as guarded:
        assert guarded.ask("api/frames", b"")[0] == guarded.ask("metrics")[0] == 401
        assert guarded.get("health") == (200, "ok\n")
        for shown, status in (token, 200), (token[:-1], 401), (token[:-1] + "0", 401):
            headers = {"Authorization": f"Bearer {shown}"}
            assert guarded.ask("api/stations", headers=headers)[0] == status
