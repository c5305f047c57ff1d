#include "tools/ocpp/station_view.h"

#include "tools/common/moment.h"
#include "tools/common/progress.h"
#include "tools/ocpp/render.h"
#include "tools/records/json_text.h"

#include <stdlib.h>

static void put(struct buffer *out, const char *text) {
    buffer_append_bytes(out, bytes_of_text(text));
}

/* These append what leads up to a value, and then the value, or null if it is absent. */

static void put_text(struct buffer *out, const char *lead, struct bytes text) {
    put(out, lead);
    if (text.length > 0) {
        json_text_append_string(out, text);
    } else {
        put(out, "null");
    }
}

static void put_number(struct buffer *out, const char *lead, int64_t number) {
    put(out, lead);
    if (number != NO_NUMBER) {
        json_text_append_integer(out, number);
    } else {
        put(out, "null");
    }
}

static void put_time(struct buffer *out, const char *lead, int64_t time) {
    put_text(out, lead, bytes_of_text(time != NO_NUMBER ? moment_format(time).text : ""));
}

static void put_connector(struct buffer *out, const struct fleet_connector *connector) {
    put_number(out, "{\"evse_id\":", connector->evse_id);
    put_number(out, ",\"connector_id\":", connector->connector_id);
    put_text(out, ",\"status\":", connector->status);
    put_text(out, ",\"error_code\":", connector->error_code);
    put_text(out, ",\"info\":", connector->info);
    put_time(out, ",\"reported_at\":", connector->reported_at);
    put(out, "}");
}

static void put_problem(struct buffer *out, const struct fleet_problem *problem) {
    if (problem->created_at == NO_NUMBER) {
        put(out, "null");
        return;
    }

    put_time(out, "{\"created_at\":", problem->created_at);
    put_text(out, ",\"verdict\":", problem->verdict);
    put_text(out, ",\"method\":", problem->method);
    put_text(out, ",\"reason\":", problem->reason);
    put(out, "}");
}

void station_view_append_json(const struct fleet *fleet, const struct fleet_station *station,
                              struct buffer *out) {
    put_text(out, "{\"station\":", station->name);
    put_text(out, ",\"health\":", bytes_of_text(health_names[station->health]));
    put_time(out, ",\"last_heard\":", station->last_heard);
    put_time(out, ",\"last_command\":", station->last_command);
    put_number(out, ",\"faults\":", station->faults);
    put_number(out, ",\"errors\":", station->errors);
    put_number(out, ",\"rejections\":", station->rejections);

    put(out, ",\"connectors\":[");
    for (size_t i = 0; i < station->connector_count; i++) {
        put(out, i > 0 ? "," : "");
        put_connector(out, fleet_connector_at(fleet, station, i));
    }
    put(out, "],\"last_problem\":");
    put_problem(out, &station->last_problem);
    put(out, "}");
}

struct text_table station_view_table(void) {
    static const char *const headings[] = {"STATION", "HEALTH",   "LAST HEARD", "FAULTS",
                                           "ERRORS",  "REJECTED", "CONNECTORS"};
    return text_table_start("lllrrrl", headings);
}

static void describe_heard(const struct fleet *fleet, int64_t heard, struct buffer *out) {
    if (heard == NO_NUMBER) {
        put(out, "never");
        return;
    }

    put(out, moment_format_second(heard).text);
    put(out, "  ");
    put(out, moment_format_span(llabs(fleet->now - heard)).text);
    put(out, heard <= fleet->now ? " ago" : " ahead");
}

static void describe_connectors(const struct fleet *fleet, const struct fleet_station *station,
                                struct buffer *out) {
    for (size_t i = 0; i < station->connector_count; i++) {
        const struct fleet_connector *connector = fleet_connector_at(fleet, station, i);
        put(out, i > 0 ? ", #" : "#");
        put(out, render_place(connector->evse_id, connector->connector_id).text);
        put(out, " ");
        buffer_append_bytes(out, connector->status);
        if (connector->error_code.length > 0) {
            put(out, " (");
            buffer_append_bytes(out, connector->error_code);
            put(out, ")");
        }
    }
}

void station_view_add_row(struct text_table *table, const struct fleet *fleet,
                          const struct fleet_station *station) {
    struct buffer heard = {0};
    struct buffer connectors = {0};
    describe_heard(fleet, station->last_heard, &heard);
    describe_connectors(fleet, station, &connectors);
    table->cells.failed |= heard.failed || connectors.failed;

    text_table_add(table, station->name);
    text_table_add_text(table, health_names[station->health]);
    text_table_add(table, buffer_bytes(&heard));
    text_table_add_text(table, grouped((uint64_t)station->faults).text);
    text_table_add_text(table, grouped((uint64_t)station->errors).text);
    text_table_add_text(table, grouped((uint64_t)station->rejections).text);
    text_table_add(table, buffer_bytes(&connectors));
    buffer_free(&heard);
    buffer_free(&connectors);
}
