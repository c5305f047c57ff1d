/* One thread's way into a block: searches, rows and columns. All zeros is a reader with no block.
 */
#ifndef SSTABLE_BLOCK_READER_H
#define SSTABLE_BLOCK_READER_H

#include "sstable/block.h"

/* A place in the order of a whole file. */
struct position {
    struct partition_key partition;
    enum row_kind kind; /* ROW_RANGE_DELETION stands just after the row with that key. */
    struct bytes clustering;
};

static inline int position_compare(const struct position *left, const struct position *right) {
    int order = partition_key_compare(left->partition, right->partition);
    return order != 0
               ? order
               : row_compare_position(left->kind, left->clustering, right->kind, right->clustering);
}

/* A place in a block, by how many rows and marks stand before it. */
struct block_place {
    size_t row;
    size_t mark;
};

struct block_reader {
    const struct block *block; /* Its reference is the reader's. */
    size_t partition;          /* The first that is not before the last position sought. */

    struct unpacked unpacked;
    struct buffer memory;
    struct buffer row_bytes;
    struct buffer row_stamps;
};

/* Takes over the caller's reference, even if memory runs out and it returns false. */
bool block_reader_attach(struct block_reader *reader, const struct block *block);

void block_reader_detach(struct block_reader *reader);

/* Detaches, and leaves the reader usable. */
void block_reader_free(struct block_reader *reader);

/* The first place at or after the position. */
struct block_place block_seek(struct block_reader *reader, const struct position *position);

/* Among some rows of one partition, the first at or after the key, or with `is_after` after it. */
size_t block_search_rows(const struct block_reader *reader, size_t low, size_t high,
                         struct bytes key, bool is_after);

/* Replaces the buffer's contents. */
void block_read_key(const struct block_reader *reader, size_t row, struct buffer *key);

/* Sets only the cells, which last until the next call or block. False when out of memory. */
bool block_read_cells(struct block_reader *reader, size_t row, struct row_buffer *target);

struct stamp block_first_stamp(const struct block_reader *reader, size_t row);

/* These are a run's operations, for rows of the block. False when out of memory. */
bool block_read_components(const struct block_reader *reader, size_t component, struct stretch rows,
                           struct arena *arena, struct bytes *components_out);
bool block_read_values(const struct block_reader *reader, uint32_t column_id, struct stretch rows,
                       struct arena *arena, struct bytes *values_out);

/* False, having done nothing, unless the column is stored as numbers of this form. */
bool block_read_numbers(const struct block_reader *reader, uint32_t column_id,
                        struct number_form form, struct stretch rows,
                        struct run_numbers *numbers_out);

#endif
