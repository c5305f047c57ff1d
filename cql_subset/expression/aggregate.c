#include "cql_subset/expression/aggregate.h"

#include "cql_subset/expression/arithmetic.h"
#include "cql_subset/expression/decimal.h"

#include <math.h>
#include <sys/param.h>

static void add_real(struct aggregate *aggregate, double number) {
    double corrected = number - aggregate->real_compensation;
    double sum = aggregate->real_sum + corrected;
    aggregate->real_compensation = (sum - aggregate->real_sum) - corrected;
    aggregate->real_sum = sum;
    aggregate->real_plain_sum += number;
}

/* In two halves, because an arena does not align a 128-bit integer. */
static void add_integer(struct aggregate *aggregate, int64_t number) {
    bool carries = __builtin_add_overflow(aggregate->integer_sum_low, (uint64_t)number,
                                          &aggregate->integer_sum_low);
    aggregate->integer_sum_high += carries - (number < 0);
}

/* Cassandra keeps the mean of decimals as it goes, rounding each step to the scale so far. */
static const char *step_toward_mean(struct decimal *number, struct decimal *mean, int64_t count) {
    const char *failure = decimal_operate('-', TYPE_DECIMAL, number, mean);
    if (failure == NULL) {
        struct decimal divisor;
        decimal_load_integer(&divisor, count);
        failure = decimal_divide(number, &divisor, number->scale, ROUNDING_HALF_EVEN);
        decimal_free(&divisor);
    }
    return failure;
}

static bool add_unbounded(struct execution *execution, struct aggregate *aggregate,
                          struct bytes value) {
    enum type_kind kind = aggregate->type->kind;
    struct decimal total;
    struct decimal number;
    decimal_load(&total, kind, buffer_bytes(&aggregate->kept));
    decimal_load(&number, kind, value);

    bool is_mean = aggregate->kind == AGGREGATE_AVERAGE && kind == TYPE_DECIMAL;
    const char *failure = is_mean ? step_toward_mean(&number, &total, aggregate->count) : NULL;
    if (failure == NULL) {
        failure = decimal_operate('+', kind, &total, &number);
    }

    buffer_clear(&aggregate->kept);
    decimal_store(&aggregate->kept, kind, &total);
    decimal_free(&total);
    decimal_free(&number);
    return failure == NULL || cql_invalid(execution->error, "Cannot aggregate: %s", failure);
}

static void add_extreme(struct aggregate *aggregate, struct bytes value) {
    if (aggregate->count > 1) {
        int order = value_compare(aggregate->type, value, buffer_bytes(&aggregate->kept));
        if (aggregate->kind == AGGREGATE_MIN ? order >= 0 : order <= 0) {
            return;
        }
    }
    buffer_assign(&aggregate->kept, value);
}

bool aggregate_add(struct execution *execution, struct aggregate *aggregate,
                   struct wire_value value) {
    if (value.length < 0 || (value.length == 0 && aggregate->kind >= AGGREGATE_SUM)) {
        return true;
    }

    aggregate->count++;
    struct bytes bytes = wire_value_bytes(value);
    if (aggregate->kind == AGGREGATE_COUNT) {
        return true;
    }

    if (aggregate->kind == AGGREGATE_MIN || aggregate->kind == AGGREGATE_MAX) {
        add_extreme(aggregate, bytes);
    } else if (arithmetic_is_real(aggregate->type->kind)) {
        add_real(aggregate, value_to_real(bytes));
    } else if (!arithmetic_is_unbounded(aggregate->type->kind)) {
        add_integer(aggregate, value_to_integer(bytes));
    } else if (!add_unbounded(execution, aggregate, bytes)) {
        return false;
    }
    return !aggregate->kept.failed || cql_no_memory(execution->error);
}

static void append_number(struct buffer *result, const struct aggregate *aggregate) {
    enum type_kind kind = aggregate->type->kind;
    size_t width_bytes = type_fixed_bytes(aggregate->type);
    int64_t divisor = aggregate->kind == AGGREGATE_AVERAGE ? MAX(aggregate->count, 1) : 1;
    if (arithmetic_is_real(kind)) {
        double sum = aggregate->real_sum + aggregate->real_compensation;
        if (isnan(sum)) {
            sum = isinf(aggregate->real_plain_sum) ? aggregate->real_plain_sum : NAN;
        }
        value_append_real(result, sum / (double)divisor, width_bytes);
    } else if (arithmetic_is_unbounded(kind)) {
        struct decimal total;
        decimal_load(&total, kind, buffer_bytes(&aggregate->kept));
        mpz_tdiv_q_ui(total.unscaled, total.unscaled, kind == TYPE_VARINT ? (uint64_t)divisor : 1);
        decimal_store(result, kind, &total);
        decimal_free(&total);
    } else {
        __int128 sum =
            aggregate->integer_sum_high * ((__int128)1 << 64) + aggregate->integer_sum_low;
        value_append_integer(result, (int64_t)(sum / divisor), width_bytes);
    }
}

bool aggregate_finish(struct execution *execution, const struct aggregate *aggregate,
                      struct wire_value *result_out) {
    struct buffer *result = execution_scratch(execution);
    if (aggregate->kind == AGGREGATE_COUNT) {
        buffer_append_u64(result, (uint64_t)aggregate->count);
    } else if (aggregate->kind >= AGGREGATE_SUM) {
        append_number(result, aggregate);
    } else if (aggregate->count > 0) {
        buffer_append_bytes(result, buffer_bytes(&aggregate->kept));
    } else {
        *result_out = VALUE_NULL;
        return true;
    }
    return execution_keep_scratch(execution, result_out);
}

void aggregate_free(struct aggregate *aggregate) {
    buffer_free(&aggregate->kept);
}
