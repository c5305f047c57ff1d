"""Turns a seed into a schema and the episodes to play on it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random

from tests.harness.cases import Step
from tests.harness.differential.grammar import (
    CONSTANTS_TABLE,
    constant_statements,
    schema_statements,
)
from tests.harness.differential.reads import Reads
from tests.harness.differential.schema import Column, Designer, Table
from tests.harness.differential.terms import MARKER, Terms
from tests.harness.differential.writes import Writes
from tests.harness.protocol import CONSISTENCIES

EPISODE_STEPS = 250
PAGE_SIZES = (0, 0, 1, 2, 3, 7, 5000)
STORAGE_ACTIONS = (".flush",) * 6 + (".compact", ".compact", ".restart", ".kill")
TOKEN = re.compile(r"«\w*»|'(?:[^']|'')*'|\$\$.*?\$\$|\"[^\"]*\"|[\w.-]+|[<>!+-]=|\S")
STRAY_TOKENS = ("(", ")", ",", ";", "AND", "NOT", "IF", "=", "null", "OR", "/* */", "KEY", "*")


@dataclass
class Episode:
    """Steps that start on an empty table, over one version of the protocol."""

    table: str
    version: int
    steps: list[Step]


@dataclass
class Round:
    definitions: list[str]
    episodes: list[Episode]


def bind(text: str, chance: Random) -> Step:
    """Moves the values out of the markers."""
    values = [
        word if word in ("null", "unset") else repr(bytes.fromhex(word))
        for word in MARKER.findall(text)
    ]
    has_names = "\n" not in text and chance.random() < 0.1
    text = MARKER.sub(lambda match: f" :m{match.start()}" if has_names else "?", text)
    return Step(text, {"values": ", ".join(values)} if values or chance.random() < 0.1 else {})


def garble(text: str, chance: Random) -> str:
    """Drops a token, doubles it or puts another before it."""
    token = chance.choice(list(TOKEN.finditer(text)))
    change = chance.choice(
        ["", f"{token[0]} {token[0]}", f"{chance.choice(STRAY_TOKENS)} {token[0]}"]
    )
    return f"{text[: token.start()]} {change} {text[token.end() :]}".strip()


class Author:
    """Writes one episode.

    Its writes take their timestamps either from the servers, as conditions and counters must, or
    all from the client, in any order. Under v5 the client sets the clock too, so cells expire, and
    writes may tie: without that, a tie would be settled by the second in which each server got it.
    """

    def __init__(self, chance: Random, table: Table, alters: bool) -> None:
        self.chance = chance
        self.table = table
        self.version = chance.choice([3, 4, 4, 4, 5, 5, 5, 5])
        self.terms = Terms(chance, table, self.version)
        self.reads = Reads(self.terms)
        self.now_seconds = 0

        self.timestamps: Callable[[], int] | None = None
        if not table.is_counter and not alters and chance.random() < 0.4:
            distinct = iter(chance.sample(range(10, 10**6, 10), 20 * EPISODE_STEPS))
            may_tie = self.version == 5 and not table.indexes  # Cassandra's index then loses rows.
            self.timestamps = (lambda: chance.randint(-2, 12)) if may_tie else distinct.__next__
        self.writes = Writes(self.terms, self.timestamps)

    def steps(self, count: int) -> Iterator[Step]:
        for number in range(count):
            if self.terms.maybe(0.02):
                yield Step(self.chance.choice(STORAGE_ACTIONS))
            # Cassandra's SAI goes by its own clock, and counts rows that the client's has expired.
            if number > count / 2 and not self.table.attachments and self.terms.maybe(0.04):
                self.now_seconds += self.chance.choice([1, 9_999, 10_000, 10_000])
                self.reads.names_every_column = self.version == 5 and self.now_seconds >= 10_000

            # What a counter holds once it has been deleted and counted again is not defined.
            if self.table.is_counter:
                self.writes.delete_share = float(number > 0.9 * count)

            self.terms.begin()
            if number % 25 == 24:
                yield self._finish(Step(self.reads.everything()))
            elif self.terms.maybe(0.9 if number < 25 else 0.4):
                yield self._write()
            else:
                yield self._finish(self._step(self.reads.select()))

    def _step(self, text: str) -> Step:
        step = bind(garble(text, self.chance) if self.terms.slips(0.08) else text, self.chance)
        if self.terms.slips(0.1):
            # A conditional write that Cassandra cannot commit, or commits at ANY, may take
            # effect later.
            barred = ("ANY", "TWO", "THREE") if " IF " in text else ()
            levels = [level for level in CONSISTENCIES if level not in barred]
            step.modifiers["consistency"] = self.chance.choice(levels)
        return step

    def _write(self) -> Step:
        if self.terms.maybe(0.85):
            step = self._step(self.writes.single())
        elif (text := self.writes.batch()).split("\n")[0].endswith("BATCH") and self.terms.maybe(
            0.5
        ):
            step = bind(text, self.chance)
            step.modifiers["frame"] = ""
        else:
            step = self._step(text)

        if self.timestamps:
            step.modifiers["timestamp"] = str(self.timestamps())
        return self._finish(step)

    def _finish(self, step: Step) -> Step:
        if step.is_read():
            step.modifiers["page"] = str(self.chance.choice(PAGE_SIZES))
        if self.version == 5:
            step.modifiers["now"] = str(self.now_seconds)
        return step


def altering_episode(chance: Random, designer: Designer, table: Table) -> Episode:
    """Drops a column that holds data, and adds it again beside a new one."""
    author = Author(chance, table, alters=True)
    steps = list(author.steps(EPISODE_STEPS // 2))
    indexed = [column for _, column in table.indexes]
    droppable = [c for c in table.regulars if c not in indexed and not c.kind.is_multi_cell]
    added = [Column("added", designer.column_kind())]
    table.regulars += added
    for column in droppable[:1]:
        # A drop of long ago spares every cell, and one that lies ahead hides the next ones too.
        using = chance.choice(["", "", " USING TIMESTAMP 1", f" USING TIMESTAMP {2**62}"])
        steps.append(Step(f"ALTER TABLE {table.name} DROP {column.name}{using}"))
        added.append(column)

    columns = ", ".join(f"{column.name} {column.kind}" for column in added)
    steps.append(Step(f"ALTER TABLE {table.name} ADD ({columns})"))
    return Episode(table.name, author.version, [*steps, *author.steps(EPISODE_STEPS // 2)])


def data_round(chance: Random, has_counters: bool, episode_count: int) -> Round:
    designer = Designer(chance)
    tables = [designer.table(f"t{n}", is_counter=n == 2 and has_counters) for n in range(3)]
    tables.append(designer.series("series"))
    definitions = designer.type_definitions() + [text for t in tables for text in t.definition()]

    episodes = []
    for table in islice(cycle(tables), episode_count):
        author = Author(chance, table, alters=False)
        episodes.append(Episode(table.name, author.version, list(author.steps(EPISODE_STEPS))))
    episodes.append(altering_episode(chance, designer, tables[0]))
    episodes.append(Episode("constants", 4, list(map(Step, constant_statements(chance)))))
    return Round([*definitions, CONSTANTS_TABLE], episodes)


def schema_round(chance: Random) -> Round:
    steps = [Step(text, {"page": "3"}) for text in schema_statements(chance)]
    steps.insert(chance.randrange(len(steps)), Step(chance.choice([".restart", ".kill"])))
    return Round([], [Episode("", 4, steps)])


def make_rounds(seed: int, episode_count: int) -> Iterator[Round]:
    """Cassandra is slow to change its schema, so only every third seed tests that."""
    chance = Random(seed)
    yield data_round(chance, has_counters=seed % 2 == 0, episode_count=episode_count)
    if seed % 3 == 1:
        yield schema_round(chance)
