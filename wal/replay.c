#include "wal/replay.h"

#include "base/log.h"

#include <inttypes.h>

struct scratch {
    struct buffer segment;
    struct buffer writes;
    uint64_t torn_position; /* Of a broken group with nothing valid after it so far, or 0. */
};

static enum status report_damage(uint64_t position, struct error *error) {
    return error_set(error, STATUS_CORRUPT,
                     "the commit log is damaged or incomplete at byte %" PRIu64 " of %s, and later "
                     "writes depend on it; restore the data folder from a copy, or keep a copy and "
                     "cut the log there to give up the writes from that point on",
                     wal_position_offset(position),
                     file_family_path(&wal_files, wal_position_segment(position)).text);
}

/* What survived a killed process may still be only in the page cache. */
static enum status sync_segment(struct filesystem *filesystem, const char *path,
                                struct error *error) {
    struct file *file;
    enum status status = filesystem->open(filesystem, path, FILE_READ, &file, error);
    if (status == STATUS_OK) {
        status = filesystem->sync(file, error);
        file_close(file);
    }
    return status;
}

/* Looks at every page to the end, since a valid group past a broken one proves damage. */
static enum status replay_groups(struct wal_replay *replay, struct wal_segment *segment,
                                 uint64_t offset, struct scratch *scratch, struct error *error) {
    uint64_t expected_position = wal_position(segment->number, offset);
    while (offset < scratch->segment.length && offset <= UINT32_MAX) {
        struct wal_group group = {.position = wal_position(segment->number, offset)};
        enum group_finding finding =
            group_decode(buffer_bytes(&scratch->segment), replay->salt, &group, &scratch->writes);
        if (scratch->writes.failed) {
            return error_no_memory(error);
        }
        if (finding != GROUP_VALID) {
            if (finding == GROUP_BROKEN) {
                scratch->torn_position = group.position;
            }
            offset += FILE_PAGE_BYTES;
            continue;
        }

        if (group.synced_position != replay->position) {
            return report_damage(offset > 0 ? expected_position : replay->position, error);
        }
        enum status status = replay->apply(replay->context, &group, error);
        if (status != STATUS_OK) {
            return status;
        }

        scratch->torn_position = 0;
        replay->position = expected_position = group.end_position;
        segment->end_offset = offset = wal_position_offset(group.end_position);
    }
    return STATUS_OK;
}

static enum status replay_segment(struct wal_replay *replay, struct wal_segment *segment,
                                  struct scratch *scratch, struct error *error) {
    struct file_path path = file_family_path(&wal_files, segment->number);
    enum status status = sync_segment(replay->filesystem, path.text, error);
    if (status == STATUS_OK) {
        status = file_read_whole(replay->filesystem, path.text, &scratch->segment, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    bool resumes = segment->number == wal_position_segment(replay->position);
    return replay_groups(replay, segment, resumes ? wal_position_offset(replay->position) : 0,
                         scratch, error);
}

enum status wal_replay(struct wal_replay *replay, struct error *error) {
    struct buffer numbers = {0};
    struct scratch scratch = {0};
    enum status status = file_family_list(&wal_files, replay->filesystem, &numbers, error);

    for (size_t index = 0; index < BUFFER_COUNT(&numbers, uint64_t) && status == STATUS_OK;
         index++) {
        struct wal_segment segment = {BUFFER_ITEMS(&numbers, uint64_t)[index], 0};
        if (segment.number >= INT32_MAX) {
            continue;
        }
        if (segment.number >= wal_position_segment(replay->position)) {
            status = replay_segment(replay, &segment, &scratch, error);
        }
        buffer_append(&replay->segments, &segment, sizeof(segment));
    }

    if (status == STATUS_OK && scratch.torn_position != 0) {
        log_warning("left out an unfinished group of writes at byte %" PRIu64 " of %s",
                    wal_position_offset(scratch.torn_position),
                    file_family_path(&wal_files, wal_position_segment(scratch.torn_position)).text);
    }
    buffer_free(&numbers);
    buffer_free(&scratch.segment);
    buffer_free(&scratch.writes);
    return replay->segments.failed ? error_no_memory(error) : status;
}
