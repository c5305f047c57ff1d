#include "compaction/eraser.h"

void eraser_free(struct eraser *eraser) {
    source_reader_free(&eraser->reader);
    buffer_free(&eraser->first_key);
}

static enum status forgive(struct eraser *eraser, enum status status) {
    eraser->has_given_up = status == STATUS_CORRUPT || status == STATUS_IO_ERROR;
    return eraser->has_given_up ? STATUS_OK : status;
}

enum status eraser_begin_partition(struct eraser *eraser, struct partition_key key,
                                   struct error *error) {
    if (eraser->has_given_up) {
        return STATUS_OK;
    }

    struct row_buffer *head;
    eraser->is_slice_open = false;
    enum status status = source_reader_find_partition(&eraser->reader, key, false, error);
    return forgive(eraser, status == STATUS_OK
                               ? source_reader_next_row(&eraser->reader, &head, error)
                               : status);
}

/* From the first row that is asked about, so that the files before it stay closed. */
static enum status open_slice(struct eraser *eraser, struct bytes key, struct error *error) {
    eraser->is_slice_open = true;
    buffer_assign(&eraser->first_key, key);
    struct slice slice = {buffer_bytes(&eraser->first_key), SLICE_ALL.end};
    return eraser->first_key.failed
               ? error_no_memory(error)
               : source_reader_open_slice(&eraser->reader, slice, false, error);
}

/* Goes through all that stands up to the row, and at it. */
static enum status find_covering(struct eraser *eraser, const struct row *row,
                                 struct error *error) {
    struct source_reader *reader = &eraser->reader;
    enum status status =
        eraser->is_slice_open ? STATUS_OK : open_slice(eraser, row->clustering, error);
    int64_t row_timestamp = TIMESTAMP_NONE;
    while (status == STATUS_OK) {
        status = source_reader_advance(reader, error);
        const struct row *front = merge_cursor_front(&reader->merge);
        int order =
            status != STATUS_OK || front == NULL
                ? 1
                : row_compare_position(front->kind, front->clustering, row->kind, row->clustering);
        if (order > 0) {
            break;
        }

        struct row_buffer *other;
        status = source_reader_next_row(reader, &other, error);
        if (status == STATUS_OK && order == 0) {
            row_timestamp = row_deletion(&other->row, COLUMN_DELETION).timestamp;
        }
    }
    eraser->covering_timestamp =
        MAX(merge_cursor_covering_timestamp(&reader->merge), row_timestamp);
    return status;
}

enum status eraser_apply(struct eraser *eraser, struct row_buffer *row, bool is_new_row,
                         struct error *error) {
    if (eraser->has_given_up || row->row.kind == ROW_BOUNDARY) {
        return STATUS_OK;
    }

    enum status status = STATUS_OK;
    if (row->row.kind == ROW_HEAD) {
        eraser->covering_timestamp = eraser->reader.merge.partition_deletion.timestamp;
    } else if (is_new_row) {
        status = find_covering(eraser, &row->row, error);
    }

    if (status == STATUS_OK) {
        row_remove_hidden(row, &(struct hiding){.covering_timestamp = eraser->covering_timestamp},
                          eraser->reader.sources->settings);
    }
    return forgive(eraser, status);
}
