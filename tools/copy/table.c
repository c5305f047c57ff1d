#include "tools/copy/table.h"

#include "client/values.h"
#include "types/identifier.h"

#include <stdlib.h>

/* A failed allocation sets `failed` and yields something harmless, so that it is tested once. */
struct loader {
    struct cluster *cluster;
    const char *name;
    struct copy_keyspace *keyspace;
    bool failed;
};

static const char *keep(struct loader *loader, struct bytes text) {
    const char *copy = arena_copy(&loader->keyspace->arena, text);
    loader->failed |= copy == NULL;
    return copy == NULL ? "" : copy;
}

static const char *keep_name(struct loader *loader, const char *keyspace, const char *plain) {
    struct buffer text = {0};
    if (keyspace != NULL) {
        identifier_append(&text, keyspace);
        buffer_append_u8(&text, '.');
    }
    identifier_append(&text, plain);

    loader->failed |= text.failed;
    const char *name = keep(loader, buffer_bytes(&text));
    buffer_free(&text);
    return name;
}

static const char *take_name(struct loader *loader, struct byte_reader *reader) {
    return keep_name(loader, NULL, keep(loader, wire_take_long_string(reader)));
}

static void *allocate(struct loader *loader, size_t count, size_t item_bytes) {
    void *items = arena_allocate_zeroed(&loader->keyspace->arena, count + 1, item_bytes);
    loader->failed |= items == NULL;
    return items;
}

/* `table` may be NULL. */
static enum status ask(struct loader *loader, const char *text, const char *table,
                       struct response *rows, struct error *error) {
    const struct wire_value values[] = {value_of_text(loader->name),
                                        value_of_text(table == NULL ? "" : table)};
    struct cluster_request request = {
        .text = text, .values = values, .value_count = table == NULL ? 1 : 2};
    return cluster_call(loader->cluster, request, rows, error);
}

static void take_type(struct loader *loader, struct response *rows, struct copy_type *type) {
    type->name = take_name(loader, &rows->rest);
    const uint8_t *start = rows->rest.next;
    struct byte_reader names = byte_reader_of(response_take_bytes(rows));
    response_take_bytes(rows);
    struct bytes definition = {start, (size_t)(rows->rest.next - start)};
    type->definition = (struct bytes){(const uint8_t *)keep(loader, definition), definition.length};

    size_t count = (uint16_t)byte_reader_take_u32(&names);
    type->fields = allocate(loader, count, sizeof(const char *));
    for (; !loader->failed && type->field_count < count; type->field_count++) {
        type->fields[type->field_count] = take_name(loader, &names);
    }
}

static enum status read_types(struct loader *loader, struct error *error) {
    struct copy_keyspace *keyspace = loader->keyspace;
    struct response rows;
    enum status status = ask(loader,
                             "SELECT type_name, field_names, field_types FROM system_schema.types "
                             "WHERE keyspace_name = ?",
                             NULL, &rows, error);

    keyspace->types = allocate(loader, rows.row_count, sizeof(struct copy_type));
    for (; !loader->failed && keyspace->type_count < rows.row_count; keyspace->type_count++) {
        take_type(loader, &rows, &keyspace->types[keyspace->type_count]);
    }
    return status;
}

static const struct copy_type *find_type(const struct copy_keyspace *keyspace, const char *name) {
    for (size_t i = 0; i < keyspace->type_count; i++) {
        if (strcmp(keyspace->types[i].name, name) == 0) {
            return &keyspace->types[i];
        }
    }
    return NULL;
}

static enum column_form form_of(const char *type) {
    static const char *const starts[] = {[FORM_LIST] = "list<", "set<", "map<"};
    for (enum column_form form = FORM_LIST; form <= FORM_MAP; form++) {
        if (strncmp(type, starts[form], strlen(starts[form])) == 0) {
            return form;
        }
    }
    return strcmp(type, "counter") == 0 ? FORM_COUNTER : FORM_SINGLE;
}

static struct copy_column take_column(struct loader *loader, struct response *rows) {
    static const char *const roles[] = {"partition_key", "clustering", "static"};
    struct copy_column column = {.name = take_name(loader, &rows->rest)};
    struct bytes role = response_take_bytes(rows);
    while (column.role < ROLE_REGULAR && !bytes_equal(role, bytes_of_text(roles[column.role]))) {
        column.role++;
    }

    column.position = response_take_integer(rows, -1);
    column.type = keep(loader, response_take_bytes(rows));
    column.user_type = find_type(loader->keyspace, column.type);
    column.form = column.user_type != NULL ? FORM_FIELDS : form_of(column.type);
    return column;
}

