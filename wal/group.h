/*
 * A group: all the writes that share one sync. Each starts at the next sector of its segment.
 *
 *   0        4         8          16         24       32        40       44      48
 *   +--------+---------+----------+----------+--------+---------+--------+-------+-- .. --+-----+
 *   | "SDBL" | version | checksum | position | synced | arrival | stored | plain | writes | pad |
 *   +--------+---------+----------+----------+--------+---------+--------+-------+-- .. --+-----+
 *
 * `arrival` is in microseconds since 1970, and in format 1 in seconds.
 * `position` is the group's own, so the leftovers in a reused segment are not valid. `synced` is
 * where the group before it ended: a valid group proves that everything up to there was durable,
 * which tells damage from a torn tail. The writes are LZ4-compressed unless their two lengths are
 * equal. Zeros pad the group to whole pages. On a disk with larger sectors more zeros follow, which
 * are no part of it, so the format is the same on every disk. The checksum is XXH3 of all that
 * follows it, seeded with the data folder's salt, which keeps bytes that a client chose from
 * passing as a group.
 */
#ifndef WAL_GROUP_H
#define WAL_GROUP_H

#include "base/clock.h"
#include "base/files.h"

extern const struct file_family wal_files;

/* A log position is a segment's number and an offset into it, and sorts as an integer. */
static inline uint64_t wal_position(uint64_t segment_number, uint64_t offset) {
    return segment_number << 32 | offset;
}

static inline uint64_t wal_position_segment(uint64_t position) {
    return position >> 32;
}

static inline uint64_t wal_position_offset(uint64_t position) {
    return position & UINT32_MAX;
}

enum {
    GROUP_HEADER_BYTES = 48,
    GROUP_MAX_BYTES = 256 * 1024 * 1024
};

struct wal_group {
    uint64_t position;
    uint64_t synced_position;
    uint64_t end_position;
    int64_t arrival_microseconds;
    struct bytes writes;
};

static inline int64_t group_arrival_seconds(const struct wal_group *group) {
    return group->arrival_microseconds / MICROSECONDS_PER_SECOND;
}

size_t group_room_bytes(size_t writes_bytes);

/* Fills `target`, which has group_room_bytes, and sets the group's end. */
void group_encode(struct wal_group *group, uint64_t salt, uint8_t *target);

enum group_finding {
    GROUP_ABSENT, /* Nothing there claims to be this group. */
    GROUP_BROKEN,
    GROUP_VALID,
};

/* STATUS_INVALID if the segment starts with a group of a later format version. */
enum status group_check_version(struct bytes segment, struct error *error);

/* How many bytes group_decode needs to see, going by the first page at the position. */
size_t group_measure(struct bytes page, uint64_t position);

/*
 * Looks for a group in the bytes from `group->position` on, where one that follows
 * `group->synced_position` is expected. Its writes go to `room`, which fails without memory.
 */
enum group_finding group_decode(struct bytes bytes, uint64_t salt, struct wal_group *group,
                                struct buffer *room);

/* A group travels packed: without its padding. */
struct group_header {
    uint64_t position;
    uint64_t synced_position;
    uint64_t end_position;
    size_t packed_bytes;
};

/* False unless the bytes start with what could be a header. It tests no checksum. */
bool group_peek(struct bytes bytes, struct group_header *header_out);

/* Like group_decode, for exactly one packed group. `padded` is scratch, and can fail too. */
bool group_unpack(struct bytes packed, uint64_t salt, struct wal_group *group,
                  struct buffer *padded, struct buffer *room);

#endif
