"""Real Apache Cassandra on loopback, from its jars. Needs JDK 17 and Maven.

As a program, it runs one node until it is interrupted.
"""

import argparse
import ctypes.util
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address
from pathlib import Path

from tests.harness.server import PATIENCE_SECONDS, Server, ServerError, folder_bytes, wait_until

VERSION = "5.0.9"

POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>jars</artifactId><version>0</version>
  <dependencies><dependency>
    <groupId>org.apache.cassandra</groupId><artifactId>cassandra-all</artifactId>
    <version>{VERSION}</version>
  </dependency></dependencies>
</project>"""

LOG_SETTINGS = """<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d{HH:mm:ss.SSS} %-5level %logger{0}: %message%n</pattern></encoder>
  </appender>
  <root level="INFO"><appender-ref ref="console"/></root>
</configuration>"""

# The JDK's internals that Cassandra reaches into.
OPENED_PACKAGES = {
    "java.base": (
        "java.io java.lang java.lang.module java.lang.reflect java.math java.net java.nio "
        "java.util java.util.concurrent java.util.concurrent.atomic jdk.internal.loader "
        "jdk.internal.math jdk.internal.misc jdk.internal.module jdk.internal.ref "
        "jdk.internal.reflect jdk.internal.util.jar sun.nio.ch"
    ),
    "java.management": "com.sun.jmx.remote.security",
    "java.management.rmi": "com.sun.jmx.remote.internal.rmi",
    "java.rmi": "sun.rmi.registry sun.rmi.server",
    "java.sql": "java.sql",
    "jdk.management": "com.sun.management.internal",
}

# The collector as Cassandra's own start script sets it up on JDK 17.
COLLECTOR_FLAGS = (
    "-XX:+UseG1GC -XX:+ParallelRefProcEnabled -XX:MaxTenuringThreshold=2 -XX:G1HeapRegionSize=16m "
    "-XX:+UnlockExperimentalVMOptions -XX:G1NewSizePercent=50 -XX:MaxGCPauseMillis=300 "
    "-XX:+PerfDisableSharedMem -XX:+AlwaysPreTouch"
)
SHORT_LIVED_FLAGS = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:+PerfDisableSharedMem"


@dataclass(frozen=True)
class Settings:
    """For a cluster, give each node the same port and `seed`, and 127.0.0.1, .2 and .3."""

    port: int = 9142
    address: str = "127.0.0.1"
    seed: str = "127.0.0.1"
    heap: str = "1G"
    port_step: int = 1000  # Gossip lies one step above the CQL port, and JMX two.
    syncs_first: bool = False  # As shipped, it acknowledges at once and syncs every 10 seconds.
    is_tuned: bool = False  # Trie memtables off the heap, BTI files and direct log writes.
    is_patient: bool = False  # A request caught in a pause is answered late, not with a timeout.
    needs_login: bool = False  # The user and the password are both "cassandra".
    is_short_lived: bool = False  # Skips the JVM's slow compiler, which a test does not earn back.
    is_disposable: bool = False  # Changes its schema much faster, but may lose it at a restart.


@cache
def find_java() -> str:
    homes = [os.environ.get("JAVA_HOME"), *map(str, Path("/usr/lib/jvm").glob("*17*"))]
    for java in [*(f"{home}/bin/java" for home in homes if home), "java"]:
        if shutil.which(java):
            banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False)
            if re.search(r'version "17\b', banner.stderr):
                return java
    raise ServerError("Cassandra needs JDK 17: install it, or point JAVA_HOME at it")


def fetch_jars() -> Path:
    cache_home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "stationdb"
    jars = cache_home / f"cassandra-{VERSION}"
    if not jars.exists():
        cache_home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_home) as scratch:
            Path(scratch, "pom.xml").write_text(POM)
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime"]
            subprocess.run(["mvn", "--batch-mode", "--quiet", *goal], cwd=scratch, check=True)
            Path(scratch, "target/dependency").rename(jars)
    return jars


def configuration(settings: Settings) -> dict[str, object]:
    gossip_port = settings.port + settings.port_step
    seeds = {
        "class_name": "org.apache.cassandra.locator.SimpleSeedProvider",
        "parameters": [{"seeds": f"{settings.seed}:{gossip_port}"}],
    }
    entries: dict[str, object] = {
        "cluster_name": "Test Cluster",
        "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
        "endpoint_snitch": "SimpleSnitch",
        "num_tokens": 16,
        "seed_provider": [seeds],
        "listen_address": settings.address,
        "rpc_address": settings.address,
        "storage_port": gossip_port,
        "native_transport_port": settings.port,
        "storage_compatibility_mode": "NONE",
        "auto_bootstrap": False,
        "auto_snapshot": False,
        "commitlog_sync": "batch" if settings.syncs_first else "periodic",
    }
    if not settings.syncs_first:
        entries["commitlog_sync_period"] = "10s"
    if settings.is_patient:
        for stage in ("read_request", "write_request", "native_transport"):
            entries[f"{stage}_timeout"] = "25s"
    if settings.needs_login:
        entries["authenticator"] = "PasswordAuthenticator"
    if settings.is_tuned:
        entries["memtable"] = {"configurations": {"default": {"class_name": "TrieMemtable"}}}
        entries["memtable_allocation_type"] = "offheap_objects"
        entries["sstable"] = {"selected_format": "bti"}
        entries["commitlog_disk_access_mode"] = "auto"
    return entries


class Cassandra(Server):
    def __init__(self, folder: Path, settings: Settings) -> None:
        if not all(IPv4Address(text).is_loopback for text in (settings.address, settings.seed)):
            raise ValueError("a node and its seed must have addresses in 127.0.0.0/8")

        super().__init__(folder.resolve())
        self.settings = settings
        self.host = settings.address
        self.port = settings.port
        # JMX always binds 127.0.0.1, so the nodes of a cluster cannot share its port.
        self.jmx_port = self.port + 2 * settings.port_step + IPv4Address(self.host).packed[-1]
        self.jars = fetch_jars()

    def start(self) -> None:
        (self.folder / "triggers").mkdir(exist_ok=True)
        (self.folder / "logback.xml").write_text(LOG_SETTINGS)
        # JSON is YAML too.
        (self.folder / "cassandra.yaml").write_text(json.dumps(configuration(self.settings)))

        environment = dict(os.environ)
        if allocator := ctypes.util.find_library("jemalloc"):
            environment["LD_PRELOAD"] = allocator

        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [
                    *self._java(),
                    *self._node_flags(),
                    "org.apache.cassandra.service.CassandraDaemon",
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
            )

        deadline = time.monotonic() + PATIENCE_SECONDS
        while b"Startup complete" not in self.log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise self._failure("Cassandra did not start")
            time.sleep(0.05)

    def await_schema(self) -> None:
        def agree() -> bool:
            with self.connect() as connection:
                select = "SELECT schema_version FROM system.{}".format
                return (
                    len({*connection.rows(select("local")), *connection.rows(select("peers_v2"))})
                    == 1
                )

        wait_until(agree)

    def nodetool(self, *arguments: str) -> str:
        tool = ["org.apache.cassandra.tools.NodeTool", "--port", str(self.jmx_port), *arguments]
        return subprocess.check_output([*self._java(), *tool], text=True)

    def flush(self) -> None:
        self.nodetool("flush")

    def compact(self) -> None:
        self.flush()
        self.nodetool("compact")

    def table_bytes(self, table: str = "") -> int:
        folders = self.data.glob(table.replace(".", "/") + "-*") if table else [self.data]
        return sum(map(folder_bytes, folders))

    def _check_exit(self, status: int, sent: signal.Signals) -> None:
        """How Cassandra exits is not under test."""

    def _java(self) -> list[str]:
        opens = [
            f"--add-opens={module}/{package}=ALL-UNNAMED"
            for module, packages in OPENED_PACKAGES.items()
            for package in packages.split()
        ]
        return [
            find_java(),
            f"--class-path={self.jars}/*",
            f"-Dlogback.configurationFile={self.folder}/logback.xml",
            f"-Duser.home={self.folder}",
            "-Djava.net.preferIPv4Stack=true",
            *opens,
        ]

    def _node_flags(self) -> list[str]:
        properties = {
            "cassandra-foreground": "yes",
            "cassandra.config": (self.folder / "cassandra.yaml").as_uri(),
            "cassandra.storagedir": self.folder,
            "cassandra.triggers_dir": self.folder / "triggers",
            "cassandra.jmx.local.port": self.jmx_port,
            # These three cut waits that are meant for real networks.
            "cassandra.skip_wait_for_gossip_to_settle": 0,
            "cassandra.ring_delay_ms": 1000,
            "cassandra.superuser_setup_delay_ms": 0,
            "cassandra.unsafesystem": str(self.settings.is_disposable).lower(),
            "cassandra.test.flush_local_schema_changes": str(
                not self.settings.is_disposable
            ).lower(),
            "io.netty.tryReflectionSetAccessible": "true",
            "jdk.attach.allowAttachSelf": "true",
        }
        return [
            f"-javaagent:{next(self.jars.glob('jamm-*.jar'))}",
            f"-Xms{self.settings.heap}",
            f"-Xmx{self.settings.heap}",
            *(SHORT_LIVED_FLAGS if self.settings.is_short_lived else COLLECTOR_FLAGS).split(),
            *(f"-D{name}={value}" for name, value in properties.items()),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.harness.cassandra", description=__doc__)
    parser.add_argument("folder", type=Path, help="for its data, settings and log")
    parser.add_argument("--port", type=int, default=Settings.port)
    parser.add_argument("--address", default=Settings.address)
    parser.add_argument("--seed", default=Settings.seed)
    parser.add_argument("--heap", default=Settings.heap)
    parser.add_argument("--syncs-first", action="store_true")
    parser.add_argument("--tuned", dest="is_tuned", action="store_true")
    parser.add_argument("--login", dest="needs_login", action="store_true")
    arguments = vars(parser.parse_args())

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    node = Cassandra(arguments.pop("folder"), Settings(**arguments))
    with suppress(KeyboardInterrupt), node:
        print(f"Cassandra {VERSION} is on {node.host}:{node.port}", flush=True)
        assert node.process is not None
        node.process.wait()


if __name__ == "__main__":
    main()
