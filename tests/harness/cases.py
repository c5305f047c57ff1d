"""Runs the text cases of tests/cases. docs/testing.md describes their format.

As a program, it checks or records files against any CQL server that is already running on loopback.
"""

import argparse
import difflib
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tests.harness.protocol import Connection, CqlError, Kind, Result
from tests.harness.server import Server, wait_until
from tests.harness.values import UNSET, literal

SEPARATOR = "----"
KEYSPACE = "$KS"
READ_FAILURE = "error 0x1300"
SYNTAX_ERROR = "error 0x2000"
# `.now` counts from here: so far ahead that no cell has expired by a server's own clock.
CLOCK_START_SECONDS = int(time.time()) + 30 * 86400
ACTIONS = {"flush", "compact", "restart", "kill", "sleep"}
MODIFIERS = {
    "values", "page", "consistency", "types", "pages", "warnings", "change", "prepare", "volatile",
    "differs", "timestamp", "now", "frame",
}  # fmt: skip
CONTINUATION = re.compile(r"\s|\)|APPLY\b", re.IGNORECASE)
READ = re.compile(r"SELECT\b|DESC", re.IGNORECASE)
CHANGES_BY_ITSELF = re.compile(
    r"\b(ttl|now|uuid|current_?\w+)\s*\(|\bsystem(_views|_traces)?\.|\bcluster\b", re.IGNORECASE
)


@dataclass
class Step:
    """A statement with the directives before it, or an action such as `.flush`."""

    text: str
    modifiers: dict[str, str] = field(default_factory=dict)

    def is_read(self) -> bool:
        return READ.match(self.text) is not None

    def is_repeatable(self) -> bool:
        changes = "volatile" in self.modifiers or CHANGES_BY_ITSELF.search(self.text)
        return self.is_read() and not changes

    def __str__(self) -> str:
        directives = (f".{name} {argument}".rstrip() for name, argument in self.modifiers.items())
        return "\n".join([*directives, self.text])


@dataclass
class Block:
    """Steps that must succeed; with a separator, the last must give `expected` instead."""

    line_number: int
    source: list[str]
    steps: list[Step]
    expected: list[str] | None


def parse_steps(lines: list[str]) -> list[Step]:
    steps: list[Step] = []
    modifiers: dict[str, str] = {}
    for line in lines:
        if line.startswith("#"):
            continue

        name, _, argument = line[1:].partition(" ")
        if line.startswith(".") and name in MODIFIERS:
            modifiers[name] = argument
        elif line.startswith(".") and name not in ACTIONS:
            raise ValueError(f"unknown directive: {line}")
        elif steps and CONTINUATION.match(line):
            steps[-1].text += "\n" + line
        else:
            steps.append(Step(line, modifiers))
            modifiers = {}

    if modifiers:
        raise ValueError(f"a directive must come before its statement: {lines}")
    return steps


def parse(path: Path) -> list[Block]:
    text = path.read_text()
    blocks = []
    for match in re.finditer(r"(?:.+\n?)+", text):
        lines = match[0].rstrip("\n").split("\n")
        end = lines.index(SEPARATOR) if SEPARATOR in lines else len(lines)
        expected = lines[end + 1 :] if end < len(lines) else None
        line_number = text.count("\n", 0, match.start()) + 1
        blocks.append(Block(line_number, lines[:end], parse_steps(lines[:end]), expected))
    return blocks


def parse_values(text: str) -> list[Any]:
    names = {"null": None, "unset": UNSET, "true": True, "false": False}
    return list(eval(f"[{text}]", names))


def send_batch_frame(
    connection: Connection, text: str, values: list[Any], options: dict[str, Any]
) -> Result:
    """Each line between BEGIN and APPLY is one statement, prepared if it has markers."""
    first, *lines, _ = text.split("\n")
    entries: list[tuple[str | Result, list[Any]]] = []
    for line in lines:
        count = line.count("?")
        entries.append((connection.prepare(line) if count else line, values[:count]))
        values = values[count:]

    kind = first.split()[1].upper()
    return connection.batch("LOGGED" if kind == "BATCH" else kind, entries, **options)


