/* Turns syntax back into text, the way that Cassandra does in column names and messages. */
#include "cql_subset/syntax/tree.h"
#include "cql_subset/syntax/type.h"

#include <stdio.h>

struct printer {
    struct buffer *text;
    bool is_column_name;
};

static void append_expression(struct printer printer, const struct expression *expression);

const char *comparison_name(enum comparison comparison) {
    static const char *const names[] = {
        "=", "<", "<=", ">", ">=", "!=", "IN", "CONTAINS", "CONTAINS KEY", "LIKE", "IS NOT"};
    return names[comparison];
}

const char *write_kind_name(enum write_kind kind) {
    static const char *const names[] = {"INSERT", "UPDATE", "DELETE"};
    return names[kind];
}

static void append(struct printer printer, const char *text) {
    buffer_append_bytes(printer.text, bytes_of_text(text));
}

static void append_type(struct printer printer, const struct type_syntax *type);

static void append_bare_type(struct printer printer, const struct type_syntax *type) {
    if (type->is_varchar) {
        append(printer, "varchar");
        return;
    }
    if (type->kind < TYPE_SCALAR_END) {
        type_append_name(printer.text, TYPE_SCALAR(type->kind));
        return;
    }
    if (type->kind == TYPE_USER) {
        if (type->user_type.keyspace != NULL) {
            buffer_append_format(printer.text, "%s.", type->user_type.keyspace);
        }
        append(printer, type->user_type.name);
        return;
    }

    buffer_append_format(printer.text, "%s<", type_kind_name(type->kind));
    for (size_t index = 0; index < type->parameter_count; index++) {
        append(printer, index > 0 ? ", " : "");
        append_type(printer, &type->parameters[index]);
    }
    if (type->kind == TYPE_VECTOR) {
        buffer_append_format(printer.text, ", %d", type->dimension);
    }
    append(printer, ">");
}

static void append_type(struct printer printer, const struct type_syntax *type) {
    bool shows_frozen = type->is_frozen && type->kind >= TYPE_SCALAR_END && type->kind < TYPE_TUPLE;
    append(printer, shows_frozen ? "frozen<" : "");
    append_bare_type(printer, type);
    append(printer, shows_frozen ? ">" : "");
}

static void append_items(struct printer printer, const struct expression *expression,
                         const char *opener, const char *closer) {
    append(printer, opener);
    for (size_t index = 0; index < expression->count; index++) {
        bool is_map_value = expression->kind == EXPRESSION_MAP && index % 2 == 1;
        append(printer, is_map_value ? ": " : index > 0 ? ", " : "");
        if (expression->kind == EXPRESSION_FIELDS) {
            buffer_append_format(printer.text, "%s: ", expression->items[index]->label);
        }
        append_expression(printer, expression->items[index]);
    }
    append(printer, closer);
}

static void append_constant(struct printer printer, struct constant constant) {
    const char *quote = constant.kind == TOKEN_STRING ? "'" : "";
    append(printer, quote);
    buffer_append_bytes(printer.text, constant.text);
    append(printer, quote);
}

const struct type *function_cast_type(const char *name) {
    static const char prefix[] = "cast_as_";
    static const char old_prefix[] = "castAs"; /* With a capital after it. */
    const char *rest = NULL;
    if (strncmp(name, prefix, strlen(prefix)) == 0) {
        rest = name + strlen(prefix);
    } else if (strncmp(name, old_prefix, strlen(old_prefix)) == 0) {
        rest = name + strlen(old_prefix);
    }

    const struct type *type = rest == NULL ? NULL : type_find_scalar(bytes_of_text(rest));
    return type != NULL && strcmp(rest + 1, type_kind_name(type->kind) + 1) == 0 ? type : NULL;
}

static void append_cast(struct printer printer, const struct expression *cast, const char *type) {
    if (cast->is_needless && printer.is_column_name) {
        append_expression(printer, cast->items[0]);
        return;
    }

    append_items(printer, cast, "cast(", " as ");
    append(printer, type);
    append(printer, ")");
}

static void append_call(struct printer printer, const struct expression *call) {
    bool is_selected = call->in_selector && call->kind == EXPRESSION_CALL;
    const struct type *cast_type = is_selected ? function_cast_type(call->name) : NULL;
    if (cast_type != NULL) {
        append_cast(printer, call, type_kind_name(cast_type->kind));
    } else if (is_selected &&
               (strcmp(call->name, "count_rows") == 0 || strcmp(call->name, "countRows") == 0)) {
        append(printer, "count");
    } else {
        append(printer, is_selected || call->hint != NULL ? "system." : "");
        append(printer, call->name);
        append_items(printer, call, "(", ")");
    }
}

const char *function_internal_name(const char *name, size_t argument_count) {
    static const char symbols[] = "+-*/%";
    static const char *const names[] = {"_add", "_substract", "_multiply", "_divide", "_modulo"};
    const char *symbol = memchr(symbols, name[0], ARRAY_LENGTH(names));
    if (symbol == NULL) {
        return name;
    }
    return argument_count == 1 ? "_negate" : names[symbol - symbols];
}

