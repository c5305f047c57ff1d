#include "cql_subset/expression/collection.h"
#include "cql_subset/expression/row_view.h"
#include "cql_subset/expression/term.h"

#include <sys/param.h>

/* An item that is left out gives `missing`. NULL on failure. */
static struct wire_value *evaluate_items(struct execution *execution, const struct term *term,
                                         struct wire_value missing) {
    struct wire_value *values = execution_allocate(execution, term->count, sizeof(*values));
    for (size_t index = 0; values != NULL && index < term->count; index++) {
        values[index] = missing;
        if (term->items[index] != NULL &&
            !term_evaluate(execution, term->items[index], &values[index])) {
            return NULL;
        }
    }
    return values;
}

static bool check_item(struct execution *execution, const struct type *type, size_t index,
                       struct wire_value item) {
    struct cql_error *error = execution->error;
    if (type->kind == TYPE_VECTOR) {
        return (item.length >= 0 && !value_is_void(type->parameters[0], wire_value_bytes(item))) ||
               cql_invalid(error, "null is not supported inside vectors");
    }

    bool is_selected_list = type->kind == TYPE_LIST && execution->row != NULL;
    if (item.length == WIRE_NULL && type_is_collection(type) && !is_selected_list) {
        return cql_invalid(error, "null is not supported inside collections: leave it out");
    }
    bool is_selected_field = !type_is_collection(type) && execution->row != NULL;
    if (item.length != WIRE_UNSET || is_selected_field) {
        return true;
    }

    if (type->kind == TYPE_TUPLE) {
        return cql_invalid(error, "Invalid unset value for tuple field number %zu", index);
    }
    if (type->kind == TYPE_USER && !type->is_multi_cell) {
        return cql_invalid(error, "Invalid unset value for field '%s' of user defined type %s",
                           type->field_names[index], type->name);
    }
    return type->kind != TYPE_MAP || index % 2 == 1 ||
           cql_invalid(error, "unset value is not supported for map keys");
}

/*
 * Where Cassandra allows an unset field, it takes it for an empty one. If the field's type has no
 * empty value, such as a set's, that could not be read back, so it is null.
 */
static struct element element_of(const struct type *type, size_t index, struct wire_value item) {
    struct element element = {wire_value_bytes(item), item.length == WIRE_NULL};
    if (item.length == WIRE_UNSET) {
        struct error ignored;
        element.is_null =
            value_validate(type->parameters[index], (struct bytes){0}, &ignored) != STATUS_OK;
    }
    return element;
}

static bool evaluate_composite(struct execution *execution, const struct term *term,
                               struct wire_value *value_out) {
    const struct type *type = term->type;
    const struct wire_value *items = evaluate_items(execution, term, VALUE_NULL);
    if (items == NULL) {
        return false;
    }

    struct buffer *value = execution_scratch(execution);
    if (type_is_collection(type)) {
        buffer_append_u32(value, (uint32_t)(term->count / type->parameter_count));
    }
    for (size_t index = 0; index < term->count && value->length <= EXECUTION_MAX_BYTES; index++) {
        if (!check_item(execution, type, index, items[index])) {
            return false;
        }
        if (items[index].length == WIRE_UNSET && type_is_collection(type)) {
            *value_out = VALUE_UNSET;
            return true;
        }
        value_append_part(value, type, element_of(type, index, items[index]));
    }

    struct bytes kept;
    if (!execution_keep(execution, value, &kept) ||
        ((type->kind == TYPE_SET || type->kind == TYPE_MAP) &&
         !execution_check(execution, value_normalize(type, &kept, execution->arena,
                                                     &execution->error->error)))) {
        return false;
    }

    *value_out = wire_value_of(kept);
    return true;
}

static bool refuse_unset(struct execution *execution, const struct function *function) {
    return cql_invalid(execution->error, "Invalid unset value for argument in call to function %s",
                       function_internal_name(function->name, function->parameter_count));
}

static bool evaluate_call(struct execution *execution, const struct term *term,
                          struct wire_value *value_out) {
    const struct function *function = term->function;
    const struct wire_value *arguments = evaluate_items(execution, term, VALUE_NULL);
    if (arguments == NULL) {
        return false;
    }

    /* These take the bytes as they are, so an empty value is as good as any. */
    bool takes_bytes = function->body == function_token || function->result->kind == TYPE_BLOB;
    bool has_null = false;
    for (size_t index = 0; index < term->count; index++) {
        int32_t length = arguments[index].length;
        if (length == WIRE_UNSET) {
            return refuse_unset(execution, function);
        }
        has_null |=
            length == WIRE_NULL || (length == 0 && !takes_bytes &&
                                    !type_has_meaningful_empty(function->parameters[index]));
    }

    *value_out = VALUE_NULL;
    return (has_null && !function->takes_nulls) ||
           function->body(execution, function, arguments, value_out);
}

