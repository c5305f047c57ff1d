#include "sstable/summary.h"

#include <stdlib.h>

enum {
    CELL_OVERHEAD_BYTES = 8,
    /* A cell that could have gone but was kept hides something. Look again only this much later. */
    KEPT_CELL_WAIT_SECONDS = 3600,
};

#define FIELD(name) offsetof(struct sstable_summary, name)

/* The stored order of the integers. In format 1, which lacks the last five, each is a u64. */
static const size_t field_offsets[] = {
    FIELD(number),
    FIELD(run_number),
    FIELD(arrival_seconds),
    FIELD(flags),
    FIELD(file_bytes),
    FIELD(root_offset),
    FIELD(row_bytes),
    FIELD(largest_block_bytes),
    FIELD(first_token),
    FIELD(last_token),
    FIELD(liveness.highest_timestamp),
    FIELD(liveness.lowest_lasting_timestamp),
    FIELD(liveness.lowest_expiring_timestamp),
    FIELD(liveness.first_expiry_seconds),
    FIELD(liveness.last_expiry_seconds),
    FIELD(liveness.longest_life_seconds),
    FIELD(last_deletion_seconds),
    FIELD(last_null_seconds),
    FIELD(last_null_end_seconds),
    FIELD(half_dead_seconds),
    FIELD(log_position),
    FIELD(root_bytes),
    FIELD(row_count),
    FIELD(hidden_row_count),
    FIELD(partition_count),
};

enum {
    FORMAT1_FIELD_COUNT = 20,
    FORMAT1_USUAL_ROW_BYTES = 64,
    FORMAT1_USUAL_PARTITION_ROWS = 100,
};

static int64_t *field_at(const struct sstable_summary *summary, size_t index) {
    return (int64_t *)((const char *)summary + field_offsets[index]);
}

/* Today each is a varint: one of these for the common extremes, or else its zigzag plus 2. */
enum {
    FIELD_LEAST,
    FIELD_GREATEST,
    FIELD_OTHER
};

void summary_append(struct buffer *target, const struct sstable_summary *summary) {
    for (size_t index = 0; index < ARRAY_LENGTH(field_offsets); index++) {
        int64_t value = *field_at(summary, index);
        bool is_extreme = value == INT64_MIN || value == INT64_MAX;
        buffer_append_varint(target, is_extreme ? value == INT64_MAX
                                                : zigzag_encode((uint64_t)value) + FIELD_OTHER);
    }
    file_bounds_append(target, &summary->bounds);
}

void summary_take(struct byte_reader *source, struct sstable_summary *summary) {
    static const int64_t extremes[] = {[FIELD_LEAST] = INT64_MIN, [FIELD_GREATEST] = INT64_MAX};
    for (size_t index = 0; index < ARRAY_LENGTH(field_offsets); index++) {
        uint64_t stored = byte_reader_take_varint(source);
        *field_at(summary, index) =
            stored < FIELD_OTHER ? extremes[stored] : (int64_t)zigzag_decode(stored - FIELD_OTHER);
    }
    file_bounds_take(source, &summary->bounds);
}

/* It told only whether there were heads, and its bounds left out the boundaries. */
void summary_take_format1(struct byte_reader *source, struct sstable_summary *summary) {
    *summary = (struct sstable_summary){0};
    for (size_t index = 0; index < FORMAT1_FIELD_COUNT; index++) {
        *field_at(summary, index) = (int64_t)byte_reader_take_u64(source);
    }
    struct key_bounds keys;
    keys.lowest = byte_reader_take_sized(source);
    keys.highest = byte_reader_take_sized(source);

    summary->flags &= SUMMARY_SETTLED | SUMMARY_HAS_STATICS | SUMMARY_DELETES_RANGES;
    if (summary->flags & SUMMARY_DELETES_RANGES) {
        keys = (struct key_bounds){SLICE_ALL.start, SLICE_ALL.end};
    }
    if (summary->last_deletion_seconds != INT64_MIN) {
        summary->flags |= summary->flags & SUMMARY_HAS_STATICS ? SUMMARY_DELETES_PARTITIONS : 0;
        summary->flags |= summary->flags & SUMMARY_DELETES ? SUMMARY_UNSURVEYED : 0;
        summary->flags |= SUMMARY_DELETES_ROWS;
    }
    summary->flags |= SUMMARY_FORMAT_1;
    summary->bounds = file_bounds_of(keys);
    summary->root_bytes = (int64_t)((uint64_t)summary->file_bytes - (uint64_t)summary->root_offset);
    summary->row_count = summary->row_bytes / FORMAT1_USUAL_ROW_BYTES + 1;
    summary->partition_count = summary->row_count / FORMAT1_USUAL_PARTITION_ROWS + 1;
}

/* Far above any real size or time, yet sums of many do not overflow. */
static bool is_modest(int64_t number) {
    return number >= 0 && number < INT64_C(1) << 48;
}

bool summary_is_sound(const struct sstable_summary *summary) {
    return is_modest(summary->file_bytes) && is_modest(summary->row_bytes) &&
           is_modest(summary->largest_block_bytes) && is_modest(summary->row_count) &&
           is_modest(summary->hidden_row_count) && is_modest(summary->partition_count) &&
           is_modest(summary->root_offset) && summary->root_bytes > 0 &&
           summary->root_bytes <= summary->file_bytes - summary->root_offset;
}

