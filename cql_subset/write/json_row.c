#include "cql_subset/write/json_row.h"

#include "types/value_json.h"

static struct wire_value value_of(struct json_member member, bool defaults_to_unset) {
    if (!member.is_present && defaults_to_unset) {
        return VALUE_UNSET;
    }
    return member.value.is_null ? VALUE_NULL : wire_value_of(member.value.bytes);
}

/* NULL on failure. */
static const struct json_member *read_constant(struct compiler *compiler, struct bytes json) {
    const struct table *table = compiler->table;
    struct json_member *members =
        compiler_allocate(compiler, table->column_count, sizeof(*members));
    if (members == NULL) {
        return NULL;
    }

    struct json_reader reader = {.arena = compiler->arena,
                                 .now_milliseconds = compiler_now_milliseconds(compiler)};
    enum status status =
        value_json_read_row(&reader, table, json, members, &compiler->error->error);
    if (status != STATUS_OK) {
        cql_error_from_status(compiler->error, status);
        return NULL;
    }
    return members;
}

static bool compile_marker(struct compiler *compiler, const struct write_syntax *syntax) {
    struct receiver receiver = {"[json]", TYPE_SCALAR(TYPE_TEXT), NULL};
    if (term_compile(compiler, syntax->json, receiver) == NULL) {
        return false;
    }

    struct marker *marker = &compiler->markers[syntax->json->marker_index];
    marker->holds_row = true;
    marker->defaults_to_unset = syntax->defaults_to_unset;
    marker->first_column_value = (uint32_t)compiler->value_count;
    return true;
}

bool json_row_compile(struct compiler *compiler, struct write_syntax *syntax) {
    bool is_bound = syntax->json->kind == EXPRESSION_MARKER;
    const struct json_member *members =
        is_bound ? NULL : read_constant(compiler, syntax->json->constant.text);
    if (is_bound ? !compile_marker(compiler, syntax) : members == NULL) {
        return false;
    }

    size_t count = compiler->table->column_count;
    struct expression *values = compiler_allocate(compiler, count, sizeof(*values));
    syntax->changes = compiler_allocate(compiler, count, sizeof(*syntax->changes));
    syntax->change_count = syntax->value_count = count;
    for (size_t index = 0; values != NULL && syntax->changes != NULL && index < count; index++) {
        const struct column *column = &compiler->table->columns[index];
        struct term *term =
            term_create(compiler, is_bound ? TERM_MARKER : TERM_CONSTANT, column->type, 0);
        if (term == NULL) {
            return false;
        }

        if (is_bound) {
            term->index = (uint32_t)compiler->value_count++;
        } else {
            term->constant = value_of(members[index], syntax->defaults_to_unset);
        }
        values[index] = (struct expression){.kind = EXPRESSION_MARKER, .term = term};
        syntax->changes[index] =
            (struct change_syntax){.target.column = column->name, .value = &values[index]};
    }
    return values != NULL && syntax->changes != NULL;
}

bool json_row_bind(struct execution *execution, const struct marker *marker, struct wire_value json,
                   struct wire_value *values) {
    if (json.length == WIRE_NULL) {
        return cql_invalid(execution->error, "Got null for INSERT JSON values");
    }

    const struct table *table = marker->table;
    struct json_reader reader = {.arena = execution->arena,
                                 .now_milliseconds = execution->wall_microseconds / 1000};
    struct json_member *members =
        execution_allocate(execution, table->column_count, sizeof(*members));
    if (members == NULL ||
        !execution_check(execution, value_json_read_row(&reader, table, wire_value_bytes(json),
                                                        members, &execution->error->error))) {
        return false;
    }

    for (size_t index = 0; index < table->column_count; index++) {
        values[marker->first_column_value + index] =
            value_of(members[index], marker->defaults_to_unset);
    }
    return true;
}
