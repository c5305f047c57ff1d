#include "tools/ocpp/demo.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "tools/ocpp/fleet.h"
#include "tools/ocpp/log_reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

enum {
    DAY_COUNT = 3,
    CONNECTOR_COUNT = 2,
    HEARTBEAT_SECONDS = 300,
    SAMPLED_DAYS = 10000,
    PAYLOAD_BYTES = 1024,
};

/* A connector has at most one charge in each slot, and it ends before the slot does. */
#define SLOT_MILLISECONDS (4 * HOUR_MILLISECONDS)

enum trouble {
    TROUBLE_NONE,
    TROUBLE_FAULT,   /* Its second connector keeps failing. */
    TROUBLE_SILENCE, /* It went offline. */
    TROUBLE_ERRORS,  /* Its lock sticks now and then. */
};

/* The fast ones speak OCPP 2.0.1, and the others 1.6. */
struct demo_site {
    const char *name;
    double most_kw;
    enum trouble trouble;
};

static const struct demo_site sites[] = {
    {"Airport-P1-01", 11, TROUBLE_NONE},     {"Airport-P1-02", 11, TROUBLE_NONE},
    {"Airport-P1-03", 11, TROUBLE_SILENCE},  {"Depot-North-01", 22, TROUBLE_NONE},
    {"Depot-North-02", 22, TROUBLE_ERRORS},  {"Harbour-01", 22, TROUBLE_NONE},
    {"Harbour-02", 22, TROUBLE_FAULT},       {"Market-Square-01", 11, TROUBLE_NONE},
    {"Motorway-East-01", 150, TROUBLE_NONE}, {"Motorway-East-02", 150, TROUBLE_NONE},
    {"Motorway-West-01", 300, TROUBLE_NONE}, {"Town-Hall-01", 7.4, TROUBLE_NONE},
};

/* Writes one station's log. */
struct demo {
    const struct demo_site *site;
    bool is_fast;
    int64_t time; /* Of the next call. */
    int64_t end;  /* Calls after it are left out. */
    int connector;
    struct buffer log;
};

struct demo_charge {
    int64_t number;
    char id_tag[16];
    double register_wh;
    double power_w;
    double soc_percent;
    int event_count;
};

/* From 0 to 1, and the same for the same station, connector, number and purpose. */
static double chance(const struct demo *demo, int64_t number, int purpose) {
    const int64_t key[] = {demo->site - sites, demo->connector, number, purpose};
    return ldexp((double)(XXH3_64bits(key, sizeof(key)) >> 11), -53);
}

/* `response` is what follows the id in the frame. A text in quotes starts an error. */
__attribute__((format(printf, 4, 5))) static void
exchange(struct demo *demo, const char *method, const char *response, const char *format, ...) {
    char request[PAYLOAD_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request, sizeof(request), format, arguments);
    va_end(arguments);

    uint32_t id = (uint32_t)(chance(demo, demo->time, 0) * UINT32_MAX);
    int64_t answered_at = demo->time + 20 + id % 160;
    if (answered_at <= demo->end) {
        buffer_append_format(&demo->log,
                             "{\"time\":%" PRId64 ",\"frame\":[2,\"%08x\",\"%s\",%s]}\n"
                             "{\"time\":%" PRId64 ",\"frame\":[%d,\"%08x\",%s]}\n",
                             demo->time, id, method, request, answered_at,
                             response[0] == '"' ? 4 : 3, id, response);
    }
    demo->time = answered_at + 300 + id % 900;
}

static void tell_status(struct demo *demo, const char *status, const char *error_code) {
    if (demo->is_fast) {
        exchange(
            demo, "StatusNotification", "{}",
            "{\"timestamp\":\"%s\",\"connectorStatus\":\"%s\",\"evseId\":%d,\"connectorId\":1}",
            moment_format_second(demo->time).text, status, demo->connector);
    } else {
        exchange(demo, "StatusNotification", "{}",
                 "{\"connectorId\":%d,\"errorCode\":\"%s\",\"status\":\"%s\",\"timestamp\":\"%s\"}",
                 demo->connector, error_code, status, moment_format_second(demo->time).text);
    }
}

