#include "cql_subset/expression/typing.h"

#include "cql_subset/schema/type_resolve.h"
#include "cql_subset/syntax/literal.h"

#include <sys/param.h>

const struct type *typing_resolve_hint(struct compiler *compiler, const struct expression *hint) {
    type_syntax_qualify(hint->hint, compiler->keyspace->name);
    const struct type *type =
        type_syntax_resolve(hint->hint, compiler->keyspace, compiler->arena, compiler->error);
    if (type == NULL || !compiler->in_selector) {
        return type;
    }

    type = type_freeze(compiler->arena, type);
    if (type == NULL) {
        (void)cql_no_memory(compiler->error);
    }
    return type;
}

bool typing_is_descending(const struct compiler *compiler, const struct expression *expression) {
    const struct column *column = expression->kind == EXPRESSION_COLUMN
                                      ? table_find_column(compiler->table, expression->name)
                                      : NULL;
    return column != NULL && column->descending;
}

static const struct type *infer_frozen(struct compiler *compiler, struct expression *expression,
                                       bool may_guess) {
    const struct type *type = typing_infer(compiler, expression, may_guess);
    return type == NULL ? NULL : type_freeze(compiler->arena, type);
}

/*
 * Each parameter takes the type of the first item in its place that has one. A guess widens to
 * hold the constants that follow, as from ascii to text.
 */
static const struct type *infer_composite(struct compiler *compiler, struct expression *expression,
                                          enum type_kind kind, size_t count, bool may_guess) {
    const struct type **parameters = compiler_allocate(compiler, count, sizeof(struct type *));
    if (parameters == NULL) {
        return NULL;
    }

    for (size_t index = 0; index < expression->count; index++) {
        const struct type **parameter = &parameters[index % count];
        if (*parameter == NULL || may_guess) {
            const struct type *type = infer_frozen(compiler, expression->items[index], may_guess);
            bool is_wider = *parameter == NULL ||
                            (type != NULL && type->kind != TYPE_BLOB &&
                             type_accepts(type, *parameter) && !type_accepts(*parameter, type));
            *parameter = is_wider ? type : *parameter;
        }
    }

    const struct type *type = compiler_make_type(compiler, kind, parameters, count);
    return type != NULL && type_is_within_limits(type) ? type : NULL;
}

const struct type *typing_part_type(struct compiler *compiler, const struct expression *part,
                                    const struct type *whole) {
    if (part->kind == EXPRESSION_SLICE) {
        return type_is_collection(whole) ? whole : NULL;
    }
    if (part->kind == EXPRESSION_ELEMENT) {
        return type_is_collection(whole) ? whole->parameters[whole->parameter_count - 1] : NULL;
    }
    if (part->kind == EXPRESSION_FIELD) {
        int field = whole->kind == TYPE_USER ? type_find_field(whole, part->name) : -1;
        return field < 0 ? NULL : whole->parameters[field];
    }

    /* A TTL or a write time, of which a column with several cells has a list. */
    const struct type *stamp = TYPE_SCALAR(part->name[0] == 't' ? TYPE_INT : TYPE_BIGINT);
    bool is_list = whole->is_multi_cell && part->name[0] != 'm';
    return is_list ? compiler_make_type(compiler, TYPE_LIST, &stamp, 1) : stamp;
}

static const struct type *infer_part(struct compiler *compiler, struct expression *part) {
    const struct type *whole = typing_infer(compiler, part->items[0], false);
    return whole == NULL ? NULL : typing_part_type(compiler, part, whole);
}

static const struct type *infer_result(struct compiler *compiler, struct expression *call) {
    if (!call->is_inferred) {
        const struct function *function = typing_resolve_call(compiler, call, NULL);
        call->inferred_type = function == NULL ? NULL : function->result;
        call->is_inferred = true;
    }
    return call->inferred_type;
}

static const struct type *guess_constant(struct expression *constant) {
    if (!constant->is_inferred) {
        constant->inferred_type = literal_natural_type(constant->constant);
        constant->is_inferred = true;
    }
    return constant->inferred_type;
}

