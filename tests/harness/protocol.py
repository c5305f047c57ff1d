"""A bare client for protocol v3 to v5: none of a driver's waits, and every byte within reach."""

import socket
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Self

from tests.harness import segments
from tests.harness.values import Reader, Type, decode, pack_value, read_type

HEADER = struct.Struct(">BBhBI")
FLAG_TRACING = 0x02
FLAG_WARNING = 0x08
CONSISTENCIES = (
    "ANY", "ONE", "TWO", "THREE", "QUORUM", "ALL", "LOCAL_QUORUM", "EACH_QUORUM", "SERIAL",
    "LOCAL_SERIAL", "LOCAL_ONE",
)  # fmt: skip
BATCH_KINDS = ("LOGGED", "UNLOGGED", "COUNTER")


class Opcode(IntEnum):
    ERROR = 0x00
    STARTUP = 0x01
    READY = 0x02
    AUTHENTICATE = 0x03
    OPTIONS = 0x05
    SUPPORTED = 0x06
    QUERY = 0x07
    RESULT = 0x08
    PREPARE = 0x09
    EXECUTE = 0x0A
    REGISTER = 0x0B
    EVENT = 0x0C
    BATCH = 0x0D


class Kind(IntEnum):
    VOID = 1
    ROWS = 2
    SET_KEYSPACE = 3
    PREPARED = 4
    SCHEMA_CHANGE = 5


class CqlError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code:#06x}: {message}")
        self.code = code
        self.message = message


@dataclass
class Frame:
    version: int
    flags: int
    stream: int
    opcode: int
    body: bytes


@dataclass
class Column:
    name: str
    type: Type
    table: str = ""  # After its keyspace and a dot.


@dataclass
class Result:
    kind: Kind
    warnings: list[str]
    columns: list[Column] = field(default_factory=list)
    raw_rows: list[list[bytes | None]] = field(default_factory=list)
    paging_state: bytes | None = None
    words: list[str] = field(default_factory=list)  # Of a schema change, or the keyspace of USE.
    statement_id: bytes = b""
    metadata_id: bytes = b""
    markers: list[Column] = field(default_factory=list)
    key_markers: list[int] = field(default_factory=list)

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        return [
            tuple(decode(column.type, data) for column, data in zip(self.columns, row, strict=True))
            for row in self.raw_rows
        ]

    @property
    def records(self) -> list[dict[str, Any]]:
        names = [column.name for column in self.columns]
        return [dict(zip(names, row, strict=True)) for row in self.rows]


def short_bytes(data: bytes) -> bytes:
    return struct.pack(">H", len(data)) + data


def long_string(text: str) -> bytes:
    data = text.encode()
    return struct.pack(">I", len(data)) + data


def string_map(entries: dict[str, str]) -> bytes:
    strings = (short_bytes(text.encode()) for entry in entries.items() for text in entry)
    return struct.pack(">H", len(entries)) + b"".join(strings)


def _read_columns(reader: Reader, flags: int, count: int) -> list[Column]:
    has_one_table = flags & 0x01
    columns: list[Column] = []
    table = ""
    for position in range(count):
        if position == 0 or not has_one_table:
            table = f"{reader.string()}.{reader.string()}"
        columns.append(Column(reader.string(), read_type(reader), table))
    return columns


def _read_result_metadata(reader: Reader, result: Result) -> int:
    flags, count = reader.integer(), reader.integer()
    if flags & 0x02:
        result.paging_state = reader.value()
    if flags & 0x08:
        result.metadata_id = reader.take(reader.short())
    if not flags & 0x04:
        result.columns = _read_columns(reader, flags, count)
    return count


def _read_prepared(reader: Reader, result: Result, version: int) -> None:
    result.statement_id = reader.take(reader.short())
    if version >= 5:
        result.metadata_id = reader.take(reader.short())
    flags, count = reader.integer(), reader.integer()
    if version >= 4:
        result.key_markers = [reader.short() for _ in range(reader.integer())]
    result.markers = _read_columns(reader, flags, count)
    _read_result_metadata(reader, result)


def parse_result(frame: Frame) -> Result:
    """Raises CqlError for an ERROR frame."""
    reader = Reader(frame.body)
    if frame.flags & FLAG_TRACING:
        reader.take(16)
    warning_count = reader.short() if frame.flags & FLAG_WARNING else 0
    warnings = [reader.string() for _ in range(warning_count)]

    if frame.opcode == Opcode.ERROR:
        raise CqlError(reader.integer(), reader.string())
    if frame.opcode != Opcode.RESULT:
        raise ValueError(f"expected a RESULT, not {frame}")

    result = Result(Kind(reader.integer()), warnings)
    if result.kind == Kind.ROWS:
        width = _read_result_metadata(reader, result)
        result.raw_rows = [[reader.value() for _ in range(width)] for _ in range(reader.integer())]
    elif result.kind == Kind.PREPARED:
        _read_prepared(reader, result, frame.version & 0x7F)
    elif result.kind != Kind.VOID:
        while reader.remaining():
            result.words.append(reader.string())

    if reader.remaining():
        raise ValueError(f"{reader.remaining()} stray bytes after a {result.kind.name} result")
    return result


