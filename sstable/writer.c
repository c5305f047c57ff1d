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
};

/* A block under construction, and the position that its parent will list it at. */
struct level {
    struct block_builder builder;
    struct buffer first_partition_key;
    struct buffer first_clustering;
    enum row_kind first_kind;
    struct buffer last_partition_key;
};

struct sstable_writer {
    struct sstable_writer_options options;
    struct file *file;
    bool is_finished;
    struct buffer output;
    uint64_t output_offset;

    struct partition_key partition;
    bool partition_has_rows;
    struct stamp open_deletion;

    struct level rows;
    struct level index;
    struct level root;
    struct buffer tokens;

    struct summary_builder summary;
    struct value_encoder encoder;
    struct frame_packer packer;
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
    summary_builder_start(&writer->summary, options->gc_grace_seconds, options->now_seconds);
    return writer;
}

static void level_free(struct level *level) {
    block_builder_free(&level->builder);
    buffer_free(&level->first_partition_key);
    buffer_free(&level->first_clustering);
    buffer_free(&level->last_partition_key);
}

void sstable_writer_destroy(struct sstable_writer *writer) {
    if (writer == NULL) {
        return;
    }
    if (writer->file != NULL && !writer->is_finished) {
        file_discard(writer->options.filesystem, writer->file->path);
    }

    file_close(writer->file);
    level_free(&writer->rows);
    level_free(&writer->index);
    level_free(&writer->root);
    buffer_free(&writer->output);
    buffer_free(&writer->tokens);
    buffer_free(&writer->encoder.numbers);
    buffer_free(&writer->encoder.text);
    buffer_free(&writer->encoder.scratch);
    buffer_free(&writer->restated.cells);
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
        buffer_clear(&writer->output);
    }
    return status;
}

/* Like every step up to write_output, this notes a lack of memory by failing the output. */
static struct extent append_frame(struct sstable_writer *writer, enum frame_kind kind) {
    struct value_encoder *encoder = &writer->encoder;
    struct bytes sections[] = {buffer_bytes(&encoder->numbers), buffer_bytes(&encoder->text)};
    uint64_t offset = sstable_writer_file_bytes(writer);
    frame_append(&writer->packer, (struct cache_key){writer->options.number, offset}, kind,
                 sections, &writer->output);
    return (struct extent){offset, sstable_writer_file_bytes(writer) - offset};
}

static struct extent append_block(struct sstable_writer *writer, struct level *level,
                                  enum frame_kind kind) {
    writer->output.failed |= !block_builder_finish(&level->builder, &writer->encoder) ||
                             level->first_partition_key.failed || level->first_clustering.failed ||
                             level->last_partition_key.failed;
    return append_frame(writer, kind);
}

static struct extent append_filter(struct sstable_writer *writer) {
    filter_build(BUFFER_ITEMS(&writer->tokens, const int64_t),
                 BUFFER_COUNT(&writer->tokens, int64_t), &writer->encoder.numbers);
    writer->output.failed |= writer->tokens.failed || writer->encoder.numbers.failed;
    buffer_clear(&writer->tokens);
    buffer_clear(&writer->encoder.text);
    return append_frame(writer, FRAME_FILTER);
}

static void set_first_position(struct level *level, struct bytes partition_key, enum row_kind kind,
                               struct bytes clustering) {
    buffer_assign(&level->first_partition_key, partition_key);
    buffer_assign(&level->first_clustering, clustering);
    level->first_kind = kind;
}

static void add_index_row(struct level *parent, const struct level *child, struct extent extent,
                          uint64_t filter_length) {
    struct bytes partition_key = buffer_bytes(&child->first_partition_key);
    struct bytes clustering = buffer_bytes(&child->first_clustering);
    bool is_first = parent->builder.row_count == 0;
    if (is_first) {
        set_first_position(parent, partition_key, child->first_kind, clustering);
    }
    if (is_first || !bytes_equal(partition_key, buffer_bytes(&parent->last_partition_key))) {
        block_builder_add_partition(&parent->builder, partition_key);
        buffer_assign(&parent->last_partition_key, partition_key);
    }

    uint64_t values[INDEX_CELL_COUNT] = {htobe64(extent.offset), htobe64(extent.length),
                                         htobe64(filter_length)};
    struct cell cells[INDEX_CELL_COUNT];
    for (uint32_t index = 0; index < INDEX_CELL_COUNT; index++) {
        cells[index] = (struct cell){.stamp.expiry_seconds = EXPIRY_NEVER,
                                     .column_id = COLUMN_FIRST_USER + index,
                                     .value = {(const uint8_t *)&values[index], sizeof(uint64_t)}};
    }
    block_builder_add_row(&parent->builder,
                          &(struct row){child->first_kind, clustering, cells, INDEX_CELL_COUNT});
}

