"""The differences that docs/compatibility.md allows, and how often a run may need each."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

from tests.harness.differential.compare import Answer, Row, code_of
from tests.harness.server import PROJECT

COMPATIBILITY = PROJECT / "docs/compatibility.md"

# An exception in a replica reaches the client as a timeout or a failure.
INTERNAL_ERRORS = (0x0000, 0x1100, 0x1200, 0x1300, 0x1500)
PAGES_OF_GROUPS = "Pages of groups"
SYNTAX_ERROR = 0x2000
INVALID = 0x2200
REFUSALS = (0x1400, INVALID)

# What stands before "is not supported by stationdb", for each row under "What is refused".
REFUSED_FEATURES = {
    "Custom indexes": r"A custom index expression",
    "Vector search": r"Vector search",
    "Masking": r"Function mask_\w+",
    "Roles and permissions": r"Managing roles and permissions",
    "Powers and logarithms": r"Function (exp|log|log10) on a (decimal|varint)",
}

# The generator makes at most one mistake on purpose. These faults come about by chance.
CHANCE_FAULT = re.compile(
    r"Ambiguous|the operation '|Cannot infer type|Unknown type|cannot be restricted by"
    r"|Slice \w+ .*duration|Cannot mix IF|conditional update commit consistency"
    r"|Undefined column name added|EACH_QUORUM not compatible"
    r"|from_json\(\) cannot be used in the selection"
)
# So do these, which Cassandra finds while it parses, ahead of any other.
REPEATED_COLUMN = re.compile(r"Multiple incompatible setting|Duplicate column")
# So do faults in the types of several columns. The group that matches tells two of them apart.
TYPE_FAULT = re.compile(
    r"(?:Non-frozen UDTs|Non-frozen collections|Counters|Durations) are not allowed [a-z ]+: "
    r"([^;]+)|(Non-frozen UDTs with nested|Counters are not allowed inside tuples"
    r"|A user type cannot contain \S+)"
)
BAD_MAP_KEY = re.compile(r"Counters .*: (frozen<)?map<counter, |Durations .* map keys")
MIXED_COUNTER = re.compile(r'(?<=counter column \(").*(?="\) in a)')
BAD_VALUE = re.compile(
    r"(?P<absent>Invalid ('unset'|null|comparison with null)|Null value read)"
    r"|(?P<incomparable>Invalid comparison)"
    r"|(?P<malformed>Expected (\d|at least)|Not enough bytes|Unexpected extra|UUID should"
    r"|The data cannot be deserialized|String didn't"
    r"|Invalid (remaining|byte|negative|version))"
)

# Cassandra takes a selected list element for a timeuuid, before it refuses it.
STRAY_LIST = re.compile(
    r"Unexpected receiver type|Element selection is only allowed|Function .*\] of type timeuuid"
)
MISFIT = re.compile(
    r"(Invalid (list|set|map|vector) literal for .*: (key|value)|Type error:|Cannot cast value"
    r"|the '.' operation is not supported between) .*\[|Invalid call to function"
    r"|Invalid (tuple|user type) literal for .* is not of type|Function \S+ requires .*\["
)

INDEX_WARNING = "stationdb records secondary"
LATE_EXPIRY = re.compile(r"Cassandra would refuse this.* maximum supported expiration date")


@cache
def list_rows(heading: str) -> set[str]:
    """The first cells of the table under a heading of docs/compatibility.md."""
    section = COMPATIBILITY.read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return set(re.findall(r"^\| (.+?) \|", section, re.MULTILINE)[1:])


def message_of(answer: Answer) -> str:
    return "" if answer.error is None else answer.error.message


def is_syntax_error(ours: Answer, theirs: Answer) -> bool:
    return code_of(ours) == code_of(theirs) == SYNTAX_ERROR


def is_internal_error(_: Answer, theirs: Answer) -> bool:
    return code_of(theirs) in INTERNAL_ERRORS


def is_listed_refusal(ours: Answer, _: Answer) -> bool:
    return code_of(ours) == INVALID and any(
        re.match(f"({names}) is not supported by stationdb", message_of(ours))
        for row, names in REFUSED_FEATURES.items()
        if row in list_rows("What is refused")
    )


def kind_of_bad_value(answer: Answer) -> str | None:
    found = BAD_VALUE.match(message_of(answer))
    return found.lastgroup if found else None


def is_checked_sooner(ours: Answer, theirs: Answer) -> bool:
    is_only_ours_bad = kind_of_bad_value(ours) not in (None, kind_of_bad_value(theirs))
    is_unused = theirs.is_applied is False or (theirs.has_page and theirs.row_count == 0)
    return is_only_ours_bad and (is_unused or code_of(theirs) == INVALID)


def has_several_bad_types(ours: Answer, theirs: Answer) -> bool:
    """Two messages about one type must agree, unless it is a map whose key is at fault too."""
    our_fault, their_fault = (TYPE_FAULT.match(message_of(answer)) for answer in (ours, theirs))
    if our_fault is None or their_fault is None:
        return False
    is_about_key = BAD_MAP_KEY.match(message_of(ours)) and not BAD_MAP_KEY.match(message_of(theirs))
    return our_fault.groups() != their_fault.groups() or bool(is_about_key)


def has_several_bad_counters(ours: Answer, theirs: Answer) -> bool:
    our_text, their_text = (MIXED_COUNTER.sub("", str(answer.error)) for answer in (ours, theirs))
    return ours.error is not None and our_text == their_text


def has_several_faults(ours: Answer, theirs: Answer) -> bool:
    """Each names another fault, and one of the two is known to come about by chance."""
    if REPEATED_COLUMN.search(message_of(theirs)) and not REPEATED_COLUMN.search(message_of(ours)):
        return code_of(ours) in (SYNTAX_ERROR, INVALID)
    if has_several_bad_counters(ours, theirs):
        return True
    if code_of(ours) not in REFUSALS or code_of(theirs) not in REFUSALS:
        return False
    return has_several_bad_types(ours, theirs) or any(
        CHANCE_FAULT.search(message_of(answer)) for answer in (ours, theirs)
    )


def is_misplaced_list(ours: Answer, theirs: Answer) -> bool:
    """One blames the list, and the other the literal or the call that holds it."""
    return code_of(ours) == code_of(theirs) == INVALID and any(
        STRAY_LIST.match(message_of(one)) and MISFIT.match(message_of(other))
        for one, other in ((ours, theirs), (theirs, ours))
    )


def is_batch_warning(ours: Answer, theirs: Answer) -> bool:
    def without_size(answer: Answer) -> Answer:
        others = [text for text in answer.warnings if not text.startswith("Batch for [")]
        return replace(answer, warnings=others)

    return ours.error is None and without_size(ours) == without_size(theirs)


def is_index_warning(ours: Answer, theirs: Answer) -> bool:
    others = [text for text in ours.warnings if not text.startswith(INDEX_WARNING)]
    return replace(ours, warnings=others) == theirs


def is_vector_index_warning(ours: Answer, theirs: Answer) -> bool:
    def without(answer: Answer) -> Answer:
        others = [text for text in answer.warnings if not text.startswith("SAI ANN indexes")]
        return replace(answer, warnings=others)

    return ours.error is None and theirs != without(theirs) and without(ours) == without(theirs)


def is_late_expiry(ours: Answer, theirs: Answer) -> bool:
    """The Cassandra of the tests is set to accept what the one that is shipped refuses."""
    others = [text for text in ours.warnings if not LATE_EXPIRY.match(text)]
    without = replace(ours, warnings=others)
    return others != ours.warnings and (without == theirs or is_batch_warning(without, theirs))


def is_json_name(ours: Answer, theirs: Answer) -> bool:
    def respell(answer: Answer) -> str:
        return re.sub(r"\b(to|from)json\b", r"\1_json", str(answer))

    others = [text for text in ours.warnings if not text.startswith(INDEX_WARNING)]
    ours = replace(ours, warnings=[text for text in others if not LATE_EXPIRY.match(text)])
    their_text = respell(theirs)
    is_alike = respell(ours).startswith(their_text) if theirs.error else str(ours) == their_text
    return their_text != str(theirs) and is_alike


def has_broken_pages(theirs: Answer, page_size: int) -> bool:
    """Cassandra failed, refused its own paging state, or sent a page that is too long."""
    is_refused = message_of(theirs) == "Invalid value for the paging state"
    pages = (list(rows) for kind, rows in groupby(theirs.lines, type) if kind is Row)
    return (
        is_refused or code_of(theirs) in INTERNAL_ERRORS or any(len(p) > page_size for p in pages)
    )


@dataclass(frozen=True)
class Excuse:
    applies: Callable[[Answer, Answer], bool]
    usual_count: float  # In 10,000 statements, over some dozens of seeds.
    spare_count: int = 8  # For chance, which matters in a short run.

    def ceiling(self, statement_count: int) -> int:
        return int(2 * self.usual_count * statement_count / 10_000) + self.spare_count


# By their rows in docs/compatibility.md, or by their heading there.
EXCUSES = {
    "Wording of syntax errors": Excuse(is_syntax_error, 117),
    "Internal errors of Cassandra": Excuse(is_internal_error, 50),
    "What is refused": Excuse(is_listed_refusal, 0.4),
    "Bad values": Excuse(is_checked_sooner, 3.6),
    "Several faults": Excuse(has_several_faults, 0.9),
    "A misplaced list": Excuse(is_misplaced_list, 4.8),
    "Batch size": Excuse(is_batch_warning, 0.4),
    # The runner finds this one, since it takes a second answer of Cassandra's.
    PAGES_OF_GROUPS: Excuse(lambda _ours, _theirs: False, 24, spare_count=30),
    "A TTL past 2038": Excuse(is_late_expiry, 118, spare_count=30),
    "Names of the JSON functions": Excuse(is_json_name, 22, spare_count=30),
    "The warning on a vector's index": Excuse(is_vector_index_warning, 0.1),
    # Most seeds have no index, and one that has may query it a hundred times.
    "Secondary indexes": Excuse(is_index_warning, 236, spare_count=150),
}


def find_excuse(ours: Answer, theirs: Answer) -> str | None:
    """For answers that are not equal."""
    return next((name for name, excuse in EXCUSES.items() if excuse.applies(ours, theirs)), None)


def find_overused(tally: Counter[str]) -> list[str]:
    """A complaint for each excuse that a run needed so often that it may hide a fault."""
    return [
        f'"{name}" excused {count} answers, and may excuse {ceiling} in a run of this length'
        for name, excuse in EXCUSES.items()
        if (count := tally[f"tolerated: {name}"]) > (ceiling := excuse.ceiling(tally["statements"]))
    ]
