"""Every file of tests/cases, with its rows in the memtable, in many files and in merged files."""

import pytest

from tests.harness.cases import Runner
from tests.harness.server import PROJECT

FILES = sorted((PROJECT / "tests/cases").glob("*.txt"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
@pytest.mark.parametrize(
    ("back_end", "before_reads", "afterwards"),
    [
        pytest.param("auto", "", "kill", id="memtable"),
        pytest.param("epoll", "flush", "compact", id="flushed"),
        pytest.param("auto", "compact", "restart", id="compacted"),
    ],
)
def test_cases(start_server, path, back_end, before_reads, afterwards):
    server = start_server("--io", back_end)
    runner = Runner(path, server.port, server, before_reads)
    runner.run()
    runner.check_reads_survive(afterwards)
    runner.connection.close()

    if runner.mismatches:
        pytest.fail("\n\n".join(runner.mismatches), pytrace=False)
