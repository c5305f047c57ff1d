"""Each wrapper, installed in a copy of its example as the manual says."""

import os
import re
import shutil
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import pytest

from tests.harness.server import PROJECT, wait_until
from tests.harness.shipped import NATIVE, VERSION, artefact, run

HERE = Path(__file__).parent
NOT_SOURCE = shutil.ignore_patterns(".*", "build", "data", "dist", "node_modules", "target")
MAVEN = ["mvn", "--batch-mode", "--no-transfer-progress"]
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                found.append(process)
    return found


@pytest.fixture
def example(tmp_path, monkeypatch):
    """example(language) enters a copy of that example. No server may be left running there."""
    monkeypatch.setenv("STATIONDB_USERS", "/meant/for/a/real/server")
    monkeypatch.setenv("CASSANDRA_DC", "production")
    shutil.copytree(PROJECT / "examples", tmp_path / "examples", ignore=NOT_SOURCE)
    yield lambda language: monkeypatch.chdir(tmp_path / "examples" / language)
    monkeypatch.chdir(tmp_path)
    wait_until(lambda: not processes_in(tmp_path / "examples"), 10)


def without_make():
    return {name: value for name, value in os.environ.items() if "MAKE" not in name}


def pip_install(source, **options):
    """Into a new environment, which borrows pytest and the driver from ours. Returns its bin/."""
    folder = Path("../venv").resolve()
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(sys.executable, "-m", "pip", "--python", folder, "install", source, **options)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin"


def test_python(example):
    example("python")
    programs = pip_install(artefact(f"-*{NATIVE}.whl"))
    assert run(programs / "stationdb", "--version") == f"stationdb {VERSION}\n"
    assert "3 passed" in run(programs / "python", "-m", "pytest", "--numprocesses=2")

    shutil.copy(HERE / "python/seed_conftest.py", "conftest.py")
    checks = shutil.copy(HERE / "python/wrapper_checks.py", ".")
    assert "11 passed" in run(programs / "python", "-m", "pytest", checks)

    killed = "import os, stationdb; server = stationdb.Stationdb().start(); os.kill(os.getpid(), 9)"
    run(programs / "python", "-c", killed, status=-9)


def test_python_in_a_target_folder():
    run(sys.executable, "-m", "pip", "install", "--target=packages", artefact(f"-*{NATIVE}.whl"))
    program = "import stationdb; stationdb.Stationdb().start().savepoint()"
    run(sys.executable, "-c", program, env=os.environ | {"PYTHONPATH": "packages"})


def test_python_from_the_checkout(example):
    example("python")
    programs = pip_install(PROJECT, env=without_make())
    assert "3 passed" in run(programs / "python", "-m", "pytest")


def test_python_from_a_git_url(example, tmp_path):
    source = shutil.copytree(PROJECT, tmp_path / "source", symlinks=True, ignore=NOT_SOURCE)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in ["init"], ["add", "."], ["commit", "--message=All"]:
        run(*git, *step)

    example("python")
    programs = pip_install(f"git+file://{source}", env=without_make() | {"CFLAGS": "-O0"})
    assert "3 passed" in run(programs / "python", "-m", "pytest")


def test_java(example, monkeypatch):
    example("java")
    monkeypatch.setenv("MAVEN_OPTS", QUICK_JVM)
    shutil.copy(HERE / "java/WrapperTest.java", "src/readings")
    files = f"-Dfile={artefact('.jar')}", f"-DpomFile={artefact('.pom')}"
    run(*MAVEN, "install:install-file", *files, cwd="..")
    output = run(*MAVEN, "test", f"-Dstationdb.version={VERSION}", f"-DargLine={QUICK_JVM}")
    assert "Tests run: 10, Failures: 0, Errors: 0, Skipped: 0" in output


def test_node(example):
    example("node")
    run("npm", "install", "--no-audit", "--no-fund", "--save-dev", artefact(".tgz"))
    assert re.search(r"\bpass 3\b", run("node", "--test", "--test-concurrency=2", timeout=120))

    shutil.copytree(HERE / "node", ".", dirs_exist_ok=True)
    assert re.search(r"\bpass 8\b", run("node", "--test", "--test-force-exit", "wrapper.test.js"))

    command = ["node_modules/.bin/stationdb", "exec", "--", "sh", "-c", "exit 7"]
    assert run(*command, status=7, env={"PATH": os.environ["PATH"]}) == ""
    tools = PROJECT / "integrations/node/node_modules"
    types = ["--typeRoots", tools / "@types", "--types", "node", "--module", "node16"]
    run(tools / ".bin/tsc", "--noEmit", "--strict", "--target", "es2022", *types, "types.mts")


def test_go(example, binary, tmp_path, monkeypatch):
    example("go")
    shutil.copytree(PROJECT / "integrations/go", tmp_path / "integrations/go")
    shutil.copy(HERE / "go/wrapper_test.go", ".")
    monkeypatch.setenv("PATH", str(binary.parent), prepend=":")
    run("go", "vet")
    assert run("go", "test", "-count=1", "-v").count("--- PASS") == 9
