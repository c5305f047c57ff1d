/*
 * A frame: what a follower stored with one sync. A file of a log holds nothing but frames.
 *
 *   0        4         8       24    48     56       60      64
 *   +--------+---------+-------+-----+------+--------+-------+-- .. ---+----------+
 *   | "SDBA" | version | start | end | time | stored | plain | records | checksum |
 *   +--------+---------+-------+-----+------+--------+-------+-- .. ---+----------+
 *
 * `start` is a log position and a count of changes, and equals the end of the frame before, which
 * tells damage from a torn tail. `end` is the same and an epoch's id. The checksum is XXH3 of all
 * before it, seeded with the database's salt. The records are compressed with zstd; an idle
 * server's frames have none. Their integers are varints:
 *
 *   0, signed time, position, end position, sized writes
 *   1, signed time, sized change of the schema
 */
#ifndef TOOLS_BACKUP_ARCHIVE_FRAME_H
#define TOOLS_BACKUP_ARCHIVE_FRAME_H

#include "engine/history.h"

#include "base/status.h"

enum {
    ARCHIVE_FRAME_HEADER_BYTES = 64
};

struct archive_frame {
    struct history_mark start;
    struct history_mark end;
    int64_t microseconds;

    struct bytes stored; /* Set by archive_frame_find, like the next two. */
    size_t plain_bytes;
    size_t size_bytes;
};

/* Replaces the target's contents. False when out of memory. */
bool archive_frame_encode(const struct archive_frame *frame, struct bytes records, uint64_t salt,
                          struct buffer *target);

/* Moves the offset to the first sound frame from there on. False if there is none. */
bool archive_frame_find(struct bytes file, uint64_t salt, size_t *offset,
                        struct archive_frame *frame_out);

enum status archive_frame_unpack(const struct archive_frame *frame, struct buffer *records,
                                 struct error *error);

#endif
