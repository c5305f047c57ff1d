#include "cql_subset/expression/arithmetic.h"

#include "cql_subset/expression/decimal.h"
#include "cql_subset/syntax/literal.h"
#include "types/real_text.h"

#include <bsd/string.h>
#include <math.h>
#include <sys/param.h>

enum {
    /* Cassandra rounds a sum, a difference or a product of decimals to so many. */
    OPERATION_MAX_DIGITS = 10000
};

const enum type_kind arithmetic_kinds[ARITHMETIC_KIND_COUNT] = {
    TYPE_TINYINT, TYPE_SMALLINT, TYPE_INT,    TYPE_BIGINT,  TYPE_FLOAT,
    TYPE_DOUBLE,  TYPE_DECIMAL,  TYPE_VARINT, TYPE_COUNTER,
};

bool arithmetic_is_number(enum type_kind kind) {
    for (size_t index = 0; index < ARITHMETIC_KIND_COUNT; index++) {
        if (arithmetic_kinds[index] == kind) {
            return true;
        }
    }
    return false;
}

bool function_fail_operation(struct execution *execution, const struct function *function,
                             const char *reason) {
    struct cql_error *error = execution->error;
    cql_error_format(error, CQL_FUNCTION_FAILURE, "the operation '%s %s %s' failed: %s",
                     type_name(function->parameters[0]).text, function->name,
                     type_name(function->parameters[1]).text, reason);
    strlcpy(error->keyspace, "system", sizeof(error->keyspace));
    strlcpy(error->name, function->name, sizeof(error->name));
    return false;
}

static bool return_decimal(struct execution *execution, const struct function *function,
                           struct decimal *number, struct wire_value *result_out) {
    decimal_store(execution_scratch(execution), function->result->kind, number);
    decimal_free(number);
    return execution_keep_scratch(execution, result_out);
}

static double real_argument(const struct function *function, const struct wire_value *arguments,
                            size_t index) {
    struct bytes value = wire_value_bytes(arguments[index]);
    return number_is_real(function->parameters[index]->kind)
               ? value_to_real(value)
               : number_integer_to_real(value_to_integer(value), function->result->kind);
}

static bool operate_on_integers(struct execution *execution, const struct function *function,
                                const struct wire_value *arguments, struct wire_value *result_out) {
    int64_t left = value_to_integer(wire_value_bytes(arguments[0]));
    int64_t right = value_to_integer(wire_value_bytes(arguments[1]));
    if (number_divides_by_zero(function->operation, right)) {
        return function_fail_operation(execution, function, "/ by zero");
    }

    int64_t result =
        number_operate_on_integers(function->operation, left, right, function->result->kind);
    return function_return_integer(execution, function, result, result_out);
}

static bool operate_on_reals(struct execution *execution, const struct function *function,
                             const struct wire_value *arguments, struct wire_value *result_out) {
    double left = real_argument(function, arguments, 0);
    double right = real_argument(function, arguments, 1);
    double result =
        number_operate_on_reals(function->operation, left, right, function->result->kind);
    return function_return_real(execution, function, result, result_out);
}

bool arithmetic_real_to_decimal(struct execution *execution, double real, enum type_kind kind,
                                struct bytes *decimal_out) {
    struct short_text text = real_text(real, kind);
    return literal_to_value(
        (struct constant){TOKEN_FLOAT, bytes_of_text(text.text)}, TYPE_SCALAR(TYPE_DECIMAL),
        (struct literal_context){"", execution->arena, 0}, decimal_out, execution->error);
}

/* On its way to a decimal, Cassandra takes any bounded number through a double. */
static bool load_operand(struct execution *execution, const struct function *function,
                         const struct wire_value *arguments, size_t index, struct decimal *number) {
    enum type_kind kind = function->parameters[index]->kind;
    if (function->result->kind == TYPE_VARINT || arithmetic_is_unbounded(kind)) {
        decimal_load(number, kind, wire_value_bytes(arguments[index]));
        return true;
    }

    double real = real_argument(function, arguments, index);
    if (!isfinite(real)) {
        return function_fail_operation(
            execution, function,
            isnan(real) ? "A NaN cannot be converted into a decimal"
                        : "An infinite number cannot be converted into a decimal");
    }

    struct bytes value;
    if (!arithmetic_real_to_decimal(execution, real, TYPE_DOUBLE, &value)) {
        return false;
    }
    decimal_load(number, TYPE_DECIMAL, value);
    return true;
}

