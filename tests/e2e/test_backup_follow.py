"""stationdb backup --follow, and restores of the moments that its log holds."""

import random
import re
import shutil
import time

import pytest

from tests.drivers.port_mapping import PortMapping
from tests.harness.backup import KEYSPACE, Backup, Follower, flip
from tests.harness.server import ServerError, Stationdb, wait_until


@pytest.fixture
def source(start_server):
    server = start_server("--http-port", "0", "--test-controls")
    server.run(KEYSPACE, "CREATE TABLE k.t (n int PRIMARY KEY, v blob)")
    return server


@pytest.fixture
def backup(binary, tmp_path):
    return Backup(binary, tmp_path / "backup/data")


@pytest.fixture
def network(source):
    with PortMapping("127.0.0.1", (source.host, source.port)) as mapping:
        yield mapping


@pytest.fixture
def follower(source, backup, network):
    """It has its first generation, in which the row 0 is only in the log."""
    insert(source, 0)
    backup.path.parent.mkdir()
    with Follower(backup, network.server_address[1], "--timeout", "1") as follower:
        backup.await_present()
        yield follower


def insert(server, number, options=""):
    server.run(f"INSERT INTO k.t (n) VALUES ({number}) {options}")
    return time.time()


def numbers(stopped_server):
    with stopped_server as server, server.connect() as connection:
        return sorted(number for (number,) in connection.rows("SELECT n FROM k.t"))


def metric(server, name):
    return int(re.search(f"^stationdb_{name} (.*)", server.get("/metrics")[1], re.M)[1])


def restart(server, network, kill=False):
    server.restart(kill)
    network.inside = (server.host, server.port)


def test_every_moment_comes_back_and_nothing_is_flushed(stationdb, source, backup, follower):
    inserted = insert(source, 1)
    source.run("TRUNCATE k.t")
    truncated = time.time()
    insert(source, 2, "USING TTL 5000")
    backup.await_present()
    assert list((source.data / "tables").iterdir()) == []
    assert metric(source, "backup_followers") == 1
    assert metric(source, "backup_timestamp_seconds") > inserted - 60

    assert numbers(backup.restore("--at", inserted)) == [0, 1]
    assert numbers(backup.restore("--at", truncated)) == []
    assert "its latest moment is" in backup.refusal("--at", time.time() + 60)
    assert "Nothing is damaged" in stationdb("check", "--data", backup.path).stdout

    # Without the log, a generation's own folder is not one moment.
    part = Stationdb(backup.binary, backup.path.parent / "part")
    shutil.copytree(backup.path / "generations/0000000001", part.data)
    with pytest.raises(ServerError, match="lacks the writes"):
        part.start()

    insert(source, 3)
    follower.stop()
    assert numbers(Stationdb(backup.binary, backup.path.parent)) == [2, 3]
    assert numbers(backup.restore("--at", inserted)) == [0, 1]


@pytest.mark.slow
@pytest.mark.usefixtures("follower")
def test_one_tables_deleted_rows_come_back_into_the_live_server(stationdb, source, backup):
    before = insert(source, 1)
    source.run("DELETE FROM k.t WHERE n IN (0, 1)")
    insert(source, 2)
    backup.await_present()

    with backup.restore("--at", before) as earlier:
        ends = ["--from", f"127.0.0.1:{earlier.port}", "--to", f"127.0.0.1:{source.port}"]
        state = ["--state", earlier.folder / "state"]
        assert ": 2 rows" in stationdb("copy", "k.t", *ends, *state, "--undelete").stdout
    with source.connect() as connection:
        assert sorted(connection.rows("SELECT n FROM k.t")) == [(0,), (1,), (2,)]


@pytest.mark.slow
def test_a_deleted_counter_gets_its_value_back_once(stationdb, source, backup):
    source.run(
        "CREATE TABLE k.c (p int PRIMARY KEY, a counter, b counter)",
        *(f"UPDATE k.c SET a = a + 5, b = b + 7 WHERE p = {p}" for p in range(3)),
    )
    stationdb("backup", backup.path, "--port", source.port)
    source.run(
        "DELETE FROM k.c WHERE p = 0",
        "DELETE a FROM k.c WHERE p = 1",
        "UPDATE k.c SET a = a + 1 WHERE p = 2",
    )

    with backup.restore() as earlier:
        ends = ["--from", f"127.0.0.1:{earlier.port}", "--to", f"127.0.0.1:{source.port}"]
        command = ["copy", "k.c", *ends, "--state", earlier.folder / "state", "--undelete"]
        assert ": 2 rows" in stationdb(*command).stdout
        assert ": 0 rows" in stationdb(*command).stdout
    with source.connect() as connection:
        assert sorted(connection.rows("SELECT * FROM k.c")) == [(0, 5, 7), (1, 5, 7), (2, 6, 7)]


