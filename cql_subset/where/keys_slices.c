/*
 * Turns a range of clustering values into slices of keys.
 *
 * A range compares values, while keys sort each column in its own direction. So `(a, b) > (1, 2)`
 * is taken apart into `a > 1` and `a = 1 AND b > 2`, each of which is one slice whatever the
 * directions are. Pieces that turn out to touch are joined again.
 */
#include "cql_subset/where/keys.h"

#include "types/value_key.h"

#include <stdlib.h>

struct slice_list {
    struct slice *items;
    size_t count;
};

static bool concatenate(struct execution *execution, struct bytes head, struct bytes tail,
                        struct bytes *joined_out) {
    uint8_t *joined = execution_allocate(execution, head.length + tail.length, 1);
    if (joined == NULL) {
        return false;
    }

    bytes_copy_to(bytes_copy_to(joined, head), tail);
    *joined_out = (struct bytes){joined, head.length + tail.length};
    return true;
}

bool keys_cover(struct execution *execution, struct bytes prefix, struct slice *slice_out) {
    slice_out->start = prefix;
    return concatenate(execution, prefix, SLICE_ALL.end, &slice_out->end);
}

/* Extends `*equal`, the keys that equal the bound so far, by the bound's value for one column. */
static bool descend(struct execution *execution, const struct column *column, struct bytes value,
                    struct slice *equal) {
    struct buffer *key = execution_scratch(execution);
    buffer_append_bytes(key, equal->start);
    value_append_key(key, column->type, value, column->descending);
    buffer_append_u8(key, KEY_AFTER_PREFIX);
    if (!execution_keep(execution, key, &equal->end)) {
        return false;
    }

    equal->start = (struct bytes){equal->end.data, equal->end.length - 1};
    return true;
}

/* The keys on the inner side of one bound, without the prefix. */
static bool list_side(struct execution *execution, const struct predicate *predicate,
                      struct slice_list *side) {
    size_t column_count = predicate == NULL ? 0 : predicate->column_count;
    *side = (struct slice_list){
        execution_allocate(execution, column_count + 1, sizeof(struct slice)), 0};
    struct bound_predicate bound;
    if (side->items == NULL ||
        (predicate != NULL && !predicate_bind_key(execution, predicate, &bound))) {
        return false;
    }

    struct slice equal = SLICE_ALL;
    if (predicate == NULL) {
        side->items[side->count++] = equal;
        return true;
    }

    /* Null lies before every key, whichever way the column sorts. */
    const struct column *column = predicate->column;
    bool is_lower = comparison_is_lower_bound(predicate->comparison);
    if (bound.operands[0].length == WIRE_NULL) {
        side->items[0] = equal;
        side->count = is_lower != column->descending;
        return true;
    }

    struct byte_reader values = byte_reader_of(wire_value_bytes(bound.operands[0]));
    do {
        struct bytes value = predicate->kind == RELATION_TUPLE
                                 ? value_take_element(&values).bytes
                                 : byte_reader_take(&values, values.remaining_bytes);
        struct slice outer = equal;
        if (!descend(execution, column, value, &equal)) {
            return false;
        }

        bool lies_after = is_lower != column->descending;
        side->items[side->count++] = lies_after ? (struct slice){equal.end, outer.end}
                                                : (struct slice){outer.start, equal.start};
        column++;
    } while (values.remaining_bytes > 0);

    if (predicate->comparison != COMPARISON_LESS && predicate->comparison != COMPARISON_GREATER) {
        side->items[side->count++] = equal;
    }
    return true;
}

static int compare_starts(const void *left, const void *right) {
    return bytes_compare(((const struct slice *)left)->start, ((const struct slice *)right)->start);
}

static void sort_and_join(struct slice_list *list) {
    qsort(list->items, list->count, sizeof(struct slice), compare_starts);
    size_t count = 0;
    for (size_t index = 0; index < list->count; index++) {
        if (count > 0 && bytes_equal(list->items[count - 1].end, list->items[index].start)) {
            list->items[count - 1].end = list->items[index].end;
        } else {
            list->items[count++] = list->items[index];
        }
    }
    list->count = count;
}

static bool list_range(struct execution *execution, struct range_predicates range,
                       struct slice_list *list) {
    struct slice_list lower;
    struct slice_list upper;
    if (!list_side(execution, range.lower, &lower) || !list_side(execution, range.upper, &upper)) {
        return false;
    }

    /* The pieces of a side are apart from each other, which bounds how many overlaps there are. */
    *list = (struct slice_list){
        execution_allocate(execution, lower.count + upper.count, sizeof(struct slice)), 0};
    if (list->items == NULL) {
        return false;
    }

    for (size_t pair = 0; pair < lower.count * upper.count; pair++) {
        struct slice left = lower.items[pair / upper.count];
        struct slice right = upper.items[pair % upper.count];
        struct slice shared = {bytes_compare(left.start, right.start) > 0 ? left.start
                                                                          : right.start,
                               bytes_compare(left.end, right.end) < 0 ? left.end : right.end};
        if (bytes_compare(shared.start, shared.end) < 0) {
            list->items[list->count++] = shared;
        }
    }

    sort_and_join(list);
    return true;
}

bool keys_list_slices(struct execution *execution, const struct restrictions *restrictions,
                      struct slice **slices_out, size_t *count_out) {
    struct prefix *prefixes;
    size_t prefix_count;
    struct slice_list range = {NULL, 1};
    if (!keys_list_prefixes(execution, restrictions, &prefixes, &prefix_count) ||
        (restrictions_have_range(restrictions) &&
         !list_range(execution, restrictions->range, &range))) {
        return false;
    }

    *count_out = prefix_count * range.count;
    struct slice *slices = execution_allocate(execution, *count_out, sizeof(*slices));
    for (size_t index = 0; slices != NULL && index < *count_out; index++) {
        struct bytes prefix = prefixes[index / range.count].key;
        struct slice *slice = &slices[index];
        bool succeeded = range.items == NULL
                             ? keys_cover(execution, prefix, slice)
                             : concatenate(execution, prefix,
                                           range.items[index % range.count].start, &slice->start) &&
                                   concatenate(execution, prefix,
                                               range.items[index % range.count].end, &slice->end);
        if (!succeeded) {
            return false;
        }
    }

    *slices_out = slices;
    return slices != NULL;
}
