"""Schema statements and constants, valid and invalid, from a grammar."""

import random
import re
from collections.abc import Iterator

SCALARS = (
    "ascii bigint blob boolean counter date decimal double duration float inet int smallint text "
    "time timestamp timeuuid tinyint uuid varchar varint"
)
CONSTANTS_TABLE = "CREATE TABLE constants (k int PRIMARY KEY, {})".format(
    ", ".join(f"{name} {name}" for name in SCALARS.split() if name != "counter")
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
    "|DROP <column> USING TIMESTAMP ~"
    "|RENAME <any_column> TO <any_column>|WITH <option>",
    "type_ddl": "CREATE TYPE [IF NOT EXISTS ]<user_type> (<column> <type>[, <column> <scalar>])"
    "|ALTER TYPE [IF EXISTS ]<user_type> ADD [IF NOT EXISTS ]<column> <type>"
    "|ALTER TYPE <user_type> RENAME [IF EXISTS ]<column> TO <column>",
    "index_ddl": "CREATE INDEX [IF NOT EXISTS ][<index> ]ON <table> (<target>)"
    "|CREATE [CUSTOM ]INDEX [IF NOT EXISTS ][<index> ]ON <table> (<target>) USING '<index_class>'"
    "[ WITH OPTIONS = {<index_option>}]",
    "index_class": "sai|SAI|StorageAttachedIndex|legacy_local_table"
    "|org.apache.cassandra.index.sai.StorageAttachedIndex",
    "index_option": "'case_sensitive': <flag>|'normalize': <flag>|'ascii': <flag>|'nope': 1"
    "|'similarity_function': 'euclidean'",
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
    "|<user_type>|<user_type>|vector<<scalar>, <small>>|vector<float, 2>",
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
    "|timestamp = '<summer_date> <clock> <zone_name>'|duration = '<iso_duration>'"
    "|duration = P~Y[~M][~D][T~H[~S]]|decimal = [-]~[.~][e[-]<small>]|varint = [-]~[~][~~~~]"
    "|float = [-]~.~[e[-]<small>]|double = [-]~.~~[e[-]<small>]|smallint = [-]~"
    "|<any_scalar>",
    "any_scalar": "<no_address> = <constant>|" * 8 + "<no_tinyint> = 0x~",
    # Cassandra would take a malformed address for a host name, and look it up.
    "no_address": SCALARS.replace(" inet", "").replace(" ", "|"),
    # It would store hex of any length in a tinyint.
    "no_tinyint": SCALARS.replace(" tinyint", "").replace(" ", "|"),
    "date": "<year>-<month>-<two>",
    "year": "2024|2023|1970|1900|0001|-0044|+10000|99",
    "month": "01|02|02|04|12|12|13|2",
    "two": "00|01|01|07|12|12|23|24|29|30|31|59|60|5",
    "separator": " |T",
    "clock": "<two>:<two>|<two>:<two>:<two>[.~]",
    "zone": "[ ]Z|[ ]<sign><two>[[:]<two>]| UTC| GMT<sign><two>:<two>",
    "summer_date": "2024-03-31|2024-10-27|2024-03-10|2024-11-03|1985-07-01|2045-07-01|<date>",
    "zone_name": "CET|CEST|PST|EDT|Europe/Berlin|America/New_York|Australia/Lord_Howe|Nowhere"
    "|Central European Time|Pacific Daylight Time",
    "iso_duration": "P~Y[~D]|p~y[~d]|P~w|PT~h[~M]|Pt~S",
    "sign": "+|-",
    "unit": "y|mo|w|d|h|m|s|ms|us|ns",
    "constant": "~|'~'|-~.~|true|0x07|''|1d|NaN|5a1c395e-b41f-11e5-9f22-ba0be0483c18",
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


def schema_statements(chance: random.Random) -> Iterator[str]:
    for _ in range(4):
        yield from (generate("ddl", chance) for _ in range(25))
        yield from SCHEMA_READS


def constant_statements(chance: random.Random) -> Iterator[str]:
    for key in range(75):
        assignment = generate("write", chance)
        yield f"UPDATE constants SET {assignment} WHERE k = {key}"
        yield f"SELECT {assignment.split()[0]} FROM constants WHERE k = {key}"
