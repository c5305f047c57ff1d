#include "tools/copy/cell_writes.h"

#include "client/values.h"

#include <inttypes.h>

void cell_writes_free(struct cell_writes *writes) {
    buffer_free(&writes->values);
    buffer_free(&writes->encoded);
}

static bool is_inserted(const struct copy_column *column) {
    return column->role == ROLE_REGULAR && column->form == FORM_SINGLE;
}

static bool is_updated(const struct copy_column *column, bool is_static) {
    return column->role == (is_static ? ROLE_STATIC : ROLE_REGULAR);
}

static enum status prepare_insert(struct cell_writes *writes, struct error *error) {
    const struct copy_table *table = writes->table;
    struct buffer text = {0};
    buffer_append_format(&text, "INSERT INTO %s (", table->name);
    copy_table_append_names(&text, table, table->key_count, "", ", ");

    size_t count = table->key_count;
    for (size_t i = table->key_count; i < table->column_count; i++) {
        if (is_inserted(&table->columns[i])) {
            buffer_append_format(&text, ", %s", table->columns[i].name);
            count++;
        }
    }
    for (size_t i = 0; i < count; i++) {
        buffer_append_format(&text, "%s", i == 0 ? ") VALUES (?" : ", ?");
    }
    buffer_append_format(&text, ") USING TIMESTAMP ? AND TTL ?");
    return cluster_prepare_taking(writes->cluster, &text, &writes->insert, error);
}

static void append_assignment(struct buffer *text, const struct copy_column *column) {
    if (column->form == FORM_SINGLE) {
        buffer_append_format(text, " %s = ?,", column->name);
    } else if (column->form != FORM_FIELDS) {
        buffer_append_format(text, " %s = %s + ?,", column->name, column->name);
    }
    for (size_t i = 0; column->form == FORM_FIELDS && i < column->user_type->field_count; i++) {
        buffer_append_format(text, " %s.%s = ?,", column->name, column->user_type->fields[i]);
    }
}

static enum status prepare_update(struct cell_writes *writes, bool is_static, struct error *error) {
    const struct copy_table *table = writes->table;
    struct buffer text = {0};
    buffer_append_format(&text, "UPDATE %s%s SET", table->name,
                         table->has_counters ? "" : " USING TIMESTAMP ? AND TTL ?");

    size_t head_bytes = text.length;
    for (size_t i = table->key_count; i < table->column_count; i++) {
        if (is_updated(&table->columns[i], is_static)) {
            append_assignment(&text, &table->columns[i]);
        }
    }
    if (text.length == head_bytes && !text.failed) {
        buffer_free(&text);
        return STATUS_OK;
    }

    text.length -= text.length > 0; /* The last comma. */
    buffer_append_format(&text, " WHERE ");
    copy_table_append_names(&text, table, is_static ? table->partition_count : table->key_count,
                            " = ?", " AND ");
    return cluster_prepare_taking(writes->cluster, &text, &writes->updates[is_static], error);
}

enum status cell_writes_prepare(struct cell_writes *writes, struct error *error) {
    enum status status = writes->table->has_counters ? STATUS_OK : prepare_insert(writes, error);
    if (status == STATUS_OK) {
        status = prepare_update(writes, false, error);
    }
    return status == STATUS_OK ? prepare_update(writes, true, error) : status;
}

static void add_value(struct cell_writes *writes, struct wire_value value) {
    buffer_append(&writes->values, &value, sizeof(value));
}

static void add_key(struct cell_writes *writes, const struct copy_row *row) {
    buffer_append(&writes->values, row->key, row->key_count * sizeof(struct wire_value));
}

/* Makes room for all that the group encodes, so that values can point into it as it fills. */
static bool begin(struct cell_writes *writes, struct cell_group group) {
    size_t size_bytes = sizeof(int64_t) + sizeof(int32_t);
    for (size_t i = 0; i < group.count; i++) {
        const struct copy_cell *cell = &group.cells[i];
        if (cell->column->form != FORM_SINGLE) {
            size_bytes += 3 * sizeof(int32_t) + cell->path.length + cell->value.length;
        }
    }

    buffer_clear(&writes->values);
    buffer_clear(&writes->encoded);
    return buffer_reserve(&writes->encoded, size_bytes) != NULL;
}

static void add_encoded_since(struct cell_writes *writes, size_t start) {
    struct buffer *encoded = &writes->encoded;
    add_value(writes,
              wire_value_of((struct bytes){encoded->data + start, encoded->length - start}));
}

/* Where the source cannot tell them, the present time and the table's default TTL apply. */
static void add_times(struct cell_writes *writes, struct cell_group group) {
    if (group.count == 0 || group.cells[0].write_time == NO_WRITE_TIME) {
        add_value(writes, VALUE_UNSET);
        add_value(writes, VALUE_UNSET);
        return;
    }

    size_t start = writes->encoded.length;
    buffer_append_u64(&writes->encoded, (uint64_t)group.cells[0].write_time);
    add_encoded_since(writes, start);
    buffer_append_u32(&writes->encoded, (uint32_t)group.cells[0].ttl_seconds);
    add_encoded_since(writes, start + sizeof(int64_t));
}

