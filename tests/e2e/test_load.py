"""stationdb load: files as people save them, bad lines, and tables made from a file."""

import gzip
import re
import subprocess
from datetime import UTC, datetime

import pytest

from tests.harness.server import PROJECT, SANITIZER_REPORT, wait_until

TEN = int(datetime(2026, 3, 1, 10, tzinfo=UTC).timestamp()) * 1000
HOUR = 3600000
CLEAN = "station,time,celsius\na,2026-03-01T10:00:00Z,21.5\nb,2026-03-01T11:00:00Z,-1234.25\n"
CLEAN_ROWS = [("a", TEN, 21.5), ("b", TEN + HOUR, -1234.25)]


@pytest.fixture
def server(start_server):
    server = start_server()
    server.run(
        "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
        "CREATE TABLE k.t (station text, time timestamp, celsius double,"
        " PRIMARY KEY (station, time))",
    )
    return server


@pytest.fixture
def load(binary, server, tmp_path):
    """Loads the contents from in.csv, in a folder of the test's own."""

    def run(contents, *flags, table="k.t", status=0, piped=False):
        data = contents if isinstance(contents, bytes) else contents.encode()
        (tmp_path / "in.csv").write_bytes(data)
        command = [binary, "load", table, "-" if piped else "in.csv", "--port", str(server.port)]
        finished = subprocess.run(
            [*command, *flags], input=data, capture_output=True, cwd=tmp_path, check=False
        )
        said = (finished.stdout + finished.stderr).decode()
        assert not SANITIZER_REPORT.search(said), said
        assert finished.returncode == status, said
        return said

    return run


def rows(server, text="* FROM k.t"):
    with server.connect() as connection:
        return sorted(connection.rows(f"SELECT {text}"))


def take_rows(server):
    found = rows(server)
    server.run("TRUNCATE k.t")
    return found


def test_files_as_people_save_them(load, server):
    lines = [
        '{"station":"a","time":"2026-03-01T10:00:00Z","celsius":21.5}',
        f'{{"Celsius": "-1234.25", "time": {TEN + HOUR}, "station": "\\u0062"}}',
    ]
    for contents in [
        CLEAN,
        CLEAN.replace("\n", "\r\n").rstrip().encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        "Export of 1 March\n\nsep=;\n Station ;TIME;Celsius;\na;2026-03-01 11:00+01:00;21,5;\n;;;\n"
        f"b;{(TEN + HOUR) // 1000};\u22121.234,25;\n",
        '"time","station","celsius"\n"2026-03-01T10:00:00+00:00","a","21.5"\n"","",""\n'
        '"celsius","time","station"\n"-1,234.25","2026-03-01T11:00:00Z","b"\n',
        "\n".join(lines),
        "[\n" + ",\n".join(lines) + "\n]",
    ]:
        assert "Read 2 lines and wrote 2 rows" in load(contents, piped=len(contents) % 2)
        assert take_rows(server) == CLEAN_ROWS, contents


def test_map_set_header_null_and_ttl(load, server):
    load(
        "When,Temp (°C),Notes\n2026-03-01T10:00:00Z,21.5,x\n2026-03-01T11:00:00Z,-999,\n",
        *("--map", "when=time", "--map", "Temp (°C)=celsius", "--set", "station=a=b"),
        *("--null", "-999", "--ttl", "1000"),
    )
    assert 900 < rows(server, "max(ttl(celsius)) FROM k.t")[0][0] <= 1000
    assert take_rows(server) == [("a=b", TEN, 21.5), ("a=b", TEN + HOUR, None)]

    bare = CLEAN.split("\n", 1)[1]
    assert "--header" in load(bare, status=1)
    assert "line 3: " in load(bare + "c,x,1\n", "--header", "station,time,celsius", status=1)
    assert take_rows(server) == CLEAN_ROWS


def test_headers_that_do_not_fit_are_named(load, server):
    spare = CLEAN.replace("\n", ",x\n")
    assert "'x' matches no column, and is left out" in load(spare)
    assert take_rows(server) == CLEAN_ROWS

    for contents, flags, message in [
        (CLEAN.replace("celsius", "celcius"), [], "--map 'celcius=celsius'"),
        (CLEAN.replace("time", "when"), [], "no header names the key column time"),
        (spare, ["--map", "x=nope"], "--map names the column nope, which k.t lacks"),
        (CLEAN, ["--set", "station=c"], "both '--set' and 'station' lead to the column station"),
    ]:
        assert message in load(contents, *flags, status=1)
    assert "--create" in load(CLEAN, table="k.missing", status=1)
    assert rows(server) == []


