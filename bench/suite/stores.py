"""The storage engine beside RocksDB, each inside its load driver: no network and no CQL."""

from pathlib import Path

from bench.suite.rig import SEED, Figures, Load, Rig, say

COUNTS = {"ocpp": 1_000_000, "sensor": 2_000_000}
REPEATS = 2


def run(rig: Rig) -> Figures:
    programs: dict[str, list[str | Path]] = {
        "stationdb": [rig.binary, "bench"],
        "RocksDB": [rig.build / "rocksdb-bench"],
    }
    checks = ["--verify"] if rig.is_quick else []
    results: Figures = {name: {workload: [] for workload in COUNTS} for name in programs}

    # They take turns, so that a slow spell of the machine hits both.
    for workload, count in COUNTS.items():
        for name in [*programs] * (1 if rig.is_quick else REPEATS):
            say(name)
            with rig.scratch() as folder:
                command = [*programs[name], workload, *checks]
                load = Load(command, engine=folder, count=rig.rows(count), seed=SEED)
                results[name][workload].append(load.result())
    return results