/* The keys from `lowest` to `highest` of an element or a slice. An open end is unset. */
struct key_bounds {
    struct wire_value lowest;
    struct wire_value highest;
};

static bool evaluate_subscript(struct execution *execution, const struct term *term,
                               struct wire_value *whole_out, struct key_bounds *bounds_out) {
    const struct wire_value *items = evaluate_items(execution, term, VALUE_UNSET);
    if (items == NULL) {
        return false;
    }

    *whole_out = items[0];
    *bounds_out = (struct key_bounds){items[1], items[term->count - 1]};
    return true;
}

bool term_is_fixed(const struct term *term) {
    /* The functions without arguments are those of the clock and of chance. */
    bool is_fixed = term->kind < TERM_CALL || (term->kind == TERM_CALL && term->count > 0);
    for (size_t index = 0; is_fixed && index < term->count; index++) {
        is_fixed = term->items[index] == NULL || term_is_fixed(term->items[index]);
    }
    return is_fixed;
}

static bool check_bound(struct execution *execution, const struct term *subscript,
                        const struct term *bound) {
    struct wire_value key = VALUE_UNSET;
    if (bound != NULL && !term_evaluate(execution, bound, &key)) {
        return false;
    }

    bool is_slice = subscript->kind == TERM_SLICE;
    return key.length >= 0 || (is_slice && key.length == WIRE_UNSET) ||
           cql_invalid(execution->error, "Invalid %s value for %s selection on %s",
                       key.length == WIRE_NULL ? "null" : "unset", is_slice ? "slice" : "element",
                       subscript->collection_name);
}

static bool check_fixed_parts(struct execution *execution, const struct term *term) {
    if (term->kind == TERM_ELEMENT || term->kind == TERM_SLICE) {
        return check_bound(execution, term, term->items[1]) &&
               check_bound(execution, term, term->items[term->count - 1]) &&
               check_fixed_parts(execution, term->items[0]);
    }

    struct wire_value value;
    if (term->kind == TERM_CALL && term_is_fixed(term)) {
        return term_evaluate(execution, term, &value);
    }

    bool has_unset = false;
    for (size_t index = 0; index < term->count; index++) {
        const struct term *item = term->items[index];
        if (item != NULL && !check_fixed_parts(execution, item)) {
            return false;
        }
        has_unset |= item != NULL && item->kind == TERM_MARKER &&
                     execution->values[item->index].length == WIRE_UNSET;
    }
    return !has_unset || (term->kind != TERM_CALL && term->kind != TERM_AGGREGATE) ||
           refuse_unset(execution, term->function);
}

bool term_check_selector(struct execution *execution, const struct term *term) {
    /* Having a row is what makes a literal a selected one, which may hold nulls. */
    static const struct row_view no_row;
    struct execution selecting = *execution;
    selecting.row = &no_row;
    return check_fixed_parts(&selecting, term);
}

static bool is_within(const struct type *collection, struct key_bounds bounds, struct bytes key) {
    const struct type *type = collection->parameters[0];
    return (bounds.lowest.length < 0 ||
            value_compare(type, key, wire_value_bytes(bounds.lowest)) >= 0) &&
           (bounds.highest.length < 0 ||
            value_compare(type, key, wire_value_bytes(bounds.highest)) <= 0);
}

static bool evaluate_element_or_slice(struct execution *execution, const struct term *term,
                                      struct wire_value *value_out) {
    const struct type *type = term->items[0]->type;
    struct wire_value whole;
    struct key_bounds bounds;
    if (!evaluate_subscript(execution, term, &whole, &bounds)) {
        return false;
    }
    if (term->kind == TERM_ELEMENT) {
        *value_out = collection_find(type, whole, wire_value_bytes(bounds.lowest));
        return true;
    }

    struct buffer *slice = execution_scratch(execution);
    buffer_append_u32(slice, 0);
    uint32_t count = 0;
    struct collection_cursor cursor = collection_cursor_of(type, whole);
    while (collection_next(&cursor)) {
        if (is_within(type, bounds, cursor.key)) {
            collection_append_entry(slice, type, cursor.key, cursor.value);
            count++;
        }
    }

    if (whole.length < 0 || (count == 0 && type->is_multi_cell)) {
        *value_out = VALUE_NULL;
        return true;
    }
    if (!slice->failed) {
        store_u32(slice->data, count);
    }
    return execution_keep_scratch(execution, value_out);
}

