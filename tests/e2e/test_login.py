"""Password logins, roles, and the command that keeps the users file."""

import os
import pty
import re
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from cassandra import AuthenticationFailed, Unauthorized
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import Cluster, NoHostAvailable
from cassandra.query import BatchStatement

from tests.harness.access import AUTH_RESPONSE, AUTH_SUCCESS, GuardedConnection, credentials
from tests.harness.protocol import CqlError, Opcode, long_string, parse_result, short_bytes
from tests.harness.server import wait_until

PASSWORD = "sésame: ouvre-toi "
ROLES = {"ann": "admin", "walt": "read-write", "rita": "read-only"}
SCHEMA = (
    "CREATE KEYSPACE k WITH replication = {'class':'SimpleStrategy','replication_factor':1}",
    "CREATE TABLE k.t (p int PRIMARY KEY, v int)",
)
INSERT = "INSERT INTO k.t (p) VALUES (1)"
BAD_CREDENTIALS, PROTOCOL_ERROR, UNAUTHORIZED = 0x0100, 0x000A, 0x2100


@pytest.fixture(scope="module")
def password_hash(binary, tmp_path_factory):
    path = tmp_path_factory.mktemp("users") / "users"
    command = [binary, "user", "add", "ann", "--users", path, "--new-password-file", "-"]
    subprocess.run(command, input=f"{PASSWORD}\n".encode(), check=True)
    return path.read_text().strip().split(":")[2]


@pytest.fixture
def users(tmp_path, password_hash):
    path = tmp_path / "users"
    path.write_text("".join(f"{name}:{role}:{password_hash}\n" for name, role in ROLES.items()))
    return path


@pytest.fixture
def server(start_server, users):
    server = start_server("--users", str(users))
    with connect(server, "ann") as connection:
        for statement in SCHEMA:
            connection.run(statement)
    yield server
    assert "sésame" not in server.log.read_text()


@pytest.fixture
def user_command(stationdb, users, monkeypatch):
    monkeypatch.setenv("STATIONDB_NEW_PASSWORD", "new secret")
    return lambda *words, **options: stationdb("user", *words, "--users", users, **options)


def connect(server, user=None, password=PASSWORD, source="127.0.0.1"):
    with ExitStack() as stack:
        connection = stack.enter_context(GuardedConnection(server.port, source=source))
        reply = connection.start_up()
        assert reply.opcode == Opcode.AUTHENTICATE
        assert reply.body == short_bytes(b"org.apache.cassandra.auth.PasswordAuthenticator")
        if user is not None:
            connection.log_in(user, password)
        stack.pop_all()
    return connection


def refusal(action, *arguments):
    with pytest.raises(CqlError) as caught:
        action(*arguments)
    return caught.value


def driver(server, user, password=PASSWORD, **options):
    provider = PlainTextAuthProvider(user, password)
    return Cluster(
        [server.host], server.port, auth_provider=provider, connect_timeout=60, **options
    )


def test_no_request_is_run_before_the_login(server):
    with connect(server, "ann") as admin:
        requests = [
            admin.request(INSERT),
            admin.request(admin.prepare(INSERT)),
            admin.frame(Opcode.PREPARE, long_string(INSERT)),
            admin.frame(Opcode.BATCH, b"\0\0\1\0" + long_string(INSERT) + b"\0\0\0\1\0"),
            admin.frame(Opcode.REGISTER, b"\0\1" + short_bytes(b"SCHEMA_CHANGE")),
            admin.frame(Opcode.STARTUP, b"\0\0"),
            admin.frame(0x04, b"\0\0"),
            admin.frame(0x63),
        ]
        for request in requests:
            for stranger in GuardedConnection(server.port), connect(server):
                with stranger:
                    assert stranger.call(Opcode.OPTIONS).opcode == Opcode.SUPPORTED
                    stranger.socket.sendall(request)
                    assert refusal(parse_result, stranger.receive()).code == PROTOCOL_ERROR

        with GuardedConnection(server.port) as early:
            assert "expecting STARTUP" in refusal(early.log_in, "ann", PASSWORD).message
        assert admin.rows("SELECT * FROM k.t") == []
        assert refusal(admin.log_in, "rita", PASSWORD).code == PROTOCOL_ERROR


