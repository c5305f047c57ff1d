"""The golden folders as they are, and with flipped bytes, torn logs and newer formats."""

import json
import random
import shutil
from functools import partial

import pytest

from tests.harness.golden import GOLDEN, LOCK_FILES, answer
from tests.harness.protocol import CqlError
from tests.harness.server import ServerError, Stationdb

FOLDERS = sorted(GOLDEN.glob("format-*"))
PAGE_BYTES = 4096
VERSION_OFFSET = 7
LOG = "wal/0000000001.log"
NEXT_LOG = "wal/0000000002.log"
READINGS_FILE = "tables/0000000017.sst"


class Copy(Stationdb):
    """A stopped server on a copy of a golden folder."""

    def __init__(self, binary, folder, golden):
        super().__init__(binary, folder)
        shutil.copytree(golden / "data", self.data)
        self.answers = json.loads((golden / "answers.json").read_text())

    def check_answers(self, damaged=None):
        """Each is right, or an error that names the damaged file. Returns the count of errors."""
        messages = []
        with self.connect() as connection:
            for query, lines in self.answers.items():
                try:
                    assert answer(connection, query) == lines, query
                except CqlError as error:
                    messages.append(error.message)
        assert all(damaged and damaged in message for message in messages), messages
        return len(messages)

    def flip(self, name, offset, bits=0x10):
        contents = bytearray((self.data / name).read_bytes())
        contents[offset] ^= bits
        (self.data / name).write_bytes(contents)

    def files(self):
        paths = (p for p in self.data.rglob("*") if p.is_file() and p.name not in LOCK_FILES)
        return {str(path.relative_to(self.data)): path.read_bytes() for path in paths}

    def group_offsets(self):
        log = (self.data / LOG).read_bytes()
        return [at for at in range(0, len(log), PAGE_BYTES) if log.startswith(b"SDBL", at)]

    def count_readings(self):
        with self.connect() as connection:
            return connection.rows("SELECT count(*) FROM golden.readings")[0][0]


@pytest.fixture
def copy(binary, tmp_path):
    return Copy(binary, tmp_path, FOLDERS[0])


@pytest.fixture
def check(stationdb, copy):
    return lambda *flags, status=0: stationdb("check", "--data", copy.data, *flags, status=status)


@pytest.mark.parametrize("golden", FOLDERS, ids=lambda folder: folder.name)
def test_a_golden_folder_answers_as_cassandra_did(binary, stationdb, tmp_path, golden):
    copy = Copy(binary, tmp_path, golden)
    assert "Nothing is damaged" in stationdb("check", "--data", copy.data).stdout
    with copy:
        copy.check_answers()
        status = partial(stationdb, "status", "--port", copy.port)
        assert ("older format" in status().stdout) == (golden.name == "format-1")
        copy.compact()
        assert "older format" not in status().stdout
        copy.restart()
        copy.check_answers()


def test_a_salvage_of_a_sound_folder_changes_nothing(copy, check):
    before = copy.files()
    check("--salvage")
    assert copy.files() == before


def test_check_refuses_a_folder_that_is_in_use_or_is_no_data_folder(stationdb, copy, check):
    with copy:
        assert "in use" in check(status=1).stderr
    assert "No such file" in stationdb("check", "--data", copy.folder / "no", status=1).stderr
    assert "manifest" in stationdb("check", "--data", copy.folder, status=1).stderr
    assert sorted(path.name for path in copy.folder.iterdir()) == ["data", "server.log"]


def test_an_empty_segment_and_half_a_group_need_no_operator(copy, check):
    log = (copy.data / LOG).read_bytes()
    last = log[copy.group_offsets()[-1] :]
    (copy.data / LOG).write_bytes(log + last[: len(last) // 2])
    (copy.data / NEXT_LOG).touch()
    check()
    with copy:
        copy.check_answers()


def test_damage_to_the_last_group_is_logged(copy, check):
    offset = copy.group_offsets()[-1]
    copy.flip(LOG, offset + 50)
    assert "unfinished" in check().stdout
    with copy:
        copy.check_answers()
    assert f"left out an unfinished group of writes at byte {offset} of {LOG}" in (
        copy.log.read_text()
    )


def test_damage_within_the_log_stops_the_start_until_a_salvage(stationdb, copy, check):
    offset = copy.group_offsets()[-4]  # The last hundred readings.
    copy.flip(LOG, offset + 50)
    damaged = copy.files()

    refusal = stationdb("serve", "--data", copy.data, "--port", 0, status=1).stderr
    assert f"byte {offset} of {LOG}" in refusal
    assert "--salvage" in refusal
    assert f"{LOG}, byte {offset}: damaged; lost are writes" in check(status=1).stdout
    assert copy.files() == damaged

    check("--salvage")
    assert copy.files()["damaged/0000000001.log"] == damaged[LOG]
    check()
    copy.answers = {query: rows for query, rows in copy.answers.items() if "readings" not in query}
    with copy:
        copy.check_answers()
        assert copy.count_readings() == 2500


def test_a_damaged_block_fails_its_reads_until_a_salvage(copy, check):
    copy.flip(READINGS_FILE, 100)
    original = copy.files()[READINGS_FILE]
    with copy:
        assert copy.check_answers(READINGS_FILE) in (1, 2)
    assert "lost are rows and deletions of golden.readings" in check(status=1).stdout

    check("--salvage")
    assert copy.files()["damaged/0000000017.sst"] == original
    with copy:
        assert 2000 < copy.count_readings() < 2600


@pytest.mark.parametrize("name", ["manifest", NEXT_LOG, READINGS_FILE])
def test_a_newer_format_is_refused_by_name(stationdb, copy, name):
    if name == NEXT_LOG:
        shutil.copy(copy.data / LOG, copy.data / NEXT_LOG)
    copy.flip(name, VERSION_OFFSET, bits=1 ^ 7)

    if name == READINGS_FILE:
        with copy, copy.connect() as connection, pytest.raises(CqlError) as refusal:
            connection.rows("SELECT * FROM golden.readings")
        message = refusal.value.message
    else:
        message = stationdb("serve", "--data", copy.data, "--port", 0, status=1).stderr
    assert name in message
    assert "format version 7" in message


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_no_flipped_byte_gives_a_wrong_answer(binary, stationdb, tmp_path, seed):
    chance = random.Random(seed)
    sound = Copy(binary, tmp_path, FOLDERS[0])
    for number, (name, contents) in enumerate(sorted(sound.files().items())):
        copy = Copy(binary, tmp_path / str(number), FOLDERS[0])
        # The log's start is flushed and never read again, and its last group has a test above.
        start, end = sound.group_offsets()[-5::4] if name == LOG else (0, len(contents))
        copy.flip(name, chance.randrange(start, end), bits=chance.randrange(1, 256))

        checked = stationdb("check", "--data", copy.data, status=1)
        assert name in checked.stdout + checked.stderr
        if name.startswith("tables/"):
            with copy:
                copy.check_answers(name)
        else:
            with pytest.raises(ServerError, match=name), copy:
                pass