/* Splits off the cells of the column, which are the group's first if it has any. */
static struct cell_group take_column(struct cell_group *group, const struct copy_column *column) {
    struct cell_group taken = {group->row, group->cells, 0};
    while (group->count > 0 && group->cells->column == column) {
        taken.count++;
        group->cells++;
        group->count--;
    }
    return taken;
}

static void add_collection(struct cell_writes *writes, struct cell_group elements) {
    enum column_form form = elements.cells[0].column->form;
    size_t start = writes->encoded.length;
    buffer_append_u32(&writes->encoded, (uint32_t)elements.count);
    for (size_t i = 0; i < elements.count; i++) {
        if (form != FORM_LIST) {
            wire_append_bytes(&writes->encoded, elements.cells[i].path);
        }
        if (form != FORM_SET) {
            wire_append_bytes(&writes->encoded, elements.cells[i].value);
        }
    }
    add_encoded_since(writes, start);
}

static void add_column(struct cell_writes *writes, const struct copy_column *column,
                       struct cell_group own) {
    if (column->form == FORM_FIELDS) {
        for (size_t field = 0, next = 0; field < column->user_type->field_count; field++) {
            bool is_set = next < own.count && own.cells[next].index == field;
            add_value(writes, is_set ? wire_value_of(own.cells[next++].value) : VALUE_UNSET);
        }
    } else if (own.count == 0 && column->form == FORM_LIST) {
        /* Cassandra 5.0 fails with a server error when an unset value is appended to a list. */
        static const uint8_t no_elements[sizeof(int32_t)] = {0};
        add_value(writes, (struct wire_value){no_elements, sizeof(no_elements)});
    } else if (own.count == 0) {
        add_value(writes, VALUE_UNSET);
    } else if (column->form <= FORM_COUNTER) {
        add_value(writes, wire_value_of(own.cells[0].value));
    } else {
        add_collection(writes, own);
    }
}

static enum status submit(struct cell_writes *writes, struct client_statement *statement,
                          bool is_unrepeatable, struct error *error) {
    struct cluster_request request = {
        .statement = statement,
        .values = BUFFER_ITEMS(&writes->values, struct wire_value),
        .value_count = BUFFER_COUNT(&writes->values, struct wire_value),
        .is_unrepeatable = is_unrepeatable,
    };
    return writes->values.failed ? error_no_memory(error)
                                 : cluster_submit(writes->cluster, &request, error);
}

enum status cell_writes_insert(struct cell_writes *writes, struct cell_group group,
                               struct error *error) {
    const struct copy_table *table = writes->table;
    if (!begin(writes, group)) {
        return error_no_memory(error);
    }

    struct cell_group rest = group;
    add_key(writes, group.row);
    for (size_t i = table->key_count; i < table->column_count; i++) {
        struct cell_group own = take_column(&rest, &table->columns[i]);
        if (is_inserted(&table->columns[i])) {
            add_column(writes, &table->columns[i], own);
        }
    }
    add_times(writes, group);
    return submit(writes, writes->insert, false, error);
}

enum status cell_writes_update(struct cell_writes *writes, struct cell_group group,
                               bool skips_singles, struct error *error) {
    const struct copy_table *table = writes->table;
    bool is_static = group.row->is_static;
    if (!begin(writes, group)) {
        return error_no_memory(error);
    }
    if (!table->has_counters) {
        add_times(writes, group);
    }

    size_t written_count = 0;
    bool is_unrepeatable = table->has_counters;
    for (size_t i = table->key_count; i < table->column_count; i++) {
        const struct copy_column *column = &table->columns[i];
        struct cell_group own = take_column(&group, column);
        own.count = skips_singles && column->form == FORM_SINGLE ? 0 : own.count;
        if (is_updated(column, is_static)) {
            add_column(writes, column, own);
            written_count += own.count;
            is_unrepeatable |= own.count > 0 && column->form == FORM_LIST;
        }
    }

    add_key(writes, group.row);
    return written_count == 0 ? STATUS_OK
                              : submit(writes, writes->updates[is_static], is_unrepeatable, error);
}

enum status cell_writes_clear(struct cell_writes *writes, const struct copy_row *row,
                              const struct copy_column *column, int64_t write_time,
                              struct error *error) {
    struct buffer text = {0};
    buffer_append_format(&text, "DELETE %s FROM %s USING TIMESTAMP %" PRId64 " WHERE ",
                         column->name, writes->table->name, write_time);
    copy_table_append_names(&text, writes->table, row->key_count, " = ?", " AND ");
    buffer_append_u8(&text, 0);

    struct response response;
    struct cluster_request request = {
        .text = (const char *)text.data, .values = row->key, .value_count = row->key_count};
    enum status status = text.failed ? error_no_memory(error)
                                     : cluster_call(writes->cluster, request, &response, error);
    buffer_free(&text);
    return status;
}
