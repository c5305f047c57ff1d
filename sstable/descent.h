/* How a cursor moves among a file's blocks, and holds them. Private to this folder. */
#ifndef SSTABLE_DESCENT_H
#define SSTABLE_DESCENT_H

#include "sstable/sstable_cursor.h"

void descent_release(struct sstable_cursor *cursor);

enum status descent_hold_root(struct sstable_cursor *cursor, struct error *error);

/* The slow halves of the next two. */
enum status descent_load_entry(struct sstable_cursor *cursor, struct error *error);
enum status descent_load_block(struct sstable_cursor *cursor, struct error *error);

/* These get the current block's entry and facts, or the block too, if they are not held. */
static inline enum status descent_hold_entry(struct sstable_cursor *cursor, struct error *error) {
    return cursor->down.index != NULL ? STATUS_OK : descent_load_entry(cursor, error);
}

static inline enum status descent_hold_block(struct sstable_cursor *cursor, struct error *error) {
    return cursor->down.reader.block != NULL ? STATUS_OK : descent_load_block(cursor, error);
}

/* Goes to the block that the position falls in, and finds its place, perhaps at the block's end. */
enum status descent_seek(struct sstable_cursor *cursor, const struct position *position,
                         struct block_place *place_out, struct error *error);

/* The rest need the entry held. */

static inline const struct index_entry *descent_entry(const struct sstable_cursor *cursor) {
    return &cursor->down.index->entries[cursor->down.index_row];
}

/* Whether the index alone tells where the block's rows start and end. */
static inline bool descent_is_one_run(const struct sstable_cursor *cursor) {
    return cursor->down.facts.flags & FACT_ONE_RUN;
}

/* The position's place in the current block, which is loaded if that is needed. */
enum status descent_find_place(struct sstable_cursor *cursor, const struct position *position,
                               struct block_place *place_out, struct error *error);

/* After either search. */
struct block_place descent_block_end(const struct sstable_cursor *cursor);

/* Where the next block starts, or going back where this one does. NULL at the file's edge. */
const struct position *descent_edge(const struct sstable_cursor *cursor, bool reversed);

/* Goes over that edge. */
enum status descent_step(struct sstable_cursor *cursor, bool reversed, struct error *error);

/* Replaces the buffer's contents with the key of one of the block's rows. */
enum status descent_read_key(struct sstable_cursor *cursor, size_t row, struct buffer *key,
                             struct error *error);

/* The cursor's operation; see sstable_run.c. */
enum status sstable_find_run(struct cursor *cursor, const struct run_terms *terms,
                             struct error *error);

#endif
