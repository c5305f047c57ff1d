"""Certificates, and bare connections that use TLS or log in."""

import socket
import ssl
import subprocess
from pathlib import Path

from tests.harness.protocol import Connection, Frame, Opcode, long_string, parse_result, string_map

AUTH_RESPONSE = 0x0F
AUTH_SUCCESS = 0x10


class Authority:
    """Signs certificates, which it keeps in `folder` as NAME.pem with the key in NAME.key."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.certificate, self.key = self._make("authority")

    def sign(self, name: str, *alternative_names: str) -> tuple[Path, Path]:
        """Returns the certificate and its key."""
        flags = ["-CA", str(self.certificate), "-CAkey", str(self.key)]
        flags += ["-addext", "basicConstraints=critical,CA:FALSE"]
        if alternative_names:
            flags += ["-addext", f"subjectAltName={','.join(alternative_names)}"]
        return self._make(name, *flags)

    def client_context(self, identity: tuple[Path, Path] | None = None) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.certificate)
        if identity is not None:
            context.load_cert_chain(*identity)
        return context

    def _make(self, name: str, *flags: str) -> tuple[Path, Path]:
        certificate, key = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        command = ["openssl", "req", "-x509", "-nodes", "-subj", f"/O={self.folder.name}/CN={name}"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", *flags]
        subprocess.run(
            [*command, "-out", certificate, "-keyout", key], check=True, capture_output=True
        )
        return certificate, key


def credentials(user: str, password: str) -> bytes:
    """The body of an AUTH_RESPONSE."""
    return long_string(f"\0{user}\0{password}")


class GuardedConnection(Connection):
    """Has sent nothing yet but its TLS handshake, if any. `source` is its own address."""

    def __init__(
        self, port: int, tls: ssl.SSLContext | None = None, source: str = "127.0.0.1"
    ) -> None:
        self._tls = tls
        self._source = source
        super().__init__(port, start=False)

    def _dial(self, host: str, port: int) -> socket.socket:
        plain = socket.create_connection((host, port), 60, (self._source, 0))
        return plain if self._tls is None else self._tls.wrap_socket(plain, server_hostname=host)

    def start_up(self, **options: str) -> Frame:
        return self.call(Opcode.STARTUP, string_map({"CQL_VERSION": "3.0.0", **options}))

    def log_in(self, user: str, password: str) -> None:
        """Raises CqlError if it is refused."""
        reply = self.call(AUTH_RESPONSE, credentials(user, password))
        if reply.opcode != AUTH_SUCCESS:
            parse_result(reply)
