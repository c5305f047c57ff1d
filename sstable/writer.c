#include "sstable/writer.h"

#include "row/merge.h"
#include "sstable/block_builder.h"
#include "sstable/filter.h"
#include "sstable/layout.h"
#include "sstable/sstable.h"

#include <stdlib.h>

enum {
    OUTPUT_BUFFER_BYTES = 256 * 1024,
    /* Keeps a filter near 20 kB however small the partitions are. */
    FILTER_MAX_TOKENS = 16 * 1024,
    KEPT_BUFFER_BYTES = 4 * OUTPUT_BUFFER_BYTES,

    /* These are of the block size, so that tests with small blocks meet both sides of each. */
    STATISTICS_DIVISOR = 512, /* Fewer rows are not worth statistics. */
    LARGE_PARTITION_DIVISOR =
        64, /* One with as many rows ends its block, which can then be a run. */
};

struct sstable_writer {
    struct sstable_writer_options options;
    struct file *file;
    bool is_finished;
    struct buffer output;
    uint64_t output_offset;

    struct partition_key partition;
    size_t partition_row_count; /* Marks included. */
    struct stamp open_deletion;
    struct position last; /* Of the last row. Its bytes are those of the next two. */
    struct buffer last_partition_key;
    struct buffer last_key;
    struct buffer first_key; /* In the partition, if `has_keys`. */
    bool has_keys;

    struct block_builder rows;
    struct position block_start; /* Its bytes are those of the next two. */
    struct buffer block_partition_key;
    struct buffer block_first_key;
    struct buffer piece; /* Of the last row, held until it is known whether another follows. */

    struct index_builder index;
    struct index_builder root;
    struct buffer tokens;

    struct summary_builder summary;
    struct bounds_builder bounds;
    struct value_encoder encoder;
    struct frame_packer packer;
    struct buffer facts;
    struct row_buffer restated;
};

struct sstable_writer *sstable_writer_create(const struct sstable_writer_options *options) {
    struct sstable_writer *writer = calloc(1, sizeof(*writer));
    uint8_t *signature =
        writer == NULL ? NULL : buffer_extend(&writer->output, FILE_SIGNATURE_BYTES);
    if (signature == NULL) {
        free(writer);
        return NULL;
    }

    file_signature_store(signature, SSTABLE_MAGIC);
    writer->options = *options;
    writer->packer.compression = options->compression;
    writer->encoder.effort = options->compression == FRAME_ZSTD ? EFFORT_THOROUGH : EFFORT_QUICK;
    summary_builder_start(&writer->summary, options->settings->gc_grace_seconds,
                          options->now_seconds);
    return writer;
}

void sstable_writer_destroy(struct sstable_writer *writer) {
    if (writer == NULL) {
        return;
    }
    if (writer->file != NULL && !writer->is_finished) {
        file_discard(writer->options.filesystem, writer->file->path);
    }

    file_close(writer->file);
    struct buffer *buffers[] = {&writer->output,
                                &writer->last_partition_key,
                                &writer->last_key,
                                &writer->first_key,
                                &writer->block_partition_key,
                                &writer->block_first_key,
                                &writer->piece,
                                &writer->tokens,
                                &writer->facts,
                                &writer->restated.cells};
    for (size_t index = 0; index < ARRAY_LENGTH(buffers); index++) {
        buffer_free(buffers[index]);
    }
    block_builder_free(&writer->rows);
    index_builder_free(&writer->index);
    index_builder_free(&writer->root);
    value_encoder_free(&writer->encoder);
    frame_packer_free(&writer->packer);
    free(writer);
}

uint64_t sstable_writer_file_bytes(const struct sstable_writer *writer) {
    return writer->output_offset + writer->output.length;
}

static enum status write_output(struct sstable_writer *writer, struct error *error) {
    struct filesystem *filesystem = writer->options.filesystem;
    enum status status = writer->output.failed ? error_no_memory(error) : STATUS_OK;
    if (status == STATUS_OK && writer->file == NULL) {
        struct file_path path = file_family_path(&sstable_files, writer->options.number);
        status = filesystem->open(filesystem, path.text, FILE_CREATE, &writer->file, error);
    }
    if (status == STATUS_OK) {
        status = filesystem->write(writer->file, writer->output_offset,
                                   buffer_bytes(&writer->output), error);
        writer->output_offset += writer->output.length;
        buffer_shrink(&writer->output, KEPT_BUFFER_BYTES);
    }
    return status;
}

