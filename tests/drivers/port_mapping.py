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
                if source is inside:
                    self.request.sendall(data)
                else:
                    self.server.sent.extend(data)
                    inside.sendall(data)


class PortMapping(socketserver.ThreadingTCPServer):
    """Listens at `server_address` within its `with`. `sent` is all that clients have sent."""

    daemon_threads = True

    def __init__(self, outside_host, inside):
        super().__init__((outside_host, 0), Relay)
        self.inside = inside
        self.sent = bytearray()

    def __enter__(self):
        threading.Thread(target=self.serve_forever).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
