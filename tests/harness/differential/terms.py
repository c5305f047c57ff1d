"""The ways to write a value in a statement, right and wrong."""

import re
from dataclasses import replace
from random import Random
from typing import TypeVar

from tests.harness.differential.constants import Pools, Value, compose
from tests.harness.differential.documents import Documents
from tests.harness.differential.schema import COLLECTIONS, NUMBERS, SCALARS, Column, Kind, Table

Item = TypeVar("Item")

# While a statement is being put together, each of its markers holds its value: «0a0b», «null».
MARKER = re.compile(r"«(\w*)»")
INT = Kind("int")
TIMESTAMP = Kind("timestamp")
DURATION = Kind("duration")
TIME_CALLS = {
    "timeuuid": ("min_timeuuid timestamp", "maxTimeuuid timestamp"),
    "date": ("to_date timestamp", "toDate timeuuid"),
    "timestamp": ("to_timestamp date", "toTimestamp timeuuid"),
    "bigint": ("to_unix_timestamp date", "toUnixTimestamp timestamp", "to_unix_timestamp timeuuid"),
}
TEXTS = ("text", "ascii")
TIME_CASTS = {"timeuuid": ["date", "timestamp"], "timestamp": ["date"], "date": ["timestamp"]}


def list_casts(kind: Kind) -> list[str]:
    """The other types that a value may be cast to."""
    if kind.parameters or kind.name in ("text", "blob", "duration"):
        return []
    others = NUMBERS if kind.name in (*NUMBERS, "counter") else TIME_CASTS.get(kind.name, [])
    return [name for name in (*others, *TEXTS) if name != kind.name]


def marker(value: Value) -> str:
    return f"«{value.data.hex()}»"


def bracket(kind: Kind, items: list[str]) -> str:
    if kind.name == "map":
        items = [f"{key}: {value}" for key, value in zip(items[::2], items[1::2], strict=True)]
    elif kind.name == "udt":
        items = [f"f{index}: {item}" for index, item in enumerate(items)]
    brackets = {"list": "[]", "vector": "[]", "tuple": "()"}.get(kind.name, "{}")
    return brackets[0] + ", ".join(items) + brackets[1]


def lacks_empty_value(kind: Kind) -> bool:
    """Cassandra stores an unset field as empty even then."""
    return kind.name in (*COLLECTIONS, "tinyint", "smallint", "date", "time", "duration")


def distinct(values: list[Value]) -> list[Value]:
    return list({value.data: value for value in values}.values())