/* Frames. Every step up to write_output notes a lack of memory by failing the output. */

static struct extent append_frame(struct sstable_writer *writer, enum frame_kind kind,
                                  struct bytes numbers, struct bytes text) {
    int64_t *largest_bytes = &writer->summary.summary.largest_block_bytes;
    *largest_bytes = MAX(*largest_bytes, (int64_t)(numbers.length + text.length));

    uint64_t offset = sstable_writer_file_bytes(writer);
    frame_append(&writer->packer, (struct cache_key){writer->options.number, offset}, kind,
                 (struct bytes[]){numbers, text}, &writer->output);
    return (struct extent){offset, sstable_writer_file_bytes(writer) - offset};
}

static struct bytes checked(struct sstable_writer *writer, const struct buffer *buffer) {
    writer->output.failed |= buffer->failed;
    return buffer_bytes(buffer);
}

static struct bytes copy_to(struct sstable_writer *writer, struct buffer *buffer,
                            struct bytes bytes) {
    buffer_assign(buffer, bytes);
    return checked(writer, buffer);
}

static struct extent append_index(struct sstable_writer *writer,
                                  const struct index_builder *index) {
    return append_frame(writer, FRAME_INDEX, (struct bytes){0}, checked(writer, &index->encoded));
}

static void finish_index_block(struct sstable_writer *writer) {
    struct index_entry entry = {index_builder_first(&writer->index),
                                .extent = append_index(writer, &writer->index)};
    struct buffer *filter = &writer->encoder.numbers;
    writer->output.failed |= writer->tokens.failed;
    filter_build(BUFFER_ITEMS(&writer->tokens, const int64_t),
                 BUFFER_COUNT(&writer->tokens, int64_t), filter);
    entry.filter_length =
        append_frame(writer, FRAME_FILTER, checked(writer, filter), (struct bytes){0}).length;

    index_builder_add(&writer->root, &entry);
    index_builder_clear(&writer->index);
    buffer_clear(&writer->tokens);
}

/* The root is one block, so the fuller it gets, the larger its children have to be. */
static bool is_index_block_full(const struct sstable_writer *writer) {
    return (writer->index.encoded.length >= writer->options.block_bytes &&
            writer->index.count > writer->root.count) ||
           BUFFER_COUNT(&writer->tokens, int64_t) >= FILTER_MAX_TOKENS;
}

static void finish_rows_block(struct sstable_writer *writer) {
    struct value_encoder *encoder = &writer->encoder;
    struct block_facts facts;
    writer->summary.summary.row_bytes += (int64_t)writer->rows.size_bytes;
    writer->output.failed |=
        !block_builder_finish(&writer->rows, writer->options.settings, encoder, &facts);
    if (writer->output.failed) {
        return;
    }

    facts.first_key = buffer_bytes(&writer->block_first_key);
    facts.last_key = writer->last.clustering;
    if (facts.row_count >= writer->options.block_bytes / STATISTICS_DIVISOR) {
        facts.flags |= FACT_HAS_STATISTICS;
    }
    buffer_clear(&writer->facts);
    facts_append(&writer->facts, &facts);

    struct extent extent = append_frame(writer, FRAME_ROWS, buffer_bytes(&encoder->numbers),
                                        buffer_bytes(&encoder->text));
    index_builder_add(&writer->index, &(struct index_entry){writer->block_start, extent, 0,
                                                            checked(writer, &writer->facts)});
    buffer_shrink(&encoder->text, KEPT_BUFFER_BYTES);
}

static void append_piece(struct sstable_writer *writer, uint8_t has_more) {
    writer->summary.summary.row_bytes += (int64_t)writer->piece.length;
    append_frame(writer, FRAME_CELLS, (struct bytes){&has_more, 1},
                 checked(writer, &writer->piece));
    buffer_shrink(&writer->piece, KEPT_BUFFER_BYTES);
}

/* Ends the block, or the frames of cells that follow one. */
static void end_block(struct sstable_writer *writer) {
    if (writer->piece.length > 0) {
        append_piece(writer, false);
    } else if (!block_builder_is_empty(&writer->rows)) {
        finish_rows_block(writer);
    }
    if (is_index_block_full(writer)) {
        finish_index_block(writer);
    }
}

