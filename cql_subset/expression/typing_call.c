/* Picks the form of a function that a call means, by Cassandra's rules. */
#include "cql_subset/expression/arithmetic.h"
#include "cql_subset/expression/typing.h"

#include <sys/param.h>

/* With room for its parameters, which the caller fills in. */
static struct function *create_function(struct compiler *compiler, const struct expression *call,
                                        size_t parameter_count,
                                        const struct type ***parameters_out) {
    struct function *function = compiler_allocate(compiler, 1, sizeof(*function));
    *parameters_out = compiler_allocate(compiler, parameter_count, sizeof(struct type *));
    const char *name = compiler_format(compiler, "%s", call->name);
    if (function == NULL || *parameters_out == NULL || name == NULL) {
        return NULL;
    }

    *function = (struct function){
        .name = name, .parameters = *parameters_out, .parameter_count = parameter_count};
    return function;
}

/* A collection that is stored cell by cell is no argument for a frozen one. */
static bool takes_argument(struct compiler *compiler, const struct type *parameter,
                           struct expression *argument) {
    if (typing_fit(compiler, argument, parameter) == FIT_NONE) {
        return false;
    }
    return argument->kind != EXPRESSION_COLUMN || !type_is_collection(parameter) ||
           parameter->is_multi_cell || !typing_infer(compiler, argument, false)->is_multi_cell;
}

static bool check_arguments(struct compiler *compiler, struct expression *call,
                            const struct function *function) {
    if (call->count != function->parameter_count) {
        return cql_invalid(
            compiler->error,
            "Invalid number of arguments in call to function system.%s: %zu required "
            "but %zu provided",
            call->name, function->parameter_count, call->count);
    }

    for (size_t index = 0; index < call->count; index++) {
        if (!takes_argument(compiler, function->parameters[index], call->items[index])) {
            return cql_invalid(
                compiler->error,
                "Type error: %s cannot be passed as argument %zu of function system.%s of type %s",
                expression_text(call->items[index]).text, index, call->name,
                type_name(function->parameters[index]).text);
        }
    }
    return true;
}

static const struct function *resolve_token(struct compiler *compiler, struct expression *call) {
    const struct table *table = compiler->table;
    const struct type **parameters;
    struct function *function =
        create_function(compiler, call, table->partition_count, &parameters);
    if (function == NULL) {
        return NULL;
    }

    function->body = function_token;
    function->result = TYPE_SCALAR(TYPE_BIGINT);
    for (size_t index = 0; index < table->partition_count; index++) {
        parameters[index] = table->columns[index].type;
    }
    return check_arguments(compiler, call, function) ? function : NULL;
}

/* What the argument must be if it is not, or NULL. */
static const char *find_unmet_need(const struct generic_function *generic,
                                   const struct type *type) {
    bool is_set_or_list = type->kind == TYPE_SET || type->kind == TYPE_LIST;
    switch (generic->argument) {
    case GENERIC_COLLECTION:
        return type_is_collection(type) ? NULL : "collection";
    case GENERIC_SET_OR_LIST:
        return is_set_or_list ? NULL : "set or list";
    case GENERIC_NUMBERS:
        return is_set_or_list && arithmetic_is_number(type->parameters[0]->kind)
                   ? NULL
                   : "numeric set/list";
    case GENERIC_MAP:
        return type->kind == TYPE_MAP ? NULL : "map";
    default:
        return NULL;
    }
}

static const struct type *find_generic_result(struct compiler *compiler,
                                              const struct generic_function *generic,
                                              const struct type *argument) {
    switch (generic->argument) {
    case GENERIC_ANY:
        return argument;
    case GENERIC_ANY_TO_TEXT:
        return TYPE_SCALAR(TYPE_TEXT);
    case GENERIC_COLLECTION:
        return TYPE_SCALAR(TYPE_INT);
    case GENERIC_MAP:
        return generic->body == function_map_keys
                   ? compiler_make_type(compiler, TYPE_SET, argument->parameters, 1)
                   : compiler_make_type(compiler, TYPE_LIST, argument->parameters + 1, 1);
    default:
        return argument->parameters[0];
    }
}

