"""Runs one program for each driver and framework. `make test-drivers` builds them.

A program takes HOST PORT KEYSPACE and checks its own answers. When it prints "restart", the server
is killed and started again, and the program is sent an empty line. It must then go on with the same
session and prepared statements, and print "done" at its end.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.drivers.port_mapping import PortMapping
from tests.harness.server import PROJECT

HERE = Path(__file__).parent
BUILD = Path(os.environ.get("DRIVERS_BUILD", PROJECT / "build/drivers"))
RUST = "rust/debug/stationdb-driver-test"
KEYSPACE = "charging"
READING_COUNT = 250

pytestmark = pytest.mark.timeout(300)


def java(package, *options):
    libraries = (BUILD / "java/classpath").read_text()
    quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    classpath = f"{BUILD}/java/classes:{libraries}"
    return ["java", *quick_start, *options, "-cp", classpath, f"{package}.Program"]


def run(server, *command, restart_count=1, address=None):
    host, port = address or (server.host, server.port)
    arguments = [*command, host, str(port), KEYSPACE]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    signals = []
    with subprocess.Popen(arguments, cwd=HERE, text=True, **pipes) as program:
        try:
            for line in program.stdout:
                print(line, end="")
                if line in ("restart\n", "done\n"):
                    signals.append(line.strip())
                if line == "restart\n":
                    server.restart(kill=True)
                    print(file=program.stdin, flush=True)
            assert program.wait() == 0
        finally:
            program.kill()
    assert signals == ["restart"] * restart_count + ["done"]


def test_java(server):
    run(server, *java("driver"))


def test_java_with_lz4(server):
    run(server, *java("driver", "-Ddatastax-java-driver.advanced.protocol.compression=lz4"))


@pytest.mark.usefixtures("keyspace")
def test_spring_data(server):
    run(server, *java("spring"))


@pytest.mark.usefixtures("keyspace")
def test_flyway(server):
    run(server, *java("flyway"), restart_count=0)


def test_python(server):
    run(server, sys.executable, "python/program.py")


@pytest.mark.parametrize("version", [1, 2])
def test_gocql(server, version):
    run(server, BUILD / f"gocql{version}")


def test_node(server):
    run(server, "node", "node/program.js")


def test_rust(server):
    run(server, BUILD / RUST)


@pytest.mark.parametrize("program", [RUST, "gocql1"], ids=["rust", "gocql1"])
def test_drivers_that_dial_the_advertised_address_work_through_a_port_mapping(server, program):
    with PortMapping("127.0.0.2", (server.host, server.port)) as mapping:
        host, port = mapping.server_address
        server.flags += ["--advertise-address", host, "--advertise-port", str(port)]
        server.restart()
        run(server, BUILD / program, address=(host, port))
    assert mapping.sent.count(b"CS-1") > READING_COUNT
