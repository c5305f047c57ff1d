#include "sstable/block_reader.h"

#include <sys/param.h>

bool block_reader_attach(struct block_reader *reader, const struct block *block) {
    block_prefetch(block);
    block_reader_detach(reader);
    size_t room_bytes = block->room_count * sizeof(union number);
    size_t slots_bytes = block->slot_count * sizeof(uint32_t);
    uint8_t *memory = buffer_reserve(&reader->memory, room_bytes + slots_bytes);
    if (memory == NULL) {
        block_release(block);
        return false;
    }

    reader->block = block;
    reader->partition = 0;
    reader->unpacked =
        (struct unpacked){memset(memory + room_bytes, 0, slots_bytes), (void *)memory};
    return true;
}

void block_reader_detach(struct block_reader *reader) {
    block_release(reader->block);
    reader->block = NULL;
}

void block_reader_free(struct block_reader *reader) {
    block_reader_detach(reader);
    buffer_free(&reader->memory);
    buffer_free(&reader->row_bytes);
    buffer_free(&reader->row_stamps);
}

/* Searches. Keys are stored by component, so each component narrows the rows for the next. */

struct search {
    size_t low; /* The rows that match the key so far. */
    size_t high;
    struct bytes rest;
};

static void match(struct search *search, size_t length) {
    search->rest = (struct bytes){search->rest.data + length, search->rest.length - length};
}

static void search_words(const struct block_reader *reader, const struct values *values,
                         bool is_last, struct search *search) {
    const struct integers *words = values->words;
    for (size_t start = 0; start < values->length && search->low < search->high; words++) {
        size_t width_bytes = word_width(values->length, start);
        uint64_t wanted = load_unsigned(search->rest.data + start, width_bytes);
        start += width_bytes;

        size_t low =
            integers_lower_bound(words, &reader->unpacked, search->low, search->high, wanted);
        if (low == search->high || integers_get(words, &reader->unpacked, low) != wanted) {
            search->high = low;
        } else if (is_last && start == values->length) {
            search->high = low + 1;
        } else if (wanted < UINT64_MAX) {
            search->high =
                integers_lower_bound(words, &reader->unpacked, low, search->high, wanted + 1);
        }
        search->low = low;
    }
    match(search, values->length);
}

/* The first row whose component compares with the key's next bytes as at least `least_order`. */
static size_t search_bytes(const struct block_reader *reader, const struct values *values,
                           struct search search, int least_order, size_t *length_out) {
    while (search.low < search.high) {
        uint8_t storage[WORDS_MAX_BYTES + sizeof(uint64_t)];
        size_t middle = search.low + (search.high - search.low) / 2;
        struct bytes own = values_get(values, &reader->unpacked, middle, &(uint8_t *){storage});
        int order = bytes_compare(
            own, (struct bytes){search.rest.data, MIN(own.length, search.rest.length)});
        if (order == 0) {
            *length_out = own.length;
        }
        if (order < least_order) {
            search.low = middle + 1;
        } else {
            search.high = middle;
        }
    }
    return search.low;
}

size_t block_search_rows(const struct block_reader *reader, size_t low, size_t high,
                         struct bytes key, bool is_after) {
    const struct block *block = reader->block;
    struct search search = {low, high, key};
    for (size_t index = 0; index < block->component_count; index++) {
        const struct values *values = &block->components[index];
        if (search.low == search.high || search.rest.length == 0) {
            return search.low;
        }
        if (search.rest.data[0] == KEY_AFTER_PREFIX) {
            return search.high;
        }

        if (values->mode == VALUES_WORDS && search.rest.length >= values->length) {
            search_words(reader, values, index + 1 == block->component_count, &search);
        } else {
            size_t length = 0;
            search.low = search_bytes(reader, values, search, 0, &length);
            search.high = search_bytes(reader, values, search, 1, &length);
            match(&search, length);
        }
    }
    return is_after || search.rest.length > 0 ? search.high : search.low;
}

/* Starts at the last one found, since a cursor mostly stays there. Returns whether it is exact. */
static bool seek_partition(struct block_reader *reader, struct partition_key key) {
    size_t low = 0;
    size_t high = reader->block->partition_count;
    for (size_t middle = MIN(reader->partition, high - 1); low < high;
         middle = low + (high - low) / 2) {
        int order = partition_key_compare(reader->block->partitions[middle].key, key);
        if (order == 0) {
            reader->partition = middle;
            return true;
        }
        *(order < 0 ? &low : &high) = middle + (order < 0);
    }
    reader->partition = low;
    return false;
}

