/* stationdb status: gathers the server's own tables in system_views into one JSON object. */
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/status_text.h"
#include "types/value.h"

#include <stdio.h>

enum {
    MAX_COLUMNS = 64
};

/* Those tables hold only text, integers and timestamps. */
static json_t *take_value(struct byte_reader *values, enum wire_type type) {
    struct wire_value value = wire_take_bytes(values);
    if (value.length < 0) {
        return json_null();
    }

    struct bytes bytes = wire_value_bytes(value);
    return type == WIRE_TYPE_TEXT ? json_stringn((const char *)bytes.data, bytes.length)
                                  : json_integer(value_to_integer(bytes));
}

/* Appends an object for each row. */
static enum status read_rows(struct client *client, const char *query, json_t *rows,
                             struct error *error) {
    struct response response;
    enum status status = client_query(client, query, &response, error);
    if (status != STATUS_OK) {
        return error_wrap(error, status, "asking for stationdb's status");
    }

    bool is_whole = response.columns.encoded.length > 0 && response.columns.count <= MAX_COLUMNS;
    struct response_column columns[MAX_COLUMNS];
    if (is_whole) {
        response_list_columns(&response.columns, columns);
    }

    for (size_t index = 0; is_whole && index < response.row_count; index++) {
        json_t *row = json_object();
        for (size_t column = 0; is_whole && column < response.columns.count; column++) {
            struct bytes name = columns[column].name;
            json_t *key = json_stringn((const char *)name.data, name.length);
            is_whole = json_object_set_new(row, json_string_value(key),
                                           take_value(&response.rest, columns[column].type)) == 0;
            json_decref(key);
        }
        is_whole &= json_array_append_new(rows, row) == 0 && !response.rest.failed;
    }
    return is_whole ? STATUS_OK
                    : error_set(error, STATUS_CORRUPT, "the server's status has an unknown form");
}

static bool is_of_table(const json_t *window, const json_t *table) {
    return json_equal(json_object_get(window, "keyspace_name"),
                      json_object_get(table, "keyspace_name")) &&
           json_equal(json_object_get(window, "table_name"), json_object_get(table, "table_name"));
}

/* False when out of memory. */
static bool give_windows_to_table(json_t *table, const json_t *windows) {
    json_t *own = json_array();
    bool has_memory = json_object_set_new(table, "windows", own) == 0;
    for (size_t index = 0; has_memory && index < json_array_size(windows); index++) {
        json_t *window = json_array_get(windows, index);
        if (is_of_table(window, table)) {
            json_object_del(window, "keyspace_name");
            json_object_del(window, "table_name");
            has_memory = json_array_append(own, window) == 0;
        }
    }
    return has_memory;
}

/* A server of release 0.1.0 keeps nothing, and has no table for it. */
static enum status read_dropped(struct client *client, json_t *report, struct error *error) {
    json_t *dropped = json_array();
    if (json_object_set_new(report, "dropped", dropped) != 0) {
        return error_no_memory(error);
    }
    return json_object_get(report, "dropped_bytes") == NULL
               ? STATUS_OK
               : read_rows(client, "SELECT * FROM system_views.stationdb_dropped", dropped, error);
}

/* The caller owns *report_out, even after a failure. */
static enum status read_report(struct client *client, json_t **report_out, struct error *error) {
    static const char *const queries[] = {"SELECT * FROM system_views.stationdb_server",
                                          "SELECT * FROM system_views.stationdb_tables",
                                          "SELECT * FROM system_views.stationdb_windows"};
    json_t *views = json_pack("[[][][]]");
    enum status status = views == NULL ? error_no_memory(error) : STATUS_OK;
    for (size_t index = 0; status == STATUS_OK && index < ARRAY_LENGTH(queries); index++) {
        status = read_rows(client, queries[index], json_array_get(views, index), error);
    }

    json_t *tables = json_array_get(views, 1);
    json_t *report = json_incref(json_array_get(json_array_get(views, 0), 0));
    json_object_del(report, "key");
    bool is_whole = json_object_set(report, "tables", tables) == 0;
    for (size_t index = 0; is_whole && index < json_array_size(tables); index++) {
        is_whole = give_windows_to_table(json_array_get(tables, index), json_array_get(views, 2));
    }

    json_decref(views);
    *report_out = report;
    return status == STATUS_OK && !is_whole ? error_no_memory(error) : status;
}

static enum status show(struct client *client, void *context, struct error *error) {
    const bool *wants_json = context;
    json_t *report = NULL;
    enum status status = read_report(client, &report, error);
    if (status == STATUS_OK) {
        status = read_dropped(client, report, error);
    }
    if (status == STATUS_OK && *wants_json) {
        json_dumpf(report, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (status == STATUS_OK) {
        status_print(report);
    }

    json_decref(report);
    return status;
}

int status_main(int argc, char **argv) {
    struct remote remote = REMOTE_DEFAULT;
    bool wants_json = false;
    const struct flag flags[] = {
        {"json", NULL, "print one JSON object", .is_set = &wants_json},
        REMOTE_ACTION_FLAGS(&remote),
    };
    const struct command_line line = {
        .command = "stationdb status",
        .description =
            "Shows a running server's memory and disk, and each table's time windows: their\n"
            "sizes, when they expire, and why any expired data is still on disk.\n",
        .examples = "  stationdb status\n"
                    "  stationdb status --json | jq '.tables[] | {table_name, file_bytes}'\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
    };
    options_parse(&line, argc, argv);
    return remote_act(&line, &remote, show, &wants_json);
}
