#include "cql_subset/expression/floor.h"

#include "cql_subset/syntax/tree.h"

bool floor_load_rule(struct execution *execution, const struct function *function,
                     const struct wire_value *arguments, struct floor_rule *rule_out) {
    *rule_out = (struct floor_rule){.kind = function->result->kind};
    if (function->parameter_count == 3) {
        rule_out->start = time_to_number(rule_out->kind, wire_value_bytes(arguments[2]));
    }
    return execution_check(execution, duration_decode(wire_value_bytes(arguments[1]),
                                                      &rule_out->width, &execution->error->error));
}

static bool refuse_precision(const struct floor_rule *rule, struct cql_error *error) {
    struct buffer width = {0};
    duration_append_text(&width, rule->width, true);
    bool is_date = rule->kind == TYPE_DATE;
    return cql_invalid(error,
                       "The floor %scannot be computed for the %s duration as precision is below "
                       "1 %s",
                       is_date ? "on date values " : "", syntax_text_from(&width).text,
                       is_date ? "day" : "millisecond");
}

static bool check_sign(struct duration width, struct cql_error *error) {
    return !duration_is_negative(width) ||
           cql_invalid(error, "Negative durations are not supported by the floor function");
}

static bool floor_time_of_day(struct duration width, int64_t *time, struct cql_error *error) {
    if (!check_sign(width, error)) {
        return false;
    }
    if (width.months != 0 || width.days != 0 ||
        width.nanoseconds > MILLISECONDS_PER_DAY * NANOSECONDS_PER_MILLISECOND) {
        return cql_invalid(error, "For time values, the floor can only be computed for durations "
                                  "smaller that a day");
    }

    *time -= width.nanoseconds == 0 ? 0 : *time % width.nanoseconds;
    return true;
}

/* Wide enough that no count of buckets overflows it. */
static __int128 find_nth_start(const struct floor_rule *rule, int64_t count) {
    return time_add_months(rule->start, count * rule->width.months) +
           (__int128)count * duration_milliseconds(rule->width);
}

/*
 * With a width of whole months, Cassandra looks only at the time's month. So if the rule starts on
 * the 15th, the bucket of the 3rd starts on the 15th of that same month.
 */
static int64_t floor_by_months(const struct floor_rule *rule, int64_t time) {
    int64_t most = time_months_between(rule->start, time) / rule->width.months;
    int64_t least = duration_milliseconds(rule->width) == 0 ? most : 0;
    while (least < most) {
        int64_t middle = most - (most - least) / 2;
        if (find_nth_start(rule, middle) <= time) {
            least = middle;
        } else {
            most = middle - 1;
        }
    }
    return (int64_t)find_nth_start(rule, least);
}

bool floor_apply(const struct floor_rule *rule, int64_t *time, struct cql_error *error) {
    struct duration width = rule->width;
    if (rule->kind == TYPE_TIME) {
        return floor_time_of_day(width, time, error);
    }
    if (rule->kind == TYPE_DATE ? width.nanoseconds != 0
                                : width.nanoseconds % NANOSECONDS_PER_MILLISECOND != 0) {
        return refuse_precision(rule, error);
    }
    if (*time < rule->start) {
        return cql_invalid(error, "The floor function starting time is greater than the provided "
                                  "time: pass an earlier start as its third argument");
    }
    if (!check_sign(width, error)) {
        return false;
    }

    uint64_t width_milliseconds = (uint64_t)duration_milliseconds(width);
    if (width.months > 0) {
        *time = floor_by_months(rule, *time);
    } else if (width_milliseconds > 0) {
        *time -= (int64_t)(((uint64_t)*time - (uint64_t)rule->start) % width_milliseconds);
    }
    return true;
}
