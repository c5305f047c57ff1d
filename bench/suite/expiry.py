"""Steady traffic with a TTL: whether disk use levels off, and how often a row is rewritten."""

import time

from bench.suite.rig import Figures, Rig
from tests.harness.server import example_statements

RATE = 50_000
TTL_SECONDS = 40
RUN_SECONDS = 135

# A minute is the shortest window that CQL can ask for.
SHORT_WINDOWS = """ALTER TABLE ocpp.{} WITH compaction = {{'class': 'TimeWindowCompactionStrategy',
    'compaction_window_unit': 'MINUTES', 'compaction_window_size': 1}}"""


def run(rig: Rig) -> Figures:
    ttl_seconds, run_seconds = (1, 4) if rig.is_quick else (TTL_SECONDS, RUN_SECONDS)
    samples = []

    with rig.stationdb() as server:
        server.run(*example_statements(), *map(SHORT_WINDOWS.format, ("commands", "command_ids")))
        started = time.monotonic()
        load = rig.start_load(server, "ocpp", rate=RATE, ttl=ttl_seconds, duration=run_seconds)

        while load.is_running():
            time.sleep(1)
            tables = server.table_usage().values()
            samples.append(
                {
                    "seconds": round(time.monotonic() - started, 1),
                    "disk_bytes": server.table_bytes(),
                    "flushed_bytes": sum(table["flushed_bytes"] for table in tables),
                    "compacted_bytes": sum(table["compacted_bytes"] for table in tables),
                }
            )
        return {"ttl_seconds": ttl_seconds, "writes": load.result()["writes"], "samples": samples}