class Terms:
    """Shared by the generators of one table's statements. Call `begin` for each statement."""

    def __init__(self, chance: Random, table: Table, version: int) -> None:
        self.chance = chance
        self.table = table
        self.version = version
        self.pools = Pools(chance, table.partition[0].kind if len(table.partition) == 1 else None)
        self.documents = Documents(self.maybe, self.slips, self.choose)
        self.written_keys: list[list[Value]] = []
        self.marker_share = 0.0
        self.has_list_index = False
        self._may_slip = False

    def begin(self) -> None:
        self.marker_share = self.chance.choice([0, 0, 0.5, 0.95])
        self.has_list_index = False
        self._may_slip = self.maybe(0.35)

    def maybe(self, probability: float) -> bool:
        return self.chance.random() < probability

    def slips(self, probability: float = 0.05) -> bool:
        """Whether to make a mistake here. A statement gets at most one on purpose."""
        slips = self._may_slip and self.maybe(probability)
        self._may_slip &= not slips
        return slips

    def choose(self, *options: Item) -> Item:
        return self.chance.choice(options)

    def some(self, options: list[Item], most: int) -> list[Item]:
        return self.chance.sample(options, min(len(options), self.chance.randint(1, most)))

    def column(self, preferred: list[Column]) -> Column:
        if self.slips(0.01):
            return Column("nope", INT)
        return self.chance.choice(
            self.table.columns if self.slips() or not preferred else preferred
        )

    def one(self, column: Column) -> str:
        """A constant for any part of a column, mostly wrong. See `_mistake` about tuples."""
        return "{}" if column.kind.contains("tuple") else "1"

    def key(self, reuse: float) -> list[Value]:
        """The values of a whole primary key, often of a row or a partition that was written."""
        fresh = [self.pools.pick(column.kind) for column in self.table.key]
        if not self.written_keys or not self.maybe(reuse):
            return fresh

        old = self.chance.choice(self.written_keys)
        kept = len(old) if self.maybe(reuse) else len(self.table.partition)
        return old[:kept] + fresh[kept:]

    def any(self, kind: Kind) -> str:
        is_fresh = self.maybe(0.5 if kind.is_multi_cell else 0.1)
        value = self.pools.fresh(kind) if is_fresh else self.pools.pick(kind)
        return self.term(replace(value, kind=kind))

    def nullable(self, kind: Kind) -> str:
        if self.maybe(0.1):
            return self.choose("«null»", "«unset»") if self.maybe(self.marker_share) else "null"
        return self._computed(kind) if not kind.parameters and self.maybe(0.15) else self.any(kind)

    def integer(self, number: int, width_bytes: int = 4) -> str:
        if self.slips():
            return self.choose("0", "-1", "«null»", "«unset»", "«00»", "630720001", "1.5", "2" * 20)
        if self.maybe(self.marker_share):
            return f"«{number.to_bytes(width_bytes, signed=True).hex()}»"
        return str(number)

    def term(self, value: Value) -> str:
        if self.slips(0.03):
            return self._mistake(value)
        if self.maybe(self.marker_share):
            return marker(value)

        if self.maybe(0.02):
            return f"from_json({self.string(self.documents.write(value))})"

        text = self.literal(value)
        if self.maybe(0.03):
            return f"({value.kind}) {text}"
        if self.maybe(0.02) and not value.kind.parameters and value.kind.name != "blob":
            blob = self.choose(f"{value.kind}AsBlob({text})", f"0x{value.data.hex()}")
            return f"blob_as_{value.kind}({blob})"
        return text

    def string(self, text: str) -> str:
        if self.maybe(self.marker_share):
            return f"«{text.encode().hex()}»"
        return "'{}'".format(text.replace("'", "''"))

    def literal(self, value: Value) -> str:
        if not value.kind.parameters:
            return value.literal

        share = self.marker_share
        takes_markers = value.kind.name in ("tuple", "udt", "vector") or self.slips(0.02)
        self.marker_share = share / 4 if takes_markers else 0
        items = ["null" if item is None else self.term(item) for item in value.items]
        self.marker_share = share
        if value.kind.name in ("tuple", "udt") and any(
            map(lacks_empty_value, value.kind.parameters)
        ):
            items = [item.replace("«unset»", "«null»") for item in items]
        return bracket(value.kind, items)

    def in_list(self, kind: Kind, first: Value, may_repeat: bool = True) -> str:
        count = 0 if self.slips(0.2) else self.choose(1, 2, 2, 2, 3, 3, 4)
        values = [first, *(self.pools.pick(kind) for _ in range(3))][:count]
        if not may_repeat:
            values = distinct(values)
        self.chance.shuffle(values)
        if self.maybe(self.marker_share / 2):
            return self.term_marker(compose(Kind("list", (kind,)), list(values)))
        return f"({', '.join(map(self.term, values))})"

    def term_marker(self, value: Value) -> str:
        return self.choose("«null»", "«unset»") if self.slips() else marker(value)

    def _computed(self, kind: Kind) -> str:
        def operand(operand_kind: Kind) -> str:
            text = self.any(operand_kind)
            return f"({operand_kind}) {text}" if self.maybe(0.6) else text

        sources = [Kind(name) for name in SCALARS if kind.name in list_casts(Kind(name))]
        if sources and self.maybe(0.2):
            source = self.chance.choice(sources)
            return f"CAST(({source}) {self.any(source)} AS {kind})"
        if kind.name in TIME_CALLS and self.maybe(0.5):
            name, argument = self.chance.choice(TIME_CALLS[kind.name]).split()
            return f"{name}({operand(Kind(argument))})"
        if kind.name in ("timestamp", "date"):
            return f"{operand(kind)} {self.choose('+', '-')} {operand(DURATION)}"
        if kind.name in TEXTS:
            return f"{operand(kind)} + {operand(kind)}"
        if kind.name not in NUMBERS:
            return self.any(kind)
        if self.maybe(0.2):
            return f"{self.choose('abs', 'round', '-')}({operand(kind)})"
        is_narrow = kind.name in ("tinyint", "smallint")  # Then a sum with an int does not fit.
        other = kind if is_narrow and not self.slips(0.3) else self.choose(kind, kind, INT)
        return f"{operand(kind)} {self.choose(*'+-*/%')} {operand(other)}"

    def _mistake(self, value: Value) -> str:
        if value.kind.contains("tuple"):  # Cassandra reads any constant as a tuple's inner format.
            return self.choose("null", "«null»", "«unset»", f"«{value.data.hex()}80»", "{}", "[]")

        # Cassandra would take text that is given for an address as a host name, and look it up.
        names = [n for n in SCALARS if not value.kind.contains("inet") or n in (*NUMBERS, "blob")]
        if value.kind.contains("tinyint"):  # It would store hex of any length there.
            names.remove("blob")
        other = Kind(self.chance.choice(names))
        wrapper = self.choose("list", "set", "tuple")
        if (wrapper, other) != ("set", DURATION):  # A hint of that type is a second mistake.
            other = self.choose(other, other, other, Kind(wrapper, (other,)))
        wrong = self.pools.pick(other)
        return self.choose(
            "null",
            "«null»",
            "«unset»",
            "«»",
            # Cut short, a decimal may be another spelling of a key, and either may then be shown.
            f"«{value.data[: 3 if value.kind.name == 'decimal' else -1].hex()}»",
            f"«{value.data.hex()}80»",
            self.literal(wrong),
            self.literal(wrong),
            f"({other}) {self.literal(wrong)}",
            self.choose("{}", "[]", "{1: 2}", "{f0: 1, f9: 2}", "(1, 2, 3, 4)", "[null]", "{null}"),
            self.choose("nope(1)", "to_date()", "now(1)", "count(1)", "blob_as_int(0x01)"),
        )
