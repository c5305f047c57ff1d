#include "tools/copy/schema.h"

#include "base/arena.h"
#include "client/values.h"
#include "tools/common/table_definition.h"
#include "tools/common/text.h"
#include "types/identifier.h"

#include <stdio.h>

/* A row of DESCRIBE. */
struct definition {
    const char *kind;
    const char *name;
    const char *statement;
};

static bool is_kind(const struct definition *definition, const char *kind) {
    return strcmp(definition->kind, kind) == 0;
}

/* Of one table, all types are taken along, since types nest. */
static bool is_wanted(const struct definition *definition, const struct copy_options *options) {
    if (options->table == NULL || is_kind(definition, "keyspace") || is_kind(definition, "type")) {
        return true;
    }
    if (is_kind(definition, "table")) {
        return strcmp(definition->name, options->table) == 0 ||
               strcmp(definition->name, identifier_quoted(options->table).text) == 0;
    }

    char subject[2 * sizeof(struct short_text) + 8];
    snprintf(subject, sizeof(subject), " ON %s.%s ", identifier_quoted(options->keyspace).text,
             identifier_quoted(options->table).text);
    return is_kind(definition, "index") && strstr(definition->statement, subject) != NULL;
}

static void append_statement(struct buffer *text, const struct definition *definition,
                             const struct copy_options *options) {
    const char *replication = options->replication;
    if (is_kind(definition, "keyspace") && replication != NULL) {
        bool is_factor = replication[strspn(replication, "0123456789")] == '\0';
        buffer_append_format(
            text, "CREATE KEYSPACE IF NOT EXISTS %s WITH replication = %s%s%s",
            identifier_quoted(options->keyspace).text,
            is_factor ? "{'class': 'NetworkTopologyStrategy', 'replication_factor': " : "",
            replication, is_factor ? "}" : "");
        return;
    }

    /* The kind is the word before the name, as in CREATE CUSTOM INDEX name. */
    const char *statement = definition->statement;
    const char *word = strcasestr(statement, definition->kind);
    const char *name = word == NULL ? statement : word + strlen(definition->kind);
    buffer_append_format(text, "%.*s IF NOT EXISTS%s", (int)(name - statement), statement, name);
}

static void leave_out(const struct definition *definition, const char *reason) {
    fprintf(stderr, "Left out the %s %s: %s\n", definition->kind,
            text_excerpt(bytes_of_text(definition->name)).text, reason);
}

static enum status create(struct cluster *target, const struct definition *definition,
                          const struct copy_options *options, struct error *error) {
    bool is_index = is_kind(definition, "index");
    if (!is_index && !is_kind(definition, "keyspace") && !is_kind(definition, "type") &&
        !is_kind(definition, "table")) {
        leave_out(definition, "only types, tables and indexes are copied");
        return STATUS_OK;
    }

    struct buffer text = {0};
    append_statement(&text, definition, options);
    enum status status = cluster_define_taking(target, &text, error);

    if (status == STATUS_INVALID && is_index) {
        leave_out(definition, error->message);
        return STATUS_OK;
    }
    return status == STATUS_OK
               ? status
               : error_wrap(error, status,
                            "creating the %s %s on the target (see --replication and "
                            "--existing-tables)",
                            definition->kind, definition->name);
}

static enum status note_replication(struct cluster *target, const struct copy_options *options,
                                    struct error *error) {
    bool exists = false;
    enum status status = keyspace_exists(target, options->keyspace, &exists, error);
    if (exists && options->replication != NULL) {
        fputs("The target has the keyspace already, and it keeps its replication.\n", stderr);
    } else if (!exists && options->replication == NULL && cluster_node_count(target) > 1) {
        fputs("The keyspace gets the source's replication; --replication sets another.\n", stderr);
    }
    return status;
}

enum status copy_schema(struct cluster *source, struct cluster *target,
                        const struct copy_options *options, struct error *error) {
    char text[sizeof(struct short_text) + 32];
    snprintf(text, sizeof(text), "DESCRIBE KEYSPACE %s", identifier_quoted(options->keyspace).text);
    struct response rows;
    enum status status = cluster_call(source, (struct cluster_request){.text = text}, &rows, error);
    if (status != STATUS_OK) {
        return error_wrap(error, status,
                          "the source cannot describe its schema, so create the tables and pass "
                          "--existing-tables");
    }

    struct arena arena = {0};
    status = note_replication(target, options, error);
    for (uint32_t i = 0; i < rows.row_count && status == STATUS_OK; i++) {
        response_take_bytes(&rows); /* The keyspace. */
        struct definition definition = {.kind = arena_copy(&arena, response_take_bytes(&rows))};
        definition.name = arena_copy(&arena, response_take_bytes(&rows));
        definition.statement = arena_copy(&arena, response_take_bytes(&rows));

        if (definition.kind == NULL || definition.name == NULL || definition.statement == NULL) {
            status = error_no_memory(error);
        } else if (is_wanted(&definition, options)) {
            status = create(target, &definition, options, error);
        }
    }
    arena_free(&arena);
    return status;
}
