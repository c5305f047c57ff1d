"""`stationdb ocpp` from Python, and logs to feed it."""

import json
import random
import re
import subprocess
import urllib.error
import urllib.request
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self

from tests.harness.cassandra import Cassandra
from tests.harness.protocol import Result
from tests.harness.server import PATIENCE_SECONDS, PROJECT, SANITIZER_REPORT, Server, ServerError

Json = dict[str, Any]

START = datetime(2025, 3, 1, tzinfo=UTC)
RELEASED = PROJECT / "tests/history/release-0.1"

# Calls in a day's capture of a home charger. Each got a result.
METHOD_SHARES = {
    "Heartbeat": 75.8,
    "MeterValues": 18.6,
    "StatusNotification": 1.3,
    "StartTransaction": 0.5,
    "ChangeConfiguration": 3.8,
}


def moment(seconds: float) -> str:
    """That long after START, as the history prints it."""
    time = START + timedelta(seconds=seconds)
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def record(station: str, seconds: float, *frame: object) -> Json:
    return {"station": station, "time": moment(seconds), "frame": list(frame)}


def ago(seconds: float) -> float:
    """What `moment` and `record` take for that long before now, in whole seconds."""
    return int((datetime.now(UTC) - START).total_seconds()) - seconds


def command(
    station: str, seconds: float, method: str, request: Json, *answer: object
) -> list[Json]:
    """A call, and 20 ms later its result, or its error if `answer` is a code."""
    message_id = f"{method[:2]}{seconds}"
    reply = [4, message_id, *answer, "", {}] if answer and isinstance(answer[0], str) else []
    return [
        record(station, seconds, 2, message_id, method, request),
        record(station, seconds + 0.02, *(reply or [3, message_id, *(answer or [{}])])),
    ]


def status(
    station: str, seconds: float, connector: int, state: str, code: str = "NoError"
) -> list[Json]:
    """An OCPP 1.6 StatusNotification."""
    request = {"connectorId": connector, "status": state, "errorCode": code}
    return command(station, seconds, "StatusNotification", request)


def charge(
    station: str, seconds: float, number: int, connector: int = 1, first_wh: int = 1000
) -> list[Json]:
    """An OCPP 1.6 charge of ten minutes at 6 kW: a start, four readings and a stop."""
    start = {"connectorId": connector, "idTag": "CARD", "meterStart": first_wh}
    accepted = {"transactionId": number, "idTagInfo": {"status": "Accepted"}}
    log = command(station, seconds, "StartTransaction", start, accepted)
    for step in 1, 2, 3, 4:
        power = {"measurand": "Power.Active.Import", "unit": "kW", "value": "6"}
        values = [{"sampledValue": [{"value": str(first_wh + 200 * step)}, power]}]
        request = {"connectorId": connector, "transactionId": number, "meterValue": values}
        log += command(station, seconds + 120 * step, "MeterValues", request)
    stop = {"transactionId": number, "meterStop": first_wh + 1000, "reason": "EVDisconnected"}
    return log + command(station, seconds + 600, "StopTransaction", stop)


def pick(items: Iterable[Json], *names: str) -> list[tuple[Any, ...]]:
    return [tuple(item[name] for name in names) for item in items]


def json_lines(records: Iterable[Json]) -> str:
    return "".join(json.dumps(item, separators=(",", ":")) + "\n" for item in records)


def _meter_values(chance: random.Random, time: str) -> Json:
    """Eleven samples, about 1,340 bytes."""
    kinds = [("Current.Import", "A", 16), ("Voltage", "V", 230), ("Power.Active.Import", "W", 3680)]
    readings = [
        ({"measurand": "Energy.Active.Import.Register", "unit": "Wh"}, 500_000),
        *(
            ({"measurand": name, "phase": f"L{phase}", "unit": unit}, level)
            for name, unit, level in kinds
            for phase in (1, 2, 3)
        ),
        ({"measurand": "Temperature", "unit": "Celsius"}, 25),
    ]
    common = {"context": "Sample.Periodic", "format": "Raw"}
    samples = [
        {"value": f"{level * chance.uniform(0.97, 1.03):.2f}", **common, **labels}
        for labels, level in readings
    ]
    values = [{"timestamp": time, "sampledValue": samples}]
    return {"connectorId": 1, "transactionId": chance.randrange(10**8), "meterValue": values}


def _payloads(method: str, chance: random.Random, time: str) -> tuple[Json, Json]:
    accepted = {"status": "Accepted"}
    match method:
        case "Heartbeat":
            return {}, {"currentTime": time, **accepted}
        case "MeterValues":
            return _meter_values(chance, time), accepted
        case "StatusNotification":
            return {"connectorId": 1, "errorCode": "NoError", "status": "Charging"}, accepted
        case "StartTransaction":
            request = {"connectorId": 1, "idTag": "04A1B2C3", "meterStart": 0, "timestamp": time}
            return request, {"transactionId": chance.randrange(10**8), "idTagInfo": accepted}
    return {"key": "HeartbeatInterval", "value": "60"}, accepted


