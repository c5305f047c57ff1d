"""Plays rounds on both servers, and shrinks each difference to a small text case."""

import difflib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tests.harness.cases import Step
from tests.harness.differential.compare import Answer, are_equal, ask, cut_into_pages
from tests.harness.differential.episodes import Episode, Round
from tests.harness.differential.excuses import PAGES_OF_GROUPS, find_excuse, has_broken_pages
from tests.harness.protocol import Connection
from tests.harness.server import Stationdb, wait_until

SHRINK_ATTEMPTS = 60
SHOWN_STEPS = 12
PATIENCE_SECONDS = 600


@dataclass
class Difference:
    """The last step of the episode is the one whose answers differ."""

    episode: Episode
    ours: Answer
    theirs: Answer

    def as_case(self, definitions: list[str]) -> str:
        table = self.episode.table
        needed = [text for text in definitions if "TYPE" in text or f" {table} " in text]
        steps = list(map(str, self.episode.steps))
        if len(steps) > SHOWN_STEPS or self.ours.error or self.theirs.error:
            steps[:-1] = [f"# After {len(steps) - 1} other steps."]
        theirs, ours = (str(answer).split("\n") for answer in (self.theirs, self.ours))
        changes = difflib.unified_diff(theirs, ours, "Cassandra", "stationdb", n=1, lineterm="")
        heading = f"over protocol v{self.episode.version}."
        return "\n".join([heading, *needed, *steps, "----", *changes])


def is_definition(step: Step) -> bool:
    return step.text.startswith(("CREATE", "ALTER", "DROP"))


def has_written(step: Step, answer: Answer) -> bool:
    return not step.is_read() and answer.error is None and answer.is_applied is not False


