#include "cql_subset/system/definitions.h"

#include "cql_subset/schema/ddl_run.h"
#include "cql_subset/schema/text.h"
#include "cql_subset/syntax/ddl_table.h"
#include "types/value_time.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#define TABLE_OPTION_COLUMNS                                                                       \
    "additional_write_policy text, allow_auto_snapshot boolean, bloom_filter_fp_chance double,"    \
    "caching frozen<map<text, text>>, cdc boolean, comment text,"                                  \
    "compaction frozen<map<text, text>>, compression frozen<map<text, text>>,"                     \
    "crc_check_chance double, dclocal_read_repair_chance double, default_time_to_live int,"        \
    "extensions frozen<map<text, blob>>, gc_grace_seconds int, id uuid,"                           \
    "incremental_backups boolean, max_index_interval int, memtable text,"                          \
    "memtable_flush_period_in_ms int, min_index_interval int, read_repair text,"                   \
    "read_repair_chance double, speculative_retry text,"

#define COLUMNS_TABLE                                                                              \
    "columns (keyspace_name text, table_name text, column_name text, clustering_order text,"       \
    "column_name_bytes blob, kind text, position int, type text,"                                  \
    "PRIMARY KEY (keyspace_name, table_name, column_name))"

#define PEER_COLUMNS                                                                               \
    "peer inet, data_center text, host_id uuid, preferred_ip inet, rack text,"                     \
    "release_version text, schema_version uuid, tokens set<text>,"

#define REPAIR_COLUMNS                                                                             \
    "keyspace_name text, exception_message text, exception_stacktrace text,"                       \
    "started_at timestamp, finished_at timestamp,"