def test_a_request_behind_a_login_shares_its_fate(server):
    with connect(server) as good, connect(server) as bad:
        bad.socket.sendall(bad.frame(AUTH_RESPONSE, credentials("ann", "x")) + bad.request(INSERT))
        assert refusal(parse_result, bad.receive()).code == BAD_CREDENTIALS
        assert "expecting SASL_RESPONSE" in refusal(parse_result, bad.receive()).message
        with pytest.raises(ConnectionError):
            bad.receive()

        login = good.frame(AUTH_RESPONSE, credentials("rita", PASSWORD))
        good.socket.sendall(login + good.request("SELECT * FROM k.t"))
        assert good.receive().opcode == AUTH_SUCCESS
        assert parse_result(good.receive()).rows == []


def test_bad_credentials_are_refused_and_may_be_tried_again(server):
    with connect(server) as connection:
        for body in [
            struct.pack(">i", -1),
            long_string(""),
            long_string("ann"),
            credentials("ann", ""),
            credentials("", PASSWORD),
            credentials("x\0ann", PASSWORD),
            credentials("ann", "x" * 3000),
        ]:
            reply = connection.call(AUTH_RESPONSE, body)
            assert refusal(parse_result, reply).code == BAD_CREDENTIALS
        assert refusal(parse_result, connection.call(AUTH_RESPONSE, b"\0")).code == PROTOCOL_ERROR

        for name in "ann", PASSWORD:
            message = refusal(connection.log_in, name, PASSWORD.strip()).message
            assert message == f"Provided username {name} and/or password are incorrect"
        assert refusal(connection.log_in, "nobody", PASSWORD).code == BAD_CREDENTIALS
        connection.log_in("walt", PASSWORD)
        connection.run(INSERT)
    assert "failed login from 127.0.0.1 as ann\n" in server.log.read_text()


def test_a_stranger_cannot_make_the_server_expand_a_large_body(server):
    with GuardedConnection(server.port) as connection:
        connection.start_up(COMPRESSION="lz4")
        connection.socket.sendall(connection.frame(AUTH_RESPONSE, b"\0\1\0\1x", flags=1))
        assert "maximum allowed length 65536" in refusal(parse_result, connection.receive()).message


def test_each_role_may_do_its_part_and_no_more(server):
    reads = ["SELECT * FROM k.t", "SELECT * FROM system.local", "USE k", "DESCRIBE TABLES"]
    writes = [
        INSERT,
        "UPDATE k.t SET v = 1 WHERE p = 1 IF EXISTS",
        f"BEGIN BATCH {INSERT} APPLY BATCH",
        "DELETE FROM k.t WHERE p = 1",
    ]
    commands = [
        "ALTER TABLE k.t ADD w int",
        "CREATE TYPE k.u (a int)",
        "TRUNCATE k.t",
        "STATIONDB FLUSH",
        "STATIONDB COMPACT",
        "STATIONDB BACKUP BEGIN",
        "DROP KEYSPACE k",
    ]
    everything = reads + writes + commands
    for user, allowed in ("rita", reads), ("walt", reads + writes), ("ann", everything):
        with connect(server, user) as connection:
            for text in everything:
                if text in allowed:
                    connection.run(text)
                    continue
                for statement in text, connection.prepare(text):
                    assert refusal(connection.run, statement).code == UNAUTHORIZED, (user, text)


@pytest.mark.parametrize(
    ("version", "compression"),
    [
        (5, True),
        pytest.param(4, True, marks=pytest.mark.slow),
        pytest.param(3, False, marks=pytest.mark.slow),
    ],
)
def test_a_driver_logs_in(server, version, compression):
    with driver(server, "rita", protocol_version=version, compression=compression) as cluster:
        session = cluster.connect("k")
        assert list(session.execute("SELECT * FROM t")) == []
        assert "t" in cluster.metadata.keyspaces["k"].tables
        with pytest.raises(Unauthorized):
            session.execute(BatchStatement().add(INSERT))

    wrong = driver(server, "ann", "wrong", protocol_version=version, compression=compression)
    for cluster in wrong, Cluster([server.host], server.port, protocol_version=version):
        with cluster, pytest.raises(NoHostAvailable) as caught:
            cluster.connect()
        assert [type(error) for error in caught.value.errors.values()] == [AuthenticationFailed]


