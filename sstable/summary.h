/* What the manifest records of a file: enough to skip, merge or drop it without opening it. */
#ifndef SSTABLE_SUMMARY_H
#define SSTABLE_SUMMARY_H

#include "row/liveness.h"
#include "sstable/bounds.h"

enum summary_flag {
    SUMMARY_SETTLED = 1, /* At its final compression. */
    SUMMARY_HAS_STATICS = 2,
    SUMMARY_DELETES_RANGES = 4,
    SUMMARY_DELETES_PARTITIONS = 8,
    SUMMARY_DELETES_ROWS = 16,
    SUMMARY_DELETES = SUMMARY_DELETES_RANGES | SUMMARY_DELETES_PARTITIONS | SUMMARY_DELETES_ROWS,
    SUMMARY_FORMAT_1 = 32,
    /* What its deletions hide in other files is yet to be counted there. */
    SUMMARY_UNSURVEYED = 64,
};

struct sstable_summary {
    int64_t number;
    int64_t run_number;      /* The files of one run share no token. */
    int64_t arrival_seconds; /* A moment in the time window that its rows arrived in. */
    int64_t log_position;    /* It holds no write from past there. 0 in format 1. */
    int64_t flags;

    int64_t file_bytes;
    int64_t root_offset;
    int64_t root_bytes;
    int64_t row_bytes;           /* Before encoding. */
    int64_t largest_block_bytes; /* Before compression. */
    int64_t row_count;           /* An estimate in format 1. */
    int64_t partition_count;     /* A guess in format 1. */
    int64_t hidden_row_count;    /* An estimate of those that other files have deleted. */

    int64_t first_token; /* Rises as a merge takes over the file's start. */
    int64_t last_token;
    struct file_bounds bounds;

    struct liveness liveness;
    int64_t last_deletion_seconds; /* When the last tombstone without a TTL was made. */
    int64_t last_null_seconds;     /* The same for those with a TTL, */
    int64_t last_null_end_seconds; /* and when the last such TTL ends. */
    int64_t half_dead_seconds;     /* When half its bytes can go, or EXPIRY_NEVER. */
};

/* When a dead cell may leave the disk, provided that it hides nothing. */
static inline int64_t cell_removable_seconds(const struct cell *cell, int64_t gc_grace_seconds) {
    if (cell->kind != CELL_TOMBSTONE) {
        return cell->stamp.expiry_seconds;
    }

    int64_t ttl_seconds = cell->stamp.ttl_seconds;
    int64_t wait_seconds = ttl_seconds > 0 ? MIN(ttl_seconds, gc_grace_seconds) : gc_grace_seconds;
    return liveness_clamp((__int128)cell->stamp.expiry_seconds + wait_seconds);
}

/* When that holds for every cell in the file, or EXPIRY_NEVER. */
int64_t summary_removable_seconds(const struct sstable_summary *summary, int64_t gc_grace_seconds);

static inline bool summary_has_token(const struct sstable_summary *summary, int64_t token) {
    return token >= summary->first_token && token <= summary->last_token;
}

static inline struct key_bounds summary_bounds(const struct sstable_summary *summary,
                                               int64_t token) {
    return file_bounds_for(&summary->bounds, bounds_mark_of(token));
}

void summary_append(struct buffer *target, const struct sstable_summary *summary);
void summary_take(struct byte_reader *source, struct sstable_summary *summary);
void summary_take_format1(struct byte_reader *source, struct sstable_summary *summary);

/* Whether one that was read has sizes that are safe to compute with. */
bool summary_is_sound(const struct sstable_summary *summary);

/* Cells of about one lifetime, which die together: a class per power of two, and one for "ever". */
enum {
    LIFE_CLASS_COUNT = 34
};

struct life_class {
    uint64_t size_bytes;
    int64_t removable_seconds; /* Of its last cell. */
};

/* Gathers a summary while a file is written. */
struct summary_builder {
    struct sstable_summary summary;
    int64_t gc_grace_seconds;
    int64_t now_seconds;
    struct life_class classes[LIFE_CLASS_COUNT];
};

void summary_builder_start(struct summary_builder *builder, int64_t gc_grace_seconds,
                           int64_t now_seconds);
/* Takes each piece of a row. The bounds and the counts are left to the caller. */
void summary_builder_add_row(struct summary_builder *builder, int64_t token, const struct row *row);
void summary_builder_finish(struct summary_builder *builder);

#endif