/* Each table is what would follow CREATE TABLE, and ends with a semicolon. */
static const struct definition {
    const char *name;
    enum keyspace_kind kind;
    const char *replication_factor; /* If it is replicated. */
    const char *tables;
} definitions[] = {
    {"system", KEYSPACE_SYSTEM, NULL,
     "\"IndexInfo\" (table_name text, index_name text, value blob,"
     "PRIMARY KEY (table_name, index_name));"

     "local (key text PRIMARY KEY, bootstrapped text, broadcast_address inet, broadcast_port int,"
     "cluster_name text, cql_version text, data_center text, gossip_generation int, host_id uuid,"
     "listen_address inet, listen_port int, native_protocol_version text, partitioner text,"
     "rack text, release_version text, rpc_address inet, rpc_port int, schema_version uuid,"
     "tokens set<text>, truncated_at map<uuid, blob>);"

     "peers (" PEER_COLUMNS "rpc_address inet, PRIMARY KEY (peer));"

     "peers_v2 (" PEER_COLUMNS "peer_port int, native_address inet, native_port int,"
     "preferred_port int, PRIMARY KEY (peer, peer_port));"

     "prepared_statements (prepared_id blob PRIMARY KEY, logged_keyspace text, query_string text);"

     "size_estimates (keyspace_name text, table_name text, range_start text, range_end text,"
     "mean_partition_size bigint, partitions_count bigint,"
     "PRIMARY KEY (keyspace_name, table_name, range_start, range_end));"

     "table_estimates (keyspace_name text, table_name text, range_type text, range_start text,"
     "range_end text, mean_partition_size bigint, partitions_count bigint,"
     "PRIMARY KEY (keyspace_name, table_name, range_type, range_start, range_end));"},

    {"system_auth", KEYSPACE_REPLICATED, "1",
     "cidr_groups (cidr_group text PRIMARY KEY, cidrs frozen<set<tuple<inet, smallint>>>);"
     "cidr_permissions (role text PRIMARY KEY, cidr_groups frozen<set<text>>);"
     "identity_to_role (identity text PRIMARY KEY, role text);"
     "network_permissions (role text PRIMARY KEY, dcs frozen<set<text>>);"
     "resource_role_permissons_index (resource text, role text, PRIMARY KEY (resource, role));"
     "role_members (role text, member text, PRIMARY KEY (role, member));"

     "role_permissions (role text, resource text, permissions set<text>,"
     "PRIMARY KEY (role, resource));"

     "roles (role text PRIMARY KEY, can_login boolean, is_superuser boolean, salted_hash text,"
     "member_of set<text>);"},

    {"system_distributed", KEYSPACE_REPLICATED, "3",
     "parent_repair_history (parent_id timeuuid PRIMARY KEY," REPAIR_COLUMNS
     "columnfamily_names set<text>, options map<text, text>, requested_ranges set<text>,"
     "successful_ranges set<text>);"

     "partition_denylist (ks_name text, table_name text, key blob,"
     "PRIMARY KEY ((ks_name, table_name), key));"

     "repair_history (columnfamily_name text, id timeuuid, coordinator inet," REPAIR_COLUMNS
     "coordinator_port int, parent_id timeuuid, range_begin text, range_end text, status text,"
     "participants set<inet>, participants_v2 set<text>,"
     "PRIMARY KEY ((keyspace_name, columnfamily_name), id));"

     "view_build_status (keyspace_name text, view_name text, host_id uuid, status text,"
     "PRIMARY KEY ((keyspace_name, view_name), host_id));"},

    {"system_schema", KEYSPACE_SYSTEM, NULL,
     "keyspaces (keyspace_name text PRIMARY KEY, durable_writes boolean,"
     "replication frozen<map<text, text>>);"

     "tables (keyspace_name text, table_name text, flags frozen<set<text>>," TABLE_OPTION_COLUMNS
     "PRIMARY KEY (keyspace_name, table_name));"

     COLUMNS_TABLE ";"

     "dropped_columns (keyspace_name text, table_name text, column_name text,"
     "dropped_time timestamp, kind text, type text,"
     "PRIMARY KEY (keyspace_name, table_name, column_name));"

     "types (keyspace_name text, type_name text, field_names frozen<list<text>>,"
     "field_types frozen<list<text>>, PRIMARY KEY (keyspace_name, type_name));"

     "indexes (keyspace_name text, table_name text, index_name text, kind text,"
     "options frozen<map<text, text>>, PRIMARY KEY (keyspace_name, table_name, index_name));"

     "triggers (keyspace_name text, table_name text, trigger_name text,"
     "options frozen<map<text, text>>, PRIMARY KEY (keyspace_name, table_name, trigger_name));"

     "functions (keyspace_name text, function_name text, argument_types frozen<list<text>>,"
     "argument_names frozen<list<text>>, body text, called_on_null_input boolean, language text,"
     "return_type text, PRIMARY KEY (keyspace_name, function_name, argument_types));"

     "aggregates (keyspace_name text, aggregate_name text, argument_types frozen<list<text>>,"
     "final_func text, initcond text, return_type text, state_func text, state_type text,"
     "PRIMARY KEY (keyspace_name, aggregate_name, argument_types));"

     "views (keyspace_name text, view_name text, base_table_id uuid, base_table_name text,"
     "include_all_columns boolean, where_clause text," TABLE_OPTION_COLUMNS
     "PRIMARY KEY (keyspace_name, view_name));"},

    {"system_traces", KEYSPACE_REPLICATED, "2",
     "sessions (session_id uuid PRIMARY KEY, client inet, command text, coordinator inet,"
     "coordinator_port int, duration int, parameters map<text, text>, request text,"
     "started_at timestamp);"

     "events (session_id uuid, event_id timeuuid, activity text, source inet, source_elapsed int,"
     "source_port int, thread text, PRIMARY KEY (session_id, event_id));"},

    {"system_views", KEYSPACE_VIRTUAL, NULL,
     "clients (address inet, port int, client_options frozen<map<text, text>>,"
     "connection_stage text, driver_name text, driver_version text, hostname text,"
     "keyspace_name text, protocol_version int, request_count bigint, ssl_cipher_suite text,"
     "ssl_enabled boolean, ssl_protocol text, username text, PRIMARY KEY (address, port))"
     " WITH comment = 'currently connected clients';"

     "settings (name text PRIMARY KEY, value text) WITH comment = 'current settings';"

     "stationdb_dropped (keyspace_name text, table_name text, id bigint, statement text,"
     "sender text, dropped_at timestamp, kept_until timestamp, size_bytes bigint,"
     "PRIMARY KEY (keyspace_name, table_name, id))"
     " WITH comment = 'what DROP and TRUNCATE have removed, and UNDROP can bring back';"

     "stationdb_server (key text PRIMARY KEY, log_bytes bigint, log_sync_count bigint,"
     "memtable_bytes bigint, cache_bytes bigint, io_backend text, memory_budget_bytes bigint,"
     "uptime_seconds bigint, version text, clock timestamp, file_bytes bigint,"
     "dropped_bytes bigint, disk_limit_bytes bigint, backup_count bigint, backed_up_at timestamp, "
     "trouble text)"
     " WITH comment = 'what the server holds and has done';"

     "stationdb_statements (key text, request bigint, part int, received_at timestamp, kind text,"
     "keyspace_name text, table_name text, statement text, bound_values frozen<list<text>>,"
     "consistency text, prepared boolean, outcome text, injected boolean,"
     "delay_milliseconds bigint, PRIMARY KEY (key, request, part))"
     " WITH comment = 'the latest statements, on a server with test controls';"

     "stationdb_tables (keyspace_name text, table_name text, memtable_bytes bigint,"
     "file_count bigint, file_bytes bigint, window_count bigint, next_expiry timestamp,"
     "window_seconds bigint, flushed_bytes bigint, compacted_bytes bigint,"
     "old_format_bytes bigint, PRIMARY KEY (keyspace_name, table_name))"
     " WITH comment = 'what each table holds in memory and on disk';"

     "stationdb_windows (keyspace_name text, table_name text, window_start timestamp,"
     "memtable_bytes bigint, file_count bigint, file_bytes bigint, expiry timestamp,"
     "lingering text, PRIMARY KEY (keyspace_name, table_name, window_start))"
     " WITH comment = 'what each time window holds, and why dead data is still in it';"},

    {"system_virtual_schema", KEYSPACE_VIRTUAL, NULL,
     "keyspaces (keyspace_name text PRIMARY KEY) WITH comment = 'virtual keyspace definitions';"

     "tables (keyspace_name text, table_name text, comment text,"
     "PRIMARY KEY (keyspace_name, table_name)) WITH comment = 'virtual table definitions';"

     COLUMNS_TABLE " WITH comment = 'virtual column definitions';"},
};

