"""The clients, against a server that fails on request and a connection that stalls."""

import json
import socket
import subprocess

import pytest

from tests.drivers.port_mapping import PortMapping
from tests.harness.history import History, fleet_log, json_lines
from tests.harness.protocol import HEADER, Opcode
from tests.harness.server import wait_until

KEYSPACE = "CREATE KEYSPACE k WITH replication = {'class':'SimpleStrategy','replication_factor':1}"


@pytest.fixture
def history(binary, start_server):
    history = History(binary, start_server("--ephemeral"))
    history.load([])
    return history


def test_an_import_and_a_read_outlast_every_passing_fault(history):
    faults = ["WRITE_TIMEOUT", "WRITE_TIMEOUT AND applied = true", "UNAVAILABLE", "OVERLOADED"]
    history.server.run(*(f"STATIONDB FAIL NEXT 9 WRITES WITH {fault}" for fault in faults))
    history.server.run("STATIONDB FAIL NEXT 1 WRITES WITH DISCONNECT")
    log = list(fleet_log(60, ["s"]))
    history.load(log)

    history.server.run("STATIONDB FAIL NEXT 3 READS WITH READ_TIMEOUT")
    commands = history.commands("s")
    assert len(commands) == 60
    assert sum(row["response"] is not None for row in commands) == len(log) - 60


def test_a_lasting_fault_ends_in_a_clear_failure(history):
    history.server.run("STATIONDB FAIL ALL WRITES WITH WRITE_TIMEOUT")
    text = json_lines(fleet_log(5, ["s"]))
    errors = history.run("import", "-", "--retries", 1, text=text, status=1).stderr
    assert "can be imported again: gave up after 2 attempts" in errors


def test_preparing_again_uses_up_no_retry(binary, start_server):
    server = start_server("--ephemeral")
    server.run(KEYSPACE, "CREATE TABLE k.t (p int PRIMARY KEY, v int)")
    command = [binary, "load", "k.t", "--port", str(server.port), "--retries", "1"]
    with (
        server.connect() as connection,
        subprocess.Popen(command, stdin=subprocess.PIPE) as loader,
    ):
        loader.stdin.write(b"p,v\n1,1\n")
        loader.stdin.flush()
        wait_until(lambda: connection.rows("SELECT p FROM k.t"))
        server.run("STATIONDB FORGET PREPARED", "STATIONDB FAIL NEXT 1 WRITES WITH OVERLOADED")
        loader.stdin.write(b"1,2\n")
        loader.stdin.close()
        assert loader.wait(60) == 0
        assert connection.rows("SELECT v FROM k.t") == [(2,)]


def test_a_dead_host_and_a_silent_one_are_passed_over(history, start_server, stationdb):
    silent = History(history.binary, start_server("--ephemeral"))
    silent.load([])
    silent.server.run("STATIONDB DELAY ALL WRITES BY 60s")
    other = f"127.0.0.1:{history.server.port}"
    silent.run("import", "-", "--host", other, "--timeout", 1, text=json_lines(fleet_log(5, ["s"])))

    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        hosts = f"127.0.0.1:{unused.getsockname()[1]},{other}"
        output = stationdb("ocpp", "history", "s", "--host", hosts, "--to", "2025-03-02").stdout
    assert output.endswith("5 of 5 results\n")


@pytest.fixture
def sides(start_server, tmp_path):
    source, target = start_server("--ephemeral"), start_server("--ephemeral")
    ends = ["--from", f"127.0.0.1:{source.port}", "--to", f"127.0.0.1:{target.port}"]
    return source, target, ["copy", "k", *ends, "--state", str(tmp_path / "state")]


def test_a_killed_copy_resumes_inside_a_partition(sides, binary, stationdb, tmp_path):
    source, target, arguments = sides
    rows = "".join(f"INSERT INTO k.t (p, c, v) VALUES (1, {c}, [{c}]);" for c in range(900))
    source.run(
        KEYSPACE,
        "CREATE TABLE k.t (p int, c int, v list<int>, PRIMARY KEY (p, c))",
        f"BEGIN BATCH {rows} APPLY BATCH",
        "STATIONDB DELAY ALL READS ON k.t BY 10ms",
    )

    state = tmp_path / "state"
    with subprocess.Popen([binary, *arguments, "--page-rows", "1"]) as process:
        wait_until(lambda: state.exists() and json.loads(state.read_text())["page"])
        process.kill()
    source.run("STATIONDB CLEAR FAULTS")

    # A row before the checkpoint shows whether the copy starts over.
    source.run("INSERT INTO k.t (p, c) VALUES (1, -1)")
    done = stationdb(*arguments)
    assert "Resuming" in done.stderr
    assert "900 rows" in done.stdout
    with target.connect() as connection:
        assert connection.rows("SELECT c, v FROM k.t") == [(c, [c]) for c in range(900)]


def test_a_counter_is_never_added_twice_and_a_stale_state_is_ignored(sides, stationdb):
    source, target, arguments = sides
    table = "CREATE TABLE k.b (p int PRIMARY KEY, n counter)"
    source.run(KEYSPACE, table, table.replace("k.b", "k.a"))
    source.run(*(f"UPDATE k.{name} SET n = n + 5 WHERE p = 1" for name in "ab"))

    for is_target_replaced in False, True:
        target.run("DROP KEYSPACE IF EXISTS k", KEYSPACE, table)
        target.run("STATIONDB FAIL NEXT 1 ON k.b WITH WRITE_TIMEOUT AND applied = true")
        assert "not safe to repeat" in stationdb(*arguments, status=1).stderr

        if is_target_replaced:
            target.run("DROP KEYSPACE k")
        assert ("Resuming" in stationdb(*arguments).stderr) != is_target_replaced
        with target.connect() as connection:
            assert [connection.rows(f"SELECT n FROM k.{name}") for name in "ab"] == [[(5,)]] * 2


@pytest.mark.parametrize(
    ("command", "stall_at"),
    [
        ("backup {folder}/backup", b"BACKUP READ"),
        ("status", b"stationdb_tables"),
        ("compact", b"COMPACT"),
        ("copy k --from 127.0.0.1 --to {target} --retries 0 --state {folder}/state", b"token("),
    ],
)
def test_a_stalled_connection_ends_a_command_and_spares_the_next(
    sides, stationdb, tmp_path, command, stall_at
):
    source, target, _ = sides
    source.run(KEYSPACE, "CREATE TABLE k.t (p int PRIMARY KEY)", "INSERT INTO k.t (p) VALUES (1)")
    words = [
        word.format(folder=tmp_path, target=f"127.0.0.1:{target.port}") for word in command.split()
    ]
    words += ["--timeout", 1, "--from-port" if words[0] == "copy" else "--port"]

    with PortMapping("127.0.0.1", (source.host, source.port), stall_at) as mapping:
        assert "silent for 1 s" in stationdb(*words, mapping.server_address[1], status=1).stderr
    stationdb(*words, source.port)


def test_a_slow_answer_is_no_stall(start_server, stationdb):
    server = start_server("--ephemeral")
    server.run("STATIONDB DELAY NEXT 1 ON system_views.stationdb_tables BY 2500ms")
    with PortMapping("127.0.0.1", (server.host, server.port)) as mapping:
        stationdb("status", "--timeout", 2, "--port", mapping.server_address[1])
    assert mapping.sent.count(HEADER.pack(4, 0, 32767, Opcode.OPTIONS, 0)) >= 2
