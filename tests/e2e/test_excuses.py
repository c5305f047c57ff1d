"""The comparison with Cassandra must be able to fail. These tests need no Cassandra."""

from argparse import Namespace
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.cases import Step
from tests.harness.differential import __main__ as differential
from tests.harness.differential import excuses
from tests.harness.differential.compare import Answer, Row, ask, cut_into_pages
from tests.harness.protocol import CqlError

ROWS = Answer(["page t.v int"], has_page=True)
INSIDE = "are not allowed inside collections:"
NESTED = "Non-frozen UDTs with nested non-frozen collections are not supported"
COUNTER = 'Cannot have a counter column ("{}") in a {} table'
NOT_A_LIST = "Unexpected receiver type 'int'; only list and vector are expected"


def invalid(message):
    return Answer(error=CqlError(excuses.INVALID, message))


def test_every_excuse_is_documented():
    rows = excuses.list_rows("What differs") | excuses.list_rows("Corners")
    assert set(excuses.EXCUSES) - rows == {"What is refused"}
    assert set(excuses.REFUSED_FEATURES) <= excuses.list_rows("What is refused")


def test_the_servers_own_refusals_are_excused(start_server):
    selections = ["mask_null(v)", "log(v)"]
    with start_server().connect() as connection:
        connection.run("CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy'}")
        connection.run("CREATE TABLE k.t (p int PRIMARY KEY, v varint)")
        connection.run("INSERT INTO k.t (p, v) VALUES (1, 1)")
        for selection in selections:
            answer = ask(connection, Step(f"SELECT {selection} FROM k.t"), "k")
            assert excuses.find_excuse(answer, ROWS) == "What is refused", answer


@pytest.mark.parametrize("feature", ["ORDER BY", "Function abs", "Function log on a double"])
def test_a_refusal_that_is_not_listed_fails(feature):
    assert excuses.find_excuse(invalid(f"{feature} is not supported by stationdb"), ROWS) is None


def test_only_pages_that_went_wrong_are_asked_for_again():
    rows = [Row((bytes([number]),), []) for number in range(3)]
    whole = Answer(["page", *rows], row_count=3, has_page=True)
    paged = cut_into_pages(whole, 2)
    assert paged.lines == ["page", *rows[:2], "page", rows[2]]
    assert excuses.has_broken_pages(whole, 2)
    assert not excuses.has_broken_pages(paged, 2)
    assert not excuses.has_broken_pages(invalid("LIMIT must be strictly positive"), 2)


def test_a_refusal_fails_once_its_row_is_gone(monkeypatch):
    refusal = invalid("Vector search is not supported by stationdb")
    assert excuses.find_excuse(refusal, ROWS) == "What is refused"

    rows = excuses.list_rows("What is refused") - {"Vector search"}
    monkeypatch.setattr(excuses, "list_rows", lambda _: rows)
    assert excuses.find_excuse(refusal, ROWS) is None


@pytest.mark.parametrize(
    ("ours", "theirs", "excuse"),
    [
        (f"Non-frozen UDTs {INSIDE} set<x>", f"Counters {INSIDE} list<counter>", "Several faults"),
        (f"Non-frozen UDTs {INSIDE} set<x>", f"Non-frozen collections {INSIDE} set<x>", None),
        (f"Non-frozen UDTs {INSIDE} set<x>", "Column with name 'a' already exists", None),
        (NESTED, f"{NESTED} for column b", None),
        ("Invalid set literal for n: value [1] is not of", NOT_A_LIST, "A misplaced list"),
        ("Invalid set literal for n: value 'a' is not of", NOT_A_LIST, None),
        (NOT_A_LIST.replace("int", "text"), NOT_A_LIST, None),
        (COUNTER.format("a", "counter"), COUNTER.format("b", "counter"), "Several faults"),
        (COUNTER.format("a", "counter"), COUNTER.format("b", "non counter"), None),
    ],
)
def test_a_wrong_phrase_fails(ours, theirs, excuse):
    assert excuses.find_excuse(invalid(ours), invalid(theirs)) == excuse


@pytest.mark.parametrize("name", excuses.EXCUSES)
@pytest.mark.parametrize(("factor", "passes"), [(1, True), (3, False)])
def test_a_run_fails_if_an_excuse_becomes_common(monkeypatch, capsys, name, factor, passes):
    count = round(excuses.EXCUSES[name].usual_count * 100 * factor)
    tally = Counter({"statements": 1_000_000, f"tolerated: {name}": count})
    monkeypatch.setattr(differential, "ProcessPoolExecutor", ThreadPoolExecutor)
    monkeypatch.setattr(differential, "play_seed", lambda *_: differential.Outcome(tally))

    assert all(differential.play_seeds(Namespace(seed=1, seeds=1, jobs=1))) == passes
    assert (f'"{name}" excused' in capsys.readouterr().out) != passes


@pytest.mark.parametrize(
    ("our_warning", "their_warning", "excuse"),
    [
        ("Cassandra would refuse this: maximum supported expiration date", "", "A TTL past 2038"),
        ("", "SAI ANN indexes are experimental", "The warning on a vector's index"),
        ("Cassandra would refuse this: The page size cannot be 0", "", None),
    ],
)
def test_an_excused_warning_excuses_no_row(our_warning, their_warning, excuse):
    def answer(line, warning):
        return Answer([line], warnings=[warning] if warning else [])

    theirs = answer("1", their_warning)
    assert excuses.find_excuse(answer("1", our_warning), theirs) == excuse
    assert excuses.find_excuse(answer("2", our_warning), theirs) is None


def test_another_name_of_a_json_function_excuses_no_row():
    theirs = Answer(["page system.tojson(v)", "1"])
    assert excuses.find_excuse(Answer(["page system.to_json(v)", "1"]), theirs) is not None
    assert excuses.find_excuse(Answer(["page system.to_json(v)", "2"]), theirs) is None
