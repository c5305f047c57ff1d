"""What a container's published port does: connections to one address go on to another."""

import select
import socket
import socketserver
import threading
from contextlib import suppress


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(ConnectionError), socket.create_connection(self.server.inside) as inside:
            while True:
                source = select.select([self.request, inside], [], [])[0][0]
                data = source.recv(2**16)
                if not data:
                    return
                if self.server.stall_at is not None and self.server.stall_at in self.server.sent:
                    continue
                if source is inside:
                    self.request.sendall(data)
                else:
                    self.server.sent.extend(data)
                    inside.sendall(data)


class PortMapping(socketserver.ThreadingTCPServer):
    """Listens at `server_address` within its `with`. `sent` is all that clients have sent.

    Once `sent` holds the bytes `stall_at`, connections stay open but nothing more gets through.
    """

    daemon_threads = True

    def __init__(self, outside_host, inside, stall_at=None):
        super().__init__((outside_host, 0), Relay)
        self.inside = inside
        self.stall_at = stall_at
        self.sent = bytearray()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
