"""Writes first inputs for the fuzzers, mostly from tests/cases: python -m tests.fuzz.seeds DIR."""

import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

from tests.harness.protocol import HEADER, Opcode, long_string, short_bytes, string_map
from tests.harness.server import PROJECT

BOUND_STATEMENTS = [
    b"INSERT INTO series (p, c, d, l) VALUES (?, ?, ?, ?) USING TTL ?"
    b"\1\0\0\0\2\1\0\0\0\3\1text\1\0\0\0\2\0\0\0\4abcd\0\0\0\4efgh\1unset",
    b"UPDATE odd SET m = m + ?, u = ?, w = ? WHERE p = 'a' AND q = 1 AND c = ? AND d = ? AND e = {}"
    b" IF t = null\1\0\0\0\0\1\0\0\0\2ab\1\2\2\2\1\0\0\0\2\7\1\0\0\0\0",
    b"SELECT * FROM series WHERE p IN ? AND (c, d) > ? LIMIT ?"
    b"\1\0\0\0\0\1\0\0\0\4abcd\0\0\0\2ab\1\0\0\0\2",
]


def cql_seeds() -> Iterator[bytes]:
    """Each statement of the cases, after those that made the tables and types that it names."""
    yield from BOUND_STATEMENTS
    for path in sorted((PROJECT / "tests/cases").glob("*.txt")):
        made: dict[str, str] = {}
        for block in path.read_text().replace("$KS", "k").split("\n\n"):
            for line in block.split("\n----")[0].replace("\n ", " ").splitlines():
                if not line[:1].isalpha() or len(line) > 1000:
                    continue
                words = set(re.findall(r"\w+", " ".join([line, *made_for(line, made)])))
                yield "\n".join([*(made[name] for name in made if name in words), line]).encode()
                if created := re.match(r"CREATE (?:TABLE|TYPE) (\w+) ", line):
                    made.setdefault(created[1], line)


def made_for(line: str, made: dict[str, str]) -> list[str]:
    return [made[word] for word in re.findall(r"\w+", line) if word in made]


def frames(version: int) -> Iterator[tuple[Opcode, bytes]]:
    def flags(bits: int) -> bytes:
        return b"\0\1" + bits.to_bytes(4 if version == 5 else 1, "big")

    select = long_string("SELECT * FROM series WHERE p = :p")
    insert = long_string("INSERT INTO series (p, c, d) VALUES (?, 1, 'x')")
    value = struct.pack(">ii", 4, 1)
    yield Opcode.OPTIONS, b""
    yield Opcode.STARTUP, string_map({"CQL_VERSION": "3.0.0", "COMPRESSION": "lz4"})
    yield Opcode.REGISTER, b"\0\1" + short_bytes(b"SCHEMA_CHANGE")
    yield Opcode.PREPARE, select + bytes(4)
    yield Opcode.EXECUTE, short_bytes(bytes(16)) * (2 if version == 5 else 1) + flags(0)
    yield Opcode.QUERY, long_string("DROP TABLE counts") + flags(0)
    yield Opcode.QUERY, select + flags(0x45) + b"\0\1" + short_bytes(b"p") + value + b"\0\0\0\1"
    yield Opcode.QUERY, insert + flags(0x31) + b"\0\1" + value + b"\0\x08" + bytes(8)
    yield Opcode.BATCH, b"\0\0\2" + (b"\0" + insert + b"\0\1" + value) * 2 + flags(0)


def frames_seeds() -> Iterator[bytes]:
    for greeting, version in enumerate([4, 3, 4, 4, 4, 5, 5, 5]):
        each = [
            HEADER.pack(version, 0, 1, code, len(body)) + body for code, body in frames(version)
        ]
        yield from (bytes([greeting, 0]) + frame for frame in each)
        yield bytes([greeting, 50]) + b"".join(each)


def main() -> None:
    for name, seeds in ("cql", cql_seeds()), ("frames", frames_seeds()):
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
