"""Steady traffic with a TTL, under which memory, descriptors and disk must level off.

The run is cut into thirds. The first is for warming up, and the last may not peak much above the
second. Windows last a minute, so that many of them close, settle and expire.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from tests.harness.server import Stationdb, example_statements, folder_bytes, wait_until

SAMPLE_SECONDS = 2
TTL_SECONDS = 180
TABLES = ("ocpp.commands", "ocpp.command_ids")
MINUTE_WINDOWS = (
    "{'class': 'TimeWindowCompactionStrategy',"
    " 'compaction_window_unit': 'MINUTES', 'compaction_window_size': 1}"
)
ALLOWED_GROWTH = {"memory_kib": 1.15, "descriptors": 1.3, "disk_kib": 1.3}
ALLOWED_WRITES = 2.05  # A flush and a merge.


@dataclass
class Record:
    samples: list[dict[str, int]] = field(default_factory=list)
    # The size of each window when it was last seen before any of its rows expired.
    settled_bytes: dict[tuple[str, int], int] = field(default_factory=dict)


def sample(server: Stationdb) -> dict[str, int]:
    assert server.process is not None
    process = Path(f"/proc/{server.process.pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return {
        "memory_kib": int(status["VmRSS"].split()[0]),
        "descriptors": len(list((process / "fd").iterdir())),
        "disk_kib": folder_bytes(server.data) // 1024,
    }


def note_windows(server: Stationdb, record: Record) -> int:
    """Returns how many windows there are."""
    with server.connect() as connection:
        windows = connection.rows(
            "SELECT table_name, window_start, file_bytes FROM system_views.stationdb_windows"
        )
    for table, start_milliseconds, size_bytes in windows:
        if time.time() < start_milliseconds / 1000 + TTL_SECONDS:
            record.settled_bytes[table, start_milliseconds] = size_bytes
    return len(windows)


def run_load(server: Stationdb, seconds: int, rate: int, record: Record) -> None:
    flags = f"--port {server.port} --duration {seconds} --rate {rate} --ttl {TTL_SECONDS}"
    with subprocess.Popen([server.binary, "bench", "ocpp-mixed", *flags.split()]) as load:
        while load.returncode is None:
            try:
                load.wait(SAMPLE_SECONDS)
            except subprocess.TimeoutExpired:
                record.samples.append(sample(server))
                note_windows(server, record)
    if load.returncode != 0:
        sys.exit("requests failed")


def wait_for_expiry(server: Stationdb, record: Record) -> None:
    def is_empty() -> bool:
        time.sleep(SAMPLE_SECONDS)
        return note_windows(server, record) == 0

    wait_until(is_empty, 2 * TTL_SECONDS)
    print(f"after the last expiry: {sample(server)}")


def has_levelled_off(samples: list[dict[str, int]]) -> bool:
    third = len(samples) // 3
    parts = samples[:third], samples[third : 2 * third], samples[2 * third :]
    is_level = True
    for name, growth in ALLOWED_GROWTH.items():
        peaks = [max(entry[name] for entry in part) for part in parts]
        print(f"{name}, peak in each third: {peaks}")
        is_level &= peaks[2] <= growth * peaks[1]
    return is_level


def count_writes(server: Stationdb, record: Record) -> float:
    """How often a row was written after the log. Flushes compress less, so they count as one."""
    usage = server.table_usage()
    flushed_bytes = sum(usage[table]["flushed_bytes"] for table in TABLES)
    merged_bytes: int = sum(usage[table]["compacted_bytes"] for table in TABLES)
    settled_bytes = sum(record.settled_bytes.values())
    print(
        f"{len(record.settled_bytes)} windows settled at {settled_bytes} bytes;"
        f" flushes wrote {flushed_bytes} and merges {merged_bytes}"
    )
    return 1 + merged_bytes / settled_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--rate", type=int, default=2000, help="requests a second")
    arguments = parser.parse_args()

    record = Record()
    with (
        tempfile.TemporaryDirectory() as folder,
        Stationdb(arguments.binary, Path(folder), "--memory", "64M") as server,
    ):
        server.run(*example_statements())
        server.run(*(f"ALTER TABLE {table} WITH compaction = {MINUTE_WINDOWS}" for table in TABLES))
        run_load(server, 60 * arguments.minutes, arguments.rate, record)
        is_level = has_levelled_off(record.samples)
        wait_for_expiry(server, record)
        write_count = count_writes(server, record)
        print(server.log.read_text(), end="")

    print(f"a row was written {write_count:.2f} times after the log")
    if not is_level:
        sys.exit("the server did not level off")
    if write_count > ALLOWED_WRITES:
        sys.exit("windows were merged more than once")


if __name__ == "__main__":
    main()
