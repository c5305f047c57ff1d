#include "bench/built_in.h"

#include "client/values.h"
#include "tools/common/example_schema.h"

#include <inttypes.h>

struct set_up {
    struct client *client;
    const char *keyspace;
    struct workload_options *options;
    const struct dataset *dataset;
    struct buffer text;
};

/* The first copy of a table is the table itself. */
static void append_table(struct set_up *set_up, size_t table, size_t copy) {
    identifier_append(&set_up->text, set_up->keyspace);
    buffer_append_format(&set_up->text, "%s", strchr(set_up->dataset->tables[table].name, '.'));
    if (copy > 0) {
        buffer_append_format(&set_up->text, "_%zu", copy);
    }
}

static enum status run_text(struct set_up *set_up, struct response *response, struct error *error) {
    struct request request = client_request(OPCODE_QUERY, buffer_bytes(&set_up->text));
    enum status status = set_up->text.failed
                             ? error_no_memory(error)
                             : client_call(set_up->client, &request, response, error);
    buffer_clear(&set_up->text);
    return status;
}

static enum status create_keyspace(struct set_up *set_up, struct error *error) {
    struct response response;
    enum status status =
        client_query(set_up->client, "SELECT data_center FROM system.local", &response, error);
    if (status != STATUS_OK) {
        return status;
    }

    buffer_append_format(&set_up->text,
                         "CREATE KEYSPACE IF NOT EXISTS %s WITH replication = {'class': "
                         "'NetworkTopologyStrategy', ",
                         identifier_quoted(set_up->keyspace).text);
    identifier_append_quoted(&set_up->text, response_take_bytes(&response), '\'');
    buffer_append_format(&set_up->text, ": 1}");
    return run_text(set_up, &response, error);
}

static enum status create_tables(struct set_up *set_up, struct error *error) {
    const struct dataset *dataset = set_up->dataset;
    enum status status = create_keyspace(set_up, error);
    size_t count = (size_t)set_up->options->table_copies * dataset->table_count;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        struct response response;
        size_t table = i % dataset->table_count;
        buffer_append_format(&set_up->text, "CREATE TABLE IF NOT EXISTS ");
        append_table(set_up, table, i / dataset->table_count);
        buffer_append_bytes(&set_up->text, example_schema_definition(dataset->tables[table].name));
        status = run_text(set_up, &response, error);
    }
    return status == STATUS_OK
               ? status
               : error_wrap(error, status, "creating the tables of %s", set_up->keyspace);
}

/* Leaves the time alone if the series is empty. */
static enum status find_series_end(struct set_up *set_up, const char *order, int64_t *milliseconds,
                                   struct error *error) {
    const struct column_shape *columns = set_up->dataset->tables[0].columns;
    buffer_append_format(&set_up->text, "SELECT %s FROM ", columns[1].name);
    append_table(set_up, 0, 0);
    buffer_append_format(&set_up->text, " WHERE %s='%s' ORDER BY %s %s LIMIT 1", columns[0].name,
                         set_up->dataset->first_partition, columns[1].name, order);

    struct response response;
    enum status status = run_text(set_up, &response, error);
    if (status == STATUS_OK && response.row_count > 0) {
        *milliseconds = response_take_integer(&response, 0);
    }
    return status;
}

static void append_names(struct buffer *text, const struct column_shape *columns, size_t count,
                         const char *after_each, const char *between) {
    for (size_t i = 0; i < count; i++) {
        buffer_append_format(text, "%s%s%s", i == 0 ? "" : between, columns[i].name, after_each);
    }
}

static void append_ttl(struct set_up *set_up) {
    if (set_up->options->ttl_seconds > 0) {
        buffer_append_format(&set_up->text, " USING TTL %" PRId64, set_up->options->ttl_seconds);
    }
}