static void finish_index_block(struct sstable_writer *writer) {
    struct extent extent = append_block(writer, &writer->index, FRAME_INDEX);
    uint64_t filter_length = append_filter(writer).length;
    if (!writer->output.failed) {
        add_index_row(&writer->root, &writer->index, extent, filter_length);
    }
}

/* The root is one block, so the fuller it gets, the larger its children are allowed to grow. */
static bool is_index_block_full(const struct sstable_writer *writer) {
    if (writer->root.builder.row_count >= BLOCK_MAX_ROWS / 4) {
        return writer->index.builder.row_count >= BLOCK_MAX_ROWS;
    }
    return block_builder_is_full(&writer->index.builder, writer->options.block_bytes) ||
           BUFFER_COUNT(&writer->tokens, int64_t) >= FILTER_MAX_TOKENS;
}

static void finish_rows_block(struct sstable_writer *writer) {
    struct sstable_summary *summary = &writer->summary.summary;
    int64_t size_bytes = (int64_t)writer->rows.builder.size_bytes;
    summary->row_bytes += size_bytes;
    summary->largest_block_bytes = MAX(summary->largest_block_bytes, size_bytes);

    struct extent extent = append_block(writer, &writer->rows, FRAME_ROWS);
    if (!writer->output.failed) {
        add_index_row(&writer->index, &writer->rows, extent, 0);
    }
    if (is_index_block_full(writer)) {
        finish_index_block(writer);
    }
}

void sstable_writer_begin_partition(struct sstable_writer *writer, struct partition_key key) {
    writer->partition = key;
    writer->partition_has_rows = false;
    writer->open_deletion = STAMP_NONE;
}

static void start_partition(struct sstable_writer *writer) {
    if (writer->rows.builder.row_count == 0) {
        set_first_position(&writer->rows, writer->partition.bytes, ROW_HEAD, (struct bytes){0});
    }
    block_builder_add_partition(&writer->rows.builder, writer->partition.bytes);
    buffer_append(&writer->tokens, &writer->partition.token, sizeof(int64_t));
    writer->partition_has_rows = true;
}

static void resume_partition(struct sstable_writer *writer, const struct row *row) {
    struct stamp open = writer->open_deletion;
    bool restates = row->kind == ROW_REGULAR && open.timestamp != TIMESTAMP_NONE;
    set_first_position(&writer->rows, writer->partition.bytes, restates ? ROW_BOUNDARY : row->kind,
                       row->clustering);
    block_builder_add_partition(&writer->rows.builder, writer->partition.bytes);

    if (restates) {
        writer->output.failed |= !row_make_boundary(&writer->restated, row->clustering, open, open);
        block_builder_add_row(&writer->rows.builder, &writer->restated.row);
    }
}

enum status sstable_writer_add_row(struct sstable_writer *writer, const struct row *row,
                                   struct error *error) {
    if (!writer->partition_has_rows) {
        start_partition(writer);
    } else if (writer->rows.builder.row_count == 0) {
        resume_partition(writer, row);
    }
    if (row->kind == ROW_BOUNDARY) {
        writer->open_deletion = row_deletion(row, COLUMN_DELETION);
    }
    block_builder_add_row(&writer->rows.builder, row);
    summary_builder_add_row(&writer->summary, writer->partition.token, row);

    if (!block_builder_is_full(&writer->rows.builder, writer->options.block_bytes)) {
        return STATUS_OK;
    }
    finish_rows_block(writer);
    bool is_due = writer->output.length >= OUTPUT_BUFFER_BYTES || writer->output.failed;
    return is_due ? write_output(writer, error) : STATUS_OK;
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
    if (writer->rows.builder.row_count > 0) {
        finish_rows_block(writer);
    }
    if (writer->index.builder.row_count > 0) {
        finish_index_block(writer);
    }
    if (writer->root.builder.row_count == 0 && !writer->output.failed) {
        *summary_out = (struct sstable_summary){0};
        return STATUS_OK;
    }
    if (writer->root.builder.row_count > BLOCK_MAX_ROWS) {
        return error_set(error, STATUS_INVALID, "a partition is too large for one table file");
    }

    struct extent root = append_block(writer, &writer->root, FRAME_ROOT);
    summary_builder_finish(&writer->summary);
    *summary_out = writer->summary.summary;
    summary_out->number = (int64_t)writer->options.number;
    summary_out->root_offset = (int64_t)root.offset;
    summary_out->file_bytes = (int64_t)(root.offset + root.length);
    summary_out->flags |= writer->options.compression == FRAME_ZSTD ? SUMMARY_SETTLED : 0;
    return make_durable(writer, error);
}