/* Rows */

static void end_partition(struct sstable_writer *writer) {
    if (writer->has_keys) {
        /* A deletion that runs to the partition's end has no boundary there. */
        bool is_open = writer->open_deletion.timestamp != TIMESTAMP_NONE;
        bounds_builder_add(&writer->bounds, writer->last.partition.token,
                           (struct key_bounds){buffer_bytes(&writer->first_key),
                                               is_open ? SLICE_ALL.end : writer->last.clustering});
    }
    if (writer->partition_row_count > writer->options.block_bytes / LARGE_PARTITION_DIVISOR) {
        end_block(writer);
    }
    writer->has_keys = false;
    writer->partition_row_count = 0;
}

void sstable_writer_begin_partition(struct sstable_writer *writer, struct partition_key key) {
    end_partition(writer);
    writer->partition = key;
    writer->open_deletion = STAMP_NONE;
}

static void start_block(struct sstable_writer *writer, const struct row *row) {
    struct stamp open = writer->open_deletion;
    bool restates = row->kind == ROW_REGULAR && open.timestamp != TIMESTAMP_NONE;
    writer->block_start = (struct position){
        {0, copy_to(writer, &writer->block_partition_key, writer->partition.bytes)},
        restates ? ROW_BOUNDARY : row->kind,
        copy_to(writer, &writer->block_first_key, row->clustering)};
    if (writer->partition_row_count == 0) {
        writer->block_start.kind = ROW_HEAD;
        writer->block_start.clustering = (struct bytes){0};
    }

    block_builder_add_partition(&writer->rows, writer->partition.bytes);
    if (restates && row_make_boundary(&writer->restated, row->clustering, open, open)) {
        block_builder_add_row(&writer->rows, &writer->restated.row);
    } else {
        writer->output.failed |= restates;
    }
}

static void note_position(struct sstable_writer *writer, const struct row *row) {
    if (writer->partition_row_count++ == 0) {
        buffer_append(&writer->tokens, &writer->partition.token, sizeof(int64_t));
        writer->last.partition.token = writer->partition.token;
        writer->last.partition.bytes =
            copy_to(writer, &writer->last_partition_key, writer->partition.bytes);
    }
    if (!writer->has_keys && row->kind != ROW_HEAD) {
        writer->has_keys = true;
        copy_to(writer, &writer->first_key, row->clustering);
    }
    if (row->kind == ROW_BOUNDARY) {
        writer->open_deletion = row_deletion(row, COLUMN_DELETION);
    }

    writer->last.kind = row->kind;
    writer->last.clustering = copy_to(writer, &writer->last_key, row->clustering);
    writer->summary.summary.row_count++;
}

static bool add_first_piece(struct sstable_writer *writer, const struct row *row) {
    if (writer->piece.length > 0 ||
        block_builder_is_full(&writer->rows, row, writer->options.block_bytes)) {
        end_block(writer);
    }
    if (writer->output.failed) {
        return true;
    }

    if (block_builder_is_empty(&writer->rows)) {
        start_block(writer, row);
    } else if (writer->partition_row_count == 0) {
        block_builder_add_partition(&writer->rows, writer->partition.bytes);
    }
    note_position(writer, row);
    return writer->output.failed || block_builder_add_row(&writer->rows, row);
}

static void add_later_piece(struct sstable_writer *writer, const struct row *row) {
    if (writer->piece.length > 0) {
        append_piece(writer, true);
    } else {
        writer->rows.continues = true;
        finish_rows_block(writer);
    }
    row_append(&writer->piece, row);
    checked(writer, &writer->piece);
}

/* Takes cells off the front of the row. Its deletions and its marker are never put off. */
static struct row take_piece(struct row *row, size_t block_bytes) {
    struct row piece = *row;
    size_t element_count = 0;
    size_t size_bytes = 0;
    for (size_t index = 0; index < row->cell_count; index++) {
        const struct cell *cell = &row->cells[index];
        bool is_element = cell->path.length > 0;
        if ((is_element && element_count == sstable_piece_element_count(block_bytes)) ||
            (cell->column_id >= COLUMN_FIRST_USER && size_bytes > OUTPUT_BUFFER_BYTES)) {
            piece.cell_count = index;
            break;
        }
        element_count += is_element;
        size_bytes += cell->path.length + cell->value.length;
    }

