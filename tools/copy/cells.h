/* The selectors that show a row's cells, and the way back from their values to cells. */
#ifndef TOOLS_COPY_CELLS_H
#define TOOLS_COPY_CELLS_H

#include "tools/copy/rows.h"

void cells_append_selectors(struct buffer *text, const struct row_source *source);

/*
 * Takes one selected row, which gives a static row and a regular one. A row that does not exist has
 * a NULL key. Both borrow from the reader's bytes and from the arena. False if memory ran out.
 */
bool cells_take_row(const struct row_source *source, struct byte_reader *reader,
                    struct arena *arena, struct copy_row *static_out, struct copy_row *regular_out);

#endif
