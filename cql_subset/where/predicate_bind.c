/* Binds predicates to the values of a request, and tests rows against them. */
#include "cql_subset/where/predicate.h"

#include "types/text_folding.h"

enum {
    PLAIN_INDEX_MAX_OPERAND_BYTES = 65535
};

static bool unpack_list(struct execution *execution, struct bound_predicate *bound) {
    const struct predicate *predicate = bound->predicate;
    struct wire_value list = bound->operands[0];
    bound->operand_count = collection_count(list);
    bound->operands = execution_allocate(execution, bound->operand_count, sizeof(list));
    if (bound->operands == NULL) {
        return false;
    }

    struct byte_reader reader =
        value_elements(predicate->operands[0]->type, wire_value_bytes(list));
    for (size_t index = 0; index < bound->operand_count; index++) {
        bound->operands[index] = wire_take_bytes(&reader);
    }
    return true;
}

static bool evaluate(struct execution *execution, const struct predicate *predicate,
                     struct bound_predicate *bound) {
    *bound =
        (struct bound_predicate){.predicate = predicate,
                                 .operands = execution_allocate(execution, predicate->operand_count,
                                                                sizeof(struct wire_value)),
                                 .operand_count = predicate->operand_count};
    if (bound->operands == NULL ||
        (predicate->element != NULL &&
         !term_evaluate(execution, predicate->element, &bound->element))) {
        return false;
    }

    for (size_t index = 0; index < predicate->operand_count; index++) {
        if (!term_evaluate(execution, predicate->operands[index], &bound->operands[index])) {
            return false;
        }
    }
    return true;
}

static const char *absence_name(struct wire_value value) {
    return value.length == WIRE_NULL ? "null" : "unset";
}

/* As in "(a,b)". */
static struct syntax_text name_tuple(const struct predicate *predicate) {
    struct buffer text = {0};
    for (size_t index = 0; index < predicate->column_count; index++) {
        buffer_append_format(&text, "%c%s", index == 0 ? '(' : ',', predicate->column[index].name);
    }
    buffer_append_u8(&text, ')');
    return syntax_text_from(&text);
}

static bool bind_restriction(struct execution *execution, const struct predicate *predicate,
                             struct bound_predicate *bound) {
    if (!evaluate(execution, predicate, bound)) {
        return false;
    }
    if (!predicate->is_bound_list) {
        return true;
    }

    struct wire_value list = bound->operands[0];
    if (list.length >= 0) {
        return unpack_list(execution, bound);
    }
    if (predicate->kind == RELATION_SINGLE) {
        return cql_invalid(execution->error, "Invalid %s value for column %s", absence_name(list),
                           predicate->column->name);
    }
    return list.length == WIRE_NULL
               ? cql_invalid(execution->error, "Invalid null value for IN restriction")
               : cql_invalid(execution->error, "Invalid unset value for in%s",
                             name_tuple(predicate).text);
}

bool predicate_refuse_key(struct execution *execution, const struct column *column,
                          struct wire_value value) {
    return cql_invalid(execution->error,
                       value.length == WIRE_NULL
                           ? "Invalid null value in condition for column %s: a key needs a value"
                           : "Invalid unset value for column %s: a key needs a value",
                       column->name);
}

/* A slice may name fewer values than columns, as a bound tuple that is cut short does. */
static bool check_tuple(struct execution *execution, const struct predicate *predicate,
                        struct wire_value tuple) {
    if (tuple.length == WIRE_UNSET) {
        return cql_invalid(execution->error, "Invalid unset value for tuple %s",
                           name_tuple(predicate).text);
    }

    struct byte_reader reader = byte_reader_of(wire_value_bytes(tuple));
    bool may_end = false;
    for (size_t index = 0; index < predicate->column_count; index++) {
        if (reader.remaining_bytes == 0 && may_end) {
            break;
        }
        if (reader.remaining_bytes == 0 || value_take_element(&reader).is_null) {
            return cql_invalid(
                execution->error,
                predicate->comparison == COMPARISON_EQUAL ? "Invalid null value for column %s"
                : predicate->comparison == COMPARISON_IN
                    ? "Invalid null value in condition for columns: [%s]"
                    : "Invalid null value in condition for column %s",
                predicate->comparison == COMPARISON_IN
                    ? compiler_list_columns(predicate->column, predicate->column_count).text
                    : predicate->column[index].name);
        }
        may_end = comparison_is_slice(predicate->comparison);
    }
    return true;
}

