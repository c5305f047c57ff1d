"""A hundred ephemeral servers at once. It takes the release build, which needs far less memory."""

import re
import subprocess
from contextlib import ExitStack

from tests.harness.protocol import Connection
from tests.harness.server import PROJECT

TABLE = "bowls.device_events"


def test_a_hundred_servers_start_together_and_share_nothing(binary, tmp_path):
    command = [binary, "serve", "--ephemeral", "--port", "0"]
    command += ["--init", PROJECT / "examples/schema.cql"]
    with ExitStack() as stack:
        servers = []
        for _ in range(100):
            server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path)
            servers.append(stack.enter_context(server))
            stack.callback(server.kill)

        ports = [re.search(r"127\.0\.0\.1:(\d+)", each.stdout.readline())[1] for each in servers]
        connections = {port: stack.enter_context(Connection(int(port))) for port in ports}
        assert len(connections) == 100
        for port, connection in connections.items():
            connection.run(f"INSERT INTO {TABLE} (device_id, event_ts) VALUES ('{port}', 0)")
        for port, connection in connections.items():
            assert connection.rows(f"SELECT device_id FROM {TABLE}") == [(port,)]

    assert list(tmp_path.iterdir()) == []
