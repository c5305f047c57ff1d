"""The images, unpacked and run in namespaces, as Testcontainers' Cassandra modules run them."""

import json
import os
import signal
import tarfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile
from cassandra.policies import DCAwareRoundRobinPolicy

from tests.harness.server import PROJECT
from tests.harness.shipped import CPUS, NATIVE, VERSION, artefact, emulator_in, run, started

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
SNITCH = "GossipingPropertyFileSnitch"
JVM_FLAGS = "-Dcassandra.skip_wait_for_gossip_to_settle=0 -Dcassandra.initial_token=0"
USUAL = {
    "CASSANDRA_DC": "datacenter1",
    "CASSANDRA_SNITCH": SNITCH,
    "CASSANDRA_ENDPOINT_SNITCH": SNITCH,
    "HEAP_NEWSIZE": "128M",
    "MAX_HEAP_SIZE": "1024M",
    "JVM_OPTS": JVM_FLAGS,
}
OF_NODE = {
    "CASSANDRA_DC": "dc1",
    "CASSANDRA_RACK": "rack1",
    "CASSANDRA_LISTEN_ADDRESS": "auto",
    "CASSANDRA_BROADCAST_ADDRESS": "auto",
    "CASSANDRA_RPC_ADDRESS": "0.0.0.0",
    "CASSANDRA_USERNAME": "cassandra",
    "CASSANDRA_PASSWORD": "cassandra",
    "CASSANDRA_SNITCH": SNITCH,
    "CASSANDRA_ENDPOINT_SNITCH": SNITCH,
    "CASSANDRA_NUM_TOKENS": "1",
    "JVM_EXTRA_OPTS": JVM_FLAGS,
}
LOGIN = ["-u", "cassandra", "-p", "cassandra"]
RELEASE = "SELECT release_version FROM system.local"
SCHEMA = (PROJECT / "examples/schema.cql").read_text()

# An engine gives a container a layer of its own to write to, /proc and /dev.
ENTER = """
mount -t tmpfs none "$1" && mkdir "$1/upper" "$1/work" "$1/root" && cd "$1"
mount -t overlay none -o "lowerdir=$2,upperdir=upper,workdir=work" root
mkdir -p root/proc root/dev && mount -t proc none root/proc
touch root/dev/null && mount --bind /dev/null root/dev/null
eval "$3"
shift 3 && exec /usr/sbin/chroot "$@"
"""


class Image:
    def __init__(self, cpu, folder):
        archive = artefact(f"-image-{cpu}.tar")
        run("tar", "--extract", "--file", archive, "--directory", folder)
        run("umoci", "raw", "unpack", "--image", f"{folder}:{VERSION}", folder / "root")
        self.root = folder / "root"
        self.settings = json.loads(run("skopeo", "inspect", "--config", f"oci-archive:{archive}"))
        self.config = self.settings["config"]
        self.variables = dict(entry.split("=", 1) for entry in self.config["Env"])


class Container:
    def __init__(self, image, stack, variables, user, prepare):
        self.variables = image.variables | {"HOME": "/root"} | variables
        os.mkdir("layer")
        command = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", ENTER, "sh"]
        command += [Path("layer").resolve(), image.root, prepare, f"--userspec={user}", "root"]
        command += [*image.config["Entrypoint"], *image.config["Cmd"]]
        self.keeper = stack.enter_context(
            started(*command, until="Startup complete", env=self.variables)
        )
        pid = self.keeper.pid
        self.pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
        self.root = Path(f"/proc/{self.pid}/root")
        stack.callback(lambda: self.keeper.poll() is None and os.kill(self.pid, signal.SIGKILL))

    def execute(self, *command):
        """As `docker exec` does it for an image that names no user."""
        enter = ["nsenter", f"--target={self.pid}", "--mount", "--pid", "--root", "--wd"]
        return run(*enter, *command, env=self.variables)

    def copy_in(self, name, text, mode):
        (self.root / name).write_text(text)
        (self.root / name).chmod(mode)

    def wait_for_port(self):
        """The Java, Go and Node modules look at the port from inside, in any of these ways."""
        table = "cat /proc/net/tcp* | awk '{print $2}' | grep -i ':0*2352'"
        for way in table, "nc -w 1 localhost 9042 </dev/null", "bash -c '</dev/tcp/localhost/9042'":
            self.execute("/bin/sh", "-c", way)


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    return cache(lambda cpu: Image(cpu, tmp_path_factory.mktemp("image")))


@pytest.fixture
def start(image, network):
    hosts = "echo 127.0.0.1 localhost >root/etc/hosts"
    with ExitStack() as stack:
        yield lambda variables, user="0:0", prepare="true": Container(
            image(NATIVE), stack, variables, user, f"{hosts} && {prepare}"
        )