@pytest.mark.slow
def test_restarts_and_a_broken_network_leave_no_gap(source, backup, network, follower):
    moments = []
    for number, kill in enumerate([False, True], 1):
        follower.kill()
        moments.append(insert(source, number))
        source.run(f"CREATE TABLE k.other{number} (n int PRIMARY KEY)")
        source.flush()
        restart(source, network, kill)
        restart(source, network, kill)
        follower.start()
        backup.await_present()

    network.stall_at = b"BACKUP"
    moments.append(insert(source, 3))
    wait_until(lambda: "silent for 1 s" in follower.log.read_text())
    network.stall_at = None
    backup.await_present()

    assert len(backup.spans()) == 1
    for number, moment in enumerate(moments, 1):
        assert numbers(backup.restore("--at", moment)) == list(range(number + 1))


@pytest.mark.slow
@pytest.mark.usefixtures("follower")
def test_a_write_larger_than_an_answer_and_a_ttl_that_runs_on(source, backup):
    value = random.Random(1).randbytes(3_500_000)
    with source.connect() as connection:
        connection.run("INSERT INTO k.t (n, v) VALUES (1, ?)", [value])
    moment = insert(source, 2, "USING TTL 1")
    backup.await_present()
    time.sleep(max(moment + 2 - time.time(), 0))

    with backup.restore("--at", moment) as server, server.connect() as connection:
        assert sorted(connection.rows("SELECT n, v FROM k.t")) == [(0, None), (1, value)]


@pytest.mark.slow
def test_a_dead_follower_holds_little_and_its_gap_is_shown(source, backup, network, follower):
    source.flags += ["--disk-limit", "16M"]
    restart(source, network)
    backup.await_present()
    follower.kill()

    generator = random.Random(1)
    with source.connect() as connection:
        for _ in range(30):
            connection.run("INSERT INTO k.t (n, v) VALUES (1, ?)", [generator.randbytes(10**6)])
            source.compact()
    missed = insert(source, 2)
    source.flush()
    wait_until(lambda: metric(source, "log_bytes") < 10**6)
    assert metric(source, "backup_followers") == 0

    follower.start()
    backup.await_present()
    assert re.search("^gap ", backup.listing(), re.M)
    assert "has a gap from" in follower.log.read_text()
    assert metric(source, "backup_gaps_total") == 1
    assert "the nearest moments" in backup.refusal("--at", missed)
    assert numbers(backup.restore()) == [0, 1, 2]


@pytest.mark.slow
def test_a_rollback_and_a_clock_set_back_each_force_a_base(source, backup, follower):
    source.run("STATIONDB SAVEPOINT")
    before = insert(source, 1)
    source.run("STATIONDB ROLLBACK")
    wait_until(lambda: len(backup.spans()) == 2)
    assert numbers(backup.restore()) == [0]
    assert backup.spans()[0].end <= time.time()

    insert(source, 2)
    source.run("STATIONDB CLOCK ADVANCE 100s")
    wait_until(lambda: backup.spans()[-1].end > before + 100)
    source.run("STATIONDB CLOCK ADVANCE 0s", f"STATIONDB CLOCK SET {int(time.time() * 1000)}")
    wait_until(lambda: len(backup.spans()) == 3)
    assert "clock has been set back" in follower.log.read_text()
    assert numbers(backup.restore()) == [0, 2]


