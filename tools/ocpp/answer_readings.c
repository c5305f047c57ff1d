/* One charge, with what its meter read. */
#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "tools/ocpp/charge_view.h"
#include "tools/ocpp/meter.h"
#include "tools/ocpp/page.h"
#include "tools/ocpp/payload.h"
#include "tools/ocpp/render.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    FETCHED_ROWS = 256
};

static void add_reading(struct buffer *readings, struct meter_reading reading) {
    if (!isnan(reading.energy_wh) || !isnan(reading.power_w) || !isnan(reading.soc_percent)) {
        buffer_append(readings, &reading, sizeof(reading));
    }
}

static void add_readings_of(const struct command *command, struct buffer *readings) {
    json_t *request = payload_parse(command->request);
    struct station_clock clock = meter_clock(request, command->position.created_at);
    const json_t *values = meter_values(request);
    for (size_t i = 0; i < json_array_size(values); i++) {
        struct meter_reading reading = meter_read(json_array_get(values, i));
        reading.time = meter_time(json_array_get(values, i), clock);
        add_reading(readings, reading);
    }

    const json_t *start = json_object_get(request, "meterStart");
    double energy_wh =
        payload_number(start != NULL ? start : json_object_get(request, "meterStop"));
    add_reading(readings, (struct meter_reading){clock.happened_at, energy_wh, NAN, NAN});
    json_decref(request);
}

/* A few rows at a time, since a long charge has megabytes of them. */
static enum status read_readings(struct history_store *store, struct history_filter filter,
                                 struct buffer *readings, struct error *error) {
    struct history_query query = {
        .station = filter.query->station,
        .methods = {bytes_of_text("MeterValues"), bytes_of_text("TransactionEvent"),
                    bytes_of_text("StartTransaction"), bytes_of_text("StopTransaction")},
        .method_count = 4,
        .connector_id = NO_NUMBER,
        .evse_id = NO_NUMBER,
    };
    filter.query = &query;
    struct history_page page = {0};
    enum status status = page_list_charge(store, filter, &page, error);

    struct arena arena = {0};
    size_t count = BUFFER_COUNT(&page.commands, struct command);
    for (size_t first = 0; first < count && status == STATUS_OK; first += FETCHED_ROWS) {
        struct command *commands = BUFFER_ITEMS(&page.commands, struct command) + first;
        size_t fetched = MIN(count - first, FETCHED_ROWS);
        status = store_fetch(store, commands, fetched, &arena, error);
        for (size_t i = 0; i < fetched && status == STATUS_OK; i++) {
            add_readings_of(&commands[i], readings);
        }
        arena_reset(&arena);
    }

    arena_free(&arena);
    page_free(&page);
    return status == STATUS_OK && readings->failed ? error_no_memory(error) : status;
}

static int oldest_first(const void *left, const void *right) {
    int64_t first = ((const struct meter_reading *)left)->time;
    int64_t second = ((const struct meter_reading *)right)->time;
    return (first > second) - (first < second);
}

/* Sorts the readings, joins those of one moment, and counts their energy from the charge's start.
 */
static size_t tidy(const struct charge *charge, struct meter_reading *readings, size_t count) {
    double lowest_wh = NAN;
    size_t kept = 0;
    if (count > 0) {
        qsort(readings, count, sizeof(*readings), oldest_first);
    }

    for (size_t i = 0; i < count; i++) {
        lowest_wh = fmin(lowest_wh, readings[i].energy_wh);
        if (kept == 0 || readings[kept - 1].time != readings[i].time) {
            readings[kept++] = readings[i];
        }
        struct meter_reading *joined = &readings[kept - 1];
        joined->energy_wh = fmax(joined->energy_wh, readings[i].energy_wh);
        joined->power_w = fmax(joined->power_w, readings[i].power_w);
        joined->soc_percent = fmax(joined->soc_percent, readings[i].soc_percent);
    }

    /* A reading below the start is of a meter that was reset, or of a station that lost power. */
    double base_wh = isnan(charge->first_wh) ? lowest_wh : charge->first_wh;
    for (size_t i = 0; i < kept; i++) {
        double energy_wh = readings[i].energy_wh - base_wh;
        readings[i].energy_wh = energy_wh >= 0 ? energy_wh : NAN;
    }
    return kept;
}

static json_t *readings_json(const struct meter_reading *readings, size_t count) {
    json_t *list = json_array();
    for (const struct meter_reading *reading = readings; count > 0; reading++, count--) {
        list = render_append(
            list, json_pack("{so so? so? so?}", "time", render_optional_time(reading->time),
                            "energy_wh", render_optional_measure(reading->energy_wh), "power_w",
                            render_optional_measure(reading->power_w), "soc_percent",
                            render_optional_measure(reading->soc_percent)));
    }
    return list;
}

static void add_measure(struct text_table *table, double value, int decimals) {
    char text[32] = "-";
    if (!isnan(value)) {
        snprintf(text, sizeof(text), "%.*f", decimals, value);
    }
    text_table_add_text(table, text);
}

static void append_readings(const struct meter_reading *readings, size_t count,
                            struct buffer *out) {
    static const char *const headings[] = {"READ AT", "KWH", "KW", "SOC %"};
    struct text_table table = text_table_start("lrrr", headings);
    for (size_t i = 0; i < count; i++) {
        text_table_add_text(&table, moment_format_second(readings[i].time).text);
        add_measure(&table, readings[i].energy_wh / 1000, 3);
        add_measure(&table, readings[i].power_w / 1000, 2);
        add_measure(&table, readings[i].soc_percent, 0);
    }
    text_table_finish(&table, out);
}

static void show_charge(const struct charge *charge, struct buffer *found,
                        struct history_answer *answer) {
    struct meter_reading *readings = BUFFER_ITEMS(found, struct meter_reading);
    size_t count = tidy(charge, readings, BUFFER_COUNT(found, struct meter_reading));
    if (answer->wants_json) {
        answer->json = json_pack("{so so}", "transaction", charge_view_json(charge), "readings",
                                 readings_json(readings, count));
    } else {
        charge_view_append(charge, &answer->text);
        append_readings(readings, count, &answer->text);
    }
}

enum status question_transaction(struct history_store *store, const struct history_query *query,
                                 struct history_answer *answer, struct error *error) {
    struct charge_list charges = {0};
    struct history_filter filter = {query, &charges, NULL};
    struct buffer readings = {0};

    enum status status = charges_read(store, query->station, &charges, error);
    if (status == STATUS_OK) {
        status = charge_view_choose(store, query, &charges, &filter.charge, answer, error);
    }
    if (status == STATUS_OK) {
        status = read_readings(store, filter, &readings, error);
    }
    if (status == STATUS_OK) {
        show_charge(filter.charge, &readings, answer);
    }

    buffer_free(&readings);
    charges_free(&charges);
    return status;
}
