/* CAST: between numbers, between the types of time, and from most scalars to text. */
#include "cql_subset/expression/arithmetic.h"
#include "cql_subset/expression/decimal.h"
#include "cql_subset/syntax/tree.h"
#include "types/value_text.h"

#include <inttypes.h>
#include <stdlib.h>

/* The low 64 bits of the whole part. */
static int64_t truncate_decimal(struct decimal *number) {
    /* Past these bounds the result is 0, and the power could be huge. */
    if (number->scale <= -64 || number->scale > (int64_t)mpz_sizeinbase(number->unscaled, 10)) {
        return 0;
    }

    mpz_t power;
    mpz_init(power);
    mpz_ui_pow_ui(power, 10, (unsigned long)imaxabs(number->scale));
    if (number->scale < 0) {
        mpz_mul(number->unscaled, number->unscaled, power);
    } else {
        mpz_tdiv_q(number->unscaled, number->unscaled, power);
    }
    mpz_clear(power);
    mpz_fdiv_r_2exp(number->unscaled, number->unscaled, 64);
    return (int64_t)mpz_get_ui(number->unscaled);
}

/* To the nearest, by way of text: GMP itself rounds toward zero. */
static bool round_decimal(struct execution *execution, const struct decimal *number,
                          enum type_kind kind, double *real_out) {
    struct buffer *text = execution_scratch(execution);
    char *digits = mpz_get_str(NULL, 10, number->unscaled);
    buffer_append_format(text, "%se%" PRId64 "%c", digits, -number->scale, 0);
    free(digits);
    if (text->failed) {
        return cql_no_memory(execution->error);
    }

    const char *start = (const char *)text->data;
    *real_out = kind == TYPE_FLOAT ? strtof(start, NULL) : strtod(start, NULL);
    return true;
}

static bool return_exactly(struct execution *execution, const struct function *function,
                           const struct decimal *number, struct wire_value *result_out) {
    decimal_store(execution_scratch(execution), function->result->kind, number);
    return execution_keep_scratch(execution, result_out);
}

static bool cast_integer(struct execution *execution, const struct function *function,
                         int64_t integer, struct wire_value *result_out) {
    enum type_kind kind = function->result->kind;
    if (number_is_integer(kind)) {
        return function_return_integer(execution, function, integer, result_out);
    }
    if (number_is_real(kind)) {
        return function_return_real(execution, function, number_integer_to_real(integer, kind),
                                    result_out);
    }

    struct decimal number;
    decimal_load_integer(&number, integer);
    bool succeeded = return_exactly(execution, function, &number, result_out);
    decimal_free(&number);
    return succeeded;
}

/* On its way to a varint, Cassandra takes a real through a bigint. */
static bool cast_real(struct execution *execution, const struct function *function, double real,
                      struct wire_value *result_out) {
    enum type_kind kind = function->result->kind;
    if (number_is_real(kind)) {
        return function_return_real(execution, function, real, result_out);
    }
    if (kind != TYPE_DECIMAL) {
        int64_t integer = number_real_to_integer(real, kind == TYPE_VARINT ? TYPE_BIGINT : kind);
        return cast_integer(execution, function, integer, result_out);
    }
    if (!isfinite(real)) {
        return cql_invalid(execution->error, "%s cannot be converted into a decimal",
                           isnan(real) ? "A NaN" : "An infinite number");
    }

    struct bytes decimal = {0};
    bool succeeded =
        arithmetic_real_to_decimal(execution, real, function->parameters[0]->kind, &decimal);
    *result_out = wire_value_of(decimal);
    return succeeded;
}

static bool cast_to_text(struct execution *execution, const struct function *function,
                         struct bytes value, struct wire_value *result_out) {
    value_text_append_plain(execution_scratch(execution), function->parameters[0], value);
    return execution_keep_scratch(execution, result_out);
}

/* A decimal too goes through a bigint on its way to a varint. */
static bool cast_unbounded(struct execution *execution, const struct function *function,
                           struct bytes value, struct wire_value *result_out) {
    enum type_kind kind = function->result->kind;
    struct decimal number;
    decimal_load(&number, function->parameters[0]->kind, value);

    bool succeeded;
    double real;
    if (decimal_is_too_long(&number)) {
        succeeded = cql_invalid(execution->error, "Cannot cast a number of more than %d digits",
                                DECIMAL_MAX_DIGITS);
    } else if (!arithmetic_is_number(kind)) {
        succeeded = cast_to_text(execution, function, value, result_out);
    } else if (kind == TYPE_DECIMAL) {
        succeeded = return_exactly(execution, function, &number, result_out);
    } else if (number_is_real(kind)) {
        succeeded = round_decimal(execution, &number, kind, &real) &&
                    function_return_real(execution, function, real, result_out);
    } else {
        succeeded = cast_integer(execution, function, truncate_decimal(&number), result_out);
    }
    decimal_free(&number);
    return succeeded;
}

bool function_cast(struct execution *execution, const struct function *function,
                   const struct wire_value *arguments, struct wire_value *result_out) {
    enum type_kind from = function->parameters[0]->kind;
    enum type_kind to = function->result->kind;
    struct bytes value = wire_value_bytes(arguments[0]);
    if (arithmetic_is_unbounded(from)) {
        return cast_unbounded(execution, function, value, result_out);
    }
    if (to == TYPE_TEXT || to == TYPE_ASCII) {
        return cast_to_text(execution, function, value, result_out);
    }
    if (number_is_integer(from)) {
        return cast_integer(execution, function, value_to_integer(value), result_out);
    }
    return number_is_real(from) ? cast_real(execution, function, value_to_real(value), result_out)
                                : function_convert_time(execution, function, arguments, result_out);
}

static bool can_cast(enum type_kind from, enum type_kind to) {
    if (from == to) {
        return false;
    }
    if (to == TYPE_TEXT || to == TYPE_ASCII) {
        return from != TYPE_TEXT && from != TYPE_BLOB && from != TYPE_DURATION;
    }
    if (to == TYPE_DATE || to == TYPE_TIMESTAMP) {
        return from == TYPE_DATE || from == TYPE_TIMESTAMP || from == TYPE_TIMEUUID;
    }
    return arithmetic_is_number(from) && arithmetic_is_number(to) && to != TYPE_COUNTER;
}

size_t function_find_casts(const char *name, struct overload *overloads_out) {
    const struct type *result = function_cast_type(name);
    size_t count = 0;
    for (enum type_kind from = TYPE_ASCII; result != NULL && from < TYPE_SCALAR_END; from++) {
        if (type_kind_name(from) != NULL && can_cast(from, result->kind)) {
            overloads_out[count++] =
                (struct overload){function_cast, AGGREGATE_NONE, result->kind, {from}};
        }
    }
    return count;
}
