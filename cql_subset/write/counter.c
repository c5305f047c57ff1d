#include "cql_subset/write/counter.h"

#include <search.h>

/* It lies in the execution's arena, with its keys. */
struct counter {
    uint64_t storage_id;
    struct bytes partition_key;
    enum row_kind kind;
    struct bytes clustering;
    uint32_t column_id;

    const struct table *table;
    struct stamp stamp;
    uint8_t total[sizeof(int64_t)];
};

static int compare_rows(const struct counter *left, const struct counter *right) {
    if (left->storage_id != right->storage_id) {
        return left->storage_id < right->storage_id ? -1 : 1;
    }

    int order = bytes_compare(left->partition_key, right->partition_key);
    return order != 0
               ? order
               : row_compare_position(left->kind, left->clustering, right->kind, right->clustering);
}

static int compare_counters(const void *left_counter, const void *right_counter) {
    const struct counter *left = left_counter;
    const struct counter *right = right_counter;
    int order = compare_rows(left, right);
    return order != 0 ? order
                      : (left->column_id > right->column_id) - (left->column_id < right->column_id);
}

static bool keep_bytes(struct execution *execution, struct bytes *bytes) {
    uint8_t *copy = execution_allocate(execution, bytes->length, 1);
    if (copy != NULL) {
        bytes_copy_to(copy, *bytes);
        bytes->data = copy;
    }
    return copy != NULL;
}

static bool start_counter(struct row_builder *builder, const struct column *column,
                          struct counter *counter) {
    const struct row_view *current = row_builder_read(builder);
    if (current == NULL || !keep_bytes(builder->execution, &counter->partition_key) ||
        !keep_bytes(builder->execution, &counter->clustering)) {
        return false;
    }

    struct cell_run old = row_view_cells(current, column);
    if (old.count > 0) {
        store_u64(counter->total, (uint64_t)value_to_integer(old.cells->value));
    }
    return true;
}

bool counter_add(struct row_builder *builder, const struct column *column, int64_t increment) {
    struct counter *added = execution_allocate(builder->execution, 1, sizeof(*added));
    if (added == NULL) {
        return false;
    }

    *added = (struct counter){.storage_id = builder->writer->storage_id,
                              .partition_key = builder->partition_key,
                              .kind = builder->kind,
                              .clustering = builder->clustering,
                              .column_id = column->id,
                              .table = builder->table,
                              .stamp = builder->value_stamp};
    struct counter **found = tsearch(added, &builder->writer->counters, compare_counters);
    if (found == NULL) {
        return cql_no_memory(builder->execution->error);
    }

    struct counter *counter = *found;
    if (counter == added && !start_counter(builder, column, counter)) {
        return false;
    }
    store_u64(counter->total, load_u64(counter->total) + (uint64_t)increment);
    return true;
}

struct totals_walk {
    struct row_builder builder;
    const struct counter *last;
    bool has_failed;
};

static bool write_total(struct totals_walk *walk, const struct counter *counter) {
    struct row_builder *builder = &walk->builder;
    if (walk->last != NULL && compare_rows(walk->last, counter) != 0 &&
        !row_builder_flush(builder)) {
        return false;
    }

    walk->last = counter;
    builder->writer->storage_id = counter->storage_id;
    builder->table = counter->table;
    builder->partition_key = counter->partition_key;
    builder->kind = counter->kind;
    builder->clustering = counter->clustering;
    return row_builder_add(builder, &(struct cell){.stamp = counter->stamp,
                                                   .column_id = counter->column_id,
                                                   .value = {counter->total, sizeof(int64_t)}});
}

static void visit_counter(const void *node, VISIT visit, void *context) {
    struct totals_walk *walk = context;
    if ((visit == postorder || visit == leaf) && !walk->has_failed) {
        walk->has_failed = !write_total(walk, *(const struct counter *const *)node);
    }
}

bool counter_write_totals(struct execution *execution, struct writer *writer) {
    struct totals_walk walk = {.builder = {.execution = execution, .writer = writer}};
    twalk_r(writer->counters, visit_counter, &walk);
    return walk.last == NULL || (!walk.has_failed && row_builder_flush(&walk.builder));
}
