"""CAST and arithmetic in selectors."""

from collections.abc import Callable

from tests.harness.differential.schema import NUMBERS, SCALARS, Kind
from tests.harness.differential.terms import DURATION, MARKER, TEXTS, Terms, list_casts

Typed = tuple[str, Kind]

NUMERIC = (*NUMBERS, "counter")
REALS = ("float", "double", "decimal")
# The types of result, from narrow to wide.
RANKS = {
    "tinyint": 0, "smallint": 1, "int": 2, "float": 2, "bigint": 3, "counter": 3, "double": 3,
    "varint": 4, "decimal": 4,
}  # fmt: skip
INTEGER_RESULTS = ("tinyint", "smallint", "int", "bigint", "varint")
HINTS = {"int": "varint", "bigint": "timestamp", "timestamp": "bigint", "double": "blob"}
# Constants without a hint, by the type that they then have.
BARE_NUMBERS = {
    "2": "int", "-3": "int", "1000": "int", "5000000000": "bigint", "2" * 20: "varint",
    "0.5": "double", "-1e3": "double", "3.60": "double", "0.12345678901234567890": "decimal",
}  # fmt: skip


def result_kind(left: Kind, right: Kind) -> Kind:
    rank = max(RANKS[left.name], RANKS[right.name])
    is_real = left.name in REALS or right.name in REALS
    return Kind(REALS[rank - RANKS["float"]] if is_real else INTEGER_RESULTS[rank])


class Computed:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms

    def around(self, value: Typed, other: Callable[[], Typed]) -> Typed:
        """Perhaps puts the value into casts and operations, whose operands `other` may give."""
        terms = self.terms
        is_operation = False
        for _ in range(terms.choose(1, 1, 2, 3)):
            text, kind = value
            if terms.maybe(0.4):
                value = self._cast(value)
                is_operation &= value[0] == text
            else:
                # Cassandra cannot tell the type of what stands alone in parentheses.
                changed = self._operate((f"({text})" if is_operation else text, kind), other)
                is_operation |= changed is not None
                value = changed or value
        return value

    def _cast(self, value: Typed) -> Typed:
        terms, (text, kind) = self.terms, value
        # A hint on a column reads its bytes as another type.
        if kind.name in HINTS and text.isalnum() and terms.maybe(0.2):
            return f"({HINTS[kind.name]}) {text}", Kind(HINTS[kind.name])

        targets = list_casts(kind)
        if terms.slips():
            targets = [*SCALARS, "counter", "varchar", "list<int>"]
        elif not kind.parameters and terms.maybe(0.1):
            targets = [kind.name]
        if not targets:
            return value

        target = terms.chance.choice(targets)
        if terms.maybe(0.05) and target != kind.name:
            return f"cast_as_{target}({text})", Kind(target)
        return f"{terms.choose('cast', 'CAST')}({text} AS {target})", Kind(target)

    def _operate(self, value: Typed, other: Callable[[], Typed]) -> Typed | None:
        terms, (text, kind) = self.terms, value
        symbol = terms.choose(*"+-*/%")
        if terms.slips():
            wrong = terms.choose(other()[0], "null", "«01»", "'a'", "1h", "1", "true")
            return terms.choose(f"{text} {symbol} {wrong}", f"- {text}"), kind
        if kind.name in ("timestamp", "date"):
            return f"{text} {terms.choose('+', '-')} {self._constant(DURATION)}", kind
        if kind.name in TEXTS:
            return f"{text} + {self._constant(kind)}", kind
        if kind.name not in NUMERIC:
            return None
        if terms.maybe(0.15):
            return f"- {text}", kind

        operand, operand_kind = self._operand(other)
        left, right = terms.choose((text, operand), (text, operand), (operand, text))
        return f"{left} {symbol} {right}", result_kind(kind, operand_kind)

    def _constant(self, kind: Kind) -> str:
        """A marker needs a hint, since many types would do."""
        text = self.terms.any(kind)
        return f"({kind}) {text}" if MARKER.match(text) or self.terms.maybe(0.2) else text

    def _operand(self, other: Callable[[], Typed]) -> Typed:
        terms = self.terms
        if terms.maybe(0.5) and (value := other())[1].name in NUMERIC:
            return value
        if terms.maybe(0.5):
            text, name = terms.chance.choice(list(BARE_NUMBERS.items()))
            return text, Kind(name)
        kind = Kind(terms.chance.choice(NUMBERS))
        return f"({kind}) {terms.any(kind)}", kind