def send(connection: Connection, step: Step, keyspace: str) -> Iterator[Result]:
    """What PREPARE answered, if it is asked, and then the pages."""
    text = step.text.replace(KEYSPACE, keyspace)
    modifiers = step.modifiers
    values = parse_values(modifiers.get("values", "").replace(KEYSPACE, keyspace))
    options: dict[str, Any] = {"consistency": modifiers.get("consistency", "ONE")}
    if "timestamp" in modifiers:
        options["timestamp"] = int(modifiers["timestamp"])
    if "now" in modifiers:
        options["now_seconds"] = CLOCK_START_SECONDS + int(modifiers["now"])

    if "frame" in modifiers:
        yield send_batch_frame(connection, text, values, options)
        return

    statement: str | Result = text
    if "prepare" in modifiers or "values" in modifiers:
        yield (statement := connection.prepare(text))
    if "prepare" not in modifiers:
        page_size = int(modifiers.get("page", 5000))
        yield from connection.pages(statement, values, page_size=page_size, **options)


def row_lines(pages: list[Result], with_types: bool) -> Iterator[str]:
    columns = pages[0].columns
    yield " | ".join(
        f"{c.name} {c.type.java_class or c.type}" if with_types else c.name for c in columns
    )
    for page in pages:
        for row in page.raw_rows:
            yield " | ".join(literal(c.type, data) for c, data in zip(columns, row, strict=True))


def describe(pages: list[Result], modifiers: dict[str, str]) -> Iterator[str]:
    first = pages[0]
    if first.kind == Kind.PREPARED:
        yield "markers: " + ", ".join(f"{marker.name} {marker.type}" for marker in first.markers)
        yield f"partition key: {first.key_markers}"
        yield "columns: " + ", ".join(f"{column.name} {column.type}" for column in first.columns)
    elif first.kind == Kind.ROWS:
        yield from row_lines(pages, "types" in modifiers)
    elif "change" in modifiers:
        yield " ".join(first.words) or "no change"
    else:
        yield "ok"

    if "pages" in modifiers:
        yield f"pages: {[len(page.raw_rows) for page in pages]}"
    if "warnings" in modifiers:
        yield from (f"warning: {warning}" for warning in first.warnings)


def line_matches(expected: str, actual: str) -> bool:
    """An error or a warning need only contain the expected phrase."""
    label, _, phrase = expected.partition(": ")
    if label.startswith("error 0x") or label == "warning":
        return actual.startswith(label) and phrase in actual
    return expected.rstrip() == actual


def matches(expected: list[str], actual: list[str]) -> bool:
    if expected and expected[0].startswith("error 0x"):
        actual = actual[: len(expected)]
    return len(expected) == len(actual) and all(map(line_matches, expected, actual))


