"""CQL values between their protocol bytes, Python objects and literals."""

import ipaddress
import re
import struct
import uuid
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

TYPE_NAMES = {
    0x01: "ascii", 0x02: "bigint", 0x03: "blob", 0x04: "boolean", 0x05: "counter",
    0x06: "decimal", 0x07: "double", 0x08: "float", 0x09: "int", 0x0B: "timestamp",
    0x0C: "uuid", 0x0D: "text", 0x0E: "varint", 0x0F: "timeuuid", 0x10: "inet", 0x11: "date",
    0x12: "time", 0x13: "smallint", 0x14: "tinyint", 0x15: "duration",
    0x20: "list", 0x21: "map", 0x22: "set", 0x30: "udt", 0x31: "tuple",
}  # fmt: skip

# Types that the protocol version lacks are sent as a Java class. The others there are named alike.
CLASS_NAMES = {
    "SimpleDate": "date", "Short": "smallint", "Byte": "tinyint", "LegacyTimeUUID": "timeuuid",
    "Long": "bigint", "Bytes": "blob", "CounterColumn": "counter", "Int32": "int", "UTF8": "text",
    "Integer": "varint", "InetAddress": "inet", "User": "udt",
}  # fmt: skip

PACKED_BYTES = {
    "boolean": 1, "int": 4, "float": 4, "bigint": 8, "double": 8, "timestamp": 8, "uuid": 16,
    "timeuuid": 16,
}  # fmt: skip

NUMBER_FORMATS = {
    "tinyint": ">b", "smallint": ">h", "int": ">i", "bigint": ">q", "counter": ">q",
    "timestamp": ">q", "time": ">q", "date": ">I", "float": ">f", "double": ">d", "boolean": ">?",
}  # fmt: skip

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EPOCH_DAY = 2**31
UNSET = object()


class Reader:
    """Takes the protocol's notations from the front of a body."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.offset = 0

    def remaining(self) -> int:
        return len(self.data) - self.offset

    def take(self, length: int) -> bytes:
        if length > self.remaining():
            raise ValueError(f"wanted {length} bytes at offset {self.offset} of {len(self.data)}")
        self.offset += length
        return self.data[self.offset - length : self.offset]

    def short(self) -> int:
        return int.from_bytes(self.take(2))

    def integer(self) -> int:
        return int.from_bytes(self.take(4), signed=True)

    def string(self) -> str:
        return self.take(self.short()).decode()

    def value(self) -> bytes | None:
        length = self.integer()
        return None if length < 0 else self.take(length)

    def varint(self) -> int:
        first = self.take(1)[0]
        extra_bytes = 8 - (first ^ 0xFF).bit_length()
        return int.from_bytes(bytes([first & 0xFF >> extra_bytes]) + self.take(extra_bytes))

    def signed_varint(self) -> int:
        zigzag = self.varint()
        return zigzag >> 1 ^ -(zigzag & 1)


@dataclass(frozen=True)
class Type:
    name: str
    parameters: tuple["Type", ...] = ()
    field_names: tuple[str, ...] = ()
    dimension: int = 0
    java_class: str = ""  # Of a vector, as it was sent.

    def __str__(self) -> str:
        parts = [str(parameter) for parameter in self.parameters]
        if self.field_names:
            parts = [f"{name} {part}" for name, part in zip(self.field_names, parts, strict=True)]
        if self.dimension:
            parts.append(str(self.dimension))
        return f"{self.name}<{', '.join(parts)}>" if parts else self.name


def _take_class(words: list[str]) -> Type:
    """Takes a type from the front of the words and brackets of a Java class's name."""
    name = words.pop(0).removesuffix("Type")
    if name not in ("Frozen", "List", "Set", "Map", "Tuple", "User", "Vector"):
        return Type(CLASS_NAMES.get(name, name.lower()))

    del words[: 3 if name == "User" else 1]
    parameters, field_names, dimension = [], [], 0
    while words[0] != ")":
        if name == "User":
            field_names.append(bytes.fromhex(words.pop(0)).decode())
        parameters.append(_take_class(words))
        if name == "Vector":
            dimension = int(words.pop(0))
    words.pop(0)

    name = CLASS_NAMES.get(name, name.lower())
    if name == "frozen":
        return parameters[0]
    return Type(name, tuple(parameters), tuple(field_names), dimension)


def read_type(reader: Reader) -> Type:
    code = reader.short()
    if code == 0:
        java_class = reader.string().replace("org.apache.cassandra.db.marshal.", "")
        kind = _take_class(re.findall(r"\w+|[()]", java_class))
        return replace(kind, java_class=java_class) if kind.dimension else kind

    name = TYPE_NAMES[code]
    if name == "udt":
        reader.string()
        reader.string()
        fields = [(reader.string(), read_type(reader)) for _ in range(reader.short())]
        return Type(name, tuple(kind for _, kind in fields), tuple(field for field, _ in fields))

    count = reader.short() if name == "tuple" else {"list": 1, "set": 1, "map": 2}.get(name, 0)
    return Type(name, tuple(read_type(reader) for _ in range(count)))


def pack_value(kind: Type, value: Any) -> bytes:
    """The value behind its length. Python bytes go as they are, whatever the type."""
    if value is None or value is UNSET:
        return struct.pack(">i", -1 if value is None else -2)
    data = value if isinstance(value, bytes) else encode(kind, value)
    return struct.pack(">i", len(data)) + data