    row->cells += piece.cell_count;
    row->cell_count -= piece.cell_count;
    return piece;
}

/* The sign of the row's position less the last one's. */
static int compare_to_last(const struct sstable_writer *writer, const struct row *row) {
    if (writer->partition_row_count > 0) {
        return row_compare_position(row->kind, row->clustering, writer->last.kind,
                                    writer->last.clustering);
    }
    bool is_later = writer->summary.summary.row_count == 0 ||
                    partition_key_compare(writer->partition, writer->last.partition) > 0;
    return is_later ? 1 : -1;
}

enum status sstable_writer_add_row(struct sstable_writer *writer, const struct row *row,
                                   struct error *error) {
    assert(row->cell_count > 0 && row->kind <= ROW_REGULAR);
    int order = compare_to_last(writer, row);
    if (order < 0 || (order == 0 && row->kind == ROW_BOUNDARY) || !row_is_in_order(row)) {
        return error_set(error, STATUS_CORRUPT, "the rows are out of order; " SALVAGE_ADVICE);
    }
    summary_builder_add_row(&writer->summary, writer->partition.token, row);

    enum status status = STATUS_OK;
    for (struct row rest = *row; rest.cell_count > 0 && status == STATUS_OK; order = 0) {
        struct row piece = take_piece(&rest, writer->options.block_bytes);
        if (order == 0) {
            add_later_piece(writer, &piece);
        } else if (!add_first_piece(writer, &piece)) {
            return error_set(error, STATUS_CORRUPT, "a key is malformed; " SALVAGE_ADVICE);
        }
        if (writer->output.length >= OUTPUT_BUFFER_BYTES || writer->output.failed) {
            status = write_output(writer, error);
        }
    }
    return status;
}

/* Finishing */

static void finish_summary(struct sstable_writer *writer, struct extent root) {
    const struct sstable_writer_options *options = &writer->options;
    struct sstable_summary *summary = &writer->summary.summary;
    summary_builder_finish(&writer->summary);
    summary->number = (int64_t)options->number;
    summary->run_number = options->run_number != 0 ? options->run_number : summary->number;
    summary->arrival_seconds = options->arrival_seconds;
    summary->log_position = (int64_t)options->log_position;
    summary->root_offset = (int64_t)root.offset;
    summary->root_bytes = (int64_t)root.length;
    summary->bounds = bounds_builder_finish(&writer->bounds);
    summary->flags |= options->compression == FRAME_ZSTD ? SUMMARY_SETTLED : 0;
    summary->flags |=
        options->is_unsurveyed && (summary->flags & SUMMARY_DELETES) ? SUMMARY_UNSURVEYED : 0;
}

static void append_footer(struct sstable_writer *writer) {
    struct buffer *numbers = &writer->encoder.numbers;
    buffer_clear(numbers);
    buffer_append_varint(numbers, writer->options.settings->storage_id);
    summary_append(numbers, &writer->summary.summary);

    uint8_t offset[sizeof(uint64_t)];
    store_u64(offset, sstable_writer_file_bytes(writer));
    append_frame(writer, FRAME_FOOTER, checked(writer, numbers),
                 (struct bytes){offset, sizeof(offset)});
    writer->summary.summary.file_bytes = (int64_t)sstable_writer_file_bytes(writer);
}

static enum status make_durable(struct sstable_writer *writer, struct error *error) {
    struct filesystem *filesystem = writer->options.filesystem;
    enum status status = write_output(writer, error);
    if (status == STATUS_OK) {
        status = filesystem->sync(writer->file, error);
    }
    if (status == STATUS_OK) {
        status = filesystem->sync_folder(filesystem, sstable_files.folder, error);
    }
    writer->is_finished = status == STATUS_OK;
    return status;
}

enum status sstable_writer_finish(struct sstable_writer *writer,
                                  struct sstable_summary *summary_out, struct error *error) {
    end_partition(writer);
    end_block(writer);
    if (writer->index.count > 0) {
        finish_index_block(writer);
    }
    if (writer->summary.summary.row_count == 0 && !writer->output.failed) {
        *summary_out = (struct sstable_summary){0};
        return STATUS_OK;
    }

    finish_summary(writer, append_index(writer, &writer->root));
    append_footer(writer);
    *summary_out = writer->summary.summary;
    return make_durable(writer, error);
}