def cluster_in(datacenter):
    profile = ExecutionProfile(load_balancing_policy=DCAwareRoundRobinPolicy(datacenter))
    return Cluster(execution_profiles={EXEC_PROFILE_DEFAULT: profile}, protocol_version=5)


def write_and_read(datacenter="datacenter1"):
    with cluster_in(datacenter) as cluster:
        session = cluster.connect("bowls")
        session.execute("INSERT INTO device_events (device_id, event_ts) VALUES ('a', 0)")
        assert session.execute("SELECT device_id FROM device_events").one() == ("a",)


@pytest.mark.parametrize("cpu", CPUS)
def test_the_tar_is_also_what_docker_saves(image, cpu):
    archive = artefact(f"-image-{cpu}.tar")
    for tag in VERSION, "latest":
        place = f"docker-archive:{archive}:stationdb:{tag}"
        assert json.loads(run("skopeo", "inspect", "--config", place)) == image(cpu).settings
    run("skopeo", "copy", "--quiet", place, "dir:copy")  # Checks each layer's digest.

    assert image(cpu).settings["architecture"] == ARCHITECTURES[cpu]
    assert list(image(cpu).config["ExposedPorts"]) == ["9042/tcp"]
    assert not image(cpu).config.get("User")
    with tarfile.open(archive) as files:
        assert "oci-layout" in files.getnames()


@pytest.mark.parametrize("cpu", [cpu for cpu in CPUS if cpu != NATIVE])
def test_the_other_cpus_server_and_cqlsh_under_an_emulator(image, network, cpu):
    root = image(cpu).root
    inside = ["/usr/sbin/chroot", root, *emulator_in(root, cpu)]
    options = {"env": image(cpu).variables | {"HOME": "/root"}}
    with started(*inside, "/usr/local/bin/stationdb", "serve", until="Startup complete", **options):
        cqlsh = [*inside, "/usr/bin/python3", "/usr/local/bin/cqlsh", "--connect-timeout=60"]
        assert "5.0" in run(*cqlsh, "-e", RELEASE, **options)
    assert "setpriv" in run(*inside, "/usr/bin/setpriv", "--version")
    assert run(*inside, "/bin/sh", "-c", "echo $((1 + 1))") == "2\n"


@pytest.mark.parametrize(
    ("user", "prepare"),
    [("0:0", "true"), ("999:999", "true"), ("0:0", "chown 0:0 root/var/lib/stationdb")],
    ids=["as it is", "with --user", "on a new bind mount"],
)
def test_the_server_is_its_own_user_and_stops_cleanly(start, user, prepare):
    container = start({}, user, prepare)
    status = Path(f"/proc/{container.pid}/status").read_text()
    assert "Name:\tstationdb\n" in status
    assert "Uid:\t999\t999\t999\t999\nGid:\t999\t999\t999\t999\n" in status
    assert "CapEff:\t0000000000000000" in status
    assert (container.root / "var/lib/stationdb/manifest").stat().st_uid == 999
    os.kill(container.pid, signal.SIGTERM)
    assert container.keeper.wait() == 0


def test_as_the_java_module(start):
    container = start(USUAL)
    assert "5.0" in container.execute("cqlsh", *LOGIN, "-e", RELEASE)
    container.copy_in("init.cql", SCHEMA, 0o600)
    container.execute("cqlsh", *LOGIN, "-f", "init.cql")
    write_and_read()


def test_as_the_go_module(start):
    container = start(USUAL)
    container.wait_for_port()
    assert "COMPLETED" in container.execute("cqlsh", "-e", "SELECT bootstrapped FROM system.local")
    container.copy_in("init.cql", SCHEMA, 0o755)
    container.copy_in("init.sh", "#!/usr/bin/env bash\ncqlsh -f /init.cql\n", 0o700)
    container.execute("/bin/sh", "/init.sh")
    container.execute("/init.sh")
    write_and_read()


def test_as_the_python_module(start):
    start(USUAL | {"STATIONDB_EPHEMERAL": "true"})  # It waits only for the ready line.
    with cluster_in("datacenter1") as cluster:
        assert cluster.connect().execute(RELEASE).one()[0].startswith("5.0")


def test_as_the_node_module(start):
    container = start(OF_NODE)
    health = f'cqlsh {" ".join(LOGIN)} -e "{RELEASE};"'
    assert "5.0" in container.execute("/bin/sh", "-c", health)
    container.wait_for_port()
    container.execute("cqlsh", "-e", SCHEMA.replace("datacenter1", "dc1").strip())
    write_and_read("dc1")
