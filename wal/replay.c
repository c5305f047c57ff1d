#include "wal/replay.h"

#include "base/log.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    WINDOW_BYTES = 1024 * 1024,
    KEPT_BUFFER_BYTES = 4 * WINDOW_BYTES,
};

/* A segment is read a stretch at a time, since large writes can make it several times its size. */
struct window {
    struct file *file;
    uint64_t file_bytes;
    uint64_t offset;
    struct buffer contents;
};

struct scratch {
    struct window window;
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
        struct wal_damage damage = {position, scratch->arrival_seconds,
                                    group_arrival_seconds(group), false};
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

/* Gives at least `length` bytes from the offset, which never falls, or else all that are left. */
static enum status look(struct window *window, uint64_t offset, size_t length,
                        struct bytes *bytes_out, struct error *error) {
    struct buffer *contents = &window->contents;
    if (MIN(offset + length, window->file_bytes) > window->offset + contents->length) {
        length = MIN(MAX(length, (size_t)WINDOW_BYTES), window->file_bytes - offset);
        window->offset = offset;
        buffer_clear(contents);
        uint8_t *room = buffer_extend(contents, length);
        enum status status = room == NULL ? error_no_memory(error)
                                          : window->file->filesystem->read(window->file, offset,
                                                                           room, length, error);
        if (status != STATUS_OK) {
            return status;
        }
    }

    struct byte_reader reader = byte_reader_of(buffer_bytes(contents));
    byte_reader_take(&reader, offset - window->offset);
    *bytes_out = (struct bytes){reader.next, reader.remaining_bytes};
    return STATUS_OK;
}

static enum status find_group(const struct wal_replay *replay, struct scratch *scratch,
                              struct wal_group *group, enum group_finding *finding_out,
                              struct error *error) {
    struct window *window = &scratch->window;
    uint64_t offset = wal_position_offset(group->position);
    struct bytes bytes;
    enum status status = look(window, offset, FILE_PAGE_BYTES, &bytes, error);
    if (status == STATUS_OK) {
        status = look(window, offset, group_measure(bytes, group->position), &bytes, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    buffer_shrink(&scratch->writes, KEPT_BUFFER_BYTES);
    *finding_out = group_decode(bytes, replay->salt, group, &scratch->writes);
    if (window->contents.length > WINDOW_BYTES) {
        buffer_shrink(&window->contents, KEPT_BUFFER_BYTES);
    }
    return scratch->writes.failed ? error_no_memory(error) : STATUS_OK;
}

/* Looks at every page to the end, since a valid group past a broken one proves damage. */
static enum status replay_groups(struct wal_replay *replay, struct wal_segment *segment,
                                 uint64_t offset, struct scratch *scratch, struct error *error) {
    while (offset < scratch->window.file_bytes && offset <= UINT32_MAX) {
        struct wal_group group = {wal_position(segment->number, offset),
                                  .synced_position = replay->position};
        enum group_finding finding;
        enum status status = find_group(replay, scratch, &group, &finding, error);
        if (status != STATUS_OK) {
            return status;
        }
        if (finding != GROUP_VALID) {
            if (finding == GROUP_BROKEN && scratch->broken_position == 0) {
                scratch->broken_position = group.position;
            }
            offset += FILE_PAGE_BYTES;
            continue;
        }

        status = group.synced_position == replay->position
                     ? STATUS_OK
                     : report_damage(replay, scratch, &group, error);
        if (status == STATUS_OK) {
            status = replay->apply(replay->context, &group, error);
        }
        if (status != STATUS_OK) {
            return status;
        }

        scratch->broken_position = 0;
        scratch->arrival_seconds = group_arrival_seconds(&group);
        replay->position = group.end_position;
        segment->end_offset = offset = wal_position_offset(group.end_position);
    }
    return STATUS_OK;
}

static enum status replay_file(struct wal_replay *replay, struct wal_segment *segment,
                               struct scratch *scratch, struct error *error) {
    struct window *window = &scratch->window;
    struct filesystem *filesystem = replay->filesystem;
    window->offset = 0;
    buffer_clear(&window->contents);

    /* What survived a killed process may still be only in the page cache. */
    enum status status = filesystem->sync(window->file, error);
    if (status == STATUS_OK) {
        status = filesystem->size(window->file, &window->file_bytes, error);
    }

    bool resumes = segment->number == wal_position_segment(replay->position);
    uint64_t offset = resumes ? wal_position_offset(replay->position) : 0;

    /* A salvage has read a manifest of this version, so it takes another one here for damage. */
    if (status == STATUS_OK && offset == 0 && replay->on_damage == NULL) {
        struct bytes start;
        status = look(window, 0, FILE_PAGE_BYTES, &start, error);
        if (status == STATUS_OK && group_check_version(start, error) != STATUS_OK) {
            return error_wrap(error, STATUS_INVALID, "reading %s", window->file->path);
        }
    }
    return status == STATUS_OK ? replay_groups(replay, segment, offset, scratch, error) : status;
}

static enum status replay_segment(struct wal_replay *replay, struct wal_segment *segment,
                                  struct scratch *scratch, struct error *error) {
    struct filesystem *filesystem = replay->filesystem;
    struct file_path path = file_family_path(&wal_files, segment->number);
    enum status status =
        filesystem->open(filesystem, path.text, FILE_READ, &scratch->window.file, error);
    if (status == STATUS_OK) {
        status = replay_file(replay, segment, scratch, error);
        file_close(scratch->window.file);
    }
    return status;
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
    buffer_free(&scratch.window.contents);
    buffer_free(&scratch.writes);
    return replay->segments.failed ? error_no_memory(error) : status;
}
