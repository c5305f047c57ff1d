/* Tells a growing file from its successors, and finds the files that it was rotated to. */
#ifndef TOOLS_RECORDS_ROTATION_H
#define TOOLS_RECORDS_ROTATION_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/status.h"

/* How far a file was read. It goes by content, so it holds for a renamed file and for a copy. */
struct file_mark {
    uint64_t offset;
    uint64_t hash;                /* Of the bytes just before the offset. */
    int64_t modified_nanoseconds; /* The file's, when it was marked. */
};

/* False, with the mark unchanged, if the file no longer reaches the offset. */
bool file_mark_set(int descriptor, uint64_t offset, struct file_mark *mark);

/* Whether this file is the one that was marked, or has grown from it. */
bool file_mark_fits(int descriptor, struct file_mark mark);

/* Whether the path now leads to another file, in which writing has begun. */
bool rotation_has_successor(int descriptor, const char *path);

struct rotated_file {
    const char *path;
    int64_t modified_nanoseconds;
};

/*
 * Appends a struct rotated_file, oldest first, for each file that `path` may have been rotated to
 * since the mark. For a.log these are names such as a.log.1, a.log-20260301.gz and
 * a-2026-03-01.log. It leaves out the open file `finished`, which may be -1.
 */
enum status rotation_list(const char *path, struct file_mark mark, int finished,
                          struct arena *arena, struct buffer *files, struct error *error);

#endif
