"""The figures of docs/performance.md: each kind of row, copied from stationdb to one Cassandra.

Run it as `python -m bench.sizing`, once `make bench` has installed and built what it needs.
"""

from dataclasses import dataclass

from bench.suite.history import STATIONS, time_copy
from bench.suite.readings import SENSOR_TABLE, restamp_sensor_rows
from bench.suite.rig import SEED, Rig
from bench.suite.tables import number, table
from tests.harness.cassandra import Cassandra, Settings
from tests.harness.history import History, fleet_log
from tests.harness.server import PROJECT, Server

CASSANDRA = Settings(port=9490, port_step=2, heap="640M", is_short_lived=True)
COMMANDS = 50_000
WRITES_PER_COMMAND = 3
READINGS = 200_000
IMAGES = 200
HEADING = ["Bytes per row", "as values", "on stationdb", "on Cassandra"]


def count_values(server: Server, name: str) -> tuple[int, int]:
    """The rows, and the bytes of their keys and values without overhead or compression."""
    with server.connect() as connection:
        pages = connection.pages(f"SELECT * FROM {name}")
        sizes = [sum(len(value or b"") for value in row) for page in pages for row in page.raw_rows]
    return len(sizes), sum(sizes)


@dataclass(frozen=True)
class Scales:
    rig: Rig
    source: Server
    target: Server

    def weigh(self, label: str, name: str) -> list[str]:
        """Leaves the table empty on both sides, for the next kind of row."""
        row_count, value_bytes = count_values(self.source, name)
        time_copy(self.rig, self.source, self.target, name)

        sizes = [value_bytes]
        for server in self.source, self.target:
            server.compact()
            sizes.append(server.table_bytes(name))
            server.run(f"TRUNCATE {name}")
        return [label, *(number(size / row_count) for size in sizes)]


def measure(scales: Scales) -> list[list[str]]:
    rig, source = scales.rig, scales.source
    History(rig.binary, source).load(fleet_log(COMMANDS, STATIONS, seed=SEED))
    lines = [
        scales.weigh("a command, when 19% are meter readings", "ocpp.commands"),
        scales.weigh("a command's lookup row", "ocpp.command_ids"),
    ]

    writes = COMMANDS * WRITES_PER_COMMAND
    rig.load(source, "ocpp", count=writes, partitions=len(STATIONS), seed=SEED)
    lines.append(scales.weigh("a command, when 45% are meter readings", "ocpp.commands"))

    rig.load(source, "sensor", count=READINGS, partitions=len(STATIONS), seed=SEED)
    restamp_sensor_rows(source)
    lines.append(scales.weigh("a sensor reading", SENSOR_TABLE))

    rig.load(source, "sensor", count=IMAGES, row_bytes="100K", in_flight=4, seed=SEED)
    return [*lines, scales.weigh("a thermal image, as text", SENSOR_TABLE)]


def main() -> None:
    rig = Rig(PROJECT / "build", is_quick=False, includes_tuned=False)
    with rig.scratch() as folder, Cassandra(folder, CASSANDRA) as target, rig.stationdb() as source:
        print(table(HEADING, measure(Scales(rig, source, target))))
        target.kill()  # A clean stop would only take longer.


if __name__ == "__main__":
    main()