static void append_operation(struct printer printer, const struct expression *operation) {
    if (!operation->in_selector) {
        buffer_append_format(printer.text, "system.\"%s\"",
                             function_internal_name(operation->name, operation->count));
        append_items(printer, operation, "(", ")");
    } else if (operation->count == 1) {
        append_items(printer, operation, operation->name, "");
    } else {
        append_expression(printer, operation->items[0]);
        buffer_append_format(printer.text, " %s ", operation->name);
        append_expression(printer, operation->items[1]);
    }
}

static void append_subscript(struct printer printer, const struct expression *subscript) {
    append_expression(printer, subscript->items[0]);
    for (size_t index = 1; index < subscript->count; index++) {
        append(printer, index == 1 ? "[" : "..");
        if (subscript->items[index] != NULL) {
            append_expression(printer, subscript->items[index]);
        }
    }
    append(printer, "]");
}

static void append_expression(struct printer printer, const struct expression *expression) {
    switch (expression->kind) {
    case EXPRESSION_NULL:
        append(printer, "NULL");
        break;
    case EXPRESSION_CONSTANT:
        append_constant(printer, expression->constant);
        break;
    case EXPRESSION_MARKER:
        append(printer, "?");
        break;
    case EXPRESSION_LIST:
        append_items(printer, expression, "[", "]");
        break;
    case EXPRESSION_SET:
    case EXPRESSION_MAP:
    case EXPRESSION_FIELDS:
        append_items(printer, expression, "{", "}");
        break;
    case EXPRESSION_TUPLE:
        append_items(printer, expression, "(", ")");
        break;
    case EXPRESSION_HINT:
        append(printer, "(");
        append_type(printer, expression->hint);
        append_items(printer, expression, ")", "");
        break;
    case EXPRESSION_CALL:
    case EXPRESSION_STAMP:
        append_call(printer, expression);
        break;
    case EXPRESSION_OPERATION:
        append_operation(printer, expression);
        break;
    case EXPRESSION_COLUMN:
        append(printer, expression->name);
        break;
    case EXPRESSION_CAST:
        append_cast(printer, expression, type_syntax_text(expression->hint).text);
        break;
    case EXPRESSION_FIELD:
        append_items(printer, expression, "", ".");
        append(printer, expression->name);
        break;
    case EXPRESSION_ELEMENT:
    case EXPRESSION_SLICE:
        append_subscript(printer, expression);
        break;
    }
}

void expression_append_column_name(struct buffer *text, const struct expression *expression) {
    append_expression((struct printer){text, true}, expression);
}

struct syntax_text syntax_text_from(struct buffer *text) {
    struct syntax_text result;
    buffer_append_u8(text, 0);
    (void)snprintf(result.text, sizeof(result.text), "%s",
                   text->failed ? "..." : (const char *)text->data);
    buffer_free(text);
    return result;
}

struct syntax_text expression_text(const struct expression *expression) {
    struct buffer text = {0};
    append_expression((struct printer){&text, false}, expression);
    return syntax_text_from(&text);
}

struct syntax_text type_syntax_text(const struct type_syntax *type) {
    struct buffer text = {0};
    append_type((struct printer){&text, false}, type);
    return syntax_text_from(&text);
}

static void append_target(struct printer printer, struct target_syntax target) {
    append(printer, target.column);
    if (target.field != NULL) {
        buffer_append_format(printer.text, ".%s", target.field);
    } else if (target.element != NULL) {
        append(printer, "[");
        append_expression(printer, target.element);
        append(printer, "]");
    }
}

struct syntax_text relation_text(const struct relation_syntax *relation) {
    struct buffer text = {0};
    struct printer printer = {&text, false};
    if (relation->kind == RELATION_SINGLE) {
        append_target(printer, relation->target);
    } else {
        append(printer, relation->kind == RELATION_TOKEN ? "token(" : "(");
        for (size_t index = 0; index < relation->column_count; index++) {
            buffer_append_format(&text, "%s%s", index > 0 ? ", " : "", relation->columns[index]);
        }
        append(printer, ")");
    }

    buffer_append_format(&text, " %s ", comparison_name(relation->comparison));
    if (relation->comparison == COMPARISON_IN && relation->value->kind == EXPRESSION_LIST) {
        append_items(printer, relation->value, "(", ")");
    } else {
        append_expression(printer, relation->value);
    }
    return syntax_text_from(&text);
}

struct syntax_text change_text(const struct change_syntax *change) {
    struct buffer text = {0};
    struct printer printer = {&text, false};
    append_target(printer, change->target);
    append(printer, " = ");
    if (change->kind == CHANGE_ADD || change->kind == CHANGE_SUBTRACT) {
        buffer_append_format(&text, "%s %c ", change->target.column,
                             change->kind == CHANGE_ADD ? '+' : '-');
    }
    append_expression(printer, change->value);
    if (change->kind == CHANGE_PREPEND) {
        /* Cassandra's messages have the wrong sign here. */
        buffer_append_format(&text, " - %s", change->target.column);
    }
    return syntax_text_from(&text);
}
