/*
 * A charging network's traffic. Each command is three writes: its row, its lookup row and, a little
 * later, its result. A read is one page of a station's history.
 */
#include "bench/dataset.h"
#include "bench/random.h"
#include "bench/text.h"
#include "types/value_time.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

enum {
    COMMANDS,
    COMMAND_IDS
};

enum write_step {
    WRITE_COMMAND,
    WRITE_LOOKUP,
    WRITE_RESULT,
};

enum method {
    METER_VALUES,
    HEARTBEAT,
    TRANSACTION_EVENT,
    STATUS_NOTIFICATION,
};

enum {
    DAY_SECONDS = 86400,
    TICKS_PER_MILLISECOND = 10000,
    RESULT_LAG_COMMANDS = 50,
    OPEN_COMMANDS = 64,
    WRITER_COUNT = 8,
    PHASE_COUNT = 3,
    NAME_BYTES = 40,
    PAYLOAD_BYTES = 2048,
};

static const char *const method_names[] = {"MeterValues", "Heartbeat", "TransactionEvent",
                                           "StatusNotification"};

struct station {
    uint32_t watt_hours;
    uint32_t amperes;
    uint32_t sequence;
    uint32_t transaction_number;
    uint64_t transaction_id[2];
};

/* What the later writes of a command repeat. */
struct command {
    uint32_t station;
    enum method method;
    uint8_t station_id[NAME_BYTES];
    const uint8_t *station_id_end;
    uint8_t day[4];
    uint8_t created_at[8];
    uint8_t id[UUID_BYTES];
};

struct ocpp {
    struct generator generator;
    struct random writes;
    struct random reads;
    uint64_t writers[WRITER_COUNT]; /* The timeuuid tails of the application's servers. */

    enum write_step step;
    uint64_t command_count;
    int64_t milliseconds; /* Of the latest command. */
    uint32_t used_tick_count;
    struct command open_commands[OPEN_COMMANDS];
    uint8_t message_id[NAME_BYTES];
    const uint8_t *message_id_end;

    time_t formatted_second;
    char formatted_time[NAME_BYTES];
    uint8_t payload[PAYLOAD_BYTES];
    uint8_t responded_at[8];
    struct command page_key;

    uint32_t station_count;
    struct station stations[];
};

static uint8_t *put_time(struct ocpp *ocpp, uint8_t *target, const struct command *command) {
    time_t second = (time_t)(load_u64(command->created_at) / 1000);
    if (second != ocpp->formatted_second) {
        struct tm parts;
        strftime(ocpp->formatted_time, NAME_BYTES, "%FT%TZ", gmtime_r(&second, &parts));
        ocpp->formatted_second = second;
    }
    return text_put(target, ocpp->formatted_time);
}

/* Follows a sample's value, and opens the next sample. `phase` is 0 for none. */
static inline uint8_t *put_sample_end(uint8_t *next, const char *measurand, int phase,
                                      const char *unit) {
    next = text_put(next, "\",\"context\":\"Sample.Periodic\",\"format\":\"Raw\",\"measurand\":\"");
    next = text_put(next, measurand);
    if (phase > 0) {
        next = text_put(next, "\",\"phase\":\"L");
        *next++ = (uint8_t)('0' + phase);
    }
    next = text_put(next, "\",\"unit\":\"");
    next = text_put(next, unit);
    return text_put(next, "\"},{\"value\":\"");
}

static uint8_t *put_phase_samples(struct ocpp *ocpp, uint8_t *next, const struct station *station) {
    double amperes[PHASE_COUNT];
    double volts[PHASE_COUNT];
    for (int i = 0; i < PHASE_COUNT; i++) {
        amperes[i] = random_normal(&ocpp->writes, station->amperes, 0.2);
        next = put_sample_end(text_put_decimal(next, amperes[i], 2), "Current.Import", i + 1, "A");
    }
    for (int i = 0; i < PHASE_COUNT; i++) {
        volts[i] = random_normal(&ocpp->writes, 230, 2);
        next = put_sample_end(text_put_decimal(next, volts[i], 1), "Voltage", i + 1, "V");
    }
    for (int i = 0; i < PHASE_COUNT; i++) {
        next = text_put_number(next, (uint32_t)(amperes[i] * volts[i]), 1);
        next = put_sample_end(next, "Power.Active.Import", i + 1, "W");
    }
    return next;
}

