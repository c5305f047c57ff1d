#include "wal/group.h"

#include <lz4.h>
#include <sys/param.h>
#include <xxhash.h>

#define GROUP_MAGIC "SDBL"

enum {
    CHECKSUM_OFFSET = 8,
    POSITION_OFFSET = 16,
    SYNCED_OFFSET = 24,
    ARRIVAL_OFFSET = 32,
    STORED_OFFSET = 40,
    PLAIN_OFFSET = 44,
    /* The loop thread compresses, and the log is short-lived: speed counts for more than size. */
    LZ4_ACCELERATION = 8,
};

const struct file_family wal_files = {"wal", ".log"};

static size_t padded_bytes(size_t stored_bytes) {
    return roundup(GROUP_HEADER_BYTES + stored_bytes, (size_t)FILE_PAGE_BYTES);
}

static uint64_t checksum(const uint8_t *group, size_t size_bytes, uint64_t salt) {
    return XXH3_64bits_withSeed(group + POSITION_OFFSET, size_bytes - POSITION_OFFSET, salt);
}

size_t group_room_bytes(size_t writes_bytes) {
    return padded_bytes((size_t)LZ4_compressBound((int)writes_bytes));
}

static size_t store_writes(struct bytes writes, uint8_t *target) {
    if (padded_bytes(writes.length) > FILE_PAGE_BYTES) {
        int length = (int)writes.length;
        int stored = LZ4_compress_fast((const char *)writes.data, (char *)target, length,
                                       LZ4_compressBound(length), LZ4_ACCELERATION);
        if (stored > 0 && stored < length) {
            return (size_t)stored;
        }
    }

    bytes_copy_to(target, writes);
    return writes.length;
}

void group_encode(struct wal_group *group, uint64_t salt, uint8_t *target) {
    size_t stored_bytes = store_writes(group->writes, target + GROUP_HEADER_BYTES);
    size_t size_bytes = padded_bytes(stored_bytes);
    memset(target + GROUP_HEADER_BYTES + stored_bytes, 0,
           size_bytes - GROUP_HEADER_BYTES - stored_bytes);

    file_signature_store(target, GROUP_MAGIC);
    store_u64(target + POSITION_OFFSET, group->position);
    store_u64(target + SYNCED_OFFSET, group->synced_position);
    store_u64(target + ARRIVAL_OFFSET, (uint64_t)group->arrival_microseconds);
    store_u32(target + STORED_OFFSET, (uint32_t)stored_bytes);
    store_u32(target + PLAIN_OFFSET, (uint32_t)group->writes.length);
    store_u64(target + CHECKSUM_OFFSET, checksum(target, size_bytes, salt));
    group->end_position = group->position + size_bytes;
}

static bool load_writes(struct bytes stored, size_t plain_bytes, struct buffer *room) {
    buffer_clear(room);
    char *target = buffer_extend(room, plain_bytes);
    if (target == NULL) {
        return false;
    }
    if (stored.length == plain_bytes) {
        bytes_copy_to(room->data, stored);
        return true;
    }
    return LZ4_decompress_safe((const char *)stored.data, target, (int)stored.length,
                               (int)plain_bytes) == (int)plain_bytes;
}

enum status group_check_version(struct bytes segment, struct error *error) {
    struct byte_reader reader = byte_reader_of(segment);
    enum status status = file_signature_check(&reader, GROUP_MAGIC, error);
    return status == STATUS_INVALID ? status : STATUS_OK;
}

size_t group_measure(struct bytes page, uint64_t position) {
    bool is_there =
        page.length >= GROUP_HEADER_BYTES && load_u64(page.data + POSITION_OFFSET) == position;
    return padded_bytes(is_there ? load_u32(page.data + STORED_OFFSET) : 0);
}

enum group_finding group_decode(struct bytes bytes, uint64_t salt, struct wal_group *group,
                                struct buffer *room) {
    struct byte_reader reader = byte_reader_of(bytes);
    const uint8_t *start = reader.next;

    struct error ignored;
    bool is_signed = file_signature_check(&reader, GROUP_MAGIC, &ignored) == STATUS_OK;
    uint64_t expected = byte_reader_take_u64(&reader);
    uint64_t position = byte_reader_take_u64(&reader);
    uint64_t synced_position = byte_reader_take_u64(&reader);
    if (position != group->position) {
        return is_signed && synced_position == group->synced_position ? GROUP_BROKEN : GROUP_ABSENT;
    }

    group->synced_position = synced_position;
    uint64_t arrival = byte_reader_take_u64(&reader);
    bool is_in_seconds = is_signed && load_u32(start + FILE_MAGIC_BYTES) == 1;
    group->arrival_microseconds =
        (int64_t)(arrival * (is_in_seconds ? MICROSECONDS_PER_SECOND : 1));
    size_t stored_bytes = byte_reader_take_u32(&reader);
    size_t plain_bytes = byte_reader_take_u32(&reader);
    size_t size_bytes = padded_bytes(stored_bytes);
    struct bytes body = byte_reader_take(&reader, size_bytes - GROUP_HEADER_BYTES);
    if (!is_signed || reader.failed || plain_bytes > GROUP_MAX_BYTES ||
        expected != checksum(start, size_bytes, salt) ||
        !load_writes((struct bytes){body.data, stored_bytes}, plain_bytes, room)) {
        return GROUP_BROKEN;
    }

    group->end_position = group->position + size_bytes;
    group->writes = buffer_bytes(room);
    return GROUP_VALID;
}

bool group_peek(struct bytes bytes, struct group_header *header_out) {
    if (bytes.length < GROUP_HEADER_BYTES ||
        memcmp(bytes.data, GROUP_MAGIC, FILE_MAGIC_BYTES) != 0) {
        return false;
    }

    size_t stored_bytes = load_u32(bytes.data + STORED_OFFSET);
    uint64_t position = load_u64(bytes.data + POSITION_OFFSET);
    *header_out = (struct group_header){position, load_u64(bytes.data + SYNCED_OFFSET),
                                        position + padded_bytes(stored_bytes),
                                        GROUP_HEADER_BYTES + stored_bytes};
    return stored_bytes <= GROUP_MAX_BYTES;
}

bool group_unpack(struct bytes packed, uint64_t salt, struct wal_group *group,
                  struct buffer *padded, struct buffer *room) {
    struct group_header header;
    if (!group_peek(packed, &header) || header.packed_bytes != packed.length) {
        return false;
    }

    size_t size_bytes = header.end_position - header.position;
    buffer_clear(padded);
    uint8_t *target = buffer_extend(padded, size_bytes);
    if (target == NULL) {
        return false;
    }

    bytes_copy_to(target, packed);
    memset(target + packed.length, 0, size_bytes - packed.length);
    group->position = header.position;
    return group_decode((struct bytes){target, size_bytes}, salt, group, room) == GROUP_VALID;
}
