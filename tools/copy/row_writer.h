/*
 * Writes rows so that each cell keeps its write time and TTL: one statement for each such pair that
 * a row has, with all other columns unset. Nothing is deleted, so newer cells on the target win.
 *
 * A counter or a list cannot be written twice to the same effect. For those the target's row is
 * read first and only the difference is written, so a copy can be repeated or resumed anywhere.
 */
#ifndef TOOLS_COPY_ROW_WRITER_H
#define TOOLS_COPY_ROW_WRITER_H

#include "tools/copy/rows.h"

struct row_writer;

/* The caller owns *writer_out. `target` outlives it. */
enum status row_writer_open(const struct row_source *target, struct row_writer **writer_out,
                            struct error *error);

/* Accepts NULL. */
void row_writer_close(struct row_writer *writer);

/* Queues the writes of another side's page, whose cells it reorders. */
enum status row_writer_add(struct row_writer *writer, struct row_page *page, struct error *error);

#endif
