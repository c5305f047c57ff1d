"""Measures, then writes the tables and charts of docs/performance.md.

The sections that are not run keep their earlier results.
"""

import argparse
import json
import os
import platform
import re
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.suite import (
    charts,
    column_stores,
    controls,
    expiry,
    growth,
    history,
    servers,
    stores,
    strain,
    tables,
)
from bench.suite.rig import Figures, Rig, say
from tests.harness.server import PROJECT

PAGE = PROJECT / "docs/performance.md"
REGION = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


@dataclass(frozen=True)
class Section:
    run: Callable[[Rig], Figures]
    tabulate: Callable[[Figures], dict[str, str]]
    draw: Callable[[Figures, Path], None] | None = None


SECTIONS = {
    "servers": Section(servers.run, tables.servers, charts.servers),
    "stores": Section(stores.run, tables.stores),
    "columns": Section(column_stores.run, column_stores.tabulate, charts.column_stores),
    "growth": Section(growth.run, tables.growth),
    "strain": Section(strain.run, strain.tabulate),
    "expiry": Section(expiry.run, tables.expiry, charts.expiry),
    "controls": Section(controls.run, controls.tabulate),
    "history": Section(history.run, history.tabulate),
}


def describe_machine(rig: Rig) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    filesystem = subprocess.check_output(["df", "--output=fstype", rig.build], text=True).split()[1]
    with rig.stationdb() as server, server.connect() as connection:
        ((back_end,),) = connection.rows("SELECT io_backend FROM system_views.stationdb_server")

    parts = [
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}",
        f"{memory_bytes / 2**30:.0f} GB of memory",
        f"Linux {platform.release().partition('-')[0]}",
        filesystem,
        back_end,
        time.strftime("%Y-%m-%d"),
    ]
    return ", ".join(parts)


def write_page(sections: Figures, page: Path, folder: Path) -> None:
    regions = {"machine": tables.machines(sections)}
    for name, stored in sections.items():
        section = SECTIONS[name]
        regions |= section.tabulate(stored["results"])
        if section.draw is not None:
            section.draw(stored["results"], folder)

    def fill(match: re.Match[str]) -> str:
        text = regions.pop(match[2], "Not measured yet: run `make bench`.")
        return f"{match[1]}{text}\n{match[3]}"

    page.write_text(REGION.sub(fill, PAGE.read_text()))
    if regions:
        raise ValueError(f"{PAGE} has no place for: {', '.join(regions)}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=...", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--build", type=Path, default=PROJECT / "build", help=argparse.SUPPRESS)
    parser.add_argument(
        "--quick", action="store_true", help="a token run, whose page goes to the build folder"
    )
    parser.add_argument(
        "--tuned", action="store_true", help="add a tuned Cassandra: 4 minutes more"
    )
    parser.add_argument("--redraw", action="store_true", help="only write the page again")

    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"the sections are {', '.join(SECTIONS)}, not {', '.join(unknown)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    rig = Rig(arguments.build.resolve(), arguments.quick, arguments.tuned)
    page = rig.build / "quick" / PAGE.name if rig.is_quick else PAGE
    folder = page.with_suffix("")
    folder.mkdir(parents=True, exist_ok=True)

    for name in [] if arguments.redraw else arguments.sections or SECTIONS:
        say(name, depth=0)
        stored = {"machine": describe_machine(rig), "results": SECTIONS[name].run(rig)}
        (folder / f"{name}.json").write_text(json.dumps(stored) + "\n")

    paths = [folder / f"{name}.json" for name in SECTIONS]
    write_page({p.stem: json.loads(p.read_text()) for p in paths if p.exists()}, page, folder)
    say(f"wrote {page}", depth=0)


if __name__ == "__main__":
    main()
