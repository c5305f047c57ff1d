/* Turns sorted rows into the columns of one block; see shape.h. All zeros is an empty builder. */
#ifndef SSTABLE_BLOCK_BUILDER_H
#define SSTABLE_BLOCK_BUILDER_H

#include "sstable/shape.h"
#include "sstable/values.h"

struct block_builder {
    size_t row_count;
    size_t size_bytes; /* Roughly what the rows take before any encoding. */
    bool failed;

    struct shape_table shapes;
    struct value_series partition_keys;
    struct buffer partition_row_counts; /* Of uint64_t, like the next two. */
    struct buffer row_shapes;
    struct buffer stamps[2][STAMP_FIELD_COUNT]; /* First stamps, then later ones. */
    struct buffer series;                       /* Of struct value_series; kept between blocks. */

    /* The row being added. */
    struct buffer row_parts;
    struct buffer row_stamps;
    size_t last_shape;
};

void block_builder_free(struct block_builder *builder);

/* Starts a partition, or resumes one at the start of a block. A row must follow. */
void block_builder_add_partition(struct block_builder *builder, struct bytes key);

/* Copies the row. Running out of memory is reported by block_builder_finish. */
void block_builder_add_row(struct block_builder *builder, const struct row *row);

static inline bool block_builder_is_full(const struct block_builder *builder, size_t block_bytes) {
    return builder->size_bytes >= block_bytes || builder->row_count >= BLOCK_MAX_ROWS;
}

/* Replaces the encoder's sections with the block, and empties the builder. False on no memory. */
bool block_builder_finish(struct block_builder *builder, struct value_encoder *encoder);

#endif
