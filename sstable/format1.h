/* Turns the columns of a block back into rows; see shape.h. All zeros is a ready decoder. */
#ifndef SSTABLE_BLOCK_DECODER_H
#define SSTABLE_BLOCK_DECODER_H

#include "base/arena.h"
#include "sstable/block.h"

struct block_decoder {
    /* The caller fills these two with a block's sections. */
    struct buffer numbers;
    struct value_decoder values; /* The text goes in `values.data`. */

    struct shape_table shapes;
    struct arena scratch;
};

void block_decoder_free(struct block_decoder *decoder);

/* The caller releases *block_out. Malformed sections give STATUS_CORRUPT. */
enum status block_decode(struct block_decoder *decoder, struct block **block_out,
                         struct error *error);

#endif
