"""GROUP BY clauses, and the calls of floor that make time buckets."""

from tests.harness.differential.constants import Value
from tests.harness.differential.schema import TIMES, Column, Kind
from tests.harness.differential.terms import DURATION, TIMESTAMP, Terms
from tests.harness.values import encode

HOUR = 3600 * 10**9
# As months, days and nanoseconds.
DAYS = {
    "1d": (0, 1, 0), "2d": (0, 2, 0), "1w": (0, 7, 0), "1mo": (1, 0, 0), "P3M": (3, 0, 0),
    "1y": (12, 0, 0), "100y": (1200, 0, 0), "1mo10d": (1, 10, 0), "0d": (0, 0, 0),
}  # fmt: skip
HOURS = {
    "1ms": (0, 0, 10**6), "1s": (0, 0, 10**9), "15m": (0, 0, HOUR // 4), "1h": (0, 0, HOUR),
    "7h": (0, 0, 7 * HOUR), "24h": (0, 0, 24 * HOUR), "0s": (0, 0, 0),
}  # fmt: skip
MIXED = {"1d12h": (0, 1, 12 * HOUR), "2mo1d1ms": (2, 1, 10**6), "25h": (0, 0, 25 * HOUR)}
FINE = {"1ns": (0, 0, 1), "1500us": (0, 0, 1_500_000)}
NEGATIVE = {"-1h": (0, 0, -HOUR), "-1y1d": (-12, -1, 0)}
WIDTHS = {"date": DAYS, "time": HOURS | FINE, "timestamp": DAYS | HOURS | MIXED}

# Cassandra's calendar is Julian before 1582. And where a width has both months and days, its
# buckets drift if they start on a day that some month lacks. All of these starts avoid both.
STARTS: dict[str, dict[str, object]] = {
    "timestamp": {
        "'1950-01-01 00:30Z'": -631150200000,
        "'1959-03-28 23:59:59.999Z'": -339638400001,
    },
    "date": {"'1599-12-01'": "1599-12-01", "'1590-02-17'": "1590-02-17"},
}
MONTH_ENDS: dict[str, dict[str, object]] = {
    "timestamp": {"'1950-01-31 12:00Z'": -628516800000},
    "date": {"'1599-12-31'": "1599-12-31"},
}
LATE_STARTS: dict[str, dict[str, object]] = {
    "timestamp": {"1709287200000": 1709287200000},
    "date": {"'2024-03-01'": "2024-03-01"},
}
CONVERSIONS = {
    "timeuuid": ("to_date date", "toTimestamp timestamp"),
    "timestamp": ("toDate date", "to_date date", "to_unix_timestamp bigint"),
    "date": ("to_timestamp timestamp",),
}


class Groups:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.table = terms.table

    def clause(self, relations: list[str], is_distinct: bool = False) -> list[str]:
        """The items of a GROUP BY, which may pass over the columns that the relations fix."""
        terms, table = self.terms, self.table
        count = terms.chance.randint(0, len(table.clustering))
        if is_distinct and not terms.slips(0.3):
            count = 0
        *leading, last = table.partition + table.clustering[:count]
        fixed = [c for c in leading if any(text.startswith(f"{c.name} = ") for text in relations)]
        items = [c.name for c in leading if c not in fixed or terms.maybe(0.5)]
        has_bucket = count > 0 and last.kind.name in TIMES and terms.maybe(0.8)
        items.append(self._bucket(last) if has_bucket else last.name)
        if terms.slips(0.3):
            place = terms.chance.randrange(len(items) + 1)
            items[place : place + terms.choose(0, 1)] = terms.choose([], *[[self._stray()]] * 3)
        return items

    def floor(self, text: str, kind: Kind) -> tuple[str, Kind]:
        """A call on a value of one of the types of time, and the type of its result."""
        terms = self.terms
        result = kind if kind.name in WIDTHS else TIMESTAMP
        widths = DAYS | HOURS | MIXED | FINE | NEGATIVE if terms.slips() else WIDTHS[result.name]
        literal, (months, *rest) = terms.chance.choice(list(widths.items()))
        arguments = [text, self._argument(DURATION, literal, (months, *rest))]

        # Without a start, any time before 1970 is refused.
        if result.name in STARTS and terms.maybe(0.85):
            starts = STARTS[result.name] | ({} if any(rest) else MONTH_ENDS[result.name])
            starts = LATE_STARTS[result.name] if terms.slips() else starts
            arguments.append(self._argument(result, *terms.chance.choice(list(starts.items()))))
        return f"floor({', '.join(arguments)})", result

    def _argument(self, kind: Kind, literal: str, value: object) -> str:
        return self.terms.term(Value(kind, encode(kind.on_wire(), value), literal))

    def _bucket(self, column: Column) -> str:
        terms, text, kind = self.terms, column.name, column.kind
        for _ in range(terms.choose(1, 1, 1, 1, 2, 3)):
            if kind.name in CONVERSIONS and terms.maybe(0.2):
                name, result = terms.chance.choice(CONVERSIONS[kind.name]).split()
                text, kind = f"{name}({text})", Kind(result)
            else:
                text, kind = self.floor(text, kind)
        return text

    def _stray(self) -> str:
        terms, table = self.terms, self.table
        one = terms.column(table.clustering).name
        other = terms.chance.choice(table.columns).name
        return terms.choose(
            one, other, other, "nope", "now()", "count(*)", f"max({one})", f"abs({one})",
            f"token({one})", f"min_timeuuid({one})", f"to_date({other})", f"floor({one}, 1d)",
            f"floor({one}, 1d, {other})", f"floor(min({one}), 1d)", f"{one} + 1",
            f"floor(cast({one} AS date), 1d)",
        )  # fmt: skip
