/* The rows of system_schema and system_virtual_schema. */
#include "cql_subset/schema/text.h"
#include "cql_subset/system/rows.h"

static const char *const kind_names[] = {"partition_key", "clustering", "static", "regular"};

static void set_table_key(struct system_rows *rows, const struct table *table) {
    system_rows_set_text(rows, "keyspace_name", table->keyspace);
    system_rows_set_text(rows, "table_name", table->name);
}

/* Cassandra shows null for the options that older nodes do not know, until they are set. */
static bool is_hidden_by_default(enum table_option option) {
    return option == TABLE_OPTION_ALLOW_AUTO_SNAPSHOT || option == TABLE_OPTION_CDC ||
           option == TABLE_OPTION_INCREMENTAL_BACKUPS || option == TABLE_OPTION_MEMTABLE;
}

static void add_table(struct system_rows *rows, const struct table *table) {
    static const char *const flags[] = {"compound", "counter"};
    set_table_key(rows, table);
    system_rows_set_uuid(rows, "id", table->id);
    system_rows_set_texts(rows, "flags", flags, table->is_counter ? 2 : 1);
    system_rows_set_number(rows, "read_repair_chance", 0);
    system_rows_set_number(rows, "dclocal_read_repair_chance", 0);
    for (int option = 0; option < TABLE_OPTION_COUNT; option++) {
        if (!is_hidden_by_default(option) || !table_option_is_default(table, option)) {
            system_rows_set(rows, table_options[option].name, table_option(table, option));
        }
    }
    system_rows_end(rows);
}

static void add_virtual_table(struct system_rows *rows, const struct table *table) {
    set_table_key(rows, table);
    system_rows_set(rows, "comment", table_option(table, TABLE_OPTION_COMMENT));
    system_rows_end(rows);
}

static void set_column(struct system_rows *rows, const struct table *table,
                       const struct column *column) {
    set_table_key(rows, table);
    system_rows_set_text(rows, "column_name", column->name);
    system_rows_set_text(rows, "kind", kind_names[column->kind]);
    type_append_name(&rows->value, column->type);
    system_rows_set_built(rows, "type");
}

static void add_columns(struct system_rows *rows, const struct table *table) {
    for (size_t index = 0; index < table->column_count; index++) {
        const struct column *column = &table->columns[index];
        const char *order = column->descending ? "desc" : "asc";
        set_column(rows, table, column);
        system_rows_set_text(rows, "column_name_bytes", column->name);
        system_rows_set_text(rows, "clustering_order",
                             column->kind == COLUMN_KIND_CLUSTERING ? order : "none");
        system_rows_set_number(rows, "position",
                               column_is_key(column) ? (int64_t)column->position : -1);
        system_rows_end(rows);
    }
}

static void add_dropped_columns(struct system_rows *rows, const struct table *table) {
    for (size_t index = 0; index < table->settings.drop_count; index++) {
        const struct dropped_column *dropped = &table->dropped_columns[index];
        if (table_find_dropped_column(table, dropped->column.name) == dropped) {
            set_column(rows, table, &dropped->column);
            system_rows_set_number(rows, "dropped_time", dropped->dropped_microseconds / 1000);
            system_rows_end(rows);
        }
    }
}

/* Starts an element whose length is not yet known, and returns where its bytes begin. */
static size_t begin_element(struct buffer *value) {
    buffer_append_u32(value, 0);
    return value->length;
}

static void end_element(struct buffer *value, size_t start) {
    if (!value->failed) {
        store_u32(value->data + start - sizeof(uint32_t), (uint32_t)(value->length - start));
    }
}

static void add_index(struct system_rows *rows, const struct table *table,
                      const struct table_index *index) {
    set_table_key(rows, table);
    system_rows_set_text(rows, "index_name", index->name);
    system_rows_set_text(rows, "kind", index_is_attached(index) ? "CUSTOM" : "COMPOSITES");

    /* No option's name sorts after this last one. */
    struct byte_reader options = byte_reader_of(index->options);
    buffer_append_u32(&rows->value, byte_reader_take_u32(&options) + 1);
    buffer_append_bytes(&rows->value, byte_reader_take(&options, options.remaining_bytes));
    wire_append_bytes(&rows->value, bytes_of_text("target"));
    size_t start = begin_element(&rows->value);
    schema_text_index_target(&rows->value, index);
    end_element(&rows->value, start);
    system_rows_set_built(rows, "options");
    system_rows_end(rows);
}