static bool operate_on_decimals(struct execution *execution, const struct function *function,
                                const struct wire_value *arguments, struct wire_value *result_out) {
    struct decimal left;
    struct decimal right;
    if (!load_operand(execution, function, arguments, 0, &left)) {
        return false;
    }
    if (!load_operand(execution, function, arguments, 1, &right)) {
        decimal_free(&left);
        return false;
    }

    const char *failure = decimal_operate(function->name[0], function->result->kind, &left, &right);
    decimal_free(&right);
    if (failure == NULL && function->result->kind == TYPE_DECIMAL &&
        strchr("+-*", function->name[0]) != NULL) {
        failure = decimal_round(&left, OPERATION_MAX_DIGITS);
    }
    if (failure != NULL) {
        decimal_free(&left);
        return function_fail_operation(execution, function, failure);
    }
    return return_decimal(execution, function, &left, result_out);
}

static bool concatenate(struct execution *execution, const struct function *function,
                        const struct wire_value *arguments, struct wire_value *result_out) {
    (void)function;
    struct buffer *result = execution_scratch(execution);
    buffer_append_bytes(result, wire_value_bytes(arguments[0]));
    buffer_append_bytes(result, wire_value_bytes(arguments[1]));
    return execution_keep_scratch(execution, result_out);
}

/* Negation, and abs. */
static bool change_sign(struct execution *execution, const struct function *function,
                        const struct wire_value *arguments, struct wire_value *result_out) {
    bool is_negation = function->name[0] == '-';
    enum type_kind kind = function->result->kind;
    struct bytes value = wire_value_bytes(arguments[0]);
    if (arithmetic_is_real(kind)) {
        double real = value_to_real(value);
        return function_return_real(execution, function, is_negation ? -real : fabs(real),
                                    result_out);
    }
    if (arithmetic_is_unbounded(kind)) {
        struct decimal number;
        decimal_load(&number, kind, value);
        if (is_negation || mpz_sgn(number.unscaled) < 0) {
            mpz_neg(number.unscaled, number.unscaled);
        }
        return return_decimal(execution, function, &number, result_out);
    }

    int64_t integer = value_to_integer(value);
    return function_return_integer(
        execution, function, is_negation || integer < 0 ? (int64_t) - (uint64_t)integer : integer,
        result_out);
}

static bool round_number(struct execution *execution, const struct function *function,
                         const struct wire_value *arguments, struct wire_value *result_out) {
    enum type_kind kind = function->result->kind;
    struct bytes value = wire_value_bytes(arguments[0]);
    if (arithmetic_is_real(kind)) {
        double real = value_to_real(value);
        double rounded = floor(real) + (real - floor(real) >= 0.5);
        return function_return_real(
            execution, function,
            (double)number_real_to_integer(rounded, kind == TYPE_FLOAT ? TYPE_INT : TYPE_BIGINT),
            result_out);
    }
    if (!arithmetic_is_unbounded(kind)) {
        *result_out = arguments[0];
        return true;
    }

    struct decimal number;
    struct decimal one;
    decimal_load(&number, kind, value);
    decimal_load_integer(&one, 1);
    const char *failure = decimal_divide(&number, &one, 0, ROUNDING_HALF_UP);
    decimal_free(&one);
    if (failure != NULL) {
        decimal_free(&number);
        return cql_invalid(execution->error, "Cannot round the decimal: %s", failure);
    }
    return return_decimal(execution, function, &number, result_out);
}

/* exp, log and log10. */
static bool transcend(struct execution *execution, const struct function *function,
                      const struct wire_value *arguments, struct wire_value *result_out) {
    if (arithmetic_is_unbounded(function->result->kind)) {
        return cql_invalid(execution->error,
                           "Function %s on a %s is not supported by stationdb: use a double",
                           function->name, type_name(function->result).text);
    }

    double real = real_argument(function, arguments, 0);
    real = function->name[0] == 'e'             ? exp(real)
           : strcmp(function->name, "log") == 0 ? log(real)
                                                : log10(real);
    if (arithmetic_is_real(function->result->kind)) {
        return function_return_real(execution, function, real, result_out);
    }
    return function_return_integer(
        execution, function, number_real_to_integer(real, function->result->kind), result_out);
}

