#include "cql_subset/select/answer.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    ANSWER_ROW_MAX_BYTES = 256 << 20
};

/* Where a row lies among the answer's rows, and the part of its clustering key that it sorts by. */
struct place {
    struct bytes key;
    size_t offset;
    size_t length;
};

static bool start_aggregates(struct answer *answer) {
    const struct select_plan *plan = answer->plan;
    answer->aggregates =
        execution_allocate(answer->execution, plan->aggregate_count, sizeof(struct aggregate));
    if (answer->aggregates == NULL) {
        return false;
    }

    for (size_t index = 0; index < plan->aggregate_count; index++) {
        const struct term *term = plan->aggregates[index];
        answer->aggregates[index] =
            (struct aggregate){.kind = term->function->aggregate, .type = term->type};
    }
    return row_view_start(answer->execution, plan->where.table, true, &answer->first_row);
}

bool answer_begin(struct answer *answer, struct execution *execution,
                  const struct select_plan *plan, const struct answer_format *format,
                  struct buffer *out) {
    *answer = (struct answer){.execution = execution, .plan = plan, .out = out};
    answer->rows =
        result_begin_rows(out, format->columns, format->skip_metadata, format->new_metadata_id);
    answer->rows_offset = out->length;
    return plan->grouping.kind == GROUPING_NONE || start_aggregates(answer);
}

static bool check_row_size(struct answer *answer, size_t size_bytes) {
    if (size_bytes > answer->most_row_bytes) {
        answer->has_met_long_row = true;
        return false;
    }
    return size_bytes <= ANSWER_ROW_MAX_BYTES ||
           cql_invalid(answer->execution->error,
                       "A row of the answer is longer than %d MiB: select fewer columns",
                       ANSWER_ROW_MAX_BYTES >> 20);
}

static bool append_plain(struct answer *answer, const struct wire_value *values) {
    const uint32_t *indexes = answer->plan->plain_indexes;
    size_t count = answer->plan->column_count;
    size_t size_bytes = count * sizeof(uint32_t);
    for (size_t index = 0; index < count; index++) {
        size_bytes += wire_value_bytes(values[indexes[index]]).length;
    }
    if (!check_row_size(answer, size_bytes)) {
        return false;
    }

    uint8_t *target = buffer_extend(answer->out, size_bytes);
    if (target == NULL) {
        return cql_no_memory(answer->execution->error);
    }

    for (size_t index = 0; index < count; index++) {
        struct wire_value value = values[indexes[index]];
        store_u32(target, (uint32_t)value.length);
        target = bytes_copy_to(target + sizeof(uint32_t), wire_value_bytes(value));
    }
    return true;
}

static bool append_selected(struct answer *answer, const struct row_view *row) {
    size_t start = answer->out->length;
    answer->execution->row = row;
    for (size_t index = 0; index < answer->plan->column_count; index++) {
        struct wire_value value;
        if (!term_evaluate(answer->execution, answer->plan->selectors[index], &value)) {
            return false;
        }

        if (!check_row_size(answer, answer->out->length - start + wire_value_bytes(value).length)) {
            return false;
        }

        /* Cassandra selects an unset marker as an empty value. */
        wire_append_value(answer->out, value.length == WIRE_UNSET ? (struct wire_value){0} : value);
    }
    return !answer->out->failed || cql_no_memory(answer->execution->error);
}

/* The same execution, but with what it allocates lasting for the request. */
static struct execution lasting(const struct answer *answer) {
    struct execution execution = *answer->execution;
    execution.arena = &execution.workspace->arena;
    return execution;
}

bool answer_begin_group(struct answer *answer, const struct row_view *view, const struct row *row) {
    const struct need *need = &answer->plan->needs.selected;
    struct execution execution = *answer->execution;
    execution.arena = &answer->group_arena;
    arena_reset(execution.arena);
    answer->has_group = true;
    return row_view_keep(&execution, view->table, view->partition_key,
                         answer->plan->reads_statics ? view->statics : NULL,
                         need->count > 0 || need->is_whole_row ? row : NULL, &answer->first_row);
}

bool answer_fold(struct answer *answer, const struct row_view *row) {
    answer->execution->row = row;
    for (size_t index = 0; index < answer->plan->aggregate_count; index++) {
        const struct term *term = answer->plan->aggregates[index];
        struct wire_value value = {0};
        if ((term->count > 0 && !term_evaluate(answer->execution, term->items[0], &value)) ||
            !aggregate_add(answer->execution, &answer->aggregates[index], value)) {
            return false;
        }
    }
    return true;
}

