"""The subcommands other than serve and bench, and what they all say about mistakes."""

import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

TABLE = "bowls.device_events"


def test_flush_and_compact(stationdb, example_server):
    server = example_server
    for number in (1, 2):
        server.run(f"INSERT INTO {TABLE} (device_id, event_ts) VALUES ('bowl', {number})")
        stationdb("flush", "--port", server.port)
        assert server.table_usage()[TABLE]["file_count"] == number

    stationdb("compact", "--host", "localhost", "--port", server.port)
    assert server.table_usage()[TABLE]["file_count"] == 1
    with server.connect() as connection:
        assert connection.rows(f"SELECT event_ts FROM {TABLE}") == [(1,), (2,)]


def test_every_command_has_help(stationdb):
    commands = re.findall(r"^  (\w+)  ", stationdb("--help").stdout, re.MULTILINE)
    assert "flush" in commands
    for command in commands:
        text = stationdb(command, "--help").stdout
        assert text.startswith(f"Usage: stationdb {command}")
        assert "\nExamples:\n" in text or "\nCommands:\n" in text
        assert stationdb("help", command).stdout == text


@pytest.mark.parametrize(
    ("typed", "nearest"),
    [
        ("STATIONDB_MEMROY", "STATIONDB_MEMORY"),
        ("STATIONDB_DATA_DIR", "STATIONDB_DATA"),
        ("STATIONDB_HTTPPORT", "STATIONDB_HTTP_PORT"),
        ("stationdb_ephemeral", "STATIONDB_EPHEMERAL"),
        ("STATIONDB_PASWORD", "STATIONDB_PASSWORD"),
    ],
)
def test_a_misspelt_variable_gets_a_warning(stationdb, monkeypatch, typed, nearest):
    monkeypatch.setenv(typed, "hunter2")
    assert stationdb("exec", "--", "true").stderr == (
        f"stationdb serve: warning: {typed} is no setting, and is ignored;"
        f" the nearest is {nearest}\n"
    )


def test_no_variable_of_any_command_gets_a_warning(stationdb, monkeypatch, tmp_path):
    """A new flag belongs in the list of cli/variables.c."""

    def flags_of(*command):
        text = stationdb(*command, "--help").stdout
        flags = set(re.findall(r"^  (?:--|STATIONDB_)([\w-]+)", text, re.MULTILINE))
        for verb in re.findall(r"^  ([a-z]+)  ", text.partition("\nCommands:")[2], re.MULTILINE):
            flags |= flags_of(*command, verb)
        return flags

    names = {flag.upper().replace("-", "_") for flag in flags_of() - flags_of("check")}
    assert {"MEMORY", "FROM_PASSWORD", "WEB_PORT"} <= names
    for name in [*names, "SERVICE_HOST", "PORT_9042_TCP_ADDR"]:
        monkeypatch.setenv(f"STATIONDB_{name}", "1")
    monkeypatch.setenv("STATIONDB_EMPTY", "")
    assert "warning" not in stationdb("check", "--data", tmp_path / "none", status=1).stderr


def test_output_that_cannot_be_written_is_a_failure(binary):
    script = '"$0" exec -- "$0" status --json >/dev/full'
    failed = subprocess.run(["sh", "-c", script, binary], capture_output=True, check=False)
    assert failed.returncode == 1
    assert b"writing the output: No space left on device" in failed.stderr