static const struct type *infer_generic_argument(struct compiler *compiler, struct expression *call,
                                                 const struct generic_function *generic) {
    static const char *const parameter_names[] = {[GENERIC_ANY] = "any",
                                                  [GENERIC_COLLECTION] = "collection",
                                                  [GENERIC_SET_OR_LIST] = "numeric_set_or_list",
                                                  [GENERIC_NUMBERS] = "numeric_set_or_list",
                                                  [GENERIC_MAP] = "map",
                                                  [GENERIC_ANY_TO_TEXT] = "any"};
    if (call->count != 1) {
        cql_error_format(compiler->error, CQL_INVALID,
                         "Invalid number of arguments for function system.%s(%s): pass one",
                         call->name, parameter_names[generic->argument]);
        return NULL;
    }

    const struct type *type = typing_infer(compiler, call->items[0], true);
    if (type == NULL) {
        cql_error_format(compiler->error, CQL_INVALID,
                         "Cannot infer type of argument %s in call to function system.%s(%s): use "
                         "type casts to disambiguate",
                         expression_text(call->items[0]).text, call->name,
                         parameter_names[generic->argument]);
        return NULL;
    }

    bool is_opaque = typing_is_descending(compiler, call->items[0]);
    const char *need = find_unmet_need(generic, is_opaque ? TYPE_SCALAR(TYPE_BLOB) : type);
    if (need != NULL) {
        cql_error_format(
            compiler->error, CQL_INVALID,
            "Function system.%s requires a %s argument, but found argument %s of type %s",
            call->name, need, expression_text(call->items[0]).text, type_name(type).text);
        return NULL;
    }
    return type;
}

static const struct function *resolve_generic(struct compiler *compiler, struct expression *call,
                                              const struct generic_function *generic) {
    const struct type *argument = infer_generic_argument(compiler, call, generic);
    const struct type **parameters;
    struct function *function =
        argument == NULL ? NULL : create_function(compiler, call, 1, &parameters);
    if (function == NULL) {
        return NULL;
    }

    parameters[0] = argument;
    function->body = generic->body;
    function->aggregate = generic->aggregate;
    function->takes_nulls = generic->argument == GENERIC_ANY_TO_TEXT;
    function->result = find_generic_result(compiler, generic, argument);
    return function->result == NULL ? NULL : function;
}

static bool check_from_json(struct compiler *compiler, struct expression *call,
                            const struct type *wanted) {
    if (call->count != 1) {
        return cql_invalid(compiler->error,
                           "Invalid number of arguments for function system.%s(text): pass one",
                           call->name);
    }

    const struct type *given = typing_infer(compiler, call->items[0], true);
    if (given != NULL && !type_accepts(TYPE_SCALAR(TYPE_TEXT), given)) {
        return cql_invalid(compiler->error,
                           "Function system.%s requires an argument of type text, but found "
                           "argument %s of type %s",
                           call->name, expression_text(call->items[0]).text, type_name(given).text);
    }
    return wanted != NULL ||
           cql_invalid(compiler->error,
                       "%s() cannot be used in the selection clause of a SELECT statement",
                       call->name);
}

/* Its result has whatever type is wanted. */
static const struct function *resolve_from_json(struct compiler *compiler, struct expression *call,
                                                const struct type *wanted) {
    const struct type **parameters;
    struct function *function = check_from_json(compiler, call, wanted)
                                    ? create_function(compiler, call, 1, &parameters)
                                    : NULL;
    if (function != NULL) {
        parameters[0] = TYPE_SCALAR(TYPE_TEXT);
        function->body = function_from_json;
        function->result = wanted;
    }
    return function;
}

static const struct type *infer_vector(struct compiler *compiler, struct expression *argument) {
    if (argument->kind != EXPRESSION_LIST) {
        return typing_infer(compiler, argument, true);
    }
    return argument->count == 0 ? NULL
                                : type_create_vector(compiler->arena, TYPE_SCALAR(TYPE_FLOAT),
                                                     (uint32_t)argument->count);
}

