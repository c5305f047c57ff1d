#include "tools/backup/archive.h"

#include "tools/backup/archive_frame.h"
#include "tools/common/moment.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    FILE_BYTES = 8 * 1024 * 1024, /* A reader holds one whole, and rclone sends the last again. */
    KEPT_BUFFER_BYTES = 16 * 1024 * 1024,
};

/* The files */

struct file_path archive_folder(uint64_t number) {
    return tree_path(ARCHIVE_FOLDER "/%010" PRIu64, number);
}

static struct file_path path_of(struct archive archive, uint64_t file_number) {
    struct file_path folder = archive_folder(archive.number);
    return file_family_path(&(struct file_family){folder.text, ".log"}, file_number);
}

/* A log has no folder until its first frame, and none in a copy that left it out. */
static enum status list_files(struct archive archive, struct buffer *numbers, struct error *error) {
    struct file_path folder = archive_folder(archive.number);
    enum status status = file_family_list(&(struct file_family){folder.text, ".log"},
                                          archive.tree->filesystem, numbers, error);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

static struct file_path listed_path(struct archive archive, const struct buffer *numbers,
                                    size_t index) {
    return path_of(archive, BUFFER_ITEMS(numbers, const uint64_t)[index]);
}

enum status archive_find_end(struct archive archive, struct archive_end *end_out,
                             struct error *error) {
    struct buffer numbers = {0};
    struct buffer contents = {0};
    *end_out = (struct archive_end){0};
    enum status status = list_files(archive, &numbers, error);
    for (size_t index = BUFFER_COUNT(&numbers, uint64_t);
         index-- > 0 && status == STATUS_OK && !end_out->has_frames;) {
        status = file_read_whole(archive.tree->filesystem,
                                 listed_path(archive, &numbers, index).text, &contents, error);

        struct archive_frame frame;
        for (size_t offset = 0, expected = 0;
             status == STATUS_OK &&
             archive_frame_find(buffer_bytes(&contents), archive.salt, &offset, &frame);
             expected = offset += frame.size_bytes) {
            *end_out = (struct archive_end){frame.end, frame.microseconds, true,
                                            end_out->is_damaged || offset != expected};
        }
    }

    buffer_free(&numbers);
    buffer_free(&contents);
    return status;
}

/* The index of the last file that begins at or before the start, or 0. */
static enum status find_first_needed(struct archive archive, const struct buffer *numbers,
                                     struct history_mark start, size_t *index_out,
                                     struct error *error) {
    struct buffer contents = {0};
    enum status status = STATUS_OK;
    size_t low = 0;
    for (size_t high = BUFFER_COUNT(numbers, uint64_t); high - low > 1 && status == STATUS_OK;) {
        size_t middle = low + (high - low) / 2;
        status = file_read_whole(archive.tree->filesystem,
                                 listed_path(archive, numbers, middle).text, &contents, error);

        size_t offset = 0;
        struct archive_frame frame;
        if (status == STATUS_OK &&
            archive_frame_find(buffer_bytes(&contents), archive.salt, &offset, &frame) &&
            history_has_reached(start, frame.start)) {
            low = middle;
        } else {
            high = middle;
        }
    }

