#include "cql_subset/schema/text.h"

#include "cql_subset/schema/options.h"
#include "cql_subset/syntax/ddl.h"
#include "types/real_text.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

static void append(struct buffer *text, const char *words) {
    buffer_append_bytes(text, bytes_of_text(words));
}

static void append_qualified(struct buffer *text, const char *keyspace, const char *name) {
    identifier_append(text, keyspace);
    append(text, ".");
    identifier_append(text, name);
}

static void append_entry(struct buffer *text, struct bytes key, struct bytes value) {
    identifier_append_quoted(text, key, '\'');
    append(text, ": ");
    identifier_append_quoted(text, value, '\'');
}

static void append_map(struct buffer *text, struct bytes map) {
    append(text, "{");
    struct byte_reader elements = value_elements(&type_text_map, map);
    while (elements.remaining_bytes > 0) {
        struct bytes key = value_take_element(&elements).bytes;
        append_entry(text, key, value_take_element(&elements).bytes);
        append(text, elements.remaining_bytes > 0 ? ", " : "");
    }
    append(text, "}");
}

/* All but the entry under `skipped_key`. The first has `opener` before it, and the rest a comma. */
static void append_other_entries(struct buffer *text, struct bytes map, const char *skipped_key,
                                 const char *opener) {
    struct byte_reader elements = value_elements(&type_text_map, map);
    while (elements.remaining_bytes > 0) {
        struct bytes key = value_take_element(&elements).bytes;
        struct bytes value = value_take_element(&elements).bytes;
        if (!bytes_equal(key, bytes_of_text(skipped_key))) {
            append(text, opener);
            append_entry(text, key, value);
            opener = ", ";
        }
    }
}

/* The class comes first, and is shown without its package. */
static void append_replication(struct buffer *text, struct bytes map) {
    struct byte_reader class = byte_reader_of(text_map_find(map, "class"));
    byte_reader_take(&class, strlen(STRATEGY_PACKAGE));
    append(text, "{");
    append_entry(text, bytes_of_text("class"), byte_reader_take(&class, class.remaining_bytes));
    append_other_entries(text, map, "class", ", ");
    append(text, "}");
}

void schema_text_keyspace(struct buffer *text, const struct keyspace *keyspace) {
    if (keyspace->kind == KEYSPACE_VIRTUAL) {
        buffer_append_format(
            text,
            "/*\nWarning: Keyspace %s is a virtual keyspace and cannot be recreated "
            "with CQL.\nStructure, for reference:\nVIRTUAL KEYSPACE %s;\n*/",
            keyspace->name, keyspace->name);
        return;
    }

    append(text, "CREATE KEYSPACE ");
    identifier_append(text, keyspace->name);
    append(text, " WITH replication = ");
    append_replication(text, keyspace->replication);
    buffer_append_format(text, "  AND durable_writes = %s;",
                         keyspace->durable_writes ? "true" : "false");
}

static void append_declaration(struct buffer *text, const char *name, const struct type *type) {
    identifier_append(text, name);
    append(text, " ");
    type_append_name(text, type);
}

void schema_text_type(struct buffer *text, const struct type *type) {
    append(text, "CREATE TYPE ");
    append_qualified(text, type->keyspace, type->name);
    for (size_t index = 0; index < type->parameter_count; index++) {
        append(text, index == 0 ? " (\n    " : ",\n    ");
        append_declaration(text, type->field_names[index], type->parameters[index]);
    }
    append(text, "\n);");
}

void schema_text_index_target(struct buffer *text, const struct table_index *index) {
    bool is_simple = index->target == INDEX_TARGET_SIMPLE;
    append(text, index_target_name(index->target));
    append(text, is_simple ? "" : "(");
    identifier_append(text, index->column_name);
    append(text, is_simple ? "" : ")");
}

void schema_text_index(struct buffer *text, const struct table *table,
                       const struct table_index *index) {
    append(text, index_is_attached(index) ? "CREATE CUSTOM INDEX " : "CREATE INDEX ");
    identifier_append(text, index->name);
    append(text, " ON ");
    append_qualified(text, table->keyspace, table->name);
    append(text, " (");
    schema_text_index_target(text, index);
    append(text, ")");
    if (index_is_attached(index)) {
        append(text, " USING ");
        identifier_append_quoted(text, text_map_find(index->options, "class_name"), '\'');
        append_other_entries(text, index->options, "class_name", " WITH OPTIONS = {");
        append(text, load_u32(index->options.data) > 1 ? "}" : "");
    }
    append(text, ";");
}

static void append_column(struct buffer *text, const struct column *column) {
    append_declaration(text, column->name, column->type);
    append(text, column->kind == COLUMN_KIND_STATIC ? " static" : "");
}

/* Within each kind, the columns that are stored as one cell come first. */
static void append_other_columns(struct buffer *text, const struct table *table) {
    for (int group = 0; group < 4; group++) {
        enum column_kind kind = group < 2 ? COLUMN_KIND_STATIC : COLUMN_KIND_REGULAR;
        for (size_t index = 0; index < table->column_count; index++) {
            const struct column *column = &table->columns[index];
            if (column->kind == kind && column->type->is_multi_cell == (group % 2 == 1)) {
                append(text, ",\n    ");
                append_column(text, column);
            }
        }
    }
}

