"""Values as JSON text."""

import json
import re
from collections.abc import Callable

from tests.harness.differential.constants import Value
from tests.harness.differential.schema import NUMBERS

BARE = re.compile(r"true|false|-?\d+(\.\d+)?(e-?\d+)?")
# None has a string in it: Cassandra would take one for a host name, and look it up.
MISFITS = ("null", "[]", "{}", "true", "1.5", "300", "[null]", "[[1]]")


def unquote(literal: str) -> str:
    if literal.startswith("$$"):
        return literal[2:-2]
    return literal[1:-1].replace("''", "'") if literal.startswith("'") else literal


def takes_bare(value: Value) -> bool:
    """Whether its literal is right without quotes. A timestamp's must be too large for an int."""
    if value.kind.name == "timestamp":
        return len(value.literal) > len(str(-(2**31)))
    return value.kind.name in (*NUMBERS, "counter", "boolean")


def write_object(members: list[tuple[str, str]]) -> str:
    return "{" + ", ".join(f"{json.dumps(name)}: {text}" for name, text in members) + "}"


class Documents:
    """`maybe` and `slips` decide by chance, as those of Terms do."""

    def __init__(
        self,
        maybe: Callable[[float], bool],
        slips: Callable[[float], bool],
        choose: Callable[..., str],
    ) -> None:
        self.maybe = maybe
        self.slips = slips
        self.choose = choose

    def write(self, value: Value | None) -> str:
        if value is None:
            return "null"
        if self.slips(0.03):
            return self.choose(*MISFITS)
        if not value.kind.parameters:
            # Bare, these would become another spelling of a key, and either may then be shown.
            is_respelled = value.kind.name == "decimal" and value.literal in ("2.50", "1e3")
            is_bare = (
                BARE.fullmatch(value.literal)
                and not is_respelled
                and (self.maybe(0.7) if takes_bare(value) else self.slips(0.2))
            )
            text = unquote(value.literal)
            return text if is_bare else json.dumps(text, ensure_ascii=self.maybe(0.5))

        if value.kind.name == "map":
            pairs = zip(value.items[::2], value.items[1::2], strict=True)
            return write_object([(self._key(key), self.write(item)) for key, item in pairs])
        items = list(map(self.write, value.items))
        if value.kind.name == "udt":
            return write_object([(f"f{index}", item) for index, item in enumerate(items)])
        return f"[{', '.join(items)}]"

    def _key(self, key: Value | None) -> str:
        return unquote(key.literal) if key and not key.kind.parameters else self.write(key)