static void authorize(struct demo *demo, const struct demo_charge *charge, const char *status) {
    char response[PAYLOAD_BYTES];
    snprintf(response, sizeof(response), "{\"%s\":{\"status\":\"%s\"}}",
             demo->is_fast ? "idTokenInfo" : "idTagInfo", status);
    exchange(demo, "Authorize", response,
             demo->is_fast ? "{\"idToken\":{\"idToken\":\"%s\",\"type\":\"ISO14443\"}}"
                           : "{\"idTag\":\"%s\"}",
             charge->id_tag);
}

/* OCPP 2.0.1. Only the first event names the EVSE. `reason` is that of a stop, or NULL. */
static void tell_event(struct demo *demo, struct demo_charge *charge, const char *reason) {
    char kind[PAYLOAD_BYTES / 4] =
        "\"eventType\":\"Updated\",\"triggerReason\":\"MeterValuePeriodic\"";
    char stop[PAYLOAD_BYTES / 8] = "";
    if (charge->event_count == 0) {
        snprintf(kind, sizeof(kind),
                 "\"eventType\":\"Started\",\"triggerReason\":\"Authorized\",\"evse\":{\"id\":%d,"
                 "\"connectorId\":1},\"idToken\":{\"idToken\":\"%s\",\"type\":\"ISO14443\"}",
                 demo->connector, charge->id_tag);
    } else if (reason != NULL) {
        snprintf(kind, sizeof(kind),
                 "\"eventType\":\"Ended\",\"triggerReason\":\"StopAuthorized\"");
        snprintf(stop, sizeof(stop), ",\"stoppedReason\":\"%s\"", reason);
    }

    struct moment_text time = moment_format_second(demo->time);
    exchange(demo, "TransactionEvent", "{}",
             "{%s,\"timestamp\":\"%s\",\"seqNo\":%d,\"transactionInfo\":{\"transactionId\":"
             "\"tx-%" PRId64 "\"%s},\"meterValue\":[{\"timestamp\":\"%s\",\"sampledValue\":["
             "{\"value\":%.0f,\"measurand\":\"Energy.Active.Import.Register\"},"
             "{\"value\":%.0f,\"measurand\":\"Power.Active.Import\"},"
             "{\"value\":%.0f,\"measurand\":\"SoC\",\"location\":\"EV\"}]}]}",
             kind, time.text, charge->event_count++, charge->number, stop, time.text,
             charge->register_wh, charge->power_w, charge->soc_percent);
}

static void tell_start(struct demo *demo, struct demo_charge *charge) {
    if (demo->is_fast) {
        tell_event(demo, charge, NULL);
        return;
    }

    char response[PAYLOAD_BYTES];
    snprintf(response, sizeof(response),
             "{\"transactionId\":%" PRId64 ",\"idTagInfo\":{\"status\":\"Accepted\"}}",
             charge->number);
    exchange(demo, "StartTransaction", response,
             "{\"connectorId\":%d,\"idTag\":\"%s\",\"meterStart\":%.0f,\"timestamp\":\"%s\"}",
             demo->connector, charge->id_tag, charge->register_wh,
             moment_format_second(demo->time).text);
    tell_status(demo, "Charging", "NoError");
}

static void tell_reading(struct demo *demo, struct demo_charge *charge) {
    if (demo->is_fast) {
        tell_event(demo, charge, NULL);
        return;
    }
    exchange(demo, "MeterValues", "{}",
             "{\"connectorId\":%d,\"transactionId\":%" PRId64 ",\"meterValue\":[{\"timestamp\":"
             "\"%s\",\"sampledValue\":[{\"value\":\"%.0f\",\"measurand\":"
             "\"Energy.Active.Import.Register\",\"unit\":\"Wh\"},{\"value\":\"%.0f\","
             "\"measurand\":\"Power.Active.Import\",\"unit\":\"W\"}]}]}",
             demo->connector, charge->number, moment_format_second(demo->time).text,
             charge->register_wh, charge->power_w);
}

static void tell_stop(struct demo *demo, struct demo_charge *charge, const char *reason) {
    charge->power_w = 0;
    if (demo->is_fast) {
        tell_event(demo, charge, reason);
        return;
    }
    exchange(demo, "StopTransaction", "{}",
             "{\"transactionId\":%" PRId64 ",\"meterStop\":%.0f,\"timestamp\":\"%s\","
             "\"reason\":\"%s\"}",
             charge->number, charge->register_wh, moment_format_second(demo->time).text, reason);
}

