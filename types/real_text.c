/*
 * Those versions of Java do not always print the fewest digits: the float 3e10 is `3.0000001E10`.
 * The digits show in a CAST to text or to a decimal, so these are found by the same rules.
 */
#include "types/real_text.h"

#include <float.h>
#include <gmp.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

/* A positive number, as `mantissa` * 2^`exponent`, whose neighbours are 2^`exponent` away. */
struct binary {
    uint64_t mantissa;
    int exponent;
};

/* `digits` * 10^`exponent`. */
struct scaled {
    uint64_t digits;
    int exponent;
};

static struct binary take_apart(double number, enum type_kind kind) {
    int exponent = kind == TYPE_FLOAT ? MAX(ilogb(number) + 1, FLT_MIN_EXP) - FLT_MANT_DIG
                                      : MAX(ilogb(number) + 1, DBL_MIN_EXP) - DBL_MANT_DIG;
    return (struct binary){(uint64_t)scalbn(number, -exponent), exponent};
}

/* A whole number loses only the places that lie within a quarter of the gap to its neighbours. */
static struct scaled shorten_whole(uint64_t whole, int gap_exponent) {
    uint64_t quarter_gap = gap_exponent < 2 ? 0 : UINT64_C(1) << (gap_exponent - 2);
    uint64_t unit = 1;
    int exponent = 0;
    for (; unit * 10 <= quarter_gap; unit *= 10) {
        exponent++;
    }
    return (struct scaled){(whole + unit / 2) / unit, exponent};
}

/* A long division. Digits that are closer to the number than `margin` identify it. */
struct division {
    mpz_t rest;
    mpz_t divisor;
    mpz_t margin;
};

static void start_division(struct division *division, struct binary binary, int first_exponent) {
    bool is_power_of_two = (binary.mantissa & (binary.mantissa - 1)) == 0;
    mpz_init_set_ui(division->rest, 4 * binary.mantissa);
    mpz_init_set_ui(division->margin, is_power_of_two ? 1 : 2);
    mpz_init(division->divisor);

    mpz_ui_pow_ui(division->divisor, 10, (unsigned long)MAX(-first_exponent, 0));
    mpz_mul_2exp(division->divisor, division->divisor, (mp_bitcnt_t)MAX(binary.exponent, 0));
    mpz_mul(division->rest, division->rest, division->divisor);
    mpz_mul(division->margin, division->margin, division->divisor);

    mpz_ui_pow_ui(division->divisor, 10, (unsigned long)MAX(first_exponent, 0));
    mpz_mul_2exp(division->divisor, division->divisor, (mp_bitcnt_t)MAX(-binary.exponent, 0) + 2);
}

/* Of the first digit. It may be one too high, which decides how many digits come at the least. */
static int estimate_exponent(double number) {
    int power = ilogb(number);
    return (int)floor((scalbn(number, -power) - 1.5) * 0.289529654 + 0.176091259 +
                      power * 0.301029995663981);
}

/* Takes digits until those so far, or the same with the last one raised, identify the number. */
static struct scaled divide(double number, struct binary binary) {
    int first_exponent = estimate_exponent(number);
    struct division division;
    start_division(&division, binary, first_exponent);
    mpz_t work;
    mpz_init(work);

    struct scaled scaled = {0, first_exponent + 1};
    bool may_stay = false;
    bool may_rise = false;
    for (bool is_first = true; !may_stay && !may_rise; is_first = false) {
        if (!is_first) {
            mpz_mul_ui(division.rest, division.rest, 10);
            mpz_mul_ui(division.margin, division.margin, 10);
        }
        mpz_tdiv_qr(work, division.rest, division.rest, division.divisor);
        scaled = (struct scaled){scaled.digits * 10 + mpz_get_ui(work), scaled.exponent - 1};

        mpz_add(work, division.rest, division.margin);
        may_stay = mpz_cmp(division.rest, division.margin) < 0;
        may_rise = mpz_cmp(work, division.divisor) > 0;
        int exponent = first_exponent - (scaled.digits == 0 && !may_rise);
        if (is_first && (exponent < -3 || exponent >= 8)) {
            may_stay = may_rise = false;
        }
    }

    mpz_mul_2exp(work, division.rest, 1);
    int against_half = mpz_cmp(work, division.divisor);
    bool is_nearer_above = against_half > 0 || (against_half == 0 && scaled.digits % 2 == 1);
    scaled.digits += may_rise && (!may_stay || is_nearer_above);
    mpz_clears(work, division.rest, division.divisor, division.margin, NULL);
    return scaled;
}

static void append_scaled(struct buffer *text, struct scaled scaled) {
    char digits[24];
    int count = snprintf(digits, sizeof(digits), "%" PRIu64, scaled.digits);
    int whole_count = count + scaled.exponent;
    for (; digits[count - 1] == '0'; count--) {
        digits[count - 1] = 0;
    }

    if (whole_count < -2 || whole_count > 7) {
        buffer_append_format(text, "%c.%sE%d", digits[0], count > 1 ? digits + 1 : "0",
                             whole_count - 1);
    } else if (whole_count <= 0) {
        buffer_append_format(text, "0.%.*s%s", -whole_count, "00", digits);
    } else if (whole_count < count) {
        buffer_append_format(text, "%.*s.%s", whole_count, digits, digits + whole_count);
    } else {
        buffer_append_format(text, "%s%.*s.0", digits, whole_count - count, "000000");
    }
}

struct short_text real_text(double number, enum type_kind kind) {
    struct buffer text = {0};
    if (signbit(number) && !isnan(number)) {
        buffer_append_u8(&text, '-');
    }

    number = fabs(number);
    if (number == 0 || !isfinite(number)) {
        buffer_append_format(&text, "%s", number == 0 ? "0.0" : isnan(number) ? "NaN" : "Infinity");
    } else {
        struct binary binary = take_apart(number, kind);
        bool is_whole = number < 0x1p63 && number == floor(number);
        append_scaled(&text, is_whole ? shorten_whole((uint64_t)number, binary.exponent)
                                      : divide(number, binary));
    }
    return short_text_take(&text);
}