def test_what_is_ambiguous_needs_its_flag(load, server, tmp_path):
    for time, celsius, flag, flags, expected in [
        ("2026-03-01 10:00:00", "1", "--zone", ["--zone", "UTC"], (TEN, 1)),
        ("2026-03-01T11:00", "1", "--zone", ["--zone", "+01:00"], (TEN, 1)),
        (
            "01/03/2026 10:00",
            "1",
            "--time-format",
            ["--time-format", "%d/%m/%Y %H:%M", "--zone", "UTC"],
            (TEN, 1),
        ),
        ("86400.5", "1", "--time-format", ["--time-format", "epoch-s"], (86400500, 1)),
        ("86400.5000000001", "1", "--time-format", ["--time-format", "epoch-s"], (86400500, 1)),
        (
            "46082,4583333333",
            "1",
            "excel",
            ["--time-format", "excel", "--zone", "+01:00"],
            (TEN, 1),
        ),
        (TEN, "1,250", "--decimal-mark", ["--decimal-mark", "comma"], (TEN, 1.25)),
        (TEN, "1,250", "--decimal-mark", ["--decimal-mark", "point"], (TEN, 1250)),
        (TEN, "1.250", "--decimal-mark", ["--decimal-mark", "comma"], (TEN, 1250)),
    ]:
        contents = f"station;time;celsius\na;{time};{celsius}\n"
        assert flag in load(contents, status=1)
        load(contents, *flags)
        assert take_rows(server) == [("a", *expected)]
    assert not list(tmp_path.glob("*rejects*"))

    load(f"station;time;celsius\na;{TEN};1,250\nb;{TEN};1.250\nc;{TEN};0,5\n")
    assert [row[2] for row in rows(server)] == [1.25, 1250, 0.5]


def test_bad_lines_are_named_and_can_be_mended(load, server, tmp_path):
    bad = f'"two\nlines",{TEN},warm\n,{TEN},1\nd,{TEN}\ne,never,1\n'
    said = load(CLEAN + bad, status=1)
    assert re.findall(r"in\.csv: line (\d+): (column \w+|it has 2 fields)", said) == [
        ("4", "column celsius"),
        ("6", "column station"),
        ("7", "it has 2 fields"),
        ("8", "column time"),
    ]
    assert "Read 6 lines and wrote 2 rows" in said
    assert "Rejected 4 lines: see t.rejects.csv" in said
    assert rows(server) == CLEAN_ROWS

    rejected = (tmp_path / "t.rejects.csv").read_text()
    assert rejected == "station,time,celsius\n" + bad
    assert "see t.rejects-2.csv" in load(rejected.replace("warm", "30"), status=1)
    assert ("two\nlines", TEN, 30) in rows(server)

    assert "would overwrite" in load(rejected, "--rejects", "in.csv", status=2)
    assert "No space left" in load(CLEAN + bad, "--rejects", "/dev/full", status=1)
    assert "--encoding" in load(CLEAN.replace("b,", "é,").encode("latin-1"), status=1)
    assert "cut short" in load(gzip.compress(CLEAN.encode())[:-6], status=1)


def test_the_later_line_wins_and_loading_again_changes_nothing(load, server):
    lines = [f"s{number % 50},{TEN + number % 700},{-number}\n" for number in range(2100)]
    expected = sorted((f"s{n % 50}", TEN + n % 700, -n) for n in range(1400, 2100))
    for _ in range(2):
        said = load("station,time,celsius\n" + "".join(lines))
        assert "Read 2,100 lines and wrote 700 rows" in said
        assert "1,400 lines had the key of an earlier line" in said
        assert "line 702 of in.csv" in said
        assert rows(server) == expected


def test_rows_of_many_partitions_stay_within_a_batch_s_limit(load, server):
    lines = [f"{number:0{number % 7 * 100 + 1}},{TEN},1\n" for number in range(35000)]
    load("station,time,celsius\n" + "".join(lines))
    assert rows(server, "count(*) FROM k.t") == [(35000,)]


