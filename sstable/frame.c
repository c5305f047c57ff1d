#include "sstable/frame.h"

#include "base/byte_reader.h"

#include <lz4.h>
#include <xxhash.h>

enum {
    LZ4_ACCELERATION = 4,
    ZSTD_LEVEL = 3,
    /* Above any real section: keeps a forged length from sizing an allocation. */
    SECTION_MAX_BYTES = 1 << 30,
};

void frame_packer_free(struct frame_packer *packer) {
    ZSTD_freeCCtx(packer->zstd);
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        buffer_free(&packer->compressed[section]);
    }
}

void frame_unpacker_free(struct frame_unpacker *unpacker) {
    ZSTD_freeDCtx(unpacker->zstd);
    unpacker->zstd = NULL;
}

static uint64_t checksum(struct cache_key place, const uint8_t *frame, size_t length) {
    uint64_t seed = place.file_number << 40 ^ place.offset;
    return XXH3_64bits_withSeed(frame + sizeof(uint64_t), length - sizeof(uint64_t), seed);
}

/* Returns the section itself if it does not shrink, or if there is no memory to shrink it in. */
static struct bytes compress(struct frame_packer *packer, struct bytes plain, struct buffer *room) {
    if (packer->compression == FRAME_ZSTD && packer->zstd == NULL) {
        packer->zstd = ZSTD_createCCtx();
    }
    uint8_t *target = buffer_reserve(room, ZSTD_compressBound(plain.length));
    if (target == NULL || plain.length == 0) {
        return plain;
    }

    size_t length = 0;
    if (packer->compression == FRAME_LZ4) {
        length =
            (size_t)LZ4_compress_fast((const char *)plain.data, (char *)target, (int)plain.length,
                                      (int)room->capacity, LZ4_ACCELERATION);
    } else if (packer->zstd != NULL) {
        length = ZSTD_compressCCtx(packer->zstd, target, room->capacity, plain.data, plain.length,
                                   ZSTD_LEVEL);
    }
    return length > 0 && length < plain.length ? (struct bytes){target, length} : plain;
}

void frame_append(struct frame_packer *packer, struct cache_key place, enum frame_kind kind,
                  const struct bytes sections[SECTION_COUNT], struct buffer *target) {
    size_t start = target->length;
    buffer_append_u64(target, 0);
    buffer_append_u8(target, (uint8_t)kind);
    buffer_append_u8(target, (uint8_t)packer->compression);

    struct bytes stored[SECTION_COUNT];
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        /* A section that could not be read back must not be written. */
        if (sections[section].length > SECTION_MAX_BYTES) {
            target->failed = true;
            return;
        }
        stored[section] = compress(packer, sections[section], &packer->compressed[section]);
        buffer_append_varint(target, stored[section].length);
        buffer_append_varint(target, sections[section].length);
    }
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        buffer_append_bytes(target, stored[section]);
    }

    if (!target->failed) {
        uint8_t *frame = target->data + start;
        store_u64(frame, checksum(place, frame, target->length - start));
    }
}

size_t frame_measure(struct bytes start, enum frame_kind *kind_out) {
    struct byte_reader reader = byte_reader_of(start);
    bool is_blank = byte_reader_take_u64(&reader) == 0;
    uint8_t kind = byte_reader_take_u8(&reader);
    bool is_sound = !is_blank && kind <= FRAME_ROOT && byte_reader_take_u8(&reader) <= FRAME_ZSTD;

    size_t body_bytes = 0;
    for (size_t section = 0; section < SECTION_COUNT && is_sound; section++) {
        size_t stored_length = byte_reader_take_varint(&reader);
        size_t length = byte_reader_take_varint(&reader);
        is_sound = stored_length <= length && length <= SECTION_MAX_BYTES;
        body_bytes += stored_length;
    }
    if (!is_sound || reader.failed) {
        return 0;
    }

    *kind_out = (enum frame_kind)kind;
    return start.length - reader.remaining_bytes + body_bytes;
}

static enum status decompress(struct frame_unpacker *unpacker, uint8_t compression,
                              struct bytes stored, size_t length, struct buffer *section,
                              struct error *error) {
    bool needs_zstd = compression == FRAME_ZSTD && stored.length != length;
    if (needs_zstd && unpacker->zstd == NULL) {
        unpacker->zstd = ZSTD_createDCtx();
    }
    buffer_clear(section);
    uint8_t *target = buffer_extend(section, length);
    if (target == NULL || (needs_zstd && unpacker->zstd == NULL)) {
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

enum status frame_unpack(struct frame_unpacker *unpacker, struct cache_key place,
                         enum frame_kind kind, struct bytes frame,
                         struct buffer *const sections[SECTION_COUNT], struct error *error) {
    struct byte_reader reader = byte_reader_of(frame);
    uint64_t expected = byte_reader_take_u64(&reader);
    if (reader.failed || expected != checksum(place, frame.data, frame.length)) {
        return error_set(error, STATUS_CORRUPT, "checksum mismatch");
    }

    bool is_sound = byte_reader_take_u8(&reader) == kind;
    uint8_t compression = byte_reader_take_u8(&reader);
    size_t stored_lengths[SECTION_COUNT];
    size_t lengths[SECTION_COUNT];
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        stored_lengths[section] = byte_reader_take_varint(&reader);
        lengths[section] = byte_reader_take_varint(&reader);
        is_sound &= lengths[section] <= SECTION_MAX_BYTES;
    }

    enum status status = STATUS_OK;
    for (size_t section = 0; section < SECTION_COUNT && status == STATUS_OK; section++) {
        struct bytes stored = byte_reader_take(&reader, stored_lengths[section]);
        if (reader.failed || !is_sound || compression > FRAME_ZSTD) {
            return error_set(error, STATUS_CORRUPT, "malformed frame");
        }
        status =
            decompress(unpacker, compression, stored, lengths[section], sections[section], error);
    }
    return status;
}
