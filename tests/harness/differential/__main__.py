"""Plays seeded rounds on stationdb and on Cassandra, and prints each difference as a text case."""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from tests.harness.cases import Runner
from tests.harness.cassandra import Cassandra, Settings
from tests.harness.differential.episodes import make_rounds
from tests.harness.differential.excuses import find_overused
from tests.harness.differential.runner import Pair, summarise
from tests.harness.server import PROJECT, Stationdb


@dataclass
class Outcome:
    """Of one seed."""

    tally: Counter[str]
    cases: list[str] = field(default_factory=list)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tests.harness.differential", description=__doc__)
    parser.add_argument("--binary", type=Path, default=PROJECT / "build/stationdb")
    parser.add_argument("--seed", type=int, default=1, help="the first")
    parser.add_argument("--seeds", type=int, default=4, help="how many to play")
    parser.add_argument("--episodes", type=int, default=6, help="of 250 statements, for each seed")
    parser.add_argument("--jobs", type=int, default=2, help="seeds to play at once")
    parser.add_argument("--shrink", type=int, default=1, help="differences to shrink for each seed")
    parser.add_argument(
        "--cases", nargs="+", type=Path, default=[], help="text cases to check on Cassandra first"
    )
    parser.add_argument(
        "--cassandra-port", type=int, help="of a node on loopback; without it, one is started"
    )
    return parser.parse_args()


def play_seed(arguments: argparse.Namespace, seed: int) -> Outcome:
    keyspace = f"differential_{os.getpid()}_{seed}"
    with (
        tempfile.TemporaryDirectory() as folder,
        Stationdb(arguments.binary, Path(folder)) as server,
        closing(Pair(server, arguments.cassandra_port, keyspace)) as pair,
    ):
        outcome = Outcome(pair.tally)
        shrinks_left = arguments.shrink
        for generated in make_rounds(seed, arguments.episodes):
            for difference in list(pair.play(generated)):
                shown = pair.shrink(difference) if shrinks_left > 0 else difference
                shrinks_left -= shown is not difference
                outcome.cases.append(f"# Seed {seed}, {shown.as_case(generated.definitions)}")
    return outcome


def play_seeds(arguments: argparse.Namespace) -> list[bool]:
    """Whether each seed went without a difference, and last whether the excuses were few."""
    seeds = range(arguments.seed, arguments.seed + arguments.seeds)
    tally: Counter[str] = Counter()
    verdicts = []
    with ProcessPoolExecutor(arguments.jobs) as pool:
        futures = {pool.submit(play_seed, arguments, seed): seed for seed in seeds}
        for future in as_completed(futures):
            seed, outcome = futures[future], future.result()
            tally += outcome.tally
            verdicts.append(not outcome.cases)
            progress = f"seed {seed}: {len(outcome.cases)} differ, {tally['statements']} statements"
            print(*outcome.cases, f"{progress} so far", sep="\n\n", flush=True)

    overused = find_overused(tally)
    print(*summarise(tally), *overused, sep="\n")
    return [*verdicts, not overused]


def check_case(path: Path, cassandra_port: int) -> bool:
    runner = Runner(path, cassandra_port)
    with runner.connection:
        runner.run()
        runner.drop_keyspaces()
    print(*runner.mismatches, f"{path}: {len(runner.mismatches)} differ", sep="\n\n", flush=True)
    return not runner.mismatches


def main() -> int:
    arguments = parse_arguments()
    start = time.monotonic()
    with ExitStack() as stack:
        if arguments.cassandra_port is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            settings = Settings(is_short_lived=arguments.seeds < 10, is_disposable=True)
            arguments.cassandra_port = stack.enter_context(Cassandra(folder, settings)).port

        verdicts = [check_case(path, arguments.cassandra_port) for path in arguments.cases]
        verdicts += play_seeds(arguments)

    passed, failed = verdicts.count(True), verdicts.count(False)
    print(f"=== {passed} passed, {failed} failed in {time.monotonic() - start:.0f}s ===")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
