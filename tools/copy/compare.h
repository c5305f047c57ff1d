/* How a row differs from its counterpart. */
#ifndef TOOLS_COPY_COMPARE_H
#define TOOLS_COPY_COMPARE_H

#include "tools/copy/rows.h"

/*
 * The sides are read, and were written, moments apart. So TTLs may be a minute apart, and a cell in
 * its last minute may be absent. Each returns whether it appended a description, with the key.
 */

/* Finds a row that the target lacks, or holds with another value, write time or TTL. */
bool compare_source_row(const struct copy_table *table, const struct copy_row *row,
                        struct buffer *description);

/* Finds a row that the source lacks. */
bool compare_target_row(const struct copy_table *table, const struct copy_row *row,
                        struct buffer *description);

#endif
