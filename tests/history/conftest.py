from tests.e2e.conftest import binary, stationdb  # noqa: F401
from tests.e2e.test_history import history, web  # noqa: F401
