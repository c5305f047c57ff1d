#include "sstable/frame.h"

#include "base/byte_reader.h"

#include <lz4.h>
#include <xxhash.h>

enum {
    LZ4_ACCELERATION = 4,
    ZSTD_LEVEL = 3,
    /* Packed numbers are read where they lie, unless compressing them saves this part of them. */
    NUMBERS_LEAST_GAIN_DIVISOR = 8,
    /* Above any real section: keeps a forged length from sizing an allocation. */
    SECTION_MAX_BYTES = 1 << 30,
};

void frame_packer_free(struct frame_packer *packer) {
    ZSTD_freeCCtx(packer->zstd);
}

void frame_unpacker_free(struct frame_unpacker *unpacker) {
    ZSTD_freeDCtx(unpacker->zstd);
    unpacker->zstd = NULL;
}

static uint64_t checksum(struct cache_key place, const uint8_t *frame, size_t length) {
    uint64_t seed = place.file_number << 40 ^ place.offset;
    return XXH3_64bits_withSeed(frame + sizeof(uint64_t), length - sizeof(uint64_t), seed);
}

/* Stores the section as it is if it does not shrink enough. Returns the length. */
static size_t store_section(struct frame_packer *packer, struct bytes plain,
                            size_t least_gain_bytes, uint8_t *target) {
    if (packer->compression == FRAME_ZSTD && packer->zstd == NULL) {
        packer->zstd = ZSTD_createCCtx();
    }

    size_t length = 0;
    if (plain.length > 0 && packer->compression == FRAME_LZ4) {
        length = (size_t)LZ4_compress_fast((const char *)plain.data, (char *)target,
                                           (int)plain.length, (int)plain.length, LZ4_ACCELERATION);
    } else if (plain.length > 0 && packer->zstd != NULL) {
        length = ZSTD_compressCCtx(packer->zstd, target, plain.length, plain.data, plain.length,
                                   ZSTD_LEVEL);
    }
    if (length > 0 && length < plain.length - least_gain_bytes) {
        return length;
    }
    bytes_copy_to(target, plain);
    return plain.length;
}

void frame_append(struct frame_packer *packer, struct cache_key place, enum frame_kind kind,
                  const struct bytes sections[SECTION_COUNT], struct buffer *target) {
    /* A section that could not be read back must not be written. */
    size_t room_bytes = FRAME_HEADER_MAX_BYTES;
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        target->failed |= sections[section].length > SECTION_MAX_BYTES;
        room_bytes += sections[section].length;
    }
    uint8_t *frame = target->failed ? NULL : buffer_reserve(target, room_bytes);
    if (frame == NULL) {
        return;
    }

    /* The header's length depends on the sections', so they start past the longest and move up. */
    uint8_t *body = frame + FRAME_HEADER_MAX_BYTES;
    uint8_t *next = frame + sizeof(uint64_t);
    *next++ = (uint8_t)kind;
    *next++ = (uint8_t)packer->compression;
    size_t body_bytes = 0;
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        struct bytes plain = sections[section];
        size_t least_gain_bytes =
            section == SECTION_NUMBERS ? plain.length / NUMBERS_LEAST_GAIN_DIVISOR : 0;
        size_t length = store_section(packer, plain, least_gain_bytes, body + body_bytes);
        next = store_varint(store_varint(next, length), plain.length);
        body_bytes += length;
    }

    memmove(next, body, body_bytes);
    size_t length = (size_t)(next - frame) + body_bytes;
    store_u64(frame, checksum(place, frame, length));
    target->length += length;
}

/* Leaves the reader at the first section. `stored` gets only its lengths. */
static bool take_header(struct byte_reader *reader, struct frame *frame) {
    bool is_blank = byte_reader_take_u64(reader) == 0;
    uint8_t kind = byte_reader_take_u8(reader);
    uint8_t compression = byte_reader_take_u8(reader);
    bool is_sound = !is_blank && kind < FRAME_KIND_COUNT && compression <= FRAME_ZSTD;
    for (size_t section = 0; section < SECTION_COUNT && is_sound; section++) {
        frame->stored[section].length = byte_reader_take_varint(reader);
        frame->lengths[section] = byte_reader_take_varint(reader);
        is_sound = frame->stored[section].length <= frame->lengths[section] &&
                   frame->lengths[section] <= SECTION_MAX_BYTES;
    }
    if (is_sound) {
        frame->kind = kind;
        frame->compression = compression;
    }
    return is_sound && !reader->failed;
}

size_t frame_measure(struct bytes start) {
    struct byte_reader reader = byte_reader_of(start);
    struct frame frame;
    if (!take_header(&reader, &frame)) {
        return 0;
    }
    return start.length - reader.remaining_bytes + frame.stored[SECTION_NUMBERS].length +
           frame.stored[SECTION_TEXT].length;
}

enum status frame_check(struct cache_key place, struct bytes bytes, struct frame *frame_out,
                        struct error *error) {
    if (bytes.length < sizeof(uint64_t) ||
        load_u64(bytes.data) != checksum(place, bytes.data, bytes.length)) {
        return error_set(error, STATUS_CORRUPT, "checksum mismatch");
    }

    struct byte_reader reader = byte_reader_of(bytes);
    bool is_sound = take_header(&reader, frame_out);
    for (size_t section = 0; section < SECTION_COUNT && is_sound; section++) {
        frame_out->stored[section] = byte_reader_take(&reader, frame_out->stored[section].length);
    }
    return is_sound && !reader.failed ? STATUS_OK
                                      : error_set(error, STATUS_CORRUPT, "malformed frame");
}

enum status frame_expand(struct frame_unpacker *unpacker, const struct frame *frame, size_t section,
                         uint8_t *target, struct error *error) {
    struct bytes stored = frame->stored[section];
    size_t length = frame->lengths[section];
    bool needs_zstd = frame->compression == FRAME_ZSTD && stored.length != length;
    if (needs_zstd && unpacker->zstd == NULL) {
        unpacker->zstd = ZSTD_createDCtx();
    }
    if (needs_zstd && unpacker->zstd == NULL) {
        return error_no_memory(error);
    }

    size_t produced = length;
    if (stored.length == length) {
        bytes_copy_to(target, stored);
    } else if (needs_zstd) {
        produced = ZSTD_decompressDCtx(unpacker->zstd, target, length, stored.data, stored.length);
    } else {
        produced = (size_t)LZ4_decompress_safe((const char *)stored.data, (char *)target,
                                               (int)stored.length, (int)length);
    }
    return produced == length ? STATUS_OK : error_set(error, STATUS_CORRUPT, "bad compression");
}

enum status frame_expand_into(struct frame_unpacker *unpacker, const struct frame *frame,
                              size_t section, struct buffer *target, struct error *error) {
    buffer_clear(target);
    uint8_t *room = buffer_extend(target, frame->lengths[section]);
    return room == NULL ? error_no_memory(error)
                        : frame_expand(unpacker, frame, section, room, error);
}