/* A battery takes full power up to a point, and ever less from there. */
static void charge_battery(struct demo *demo, struct demo_charge *charge, int64_t until) {
    double capacity_wh = 45000 + 45000 * chance(demo, charge->number, 1);
    double most_w = fmin(demo->site->most_kw * 1000, capacity_wh * 2.2);
    double taper_from = demo->is_fast ? 45 : 88;
    double wanted_percent = demo->is_fast ? 78 + 14 * chance(demo, charge->number, 2) : 99;
    int64_t step = demo->is_fast ? MINUTE_MILLISECONDS : 3 * MINUTE_MILLISECONDS;

    for (int64_t time = demo->time + step; time < until && charge->soc_percent < wanted_percent;
         time += step) {
        double share = fmin(1, (102 - charge->soc_percent) / (102 - taper_from));
        charge->power_w = most_w * share * (0.96 + 0.02 * chance(demo, time, 3));
        double added_wh = charge->power_w * (double)step / HOUR_MILLISECONDS;
        charge->register_wh += added_wh;
        charge->soc_percent += 100 * added_wh / capacity_wh;
        demo->time = time;
        tell_reading(demo, charge);
    }
}

static struct demo_charge plan_charge(const struct demo *demo, int64_t slot) {
    struct demo_charge charge = {
        .number = slot % 10000 * 100 + (demo->site - sites) * CONNECTOR_COUNT + demo->connector,
        .register_wh = (double)(slot % 10000) * 90000,
        .soc_percent =
            demo->is_fast ? 8 + 25 * chance(demo, slot, 4) : 35 + 45 * chance(demo, slot, 4),
    };
    snprintf(charge.id_tag, sizeof(charge.id_tag), "04%06X",
             (int)(chance(demo, slot, 5) * 0xFFFFFF));
    return charge;
}

static void tell_lock_trouble(struct demo *demo) {
    tell_status(demo, "Faulted", "ConnectorLockFailure");
    demo->time += 2 * MINUTE_MILLISECONDS;
    exchange(demo, "UnlockConnector", "\"InternalError\",\"The actuator is blocked\",{}",
             "{\"connectorId\":%d}", demo->connector);
    demo->time += MINUTE_MILLISECONDS;
    exchange(demo, "UnlockConnector", "{\"status\":\"Unlocked\"}", "{\"connectorId\":%d}",
             demo->connector);
}

/* A driver comes, unless `fails` is false and chance says no. */
static void tell_visit(struct demo *demo, int64_t slot, bool fails) {
    static const char *const reasons[] = {"EVDisconnected", "EVDisconnected", "Local", "Remote"};
    struct demo_charge charge = plan_charge(demo, slot);
    bool has_sticky_lock =
        demo->site->trouble == TROUBLE_ERRORS && demo->connector == 1 && slot % 3 == 0;
    if (!fails && !has_sticky_lock && chance(demo, slot, 6) < 0.35) {
        return;
    }

    tell_status(demo, demo->is_fast ? "Occupied" : "Preparing", "NoError");
    if (chance(demo, slot, 7) < 0.1) {
        authorize(demo, &charge, "Invalid");
        charge.id_tag[2] = charge.id_tag[2] == 'A' ? 'B' : 'A';
        demo->time += 20000;
    }
    authorize(demo, &charge, "Accepted");
    tell_start(demo, &charge);
    charge_battery(demo, &charge, demo->time + (fails ? 25 : 165) * MINUTE_MILLISECONDS);

    if (fails) {
        tell_status(demo, "Faulted", "GroundFailure");
        tell_stop(demo, &charge, "Other");
        return;
    }
    tell_stop(demo, &charge, reasons[(int)(chance(demo, slot, 8) * 4)]);
    if (has_sticky_lock) {
        tell_lock_trouble(demo);
    }
    tell_status(demo, "Available", "NoError");
}