def _varint(number: int) -> bytes:
    extra_bytes = min(max(number.bit_length() - 1, 0) // 7, 8)
    marks = 0xFF00 >> extra_bytes & 0xFF
    return (marks << 8 * extra_bytes | number).to_bytes(extra_bytes + 1)


def _signed_varint(number: int) -> bytes:
    return _varint(number << 1 ^ number >> 63)


def _packed_bytes(kind: Type) -> int:
    """The width of a value that goes into a vector without its length, or 0."""
    if kind.name == "vector":
        return kind.dimension * _packed_bytes(kind.parameters[0])
    return PACKED_BYTES.get(kind.name, 0)


def pack_vector(kind: Type, parts: list[bytes]) -> bytes:
    return b"".join(part if _packed_bytes(kind) else _varint(len(part)) + part for part in parts)


def encode(kind: Type, value: Any) -> bytes:
    if kind.name == "vector":
        return pack_vector(kind, [pack_value(kind.parameters[0], item)[4:] for item in value])
    if kind.parameters:
        items = [part for pair in value.items() for part in pair] if kind.name == "map" else value
        count = b"" if kind.name in ("tuple", "udt") else struct.pack(">i", len(value))
        kinds = kind.parameters
        return count + b"".join(pack_value(kinds[i % len(kinds)], v) for i, v in enumerate(items))

    match kind.name, value:
        case "timestamp", str():
            value = (datetime.fromisoformat(value) - EPOCH) // timedelta(milliseconds=1)
        case "date", str():
            value = (date.fromisoformat(value) - EPOCH.date()).days + EPOCH_DAY
        case "uuid" | "timeuuid", _:
            return uuid.UUID(str(value)).bytes
        case "inet", _:
            return ipaddress.ip_address(value).packed
        case "varint", int():
            return value.to_bytes(max(value, ~value).bit_length() // 8 + 1, signed=True)
        case "duration", _:
            return b"".join(map(_signed_varint, value))
        case "decimal", _:
            sign, digits, exponent = Decimal(str(value)).as_tuple()
            unscaled = int(Decimal((sign, digits, 0)))
            return struct.pack(">i", -int(exponent)) + encode(Type("varint"), unscaled)

    if kind.name in NUMBER_FORMATS:
        return struct.pack(NUMBER_FORMATS[kind.name], value)
    return str(value).encode()


def _elements(kind: Type, data: bytes) -> list[tuple[Type, bytes | None]]:
    reader = Reader(data)
    if kind.name == "vector":
        element = kind.parameters[0]
        width = _packed_bytes(element)
        return [(element, reader.take(width or reader.varint())) for _ in range(kind.dimension)]
    if kind.name not in ("tuple", "udt"):
        reader.integer()

    elements: list[tuple[Type, bytes | None]] = []
    while reader.remaining():
        elements.append((kind.parameters[len(elements) % len(kind.parameters)], reader.value()))
    return elements


def decode(kind: Type, data: bytes | None) -> Any:
    """Times and dates stay the numbers that they are on the wire. A set is a list."""
    if data is None or kind.name == "blob":
        return data
    if kind.name in ("text", "ascii"):
        return data.decode()
    if not data:
        return data
    if kind.name in NUMBER_FORMATS:
        return struct.unpack(NUMBER_FORMATS[kind.name], data)[0]

    if kind.parameters:
        items = [decode(*element) for element in _elements(kind, data)]
        if kind.name == "map":
            return dict(zip(items[::2], items[1::2], strict=True))
        return items if kind.name in ("list", "set", "vector") else tuple(items)

    match kind.name:
        case "uuid" | "timeuuid":
            return uuid.UUID(bytes=data)
        case "inet":
            return str(ipaddress.ip_address(data))
        case "varint":
            return int.from_bytes(data, signed=True)
        case "decimal":
            scale, unscaled = (int.from_bytes(part, signed=True) for part in (data[:4], data[4:]))
            return Decimal(f"{unscaled}E{-scale}")
        case "duration":
            reader = Reader(data)
            return tuple(reader.signed_varint() for _ in range(3))
    return data


def _composite_literal(kind: Type, data: bytes) -> str:
    items = [literal(*element) for element in _elements(kind, data)]
    if kind.name == "map":
        items = [f"{key}: {value}" for key, value in zip(items[::2], items[1::2], strict=True)]
    elif kind.name == "udt":
        items = [f"{name}: {value}" for name, value in zip(kind.field_names, items, strict=False)]

    brackets = {"list": "[]", "vector": "[]", "tuple": "()"}.get(kind.name, "{}")
    return brackets[0] + ", ".join(items) + brackets[1]


def _time_literal(kind: Type, number: int) -> str:
    try:
        if kind.name == "timestamp":
            moment = EPOCH + timedelta(milliseconds=number)
            return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        if kind.name == "date":
            return str(EPOCH.date() + timedelta(days=number - EPOCH_DAY))
    except OverflowError:
        return str(number)

    seconds, nanoseconds = divmod(number, 10**9)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{nanoseconds:09}"


def literal(kind: Type, data: bytes | None) -> str:
    """Close to CQL's own spelling. Values that differ never look alike."""
    if data is None:
        return "null"
    if not data and kind.name not in ("text", "ascii", "blob"):
        return "empty"
    if kind.parameters:
        return _composite_literal(kind, data)

    value = decode(kind, data)
    match kind.name:
        case "text" | "ascii":
            return "'{}'".format(value.replace("'", "''"))
        case "timestamp" | "date" | "time":
            return _time_literal(kind, value)
        case "duration":
            return "{}mo{}d{}ns".format(*value)
        case "boolean":
            return str(value).lower()
        case "float":
            return f"{value:.9g}"
    return f"0x{value.hex()}" if isinstance(value, bytes) else str(value)
