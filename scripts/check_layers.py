"""Checks that each folder includes only those named before it: check_layers.py FOLDER..."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'\s*#\s*include "([^"]+)"')

# Programs of their own inside a folder, which stand outside the order.
PROGRAMS = (Path("bench/rocksdb"),)


def violations(path: Path, allowed: list[str]) -> Iterator[str]:
    for number, line in enumerate(path.read_text().splitlines(), 1):
        match = INCLUDE.match(line)
        if match and Path(match[1]).parts[0] not in allowed:
            yield f"{path}:{number}: includes {match[1]}, but may use only {', '.join(allowed)}"


def main(folders: list[str]) -> int:
    found = [
        violation
        for position, folder in enumerate(folders)
        for path in sorted(Path(folder).rglob("*.[ch]"))
        if path.parent not in PROGRAMS
        for violation in violations(path, folders[: position + 1])
    ]
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
