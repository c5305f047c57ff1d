"""Results as SVG charts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from bench.suite.rig import Figures
from bench.suite.servers import OURS, SHIPPED, SYNCED, TUNED
from bench.suite.tables import MEGABYTE, number

# These stay apart for colour-blind readers too.
COLOURS = {OURS: "#0072b2", SHIPPED: "#e69f00", TUNED: "#009e73", SYNCED: "#cc79a7"}
WRITE_WORKLOADS = ("ocpp", "sensor")
SIDES = {"ocpp": "writes", "sensor": "writes", "recent": "reads", "window": "reads"}
PLAIN_NUMBERS = FuncFormatter(lambda value, _: number(value))

matplotlib.rcParams.update(
    {
        "font.size": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "grid.color": "#e4e4e4",
        "legend.frameon": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "stationdb",  # The same results then give the same file.
    }
)


@contextmanager
def chart(path: Path, rows: int, columns: int, height_inches: float) -> Iterator[list[Axes]]:
    figure = Figure(figsize=(9, height_inches), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    yield panels

    handles, labels = panels[0].get_legend_handles_labels()
    if labels:
        figure.legend(handles, labels, loc="outside lower center", ncols=len(labels))
    figure.savefig(path, metadata={"Date": None})


def throughput(results: Figures, path: Path) -> None:
    with chart(path, 2, 2, 4.2) as panels:
        for panel, (workload, side) in zip(panels, SIDES.items(), strict=True):
            names = [name for name in results if workload in results[name]]
            rates = [results[name][workload][side]["per_second"] for name in names]
            bars = panel.barh(names, rates, color=[COLOURS[name] for name in names])
            panel.bar_label(bars, [number(rate) for rate in rates], padding=4)
            panel.set(title=f"{workload}: {side} per second", xticks=[], xlim=(0, max(rates) * 1.3))
            panel.spines["bottom"].set_visible(False)
            panel.invert_yaxis()


def latency(results: Figures, path: Path) -> None:
    with chart(path, 1, 2, 3.8) as panels:
        panels[1].sharey(panels[0])
        for panel, rank in zip(panels, ("p50", "p99"), strict=True):
            for name, figures in results.items():
                if points := figures.get("curve"):
                    rates = [point["per_second"] for point in points]
                    delays = [point[f"{rank}_ms"] for point in points]
                    panel.loglog(rates, delays, marker="o", color=COLOURS[name], label=name)

            panel.set(title=f"ocpp at fixed rates: {rank} latency", ylabel="milliseconds")
            panel.set(xlabel="writes per second")
            panel.grid()
            for axis in (panel.xaxis, panel.yaxis):
                axis.set_major_formatter(PLAIN_NUMBERS)
                axis.set_minor_formatter(NullFormatter())


def over_time(results: Figures, path: Path) -> None:
    with chart(path, 1, 2, 3.6) as panels:
        for panel, workload in zip(panels, WRITE_WORKLOADS, strict=True):
            for name, figures in results.items():
                rates = figures[workload]["writes"]["per_second_by_interval"]
                step_seconds = figures[workload]["interval_ms"] / 1000
                times = [(position + 1) * step_seconds for position in range(len(rates))]
                panel.plot(times, rates, color=COLOURS[name], label=name)

            panel.set(title=f"{workload}: writes per second", xlabel="seconds")
            panel.set(xlim=(0, None), ylim=(0, panel.get_ylim()[1] * 1.05))
            panel.yaxis.set_major_formatter(PLAIN_NUMBERS)
            panel.grid(axis="y")


def servers(results: Figures, folder: Path) -> None:
    throughput(results, folder / "throughput.svg")
    latency(results, folder / "latency.svg")
    over_time(results, folder / "over-time.svg")


def expiry(results: Figures, folder: Path) -> None:
    samples = results["samples"]
    times = [sample["seconds"] for sample in samples]
    lines = {
        "flushed_bytes": ("flushed so far", "#999999"),
        "disk_bytes": ("table files on disk", COLOURS[OURS]),
    }
    with chart(folder / "expiry.svg", 1, 1, 3.4) as (panel,):
        for key, (label, colour) in lines.items():
            sizes = [sample[key] / MEGABYTE for sample in samples]
            panel.plot(times, sizes, color=colour, label=label)
        panel.set(title=f"Steady ocpp writes with a TTL of {results['ttl_seconds']} s")
        panel.set(xlabel="seconds", ylabel="MB", xlim=(0, None), ylim=(0, None))
        panel.grid(axis="y")


def column_stores(results: Figures, folder: Path) -> None:
    stores = results["stores"]
    names = [name for name in stores[OURS] if not name.startswith("bytes")]
    with chart(folder / "columns.svg", 1, 1, 4.2) as (panel,):
        for (store, figures), colour, marker in zip(
            stores.items(), COLOURS.values(), "osD", strict=False
        ):
            panel.semilogx(
                [figures[name] for name in names], names, marker, color=colour, label=store
            )
        panel.set(title="CPU time of a question, in milliseconds: further left is faster")
        panel.xaxis.set_major_formatter(PLAIN_NUMBERS)
        panel.invert_yaxis()
        panel.grid()