def test_the_subcommands_log_in(server, stationdb, tmp_path, monkeypatch):
    flush = ["flush", "--port", server.port]
    assert "wants a login" in stationdb(*flush, status=1).stderr

    path = tmp_path / "password"
    path.write_bytes(f"\ufeff{PASSWORD}\r\n \r\n".encode())
    stationdb(*flush, "--user", "ann", "--password-file", path)
    for contents, problem in [
        (b"\n", "is empty"),
        (b"ann\nsecret\n", "has more than one line"),
        ("secret".encode("utf-16"), "is not UTF-8 text"),
        (b"x" * 1025, "is longer than 1024 bytes"),
        (b"wrong", "password are incorrect"),
    ]:
        path.write_bytes(contents)
        assert problem in stationdb(*flush, "--user=ann", "--password-file", path, status=1).stderr

    monkeypatch.setenv("STATIONDB_PASSWORD", PASSWORD)
    assert "sésame" not in stationdb("flush", "--help").stdout
    stationdb("status", "--port", server.port, "--user", "rita")
    assert "only an admin" in stationdb(*flush, "--user", "walt", status=1).stderr


@pytest.mark.slow
def test_failures_are_slowed_even_for_a_guesser_who_hangs_up(server):
    def failure_count():
        return server.log.read_text().count("failed login")

    start = time.monotonic()
    for number in range(100):
        with connect(server) as guesser:
            guesser.socket.sendall(guesser.frame(AUTH_RESPONSE, credentials("ann", f"{number}")))

    # Neither another name nor another address waits for them.
    connect(server, "walt").close()
    connect(server, "ann", source="127.0.0.2").close()
    assert failure_count() < 50

    wait_until(lambda: failure_count() >= 4)
    assert failure_count() <= time.monotonic() - start + 3


@pytest.mark.slow
def test_one_address_cannot_try_many_names_quickly(server):
    start = time.monotonic()
    with connect(server) as guesser:
        for number in range(33):
            assert refusal(guesser.log_in, f"user{number}", "x").code == BAD_CREDENTIALS
    assert time.monotonic() - start > 2


@pytest.mark.slow
def test_a_client_that_does_not_finish_its_handshake_is_closed(start_server, users, io):
    server = start_server("--users", str(users), "--handshake-timeout", "3", "--io", io)
    with ExitStack() as stack:
        member = stack.enter_context(connect(server, "rita"))
        silent, halting = (stack.enter_context(GuardedConnection(server.port)) for _ in range(2))
        halting.socket.sendall(b"\4\0\0")
        chatty = stack.enter_context(connect(server))
        with pytest.raises(ConnectionError):
            wait_until(lambda: not chatty.call(Opcode.OPTIONS))

        # This also ends attempts that are waiting for their turn.
        for _ in range(10):
            waiting = stack.enter_context(connect(server))
            waiting.socket.sendall(waiting.frame(AUTH_RESPONSE, credentials("ann", "x")))
        for connection in silent, halting, waiting:
            with pytest.raises(ConnectionError):
                connection.receive()
        assert member.rows("SELECT key FROM system.local") == [("local",)]


@pytest.mark.slow
def test_a_running_server_follows_the_users_file(server, users, user_command):
    with connect(server, "ann") as ann, connect(server, "walt") as walt:
        user_command("add", "nina")
        connect(server, "nina", "new secret").close()

        user_command("remove", "walt")
        with pytest.raises(ConnectionError):
            walt.receive()
        assert refusal(connect, server, "walt").code == BAD_CREDENTIALS

        with connect(server, "rita") as rita:
            user_command("add", "rita")
            with pytest.raises(ConnectionError):
                rita.receive()
        assert refusal(connect, server, "rita").code == BAD_CREDENTIALS

        users.write_text("nonsense")
        connect(server, "nina", "new secret").close()
        assert "line 1: expected NAME:ROLE:HASH; the users stay" in server.log.read_text()
        ann.run(INSERT)


def test_editing_keeps_the_other_lines_the_role_and_the_mode(users, user_command, password_hash):
    kept = f"\ufeff# Ours\r\n\r\n ann : admin : {password_hash} \r\n"
    users.write_bytes(f"{kept}rita:read-only:{password_hash}".encode())
    users.chmod(0o640)
    user_command("add", "nina")
    user_command("add", "rita")
    assert user_command("list").stdout == "ann admin\nrita read-only\nnina read-write\n"

    user_command("remove", "rita")
    assert "has no user rita" in user_command("remove", "rita", status=1).stderr
    new_line = r"nina:read-write:\$argon2id\$v=19\$m=19456,t=2,p=1\$\S+\n"
    assert re.fullmatch(re.escape(kept) + new_line, users.read_bytes().decode())
    assert users.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_comment_ends_with_any_line_ending(users, user_command, password_hash, ending):
    users.write_bytes(ending.join(["# Ours", f"ann:admin:{password_hash}", ""]).encode())
    assert user_command("list").stdout == "ann admin\n"


