#include "cql_subset/expression/decimal.h"

#include <sys/param.h>

/* A quotient has at least this many digits after the point and in all, and at most that many. */
enum {
    QUOTIENT_MIN_DIGITS = 32,
    QUOTIENT_MAX_SCALE = 1000,
};

static const char too_long[] = "the result needs more than 100000 digits";

void decimal_load_integer(struct decimal *number, int64_t integer) {
    mpz_init_set_si(number->unscaled, integer);
    number->scale = 0;
}

void decimal_load(struct decimal *number, enum type_kind kind, struct bytes value) {
    bool is_native = kind != TYPE_VARINT && kind != TYPE_DECIMAL;
    decimal_load_integer(number, is_native ? value_to_integer(value) : 0);
    if (kind == TYPE_VARINT) {
        varint_import(number->unscaled, value);
    } else if (kind == TYPE_DECIMAL && value.length > 0) {
        number->scale = decimal_import(number->unscaled, value);
    }
}

void decimal_free(struct decimal *number) {
    mpz_clear(number->unscaled);
}

void decimal_store(struct buffer *value, enum type_kind kind, const struct decimal *number) {
    if (kind == TYPE_VARINT) {
        varint_append(value, number->unscaled);
    } else {
        decimal_append(value, number->unscaled, (int32_t)number->scale);
    }
}

bool decimal_is_too_long(const struct decimal *number) {
    return mpz_sizeinbase(number->unscaled, 10) > DECIMAL_MAX_DIGITS;
}

/* Raises the scale, keeping the number. */
static bool rescale(struct decimal *number, int64_t scale) {
    if (scale - number->scale > DECIMAL_MAX_DIGITS) {
        return false;
    }

    if (scale > number->scale) {
        mpz_t power;
        mpz_init(power);
        mpz_ui_pow_ui(power, 10, (unsigned long)(scale - number->scale));
        mpz_mul(number->unscaled, number->unscaled, power);
        mpz_clear(power);
        number->scale = scale;
    }
    return true;
}

const char *decimal_divide(struct decimal *left, struct decimal *right, int64_t scale,
                           enum rounding rounding) {
    if (mpz_sgn(right->unscaled) == 0) {
        return "BigInteger divide by zero";
    }
    if (!rescale(left, scale + right->scale) || !rescale(right, left->scale - scale)) {
        return too_long;
    }

    int sign = mpz_sgn(left->unscaled) * mpz_sgn(right->unscaled);
    mpz_t remainder;
    mpz_init(remainder);
    mpz_tdiv_qr(left->unscaled, remainder, left->unscaled, right->unscaled);
    mpz_mul_2exp(remainder, remainder, 1);
    int against_half = mpz_cmpabs(remainder, right->unscaled);
    bool tie_goes_up = rounding == ROUNDING_HALF_UP || mpz_odd_p(left->unscaled);
    if (rounding != ROUNDING_DOWN && (against_half > 0 || (against_half == 0 && tie_goes_up))) {
        mpz_set_si(remainder, sign);
        mpz_add(left->unscaled, left->unscaled, remainder);
    }

    mpz_clear(remainder);
    left->scale = scale;
    return NULL;
}

/* The digits before the point; negative for each zero that follows it. */
static int64_t magnitude(const struct decimal *number) {
    /* GMP's count may be one too many. */
    size_t digits = mpz_sizeinbase(number->unscaled, 10);
    mpz_t lowest;
    mpz_init(lowest);
    mpz_ui_pow_ui(lowest, 10, digits - 1);
    digits -= digits > 1 && mpz_cmpabs(number->unscaled, lowest) < 0;
    mpz_clear(lowest);
    return (int64_t)digits - number->scale;
}

const char *decimal_round(struct decimal *number, int64_t most_digits) {
    /* Rounding up may add a digit, which takes a second turn. */
    while ((int64_t)mpz_sizeinbase(number->unscaled, 10) > most_digits) {
        int64_t scale = most_digits - magnitude(number);
        if (scale >= number->scale) {
            break;
        }

        struct decimal one;
        decimal_load_integer(&one, 1);
        const char *failure =
            scale < INT32_MIN ? too_long : decimal_divide(number, &one, scale, ROUNDING_HALF_UP);
        decimal_free(&one);
        if (failure != NULL) {
            return failure;
        }
    }
    return NULL;
}

static const char *divide_closely(struct decimal *left, struct decimal *right) {
    int64_t scale = QUOTIENT_MIN_DIGITS - MIN(magnitude(left) - magnitude(right), 0);
    scale = MIN(MAX(scale, MAX(left->scale, right->scale)), QUOTIENT_MAX_SCALE);
    const char *failure = decimal_divide(left, right, scale, ROUNDING_HALF_UP);
    if (failure != NULL) {
        return failure;
    }

    mpz_t ten;
    mpz_init_set_ui(ten, 10);
    bool is_zero = mpz_sgn(left->unscaled) == 0;
    left->scale = is_zero ? 0 : scale - (int64_t)mpz_remove(left->unscaled, left->unscaled, ten);
    mpz_clear(ten);
    return NULL;
}

/*
 * For operands of one scale. As in Java, the remainder gives up a place for each zero that ends
 * the quotient, down to `least_scale`.
 */
static void take_remainder(struct decimal *left, const struct decimal *right, int64_t least_scale) {
    mpz_t quotient;
    mpz_t power;
    mpz_init(quotient);
    mpz_init_set_ui(power, 10);
    mpz_tdiv_qr(quotient, left->unscaled, left->unscaled, right->unscaled);

    int64_t places = left->scale - least_scale;
    if (mpz_sgn(quotient) != 0) {
        int64_t zeros = (int64_t)mpz_remove(quotient, quotient, power);
        places = MIN(places, zeros);
    }
    mpz_pow_ui(power, power, (unsigned long)places);
    mpz_divexact(left->unscaled, left->unscaled, power);
    left->scale -= places;
    mpz_clears(quotient, power, NULL);
}

const char *decimal_operate(char symbol, enum type_kind kind, struct decimal *left,
                            struct decimal *right) {
    if (decimal_is_too_long(left) || decimal_is_too_long(right)) {
        return too_long;
    }
    if (symbol == '/') {
        return kind == TYPE_VARINT ? decimal_divide(left, right, 0, ROUNDING_DOWN)
                                   : divide_closely(left, right);
    }
    if (symbol == '*') {
        mpz_mul(left->unscaled, left->unscaled, right->unscaled);
        left->scale += right->scale;
        return left->scale == (int32_t)left->scale ? NULL : too_long;
    }

    int64_t left_scale = left->scale;
    if (!rescale(left, right->scale) || !rescale(right, left->scale)) {
        return too_long;
    }

    if (symbol == '+') {
        mpz_add(left->unscaled, left->unscaled, right->unscaled);
    } else if (symbol == '-') {
        mpz_sub(left->unscaled, left->unscaled, right->unscaled);
    } else if (mpz_sgn(right->unscaled) == 0) {
        return kind == TYPE_VARINT            ? "BigInteger divide by zero"
               : mpz_sgn(left->unscaled) == 0 ? "Division undefined"
                                              : "Division by zero";
    } else {
        take_remainder(left, right, left_scale);
    }
    return NULL;
}
