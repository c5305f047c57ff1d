"""Steady traffic with a TTL, under which memory, descriptors and disk must level off.

The run is cut into thirds. The first is for warming up, and the last may not peak much above the
second.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.server import Stationdb, folder_bytes

SAMPLE_SECONDS = 2
TTL_SECONDS = 120
ALLOWED_GROWTH = {"memory_kib": 1.15, "descriptors": 1.3, "disk_kib": 1.3}


def sample(server: Stationdb) -> dict[str, int]:
    assert server.process is not None
    process = Path(f"/proc/{server.process.pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return {
        "memory_kib": int(status["VmRSS"].split()[0]),
        "descriptors": len(list((process / "fd").iterdir())),
        "disk_kib": folder_bytes(server.data) // 1024,
    }


def sample_under_load(server: Stationdb, seconds: int, rate: int) -> list[dict[str, int]]:
    flags = f"--port {server.port} --duration {seconds} --rate {rate} --ttl {TTL_SECONDS}"
    samples = []
    with subprocess.Popen([server.binary, "bench", "ocpp-mixed", *flags.split()]) as load:
        while load.returncode is None:
            try:
                load.wait(SAMPLE_SECONDS)
            except subprocess.TimeoutExpired:
                samples.append(sample(server))
    if load.returncode != 0:
        sys.exit("requests failed")
    return samples


def has_levelled_off(samples: list[dict[str, int]]) -> bool:
    third = len(samples) // 3
    parts = samples[:third], samples[third : 2 * third], samples[2 * third :]
    is_level = True
    for name, growth in ALLOWED_GROWTH.items():
        peaks = [max(entry[name] for entry in part) for part in parts]
        print(f"{name}, peak in each third: {peaks}")
        is_level &= peaks[2] <= growth * peaks[1]
    return is_level


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--rate", type=int, default=2000, help="requests a second")
    arguments = parser.parse_args()

    with (
        tempfile.TemporaryDirectory() as folder,
        Stationdb(arguments.binary, Path(folder), "--memory", "64M") as server,
    ):
        samples = sample_under_load(server, 60 * arguments.minutes, arguments.rate)
        print(server.log.read_text(), end="")
    if not has_levelled_off(samples):
        sys.exit("the server did not level off")


if __name__ == "__main__":
    main()
