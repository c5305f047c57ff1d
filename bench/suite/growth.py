"""stationdb alone, as the data grows in each direction."""

from dataclasses import dataclass, field

from bench.suite.rig import Figures, Rig, await_idle, memory_bytes, restart_milliseconds, say
from tests.harness.server import Stationdb

READS = {"ocpp": "recent", "sensor": "window"}
READ_RATE = 1000
PLACES = ("start", "middle", "end")


@dataclass(frozen=True)
class Shape:
    name: str
    workload: str
    count: int
    flags: dict[str, object] = field(default_factory=dict)
    server_flags: tuple[str, ...] = ()


OCPP = Shape("`ocpp`", "ocpp", 1_500_000)
SENSOR = Shape("`sensor`", "sensor", 3_000_000)
ONE_PARTITION = Shape("`sensor`, one partition", "sensor", 10_000_000, {"partitions": 1})
SHAPES = (
    OCPP,
    Shape("`ocpp`, ten times the size", "ocpp", 15_000_000),
    Shape("`ocpp`, `--memory 64M`", "ocpp", 1_500_000, server_flags=("--memory", "64M")),
    SENSOR,
    Shape("`sensor`, ten times the size", "sensor", 30_000_000),
    ONE_PARTITION,
    Shape("`sensor`, one row per partition", "sensor", 1_000_000, {"partitions": 1_000_000}),
    Shape("`sensor`, 1 MB rows", "sensor", 1_000, {"row_bytes": "1M", "in_flight": 4}),
    Shape("`sensor`, 36 GB of 16 kB rows", "sensor", 2_200_000, {"row_bytes": "16K"}),
    Shape(
        "`sensor`, 1,000 connections", "sensor", 1_000_000, {"connections": 1000, "in_flight": 4}
    ),
    Shape("`sensor`, 500 tables", "sensor", 3_000_000, {"tables": 500}),
)


def reads_during_writes(rig: Rig, server: Stationdb, workload: str) -> Figures:
    seconds = rig.seconds(3)
    await_idle(server, seconds)
    idle = rig.load(server, READS[workload], rate=READ_RATE, duration=seconds)

    writer = rig.start_load(server, workload, duration=seconds)
    loaded = rig.load(server, READS[workload], rate=READ_RATE, duration=seconds)
    return {"idle": idle["reads"], "loaded": loaded["reads"], "writes": writer.result()["writes"]}


def reads_by_place(rig: Rig, server: Stationdb) -> Figures:
    await_idle(server, rig.seconds(3))
    return {
        place: rig.load(server, "window", partitions=1, place=place, duration=1)["reads"]
        for place in PLACES
    }


def run(rig: Rig) -> Figures:
    results: Figures = {"shapes": {}, "reads_during_writes": {}}
    for shape in SHAPES:
        say(shape.name)
        with rig.stationdb(*shape.server_flags) as server:
            load = rig.load(server, shape.workload, count=rig.rows(shape.count), **shape.flags)
            results["shapes"][shape.name] = {
                "writes": load["writes"],
                "peak_bytes": memory_bytes(server, "VmHWM"),
                "restart_ms": restart_milliseconds(server),
                "stored_bytes": server.table_bytes(),
            }

            if shape in (OCPP, SENSOR):
                figures = reads_during_writes(rig, server, shape.workload)
                results["reads_during_writes"][READS[shape.workload]] = figures
            if shape == ONE_PARTITION:
                results["reads_by_place"] = reads_by_place(rig, server)
            server.kill()
    return results