/* Eleven samples, about 1.3 kB. */
static uint8_t *put_meter_values(struct ocpp *ocpp, const struct command *command) {
    struct station *station = &ocpp->stations[command->station];
    station->watt_hours += random_below(&ocpp->writes, 400);

    uint8_t *next = text_put(ocpp->payload, "{\"connectorId\":1,\"transactionId\":");
    next = text_put_number(next, station->transaction_number, 1);
    next = text_put(next, ",\"meterValue\":[{\"timestamp\":\"");
    next = put_time(ocpp, next, command);
    next = text_put(next, "\",\"sampledValue\":[{\"value\":\"");
    next = text_put_number(next, station->watt_hours, 1);
    next = put_sample_end(next, "Energy.Active.Import.Register", 0, "Wh");
    next = put_phase_samples(ocpp, next, station);
    next = text_put_decimal(next, random_normal(&ocpp->writes, 25, 3), 1);
    next = put_sample_end(next, "Temperature", 0, "Celsius");
    return text_put(next - strlen(",{\"value\":\""), "]}]}");
}

static uint8_t *put_transaction_event(struct ocpp *ocpp, const struct command *command,
                                      const char *trigger) {
    const struct station *station = &ocpp->stations[command->station];
    uint8_t *next = text_put(ocpp->payload, "{\"eventType\":\"Updated\",");
    next = text_put(next, "\"evse\":{\"connectorId\":1,\"id\":");
    next = text_put_number(next, 1 + command->station % 2, 1);
    next = text_put(next, "},\"seqNo\":");
    next = text_put_number(next, station->sequence, 1);
    next = text_put(next, ",\"timestamp\":\"");
    next = put_time(ocpp, next, command);
    next = text_put(next, "\",\"transactionInfo\":{\"chargingState\":\"Charging\",");
    next = text_put(next, "\"transactionId\":\"");
    next = text_put_uuid(next, station->transaction_id[0], station->transaction_id[1]);
    next = text_put(next, "\"},\"triggerReason\":\"");
    next = text_put(next, trigger);
    return text_put(next, "\"}");
}

static uint8_t *put_status_notification(struct ocpp *ocpp, const struct command *command) {
    static const char *const states[] = {"Available", "Preparing", "Charging", "Finishing"};
    uint8_t *next = text_put(ocpp->payload, "{\"connectorId\":1,\"errorCode\":\"NoError\",");
    next = text_put(next, "\"status\":\"");
    next = text_put(next, states[random_below(&ocpp->writes, ARRAY_LENGTH(states))]);
    next = text_put(next, "\",\"timestamp\":\"");
    next = put_time(ocpp, next, command);
    return text_put(next, "\"}");
}

/* Adds connector_id, evse_id, trigger_reason and request. */
static void add_request(struct ocpp *ocpp, const struct command *command, struct operation *write) {
    static const uint8_t numbers[][4] = {{0, 0, 0, 1}, {0, 0, 0, 2}};
    static const char *const triggers[] = {"Authorized", "CablePluggedIn", "ChargingStateChanged",
                                           "EVDeparted"};
    struct wire_value *connector = &write->values[write->value_count++];
    struct wire_value *evse = &write->values[write->value_count++];
    struct wire_value *reason = &write->values[write->value_count++];
    *connector = (struct wire_value){numbers[0], command->method == HEARTBEAT ? WIRE_UNSET : 4};
    *evse = *reason = (struct wire_value){NULL, WIRE_UNSET};

    uint8_t *end = NULL;
    if (command->method == METER_VALUES) {
        end = put_meter_values(ocpp, command);
    } else if (command->method == HEARTBEAT) {
        end = text_put(ocpp->payload, "{}");
    } else if (command->method == STATUS_NOTIFICATION) {
        end = put_status_notification(ocpp, command);
    } else {
        const char *trigger = triggers[random_below(&ocpp->writes, ARRAY_LENGTH(triggers))];
        *evse = (struct wire_value){numbers[command->station % 2], 4};
        *reason = wire_value_of(bytes_of_text(trigger));
        end = put_transaction_event(ocpp, command, trigger);
    }
    operation_add(write, ocpp->payload, end);
}

static void set_key(struct command *command, uint32_t station, enum method method,
                    int64_t milliseconds) {
    command->station = station;
    command->method = method;
    command->station_id_end = text_put_number(text_put(command->station_id, "CS-"), station, 6);
    store_u32(command->day, (uint32_t)(DATE_EPOCH_DAY + milliseconds / 1000 / DAY_SECONDS));
    store_u64(command->created_at, (uint64_t)milliseconds);
}