static void add_indexes(struct system_rows *rows, const struct table *table) {
    for (size_t index = 0; index < table->index_count; index++) {
        add_index(rows, table, &table->indexes[index]);
    }
}

static void add_types(struct system_rows *rows, const struct keyspace *keyspace) {
    for (size_t index = 0; index < keyspace->type_count; index++) {
        const struct type *type = keyspace->types[index];
        system_rows_set_text(rows, "keyspace_name", keyspace->name);
        system_rows_set_text(rows, "type_name", type->name);
        system_rows_set_texts(rows, "field_names", type->field_names, type->parameter_count);

        buffer_append_u32(&rows->value, (uint32_t)type->parameter_count);
        for (size_t field = 0; field < type->parameter_count; field++) {
            size_t start = begin_element(&rows->value);
            type_append_name(&rows->value, type->parameters[field]);
            end_element(&rows->value, start);
        }
        system_rows_set_built(rows, "field_types");
        system_rows_end(rows);
    }
}

static void add_keyspace(struct system_rows *rows, const struct keyspace *keyspace) {
    system_rows_set_text(rows, "keyspace_name", keyspace->name);
    if (keyspace->kind != KEYSPACE_VIRTUAL) {
        system_rows_set_number(rows, "durable_writes", keyspace->durable_writes);
        system_rows_set(rows, "replication", keyspace->replication);
    }
    system_rows_end(rows);
}

/* The tables that are not named here describe features that are refused, and stay empty. */
static void describe_keyspace(struct system_rows *rows, const struct keyspace *keyspace) {
    const char *name = rows->table->name;
    if (strcmp(name, "keyspaces") == 0) {
        add_keyspace(rows, keyspace);
    } else if (strcmp(name, "types") == 0) {
        add_types(rows, keyspace);
    } else if (strcmp(name, "tables") == 0) {
        system_rows_for_each_table(
            rows, keyspace, keyspace->kind == KEYSPACE_VIRTUAL ? add_virtual_table : add_table);
    } else if (strcmp(name, "columns") == 0) {
        system_rows_for_each_table(rows, keyspace, add_columns);
    } else if (strcmp(name, "dropped_columns") == 0) {
        system_rows_for_each_table(rows, keyspace, add_dropped_columns);
    } else if (strcmp(name, "indexes") == 0) {
        system_rows_for_each_table(rows, keyspace, add_indexes);
    }
}

void system_schema_fill(struct system_rows *rows) {
    const struct schema *schema = rows->system->catalog->stored;
    bool is_virtual = schema_find_keyspace(schema, rows->table->keyspace)->kind == KEYSPACE_VIRTUAL;
    for (size_t index = 0; index < schema->keyspace_count; index++) {
        const struct keyspace *keyspace = schema->keyspaces[index];
        if ((keyspace->kind == KEYSPACE_VIRTUAL) == is_virtual &&
            system_rows_want_partition(rows, keyspace->name)) {
            describe_keyspace(rows, keyspace);
        }
    }
}

/* An index is ready as soon as it is recorded. The column `table_name` holds the keyspace's. */
static void add_built_indexes(struct system_rows *rows, const struct table *table) {
    for (size_t index = 0; index < table->index_count; index++) {
        system_rows_set_text(rows, "table_name", table->keyspace);
        system_rows_set_text(rows, "index_name", table->indexes[index].name);
        system_rows_end(rows);
    }
}

void system_schema_fill_built_indexes(struct system_rows *rows) {
    rows->scope.slice = SLICE_ALL; /* It is one of the names of indexes, not of tables. */
    system_rows_for_each_user_table(rows, add_built_indexes);
}
