/*
 * The input is a mask for the header of the log's first group, and then that group's writes. A
 * true group follows it, so that damage cannot pass for a torn tail. See wal/group.h.
 */
#include "tests/fuzz/forgery.h"
#include "wal/group.h"

#include <assert.h>
#include <xxhash.h>

enum {
    CHECKSUM_OFFSET = 8,
    POSITION_OFFSET = 16,
    HEADER_BYTES = 48,
};

static uint64_t salt;
static size_t segment_index;
static struct wal_group first_group;
static struct buffer last_writes;

static void append_group(struct buffer *segment, struct wal_group *group) {
    group_encode(group, salt, buffer_reserve(segment, group_room_bytes(group->writes.length)));
    segment->length += group->end_position - group->position;
}

/* The mask goes on after the checksum is made right, too, so that it can also make it wrong. */
static void apply_mask(struct buffer *group, struct bytes mask) {
    for (size_t i = POSITION_OFFSET; i < mask.length; i++) {
        group->data[i] ^= mask.data[i];
    }
    store_u64(
        group->data + CHECKSUM_OFFSET,
        XXH3_64bits_withSeed(group->data + POSITION_OFFSET, group->length - POSITION_OFFSET, salt));
    for (size_t i = 0; i < mask.length && i < POSITION_OFFSET; i++) {
        group->data[i] ^= mask.data[i];
    }
}

static bool try_log(struct bytes input) {
    struct database *database = forgery_begin();
    struct buffer *segment = simulated_disk_file(database->simulation.disk, "wal/", segment_index);
    buffer_clear(segment);

    struct byte_reader reader = byte_reader_of(input);
    struct bytes mask = byte_reader_take(&reader, HEADER_BYTES);
    struct wal_group group = first_group;
    group.writes = byte_reader_take(&reader, reader.remaining_bytes);
    append_group(segment, &group);
    apply_mask(segment, mask);

    group.position = group.synced_position = group.end_position;
    group.writes = buffer_bytes(&last_writes);
    append_group(segment, &group);
    return forgery_try(database);
}

/* The segment in use is the one whose first group has the highest position. */
static struct bytes find_last_segment(void) {
    struct bytes last = {0};
    const struct buffer *file;
    for (size_t i = 0; (file = simulated_disk_file(forgery_true_disk(), "wal/", i)) != NULL; i++) {
        if (file->length >= HEADER_BYTES &&
            load_u64(file->data + POSITION_OFFSET) > first_group.position) {
            first_group.position = load_u64(file->data + POSITION_OFFSET);
            segment_index = i;
            last = buffer_bytes(file);
        }
    }
    return last;
}

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    (void)count;
    const struct buffer *manifest = simulated_disk_file(forgery_true_disk(), "manifest", 0);
    salt = load_u64(manifest->data + FILE_SIGNATURE_BYTES);
    struct bytes segment = find_last_segment();
    assert(group_decode(segment, salt, &first_group, &last_writes) == GROUP_VALID);

    struct buffer input = {0};
    struct buffer writes = {0};
    memset(buffer_extend(&input, HEADER_BYTES), 0, HEADER_BYTES);
    for (struct wal_group group = first_group;
         group_decode(segment, salt, &group, &writes) == GROUP_VALID;
         group.position = group.end_position) {
        buffer_append_bytes(&input, group.writes);
        forgery_add_seed(*arguments, buffer_bytes(&input));
    }

    assert(try_log(buffer_bytes(&input)));
    assert(!try_log((struct bytes){input.data, input.length - 1}));
    buffer_free(&input);
    buffer_free(&writes);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    try_log((struct bytes){data, length});
    return 0;
}
