"""Makes a golden backup, which every later build must restore.

    python -m tests.harness.golden_backup build/stationdb tests/golden/backup-N

It holds the statements of the golden folders, so their answers are its answers too. It is never
made again: a new format version gets a new one beside it.
"""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path

from tests.harness.backup import Backup, Follower
from tests.harness.golden import list_statements
from tests.harness.server import Stationdb

# The rest of a backup folder is hard links, which git would keep as copies.
KEPT_FILES = ("files/*", "generations/*.generation", "logs/*/*", "backup.json")
MISTAKE = "DELETE FROM golden.readings WHERE station = 'station-1'"


def write_backup(server: Stationdb, backup: Backup) -> dict[str, float]:
    """Returns the times of two moments that only the follower's log holds."""
    statements = iter(list_statements())
    with server.connect() as connection:

        def run_through(last: str) -> float:
            for statement in statements:
                connection.run(statement)
                if statement == last:
                    break
            return time.time()

        run_through("STATIONDB COMPACT")
        backup.run("backup", backup.path, "--port", server.port).check_returncode()

        # The follower begins with a write that is in no table file.
        run_through("INSERT INTO emptied (k) VALUES (1)")
        with Follower(backup, server.port):
            backup.await_present()
            moments = {"before_truncate": run_through("INSERT INTO dropped (k) VALUES (1)")}
            moments["before_mistake"] = run_through("")
            connection.run(MISTAKE)
            backup.await_present()
    return moments


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir()

    with tempfile.TemporaryDirectory() as folder:
        backup = Backup(arguments.binary, Path(folder, "backup"))
        with Stationdb(arguments.binary, Path(folder)) as server:
            moments = write_backup(server, backup)
        for path in (path for pattern in KEPT_FILES for path in backup.path.glob(pattern)):
            target = arguments.folder / path.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
    (arguments.folder / "moments.json").write_text(json.dumps(moments, indent=2) + "\n")


if __name__ == "__main__":
    main()
