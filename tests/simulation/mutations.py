"""Shows that the simulator can fail: breaks the server in one place at a time, and runs it.

Each changed copy of a source file is linked ahead of the library, so the tree stays as it is.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

MOST_CRASHES = 300_000

# Every sync in these files is taken out in turn.
SYNCING_FILES = [
    "base/files.c",
    "base/jobs.c",
    "engine/manifest.c",
    "engine/manifest_log.c",
    "engine/open.c",
    "sstable/writer.c",
    "wal/replay.c",
    "wal/wal.c",
]
SYNC = re.compile(r"(?:\w+->)*filesystem->sync(_folder)?\(")
SYNCS_FOR_SPEED = {"fill_with_zeros"}  # No promise rests on the syncs in these functions.

# A rule's name, its file, the code that keeps it, and what takes that code's place.
RULES = [
    (
        "a purge keeps a dead cell that hides a live one",
        "compaction/purge.c",
        "!hides_something(purge, row->row.kind, &cell)",
        "true",
    ),
    (
        "a purge waits for older memtables",
        "compaction/safety.c",
        "purge_seconds = MIN(purge_seconds, source->arrival_seconds);",
        "",
    ),
    (
        "an expired file stays while it may hide something",
        "compaction/safety.c",
        "other != file && safety_is_neighbour(other, &scope, now_seconds)",
        "false",
    ),
    (
        "a file is unlinked only after the manifest is durable",
        "engine/checkpoint.c",
        "file->retired_generation > engine->durable_generation",
        "false",
    ),
    (
        "the manifest says that a dropped table is kept",
        "engine/kept.c",
        "table_note_change(engine, table);\n    table->standing = TABLE_DROPPED;",
        "table->standing = TABLE_DROPPED;",
    ),
    (
        "the manifest stops listing a dropped table before its files go",
        "engine/kept.c",
        "engine->listing_generation = ++engine->generation;",
        "engine->generation++;",
    ),
    (
        "the manifest lists the files of a table that is rolled back",
        "engine/kept.c",
        "file->changed_generation = generation;",
        "(void)generation;",
    ),
    (
        "a table that is rolled back is merged only once the manifest knows it",
        "engine/kept.c",
        "table->returned_generation = generation;",
        "",
    ),
    (
        "a merge step cuts its tokens off the inputs",
        "engine/compact.c",
        "file->summary.first_token = MAX(file->summary.first_token, task->next_token);",
        "",
    ),
    (
        "the ends of a deleted range stay in one file when late rows move",
        "compaction/merge_task.c",
        " && row->kind == ROW_REGULAR ? MERGE_OLDER",
        " ? MERGE_OLDER",
    ),
    (
        "both files of a move are listed together",
        "engine/merge_job.c",
        "job->engine->generation + 1}",
        "job->engine->generation + (side == MERGE_MAIN)}",
    ),
    (
        "a deletion erases only what is older",
        "compaction/eraser.c",
        "= eraser->covering_timestamp}",
        "= eraser->covering_timestamp + 1}",
    ),
    (
        "a start takes a flush's unlisted file for a leftover",
        "engine/strays.c",
        "MAX(log_position, table->flushed_position)",
        "table->flushed_position",
    ),
    (
        "a group starts at a sector of its own",
        "wal/wal.c",
        "return roundup(size_bytes, wal->filesystem->sector_bytes);",
        "return roundup(size_bytes, (size_t)FILE_PAGE_BYTES);",
    ),
    (
        "a write waits until its table is durable",
        "engine/commit.c",
        "engine->durable_generation < engine->schema_generation || ",
        "",
    ),
    (
        "an answer waits until the schema that it tells of is durable",
        "cql_subset/run/cql.c",
        "cql->is_spared ? outcome :",
        "true ? outcome :",
    ),
    (
        "an error waits for that too",
        "cql_subset/run/unstored_schema.c",
        "!is_telling(call->error->code)",
        "true",
    ),
    (
        "the schema tables show the durable schema",
        "cql_subset/system/schema.c",
        "catalog->stored",
        "catalog->schema",
    ),
    (
        "the host id is told only once it is durable",
        "cql_subset/schema/catalog.c",
        "!catalog->is_stored || ",
        "",
    ),
    (
        "a condition that has queued waits for a TRUNCATE that came meanwhile",
        "cql_subset/run/deferred.c",
        "deferred_rest_on_schema(deferred);",
        "",
    ),
    (
        "a conditional write outranks what is stored",
        "cql_subset/write/batch.c",
        "timestamps_bound(writer->snapshot) >= timestamp",
        "false",
    ),
    (
        "it outranks deletions too",
        "engine/timestamps.c",
        "merge_cursor_covering_timestamp(&reader->merge)",
        "TIMESTAMP_NONE",
    ),
    (
        "a conditional write takes no lead from other rows",
        "cql_subset/write/batch.c",
        "ticker_take_present(",
        "ticker_take_timestamp(",
    ),
    (
        "the server's timestamps follow a clock that is put right",
        "cql_subset/expression/ticker.c",
        " && next - now <= most_lead",
        "",
    ),
    (
        "a round reads its own rows",
        "cql_subset/run/round.c",
        "sources[index].snapshot = overlay_snapshot(overlay);",
        "",
    ),
    (
        "a failed condition fails with the rows that it read",
        "cql_subset/run/round.c",
        "own->rests_on_rows = work->mutations->length > 0;",
        "own->rests_on_rows = staged.length > 0;",
    ),
]


@dataclass
class Mutant:
    name: str
    source: str


def list_mutants() -> Iterator[Mutant]:
    for path in SYNCING_FILES:
        text = Path(path).read_text()
        calls = list(SYNC.finditer(text))
        if not calls:
            sys.exit(f"{path} has no sync any more; update {__file__}")
        for call in calls:
            function = re.findall(r"^\w[^(\n]* (\w+)\(", text[: call.start()], re.MULTILINE)[-1]
            if function in SYNCS_FOR_SPEED:
                continue
            yield Mutant(
                f"the {'folder' if call[1] else 'file'} sync in {function} ({path})",
                f"#define SKIP(...) STATUS_OK\n{text[: call.start()]}SKIP({text[call.end() :]}",
            )

    for name, path, code, replacement in RULES:
        text = Path(path).read_text()
        if text.count(code) != 1:
            sys.exit(f"{path} does not hold {code!r} once; update {__file__}")
        yield Mutant(f"the rule that {name} ({path})", text.replace(code, replacement))


def find_catch(mutant: Mutant, compiler: str, parts: str, folder: Path) -> re.Match[str] | None:
    source, program = folder / "mutant.c", folder / "simulator"
    source.write_text(mutant.source)
    subprocess.run(
        [*shlex.split(compiler), "-w", "-o", program, source, *shlex.split(parts)], check=True
    )
    run = subprocess.run(
        [program, "--crashes", str(MOST_CRASHES)], capture_output=True, text=True, check=False
    )
    return re.search(r"Failed after (\d+) crashes.*--seed (\d+)", run.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler", help="the compiler with its flags")
    parser.add_argument("parts", help="the simulator's objects and libraries")
    parser.add_argument("--only", default="", help="only the mutants whose name or file has this")
    arguments = parser.parse_args()

    missed_count = 0
    with tempfile.TemporaryDirectory() as folder:
        for mutant in (each for each in list_mutants() if arguments.only in each.name):
            catch = find_catch(mutant, arguments.compiler, arguments.parts, Path(folder))
            verdict = f"caught after {catch[1]} crashes, by seed {catch[2]}" if catch else "MISSED"
            print(f"without {mutant.name}: {verdict}", flush=True)
            missed_count += catch is None
    sys.exit(f"{missed_count} went unnoticed" if missed_count else 0)


if __name__ == "__main__":
    main()
