"""Values of every type, each as a literal and as the bytes that a driver would bind."""

import math
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Any

from tests.harness.differential.schema import Kind
from tests.harness.values import decode, encode, pack_vector

TIMEUUIDS = (
    "5a1c395e-b41f-11e5-9f22-ba0be0483c18", "5a1c395e-b41f-11e5-9f22-3a0be0483c18",
    "ffffffff-0000-11e5-8080-808080808080", "00000000-0001-11e6-bf7f-7f7f7f7f7f7f",
    "13814000-1dd2-11b2-8000-000000000000", "5a9c395e-b41f-11e5-9f22-ba0be0483c18",
)  # fmt: skip
UUIDS = (
    *TIMEUUIDS[:3], "00000000-0000-0000-0000-000000000000", "f47ac10b-58cc-4372-a567-0e02b2c3d479",
    "047ac10b-58cc-4372-8567-0e02b2c3d479",
)  # fmt: skip


def integers(bits: int) -> dict[str, Any]:
    numbers = (0, 1, 2, 3, 7, -1, -5, 100, 2 ** (bits - 1) - 1, -(2 ** (bits - 1)))
    return {str(number): number for number in numbers}


def reals(texts: str) -> dict[str, Any]:
    return {text: float(text) for text in texts.split()}


def strings(*texts: str) -> dict[str, Any]:
    return {"'{}'".format(text.replace("'", "''")): text for text in texts}


SCALAR_VALUES: dict[str, dict[str, Any]] = {
    "tinyint": integers(8),
    "smallint": integers(16),
    "int": integers(32),
    "bigint": integers(64),
    "counter": integers(32),
    "varint": integers(80) | {"128": 128, "-129": -129},
    "float": reals("0.0 -0.0 1 1.5 -2.25 0.1 3e10 1e-40 NaN Infinity -Infinity"),
    "double": reals("0.0 -0.0 1 1.5 -2.25 0.1 3e100 1e-310 NaN Infinity -Infinity"),
    "decimal": {
        text: Decimal(text) for text in ("0", "1", "2.50", "-1.5", "0.001", "1e3", "12345.678")
    },
    "ascii": strings("", "a", "A", "ab", "b", "it's", "a b"),
    "text": strings("", "a", "A", "ab", "b", "it's", "é", "E", "日本", "😀", "z" * 300)
    | {"$$'$$": "'"},
    "blob": {f"0x{text}": bytes.fromhex(text) for text in ("", "00", "0000", "01", "ff", "00ff01")},
    "boolean": {"true": True, "false": False},
    "date": strings("2024-02-29", "2024-03-01", "1970-01-01", "1969-12-31", "1600-01-01")
    | strings("2024-03-02", "2024-03-31")
    | {"2147483650": 2**31 + 2},
    "time": {
        "'00:00:00'": 0,
        "'08:30:00.5'": 30600_500_000_000,
        "'08:44:59.999999999'": 31499_999_999_999,
        "86399999999999": 86400 * 10**9 - 1,
    },
    "timestamp": {
        "0": 0,
        "-1": -1,
        "1709287200001": 1709287200001,
        "'2024-03-01 10:00:00+0000'": 1709287200000,
        "'2024-01-31T23:59:59.999Z'": 1706745599999,
        "'2024-03-01T10:59:59.999Z'": 1709290799999,
        "'2024-03-01 11:00Z'": 1709290800000,
        "'2024-02-29 23:00Z'": 1709247600000,
        "'1960-06-01 00:00Z'": -302486400000,
    },
    "duration": {
        "1h": (0, 0, 3600 * 10**9),
        "2d": (0, 2, 0),
        "1mo": (1, 0, 0),
        "-1y2d": (-12, -2, 0),
        "P1W": (0, 7, 0),
        "5ms": (0, 0, 5 * 10**6),
        "1d7ns": (0, 1, 7),
    },
    # Addresses set aside for documentation. They are only ever stored.
    "inet": strings("192.0.2.1", "192.0.2.200", "198.51.100.7", "2001:db8::1", "2001:db8::ff"),
    "timeuuid": {text: text for text in TIMEUUIDS},
    "uuid": {text: text for text in UUIDS},
}


