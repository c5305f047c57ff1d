/* Checks the values that a client sent, once, so that everything after may trust them. */
#include "cql_subset/run/statement.h"

#include "cql_subset/write/json_row.h"

#include <stdlib.h>

struct named_value {
    struct bytes name;
    struct wire_value value;
};

static bool refuse_count(struct execution *execution, const struct statement *statement,
                         size_t count, enum opcode opcode) {
    if (opcode == OPCODE_QUERY) {
        return cql_invalid(execution->error,
                           "Invalid amount of bind variables: send %zu values, not %zu",
                           statement->marker_count, count);
    }
    return cql_invalid(execution->error, "there were %zu markers(?) in CQL but %zu bound variables",
                       statement->marker_count, count);
}

static int compare_names(const void *left, const void *right) {
    return bytes_compare(((const struct named_value *)left)->name,
                         ((const struct named_value *)right)->name);
}

/* Puts in `arranged` the value of each marker that has one, and gives how many do. */
static bool arrange_by_name(struct execution *execution, const struct statement *statement,
                            const struct bound_values *values, struct wire_value *arranged,
                            size_t *count_out) {
    struct named_value *named = execution_allocate(execution, values->count, sizeof(*named));
    if (named == NULL) {
        return false;
    }

    for (size_t index = 0; index < values->count; index++) {
        named[index] = (struct named_value){values->names[index], values->items[index]};
    }
    qsort(named, values->count, sizeof(*named), compare_names);

    *count_out = 0;
    for (size_t index = 0; index < statement->marker_count; index++) {
        struct named_value wanted = {.name =
                                         bytes_of_text(statement->markers[index].receiver.name)};
        const struct named_value *found =
            bsearch(&wanted, named, values->count, sizeof(*named), compare_names);
        if (found != NULL) {
            arranged[(*count_out)++] = found->value;
        }
    }
    return true;
}

static bool validate(struct execution *execution, const struct statement *statement,
                     const struct wire_value *values) {
    for (size_t index = 0; index < statement->marker_count; index++) {
        if (values[index].length >= 0 &&
            !execution_check(execution, value_validate(statement->markers[index].receiver.type,
                                                       wire_value_bytes(values[index]),
                                                       &execution->error->error))) {
            return false;
        }
    }

    execution->values = values;
    return true;
}

static bool normalize(struct execution *execution, const struct statement *statement,
                      struct wire_value *values) {
    for (size_t index = 0; index < statement->marker_count; index++) {
        struct bytes value = wire_value_bytes(values[index]);
        if (value.length == 0) {
            continue;
        }
        if (!execution_check(execution,
                             value_normalize(statement->markers[index].receiver.type, &value,
                                             execution->arena, &execution->error->error))) {
            return false;
        }
        values[index] = wire_value_of(value);
    }
    return true;
}

static bool unpack_rows(struct execution *execution, const struct statement *statement,
                        struct wire_value *values) {
    for (size_t index = 0; index < statement->marker_count; index++) {
        const struct marker *marker = &statement->markers[index];
        if (marker->holds_row && !json_row_bind(execution, marker, values[index], values)) {
            return false;
        }
    }
    return true;
}

bool statement_bind(struct execution *execution, const struct statement *statement,
                    const struct bound_values *values, enum opcode opcode) {
    size_t count = values->count;
    if (values->names == NULL && count != statement->marker_count) {
        return refuse_count(execution, statement, count, opcode);
    }
    if (values->names == NULL && !statement->has_composite_markers &&
        statement->value_count == count) {
        return validate(execution, statement, values->items);
    }

    struct wire_value *own = execution_allocate(execution, statement->value_count, sizeof(*own));
    if (own == NULL) {
        return false;
    }

    if (values->names == NULL) {
        memcpy(own, values->items, count * sizeof(*own));
    } else if (!arrange_by_name(execution, statement, values, own, &count)) {
        return false;
    }
    if (count != statement->marker_count) {
        return refuse_count(execution, statement, count, opcode);
    }
    return validate(execution, statement, own) && normalize(execution, statement, own) &&
           unpack_rows(execution, statement, own);
}

/* Cassandra decodes a collection's text, more strictly than it checks other text. */
static bool can_decode(const struct type *type, struct bytes value) {
    if (type->kind == TYPE_TEXT) {
        return wire_is_utf8(value);
    }
    if (!(type_is_collection(type) || type->kind == TYPE_VECTOR) ||
        !type_contains(type, TYPE_TEXT)) {
        return true;
    }

    struct byte_reader parts = value_elements(type, value);
    for (size_t index = 0; parts.remaining_bytes > 0; index++) {
        if (!can_decode(type_of_element(type, index), value_take_part(type, &parts).bytes)) {
            return false;
        }
    }
    return true;
}

const char *statement_object_to_values(const struct statement *statement,
                                       const struct wire_value *values) {
    for (size_t index = 0; index < statement->marker_count; index++) {
        const struct type *type = statement->markers[index].receiver.type;
        if (type_is_collection(type) && !can_decode(type, wire_value_bytes(values[index]))) {
            return "Invalid UTF-8 bytes in a collection: use blobs for binary data";
        }
    }
    return NULL;
}

static size_t count_number_bytes(const struct type *type, struct bytes value) {
    enum {
        USUAL_BYTES = 256
    };
    if (value.length <= USUAL_BYTES ||
        !(type_contains(type, TYPE_DECIMAL) || type_contains(type, TYPE_VARINT))) {
        return 0;
    }
    if (type_is_scalar(type)) {
        return value.length;
    }

    size_t size_bytes = 0;
    struct byte_reader elements = value_elements(type, value);
    for (size_t index = 0; elements.remaining_bytes > 0; index++) {
        size_bytes += count_number_bytes(type_of_element(type, index),
                                         value_take_part(type, &elements).bytes);
    }
    return size_bytes;
}

size_t statement_count_number_bytes(const struct statement *statement,
                                    const struct wire_value *values) {
    size_t size_bytes = 0;
    for (size_t index = 0; index < statement->marker_count; index++) {
        size_bytes += count_number_bytes(statement->markers[index].receiver.type,
                                         wire_value_bytes(values[index]));
    }
    return size_bytes;
}