/*
 * Narrows a column's cells to those that `part` selects from it. A frozen value has one cell, which
 * stands for each part that it has.
 */
static bool narrow_cells(struct execution *execution, const struct term *part,
                         struct element_cursor *cells) {
    if (part->kind == TERM_COLUMN) {
        return true;
    }
    if (!narrow_cells(execution, part->items[0], cells)) {
        return false;
    }

    const struct type *type = part->items[0]->type;
    if (part->kind == TERM_FIELD) {
        struct wire_value field;
        if (!term_evaluate(execution, part, &field)) {
            return false;
        }

        *cells = type->is_multi_cell ? element_cursor_of_field(*cells, part->index) : *cells;
        cells->most_count = field.length < 0 ? 0 : cells->most_count;
        return true;
    }

    struct wire_value whole;
    struct key_bounds bounds;
    if (!evaluate_subscript(execution, part, &whole, &bounds)) {
        return false;
    }

    /* The entries of the value are in the order of the cells that it was made from. */
    struct element_cursor next = *cells;
    size_t count = 0;
    struct collection_cursor cursor = collection_cursor_of(type, whole);
    while (collection_next(&cursor)) {
        if (is_within(type, bounds, cursor.key) && count++ == 0) {
            *cells = next;
        }
        if (type->is_multi_cell) {
            element_next(&next);
        }
    }
    cells->most_count = MIN(cells->most_count, count);
    return true;
}

/* Appends it as an element, which is null for a TTL that is not there. */
static void append_stamp(struct execution *execution, enum term_kind kind,
                         struct element_cursor cells, struct buffer *out) {
    if (!element_next(&cells) ||
        (kind == TERM_TTL && cells.cell.stamp.expiry_seconds == EXPIRY_NEVER)) {
        wire_append_null(out);
    } else if (kind == TERM_TTL) {
        buffer_append_u32(out, sizeof(int32_t));
        buffer_append_u32(out,
                          (uint32_t)(cells.cell.stamp.expiry_seconds - execution->now_seconds));
    } else {
        int64_t latest = cells.cell.stamp.timestamp;
        while (element_next(&cells)) {
            latest = MAX(latest, cells.cell.stamp.timestamp);
        }
        buffer_append_u32(out, sizeof(int64_t));
        buffer_append_u64(out, (uint64_t)latest);
    }
}

static size_t count_elements(struct element_cursor cells) {
    size_t count = 0;
    while (element_next(&cells)) {
        count++;
    }
    return count;
}

static bool evaluate_stamp(struct execution *execution, const struct term *term,
                           struct wire_value *value_out) {
    struct element_cursor cells = element_cursor_of(row_view_cells(execution->row, term->column));
    if (!narrow_cells(execution, term->items[0], &cells)) {
        return false;
    }

    struct buffer *out = execution_scratch(execution);
    size_t count = term->type->kind == TYPE_LIST ? count_elements(cells) : 0;
    if (count == 0) {
        append_stamp(execution, term->kind, cells, out);
        struct bytes element;
        if (!execution_keep(execution, out, &element)) {
            return false;
        }

        struct byte_reader reader = byte_reader_of(element);
        *value_out = wire_take_bytes(&reader);
        return true;
    }

    const struct type *type = term->column->type;
    count = type->kind == TYPE_USER ? type->parameter_count : count;
    buffer_append_u32(out, (uint32_t)count);
    for (size_t index = 0; index < count; index++) {
        struct element_cursor one = cells;
        if (type->kind == TYPE_USER) {
            one = element_cursor_of_field(cells, index);
        } else {
            one.most_count = 1;
            element_next(&cells);
        }
        append_stamp(execution, term->kind, one, out);
    }
    return execution_keep_scratch(execution, value_out);
}

bool term_compute(struct execution *execution, const struct term *term,
                  struct wire_value *value_out) {
    switch (term->kind) {
    case TERM_CONSTANT:
        *value_out = term->constant;
        return true;
    case TERM_COMPOSITE:
        return evaluate_composite(execution, term, value_out);
    case TERM_CALL:
        return evaluate_call(execution, term, value_out);
    case TERM_AGGREGATE:
        *value_out = execution->aggregates[term->index];
        return true;
    case TERM_COLUMN:
        *value_out = execution->row->values[term->column->index];
        return true;
    case TERM_FIELD:
        if (!term_evaluate(execution, term->items[0], value_out)) {
            return false;
        }
        *value_out = collection_field(*value_out, term->index);
        return true;
    case TERM_ELEMENT:
    case TERM_SLICE:
        return evaluate_element_or_slice(execution, term, value_out);
    default:
        return evaluate_stamp(execution, term, value_out);
    }
}
