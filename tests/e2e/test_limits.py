"""Each limit of docs/limits.md: the most that is taken, and a refusal just past it."""

import json

import pytest

from tests.harness.protocol import CqlError

READ_TIMEOUT = 0x1200
INVALID = 0x2200
UNPREPARED = 0x2500
MIB = 1 << 20
SCHEMA = [
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
    "USE k",
    "CREATE TABLE t (p text, c text, v blob, n varint, PRIMARY KEY (p, c))",
    "CREATE TABLE pairs (p text, q text, PRIMARY KEY ((p, q)))",
    "CREATE TABLE lists (p int PRIMARY KEY, l frozen<list<int>>)",
]


@pytest.fixture
def connection(start_server):
    with start_server("--memory", "16M").connect() as connection:
        for statement in SCHEMA:
            connection.run(statement)
        yield connection


def names(count):
    return ", ".join(f"'{number}'" for number in range(count))


def expect_refusal(phrase, action, *arguments):
    with pytest.raises(CqlError, match=phrase) as refusal:
        action(*arguments)
    assert refusal.value.code == INVALID


def nested_type(depth):
    return "tuple<" * (depth - 1) + "int" + ">" * (depth - 1)


def columns(count):
    return ", ".join(f"c{number} int" for number in range(count))


# The most that is allowed, a phrase of the refusal, and a statement of a given size.
STATEMENT_LIMITS = [
    (65535, "maximum of 65535", lambda n: f"INSERT INTO t (p, c) VALUES ('{'a' * n}', 'c')"),
    (65535, "maximum of 65535", lambda n: f"INSERT INTO t (p, c) VALUES ('p', '{'a' * n}')"),
    (200, "200 levels", lambda n: f"SELECT * FROM t WHERE p = {'(text)' * (n - 1)}'p'"),
    (127, "128 deep", lambda n: f"CREATE TABLE d{n} (p int PRIMARY KEY, v {nested_type(n)})"),
    (4096, "4096 columns", lambda n: f"CREATE TABLE w{n} ({columns(n)}, PRIMARY KEY (c0))"),
    (65535, "65535", lambda n: f"ALTER TABLE pairs ADD {'a' * n} int"),
    (
        500_000,
        "500000",
        lambda n: f"INSERT INTO lists JSON '{json.dumps({'p': 1, 'l': [0] * (n - 5)})}'",
    ),
    (100_000, "100000 digits", lambda n: f"UPDATE t SET n = {'7' * n} WHERE p = 'p' AND c = ''"),
    (
        1000,
        "100000 keys",
        lambda n: f"DELETE FROM t WHERE p IN ({names(n)}) AND c IN ({names(100)})",
    ),
    (
        1000,
        "100000 keys",
        lambda n: f"SELECT * FROM pairs WHERE p IN ({names(n)}) AND q IN ({names(100)})",
    ),
    (
        630_720_000,
        "ttl is too large",
        lambda n: f"INSERT INTO t (p, c) VALUES ('p', 'c') USING TTL {n}",
    ),
]


@pytest.mark.slow
def test_each_limit_of_a_statement_is_exact(connection):
    for most, phrase, statement in STATEMENT_LIMITS:
        connection.run(statement(most))
        expect_refusal(phrase, connection.run, statement(most + 1))


def test_nesting_far_past_the_limit_does_not_exhaust_the_stack(start_server):
    run = start_server().run
    for opening in "(", "[", "{", "f(", "(int)":
        expect_refusal("200 levels", run, f"UPDATE t SET n = {(opening + ' ') * 50_000}")
    expect_refusal("deep", run, *SCHEMA, f"CREATE TABLE d (p {nested_type(50_000)} PRIMARY KEY)")


def test_a_batch_is_limited_only_if_it_spans_partitions(connection):
    def batch(size, other):
        rows = [("p", f"0x{'00' * size}"), (other, "null")]
        inserts = (f"INSERT INTO t (p, c, v) VALUES ('{p}', 'c', {v});" for p, v in rows)
        return f"BEGIN BATCH {' '.join(inserts)} APPLY BATCH"

    expect_refusal("Batch too large", connection.run, batch(50 * 1024, "q"))
    assert connection.rows("SELECT p FROM t") == []
    assert connection.run(batch(4 * 1024, "q")).warnings == []
    assert "exceeding" in connection.run(batch(49 * 1024, "q")).warnings[0]
    assert connection.run(batch(60 * 1024, "p")).warnings == []


