"""Makes a golden data folder, which every later build must open and answer from.

    python -m tests.harness.golden build/stationdb tests/golden/format-N --cassandra-port 9142

The folder is never made again: a new format version gets a new one beside it.
"""

import argparse
import hashlib
import json
import re
import shutil
import tempfile
import time
from itertools import count
from pathlib import Path

from tests.harness.protocol import Connection
from tests.harness.server import PROJECT, Stationdb

GOLDEN = PROJECT / "tests/golden"
LOCK_FILES = (".lock", ".flock")
STATION_COUNT = 3
READINGS_PER_BATCH = 100
BATCH_COUNTS = (12, 12, 2)  # For each READINGS line. Twelve fill several blocks.
MOST_SHOWN_ROWS = 20
QUERIES = (
    "SELECT * FROM golden.scalars",
    "SELECT * FROM golden.nested",
    "SELECT * FROM golden.keys",
    "SELECT * FROM golden.deletions",
    "SELECT p, c, writetime(v), writetime(s) FROM golden.deletions",
    "SELECT * FROM golden.counters",
    "SELECT * FROM golden.emptied",
    "SELECT * FROM golden.readings",
    "SELECT * FROM golden.readings WHERE station = 'station-1' ORDER BY at ASC",
    "SELECT table_name, comment, default_time_to_live, gc_grace_seconds"
    " FROM system_schema.tables WHERE keyspace_name = 'golden'",
)


def answer(connection: Connection, query: str) -> list[str]:
    """A line for each row, or one line that stands for many."""
    lines = [repr(row) for row in connection.rows(query)]
    if len(lines) <= MOST_SHOWN_ROWS:
        return lines
    return [f"{len(lines)} rows, SHA-256 {hashlib.sha256(''.join(lines).encode()).hexdigest()}"]


def readings_batch(batch: int) -> str:
    """Its columns are constant, rising, few and scattered, to bring out each form of a series."""
    inserts = (
        "INSERT INTO readings (station, at, level, volts, state, note) VALUES"
        f" ('station-{batch % STATION_COUNT}', {1709287200000 + 1000 * number},"
        f" {number**3 % 1009}, {230 + number % 7 / 4}, '{('idle', 'charging')[number % 5 == 0]}',"
        f" 'reading {number} of a series that is long enough to span blocks')"
        for number in range(batch * READINGS_PER_BATCH, (batch + 1) * READINGS_PER_BATCH)
    )
    return f"BEGIN UNLOGGED BATCH {' '.join(inserts)} APPLY BATCH"


def list_statements() -> list[str]:
    text = re.sub(r"--.*", "", (GOLDEN / "statements.cql").read_text())
    batches, batch_counts = count(), iter(BATCH_COUNTS)
    statements: list[str] = []
    for statement in filter(None, map(str.strip, text.split(";"))):
        if statement == "READINGS":
            statements += (readings_batch(next(batches)) for _ in range(next(batch_counts)))
        else:
            statements.append(statement)
    return statements


def ask_cassandra(port: int) -> dict[str, list[str]]:
    with Connection(port) as connection:
        for statement in list_statements():
            if not statement.startswith("STATIONDB"):
                connection.run(statement)
        time.sleep(2)  # For the cell with a TTL of one second.
        answers = {query: answer(connection, query) for query in QUERIES}
        connection.run("DROP KEYSPACE golden")
    return answers


def write_folder(binary: Path, target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, Stationdb(binary, Path(folder)) as server:
        server.run(*list_statements())
        server.kill()
        shutil.copytree(server.data, target, ignore=shutil.ignore_patterns("reserve*", *LOCK_FILES))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cassandra-port", type=int, required=True, help="gives the answers")
    arguments = parser.parse_args()

    answers = ask_cassandra(arguments.cassandra_port)
    write_folder(arguments.binary, arguments.folder / "data")
    (arguments.folder / "answers.json").write_text(json.dumps(answers, indent=2) + "\n")


if __name__ == "__main__":
    main()
