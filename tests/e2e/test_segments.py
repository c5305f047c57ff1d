"""Compressed bodies and v5's segments. The segments are those of Python's own driver."""

import ctypes
import io
import random
import socket
import struct

import pytest
from cassandra.connection import segment_codec_lz4, segment_codec_no_compression
from lz4 import block

from tests.harness.protocol import (
    HEADER,
    CqlError,
    Frame,
    Kind,
    Opcode,
    long_string,
    parse_result,
    short_bytes,
    string_map,
)

FLAG_COMPRESSED = 0x01
SNAPPY = ctypes.CDLL("libsnappy.so.1")
TEXT = "".join(random.Random(1).choices(["boot", "meter", "stop"], k=100_000))


@pytest.fixture
def server(server):
    server.run(
        "CREATE KEYSPACE k WITH replication = {'class':'SimpleStrategy','replication_factor':1}",
        "CREATE TABLE k.t (p int PRIMARY KEY, v text)",
    )
    return server


def start(server, version, compression):
    connection = server.connect(version, start=False)
    options = {"CQL_VERSION": "3.0.0"} | ({"COMPRESSION": compression} if compression else {})
    assert connection.call(Opcode.STARTUP, string_map(options)).opcode == Opcode.READY
    return connection


def call_snappy(function, data):
    target = ctypes.create_string_buffer(2 * len(TEXT))
    length = ctypes.c_size_t(len(target))
    assert function(data, ctypes.c_size_t(len(data)), target, ctypes.byref(length)) == 0
    return target.raw[: length.value]


def compress(name, body):
    if name == "snappy":
        return call_snappy(SNAPPY.snappy_compress, body)
    return struct.pack(">I", len(body)) + block.compress(body, store_size=False)


def expand(name, body):
    if name == "snappy":
        return call_snappy(SNAPPY.snappy_uncompress, body)
    return block.decompress(body[4:], int.from_bytes(body[:4]))


@pytest.mark.parametrize("name", ["lz4", "snappy"])
def test_bodies_are_compressed_both_ways(server, name):
    insert = long_string(f"INSERT INTO k.t (p, v) VALUES (1, '{TEXT}')") + b"\0\1\0"
    packed = compress(name, insert)
    too_long = b"\1\0\0\1" if name == "lz4" else b"\x81\x80\x80\x08"
    with start(server, 4, name) as connection:

        def send(body):
            connection.socket.sendall(connection.frame(Opcode.QUERY, body, flags=FLAG_COMPRESSED))
            return parse_result(connection.receive())

        with pytest.raises(CqlError, match="Cannot decompress"):
            send(packed[:-5])
        with pytest.raises(CqlError, match="length 16777217 exceeds"):
            send(too_long + packed[4:])
        assert send(packed).kind == Kind.VOID

        connection.socket.sendall(connection.request("SELECT v FROM k.t WHERE p = 1"))
        reply = connection.receive()
    assert reply.flags == FLAG_COMPRESSED
    reply.body = expand(name, reply.body)
    assert parse_result(reply).rows == [(TEXT,)]


class Segments:
    """A v5 connection."""

    def __init__(self, connection, compression):
        self.socket = connection.socket
        self.input = connection.socket.makefile("rb")
        self.codec = segment_codec_lz4 if compression else segment_codec_no_compression
        self.unwrapped = b""

    def wrap(self, frames):
        wire = io.BytesIO()
        self.codec.encode(wire, frames)
        return wire.getvalue()

    def take(self, length):
        while len(self.unwrapped) < length:
            segment = self.codec.decode(self.input, self.codec.decode_header(self.input))
            self.unwrapped += segment.payload
        taken, self.unwrapped = self.unwrapped[:length], self.unwrapped[length:]
        return taken

    def receive(self):
        *head, length = HEADER.unpack(self.take(HEADER.size))
        return Frame(*head, self.take(length))

    def run(self, frame):
        self.socket.sendall(self.wrap(frame))
        return parse_result(self.receive())


@pytest.fixture(params=[None, "lz4"])
def v5(server, request):
    with start(server, 5, request.param) as connection:
        segments = Segments(connection, request.param)
        with segments.input:
            yield segments


def query(text, stream=0, flags=0, tail=b""):
    body = long_string(text) + struct.pack(">HI", 1, flags) + tail
    return HEADER.pack(5, 0, stream, Opcode.QUERY, len(body)) + body


def test_long_and_short_frames_travel_in_segments(v5):
    noise = random.Random(2).randbytes(200_000).hex()
    for text in TEXT, noise:
        assert v5.run(query(f"INSERT INTO k.t (p, v) VALUES (1, '{text}')")).kind == Kind.VOID
        reads = (query(f"SELECT v FROM k.t WHERE p = {n % 2}", n) for n in range(20))
        v5.socket.sendall(v5.wrap(b"".join(reads)))
        replies = {
            reply.stream: parse_result(reply).rows for reply in (v5.receive() for _ in range(20))
        }
        assert replies == {n: [(text,)] * (n % 2) for n in range(20)}


def test_a_segment_may_arrive_a_byte_at_a_time(v5):
    for byte in v5.wrap(query("SELECT key FROM system.local")):
        v5.socket.sendall(bytes([byte]))
    assert parse_result(v5.receive()).rows == [("local",)]


def test_a_segment_may_follow_startup_in_the_same_packet(server):
    with server.connect(5, start=False) as connection:
        v5 = Segments(connection, None)
        startup = connection.frame(Opcode.STARTUP, string_map({"CQL_VERSION": "3.0.0"}))
        connection.socket.sendall(startup + v5.wrap(query("SELECT key FROM system.local")))
        assert connection.socket.recv(HEADER.size, socket.MSG_WAITALL)[4] == Opcode.READY
        with v5.input:
            assert parse_result(v5.receive()).rows == [("local",)]


def test_a_request_may_bring_its_own_keyspace_and_time(v5):
    def at(seconds, text):
        return v5.run(query(text, flags=0x180, tail=short_bytes(b"k") + seconds.to_bytes(4)))

    at(2_000_000_000, "INSERT INTO t (p, v) VALUES (1, 'a') USING TTL 100")
    assert at(2_000_000_040, "SELECT TTL(v) FROM t WHERE p = 1").rows == [(60,)]
    assert at(2_000_000_100, "SELECT TTL(v) FROM t WHERE p = 1").rows == []


@pytest.mark.parametrize("position", [0, -6])
def test_a_damaged_segment_is_not_run_and_ends_the_connection(server, v5, position):
    wire = bytearray(v5.wrap(query("INSERT INTO k.t (p) VALUES (1)")))
    wire[position] ^= 1
    v5.socket.sendall(wire)
    with pytest.raises(CqlError, match="CRC mismatch"):
        parse_result(v5.receive())
    assert v5.input.read() == b""
    with server.connect() as connection:
        assert connection.rows("SELECT * FROM k.t") == []
