#include "sstable/rescue.h"

#include "row/merge.h"
#include "sstable/block_reader.h"
#include "sstable/walk.h"

struct rescue {
    struct walk_visitor visitor;
    int64_t first_token;
    struct sstable_writer *writer;
    bool has_partition;
    struct buffer partition_key;
    struct block_reader reader;
    struct row_buffer row;
    struct buffer key;
    bool is_in_row; /* The last one was copied, and nothing has been lost since. */

    /*
     * A boundary is held back until the next row shows that no gap follows it. `bound` is where it
     * stands, or else just past the last row: the place to end a deletion if a gap comes.
     */
    struct buffer bound;
    struct stamp wanted_deletion;  /* From the bound on. */
    struct stamp written_deletion; /* Open in the output. */
    struct row_buffer boundary;
};

static enum status write_held_boundary(struct rescue *rescue, struct error *error) {
    if (stamp_equal(&rescue->wanted_deletion, &rescue->written_deletion)) {
        return STATUS_OK;
    }
    if (rescue->bound.failed ||
        !row_make_boundary(&rescue->boundary, buffer_bytes(&rescue->bound),
                           rescue->written_deletion, rescue->wanted_deletion)) {
        return error_no_memory(error);
    }

    rescue->written_deletion = rescue->wanted_deletion;
    return sstable_writer_add_row(rescue->writer, &rescue->boundary.row, error);
}

static enum status enter_partition(struct rescue *rescue, struct partition_key key,
                                   struct error *error) {
    assert(key.bytes.data != NULL); /* It points into a block, even if it is empty. */
    if (rescue->has_partition && bytes_equal(key.bytes, buffer_bytes(&rescue->partition_key))) {
        return STATUS_OK;
    }

    enum status status = write_held_boundary(rescue, error);
    buffer_assign(&rescue->partition_key, key.bytes);
    rescue->has_partition = true;
    rescue->wanted_deletion = rescue->written_deletion = STAMP_NONE;
    key.bytes = buffer_bytes(&rescue->partition_key);
    sstable_writer_begin_partition(rescue->writer, key);
    return rescue->partition_key.failed ? error_no_memory(error) : status;
}

static enum status copy_row(struct rescue *rescue, const struct row *row, struct error *error) {
    bool is_boundary = row->kind == ROW_BOUNDARY;
    enum status status = STATUS_OK;
    if (!is_boundary || !bytes_equal(row->clustering, buffer_bytes(&rescue->bound))) {
        status = write_held_boundary(rescue, error);
    }

    buffer_assign(&rescue->bound, row->clustering);
    if (is_boundary) {
        rescue->wanted_deletion = row_deletion(row, COLUMN_DELETION);
        return status;
    }
    buffer_append_u8(&rescue->bound, KEY_AFTER_PREFIX);
    return status == STATUS_OK ? sstable_writer_add_row(rescue->writer, row, error) : status;
}

/* Reads what stands at the place, and moves past it. False when out of memory. */
static bool take_row(struct rescue *rescue, const struct block_partition *partition,
                     struct block_place *place) {
    const struct block_mark *mark = &rescue->reader.block->marks[place->mark];
    if (place->mark < partition[1].first_mark && mark->row <= place->row) {
        place->mark++;
        return row_decode(mark->encoded, &rescue->row);
    }

    block_read_key(&rescue->reader, place->row, &rescue->key);
    rescue->row.row.kind = ROW_REGULAR;
    rescue->row.row.clustering = buffer_bytes(&rescue->key);
    return block_read_cells(&rescue->reader, place->row++, &rescue->row) && !rescue->key.failed;
}

static enum status copy_partition(struct rescue *rescue, const struct block_partition *partition,
                                  struct error *error) {
    enum status status = enter_partition(rescue, partition->key, error);
    struct block_place place = {partition->first_row, partition->first_mark};
    while (status == STATUS_OK &&
           (place.row < partition[1].first_row || place.mark < partition[1].first_mark)) {
        status = take_row(rescue, partition, &place) ? copy_row(rescue, &rescue->row.row, error)
                                                     : error_no_memory(error);
    }
    return status;
}

static enum status copy_block(struct walk_visitor *visitor, const struct block *block,
                              struct extent extent, struct error *error) {
    (void)extent;
    struct rescue *rescue = CONTAINER_OF(visitor, struct rescue, visitor);
    enum status status = block_reader_attach(&rescue->reader, block_retain(block))
                             ? STATUS_OK
                             : error_no_memory(error);
    for (size_t index = 0; index < block->partition_count && status == STATUS_OK; index++) {
        /* A merge has taken over the lower tokens, and may have purged their deletions. */
        rescue->is_in_row = block->partitions[index].key.token >= rescue->first_token;
        if (rescue->is_in_row) {
            status = copy_partition(rescue, &block->partitions[index], error);
        }
    }
    return status;
}

static enum status copy_cells(struct walk_visitor *visitor, const uint8_t *encoded_row,
                              struct error *error) {
    struct rescue *rescue = CONTAINER_OF(visitor, struct rescue, visitor);
    if (!rescue->is_in_row) {
        return STATUS_OK;
    }
    if (!row_decode(encoded_row, &rescue->row)) {
        return error_no_memory(error);
    }
    return sstable_writer_add_row(rescue->writer, &rescue->row.row, error);
}

static enum status skip_gap(struct walk_visitor *visitor, struct extent extent, bool may_hold_rows,
                            struct error *error) {
    (void)extent;
    (void)error;
    struct rescue *rescue = CONTAINER_OF(visitor, struct rescue, visitor);
    if (may_hold_rows) {
        rescue->is_in_row = false;
        rescue->wanted_deletion = STAMP_NONE;
    }
    return STATUS_OK;
}

enum status sstable_rescue(const struct sstable_summary *damaged,
                           struct sstable_writer_options output,
                           struct sstable_summary *summary_out, struct error *error) {
    output.run_number = damaged->run_number;
    output.arrival_seconds = damaged->arrival_seconds;
    output.log_position = (uint64_t)damaged->log_position;
    output.is_unsurveyed = damaged->flags & SUMMARY_UNSURVEYED;
    struct rescue rescue = {.visitor = {copy_block, copy_cells, skip_gap},
                            .first_token = damaged->first_token,
                            .writer = sstable_writer_create(&output),
                            .wanted_deletion = STAMP_NONE,
                            .written_deletion = STAMP_NONE};
    enum status status = rescue.writer == NULL
                             ? error_no_memory(error)
                             : sstable_walk(output.filesystem, damaged, &rescue.visitor, error);
    if (status == STATUS_OK) {
        status = write_held_boundary(&rescue, error);
    }
    if (status == STATUS_OK) {
        status = sstable_writer_finish(rescue.writer, summary_out, error);
    }

    sstable_writer_destroy(rescue.writer);
    buffer_free(&rescue.partition_key);
    buffer_free(&rescue.bound);
    buffer_free(&rescue.key);
    block_reader_free(&rescue.reader);
    buffer_free(&rescue.row.cells);
    buffer_free(&rescue.boundary.cells);
    return status;
}
