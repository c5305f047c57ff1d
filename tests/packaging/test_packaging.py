"""What gets installed, tried from outside the checkout. Nothing here changes this system."""

import os
import re
import shutil
import subprocess

import pytest

from tests.harness.backup import Backup, Follower
from tests.harness.history import History
from tests.harness.server import PROJECT, Stationdb, example_statements

BUILD_AS_GIVEN = os.environ.get("BUILD", "build")
BUILD = PROJECT / BUILD_AS_GIVEN


def run(*command, **options):
    finished = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished


def files_below(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def serve_and_back_up(binary, folder):
    with Stationdb(binary, folder / "server") as server:
        run(binary, "bench", "sensor", "--count", "1000", "--verify", "--port", str(server.port))
        run(binary, "backup", "copy/data", "--port", str(server.port), cwd=folder)
    with Stationdb(binary, folder / "copy") as copy, copy.connect() as connection:
        assert connection.rows("SELECT count(*) FROM bowls.devicedatatable") == [(1000,)]


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "root"
    (folder / "var/lib/dpkg").mkdir(parents=True)
    return folder


@pytest.fixture
def dpkg(root):
    """Runs dpkg on `root`, where the package is installed."""

    def run_dpkg(*arguments):
        forces = "--force-depends,not-root,script-chrootless,bad-path"
        return run("dpkg", f"--root={root}", f"--log={root}/log", forces, *arguments)

    [package] = BUILD.glob("stationdb_*.deb")
    run_dpkg("--install", package)
    return run_dpkg


def test_make_install_and_uninstall(tmp_path):
    stage = tmp_path / "a stage"
    settings = ["-C", PROJECT, f"BUILD={BUILD_AS_GIVEN}", "PREFIX=/opt/s", f"DESTDIR={stage}"]
    run("make", "install", *settings)
    installed = files_below(stage)
    assert {"opt/s/bin/stationdb", "opt/s/share/man/man1/stationdb.1"} < installed
    manual = {"LICENSE", "docs/commands.md", "docs/history/page.png", "examples/python/pytest.ini"}
    assert manual < files_below(stage / "opt/s/share/doc/stationdb")
    assert all(path.startswith("opt/s/") for path in installed)
    serve_and_back_up(stage / "opt/s/bin/stationdb", tmp_path)

    run("make", "uninstall", *settings)
    assert files_below(stage) == set()


def test_the_package_runs_and_keeps_the_data(dpkg, root, tmp_path):
    serve_and_back_up(root / "usr/bin/stationdb", tmp_path)
    enabled = root / "etc/systemd/system/multi-user.target.wants/stationdb.service"
    assert list(enabled.parent.iterdir()) == [enabled]
    assert enabled.is_symlink()
    for name in "stationdb-backup", "stationdb-ocpp":
        assert (root / "etc/default" / name).stat().st_mode & 0o077 == 0

    data = (tmp_path / "server/data").rename(root / "var/lib/stationdb")
    before = files_below(data)
    assert "is kept" in dpkg("--purge", "stationdb").stdout
    assert files_below(data) == before
    assert not (root / "usr/bin/stationdb").exists()
    assert not enabled.is_symlink()


@pytest.mark.usefixtures("dpkg")
@pytest.mark.parametrize(
    "name", ["stationdb.service", "stationdb-backup.service", "stationdb-ocpp.service"]
)
def test_the_unit_is_valid_and_confined(root, tmp_path, name):
    unit = tmp_path / name
    text = (root / "lib/systemd/system" / name).read_text()
    unit.write_text(text.replace("=/usr/bin/", f"={root}/usr/bin/"))
    environment = os.environ | {"MANPATH": str(root / "usr/share/man")}
    assert "stationdb" not in run("systemd-analyze", "verify", unit, env=environment).stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_every_variable_in_the_settings_is_a_flag():
    flags = re.findall(r"--([a-z-]+)", run(BUILD / "stationdb", "serve", "--help").stdout)
    for path in ["packaging/stationdb.default", "packaging/stationdb.service", "Dockerfile"]:
        for name in re.findall(r"STATIONDB_(\w+)", (PROJECT / path).read_text()):
            assert name.lower().replace("_", "-") in flags


@pytest.mark.parametrize("command", [["ocpp", "serve"], ["backup"]])
def test_every_variable_in_a_clients_settings_is_known(command):
    text = run(BUILD / "stationdb", *command, "--help").stdout
    settings = (PROJECT / f"packaging/stationdb-{command[0]}.default").read_text()
    for name in re.findall(r"STATIONDB_(\w+)", settings):
        assert f"--{name.lower().replace('_', '-')} " in text or f"STATIONDB_{name} " in text


def test_the_man_page_has_every_word_of_the_help():
    environment = os.environ | {"MANWIDTH": "2000", "LC_ALL": "C"}
    page = run("man", "--warnings", "--local-file", BUILD / "stationdb.1", env=environment)
    assert page.stderr == ""

    overview = run(BUILD / "stationdb", "--help").stdout
    commands = re.findall(r"^  (\w+)  ", overview, re.MULTILINE)
    assert "backup" in commands
    for command in [*commands, "ocpp import"]:
        text = run(BUILD / "stationdb", *command.split(), "--help").stdout.removeprefix("Usage:")
        text = re.sub(r"^(\w+):$", r"\1", text, flags=re.MULTILINE)
        assert " ".join(text.split()) in " ".join(page.stdout.split())


def test_the_manuals_rclone_command_carries_a_followed_backup(tmp_path):
    backup, remote = (Backup(BUILD / "stationdb", tmp_path / name) for name in ("near", "far"))
    [script] = re.findall(
        r"```sh\n([^`]*rclone sync[^`]*)", (PROJECT / "docs/backup.md").read_text()
    )
    script = script.replace("/backups/stationdb", "near").replace("remote:stationdb", "far")
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}

    with Stationdb(backup.binary, tmp_path / "server") as server:
        bench = [backup.binary, "bench", "sensor", "--count", "1000", "--port", str(server.port)]
        run(*bench)
        server.flush()
        with Follower(backup, server.port):
            backup.await_present()
            run(*bench)
            backup.await_present()
            run("sh", "-c", script, env=environment)

    shutil.rmtree(backup.path)
    backup.path.mkdir()
    assert subprocess.run(["sh", "-c", script], env=environment, check=False).returncode == 1
    assert len(list(remote.path.rglob("*.sst"))) == 1
    with remote.restore() as copy, copy.connect() as connection:
        assert connection.rows("SELECT count(*) FROM bowls.devicedatatable") == [(2000,)]


def test_promtool_accepts_the_metrics(tmp_path):
    with Stationdb(BUILD / "stationdb", tmp_path, "--http-port", "0") as server:
        for statements in [], example_statements():
            server.run(*statements)
            run(BUILD / "promtool", "check", "metrics", input=server.get("/metrics")[1])
        with History(BUILD / "stationdb", server).serve() as web:
            run(BUILD / "promtool", "check", "metrics", input=web.get("metrics")[1])
