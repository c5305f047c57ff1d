#include "cql_subset/expression/term.h"
#include "cql_subset/expression/typing.h"
#include "cql_subset/syntax/literal.h"
#include "cql_subset/syntax/type.h"

#define SELECTION_NAME "[selection]"

/* Sets Invalid and yields NULL. */
#define REFUSE(compiler, ...) (cql_error_format((compiler)->error, CQL_INVALID, __VA_ARGS__), NULL)

struct term *term_create(struct compiler *compiler, enum term_kind kind, const struct type *type,
                         size_t count) {
    struct term *term = compiler_allocate(compiler, 1, sizeof(*term) + count * sizeof(void *));
    if (term != NULL) {
        *term = (struct term){
            .kind = kind, .type = type, .items = (const struct term **)(term + 1), .count = count};
    }
    return term;
}

static const struct term *compile_constant(struct compiler *compiler,
                                           const struct expression *expression,
                                           struct receiver receiver) {
    struct term *term = term_create(compiler, TERM_CONSTANT, receiver.type, 0);
    if (term == NULL) {
        return NULL;
    }
    if (expression->kind == EXPRESSION_NULL && receiver.type->kind == TYPE_COUNTER) {
        return REFUSE(compiler, "Invalid null value for counter increment/decrement");
    }
    if (expression->kind == EXPRESSION_NULL) {
        term->constant = VALUE_NULL;
        return term;
    }

    if (expression->name != NULL) {
        compiler->objection = "The letters of a duration in ISO 8601's form must be capitals";
    }

    struct bytes value;
    struct literal_context context = {
        receiver.name, compiler->arena,
        receiver.type->kind == TYPE_TIMESTAMP ? compiler_now_milliseconds(compiler) : 0};
    if (!literal_to_value(expression->constant, receiver.type, context, &value, compiler->error)) {
        return NULL;
    }

    if (value.data == expression->constant.text.data) {
        uint8_t *copy = compiler_allocate(compiler, value.length, 1);
        if (copy == NULL) {
            return NULL;
        }
        bytes_copy_to(copy, value);
        value.data = copy;
    }
    term->constant = wire_value_of(value);
    return term;
}

static const struct term *compile_marker(struct compiler *compiler, const struct expression *marker,
                                         struct receiver receiver) {
    if (marker->name != NULL) {
        receiver.name = compiler_format(compiler, "%s", marker->name);
    } else if (compiler->in_selector) {
        receiver.name = SELECTION_NAME;
    }

    struct term *term = term_create(compiler, TERM_MARKER, receiver.type, 0);
    if (term == NULL || receiver.name == NULL) {
        return NULL;
    }

    term->index = marker->marker_index;
    compiler->markers[term->index] =
        (struct marker){.receiver = receiver, .table = compiler->table};
    return term;
}

static bool has_marker(const struct term *term) {
    for (size_t index = 0; index < term->count; index++) {
        if (term->items[index] != NULL && has_marker(term->items[index])) {
            return true;
        }
    }
    return term->kind == TERM_MARKER;
}

static bool is_made_of_constants(const struct term *term) {
    bool is_constant = term->kind == TERM_CONSTANT || term->kind == TERM_COMPOSITE;
    for (size_t index = 0; is_constant && index < term->count; index++) {
        is_constant = term->items[index] == NULL || is_made_of_constants(term->items[index]);
    }
    return is_constant;
}

/* Beside a call or a marker, a null is refused only when the statement runs. */
static bool has_certain_null(const struct term *composite) {
    bool has_null = false;
    for (size_t index = 0; index < composite->count; index++) {
        const struct term *item = composite->items[index];
        has_null |= item->kind == TERM_CONSTANT && item->constant.length == WIRE_NULL;
    }
    return has_null && is_made_of_constants(composite);
}

static bool check_elements(struct compiler *compiler, const struct term *collection,
                           const char *name) {
    if (has_marker(collection)) {
        return cql_invalid(compiler->error,
                           "Invalid %s literal for %s: bind variables are not supported inside "
                           "collection literals. Bind the whole collection",
                           type_kind_name(collection->type->kind), name);
    }

    return !has_certain_null(collection) ||
           cql_invalid(compiler->error, "null is not supported inside collections: leave it out");
}

