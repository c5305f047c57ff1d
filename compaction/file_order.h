/*
 * A table's files in the order in which a read of one partition reaches them, so that the newest
 * row of ten years costs what that of one day does. It is made once for a list of files, and any
 * thread may use it.
 */
#ifndef COMPACTION_FILE_ORDER_H
#define COMPACTION_FILE_ORDER_H

#include "compaction/sources.h"

/* The list's order, which is made now if it has none. NULL when out of memory. */
struct file_order *file_order_of(const struct source_list *sources);

/* Accepts NULL. */
void file_order_destroy(struct file_order *order);

/* The indexes of the files that delete partitions, and then if asked for those with statics. */
const uint32_t *file_order_heads(const struct file_order *order, bool wants_statics,
                                 size_t *count_out);

struct order_entry;

/* The files that may hold part of one slice. */
struct order_walk {
    bool has_file; /* The next two tell the nearest one that is left. */
    size_t file;
    struct bytes entry_key; /* It has nothing that comes before this. */

    struct file_order *order;
    const struct file_source *files;
    int64_t token;
    struct slice slice;
    bool reversed;
    struct order_range {
        const struct order_entry *next;
        const struct order_entry *end;
    } ranges[2]; /* Where the partition has the usual bounds, and where it has its own. */
    size_t shown_range;
    size_t absent_count; /* That many of the usual ones, from the first on, lack the partition. */
    size_t noted_count;
    uint64_t step_count;
};

void order_walk_start(struct order_walk *walk, const struct source_list *sources, int64_t token,
                      struct slice slice, bool reversed);

/* Moves on. Say so if the file turned out to have no row or boundary of the partition at all. */
void order_walk_next(struct order_walk *walk, bool was_absent);

#endif