struct short_text system_token_text(int64_t token) {
    struct short_text text;
    (void)snprintf(text.text, sizeof(text.text), "%" PRId64, token);
    return text;
}

/* The same on every node and after every start. */
static void derive_id(struct table *draft) {
    XXH64_hash_t seed = XXH3_64bits(draft->keyspace, strlen(draft->keyspace));
    XXH128_hash_t hash = XXH3_128bits_withSeed(draft->name, strlen(draft->name), seed);
    store_u64(draft->id, hash.high64);
    store_u64(draft->id + 8, hash.low64);
    uuid_set_version(draft->id, 3);
}

/* Replaces `run->keyspace`, of which the caller holds a reference, by one with the next table. */
static bool add_table(struct parser *parser, struct ddl_run *run) {
    struct ddl ddl = {0};
    ddl_parse_create_table(parser, &ddl);
    parser_expect(parser, ";");

    struct table draft;
    if (parser->failed || !ddl_draft_table(&ddl, run, &draft)) {
        return false;
    }
    derive_id(&draft);

    const struct table *table = table_create(&draft);
    const struct keyspace *larger =
        table == NULL ? NULL : keyspace_with_table(run->keyspace, table->name, table);
    table_release(table);
    keyspace_release(run->keyspace);
    run->keyspace = larger;
    return larger != NULL || cql_no_memory(run->error);
}

static bool draft_keyspace(const struct definition *definition, struct arena *arena,
                           struct keyspace *draft, struct cql_error *error) {
    const char *factor = definition->replication_factor;
    *draft = (struct keyspace){.name = definition->name,
                               .kind = definition->kind,
                               .durable_writes = true,
                               .replication_factor =
                                   factor == NULL ? 1 : (uint32_t)strtoul(factor, NULL, 10)};

    struct buffer replication = {0};
    text_map_put(&replication, "class",
                 factor == NULL ? STRATEGY_PACKAGE "LocalStrategy"
                                : STRATEGY_PACKAGE "SimpleStrategy");
    if (factor != NULL) {
        text_map_put(&replication, "replication_factor", factor);
    }
    return text_map_finish(&replication, arena, &draft->replication, error);
}

static bool add_keyspace(const struct definition *definition, const struct schema **schema,
                         struct arena *arena, struct cql_error *error) {
    const struct keyspace *stored = definition->kind == KEYSPACE_REPLICATED
                                        ? schema_find_keyspace(*schema, definition->name)
                                        : NULL;
    if (stored != NULL && stored->kind == KEYSPACE_USER) {
        return true;
    }

    struct keyspace draft;
    if (stored != NULL) {
        draft = keyspace_draft(stored);
    } else if (!draft_keyspace(definition, arena, &draft, error)) {
        return false;
    }

    struct parser parser;
    parser_start(&parser, bytes_of_text(definition->tables), arena, error);
    struct ddl_run run = {.keyspace = keyspace_create(&draft), .arena = arena, .error = error};
    bool is_made = run.keyspace != NULL || cql_no_memory(error);
    while (is_made && parser.token.kind != TOKEN_END) {
        is_made = add_table(&parser, &run);
        arena_reset(arena);
    }

    is_made = is_made && (schema_add_keyspace(schema, run.keyspace) || cql_no_memory(error));
    keyspace_release(run.keyspace);
    return is_made;
}

enum status system_definitions_add(const struct schema **schema, struct error *error) {
    struct arena arena = {0};
    struct cql_error failure;
    bool is_made = true;
    for (size_t index = 0; is_made && index < ARRAY_LENGTH(definitions); index++) {
        is_made = add_keyspace(&definitions[index], schema, &arena, &failure);
    }
    arena_free(&arena);

    return is_made ? STATUS_OK
                   : error_set(error, STATUS_NO_MEMORY, "making the system tables: %s",
                               failure.error.message);
}
