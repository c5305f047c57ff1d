"""serve --ephemeral, --init and exec."""

import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.protocol import Connection
from tests.harness.server import PROJECT, wait_until

SCRIPT = """\
-- A comment; with a semicolon, and it's got a quote.
CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
USE k;;
/* Another;
   one. */ CREATE TABLE t (p int PRIMARY KEY, "v;" text);
BEGIN BATCH
  INSERT INTO t (p, "v;") VALUES (1, 'a;''é
-- b');
  INSERT INTO t (p, "v;") VALUES (2, $$c;'$$);
APPLY BATCH; INSERT INTO t (p) VALUES (3) IF NOT EXISTS // The last needs no semicolon.
"""
ROWS = [(1, "a;'é\n-- b"), (2, "c;'"), (3, None)]
PRINT_PORT = "echo $STATIONDB_PORT"


@pytest.fixture
def script(tmp_path):
    def write(contents, name="init.cql"):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return str(path)

    return write


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_nothing_is_left_behind_by_a_kill(start_server, tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.chdir(home)
    for name in ["TMPDIR", "HOME", "STATIONDB_DATA"]:
        monkeypatch.setenv(name, str(home))

    server = start_server("--ephemeral", "--init", str(PROJECT / "examples/schema.cql"))
    loaded = [server.binary, "bench", "sensor", "--count", "10000", "--verify"]
    subprocess.run([*loaded, "--port", str(server.port)], check=True, capture_output=True)
    server.compact()
    assert server.table_bytes("bowls.devicedatatable") > 0

    descriptors = Path(f"/proc/{server.process.pid}/fd").iterdir()
    opened = {os.readlink(path) for path in descriptors if int(path.name) > 2 and path.is_file()}
    assert {name for name in opened if name.startswith("/")} == set()
    server.kill()
    assert list(home.iterdir()) == []


def test_an_ephemeral_server_takes_no_data_folder(stationdb, tmp_path):
    refused = stationdb("serve", "--ephemeral", "--data", tmp_path / "data", status=2)
    assert "--test-controls" in refused.stderr


@pytest.mark.parametrize(
    "contents",
    [SCRIPT, "\ufeff" + SCRIPT.replace("\n", "\r\n"), SCRIPT.replace("\n", "\r").rstrip()],
    ids=["unix", "windows", "bare-returns"],
)
def test_the_files_have_run_by_the_ready_line(start_server, script, contents):
    files = [script(contents), script("", "empty.cql"), script("SELECT * FROM k.t", "last.cql")]
    server = start_server("--ephemeral", *(f"--init={path}" for path in files))
    assert re.findall(r"WARN (.*) has no statements", server.log.read_text()) == [files[1]]
    with server.connect() as connection:
        assert connection.rows("SELECT * FROM system_views.stationdb_statements") == []
        assert sorted(connection.rows("SELECT * FROM k.t")) == ROWS


@pytest.mark.parametrize(
    "names",
    [
        "V1__z.cql V1.2__a.cql V1_10__a.cql V02__a.sql v3__b.CQL V10__a.cql R__a.cql",
        "0001_z.up.cql 2_é.up.cql 10_a.up.cql 20260101120000999999999_a.cql seed.cql",
    ],
    ids=["flyway", "numbered"],
)
def test_a_folder_runs_in_natural_order(start_server, script, tmp_path, names):
    (tmp_path / "migrations/old").mkdir(parents=True)
    for name in names.split():
        script(f"UPDATE ran SET names = names + ['{name}'] WHERE p = 1", f"migrations/{name}")
    for name in ["U1__z.cql", "2_é.down.cql", "._V1__z.cql", "README.md", "V1.cql~", "old/V1.cql"]:
        script("not to be run", f"migrations/{name}")

    first = script(SCRIPT + ";CREATE TABLE ran (p int PRIMARY KEY, names list<text>)")
    server = start_server("--ephemeral", "--init", first, "--init", str(tmp_path / "migrations"))
    with server.connect() as connection:
        assert connection.rows("SELECT names FROM k.ran") == [(names.split(),)]


def test_a_folder_names_its_faulty_file_or_that_it_has_none(stationdb, script, tmp_path):
    finished = stationdb("exec", "--init", tmp_path, "--", "true")
    assert f"{tmp_path} has no migrations" in finished.stderr

    path = script("\nUSE typo", "V1.cql")
    script("USE system", "V2.cql")
    failed = stationdb("serve", "--ephemeral", "--port", 0, "--init", f"{tmp_path}/", status=1)
    assert f"{path}:2: Keyspace 'typo'" in failed.stderr


def test_a_file_also_fills_a_data_folder(start_server, script, io):
    server = start_server("--io", io, "--init", script(SCRIPT))
    server.flags = []
    server.restart(kill=True)
    with server.connect() as connection:
        assert sorted(connection.rows("SELECT * FROM k.t")) == ROWS


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        (SCRIPT + ";\n\nSELECT typo\nFROM t;", ":13: Undefined column name typo"),
        (SCRIPT + ";SELECT *\r\n\r\nFORM t;", ":13: no viable alternative at input 'FORM'"),
        (SCRIPT + "SELECT * FROM t;", ":11: no viable alternative at input 'SELECT'"),
        ("\nUSE 'system;\n\n", ":2: no viable alternative"),
        ("\n\nSOURCE 'other.cql';", ":3: this is a command of cqlsh"),
        (SCRIPT.encode("latin-1"), ":7: byte 0xE9 is not UTF-8 text"),
        (SCRIPT.encode("utf-16"), ":1: byte 0xFF is not UTF-8 text"),
    ],
    ids=["column", "syntax", "semicolon", "quote", "cqlsh", "latin-1", "utf-16"],
)
def test_an_error_in_a_file_names_its_line(stationdb, script, contents, complaint):
    path = script(contents)
    failed = stationdb("serve", "--ephemeral", "--port", 0, "--init", path, status=1)
    assert path + complaint in failed.stderr
    assert failed.stdout == ""


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("USE\u00a0system;", "U+00A0 NO-BREAK SPACE"),
        ("USE \u201csystem\u201d;", "U+201C LEFT DOUBLE QUOTATION MARK"),
        ("\ufeffUSE system;", "U+FEFF ZERO WIDTH NO-BREAK SPACE"),
        ("\x1b[32mUSE system;", "U+001B"),
    ],
    ids=["web-page", "word-processor", "joined-files", "terminal"],
)
def test_a_stray_character_is_named(stationdb, script, line, named):
    path = script(f"USE system;\n{line}\nUSE system_schema;")
    failed = stationdb("serve", "--ephemeral", "--port", 0, "--init", path, status=1)
    assert f"{path}:2: " in failed.stderr
    assert failed.stderr.endswith(f", not {named}\n")
    assert "system_schema" not in failed.stderr