@dataclass(frozen=True)
class Value:
    """A scalar has a literal and a composite has items, in which None is a null field."""

    kind: Kind
    data: bytes
    literal: str = ""
    items: tuple["Value | None", ...] = ()


def rank(value: Value | None) -> Any:
    """Sorts values of one type as CQL does."""
    if value is None:
        return ()
    data, name = value.data, value.kind.name
    if value.kind.parameters:
        return ([rank(item) for item in arrange(value.kind, list(value.items))],)

    plain: Any = (
        data if name in ("inet", "duration", "text") else decode(value.kind.on_wire(), data)
    )
    if name in ("float", "double"):
        return (math.inf, 2) if math.isnan(plain) else (plain, math.copysign(1, plain))
    if name == "timeuuid":
        return plain.time, bytes(byte ^ 0x80 for byte in data[8:])
    if name == "uuid":
        return data[6] >> 4, plain.time if data[6] >> 4 == 1 else 0, data
    return (plain,)


def arrange(kind: Kind, items: list[Value | None]) -> list[Value | None]:
    """Sorts the entries of a set or a map and drops repeats, as a driver would."""
    if kind.name not in ("set", "map"):
        return items
    width = len(kind.parameters)
    entries = [items[start : start + width] for start in range(0, len(items), width)]
    unique = {entry[0] and entry[0].data: entry for entry in entries}.values()
    return [item for entry in sorted(unique, key=lambda entry: rank(entry[0])) for item in entry]


def compose(kind: Kind, items: list[Value | None]) -> Value:
    data = [None if item is None else item.data for item in arrange(kind, items)]
    if kind.name == "vector":
        packed = pack_vector(kind.on_wire(), [part or b"" for part in data])
        return Value(kind, packed, items=tuple(items))

    head = b"" if kind.name in ("tuple", "udt") else (len(data) // len(kind.parameters)).to_bytes(4)
    parts = (b"\xff" * 4 if part is None else len(part).to_bytes(4) + part for part in data)
    return Value(kind, head + b"".join(parts), items=tuple(items))


class Pools:
    """A few values of each type, so that writes collide and queries find something."""

    def __init__(self, chance: Random, never_empty: Kind | None) -> None:
        self.chance = chance
        self.never_empty = never_empty
        self._pools: dict[Kind, list[Value]] = {}

    def pick(self, kind: Kind) -> Value:
        kind = kind.frozen()
        if kind not in self._pools:
            self._pools[kind] = [self.fresh(kind) for _ in range(5)]
        return self.chance.choice(self._pools[kind])

    def fresh(self, kind: Kind) -> Value:
        chance = self.chance
        if not kind.parameters:
            literal, value = chance.choice(list(SCALAR_VALUES[kind.name].items()))
            data = value if isinstance(value, bytes) else encode(kind.on_wire(), value)
            is_barred = not data and kind == self.never_empty
            return self.fresh(kind) if is_barred else Value(kind, data, literal)

        if kind.name in ("tuple", "udt"):
            fields = [None if chance.random() < 0.1 else self.pick(p) for p in kind.parameters]
            return compose(kind, fields)

        if kind.name == "vector":
            return compose(kind, [self.pick(kind.parameters[0]) for _ in range(kind.dimension)])

        count = chance.choice([0, 1, 1, 2, 2, 3, 4])
        entries = [[self.pick(part) for part in kind.parameters] for _ in range(count)]
        if kind.name == "map":  # Which of two values for one key Cassandra keeps is chance.
            entries = list({entry[0].data: entry for entry in entries}.values())
        return compose(kind, [item for entry in entries for item in entry])
