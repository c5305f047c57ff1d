#include "bench/statements.h"

#include "tools/common/example_schema.h"
#include "types/value.h"

#include <inttypes.h>
#include <stdio.h>

struct suffix {
    char text[24];
};

/* The first copy of a table is the table itself. */
static struct suffix copy_suffix(size_t copy) {
    struct suffix suffix = {""};
    if (copy > 0) {
        snprintf(suffix.text, sizeof(suffix.text), "_%zu", copy);
    }
    return suffix;
}

/* Leaves the time alone if the series is empty. */
static enum status find_series_end(struct client *client, const struct dataset *dataset,
                                   const char *order, int64_t *milliseconds, struct error *error) {
    const struct table_shape *table = &dataset->tables[0];
    const char *time = table->columns[1].name;
    char text[256];
    snprintf(text, sizeof(text), "SELECT %s FROM %s WHERE %s='%s' ORDER BY %s %s LIMIT 1", time,
             table->name, table->columns[0].name, dataset->first_partition, time, order);

    struct response response;
    enum status status = client_query(client, text, &response, error);
    if (status == STATUS_OK && response.row_count > 0) {
        *milliseconds = value_to_integer(wire_value_bytes(wire_take_bytes(&response.rest)));
    }
    return status;
}

enum status statements_set_up_tables(struct client *client, struct workload_options *options,
                                     struct error *error) {
    const struct dataset *dataset = options->kind->dataset;
    enum status status = example_schema_create(client, dataset->keyspace, "", error);

    size_t count = (size_t)options->table_copies * dataset->table_count;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        status = example_schema_create(client, dataset->tables[i % dataset->table_count].name,
                                       copy_suffix(i / dataset->table_count).text, error);
    }
    if (status != STATUS_OK || dataset->first_partition == NULL) {
        return status;
    }

    struct generator_options *generator = &options->generator;
    status = find_series_end(client, dataset, "ASC", &generator->stored_first_milliseconds, error);
    if (status != STATUS_OK) {
        return status;
    }
    return find_series_end(client, dataset, "DESC", &generator->stored_last_milliseconds, error);
}

static void append_names(struct buffer *text, const struct column_shape *columns, size_t count,
                         const char *after_each, const char *between) {
    for (size_t i = 0; i < count; i++) {
        buffer_append_format(text, "%s%s%s", i == 0 ? "" : between, columns[i].name, after_each);
    }
}

static void append_ttl(struct buffer *text, const struct workload_options *options) {
    if (options->ttl_seconds > 0) {
        buffer_append_format(text, " USING TTL %" PRId64, options->ttl_seconds);
    }
}

static void append_statement(struct buffer *text, const struct workload_options *options,
                             enum statement_use use, size_t position, const char *suffix) {
    const struct dataset *dataset = options->kind->dataset;
    if (position == dataset->write_count) {
        buffer_append_format(text, "SELECT * FROM %s%s WHERE %s", dataset->tables[0].name, suffix,
                             dataset->read_condition);
        return;
    }

    const struct write_shape *shape = &dataset->writes[position];
    const struct table_shape *table = &dataset->tables[shape->table];
    const struct column_shape *cells = table->columns + shape->first_cell_column;
    if (use == STATEMENTS_TO_CHECK) {
        buffer_append_format(text, "SELECT ");
        append_names(text, cells, shape->cell_count, "", ", ");
        buffer_append_format(text, " FROM %s%s WHERE ", table->name, suffix);
        append_names(text, table->columns, table->key_count, "=?", " AND ");
    } else if (shape->is_update) {
        buffer_append_format(text, "UPDATE %s%s", table->name, suffix);
        append_ttl(text, options);
        buffer_append_format(text, " SET ");
        append_names(text, cells, shape->cell_count, "=?", ", ");
        buffer_append_format(text, " WHERE ");
        append_names(text, table->columns, table->key_count, "=?", " AND ");
    } else {
        buffer_append_format(text, "INSERT INTO %s%s (", table->name, suffix);
        append_names(text, table->columns, table->key_count, ", ", "");
        append_names(text, cells, shape->cell_count, "", ", ");
        for (size_t i = 0; i < table->key_count + shape->cell_count; i++) {
            buffer_append_format(text, i == 0 ? ") VALUES (?" : ", ?");
        }
        buffer_append_format(text, ")");
        append_ttl(text, options);
    }
}

static enum status prepare(struct client *client, const struct buffer *text, struct arena *arena,
                           struct bytes *id_out, struct error *error) {
    if (text->failed) {
        return error_no_memory(error);
    }

    struct response response;
    struct request request = client_request(OPCODE_PREPARE, buffer_bytes(text));
    enum status status = client_call(client, &request, &response, error);
    if (status != STATUS_OK) {
        return error_wrap(error, status, "preparing %.*s", (int)text->length, (char *)text->data);
    }

    *id_out = (struct bytes){arena_copy(arena, response.id), response.id.length};
    return id_out->data == NULL ? error_no_memory(error) : STATUS_OK;
}

enum status statements_prepare(struct statements *statements, struct client *client,
                               const struct workload_options *options, enum statement_use use,
                               struct error *error) {
    size_t per_copy = options->kind->dataset->write_count + 1;
    size_t count = per_copy * (size_t)options->table_copies;
    statements->count_per_copy = per_copy;
    statements->ids = arena_allocate_zeroed(&statements->arena, count, sizeof(struct bytes));
    if (statements->ids == NULL) {
        return error_no_memory(error);
    }

    struct buffer text = {0};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        buffer_clear(&text);
        append_statement(&text, options, use, i % per_copy, copy_suffix(i / per_copy).text);
        status = prepare(client, &text, &statements->arena, &statements->ids[i], error);
    }
    buffer_free(&text);
    return status;
}

void statements_free(struct statements *statements) {
    arena_free(&statements->arena);
}
