"""Sends seeded DDL and constants, valid and invalid, to stationdb and to Cassandra, and compares.

Both servers must already be running on loopback. An error matches if its code is the same and its
message starts with Cassandra's; of a syntax error only the code is compared.
"""

import argparse
import random
import re
import sys
from collections.abc import Callable, Iterator

from harness.protocol import Connection, CqlError
from harness.values import literal

SERVER_ERROR = 0x0000
SYNTAX_ERROR = 0x2000
SCALARS = (
    "ascii bigint blob boolean counter date decimal double duration float inet int smallint text "
    "time timestamp timeuuid tinyint uuid varchar varint"
)
SCHEMA_READS = [
    "DESCRIBE KEYSPACE",
    "SELECT * FROM system_schema.keyspaces WHERE keyspace_name = '$KS'",
    "SELECT * FROM system_schema.columns WHERE keyspace_name = '$KS'",
    "SELECT * FROM system_schema.types WHERE keyspace_name = '$KS'",
    "SELECT * FROM system_schema.indexes WHERE keyspace_name = '$KS'",
    "SELECT table_name, flags, compaction FROM system_schema.tables WHERE keyspace_name = '$KS'",
    "SELECT column_name, kind, type FROM system_schema.dropped_columns WHERE keyspace_name = '$KS'",
]

# A rule is alternatives with `|` between them, in which <name> stands for another rule, ~ for a
# run of random digits and [text] for text that is there one time in three.
GRAMMAR = {
    "ddl": "<create_table>|<create_table>|<alter_table>|<alter_table>|<alter_table>|<type_ddl>"
    "|<type_ddl>|<index_ddl>|<index_ddl>|<drop>|<alter_keyspace>|DESCRIBE <described>",
    "create_table": "CREATE TABLE [IF NOT EXISTS ]<table> (k <type>, c <type>, <column> <type>"
    "[ STATIC][, <column> <type>][,], PRIMARY KEY (<key>))"
    "[ WITH CLUSTERING ORDER BY (c <direction>)]"
    "|CREATE TABLE <table> (k int PRIMARY KEY, <column> <type>)[ WITH <option>]",
    "alter_table": "ALTER TABLE [IF EXISTS ]<table> <alteration>",
    "alteration": "ADD [IF NOT EXISTS ]<column> <type>|ADD <column> <scalar>[ STATIC]"
    "|ADD (<column> <type>, <column> <scalar>)|DROP [IF EXISTS ]<column>|DROP <column>"
    "|RENAME <any_column> TO <any_column>|WITH <option>",
    "type_ddl": "CREATE TYPE [IF NOT EXISTS ]<user_type> (<column> <type>[, <column> <scalar>])"
    "|ALTER TYPE [IF EXISTS ]<user_type> ADD [IF NOT EXISTS ]<column> <type>"
    "|ALTER TYPE <user_type> RENAME [IF EXISTS ]<column> TO <column>",
    "index_ddl": "CREATE INDEX [IF NOT EXISTS ][<index> ]ON <table> (<target>)",
    "target": "<any_column>|<column>|<column>|keys(<column>)|values(<column>)|full(<column>)"
    "|entries(<column>)",
    "drop": "DROP TABLE [IF EXISTS ]<table>|DROP TYPE [IF EXISTS ]<user_type>"
    "|DROP INDEX [IF EXISTS ]<index>|TRUNCATE <table>",
    "alter_keyspace": "ALTER KEYSPACE $KS WITH durable_writes = <flag>"
    "|ALTER KEYSPACE $KS WITH replication = {'class': <replication>}",
    "replication": "'SimpleStrategy'[, 'replication_factor': <factor>]"
    "|'NetworkTopologyStrategy'[, 'replication_factor': <factor>][, 'datacenter1': <factor>]",
    "factor": "0|1|'1'|2|'03'",
    "described": "TABLES|TYPES|<table>|<index>|TABLE <table>|TYPE <user_type>|INDEX <index>",
    "table": 't|u|"V"',
    "user_type": 'x|y|"Z z"',
    "index": 'i|"J"|t_a_idx',
    "column": 'a|b|"D d"|"from"',
    "any_column": "k|c|<column>",
    "key": "k|k, c|k, c|k, c|(k, c)|k, c, a",
    "direction": "ASC|DESC",
    "scalar": SCALARS.replace(" ", "|") + "|int|int|text|blob",
    "type": "<scalar>|<scalar>|<scalar>|<scalar>|<composite>|frozen<<composite>>",
    "composite": "list<<type>>|set<<type>>|map<<scalar>, <type>>|tuple<<type>[, <type>]>"
    "|<user_type>|<user_type>",
    "flag": "true|false|'yes'|0|'x'",
    "option": "comment = '~'|gc_grace_seconds = [-]~|default_time_to_live = ~"
    "|bloom_filter_fp_chance = 0.~|crc_check_chance = ~e-3|min_index_interval = ~"
    "|max_index_interval = ~|allow_auto_snapshot = <flag>|speculative_retry = '~[.~]<delay>'"
    "|caching = {'keys': 'all'[, 'rows_per_partition': ~]}"
    "|compression = {'class': '<compressor>Compressor'[, 'chunk_length_in_kb': <small>]}"
    "|compaction = {'class': '<strategy>CompactionStrategy'[, '<tuning>': <small>]}",
    "delay": "p|ms|PERCENTILE",
    "compressor": "LZ4|Zstd|Snappy",
    "strategy": "SizeTiered|TimeWindow|Leveled|Unified",
    "tuning": "min_threshold|max_threshold|compaction_window_size|sstable_size_in_mb|bucket_low",
    "small": "0|1|2|3|4|16|64",
    "write": "timestamp = '<date>[<separator><clock>][<zone>]'|timestamp = '<date>T<clock><zone>'"
    "|date = '<date>'|time = '<clock>'|duration = [-]~<unit>[~<unit>][~<unit>]"
    "|duration = P~Y[~M][~D][T~H[~S]]|decimal = [-]~[.~][e[-]<small>]|varint = [-]~[~][~~~~]"
    "|float = [-]~.~[e[-]<small>]|double = [-]~.~~[e[-]<small>]|smallint = [-]~"
    "|inet = '<two>.<two>.<small>[.<two>]'|<scalar> = <constant>",
    "date": "<year>-<month>-<two>",
    "year": "2024|2023|1970|1900|0001|-0044|+10000|99",
    "month": "01|02|02|04|12|12|13|2",
    "two": "00|01|01|07|12|12|23|24|29|30|31|59|60|5",
    "separator": " |T",
    "clock": "<two>:<two>|<two>:<two>:<two>[.~]",
    "zone": "[ ]Z|[ ]<sign><two>[[:]<two>]| UTC| GMT<sign><two>:<two>",
    "sign": "+|-",
    "unit": "y|mo|w|d|h|m|s|ms|us|ns",
    "constant": "~|'~'|-~.~|true|0x~|''|1d|NaN|5a1c395e-b41f-11e5-9f22-ba0be0483c18",
}
SYMBOL = re.compile(r"<(" + "|".join(GRAMMAR) + r")>|\[([^][]*)\]|~")


