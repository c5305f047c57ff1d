"""TLS at both ends: verification, client certificates, and flow control through it."""

import json
import os
import random
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import Cluster

from tests.harness.access import Authority, GuardedConnection
from tests.harness.protocol import Kind, parse_result
from tests.harness.server import wait_until

SCHEMA = (
    "CREATE KEYSPACE k WITH replication = {'class':'SimpleStrategy','replication_factor':1}",
    "CREATE TABLE k.t (p int PRIMARY KEY, v blob)",
)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("ours"))


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("theirs"))


@pytest.fixture(scope="module")
def identity(authority):
    return authority.sign("server", "IP:127.0.0.1", "DNS:db.test")


@pytest.fixture
def start_tls(start_server, identity):
    flags = ["--tls-cert", str(identity[0]), "--tls-key", str(identity[1])]
    return lambda *more: start_server(*flags, *map(str, more))


def connect(server, context):
    connection = GuardedConnection(server.port, context)
    connection.start_up()
    return connection


def test_pipelined_and_long_frames_pass_through(start_tls, authority, io):
    server = start_tls("--io", io, "--memory", "16M")
    with connect(server, authority.client_context()) as connection:
        for statement in SCHEMA:
            connection.run(statement)
        insert = connection.prepare("INSERT INTO k.t (p, v) VALUES (?, ?)")
        select = connection.prepare("SELECT v FROM k.t WHERE p = ?")

        # A long frame is read to its last byte alone, which leaves the next one inside TLS.
        values = [random.Random(length).randbytes(length) for length in (1, 300_000, 2)]
        writes = (connection.request(insert, [p, v], stream=p) for p, v in enumerate(values))
        connection.socket.sendall(b"".join(writes))
        assert [parse_result(connection.receive()).kind for _ in values] == [Kind.VOID] * 3

        # These are more replies than the socket holds, and they wait for their reader.
        connection.socket.sendall(connection.request(select, [1]) * 60)
        with connect(server, authority.client_context()) as other:
            assert other.rows(select, [2]) == [(values[2],)]
        assert all(parse_result(connection.receive()).rows == [(values[1],)] for _ in range(60))


def test_the_subcommands_verify_the_server(start_tls, stationdb, authority, stranger):
    server = start_tls()
    flush = ["flush", "--port", server.port]
    trust = ["--tls-ca", authority.certificate]
    stationdb(*flush, *trust)
    stationdb(*flush, *trust, "--tls-name", "db.test")
    for flags, problem in [
        ([*trust, "--host", "localhost"], "hostname mismatch"),
        ([*trust, "--tls-name", "127.0.0.2"], "IP address mismatch"),
        (["--tls-ca", stranger.certificate], "unable to get local issuer certificate"),
        (["--tls"], "unable to get local issuer certificate"),
        ([], "may want TLS"),
    ]:
        assert problem in stationdb(*flush, *flags, status=1).stderr


def test_a_client_never_falls_back_to_plain_text(start_server, stationdb, authority):
    flags = ["--port", start_server().port, "--tls-ca", authority.certificate]
    assert "does not speak TLS" in stationdb("flush", *flags, status=1).stderr


def test_client_certificates(start_tls, stationdb, authority, stranger):
    server = start_tls("--tls-client-ca", authority.certificate)
    flush = ["flush", "--port", server.port, "--tls-ca", authority.certificate]
    assert "may want a client certificate" in stationdb(*flush, status=1).stderr
    for signer, status in (authority, 0), (stranger, 1):
        certificate, key = signer.sign("client")
        stationdb(*flush, "--client-cert", certificate, "--client-key", key, status=status)
    wait_until(lambda: "whose TLS failed" in server.log.read_text())


def test_a_bad_certificate_file_is_named(stationdb, identity, authority, tmp_path):
    certificate, key = identity
    locked = tmp_path / "locked.key"
    lock = ["openssl", "pkey", "-in", key, "-aes256", "-passout", "pass:test", "-out", locked]
    subprocess.run(lock, check=True)

    serve = ["serve", "--data", tmp_path / "data", "--port", 0, "--tls-cert", certificate]
    for flags, problem in [
        ([], f"loading the TLS key from {certificate}"),
        (["--tls-key", tmp_path / "none"], "none: No such file or directory"),
        (["--tls-key", locked], "must be PEM, and not encrypted"),
        (["--tls-key", authority.key], "does not belong to the first certificate"),
        (["--tls-key", key, "--tls-client-ca", key], f"loading the TLS authorities from {key}"),
    ]:
        assert problem in stationdb(*serve, *flags, status=1).stderr
    assert "need --tls-cert" in stationdb(*serve[:-2], "--tls-key", key, status=2).stderr


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_versions_before_1_2_are_refused(start_tls, authority):
    server = start_tls()
    context = authority.client_context()
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    with connect(server, context) as connection:
        assert connection.socket.version() == "TLSv1.2"

    context.set_ciphers("ALL:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
        connect(server, context)


@pytest.mark.slow
def test_stalled_and_broken_handshakes_harm_no_other(start_tls, authority, io):
    server = start_tls("--io", io, "--handshake-timeout", 2)
    outgoing = ssl.MemoryBIO()
    client = authority.client_context().wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname="x")
    with pytest.raises(ssl.SSLWantReadError):
        client.do_handshake()
    hello = outgoing.read()

    with ExitStack() as stack:
        member = stack.enter_context(connect(server, authority.client_context()))
        others = []
        for data in b"", hello[:3], hello[:100], hello, hello + hello, b"GET / HTTP/1.0\r\n\r\n":
            others.append(stack.enter_context(socket.create_connection((server.host, server.port))))
            others[-1].sendall(data)

        with connect(server, authority.client_context()) as tampered:
            os.write(tampered.socket.fileno(), b"\x17\3\3\0\x20" + bytes(32))
            with pytest.raises(ssl.SSLError, match="BAD_RECORD_MAC"):
                tampered.receive()

        for other in others:
            while other.recv(4096):
                pass
        assert member.rows("SELECT key FROM system.local") == [("local",)]


