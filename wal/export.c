#include "wal/export.h"

#include <sys/param.h>

enum {
    STRETCH_BYTES = 256 * 1024
};

/* The groups of one segment, of which a stretch is in memory. */
struct segment_view {
    struct file *file;
    uint64_t end_offset;
    uint64_t offset;
    struct buffer contents;
};

static enum status report_gone(struct error *error) {
    return error_set(error, STATUS_NOT_FOUND, "that part of the commit log is gone");
}

static bool is_full(const struct wal_export *export) {
    return export->target.length >= export->most_bytes;
}

/* Gives some bytes from the offset on, and a whole page if the offset starts one. */
static enum status look(struct segment_view *view, uint64_t offset, struct bytes *bytes_out,
                        struct error *error) {
    struct buffer *contents = &view->contents;
    if (offset >= view->end_offset) {
        return report_gone(error);
    }
    if (offset >= view->offset + contents->length) {
        view->offset = offset - offset % FILE_PAGE_BYTES;
        size_t length = MIN(view->end_offset - view->offset, (uint64_t)STRETCH_BYTES);
        buffer_clear(contents);
        uint8_t *room = buffer_extend(contents, length);
        enum status status = room == NULL ? error_no_memory(error)
                                          : view->file->filesystem->read(view->file, view->offset,
                                                                         room, length, error);
        if (status != STATUS_OK) {
            return status == STATUS_CORRUPT ? report_gone(error) : status;
        }
    }

    size_t start = offset - view->offset;
    *bytes_out = (struct bytes){contents->data + start, contents->length - start};
    return STATUS_OK;
}

static enum status export_group(struct wal_export *export, struct segment_view *view,
                                const struct group_header *header, struct error *error) {
    if (header->synced_position != export->position ||
        export->skipped_bytes >= header->packed_bytes) {
        return report_gone(error);
    }

    uint64_t done_bytes = export->skipped_bytes;
    export->skipped_bytes = 0;
    while (done_bytes < header->packed_bytes && !is_full(export)) {
        struct bytes bytes;
        enum status status =
            look(view, wal_position_offset(header->position) + done_bytes, &bytes, error);
        if (status != STATUS_OK) {
            return status;
        }

        bytes.length = MIN(bytes.length, header->packed_bytes - done_bytes);
        buffer_append_bytes(&export->target, bytes);
        if (export->target.failed) {
            return error_no_memory(error);
        }
        done_bytes += bytes.length;
    }

    if (done_bytes == header->packed_bytes) {
        export->position = header->end_position;
    }
    return STATUS_OK;
}

/* On a disk with large sectors, pages of zeros lie between the groups. */
static enum status export_segment(struct wal_export *export, uint64_t end_position,
                                  struct error *error) {
    uint64_t number = wal_position_segment(end_position);
    struct segment_view view = {.end_offset = wal_position_offset(end_position)};
    enum status status =
        export->filesystem->open(export->filesystem, file_family_path(&wal_files, number).text,
                                 FILE_READ, &view.file, error);
    if (status == STATUS_OK) {
        export->free_bytes = MAX(file_free_bytes(view.file), 1);
    }

    uint64_t position = MAX(export->position, wal_position(number, 0));
    while (status == STATUS_OK && export->position != end_position && !is_full(export)) {
        struct bytes bytes;
        struct group_header header;
        status = look(&view, wal_position_offset(position), &bytes, error);
        if (status == STATUS_OK && group_peek(bytes, &header) && header.position == position) {
            status = export_group(export, &view, &header, error);
            position = export->position;
        } else {
            position += FILE_PAGE_BYTES;
        }
    }

    file_close(view.file);
    buffer_free(&view.contents);
    return status;
}

/* Where the log before the segment ends, or 0 if the segment has no group or is gone. */
static enum status read_earlier_end(struct filesystem *filesystem, uint64_t number,
                                    uint64_t *position_out, struct error *error) {
    struct file *file = NULL;
    uint8_t start[GROUP_HEADER_BYTES];
    enum status status = filesystem->open(filesystem, file_family_path(&wal_files, number).text,
                                          FILE_READ, &file, error);
    if (status == STATUS_OK) {
        status = filesystem->read(file, 0, start, sizeof(start), error);
    }
    file_close(file);

    struct group_header header;
    bool has_group = status == STATUS_OK &&
                     group_peek((struct bytes){start, sizeof(start)}, &header) &&
                     header.position == wal_position(number, 0);
    *position_out = has_group ? header.synced_position : 0;
    return status == STATUS_NOT_FOUND || status == STATUS_CORRUPT ? STATUS_OK : status;
}

/* A segment may end in a torn group, so only the next one can tell where its sound groups end. */
enum status wal_export(struct wal_export *export, struct error *error) {
    if (export->position == export->end_position) {
        return STATUS_OK;
    }

    struct buffer numbers = {0};
    enum status status = file_family_list(&wal_files, export->filesystem, &numbers, error);
    for (size_t index = 0;
         status == STATUS_OK && index < BUFFER_COUNT(&numbers, uint64_t) && !is_full(export);
         index++) {
        uint64_t number = BUFFER_ITEMS(&numbers, uint64_t)[index];
        uint64_t earlier_end = 0;
        if (number > wal_position_segment(export->position) &&
            number <= wal_position_segment(export->end_position)) {
            status = read_earlier_end(export->filesystem, number, &earlier_end, error);
        }
        if (status == STATUS_OK && earlier_end > export->position) {
            status = export_segment(export, earlier_end, error);
        }
    }
    buffer_free(&numbers);

    return status == STATUS_OK && !is_full(export)
               ? export_segment(export, export->end_position, error)
               : status;
}