def test_an_undrop_forces_a_base_that_has_what_is_still_kept(start_server, backup):
    source = start_server()
    source.run(KEYSPACE, "CREATE TABLE k.a (p int PRIMARY KEY)", "INSERT INTO k.a (p) VALUES (1)")
    source.run("CREATE TABLE k.b (p int PRIMARY KEY)", "INSERT INTO k.b (p) VALUES (2)")
    backup.path.parent.mkdir()
    with Follower(backup, source.port):
        backup.await_present()
        source.run("DROP KEYSPACE k", "STATIONDB UNDROP k.a", "INSERT INTO k.a (p) VALUES (3)")
        backup.await_present()

    assert len(backup.spans()) == 2
    with backup.restore() as restored, restored.connect() as connection:
        connection.run("STATIONDB UNDROP k.b")
        assert sorted(connection.rows("SELECT p FROM k.a")) == [(1,), (3,)]
        assert connection.rows("SELECT p FROM k.b") == [(2,)]


@pytest.mark.slow
def test_a_follower_that_waits_to_try_again_watches_the_server(start_server, backup, follower):
    follower.stop()
    other = start_server("--test-controls")
    other.run("STATIONDB DELAY ALL ON system.local BY 1ms")  # Puts those reads in the log.

    with Follower(backup, other.port) as refused, other.connect() as connection:

        def has_asked_between_tries():
            reads = connection.rows("SELECT request FROM system_views.stationdb_statements")
            tries = refused.log.read_text().count("history is not the folder's")
            return len(reads) > 2 * tries + 3

        wait_until(has_asked_between_tries)
        assert "restore the server from it" in refused.log.read_text()


@pytest.mark.slow
def test_a_restored_server_is_followed_in_a_new_history(
    start_server, source, backup, network, follower
):
    earlier = insert(source, 1)
    later = insert(source, 2)
    backup.await_present()
    source.kill()

    # As a service does that starts on a new disk before anybody has restored it.
    network.inside = (source.host, start_server().port)
    wait_until(lambda: "another database" in follower.log.read_text())

    with backup.restore("--at", earlier) as restored:
        insert(restored, 3)
        network.inside = (restored.host, restored.port)
        backup.await_present()

    assert [span.history for span in backup.spans()] == [1, 2]
    assert numbers(backup.restore("--at", later)) == [0, 1, 2]
    assert numbers(backup.restore()) == [0, 1, 3]


@pytest.mark.slow
def test_a_torn_log_is_taken_up_and_a_damaged_one_is_refused(stationdb, source, backup, follower):
    early = insert(source, 1)
    backup.await_present()
    follower.kill()
    with max(backup.path.glob("logs/*/*.log")).open("ab") as file:
        file.write(b"SDBA" + bytes(30))

    insert(source, 2)
    follower.start()
    backup.await_present()
    backup.await_present()
    follower.stop()
    stationdb("check", "--data", backup.path)
    assert numbers(backup.restore()) == [0, 1, 2]

    flip(max(backup.path.glob("logs/*/*.log")), 70)
    assert "is sound only up to" in stationdb("check", "--data", backup.path, status=1).stdout
    assert "is sound only up to" in backup.refusal()
    assert numbers(backup.restore("--at", early)) == [0, 1]

    follower.start()
    backup.await_present()
    assert numbers(backup.restore()) == [0, 1, 2]


@pytest.mark.slow
def test_old_logs_age_out_and_an_earlier_base_stands_in(stationdb, source, backup, follower):
    def take_base():
        follower.stop()
        count = backup.spans()[-1].generation
        backup.age(days=5)
        follower.start()
        wait_until(lambda: backup.spans()[-1].generation > count)
        backup.await_present()

    for number in 1, 2, 3:
        insert(source, number)
        source.flush()
        take_base()
    follower.stop()
    assert [span.generation for span in backup.spans()] == [2, 3, 4]
    assert not (backup.path / "logs/0000000001/0000000001.log").exists()
    stationdb("check", "--data", backup.path)

    flip(max((backup.path / "files").iterdir()), 20)
    assert numbers(backup.restore()) == [0, 1, 2, 3]


@pytest.mark.slow
def test_a_salvage_of_the_folder_keeps_the_log_too(stationdb, source, backup, follower):
    follower.stop()
    stationdb("backup", backup.path, "--port", source.port)
    follower.start()
    wait_until(lambda: len(backup.spans()) == 3)
    insert(source, 1)
    backup.await_present()
    follower.stop()

    [path] = (backup.path / "files").iterdir()
    flip(path, 20)
    assert "damaged" in backup.refusal()
    assert "lost are rows" in stationdb("check", "--data", backup.path, "--salvage").stdout
    assert numbers(Stationdb(backup.binary, backup.path.parent)) == [1]