class Pair:
    """The two servers, with one keyspace on each. Only ours is flushed, compacted and restarted."""

    def __init__(self, server: Stationdb, cassandra_port: int, keyspace: str) -> None:
        self.server = server
        self.cassandra_port = cassandra_port
        self.keyspace = keyspace
        self.tally: Counter[str] = Counter()
        self._connections: dict[tuple[int, int], Connection] = {}
        self._definitions: list[str] = []
        self._is_as_defined = False
        self._used_tables: set[str] = set()

    def close(self) -> None:
        self._run_on_both(f"DROP KEYSPACE IF EXISTS {self.keyspace}")
        self._disconnect(self.server.port)
        self._disconnect(self.cassandra_port)

    def play(self, generated: Round) -> Iterator[Difference]:
        self._definitions = generated.definitions
        self._create()
        for episode in generated.episodes:
            yield from self._play(episode, self.tally)

    def shrink(self, difference: Difference) -> Difference:
        """Leaves out ever smaller runs of the steps before the last, while it still differs."""
        steps = difference.episode.steps
        if difference.ours.error or difference.theirs.error:
            return difference  # A refusal seldom depends on the steps before it.

        alters = any(map(is_definition, steps))
        length, attempts = len(steps), SHRINK_ATTEMPTS
        while length > 0 and attempts > 0:
            start = 0
            while start < len(steps) - 1 and attempts > 0:
                fewer = [*steps[:start], *steps[start + length : -1], steps[-1]]
                attempts -= 4 if alters else 1
                if alters or not self._is_as_defined:
                    self._create()
                found = self._play(replace(difference.episode, steps=fewer), Counter())
                same = [each for each in found if each.episode.steps[-1] is steps[-1]]
                if same and (same[0].theirs.error is None) == (difference.theirs.error is None):
                    difference, steps = same[0], fewer
                else:
                    start += length
            length = min(length, len(steps)) // 2
        return difference

    def _play(self, episode: Episode, tally: Counter[str]) -> Iterator[Difference]:
        """Goes on after a difference, unless the servers may now hold different data."""
        if episode.table in self._used_tables:
            self._run_on_both(f"TRUNCATE {episode.table}")
        self._used_tables |= {episode.table} - {""}

        history: list[Step] = []
        for step in episode.steps:
            if step.text.startswith("."):
                self._act(step.text[1:])
                history.append(step)
                tally[step.text] += 1
                continue

            ours, theirs = (
                ask(self._connection(port, episode.version), step, self.keyspace)
                for port in (self.server.port, self.cassandra_port)
            )
            count(tally, step, theirs)
            self._is_as_defined &= not is_definition(step)
            excuse = "" if are_equal(ours, theirs) else self._excuse(episode, step, ours, theirs)
            if excuse is None:
                yield Difference(replace(episode, steps=[*history, step]), ours, theirs)
            elif excuse:
                tally[f"tolerated: {excuse}"] += 1

            has_other_rows = excuse is None and step.is_read() and not (ours.error or theirs.error)
            if has_other_rows or has_written(step, ours) != has_written(step, theirs):
                tally["episodes cut short"] += 1
                return
            if has_written(step, ours):
                history.append(step)

    def _excuse(self, episode: Episode, step: Step, ours: Answer, theirs: Answer) -> str | None:
        """Where Cassandra's pages of groups go wrong, its unpaged answer is the one to match."""
        page_size = int(step.modifiers.get("page", 0))
        if (
            page_size == 0
            or " GROUP BY " not in step.text
            or not has_broken_pages(theirs, page_size)
        ):
            return find_excuse(ours, theirs)

        unpaged = Step(step.text, step.modifiers | {"page": "0"})
        cassandra = self._connection(self.cassandra_port, episode.version)
        whole = cut_into_pages(ask(cassandra, unpaged, self.keyspace), page_size)
        return PAGES_OF_GROUPS if are_equal(ours, whole) else find_excuse(ours, whole)

    def _act(self, action: str) -> None:
        if action == "flush":
            self.server.flush()
        elif action == "compact":
            self.server.compact()
        else:
            self._disconnect(self.server.port)
            self.server.restart(kill=action == "kill")

    def _create(self) -> None:
        self._is_as_defined = True
        self._used_tables.clear()
        self._run_on_both(f"DROP KEYSPACE IF EXISTS {self.keyspace}")
        self._run_on_both(
            f"CREATE KEYSPACE {self.keyspace} WITH replication = {{'class': 'SimpleStrategy', "
            "'replication_factor': 1}"
        )
        self._disconnect(self.server.port)
        self._disconnect(self.cassandra_port)
        for text in self._definitions:
            self._run_on_both(text)

        # Cassandra builds an index in the background, and refuses its queries until then.
        index_count = sum(text.startswith("CREATE INDEX") for text in self._definitions)
        built = f"""SELECT * FROM system."IndexInfo" WHERE table_name = '{self.keyspace}'"""
        cassandra = self._connection(self.cassandra_port, 4)
        wait_until(lambda: len(cassandra.rows(built)) >= index_count)

    def _run_on_both(self, text: str) -> None:
        for port in (self.server.port, self.cassandra_port):
            self._connection(port, 4).run(text)

    def _connection(self, port: int, version: int) -> Connection:
        if (port, version) not in self._connections:
            connection = self._connections[port, version] = Connection(port, version=version)
            connection.socket.settimeout(PATIENCE_SECONDS)
            ask(connection, Step(f"USE {self.keyspace}"), self.keyspace)  # If it is there yet.
        return self._connections[port, version]

    def _disconnect(self, port: int) -> None:
        for key in [key for key in self._connections if key[0] == port]:
            self._connections.pop(key).close()


def count(tally: Counter[str], step: Step, answer: Answer) -> None:
    tally["statements"] += 1
    if answer.error is not None:
        return

    tally["valid"] += 1
    tally["prepared"] += "values" in step.modifiers
    if step.is_read():
        tally["reads"] += 1
        tally["reads with rows"] += answer.row_count > 0
    elif answer.is_applied is not None:
        tally["conditional"] += 1
        tally["applied"] += answer.is_applied


def summarise(tally: Counter[str]) -> list[str]:
    def share(part: str, whole: str) -> str:
        return f"{tally[part]} {part} ({tally[part] / max(tally[whole], 1):.0%} of {whole})"

    rest = (name for name in sorted(tally) if name.startswith((".", "tolerated", "episodes")))
    return [
        f"{tally['statements']} statements, {share('valid', 'statements')}",
        f"{share('prepared', 'valid')}, {share('reads', 'valid')}, {share('conditional', 'valid')}",
        f"{share('reads with rows', 'reads')}, {share('applied', 'conditional')}",
        *(f"{tally[name]} {name}" for name in rest),
    ]
