"""Plays seeded rounds on stationdb and on Cassandra, and prints each difference as a text case."""

import argparse
import itertools
import os
import re
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from harness.cassandra import Cassandra, Settings
from harness.differential.episodes import make_round
from harness.differential.runner import Difference, Pair, summarise
from harness.server import PROJECT, Stationdb


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m harness.differential", description=__doc__)
    parser.add_argument("--binary", type=Path, default=PROJECT / "build/stationdb")
    parser.add_argument("--seed", type=int, default=1, help="of the first round")
    parser.add_argument("--statements", type=int, default=10_000, help="at least this many")
    parser.add_argument("--shrink", type=int, default=3, help="how many differences to shrink")
    parser.add_argument(
        "--cassandra-port", type=int, help="of a node on loopback; without it, one is started"
    )
    return parser.parse_args()


def kind_of(difference: Difference) -> str:
    """Differences between errors are of one kind if the messages start with the same words."""
    if difference.ours.error is None and difference.theirs.error is None:
        return str(difference.episode.steps[-1])
    errors = (difference.ours.error, difference.theirs.error)
    return str([re.findall(r"\b[A-Za-z]{2,}\b", str(error))[:5] for error in errors])


def play_rounds(pair: Pair, arguments: argparse.Namespace) -> int:
    """Prints the first difference of each kind, and returns how many there were in all."""
    kinds: Counter[str] = Counter()
    for seed in itertools.count(arguments.seed):
        generated = make_round(seed)
        for difference in list(pair.play(generated)):
            kinds[kind := kind_of(difference)] += 1
            if kinds[kind] == 1:
                shown = difference
                if arguments.shrink > 0:
                    shown = pair.shrink(difference)
                    arguments.shrink -= shown is not difference
                print(f"# Seed {seed}.", shown.as_case(generated.definitions), end="\n\n")

        statement_count = pair.tally["statements"]
        print(f"seed {seed}: {statement_count} statements, {kinds.total()} differ", flush=True)
        if statement_count >= arguments.statements:
            break
    return kinds.total()


def main() -> int:
    arguments = parse_arguments()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        port = arguments.cassandra_port
        if port is None:
            port = stack.enter_context(Cassandra(folder / "cassandra", Settings())).port

        server = stack.enter_context(Stationdb(arguments.binary, folder / "stationdb"))
        pair = stack.enter_context(closing(Pair(server, port, f"differential_{os.getpid()}")))
        difference_count = play_rounds(pair, arguments)

    print(*summarise(pair.tally), f"{difference_count} differences", sep="\n")
    return 1 if difference_count else 0


if __name__ == "__main__":
    sys.exit(main())
