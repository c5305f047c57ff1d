#include "sstable/descent.h"

/* Holding */

static void count_held(struct sstable_cursor *cursor) {
    struct descent *down = &cursor->down;
    size_t size_bytes = down->root == NULL ? 0 : cache_entry_bytes(&down->root->entry);
    size_bytes += down->index == NULL ? 0 : cache_entry_bytes(&down->index->entry);
    if (down->reader.block != NULL) {
        size_bytes += cache_entry_bytes(&down->reader.block->entry) + down->reader.memory.capacity;
    }

    if (down->held_bytes == 0 && size_bytes > 0) {
        LIST_INSERT_HEAD(&cursor->loader->holders, cursor, among_holders);
    } else if (down->held_bytes > 0 && size_bytes == 0) {
        LIST_REMOVE(cursor, among_holders);
    }
    cursor->loader->held_bytes += size_bytes - down->held_bytes;
    down->held_bytes = size_bytes;
}

static void release_index(struct descent *down) {
    block_reader_detach(&down->reader);
    index_release(down->index);
    down->index = NULL;
}

void descent_release(struct sstable_cursor *cursor) {
    release_index(&cursor->down);
    index_release(cursor->down.root);
    cursor->down.root = NULL;
    cursor->borrows_cells = false;
    count_held(cursor);
}

/* The cells that it shows stay valid, as copies. False when out of memory. */
static bool rest(struct sstable_cursor *cursor) {
    struct row_buffer *row = &cursor->cursor.row;
    if (cursor->borrows_cells && row->row.cell_count > 0) {
        buffer_clear(&cursor->piece);
        row_append(&cursor->piece, &row->row);
        if (cursor->piece.failed || !row_decode(cursor->piece.data, row)) {
            return false;
        }
        row->row.clustering = buffer_bytes(&cursor->clustering);
    }

    descent_release(cursor);
    block_reader_free(&cursor->down.reader);
    return true;
}

/* Call before a load. Taking from all the others at once keeps the cost in step with the loads. */
static enum status make_room(struct sstable_cursor *cursor, struct error *error) {
    struct block_loader *loader = cursor->loader;
    if (loader->most_held_bytes == 0 || loader->held_bytes <= loader->most_held_bytes) {
        return STATUS_OK;
    }

    for (struct sstable_cursor *other = LIST_FIRST(&loader->holders), *next; other != NULL;
         other = next) {
        next = LIST_NEXT(other, among_holders);
        if (other != cursor && !rest(other)) {
            return error_no_memory(error);
        }
    }
    return STATUS_OK;
}

static enum status load_index(struct sstable_cursor *cursor, struct extent extent,
                              const struct index **index_out, struct error *error) {
    enum status status = make_room(cursor, error);
    if (status == STATUS_OK) {
        status = sstable_load_index(cursor->table, cursor->loader, extent, index_out, error);
    }
    count_held(cursor);
    return status;
}

enum status descent_hold_root(struct sstable_cursor *cursor, struct error *error) {
    const struct sstable_summary *summary = cursor->summary;
    struct extent extent = {(uint64_t)summary->root_offset, (uint64_t)summary->root_bytes};
    return cursor->down.root != NULL ? STATUS_OK
                                     : load_index(cursor, extent, &cursor->down.root, error);
}

static enum status hold_index(struct sstable_cursor *cursor, size_t root_row, struct error *error) {
    struct descent *down = &cursor->down;
    if (root_row != down->root_row) {
        release_index(down);
        down->root_row = root_row;
    }
    return down->index != NULL
               ? STATUS_OK
               : load_index(cursor, down->root->entries[root_row].extent, &down->index, error);
}

static enum status enter_block(struct sstable_cursor *cursor, size_t index_row,
                               struct error *error) {
    struct descent *down = &cursor->down;
    if (index_row != down->index_row) {
        block_reader_detach(&down->reader);
        down->index_row = index_row;
    }
    return facts_decode(descent_entry(cursor)->facts, &down->facts)
               ? STATUS_OK
               : sstable_refuse(cursor->table, down->root->entries[down->root_row].extent.offset,
                                "malformed index", error);
}

enum status descent_load_entry(struct sstable_cursor *cursor, struct error *error) {
    enum status status = descent_hold_root(cursor, error);
    if (status == STATUS_OK) {
        status = hold_index(cursor, cursor->down.root_row, error);
    }
    return status == STATUS_OK ? enter_block(cursor, cursor->down.index_row, error) : status;
}

static bool fits_facts(const struct block *block, const struct block_facts *facts) {
    return !facts->are_known || (block->row_count == facts->row_count &&
                                 (!(facts->flags & FACT_ONE_RUN) ||
                                  (block->mark_count == 0 && block->partition_count == 1)));
}

