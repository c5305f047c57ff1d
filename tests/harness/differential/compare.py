"""What a server answered, in a form that can be compared."""

import re
import struct
import time
from dataclasses import dataclass, field, replace

from tests.harness.cases import Step, send
from tests.harness.protocol import Column, Connection, CqlError, Kind, Result
from tests.harness.values import Type, decode, literal

UNPREPARED = 0x2500
# Cassandra's cache of statements, once it is full, keeps only those that come again.
PREPARE_ATTEMPTS = 20

# From these words on, a message of Cassandra's shows the insides of Java rather than a phrase.
JAVA_DETAIL = re.compile(
    r": (?:class )?java\.|total number of nanoseconds| value \(|org\.apache\.|java\.nio\."
    r"|\(known type sig|\(can be matched by| Was: |\{f\d: "
)
# stationdb cuts short what a message or a marker's name quotes, and a value in hex sooner.
LONG_HEX = re.compile(r"(?<=value 0x[0-9a-f]{128}).*")
COMPARED_BYTES = 200
USE_WARNING = "`USE <keyspace>` with prepared statements"
STAMPS = ("ttl(", "writetime(", "maxwritetime(")
# Where relations overlap, the columns that Cassandra names depend on the order of a hash table.
OVERLAP = re.compile(r'(c\d[ ,]*)+(?="? ?cannot be restricted by (more|both))|(?<=bound on )c.*')
# It lists the fields of a user type's literal, and a column's indexes, in such an order too.
FIELDS = re.compile(r"\{f\d: .*")
INDEX_NAMES = re.compile(r"(?<=dependent secondary indexes \()[^)]*")
NAN_AS_BLOB = re.compile(r"\b0x[7f]f(f8000000000000|c00000)\b")


@dataclass(eq=False)
class Row:
    """Its bytes are compared as they are, and only turned into text to be shown."""

    cells: tuple[bytes | str | None, ...]
    columns: list[Column]

    def __eq__(self, other: object) -> bool:
        """The bits of a computed NaN depend on the processor."""
        if not isinstance(other, Row):
            return False
        if self.cells == other.cells:
            return True
        ours, theirs = (NAN_AS_BLOB.sub("nan", str(row)) for row in (self, other))
        return "nan" in ours and ours == theirs

    def __str__(self) -> str:
        pairs = zip(self.columns, self.cells, strict=True)
        return " | ".join(
            cell if isinstance(cell, str) else show_exactly(column.type, cell)
            for column, cell in pairs
        )


@dataclass
class Answer:
    lines: list[str | Row] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    row_count: int = 0
    has_page: bool = False  # Empty pages after the first are left out: a driver skips them.
    is_applied: bool | None = None  # For a conditional write.
    error: CqlError | None = None

    def __str__(self) -> str:
        lines = [*map(str, self.lines), *(f"warning: {warning}" for warning in self.warnings)]
        return "\n".join(lines if self.error is None else [f"error {self.error}"])


def show_stamp(column: Column, data: bytes, has_set_clock: bool) -> str:
    """Leaves out what depends on the moment at which each server got the statement."""

    def show(number: int | None) -> str:
        if number is not None and column.name.startswith("ttl(") and not has_set_clock:
            return f"up to {-(-number // 10_000) * 10_000}"
        is_recent = number is not None and abs(number / 1e6 - time.time()) < 86400
        return "recent" if is_recent else str(number)

    value = decode(column.type, data)
    return str(list(map(show, value))) if isinstance(value, list) else show(value)


def show_exactly(kind: Type, data: bytes | None) -> str:
    try:
        return literal(kind, data)
    except (ValueError, ArithmeticError, struct.error):
        return repr(data)


def show_columns(columns: list[Column]) -> str:
    return " | ".join(f"{c.table}.{FIELDS.sub('', c.name)} {c.type}" for c in columns)


def add_result(answer: Answer, result: Result, has_set_clock: bool) -> None:
    warnings = (text for text in result.warnings if not text.startswith(USE_WARNING))
    answer.warnings += [text for text in warnings if text not in answer.warnings]
    if result.kind == Kind.PREPARED:
        markers = [replace(marker, name=marker.name[:COMPARED_BYTES]) for marker in result.markers]
        answer.lines.append(f"markers {show_columns(markers)}, key {result.key_markers}")
        answer.lines.append(f"columns {show_columns(result.columns)}")
    elif result.kind != Kind.ROWS:
        answer.lines.append(" ".join([result.kind.name, *result.words]))
    elif result.raw_rows or not answer.has_page:
        answer.lines.append(f"page {show_columns(result.columns)}")
        answer.has_page = True

    answer.row_count += len(result.raw_rows)
    columns = result.columns
    stamps = [index for index, column in enumerate(columns) if column.name.startswith(STAMPS)]
    for row in result.raw_rows:
        cells: list[bytes | str | None] = list(row)
        for index in stamps:
            if data := row[index]:
                cells[index] = show_stamp(columns[index], data, has_set_clock)
        answer.lines.append(Row(tuple(cells), columns))
        if columns[0].name == "[applied]":
            answer.is_applied = row[0] == b"\1"


def ask_once(connection: Connection, step: Step, keyspace: str) -> Answer:
    answer = Answer()
    try:
        for result in send(connection, step, keyspace):
            add_result(answer, result, "now" in step.modifiers)
    except CqlError as error:
        return Answer(error=error)
    return answer


def ask(connection: Connection, step: Step, keyspace: str) -> Answer:
    for _ in range(PREPARE_ATTEMPTS):
        if code_of(answer := ask_once(connection, step, keyspace)) != UNPREPARED:
            break
    return answer


def cut_into_pages(answer: Answer, page_size: int) -> Answer:
    """An answer of one page, as it would be in pages of that size."""
    start = len(answer.lines) - answer.row_count
    lines = answer.lines[: start + page_size]
    for first in range(start + page_size, len(answer.lines), page_size):
        lines += [answer.lines[start - 1], *answer.lines[first : first + page_size]]
    return replace(answer, lines=lines)


def sort_names(names: re.Match[str]) -> str:
    return ", ".join(sorted(names[0].split(", ")))


def are_equal(ours: Answer, theirs: Answer) -> bool:
    """Our message may add a remedy to Cassandra's phrase."""
    if ours.error is None or theirs.error is None:
        return ours == theirs
    message, expected = (
        LONG_HEX.sub("", OVERLAP.sub("", INDEX_NAMES.sub(sort_names, error.message)))
        for error in (ours.error, theirs.error)
    )
    phrase = JAVA_DETAIL.split(expected)[0].rstrip(". ").encode()[:COMPARED_BYTES]
    return ours.error.code == theirs.error.code and message.encode().startswith(phrase)


def code_of(answer: Answer) -> int | None:
    return None if answer.error is None else answer.error.code
