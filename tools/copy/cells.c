#include "tools/copy/cells.h"

#include "types/value.h"

static bool has_times(const struct row_source *source, const struct copy_column *column) {
    return column->form == FORM_SINGLE ||
           (column->form != FORM_COUNTER && source->has_element_times);
}

void cells_append_selectors(struct buffer *text, const struct row_source *source) {
    const struct copy_table *table = source->table;
    copy_table_append_names(text, table, table->key_count, "", ", ");
    for (size_t i = table->key_count; i < table->column_count; i++) {
        const char *name = table->columns[i].name;
        buffer_append_format(text, ", %s", name);
        if (has_times(source, &table->columns[i])) {
            buffer_append_format(text, ", WRITETIME(%s), TTL(%s)", name, name);
        }
    }
}

static void set_times(struct copy_cell *cell, struct bytes write_time, struct bytes ttl) {
    cell->write_time = write_time.length > 0 ? value_to_integer(write_time) : NO_WRITE_TIME;
    cell->ttl_seconds = (int32_t)value_to_integer(ttl);
}

static struct bytes take_or_empty(struct byte_reader *reader) {
    return wire_value_bytes(wire_take_bytes(reader));
}

/* The write times and the TTLs are lists, with an item for each element or field. */
static void add_elements(const struct copy_column *column, struct bytes value,
                         struct bytes write_times, struct bytes ttls, struct buffer *cells) {
    struct byte_reader elements = byte_reader_of(value);
    struct byte_reader times = byte_reader_of(write_times);
    struct byte_reader lives = byte_reader_of(ttls);
    size_t count = column->form == FORM_FIELDS ? column->user_type->field_count
                                               : byte_reader_take_u32(&elements);
    byte_reader_take_u32(&times);
    byte_reader_take_u32(&lives);

    for (size_t index = 0; index < count && elements.remaining_bytes > 0; index++) {
        struct copy_cell cell = {.column = column, .index = index};
        if (column->form == FORM_SET || column->form == FORM_MAP) {
            cell.path = take_or_empty(&elements);
        }
        struct wire_value element =
            column->form == FORM_SET ? (struct wire_value){0} : wire_take_bytes(&elements);
        cell.value = wire_value_bytes(element);

        set_times(&cell, take_or_empty(&times), take_or_empty(&lives));
        if (element.length >= 0) {
            buffer_append(cells, &cell, sizeof(cell));
        }
    }
}

static void take_column(const struct row_source *source, const struct copy_column *column,
                        struct byte_reader *reader, struct buffer *cells) {
    struct wire_value value = wire_take_bytes(reader);
    struct bytes write_time = {0};
    struct bytes ttl = {0};
    if (has_times(source, column)) {
        write_time = take_or_empty(reader);
        ttl = take_or_empty(reader);
    }

    if (value.length >= 0 && column->form <= FORM_COUNTER) {
        struct copy_cell cell = {.column = column, .value = wire_value_bytes(value)};
        set_times(&cell, write_time, ttl);
        buffer_append(cells, &cell, sizeof(cell));
    } else if (value.length >= 0) {
        add_elements(column, wire_value_bytes(value), write_time, ttl, cells);
    }
}

bool cells_take_row(const struct row_source *source, struct byte_reader *reader,
                    struct arena *arena, struct copy_row *static_out,
                    struct copy_row *regular_out) {
    const struct copy_table *table = source->table;
    struct wire_value *key = arena_allocate(arena, table->key_count * sizeof(*key));
    if (key == NULL) {
        return false;
    }
    for (size_t i = 0; i < table->key_count; i++) {
        key[i] = wire_take_bytes(reader);
    }

    struct buffer found = {0};
    size_t static_count = 0;
    for (size_t i = table->key_count; i < table->column_count; i++) {
        take_column(source, &table->columns[i], reader, &found);
        if (table->columns[i].role == ROLE_STATIC) {
            static_count = BUFFER_COUNT(&found, struct copy_cell);
        }
    }

    size_t count = BUFFER_COUNT(&found, struct copy_cell);
    struct copy_cell *cells = found.failed ? NULL : arena_copy(arena, buffer_bytes(&found));
    buffer_free(&found);
    if (cells == NULL) {
        return false;
    }

    /* A partition with nothing but static cells shows as one row whose clustering is null. */
    bool has_regular = key[table->key_count - 1].length >= 0;
    *static_out = (struct copy_row){true,
                                    static_count > 0 ? key : NULL,
                                    table->partition_count,
                                    cells,
                                    static_count,
                                    .counterpart = NULL};
    *regular_out = (struct copy_row){false,
                                     has_regular ? key : NULL,
                                     table->key_count,
                                     cells + static_count,
                                     count - static_count,
                                     .counterpart = NULL};
    return true;
}