static const struct term *compile_collection(struct compiler *compiler,
                                             struct expression *expression,
                                             struct receiver receiver, enum type_kind kind) {
    const struct type *type = receiver.type;
    const char *noun = kind == TYPE_LIST ? "list" : kind == TYPE_SET ? "set" : "map";
    if (type->kind != kind && kind == TYPE_LIST && !compiler->in_selector) {
        return REFUSE(compiler, "Unexpected receiver type '%s'; only list and vector are expected",
                      type_name(type).text);
    }
    if (type->kind != kind) {
        return REFUSE(compiler, "Invalid %s literal for %s of type %s", noun, receiver.name,
                      type_name(type).text);
    }

    for (size_t index = 0; index < expression->count; index++) {
        if (typing_fit(compiler, expression->items[index], type_of_element(type, index)) ==
            FIT_NONE) {
            return REFUSE(compiler, "Invalid %s literal for %s: %s %s is not of type %s", noun,
                          receiver.name, kind == TYPE_MAP && index % 2 == 0 ? "key" : "value",
                          expression_text(expression->items[index]).text,
                          type_name(type_of_element(type, index)).text);
        }
    }

    struct receiver parts[2] = {compiler_element_receiver(compiler, receiver, 0),
                                compiler_element_receiver(compiler, receiver, 1)};
    struct term *term = term_create(compiler, TERM_COMPOSITE, type, expression->count);
    for (size_t index = 0; term != NULL && index < term->count; index++) {
        term->items[index] = term_compile(compiler, expression->items[index], parts[index % 2]);
        if (term->items[index] == NULL) {
            return NULL;
        }
    }
    return term == NULL || compiler->in_selector || check_elements(compiler, term, receiver.name)
               ? term
               : NULL;
}

static const struct term *compile_vector(struct compiler *compiler, struct expression *expression,
                                         struct receiver receiver) {
    const struct type *type = receiver.type;
    if (expression->count != type->dimension) {
        return REFUSE(
            compiler,
            "Invalid vector literal for %s of type %s; expected %u elements, but given %zu",
            receiver.name, type_name(type).text, type->dimension, expression->count);
    }

    struct receiver part = compiler_element_receiver(compiler, receiver, 0);
    struct term *term = term_create(compiler, TERM_COMPOSITE, type, expression->count);
    for (size_t index = 0; term != NULL && index < term->count; index++) {
        struct expression *item = expression->items[index];
        if (typing_fit(compiler, item, type->parameters[0]) == FIT_NONE) {
            return REFUSE(compiler, "Invalid vector literal for %s: value %s is not of type %s",
                          receiver.name, expression_text(item).text,
                          type_name(type->parameters[0]).text);
        }

        term->items[index] = term_compile(compiler, item, part);
        if (term->items[index] == NULL) {
            return NULL;
        }
    }
    return term != NULL && has_certain_null(term)
               ? REFUSE(compiler, "null is not supported inside vectors")
               : term;
}

static const struct term *compile_tuple(struct compiler *compiler, struct expression *expression,
                                        struct receiver receiver) {
    const struct type *type = receiver.type;
    if (!typing_takes_tuple(type)) {
        return expression->count == 1
                   ? term_compile(compiler, expression->items[0], receiver)
                   : REFUSE(compiler, "Invalid tuple type literal for %s of type %s", receiver.name,
                            type_name(type).text);
    }

    for (size_t index = 0; index < expression->count; index++) {
        if (index == type->parameter_count) {
            return REFUSE(
                compiler,
                "Invalid tuple literal for %s: too many elements. Type %s expects %zu but "
                "got %zu",
                receiver.name, type_name(type).text, index, expression->count);
        }
        if (typing_fit(compiler, expression->items[index], type->parameters[index]) == FIT_NONE) {
            return REFUSE(compiler, "Invalid tuple literal for %s: component %zu is not of type %s",
                          receiver.name, index, type_name(type->parameters[index]).text);
        }
    }

    struct term *term = term_create(compiler, TERM_COMPOSITE, type, expression->count);
    for (size_t index = 0; term != NULL && index < term->count; index++) {
        term->items[index] = term_compile(compiler, expression->items[index],
                                          compiler_field_receiver(compiler, receiver, index));
        if (term->items[index] == NULL) {
            return NULL;
        }
    }
    return term;
}

