/* The functions of time. Their sums are unsigned so that they wrap, as Cassandra's do. */
#include "cql_subset/expression/function.h"

#include "types/value_time.h"

#include <sys/param.h>
#include <time.h>

#define MILLISECONDS_PER_DAY INT64_C(86400000)
#define NANOSECONDS_PER_MILLISECOND INT64_C(1000000)
#define TICKS_PER_MILLISECOND UINT64_C(10000)

/* The lowest and the highest last halves of a timeuuid, whose bytes compare as signed. */
#define LOWEST_TAIL UINT64_C(0x8080808080808080)
#define HIGHEST_TAIL UINT64_C(0x7F7F7F7F7F7F7F7F)

static int64_t floor_divide(int64_t dividend, int64_t divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

static int64_t to_milliseconds(const struct type *type, struct wire_value value) {
    if (type->kind == TYPE_DATE) {
        return (load_u32(value.data) - DATE_EPOCH_DAY) * MILLISECONDS_PER_DAY;
    }
    if (type->kind == TYPE_TIMEUUID) {
        /* Cassandra rounds down to a microsecond, and then toward 1970. */
        int64_t ticks = (int64_t)timeuuid_ticks(value.data) - TIMEUUID_EPOCH_TICKS;
        return floor_divide(ticks, TICKS_PER_MILLISECOND / 1000) / 1000;
    }
    return value_to_integer(wire_value_bytes(value));
}

static bool return_time(struct execution *execution, const struct function *function,
                        int64_t milliseconds, struct wire_value *result_out) {
    int64_t number = milliseconds;
    if (function->result->kind == TYPE_DATE) {
        /* Cassandra rounds the seconds down, but the days toward zero. */
        number = floor_divide(milliseconds, 1000) / 86400 + DATE_EPOCH_DAY;
    } else if (function->result->kind == TYPE_TIME) {
        number = milliseconds % MILLISECONDS_PER_DAY * NANOSECONDS_PER_MILLISECOND;
    }
    return function_return_integer(execution, function, number, result_out);
}

static bool return_timeuuid(struct execution *execution, uint64_t ticks_since_1970, uint64_t tail,
                            struct wire_value *result_out) {
    uint8_t uuid[UUID_BYTES];
    timeuuid_store(uuid, ticks_since_1970 + TIMEUUID_EPOCH_TICKS, tail);
    buffer_append(execution_scratch(execution), uuid, sizeof(uuid));
    return execution_keep_scratch(execution, result_out);
}

static bool current(struct execution *execution, const struct function *function,
                    const struct wire_value *arguments, struct wire_value *result_out) {
    (void)arguments;
    if (function->result->kind != TYPE_TIMEUUID) {
        return return_time(execution, function, execution->wall_microseconds / 1000, result_out);
    }

    int64_t tick = ticker_take(execution->ticker, execution->wall_microseconds, 1);
    return return_timeuuid(execution, (uint64_t)tick, execution->ticker->timeuuid_tail, result_out);
}

static bool convert(struct execution *execution, const struct function *function,
                    const struct wire_value *arguments, struct wire_value *result_out) {
    return return_time(execution, function, to_milliseconds(function->parameters[0], arguments[0]),
                       result_out);
}

static bool lowest_timeuuid(struct execution *execution, const struct function *function,
                            const struct wire_value *arguments, struct wire_value *result_out) {
    uint64_t milliseconds = (uint64_t)to_milliseconds(function->parameters[0], arguments[0]);
    return return_timeuuid(execution, milliseconds * TICKS_PER_MILLISECOND, LOWEST_TAIL,
                           result_out);
}

static bool highest_timeuuid(struct execution *execution, const struct function *function,
                             const struct wire_value *arguments, struct wire_value *result_out) {
    uint64_t milliseconds = (uint64_t)to_milliseconds(function->parameters[0], arguments[0]);
    return return_timeuuid(execution, (milliseconds + 1) * TICKS_PER_MILLISECOND - 1, HIGHEST_TAIL,
                           result_out);
}

size_t function_find_time_overloads(const char *name, struct overload *overloads_out) {
    static const struct {
        const char *name;
        function_body *body;
        enum type_kind result;
        enum type_kind parameter;
    } forms[] = {
        {"now", current, TYPE_TIMEUUID, 0},
        {"current_timeuuid", current, TYPE_TIMEUUID, 0},
        {"current_timestamp", current, TYPE_TIMESTAMP, 0},
        {"current_date", current, TYPE_DATE, 0},
        {"current_time", current, TYPE_TIME, 0},
        {"min_timeuuid", lowest_timeuuid, TYPE_TIMEUUID, TYPE_TIMESTAMP},
        {"max_timeuuid", highest_timeuuid, TYPE_TIMEUUID, TYPE_TIMESTAMP},
        {"to_date", convert, TYPE_DATE, TYPE_TIMEUUID},
        {"to_date", convert, TYPE_DATE, TYPE_TIMESTAMP},
        {"to_timestamp", convert, TYPE_TIMESTAMP, TYPE_TIMEUUID},
        {"to_timestamp", convert, TYPE_TIMESTAMP, TYPE_DATE},
        {"to_unix_timestamp", convert, TYPE_BIGINT, TYPE_TIMEUUID},
        {"to_unix_timestamp", convert, TYPE_BIGINT, TYPE_TIMESTAMP},
        {"to_unix_timestamp", convert, TYPE_BIGINT, TYPE_DATE},
    };

    size_t count = 0;
    for (size_t index = 0; index < ARRAY_LENGTH(forms); index++) {
        if (function_has_name(name, forms[index].name)) {
            overloads_out[count++] = (struct overload){
                forms[index].body, AGGREGATE_NONE, forms[index].result, {forms[index].parameter}};
        }
    }
    return count;
}

/* A day that the new month lacks becomes its last. */
static uint64_t add_months(int64_t milliseconds, int64_t months) {
    time_t seconds = floor_divide(milliseconds, 1000);
    struct tm moment;
    gmtime_r(&seconds, &moment);
    moment.tm_year += (int)(months / 12);
    moment.tm_mon += (int)(months % 12);

    struct tm last_day = moment;
    last_day.tm_mon++;
    last_day.tm_mday = 0;
    timegm(&last_day);

    moment.tm_mday = MIN(moment.tm_mday, last_day.tm_mday);
    return (uint64_t)milliseconds + (uint64_t)(timegm(&moment) - seconds) * 1000;
}

bool function_shift_time(struct execution *execution, const struct function *function,
                         const struct wire_value *arguments, struct wire_value *result_out) {
    struct duration duration;
    if (!execution_check(execution, duration_decode(wire_value_bytes(arguments[1]), &duration,
                                                    &execution->error->error))) {
        return false;
    }
    if (function->result->kind == TYPE_DATE && duration.nanoseconds != 0) {
        return function_fail_operation(execution, function,
                                       "The duration must have a day precision.");
    }
    if (duration.nanoseconds % NANOSECONDS_PER_MILLISECOND != 0) {
        return function_fail_operation(execution, function,
                                       "The duration must have a millisecond precision.");
    }

    int64_t sign = function->name[0] == '-' ? -1 : 1;
    int64_t rest =
        duration.days * MILLISECONDS_PER_DAY + duration.nanoseconds / NANOSECONDS_PER_MILLISECOND;
    uint64_t shifted =
        add_months(to_milliseconds(function->result, arguments[0]), sign * duration.months);
    return return_time(execution, function, (int64_t)(shifted + (uint64_t)(sign * rest)),
                       result_out);
}
