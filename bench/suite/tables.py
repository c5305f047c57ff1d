"""Results as Markdown. Each section gives the text for some named regions of the page."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import mean

from bench.suite.rig import Figures
from bench.suite.servers import OURS

MEGABYTE = 2**20
ABSENT = ""


def number(value: float) -> str:
    """Three significant digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def megabytes(size_bytes: float) -> str:
    return number(size_bytes / MEGABYTE)


def span(values: Sequence[float]) -> str:
    return f"{number(min(values))} to {number(max(values))}" if values else ABSENT


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---"] + ["---:"] * (len(heading) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


@dataclass(frozen=True)
class Measure:
    name: str
    read: Callable[[Figures], float]
    is_more_better: bool = False
    has_lead: bool = True  # Not where a peer's figure only reflects how it was set up.

    def values(self, contenders: Figures) -> dict[str, float]:
        values = {}
        for contender, figures in contenders.items():
            try:
                values[contender] = self.read(figures)
            except KeyError:
                continue  # This one was not put through that step.
        return values

    def lead(self, contenders: Figures) -> tuple[float, str]:
        """How many times better stationdb is than the best of the others, and who that is."""
        others = self.values(contenders)
        ours = others.pop(OURS)
        best = (max if self.is_more_better else min)(others, key=lambda name: others[name])
        return (ours / others[best] if self.is_more_better else others[best] / ours), best


def load_measures(label: str, key: str, side: str) -> Iterator[Measure]:
    yield Measure(f"{label} {side}/s", lambda f: f[key][side]["per_second"], is_more_better=True)
    yield Measure(f"{label} p99, ms", lambda f: f[key][side]["p99_ms"])
    yield Measure(f"{label} p99.9, ms", lambda f: f[key][side]["p999_ms"])


SERVER_MEASURES = (
    *load_measures("`ocpp`", "ocpp", "writes"),
    *load_measures("`sensor`", "sensor", "writes"),
    Measure("one at a time, writes/s", lambda f: f["single"]["writes"]["per_second"], True),
    *load_measures("`recent`", "recent", "reads"),
    *load_measures("`window`", "window", "reads"),
    Measure("`ocpp` on disk, bytes per write", lambda f: f["ocpp_bytes_per_write"]),
    Measure("`sensor` on disk, bytes per write", lambda f: f["sensor_bytes_per_write"]),
    Measure("idle memory, MB", lambda f: f["idle_bytes"] / MEGABYTE, has_lead=False),
    Measure("peak memory, MB", lambda f: f["peak_bytes"] / MEGABYTE, has_lead=False),
    Measure("start to first answer, ms", lambda f: f["restart_ms"]),
    Measure("create and drop a table, ms", lambda f: f["create_drop_ms"]),
    Measure("insert and truncate, ms", lambda f: f["insert_truncate_ms"]),
)


def store_measures(workload: str) -> Iterator[Measure]:
    def average(read: Callable[[Figures], float]) -> Callable[[Figures], float]:
        return lambda figures: mean(map(read, figures[workload]))

    label = f"in-process `{workload}`"
    yield Measure(f"{label} writes/s", average(lambda run: run["writes"]["per_second"]), True)
    yield Measure(f"{label} p99, ms", average(lambda run: run["writes"]["p99_ms"]))
    yield Measure(
        f"{label} on disk, bytes per write",
        average(lambda run: run["stored_bytes"] / run["writes"]["count"]),
    )
    yield Measure(f"{label} final compaction, s", average(lambda run: run["settle_seconds"]))


STORE_MEASURES = (*store_measures("ocpp"), *store_measures("sensor"))


def comparison(measures: Iterable[Measure], contenders: Figures) -> str:
    rows = []
    for measure in measures:
        values = measure.values(contenders)
        cells = [number(values[name]) if name in values else ABSENT for name in contenders]
        lead = f"{number(measure.lead(contenders)[0])}x" if measure.has_lead else ABSENT
        rows.append([measure.name, *cells, lead])
    return table(["", *contenders, "lead over the best"], rows)


def losses(measures: Iterable[Measure], contenders: Figures) -> str:
    lines = []
    for measure in measures:
        lead, best = measure.lead(contenders)
        values = measure.values(contenders)
        if lead < 1:
            ours, theirs = number(values[OURS]), number(values[best])
            lines.append(f"- {measure.name}: {ours}, against {theirs} ({best}).")
    others = " or ".join(name for name in contenders if name != OURS and "," not in name)
    return "\n".join(lines) or f"- No measure of this run was behind {others}."