static const struct term *compile_fields(struct compiler *compiler, struct expression *expression,
                                         struct receiver receiver) {
    const struct type *type = receiver.type;
    if (type->kind != TYPE_USER) {
        return REFUSE(compiler, "Invalid user type literal for %s of type %s", receiver.name,
                      type_name(type).text);
    }

    struct term *term = term_create(compiler, TERM_COMPOSITE, type, type->parameter_count);
    for (size_t index = 0; term != NULL && index < expression->count; index++) {
        struct expression *item = expression->items[index];
        int field = type_find_field(type, item->label);
        if (field < 0) {
            return REFUSE(compiler, "Unknown field '%s' in value of user defined type %s",
                          item->label, type->name);
        }
        if (typing_fit(compiler, item, type->parameters[field]) == FIT_NONE) {
            return REFUSE(compiler, "Invalid user type literal for %s: field %s is not of type %s",
                          receiver.name, item->label, type_name(type->parameters[field]).text);
        }

        term->items[field] = term_compile(
            compiler, item, compiler_field_receiver(compiler, receiver, (size_t)field));
        if (term->items[field] == NULL) {
            return NULL;
        }
    }
    return term;
}

static const struct term *compile_hint(struct compiler *compiler, struct expression *hint,
                                       struct receiver receiver) {
    const struct type *type = typing_resolve_hint(compiler, hint);
    if (type == NULL) {
        return NULL;
    }
    if (typing_fit(compiler, hint->items[0], type) == FIT_NONE) {
        struct syntax_text whole = expression_text(hint);
        return compiler->in_selector ? REFUSE(compiler, "Cannot assign value %s to %s of type %s",
                                              whole.text, whole.text, type_name(type).text)
                                     : REFUSE(compiler, "Cannot cast value %s to type %s",
                                              expression_text(hint->items[0]).text,
                                              type_syntax_text(hint->hint).text);
    }
    if (typing_fit(compiler, hint, receiver.type) == FIT_NONE) {
        return REFUSE(compiler, "Cannot assign value %s to %s of type %s",
                      expression_text(hint).text, receiver.name, type_name(receiver.type).text);
    }

    if (!compiler->in_selector) {
        return term_compile(compiler, hint->items[0], receiver);
    }

    receiver.type = type;
    const struct term *item = term_compile(compiler, hint->items[0], receiver);
    if (item == NULL || item->type->kind == type->kind) {
        return item;
    }

    /* The same bytes, read as another type. */
    struct term *term = term_create(compiler, item->kind, type, 0);
    if (term != NULL) {
        *term = *item;
        term->type = type;
    }
    return term;
}

static bool register_aggregate(struct compiler *compiler, struct term *term) {
    if (!compiler->in_selector) {
        return cql_invalid(compiler->error,
                           "Aggregation function are not supported in the where clause");
    }
    if (compiler->in_aggregate) {
        return cql_invalid(
            compiler->error,
            "aggregate functions cannot be used as arguments of aggregate functions");
    }

    term->kind = TERM_AGGREGATE;
    term->index = (uint32_t)BUFFER_COUNT(&compiler->aggregates, struct term *);
    buffer_append(&compiler->aggregates, &term, sizeof(struct term *));
    compiler->in_aggregate = true;
    return !compiler->aggregates.failed || cql_no_memory(compiler->error);
}

