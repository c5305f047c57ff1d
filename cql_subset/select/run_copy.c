#include "cql_subset/select/run_copy.h"

/* Where a column of the answer comes from. One that is the partition's does not step. */
struct column_source {
    const struct bytes *next;
    ptrdiff_t step;
    struct bytes constant;
};

static void find_source(const struct run_view *view, uint32_t column_index,
                        struct column_source *source) {
    for (size_t index = 0; index < view->need->count; index++) {
        if (view->need->columns[index]->index == column_index) {
            size_t front = run_view_front(view, view->batch) - view->batch.first;
            source->next = view->values + index * view->batch.count + front;
            source->step = view->is_reversed ? -1 : 1;
            return;
        }
    }

    struct wire_value value = view->row->values[column_index];
    const uint8_t *data = value.length > 0 ? value.data : (const uint8_t *)"";
    *source = (struct column_source){.next = &source->constant};
    if (value.length >= 0) {
        source->constant = (struct bytes){data, (size_t)value.length};
    }
}

static size_t measure(const struct column_source *source, size_t row_count) {
    size_t size_bytes = row_count * sizeof(uint32_t);
    for (size_t row = 0; row < row_count; row++) {
        size_bytes += source->next[(ptrdiff_t)row * source->step].length;
    }
    return size_bytes;
}

/* The usual widths are spelt out, since each is then one move rather than a call. */
static inline uint8_t *copy_value(uint8_t *target, struct bytes value) {
    store_u32(target, value.data == NULL ? (uint32_t)WIRE_NULL : (uint32_t)value.length);
    target += sizeof(uint32_t);
    if (value.length == sizeof(uint64_t)) {
        return (uint8_t *)memcpy(target, value.data, sizeof(uint64_t)) + sizeof(uint64_t);
    }
    if (value.length == sizeof(uint32_t)) {
        return (uint8_t *)memcpy(target, value.data, sizeof(uint32_t)) + sizeof(uint32_t);
    }
    return bytes_copy_to(target, value);
}

static uint8_t *copy_rows(uint8_t *restrict target, struct column_source *restrict sources,
                          size_t column_count, size_t row_count) {
    for (size_t row = 0; row < row_count; row++) {
        for (struct column_source *source = sources; source < sources + column_count; source++) {
            target = copy_value(target, *source->next);
            source->next += source->step;
        }
    }
    return target;
}

bool run_copy_batch(struct run_view *view, struct answer *answer, size_t most_bytes,
                    size_t *count_out) {
    const struct select_plan *plan = answer->plan;
    struct column_source *sources = arena_allocate(&view->execution->workspace->batch_arena,
                                                   plan->column_count * sizeof(*sources));
    if (sources == NULL) {
        return cql_no_memory(view->execution->error);
    }

    size_t size_bytes = 0;
    for (size_t index = 0; index < plan->column_count; index++) {
        find_source(view, plan->plain_indexes[index], &sources[index]);
        size_bytes += measure(&sources[index], view->batch.count);
    }
    *count_out = 0;
    if (size_bytes > most_bytes) {
        return true;
    }

    uint8_t *start = buffer_reserve(answer->out, size_bytes);
    if (start == NULL) {
        return cql_no_memory(view->execution->error);
    }
    *count_out = view->batch.count - 1;
    answer->out->length +=
        (size_t)(copy_rows(start, sources, plan->column_count, *count_out) - start);
    answer->row_count += (uint32_t)*count_out;
    return true;
}