enum status descent_load_block(struct sstable_cursor *cursor, struct error *error) {
    enum status status = descent_hold_entry(cursor, error);
    if (status == STATUS_OK) {
        status = make_room(cursor, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    const struct block *block;
    struct extent extent = descent_entry(cursor)->extent;
    status = sstable_load_block(cursor->table, cursor->loader, extent, &block, error);
    if (status != STATUS_OK) {
        return status;
    }
    if (!fits_facts(block, &cursor->down.facts)) {
        block_release(block);
        return sstable_refuse(cursor->table, extent.offset, "the block is not the one listed",
                              error);
    }

    status = block_reader_attach(&cursor->down.reader, block) ? STATUS_OK : error_no_memory(error);
    count_held(cursor);
    return status;
}

/* Moving */

struct block_place descent_block_end(const struct sstable_cursor *cursor) {
    const struct block *block = cursor->down.reader.block;
    return block == NULL ? (struct block_place){cursor->down.facts.row_count, 0}
                         : (struct block_place){block->row_count, block->mark_count};
}

enum status descent_find_place(struct sstable_cursor *cursor, const struct position *position,
                               struct block_place *place_out, struct error *error) {
    const struct block_facts *facts = &cursor->down.facts;
    if (descent_is_one_run(cursor)) {
        struct position edge = {descent_entry(cursor)->first.partition, ROW_REGULAR,
                                facts->first_key};
        if (position_compare(position, &edge) <= 0) {
            *place_out = (struct block_place){0, 0};
            return STATUS_OK;
        }
        edge.clustering = facts->last_key;
        if (position_compare(position, &edge) > 0) {
            *place_out = (struct block_place){facts->row_count, 0};
            return STATUS_OK;
        }
    }

    enum status status = descent_hold_block(cursor, error);
    if (status == STATUS_OK) {
        *place_out = block_seek(&cursor->down.reader, position);
    }
    return status;
}

enum status descent_seek(struct sstable_cursor *cursor, const struct position *position,
                         struct block_place *place_out, struct error *error) {
    struct descent *down = &cursor->down;
    cursor->borrows_cells = false;
    if (down->reader.block != NULL) {
        struct block_place end = descent_block_end(cursor);
        *place_out = block_seek(&down->reader, position);
        size_t earlier_count = place_out->row + place_out->mark;
        if (earlier_count > 0 && earlier_count < end.row + end.mark) {
            return STATUS_OK;
        }
    }

    enum status status = descent_hold_root(cursor, error);
    if (status == STATUS_OK) {
        status = hold_index(cursor, index_find_child(down->root, position), error);
    }
    if (status == STATUS_OK) {
        status = enter_block(cursor, index_find_child(down->index, position), error);
    }
    return status == STATUS_OK ? descent_find_place(cursor, position, place_out, error) : status;
}

const struct position *descent_edge(const struct sstable_cursor *cursor, bool reversed) {
    const struct descent *down = &cursor->down;
    if (reversed) {
        return down->index_row > 0 || down->root_row > 0 ? &descent_entry(cursor)->first : NULL;
    }
    if (down->index_row + 1 < down->index->count) {
        return &down->index->entries[down->index_row + 1].first;
    }
    return down->root_row + 1 < down->root->count ? &down->root->entries[down->root_row + 1].first
                                                  : NULL;
}

enum status descent_step(struct sstable_cursor *cursor, bool reversed, struct error *error) {
    struct descent *down = &cursor->down;
    if (reversed ? down->index_row > 0 : down->index_row + 1 < down->index->count) {
        return enter_block(cursor, reversed ? down->index_row - 1 : down->index_row + 1, error);
    }

    enum status status =
        hold_index(cursor, reversed ? down->root_row - 1 : down->root_row + 1, error);
    return status == STATUS_OK ? enter_block(cursor, reversed ? down->index->count - 1 : 0, error)
                               : status;
}

enum status descent_read_key(struct sstable_cursor *cursor, size_t row, struct buffer *key,
                             struct error *error) {
    const struct block_facts *facts = &cursor->down.facts;
    enum status status = STATUS_OK;
    if (descent_is_one_run(cursor) && (row == 0 || row + 1 == facts->row_count)) {
        buffer_clear(key);
        buffer_append_bytes(key, row == 0 ? facts->first_key : facts->last_key);
    } else {
        status = descent_hold_block(cursor, error);
        if (status == STATUS_OK) {
            block_read_key(&cursor->down.reader, row, key);
        }
    }
    return status == STATUS_OK && key->failed ? error_no_memory(error) : status;
}