static bool is_fixed_width(const struct type *type) {
    return number_is_integer(type->kind) || number_is_real(type->kind);
}

enum number_operation arithmetic_find_operation(const struct function *function) {
    static const char symbols[] = "+-*/%";
    const char *symbol = strchr(symbols, function->name[0]);
    if (function->parameter_count == 0 || !is_fixed_width(function->parameters[0]) ||
        !is_fixed_width(function->result)) {
        return NUMBER_NONE;
    }
    if (symbol == NULL) {
        return function->body == function_cast ? NUMBER_CONVERT : NUMBER_NONE;
    }
    return function->parameter_count == 1 ? NUMBER_NEGATE : NUMBER_ADD + (symbol - symbols);
}

function_body *arithmetic_find_function(const char *name) {
    if (strcmp(name, "exp") == 0 || strcmp(name, "log") == 0 || strcmp(name, "log10") == 0) {
        return transcend;
    }
    if (strcmp(name, "round") == 0) {
        return round_number;
    }
    return strcmp(name, "abs") == 0 ? change_sign : NULL;
}

static struct overload binary_overload(enum type_kind left, enum type_kind right) {
    struct overload overload = {.parameters = {left, right}};
    bool has_fraction = arithmetic_is_real(left) || arithmetic_is_real(right) ||
                        left == TYPE_DECIMAL || right == TYPE_DECIMAL;
    size_t left_bytes = type_fixed_bytes(TYPE_SCALAR(left));
    size_t right_bytes = type_fixed_bytes(TYPE_SCALAR(right));
    if (arithmetic_is_unbounded(left) || arithmetic_is_unbounded(right)) {
        overload.body = operate_on_decimals;
        overload.result = has_fraction ? TYPE_DECIMAL : TYPE_VARINT;
    } else if (has_fraction) {
        overload.body = operate_on_reals;
        overload.result = MAX(left_bytes, right_bytes) == sizeof(float) ? TYPE_FLOAT : TYPE_DOUBLE;
    } else {
        enum type_kind wider = left_bytes > right_bytes ? left : right;
        overload.body = operate_on_integers;
        overload.result = wider == TYPE_COUNTER ? TYPE_BIGINT : wider;
    }
    return overload;
}

size_t function_find_operators(const char *symbol, size_t operand_count,
                               struct overload *overloads_out) {
    /* A difference has the first two of these, and a sum all. */
    static const struct overload others[] = {
        {function_shift_time, AGGREGATE_NONE, TYPE_TIMESTAMP, {TYPE_TIMESTAMP, TYPE_DURATION}},
        {function_shift_time, AGGREGATE_NONE, TYPE_DATE, {TYPE_DATE, TYPE_DURATION}},
        {concatenate, AGGREGATE_NONE, TYPE_TEXT, {TYPE_TEXT, TYPE_TEXT}},
        {concatenate, AGGREGATE_NONE, TYPE_TEXT, {TYPE_TEXT, TYPE_ASCII}},
        {concatenate, AGGREGATE_NONE, TYPE_TEXT, {TYPE_ASCII, TYPE_TEXT}},
        {concatenate, AGGREGATE_NONE, TYPE_ASCII, {TYPE_ASCII, TYPE_ASCII}},
    };

    size_t count = 0;
    for (size_t left = 0; left < ARITHMETIC_KIND_COUNT; left++) {
        enum type_kind kind = arithmetic_kinds[left];
        if (operand_count == 1) {
            overloads_out[count++] = (struct overload){change_sign, AGGREGATE_NONE, kind, {kind}};
        }
        for (size_t right = 0; operand_count == 2 && right < ARITHMETIC_KIND_COUNT; right++) {
            overloads_out[count++] = binary_overload(kind, arithmetic_kinds[right]);
        }
    }

    if (operand_count == 2 && (symbol[0] == '+' || symbol[0] == '-')) {
        size_t other_count = symbol[0] == '+' ? ARRAY_LENGTH(others) : 2;
        memcpy(overloads_out + count, others, other_count * sizeof(others[0]));
        count += other_count;
    }
    return count;
}
