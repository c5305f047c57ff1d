"""The parts of WHERE and IF clauses."""

from tests.harness.differential.constants import Value, compose
from tests.harness.differential.schema import COLLECTIONS, Column, Kind, names
from tests.harness.differential.terms import INT, Terms, distinct

ORDERS = ("<", "<=", ">", ">=")
TOKENS = (-(2**63), -(2**62), 0, 2**62, 2**63 - 1)


class Relations:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.table = terms.table

    def equalities(self, columns: list[Column], values: list[Value], in_share: float) -> list[str]:
        terms = self.terms
        return [
            f"{column.name} IN {terms.in_list(column.kind, value, self._may_repeat(column))}"
            if terms.maybe(in_share)
            else f"{column.name} = {terms.term(value)}"
            for column, value in zip(columns, values, strict=False)
        ]

    def _may_repeat(self, column: Column) -> bool:
        """After a value that IN repeats, Cassandra misplaces the bounds of a tuple."""
        return column not in self.table.clustering[:-2]

    def partition(self, key: list[Value], in_share: float) -> list[str]:
        return self.equalities(self.table.partition, key, in_share)

    def prefix(self, key: list[Value], count: int, in_share: float) -> list[str]:
        """Names the first `count` clustering columns, the last of them perhaps as one tuple."""
        terms = self.terms
        columns, values = self.table.clustering[:count], key[len(self.table.partition) :]
        start = terms.chance.randrange(count) if count and terms.maybe(0.15) else count
        relations = self.equalities(columns[:start], values, in_share)
        if start < count:
            comparison = "IN" if terms.maybe(3 * in_share) else "="
            relations.append(self._on_tuple(columns[start:], comparison, values[start:count]))
        return relations

    def range(self, position: int) -> list[str]:
        """One bound or two, from the clustering column at `position` on."""
        terms = self.terms
        rest = self.table.clustering[position:]
        if not rest:
            return []

        relations = []
        has_tuples = terms.maybe(0.4)
        for comparison in terms.some([terms.choose("<", "<="), terms.choose(">", ">=")], 2):
            values = terms.key(0.7)[-len(rest) :]
            # Beside a tuple's bound, Cassandra spreads a tuple value over the columns.
            if has_tuples and (rest[0].kind.name == "tuple" or terms.maybe(0.8)):
                count = terms.chance.randint(1, len(rest))
                relations.append(self._on_tuple(rest[:count], comparison, values[:count]))
            else:
                # And it takes an unset value for an empty one.
                write = terms.literal if has_tuples else terms.term
                relations.append(f"{rest[0].name} {comparison} {write(values[0])}")
        return relations

    def tokens(self) -> list[str]:
        terms = self.terms
        columns = terms.some(self.table.columns, 2) if terms.slips() else self.table.partition
        bounds = terms.some([terms.choose("<", "<="), terms.choose(">", ">=")], 2)
        relations = []
        for comparison in ["="] if terms.maybe(0.15) else bounds:
            key = terms.key(0.9)[: len(self.table.partition)]
            of_key = f"token({', '.join(map(terms.term, key))})"
            bound = of_key if terms.maybe(0.6) else terms.integer(terms.choose(*TOKENS), 8)
            relations.append(f"token({names(columns)}) {comparison} {bound}")
        return relations

    def filter(self, column: Column, how: str = "") -> str:
        """`how` is the target of an index that is to serve it."""
        # Cassandra's filter sees the deleted elements of a static collection.
        if column.kind.is_multi_cell and column in self.table.statics:
            column = self.table.partition[0]
        terms, kind = self.terms, column.kind
        # Beside an SAI index, Cassandra finds no element in a frozen collection.
        has_elements = kind.is_multi_cell or (terms.maybe(0.5) and not self.table.attachments)
        if kind.name in COLLECTIONS and how != "full" and has_elements:
            how = how or terms.choose("values", "keys", "entries")
            if kind.name != "map" or how == "values":
                return f"{column.name} CONTAINS {terms.any(kind.parameters[-1])}"
            if how == "keys":
                return f"{column.name} CONTAINS KEY {terms.any(kind.parameters[0])}"
            return (
                f"{column.name}[{terms.any(kind.parameters[0])}] = {terms.any(kind.parameters[1])}"
            )

        if terms.maybe(0.1):
            return f"{column.name} IN {terms.in_list(kind, terms.pools.pick(kind))}"
        comparison = "=" if terms.maybe(0.5) else terms.choose(*ORDERS)
        return f"{column.name} {comparison} {terms.any(kind)}"

    def condition(self, column: Column) -> str:
        terms, target, kind = self.terms, column.name, column.kind
        if kind.name in COLLECTIONS and terms.maybe(0.25):
            is_key = kind.name == "map" and terms.maybe(0.5)
            return f"{target} CONTAINS {'KEY ' * is_key}{terms.any(kind.parameters[is_key - 1])}"
        # Cassandra compares the value under a map's key as if it had the key's type.
        if terms.maybe(0.5) and (kind.name != "map" or len(set(kind.parameters)) == 1):
            target, kind = self.part(column)

        if terms.maybe(0.15):
            return f"{target} IN {terms.in_list(kind, terms.pools.pick(kind))}"
        if terms.maybe(0.3):
            return f"{target} {terms.choose(*ORDERS)} {terms.any(kind)}"
        operand = "null" if terms.maybe(0.3) else terms.nullable(kind)
        return f"{target} {terms.choose('=', '!=')} {operand}"

    def part(self, column: Column) -> tuple[str, Kind]:
        """An element or a field of the column if it has any, and the type of that."""
        terms, kind = self.terms, column.kind
        if kind.name != "udt" and terms.slips():
            return column.name + terms.choose(f"[{terms.one(column)}]", ".f0", ".nope"), INT
        # Of two indexes that are out of bounds, the servers may name different ones.
        if kind.name == "list" and not terms.has_list_index:
            terms.has_list_index = True
            subscript = terms.integer(terms.choose(0, 0, 0, 1, 2))
            return f"{column.name}[{subscript}]", kind.parameters[0]
        if kind.name == "map":
            return f"{column.name}[{terms.any(kind.parameters[0])}]", kind.parameters[1]
        if kind.name == "udt" and terms.slips():
            return column.name + terms.choose(f"[{terms.one(column)}]", ".nope"), INT
        if kind.name == "udt":
            index = terms.chance.randrange(len(kind.parameters))
            return f"{column.name}.f{index}", kind.parameters[index]
        return column.name, kind

    def join(self, relations: list[str]) -> str:
        """The clause, perhaps with a relation too few or too many."""
        terms = self.terms
        if relations and terms.slips(0.1):
            relations.remove(terms.chance.choice(relations))
        if terms.slips(0.2):
            relations += self._stray()
        if terms.maybe(0.2):
            terms.chance.shuffle(relations)
        return " WHERE " + " AND ".join(relations) if relations else ""

    def _stray(self) -> list[str]:
        terms = self.terms
        column, other = terms.column(self.table.key), terms.column(self.table.columns)
        some = terms.some(self.table.clustering or self.table.columns, 3)
        return terms.choose(
            [self.filter(column)],
            [self.filter(terms.column(self.table.columns))],
            [f"{column.name} {terms.choose('!=', 'LIKE')} {terms.any(column.kind)}"],
            [f"{column.name} {terms.choose('CONTAINS', 'CONTAINS KEY')} {terms.one(column)}"],
            [f"{column.name} IS NOT NULL"],
            [f"{other.name}[{terms.one(other)}] {terms.choose('=', '<')} {terms.one(other)}"],
            self.range(terms.chance.randrange(3)),
            self.tokens(),
            [
                self._on_tuple(
                    some,
                    terms.choose("=", "IN", *ORDERS),
                    [terms.pools.pick(each.kind) for each in some],
                )
            ],
        )

    def _on_tuple(self, columns: list[Column], comparison: str, values: list[Value]) -> str:
        terms = self.terms
        kind = Kind("tuple", tuple(column.kind for column in columns))
        rows = [values]
        if comparison == "IN":
            rows += [[terms.pools.pick(part) for part in kind.parameters] for _ in range(2)]
            rows = terms.some(rows, 3)
        if terms.slips():
            rows[0] = rows[0][:-1]
            terms.marker_share = 0

        tuples = [compose(kind, list(row)) for row in rows]
        if not self._may_repeat(columns[-1]):
            tuples = distinct(tuples)
        if comparison == "IN" and terms.maybe(terms.marker_share / 3):
            operand = terms.term_marker(compose(Kind("list", (kind,)), list(tuples)))
        else:
            write = terms.term_marker if terms.maybe(terms.marker_share / 2) else terms.literal
            operand = ", ".join(map(write, tuples))
            operand = f"({operand})" if comparison == "IN" else operand
        return f"({names(columns)}) {comparison} {operand}"
