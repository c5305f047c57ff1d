/* One relation of a WHERE or an IF clause, typed. It lives in its statement's arena. */
#ifndef CQL_SUBSET_WHERE_PREDICATE_H
#define CQL_SUBSET_WHERE_PREDICATE_H

#include "cql_subset/expression/row_view.h"
#include "cql_subset/expression/term.h"

struct predicate {
    enum relation_kind kind;
    enum comparison comparison;
    const struct column *column; /* The first of `column_count` neighbours. */
    size_t column_count;
    const struct term *element; /* For `column[element]`. */
    int field;                  /* For `column.field`, else -1. */

    const struct type *type; /* Of each operand: a tuple for RELATION_TUPLE. */
    const struct term **operands;
    size_t operand_count;
    unsigned folding; /* Bits of `enum text_folding`, from the index that serves it. */
    bool has_plain_index;
    bool is_bound_list; /* `IN ?`: the one term is a list of operands. */
};

bool predicate_compile_restriction(struct compiler *compiler,
                                   const struct relation_syntax *relation,
                                   struct predicate *predicate);
bool predicate_compile_condition(struct compiler *compiler, const struct relation_syntax *relation,
                                 struct predicate *predicate);

/* A predicate with the values of one request. They lie in the execution's arena. */
struct bound_predicate {
    const struct predicate *predicate;
    struct wire_value element;
    struct wire_value *operands;
    size_t operand_count;
};

/* The three uses differ in what they make of null and unset values. */
bool predicate_bind_key(struct execution *execution, const struct predicate *predicate,
                        struct bound_predicate *bound);
bool predicate_bind_filter(struct execution *execution, const struct predicate *predicate,
                           struct bound_predicate *bound);
bool predicate_bind_condition(struct execution *execution, const struct predicate *predicate,
                              struct bound_predicate *bound);

/* Sets the error for a null or unset value of a key column, and yields false. */
bool predicate_refuse_key(struct execution *execution, const struct column *column,
                          struct wire_value value);

/* For a condition. */
bool predicate_holds(const struct bound_predicate *bound, const struct row_view *row);

/* Finds whether the row passes all the filters. False, with the error set, when out of memory. */
bool predicate_test_filters(struct execution *execution, const struct bound_predicate *filters,
                            size_t count, const struct row_view *row, bool *passes_out);

#endif