def spread(results: Figures) -> str:
    rows = []
    for name, figures in results.items():
        for workload in ("ocpp", "sensor", "recent", "window"):
            if (load := figures.get(workload)) is None:
                continue
            side = load.get("writes") or load["reads"]
            rows.append(
                [
                    f"{name}: `{workload}`",
                    ", ".join(map(number, figures["warm_up"].get(workload, []))),
                    span(side["per_second_by_interval"]),
                    number(load["server_cpu_seconds"] * 1e6 / side["count"]),
                    number(load["own_cpu_us_each"]),
                    number(load["rows_read"] / side["count"]) if "reads" in load else ABSENT,
                ]
            )
    heading = ["warm-up bursts, per s", "slowest to fastest interval, per s"]
    return table(["", *heading, "server CPU, µs", "driver CPU, µs", "rows per read"], rows)


def servers(results: Figures) -> dict[str, str]:
    return {
        "servers": comparison(SERVER_MEASURES, results),
        "servers-spread": spread(results),
        "servers-losses": losses(SERVER_MEASURES, results),
    }


def stores(results: Figures) -> dict[str, str]:
    spans = [
        f"{name} `{workload}` {span([run['writes']['per_second'] for run in runs])}"
        for name, figures in results.items()
        for workload, runs in figures.items()
    ]
    return {
        "stores": f"{comparison(STORE_MEASURES, results)}\n\nWrites/s by run: {'; '.join(spans)}.",
        "stores-losses": losses(STORE_MEASURES, results),
    }


def numbers(side: Figures, *names: str) -> list[str]:
    return [number(side[name]) for name in names]


def growth(results: Figures) -> dict[str, str]:
    shapes = [
        [
            name,
            *numbers(shape["writes"], "count", "per_second", "p99_ms", "max_ms"),
            megabytes(shape["peak_bytes"]),
            megabytes(shape["stored_bytes"]),
            number(shape["restart_ms"]),
        ]
        for name, shape in results["shapes"].items()
    ]
    shape_heading = ["writes", "writes/s", "p99, ms", "slowest, ms", "peak memory, MB"]
    places = [
        [place, *numbers(reads, "per_second", "p99_ms")]
        for place, reads in results["reads_by_place"].items()
    ]
    contended = [
        [
            f"`{name}`",
            *numbers(figures["idle"], "p50_ms", "p99_ms"),
            *numbers(figures["loaded"], "p50_ms", "p99_ms"),
            number(figures["writes"]["per_second"]),
        ]
        for name, figures in results["reads_during_writes"].items()
    ]
    latencies = [f"{state} {rank}, ms" for state in ("idle", "loaded") for rank in ("p50", "p99")]
    return {
        "growth": table(["", *shape_heading, "stored, MB", "restart, ms"], shapes),
        "growth-places": table(["tenth of the partition", "reads/s", "p99, ms"], places),
        "growth-reads": table(["", *latencies, "writes/s meanwhile"], contended),
    }


def expiry(results: Figures) -> dict[str, str]:
    last = results["samples"][-1]
    written_bytes = last["flushed_bytes"] + last["compacted_bytes"]
    row = [
        number(results["writes"]["per_second"]),
        str(results["ttl_seconds"]),
        megabytes(last["flushed_bytes"]),
        megabytes(last["compacted_bytes"]),
        number(written_bytes / last["flushed_bytes"]) if last["flushed_bytes"] else ABSENT,
        megabytes(max(sample["disk_bytes"] for sample in results["samples"])),
    ]
    heading = [
        "writes/s",
        "TTL, s",
        "flushed, MB",
        "compacted, MB",
        "bytes written per byte flushed",
    ]
    return {"expiry": table([*heading, "most on disk, MB"], [row])}


def machines(sections: Figures) -> str:
    """Sections may come from different runs, so each says where and when it was measured."""
    groups: dict[str, list[str]] = {}
    for name, section in sections.items():
        groups.setdefault(section["machine"], []).append(f"`{name}`")
    return "\n".join(f"- {', '.join(names)}: {machine}." for machine, names in groups.items())
