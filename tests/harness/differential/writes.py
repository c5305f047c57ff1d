"""INSERT, UPDATE, DELETE and batches."""

from collections.abc import Callable

from tests.harness.differential.constants import Value
from tests.harness.differential.documents import write_object
from tests.harness.differential.relations import Relations
from tests.harness.differential.schema import COLLECTIONS, NUMBERS, Column, Kind, names
from tests.harness.differential.terms import Terms

# Far apart, so that a TTL can be told from the others while the servers' own clocks run.
TTLS = (0, 10_000, 20_000, 90_000, 630_720_000)
READ_TO_CHANGE = (*NUMBERS, "text", "ascii", "list")


class Writes:
    """`timestamps` gives those of USING TIMESTAMP. Without it there are conditions instead."""

    def __init__(self, terms: Terms, timestamps: Callable[[], int] | None) -> None:
        self.terms = terms
        self.table = terms.table
        self.relations = Relations(terms)
        self.timestamps = timestamps
        self._omits_lists = False
        self.delete_share = 0.2
        self.condition_share = 0.0 if timestamps or self.table.is_counter else 0.25

    def single(self) -> str:
        return self._write(self.terms.key(0.6), self.terms.maybe(self.condition_share))

    def batch(self) -> str:
        """Its statements stand on a line each."""
        terms = self.terms
        is_conditional = terms.maybe(self.condition_share)
        kind = "COUNTER " if self.table.is_counter else terms.choose("", "UNLOGGED ")
        if terms.slips(0.1):
            kind = terms.choose("", "UNLOGGED ", "COUNTER ")
        count = terms.choose(0, 1, 2, 2, 3, 3, 5)
        # Cassandra never looks at the timestamp of an empty batch, even at a malformed one.
        using = self._using(has_ttl=terms.slips()) if count else ""

        partition = terms.key(0.8)[: len(self.table.partition)]
        lines = [f"BEGIN {kind}BATCH{using}"]
        for _ in range(count):
            key = terms.key(0.6)
            if (is_conditional and not terms.slips()) or terms.maybe(0.5):
                key[: len(partition)] = partition
            has_guard = is_conditional and terms.maybe(0.6)
            # In such a batch, Cassandra reads the lists only of rows that have a condition.
            self._omits_lists = is_conditional and not has_guard
            lines.append(f"  {self._write(key, has_guard, has_timestamp=not using)};")
        self._omits_lists = False
        return "\n".join([*lines, "APPLY BATCH"])

    def _write(self, key: list[Value], has_guard: bool, has_timestamp: bool = True) -> str:
        terms = self.terms
        has_guard |= not self.timestamps and terms.slips(0.02)
        if terms.maybe(self.delete_share):
            return self._delete(key, has_guard, self._using(False, has_timestamp))

        terms.written_keys.append(key)
        using = self._using(not self.table.is_counter or terms.slips(), has_timestamp)
        if terms.maybe(0.5) and (not self.table.is_counter or terms.slips()):
            return self._insert(key, has_guard) + using
        return self._update(key, has_guard, using)

    def _using(self, has_ttl: bool, has_timestamp: bool = True) -> str:
        terms = self.terms
        parts = []
        if has_ttl and terms.maybe(0.25):
            parts.append(f"TTL {terms.integer(terms.choose(*TTLS))}")
        if self.timestamps and terms.maybe(0.3) and (has_timestamp or terms.slips()):
            parts.append(f"TIMESTAMP {terms.integer(self.timestamps(), 8)}")
        elif not self.timestamps and terms.slips(0.02):
            parts.append("TIMESTAMP «unset»")
        terms.chance.shuffle(parts)
        return " USING " + " AND ".join(parts) if parts else ""

    def _targets(self, most: int) -> tuple[list[Column], bool]:
        """Some columns to change, and whether the statement may name no row."""
        terms, table = self.terms, self.table
        candidates = table.statics if table.statics and terms.maybe(0.1) else table.others
        if self._omits_lists:
            candidates = [c for c in candidates if c.kind.name != "list"] or candidates
        columns = terms.some(candidates, most)
        if terms.slips():
            columns.append(terms.column(table.columns))
        only_statics = all(column in table.statics for column in columns)
        return columns, only_statics != terms.slips()

    def _insert(self, key: list[Value], has_guard: bool) -> str:
        terms, table = self.terms, self.table
        columns, only_statics = self._targets(6)
        key_columns = table.partition if only_statics and terms.maybe(0.7) else table.key
        if terms.maybe(0.15):
            named = [*zip(key_columns, key, strict=False)]
            return self._insert_json(named, columns) + " IF NOT EXISTS" * has_guard

        pairs = [(c, terms.term(value)) for c, value in zip(key_columns, key, strict=False)]
        pairs += [(c, terms.nullable(c.kind)) for c in columns if terms.maybe(0.9)]
        if terms.maybe(0.2):
            terms.chance.shuffle(pairs)
        if terms.slips():
            pairs.remove(terms.chance.choice(pairs))

        values = ", ".join([text for _, text in pairs] + ["1"] * terms.slips(0.02))
        text = f"INSERT INTO {table.name} ({names([c for c, _ in pairs])}) VALUES ({values})"
        return text + " IF NOT EXISTS" * has_guard

    def _insert_json(self, key: list[tuple[Column, Value]], columns: list[Column]) -> str:
        terms = self.terms
        others = [(c, None if terms.maybe(0.1) else terms.pools.pick(c.kind)) for c in columns]
        members = [
            (terms.choose(c.name, c.name, c.name.upper(), f'"{c.name}"'), terms.documents.write(v))
            for c, v in dict([*key, *others]).items()
        ]
        if terms.slips():
            members.remove(terms.chance.choice(members))
        default = terms.choose("", " DEFAULT NULL", " DEFAULT UNSET", " DEFAULT UNSET")
        return f"INSERT INTO {self.table.name} JSON {terms.string(write_object(members))}{default}"

    def _update(self, key: list[Value], has_guard: bool, using: str) -> str:
        columns, only_statics = self._targets(3)
        is_repeated = (
            columns[0].kind.name in COLLECTIONS
            and columns[0].kind.is_multi_cell
            and self.terms.maybe(0.2)
        )
        columns += columns[:1] * is_repeated
        assignments = ", ".join(
            self._assignment(
                column,
                self._is_stepped(column, has_guard) or (is_repeated and column == columns[0]),
            )
            for column in columns
        )
        relations = self._rows(key, 0 if only_statics else len(self.table.clustering), has_guard)
        guard = self._guard(only_statics, columns) if has_guard else ""
        where = self.relations.join(relations)
        return f"UPDATE {self.table.name}{using} SET {assignments}{where}{guard}"

    def _delete(self, key: list[Value], has_guard: bool, using: str) -> str:
        terms = self.terms
        count, targets, only_statics = len(self.table.clustering), "", False
        columns: list[Column] = []
        if terms.maybe(0.5):
            columns, only_statics = self._targets(2)
            targets = " " + ", ".join(map(self._deleted, columns))
            count = 0 if only_statics else count
        elif not has_guard or terms.slips(0.3):
            count = max(terms.chance.randint(0, count), terms.chance.randint(0, count))

        relations = self._rows(key, count, has_guard)
        if not targets and terms.maybe(0.7):
            relations += self.relations.range(count)
        guard = self._guard(only_statics, columns) if has_guard else ""
        return (
            f"DELETE{targets} FROM {self.table.name}{using}{self.relations.join(relations)}{guard}"
        )

    def _rows(self, key: list[Value], clustering_count: int, has_guard: bool) -> list[str]:
        in_share = 0.01 if has_guard else 0.08
        prefix = self.relations.prefix(key, clustering_count, in_share)
        return self.relations.partition(key, in_share) + prefix

    def _guard(self, only_statics: bool, changed: list[Column]) -> str:
        terms, table = self.terms, self.table
        if terms.maybe(0.25):
            return " IF EXISTS"
        candidates = table.statics if only_statics else table.others
        columns = [terms.column(candidates) for _ in range(terms.choose(1, 1, 1, 2, 3))]

        # Under static conditions alone, Cassandra works from the partition's first row.
        reads_row = [c for c in changed if c in table.regulars and c.kind.name in READ_TO_CHANGE]
        if all(column in table.statics for column in columns):
            columns += reads_row[:1]
        return " IF " + " AND ".join(map(self.relations.condition, columns))

    def _deleted(self, column: Column) -> str:
        terms, kind = self.terms, column.kind
        if not (kind.is_multi_cell and terms.maybe(0.6)) and not terms.slips():
            return column.name
        if kind.name == "set":
            return f"{column.name}[{terms.any(kind.parameters[0])}]"
        return self.relations.part(column)[0]

    def _is_stepped(self, column: Column, has_guard: bool) -> bool:
        """Whether to change the column by a part, rather than to set it."""
        kind = column.kind
        if has_guard and kind.name in (*NUMBERS, "text", "ascii"):
            return self.terms.maybe(0.2)
        return kind.name == "counter" or (kind.is_multi_cell and self.terms.maybe(0.75))

    def _assignment(self, column: Column, is_stepped: bool) -> str:
        terms, name, kind = self.terms, column.name, column.kind
        if is_stepped == terms.slips():
            return f"{name} = {terms.nullable(kind)}"
        if kind.name == "udt" or (kind.name in ("list", "map") and terms.maybe(0.3)):
            target, part = self.relations.part(column)
            return f"{target} = {terms.nullable(part)}"
        if (kind.name == "list" and terms.maybe(0.3)) or terms.slips():
            return f"{name} = {terms.any(kind)} + {name}"

        sign = terms.choose("+", "+", "-") if kind.is_multi_cell or kind.name == "counter" else "+"
        if sign == "-" and kind.name == "map" and not terms.slips():
            kind = Kind("set", kind.parameters[:1])
        operand = terms.nullable(kind) if kind.name in COLLECTIONS else terms.any(kind)
        return (
            f"{name} {sign}= {operand}" if terms.maybe(0.2) else f"{name} = {name} {sign} {operand}"
        )
