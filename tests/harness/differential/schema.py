"""Random column types and tables."""

from dataclasses import dataclass, field, replace
from random import Random

from tests.harness.values import Type

NUMBERS = ("tinyint", "smallint", "int", "bigint", "varint", "float", "double", "decimal")
SCALARS = (
    *NUMBERS, "ascii", "blob", "boolean", "date", "duration", "inet", "text", "time", "timestamp",
    "timeuuid", "uuid",
)  # fmt: skip
TIMES = ("timestamp", "timeuuid", "date", "time")
COMMON_SCALARS = ("int", "int", "text", "text", "timestamp")
COLLECTIONS = ("list", "set", "map")
TEXT_OPTIONS = ("'case_sensitive': false", "'normalize': true", "'ascii': true")


@dataclass(frozen=True)
class Kind:
    """A type as a statement spells it. The fields of a user type are f0, f1 and so on."""

    name: str
    parameters: tuple["Kind", ...] = ()
    is_multi_cell: bool = False
    user_name: str = ""
    dimension: int = 0

    def __str__(self) -> str:
        if not self.parameters:
            return self.name
        if self.dimension:
            return f"vector<{self.parameters[0]}, {self.dimension}>"
        text = self.user_name or f"{self.name}<{', '.join(map(str, self.parameters))}>"
        return text if self.is_multi_cell else f"frozen<{text}>"

    def contains(self, name: str) -> bool:
        return self.name == name or any(kind.contains(name) for kind in self.parameters)

    def frozen(self) -> "Kind":
        return replace(self, is_multi_cell=False)

    def on_wire(self) -> Type:
        parameters = tuple(kind.on_wire() for kind in self.parameters)
        return Type(self.name, parameters, dimension=self.dimension)


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind


@dataclass
class Table:
    name: str
    partition: list[Column]
    clustering: list[Column]
    descending: list[bool]
    statics: list[Column]
    regulars: list[Column]
    is_series: bool = False
    default_ttl_seconds: int = 0
    indexes: list[tuple[str, Column]] = field(default_factory=list)  # With "keys", "full" or such.
    # What follows the target in the definition of each column's storage-attached index.
    attachments: dict[Column, str] = field(default_factory=dict)

    @property
    def key(self) -> list[Column]:
        return self.partition + self.clustering

    @property
    def others(self) -> list[Column]:
        return self.statics + self.regulars

    @property
    def columns(self) -> list[Column]:
        return self.key + self.others

    @property
    def is_counter(self) -> bool:
        return any(column.kind.name == "counter" for column in self.others)

    def definition(self) -> list[str]:
        columns = [f"{c.name} {c.kind}{' STATIC' * (c in self.statics)}" for c in self.columns]
        key = ", ".join([f"({names(self.partition)})", *(c.name for c in self.clustering)])
        options = [f"default_time_to_live = {self.default_ttl_seconds}"]
        if self.clustering:
            order = zip(self.clustering, self.descending, strict=True)
            directions = (f"{c.name} {'DESC' if is_down else 'ASC'}" for c, is_down in order)
            options.append(f"CLUSTERING ORDER BY ({', '.join(directions)})")

        targets = (
            f"({f'{how}({c.name})' if how else c.name}){self.attachments.get(c, '')}"
            for how, c in self.indexes
        )
        return [
            f"CREATE TABLE {self.name} ({', '.join(columns)}, PRIMARY KEY ({key}))"
            f" WITH {' AND '.join(options)}",
            *(f"CREATE INDEX ON {self.name} {target}" for target in targets),
        ]


def names(columns: list[Column]) -> str:
    return ", ".join(column.name for column in columns)


def can_attach_index(kind: Kind) -> bool:
    """One on a vector serves only a search, and one on a blob is refused."""
    return not kind.contains("vector") and not kind.contains("blob")


