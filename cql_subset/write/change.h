/* What a write does to one column. A change lives in its statement's arena. */
#ifndef CQL_SUBSET_WRITE_CHANGE_H
#define CQL_SUBSET_WRITE_CHANGE_H

#include "cql_subset/expression/term.h"
#include "cql_subset/write/writer.h"

struct change {
    const struct column *column;
    const struct term *value;   /* NULL for a deletion. */
    const struct term *element; /* For `column[element]`. */
    const struct function *sum; /* For an addition to a number or a text. */
    int field;                  /* For `column.field`, else -1. */
    enum change_kind kind;
    uint32_t column_id;
    uint32_t position; /* Among the changes of its statement. */
    bool is_plain;     /* It sets a column that is one cell. */
};

bool change_compile(struct compiler *compiler, const struct change_syntax *syntax,
                    const struct column *column, bool is_conditional, struct change *change);

/* Whether it is a change to a list that depends on what the list holds. */
bool change_reads_list(const struct change *change);

/* Adds its cells to the row. This is the slow way for one that is plain. */
bool change_apply(struct row_builder *builder, const struct change *change);

#endif
