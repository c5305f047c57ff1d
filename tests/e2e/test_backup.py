"""stationdb backup and restore: generations, and no harm to what a folder holds."""

import json
import os
import re
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import pytest

from tests.harness.backup import KEYSPACE, Backup, flip
from tests.harness.golden import GOLDEN, answer
from tests.harness.protocol import CqlError, parse_result
from tests.harness.server import ServerError, Stationdb, wait_until

TABLES = ["k.a", "k.b", "k.c"]
IN_FLIGHT = 30


@pytest.fixture
def source(start_server):
    server = start_server("--memory", "16M", "--keep-dropped", "0")
    server.run(
        KEYSPACE,
        *(f"CREATE TABLE {table} (n int PRIMARY KEY, v text)" for table in TABLES),
    )
    return server


@pytest.fixture
def copy(binary, tmp_path):
    """A server that is not running, whose data folder takes the backups."""
    return Stationdb(binary, tmp_path / "copy")


@pytest.fixture
def back_up(stationdb, copy):
    def run(server, *flags, status=0):
        return stationdb("backup", copy.data, "--port", server.port, *flags, status=status)

    return run


@pytest.fixture
def backup(binary, copy):
    return Backup(binary, copy.data)


def insert(server, number, table="k.a"):
    server.run(f"INSERT INTO {table} (n, v) VALUES ({number}, '{number}')")


def numbers(server):
    with server.connect() as connection:
        rows = [row for table in TABLES for row in connection.rows(f"SELECT n, v FROM {table}")]
    assert all(value.strip() == str(number) for number, value in rows)
    return sorted(number for number, _ in rows)


def table_files(folder):
    return {path.name: path.stat().st_ino for path in (folder / "tables").iterdir()}


def write_in_order(server, acknowledged, must_stop):
    """Deals the numbers out over the tables, so any one moment has them all up to some number."""
    with server.connect() as connection:
        inserts = [connection.prepare(f"INSERT INTO {t} (n, v) VALUES (?, ?)") for t in TABLES]
        for first in count(0, IN_FLIGHT):
            requests = (
                connection.request(inserts[n % 3], (n, f"{n:<500}"), stream=n - first)
                for n in range(first, first + IN_FLIGHT)
            )
            connection.socket.sendall(b"".join(requests))
            for _ in range(IN_FLIGHT):
                parse_result(connection.receive())
            acknowledged.append(first + IN_FLIGHT)
            if must_stop.is_set():
                return


def compact_again_and_again(server, must_stop):
    while not must_stop.is_set():
        server.compact()


def test_each_backup_under_load_is_one_moment(binary, source, copy, back_up, tmp_path):
    acknowledged, must_stop, taken = [0], Event(), []
    with ThreadPoolExecutor() as pool:
        load = [
            pool.submit(write_in_order, source, acknowledged, must_stop),
            pool.submit(compact_again_and_again, source, must_stop),
        ]
        try:
            for index in range(3):
                goal = acknowledged[-1] + 300
                wait_until(lambda goal=goal: acknowledged[-1] >= goal or load[0].done())
                taken.append((Stationdb(binary, tmp_path / f"moment{index}"), acknowledged[-1]))
                back_up(source)
                shutil.copytree(copy.data, taken[-1][0].data)
        finally:
            must_stop.set()
        for each in load:
            each.result()

    for restored, count_before in taken:
        with restored:
            found = numbers(restored)
        assert found == list(range(len(found)))
        assert len(found) >= count_before


def test_a_repeat_copies_only_new_files_and_drops_old_ones(source, copy, back_up):
    insert(source, 1)
    insert(source, 2, "k.b")
    assert "copied 2 of 2 table files" in back_up(source).stdout
    first = table_files(copy.data)

    source.restart(kill=True)
    insert(source, 3)
    assert "copied 1 of 3 table files" in back_up(source).stdout
    assert first.items() < table_files(copy.data).items()

    source.run("TRUNCATE k.b")
    assert re.search("copied 0 of 2 table files .* removed 0", back_up(source).stdout)
    assert re.search("removed 1.*The folder has 1,", back_up(source, "--keep", 0).stdout, re.S)
    with copy:
        insert(copy, 4)
        copy.restart(kill=True)
        assert numbers(copy) == [1, 3, 4]

    assert "it has been served" in back_up(source, status=1).stderr


