"""stationdb backup: one moment's data, only new files, and no harm to what a folder holds."""

import re
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import pytest

from tests.harness.protocol import CqlError, parse_result
from tests.harness.server import Stationdb, wait_until

TABLES = ["k.a", "k.b", "k.c"]
IN_FLIGHT = 30


@pytest.fixture
def source(start_server):
    server = start_server("--memory", "16M")
    server.run(
        "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
        *(f"CREATE TABLE {table} (n int PRIMARY KEY, v text)" for table in TABLES),
    )
    return server


@pytest.fixture
def copy(binary, tmp_path):
    """A server that is not running, whose data folder takes the backups."""
    return Stationdb(binary, tmp_path / "copy")


@pytest.fixture
def back_up(stationdb, copy):
    def run(server, status=0):
        return stationdb("backup", copy.data, "--port", server.port, status=status)

    return run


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
    assert re.search("copied 0 of 2 table files .* removed 1", back_up(source).stdout)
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


def test_a_folder_with_other_contents_is_refused(stationdb, start_server, source, copy, back_up):
    def refusal(folder):
        return stationdb("backup", folder, "--port", source.port, status=1).stderr

    assert "a server or another backup is using it" in refusal(source.data)
    assert "neither empty nor a backup" in refusal(source.folder)

    back_up(start_server())
    assert "the backup of another database" in refusal(copy.data)
    (copy.data / "backup.json").write_text("{")
    assert "backup.json is damaged" in refusal(copy.data)


def test_a_server_that_went_back_in_time_is_refused(binary, source, copy, back_up, tmp_path):
    back_up(source)
    older = Stationdb(binary, tmp_path / "older")
    shutil.copytree(copy.data, older.data)
    insert(source, 1)
    back_up(source)

    with older:
        insert(older, 2)
        assert "restored from an older copy" in back_up(older, status=1).stderr
    with copy:
        assert numbers(copy) == [1]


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
            ("'/tmp'", "BEGIN, READ or END"),
            ("BEGIN", "8 backups are under way"),
        ]:
            with pytest.raises(CqlError, match=message):
                connection.run(f"STATIONDB BACKUP {words}")

        connection.run(f"STATIONDB BACKUP END {backup}")
        connection.run("STATIONDB BACKUP BEGIN")