bool predicate_bind_key(struct execution *execution, const struct predicate *predicate,
                        struct bound_predicate *bound) {
    if (!bind_restriction(execution, predicate, bound)) {
        return false;
    }

    for (size_t index = 0; index < bound->operand_count; index++) {
        struct wire_value operand = bound->operands[index];
        if (predicate->kind == RELATION_TUPLE && !check_tuple(execution, predicate, operand)) {
            return false;
        }
        bool may_be_null =
            predicate->kind == RELATION_SINGLE && comparison_is_slice(predicate->comparison);
        if (operand.length == WIRE_UNSET || (operand.length == WIRE_NULL && !may_be_null)) {
            return predicate->kind == RELATION_TOKEN
                       ? cql_invalid(execution->error, "Invalid %s token value",
                                     absence_name(operand))
                       : predicate_refuse_key(execution, predicate->column, operand);
        }
    }
    return true;
}

/* Cassandra reads the list only up to a null, and takes an unset value for an empty one. */
static bool bind_filter_list(struct execution *execution, const struct predicate *predicate,
                             struct bound_predicate *bound) {
    if (!bind_restriction(execution, predicate, bound)) {
        return false;
    }

    size_t count = 0;
    for (; count < bound->operand_count && bound->operands[count].length != WIRE_NULL; count++) {
        bound->operands[count] = wire_value_of(wire_value_bytes(bound->operands[count]));
    }
    bound->operand_count = count;
    return true;
}

/* Once for the request, so that a long operand costs each row nothing. */
static bool fold_operand(struct execution *execution, struct bound_predicate *bound) {
    struct buffer folded =
        text_fold(wire_value_bytes(bound->operands[0]), bound->predicate->folding);
    struct bytes kept = {0};
    bool succeeded = execution_keep(execution, &folded, &kept);
    buffer_free(&folded);
    bound->operands[0] = wire_value_of(kept);
    return succeeded;
}

bool predicate_bind_filter(struct execution *execution, const struct predicate *predicate,
                           struct bound_predicate *bound) {
    if (predicate->kind == RELATION_TUPLE) {
        return predicate_bind_key(execution, predicate, bound);
    }
    if (predicate->comparison == COMPARISON_IN) {
        return bind_filter_list(execution, predicate, bound);
    }
    if (!evaluate(execution, predicate, bound)) {
        return false;
    }

    const char *name = predicate->column->name;
    if (bound->element.length < 0) {
        return cql_invalid(execution->error, "Unsupported %s map key for column %s",
                           absence_name(bound->element), name);
    }
    if (bound->operands[0].length < 0) {
        return cql_invalid(execution->error, "Unsupported %s %svalue for column %s",
                           absence_name(bound->operands[0]),
                           predicate->element != NULL ? "map " : "", name);
    }
    if (predicate->has_plain_index && bound->operands[0].length > PLAIN_INDEX_MAX_OPERAND_BYTES &&
        !execution_tolerate(execution, CQL_INVALID,
                            "Index expression values may not be larger than 64K")) {
        return false;
    }
    return predicate->folding == 0 || fold_operand(execution, bound);
}

static bool check_condition_element(struct execution *execution,
                                    const struct bound_predicate *bound) {
    bool is_list = bound->predicate->column->type->kind == TYPE_LIST;
    if (bound->element.length < 0) {
        return cql_invalid(execution->error, "Invalid %s value for %s element access",
                           absence_name(bound->element), is_list ? "list" : "map");
    }

    int64_t index = is_list ? value_to_integer(wire_value_bytes(bound->element)) : 0;
    return index >= 0 ||
           cql_invalid(execution->error, "Invalid negative list index %d", (int)index);
}

static bool check_condition_operand(struct execution *execution, const struct predicate *predicate,
                                    struct wire_value *operand) {
    enum comparison comparison = predicate->comparison;
    bool needs_value = comparison_is_slice(comparison) || comparison_is_contains(comparison);
    if (operand->length == WIRE_UNSET && comparison != COMPARISON_IN) {
        return cql_invalid(execution->error, "Invalid 'unset' value in condition");
    }
    if (operand->length == WIRE_NULL && needs_value) {
        return cql_invalid(execution->error, "Invalid comparison with null for operator \"%s\"",
                           comparison_name(comparison));
    }

    /* A collection that is not frozen cannot tell empty from null. */
    const struct type *type = predicate->type;
    if (type->is_multi_cell && type_is_collection(type) && operand->length >= 0 &&
        collection_count(*operand) == 0) {
        *operand = VALUE_NULL;
        return !needs_value ||
               cql_invalid(execution->error,
                           "Invalid comparison with an empty %s for operator \"%s\"",
                           type_kind_name(type->kind), comparison_name(comparison));
    }
    return true;
}

bool predicate_bind_condition(struct execution *execution, const struct predicate *predicate,
                              struct bound_predicate *bound) {
    if (!evaluate(execution, predicate, bound) ||
        (predicate->element != NULL && !check_condition_element(execution, bound))) {
        return false;
    }
    if (predicate->is_bound_list && bound->operands[0].length == WIRE_NULL) {
        return cql_invalid(execution->error, "Invalid null list in IN condition");
    }
    if (predicate->is_bound_list && bound->operands[0].length == WIRE_UNSET) {
        return cql_invalid(execution->error, "Invalid 'unset' value in condition");
    }
    if (predicate->is_bound_list && !unpack_list(execution, bound)) {
        return false;
    }

    for (size_t index = 0; index < bound->operand_count; index++) {
        if (!check_condition_operand(execution, predicate, &bound->operands[index])) {
            return false;
        }
    }
    return true;
}

