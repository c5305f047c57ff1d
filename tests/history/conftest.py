import pytest

from tests.e2e.conftest import binary, start_server, stationdb  # noqa: F401
from tests.e2e.test_history import history, web  # noqa: F401
from tests.harness.history import History


@pytest.fixture
def own_history(binary, start_server):  # noqa: F811
    """An empty history on a server of its own, which keeps its port when it restarts."""
    server = start_server()
    server.flags += ["--port", str(server.port)]
    own = History(binary, server)
    own.load([])
    return own
