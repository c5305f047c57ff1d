"""SELECT statements."""

from tests.harness.differential.computed import Computed, Typed
from tests.harness.differential.groups import Groups
from tests.harness.differential.relations import Relations
from tests.harness.differential.schema import COLLECTIONS, NUMBERS, TIMES, Column, Kind, names
from tests.harness.differential.terms import Terms

# Functions whose answers are exact, by the types that they take. Each keeps its argument's type
# unless another follows its name.
FUNCTIONS = {
    **dict.fromkeys(NUMBERS, ("abs", "round")),
    "timeuuid": ("to_date date", "toTimestamp timestamp", "to_unix_timestamp bigint"),
    "timestamp": ("toDate date", "min_timeuuid timeuuid", "max_timeuuid timeuuid"),
    "date": ("to_timestamp timestamp", "toUnixTimestamp bigint"),
}
ANY_FUNCTION = (
    "abs", "to_date", "int_as_blob", "blob_as_int", "map_keys", "collection_sum", "collection_min",
    "collection_count", "sum", "avg", "token", "nope", "writetime", "ttl",
)  # fmt: skip


def has_stamp(text: str) -> bool:
    """The comparison knows a write time or a TTL by its column's name, so it must keep that."""
    return "writetime" in text or "ttl" in text


class Reads:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.table = terms.table
        self.relations = Relations(terms)
        self.groups = Groups(terms)
        self.computed = Computed(terms)
        # Of the reads that have groups, and of the values that are computed.
        self.analytic_share = 0.6 if self.table.is_series else 0.15
        # Once an INSERT has expired, Cassandra misses its row if no live cell of it is selected.
        self.names_every_column = False
        # Cassandra loses values where two slices of one column overlap.
        self._subscripted: set[Column] = set()

    def select(self) -> str:
        terms = self.terms
        self._subscripted.clear()
        if terms.maybe(0.06) and not self.names_every_column:
            return self._distinct()

        is_grouped = terms.maybe(self.analytic_share)
        is_aggregate = terms.maybe(0.8 if is_grouped else 0.12)
        relations, is_keyed, is_filtered = self._where()
        selectors = self._selectors(is_aggregate)
        text = f"{selectors} FROM {self.table.name}"
        text += self.relations.join(relations)
        if is_grouped:
            text += f" GROUP BY {', '.join(self.groups.clause(relations))}"
        if (is_keyed and self.table.clustering and terms.maybe(0.3)) or terms.slips():
            text += self._order()
        if ((is_grouped or not is_aggregate) and terms.maybe(0.15)) or terms.slips():
            text += f" PER PARTITION LIMIT {terms.integer(terms.choose(1, 2, 3))}"

        # Cassandra sorts the rows of `JSON *` from several partitions by their text.
        is_missorted = selectors == "*" and " IN " in text and " ORDER BY " in text
        # A key that quotes a user type's literal has its fields in the order of a hash table.
        has_fixed_keys = not has_stamp(selectors) and "{f" not in selectors
        is_json = terms.maybe(0.12) and has_fixed_keys and not is_missorted
        return f"SELECT {'JSON ' * is_json}{text}{self._ending(is_filtered)}"

    def everything(self) -> str:
        """All that the table holds, with the write time and the TTL of each cell."""
        columns = [] if self.table.is_counter else self.table.others
        stamps = (f", writetime({c.name}), ttl({c.name})" for c in columns)
        return f"SELECT {names(self.table.columns)}{''.join(stamps)} FROM {self.table.name}"

    def _ending(self, is_filtered: bool) -> str:
        terms = self.terms
        limit = f" LIMIT {terms.integer(terms.choose(1, 2, 3, 5, 20))}" if terms.maybe(0.25) else ""
        allows = (is_filtered and not terms.slips(0.3)) or terms.maybe(0.03)
        return limit + " ALLOW FILTERING" * allows

    def _distinct(self) -> str:
        terms, table = self.terms, self.table
        columns = table.partition + [column for column in table.statics if terms.maybe(0.5)]
        selectors = [column.name for column in columns]
        if terms.slips(0.3):
            selectors = [self._selector() for _ in range(2)]
        elif terms.maybe(0.2):
            selectors.append(terms.choose("count(*)", f"token({names(table.partition)})"))

        is_filtered = terms.maybe(0.2)
        relations = terms.choose(
            [], self.relations.partition(terms.key(0.9), 0.5), self.relations.tokens()
        )
        if is_filtered:
            relations.append(self.relations.filter(terms.column(table.statics or table.partition)))
        where = self.relations.join(relations)
        if terms.maybe(0.2):
            where += f" GROUP BY {', '.join(self.groups.clause(relations, is_distinct=True))}"
        return f"SELECT DISTINCT {', '.join(selectors)} FROM {table.name}{where}" + self._ending(
            is_filtered
        )

    def _where(self) -> tuple[list[str], bool, bool]:
        """The relations, whether they name partitions, and whether they need ALLOW FILTERING."""
        terms, table = self.terms, self.table
        key = terms.key(0.95)
        is_keyed = terms.maybe(0.6)
        if is_keyed:
            relations = self.relations.partition(key, 0.25)
        else:
            relations = self.relations.tokens() if terms.maybe(0.3) else []

        is_filtered = False
        if terms.maybe(0.6 if is_keyed else 0.2):
            count = terms.chance.randint(0, len(table.clustering))
            relations += self.relations.prefix(key, count, 0.2)
            relations += self.relations.range(count) if terms.maybe(0.6) else []
            is_filtered = not is_keyed

        if table.indexes and terms.maybe(0.4):
            for how, column in terms.some(table.indexes, terms.choose(1, 1, 2)):
                relations.append(self.relations.filter(column, how))
            is_filtered = terms.maybe(0.5)
        if terms.maybe(0.12 if is_keyed else 0.4):
            free = [c for c in table.columns if not any(c.name in text for text in relations)]
            relations += map(self.relations.filter, terms.some(free, terms.choose(1, 1, 2)))
            is_filtered = True
        return relations, is_keyed, is_filtered

    def _order(self) -> str:
        terms, table = self.terms, self.table
        is_reversed = terms.maybe(0.7)
        directions = dict(zip(table.clustering, table.descending, strict=True))
        columns = table.clustering[terms.maybe(0.1) : terms.chance.randint(1, 3)]
        if not columns or terms.slips(0.2):
            columns = [terms.column(table.clustering) for _ in range(terms.choose(1, 2))]

        def ordering(column: Column) -> str:
            is_down = directions.get(column, False) ^ is_reversed ^ terms.slips()
            return column.name + (" DESC" if is_down else terms.choose(" ASC", ""))

        return " ORDER BY " + ", ".join(map(ordering, columns))

    def _selectors(self, is_aggregate: bool) -> str:
        terms = self.terms
        if not is_aggregate and terms.maybe(0.45):
            return "*"

        selectors = [
            self._aggregates() if is_aggregate and terms.maybe(0.8) else self._selector()
            for _ in range(terms.chance.randint(1, 4))
        ]
        if self.names_every_column:
            selectors += [column.name for column in self.table.regulars]
        return ", ".join(
            text + terms.choose(" AS a", ' AS "B b"', " AS v0")
            if terms.maybe(0.1) and not has_stamp(text)
            else text
            for text in selectors
        )

    def _aggregates(self) -> str:
        """One, or something computed from several."""
        value = self._aggregate()
        is_computed = self.terms.maybe(self.analytic_share / 2)
        return (self.computed.around(value, self._aggregate) if is_computed else value)[0]

    def _aggregate(self) -> Typed:
        terms = self.terms
        if terms.maybe(0.3):
            return terms.choose("count(*)", "count(*)", "COUNT(1)", "count_rows()"), Kind("bigint")

        text, kind = self._computed_value()
        if kind.name in (*NUMBERS, "counter") and terms.maybe(0.7):
            return f"{terms.choose('sum', 'avg')}({text})", kind
        name = terms.choose("count", "min", "max")
        return f"{name}({text})", Kind("bigint") if name == "count" else kind

    def _selector(self) -> str:
        terms, table = self.terms, self.table
        if terms.maybe(0.06):
            return f"token({names(table.partition)})"
        if terms.maybe(0.15) and (not table.is_counter or terms.slips()):
            text, _ = self._part(terms.column(table.others))
            return f"{terms.choose('ttl', 'writetime', 'maxwritetime')}({text})"
        if terms.slips():
            return f"{terms.choose(*ANY_FUNCTION)}({terms.column(table.columns).name})"
        if terms.maybe(0.03):
            kind = terms.column(table.columns).kind
            text = terms.any(kind)
            # Cassandra selects collections with holes in them.
            if not (any(map(kind.contains, COLLECTIONS)) and ("null" in text or "unset" in text)):
                return ("" if terms.slips(0.3) else f"({kind.frozen()}) ") + text
        if terms.maybe(0.03):
            one, other = (terms.column(table.columns).name for _ in range(2))
            return (
                f"({one})"
                if terms.slips()
                else terms.choose(f"[{one}, {one}]", f"({one}, {other})")
            )
        return self._computed_value()[0]

    def _computed_value(self) -> Typed:
        value = self._value()
        is_computed = self.terms.maybe(self.analytic_share)
        return self.computed.around(value, self._value) if is_computed else value

    def _value(self) -> Typed:
        """A column or a part of one, perhaps inside functions, and its type."""
        text, kind = self._part(self.terms.column(self.table.columns))
        if kind.name in TIMES and self.terms.maybe(0.3):
            text, kind = self.groups.floor(text, kind)
        if kind.dimension and kind.parameters[0].name == "float" and self.terms.maybe(0.5):
            measure = self.terms.choose("cosine", "euclidean", "dot_product")
            text, kind = f"similarity_{measure}({text}, {self.terms.any(kind)})", Kind("float")
        while self.terms.maybe(0.2):
            name, kind = self._function(kind)
            text = f"{name}({text})" if name else text
        return text, kind

    def _function(self, kind: Kind) -> Typed:
        terms = self.terms
        if terms.maybe(0.15):
            return "to_json", Kind("text")
        if kind.name == "map" and terms.maybe(0.7):
            keys, values = kind.parameters
            return terms.choose(
                ("map_keys", Kind("set", (keys,))), ("map_values", Kind("list", (values,)))
            )
        if kind.name in ("list", "set") and terms.maybe(0.7):
            element = kind.parameters[0]
            endings = ("min", "max", "sum", "avg")[: 4 if element.name in NUMBERS else 2]
            return f"collection_{terms.choose(*endings)}", element
        if kind.name in COLLECTIONS:
            return "collection_count", Kind("int")
        if kind.name in FUNCTIONS and terms.maybe(0.8):
            name, _, result = terms.chance.choice(FUNCTIONS[kind.name]).partition(" ")
            return name, Kind(result or kind.name)
        if kind.parameters or kind.name == "blob":
            return "", kind
        return f"{kind}_as_blob", Kind("blob")

    def _part(self, column: Column) -> Typed:
        terms, text, kind = self.terms, column.name, column.kind
        if terms.slips(0.02):
            key = terms.one(column)
            return text + terms.choose(f"[{key}]", f"[..{key}]", ".f0", ".nope"), kind

        if column in self._subscripted and kind.name != "udt":
            return text, kind

        self._subscripted.add(column)
        while kind.name in ("set", "map", "udt") and terms.maybe(0.5):
            if kind.name == "udt":
                index = terms.chance.randrange(len(kind.parameters))
                text, kind = f"{text}.f{index}", kind.parameters[index]
            elif terms.maybe(0.5):
                text, kind = f"{text}[{terms.any(kind.parameters[0])}]", kind.parameters[-1]
            else:
                first, last = (terms.any(kind.parameters[0]) for _ in range(2))
                text += terms.choose(f"[{first} .. {last}]", f"[{first} ..]", f"[.. {last}]")
                break
        return text, kind