static void tell_connector(struct demo *demo, int64_t start) {
    /* Each connector has slots of its own, so that at any time some are busy. */
    int64_t shift = (int64_t)(chance(demo, 0, 9) * SLOT_MILLISECONDS);
    int64_t first_slot = (start - shift) / SLOT_MILLISECONDS + 1;
    int64_t last_slot = (demo->end - shift) / SLOT_MILLISECONDS;

    /* A bad connector fails in every even slot, and is left as the last whole one left it. */
    bool is_bad = demo->site->trouble == TROUBLE_FAULT && demo->connector == 2;
    last_slot = is_bad ? (last_slot - 1) / 2 * 2 : last_slot;

    demo->time = start + demo->connector * INT64_C(2000);
    tell_status(demo, "Available", "NoError");
    for (int64_t slot = first_slot; slot <= last_slot; slot++) {
        demo->time = slot * SLOT_MILLISECONDS + shift + 10000 +
                     (int64_t)(chance(demo, slot, 10) * HOUR_MILLISECONDS);
        tell_visit(demo, slot, is_bad && slot % 2 == 0);
    }
}

static void tell_station(struct demo *demo, int64_t start) {
    char response[PAYLOAD_BYTES];
    snprintf(response, sizeof(response),
             "{\"currentTime\":\"%s\",\"interval\":%d,\"status\":\"Accepted\"}",
             moment_format_second(start).text, HEARTBEAT_SECONDS);
    demo->time = start;
    exchange(demo, "BootNotification", response,
             demo->is_fast ? "{\"reason\":\"PowerUp\",\"chargingStation\":{\"vendorName\":\"Demo\","
                             "\"model\":\"DC %.0f\"}}"
                           : "{\"chargePointVendor\":\"Demo\",\"chargePointModel\":\"AC %.0f\"}",
             demo->site->most_kw);

    int64_t interval = HEARTBEAT_SECONDS * INT64_C(1000);
    int64_t first = start + 1000 + (int64_t)(chance(demo, 0, 11) * (double)interval);
    for (int64_t time = first; time < demo->end; time += interval) {
        snprintf(response, sizeof(response), "{\"currentTime\":\"%s\"}",
                 moment_format_second(time).text);
        demo->time = time;
        exchange(demo, "Heartbeat", response, "{}");
    }
    for (demo->connector = 1; demo->connector <= CONNECTOR_COUNT; demo->connector++) {
        tell_connector(demo, start);
    }
}

static enum status import_site(const struct demo_site *site, int64_t now, struct importer *importer,
                               struct error *error) {
    struct demo demo = {site, .is_fast = site->most_kw >= 50, .end = now};
    demo.end -= site->trouble == TROUBLE_SILENCE ? 7 * HOUR_MILLISECONDS : 0;
    tell_station(&demo, (moment_day(now) - DAY_COUNT) * DAY_MILLISECONDS);

    struct record_layout layout = {.station = site->name};
    struct log_reader *reader =
        log_reader_create(&layout, site->name, (struct log_position){0}, importer);
    enum status status = reader == NULL || demo.log.failed
                             ? error_no_memory(error)
                             : log_reader_feed(reader, buffer_bytes(&demo.log), true, error);
    log_reader_free(reader);
    buffer_free(&demo.log);
    return status;
}

enum status demo_import(struct importer *importer, struct error *error) {
    int64_t now = moment_present();
    enum status status = STATUS_OK;
    for (size_t i = 0; i < ARRAY_LENGTH(sites) && status == STATUS_OK; i++) {
        status = import_site(&sites[i], now, importer, error);
    }
    return status == STATUS_OK ? importer_settle(importer, error) : status;
}

static bool is_demo_station(struct bytes name) {
    for (size_t i = 0; i < ARRAY_LENGTH(sites); i++) {
        if (text_is(name, sites[i].name)) {
            return true;
        }
    }
    return false;
}

enum status demo_check_store(struct history_store *store, struct error *error) {
    struct fleet fleet = {0};
    enum status status = fleet_read_names(store, SAMPLED_DAYS, &fleet, error);
    for (size_t i = 0; i < fleet_size(&fleet) && status == STATUS_OK; i++) {
        if (!is_demo_station(fleet_station_at(&fleet, i)->name)) {
            status = error_set(error, STATUS_INVALID,
                               "the keyspace has other stations, such as '%s'; give the demo a "
                               "--keyspace of its own",
                               text_excerpt(fleet_station_at(&fleet, i)->name).text);
        }
    }
    fleet_free(&fleet);
    return status;
}
