"""Random histories, followed while either side is killed. Each restored moment equals the model.

BACKUP_SEEDS=N plays that many seeds. A seed fixes the steps and the delays of the kills, but not
what each process is doing when one strikes.
"""

import copy
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Timer

import pytest

from tests.drivers.port_mapping import PortMapping
from tests.harness.backup import KEYSPACE, Backup, Follower
from tests.harness.protocol import CqlError

ROUND_COUNT = 5
ROUND_SECONDS = (0.3, 2.0)
RESTORED_COUNT = 10
PROMISED_SECONDS = 5


def choose_step(generator, model):
    """A statement that may be repeated, and the model after it: {table: (columns, {key: row})}."""
    model = copy.deepcopy(model)
    name = f"k.t{generator.randrange(3)}"
    if name not in model:
        model[name] = (["v"], {})
        columns = "p int, c int, v text, PRIMARY KEY (p, c)"
        return f"CREATE TABLE IF NOT EXISTS {name} ({columns}) WITH gc_grace_seconds = 0", model

    columns, rows = model[name]
    p, c = generator.randrange(4), generator.randrange(8)
    weights = {"insert": 50, "expiring": 8, "batch": 8, "delete": 10, "flush": 4, "compact": 2}
    weights |= {"alter": 2, "truncate": 1, "drop": 1}
    [kind] = generator.choices(list(weights), list(weights.values()))

    def insert(key, ttl):
        values = {
            column: generator.randbytes(generator.choice([4, 900])).hex() for column in columns
        }
        rows[key] = values
        if ttl == 1:
            del rows[key]  # No restored folder is read that soon.
        texts = ", ".join(f"'{value}'" for value in values.values())
        names = ", ".join(columns)
        head = f"INSERT INTO {name} (p, c, {names})"
        return f"{head} VALUES ({key[0]}, {key[1]}, {texts}) USING TTL {ttl}"

    if kind in ("insert", "expiring"):
        return insert((p, c), 1 if kind == "expiring" else generator.choice([0, 9000])), model
    if kind == "batch":
        return f"BEGIN BATCH {' '.join(insert((p, c + n), 0) for n in range(5))} APPLY BATCH", model
    if kind == "delete":
        model[name] = (columns, {key: rows[key] for key in rows if key[0] != p or key[1] < c})
        return f"DELETE FROM {name} WHERE p = {p}{f' AND c >= {c}' if c > 0 else ''}", model
    if kind == "alter" and "w" not in columns:
        model[name] = (["v", "w"], {key: row | {"w": None} for key, row in rows.items()})
        return f"ALTER TABLE {name} ADD IF NOT EXISTS w text", model
    if kind == "alter":
        model[name] = (["v"], {key: {"v": row["v"]} for key, row in rows.items()})
        return f"ALTER TABLE {name} DROP IF EXISTS w", model
    if kind == "truncate":
        rows.clear()
        return f"TRUNCATE {name}", model
    if kind == "drop":
        del model[name]
        return f"DROP TABLE IF EXISTS {name}", model
    return f"STATIONDB {kind}", model


def read_model(stopped_server):
    model = {}
    with stopped_server as server, server.connect() as connection:
        query = "SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'k'"
        for (table,) in connection.rows(query):
            result = connection.run(f"SELECT * FROM k.{table}")
            rows = {(record.pop("p"), record.pop("c")): record for record in result.records}
            model[f"k.{table}"] = ([column.name for column in result.columns[2:]], rows)
    return model


class Player:
    """Notes the model at a time after each answer, when no statement is in doubt."""

    def __init__(self, seed, server):
        self.generator = random.Random(seed)
        self.server = server
        self.moments = []
        self.step = choose_step(self.generator, {})

    def play(self, seconds):
        deadline = time.monotonic() + seconds
        with self.server.connect() as connection:
            while time.monotonic() < deadline:
                statement, model = self.step
                connection.run(statement)
                self.moments.append((time.time(), model))
                self.step = choose_step(self.generator, model)
                time.sleep(self.generator.choice([0, 0, 0.01]))

    def play_until_ended(self, seconds, kill):
        timer = Timer(seconds, self.server.process.kill if kill else self.server.process.terminate)
        timer.start()
        with pytest.raises((OSError, CqlError)):
            self.play(seconds + 60)
        assert timer.finished.wait(1), "a statement failed before the server was ended"
        self.server.process.wait()
        (self.server.kill if kill else self.server.stop)()


def kill_again_and_again(follower, generator, must_stop):
    while not must_stop.wait(generator.uniform(0.02, 1.5)):
        follower.kill()
        follower.start()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("BACKUP_SEEDS", "2"))))
def test_every_restored_moment_equals_the_model(binary, stationdb, start_server, tmp_path, seed):
    server = start_server("--memory", "16M")
    server.run(KEYSPACE)
    backup = Backup(binary, tmp_path / "backup")
    player, generator, must_stop = Player(seed, server), random.Random(seed), Event()

    # With this --keep, a new generation is due every three seconds.
    with (
        PortMapping("127.0.0.1", (server.host, server.port)) as network,
        Follower(backup, network.server_address[1], "--keep", "21s") as follower,
        ThreadPoolExecutor() as pool,
    ):
        killer = pool.submit(kill_again_and_again, follower, random.Random(-seed), must_stop)
        try:
            for _ in range(ROUND_COUNT):
                player.play_until_ended(generator.uniform(*ROUND_SECONDS), generator.random() < 0.7)
                server.start()
                network.inside = (server.host, server.port)
        finally:
            must_stop.set()
        killer.result()

        player.play(1)
        time.sleep(PROMISED_SECONDS)
        server.kill()
        follower.kill()

    assert read_model(backup.restore()) == player.moments[-1][1]
    stationdb("check", "--data", backup.path)

    spans = backup.spans()
    held, lacking = [], []
    for moment in player.moments:
        if any(span.start + 0.001 <= moment[0] <= span.end for span in spans):
            held.append(moment)
        elif not any(span.start <= moment[0] <= span.end + 0.001 for span in spans):
            lacking.append(moment)
    print(f"{len(held)} of {len(player.moments)} moments are held:\n{backup.listing()}")

    assert {span.history for span in spans} == {1}
    assert "gap" not in backup.listing()
    assert len(held) >= RESTORED_COUNT
    for moment, model in generator.sample(held, RESTORED_COUNT):
        assert read_model(backup.restore("--at", moment)) == model, moment
    for moment, _ in generator.sample(lacking, min(len(lacking), 3)):
        assert "does not hold" in backup.refusal("--at", moment)