struct block_place block_seek(struct block_reader *reader, const struct position *position) {
    const struct block *block = reader->block;
    bool is_found = seek_partition(reader, position->partition);
    const struct block_partition *partition = &block->partitions[reader->partition];
    struct block_place place = {partition->first_row, partition->first_mark};
    if (!is_found || position->kind == ROW_HEAD) {
        return place;
    }

    for (size_t high = partition[1].first_mark; place.mark < high;) {
        size_t middle = place.mark + (high - place.mark) / 2;
        const struct block_mark *mark = &block->marks[middle];
        bool is_before = row_compare_position(mark->kind, mark->clustering, position->kind,
                                              position->clustering) < 0;
        *(is_before ? &place.mark : &high) = middle + is_before;
    }

    /* The marks on either side bound the rows, which also keeps the two counts in step. */
    size_t low = place.mark > partition->first_mark ? block->marks[place.mark - 1].row : place.row;
    size_t high = place.mark < partition[1].first_mark ? block->marks[place.mark].row
                                                       : partition[1].first_row;
    place.row =
        block_search_rows(reader, low, high, position->clustering, position->kind > ROW_REGULAR);
    return place;
}

/* Rows */

void block_read_key(const struct block_reader *reader, size_t row, struct buffer *key) {
    buffer_clear(key);
    for (size_t index = 0; index < reader->block->component_count; index++) {
        const struct values *values = &reader->block->components[index];
        uint8_t *room = buffer_reserve(key, WORDS_MAX_BYTES + sizeof(uint64_t));
        if (room == NULL) {
            return;
        }

        struct bytes component = values_get(values, &reader->unpacked, row, &room);
        if (values->length > 0) {
            key->length += component.length;
        } else {
            buffer_append_bytes(key, component);
        }
    }
}

static size_t start_of(const struct placement *placement, size_t row) {
    if (placement->starts == NULL) {
        return row * placement->stride;
    }
    if (placement->present == NULL) {
        return placement->starts[row];
    }

    uint64_t earlier = placement->present[row / 64] & ((UINT64_C(1) << row % 64) - 1);
    return placement->starts[row / 64] + (size_t)__builtin_popcountll(earlier);
}

static struct stamp read_stamp(const struct block_reader *reader, const struct block_stamps *stamps,
                               size_t index, uint64_t expected_timestamp) {
    const struct integers *fields = stamps->fields;
    struct stamp stamp;
    stamp.timestamp = (int64_t)(expected_timestamp +
                                integers_get(&fields[STAMP_TIMESTAMP], &reader->unpacked, index));
    stamp.ttl_seconds = (uint32_t)integers_get(&fields[STAMP_TTL], &reader->unpacked, index);
    stamp.expiry_seconds =
        stamp_decode_expiry(&stamp, integers_get(&fields[STAMP_EXPIRY], &reader->unpacked, index),
                            stamps->has_relative_expiries);
    return stamp;
}

struct stamp block_first_stamp(const struct block_reader *reader, size_t row) {
    const struct block *block = reader->block;
    uint64_t time =
        block->time_words == NULL ? 0 : integers_get(block->time_words, &reader->unpacked, row);
    return read_stamp(reader, &block->first_stamps, row, time * block->time_factor);
}

static void read_stamps(const struct block_reader *reader, size_t row, struct stamp *stamps,
                        size_t count) {
    stamps[0] = block_first_stamp(reader, row);
    size_t start = count > 1 ? start_of(&reader->block->later_placement, row) : 0;
    for (size_t index = 1; index < count; index++) {
        stamps[index] = read_stamp(reader, &reader->block->later_stamps, start + index - 1,
                                   (uint64_t)stamps[0].timestamp);
    }
}

/* Takes a row's parts in turn. The elements of one column lie side by side in their series. */
struct part_taker {
    const uint32_t *next_series;
    uint8_t *room;
    size_t row;
    struct {
        const struct block_series *series;
        size_t index;
    } last[2]; /* Of values, and of paths. */
};

static inline struct bytes take_part(const struct block_reader *reader, struct part_taker *taker,
                                     bool is_path) {
    const struct block_series *series = &reader->block->series[*taker->next_series++];
    if (taker->last[is_path].series != series) {
        taker->last[is_path].series = series;
        taker->last[is_path].index = start_of(&series->placement, taker->row);
    }
    return values_get(&series->values, &reader->unpacked, taker->last[is_path].index++,
                      &taker->room);
}