def test_the_users_file_may_be_a_link_into_a_running_data_folder(start_server, users, user_command):
    target = start_server().data / "users"
    users.unlink()
    users.symlink_to(target)
    user_command("add", "nina")
    assert users.is_symlink()
    assert target.read_text().startswith("nina:")


@pytest.mark.slow
def test_users_added_at_once_all_arrive_in_a_private_file(users, user_command):
    users.unlink()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: user_command("add", name), "abcdef"))
    assert sorted(user_command("list").stdout.split()[::2]) == list("abcdef")
    assert users.stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
@pytest.mark.parametrize(("second", "status"), [(b"typed\n", 0), (b"other\n", 1)])
def test_the_password_is_asked_for_twice_without_echo(binary, users, second, status):
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", binary, "user", "add", "nina", "--users", users]
    with subprocess.Popen(command, stdin=theirs) as process:
        shown = b""
        for prompt, answer in (b"Password: ", b"typed\n"), (b"Once more: ", second):
            while prompt not in shown:
                shown += os.read(ours, 100)
            os.write(ours, answer)
        assert process.wait() == status
    os.close(ours)
    os.close(theirs)
    assert b"typed" not in shown
    assert ("nina" in users.read_text()) == (status == 0)


def test_a_bad_users_file_is_named_by_line_and_never_quoted(stationdb, users, password_hash):
    for line, problem in [
        ("bob sésame", "line 2: expected NAME:ROLE:HASH"),
        ("bob:admin:sésame", "line 2: the third field is no Argon2id hash"),
        (f"bob:root:{password_hash}", "line 2: the role is admin, read-write or read-only"),
        (f"b b:admin:{password_hash}", "line 2: a name is 1 to 128 bytes"),
        (f"ann:admin:{password_hash}", "line 2: an earlier line has the same name"),
    ]:
        users.write_text(f"ann:admin:{password_hash}\n{line}\n")
        message = stationdb("user", "list", "--users", users, status=1).stderr
        assert problem in message
        assert "sésame" not in message


def test_listening_beyond_loopback_takes_users_or_a_flag(stationdb, users, tmp_path):
    # The port is taken, so a server that passes the check gets no further and is never exposed.
    with socket.socket() as holder:
        holder.bind(("0.0.0.0", 0))
        serve = ["serve", "--data", tmp_path / "data", "--port", holder.getsockname()[1]]

        def complaint(*flags):
            return stationdb(*serve, "--listen", "0.0.0.0", *flags, status=1).stderr

        assert "give --users FILE, or --allow-anonymous" in complaint()
        assert re.search("(?s)may read, change and drop.*in use", complaint("--allow-anonymous"))
        assert re.search("(?s)unencrypted.*in use", complaint("--users", users))
        assert "'stationdb user add' makes it" in complaint("--users", tmp_path / "missing")


def test_only_an_admin_sees_the_connections_of_others(server):
    names = "SELECT username FROM system_views.clients"
    with connect(server, "ann") as admin, connect(server, "rita") as reader:
        assert reader.rows(names) == [("rita",)]
        assert {("ann",), ("rita",)} <= set(admin.rows(names))


def test_a_drop_is_logged_with_its_user_and_only_an_admin_undoes_it(server):
    senders = "SELECT sender FROM system_views.stationdb_dropped"
    with connect(server, "ann") as ann, connect(server, "walt") as walt:
        ann.run("DROP TABLE k.t")
        assert "DROP TABLE k.t, from ann at 127.0.0.1;" in server.log.read_text()
        assert (ann.rows(senders), walt.rows(senders)) == ([("ann at 127.0.0.1",)], [(None,)])
        with pytest.raises(CqlError, match="only an admin"):
            walt.run("STATIONDB UNDROP k.t")
        assert len(ann.rows("STATIONDB UNDROP k.t")) == 1
