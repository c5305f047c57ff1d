/* A row as CQL sees it: one value for each column of its table. It borrows what it is given. */
#ifndef CQL_SUBSET_EXPRESSION_ROW_VIEW_H
#define CQL_SUBSET_EXPRESSION_ROW_VIEW_H

#include "cql_subset/expression/collection.h"
#include "types/schema.h"

struct row_view {
    const struct table *table;
    struct wire_value *values; /* By the column's index. */
    struct bytes partition_key;
    const struct row *statics; /* NULL for none, like the next. */
    const struct row *row;
    bool validates;
    const bool *is_used; /* If it is set: by the column's index. The others may be left null. */
};

/* These allocate from the execution's arena, which must last as long as what they set is in use. */

/* Every value starts as null. Values that are to be compared or computed with need `validates`. */
bool row_view_start(struct execution *execution, const struct table *table, bool validates,
                    struct row_view *view);

bool row_view_set_partition(struct execution *execution, struct row_view *view, struct bytes key,
                            const struct row *statics);
bool row_view_set_row(struct execution *execution, struct row_view *view, const struct row *row);

/* A view of copies of the rows, which outlasts the reader that they came from. */
bool row_view_keep(struct execution *execution, const struct table *table, struct bytes key,
                   const struct row *statics, const struct row *row, struct row_view *view);

/* Any bytes are safe as text, and checking them takes long. */
static inline bool row_view_takes_any_bytes(const struct column *column) {
    return column->type->kind == TYPE_TEXT || column->type->kind == TYPE_ASCII;
}

/* Refuses a stored value that is not of its column's type. */
bool row_view_validate(struct execution *execution, const struct row_view *view,
                       const struct column *column, struct bytes value);

/* For a column that is not part of the key. */
struct cell_run row_view_cells(const struct row_view *view, const struct column *column);

#endif
