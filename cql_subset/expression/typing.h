/* Which types an expression can have, and so which form of a function a call means. */
#ifndef CQL_SUBSET_EXPRESSION_TYPING_H
#define CQL_SUBSET_EXPRESSION_TYPING_H

#include "cql_subset/expression/compiler.h"
#include "cql_subset/expression/function.h"

/* From worst to best. */
enum fit {
    FIT_NONE,
    FIT_WEAK,
    FIT_EXACT,
};

/*
 * These two only answer questions, and may spoil the compiler's error. What is wrong in itself fits
 * weakly and has no type, which leaves it to term_compile to say why.
 */
enum fit typing_fit(struct compiler *compiler, struct expression *expression,
                    const struct type *type);

/* NULL if unknown. A constant has a type only when guessing. */
const struct type *typing_infer(struct compiler *compiler, struct expression *expression,
                                bool may_guess);

/* Of a field, an element, a slice, a TTL or a write time of `whole`. NULL if there is none. */
const struct type *typing_part_type(struct compiler *compiler, const struct expression *part,
                                    const struct type *whole);

/*
 * Whether it is a column in descending order. Cassandra does not see through such a column's type
 * when it looks for a collection.
 */
bool typing_is_descending(const struct compiler *compiler, const struct expression *expression);

/* A user type may be written as the tuple of its fields. */
static inline bool typing_takes_tuple(const struct type *type) {
    return type->kind == TYPE_TUPLE || type->kind == TYPE_USER;
}

/* NULL with an error. */
const struct type *typing_resolve_hint(struct compiler *compiler, const struct expression *hint);

/* For a call or an operation whose result goes to `wanted`, which may be NULL. NULL with an error.
 */
const struct function *typing_resolve_call(struct compiler *compiler, struct expression *call,
                                           const struct type *wanted);

#endif