static const struct term *compile_call(struct compiler *compiler, struct expression *call,
                                       struct receiver receiver) {
    const struct function *function =
        typing_resolve_call(compiler, call, compiler->in_selector ? NULL : receiver.type);
    struct term *term =
        function == NULL ? NULL : term_create(compiler, TERM_CALL, function->result, call->count);
    if (term == NULL || (function->body == NULL && !register_aggregate(compiler, term))) {
        return NULL;
    }
    if (receiver.type != NULL && !type_accepts(receiver.type, function->result)) {
        return REFUSE(
            compiler,
            "Type error: cannot assign result of function system.%s (type %s) to %s (type "
            "%s)",
            call->name, type_name(function->result).text, receiver.name,
            type_name(receiver.type).text);
    }

    term->function = function;
    for (size_t index = 0; index < call->count; index++) {
        const char *name = compiler_format(compiler, "arg%zu(system.%s)", index,
                                           function_internal_name(call->name, call->count));
        term->items[index] =
            term_compile(compiler, call->items[index],
                         (struct receiver){name, function->parameters[index], NULL});
        if (term->items[index] == NULL) {
            return NULL;
        }
    }

    compiler->in_aggregate &= term->kind != TERM_AGGREGATE;
    return term;
}

static const struct term *compile_column(struct compiler *compiler, const char *name) {
    const struct column *column = compiler_find_column(compiler, name);
    struct term *term = column == NULL ? NULL : term_create(compiler, TERM_COLUMN, column->type, 0);
    if (term != NULL) {
        term->column = column;
        compiler->first_column = compiler->first_column != NULL ? compiler->first_column : column;
    }
    return term;
}

/* Cassandra does not see that a column in descending order has the type already. */
static const struct term *compile_cast(struct compiler *compiler, struct expression *cast) {
    const struct term *item = term_compile_selector(compiler, cast->items[0]);
    if (item == NULL) {
        return NULL;
    }

    cast->is_needless =
        item->type->kind == cast->hint->kind && !typing_is_descending(compiler, cast->items[0]);
    if (cast->is_needless) {
        return item;
    }

    const struct function *function = typing_resolve_call(compiler, cast, NULL);
    struct term *term =
        function == NULL ? NULL : term_create(compiler, TERM_CALL, function->result, 1);
    if (term != NULL) {
        term->function = function;
        term->items[0] = item;
    }
    return term;
}

static bool complete_field(struct compiler *compiler, const struct expression *field,
                           struct term *term) {
    const struct type *whole = term->items[0]->type;
    if (whole->kind != TYPE_USER) {
        return cql_invalid(compiler->error,
                           "Invalid field selection: %s of type %s is not a user type",
                           expression_text(field->items[0]).text, type_name(whole).text);
    }

    int index = type_find_field(whole, field->name);
    term->kind = TERM_FIELD;
    term->index = (uint32_t)index;
    return index >= 0 ||
           cql_invalid(compiler->error, "%s of type %s has no field %s",
                       expression_text(field->items[0]).text, type_name(whole).text, field->name);
}

static bool complete_subscript(struct compiler *compiler, struct expression *subscript,
                               struct term *term) {
    bool is_slice = subscript->kind == EXPRESSION_SLICE;
    struct syntax_text name = expression_text(subscript->items[0]);
    struct receiver whole = {name.text, term->items[0]->type, NULL};
    if (!type_is_collection(whole.type)) {
        return cql_invalid(compiler->error,
                           is_slice
                               ? "Invalid slice selection: %s of type %s is not a collection"
                               : "Invalid element selection: %s is of type %s is not a collection",
                           name.text, type_name(whole.type).text);
    }
    if (whole.type->kind == TYPE_LIST) {
        return cql_invalid(compiler->error,
                           "%s selection is only allowed on sets and maps, but %s is a list",
                           is_slice ? "Slice" : "Element", name.text);
    }

    /* What stands in the brackets is a plain value. */
    compiler->in_selector = false;
    term->kind = is_slice ? TERM_SLICE : TERM_ELEMENT;
    for (size_t index = 1; index < term->count; index++) {
        if (subscript->items[index] != NULL) {
            term->items[index] = term_compile(compiler, subscript->items[index],
                                              compiler_subscript_receiver(compiler, whole));
            if (term->items[index] == NULL) {
                return false;
            }
        }
    }
    compiler->in_selector = true;
    term->collection_name = compiler_format(compiler, "%s", name.text);
    return term->collection_name != NULL;
}