def generate(rule: str, chance: random.Random) -> str:
    def replace(match: re.Match[str]) -> str:
        if match[1] is not None:
            return generate(match[1], chance)
        if match[2] is not None:
            return match[2] if chance.randrange(3) == 0 else ""
        return str(chance.randrange(10 ** chance.choice([1, 1, 2, 3, 6, 10])))

    text = chance.choice(GRAMMAR[rule].split("|"))
    while (expanded := SYMBOL.sub(replace, text)) != text:
        text = expanded
    return text


def answer(connection: Connection, statement: str) -> list[str] | CqlError:
    try:
        pages = list(connection.pages(statement, page_size=3))
    except CqlError as error:
        return error

    columns = pages[0].columns
    rows = (zip(columns, row, strict=True) for page in pages for row in page.raw_rows)
    lines = [" | ".join(literal(column.type, data) for column, data in row) for row in rows]
    return [*pages[0].words, *pages[0].warnings, *(f"{c.name} {c.type}" for c in columns), *lines]


def agree(ours: list[str] | CqlError, theirs: list[str] | CqlError) -> bool:
    if not isinstance(ours, CqlError) or not isinstance(theirs, CqlError):
        return ours == theirs
    if theirs.code == SERVER_ERROR:
        return True  # An accident of Cassandra's, for which any refusal will do.

    # After these words Cassandra's messages go on with Java's, or with a number in Java's form.
    phrase = re.split(r": java\.|total number of nanoseconds| value \(", theirs.message)[0]
    is_alike = theirs.code == SYNTAX_ERROR or ours.message.startswith(phrase)
    return ours.code == theirs.code and is_alike


def ddl_round(chance: random.Random) -> Iterator[str]:
    for _ in range(6):
        yield from (generate("ddl", chance) for _ in range(25))
        yield from SCHEMA_READS


def constant_round(chance: random.Random) -> Iterator[str]:
    columns = ", ".join(f"{name} {name}" for name in SCALARS.split() if name != "counter")
    yield f"CREATE TABLE t (k int PRIMARY KEY, {columns})"
    for key in range(1000):
        assignment = generate("write", chance)
        yield f"UPDATE t SET {assignment} WHERE k = {key}"
        yield f"SELECT {assignment.split()[0]} FROM t WHERE k = {key}"


ROUNDS: dict[str, Callable[[random.Random], Iterator[str]]] = {
    "ddl": ddl_round,
    "constants": constant_round,
}


def run_round(ours: Connection, theirs: Connection, kind: str, seed: int) -> int:
    """Returns the number of differences. It stops at one after which the schemas may differ."""
    keyspace = f"schema_differential_{seed}"
    for connection in (ours, theirs):
        connection.run(f"DROP KEYSPACE IF EXISTS {keyspace}")
        connection.run(
            f"CREATE KEYSPACE {keyspace} WITH replication = {{'class': 'SimpleStrategy'}}"
        )
        connection.run(f"USE {keyspace}")

    difference_count = 0
    for template in ROUNDS[kind](random.Random(seed)):
        statement = template.replace("$KS", keyspace)
        actual, expected = answer(ours, statement), answer(theirs, statement)
        if not agree(actual, expected):
            difference_count += 1
            print(f"seed {seed}: {statement}\n  stationdb: {actual}\n  Cassandra: {expected}")
            if kind == "ddl" and not (type(actual) is type(expected) is CqlError):
                break

    for connection in (ours, theirs):
        connection.run(f"DROP KEYSPACE {keyspace}")
    return difference_count


def main() -> int:
    parser = argparse.ArgumentParser("python -m harness.schema_differential", description=__doc__)
    parser.add_argument("kind", choices=ROUNDS)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--cassandra-port", type=int, required=True)
    parser.add_argument("--seed", type=int, default=1, help="of the first round")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    seeds = range(arguments.seed, arguments.seed + arguments.rounds)
    with Connection(arguments.port) as ours, Connection(arguments.cassandra_port) as theirs:
        difference_count = sum(run_round(ours, theirs, arguments.kind, seed) for seed in seeds)
    print(f"{difference_count} differences in {arguments.rounds} rounds")
    return 1 if difference_count else 0


if __name__ == "__main__":
    sys.exit(main())
