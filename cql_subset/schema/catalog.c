#include "cql_subset/schema/catalog.h"

#include "base/log.h"
#include "types/value_time.h"

#include <bsd/stdlib.h>
#include <bsd/string.h>

struct unstored_change {
    const struct schema *schema;
    uint64_t engine_generation;
};

void catalog_random_uuid(uint8_t uuid[UUID_BYTES]) {
    arc4random_buf(uuid, UUID_BYTES);
    uuid_set_version(uuid, 4);
}

void catalog_time_uuid(uint8_t uuid[UUID_BYTES], int64_t wall_microseconds) {
    catalog_random_uuid(uuid);
    uint64_t ticks = (uint64_t)wall_microseconds * TIMEUUID_TICKS_PER_MICROSECOND;
    timeuuid_store(uuid, ticks + TIMEUUID_EPOCH_TICKS, load_u64(uuid + 8));
}

/* The catalog and the engine list the same tables, since one edit of the manifest changes both. */
static enum status check_storage(const struct catalog *catalog, struct error *error) {
    for (size_t position = 0; position < catalog->schema->keyspace_count; position++) {
        const struct keyspace *keyspace = catalog->schema->keyspaces[position];
        for (size_t index = 0; index < keyspace->table_count; index++) {
            const struct table *table = keyspace->tables[index];
            if (!engine_restate_settings(catalog->engine, &table->settings)) {
                return error_set(error, STATUS_CORRUPT,
                                 "the file manifest lacks the table %s.%s; restore a backup",
                                 keyspace->name, table->name);
            }
        }
    }
    return STATUS_OK;
}

static void choose_name(char name[NODE_NAME_BYTES], const char *wanted) {
    if (wanted[0] != 0) {
        strlcpy(name, wanted, NODE_NAME_BYTES);
    }
}

/* Keyspaces name the data centre, and drivers remember the cluster. */
static void warn_of_name(const char *what, const char *kept, const char *wanted) {
    if (wanted[0] != 0 && strcmp(kept, wanted) != 0) {
        log_warning("the %s stays '%s', not '%s': a data folder keeps the names it was made with",
                    what, kept, wanted);
    }
}

static enum status load_schema(struct catalog *catalog, const struct node_names *wanted,
                               struct error *error) {
    struct bytes stored = engine_catalog(catalog->engine);
    catalog->is_stored = stored.length > 0;
    if (catalog->is_stored) {
        enum status status = schema_decode(stored, &catalog->schema, error);
        if (status != STATUS_OK) {
            return status;
        }

        const struct node_names *kept = &catalog->schema->node;
        warn_of_name("data centre", kept->datacenter, wanted->datacenter);
        warn_of_name("rack", kept->rack, wanted->rack);
        warn_of_name("cluster's name", kept->cluster, wanted->cluster);
        return check_storage(catalog, error);
    }

    struct schema draft = {.node = NODE_NAMES_DEFAULT};
    choose_name(draft.node.datacenter, wanted->datacenter);
    choose_name(draft.node.rack, wanted->rack);
    choose_name(draft.node.cluster, wanted->cluster);
    catalog_random_uuid(draft.host_id);
    catalog_random_uuid(draft.version);
    catalog->schema = schema_create(&draft);
    return catalog->schema == NULL ? error_no_memory(error) : STATUS_OK;
}

enum status catalog_open(struct catalog *catalog, const struct catalog_options *options,
                         struct error *error) {
    *catalog =
        (struct catalog){.engine = options->engine, .clock = options->clock, .generation = 1};
    enum status status = load_schema(catalog, &options->node, error);
    if (status == STATUS_OK) {
        status = options->add_system(&catalog->schema, error);
    }
    if (status == STATUS_OK) {
        catalog->stored = schema_retain(catalog->schema);
    }
    return status;
}

static struct unstored_change *unstored_changes(const struct catalog *catalog) {
    return BUFFER_ITEMS(&catalog->unstored, struct unstored_change);
}

void catalog_close(struct catalog *catalog) {
    for (size_t index = 0; index < BUFFER_COUNT(&catalog->unstored, struct unstored_change);
         index++) {
        schema_release(unstored_changes(catalog)[index].schema);
    }
    buffer_free(&catalog->unstored);
    schema_release(catalog->stored);
    schema_release(catalog->schema);
    *catalog = (struct catalog){0};
}

