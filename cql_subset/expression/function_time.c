/* The functions of time. Their sums are unsigned so that they wrap, as Cassandra's do. */
#include "cql_subset/expression/function.h"

#include "cql_subset/expression/floor.h"

#define TICKS_PER_MILLISECOND UINT64_C(10000)

/* The lowest and the highest last halves of a timeuuid, whose bytes compare as signed. */
#define LOWEST_TAIL UINT64_C(0x8080808080808080)
#define HIGHEST_TAIL UINT64_C(0x7F7F7F7F7F7F7F7F)

static int64_t first_time(const struct function *function, const struct wire_value *arguments) {
    return time_to_number(function->parameters[0]->kind, wire_value_bytes(arguments[0]));
}

static bool return_time(struct execution *execution, const struct function *function,
                        int64_t milliseconds, struct wire_value *result_out) {
    int64_t number = milliseconds;
    if (function->result->kind == TYPE_DATE) {
        number = time_to_days(milliseconds) + DATE_EPOCH_DAY;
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

bool function_convert_time(struct execution *execution, const struct function *function,
                           const struct wire_value *arguments, struct wire_value *result_out) {
    return return_time(execution, function, first_time(function, arguments), result_out);
}

static bool lowest_timeuuid(struct execution *execution, const struct function *function,
                            const struct wire_value *arguments, struct wire_value *result_out) {
    uint64_t milliseconds = (uint64_t)first_time(function, arguments);
    return return_timeuuid(execution, milliseconds * TICKS_PER_MILLISECOND, LOWEST_TAIL,
                           result_out);
}

static bool highest_timeuuid(struct execution *execution, const struct function *function,
                             const struct wire_value *arguments, struct wire_value *result_out) {
    uint64_t milliseconds = (uint64_t)first_time(function, arguments);
    return return_timeuuid(execution, (milliseconds + 1) * TICKS_PER_MILLISECOND - 1, HIGHEST_TAIL,
                           result_out);
}

bool function_floor(struct execution *execution, const struct function *function,
                    const struct wire_value *arguments, struct wire_value *result_out) {
    struct floor_rule rule;
    int64_t time = first_time(function, arguments);
    if (!floor_load_rule(execution, function, arguments, &rule) ||
        !floor_apply(&rule, &time, execution->error)) {
        return false;
    }
    return rule.kind == TYPE_TIME ? function_return_integer(execution, function, time, result_out)
                                  : return_time(execution, function, time, result_out);
}

size_t function_find_time_overloads(const char *name, struct overload *overloads_out) {
    static const struct {
        const char *name;
        function_body *body;
        enum type_kind result;
        enum type_kind parameters[FUNCTION_MAX_PARAMETERS];
    } forms[] = {
        {"now", current, TYPE_TIMEUUID, {0}},
        {"current_timeuuid", current, TYPE_TIMEUUID, {0}},
        {"current_timestamp", current, TYPE_TIMESTAMP, {0}},
        {"current_date", current, TYPE_DATE, {0}},
        {"current_time", current, TYPE_TIME, {0}},
        {"min_timeuuid", lowest_timeuuid, TYPE_TIMEUUID, {TYPE_TIMESTAMP}},
        {"max_timeuuid", highest_timeuuid, TYPE_TIMEUUID, {TYPE_TIMESTAMP}},
        {"to_date", function_convert_time, TYPE_DATE, {TYPE_TIMEUUID}},
        {"to_date", function_convert_time, TYPE_DATE, {TYPE_TIMESTAMP}},
        {"to_timestamp", function_convert_time, TYPE_TIMESTAMP, {TYPE_TIMEUUID}},
        {"to_timestamp", function_convert_time, TYPE_TIMESTAMP, {TYPE_DATE}},
        {"to_unix_timestamp", function_convert_time, TYPE_BIGINT, {TYPE_TIMEUUID}},
        {"to_unix_timestamp", function_convert_time, TYPE_BIGINT, {TYPE_TIMESTAMP}},
        {"to_unix_timestamp", function_convert_time, TYPE_BIGINT, {TYPE_DATE}},
        {"floor", function_floor, TYPE_TIMESTAMP, {TYPE_TIMESTAMP, TYPE_DURATION}},
        {"floor", function_floor, TYPE_TIMESTAMP, {TYPE_TIMESTAMP, TYPE_DURATION, TYPE_TIMESTAMP}},
        {"floor", function_floor, TYPE_TIMESTAMP, {TYPE_TIMEUUID, TYPE_DURATION}},
        {"floor", function_floor, TYPE_TIMESTAMP, {TYPE_TIMEUUID, TYPE_DURATION, TYPE_TIMESTAMP}},
        {"floor", function_floor, TYPE_DATE, {TYPE_DATE, TYPE_DURATION}},
        {"floor", function_floor, TYPE_DATE, {TYPE_DATE, TYPE_DURATION, TYPE_DATE}},
        {"floor", function_floor, TYPE_TIME, {TYPE_TIME, TYPE_DURATION}},
    };

    size_t count = 0;
    for (size_t index = 0; index < ARRAY_LENGTH(forms); index++) {
        if (function_has_name(name, forms[index].name)) {
            struct overload *overload = &overloads_out[count++];
            *overload = (struct overload){.body = forms[index].body, .result = forms[index].result};
            memcpy(overload->parameters, forms[index].parameters, sizeof(overload->parameters));
        }
    }
    return count;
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
    uint64_t shifted =
        (uint64_t)time_add_months(first_time(function, arguments), sign * duration.months) +
        (uint64_t)(sign * duration_milliseconds(duration));
    return return_time(execution, function, (int64_t)shifted, result_out);
}
