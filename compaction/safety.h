/*
 * When dead data may leave the disk. Pure functions of statistics, for the loop thread.
 *
 * Removing a dead cell changes a read only if it was the last thing hiding a live one. So it may go
 * when its timestamp is below that of everything live in every other source that may share its key.
 * A write that arrives after the cell's time has come does not count: the cell could have been gone
 * by then.
 */
#ifndef COMPACTION_SAFETY_H
#define COMPACTION_SAFETY_H

#include "compaction/sources.h"

/* What a merge or a drop would remove dead cells from. */
struct purge_scope {
    int64_t highest_timestamp;
    int64_t first_expiry_seconds;
    int64_t first_token;
    int64_t last_token;
};

struct purge_scope purge_scope_of(const struct source_list *inputs);

/*
 * The time as of which the scope may be purged. It is `now_seconds`, or else the start of a
 * memtable that may hold something hidden; a memtable is never searched, since that would pin its
 * memory. The first `skipped_count` memtables are inputs.
 */
int64_t safety_purge_seconds(const struct source_list *sources, size_t skipped_count,
                             const struct purge_scope *scope, int64_t now_seconds);

/* Whether the file may hold something live that a dead cell of the scope hides. */
bool safety_is_neighbour(const struct file_source *file, const struct purge_scope *scope,
                         int64_t now_seconds);

/* Whether one of the table's files may be unlinked unread. */
bool safety_allows_drop(const struct source_list *sources, const struct file_source *file,
                        int64_t now_seconds);

#endif
