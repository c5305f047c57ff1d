/*
 * Arithmetic on numbers of a fixed width, with Java's results, since Cassandra's answers show them.
 * An integer of any width is held in an int64_t, and a float in a double. `kind` is the type of the
 * result, to which an operation's operands must have been converted.
 */
#ifndef CQL_SUBSET_EXPRESSION_NUMBER_H
#define CQL_SUBSET_EXPRESSION_NUMBER_H

#include "types/type.h"

#include <assert.h>
#include <math.h>

enum number_operation {
    NUMBER_NONE,
    NUMBER_ADD,
    NUMBER_SUBTRACT,
    NUMBER_MULTIPLY,
    NUMBER_DIVIDE,
    NUMBER_MODULO,
    NUMBER_NEGATE,  /* This and the next pass over the right operand. */
    NUMBER_CONVERT, /* A CAST. */
};

static inline bool number_is_integer(enum type_kind kind) {
    return kind == TYPE_TINYINT || kind == TYPE_SMALLINT || kind == TYPE_INT ||
           kind == TYPE_BIGINT || kind == TYPE_COUNTER;
}

static inline bool number_is_real(enum type_kind kind) {
    return kind == TYPE_FLOAT || kind == TYPE_DOUBLE;
}

/* Keeps the low bits. */
static inline int64_t number_integer_to_integer(int64_t integer, enum type_kind kind) {
    return kind == TYPE_TINYINT    ? (int8_t)integer
           : kind == TYPE_SMALLINT ? (int16_t)integer
           : kind == TYPE_INT      ? (int32_t)integer
                                   : integer;
}

static inline double number_integer_to_real(int64_t integer, enum type_kind kind) {
    return kind == TYPE_FLOAT ? (double)(float)integer : (double)integer;
}

static inline double number_real_to_real(double real, enum type_kind kind) {
    return kind == TYPE_FLOAT ? (double)(float)real : real;
}

/* Rounds toward zero and stops at the ends of a bigint or an int. Narrower types then wrap. */
static inline int64_t number_real_to_integer(double real, enum type_kind kind) {
    int64_t highest = kind == TYPE_BIGINT || kind == TYPE_COUNTER ? INT64_MAX : INT32_MAX;
    if (fabs(real) >= (double)highest + 1) {
        return number_integer_to_integer(real > 0 ? highest : -highest - 1, kind);
    }
    return isnan(real) ? 0 : number_integer_to_integer((int64_t)real, kind);
}

/* The caller must refuse such an operation on integers, with the reason "/ by zero". */
static inline bool number_divides_by_zero(enum number_operation operation, int64_t right) {
    return right == 0 && (operation == NUMBER_DIVIDE || operation == NUMBER_MODULO);
}

static inline int64_t number_operate_on_integers(enum number_operation operation, int64_t left,
                                                 int64_t right, enum type_kind kind) {
    assert(!number_divides_by_zero(operation, right));
    uint64_t result = (uint64_t)left;
    switch (operation) {
    case NUMBER_ADD:
        result += (uint64_t)right;
        break;
    case NUMBER_SUBTRACT:
        result -= (uint64_t)right;
        break;
    case NUMBER_MULTIPLY:
        result *= (uint64_t)right;
        break;
    case NUMBER_DIVIDE: /* The processor traps on the lowest bigint over -1. */
        result = right == -1 ? -result : (uint64_t)(left / right);
        break;
    case NUMBER_MODULO:
        result = right == -1 ? 0 : (uint64_t)(left % right);
        break;
    case NUMBER_NEGATE:
        result = -result;
        break;
    default:
        break;
    }
    return number_integer_to_integer((int64_t)result, kind);
}

/* A double has so many more digits than a float that rounding twice gives the float's result. */
static inline double number_operate_on_reals(enum number_operation operation, double left,
                                             double right, enum type_kind kind) {
    double result = operation == NUMBER_ADD        ? left + right
                    : operation == NUMBER_SUBTRACT ? left - right
                    : operation == NUMBER_MULTIPLY ? left * right
                    : operation == NUMBER_DIVIDE   ? left / right
                    : operation == NUMBER_MODULO   ? fmod(left, right)
                    : operation == NUMBER_NEGATE   ? -left
                                                   : left;
    return number_real_to_real(result, kind);
}

#endif
