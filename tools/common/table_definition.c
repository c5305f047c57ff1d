#include "tools/common/table_definition.h"

#include "client/prepared.h"
#include "client/values.h"
#include "tools/common/text.h"

#include <ctype.h>

/* Returns the name's end, or NULL. */
static const char *take_name(const char *text, char *name_out) {
    bool is_quoted = *text == '"';
    size_t length = 0;
    for (text += is_quoted;
         (isalnum((unsigned char)*text) || *text == '_') && length < PLAIN_NAME_BYTES - 1; text++) {
        name_out[length++] = (char)(is_quoted ? *text : tolower((unsigned char)*text));
    }
    return length == 0 || (is_quoted && *text != '"') ? NULL : text + is_quoted;
}

bool table_name_parse(const char *text, struct table_name *name_out) {
    *name_out = (struct table_name){0};
    text = take_name(text, name_out->keyspace);
    if (text != NULL && *text == '.') {
        text = take_name(text + 1, name_out->table);
    }
    return text != NULL && *text == '\0';
}

void table_name_append(struct buffer *text, const struct table_name *name) {
    identifier_append(text, name->keyspace);
    buffer_append_u8(text, '.');
    identifier_append(text, name->table);
}

struct short_text table_name_text(const struct table_name *name) {
    struct buffer text = {0};
    table_name_append(&text, name);
    return short_text_take(&text);
}

enum status keyspace_exists(struct cluster *cluster, const char *plain_name, bool *exists_out,
                            struct error *error) {
    struct wire_value name = value_of_text(plain_name);
    struct cluster_request request = {
        .text = "SELECT keyspace_name FROM system_schema.keyspaces WHERE keyspace_name = ?",
        .values = &name,
        .value_count = 1,
    };
    struct response rows;
    enum status status = cluster_call(cluster, request, &rows, error);
    *exists_out = rows.row_count > 0;
    return status;
}

static enum status count_keys(struct cluster *cluster, struct table_definition *table,
                              struct error *error) {
    const struct wire_value values[] = {value_of_text(table->name.keyspace),
                                        value_of_text(table->name.table)};
    struct cluster_request request = {
        .text = "SELECT kind FROM system_schema.columns WHERE keyspace_name = ? AND table_name = ?",
        .values = values,
        .value_count = ARRAY_LENGTH(values),
    };
    struct response rows;
    enum status status = cluster_call(cluster, request, &rows, error);

    for (uint32_t i = 0; i < rows.row_count; i++) {
        struct bytes kind = response_take_bytes(&rows);
        table->partition_count += text_is(kind, "partition_key");
        table->key_count += text_is(kind, "partition_key") || text_is(kind, "clustering");
        table->static_count += text_is(kind, "static");
    }
    return status == STATUS_OK && table->partition_count == 0
               ? error_set(error, STATUS_NOT_FOUND, "there is no table %s",
                           table_name_text(&table->name).text)
               : status;
}

/* The schema tables give a type only as text, but the answer to a PREPARE spells it out. */
static enum status read_columns(struct cluster *cluster, struct table_definition *table,
                                struct error *error) {
    struct buffer text = {0};
    buffer_append_format(&text, "SELECT * FROM %s", table_name_text(&table->name).text);
    struct client_statement *statement = NULL;
    enum status status = cluster_prepare_taking(cluster, &text, &statement, error);
    if (status == STATUS_OK) {
        status = columns_of_prepared_rows(buffer_bytes(&statement->description), &table->arena,
                                          &table->columns, error);
    }
    if (status == STATUS_OK && table->columns.count < table->key_count + table->static_count) {
        return error_set(error, STATUS_BUSY, "the table was altered meanwhile");
    }
    return status;
}

enum status table_definition_read(struct cluster *cluster, const struct table_name *name,
                                  struct table_definition *table, struct error *error) {
    table->name = *name;
    enum status status = count_keys(cluster, table, error);
    if (status == STATUS_OK) {
        status = read_columns(cluster, table, error);
    }
    for (size_t i = 0; i < table->columns.count; i++) {
        table->has_counters |= table->columns.items[i].type->kind == TYPE_COUNTER;
    }
    return status;
}

static void append_names(struct buffer *text, const struct table_definition *table,
                         const size_t *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        buffer_append_format(text, "%s", i == 0 ? "" : ", ");
        identifier_append(text, table->columns.items[columns[i]].name);
    }
}

void table_append_condition(struct buffer *text, const struct table_definition *table,
                            size_t count) {
    for (size_t i = 0; i < count; i++) {
        buffer_append_format(text, i == 0 ? " WHERE " : " AND ");
        identifier_append(text, table->columns.items[i].name);
        buffer_append_format(text, " = ?");
    }
}

void table_append_insert(struct buffer *text, const struct table_definition *table,
                         const size_t *columns, size_t count) {
    buffer_append_format(text, "INSERT INTO ");
    table_name_append(text, &table->name);
    buffer_append_format(text, " (");
    append_names(text, table, columns, count);
    for (size_t i = 0; i < count; i++) {
        buffer_append_format(text, i == 0 ? ") VALUES (?" : ", ?");
    }
    buffer_append_format(text, ")");
}

static size_t count_key_columns(const struct table_definition *table, const size_t *columns,
                                size_t count) {
    size_t key_count = 0;
    while (key_count < count && key_count < table->key_count &&
           columns[key_count] < table->key_count) {
        key_count++;
    }
    return key_count;
}

void table_append_addition(struct buffer *text, const struct table_definition *table,
                           const size_t *columns, size_t count) {
    size_t key_count = count_key_columns(table, columns, count);
    buffer_append_format(text, "UPDATE ");
    table_name_append(text, &table->name);
    for (size_t i = key_count; i < count; i++) {
        buffer_append_format(text, i == key_count ? " SET " : ", ");
        append_names(text, table, &columns[i], 1);
        buffer_append_format(text, " = ");
        append_names(text, table, &columns[i], 1);
        buffer_append_format(text, " + ?");
    }
    table_append_condition(text, table, key_count);
}

void table_append_lookup(struct buffer *text, const struct table_definition *table,
                         const size_t *columns, size_t count) {
    size_t key_count = count_key_columns(table, columns, count);
    buffer_append_format(text, "SELECT ");
    append_names(text, table, columns + key_count, count - key_count);
    buffer_append_format(text, " FROM ");
    table_name_append(text, &table->name);
    table_append_condition(text, table, key_count);
}
