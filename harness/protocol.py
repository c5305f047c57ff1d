"""A bare client for protocol v3 and v4: none of a driver's waits, and every byte within reach."""

import socket
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Self

from harness.values import Reader, Type, decode, pack_value, read_type

HEADER = struct.Struct(">BBhBI")
FLAG_TRACING = 0x02
FLAG_WARNING = 0x08
CONSISTENCIES = (
    "ANY", "ONE", "TWO", "THREE", "QUORUM", "ALL", "LOCAL_QUORUM", "EACH_QUORUM", "SERIAL",
    "LOCAL_SERIAL", "LOCAL_ONE",
)  # fmt: skip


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


@dataclass
class Result:
    kind: Kind
    warnings: list[str]
    columns: list[Column] = field(default_factory=list)
    raw_rows: list[list[bytes | None]] = field(default_factory=list)
    paging_state: bytes | None = None
    words: list[str] = field(default_factory=list)  # Of a schema change, or the keyspace of USE.
    statement_id: bytes = b""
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
    for position in range(count):
        if position == 0 or not has_one_table:
            reader.string()
            reader.string()
        columns.append(Column(reader.string(), read_type(reader)))
    return columns


def _read_result_metadata(reader: Reader, result: Result) -> int:
    flags, count = reader.integer(), reader.integer()
    if flags & 0x02:
        result.paging_state = reader.value()
    if not flags & 0x04:
        result.columns = _read_columns(reader, flags, count)
    return count


def _read_prepared(reader: Reader, result: Result, version: int) -> None:
    result.statement_id = reader.take(reader.short())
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


class Connection:
    """One socket to a server on loopback. `start=False` leaves the handshake to the caller."""

    def __init__(
        self, port: int, host: str = "127.0.0.1", version: int = 4, start: bool = True
    ) -> None:
        self.version = version
        self.socket = socket.create_connection((host, port), timeout=60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self.socket.makefile("rb")
        if start:
            reply = self.call(Opcode.STARTUP, string_map({"CQL_VERSION": "3.0.0"}))
            if reply.opcode != Opcode.READY:
                parse_result(reply)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._input.close()
        self.socket.close()

    def frame(self, opcode: int, body: bytes = b"", stream: int = 0, flags: int = 0) -> bytes:
        return HEADER.pack(self.version, flags, stream, opcode, len(body)) + body

    def receive(self) -> Frame:
        """Raises ConnectionError once the server has closed the connection."""
        version, flags, stream, opcode, length = HEADER.unpack(self._read(HEADER.size))
        return Frame(version, flags, stream, opcode, self._read(length))

    def call(self, opcode: int, body: bytes = b"") -> Frame:
        self.socket.sendall(self.frame(opcode, body))
        return self.receive()

    def prepare(self, text: str) -> Result:
        return parse_result(self.call(Opcode.PREPARE, long_string(text)))

    def request(
        self,
        statement: str | Result,
        values: Sequence[Any] = (),
        *,
        consistency: str = "ONE",
        page_size: int = 0,
        paging_state: bytes | None = None,
        stream: int = 0,
    ) -> bytes:
        """A QUERY for text, or an EXECUTE for what `prepare` gave. Many may be sent at once."""
        if isinstance(statement, str):
            opcode, head, kinds = Opcode.QUERY, long_string(statement), []
        else:
            opcode, head = Opcode.EXECUTE, short_bytes(statement.statement_id)
            kinds = [marker.type for marker in statement.markers]
        kinds += [Type("blob")] * (len(values) - len(kinds))

        flags, tail = 0, b""
        if values:
            flags |= 0x01
            tail += struct.pack(">H", len(values)) + b"".join(map(pack_value, kinds, values))
        if page_size:
            flags |= 0x04
            tail += struct.pack(">i", page_size)
        if paging_state is not None:
            flags |= 0x08
            tail += pack_value(Type("blob"), paging_state)

        options = struct.pack(">HB", CONSISTENCIES.index(consistency), flags)
        return self.frame(opcode, head + options + tail, stream)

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

    def _read(self, length: int) -> bytes:
        data = self._input.read(length)
        if len(data) < length:
            raise ConnectionError("the server closed the connection")
        return data