def test_a_slow_pipe_is_stored_as_it_comes_and_outlasts_a_restart(binary, server):
    command = [binary, "load", "k.t", "--port", str(server.port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as loader:
        loader.stdin.write(CLEAN.encode())
        loader.stdin.flush()
        wait_until(lambda: rows(server) == CLEAN_ROWS)

        server.flags += ["--port", str(server.port)]
        server.restart(kill=True)
        loader.stdin.write(f"c,{TEN},1\nc,{TEN + 1},2\n".encode())
    assert loader.returncode == 0
    assert rows(server) == [*CLEAN_ROWS, ("c", TEN, 1), ("c", TEN + 1, 2)]


def test_booleans_and_counters(load, server):
    server.run(
        "CREATE TABLE k.b (p int PRIMARY KEY, is_on boolean)",
        "CREATE TABLE k.c (p int PRIMARY KEY, a counter, b counter)",
        "UPDATE k.c SET a = a + 100 WHERE p = 1",
    )
    load("p,Is On\n1,1\n2,0\n3,TRUE\n", table="k.b")
    assert rows(server, "* FROM k.b") == [(1, True), (2, False), (3, True)]
    for _ in range(2):
        load("p,a,b\n1,5,0\n2,-7,\n", table="k.c")
        assert rows(server, "* FROM k.c") == [(1, 5, 0), (2, -7, None)]


def test_create_finds_the_types(load, server):
    header = "Site ID,Logged At,Energy (Wh),Count,Code,OK,Day,Clock,Id,Order,Empty,Small\n"
    line = "7,{},{},{},007,true,2026-03-01,10:00,123e4567-e89b-12d3-a456-426614174000,x,,1\n"
    contents = header + line.format(TEN // 1000, 5, "n/a") + line.format(TEN + HOUR, 5.5, 2**40)
    flags = ["--create", "--key", "(Site ID, day), logged_at DESC", "--type", "small=tinyint"]
    said = load(contents, *flags, "--ttl", str(30 * 86400), table="new.t", piped=True)

    columns = "column_name, type FROM system_schema.columns WHERE keyspace_name = 'new'"
    assert dict(rows(server, columns)) == {
        **{"site_id": "bigint", "logged_at": "timestamp", "energy_wh": "double", "count": "bigint"},
        **{"code": "text", "ok": "boolean", "day": "date", "clock": "time", "id": "uuid"},
        **{"order": "text", "empty": "text", "small": "tinyint"},
    }
    assert "PRIMARY KEY ((site_id, day), logged_at)" in said
    assert "CLUSTERING ORDER BY (logged_at DESC)" in said
    assert "default_time_to_live = 2592000" in said
    assert "'compaction_window_unit': 'DAYS', 'compaction_window_size': 1}" in said
    assert rows(server, "logged_at, count FROM new.t") == [(TEN, None), (TEN + HOUR, 2**40)]

    assert "CREATE" not in load(contents, *flags, table="new.t")
    assert "with another key" in load(contents, "--create", "--key", "id", table="new.t", status=1)


def test_create_reads_the_whole_file_and_makes_nothing_in_doubt(load, server):
    create = ["--create", "--key", "station, time"]
    lines = [f"a,{TEN + number},{number}\n" for number in range(15000)]
    late_fraction = "station,time,level\n" + "".join(lines) + f"b,{TEN},0.5\n"
    assert "level double" in load(late_fraction, *create, table="k.late")

    for time, flag in ("2026-03-01 10:00", "--zone"), ("01.03.2026 10:00", "--time-format"):
        assert flag in load(f"station,time\na,{time}\n", *create, table="new.t", status=1)
    assert "--key takes" in load(CLEAN, "--create", "--key", "a, a", table="new.t", status=1)
    assert rows(server, "* FROM system_schema.keyspaces WHERE keyspace_name = 'new'") == []


def test_create_tells_times_from_other_numbers(load, server):
    create = ["--create", "--key", "station, time"]
    sheet = "station,time,date,uptime,count\na,46082.4166666667,46082,12,46082\n"
    excel = [*create, "--time-format", "excel"]
    assert "--time-format excel" in load(sheet, *create, table="k.sheet", status=1)
    assert "--zone" in load(sheet, *excel, table="k.sheet", status=1)
    load(sheet, *excel, "--zone", "UTC", table="k.sheet")
    where = "FROM k.sheet WHERE date = '2026-03-01' ALLOW FILTERING"
    assert rows(server, f"time, uptime, count {where}") == [(TEN, 12, 46082)]
    assert "time double" in load(sheet, *create, "--type", "time=double", table="k.kept")

    epochs = f"station,time,uptime,sent_at\na,5,12,{TEN // 1000}\n"
    said = load(epochs, *create, "--time-format", "epoch-s", table="k.epochs")
    assert "time timestamp,\n    uptime bigint,\n    sent_at timestamp," in said


def test_flags_that_cannot_work_are_refused(load):
    assert "--time-format takes" in load(CLEAN, "--time-format", "yyyy-MM-dd", status=2)
    said = load("secret\n", "--user", "ann", "--password-file", "-", piped=True, status=2)
    assert "both the password and the rows" in said


def test_the_first_steps_of_the_readme(binary, server, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (PROJECT / "README.md").read_text(), re.DOTALL)
    (steps,) = [block for block in blocks if "stationdb load" in block]
    (tmp_path / "examples").symlink_to(PROJECT / "examples")
    script = re.sub(r"(build/)?stationdb (\w+)", rf"{binary} \2 --port {server.port}", steps)
    said = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout

    readings = (PROJECT / "examples/readings.csv").read_text().splitlines()
    last_hour = [float(line.split(",")[2]) for line in readings if "attic,2026-03-01T23" in line]
    hour, average = said.splitlines()[-1].split(",")
    assert hour == "2026-03-01T23:00:00.000Z"
    assert float(average) == pytest.approx(sum(last_hour) / 4)