const struct type *typing_infer(struct compiler *compiler, struct expression *expression,
                                bool may_guess) {
    const struct column *column;
    switch (expression->kind) {
    case EXPRESSION_CONSTANT:
        return may_guess ? guess_constant(expression) : NULL;
    case EXPRESSION_LIST:
        return infer_composite(compiler, expression, TYPE_LIST, 1, may_guess);
    case EXPRESSION_SET:
        return infer_composite(compiler, expression, TYPE_SET, 1, may_guess);
    case EXPRESSION_MAP:
        return infer_composite(compiler, expression, TYPE_MAP, 2, may_guess);
    case EXPRESSION_TUPLE:
        /* Only its receiver could tell whether one item in parentheses is a tuple. */
        return expression->count == 1 && compiler->in_selector
                   ? NULL
                   : infer_composite(compiler, expression, TYPE_TUPLE, expression->count,
                                     may_guess);
    case EXPRESSION_HINT:
        return typing_resolve_hint(compiler, expression);
    case EXPRESSION_CALL:
    case EXPRESSION_OPERATION:
        return infer_result(compiler, expression);
    case EXPRESSION_COLUMN:
        column = table_find_column(compiler->table, expression->name);
        return column == NULL ? NULL : column->type;
    case EXPRESSION_CAST:
        return TYPE_SCALAR(expression->hint->kind);
    case EXPRESSION_FIELD:
    case EXPRESSION_ELEMENT:
    case EXPRESSION_SLICE:
        return typing_is_descending(compiler, expression->items[0])
                   ? NULL
                   : infer_part(compiler, expression);
    case EXPRESSION_STAMP:
        return infer_part(compiler, expression);
    default:
        return NULL;
    }
}

static enum fit fit_known_type(const struct type *known, const struct type *type) {
    if (known != NULL && type_equal(known, type)) {
        return FIT_EXACT;
    }
    return known == NULL || type_accepts(type, known) ? FIT_WEAK : FIT_NONE;
}

static enum fit fit_items(struct compiler *compiler, struct expression *expression,
                          const struct type *type, enum type_kind kind) {
    if (kind == TYPE_TUPLE ? !typing_takes_tuple(type) || expression->count > type->parameter_count
                           : type->kind != kind) {
        return FIT_NONE;
    }

    enum fit worst = expression->count == 0 || typing_takes_tuple(type) ? FIT_WEAK : FIT_EXACT;
    for (size_t index = 0; index < expression->count && worst != FIT_NONE; index++) {
        struct expression *item = expression->items[index];
        int field = kind == TYPE_USER ? type_find_field(type, item->label) : (int)index;
        enum fit fit =
            field < 0 ? FIT_NONE : typing_fit(compiler, item, type_of_element(type, (size_t)field));
        worst = MIN(worst, fit);
    }
    return worst;
}

static enum fit fit_call(struct compiler *compiler, struct expression *call,
                         const struct type *type) {
    if (function_has_name(call->name, "from_json") && !compiler->in_selector) {
        return FIT_WEAK;
    }
    if (!type_is_scalar(type) || compiler->in_selector) {
        return fit_known_type(infer_result(compiler, call), type);
    }

    uint8_t *remembered = &call->scalar_fits[type->kind];
    if (*remembered == 0) {
        const struct function *function = typing_resolve_call(compiler, call, type);
        *remembered =
            (uint8_t)(1 + fit_known_type(function == NULL ? NULL : function->result, type));
    }
    return (enum fit)(*remembered - 1);
}

static enum fit fit_by_inference(struct compiler *compiler, struct expression *expression,
                                 const struct type *type) {
    const struct type *known = typing_infer(compiler, expression, false);
    if (known == NULL) {
        return expression->kind >= EXPRESSION_COLUMN ? FIT_NONE : FIT_WEAK;
    }

    /* A hint must say whether a collection or a user type is frozen. */
    bool is_misfrozen =
        expression->kind == EXPRESSION_HINT && known->is_multi_cell != type->is_multi_cell;
    return is_misfrozen ? FIT_NONE : fit_known_type(known, type);
}

enum fit typing_fit(struct compiler *compiler, struct expression *expression,
                    const struct type *type) {
    switch (expression->kind) {
    case EXPRESSION_CONSTANT:
        if (!literal_fits(expression->constant, type)) {
            return FIT_NONE;
        }
        return guess_constant(expression)->kind == type->kind ? FIT_EXACT : FIT_WEAK;
    case EXPRESSION_LIST:
        return fit_items(compiler, expression, type,
                         type->kind == TYPE_VECTOR && expression->count == type->dimension
                             ? TYPE_VECTOR
                             : TYPE_LIST);
    case EXPRESSION_SET:
        return expression->count == 0 && type->kind == TYPE_MAP
                   ? FIT_WEAK
                   : fit_items(compiler, expression, type, TYPE_SET);
    case EXPRESSION_MAP:
        return fit_items(compiler, expression, type, TYPE_MAP);
    case EXPRESSION_FIELDS:
        return fit_items(compiler, expression, type, TYPE_USER);
    case EXPRESSION_TUPLE:
        return expression->count == 1 && !typing_takes_tuple(type)
                   ? typing_fit(compiler, expression->items[0], type)
                   : fit_items(compiler, expression, type, TYPE_TUPLE);
    case EXPRESSION_CALL:
    case EXPRESSION_OPERATION:
        return fit_call(compiler, expression, type);
    default:
        return fit_by_inference(compiler, expression, type);
    }
}
