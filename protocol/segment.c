#include "protocol/segment.h"

#include "base/byte_reader.h"
#include "protocol/frame.h"

#include <lz4.h>
#include <zlib.h>

enum {
    LENGTH_BITS = 17,
    CRC24_BYTES = 3,
    CRC32_BYTES = 4,
    CRC24_START = 0x875060,
    CRC24_POLYNOMIAL = 0x1974F0B,
    SHORTEST_COMPRESSED_BYTES = 256,
};

static size_t field_bytes(bool is_lz4) {
    return is_lz4 ? 5 : 3;
}

static uint64_t take_little_endian(struct byte_reader *reader, size_t length) {
    uint64_t value = 0;
    bytes_copy_to((uint8_t *)&value, byte_reader_take(reader, length));
    return le64toh(value);
}

static uint8_t *store_little_endian(uint8_t *target, uint64_t value, size_t length) {
    value = htole64(value);
    return mempcpy(target, &value, length);
}

/* The protocol's own polynomial, which no library has. */
static uint32_t header_checksum(uint64_t fields, size_t length) {
    uint32_t crc = CRC24_START;
    for (; length > 0; length--, fields >>= 8) {
        crc ^= (uint32_t)(fields & 0xFF) << 16;
        for (int bit = 0; bit < 8; bit++) {
            crc = (crc << 1) ^ ((crc & 0x800000) ? CRC24_POLYNOMIAL : 0);
        }
    }
    return crc;
}

static uint32_t payload_checksum(struct bytes payload) {
    static const uint8_t primer[] = {0xFA, 0x2D, 0x55, 0xCA};
    return (uint32_t)crc32_z(crc32_z(0, primer, sizeof(primer)), payload.data, payload.length);
}

enum segment_outcome segment_decode(struct bytes source, bool is_lz4, uint8_t *scratch,
                                    struct segment *segment) {
    struct byte_reader reader = byte_reader_of(source);
    uint64_t fields = take_little_endian(&reader, field_bytes(is_lz4));
    uint64_t header_crc = take_little_endian(&reader, CRC24_BYTES);
    segment->wire_bytes = field_bytes(is_lz4) + CRC24_BYTES + CRC32_BYTES;
    if (reader.failed) {
        return SEGMENT_PARTIAL;
    }
    if (header_crc != header_checksum(fields, field_bytes(is_lz4))) {
        return SEGMENT_DAMAGED;
    }

    size_t length = fields & SEGMENT_MAX_PAYLOAD_BYTES;
    segment->wire_bytes += length;
    segment->payload = byte_reader_take(&reader, length);
    uint64_t payload_crc = take_little_endian(&reader, CRC32_BYTES);
    if (reader.failed) {
        return SEGMENT_PARTIAL;
    }
    if (payload_crc != payload_checksum(segment->payload)) {
        return SEGMENT_DAMAGED;
    }

    int original_bytes = is_lz4 ? (int)((fields >> LENGTH_BITS) & SEGMENT_MAX_PAYLOAD_BYTES) : 0;
    if (original_bytes > 0) {
        if (LZ4_decompress_safe((const char *)segment->payload.data, (char *)scratch, (int)length,
                                original_bytes) != original_bytes) {
            return SEGMENT_DAMAGED;
        }
        segment->payload = (struct bytes){scratch, (size_t)original_bytes};
    }
    return SEGMENT_WHOLE;
}

static void append_segment(struct buffer *out, bool is_lz4, struct bytes payload,
                           bool is_self_contained) {
    size_t header_bytes = field_bytes(is_lz4) + CRC24_BYTES;
    uint8_t *header = buffer_reserve(out, header_bytes + payload.length + CRC32_BYTES);
    if (header == NULL) {
        return;
    }

    uint8_t *body = header + header_bytes;
    int compressed_bytes = 0;
    if (is_lz4 && payload.length >= SHORTEST_COMPRESSED_BYTES) {
        compressed_bytes = LZ4_compress_default((const char *)payload.data, (char *)body,
                                                (int)payload.length, (int)payload.length - 1);
    }

    size_t length = payload.length;
    uint64_t fields = (uint64_t)is_self_contained << (is_lz4 ? 2 * LENGTH_BITS : LENGTH_BITS);
    if (compressed_bytes > 0) {
        length = (size_t)compressed_bytes;
        fields |= (uint64_t)payload.length << LENGTH_BITS;
    } else {
        bytes_copy_to(body, payload);
    }
    fields |= length;

    uint8_t *header_crc = store_little_endian(header, fields, field_bytes(is_lz4));
    store_little_endian(header_crc, header_checksum(fields, field_bytes(is_lz4)), CRC24_BYTES);
    store_little_endian(body + length, payload_checksum((struct bytes){body, length}), CRC32_BYTES);
    out->length += header_bytes + length + CRC32_BYTES;
}

static size_t frame_bytes_at(const uint8_t *frame) {
    return FRAME_HEADER_BYTES + (size_t)frame_header_load(frame).body_bytes;
}

/* The length of the leading frames that fit one segment. 0 if not even the first does. */
static size_t fitting_bytes(const struct byte_reader *frames) {
    if (frames->remaining_bytes <= SEGMENT_MAX_PAYLOAD_BYTES) {
        return frames->remaining_bytes;
    }

    size_t length = 0;
    while (length + frame_bytes_at(frames->next + length) <= SEGMENT_MAX_PAYLOAD_BYTES) {
        length += frame_bytes_at(frames->next + length);
    }
    return length;
}

void segment_append_frames(struct buffer *out, bool is_lz4, struct bytes frames) {
    struct byte_reader reader = byte_reader_of(frames);
    while (reader.remaining_bytes > 0) {
        size_t length = fitting_bytes(&reader);
        if (length > 0) {
            append_segment(out, is_lz4, byte_reader_take(&reader, length), true);
            continue;
        }

        for (size_t left = frame_bytes_at(reader.next); left > 0; left -= length) {
            length = left < SEGMENT_MAX_PAYLOAD_BYTES ? left : SEGMENT_MAX_PAYLOAD_BYTES;
            append_segment(out, is_lz4, byte_reader_take(&reader, length), false);
        }
    }
}