def test_a_served_backup_is_another_server_to_a_copy(stationdb, source, copy, back_up, tmp_path):
    insert(source, 1)
    back_up(source)
    insert(source, 2)
    with copy:
        insert(copy, 3)
        for first, second in (source, copy), (copy, source):
            ends = ["--from", f"127.0.0.1:{first.port}", "--to", f"127.0.0.1:{second.port}"]
            stationdb("copy", "k", *ends, "--state", tmp_path / "state")
        assert numbers(source) == numbers(copy) == [1, 2, 3]


def test_a_check_leaves_a_backup_as_it_was(stationdb, source, copy, back_up):
    insert(source, 1)
    back_up(source)
    before = set(copy.data.rglob("*"))
    stationdb("check", "--data", copy.data)
    assert set(copy.data.rglob("*")) == before
    assert "copied 0 of 1 table files" in back_up(source).stdout


@pytest.mark.slow
def test_a_failed_repeat_leaves_the_earlier_backup(binary, source, copy, back_up):
    insert(source, 1)
    back_up(source)
    with source.connect() as connection:
        digits = "".join(str(number**3) for number in range(200_000))
        connection.run("INSERT INTO k.a (n, v) VALUES (2, ?)", [digits])
    source.compact()

    failed = subprocess.run(
        [binary, "backup", copy.data, "--port", str(source.port)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        check=False,
    )
    assert (failed.returncode, b"File too large" in failed.stderr) == (1, True)
    whole = copy.data.with_name("whole")
    shutil.copytree(copy.data, whole)
    with copy:
        assert numbers(copy) == [1]

    shutil.rmtree(copy.data)
    whole.rename(copy.data)
    back_up(source)
    with copy, copy.connect() as connection:
        assert connection.rows("SELECT v FROM k.a WHERE n = 2") == [(digits,)]


def test_what_a_killed_restore_leaves_is_refused(
    binary, stationdb, source, copy, back_up, tmp_path
):
    insert(source, 1)
    back_up(source)
    for path in list(copy.data.rglob("*.sst")):
        path.unlink()
        os.mkfifo(path)  # The restore waits at it for ever.

    target = tmp_path / "target"
    with subprocess.Popen([binary, "restore", copy.data, "--to", target]) as restore:
        try:
            wait_until((target / "tables").exists)
        finally:
            restore.kill()
    for command in (("serve", "--port", 0), ("check", "--salvage")):
        assert "has not finished" in stationdb(*command, "--data", target, status=1).stderr


def test_a_folder_with_other_contents_is_refused(stationdb, start_server, source, copy, back_up):
    def refusal(folder):
        return stationdb("backup", folder, "--port", source.port, status=1).stderr

    assert "a server or another backup is using it" in refusal(source.data)
    assert "neither empty nor a backup" in refusal(source.folder)

    back_up(start_server())
    assert "the backup of another database" in refusal(copy.data)
    (copy.data / "backup.json").write_text("{")
    assert "backup.json is damaged; remove it" in refusal(copy.data)
    (copy.data / "backup.json").unlink()
    assert "the backup of another database" in refusal(copy.data)


def restored_numbers(backup, *flags):
    with backup.restore(*flags) as server:
        return numbers(server)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_backup_after_a_drop_keeps_the_one_before(stationdb, source, copy, back_up, backup):
    insert(source, 1)
    back_up(source)
    source.run("DROP KEYSPACE k")
    assert "removed 0" in back_up(source).stdout

    first, second = backup.spans()
    before = contents(copy.data)
    assert restored_numbers(backup, "--at", first.start) == [1]
    assert contents(copy.data) == before

    for time, words in [
        (first.start - 1, f"its earliest moment is {first.start_text}"),
        (second.start + 1, f"its latest moment is {second.start_text}"),
        (first.start + 0.0011, f"it holds are {first.start_text} and {second.start_text}"),
    ]:
        assert words in backup.refusal("--at", time)
    assert "no generation 7" in backup.refusal("--generation", 7)
    assert "is not empty" in stationdb("restore", copy.data, "--to", source.folder, status=1).stderr
    assert "not a backup" in stationdb("backup", source.data, "--list", status=1).stderr


def test_serving_the_folder_harms_no_generation(stationdb, source, copy, back_up, backup):
    for number in 1, 2:
        insert(source, number)
        back_up(source)
    with copy:
        insert(copy, 3)
        copy.compact()
        copy.run("TRUNCATE k.a")

    assert "Checked 2 generations" in stationdb("check", "--data", copy.data).stdout
    assert restored_numbers(backup, "--generation", 1) == [1]
    assert restored_numbers(backup) == [1, 2]


def test_generations_age_out_as_the_folder_was_told(source, copy, back_up, backup):
    insert(source, 1)
    assert "keeps them for 7d" in back_up(source).stdout
    assert "keeps them for 30d" in back_up(source, "--keep", "30d").stdout
    assert "has 3, and keeps them for 30d" in back_up(source).stdout
    assert "a length of time" in back_up(source, "--keep", "7", status=2).stderr

    # However old the third is, it is the last from before the fourth.
    source.run("TRUNCATE k.a")
    backup.age(days=31)
    back_up(source)
    assert [span.generation for span in backup.spans()] == [3, 4]
    assert restored_numbers(backup, "--generation", 3) == [1]

    backup.age(days=31)
    assert "removed 1" in back_up(source).stdout
    assert not list(copy.data.rglob("*.sst"))


@pytest.mark.parametrize("origin", ["backup", "data folder"])
def test_a_fork_lies_beside_the_old_history(binary, source, copy, back_up, backup, origin):
    """The two sides make files that differ in nothing but a value."""
    statement = "INSERT INTO k.b (n, v) VALUES (5, '{}') USING TIMESTAMP 1"
    insert(source, 1)
    back_up(source)
    fork = Stationdb(binary, source.folder / "fork")
    shutil.copytree(copy.data if origin == "backup" else source.data, fork.data)

    with fork:
        source.run(statement.format("5 "))
        fork.run(statement.format(" 5"))
        back_up(source)
        assert re.search("copied 1 of 2 .* a new one beside", back_up(fork).stdout, re.S)
        source.restart()
        assert "copied 0 of 2" in back_up(source).stdout
        assert "a new one beside" not in back_up(fork).stdout

    assert [span.history for span in backup.spans()] == [1, 1, 2, 1, 2]
    for server, value in (backup.restore("--generation", 4), "5 "), (copy, " 5"):
        with server, server.connect() as connection:
            assert connection.rows("SELECT v FROM k.b") == [(value,)]


def test_a_damaged_file_of_the_server_is_not_taken(source, back_up, backup):
    insert(source, 1)
    back_up(source)
    insert(source, 2)
    source.flush()
    path = max((source.data / "tables").iterdir())
    flip(path, 20)

    assert f"{path.name} is damaged" in back_up(source, "--keep", 0, status=1).stderr
    assert len(backup.spans()) == 1
    assert restored_numbers(backup) == [1]


def test_damage_in_the_folder_is_found_and_mended(stationdb, source, copy, back_up, backup):
    def findings():
        return stationdb("check", "--data", copy.data, status=1).stdout

    for number in 1, 2:
        insert(source, number)
        back_up(source)
    path = max((copy.data / "files").iterdir())
    flip(path, 20)
    assert f"generation 2: files/{path.name}: damaged" in findings()
    assert "newest sound generation is 1" in findings()
    assert f"{path.name}: damaged" in backup.refusal()

    path.unlink()
    assert "copied 1 of 2" in back_up(source).stdout
    assert restored_numbers(backup, "--generation", 2) == [1, 2]

    flip(copy.data / "generations/0000000003.generation", 40)
    assert "0000000003.generation: checksum mismatch" in findings()
    assert "is damaged" in backup.refusal("--generation", 3)
    back_up(source, "--keep", 0)
    assert "Nothing is damaged" in stationdb("check", "--data", copy.data).stdout


def test_a_copy_without_the_links_is_whole(source, copy, back_up, backup):
    for number in 1, 2:
        insert(source, number)
        back_up(source)
    for folder in [copy.data / "tables", *copy.data.glob("generations/*/")]:
        shutil.rmtree(folder)
    (copy.data / "manifest").unlink()

    assert restored_numbers(backup, "--generation", 1) == [1]
    with copy:
        assert numbers(copy) == [1, 2]


def test_a_folder_without_a_whole_generation_is_not_served(source, copy, back_up):
    back_up(source)
    (copy.data / "manifest").unlink()
    (copy.data / "generations/0000000001.generation").unlink()
    with pytest.raises(ServerError, match="no whole generation"):
        copy.start()


def test_a_folder_of_the_release_becomes_a_generation(binary, stationdb, copy, back_up, backup):
    answers = json.loads((GOLDEN / "format-1/answers.json").read_text())
    upgraded = Stationdb(binary, copy.folder / "upgraded")
    for server in copy, upgraded:
        shutil.copytree(GOLDEN / "backup-0.1", server.data)
    stationdb("check", "--data", copy.data)
    [span] = backup.spans()
    restored = [backup.restore("--at", span.start)]

    with upgraded:
        assert "copied 0 of 17" in back_up(upgraded).stdout
        upgraded.run("DROP KEYSPACE golden")
        back_up(upgraded)
    assert [span.history for span in backup.spans()] == [1, 1, 1]

    for server in [*restored, backup.restore("--generation", 1)]:
        with server, server.connect() as connection:
            assert {query: answer(connection, query) for query in answers} == answers


def test_the_golden_backup_of_format_2_gives_each_of_its_moments(stationdb, backup):
    answers = json.loads((GOLDEN / "format-2/answers.json").read_text())
    moments = json.loads((GOLDEN / "backup-2/moments.json").read_text())
    shutil.copytree(GOLDEN / "backup-2/backup", backup.path)
    assert "Nothing is damaged" in stationdb("check", "--data", backup.path).stdout
    assert [(span.generation, span.history) for span in backup.spans()] == [(1, 1), (2, 1)]

    with backup.restore("--at", moments["before_mistake"]) as server, server.connect() as client:
        assert {query: answer(client, query) for query in answers} == answers

    def tally(*flags):
        """The readings, the counter, the rows that TRUNCATE takes, and the tables."""
        queries = (
            "SELECT count(*) FROM golden.readings",
            "SELECT n FROM golden.counters",
            "SELECT count(*) FROM golden.emptied",
            "SELECT count(*) FROM system_schema.tables WHERE keyspace_name = 'golden'",
        )
        with backup.restore(*flags) as server, server.connect() as client:
            return [client.rows(query)[0][0] for query in queries]

    assert tally("--generation", 1) == [1200, 5, 0, 8]
    assert tally("--at", moments["before_truncate"]) == [2400, -2, 1, 8]
    assert tally() == [2600 - 900, 98, 0, 7]


def back_up_as_the_release_does(server, folder):
    """Its client goes by the fingerprints, and keeps only the files of the last manifest."""
    record = json.loads((folder / "backup.json").read_text())
    with server.connect() as connection:
        assert connection.rows("SELECT host_id FROM system.local")[0][0].hex == record["host_id"]
        rows = connection.rows("STATIONDB BACKUP BEGIN")
        for backup, number, size, fingerprint in reversed(rows):
            name = f"tables/{number:010}.sst" if number > 0 else "manifest"
            assert record["fingerprints"].get(name, fingerprint) == fingerprint
            [(chunk,)] = connection.rows(f"STATIONDB BACKUP READ {backup} {number} 0")
            assert len(chunk) == size
            (folder / "partial").write_bytes(chunk)
            (folder / "partial").rename(folder / name)
        connection.run(f"STATIONDB BACKUP END {backup}")


def test_the_two_clients_can_take_turns(source, copy, back_up, backup):
    insert(source, 1)
    back_up(source)
    insert(source, 2)
    back_up_as_the_release_does(source, copy.data)
    assert restored_numbers(backup) == [1, 2]

    source.run("TRUNCATE k.a")
    back_up(source)
    assert restored_numbers(backup, "--generation", 2) == [1, 2]


def test_the_age_counts_only_backups_that_were_stored(stationdb, start_server, copy, back_up):
    def metric(name):
        return int(re.search(f"^stationdb_{name} (.*)", server.get("/metrics")[1], re.M)[1])

    server = start_server("--http-port", "0")
    back_up(start_server())
    back_up(server, status=1)
    assert metric("backup_timestamp_seconds") == 0
    assert metric("backup_age_seconds") > 10**9

    shutil.rmtree(copy.data)
    back_up(server)
    server.restart()
    assert metric("backup_age_seconds") < 100
    assert "Backup   holds 20" in stationdb("status", "--port", server.port).stdout


def test_the_statements_refuse_what_is_not_in_a_backup(source):
    with source.connect() as connection:
        [(backup, _, size, _)] = connection.rows("STATIONDB BACKUP BEGIN")
        assert connection.rows(f"STATIONDB BACKUP READ {backup} 0 0")[0][0].startswith(b"SDBM")
        for _ in range(7):
            connection.run("STATIONDB BACKUP BEGIN")

        for words, message in [
            (f"READ {backup} 0 {size}", "has no byte"),
            (f"READ {backup} 1 0", "has no byte"),
            (f"READ {backup} 0 -1", "an offset"),
            ("READ 1 0 0", "has ended"),
            ("LOG 1 2 3", "a count of changes"),
            ("'/tmp'", "BEGIN, READ, LOG or END"),
            ("BEGIN", "8 backups are under way"),
        ]:
            with pytest.raises(CqlError, match=message):
                connection.run(f"STATIONDB BACKUP {words}")

        connection.run(f"STATIONDB BACKUP END {backup}")
        connection.run("STATIONDB BACKUP BEGIN")