    buffer_free(&contents);
    *index_out = low;
    return status;
}

static enum status list_from(struct archive archive, struct history_mark start,
                             struct buffer *numbers, size_t *first_out, struct error *error) {
    *first_out = 0;
    enum status status = list_files(archive, numbers, error);
    return status == STATUS_OK ? find_first_needed(archive, numbers, start, first_out, error)
                               : status;
}

enum status archive_measure(struct archive archive, struct history_mark start,
                            uint64_t *size_bytes_out, struct error *error) {
    struct buffer numbers = {0};
    size_t first;
    enum status status = list_from(archive, start, &numbers, &first, error);
    *size_bytes_out = 0;
    for (size_t index = first; index < BUFFER_COUNT(&numbers, uint64_t); index++) {
        struct stat facts;
        if (tree_has(archive.tree, listed_path(archive, &numbers, index).text, &facts)) {
            *size_bytes_out += (uint64_t)facts.st_size;
        }
    }
    buffer_free(&numbers);
    return status;
}

enum status archive_trim(struct archive archive, struct history_mark start, struct error *error) {
    struct buffer numbers = {0};
    size_t first;
    enum status status = list_from(archive, start, &numbers, &first, error);
    for (size_t index = 0; index < first && status == STATUS_OK; index++) {
        status = tree_remove(archive.tree, listed_path(archive, &numbers, index).text, error);
    }
    buffer_free(&numbers);
    return status;
}

/* Writing */

void archive_writer_close(struct archive_writer *writer) {
    file_close(writer->file);
    writer->file = NULL;
    buffer_free(&writer->records);
    buffer_free(&writer->frame);
}

struct history_mark archive_writer_mark(const struct archive_writer *writer) {
    return writer->records.length > 0 ? writer->mark : writer->end.mark;
}

/* The log has promised that nothing else happened up to its end, so a record comes after that. */
static void begin_record(struct archive_writer *writer, enum archive_record_kind kind,
                         int64_t microseconds) {
    if (writer->records.length == 0) {
        writer->mark = writer->end.mark;
        writer->microseconds = writer->end.microseconds + 1;
    }
    writer->microseconds = MAX(writer->microseconds, microseconds);
    buffer_append_varint(&writer->records, kind);
    buffer_append_signed(&writer->records, writer->microseconds);
}

void archive_add_writes(struct archive_writer *writer, const struct wal_group *group) {
    begin_record(writer, ARCHIVE_WRITES, group->arrival_microseconds);
    buffer_append_varint(&writer->records, group->position);
    buffer_append_varint(&writer->records, group->end_position);
    buffer_append_sized(&writer->records, group->writes);
    writer->mark.position = group->end_position;
}

void archive_add_change(struct archive_writer *writer, int64_t microseconds, struct bytes change) {
    begin_record(writer, ARCHIVE_CHANGE, microseconds);
    buffer_append_sized(&writer->records, change);
    writer->mark.change_count++;
}

static enum status start_file(struct archive_writer *writer, struct error *error) {
    struct archive archive = writer->archive;
    struct filesystem *filesystem = archive.tree->filesystem;
    struct file_path folder = archive_folder(archive.number);
    struct buffer numbers = {0};
    file_close(writer->file);
    writer->file = NULL;
    writer->file_bytes = 0;

    enum status status = tree_make_folder(archive.tree, ".", ARCHIVE_FOLDER, error);
    if (status == STATUS_OK) {
        status = tree_make_folder(archive.tree, ARCHIVE_FOLDER, folder.text, error);
    }
    if (status == STATUS_OK) {
        status = list_files(archive, &numbers, error);
    }
    if (status == STATUS_OK) {
        size_t count = BUFFER_COUNT(&numbers, uint64_t);
        uint64_t number = count == 0 ? 1 : BUFFER_ITEMS(&numbers, uint64_t)[count - 1] + 1;
        status = filesystem->open(filesystem, path_of(archive, number).text, FILE_CREATE,
                                  &writer->file, error);
    }
    buffer_free(&numbers);
    return status == STATUS_OK ? filesystem->sync_folder(filesystem, folder.text, error) : status;
}

static enum status append_frame(struct archive_writer *writer, struct error *error) {
    struct filesystem *filesystem = writer->archive.tree->filesystem;
    enum status status = writer->file == NULL || writer->file_bytes >= FILE_BYTES
                             ? start_file(writer, error)
                             : STATUS_OK;
    if (status == STATUS_OK) {
        status = filesystem->write(writer->file, writer->file_bytes, buffer_bytes(&writer->frame),
                                   error);
    }
    if (status == STATUS_OK) {
        status = filesystem->sync(writer->file, error);
    }

    /* On a full disk, each attempt would leave another file without a frame. */
    if (status != STATUS_OK && writer->file != NULL && writer->file_bytes == 0) {
        file_discard(filesystem, writer->file->path);
    }
    return status;
}

enum status archive_commit(struct archive_writer *writer, uint64_t epoch_id,
                           int64_t complete_microseconds, struct error *error) {
    int64_t microseconds =
        writer->records.length > 0 ? writer->microseconds : writer->end.microseconds;
    struct archive_frame frame = {writer->end.mark, archive_writer_mark(writer),
                                  .microseconds = MAX(microseconds, complete_microseconds)};
    frame.end.epoch_id = epoch_id;

    bool has_memory =
        !writer->records.failed && archive_frame_encode(&frame, buffer_bytes(&writer->records),
                                                        writer->archive.salt, &writer->frame);
    enum status status = has_memory ? append_frame(writer, error) : error_no_memory(error);
    if (status != STATUS_OK) {
        archive_writer_close(writer);
        return status;
    }

    writer->end = (struct archive_end){frame.end, frame.microseconds, .has_frames = true};
    writer->file_bytes += writer->frame.length;
    writer->written_bytes += writer->frame.length;
    buffer_shrink(&writer->records, KEPT_BUFFER_BYTES);
    buffer_shrink(&writer->frame, KEPT_BUFFER_BYTES);
    return STATUS_OK;
}

/* Reading */

enum status archive_reader_open(struct archive_reader *reader, struct archive archive,
                                struct history_mark start, struct error *error) {
    reader->archive = archive;
    reader->start = reader->mark = start;
    return list_from(archive, start, &reader->file_numbers, &reader->next_file, error);
}

void archive_reader_close(struct archive_reader *reader) {
    buffer_free(&reader->file_numbers);
    buffer_free(&reader->contents);
    buffer_free(&reader->records);
}

static bool are_marks_equal(struct history_mark left, struct history_mark right) {
    return history_has_reached(left, right) && history_has_reached(right, left);
}

static enum status refuse_loss(const struct archive_reader *reader, struct error *error) {
    if (!reader->end.has_frames) {
        return error_set(error, STATUS_CORRUPT,
                         "the log is damaged or incomplete before byte %zu of %s", reader->offset,
                         reader->path.text);
    }
    return error_set(error, STATUS_CORRUPT,
                     "the log is damaged or incomplete before byte %zu of %s, and is sound only up "
                     "to %s",
                     reader->offset, reader->path.text,
                     moment_format(reader->end.microseconds / 1000).text);
}

static enum status enter_frame(struct archive_reader *reader, const struct archive_frame *frame,
                               struct error *error) {
    if (reader->end.has_frames ? !are_marks_equal(reader->end.mark, frame->start)
                               : !history_has_reached(reader->start, frame->start)) {
        return refuse_loss(reader, error);
    }

