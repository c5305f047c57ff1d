"""The handshake, and what each kind of bad frame gets."""

import random
import socket
import struct
from contextlib import suppress

import pytest

from tests.harness.protocol import (
    FLAG_TRACING,
    HEADER,
    CqlError,
    Kind,
    Opcode,
    long_string,
    parse_result,
    short_bytes,
    string_map,
)
from tests.harness.values import Reader

PROTOCOL, INVALID, UNPREPARED = 0x000A, 0x2200, 0x2500
LOCAL = "SELECT key FROM system.local"
QUERY = long_string(LOCAL)
ONE = b"\0\1"
STARTUP = string_map({"CQL_VERSION": "3.0.0"})
KEYSPACE = "CREATE KEYSPACE k WITH replication = {'class':'SimpleStrategy','replication_factor':1}"


def frame(opcode, body=b"", version=4, flags=0, length=None):
    return HEADER.pack(version, flags, 7, opcode, len(body) if length is None else length) + body


def query(body, **header):
    return frame(Opcode.QUERY, body, **header)


def expect_error(connection, code, phrase, stream=7):
    reply = connection.receive()
    with pytest.raises(CqlError) as caught:
        parse_result(reply)
    assert (reply.stream, caught.value.code) == (stream, code), caught.value
    assert phrase in caught.value.message
    return reply


def expect_closed(connection):
    with pytest.raises(ConnectionError):
        connection.receive()


REFUSED_AND_STILL_OPEN = [
    (query(b""), "Not enough bytes to read an UTF8 string"),
    (query(QUERY[:-3]), "Not enough bytes to read an UTF8 string"),
    (query(b"\xff\xff\xff\xff"), "Not enough bytes to read an UTF8 string"),
    (query(b"\x7f\xff\xff\xff"), "Not enough bytes to read an UTF8 string"),
    (query(QUERY + ONE), "Not enough bytes"),
    (query(QUERY + ONE + b"\1\0\1\xff\xff\xff\xfd"), "Invalid ByteBuf length -3"),
    (query(QUERY + ONE + b"\1\0\1\0\0\0\x09"), "Cannot read value of length 9, only 0 bytes"),
    (query(QUERY + ONE + b"\0", version=3), "Invalid message version. Got 3/v3 but previous"),
    (query(QUERY + ONE + b"\0", version=5), "Invalid message version. Got 5/v5 but previous"),
    (frame(0x7F, b"skipped"), "Unknown opcode 127"),
    (frame(0x04), "Unsupported message"),
    (frame(Opcode.STARTUP, STARTUP), "the connection is already initialized"),
    (frame(Opcode.REGISTER, b"\0\1" + short_bytes(b"NOPE")), "Invalid value 'NOPE'"),
    (frame(Opcode.BATCH, b"\7\0\0" + ONE + b"\0"), "Invalid BATCH message type 7"),
    (frame(Opcode.BATCH, b"\0\xff\xff"), "Not enough bytes"),
]


def test_a_bad_frame_gets_a_protocol_error_and_the_next_is_answered(server):
    with server.connect() as connection:
        for data, phrase in REFUSED_AND_STILL_OPEN:
            connection.socket.sendall(data)
            assert expect_error(connection, PROTOCOL, phrase).version == 0x84
            assert connection.rows(LOCAL) == [("local",)]


def test_a_mistake_in_a_sound_frame_gets_no_protocol_error(server):
    with server.connect() as connection:
        for data, phrase in [
            (query(b"\0\0\0\1\xff" + ONE + b"\0"), "Cannot decode string as UTF8"),
            (query(QUERY + b"\0\x63\0"), "Unknown code 99 for a consistency level"),
            (query(QUERY + ONE + b"\x20\x80" + bytes(7)), "Out of bound timestamp"),
        ]:
            connection.socket.sendall(data)
            expect_error(connection, INVALID, phrase)
            assert connection.rows(LOCAL) == [("local",)]


def test_a_frame_that_loses_the_framing_is_answered_and_ends_the_connection(server):
    for started, data, phrase in [
        (True, frame(Opcode.RESULT), "Wrong protocol direction"),
        (True, query(QUERY + ONE + b"\0", version=0x84), "Wrong protocol direction"),
        (True, query(b"", length=2**32 - 1), "Invalid frame length -1"),
        (True, query(b"", length=2**31), "Invalid frame length -2147483648"),
        (False, query(QUERY + ONE + b"\0"), "Unexpected message QUERY, expecting STARTUP"),
    ]:
        with server.connect(start=started) as connection:
            connection.socket.sendall(data)
            expect_error(connection, PROTOCOL, phrase)
            expect_closed(connection)


