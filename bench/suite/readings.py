"""Made-up readings of charging stations, as arrays, and a quick way to write them to stationdb."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.suite.rig import SEED, pipeline
from tests.harness.protocol import Connection
from tests.harness.server import Server

Readings = dict[str, NDArray[Any]]

STATION_COUNT = 100
FIRST_MILLISECOND = 1_767_225_600_000
STEP_MILLISECONDS = 10_000
DAY_MILLISECONDS = 86_400_000
COLUMNS = ("station", "at", "power_w", "voltage", "energy_wh", "temperature", "status")
VOID_REPLY_BYTES = 13
IN_FLIGHT = 2000
SENSOR_TABLE = "bowls.devicedatatable"


def station_name(number: int) -> str:
    return f"CS-{number:06}"


def _delays_microseconds(random: np.random.Generator, count: int) -> NDArray[np.int64]:
    """A collector writes a reading about 20 ms after it was taken."""
    return random.gamma(6, 3500, count).astype(np.int64)


def _one_station(random: np.random.Generator, number: int, count: int) -> Readings:
    """It waits for about three hours and charges for an hour and a half, in turn."""
    session_count = count // 500 + 10
    lengths = 1 + random.exponential([1100, 550], (session_count, 2)).astype(int).ravel()
    session = np.resize(np.repeat(np.arange(lengths.size), lengths), count)
    is_charging = session % 2 == 1

    has_surge = random.random(count) < 1e-5
    voltage = random.normal(random.uniform(227, 233), 1.2, count) + 25 * has_surge
    amperes = random.choice([16, 32, 48, 96], lengths.size)[session]
    power = (is_charging * (amperes * voltage + random.normal(0, 5, count))).round(1) + 0.0
    at = FIRST_MILLISECOND + np.arange(count) * STEP_MILLISECONDS + number * 90
    at += random.integers(0, 50, count)
    return {
        "station": np.full(count, station_name(number).encode()),
        "at": at,
        "power_w": power,
        "voltage": voltage.round(1),
        "energy_wh": (number * 100_000 + power.cumsum() / 360).astype(np.int64),
        "temperature": (20 + random.normal(0, 0.02, count).cumsum()).round(2).astype(np.float32),
        "status": np.where(is_charging, b"Charging", b"Inactive"),
        "written": at * 1000 + _delays_microseconds(random, count),
    }


def generate(row_count: int) -> Readings:
    """By station, then by time."""
    random = np.random.default_rng(SEED)
    parts = [_one_station(random, n, row_count // STATION_COUNT) for n in range(STATION_COUNT)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def pick(readings: Readings, chosen: NDArray[Any]) -> Readings:
    return {name: values[chosen] for name, values in readings.items()}


def write(connection: Connection, text: str, columns: list[NDArray[Any]]) -> None:
    """Runs a statement for each row. Every value of a column has one length, as its frames do."""
    statement = connection.prepare(text)
    head = connection.request(statement, [None] * len(columns))[: -4 * len(columns)]
    layout = [("head", f"V{len(head)}")]
    for index, column in enumerate(columns):
        layout += [(f"length{index}", ">i4"), (f"value{index}", column.dtype.newbyteorder(">").str)]

    frames = np.zeros(len(columns[0]), layout)
    frames["head"] = head[:5] + (frames.itemsize - 9).to_bytes(4) + head[9:]
    for index, column in enumerate(columns):
        frames[f"length{index}"], frames[f"value{index}"] = column.itemsize, column

    with connection.socket.makefile("rb") as replies:
        for start in range(0, len(frames), IN_FLIGHT):
            sent = frames[start : start + IN_FLIGHT]
            connection.socket.sendall(sent.tobytes())
            answers = replies.read(len(sent) * VOID_REPLY_BYTES)
            if answers != answers[:VOID_REPLY_BYTES] * len(sent) or answers[-4:] != b"\0\0\0\1":
                raise RuntimeError(f"a write failed: {answers[:200]!r}")


def restamp_sensor_rows(server: Server) -> None:
    """Writes the `sensor` rows anew, as a collector would have.

    A burst of writes has times that are microseconds apart, which cost almost nothing to store.
    """
    names = "timestamp, user_id, device, sensor, data"
    with server.connect() as connection:
        rows = connection.rows(f"SELECT to_unix_timestamp(timestamp), {names} FROM {SENSOR_TABLE}")
        connection.run(f"TRUNCATE {SENSOR_TABLE}")
        insert = connection.prepare(f"INSERT INTO {SENSOR_TABLE} ({names}) VALUES (?, ?, ?, ?, ?)")
        delays = _delays_microseconds(np.random.default_rng(SEED), len(rows)).tolist()
        requests = (
            connection.request(insert, row[1:], timestamp=row[0] * 1000 + delay)
            for row, delay in zip(rows, delays, strict=True)
        )
        pipeline(connection, requests)