def _pack_values(statement: str | Result, values: Sequence[Any]) -> bytes:
    kinds = [] if isinstance(statement, str) else [marker.type for marker in statement.markers]
    kinds += [Type("blob")] * (len(values) - len(kinds))
    return struct.pack(">H", len(values)) + b"".join(map(pack_value, kinds, values))


class Connection:
    """One socket to a server on loopback.

    `start=False` leaves the handshake to the caller, and with it the segments of v5.
    """

    def __init__(
        self, port: int, host: str = "127.0.0.1", version: int = 4, start: bool = True
    ) -> None:
        self.version = version
        self.socket = self._dial(host, port)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self.socket.makefile("rb")
        self._has_segments = False
        self._unwrapped = b""
        if start:
            reply = self.call(Opcode.STARTUP, string_map({"CQL_VERSION": "3.0.0"}))
            if reply.opcode != Opcode.READY:
                parse_result(reply)
            self._has_segments = version >= 5

    def _dial(self, host: str, port: int) -> socket.socket:
        return socket.create_connection((host, port), timeout=60)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._input.close()
        self.socket.close()

    def frame(self, opcode: int, body: bytes = b"", stream: int = 0, flags: int = 0) -> bytes:
        frame = HEADER.pack(self.version, flags, stream, opcode, len(body)) + body
        return segments.wrap(frame) if self._has_segments else frame

    def receive(self) -> Frame:
        """Raises ConnectionError once the server has closed the connection."""
        version, flags, stream, opcode, length = HEADER.unpack(self._read(HEADER.size))
        return Frame(version, flags, stream, opcode, self._read(length))

    def call(self, opcode: int, body: bytes = b"") -> Frame:
        self.socket.sendall(self.frame(opcode, body))
        return self.receive()

    def prepare(self, text: str) -> Result:
        flags = bytes(4) if self.version >= 5 else b""
        return parse_result(self.call(Opcode.PREPARE, long_string(text) + flags))

    def request(
        self, statement: str | Result, values: Sequence[Any] = (), stream: int = 0, **options: Any
    ) -> bytes:
        """A QUERY for text, or an EXECUTE for what `prepare` gave. Many may be sent at once.

        The options are those of `_parameters`.
        """
        if isinstance(statement, str):
            opcode, head = Opcode.QUERY, long_string(statement)
        else:
            opcode, head = Opcode.EXECUTE, short_bytes(statement.statement_id)
            head += short_bytes(statement.metadata_id) if self.version >= 5 else b""

        packed = _pack_values(statement, values) if values else b""
        return self.frame(opcode, head + self._parameters(packed, **options), stream)

    def batch(
        self, kind: str, entries: Sequence[tuple[str | Result, Sequence[Any]]], **options: Any
    ) -> Result:
        """Sends a BATCH of statements, each with its values."""
        body = struct.pack(">BH", BATCH_KINDS.index(kind), len(entries))
        for statement, values in entries:
            if isinstance(statement, str):
                body += b"\0" + long_string(statement)
            else:
                body += b"\1" + short_bytes(statement.statement_id)
            body += _pack_values(statement, values)
        return parse_result(self.call(Opcode.BATCH, body + self._parameters(b"", **options)))

    def run(self, statement: str | Result, values: Sequence[Any] = (), **options: Any) -> Result:
        """Takes the options of `request`. Text with values is prepared first."""
        if isinstance(statement, str) and values:
            statement = self.prepare(statement)
        self.socket.sendall(self.request(statement, values, **options))
        return parse_result(self.receive())

    def pages(
        self, statement: str | Result, values: Sequence[Any] = (), **options: Any
    ) -> Iterator[Result]:
        options.setdefault("page_size", 5000)
        page = self.run(statement, values, **options)
        yield page
        while page.paging_state is not None:
            page = self.run(statement, values, paging_state=page.paging_state, **options)
            yield page

    def rows(self, statement: str | Result, values: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        return [row for page in self.pages(statement, values) for row in page.rows]

    def _parameters(
        self,
        packed_values: bytes,
        *,
        consistency: str = "ONE",
        page_size: int = 0,
        paging_state: bytes | None = None,
        timestamp: int | None = None,
        now_seconds: int | None = None,
    ) -> bytes:
        parts = {
            0x01: packed_values,
            0x04: struct.pack(">i", page_size) if page_size else b"",
            0x08: b"" if paging_state is None else pack_value(Type("blob"), paging_state),
            0x20: b"" if timestamp is None else struct.pack(">q", timestamp),
            0x100: b"" if now_seconds is None else struct.pack(">I", now_seconds),
        }
        flags = sum(flag for flag, part in parts.items() if part)
        layout = ">HI" if self.version >= 5 else ">HB"
        return struct.pack(layout, CONSISTENCIES.index(consistency), flags) + b"".join(
            parts.values()
        )

    def _read(self, length: int) -> bytes:
        if not self._has_segments:
            return self._read_socket(length)

        while len(self._unwrapped) < length:
            self._unwrapped += segments.read_payload(self._read_socket)
        data, self._unwrapped = self._unwrapped[:length], self._unwrapped[length:]
        return data

    def _read_socket(self, length: int) -> bytes:
        data = self._input.read(length)
        if len(data) < length:
            raise ConnectionError("the server closed the connection")
        return data
