/* Turns sorted rows into the columns of one block; see shape.h. All zeros is an empty builder. */
#ifndef SSTABLE_BLOCK_BUILDER_H
#define SSTABLE_BLOCK_BUILDER_H

#include "sstable/facts.h"
#include "sstable/shape.h"
#include "sstable/values.h"

enum {
    SHAPE_SLOT_COUNT = 2 * BLOCK_MAX_ROWS
};

struct block_builder {
    size_t row_count;
    size_t size_bytes; /* Roughly what the rows take before any encoding. */
    size_t weight;     /* The same, with short values at an eighth, since they pack well. */
    bool continues;    /* Set it if the last row or mark has more cells. */
    bool failed;

    struct value_series partition_keys;
    struct buffer partition_starts[2]; /* Of uint64_t: each one's first row, and first mark. */
    struct value_series marks;
    struct buffer mark_rows; /* Of uint64_t, like the next. */
    struct buffer row_shapes;

    struct shape_table shapes;
    uint16_t shape_slots[SHAPE_SLOT_COUNT]; /* By hash: a shape's index plus one. */
    size_t last_shape;
    struct buffer stamps[2]; /* First stamps, then later ones with their row's timestamp. */

    /* Of struct value_series, which are kept between blocks. */
    size_t component_count;
    struct buffer components;
    struct buffer series;

    struct block_facts facts; /* Without keys or statistics, until the block is finished. */
    bool starts_with_hole;
    bool ends_with_hole;
    struct buffer statistics;

    /* The row being added. */
    struct buffer row_parts;
    struct buffer row_stamps;
};

void block_builder_free(struct block_builder *builder);

static inline bool block_builder_is_empty(const struct block_builder *builder) {
    return builder->partition_keys.count == 0;
}

/* Starts a partition, or resumes one at the start of a block. A row or a mark must follow. */
void block_builder_add_partition(struct block_builder *builder, struct bytes key);

/*
 * Copies the row or mark. False if its key is malformed, or has another number of components than
 * the others. Running out of memory is reported by block_builder_finish.
 */
bool block_builder_add_row(struct block_builder *builder, const struct row *row);

/* Whether the row belongs in the next block. */
bool block_builder_is_full(const struct block_builder *builder, const struct row *row,
                           size_t block_bytes);

/*
 * Replaces the encoder's sections with the block, and empties the builder. The facts lack their
 * keys, and last until the next block is finished. False when out of memory.
 */
bool block_builder_finish(struct block_builder *builder, const struct table_settings *settings,
                          struct value_encoder *encoder, struct block_facts *facts_out);

#endif
