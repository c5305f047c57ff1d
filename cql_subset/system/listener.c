/* system_views.clients and settings. The settings are those of Cassandra's that have a meaning
 * here. */
#include "cql_subset/schema/options.h"
#include "cql_subset/system/definitions.h"
#include "cql_subset/system/rows.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

static struct short_text address_text(const struct cql_address *address) {
    struct short_text text = {""};
    inet_ntop(address->length == 4 ? AF_INET : AF_INET6, address->bytes, text.text,
              sizeof(text.text));
    return text;
}

static void set_if_known(struct system_rows *rows, const char *column_name, const char *text) {
    if (text != NULL && text[0] != 0) {
        system_rows_set_text(rows, column_name, text);
    }
}

static void set_options(struct system_rows *rows, struct bytes options) {
    struct byte_reader reader = byte_reader_of(options);
    size_t count = byte_reader_take_u16(&reader);
    buffer_append_u32(&rows->value, (uint32_t)count);
    for (size_t index = 0; index < 2 * count; index++) {
        wire_append_bytes(&rows->value, wire_take_string(&reader));
    }

    struct error ignored;
    struct bytes map = buffer_bytes(&rows->value);
    if (!rows->value.failed && value_validate(&type_text_map, map, &ignored) == STATUS_OK &&
        value_normalize(&type_text_map, &map, &rows->arena, &ignored) == STATUS_OK) {
        system_rows_set(rows, "client_options", map);
        static const char *const columns[][2] = {{"driver_name", "DRIVER_NAME"},
                                                 {"driver_version", "DRIVER_VERSION"}};
        for (size_t index = 0; index < ARRAY_LENGTH(columns); index++) {
            struct bytes value = text_map_find(map, columns[index][1]);
            if (value.data != NULL) {
                system_rows_set(rows, columns[index][0], value);
            }
        }
    }
    buffer_clear(&rows->value);
}

/* Only an admin sees the connections of others. */
static void add_client(void *context, const struct cql_client *client) {
    struct system_rows *rows = context;
    const struct cql_session *session = client->session;
    if (rows->session->role != CQL_ROLE_ADMIN && session != rows->session) {
        return;
    }

    system_rows_set(rows, "address", system_address(&session->client));
    system_rows_set_number(rows, "port", session->client.port);
    system_rows_set_text(rows, "hostname", address_text(&session->client).text);
    system_rows_set_text(rows, "connection_stage", client->stage);
    system_rows_set_number(rows, "request_count", session->request_count);
    system_rows_set_number(rows, "ssl_enabled", rows->system->listener.has_tls);
    set_if_known(rows, "ssl_protocol", client->tls_protocol);
    set_if_known(rows, "ssl_cipher_suite", client->tls_cipher);
    set_if_known(rows, "keyspace_name", session->keyspace);
    set_if_known(rows, "username", client->user);
    if (client->protocol_version != 0) {
        system_rows_set_number(rows, "protocol_version", client->protocol_version);
    }
    if (client->options.length > 0) {
        set_options(rows, client->options);
    }
    system_rows_end(rows);
}

void system_listener_fill_clients(struct system_rows *rows) {
    const struct cql_listener *listener = &rows->system->listener;
    if (listener->visit_clients != NULL) {
        listener->visit_clients(listener->server, add_client, rows);
    }
}

static void add_setting(struct system_rows *rows, const char *name, const char *value) {
    system_rows_set_text(rows, "name", name);
    system_rows_set_text(rows, "value", value);
    system_rows_end(rows);
}

static void add_number(struct system_rows *rows, const char *name, int64_t number,
                       const char *unit) {
    struct short_text value;
    (void)snprintf(value.text, sizeof(value.text), "%" PRId64 "%s", number, unit);
    add_setting(rows, name, value.text);
}

void system_listener_fill_settings(struct system_rows *rows) {
    const struct system_tables *system = rows->system;
    const struct cql_listener *listener = &system->listener;
    struct short_text address = address_text(&rows->session->server);
    const char *const texts[][2] = {
        {"authenticator.class_name",
         listener->has_logins ? "PasswordAuthenticator" : "AllowAllAuthenticator"},
        {"batch_size_fail_threshold", "50KiB"},
        {"batch_size_warn_threshold", "5KiB"},
        {"cdc_enabled", "false"},
        {"client_encryption_options.enabled", listener->has_tls ? "true" : "false"},
        {"cluster_name", system->catalog->stored->node.cluster},
        {"commitlog_sync", "batch"},
        {"endpoint_snitch", "SimpleSnitch"},
        {"listen_address", address.text},
        {"materialized_views_enabled", "false"},
        {"partitioner", "org.apache.cassandra.dht." SYSTEM_PARTITIONER},
        {"rpc_address", address.text},
        {"sasi_indexes_enabled", "false"},
        {"storage_compatibility_mode", system->is_strict ? "CASSANDRA_4" : "NONE"},
        {"user_defined_functions_enabled", "false"},
    };
    for (size_t index = 0; index < ARRAY_LENGTH(texts); index++) {
        add_setting(rows, texts[index][0], texts[index][1]);
    }

    add_number(rows, "native_transport_max_concurrent_connections",
               (int64_t)listener->connection_limit, "");
    add_number(rows, "native_transport_max_frame_size", FRAME_MAX_BODY_BYTES >> 20, "MiB");
    add_number(rows, "native_transport_port", rows->session->server.port, "");
    add_number(rows, "num_tokens", SYSTEM_TOKEN_COUNT, "");
    add_number(rows, "range_request_timeout", system->read_timeout_milliseconds, "ms");
    add_number(rows, "read_request_timeout", system->read_timeout_milliseconds, "ms");
}