static int compare_columns(const void *left, const void *right) {
    const struct copy_column *first = left;
    const struct copy_column *second = right;
    if (first->role != second->role) {
        return first->role < second->role ? -1 : 1;
    }
    if (first->position != second->position) {
        return first->position < second->position ? -1 : 1;
    }
    return strcmp(first->name, second->name);
}

static enum status read_columns(struct loader *loader, struct copy_table *table,
                                struct error *error) {
    struct response rows;
    enum status status = ask(loader,
                             "SELECT column_name, kind, position, type FROM system_schema.columns "
                             "WHERE keyspace_name = ? AND table_name = ?",
                             table->plain_name, &rows, error);

    table->columns = allocate(loader, rows.row_count, sizeof(struct copy_column));
    for (; !loader->failed && table->column_count < rows.row_count; table->column_count++) {
        struct copy_column column = take_column(loader, &rows);
        table->columns[table->column_count] = column;
        table->partition_count += column.role == ROLE_PARTITION;
        table->key_count += column.role <= ROLE_CLUSTERING;
        table->has_counters |= column.form == FORM_COUNTER;
        table->has_lists |= column.form == FORM_LIST;
    }
    if (!loader->failed) {
        qsort(table->columns, table->column_count, sizeof(struct copy_column), compare_columns);
    }
    return status;
}

static enum status read_tables(struct loader *loader, struct error *error) {
    struct copy_keyspace *keyspace = loader->keyspace;
    struct response rows;
    enum status status =
        ask(loader, "SELECT table_name, id FROM system_schema.tables WHERE keyspace_name = ?", NULL,
            &rows, error);

    keyspace->tables = allocate(loader, rows.row_count, sizeof(struct copy_table));
    for (; !loader->failed && keyspace->table_count < rows.row_count; keyspace->table_count++) {
        struct copy_table *table = &keyspace->tables[keyspace->table_count];
        table->plain_name = keep(loader, response_take_bytes(&rows));
        table->name = keep_name(loader, loader->name, table->plain_name);
        struct bytes id = response_take_bytes(&rows);
        table->id = (struct bytes){(const uint8_t *)keep(loader, id), id.length};
    }

    for (size_t i = 0; i < keyspace->table_count && status == STATUS_OK; i++) {
        status = read_columns(loader, &keyspace->tables[i], error);
    }
    return status;
}

enum status copy_keyspace_read(struct cluster *cluster, const char *name,
                               struct copy_keyspace *keyspace, struct error *error) {
    struct loader loader = {cluster, name, keyspace, false};
    enum status status = read_types(&loader, error);
    if (status == STATUS_OK) {
        status = read_tables(&loader, error);
    }
    return loader.failed ? error_no_memory(error) : status;
}

const struct copy_table *copy_keyspace_find(const struct copy_keyspace *keyspace,
                                            const char *plain_name) {
    for (size_t i = 0; i < keyspace->table_count; i++) {
        if (strcmp(keyspace->tables[i].plain_name, plain_name) == 0) {
            return &keyspace->tables[i];
        }
    }
    return NULL;
}

static bool has_column(const struct copy_table *table, const struct copy_column *wanted) {
    for (size_t i = 0; i < table->column_count; i++) {
        const struct copy_column *column = &table->columns[i];
        if (compare_columns(column, wanted) == 0) {
            return strcmp(column->type, wanted->type) == 0;
        }
    }
    return false;
}

enum status copy_table_check_fit(const struct copy_keyspace *source, const struct copy_table *table,
                                 const struct copy_keyspace *target, struct error *error) {
    static const char *const roles[] = {"partition key", "clustering", "static", "regular"};
    const struct copy_table *other = copy_keyspace_find(target, table->plain_name);
    if (other == NULL) {
        return error_set(error, STATUS_INVALID, "the target has no table %s", table->name);
    }
    if (other->key_count != table->key_count) {
        return error_set(error, STATUS_INVALID, "the target's %s has another primary key",
                         table->name);
    }

    for (size_t i = 0; i < table->column_count; i++) {
        const struct copy_column *column = &table->columns[i];
        if (!has_column(other, column)) {
            return error_set(error, STATUS_INVALID, "the target's %s lacks the %s column %s %s",
                             table->name, roles[column->role], column->name, column->type);
        }
    }
    for (size_t i = 0; i < source->type_count; i++) {
        const struct copy_type *type = find_type(target, source->types[i].name);
        if (type != NULL && !bytes_equal(type->definition, source->types[i].definition)) {
            return error_set(error, STATUS_INVALID, "the target's type %s has other fields",
                             type->name);
        }
    }
    return STATUS_OK;
}

void copy_table_append_names(struct buffer *text, const struct copy_table *table, size_t count,
                             const char *suffix, const char *separator) {
    for (size_t i = 0; i < count; i++) {
        buffer_append_format(text, "%s%s%s", i == 0 ? "" : separator, table->columns[i].name,
                             suffix);
    }
}