static void append_primary_key(struct buffer *text, const struct table *table) {
    bool is_composite = table->partition_count > 1;
    append(text, is_composite ? ",\n    PRIMARY KEY ((" : ",\n    PRIMARY KEY (");
    for (size_t index = 0; index < table->partition_count + table->clustering_count; index++) {
        append(text, index > 0 ? ", " : "");
        identifier_append(text, table->columns[index].name);
        append(text, is_composite && index + 1 == table->partition_count ? ")" : "");
    }
    append(text, ")");
}

static void append_columns(struct buffer *text, const struct table *table, bool with_internals) {
    size_t key_count = table->partition_count + table->clustering_count;
    for (size_t index = 0; index < key_count; index++) {
        append(text, index == 0 ? " (\n    " : ",\n    ");
        append_column(text, &table->columns[index]);
    }
    append(text, key_count == 1 ? " PRIMARY KEY" : "");
    append_other_columns(text, table);

    for (size_t index = 0; with_internals && index < table->settings.drop_count; index++) {
        const struct dropped_column *dropped = &table->dropped_columns[index];
        if (table_find_dropped_column(table, dropped->column.name) == dropped &&
            table_find_column(table, dropped->column.name) == NULL) {
            append(text, ",\n    ");
            append_column(text, &dropped->column);
        }
    }

    if (key_count > 1) {
        append_primary_key(text, table);
    }
    append(text, "\n) WITH ");
}

static void append_option(struct buffer *text, const struct table *table,
                          enum table_option option) {
    struct bytes value = table_option(table, option);
    buffer_append_format(text, "%s = ", table_options[option].name);
    switch (table_options[option].type->kind) {
    case TYPE_BOOLEAN:
        append(text, value_to_integer(value) != 0 ? "true" : "false");
        break;
    case TYPE_INT:
        buffer_append_format(text, "%d", (int)value_to_integer(value));
        break;
    case TYPE_DOUBLE:
        append(text, real_text(value_to_real(value), TYPE_DOUBLE).text);
        break;
    case TYPE_MAP:
        append_map(text, value);
        break;
    default:
        identifier_append_quoted(text, value, '\'');
    }
}

static void append_id(struct buffer *text, const uint8_t *id) {
    append(text, "ID = ");
    for (int index = 0; index < UUID_BYTES; index++) {
        bool starts_group = index >= 4 && index <= 10 && index % 2 == 0;
        buffer_append_format(text, "%s%02x", starts_group ? "-" : "", id[index]);
    }
    append(text, "\n    AND ");
}

static void append_clustering_order(struct buffer *text, const struct table *table) {
    for (size_t index = 0; index < table->clustering_count; index++) {
        const struct column *column = &table_clustering_columns(table)[index];
        append(text, index == 0 ? "CLUSTERING ORDER BY (" : ", ");
        identifier_append(text, column->name);
        append(text, column->descending ? " DESC" : " ASC");
    }
    append(text, table->clustering_count > 0 ? ")\n    AND " : "");
}

static void append_drop(struct buffer *text, const struct table *table,
                        const struct dropped_column *dropped) {
    append(text, "\nALTER TABLE ");
    append_qualified(text, table->keyspace, table->name);
    append(text, " DROP ");
    identifier_append(text, dropped->column.name);
    buffer_append_format(text, " USING TIMESTAMP %lld;", (long long)dropped->dropped_microseconds);

    const struct column *successor = table_find_column(table, dropped->column.name);
    if (successor != NULL) {
        append(text, "\nALTER TABLE ");
        append_qualified(text, table->keyspace, table->name);
        append(text, " ADD ");
        append_column(text, successor);
        append(text, ";");
    }
}

void schema_text_virtual_table(struct buffer *text, const struct table *table) {
    buffer_append_format(text,
                         "/*\nWarning: Table %s.%s is a virtual table and cannot be recreated with "
                         "CQL.\nStructure, for reference:\nVIRTUAL TABLE %s.%s",
                         table->keyspace, table->name, table->keyspace, table->name);
    append_columns(text, table, false);
    append_clustering_order(text, table);
    append_option(text, table, TABLE_OPTION_COMMENT);
    append(text, ";\n*/");
}

void schema_text_table(struct buffer *text, const struct table *table, bool with_internals) {
    append(text, "CREATE TABLE ");
    append_qualified(text, table->keyspace, table->name);
    append_columns(text, table, with_internals);
    if (with_internals) {
        append_id(text, table->id);
    }
    append_clustering_order(text, table);
    for (int option = 0; option < TABLE_OPTION_COUNT; option++) {
        append_option(text, table, option);
        append(text, option + 1 < TABLE_OPTION_COUNT ? "\n    AND " : ";");
    }

    for (size_t index = 0; with_internals && index < table->settings.drop_count; index++) {
        const struct dropped_column *dropped = &table->dropped_columns[index];
        if (table_find_dropped_column(table, dropped->column.name) == dropped) {
            append_drop(text, table, dropped);
        }
    }
}