def fleet_log(
    call_count: int, stations: Sequence[str], step_seconds: float = 60, seed: int = 1
) -> Iterator[Json]:
    """Each station makes a call a step. A quarter count their ids; 1 in 40 gets no result."""
    chance = random.Random(seed)
    methods = chance.choices(list(METHOD_SHARES), list(METHOD_SHARES.values()), k=call_count)
    for number, method in enumerate(methods):
        turn, place = divmod(number, len(stations))
        seconds = number * step_seconds / len(stations)
        message_id = str(100 + turn) if place % 4 == 0 else f"{chance.getrandbits(128):032x}"

        request, response = _payloads(method, chance, moment(seconds))
        yield record(stations[place], seconds, 2, message_id, method, request)
        if chance.randrange(40):
            yield record(stations[place], seconds + 0.02, 3, message_id, response)


@dataclass(frozen=True)
class Web:
    url: str

    def get(
        self, path: str, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> tuple[int, str]:
        request = urllib.request.Request(self.url + path, body, headers or {})
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = opener.open(request, timeout=PATIENCE_SECONDS)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.read().decode()

    def ask(
        self, path: str, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> tuple[int, Json]:
        code, text = self.get(path, body, headers)
        return code, json.loads(text)


@dataclass(frozen=True)
class History:
    binary: Path
    server: Server
    consistency: str = "LOCAL_QUORUM"
    keyspace: str = "ocpp"

    def within(self, keyspace: str) -> Self:
        return replace(self, keyspace=keyspace)

    def command(self, action: str, *arguments: object) -> list[str]:
        where = ["--host", self.server.host, "--port", self.server.port]
        how = ["--keyspace", self.keyspace, "--consistency", self.consistency]
        return [*map(str, [self.binary, "ocpp", action, *where, *how, *arguments])]

    def run(
        self, action: str, *arguments: object, text: str | bytes = "", status: int = 0
    ) -> subprocess.CompletedProcess[str]:
        data = text.encode() if isinstance(text, str) else text
        command = self.command(action, *arguments)
        done = subprocess.run(command, input=data, capture_output=True, check=False)
        errors = done.stderr.decode()
        if done.returncode != status or SANITIZER_REPORT.search(errors):
            raise ServerError(f"{action} ended with status {done.returncode}:\n{errors[-8000:]}")
        return subprocess.CompletedProcess(command, status, done.stdout.decode(), errors)

    def load(self, records: Iterable[Json]) -> subprocess.CompletedProcess[str]:
        return self.run("import", "-", text=json_lines(records))

    def ask(self, action: str, *arguments: object) -> Json:
        answer: Json = json.loads(self.run(action, "--json", *arguments).stdout)
        return answer

    def page(self, station: str, *flags: object) -> Json:
        """Up to 80 days after START, unless the flags say otherwise."""
        return self.ask("history", station, "--to", moment(80 * 86400), *flags)

    def charges(self, station: str, *flags: object) -> list[Json]:
        """Of the same days."""
        answer = self.ask("transactions", station, "--to", moment(80 * 86400), *flags)
        return list(answer["transactions"])

    def station(self, name: str) -> Json:
        stations: list[Json] = self.ask("stations", "--name", name)["stations"]
        return next(station for station in stations if station["station"] == name)

    def pages(self, station: str, *flags: object) -> Iterator[Json]:
        page = self.page(station, *flags)
        yield page
        while page["next_cursor"]:
            page = self.page(station, *flags, "--cursor", page["next_cursor"])
            yield page

    def commands(self, station: str, *flags: object) -> list[Json]:
        pages = self.pages(station, "--limit", 1000, *flags)
        return [command for page in pages for command in page["commands"]]

    def query(self, statement: str, *values: object) -> Result:
        with self.server.connect() as connection:
            text = statement.replace("$KS", self.keyspace)
            return connection.run(text, values, consistency=self.consistency)

    def restore_release(self) -> None:
        """Makes the keyspace, with the tables and rows that release 0.1 stored."""
        replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
        self.query(f"CREATE KEYSPACE $KS WITH replication = {replication}")
        for statement in (RELEASED / "tables.cql").read_text().split(";\n")[:-1]:
            self.query(statement)
            if "CREATE" in statement and isinstance(self.server, Cassandra):
                self.server.await_schema()

    @contextmanager
    def serve(self, *flags: object) -> Iterator[Web]:
        """It must stop cleanly."""
        command = self.command("serve", "--web-port", 0, *flags)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout is not None
                if not (url := re.search(r"http://\S+", process.stdout.readline())):
                    raise ServerError("ocpp serve did not start")
                yield Web(url[0])
            finally:
                process.terminate()
        if process.returncode != 0:
            raise ServerError(f"ocpp serve ended with status {process.returncode}")
