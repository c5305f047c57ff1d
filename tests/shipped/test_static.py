"""The static binaries, each alone in an empty root folder."""

import json
import shutil
import socket
import struct
import tarfile
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import Cluster

from tests.harness.access import Authority
from tests.harness.server import PROJECT
from tests.harness.shipped import CPUS, DIST, artefact, emulator_in, run, started

READY = "Startup complete"
REPEATS = 70_000  # So that a read of the file ends inside a character.
TEXTS = {
    "utf-16": "é€ж日😀",
    "UTF-16BE": "é€ж日😀",
    "utf-32le": "é€ж日😀",
    "utf8": "é€ж日😀",
    "windows-1252": "é€ß„",
    "cp1250": "łőč€",
    "windows-1251": "жЯ№",
    "latin1": "éßÿ",
    "ISO-8859-15": "é€œ",
    "cp437": "é░ß",
    "cp850": "éØß",
    "koi8-r": "жЯ",
    "shift_jis": "日本ｶﾅ",
    "euc-jp": "日本かな",
    "gb18030": "充电é😀",
    "big5": "充電",
    "euc-kr": "충전",
}


@pytest.fixture(params=CPUS)
def stationdb(request, unpacked, tmp_path, network, monkeypatch):
    """The command for the binary, whose root is `tmp_path`."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    shutil.copy(unpacked(request.param) / "stationdb", tmp_path)
    return ["chroot", tmp_path, *emulator_in(tmp_path, request.param), "/stationdb"]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def heartbeat(station, time="2025-07-01T12:00:00Z", note=""):
    frame = [2, "1", "DataTransfer", {"data": note}]
    return json.dumps({"station": station, "time": time, "frame": frame}, ensure_ascii=False) + "\n"


def commands(station):
    address = f"http://127.0.0.1:8080/api/history?station={station}&day=2025-07-01"
    with urllib.request.urlopen(address) as answer:
        return json.load(answer)["commands"]


def answer_names(resolver):
    """A name server for which every name is 127.0.0.7. An empty message ends it."""
    while (message := resolver.recvfrom(512))[0]:
        query, sender = message
        question = query[12 : query.index(0, 12) + 5]
        wants_ipv4 = question[-4:-2] == b"\0\1"
        header = query[:2] + struct.pack(">5H", 0x8180, 1, wants_ipv4, 0, 0)
        record = struct.pack(">3HIH4B", 0xC00C, 1, 1, 60, 4, 127, 0, 0, 7) if wants_ipv4 else b""
        resolver.sendto(header + question + record, sender)


def test_the_checksums_cover_every_artefact():
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=DIST)
    endings = [".jar", ".pom", ".tgz"]
    for cpu in CPUS:
        endings += [f"-linux-{cpu}.tar.gz", f"-image-{cpu}.tar", f"-*{cpu}.whl"]
    for ending in endings:
        assert f"{artefact(ending).name}: OK" in checked
    assert ".deb: OK" in checked


@pytest.mark.parametrize("cpu", CPUS)
def test_every_copy_is_the_same_binary_and_has_the_notices(unpacked, cpu):
    binary, notices = ((unpacked(cpu) / name).read_bytes() for name in ["stationdb", "NOTICES"])
    for name in b"libc6-dev libssl-dev libgmp-dev libmicrohttpd musl /usr/share/common".split():
        assert b"\n======== " + name in notices

    with zipfile.ZipFile(artefact(".jar")) as jar, tarfile.open(artefact(".tgz")) as package:
        assert jar.read(f"stationdb/{cpu}/stationdb") == binary
        assert package.extractfile(f"package/bin/{cpu}/stationdb").read() == binary
        assert "META-INF/NOTICES" in jar.namelist()
        assert "package/NOTICES" in package.getnames()
    with zipfile.ZipFile(artefact(f"-*{cpu}.whl")) as wheel:
        assert {binary, notices} <= {wheel.read(name) for name in wheel.namelist()}


def test_a_driver_logs_in_over_tls_and_its_rows_outlast_a_kill(stationdb, tmp_path):
    authority = Authority(tmp_path)
    authority.sign("server", "IP:127.0.0.1", "DNS:localhost")
    shutil.copy(PROJECT / "examples/schema.cql", tmp_path)
    write(tmp_path / "password", "a long password\n")
    run(*stationdb, "user", "add", "ada", "--users=users", "--new-password-file=password")
    serve = [*stationdb, "serve", "--users=users", "--init=schema.cql", "--http-port=9180"]
    serve += ["--tls-cert=server.pem", "--tls-key=server.key"]

    def cluster():
        login = PlainTextAuthProvider("ada", "a long password")
        return Cluster(auth_provider=login, ssl_context=authority.client_context())

    with started(*serve, until=READY), cluster() as client:
        insert = "INSERT INTO device_events (device_id, event_ts, amount) VALUES ('a', %s, 1.5)"
        session = client.connect("bowls")
        for time in range(10):
            session.execute(insert, [time])

    with started(*serve, until=READY), cluster() as client:
        total = "SELECT sum(amount) FROM device_events WHERE device_id = 'a' AND event_ts >= 4"
        assert client.connect("bowls").execute(total).one() == (9,)
        assert urllib.request.urlopen("http://127.0.0.1:9180/health").read() == b"ok\n"

        status = [*stationdb, "status", "--host=localhost", "--tls", "--user=ada"]
        status += ["--password-file=password"]
        assert "certificate" in run(*status, status=1)
        write(tmp_path / "etc/pki/tls/certs/ca-bundle.crt", authority.certificate.read_text())
        assert "bowls.device_events" in run(*status)


def test_host_names(stationdb, tmp_path):
    write(tmp_path / "etc/nsswitch.conf", "hosts: resolve [!UNAVAIL=return] myhostname\n")
    write(tmp_path / "etc/hosts", "127.0.0.7 listed.test\n")
    write(tmp_path / "etc/resolv.conf", "nameserver 127.0.0.53\n")
    with (
        started(*stationdb, "serve", "--ephemeral", "--listen=listed.test", until="127.0.0.7:9042"),
        socket.socket(type=socket.SOCK_DGRAM) as resolver,
        ThreadPoolExecutor() as threads,
    ):
        assert "asked.test" in run(*stationdb, "status", "--host=asked.test", status=1)
        resolver.bind(("127.0.0.53", 53))
        threads.submit(answer_names, resolver)
        try:
            assert "Memory" in run(*stationdb, "status", "--host=asked.test")
        finally:
            resolver.sendto(b"", resolver.getsockname())


def test_encodings_zones_and_the_web_page(stationdb, tmp_path):
    load = [*stationdb, "ocpp", "import", "log"]
    with started(*stationdb, "serve", "--ephemeral", until=READY):
        for encoding, text in TEXTS.items():
            (tmp_path / "log").write_text(heartbeat(encoding, note=text * REPEATS), encoding)
            run(*load, *([] if encoding == "utf-16" else ["--encoding", encoding]))
        assert "'nope' is unknown" in run(*load, "--encoding=nope", status=1)

        write(tmp_path / "log", heartbeat("local", "2025-07-01 12:00:00"))
        assert "need tzdata" in run(*load, "--zone=Europe/Berlin", status=2)
        (tmp_path / "usr/share/zoneinfo/Europe").mkdir(parents=True)
        shutil.copy("/usr/share/zoneinfo/Europe/Berlin", tmp_path / "usr/share/zoneinfo/Europe")
        run(*load, "--zone=Europe/Berlin")

        with started(*stationdb, "ocpp", "serve", until="8080"):
            assert b"<html" in urllib.request.urlopen("http://127.0.0.1:8080/").read()
            assert commands("local")[0]["created_at"] == "2025-07-01T10:00:00.000Z"
            for encoding, text in TEXTS.items():
                assert json.loads(commands(encoding)[0]["request"]) == {"data": text * REPEATS}