class Runner:
    """Runs one file in a keyspace of its own.

    Without a `server` to control, the actions on storage are passed over, and so are the answers
    marked `.differs`. `before_reads` is an action to take whenever a read follows a write.
    """

    def __init__(
        self, path: Path, port: int, server: Server | None = None, before_reads: str = ""
    ) -> None:
        self.path = path
        self.blocks = parse(path)
        self.keyspace = "cases_" + re.sub(r"\W", "_", path.stem)[:30]
        self.server = server
        self.before_reads = before_reads
        self.has_written = False
        self.has_index = False
        self.mismatches: list[str] = []

        has_clock = any("now" in step.modifiers for block in self.blocks for step in block.steps)
        self.version = 5 if has_clock else 4
        self.connection = Connection(port, version=self.version)
        self.drop_keyspaces()
        self.connection.run(
            f"CREATE KEYSPACE {self.keyspace} "
            "WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
        )
        self.connection.run(f"USE {self.keyspace}")

    def drop_keyspaces(self) -> None:
        """The file's own, and those that it named `$KS__something`."""
        for (name,) in self.connection.rows("SELECT keyspace_name FROM system_schema.keyspaces"):
            if name == self.keyspace or name.startswith(self.keyspace + "__"):
                self.connection.run(f'DROP KEYSPACE "{name}"')

    def run(self) -> None:
        """Notes each mismatch, and replaces that block's expectation with what came."""
        for block in self.blocks:
            for step in block.steps:
                actual = self._take(step)
                if "differs" in step.modifiers and self.server is None:
                    continue
                if block.expected is not None and step is block.steps[-1]:
                    if not matches(block.expected, actual):
                        self._note(block, step, block.expected, actual)
                        is_syntax = actual[0].startswith(SYNTAX_ERROR)
                        block.expected = [SYNTAX_ERROR] if is_syntax else actual
                elif actual[0].startswith("error 0x"):
                    self._note(block, step, ["ok"], actual)

    def check_reads_survive(self, action: str) -> None:
        """Every read of the file must answer alike before and after the action."""
        reads = [(b, step) for b in self.blocks for step in b.steps if step.is_repeatable()]
        self._use_own_keyspace()
        before = [self._answer(step) for _, step in reads]
        self._act(action)
        for (block, step), expected in zip(reads, before, strict=True):
            if (actual := self._answer(step)) != expected:
                self._note(block, step, expected, actual, f" (repeated at the end, after {action})")

    def rewrite(self) -> None:
        texts = (
            "\n".join(b.source if b.expected is None else [*b.source, SEPARATOR, *b.expected])
            for b in self.blocks
        )
        self.path.write_text("\n\n".join(texts) + "\n")

    def _take(self, step: Step) -> list[str]:
        if step.text.startswith("."):
            self._act(step.text[1:])
            return ["ok"]

        if step.is_read() and self.has_written and self.before_reads:
            self._act(self.before_reads)
        self.has_written = not step.is_read()

        # Cassandra builds an index in the background, and fails its queries until then.
        if step.is_read() and self.server is None and self.has_index:
            wait_until(lambda: not self._answer(step)[0].startswith(READ_FAILURE))
        self.has_index |= step.text.startswith(("CREATE INDEX", "CREATE CUSTOM INDEX"))
        return self._answer(step)

    def _act(self, action: str) -> None:
        name, _, argument = action.partition(" ")
        if name == "sleep":
            time.sleep(float(argument))
        elif self.server is None:
            return
        elif name == "flush":
            self.server.flush()
        elif name == "compact":
            self.server.compact()
        else:
            self.connection.close()
            self.server.restart(kill=name == "kill")
            self.connection = self.server.connect(self.version)
            self._use_own_keyspace()

    def _use_own_keyspace(self) -> None:
        self._answer(Step(f"USE {KEYSPACE}"))  # Fails harmlessly if the file dropped it.

    def _send(self, step: Step) -> list[Result]:
        results = list(send(self.connection, step, self.keyspace))
        return [result for result in results if result.kind != Kind.PREPARED] or results

    def _answer(self, step: Step) -> list[str]:
        try:
            lines = list(describe(self._send(step), step.modifiers))
        except CqlError as error:
            lines = [f"error {error}"]

        # A backslash marks each further line of one value, so that none is blank.
        text = "\n".join(line.replace("\n", "\n\\") for line in lines)
        return [line.rstrip() for line in text.replace(self.keyspace, KEYSPACE).split("\n")]

    def _note(
        self, block: Block, step: Step, expected: list[str], actual: list[str], when: str = ""
    ) -> None:
        difference = list(difflib.unified_diff(expected, actual, lineterm=""))[3:]
        heading = f"{self.path}:{block.line_number}{when}: {step.text}"
        self.mismatches.append("\n".join([heading, *difference]))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.harness.cases", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--record", action="store_true", help="write the answers that differ")
    arguments = parser.parse_args()

    mismatch_count = 0
    for path in arguments.files:
        runner = Runner(path, arguments.port)
        with runner.connection:
            runner.run()
            runner.drop_keyspaces()
        if arguments.record:
            runner.rewrite()
        print(*runner.mismatches, f"{path}: {len(runner.mismatches)} differ", sep="\n\n")
        mismatch_count += len(runner.mismatches)
    return 1 if mismatch_count and not arguments.record else 0


if __name__ == "__main__":
    sys.exit(main())
