/* Rows of text for a terminal, in aligned columns. Control characters are shown as escapes. */
#ifndef TOOLS_COMMON_TEXT_TABLE_H
#define TOOLS_COMMON_TEXT_TABLE_H

#include "base/buffer.h"

struct text_table {
    const char *alignments; /* An 'l' or an 'r' for each column. */
    struct buffer cells;    /* Row by row, each with a NUL after it. */
};

/* Its first row is the headings, one for each alignment. `alignments` outlives it. */
struct text_table text_table_start(const char *alignments, const char *const *headings);

/* These add the next cell. */
void text_table_add(struct text_table *table, struct bytes text);
void text_table_add_text(struct text_table *table, const char *text);

/* Appends the lines and frees the cells. A very wide cell shifts only the rest of its own row. */
void text_table_finish(struct text_table *table, struct buffer *out);

#endif
