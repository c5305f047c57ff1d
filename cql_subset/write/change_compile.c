#include "cql_subset/write/change.h"

#include "cql_subset/expression/arithmetic.h"
#include "cql_subset/expression/typing.h"

/* `what` completes "... column <name>". */
static bool refuse(struct compiler *compiler, const struct change_syntax *syntax,
                   const char *what) {
    return cql_invalid(compiler->error, "Invalid operation (%s) for %s column %s",
                       change_text(syntax).text, what, syntax->target.column);
}

static bool compile_value(struct compiler *compiler, const struct change_syntax *syntax,
                          struct receiver receiver, struct change *change) {
    if (syntax->value == NULL) {
        return true;
    }

    change->value = term_compile(compiler, syntax->value, receiver);
    return change->value != NULL;
}

static bool compile_element(struct compiler *compiler, const struct change_syntax *syntax,
                            struct change *change) {
    const struct type *type = change->column->type;
    const char *flaw = !type_is_collection(type) ? "non collection"
                       : !type->is_multi_cell    ? "frozen collection"
                                                 : NULL;
    if (flaw != NULL && syntax->kind == CHANGE_DELETE) {
        return cql_invalid(compiler->error, "Invalid deletion operation for %s column %s", flaw,
                           change->column->name);
    }
    if (flaw != NULL || (type->kind == TYPE_SET && syntax->kind != CHANGE_DELETE)) {
        return refuse(compiler, syntax, flaw != NULL ? flaw : "set");
    }

    struct receiver whole = receiver_of_column(change->column);
    change->element = term_compile(compiler, syntax->target.element,
                                   compiler_subscript_receiver(compiler, whole));
    return change->element != NULL &&
           compile_value(compiler, syntax, compiler_element_receiver(compiler, whole, 1), change);
}

static bool compile_field(struct compiler *compiler, const struct change_syntax *syntax,
                          struct change *change) {
    const struct column *column = change->column;
    bool is_deletion = syntax->kind == CHANGE_DELETE;
    if (column->type->kind != TYPE_USER) {
        return is_deletion ? cql_invalid(compiler->error,
                                         "Invalid field deletion operation for non-UDT column %s",
                                         column->name)
                           : refuse(compiler, syntax, "non-UDT");
    }
    if (!column->type->is_multi_cell) {
        return is_deletion ? cql_invalid(compiler->error,
                                         "Frozen UDT column %s does not support field deletions",
                                         column->name)
                           : refuse(compiler, syntax, "frozen UDT");
    }

    change->field = type_find_field(column->type, syntax->target.field);
    if (change->field < 0) {
        return cql_invalid(compiler->error, "UDT column %s does not have a field named %s",
                           column->name, syntax->target.field);
    }
    return compile_value(
        compiler, syntax,
        compiler_field_receiver(compiler, receiver_of_column(column), (size_t)change->field),
        change);
}

static bool compile_map_operand(struct compiler *compiler, const struct change_syntax *syntax,
                                struct change *change) {
    struct receiver receiver = {change->column->name, change->column->type, NULL};
    if (syntax->kind == CHANGE_SUBTRACT) {
        receiver.type = compiler_make_type(compiler, TYPE_SET, receiver.type->parameters, 1);
    }
    if (receiver.type == NULL) {
        return false;
    }

    return compile_value(compiler, syntax, receiver, change) ||
           cql_invalid(compiler->error,
                       syntax->kind == CHANGE_ADD
                           ? "Value for a map addition has to be a map, but was: '%s'"
                           : "Value for a map substraction has to be a set, but was: '%s'",
                       expression_text(syntax->value).text);
}

static bool compile_prepend(struct compiler *compiler, const struct change_syntax *syntax,
                            struct change *change) {
    const struct type *type = change->column->type;
    return compile_value(compiler, syntax, receiver_of_column(change->column), change) &&
           ((type->kind == TYPE_LIST && type->is_multi_cell) ||
            refuse(compiler, syntax, type->kind == TYPE_LIST ? "frozen list" : "non list"));
}

/* A conditional write has read its row, so it may add to a number or a text there. */
static bool compile_sum(struct compiler *compiler, const struct change_syntax *syntax,
                        struct change *change) {
    const struct column *column = change->column;
    enum type_kind kind = column->type->kind;
    if (!arithmetic_is_number(kind) && kind != TYPE_TEXT && kind != TYPE_ASCII) {
        return cql_invalid(compiler->error,
                           "Invalid operation (%s) for non-numeric and non-text type %s",
                           change_text(syntax).text, column->name);
    }

    struct expression old = {.kind = EXPRESSION_COLUMN, .name = column->name};
    struct expression sum = {.kind = EXPRESSION_OPERATION,
                             .name = "+",
                             .items = (struct expression *[]){&old, &old},
                             .count = 2};
    change->sum = typing_resolve_call(compiler, &sum, column->type);
    return change->sum != NULL &&
           compile_value(compiler, syntax, receiver_of_column(column), change);
}

static bool check_addition(struct compiler *compiler, const struct change_syntax *syntax,
                           const struct type *type) {
    if (type_is_collection(type)) {
        return type->is_multi_cell || refuse(compiler, syntax, "frozen collection");
    }

    bool is_tuple = type->kind == TYPE_TUPLE || type->kind == TYPE_USER;
    return type->kind == TYPE_COUNTER ||
           refuse(compiler, syntax,
                  is_tuple && syntax->kind == CHANGE_ADD ? "tuple" : "non counter");
}

bool change_compile(struct compiler *compiler, const struct change_syntax *syntax,
                    const struct column *column, bool is_conditional, struct change *change) {
    *change = (struct change){
        .column = column, .field = -1, .kind = syntax->kind, .column_id = column->id};
    if (syntax->target.element != NULL) {
        return compile_element(compiler, syntax, change);
    }
    if (syntax->target.field != NULL) {
        return compile_field(compiler, syntax, change);
    }

    if (syntax->kind == CHANGE_PREPEND) {
        return compile_prepend(compiler, syntax, change);
    }
    bool is_single = type_is_scalar(column->type) || column->type->kind == TYPE_VECTOR;
    if (syntax->kind == CHANGE_ADD && is_conditional && is_single &&
        column->type->kind != TYPE_COUNTER) {
        return compile_sum(compiler, syntax, change);
    }

    bool is_addition = syntax->kind == CHANGE_ADD || syntax->kind == CHANGE_SUBTRACT;
    if (is_addition && !check_addition(compiler, syntax, column->type)) {
        return false;
    }
    if (is_addition && column->type->kind == TYPE_MAP) {
        return compile_map_operand(compiler, syntax, change);
    }
    if (!compile_value(compiler, syntax, receiver_of_column(column), change)) {
        return false;
    }

    change->is_plain = syntax->kind == CHANGE_SET && !column->type->is_multi_cell;
    return syntax->kind != CHANGE_SET || column->type->kind != TYPE_COUNTER ||
           cql_invalid(compiler->error,
                       "Cannot set the value of counter column %s (counters can only be "
                       "incremented/decremented, not set)",
                       column->name);
}

bool change_reads_list(const struct change *change) {
    return change->column->type->kind == TYPE_LIST &&
           (change->element != NULL || change->kind == CHANGE_SUBTRACT);
}
