#include "tools/ocpp/follower.h"

#include "tools/common/text.h"
#include "tools/ocpp/bookmark.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PLACE_FIELDS "{sI sI sI sI sI}"

/* How far the file with that mark was imported. */
struct place {
    struct file_mark mark;
    struct log_position position;
};

/* The file's own name is kept as it is, since it may be a link that rotation points elsewhere. */
static enum status name_bookmark(struct follower *follower, struct error *error) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);

    const char *name = strrchr(follower->path, '/');
    name = name != NULL ? name + 1 : follower->path;
    char folder[PATH_MAX];
    char absolute[PATH_MAX];
    snprintf(folder, sizeof(folder), "%.*s.", (int)(name - follower->path), follower->path);
    if (realpath(folder, absolute) == NULL) {
        return error_from_errno(error, errno, "opening", follower->path);
    }

    const char *parts[] = {"follow ", host, ":", absolute, "/", name};
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        text_append_printable(&follower->bookmark, bytes_of_text(parts[i]));
    }
    buffer_append_u8(&follower->bookmark, 0);
    return follower->bookmark.failed ? error_no_memory(error) : STATUS_OK;
}

static enum status load_place(struct follower *follower, struct place *place, bool *is_known,
                              struct error *error) {
    struct bytes text;
    enum status status =
        bookmark_read(follower->shared->store, (const char *)follower->bookmark.data, &text, error);

    json_int_t numbers[5] = {0};
    json_t *json =
        text.length > 0 ? json_loadb((const char *)text.data, text.length, 0, NULL) : NULL;
    *is_known = json_unpack(json, PLACE_FIELDS, "offset", &numbers[0], "hash", &numbers[1],
                            "modified", &numbers[2], "line", &numbers[3], "time", &numbers[4]) == 0;
    json_decref(json);
    *place = (struct place){{numbers[0], numbers[1], numbers[2]}, {numbers[3], numbers[4]}};
    return status;
}

static struct place place_of(const struct follower *follower) {
    return (struct place){follower->mark, log_reader_position(follower->file.reader)};
}

enum status follower_save(struct follower *follower, struct error *error) {
    if (follower->is_saved || follower_is_pipe(follower) || follower->file.reader == NULL) {
        return STATUS_OK;
    }

    struct place place = place_of(follower);
    json_t *json = json_pack(
        PLACE_FIELDS, "offset", (json_int_t)place.mark.offset, "hash", (json_int_t)place.mark.hash,
        "modified", (json_int_t)place.mark.modified_nanoseconds, "line",
        (json_int_t)place.position.line, "time", (json_int_t)place.position.previous_time);
    char *text = json_dumps(json, 0);
    enum status status = text == NULL
                             ? error_no_memory(error)
                             : bookmark_write(follower->shared->store,
                                              (const char *)follower->bookmark.data, text, error);
    free(text);
    json_decref(json);
    follower->is_saved = status == STATUS_OK;
    return status;
}

/* Opens the file at the place if that is its own, and otherwise at its start. */
static enum status open_at(struct follow_context *shared, const char *path, struct place place,
                           struct log_file *file, bool *is_resumed, struct error *error) {
    enum status status =
        log_file_open(path, shared->options, place.position, shared->importer, file, error);
    *is_resumed = status == STATUS_OK && file_mark_fits(file->text.descriptor, place.mark);
    if (status != STATUS_OK || *is_resumed) {
        return status;
    }

    log_file_close(file);
    place.position.line = 0;
    return log_file_open(path, shared->options, place.position, shared->importer, file, error);
}

/* A rotated file that cannot be read is no reason to stop following. */
static enum status pass_over(struct follow_context *shared, const char *path, enum status status,
                             const struct error *error) {
    if (status != STATUS_OK && !importer_has_failed(shared->importer)) {
        shared->on_notice(shared->context, path, error->message);
        return STATUS_OK;
    }
    return status;
}

/* All are opened before any is read: storing may wait, and another rotation would rename them. */
static enum status import_rotated(struct follow_context *shared, const struct rotated_file *rotated,
                                  size_t count, struct place place, struct error *error) {
    struct log_file *files = calloc(count + 1, sizeof(*files));
    if (files == NULL) {
        return error_no_memory(error);
    }

    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        bool is_resumed = false;
        status = open_at(shared, rotated[i].path, place, &files[i], &is_resumed, error);
        status = pass_over(shared, rotated[i].path, status, error);
    }
    for (size_t i = 0; i < count; i++) {
        while (status == STATUS_OK && files[i].reader != NULL && !files[i].text.has_ended &&
               !*shared->should_stop) {
            status = log_file_read(&files[i], error);
        }
        status = pass_over(shared, rotated[i].path, status, error);
        log_file_close(&files[i]);
    }
    free(files);
    return status;
}

/*
 * Reads the files that were rotated since the place. `finished` is an open one that needs no more
 * reading, or -1. After a stop meanwhile the live file is closed, so that the old position stands.
 */
static enum status catch_up(struct follower *follower, struct place place, int finished,
                            struct error *error) {
    struct follow_context *shared = follower->shared;
    struct buffer files = {0};
    enum status status =
        rotation_list(follower->path, place.mark, finished, &shared->names, &files, error);
    if (status == STATUS_OK) {
        status = import_rotated(shared, BUFFER_ITEMS(&files, struct rotated_file),
                                BUFFER_COUNT(&files, struct rotated_file), place, error);
    }
    follower->has_caught_up = files.length > 0;
    if (files.length > 0 && *shared->should_stop) {
        log_file_close(&follower->file);
    }
    buffer_free(&files);
    return status;
}

