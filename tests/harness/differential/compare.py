"""What a server answered, in a form that can be compared, and the differences that are allowed."""

import re
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from tests.harness.cases import Step, send
from tests.harness.protocol import Column, Connection, CqlError, Kind, Result
from tests.harness.values import Type, decode, literal

# An exception in a replica reaches the client as a timeout or a failure.
INTERNAL_ERRORS = (0x0000, 0x1100, 0x1200, 0x1300, 0x1500)
SYNTAX_ERROR = 0x2000
INVALID = 0x2200
REFUSALS = (0x1400, INVALID)
UNPREPARED = 0x2500
# Cassandra's cache of statements, once it is full, keeps only those that come again.
PREPARE_ATTEMPTS = 20

# From these words on, a message of Cassandra's shows the insides of Java rather than a phrase.
JAVA_DETAIL = re.compile(
    r": java\.|total number of nanoseconds| value \(|org\.apache\.|java\.nio\.|\(known type sig"
    r"|\(can be matched by| Was: |\{f\d: "
)
# stationdb cuts short what a message or a marker's name quotes, and a value in hex sooner.
LONG_HEX = re.compile(r"(?<=value 0x[0-9a-f]{128}).*")
COMPARED_BYTES = 200
USE_WARNING = "`USE <keyspace>` with prepared statements"
STAMPS = ("ttl(", "writetime(", "maxwritetime(")
# Where relations overlap, the columns that Cassandra names depend on the order of a hash table.
OVERLAP = re.compile(r'(c\d[ ,]*)+(?="? ?cannot be restricted by (more|both))|(?<=bound on )c.*')
# So does which of an operator's overloads it blames.
OPERAND = re.compile(
    r"(?<=Unexpected receiver type ')(ascii|text|\w*int|float|double|decimal|counter)"
)
# It lists the fields of a user type's literal in such an order too.
FIELDS = re.compile(r"\{f\d: .*")
# The generator makes at most one mistake on purpose. These faults come about by chance.
CHANCE_FAULT = re.compile(
    r"Ambiguous|the operation '|Cannot infer type|Unknown type|cannot be restricted by"
    r"|Slice \w+ .*duration|Cannot mix IF|conditional update commit consistency"
    r"|Undefined column name added|Non-frozen UDTs|EACH_QUORUM not compatible"
)
# So do these, which Cassandra finds while it parses, ahead of any other.
REPEATED_COLUMN = re.compile(r"Multiple incompatible setting|Duplicate column")
BAD_VALUE = re.compile(
    r"(?P<absent>Invalid ('unset'|null|comparison with null)|Null value read)"
    r"|(?P<incomparable>Invalid comparison)"
    r"|(?P<malformed>Expected (\d|at least)|Not enough bytes|Unexpected extra|UUID should"
    r"|The data cannot be deserialized|String didn't"
    r"|Invalid (remaining|byte|negative|version))"
)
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


def are_equal(ours: Answer, theirs: Answer) -> bool:
    """Our message may add a remedy to Cassandra's phrase."""
    if ours.error is None or theirs.error is None:
        return ours == theirs
    message, expected = (
        LONG_HEX.sub("", OPERAND.sub("", OVERLAP.sub("", error.message)))
        for error in (ours.error, theirs.error)
    )
    phrase = JAVA_DETAIL.split(expected)[0].rstrip(". ").encode()[:COMPARED_BYTES]
    return ours.error.code == theirs.error.code and message.encode().startswith(phrase)


def code_of(answer: Answer) -> int | None:
    return None if answer.error is None else answer.error.code


def is_syntax_error(ours: Answer, theirs: Answer) -> bool:
    return code_of(ours) == code_of(theirs) == SYNTAX_ERROR


def is_internal_error(_: Answer, theirs: Answer) -> bool:
    return code_of(theirs) in INTERNAL_ERRORS


def is_out_of_scope(ours: Answer, _: Answer) -> bool:
    return code_of(ours) == INVALID and "is not supported by stationdb" in str(ours.error)


def kind_of_bad_value(answer: Answer) -> str | None:
    found = BAD_VALUE.match(answer.error.message) if answer.error else None
    return found.lastgroup if found else None


def is_checked_sooner(ours: Answer, theirs: Answer) -> bool:
    is_only_ours_bad = kind_of_bad_value(ours) not in (None, kind_of_bad_value(theirs))
    is_unused = theirs.is_applied is False or (theirs.has_page and theirs.row_count == 0)
    return is_only_ours_bad and (is_unused or code_of(theirs) == INVALID)


def has_several_faults(ours: Answer, theirs: Answer) -> bool:
    """Each names another fault, and one of the two is known to come about by chance."""
    if REPEATED_COLUMN.search(str(theirs.error)) and not REPEATED_COLUMN.search(str(ours.error)):
        return code_of(ours) in (SYNTAX_ERROR, INVALID)
    if code_of(ours) not in REFUSALS or code_of(theirs) not in REFUSALS:
        return False
    return any(CHANCE_FAULT.search(str(answer.error)) for answer in (ours, theirs))


def is_batch_warning(ours: Answer, theirs: Answer) -> bool:
    def without_size(answer: Answer) -> Answer:
        others = [text for text in answer.warnings if not text.startswith("Batch for [")]
        return replace(answer, warnings=others)

    return ours.error is None and without_size(ours) == without_size(theirs)


def is_index_warning(ours: Answer, theirs: Answer) -> bool:
    others = [text for text in ours.warnings if not text.startswith("stationdb records secondary")]
    return replace(ours, warnings=others) == theirs


# By their rows in docs/compatibility.md.
TOLERATED: dict[str, Callable[[Answer, Answer], bool]] = {
    "Wording of syntax errors": is_syntax_error,
    "Internal errors of Cassandra": is_internal_error,
    "Features that are refused": is_out_of_scope,
    "Bad values": is_checked_sooner,
    "Several faults": has_several_faults,
    "Batch size": is_batch_warning,
    "Secondary indexes": is_index_warning,
}


def find_excuse(ours: Answer, theirs: Answer) -> str | None:
    return next((name for name, applies in TOLERATED.items() if applies(ours, theirs)), None)
