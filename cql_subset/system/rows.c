#include "cql_subset/system/rows.h"

#include "types/value_key.h"

#include <assert.h>
#include <stdlib.h>

static const struct stamp lasting_stamp = {.expiry_seconds = EXPIRY_NEVER};

void system_rows_free(struct system_rows *rows) {
    buffer_free(&rows->value);
    buffer_free(&rows->partition_key);
    buffer_free(&rows->clustering);
    buffer_free(&rows->cells);
    arena_free(&rows->arena);
}

bool system_rows_want_partition(const struct system_rows *rows, const char *key) {
    return rows->scope.partition == NULL ||
           bytes_equal(rows->scope.partition->bytes, bytes_of_text(key));
}

static bool wants_clustering(struct system_rows *rows, const char *key) {
    struct buffer *bound = &rows->value;
    value_append_key(bound, TYPE_SCALAR(TYPE_TEXT), bytes_of_text(key), false);
    bool starts_in_time = bytes_compare(buffer_bytes(bound), rows->scope.slice.end) < 0;
    buffer_append_u8(bound, KEY_AFTER_PREFIX);
    bool ends_in_time = bytes_compare(buffer_bytes(bound), rows->scope.slice.start) > 0;

    bool is_wanted = bound->failed || (starts_in_time && ends_in_time);
    buffer_clear(bound);
    return is_wanted;
}

void system_rows_for_each_table(struct system_rows *rows, const struct keyspace *keyspace,
                                void (*add)(struct system_rows *rows, const struct table *table)) {
    for (size_t index = 0; index < keyspace->table_count; index++) {
        if (wants_clustering(rows, keyspace->tables[index]->name)) {
            add(rows, keyspace->tables[index]);
        }
    }
}

void system_rows_for_each_user_table(struct system_rows *rows,
                                     void (*add)(struct system_rows *rows,
                                                 const struct table *table)) {
    const struct schema *schema = rows->system->catalog->stored;
    for (size_t index = 0; index < schema->keyspace_count; index++) {
        const struct keyspace *keyspace = schema->keyspaces[index];
        if (keyspace->kind == KEYSPACE_USER && system_rows_want_partition(rows, keyspace->name)) {
            system_rows_for_each_table(rows, keyspace, add);
        }
    }
}

static struct bytes keep(struct system_rows *rows, struct bytes bytes) {
    const uint8_t *copy = arena_copy(&rows->arena, bytes);
    rows->cells.failed |= copy == NULL;
    return (struct bytes){copy, copy == NULL ? 0 : bytes.length};
}

static void add_cell(struct system_rows *rows, uint32_t column_id, struct bytes path,
                     struct bytes value) {
    struct cell cell = {lasting_stamp, column_id, CELL_VALUE, path, keep(rows, value)};
    buffer_append(&rows->cells, &cell, sizeof(cell));
}

static void add_element_cells(struct system_rows *rows, const struct column *column,
                              struct bytes collection) {
    struct buffer path = {0};
    struct byte_reader elements = value_elements(column->type, collection);
    while (elements.remaining_bytes > 0) {
        path.length = 0;
        value_append_key(&path, column->type->parameters[0], value_take_element(&elements).bytes,
                         false);
        struct bytes value = {0};
        if (column->type->kind == TYPE_MAP) {
            value = value_take_element(&elements).bytes;
        }
        add_cell(rows, column->id, keep(rows, buffer_bytes(&path)), value);
    }

    rows->cells.failed |= path.failed;
    buffer_free(&path);
}

static const struct column *find_column(const struct system_rows *rows, const char *name) {
    const struct column *column = table_find_column(rows->table, name);
    assert(column != NULL);
    return column;
}

static void set_column(struct system_rows *rows, const struct column *column, struct bytes value) {
    if (column->kind == COLUMN_KIND_PARTITION) {
        buffer_assign(&rows->partition_key, value);
    } else if (column->kind == COLUMN_KIND_CLUSTERING) {
        value_append_key(&rows->clustering, column->type, value, false);
    } else if (column->type->is_multi_cell) {
        add_element_cells(rows, column, value);
    } else {
        add_cell(rows, column->id, (struct bytes){0}, value);
    }
}

void system_rows_set(struct system_rows *rows, const char *column_name, struct bytes value) {
    set_column(rows, find_column(rows, column_name), value);
}

void system_rows_set_text(struct system_rows *rows, const char *column_name, const char *text) {
    system_rows_set(rows, column_name, bytes_of_text(text));
}

void system_rows_set_uuid(struct system_rows *rows, const char *column_name, const uint8_t *uuid) {
    system_rows_set(rows, column_name, (struct bytes){uuid, UUID_BYTES});
}

void system_rows_set_number(struct system_rows *rows, const char *column_name, int64_t number) {
    const struct column *column = find_column(rows, column_name);
    size_t width_bytes = type_fixed_bytes(column->type);
    uint8_t wide[sizeof(number)];
    store_u64(wide, (uint64_t)number);
    set_column(rows, column, (struct bytes){wide + sizeof(wide) - width_bytes, width_bytes});
}

void system_rows_set_texts(struct system_rows *rows, const char *column_name,
                           const char *const *texts, size_t count) {
    size_t texts_per_entry = find_column(rows, column_name)->type->parameter_count;
    buffer_append_u32(&rows->value, (uint32_t)(count / texts_per_entry));
    for (size_t index = 0; index < count; index++) {
        wire_append_bytes(&rows->value, bytes_of_text(texts[index]));
    }
    system_rows_set_built(rows, column_name);
}

void system_rows_set_built(struct system_rows *rows, const char *column_name) {
    if (rows->value.failed) {
        rows->cells.failed = true;
    } else {
        system_rows_set(rows, column_name, buffer_bytes(&rows->value));
    }
    buffer_clear(&rows->value);
}

static int compare_cells(const void *left, const void *right) {
    return cell_compare_position(left, right);
}

static enum status add_row(struct system_rows *rows) {
    if (rows->cells.failed || rows->partition_key.failed || rows->clustering.failed) {
        return error_no_memory(rows->error);
    }

    struct row row = {ROW_REGULAR, buffer_bytes(&rows->clustering),
                      BUFFER_ITEMS(&rows->cells, struct cell),
                      BUFFER_COUNT(&rows->cells, struct cell)};
    qsort(rows->cells.data, row.cell_count, sizeof(struct cell), compare_cells);
    return snapshot_add_scratch_row(rows->snapshot, buffer_bytes(&rows->partition_key), &row,
                                    rows->error);
}

void system_rows_end(struct system_rows *rows) {
    add_cell(rows, COLUMN_MARKER, (struct bytes){0}, (struct bytes){0});
    if (rows->status == STATUS_OK) {
        rows->status = add_row(rows);
    }

    buffer_clear(&rows->clustering);
    buffer_clear(&rows->cells);
    arena_reset(&rows->arena);
}
