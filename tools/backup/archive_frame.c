#include "tools/backup/archive_frame.h"

#include "base/files.h"

#include <xxhash.h>
#include <zstd.h>

#define FRAME_MAGIC "SDBA"

enum {
    STORED_OFFSET = 56,
    ZSTD_LEVEL = 1,
};

bool archive_frame_encode(const struct archive_frame *frame, struct bytes records, uint64_t salt,
                          struct buffer *target) {
    uint8_t signature[FILE_SIGNATURE_BYTES];
    file_signature_store(signature, FRAME_MAGIC);
    buffer_clear(target);
    buffer_append(target, signature, sizeof(signature));

    const uint64_t fields[] = {frame->start.position, frame->start.change_count,
                               frame->end.position,   frame->end.change_count,
                               frame->end.epoch_id,   (uint64_t)frame->microseconds};
    for (size_t index = 0; index < ARRAY_LENGTH(fields); index++) {
        buffer_append_u64(target, fields[index]);
    }
    buffer_append_u32(target, 0);
    buffer_append_u32(target, (uint32_t)records.length);

    size_t room_bytes = ZSTD_compressBound(records.length);
    uint8_t *room = buffer_reserve(target, room_bytes);
    if (target->failed) {
        return false;
    }

    size_t stored_bytes = records.length == 0 ? 0
                                              : ZSTD_compress(room, room_bytes, records.data,
                                                              records.length, ZSTD_LEVEL);
    if (ZSTD_isError(stored_bytes)) {
        return false;
    }

    store_u32(target->data + STORED_OFFSET, (uint32_t)stored_bytes);
    target->length += stored_bytes;
    buffer_append_u64(target, XXH3_64bits_withSeed(target->data, target->length, salt));
    return !target->failed;
}

static bool decode(struct bytes bytes, uint64_t salt, struct archive_frame *frame) {
    struct byte_reader reader = byte_reader_of(bytes);
    byte_reader_take(&reader, FILE_SIGNATURE_BYTES);
    frame->start.position = byte_reader_take_u64(&reader);
    frame->start.change_count = byte_reader_take_u64(&reader);
    frame->end.position = byte_reader_take_u64(&reader);
    frame->end.change_count = byte_reader_take_u64(&reader);
    frame->start.epoch_id = frame->end.epoch_id = byte_reader_take_u64(&reader);
    frame->microseconds = (int64_t)byte_reader_take_u64(&reader);

    size_t stored_bytes = byte_reader_take_u32(&reader);
    frame->plain_bytes = byte_reader_take_u32(&reader);
    frame->stored = byte_reader_take(&reader, stored_bytes);
    uint64_t expected = byte_reader_take_u64(&reader);
    frame->size_bytes = bytes.length - reader.remaining_bytes;
    return !reader.failed &&
           expected == XXH3_64bits_withSeed(bytes.data, frame->size_bytes - sizeof(expected), salt);
}

bool archive_frame_find(struct bytes file, uint64_t salt, size_t *offset,
                        struct archive_frame *frame_out) {
    for (; *offset < file.length; ++*offset) {
        const uint8_t *start =
            memmem(file.data + *offset, file.length - *offset, FRAME_MAGIC, FILE_MAGIC_BYTES);
        if (start == NULL) {
            break;
        }

        *offset = (size_t)(start - file.data);
        if (decode((struct bytes){start, file.length - *offset}, salt, frame_out)) {
            return true;
        }
    }
    *offset = file.length;
    return false;
}

enum status archive_frame_unpack(const struct archive_frame *frame, struct buffer *records,
                                 struct error *error) {
    buffer_clear(records);
    uint8_t *room = buffer_extend(records, frame->plain_bytes);
    if (room == NULL) {
        return error_no_memory(error);
    }

    bool is_whole =
        frame->plain_bytes == 0 || ZSTD_decompress(room, frame->plain_bytes, frame->stored.data,
                                                   frame->stored.length) == frame->plain_bytes;
    return is_whole ? STATUS_OK : error_set(error, STATUS_CORRUPT, "a frame is malformed");
}