static bool note_place(struct answer *answer, const struct row_view *row, size_t offset) {
    struct bytes clustering = row->row == NULL ? (struct bytes){0} : row->row->clustering;
    struct byte_reader reader = byte_reader_of(clustering);
    for (size_t index = 0; index < answer->plan->sorted_column_count; index++) {
        key_take_component(&reader);
    }

    struct execution execution = lasting(answer);
    struct buffer *key = execution_scratch(&execution);
    if (row->row != NULL) {
        buffer_append(key, clustering.data, clustering.length - reader.remaining_bytes);
    }
    struct place place = {.offset = offset, .length = answer_bytes(answer) - offset};
    if (!execution_keep(&execution, key, &place.key)) {
        return false;
    }

    buffer_append(&answer->places, &place, sizeof(place));
    return !answer->places.failed || cql_no_memory(execution.error);
}

bool answer_add(struct answer *answer, const struct row_view *row) {
    const struct select_plan *plan = answer->plan;
    size_t offset = answer_bytes(answer);
    answer->row_count++;
    return (plan->plain_indexes != NULL ? append_plain(answer, row->values)
                                        : append_selected(answer, row)) &&
           (plan->sorted_column_count == 0 || note_place(answer, row, offset));
}

bool answer_join(struct answer *answer, const struct answer *later) {
    struct execution *execution = answer->execution;
    if (answer->plan->grouping.kind != GROUPING_ALL) {
        answer->row_count += later->row_count;
        buffer_append(answer->out, later->out->data + later->rows_offset, answer_bytes(later));
        return !answer->out->failed || cql_no_memory(execution->error);
    }

    bool succeeded = answer->has_group || !later->has_group ||
                     answer_begin_group(answer, &later->first_row, later->first_row.row);
    for (size_t index = 0; succeeded && index < answer->plan->aggregate_count; index++) {
        succeeded =
            aggregate_join(execution, &answer->aggregates[index], &later->aggregates[index]);
    }
    return succeeded;
}

size_t answer_held_bytes(const struct answer *answer) {
    size_t size_bytes =
        answer->out->length + answer->places.length + answer->group_arena.total_bytes;
    for (size_t index = 0; index < answer->plan->aggregate_count; index++) {
        size_bytes += answer->aggregates[index].kept.length;
    }
    return size_bytes;
}

/* Rows that tie stay in the order of their partitions. */
static int compare_places(const void *left_place, const void *right_place, void *is_reversed) {
    const struct place *left = left_place;
    const struct place *right = right_place;
    int order = *(const bool *)is_reversed ? bytes_compare(right->key, left->key)
                                           : bytes_compare(left->key, right->key);
    return order != 0 ? order : (left->offset > right->offset) - (left->offset < right->offset);
}

static bool sort_rows(struct answer *answer, uint64_t limit) {
    struct place *places = BUFFER_ITEMS(&answer->places, struct place);
    qsort_r(places, answer->row_count, sizeof(*places), compare_places,
            (void *)&answer->plan->is_reversed);
    answer->row_count = (uint32_t)MIN(answer->row_count, limit);

    struct buffer *sorted = execution_scratch(answer->execution);
    for (size_t index = 0; index < answer->row_count; index++) {
        buffer_append(sorted, answer->out->data + answer->rows_offset + places[index].offset,
                      places[index].length);
    }

    answer->out->length = answer->rows_offset;
    buffer_append_bytes(answer->out, buffer_bytes(sorted));
    return !sorted->failed || cql_no_memory(answer->execution->error);
}

bool answer_end_group(struct answer *answer) {
    size_t count = answer->plan->aggregate_count;
    struct wire_value *results = execution_allocate(answer->execution, count, sizeof(*results));
    if (results == NULL) {
        return false;
    }

    for (size_t index = 0; index < count; index++) {
        struct aggregate *aggregate = &answer->aggregates[index];
        if (!aggregate_finish(answer->execution, aggregate, &results[index])) {
            return false;
        }
    }

    answer->execution->aggregates = results;
    answer->has_group = false;
    return answer_add(answer, &answer->first_row);
}

bool answer_end(struct answer *answer, uint64_t limit, struct bytes paging_state) {
    if ((answer->plan->grouping.kind == GROUPING_ALL && !answer_end_group(answer)) ||
        (answer->places.length > 0 && !sort_rows(answer, limit))) {
        return false;
    }

    result_end_rows(answer->out, answer->rows, answer->row_count, paging_state);
    return !answer->out->failed || cql_no_memory(answer->execution->error);
}

void answer_free(struct answer *answer) {
    for (size_t index = 0; answer->aggregates != NULL && index < answer->plan->aggregate_count;
         index++) {
        aggregate_free(&answer->aggregates[index]);
    }
    buffer_free(&answer->places);
    buffer_free(&answer->last_key);
    arena_free(&answer->group_arena);
}