def test_what_a_frame_has_to_spare_is_ignored(server):
    payload = b"\0\1" + short_bytes(b"key") + long_string("value")
    with server.connect() as connection:
        for data in [
            query(QUERY + ONE + b"\0spare bytes"),
            query(QUERY + ONE + b"\0", flags=0x01),  # Compressed, with no compression agreed.
            query(payload + QUERY + ONE + b"\0", flags=0x04),
        ]:
            connection.socket.sendall(data)
            assert parse_result(connection.receive()).rows == [("local",)]


def test_a_frame_over_the_limit_is_refused_by_its_header_and_then_skipped(server):
    length = 2**24 + 1
    with server.connect() as connection:
        connection.socket.sendall(query(b"", length=length))
        expect_error(
            connection, INVALID, f"length {length} exceeds maximum allowed length 16777216"
        )
        connection.socket.sendall(bytes(length))
        assert connection.rows(LOCAL) == [("local",)]


def test_an_unknown_prepared_id_comes_back_in_the_error(server):
    with server.connect() as connection:
        for unknown in b"abc", bytes(range(16)):
            connection.socket.sendall(frame(Opcode.EXECUTE, short_bytes(unknown) + ONE + b"\0"))
            reply = expect_error(connection, UNPREPARED, f"with ID {unknown.hex()} not found")
            assert reply.body.endswith(short_bytes(unknown))


def test_an_unknown_version_is_told_to_step_down_on_stream_0(server):
    with server.connect(start=False) as connection:
        for version in 66, 65, 7, 6, 0:
            connection.socket.sendall(frame(Opcode.STARTUP, STARTUP, version=version))
            phrase = f"Invalid or unsupported protocol version ({version}); supported versions are"
            assert expect_error(connection, PROTOCOL, phrase, stream=0).version == 0x85
        assert connection.call(Opcode.STARTUP, STARTUP).opcode == Opcode.READY


def test_versions_1_and_2_are_refused_in_their_own_header(server):
    for version in 1, 2:
        with server.connect(start=False) as connection:
            connection.socket.sendall(struct.pack(">BBbBI", version, 0, 3, Opcode.OPTIONS, 0))
            *head, length = struct.unpack(">BBbBI", connection.socket.recv(8, socket.MSG_WAITALL))
            reader = Reader(connection.socket.recv(length, socket.MSG_WAITALL))
            assert head == [0x80 | version, 0, 0, Opcode.ERROR]
            assert reader.integer() == PROTOCOL
            assert f"unsupported protocol version ({version})" in reader.string()


def test_a_web_browser_is_turned_away(server):
    with server.connect(start=False) as connection:
        connection.socket.sendall(b"GET / HTTP/1.1\r\n\r\n")
        expect_error(connection, PROTOCOL, "unsupported protocol version", stream=0)
        expect_closed(connection)


def test_a_bad_startup_may_be_repeated(server):
    with server.connect(start=False) as connection:
        for version, options, phrase in [
            (4, {}, "Missing value CQL_VERSION"),
            (4, {"CQL_VERSION": "2.0.0"}, "CQL version 2.0.0 is not supported"),
            (4, {"CQL_VERSION": "3.0.0", "COMPRESSION": "zip"}, "Unknown compression algorithm"),
            (5, {"CQL_VERSION": "3.0.0", "COMPRESSION": "snappy"}, "not supported in protocol V5"),
        ]:
            connection.socket.sendall(frame(Opcode.STARTUP, string_map(options), version=version))
            expect_error(connection, PROTOCOL, phrase)

        options = string_map({"CQL_VERSION": "4.0.0", "DRIVER_NAME": "any"})
        assert connection.call(Opcode.STARTUP, options).opcode == Opcode.READY


def test_options_lists_what_is_supported(server):
    with server.connect(version=3, start=False) as connection:
        reply = connection.call(Opcode.OPTIONS)
    reader = Reader(reply.body)
    supported = {
        reader.string(): [reader.string() for _ in range(reader.short())]
        for _ in range(reader.short())
    }
    assert (reply.version, reply.opcode) == (0x83, Opcode.SUPPORTED)
    assert supported == {
        "PROTOCOL_VERSIONS": ["3/v3", "4/v4", "5/v5"],
        "COMPRESSION": ["snappy", "lz4"],
        "CQL_VERSION": ["3.4.7"],
    }