bool block_read_cells(struct block_reader *reader, size_t row, struct row_buffer *target) {
    const struct block *block = reader->block;
    const struct shape_entry *entry =
        &block->shape_entries[integers_get(&block->row_shapes, &reader->unpacked, row)];
    const struct shape *shape = (const void *)(block->shapes + entry->offset);
    struct cell *cells = row_buffer_resize(target, shape->cell_count);
    struct stamp *stamps =
        (void *)buffer_reserve(&reader->row_stamps, shape->stamp_count * sizeof(*stamps));
    uint8_t *room =
        buffer_reserve(&reader->row_bytes, entry->part_count * WORDS_MAX_BYTES + sizeof(uint64_t));
    if (cells == NULL || stamps == NULL || room == NULL) {
        return false;
    }

    read_stamps(reader, row, stamps, shape->stamp_count);
    struct part_taker taker = {
        .next_series = block->part_series + entry->first_part, .room = room, .row = row};
    for (size_t index = 0; index < shape->cell_count; index++) {
        struct cell *cell = &cells[index];
        uint32_t flags = shape->cells[index].flags;
        cell->stamp = stamps[flags >> SHAPE_STAMP_SHIFT];
        cell->column_id = shape->cells[index].column_id;
        cell->kind = (enum cell_kind)(flags & SHAPE_KIND_MASK);
        cell->path = flags & SHAPE_HAS_PATH ? take_part(reader, &taker, true) : (struct bytes){0};
        cell->value =
            flags & SHAPE_HAS_VALUE ? take_part(reader, &taker, false) : (struct bytes){room, 0};
    }
    return true;
}

/* Columns */

bool block_read_components(const struct block_reader *reader, size_t component, struct stretch rows,
                           struct arena *arena, struct bytes *components_out) {
    if (component >= reader->block->component_count) {
        memset(components_out, 0, rows.count * sizeof(*components_out));
        return true;
    }
    return values_read(&reader->block->components[component], &reader->unpacked, rows, arena,
                       components_out);
}

static const struct block_series *find_column(const struct block *block, uint32_t column_id) {
    for (size_t index = 0; index < block->series_count; index++) {
        if (block->series[index].id == series_id(column_id, ROLE_VALUE)) {
            return &block->series[index];
        }
    }
    return NULL;
}

static struct stretch values_of_rows(const struct block_series *series, struct stretch rows) {
    size_t first = start_of(&series->placement, rows.first);
    return (struct stretch){first, start_of(&series->placement, rows.first + rows.count) - first};
}

bool block_read_values(const struct block_reader *reader, uint32_t column_id, struct stretch rows,
                       struct arena *arena, struct bytes *values_out) {
    const struct block_series *series = find_column(reader->block, column_id);
    if (series == NULL) {
        memset(values_out, 0, rows.count * sizeof(*values_out));
        return true;
    }

    struct stretch stored = values_of_rows(series, rows);
    if (!values_read(&series->values, &reader->unpacked, stored, arena, values_out)) {
        return false;
    }

    /* Spreads them out from the back, until the rest are in place. */
    for (size_t index = rows.count; index > stored.count; index--) {
        bool is_present = bitmap_get(series->placement.present, rows.first + index - 1);
        values_out[index - 1] = is_present ? values_out[--stored.count] : (struct bytes){0};
    }
    return true;
}

/* From the back, and 64 at once where none is null. A null takes a neighbour's number. */
static void spread_numbers(struct run_numbers *numbers, size_t stored_count, size_t row_count) {
    union number *items = numbers->items;
    while (row_count > stored_count) {
        if (row_count % 64 == 0 && numbers->present[row_count / 64 - 1] == UINT64_MAX) {
            row_count -= 64;
            stored_count -= 64;
            memmove(items + row_count, items + stored_count, 64 * sizeof(*items));
        } else {
            stored_count -= bitmap_get(numbers->present, --row_count);
            items[row_count] = items[stored_count];
        }
    }
}

bool block_read_numbers(const struct block_reader *reader, uint32_t column_id,
                        struct number_form form, struct stretch rows,
                        struct run_numbers *numbers_out) {
    const struct block_series *series = find_column(reader->block, column_id);
    if (series == NULL) {
        return false;
    }

    struct stretch stored = values_of_rows(series, rows);
    union number *items = numbers_out->items;
    if (!values_read_numbers(&series->values, &reader->unpacked, form, stored, items)) {
        return false;
    }

    numbers_out->are_sound = true;
    if (stored.count == rows.count) {
        bitmap_fill(numbers_out->present, rows.count);
        return true;
    }

    bitmap_extract(numbers_out->present, series->placement.present, rows.first, rows.count);
    spread_numbers(numbers_out, stored.count, rows.count);
    return true;
}