/* It comes before the catching up, so that a rotation during that is noticed afterwards. */
static enum status open_live(struct follower *follower, struct place place, struct error *error) {
    bool is_resumed = false;
    log_file_close(&follower->file);
    enum status status =
        open_at(follower->shared, follower->path, place, &follower->file, &is_resumed, error);
    if (status != STATUS_OK) {
        return status;
    }

    follower->file.text.is_growing = true;
    follower->mark = place.mark;
    if (!is_resumed || place.mark.offset == 0) {
        file_mark_set(follower->file.text.descriptor, 0, &follower->mark);
    }
    follower->is_saved = false;
    return STATUS_OK;
}

enum status follower_open(struct follow_context *shared, const char *path,
                          struct follower *follower, struct error *error) {
    *follower = (struct follower){.shared = shared, .path = path};
    struct place place = {0};
    struct stat details;
    if (strcmp(path, "-") == 0 || stat(path, &details) != 0 || !S_ISREG(details.st_mode)) {
        return log_file_open(path, shared->options, place.position, shared->importer,
                             &follower->file, error);
    }

    bool is_known = false;
    enum status status = name_bookmark(follower, error);
    if (status == STATUS_OK) {
        status = load_place(follower, &place, &is_known, error);
    }
    if (status == STATUS_OK) {
        status = open_live(follower, place, error);
    }
    return status == STATUS_OK && is_known ? catch_up(follower, place, -1, error) : status;
}

void follower_close(struct follower *follower) {
    log_file_close(&follower->file);
    buffer_free(&follower->bookmark);
}

/*
 * A file that was renamed has been read to its end. Of one that was copied and emptied, the rest is
 * in the copy. Either may have happened several times while the database was away.
 */
static enum status rotate(struct follower *follower, bool is_renamed, struct error *error) {
    struct log_file *file = &follower->file;
    enum status status = STATUS_OK;
    file->text.is_growing = false;
    while (is_renamed && status == STATUS_OK && !file->text.has_ended) {
        status = log_file_read(file, error);
    }

    struct place place = place_of(follower);
    struct place start = {.position.previous_time = place.position.previous_time};
    int finished = is_renamed ? dup(file->text.descriptor) : -1;
    if (status == STATUS_OK) {
        status = open_live(follower, start, error);
    }
    if (status == STATUS_OK) {
        status = catch_up(follower, place, finished, error);
    }
    if (finished >= 0) {
        close(finished);
    }
    return status;
}

/* A file of which nothing was read yet may have been filled and emptied again, unseen. */
static bool may_have_been_emptied(const struct follower *follower) {
    int descriptor = follower->file.text.descriptor;
    struct file_mark start;
    if (follower->mark.offset > 0) {
        return !file_mark_fits(descriptor, follower->mark);
    }
    return file_mark_set(descriptor, 0, &start) &&
           start.modified_nanoseconds != follower->mark.modified_nanoseconds;
}

/* A log may well start with other lines, so this is only worth a word, once all is read. */
static void warn_of_format(struct follower *follower) {
    struct error cause;
    if (!follower->has_warned &&
        log_reader_check_format(follower->file.reader, &cause) != STATUS_OK) {
        follower->has_warned = true;
        error_prefix(&cause, "so far");
        follower->shared->on_notice(follower->shared->context, follower->file.name, cause.message);
    }
}

static enum status read_file(struct follower *follower, bool *has_read, struct error *error) {
    struct text_file *text = &follower->file.text;
    if (may_have_been_emptied(follower)) {
        *has_read = true;
        enum status status = rotate(follower, false, error);
        if (status != STATUS_OK || follower->file.reader == NULL || follower->has_caught_up) {
            return status;
        }
    }

    /* The mark is set before the piece is stored, which may take as long as an outage. */
    uint64_t before = text->read_bytes;
    struct bytes piece;
    enum status status = text_file_read(text, &piece, error);
    if (text->read_bytes > follower->mark.offset) {
        file_mark_set(text->descriptor, text->read_bytes, &follower->mark);
        follower->is_saved = false;
    }
    if (status != STATUS_OK || text->read_bytes > before || piece.length > 0) {
        *has_read = true;
        return status == STATUS_OK ? log_reader_feed(follower->file.reader, piece, false, error)
                                   : status;
    }

    warn_of_format(follower);
    if (!rotation_has_successor(text->descriptor, follower->path)) {
        return STATUS_OK;
    }
    *has_read = true;
    return rotate(follower, true, error);
}

enum status follower_read(struct follower *follower, int milliseconds, bool *has_read,
                          struct error *error) {
    struct log_file *file = &follower->file;
    enum status status = STATUS_OK;
    if (file->reader == NULL || follower_has_ended(follower)) {
        return STATUS_OK;
    }

    if (!follower_is_pipe(follower)) {
        status = read_file(follower, has_read, error);
    } else if (text_file_is_ready(&file->text, milliseconds)) {
        *has_read = true;
        status = log_file_read(file, error);
        if (status == STATUS_OK && file->text.has_ended) {
            status = log_reader_check_frames(file->reader, error);
        }
    } else {
        warn_of_format(follower);
    }
    return status == STATUS_OK ? status : error_wrap(error, status, "%s", file->name);
}