def test_schema_changes_reach_only_the_connections_that_registered(server):
    with server.connect(version=3) as listener, server.connect() as other:
        listener.call(Opcode.REGISTER, b"\0\1" + short_bytes(b"SCHEMA_CHANGE"))
        other.call(Opcode.REGISTER, b"\0\1" + short_bytes(b"STATUS_CHANGE"))
        server.run(KEYSPACE, "CREATE TABLE k.t (p int PRIMARY KEY)", "DROP TABLE k.t")

        for words in ["CREATED KEYSPACE k", "CREATED TABLE k t", "DROPPED TABLE k t"]:
            event = listener.receive()
            assert (event.version, event.stream, event.opcode) == (0x83, -1, Opcode.EVENT)
            assert event.body == b"".join(
                map(short_bytes, f"SCHEMA_CHANGE {words}".encode().split())
            )
        assert other.call(Opcode.OPTIONS).opcode == Opcode.SUPPORTED


def test_each_kind_of_answer_can_carry_a_tracing_id(server):
    server.run(KEYSPACE)
    with server.connect() as connection:
        for text, kind in [
            ("CREATE TABLE k.t (p int PRIMARY KEY)", Kind.SCHEMA_CHANGE),
            ("INSERT INTO k.t (p) VALUES (1)", Kind.VOID),
            ("SELECT * FROM k.t WHERE p = 1", Kind.ROWS),
        ]:
            connection.socket.sendall(query(long_string(text) + ONE + b"\0", flags=FLAG_TRACING))
            reply = connection.receive()
            assert (reply.flags, parse_result(reply).kind) == (FLAG_TRACING, kind)
            lookup = "SELECT session_id FROM system_traces.sessions WHERE session_id = ?"
            assert connection.run(lookup, [reply.body[:16]]).raw_rows == [[reply.body[:16]]]


@pytest.mark.parametrize(("version", "warning_count"), [(3, 0), (4, 1)])
def test_a_write_is_acknowledged_with_its_warning_from_v4_on(server, version, warning_count):
    server.run(KEYSPACE, "CREATE TABLE k.t (p int PRIMARY KEY)")
    inserts = "".join(f"INSERT INTO k.t (p) VALUES ({p});" for p in range(20))
    with server.connect(version) as connection:
        result = connection.run(f"BEGIN UNLOGGED BATCH {inserts} APPLY BATCH")
    assert (result.kind, len(result.warnings)) == (Kind.VOID, warning_count)


def damaged(generator, data):
    data = bytearray(data)
    for _ in range(generator.randint(1, 3)):
        position = generator.randrange(len(data))
        data[position] = generator.choice([0, 1, 0x7F, 0xFF, generator.randrange(256)])
    return bytes(data[: generator.choice([None, None, generator.randrange(len(data))])])


def test_every_damaged_request_gets_one_answer(server):
    server.run(KEYSPACE, "CREATE TABLE k.t (p int, c text, v blob, PRIMARY KEY (p, c))")
    generator = random.Random(1)
    with server.connect() as connection:
        insert = connection.prepare("INSERT INTO k.t (p, c, v) VALUES (?, ?, ?) USING TTL ?")
        select = connection.prepare("SELECT * FROM k.t WHERE p = ? AND c IN ?")
        write = connection.request(insert, [1, "c", b"v", 100])
        member = b"\1" + short_bytes(insert.statement_id) + write[14 + len(insert.statement_id) :]
        samples = [
            write,
            connection.request(select, [1, ["a", "c"]], page_size=1, paging_state=b"\0\1\2\3"),
            connection.request("SELECT v FROM k.t WHERE p = ?", [b"\0\0\0\1"]),
            frame(Opcode.BATCH, b"\0\0\2" + member * 2 + ONE + b"\0"),
            frame(Opcode.PREPARE, QUERY),
        ]

        for _ in range(20):
            for stream, sample in enumerate(generator.choices(samples, k=100)):
                flags = generator.choice([0, 0, 0, generator.randrange(256)])
                body = damaged(generator, sample[HEADER.size :])
                connection.socket.sendall(connection.frame(sample[4], body, stream, flags))
            assert sorted(connection.receive().stream for _ in range(100)) == list(range(100))


def test_garbage_harms_only_its_own_connection(server):
    generator = random.Random(2)
    with server.connect() as bystander:
        for _ in range(200):
            version = generator.choice([3, 4, 5])
            good = frame(Opcode.STARTUP, STARTUP, version) + query(QUERY + ONE + b"\0") * 3
            noise = generator.randbytes(generator.randrange(200))
            with server.connect(start=False) as connection, suppress(ConnectionError):
                connection.socket.sendall(damaged(generator, good) + noise)
                with suppress(OSError):
                    connection.socket.shutdown(socket.SHUT_WR)
                while connection.socket.recv(65536):
                    pass
        assert bystander.rows(LOCAL) == [("local",)]