/* An argument without a type of its own takes the other's. */
static bool infer_vectors(struct compiler *compiler, struct expression *call,
                          const struct type **types_out) {
    static const char signature[] = "(vector<float, n>, vector<float, n>)";
    struct cql_error *error = compiler->error;
    if (call->count != 2) {
        return cql_invalid(error, "Invalid number of arguments for function system.%s%s",
                           call->name, signature);
    }

    const struct type *own[] = {infer_vector(compiler, call->items[0]),
                                infer_vector(compiler, call->items[1])};
    for (size_t index = 0; index < 2; index++) {
        const struct type *type = own[index] != NULL ? own[index] : own[1 - index];
        struct syntax_text text = expression_text(call->items[index]);
        if (type == NULL) {
            return cql_invalid(error,
                               "Cannot infer type of argument %s in call to function system.%s%s: "
                               "use type casts to disambiguate",
                               text.text, call->name, signature);
        }
        if (type->kind != TYPE_VECTOR || type->parameters[0]->kind != TYPE_FLOAT) {
            return cql_invalid(error,
                               "Function system.%s requires a float vector argument, but found "
                               "argument %s of type %s",
                               call->name, text.text, type_name(type).text);
        }
        types_out[index] = type;
    }
    return type_equal(types_out[0], types_out[1]) ||
           cql_invalid(error, "All arguments must have the same vector dimensions");
}

static const struct function *resolve_similarity(struct compiler *compiler,
                                                 struct expression *call) {
    const struct type **parameters;
    struct function *function = create_function(compiler, call, 2, &parameters);
    if (function == NULL || !infer_vectors(compiler, call, parameters)) {
        return NULL;
    }

    function->body = function_find_similarity(call->name);
    function->result = TYPE_SCALAR(TYPE_FLOAT);
    return check_arguments(compiler, call, function) ? function : NULL;
}

static size_t count_parameters(const struct overload *overload) {
    size_t count = 0;
    while (count < FUNCTION_MAX_PARAMETERS && overload->parameters[count] != 0) {
        count++;
    }
    return count;
}

static enum fit fit_overload(struct compiler *compiler, struct expression *call,
                             const struct overload *overload, const struct type *wanted) {
    if (call->count != count_parameters(overload) ||
        (wanted != NULL && !type_accepts(wanted, TYPE_SCALAR(overload->result)))) {
        return FIT_NONE;
    }

    enum fit worst = FIT_EXACT;
    for (size_t index = 0; index < call->count && worst != FIT_NONE; index++) {
        enum fit fit =
            typing_fit(compiler, call->items[index], TYPE_SCALAR(overload->parameters[index]));
        worst = MIN(worst, fit);
    }
    return worst;
}

static struct syntax_text describe_overloads(const char *name, const struct overload *overloads,
                                             size_t count) {
    struct buffer text = {0};
    for (size_t index = 0; index < count; index++) {
        const struct overload *overload = &overloads[index];
        buffer_append_format(&text, "%ssystem.%s : (", index > 0 ? ", " : "", name);
        for (size_t place = 0; place < count_parameters(overload); place++) {
            buffer_append_format(&text, "%s%s", place > 0 ? ", " : "",
                                 type_kind_name(overload->parameters[place]));
        }
        buffer_append_format(&text, ") -> %s", type_kind_name(overload->result));
    }
    return syntax_text_from(&text);
}

static void fail_choice(struct compiler *compiler, const struct expression *call,
                        const struct overload *overloads, size_t count, bool is_ambiguous) {
    struct cql_error *error = compiler->error;
    if (call->kind != EXPRESSION_OPERATION) {
        cql_error_format(error, CQL_INVALID,
                         is_ambiguous
                             ? "Ambiguous call to function %s%s (can be matched by following "
                               "signatures: %s): use type casts to disambiguate"
                             : "Invalid call to function %s%s, none of its type signatures "
                               "match (known type signatures: %s)",
                         call->hint != NULL ? "system." : "", call->name,
                         describe_overloads(call->name, overloads, count).text);
    } else if (call->count == 1) {
        cql_error_format(error, CQL_INVALID, "%s",
                         is_ambiguous ? "Ambiguous negation: use type casts to disambiguate"
                                      : "Invalid call to function system._negate, none of its type "
                                        "signatures match: negate a number");
    } else {
        cql_error_format(
            error, CQL_INVALID,
            is_ambiguous ? "Ambiguous '%s' operation with args %s and %s: use type hint "
                           "to disambiguate, example '(int) ?'"
                         : "the '%s' operation is not supported between %s and %s",
            call->name, expression_text(call->items[0]).text, expression_text(call->items[1]).text);
    }
}

