#include "cql_subset/expression/aggregate.h"

#include "cql_subset/expression/arithmetic.h"
#include "cql_subset/expression/decimal.h"

#include <math.h>
#include <sys/param.h>

enum {
    /*
     * A sum of up to so many reals has Cassandra's very digits, which depend on the order of
     * adding. A longer one is added in any order, in twice the precision.
     */
    SHORT_SUM_COUNT = 256
};

static bool is_extreme(const struct aggregate *aggregate) {
    return aggregate->kind == AGGREGATE_MIN || aggregate->kind == AGGREGATE_MAX;
}

static bool sums_reals(const struct aggregate *aggregate) {
    return aggregate->kind >= AGGREGATE_SUM && arithmetic_is_real(aggregate->type->kind);
}

static bool stays_short(const struct aggregate *aggregate, size_t added_count) {
    return sums_reals(aggregate) && (size_t)aggregate->count + added_count <= SHORT_SUM_COUNT;
}

static struct real_sum sum_precisely(const struct aggregate *aggregate) {
    struct real_sum sum = aggregate->real_sum;
    for (size_t index = 0; index < BUFFER_COUNT(&aggregate->kept, double); index++) {
        real_sum_add(&sum, BUFFER_ITEMS(&aggregate->kept, double)[index]);
    }
    return sum;
}

/* Kahan's way, with the compensation added at the end as Cassandra does. */
static double sum_like_cassandra(const struct aggregate *aggregate) {
    double sum = 0;
    double compensation = 0;
    for (size_t index = 0; index < BUFFER_COUNT(&aggregate->kept, double); index++) {
        double corrected = BUFFER_ITEMS(&aggregate->kept, double)[index] - compensation;
        double next = sum + corrected;
        compensation = (next - sum) - corrected;
        sum = next;
    }
    return sum + compensation;
}

static double total_reals(const struct aggregate *aggregate) {
    struct real_sum precise = sum_precisely(aggregate);
    double total =
        stays_short(aggregate, 0) ? sum_like_cassandra(aggregate) : precise.high + precise.low;
    if (isnan(total)) {
        return isinf(precise.high) ? precise.high : NAN;
    }
    return total;
}