    enum status status = archive_frame_unpack(frame, &reader->records, error);
    if (status != STATUS_OK) {
        return error_wrap(error, status, "%s", reader->path.text);
    }

    reader->rest = byte_reader_of(buffer_bytes(&reader->records));
    reader->mark = frame->start;
    reader->end = (struct archive_end){frame->end, frame->microseconds, .has_frames = true};
    reader->is_in_frame = true;
    reader->offset += frame->size_bytes;
    return STATUS_OK;
}

/* Leaves `is_in_frame` false at the end of the log. */
static enum status next_frame(struct archive_reader *reader, struct error *error) {
    for (;;) {
        struct archive_frame frame;
        size_t expected = reader->offset;
        if (archive_frame_find(buffer_bytes(&reader->contents), reader->archive.salt,
                               &reader->offset, &frame)) {
            reader->blemished_path =
                reader->offset == expected ? reader->blemished_path : reader->path;
            return enter_frame(reader, &frame, error);
        }
        if (reader->next_file == BUFFER_COUNT(&reader->file_numbers, uint64_t)) {
            return STATUS_OK;
        }

        reader->path = listed_path(reader->archive, &reader->file_numbers, reader->next_file++);
        reader->offset = 0;
        enum status status = file_read_whole(reader->archive.tree->filesystem, reader->path.text,
                                             &reader->contents, error);
        if (status != STATUS_OK) {
            return status;
        }
    }
}

/* Returns whether the base has it already. */
static bool take_record(struct archive_reader *reader, struct archive_record *record) {
    struct byte_reader *rest = &reader->rest;
    bool is_change = byte_reader_take_varint(rest) == ARCHIVE_CHANGE;
    *record = (struct archive_record){is_change ? ARCHIVE_CHANGE : ARCHIVE_WRITES,
                                      .microseconds = byte_reader_take_signed(rest)};
    if (is_change) {
        record->change = byte_reader_take_sized(rest);
        reader->mark.change_count++;
    } else {
        record->group.arrival_microseconds = record->microseconds;
        record->group.position = byte_reader_take_varint(rest);
        record->group.end_position = reader->mark.position = byte_reader_take_varint(rest);
        record->group.writes = byte_reader_take_sized(rest);
    }

    record->mark = reader->mark;
    return is_change ? reader->mark.change_count <= reader->start.change_count
                     : reader->mark.position <= reader->start.position;
}

enum status archive_read(struct archive_reader *reader, struct archive_record *record_out,
                         struct error *error) {
    enum status status = reader->is_in_frame ? STATUS_OK : next_frame(reader, error);
    if (status != STATUS_OK) {
        return status;
    }

    while (reader->is_in_frame && reader->rest.remaining_bytes > 0) {
        bool is_in_base = take_record(reader, record_out);
        if (reader->rest.failed) {
            return error_set(error, STATUS_CORRUPT, "%s: a record is malformed", reader->path.text);
        }
        if (!is_in_base) {
            return STATUS_OK;
        }
    }

    *record_out = (struct archive_record){reader->is_in_frame ? ARCHIVE_TIME : ARCHIVE_END,
                                          reader->end.microseconds, .mark = reader->mark};
    reader->is_in_frame = false;
    return STATUS_OK;
}
