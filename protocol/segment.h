/*
 * After READY, v5 carries its frames in checksummed segments. Fields are little-endian, and the
 * numbers below are bits.
 *
 *   plain   | length 17 | self-contained 1 | padding 6 |                      CRC24, payload, CRC32
 *   LZ4     | length 17 | original length 17 | self-contained 1 | padding 5 | CRC24, payload, CRC32
 *
 * The CRC24 covers the fields before it, and the CRC32 the payload as sent. An original length of
 * 0 means that the payload is not compressed. A self-contained segment holds whole frames; a
 * longer frame has several segments to itself.
 */
#ifndef PROTOCOL_SEGMENT_H
#define PROTOCOL_SEGMENT_H

#include "base/buffer.h"

enum {
    SEGMENT_MAX_PAYLOAD_BYTES = (1 << 17) - 1
};

enum segment_outcome {
    SEGMENT_WHOLE,
    SEGMENT_PARTIAL,
    SEGMENT_DAMAGED, /* A checksum or the compression is wrong. */
};

struct segment {
    size_t wire_bytes; /* Header to trailer. In a partial one, as much as is known to be needed. */
    struct bytes payload;
};

/*
 * Decodes the segment that `source` starts with. The payload lies in `source` or in `scratch`,
 * which has SEGMENT_MAX_PAYLOAD_BYTES and is used only with `is_lz4`.
 */
enum segment_outcome segment_decode(struct bytes source, bool is_lz4, uint8_t *scratch,
                                    struct segment *segment);

/* Appends `frames`, which are whole and lie outside `out`, in as few segments as will do. */
void segment_append_frames(struct buffer *out, bool is_lz4, struct bytes frames);

#endif
