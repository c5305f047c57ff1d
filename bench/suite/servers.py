"""The same loads on stationdb and on real Cassandra, one server after the other."""

import time
from dataclasses import replace

from bench.suite.readings import SENSOR_TABLE, restamp_sensor_rows
from bench.suite.rig import (
    SEED,
    Figures,
    Rig,
    await_idle,
    cpu_seconds,
    memory_bytes,
    restart_milliseconds,
    say,
)
from tests.harness.cassandra import Cassandra, Settings
from tests.harness.server import Server, example_statements

PORT = 9642
HEAP = "4G"

OURS = "stationdb"
SHIPPED = "Cassandra"
TUNED = "Cassandra, tuned"
SYNCED = "Cassandra, synced"
BASE = Settings(PORT, heap=HEAP, is_patient=True)
PEERS = {
    SHIPPED: BASE,
    TUNED: replace(BASE, is_tuned=True),
    SYNCED: replace(BASE, syncs_first=True),
}

# Each write workload, with the reads that follow it, its tables and the writes that fill them.
DATASETS = {
    "ocpp": ("recent", ["ocpp.commands", "ocpp.command_ids"], 600_000),
    "sensor": ("window", [SENSOR_TABLE], 600_000),
}

WRITE_SECONDS = 10
READ_SECONDS = 4
BURST_SECONDS = 2
PAUSE_SECONDS = 5
MOST_BURSTS = 12
WARMING_GAIN = 1.05
LOAD_SHARES = (0.1, 0.3, 0.6, 0.85)
SCHEMA_ROUNDS = 5


class Trial:
    """One server's turn."""

    def __init__(self, rig: Rig, server: Server) -> None:
        self.rig = rig
        self.server = server
        self.figures: Figures = {"idle_bytes": memory_bytes(server, "VmRSS"), "warm_up": {}}
        server.run(*example_statements())

    def pause(self) -> None:
        await_idle(self.server, 0 if self.rig.is_quick else PAUSE_SECONDS)

    def warm_up(self, workload: str, side: str) -> None:
        """Bursts, with pauses in which a JVM can compile, until two in a row set no record."""
        rates: list[float] = []
        self.figures["warm_up"][workload] = rates
        while not self.rig.is_quick and len(rates) < MOST_BURSTS:
            load = self.rig.load(self.server, workload, duration=BURST_SECONDS)
            rates.append(load[side]["per_second"])
            self.pause()
            if max(rates[-2:]) < WARMING_GAIN * max(rates[:-2], default=0):
                return

    def measure(self, workload: str, seconds: int, **flags: object) -> Figures:
        self.pause()
        before = cpu_seconds(self.server)
        result = self.rig.load(self.server, workload, duration=self.rig.seconds(seconds), **flags)
        return result | {"server_cpu_seconds": cpu_seconds(self.server) - before}

    def truncate(self, workload: str) -> None:
        self.server.run(*(f"TRUNCATE {table}" for table in DATASETS[workload][1]))

    def sizes_and_reads(self) -> None:
        """Every server gets the same number of rows here, whatever its speed."""
        for workload, (_, _, count) in DATASETS.items():
            self.truncate(workload)
            self.rig.load(self.server, workload, count=self.rig.rows(count), seed=SEED)
        restamp_sensor_rows(self.server)
        self.server.compact()
        self.pause()

        for workload, (reads, tables, count) in DATASETS.items():
            size = sum(map(self.server.table_bytes, tables))
            self.figures[f"{workload}_bytes_per_write"] = size / self.rig.rows(count)
            self.warm_up(reads, "reads")
            self.figures[reads] = self.measure(reads, READ_SECONDS)

    def writes(self, seconds: int) -> None:
        for workload in DATASETS:
            self.warm_up(workload, "writes")
            self.truncate(workload)
            self.figures[workload] = self.measure(workload, seconds, interval=500)
        self.truncate("sensor")
        self.truncate("ocpp")
        self.figures["single"] = self.measure("ocpp", 2, connections=1, in_flight=1)

    def latency_curve(self) -> None:
        most = self.figures["ocpp"]["writes"]["per_second"]
        self.figures["curve"] = [
            self.measure("ocpp", 2, rate=max(1, round(most * share)))["writes"]
            for share in (LOAD_SHARES[::2] if self.rig.is_quick else LOAD_SHARES)
        ]

    def time_statements(self, name: str, *statements: str) -> None:
        rounds = 1 if self.rig.is_quick else SCHEMA_ROUNDS
        started = time.monotonic()
        self.server.run(*statements * rounds)
        self.figures[name] = (time.monotonic() - started) * 1000 / rounds

    def schema_changes(self) -> None:
        self.pause()
        self.time_statements(
            "create_drop_ms",
            "CREATE TABLE bowls.brief (k int PRIMARY KEY)",
            "DROP TABLE bowls.brief",
        )
        self.time_statements(
            "insert_truncate_ms",
            "INSERT INTO bowls.device_events (device_id, event_ts) VALUES ('bowl', 0)",
            "TRUNCATE bowls.device_events",
        )


def put_through(rig: Rig, name: str, server: Server) -> Figures:
    """A variant of Cassandra skips what its settings have no bearing on."""
    say(name)
    trial = Trial(rig, server)
    if name != SYNCED:
        trial.sizes_and_reads()
    trial.writes(WRITE_SECONDS // 2 if name == SYNCED else WRITE_SECONDS)
    if name != TUNED:
        trial.latency_curve()
    trial.figures["peak_bytes"] = memory_bytes(server, "VmHWM")

    if name in (OURS, SHIPPED):
        trial.schema_changes()
        trial.figures["restart_ms"] = restart_milliseconds(server)
    server.kill()
    return trial.figures


def run(rig: Rig) -> Figures:
    with rig.stationdb() as server:
        results = {OURS: put_through(rig, OURS, server)}

    is_wanted = {SHIPPED: True, TUNED: rig.includes_tuned, SYNCED: not rig.is_quick}
    for name in filter(is_wanted.get, PEERS):
        with rig.scratch() as folder, Cassandra(folder, PEERS[name]) as peer:
            results[name] = put_through(rig, name, peer)
    return results