static void add_day_method_and_time(struct operation *operation, const struct command *command) {
    OPERATION_ADD_ARRAY(operation, command->day);
    operation_add_text(operation, method_names[command->method]);
    OPERATION_ADD_ARRAY(operation, command->created_at);
}

static void add_station(struct operation *operation, const struct command *command) {
    operation->partition = command->station;
    operation_add(operation, command->station_id, command->station_id_end);
}

static void add_key(struct operation *write, const struct command *command) {
    add_station(write, command);
    add_day_method_and_time(write, command);
    OPERATION_ADD_ARRAY(write, command->id);
}

static enum method pick_method(struct random *random) {
    static const uint32_t cumulative_percent[] = {45, 80, 92, 100};
    uint32_t pick = random_below(random, 100);
    enum method method = METER_VALUES;
    while (pick >= cumulative_percent[method]) {
        method++;
    }
    return method;
}

/* The clock's time, or a later one once a millisecond has no id left. */
static int64_t next_command_time(struct ocpp *ocpp, int64_t now_milliseconds) {
    if (now_milliseconds > ocpp->milliseconds || ocpp->used_tick_count == TICKS_PER_MILLISECOND) {
        ocpp->milliseconds = MAX(now_milliseconds, ocpp->milliseconds + 1);
        ocpp->used_tick_count = 0;
    }
    ocpp->used_tick_count++;
    return ocpp->milliseconds;
}

static void write_command(struct ocpp *ocpp, struct command *command, int64_t now_milliseconds,
                          struct operation *write) {
    uint32_t number = random_below(&ocpp->writes, ocpp->station_count);
    set_key(command, number, pick_method(&ocpp->writes), now_milliseconds);

    /* A prime stride scatters the ticks, yet repeats none within one millisecond. */
    uint64_t ticks = TIMEUUID_EPOCH_TICKS + (uint64_t)now_milliseconds * TICKS_PER_MILLISECOND +
                     ocpp->command_count * 7919 % TICKS_PER_MILLISECOND;
    timeuuid_store(command->id, ticks, ocpp->writers[random_below(&ocpp->writes, WRITER_COUNT)]);

    /* A quarter of the chargers number their messages, so that their ids clash. */
    uint32_t sequence = ++ocpp->stations[number].sequence;
    uint64_t high = random_next(&ocpp->writes);
    ocpp->message_id_end = number % 4 == 0
                               ? text_put_number(ocpp->message_id, sequence, 1)
                               : text_put_uuid(ocpp->message_id, high, random_next(&ocpp->writes));

    add_key(write, command);
    operation_add(write, ocpp->message_id, ocpp->message_id_end);
    add_request(ocpp, command, write);
}

static void write_lookup(struct ocpp *ocpp, const struct command *command,
                         struct operation *write) {
    operation_add(write, ocpp->message_id, ocpp->message_id_end);
    add_station(write, command);
    OPERATION_ADD_ARRAY(write, command->id);
    add_day_method_and_time(write, command);
}

static void write_result(struct ocpp *ocpp, const struct command *command,
                         struct operation *write) {
    uint8_t *end = text_put(ocpp->payload, "{");
    if (command->method == HEARTBEAT) {
        end = text_put(put_time(ocpp, text_put(end, "\"currentTime\":\""), command), "\"");
    }
    operation_add(write, ocpp->payload, text_put(end, "}"));

    uint64_t delay_milliseconds = 5 + random_below(&ocpp->writes, 195);
    store_u64(ocpp->responded_at, load_u64(command->created_at) + delay_milliseconds);
    OPERATION_ADD_ARRAY(write, ocpp->responded_at);
    add_key(write, command);
}

static struct command *recent_command(struct ocpp *ocpp, uint64_t age) {
    return &ocpp->open_commands[(ocpp->command_count - age) % OPEN_COMMANDS];
}

static void next_write(struct generator *generator, int64_t now_milliseconds,
                       struct operation *write) {
    struct ocpp *ocpp = CONTAINER_OF(generator, struct ocpp, generator);
    write->shape = ocpp->step;

    if (ocpp->step == WRITE_COMMAND) {
        ocpp->command_count++;
        write_command(ocpp, recent_command(ocpp, 0), next_command_time(ocpp, now_milliseconds),
                      write);
        ocpp->step = WRITE_LOOKUP;
    } else if (ocpp->step == WRITE_LOOKUP) {
        write_lookup(ocpp, recent_command(ocpp, 0), write);
        ocpp->step = ocpp->command_count > RESULT_LAG_COMMANDS ? WRITE_RESULT : WRITE_COMMAND;
    } else {
        write_result(ocpp, recent_command(ocpp, RESULT_LAG_COMMANDS), write);
        ocpp->step = WRITE_COMMAND;
    }
}