def test_closed_standard_descriptors_are_not_reused(binary):
    subprocess.run(["sh", "-c", '"$0" exec -- "$0" flush <&- >&-', binary], check=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Usage: stationdb COMMAND"),
        ("sevre", "unknown command 'sevre'"),
        ("flush --prot 1", "unknown flag --prot"),
        ("flush --por 1", "unknown flag --por\n"),
        ("flush --pass=hunter2", "unknown flag --pass\n"),
        ("flush --password hunter2", "use --password-file or STATIONDB_PASSWORD\n"),
        ("flush --user ann", "--user needs --password-file, or the password in STATIONDB_PASSWORD"),
        ("flush --password-file p", "--password-file needs --user"),
        ("flush --client-key k", "--client-key needs --client-cert"),
        ("flush -x", "unknown flag -x"),
        ("flush now", "unexpected argument 'now'"),
        ("status --port", "--port takes a whole number from 1 to 65535\n"),
        ("status --port 65536", "--port takes a whole number from 1 to 65535, not '65536'"),
        ("status --port 80x", "not '80x'"),
        ("status --host=", "--host takes a value, HOST"),
        ("bench", "WORKLOAD is missing"),
        ("bench tpcc", "WORKLOAD is ocpp, sensor,"),
        ("bench ocpp --json=1", "--json takes no value"),
        ("bench ocpp --io fast", "--io takes one of auto|uring|epoll, not 'fast'"),
        ("bench sensor --row-bytes 16M", "--row-bytes takes a size from 1 to 15M, not '16M'"),
        ("bench sensor --row-bytes 1X", "not '1X'"),
        ("bench sensor --row-bytes 1M500K", "not '1M500K'"),
        ("bench sensor --row-bytes 0x10", "not '0x10'"),
        ("bench sensor --row-bytes 16777217T", "not '16777217T'"),
        ("bench sensor --row-bytes -1", "not '-1'"),
        ("bench ocpp --row-bytes 1K", "--row-bytes and --place are for sensor"),
        ("bench ocpp --read-percent 5", "--read-percent is for ocpp-mixed"),
        ("bench ocpp --verify --ttl 5", "--verify needs a --ttl of 3600 or more"),
        ("bench recent --engine new", "--engine runs only ocpp and sensor"),
    ],
)
def test_a_mistake_is_named(stationdb, arguments, message, port_holder, monkeypatch):
    # If a mistake were missed, the command must not reach a server on the default port.
    monkeypatch.setenv("STATIONDB_PORT", str(port_holder.getsockname()[1]))
    assert message in stationdb(*arguments.split(), status=2).stderr


@pytest.mark.parametrize("size", ["040M", "40mb", "40MiB", "40Mi", "40960K", "41943040"])
def test_the_ways_to_write_a_size(start_server, size):
    assert "budget of 40 MiB" in start_server("--ephemeral", "--memory", size).log.read_text()


def test_a_variable_stands_for_a_flag_that_is_not_given(stationdb, start_server, monkeypatch):
    monkeypatch.setenv("STATIONDB_MEMORY", "48M")
    monkeypatch.setenv("STATIONDB_PORT", "overridden")
    monkeypatch.setenv("STATIONDB_HOST", "")
    monkeypatch.setenv("STATIONDB_TLS", "False")
    server = start_server()
    assert "budget of 48 MiB" in server.log.read_text()
    stationdb("flush", "--port", server.port)

    monkeypatch.setenv("STATIONDB_TLS", "maybe")
    message = "STATIONDB_TLS, which stands for --tls, takes true or false, not 'maybe'"
    assert message in stationdb("flush", "--port", server.port, status=2).stderr

    monkeypatch.setenv("STATIONDB_TLS", "1")
    assert "does not speak TLS" in stationdb("flush", "--port", server.port, status=1).stderr


@pytest.fixture
def port_holder():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder


@pytest.mark.parametrize("command", [["status"], ["bench", "ocpp"]])
def test_no_server(stationdb, port_holder, command):
    port = port_holder.getsockname()[1]
    message = stationdb(*command, "--port", port, status=1).stderr
    assert f"connecting to 127.0.0.1:{port}: Connection refused" in message


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (b"", "closed the connection"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not speak CQL's native protocol"),
        (b"\x84\0\0\0\x08\0\0\0\1\0", "sent a malformed reply"),
        (b"\x84\0\0\0\x03\0\0\0\3\0\1x", "wants a login"),
    ],
)
def test_the_wrong_kind_of_server(stationdb, port_holder, reply, message):
    def answer():
        with port_holder.accept()[0] as client:
            client.recv(1024)
            client.sendall(reply)

    port_holder.listen()
    port_holder.settimeout(60)
    with ThreadPoolExecutor() as pool:
        pool.submit(answer)
        assert (
            message in stationdb("flush", "--port", port_holder.getsockname()[1], status=1).stderr
        )