def test_a_file_past_the_limit_is_refused(stationdb, script):
    path = script("")
    os.truncate(path, 1 << 30)
    failed = stationdb("serve", "--ephemeral", "--port", 0, "--init", path, status=1)
    assert "is larger than 64 MiB" in failed.stderr


def test_exec_gives_a_command_a_server_and_returns_its_status(stationdb, script, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PROJECT))
    monkeypatch.setenv("STATIONDB_PORT", "1")
    program = """if True:
        import os, sys
        from tests.harness.protocol import Connection
        port = int(os.environ["STATIONDB_PORT"])
        print(port, sys.argv[1])
        sys.exit(len(Connection(port, os.environ["STATIONDB_HOST"]).rows("SELECT * FROM k.t")))
    """
    command = [sys.executable, "-c", program, "--help"]
    finished = stationdb("exec", "--init", script(SCRIPT), "--", *command, status=len(ROWS))
    port, argument = finished.stdout.split()
    assert (argument, finished.stderr) == ("--help", "")
    assert int(port) != 1


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["true"], 2, "put the command after --"),
        (["--"], 2, "put the command after --"),
        (["--typo", "--", "echo", "ran"], 2, "unknown flag --typo"),
        (["--init", "missing.cql", "--", "echo", "ran"], 125, "opening missing.cql"),
        (["--", PROJECT / "README.md"], 126, "Permission denied"),
        (["--", "./missing"], 127, "running ./missing"),
        (["--", "sh", "-c", "kill -9 $$"], 137, ""),
    ],
)
def test_exec_tells_failures_apart(stationdb, arguments, status, complaint):
    finished = stationdb("exec", *arguments, status=status)
    assert complaint in finished.stderr
    assert finished.stdout == ""


def start_exec(binary, commands):
    # A suite that a shell runs in the background inherits an ignored SIGINT, which no trap undoes.
    command = ["env", "--default-signal=INT", binary, "exec", "--", "sh", "-c", commands]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    )


@pytest.mark.parametrize(
    ("send", "sent"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)], ids=["term", "int"]
)
def test_the_server_outlasts_a_signalled_commands_cleaning_up(binary, send, sent):
    trap = "trap 'trap \"\" INT; echo cleaning; read line; exit 7' TERM INT"
    with start_exec(binary, f"{trap}; {PRINT_PORT}; while :; do sleep 0.01; done") as process:
        port = int(process.stdout.readline())
        send(process.pid, sent)
        assert process.stdout.readline() == b"cleaning\n"
        Connection(port).close()
    assert process.returncode == 7
    assert not is_listening(port)


def test_killing_exec_ends_the_server_and_the_command(binary):
    with start_exec(binary, f"{PRINT_PORT}; read line") as process:
        port = int(process.stdout.readline())
        assert is_listening(port)
        process.kill()
        assert process.stdout.read() == b""
        wait_until(lambda: not is_listening(port))


def test_stop_with_stdin_ends_the_server_cleanly_when_its_input_ends(binary):
    command = [binary, "serve", "--ephemeral", "--port", "0", "--stop-with-stdin"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        port = int(re.search(rb":(\d+)", server.stdout.readline())[1])
        server.stdin.write(b"ignored\n" * 100_000)
        with Connection(port) as connection:
            assert connection.rows("SELECT key FROM system.local") == [("local",)]
        server.stdin.close()
        assert server.wait() == 0
