#include "bench/table/scratch.h"

#include "client/values.h"
#include "cql_subset/cql.h"
#include "tools/common/text.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    DESCRIPTION_COLUMNS = 4
};

enum status scratch_describe(struct cluster *cluster, const struct table_name *name,
                             struct buffer *script, struct error *error) {
    char text[sizeof(struct short_text) + 32];
    snprintf(text, sizeof(text), "DESCRIBE KEYSPACE %s", identifier_quoted(name->keyspace).text);
    struct response rows;
    enum status status =
        cluster_call(cluster, (struct cluster_request){.text = text}, &rows, error);
    if (status != STATUS_OK) {
        return error_wrap(error, status,
                          "reading the definition, which --schema FILE can give too");
    }

    for (size_t i = 1; i <= (size_t)rows.row_count * DESCRIPTION_COLUMNS; i++) {
        struct bytes value = response_take_bytes(&rows);
        if (i % DESCRIPTION_COLUMNS == 0) {
            buffer_append_bytes(script, value);
            buffer_append_u8(script, '\n');
        }
    }
    return script->failed ? error_no_memory(error) : STATUS_OK;
}

static enum status create_keyspace(struct cluster *cluster, const struct scratch_options *options,
                                   struct error *error) {
    struct script script = {options->script, 1};
    struct script_statement statement;
    struct bytes settings = {0};
    while (options->keeps_replication && settings.length == 0 && script_next(&script, &statement)) {
        settings = rewrite_keyspace_options(options->renaming, statement.text);
    }

    /* A system keyspace's own strategy is for no other. */
    struct buffer text = {0};
    if (settings.length == 0 || text_contains(settings, "LocalStrategy")) {
        cluster_append_keyspace(cluster, options->renaming.scratch, &text);
    } else {
        buffer_append_format(&text, "CREATE KEYSPACE IF NOT EXISTS %s", options->renaming.scratch);
        buffer_append_bytes(&text, settings);
    }
    return cluster_define_taking(cluster, &text, error);
}

/* Or the server would keep the made-up rows after the drop. Cassandra 4 refuses the option. */
static void forgo_snapshots(struct cluster *cluster, struct renaming renaming) {
    struct buffer text = {0};
    struct error ignored;
    buffer_append_format(&text, "ALTER TABLE %s.%s WITH allow_auto_snapshot = false",
                         renaming.scratch, identifier_quoted(renaming.original->table).text);
    cluster_define_taking(cluster, &text, &ignored);
}

enum status scratch_create(struct cluster *cluster, const struct scratch_options *options,
                           struct error *error) {
    enum status status = create_keyspace(cluster, options, error);
    struct script script = {options->script, 1};
    struct script_statement statement;
    struct definition_state state = {0};
    while (status == STATUS_OK && script_next(&script, &statement)) {
        struct buffer text = {0};
        if (rewrite_definition(options->renaming, statement.text, &state, &text)) {
            status = cluster_define_taking(cluster, &text, error);
        }
        buffer_free(&text);
        if (status != STATUS_OK) {
            error_prefix(error, "%s", text_excerpt(statement.text).text);
        }
    }
    if (status == STATUS_OK && !state.has_table) {
        return error_set(error, STATUS_NOT_FOUND, "the schema has no table %s",
                         table_name_text(options->renaming.original).text);
    }

    if (status == STATUS_OK) {
        forgo_snapshots(cluster, options->renaming);
    }
    if (status == STATUS_OK && options->ttl_seconds > 0) {
        struct buffer text = {0};
        buffer_append_format(&text, "ALTER TABLE %s.%s WITH default_time_to_live = %" PRId64,
                             options->renaming.scratch,
                             identifier_quoted(options->renaming.original->table).text,
                             options->ttl_seconds);
        status = cluster_define_taking(cluster, &text, error);
    }
    return status == STATUS_OK ? status : error_wrap(error, status, "making the scratch table");
}

enum status scratch_read_ttl(struct cluster *cluster, const struct table_name *name,
                             int64_t *seconds_out, struct error *error) {
    const struct wire_value values[] = {value_of_text(name->keyspace), value_of_text(name->table)};
    struct cluster_request request = {
        .text = "SELECT default_time_to_live FROM system_schema.tables "
                "WHERE keyspace_name = ? AND table_name = ?",
        .values = values,
        .value_count = ARRAY_LENGTH(values),
    };
    struct response rows;
    enum status status = cluster_call(cluster, request, &rows, error);
    *seconds_out = rows.row_count > 0 ? response_take_integer(&rows, 0) : 0;
    return status;
}

enum status scratch_empty(struct cluster *cluster, const struct table_name *name,
                          struct error *error) {
    struct buffer text = {0};
    buffer_append_format(&text, "TRUNCATE %s", table_name_text(name).text);
    return cluster_define_taking(cluster, &text, error);
}

enum status scratch_drop(struct cluster *cluster, const struct table_name *name,
                         struct error *error) {
    struct buffer text = {0};
    buffer_append_format(&text, "DROP KEYSPACE IF EXISTS %s", name->keyspace);
    enum status status = cluster_define_taking(cluster, &text, error);

    /* A login that may not drop the keyspace may not have made it either. */
    bool exists = true;
    struct error ignored;
    return status != STATUS_OK &&
                   keyspace_exists(cluster, name->keyspace, &exists, &ignored) == STATUS_OK &&
                   !exists
               ? STATUS_OK
               : status;
}