void catalog_note_progress(struct catalog *catalog) {
    struct unstored_change *changes = unstored_changes(catalog);
    while (catalog_has_unstored_change(catalog) &&
           engine_is_durable(catalog->engine, changes->engine_generation)) {
        schema_release(catalog->stored);
        catalog->stored = changes->schema;
        catalog->is_stored = true;
        catalog->unstored.length -= sizeof(*changes);
        memmove(changes, changes + 1, catalog->unstored.length);
    }
}

bool catalog_is_table_stored(const struct catalog *catalog, const struct table *table) {
    const struct keyspace *stored = schema_find_keyspace(catalog->stored, table->keyspace);
    if (!catalog->is_stored || stored == NULL ||
        keyspace_find_table(stored, table->name) != table) {
        return false;
    }
    return bytes_equal(stored->replication,
                       schema_find_keyspace(catalog->schema, table->keyspace)->replication);
}

static void append_settings(struct buffer *settings, const struct schema *schema) {
    for (size_t position = 0; position < schema->keyspace_count; position++) {
        const struct keyspace *keyspace = schema->keyspaces[position];
        for (size_t index = 0; index < keyspace->table_count; index++) {
            if (!keyspace->tables[index]->is_system) {
                buffer_append(settings, &keyspace->tables[index]->settings,
                              sizeof(struct table_settings));
            }
        }
    }
}

enum status catalog_change(struct catalog *catalog, const struct schema *schema,
                           struct engine_request *request, struct error *error) {
    struct buffer encoded = {0};
    struct buffer settings = {0};
    schema_encode(schema, &encoded);
    append_settings(&settings, schema);
    bool has_room = buffer_reserve(&catalog->unstored, sizeof(struct unstored_change)) != NULL;

    enum status status =
        encoded.failed || settings.failed || !has_room
            ? error_no_memory(error)
            : engine_change_schema(catalog->engine, buffer_bytes(&encoded),
                                   BUFFER_ITEMS(&settings, struct table_settings),
                                   BUFFER_COUNT(&settings, struct table_settings), request, error);
    if (status == STATUS_OK) {
        const struct schema *old = catalog->schema;
        catalog->schema = schema_retain(schema);
        schema_release(old);
        catalog->generation++;

        struct unstored_change change = {schema_retain(schema),
                                         engine_schema_generation(catalog->engine)};
        buffer_append(&catalog->unstored, &change, sizeof(change));
    }

    buffer_free(&encoded);
    buffer_free(&settings);
    return status;
}

const char *catalog_keyspace_name(struct qualified_name name, const char *session_keyspace,
                                  struct cql_error *error) {
    if (name.keyspace != NULL) {
        return name.keyspace;
    }
    if (session_keyspace != NULL && session_keyspace[0] != 0) {
        return session_keyspace;
    }

    cql_error_format(error, CQL_INVALID,
                     "No keyspace has been specified. USE a keyspace, or explicitly specify "
                     "keyspace.tablename");
    return NULL;
}

const struct table *catalog_find_table(const struct catalog *catalog, struct qualified_name name,
                                       const char *session_keyspace, struct cql_error *error) {
    const char *keyspace_name = catalog_keyspace_name(name, session_keyspace, error);
    if (keyspace_name == NULL) {
        return NULL;
    }

    const struct keyspace *keyspace = schema_find_keyspace(catalog->schema, keyspace_name);
    if (keyspace == NULL) {
        cql_error_format(error, CQL_INVALID, "keyspace %s does not exist", keyspace_name);
        return NULL;
    }

    const struct table *table = keyspace_find_table(keyspace, name.name);
    if (table == NULL) {
        cql_error_format(error, CQL_INVALID, "table %s does not exist", name.name);
    }
    return table;
}

bool catalog_lack_column(const struct table *table, const char *name, struct cql_error *error) {
    return cql_invalid(error, "Undefined column name %s in table %s.%s",
                       identifier_quoted(name).text, identifier_quoted(table->keyspace).text,
                       identifier_quoted(table->name).text);
}

void catalog_refuse_change(const char *keyspace, struct cql_error *error) {
    cql_error_format(error, CQL_UNAUTHORIZED, "%s keyspace is not user-modifiable.", keyspace);
}

bool catalog_check_writable(const struct keyspace *keyspace, const struct table *table,
                            struct cql_error *error) {
    if (!table->is_system) {
        return true;
    }
    if (keyspace->kind == KEYSPACE_VIRTUAL) {
        return cql_invalid(error, "Modification is not supported by table %s.%s", table->keyspace,
                           table->name);
    }

    catalog_refuse_change(table->keyspace, error);
    return false;
}
