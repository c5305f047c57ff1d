#include "wal/replay.h"

#include "base/log.h"

#include <inttypes.h>
#include <sys/param.h>

struct scratch {
    struct buffer segment;
    struct buffer writes;
    uint64_t broken_position; /* Of the first broken group since the last valid one, or 0. */
    int64_t arrival_seconds;  /* Of the last valid one. */
};

/* `group` is valid, but does not follow the last one. */
static enum status report_damage(struct wal_replay *replay, const struct scratch *scratch,
                                 const struct wal_group *group, struct error *error) {
    uint64_t position = scratch->broken_position;
    if (position == 0) {
        uint64_t number = wal_position_segment(group->synced_position);
        position = MAX(wal_position(number, 0), replay->position);
    }
    if (replay->on_damage != NULL) {
        struct wal_damage damage = {position, scratch->arrival_seconds, group->arrival_seconds,
                                    false};
        return replay->on_damage(replay->context, &damage, error);
    }
    return error_set(error, STATUS_CORRUPT,
                     "the commit log is damaged or incomplete at byte %" PRIu64 " of %s, and later "
                     "writes depend on it; " SALVAGE_ADVICE,
                     wal_position_offset(position),
                     file_family_path(&wal_files, wal_position_segment(position)).text);
}

static enum status report_torn_tail(struct wal_replay *replay, const struct scratch *scratch,
                                    struct error *error) {
    uint64_t position = scratch->broken_position;
    if (replay->on_damage != NULL) {
        struct wal_damage damage = {position, scratch->arrival_seconds, 0, true};
        return replay->on_damage(replay->context, &damage, error);
    }
    log_warning("left out an unfinished group of writes at byte %" PRIu64 " of %s",
                wal_position_offset(position),
                file_family_path(&wal_files, wal_position_segment(position)).text);
    return STATUS_OK;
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
    while (offset < scratch->segment.length && offset <= UINT32_MAX) {
        struct wal_group group = {wal_position(segment->number, offset),
                                  .synced_position = replay->position};
        enum group_finding finding =
            group_decode(buffer_bytes(&scratch->segment), replay->salt, &group, &scratch->writes);
        if (scratch->writes.failed) {
            return error_no_memory(error);
        }
        if (finding != GROUP_VALID) {
            if (finding == GROUP_BROKEN && scratch->broken_position == 0) {
                scratch->broken_position = group.position;
            }
            offset += FILE_PAGE_BYTES;
            continue;
        }

        enum status status = group.synced_position == replay->position
                                 ? STATUS_OK
                                 : report_damage(replay, scratch, &group, error);
        if (status == STATUS_OK) {
            status = replay->apply(replay->context, &group, error);
        }
        if (status != STATUS_OK) {
            return status;
        }

        scratch->broken_position = 0;
        scratch->arrival_seconds = group.arrival_seconds;
        replay->position = group.end_position;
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
    uint64_t offset = resumes ? wal_position_offset(replay->position) : 0;

    /* A salvage has read a manifest of this version, so it takes another one here for damage. */
    if (offset == 0 && replay->on_damage == NULL) {
        status = group_check_version(buffer_bytes(&scratch->segment), error);
    }
    return status == STATUS_OK ? replay_groups(replay, segment, offset, scratch, error)
                               : error_wrap(error, status, "reading %s", path.text);
}

enum status wal_replay(struct wal_replay *replay, struct error *error) {
    struct buffer numbers = {0};
    struct scratch scratch = {0};

    /* A segment that is gone now must not come back, with writes that this start never saw. */
    struct filesystem *filesystem = replay->filesystem;
    enum status status = filesystem->sync_folder(filesystem, wal_files.folder, error);
    if (status == STATUS_OK) {
        status = file_family_list(&wal_files, filesystem, &numbers, error);
    } else if (status == STATUS_NOT_FOUND) {
        status = STATUS_OK; /* A backup that was never served has no folder for the log. */
    }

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

    if (status == STATUS_OK && scratch.broken_position != 0) {
        status = report_torn_tail(replay, &scratch, error);
    }
    buffer_free(&numbers);
    buffer_free(&scratch.segment);
    buffer_free(&scratch.writes);
    return replay->segments.failed ? error_no_memory(error) : status;
}
