#include "sstable/block.h"

static int compare_in_partition(const struct block *block, size_t index,
                                const struct position *position) {
    const struct block_row *row = &block->rows[index];
    return row_compare_position(row->kind, block_bytes_at(block, row->clustering), position->kind,
                                position->clustering);
}

int block_compare_row(const struct block *block, size_t row, const struct position *position) {
    int order = partition_key_compare(block_partition_key(block, block->rows[row].partition),
                                      position->partition);
    return order != 0 ? order : compare_in_partition(block, row, position);
}

static size_t search_partition(const struct block *block, size_t partition,
                               const struct position *position) {
    size_t low = block->partitions[partition].first_row;
    size_t high = block->partitions[partition].end_row;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_in_partition(block, middle, position) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

size_t block_lower_bound(const struct block *block, const struct position *position, size_t hint) {
    size_t low = 0;
    size_t high = block->partition_count;
    size_t middle = hint < block->row_count ? block->rows[hint].partition : high / 2;
    while (low < high) {
        int order = partition_key_compare(block_partition_key(block, middle), position->partition);
        if (order == 0) {
            return search_partition(block, middle, position);
        }

        if (order < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
        middle = low + (high - low) / 2;
    }
    return low < block->partition_count ? block->partitions[low].first_row : block->row_count;
}

bool block_read_row(const struct block *block, size_t row, struct row_buffer *target) {
    const struct block_row *stored = &block->rows[row];
    const struct shape *shape = (const void *)(block->shapes + stored->shape_offset);
    size_t cell_count = shape->cell_count;
    struct cell *cells = row_buffer_resize(target, cell_count);
    if (cells == NULL) {
        return false;
    }
    target->row.kind = stored->kind;
    target->row.clustering = block_bytes_at(block, stored->clustering);

    const struct span *span = block->spans + stored->first_span;
    const struct stamp *stamps = block->stamps + stored->first_stamp;
    for (size_t index = 0; index < cell_count; index++) {
        struct cell *cell = &cells[index];
        uint32_t flags = shape->cells[index].flags;
        cell->stamp = stamps[flags >> SHAPE_STAMP_SHIFT];
        cell->column_id = shape->cells[index].column_id;
        cell->kind = (enum cell_kind)(flags & SHAPE_KIND_MASK);
        cell->path = flags & SHAPE_HAS_PATH ? block_bytes_at(block, *span++) : (struct bytes){0};
        cell->value =
            block_bytes_at(block, flags & SHAPE_HAS_VALUE ? *span++ : (struct span){0, 0});
    }
    return true;
}