@pytest.fixture
def locked_server(start_tls, stationdb, authority, io, tmp_path, monkeypatch):
    """Wants TLS, a client certificate and a login. The environment gives the subcommands those."""
    certificate, key = authority.sign("client")
    variables = {"NEW_PASSWORD": "secret", "PASSWORD": "secret", "USER": "ann"}
    variables |= {"TLS_CA": authority.certificate, "CLIENT_CERT": certificate, "CLIENT_KEY": key}
    for name, value in variables.items():
        monkeypatch.setenv(f"STATIONDB_{name}", str(value))

    users = tmp_path / "users"
    stationdb("user", "add", "ann", "--role", "admin", "--users", users)
    flags = ["--io", io, "--memory", "16M", "--users", users]
    return start_tls(*flags, "--tls-client-ca", authority.certificate), certificate, key


@pytest.mark.slow
def test_a_driver_and_cqlsh_pass_every_lock(locked_server, authority, tmp_path):
    server, certificate, key = locked_server
    with Cluster(
        [server.host],
        server.port,
        auth_provider=PlainTextAuthProvider("ann", "secret"),
        ssl_context=authority.client_context((certificate, key)),
        connect_timeout=60,
    ) as cluster:
        session = cluster.connect()
        for statement in SCHEMA:
            session.execute(statement)
        value = random.Random(1).randbytes(400_000)
        session.execute(session.prepare("INSERT INTO k.t (p, v) VALUES (4711, ?)"), [value])
        assert session.execute("SELECT v FROM k.t").one().v == value

    settings = f"certfile = {authority.certificate}\nusercert = {certificate}\nuserkey = {key}"
    (tmp_path / "cqlshrc").write_text(f"[ssl]\n{settings}\n")
    (tmp_path / "login").write_text("[PlainTextAuthProvider]\nusername = ann\npassword = secret\n")
    (tmp_path / "login").chmod(0o600)
    command = [Path(sys.executable).with_name("cqlsh"), server.host, str(server.port), "--ssl"]
    command += ["--cqlshrc=cqlshrc", "--credentials=login", "-e", "SELECT p FROM k.t"]
    finished = subprocess.run(
        command, capture_output=True, text=True, cwd=tmp_path, env={"HOME": str(tmp_path)}
    )
    assert "4711" in finished.stdout, finished.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "load", ["ocpp --count 5000 --connections 50", "sensor --count 40 --row-bytes 1M"]
)
def test_the_benchmark_reads_back_what_it_wrote(locked_server, stationdb, load):
    flags = [*load.split(), "--port", locked_server[0].port, "--verify", "--json"]
    assert json.loads(stationdb("bench", *flags).stdout)["errors"] == 0


def test_the_tools_for_a_table_pass_every_lock(locked_server, stationdb, tmp_path):
    port = ["--port", locked_server[0].port]
    contents = "station,time,celsius\na,2026-03-01T10:00:00.000Z,21.5\n"
    (tmp_path / "in.csv").write_text(contents)
    stationdb("load", "own.t", tmp_path / "in.csv", "--create", "--key", "station, time", *port)
    assert stationdb("query", "SELECT * FROM own.t", *port).stdout == contents
    bench = ["bench", "table", "own.t", "--count", "100", "--verify", *port]
    assert "100 acknowledged writes read back" in stationdb(*bench).stdout

    stationdb("user", "add", "bob", "--users", tmp_path / "users")
    said = stationdb(*bench, "--user", "bob", status=1).stderr
    assert "only an admin" in said
    assert "left on" not in said


def test_the_table_of_clients_names_the_cipher(start_tls, authority):
    select = "SELECT ssl_enabled, ssl_cipher_suite, ssl_protocol FROM system_views.clients"
    with connect(start_tls(), authority.client_context()) as connection:
        assert connection.rows(select) == [(True, *connection.socket.cipher()[:2])]