static void add_real(struct aggregate *aggregate, double number) {
    if (stays_short(aggregate, 1)) {
        buffer_append(&aggregate->kept, &number, sizeof(number));
    } else {
        real_sum_add(&aggregate->real_sum, number);
    }
    aggregate->count++;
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

    aggregate->count++;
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
    if (aggregate->count++ > 0) {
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

    struct bytes bytes = wire_value_bytes(value);
    if (aggregate->kind == AGGREGATE_COUNT) {
        aggregate->count++;
    } else if (is_extreme(aggregate)) {
        add_extreme(aggregate, bytes);
    } else if (sums_reals(aggregate)) {
        add_real(aggregate, value_to_real(bytes));
    } else if (!arithmetic_is_unbounded(aggregate->type->kind)) {
        integer_sum_add(&aggregate->integer_sum, value_to_integer(bytes));
        aggregate->count++;
    } else if (!add_unbounded(execution, aggregate, bytes)) {
        return false;
    }
    return !aggregate->kept.failed || cql_no_memory(execution->error);
}

/* Many values at once */

/* A rank does not tell one NaN from another. */
static bool add_extremes(struct aggregate *aggregate, const struct column_statistics *statistics) {
    struct number_form form = statistics->form;
    int64_t rank = aggregate->kind == AGGREGATE_MIN ? statistics->extremes.lowest
                                                    : statistics->extremes.highest;
    union number number = {.integer = rank};
    if (form.hint == HINT_REAL) {
        number.real = real_of_rank(rank);
        if (isnan(number.real)) {
            return false;
        }
    }

    uint8_t wide[sizeof(uint64_t)];
    store_u64(wide, number_to_bits(form, number));
    add_extreme(aggregate,
                (struct bytes){wide + sizeof(wide) - form.width_bytes, form.width_bytes});
    return true;
}

bool aggregate_add_statistics(struct aggregate *aggregate,
                              const struct column_statistics *statistics) {
    struct number_form form = {type_hint(aggregate->type), type_fixed_bytes(aggregate->type)};
    if (aggregate->kind != AGGREGATE_COUNT && statistics->count > 0) {
        if (form.hint == HINT_BYTES || !number_form_equal(form, statistics->form)) {
            return false;
        }
        if (is_extreme(aggregate)) {
            return add_extremes(aggregate, statistics);
        }

        if (form.hint == HINT_INTEGER) {
            integer_sum_add(&aggregate->integer_sum, integer_sum_value(statistics->integer_sum));
        } else if (stays_short(aggregate, statistics->count) ||
                   !isfinite(statistics->real_sum.high + statistics->real_sum.low)) {
            return false;
        } else {
            real_sum_join(&aggregate->real_sum, statistics->real_sum);
        }
    }
    aggregate->count += (int64_t)statistics->count;
    return true;
}

static void add_each_real(struct aggregate *aggregate, const struct run_numbers *numbers,
                          size_t count, bool is_reversed) {
    for (size_t step = 0; step < count; step++) {
        size_t index = is_reversed ? count - 1 - step : step;
        if (bitmap_get(numbers->present, index)) {
            add_real(aggregate, numbers->items[index].real);
        }
    }
}

bool aggregate_add_numbers(struct aggregate *aggregate, struct number_form form,
                           const struct run_numbers *numbers, size_t count, bool is_reversed) {
    struct column_statistics statistics = {bitmap_count(numbers->present, count), .form = form};
    if (is_extreme(aggregate)) {
        statistics.extremes =
            vector->extremes(numbers->items, count, form.hint == HINT_REAL, numbers->present);
    } else if (!sums_reals(aggregate) && aggregate->kind != AGGREGATE_COUNT) {
        statistics.integer_sum = vector->sum_integers(numbers->items, count, numbers->present);
    } else if (sums_reals(aggregate) && !stays_short(aggregate, statistics.count)) {
        statistics.real_sum = vector->sum_reals(numbers->items, count, numbers->present);
    }

    bool is_added = aggregate_add_statistics(aggregate, &statistics);
    if (!is_added && sums_reals(aggregate)) {
        add_each_real(aggregate, numbers, count, is_reversed);
        return true;
    }
    return is_added;
}

/* Sums of decimals are rounded as they go. */
bool aggregate_can_join(const struct aggregate *aggregate) {
    return aggregate->kind < AGGREGATE_SUM || aggregate->type->kind != TYPE_DECIMAL;
}

bool aggregate_join(struct execution *execution, struct aggregate *aggregate,
                    const struct aggregate *later) {
    int64_t count = aggregate->count + later->count;
    bool succeeded = true;
    if (stays_short(aggregate, (size_t)later->count)) {
        buffer_append_bytes(&aggregate->kept, buffer_bytes(&later->kept));
    } else if (sums_reals(aggregate)) {
        real_sum_join(&aggregate->real_sum, sum_precisely(later));
    } else if (later->count > 0 &&
               (is_extreme(aggregate) || arithmetic_is_unbounded(aggregate->type->kind))) {
        succeeded = aggregate_add(execution, aggregate, wire_value_of(buffer_bytes(&later->kept)));
    } else {
        integer_sum_add(&aggregate->integer_sum, integer_sum_value(later->integer_sum));
    }
    aggregate->count = count;
    return succeeded && (!aggregate->kept.failed || cql_no_memory(execution->error));
}

/* The result */

static void append_number(struct buffer *result, const struct aggregate *aggregate) {
    enum type_kind kind = aggregate->type->kind;
    size_t width_bytes = type_fixed_bytes(aggregate->type);
    int64_t divisor = aggregate->kind == AGGREGATE_AVERAGE ? MAX(aggregate->count, 1) : 1;
    if (arithmetic_is_real(kind)) {
        value_append_real(result, total_reals(aggregate) / (double)divisor, width_bytes);
    } else if (arithmetic_is_unbounded(kind)) {
        struct decimal total;
        decimal_load(&total, kind, buffer_bytes(&aggregate->kept));
        mpz_tdiv_q_ui(total.unscaled, total.unscaled, kind == TYPE_VARINT ? (uint64_t)divisor : 1);
        decimal_store(result, kind, &total);
        decimal_free(&total);
    } else {
        __int128 sum = integer_sum_value(aggregate->integer_sum);
        value_append_integer(result, (int64_t)(sum / divisor), width_bytes);
    }
}

bool aggregate_finish(struct execution *execution, struct aggregate *aggregate,
                      struct wire_value *result_out) {
    struct buffer *result = execution_scratch(execution);
    bool is_null = is_extreme(aggregate) && aggregate->count == 0;
    if (aggregate->kind == AGGREGATE_COUNT) {
        buffer_append_u64(result, (uint64_t)aggregate->count);
    } else if (is_extreme(aggregate)) {
        buffer_append_bytes(result, buffer_bytes(&aggregate->kept));
    } else {
        append_number(result, aggregate);
    }

    buffer_clear(&aggregate->kept);
    *aggregate = (struct aggregate){aggregate->kind, aggregate->type, .kept = aggregate->kept};
    *result_out = VALUE_NULL;
    return is_null || execution_keep_scratch(execution, result_out);
}

void aggregate_free(struct aggregate *aggregate) {
    buffer_free(&aggregate->kept);
}