static bool contains(const struct predicate *predicate, struct wire_value collection,
                     struct bytes wanted) {
    struct collection_cursor cursor = collection_cursor_of(predicate->column->type, collection);
    while (collection_next(&cursor)) {
        struct bytes part =
            predicate->comparison == COMPARISON_CONTAINS ? cursor.value : cursor.key;
        if (!cursor.is_null && value_compare(predicate->type, part, wanted) == 0) {
            return true;
        }
    }
    return false;
}

static bool equals_tuple(const struct predicate *predicate, const struct row_view *row,
                         struct wire_value tuple) {
    struct byte_reader reader = byte_reader_of(wire_value_bytes(tuple));
    for (size_t index = 0; index < predicate->column_count; index++) {
        const struct column *column = &predicate->column[index];
        if (value_compare(column->type, wire_value_bytes(row->values[column->index]),
                          value_take_element(&reader).bytes) != 0) {
            return false;
        }
    }
    return true;
}

static bool compares(const struct predicate *predicate, struct wire_value value,
                     struct wire_value operand) {
    enum comparison comparison = predicate->comparison;
    if (value.length < 0 || operand.length < 0) {
        bool are_equal = value.length == operand.length;
        return comparison == COMPARISON_NOT_EQUAL ? !are_equal : are_equal;
    }
    if (comparison_is_contains(comparison)) {
        return contains(predicate, value, wire_value_bytes(operand));
    }

    int order = value_compare(predicate->type, wire_value_bytes(value), wire_value_bytes(operand));
    switch (comparison) {
    case COMPARISON_LESS:
        return order < 0;
    case COMPARISON_LESS_OR_EQUAL:
        return order <= 0;
    case COMPARISON_GREATER:
        return order > 0;
    case COMPARISON_GREATER_OR_EQUAL:
        return order >= 0;
    case COMPARISON_NOT_EQUAL:
        return order != 0;
    default:
        return order == 0;
    }
}

static struct wire_value find_subject(const struct bound_predicate *bound,
                                      const struct row_view *row) {
    const struct predicate *predicate = bound->predicate;
    struct wire_value value = row->values[predicate->column->index];
    if (predicate->element != NULL) {
        value = collection_find(predicate->column->type, value, wire_value_bytes(bound->element));
    } else if (predicate->field >= 0) {
        value = collection_field(value, (size_t)predicate->field);
    }
    return value;
}

bool predicate_holds(const struct bound_predicate *bound, const struct row_view *row) {
    const struct predicate *predicate = bound->predicate;
    struct wire_value value = find_subject(bound, row);
    for (size_t index = 0; index < bound->operand_count; index++) {
        if (predicate->kind == RELATION_TUPLE
                ? equals_tuple(predicate, row, bound->operands[index])
                : compares(predicate, value, bound->operands[index])) {
            return true;
        }
    }
    return false;
}

/* An index that folds text answers only `=` and CONTAINS. False when out of memory. */
static bool test_folded(const struct bound_predicate *bound, struct wire_value value,
                        bool *holds_out) {
    const struct predicate *predicate = bound->predicate;
    struct bytes wanted = wire_value_bytes(bound->operands[0]);
    *holds_out = false;
    if (value.length < 0) {
        return true;
    }
    if (!comparison_is_contains(predicate->comparison)) {
        return text_folds_to(wire_value_bytes(value), predicate->folding, wanted, holds_out);
    }

    struct collection_cursor cursor = collection_cursor_of(predicate->column->type, value);
    while (!*holds_out && collection_next(&cursor)) {
        struct bytes part =
            predicate->comparison == COMPARISON_CONTAINS ? cursor.value : cursor.key;
        if (!cursor.is_null && !text_folds_to(part, predicate->folding, wanted, holds_out)) {
            return false;
        }
    }
    return true;
}

bool predicate_test_filters(struct execution *execution, const struct bound_predicate *filters,
                            size_t count, const struct row_view *row, bool *passes_out) {
    *passes_out = true;
    for (size_t index = 0; *passes_out && index < count; index++) {
        const struct bound_predicate *filter = &filters[index];
        if (filter->predicate->folding == 0 || filter->predicate->kind == RELATION_TUPLE) {
            *passes_out = predicate_holds(filter, row);
        } else if (!test_folded(filter, find_subject(filter, row), passes_out)) {
            return cql_no_memory(execution->error);
        }
    }
    return true;
}
