"""`stationdb ocpp import --follow`, through rotations, restarts and outages."""

import gzip
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.harness.history import json_lines, moment, pick, record
from tests.harness.server import SANITIZER_REPORT, wait_until


class Log:
    """A file of numbered calls."""

    def __init__(self, history, folder):
        self.history = history
        self.path = folder / "ocpp.log"
        self.output = folder / "output"
        self.count = 0
        self.path.touch()

    def lines(self, count):
        numbers = range(self.count, self.count + count)
        self.count += count
        return json_lines(record("S", number, 2, str(number), "A", {}) for number in numbers)

    def append(self, text):
        with self.path.open("a") as file:
            file.write(text)

    def write(self, count=3):
        self.append(self.lines(count))

    def rename(self, suffix):
        return self.path.rename(f"{self.path}{suffix}")

    def copy_and_truncate(self, suffix):
        shutil.copy(self.path, f"{self.path}{suffix}")
        os.truncate(self.path, 0)

    def await_all(self):
        expected = [(str(number),) for number in reversed(range(self.count))]
        wait_until(lambda: pick(self.history.commands("S"), "message_id") == expected)

    def await_output(self, phrase):
        wait_until(lambda: phrase in self.output.read_text())

    @property
    def imported(self):
        return int(re.search(r"Imported (\d+) call", self.output.read_text())[1])

    @contextmanager
    def follow(self, *paths, status=0):
        command = self.history.command("import", "--follow", "--retries", 1, *paths or [self.path])
        with (
            self.output.open("w") as output,
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output
            ) as process,
        ):
            try:
                yield process
            finally:
                process.terminate()
        assert not SANITIZER_REPORT.search(self.output.read_text())
        assert process.returncode == status, self.output.read_text()


@pytest.fixture
def log(own_history, tmp_path):
    return Log(own_history, tmp_path)


def test_it_follows_renaming_and_truncation_and_reads_nothing_twice(log):
    log.write()
    with log.follow() as process:
        log.await_all()
        line = log.lines(1)
        log.append(line[:20])
        with pytest.raises(TimeoutError):
            wait_until(lambda: "line" in log.output.read_text(), 1)
        log.append(line[20:])
        log.await_all()

        # The writer goes on with the renamed file until it is told.
        with log.rename(".1").open("a") as old:
            log.path.touch()
            old.write(log.lines(2))
        time.sleep(0.05)  # A file with the very same time of change is read again, to be safe.
        log.write()
        log.await_all()

        # Unread lines go to the copy, and the file grows past its old size before anyone looks.
        process.send_signal(signal.SIGSTOP)
        log.write()
        log.copy_and_truncate(".2")
        log.write(20)
        process.send_signal(signal.SIGCONT)
        log.await_all()
    assert log.imported == log.count


def test_a_file_may_be_filled_and_emptied_before_any_of_it_is_read(log):
    with log.follow() as process:
        wait_until(lambda: log.history.query("SELECT * FROM $KS.bookmarks").rows)
        process.send_signal(signal.SIGSTOP)
        log.write()
        log.copy_and_truncate(".1")
        log.write()
        process.send_signal(signal.SIGCONT)
        log.await_all()


def test_it_takes_up_its_position_even_in_a_rotated_file(log):
    for expected in 3, 3:
        log.write()
        with log.follow():
            log.await_all()
        assert log.imported == expected

    log.write(1)
    log.rename("-20250301")
    log.path.with_name("ocpp-2025-03-02.log.gz").write_bytes(gzip.compress(log.lines(2).encode()))
    log.path.with_name("ocpp-2.log").write_text(json_lines([record("S", 0, 2, "other", "A", {})]))
    log.write(4)
    with log.follow():
        log.await_all()
    assert log.imported == 7


def test_a_restart_keeps_the_header_and_a_frame_that_is_half_written(log):
    def row(number):
        return f'S,{moment(number)},"[2,\n""{number}"",""A"",{{}}]"\n'

    log.count = 1
    log.append("station,time,frame\n" + row(0) + row(1)[:-9])
    with log.follow():
        log.await_all()

    log.count = 2
    log.append(row(1)[-9:])
    with log.follow():
        log.await_all()
    assert log.imported == 1


def test_a_response_may_come_just_before_its_call_and_a_stray_one_is_named(log):
    with log.follow():
        log.append(json_lines(record("S", 0, 3, name, {}) for name in ("0", "stray")))
        log.write(1)
        log.await_output("line 2: left out a response")
    assert pick(log.history.commands("S"), "outcome") == [("result",)]


def test_it_waits_out_an_outage_and_the_rotations_during_it(log):
    server = log.history.server
    server.stop()
    log.write()
    with log.follow():
        log.await_output("waiting for the database")
        server.start()
        log.await_all()

        server.kill()
        log.write()
        wait_until(lambda: log.output.read_text().count("waiting for the database") == 2)
        for suffix in ".1", ".2":
            log.write()
            log.rename(suffix)
        log.write()
        server.start()
        log.await_all()
    assert log.output.read_text().count("the database is back") == 2


def test_a_stop_during_an_outage_loses_nothing(log):
    log.write()
    with log.follow(status=1):
        log.await_all()
        log.history.server.kill()
        log.write()
        log.await_output("waiting for the database")

    log.history.server.start()
    with log.follow():
        log.await_all()


def test_a_pipe_waits_too_and_ends_with_its_input(log):
    with log.follow("-") as process:
        process.stdin.write(log.lines(3).encode())
        process.stdin.flush()
        log.await_all()

        log.history.server.kill()
        process.stdin.write(log.lines(3).encode())
        process.stdin.close()
        log.await_output("waiting for the database")
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(2)
        log.history.server.start()
        process.wait(60)
    log.await_all()


def test_it_follows_several_files_and_tells_of_one_without_frames(log):
    other = log.path.with_name("other.txt")
    other.write_text("Starting\n")
    with log.follow(other, log.path):
        log.await_output("other.txt: so far: it has no frame")
        log.write()
        log.await_all()