int64_t summary_removable_seconds(const struct sstable_summary *summary, int64_t gc_grace_seconds) {
    if (summary->liveness.lowest_lasting_timestamp != INT64_MAX ||
        summary->liveness.highest_timestamp == INT64_MAX) {
        return EXPIRY_NEVER;
    }

    int64_t deletions = liveness_clamp((__int128)summary->last_deletion_seconds + gc_grace_seconds);
    int64_t nulls = liveness_clamp((__int128)summary->last_null_seconds + gc_grace_seconds);
    nulls = MIN(nulls, summary->last_null_end_seconds);
    return MAX(summary->liveness.last_expiry_seconds, MAX(deletions, nulls));
}

void summary_builder_start(struct summary_builder *builder, int64_t gc_grace_seconds,
                           int64_t now_seconds) {
    *builder = (struct summary_builder){.summary = {.first_token = INT64_MAX,
                                                    .liveness = LIVENESS_EMPTY,
                                                    .last_deletion_seconds = INT64_MIN,
                                                    .last_null_seconds = INT64_MIN,
                                                    .last_null_end_seconds = INT64_MIN},
                                        .gc_grace_seconds = gc_grace_seconds,
                                        .now_seconds = now_seconds};
}

static void add_tombstone(struct sstable_summary *summary, const struct stamp *stamp) {
    if (stamp->ttl_seconds == 0) {
        summary->last_deletion_seconds = MAX(summary->last_deletion_seconds, stamp->expiry_seconds);
        return;
    }

    int64_t end_seconds = liveness_clamp((__int128)stamp->expiry_seconds + stamp->ttl_seconds);
    summary->last_null_seconds = MAX(summary->last_null_seconds, stamp->expiry_seconds);
    summary->last_null_end_seconds = MAX(summary->last_null_end_seconds, end_seconds);
}

/* Returns the class that the cell's bytes count in. */
static struct life_class *add_stamp(struct summary_builder *builder, const struct cell *cell) {
    liveness_add(&builder->summary.liveness, &cell->stamp);
    if (cell->kind == CELL_TOMBSTONE) {
        add_tombstone(&builder->summary, &cell->stamp);
    }

    int64_t removable_seconds = cell_removable_seconds(cell, builder->gc_grace_seconds);
    if (removable_seconds <= builder->now_seconds) {
        removable_seconds = builder->now_seconds + KEPT_CELL_WAIT_SECONDS;
    }

    /* Class 0 holds what never expires, and class 1 the deletions. */
    uint32_t ttl_seconds = cell->stamp.ttl_seconds;
    int index = ttl_seconds == 0 ? cell->kind == CELL_TOMBSTONE : 33 - __builtin_clz(ttl_seconds);
    struct life_class *class = &builder->classes[index];
    class->removable_seconds = MAX(class->removable_seconds, removable_seconds);
    return class;
}

static int64_t flags_of(const struct row *row) {
    bool deletes = row->cells[0].column_id == COLUMN_DELETION;
    if (row->kind == ROW_HEAD) {
        return (deletes ? SUMMARY_DELETES_PARTITIONS : 0) |
               (row->cell_count > deletes ? SUMMARY_HAS_STATICS : 0);
    }
    if (row->kind == ROW_BOUNDARY) {
        return SUMMARY_DELETES_RANGES;
    }
    return deletes ? SUMMARY_DELETES_ROWS : 0;
}

void summary_builder_add_row(struct summary_builder *builder, int64_t token,
                             const struct row *row) {
    struct sstable_summary *summary = &builder->summary;
    summary->partition_count += summary->partition_count == 0 || token != summary->last_token;
    summary->first_token = MIN(summary->first_token, token);
    summary->last_token = token;
    summary->flags |= flags_of(row);

    const struct cell *previous = NULL;
    struct life_class *class = NULL;
    for (size_t index = 0; index < row->cell_count; index++) {
        const struct cell *cell = &row->cells[index];
        if (cell->column_id == COLUMN_KEY_SPELLING) {
            continue;
        }
        if (previous == NULL || cell->kind != previous->kind ||
            !stamp_equal(&cell->stamp, &previous->stamp)) {
            class = add_stamp(builder, cell);
        }
        class->size_bytes += CELL_OVERHEAD_BYTES + cell->path.length + cell->value.length;
        previous = cell;
    }
}

static int compare_classes(const void *left, const void *right) {
    int64_t left_seconds = ((const struct life_class *)left)->removable_seconds;
    int64_t right_seconds = ((const struct life_class *)right)->removable_seconds;
    return (left_seconds > right_seconds) - (left_seconds < right_seconds);
}

void summary_builder_finish(struct summary_builder *builder) {
    struct life_class *classes = builder->classes;
    qsort(classes, LIFE_CLASS_COUNT, sizeof(*classes), compare_classes);

    uint64_t total_bytes = 0;
    for (size_t index = 0; index < LIFE_CLASS_COUNT; index++) {
        total_bytes += classes[index].size_bytes;
    }

    uint64_t dead_bytes = 0;
    builder->summary.half_dead_seconds = EXPIRY_NEVER;
    for (size_t index = 0; index < LIFE_CLASS_COUNT && 2 * dead_bytes < total_bytes; index++) {
        dead_bytes += classes[index].size_bytes;
        builder->summary.half_dead_seconds = classes[index].removable_seconds;
    }
}
