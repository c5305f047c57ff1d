#include "protocol/compression.h"

#include "base/byte_reader.h"
#include "protocol/frame.h"

#include <lz4.h>
#include <snappy-c.h>

enum {
    LZ4_PREFIX_BYTES = 4,
    /* A shorter body saves too little to pay for the attempt. */
    SHORTEST_COMPRESSED_BYTES = 256,
};

bool compression_original_bytes(enum compression compression, struct bytes body,
                                size_t *length_out) {
    if (compression == COMPRESSION_SNAPPY) {
        return snappy_uncompressed_length((const char *)body.data, body.length, length_out) ==
               SNAPPY_OK;
    }

    struct byte_reader reader = byte_reader_of(body);
    *length_out = byte_reader_take_u32(&reader);
    return !reader.failed;
}

bool compression_expand(enum compression compression, struct bytes body, uint8_t *target,
                        size_t length) {
    const char *source = (const char *)body.data;
    if (compression == COMPRESSION_SNAPPY) {
        size_t expanded_bytes = length;
        return snappy_uncompress(source, body.length, (char *)target, &expanded_bytes) ==
                   SNAPPY_OK &&
               expanded_bytes == length;
    }

    return body.length >= LZ4_PREFIX_BYTES &&
           LZ4_decompress_safe(source + LZ4_PREFIX_BYTES, (char *)target,
                               (int)(body.length - LZ4_PREFIX_BYTES), (int)length) == (int)length;
}

/* Returns the compressed length, or 0 if it could not be done. */
static size_t compress_body(enum compression compression, struct bytes body, uint8_t *target,
                            size_t capacity) {
    const char *source = (const char *)body.data;
    if (compression == COMPRESSION_SNAPPY) {
        snappy_status status = snappy_compress(source, body.length, (char *)target, &capacity);
        return status == SNAPPY_OK ? capacity : 0;
    }

    store_u32(target, (uint32_t)body.length);
    int length = LZ4_compress_default(source, (char *)target + LZ4_PREFIX_BYTES, (int)body.length,
                                      (int)body.length);
    return length > 0 ? LZ4_PREFIX_BYTES + (size_t)length : 0;
}

void compression_append_frame(struct buffer *out, enum compression compression,
                              struct bytes frame) {
    struct bytes body = {frame.data + FRAME_HEADER_BYTES, frame.length - FRAME_HEADER_BYTES};
    if (compression == COMPRESSION_NONE || body.length < SHORTEST_COMPRESSED_BYTES) {
        buffer_append_bytes(out, frame);
        return;
    }

    size_t capacity = snappy_max_compressed_length(body.length); /* The greater of the two. */
    uint8_t *room = buffer_reserve(out, FRAME_HEADER_BYTES + capacity);
    if (room == NULL) {
        return;
    }

    size_t length = compress_body(compression, body, room + FRAME_HEADER_BYTES, capacity);
    if (length == 0 || length >= body.length) {
        buffer_append_bytes(out, frame);
        return;
    }

    struct frame_header header = frame_header_load(frame.data);
    header.flags |= FRAME_COMPRESSED;
    header.body_bytes = (uint32_t)length;
    frame_header_store(room, header);
    out->length += FRAME_HEADER_BYTES + length;
}
