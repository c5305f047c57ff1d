/*
 * The one merge, for reads and compaction alike: many cursors seen as a single sorted source, with
 * versions reconciled and hidden cells gone. Dead cells stay. It holds one row per cursor, so a
 * partition can be larger than memory. All zeros is an empty merge.
 */
#ifndef ROW_MERGE_CURSOR_H
#define ROW_MERGE_CURSOR_H

#include "base/arena.h"
#include "row/cursor.h"
#include "row/table_settings.h"

/* Cursors in the order of what they show. */
struct cursor_queue {
    struct buffer cursors;
    size_t first;
    size_t taken_count; /* That many at the front gave the last result, and are due to move. */
};

struct merge_cursor {
    /* Results. */
    bool has_partition;
    struct partition_key partition;
    struct row_buffer head; /* Owns its bytes. No cells if there is none. */
    uint64_t step_count;    /* Rows and partitions visited, for callers that limit their time. */

    const struct table_settings *settings;
    struct cursor_queue by_partition;
    struct arena head_bytes;
    struct stamp partition_deletion;

    struct cursor_queue by_row;
    bool reversed;
    struct stamp range_deletion;
    struct row_buffer boundary;
    struct row_buffer scratch;
};

void merge_cursor_free(struct merge_cursor *merge);

/* Forgets all cursors. `settings` is borrowed, like each cursor added after this. */
void merge_cursor_reset(struct merge_cursor *merge, const struct table_settings *settings);
void merge_cursor_add(struct merge_cursor *merge, struct cursor *cursor);

/* Once per reset, call one of these two. The key is borrowed until the next reset. */
enum status merge_cursor_find_partition(struct merge_cursor *merge, struct partition_key key,
                                        struct error *error);
enum status merge_cursor_begin_scan(struct merge_cursor *merge, struct partition_key key,
                                    struct error *error);

enum status merge_cursor_next_partition(struct merge_cursor *merge, struct error *error);

enum status merge_cursor_open_slice(struct merge_cursor *merge, struct slice slice, bool reversed,
                                    struct error *error);

/*
 * The next row or boundary, or NULL at the end. Either may have lost all its cells. The caller may
 * change it, and it is valid until the next call.
 */
enum status merge_cursor_next_row(struct merge_cursor *merge, struct row_buffer **row_out,
                                  struct error *error);

#endif