@pytest.mark.slow
def test_the_size_of_a_write_and_of_an_answer(start_server):
    def write(partition, count, size=MIB):
        update = f"UPDATE t SET v = ? WHERE p = '{partition}' AND c IN ({names(count)})"
        connection.run(update, [bytes(size)])

    server = start_server()
    with server.connect() as connection:
        for statement in SCHEMA:
            connection.run(statement)
        expect_refusal("limit of 33554432 bytes; split it up$", write, "p", 33)
        expect_refusal("split it", write, "p", 10_000)
        assert connection.rows("SELECT p FROM t") == []
        write("p", 31)
        pages = connection.pages("SELECT * FROM t")
        assert [len(page.raw_rows) for page in pages] == [4] * 7 + [3]

    # What a larger budget took is replayed and read by the smallest.
    server.flags = ["--memory", "16M"]
    server.restart(kill=True)
    with server.connect() as connection:
        connection.run("USE k")
        assert len(connection.run("SELECT * FROM t").raw_rows) == 31
        expect_refusal("The write is larger .* --memory", write, "q", 7)
        expect_refusal("A value is larger .* --memory", write, "q", 1, 5 * MIB)
        write("q", 2)
        expect_refusal("longer than 32 MiB", connection.run, "SELECT * FROM t")
        assert len(connection.rows("SELECT * FROM t")) == 33


@pytest.mark.slow
def test_the_size_of_a_statement(connection):
    select = "SELECT * FROM t WHERE p IN ({})"
    expect_refusal("too many parts", connection.run, select.format(",".join(["1"] * 4_000_000)))
    expect_refusal("maximum of 65535", connection.prepare, select.format(",".join("?" * 65536)))
    expect_refusal("maximum of 1 MB", connection.prepare, select.format(f"'{'a' * MIB}'"))


def test_the_least_used_prepared_statements_are_forgotten(connection):
    def prepare(number):
        return connection.prepare(f"SELECT * FROM t WHERE p = '{number}' /* {'x' * 50_000} */")

    idle, used = prepare(0), prepare(1)
    for number in range(2, 50):
        prepare(number)
        connection.run(used)

    with pytest.raises(CqlError) as refusal:
        connection.run(idle)
    assert refusal.value.code == UNPREPARED
    assert connection.rows(prepare(0)) == []


@pytest.mark.slow
@pytest.mark.parametrize("is_flushed", [False, True], ids=["memtable", "files"])
def test_a_long_read_ends_in_a_timeout(start_server, is_flushed):
    server = start_server("--read-timeout-ms", "1")
    with server.connect() as connection:
        for statement in SCHEMA:
            connection.run(statement)
        connection.run(f"UPDATE t SET n = 1 WHERE p IN ({names(90_000)}) AND c = 'c'")
        connection.run(f"UPDATE t SET n = 1 WHERE p = 'wide' AND c IN ({names(90_000)})")
        if is_flushed:
            server.flush()

        absent = ", ".join(f"'x{number}'" for number in range(90_000))
        for select in (
            "SELECT count(*) FROM t",
            # This one also sorts the partition, and a first turn is longer by how long that takes.
            "SELECT max(writetime(n)) FROM t WHERE p = 'wide' AND n = 1 ALLOW FILTERING",
            "SELECT c FROM t WHERE p = 'wide' AND n = 2 ALLOW FILTERING",
            "SELECT DISTINCT p FROM t WHERE p > 'z' ALLOW FILTERING",
            # Billions of keys, none of which has a row.
            f"SELECT * FROM t WHERE p IN ({absent}) AND c IN ({absent})",
            f"SELECT * FROM t WHERE c IN ({absent}) ALLOW FILTERING",
        ):
            with pytest.raises(CqlError, match="Operation timed out") as refusal:
                connection.run(select, page_size=5000)
            assert refusal.value.code == READ_TIMEOUT
