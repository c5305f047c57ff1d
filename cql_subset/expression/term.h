/* A typed expression, ready to give a value. It is immutable and lives in its statement's arena. */
#ifndef CQL_SUBSET_EXPRESSION_TERM_H
#define CQL_SUBSET_EXPRESSION_TERM_H

#include "cql_subset/expression/compiler.h"
#include "cql_subset/expression/function.h"

enum term_kind {
    TERM_CONSTANT,
    TERM_MARKER,
    TERM_COMPOSITE, /* A collection, a tuple or a user type. A field that is left out is NULL. */
    TERM_CALL,

    /* Only in a selector. The items are those of the expression. */
    TERM_AGGREGATE,
    TERM_COLUMN,
    TERM_FIELD,
    TERM_ELEMENT,
    TERM_SLICE,
    TERM_TTL,
    TERM_WRITETIME,
    TERM_MAX_WRITETIME,
};

struct term {
    enum term_kind kind;
    uint32_t index; /* Of the marker, the aggregate or the field. */
    const struct type *type;
    union {
        struct wire_value constant;
        const struct function *function;
        const struct column *column;
        const char *collection_name; /* Of an element or a slice, for messages. */
    };
    const struct term **items;
    size_t count;
};

/* With room for `count` items. NULL on failure. */
struct term *term_create(struct compiler *compiler, enum term_kind kind, const struct type *type,
                         size_t count);

/* NULL on failure, which a receiver without a name already is. */
const struct term *term_compile(struct compiler *compiler, struct expression *expression,
                                struct receiver receiver);

/* For a clause such as LIMIT. Leaves *term_out alone if `expression` is NULL. */
bool term_compile_optional(struct compiler *compiler, struct expression *expression,
                           const char *name, enum type_kind kind, const struct term **term_out);

/* A selector has no receiver: it takes the type that it has by itself. */
const struct term *term_compile_selector(struct compiler *compiler, struct expression *expression);

/*
 * Refuses what is wrong whatever the rows are: a null or unset key in brackets, an unset argument,
 * a call on constants that fails. Call it before evaluating the selector.
 */
bool term_check_selector(struct execution *execution, const struct term *term);

/* Whether it has one value for a whole request: it reads no row, no clock and no chance. */
bool term_is_fixed(const struct term *term);

/* The slow half of term_evaluate. */
bool term_compute(struct execution *execution, const struct term *term,
                  struct wire_value *value_out);

/* The value is valid and normalised, or null, or unset. It may lie in the execution's arena. */
static inline bool term_evaluate(struct execution *execution, const struct term *term,
                                 struct wire_value *value_out) {
    if (term->kind == TERM_MARKER) {
        *value_out = execution->values[term->index];
        return true;
    }
    return term_compute(execution, term, value_out);
}

#endif