/* Of several forms of an operator that fit, the one that works wholly in the wanted type. */
static const struct overload *break_tie(const struct expression *call,
                                        const struct overload *overloads, size_t count,
                                        const struct type *wanted) {
    if (call->kind != EXPRESSION_OPERATION || call->count != 2 || wanted == NULL ||
        call->items[0]->kind == EXPRESSION_MARKER || call->items[1]->kind == EXPRESSION_MARKER) {
        return NULL;
    }

    for (size_t index = 0; index < count; index++) {
        const enum type_kind *parameters = overloads[index].parameters;
        if (parameters[0] == wanted->kind && parameters[1] == wanted->kind) {
            return &overloads[index];
        }
    }
    return NULL;
}

/* Reorders the overloads. */
static const struct overload *choose(struct compiler *compiler, struct expression *call,
                                     struct overload *overloads, size_t count,
                                     const struct type *wanted) {
    size_t fitting_count = 0;
    for (size_t index = 0; index < count; index++) {
        enum fit fit = fit_overload(compiler, call, &overloads[index], wanted);
        if (fit == FIT_EXACT) {
            return &overloads[index];
        }
        if (fit == FIT_WEAK) {
            overloads[fitting_count++] = overloads[index];
        }
    }

    const struct overload *chosen =
        fitting_count == 1 ? overloads : break_tie(call, overloads, fitting_count, wanted);
    if (chosen == NULL) {
        fail_choice(compiler, call, overloads, fitting_count > 0 ? fitting_count : count,
                    fitting_count > 0);
    }
    return chosen;
}

static void fail_unknown(struct compiler *compiler, const struct expression *call) {
    const char *name = call->name;
    if (function_is_left_out(name)) {
        cql_error_format(compiler->error, CQL_INVALID,
                         "Function %s is not supported by stationdb: compute it in the application",
                         name);
    } else if (call->kind == EXPRESSION_CAST) {
        /* Cassandra names the first column of the selection, whichever is cast. */
        struct syntax_text item = expression_text(call->items[0]);
        cql_error_format(compiler->error, CQL_INVALID,
                         "%s cannot be cast to %s: cast %s to a number, date, timestamp or text",
                         compiler->first_column != NULL ? compiler->first_column->name : item.text,
                         type_syntax_text(call->hint).text, item.text);
    } else if (call->hint != NULL) {
        cql_error_format(compiler->error, CQL_INVALID,
                         "Unknown function system.%s called: nothing can be cast to that type",
                         name);
    } else {
        cql_error_format(compiler->error, CQL_INVALID,
                         compiler->in_selector ? "Unknown function '%s': check its spelling"
                                               : "Unknown function %s called: check its spelling",
                         name);
    }
}

const struct function *typing_resolve_call(struct compiler *compiler, struct expression *call,
                                           const struct type *wanted) {
    const struct generic_function *generic = function_find_generic(call->name);
    if (generic != NULL) {
        return resolve_generic(compiler, call, generic);
    }
    if (strcmp(call->name, "token") == 0) {
        return resolve_token(compiler, call);
    }
    if (function_has_name(call->name, "from_json")) {
        return resolve_from_json(compiler, call, wanted);
    }
    if (function_find_similarity(call->name) != NULL) {
        return resolve_similarity(compiler, call);
    }

    struct overload overloads[FUNCTION_MAX_OVERLOADS];
    size_t count = call->kind == EXPRESSION_OPERATION
                       ? function_find_operators(call->name, call->count, overloads)
                       : function_find_overloads(call->name, overloads);
    if (count == 0) {
        fail_unknown(compiler, call);
        return NULL;
    }

    const struct overload *chosen =
        count == 1 ? overloads : choose(compiler, call, overloads, count, wanted);
    const struct type **parameters;
    struct function *function =
        chosen == NULL ? NULL
                       : create_function(compiler, call, count_parameters(chosen), &parameters);
    if (function == NULL) {
        return NULL;
    }

    function->body = chosen->body;
    function->aggregate = chosen->aggregate;
    function->result = TYPE_SCALAR(chosen->result);
    for (size_t index = 0; index < function->parameter_count; index++) {
        parameters[index] = TYPE_SCALAR(chosen->parameters[index]);
    }
    function->operation = arithmetic_find_operation(function);
    return check_arguments(compiler, call, function) ? function : NULL;
}
