/* A row that owns its bytes, put together from pieces. All zeros is an empty one. */
#ifndef ROW_GATHERED_ROW_H
#define ROW_GATHERED_ROW_H

#include "row/row_codec.h"

struct gathered_row {
    struct row_buffer whole;
    struct buffer bytes; /* Each cell's path and value, end to end. */
};

/* Keeps little of its memory, or with `frees` none. */
void gathered_row_clear(struct gathered_row *gathered, bool frees);

/* A CELL_PACKED takes a fifth of the memory of its elements as cells. */
enum packing {
    PACKING_NONE,
    PACKING_BY_STAMP,  /* Neighbours that were written together become one cell. */
    PACKING_BY_COLUMN, /* All of a column's do, with the stamp of the first. */
};

void gathered_row_add(struct gathered_row *gathered, const struct row *piece, enum packing packing);

static inline size_t gathered_row_bytes(const struct gathered_row *gathered) {
    return gathered->whole.cells.length + gathered->bytes.length;
}

/* Makes `whole` valid. It borrows the pieces' key. False when memory has run out. */
bool gathered_row_finish(struct gathered_row *gathered);

#endif