static void append_write(struct set_up *set_up, const struct write_shape *shape, size_t copy) {
    struct buffer *text = &set_up->text;
    const struct table_shape *table = &set_up->dataset->tables[shape->table];
    const struct column_shape *cells = table->columns + shape->first_cell_column;
    buffer_append_format(text, shape->is_update ? "UPDATE " : "INSERT INTO ");
    append_table(set_up, shape->table, copy);
    if (shape->is_update) {
        append_ttl(set_up);
        buffer_append_format(text, " SET ");
        append_names(text, cells, shape->cell_count, "=?", ", ");
        buffer_append_format(text, " WHERE ");
        append_names(text, table->columns, table->key_count, "=?", " AND ");
        return;
    }

    buffer_append_format(text, " (");
    append_names(text, table->columns, table->key_count, ", ", "");
    append_names(text, cells, shape->cell_count, "", ", ");
    for (size_t i = 0; i < table->key_count + shape->cell_count; i++) {
        buffer_append_format(text, i == 0 ? ") VALUES (?" : ", ?");
    }
    buffer_append_format(text, ")");
    append_ttl(set_up);
}

static bool add_write(struct set_up *set_up, const struct write_shape *shape, size_t copy,
                      struct statements *statements) {
    struct buffer *text = &set_up->text;
    const struct table_shape *table = &set_up->dataset->tables[shape->table];
    struct bench_statement *statement = &statements->items[statements->count++];
    append_write(set_up, shape, copy);
    statement->text = statements_keep(statements, text);

    buffer_append_format(text, "SELECT ");
    append_names(text, table->columns + shape->first_cell_column, shape->cell_count, "", ", ");
    buffer_append_format(text, " FROM ");
    append_table(set_up, shape->table, copy);
    buffer_append_format(text, " WHERE ");
    append_names(text, table->columns, table->key_count, "=?", " AND ");
    statement->check_text = statements_keep(statements, text);

    size_t count = table->key_count + shape->cell_count;
    size_t *markers = arena_allocate_zeroed(&statements->arena, count, sizeof(size_t));
    for (size_t i = 0; markers != NULL && i < count; i++) {
        markers[i] = (i + (shape->is_update ? shape->cell_count : 0)) % count;
    }
    statement->check_markers = markers;
    statement->key_count = table->key_count;
    statement->cell_count = shape->cell_count;
    return statement->text.data != NULL && statement->check_text.data != NULL && markers != NULL;
}

static bool add_read(struct set_up *set_up, size_t copy, struct statements *statements) {
    struct bench_statement *statement = &statements->items[statements->count++];
    buffer_append_format(&set_up->text, "SELECT * FROM ");
    append_table(set_up, 0, copy);
    buffer_append_format(&set_up->text, " WHERE %s", set_up->dataset->read_condition);
    statement->text = statements_keep(statements, &set_up->text);
    return statement->text.data != NULL;
}

static bool make_statements(struct set_up *set_up, struct statements *statements) {
    const struct dataset *dataset = set_up->dataset;
    size_t copies = (size_t)set_up->options->table_copies;
    statements->count_per_copy = dataset->write_count + 1;
    statements->items = arena_allocate_zeroed(
        &statements->arena, copies * statements->count_per_copy, sizeof(struct bench_statement));

    bool is_whole = statements->items != NULL;
    for (size_t copy = 0; copy < copies && is_whole; copy++) {
        for (size_t i = 0; i < dataset->write_count; i++) {
            is_whole &= add_write(set_up, &dataset->writes[i], copy, statements);
        }
        is_whole &= add_read(set_up, copy, statements);
    }
    return is_whole;
}

enum status built_in_run(const struct remote_options *options, struct workload_options workload,
                         const char *keyspace, struct report *report, struct error *error) {
    struct set_up set_up = {
        .keyspace = keyspace, .options = &workload, .dataset = workload.kind->dataset};
    struct generator_options *generator = &workload.generator;
    enum status status = client_connect(options->pipeline.endpoint, &set_up.client, error);
    status = status == STATUS_OK ? create_tables(&set_up, error) : status;
    if (status == STATUS_OK && set_up.dataset->first_partition != NULL) {
        status = find_series_end(&set_up, "ASC", &generator->stored_first_milliseconds, error);
    }
    if (status == STATUS_OK && set_up.dataset->first_partition != NULL) {
        status = find_series_end(&set_up, "DESC", &generator->stored_last_milliseconds, error);
    }
    client_close(set_up.client);

    struct statements statements = {0};
    if (status == STATUS_OK) {
        status = make_statements(&set_up, &statements)
                     ? remote_measure(options, &workload, &statements, report, error)
                     : error_no_memory(error);
    }
    statements_free(&statements);
    buffer_free(&set_up.text);
    return status;
}