class Designer:
    """Makes up the types and tables of one keyspace."""

    def __init__(self, chance: Random) -> None:
        self.chance = chance
        self.user_types: list[Kind] = []
        fields = tuple(self._part(depth=1) for _ in range(chance.randint(1, 3)))
        self.user_types.append(Kind("udt", fields, user_name="u"))

    def type_definitions(self) -> list[str]:
        return [
            f"CREATE TYPE {kind.user_name} ("
            + ", ".join(f"f{index} {part}" for index, part in enumerate(kind.parameters))
            + ")"
            for kind in self.user_types
        ]

    def table(self, name: str, is_counter: bool) -> Table:
        chance = self.chance
        partition = self._key_columns("p", chance.choice([1, 1, 2]))
        clustering = self._key_columns("c", chance.choice([0, 1, 1, 2, 2, 2, 3, 3]))
        static_count = chance.choice([0, 1, 2]) if clustering else 0

        def columns(prefix: str, count: int) -> list[Column]:
            kinds = [Kind("counter") if is_counter else self.column_kind() for _ in range(count)]
            return [Column(f"{prefix}{index}", kind) for index, kind in enumerate(kinds)]

        descending = [chance.random() < 0.4 for _ in clustering]
        statics, regulars = columns("s", static_count), columns("v", 2 if is_counter else 5)
        table = Table(name, partition, clustering, descending, statics, regulars)
        if not is_counter:
            table.default_ttl_seconds = chance.choice([0, 0, 0, 50_000])
            table.indexes = self._indexes(table) if chance.random() < 0.45 else []
            if chance.random() < 0.5:
                attachable = (c for _, c in table.indexes if can_attach_index(c.kind))
                table.attachments = {c: self._attachment(c.kind) for c in attachable}
        return table

    def series(self, name: str) -> Table:
        """Numbers under keys of time, as buckets and arithmetic need them."""
        chance = self.chance

        def columns(prefix: str, count: int, kinds: tuple[str, ...]) -> list[Column]:
            return [Column(f"{prefix}{n}", Kind(chance.choice(kinds))) for n in range(count)]

        partition = columns("p", chance.choice([1, 1, 2]), ("int", "text"))
        clustering = columns("c", chance.choice([1, 2, 2, 3]), (*TIMES, *TIMES, "timestamp", "int"))
        descending = [chance.random() < 0.5 for _ in clustering]
        statics = columns("s", chance.choice([0, 1]), NUMBERS)
        regulars = columns("v", 5, NUMBERS)
        return Table(name, partition, clustering, descending, statics, regulars, is_series=True)

    def column_kind(self) -> Kind:
        if self.chance.random() < 0.55:
            return self._scalar()
        kind = self._composite(depth=0)
        is_whole = kind.name in ("tuple", "vector")
        return replace(kind, is_multi_cell=not is_whole and self.chance.random() < 0.75)

    def _key_columns(self, prefix: str, count: int) -> list[Column]:
        return [Column(f"{prefix}{index}", self._ordered(depth=0)) for index in range(count)]

    def _indexes(self, table: Table) -> list[tuple[str, Column]]:
        # Cassandra's index misses rows on a key, a static column, a list with a repeated value, and
        # a number that is written in other bytes than it is asked for.
        candidates = [
            column
            for column in table.regulars
            if not any(map(column.kind.contains, ("duration", "varint", "decimal")))
            and not (column.kind.name in ("udt", "list") and column.kind.is_multi_cell)
        ]
        indexes = []
        for column in self.chance.sample(candidates, min(len(candidates), 3)):
            targets = ["full"] if column.kind.name in COLLECTIONS else [""]
            if column.kind.is_multi_cell:
                targets = ["keys", "values", "entries"] if column.kind.name == "map" else ["values"]
            indexes.append((self.chance.choice(targets), column))
        return indexes

    def _attachment(self, kind: Kind) -> str:
        using = f" USING '{self.chance.choice(['sai', 'SAI', 'StorageAttachedIndex'])}'"
        if kind.name != "text" or self.chance.random() < 0.4:
            return using
        options = self.chance.sample(TEXT_OPTIONS, self.chance.randint(1, len(TEXT_OPTIONS)))
        return f"{using} WITH OPTIONS = {{{', '.join(options)}}}"

    def _vector(self, depth: int) -> Kind:
        """Cassandra overlooks a user type inside a vector."""
        element = self._part(depth + 1)
        if element.contains("udt") or self.chance.random() < 0.4:
            element = Kind("float")
        return Kind("vector", (element,), dimension=self.chance.randint(1, 3))

    def _scalar(self) -> Kind:
        return Kind(self.chance.choice(SCALARS + COMMON_SCALARS * 2))

    def _part(self, depth: int) -> Kind:
        return (
            self._composite(depth) if depth < 2 and self.chance.random() < 0.2 else self._scalar()
        )

    def _ordered(self, depth: int) -> Kind:
        while (kind := self._part(depth)).contains("duration"):
            pass
        return kind

    def _composite(self, depth: int) -> Kind:
        match self.chance.choice([*COLLECTIONS, *COLLECTIONS, "tuple", "udt", "vector"]):
            case "list":
                return Kind("list", (self._part(depth + 1),))
            case "set":
                return Kind("set", (self._ordered(depth + 1),))
            case "map":
                return Kind("map", (self._ordered(depth + 1), self._part(depth + 1)))
            case "vector":
                return self._vector(depth)
            case "udt" if self.user_types:
                return self.chance.choice(self.user_types)
        count = self.chance.randint(1, 3)
        return Kind("tuple", tuple(self._part(depth + 1) for _ in range(count)))
