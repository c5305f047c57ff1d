/*
 * How far a copy has come, in a small JSON file. All that lies before it is acknowledged by the
 * target, and what lies after it is safe to write again.
 */
#ifndef TOOLS_COPY_CHECKPOINT_H
#define TOOLS_COPY_CHECKPOINT_H

#include "tools/copy/rows.h"

struct checkpoint {
    const char *path;
    uint64_t identity; /* Of the tables on both sides: a file about others does not apply. */

    int64_t table;
    struct scan_position position;
    int64_t row_count; /* Of that table. */
};

/* STATUS_NOT_FOUND if there is no file, or it is about other tables. */
enum status checkpoint_load(struct checkpoint *checkpoint, struct error *error);

/* Replaces the file in one step. */
enum status checkpoint_save(const struct checkpoint *checkpoint, struct error *error);

#endif