static void next_read(struct generator *generator, int64_t now_milliseconds,
                      struct operation *read) {
    struct ocpp *ocpp = CONTAINER_OF(generator, struct ocpp, generator);
    uint32_t station = random_below(&ocpp->reads, ocpp->station_count);
    enum method method = random_below(&ocpp->reads, STATUS_NOTIFICATION);
    set_key(&ocpp->page_key, station, method, now_milliseconds);

    add_station(read, &ocpp->page_key);
    add_day_method_and_time(read, &ocpp->page_key);
}

static void destroy(struct generator *generator) {
    free(CONTAINER_OF(generator, struct ocpp, generator));
}

static struct generator *create_generator(const struct generator_options *options) {
    static const uint32_t ratings[] = {6, 10, 16, 32};
    struct ocpp *ocpp =
        calloc(1, sizeof(*ocpp) + options->partition_count * sizeof(struct station));
    if (ocpp == NULL) {
        return NULL;
    }

    struct random *random = &ocpp->writes;
    ocpp->generator = (struct generator){next_write, next_read, destroy};
    ocpp->station_count = options->partition_count;
    random->state = options->seed;
    ocpp->reads.state = random_next(random);

    for (size_t i = 0; i < WRITER_COUNT; i++) {
        ocpp->writers[i] = random_next(random) >> 8 | UINT64_C(1) << 63;
    }
    for (size_t i = 0; i < ocpp->station_count; i++) {
        struct station *station = &ocpp->stations[i];
        station->watt_hours = random_below(random, 10000000);
        station->amperes = ratings[random_below(random, ARRAY_LENGTH(ratings))];
        station->sequence = random_below(random, 100000);
        station->transaction_number = random_below(random, 100000000);
        station->transaction_id[0] = random_next(random);
        station->transaction_id[1] = random_next(random);
    }
    return &ocpp->generator;
}

static const struct column_shape command_columns[] = {
    {"station_id", TYPE_TEXT, false},     {"day_bucket", TYPE_DATE, false},
    {"method", TYPE_TEXT, false},         {"created_at", TYPE_TIMESTAMP, true},
    {"command_id", TYPE_TIMEUUID, true},  {"message_id", TYPE_TEXT, false},
    {"connector_id", TYPE_INT, false},    {"evse_id", TYPE_INT, false},
    {"trigger_reason", TYPE_TEXT, false}, {"request", TYPE_TEXT, false},
    {"response", TYPE_TEXT, false},       {"responded_at", TYPE_TIMESTAMP, false},
};

static const struct column_shape command_id_columns[] = {
    {"message_id", TYPE_TEXT, false},    {"station_id", TYPE_TEXT, false},
    {"command_id", TYPE_TIMEUUID, true}, {"day_bucket", TYPE_DATE, false},
    {"method", TYPE_TEXT, false},        {"created_at", TYPE_TIMESTAMP, false},
};

static const struct table_shape tables[] = {
    [COMMANDS] = {"ocpp.commands", command_columns, 2, 5, 90 * DAY_SECONDS, DAY_SECONDS},
    [COMMAND_IDS] = {"ocpp.command_ids", command_id_columns, 1, 3, DAY_SECONDS, 3600},
};

static const struct write_shape writes[] = {
    [WRITE_COMMAND] = {.table = COMMANDS, .first_cell_column = 5, .cell_count = 5},
    [WRITE_LOOKUP] = {.table = COMMAND_IDS, .first_cell_column = 3, .cell_count = 3},
    [WRITE_RESULT] = {.table = COMMANDS,
                      .is_update = true,
                      .first_cell_column = 10,
                      .cell_count = 2},
};

const struct dataset dataset_ocpp = {
    .keyspace = "ocpp",
    .tables = tables,
    .table_count = ARRAY_LENGTH(tables),
    .writes = writes,
    .write_count = ARRAY_LENGTH(writes),
    .read_condition = "station_id=? AND day_bucket=? AND method=? AND created_at<=? LIMIT 20",
    .default_partition_count = 2000,
    .create_generator = create_generator,
};
