#include "sstable/summary.h"

#include <stdlib.h>

enum {
    CELL_OVERHEAD_BYTES = 8,
    /* A cell that could have gone but was kept hides something. Look again only this much later. */
    KEPT_CELL_WAIT_SECONDS = 3600,
};

#define FIELD(name) offsetof(struct sstable_summary, name)

/* The stored order of the integers, each a big-endian int64. The two key prefixes follow, sized. */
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
};

static struct bytes prefix_bytes(const struct key_prefix *prefix) {
    return (struct bytes){prefix->data, prefix->length};
}

static struct bytes cut_to_prefix(struct bytes key) {
    return (struct bytes){key.data, MIN(key.length, (size_t)KEY_PREFIX_MAX_BYTES)};
}

static void set_prefix(struct key_prefix *prefix, struct bytes key) {
    prefix->length = (uint8_t)cut_to_prefix(key).length;
    bytes_copy_to(prefix->data, cut_to_prefix(key));
}

void summary_append(struct buffer *target, const struct sstable_summary *summary) {
    for (size_t index = 0; index < ARRAY_LENGTH(field_offsets); index++) {
        uint64_t value;
        memcpy(&value, (const char *)summary + field_offsets[index], sizeof(value));
        buffer_append_u64(target, value);
    }
    buffer_append_sized(target, prefix_bytes(&summary->lowest_clustering));
    buffer_append_sized(target, prefix_bytes(&summary->highest_clustering));
}

void summary_take(struct byte_reader *source, struct sstable_summary *summary) {
    for (size_t index = 0; index < ARRAY_LENGTH(field_offsets); index++) {
        uint64_t value = byte_reader_take_u64(source);
        memcpy((char *)summary + field_offsets[index], &value, sizeof(value));
    }
    set_prefix(&summary->lowest_clustering, byte_reader_take_sized(source));
    set_prefix(&summary->highest_clustering, byte_reader_take_sized(source));
}

/* Far above any real size or time, yet sums of many do not overflow. */
static bool is_modest(int64_t number) {
    return number >= 0 && number < INT64_C(1) << 48;
}

bool summary_is_sound(const struct sstable_summary *summary) {
    return is_modest(summary->file_bytes) && is_modest(summary->row_bytes) &&
           is_modest(summary->largest_block_bytes) && summary->root_offset >= 0 &&
           summary->root_offset < summary->file_bytes;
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

bool summary_may_overlap(const struct sstable_summary *summary, struct slice slice) {
    return (summary->flags & SUMMARY_HAS_BOUNDARIES) ||
           (bytes_compare(slice.end, prefix_bytes(&summary->lowest_clustering)) > 0 &&
            bytes_compare(cut_to_prefix(slice.start), prefix_bytes(&summary->highest_clustering)) <=
                0);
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

static void add_clustering(struct summary_builder *builder, struct bytes clustering) {
    struct sstable_summary *summary = &builder->summary;
    struct bytes prefix = cut_to_prefix(clustering);
    if (!builder->has_regular_row ||
        bytes_compare(prefix, prefix_bytes(&summary->lowest_clustering)) < 0) {
        set_prefix(&summary->lowest_clustering, prefix);
    }
    if (bytes_compare(prefix, prefix_bytes(&summary->highest_clustering)) > 0) {
        set_prefix(&summary->highest_clustering, prefix);
    }
    builder->has_regular_row = true;
}

void summary_builder_add_row(struct summary_builder *builder, int64_t token,
                             const struct row *row) {
    struct sstable_summary *summary = &builder->summary;
    summary->first_token = MIN(summary->first_token, token);
    summary->last_token = token;
    if (row->kind == ROW_REGULAR) {
        add_clustering(builder, row->clustering);
    } else {
        summary->flags |= row->kind == ROW_HEAD ? SUMMARY_HAS_HEADS : SUMMARY_HAS_BOUNDARIES;
    }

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
