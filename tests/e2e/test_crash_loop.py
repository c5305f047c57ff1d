"""kill -9 at random moments, under concurrent batches, counters, conditions, DDL and merges.

Each actor takes numbered steps, one at a time, and knows what it must see after each. After a kill
it must see the last step that was acknowledged, or the whole of the next. KILL_ROUNDS sets how
long this goes on, and `make races` runs it under ThreadSanitizer.
"""

import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.harness.protocol import CqlError
from tests.harness.server import wait_until

ROUND_COUNT = int(os.environ.get("KILL_ROUNDS", "6"))
LEAST_STEPS = 3  # Of each actor in each round.
SCHEMA = (
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
    "CREATE TABLE k.a (p int, c int, v blob, PRIMARY KEY (p, c)) WITH gc_grace_seconds = 0",
    "CREATE TABLE k.b (p int, c int, v blob, PRIMARY KEY (p, c))",
    "CREATE TABLE k.brief (p int PRIMARY KEY, v blob) WITH default_time_to_live = 1",
    "CREATE TABLE k.counts (p int PRIMARY KEY, n counter)",
    "CREATE TABLE k.turns (p int PRIMARY KEY, n int)",
    "INSERT INTO k.turns (p, n) VALUES (0, 0)",
)


def payload(number):
    return random.Random(number).randbytes(1 + number * 997 % 8000)


class Actor:
    done = 0

    def observe(self, connection):
        return None

    def expect(self, step):
        return None

    def act_until_cut_off(self, connection):
        with connection, suppress(ConnectionError):
            while True:
                self.take(connection, self.done + 1)
                self.done += 1
                if self.done % 5 == 0:
                    assert self.observe(connection) == self.expect(self.done)

    def check_after_kill(self, connection):
        seen = self.observe(connection)
        if seen != self.expect(self.done):
            self.done += 1
            assert seen == self.expect(self.done), type(self).__name__


class Batcher(Actor):
    """Keeps its latest rows in two tables, and deletes by row in one and by range in the other."""

    KEPT = 30

    def __init__(self, partition):
        self.partition = partition

    def take(self, connection, step):
        row, old = (self.partition, step, payload(step)), (self.partition, step - self.KEPT)
        connection.run(
            "BEGIN BATCH INSERT INTO k.a (p, c, v) VALUES (?, ?, ?)"
            " INSERT INTO k.b (p, c, v) VALUES (?, ?, ?) DELETE FROM k.a WHERE p = ? AND c = ?"
            " DELETE FROM k.b WHERE p = ? AND c <= ? APPLY BATCH",
            (*row, *row, *old, *old),
        )

    def observe(self, connection):
        return [connection.rows(f"SELECT c, v FROM k.{t} WHERE p = {self.partition}") for t in "ab"]

    def expect(self, step):
        return 2 * [[(c, payload(c)) for c in range(max(1, step - self.KEPT + 1), step + 1)]]


class Counter(Actor):
    def take(self, connection, step):
        connection.run("UPDATE k.counts SET n = n + 1 WHERE p = 0")

    def observe(self, connection):
        return connection.rows("SELECT n FROM k.counts")

    def expect(self, step):
        return [(step,)] if step else []


class Conditional(Actor):
    def take(self, connection, step):
        update = f"UPDATE k.turns SET n = {step} WHERE p = 0 IF n = {step - 1}"
        assert connection.rows(update) == [(True,)]

    def observe(self, connection):
        return connection.rows("SELECT n FROM k.turns")

    def expect(self, step):
        return [(step,)]


class Definer(Actor):
    CYCLE = (
        ("DROP TABLE k.passing", None),
        ("CREATE TABLE k.passing (p int PRIMARY KEY)", []),
        ("INSERT INTO k.passing (p) VALUES (1)", [(1,)]),
        ("ALTER TABLE k.passing ADD v int", [(1, None)]),
        ("TRUNCATE k.passing", []),
        ("INSERT INTO k.passing (p, v) VALUES (2, 3)", [(2, 3)]),
    )

    def take(self, connection, step):
        connection.run(self.CYCLE[step % len(self.CYCLE)][0])

    def observe(self, connection):
        try:
            return connection.rows("SELECT * FROM k.passing")
        except CqlError as error:
            if "does not exist" not in error.message:
                raise
            return None

    def expect(self, step):
        return self.CYCLE[step % len(self.CYCLE)][1]


class Expirer(Actor):
    """Only keeps files expiring and scans running beside the others."""

    def take(self, connection, step):
        connection.run("INSERT INTO k.brief (p, v) VALUES (?, ?)", (step, payload(step)))
        connection.run("SELECT count(*) FROM k.brief")


class Maintainer(Actor):
    def take(self, connection, step):
        connection.run("STATIONDB FLUSH" if step % 4 else "STATIONDB COMPACT")


def kill_under_load(server, actors, seconds):
    goals = {actor: actor.done + LEAST_STEPS for actor in actors}
    with ThreadPoolExecutor(len(actors)) as pool:
        try:
            runs = [pool.submit(actor.act_until_cut_off, server.connect()) for actor in actors]
            wait_until(
                lambda: all(a.done >= goals[a] for a in actors) or any(run.done() for run in runs)
            )
            time.sleep(seconds)
        finally:
            server.kill()
        for run in runs:
            run.result()
    assert all(actor.done >= goal for actor, goal in goals.items())


def kill_while_starting(server, seconds):
    command = [server.binary, "serve", "--data", server.data, "--port", "0", *server.flags]
    with server.log.open("ab") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        time.sleep(seconds)
        process.kill()


@pytest.mark.slow
@pytest.mark.timeout(60 * ROUND_COUNT)
def test_each_kill_leaves_the_last_acknowledged_step_or_the_next(start_server, stationdb, io):
    server = start_server("--io", io, "--memory", "16M")
    server.run(*SCHEMA)
    actors = [*map(Batcher, range(3)), Counter(), Conditional(), Definer(), Expirer(), Maintainer()]
    chance = random.Random(1)

    for _ in range(ROUND_COUNT):
        kill_under_load(server, actors, chance.uniform(0, 1.5))
        kill_while_starting(server, chance.uniform(0, 0.02))
        stationdb("check", "--data", server.data)

        server.start()
        with server.connect() as connection:
            for actor in actors:
                actor.check_after_kill(connection)
    print(f"{sum(actor.done for actor in actors)} steps in {ROUND_COUNT} rounds")
