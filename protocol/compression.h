/* Compressed frame bodies, as v3 and v4 have them. v5 compresses segments instead. */
#ifndef PROTOCOL_COMPRESSION_H
#define PROTOCOL_COMPRESSION_H

#include "base/buffer.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_LZ4,    /* A big-endian [int] with the original length, then one LZ4 block. */
    COMPRESSION_SNAPPY, /* Snappy's raw format. */
};

/* The original length that `body` claims. False if it claims none. */
bool compression_original_bytes(enum compression compression, struct bytes body,
                                size_t *length_out);

/* Fills `target` with exactly `length` bytes, or returns false. */
bool compression_expand(enum compression compression, struct bytes body, uint8_t *target,
                        size_t length);

/* Appends `frame`, a whole one, with its body compressed if that makes it shorter. */
void compression_append_frame(struct buffer *out, enum compression compression, struct bytes frame);

#endif
