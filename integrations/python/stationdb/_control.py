"""Just enough of CQL's protocol, version 4, to run a statement without a driver."""

import socket
import struct
from io import BufferedRWPair

PATIENCE_SECONDS = 60
HEADER = struct.Struct(">BBhBI")  # version, flags, stream, opcode, length of the body
ERROR, STARTUP, AUTHENTICATE, QUERY = 0, 1, 3, 7
OPTIONS = b"\x00\x01\x00\x0bCQL_VERSION\x00\x053.0.0"
CONSISTENCY_ONE_AND_NO_FLAGS = b"\x00\x01\x00"


class StationdbError(Exception):
    """The server did not start, or refused a statement."""


def read_exactly(stream: BufferedRWPair, count: int) -> bytes:
    data = stream.read(count)
    if len(data) < count:
        raise ConnectionError("the server closed the connection")
    return data


def exchange(stream: BufferedRWPair, opcode: int, body: bytes) -> None:
    stream.write(HEADER.pack(4, 0, 0, opcode, len(body)) + body)
    stream.flush()
    *_, opcode, length = HEADER.unpack(read_exactly(stream, HEADER.size))
    body = read_exactly(stream, length)

    if opcode == AUTHENTICATE:
        raise StationdbError("a server that asks for logins must be steered through a driver")
    if opcode == ERROR:
        [length] = struct.unpack_from(">H", body, 4)
        raise StationdbError(body[6 : 6 + length].decode(errors="replace"))


def execute(host: str, port: int, statement: str) -> None:
    """Each statement gets a new connection, which no earlier fault can have closed."""
    text = statement.encode()
    query = struct.pack(">I", len(text)) + text + CONSISTENCY_ONE_AND_NO_FLAGS
    try:
        with (
            socket.create_connection((host, port), PATIENCE_SECONDS) as connection,
            connection.makefile("rwb") as stream,
        ):
            exchange(stream, STARTUP, OPTIONS)
            exchange(stream, QUERY, query)
    except OSError as error:
        raise StationdbError(f"stationdb did not answer: {error}") from error
