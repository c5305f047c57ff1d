#include "cql_subset/syntax/control.h"
#include "cql_subset/system/definitions.h"
#include "cql_subset/system/rows.h"

#include <stdlib.h>

/* The release whose answers are given. cqlsh warns of any other that begins with 5.0. */
#define CASSANDRA_RELEASE "5.0.0"

void system_tables_start(struct system_tables *system) {
    system->start_wall_seconds = clock_wall_seconds(system->clock);
    system->start_steady_microseconds = system->clock->steady_microseconds(system->clock);
}

void system_tables_stop(struct system_tables *system) {
    free(system->traces);
    system->traces = NULL;
}

static void add_local(struct system_rows *rows) {
    static const char *const texts[][2] = {
        {"key", "local"},
        {"bootstrapped", "COMPLETED"},
        {"cql_version", "3.4.7"},
        {"native_protocol_version", "5"},
        {"partitioner", "org.apache.cassandra.dht." SYSTEM_PARTITIONER},
        {"release_version", CASSANDRA_RELEASE},
    };
    for (size_t index = 0; index < ARRAY_LENGTH(texts); index++) {
        system_rows_set_text(rows, texts[index][0], texts[index][1]);
    }

    static const char *const endpoints[][2] = {{"broadcast_address", "broadcast_port"},
                                               {"listen_address", "listen_port"},
                                               {"rpc_address", "rpc_port"}};
    for (size_t index = 0; index < ARRAY_LENGTH(endpoints); index++) {
        system_rows_set(rows, endpoints[index][0], system_address(&rows->session->server));
        system_rows_set_number(rows, endpoints[index][1], rows->session->server.port);
    }

    const struct schema *schema = rows->system->catalog->stored;
    system_rows_set_text(rows, "cluster_name", schema->node.cluster);
    system_rows_set_text(rows, "data_center", schema->node.datacenter);
    system_rows_set_text(rows, "rack", schema->node.rack);
    system_rows_set_number(rows, "gossip_generation", rows->system->start_wall_seconds);
    system_rows_set_uuid(rows, "host_id", schema->host_id);
    system_rows_set_uuid(rows, "schema_version", schema->version);

    buffer_append_u32(&rows->value, SYSTEM_TOKEN_COUNT);
    for (int index = 0; index < SYSTEM_TOKEN_COUNT; index++) {
        wire_append_bytes(&rows->value, bytes_of_text(system_token_text(system_token(index)).text));
    }
    system_rows_set_built(rows, "tokens");
    system_rows_end(rows);
}

/* Fails if the server keeps no log: an empty table would let a wrong test pass. */
static void add_statements(struct system_rows *rows) {
    const struct system_tables *system = rows->system;
    if (system->fill_statements == NULL) {
        rows->status = error_set(rows->error, STATUS_INVALID,
                                 "This server logs no statements: " CONTROLS_HINT);
        return;
    }
    if (rows->session->role != CQL_ROLE_ADMIN) {
        rows->status = error_set(rows->error, STATUS_INVALID,
                                 "Only an admin may read the statements of all users");
        return;
    }

    system->fill_statements(rows, system->statement_log);
}

/* A NULL table stands for all of the keyspace's. The tables that are left out have no rows. */
static const struct {
    const char *keyspace;
    const char *table;
    void (*fill)(struct system_rows *rows);
} sources[] = {
    {"system", "IndexInfo", system_schema_fill_built_indexes},
    {"system", "local", add_local},
    {"system", "size_estimates", system_estimates_fill},
    {"system", "table_estimates", system_estimates_fill},
    {"system_schema", NULL, system_schema_fill},
    {"system_traces", NULL, system_traces_fill},
    {"system_views", "clients", system_listener_fill_clients},
    {"system_views", "settings", system_listener_fill_settings},
    {"system_views", "stationdb_dropped", system_usage_fill_dropped},
    {"system_views", "stationdb_server", system_usage_fill_server},
    {"system_views", "stationdb_statements", add_statements},
    {"system_views", "stationdb_tables", system_usage_fill_tables},
    {"system_views", "stationdb_windows", system_usage_fill_windows},
    {"system_virtual_schema", NULL, system_schema_fill},
};

enum status system_tables_snapshot(const struct system_tables *system, const struct table *table,
                                   const struct cql_session *session, struct system_scope scope,
                                   struct snapshot *snapshot, struct error *error) {
    struct system_rows rows = {.system = system,
                               .session = session,
                               .table = table,
                               .scope = scope,
                               .snapshot = snapshot,
                               .error = error};
    for (size_t index = 0; index < ARRAY_LENGTH(sources); index++) {
        if (strcmp(sources[index].keyspace, table->keyspace) == 0 &&
            (sources[index].table == NULL || strcmp(sources[index].table, table->name) == 0)) {
            sources[index].fill(&rows);
        }
    }

    system_rows_free(&rows);
    return rows.status;
}
