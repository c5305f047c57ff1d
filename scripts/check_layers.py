"""Checks the order in which folders include each other: check_layers.py FOLDER...

A folder includes only those named before it, no other folder looks behind cql_subset/cql.h, and no
two headers define a type of the same name.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'\s*#\s*include "([^"]+)"')
DEFINITION = re.compile(r"^((?:struct|enum|union) \w+) \{", re.MULTILINE)

CQL = "cql_subset"
STORAGE = ("wal", "memtable", "sstable", "compaction", "engine")

# Clients reach a server only through CQL. A backup is a data folder, so its client knows the names.
CLIENTS = ("client", "tools")
HIDDEN_FROM_CLIENTS = (*STORAGE, CQL, "server")
KNOWS_STORAGE = ("tools/backup",)


def is_inside(folder: str, parents: tuple[str, ...]) -> bool:
    return any(Path(folder).is_relative_to(parent) for parent in parents)


def allowed_for(folder: str, folders: list[str]) -> list[str]:
    allowed = folders[: folders.index(folder) + 1]
    if not is_inside(folder, (CQL,)):
        allowed = [other for other in allowed if not other.startswith(f"{CQL}/")]
    if is_inside(folder, CLIENTS) and not is_inside(folder, KNOWS_STORAGE):
        return [other for other in allowed if not is_inside(other, HIDDEN_FROM_CLIENTS)]
    return allowed


def wrong_includes(path: Path, folders: list[str]) -> Iterator[str]:
    if str(path.parent) not in folders:
        yield f"{path}: its folder is missing from FOLDERS in the Makefile"
        return

    allowed = allowed_for(str(path.parent), folders)
    for number, line in enumerate(path.read_text().splitlines(), 1):
        match = INCLUDE.match(line)
        if match and str(Path(match[1]).parent) not in allowed:
            yield f"{path}:{number}: {path.parent}/ may not include {match[1]}"


def repeated_types(headers: list[Path]) -> Iterator[str]:
    homes: dict[str, Path] = {}
    for header in headers:
        for name in DEFINITION.findall(header.read_text()):
            if homes.setdefault(name, header) != header:
                yield f"{header}: {name} is defined in {homes[name]} too"


def main(folders: list[str]) -> int:
    roots = {Path(folder).parts[0] for folder in folders}
    paths = sorted(path for root in roots for path in Path(root).rglob("*.[ch]"))
    found = [violation for path in paths for violation in wrong_includes(path, folders)]
    found += repeated_types([path for path in paths if path.suffix == ".h"])
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