static bool complete_stamp(struct compiler *compiler, const struct expression *stamp,
                           struct term *term) {
    const struct term *whole = term->items[0];
    while (whole->kind != TERM_COLUMN) {
        whole = whole->items[0];
    }

    term->column = whole->column;
    term->kind = stamp->name[0] == 't'   ? TERM_TTL
                 : stamp->name[0] == 'w' ? TERM_WRITETIME
                                         : TERM_MAX_WRITETIME;
    return !column_is_key(whole->column) ||
           cql_invalid(compiler->error, "Cannot use selection function %s on PRIMARY KEY part %s",
                       stamp->name, whole->column->name);
}

/* What is taken from another selector: a field, an element, a slice, a TTL or a write time. */
static const struct term *compile_part(struct compiler *compiler, struct expression *part) {
    struct term *term = term_create(compiler, TERM_FIELD, NULL, part->count);
    if (term == NULL) {
        return NULL;
    }

    term->items[0] = term_compile_selector(compiler, part->items[0]);
    if (term->items[0] == NULL) {
        return NULL;
    }

    bool is_complete = part->kind == EXPRESSION_FIELD   ? complete_field(compiler, part, term)
                       : part->kind == EXPRESSION_STAMP ? complete_stamp(compiler, part, term)
                                                        : complete_subscript(compiler, part, term);
    if (!is_complete) {
        return NULL;
    }

    term->type = typing_part_type(compiler, part, term->items[0]->type);
    return term->type == NULL ? NULL : term;
}

const struct term *term_compile(struct compiler *compiler, struct expression *expression,
                                struct receiver receiver) {
    if (receiver.name == NULL) {
        return NULL;
    }
    if (expression->term != NULL) {
        return expression->term;
    }

    switch (expression->kind) {
    case EXPRESSION_NULL:
    case EXPRESSION_CONSTANT:
        return compile_constant(compiler, expression, receiver);
    case EXPRESSION_MARKER:
        return compile_marker(compiler, expression, receiver);
    case EXPRESSION_LIST:
        return receiver.type->kind == TYPE_VECTOR
                   ? compile_vector(compiler, expression, receiver)
                   : compile_collection(compiler, expression, receiver, TYPE_LIST);
    case EXPRESSION_SET:
        return compile_collection(
            compiler, expression, receiver,
            expression->count == 0 && receiver.type->kind == TYPE_MAP ? TYPE_MAP : TYPE_SET);
    case EXPRESSION_MAP:
        return compile_collection(compiler, expression, receiver, TYPE_MAP);
    case EXPRESSION_FIELDS:
        return compile_fields(compiler, expression, receiver);
    case EXPRESSION_TUPLE:
        return compile_tuple(compiler, expression, receiver);
    case EXPRESSION_HINT:
        return compile_hint(compiler, expression, receiver);
    case EXPRESSION_CALL:
    case EXPRESSION_OPERATION:
        return compile_call(compiler, expression, receiver);
    case EXPRESSION_COLUMN:
        return compile_column(compiler, expression->name);
    case EXPRESSION_CAST:
        return compile_cast(compiler, expression);
    default:
        return compile_part(compiler, expression);
    }
}

bool term_compile_optional(struct compiler *compiler, struct expression *expression,
                           const char *name, enum type_kind kind, const struct term **term_out) {
    if (expression == NULL) {
        return true;
    }

    *term_out =
        term_compile(compiler, expression, (struct receiver){name, TYPE_SCALAR(kind), NULL});
    return *term_out != NULL;
}

const struct term *term_compile_selector(struct compiler *compiler, struct expression *expression) {
    struct receiver receiver = {SELECTION_NAME, NULL, NULL};
    if (expression->kind >= EXPRESSION_CALL) {
        return term_compile(compiler, expression, receiver);
    }

    receiver.type = typing_infer(compiler, expression, false);
    if (receiver.type == NULL && expression->kind != EXPRESSION_HINT) {
        return REFUSE(
            compiler,
            "Cannot infer type for term %s in selection clause (try using a cast to force "
            "a type)",
            expression_text(expression).text);
    }
    return receiver.type == NULL ? NULL : term_compile(compiler, expression, receiver);
}
