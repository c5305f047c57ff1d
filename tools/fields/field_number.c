#include "tools/fields/field_number.h"

#include "tools/common/text.h"
#include "types/value_number.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum {
    GROUP_DIGITS = 3,
    MOST_WORD_DIGITS = 18,
    MOST_EXPONENT_DIGITS = 10,
    MOST_WHOLE_EXPONENT = 400,
    EXACT_DOUBLE_POWER = 22, /* The highest powers of ten that the types hold exactly. */
    EXACT_FLOAT_POWER = 10,
};

/* A number's parts. The whole part still has its separators. */
struct written_number {
    bool is_negative;
    struct bytes whole;
    struct bytes fraction;
    int64_t exponent;
    bool has_exponent;

    uint8_t mark;     /* Before the fraction, or 0. */
    uint8_t grouping; /* The first byte of what parts the groups, or 0. */
};

bool type_is_number(const struct type *type) {
    enum type_kind kind = type->kind;
    return kind == TYPE_DOUBLE || kind == TYPE_FLOAT || kind == TYPE_INT || kind == TYPE_BIGINT ||
           kind == TYPE_SMALLINT || kind == TYPE_TINYINT || kind == TYPE_COUNTER ||
           kind == TYPE_VARINT || kind == TYPE_DECIMAL;
}

static bool is_digit(uint8_t byte) {
    return byte >= '0' && byte <= '9';
}

static struct bytes take_digits(struct bytes *rest) {
    struct bytes digits = {rest->data, 0};
    while (digits.length < rest->length && is_digit(rest->data[digits.length])) {
        digits.length++;
    }
    *rest = text_after(*rest, digits.length);
    return digits;
}

static bool take_sign(struct bytes *rest) {
    static const char minus[] = "\u2212";
    if (rest->length == 0 || is_digit(rest->data[0])) {
        return false;
    }

    bool is_hyphen = rest->data[0] == '-';
    size_t length =
        text_starts_with(*rest, minus) ? strlen(minus) : is_hyphen || rest->data[0] == '+';
    *rest = text_after(*rest, length);
    return is_hyphen || length > 1;
}

/* The length of a separator that exactly three digits follow, or 0. */
static size_t separator_length(struct bytes text) {
    static const char *const separators[] = {",", ".", " ", "'", "\u00A0", "\u202F", "\u2019"};
    for (size_t i = 0; text.length > GROUP_DIGITS && i < ARRAY_LENGTH(separators); i++) {
        if (text_starts_with(text, separators[i])) {
            struct bytes rest = text_after(text, strlen(separators[i]));
            return take_digits(&rest).length == GROUP_DIGITS ? strlen(separators[i]) : 0;
        }
    }
    return 0;
}

/* A lone point or comma is left for the fraction, even where it might part two groups. */
static void take_groups(struct bytes *rest, struct written_number *number) {
    struct bytes ahead = *rest;
    size_t count = 0;
    for (size_t length = 0;
         (length = separator_length(ahead)) > 0 && ahead.data[0] == rest->data[0]; count++) {
        ahead = text_after(ahead, length + GROUP_DIGITS);
    }

    bool could_be_mark = count == 1 && (rest->data[0] == '.' || rest->data[0] == ',') &&
                         !text_starts_with(ahead, ".") && !text_starts_with(ahead, ",");
    if (count > 0 && !could_be_mark) {
        number->grouping = rest->data[0];
        number->whole.length += rest->length - ahead.length;
        *rest = ahead;
    }
}

static bool could_lead_groups(struct bytes whole) {
    return whole.length > 0 && whole.length <= GROUP_DIGITS && whole.data[0] != '0';
}

static bool take_apart(struct bytes text, struct written_number *number) {
    *number = (struct written_number){.is_negative = take_sign(&text)};
    number->whole = take_digits(&text);
    if (text.length > GROUP_DIGITS && could_lead_groups(number->whole)) {
        take_groups(&text, number);
    }
    if (text.length > 0 && (text.data[0] == '.' || text.data[0] == ',') &&
        text.data[0] != number->grouping) {
        number->mark = text.data[0];
        text = text_after(text, 1);
        number->fraction = take_digits(&text);
    }

    if (text.length > 0 && tolower(text.data[0]) == 'e') {
        text = text_after(text, 1);
        int sign = take_sign(&text) ? -1 : 1;
        struct bytes digits = take_digits(&text);
        if (digits.length == 0 || digits.length > MOST_EXPONENT_DIGITS) {
            return false;
        }
        for (size_t i = 0; i < digits.length; i++) {
            number->exponent = number->exponent * 10 + sign * (digits.data[i] - '0');
        }
        number->has_exponent = true;
    }
    return text.length == 0 && number->whole.length + number->fraction.length > 0;
}

static bool is_ambiguous(const struct written_number *number) {
    return number->fraction.length == GROUP_DIGITS && number->grouping == 0 &&
           !number->has_exponent && could_lead_groups(number->whole);
}

enum decimal_mark number_shows_mark(struct bytes text) {
    struct written_number number;
    if (!take_apart(text_trim(text), &number) || is_ambiguous(&number) ||
        number.fraction.length == 0) {
        return DECIMAL_UNKNOWN;
    }
    return number.mark == '.' ? DECIMAL_POINT : DECIMAL_COMMA;
}

static enum status settle(const struct field_rules *rules, struct field field,
                          struct written_number *number, struct error *error) {
    if (field.kind == FIELD_JSON || !is_ambiguous(number)) {
        return STATUS_OK;
    }

    enum decimal_mark mark = number->mark == '.' ? rules->mark_by_point : rules->mark_by_comma;
    if (mark == DECIMAL_UNKNOWN) {
        return error_set(error, STATUS_NOT_FOUND,
                         "'%s' may have a fraction or thousands; --decimal-mark point or "
                         "--decimal-mark comma tells which",
                         text_excerpt(field.text).text);
    }
    if ((mark == DECIMAL_POINT) != (number->mark == '.')) {
        number->whole.length += 1 + GROUP_DIGITS;
        number->fraction.length = 0;
        number->mark = 0;
    }
    return STATUS_OK;
}

enum number_form number_form_of(const struct field_rules *rules, struct field field) {
    struct written_number number;
    struct error ignored;
    if (!take_apart(field.text, &number) || settle(rules, field, &number, &ignored) != STATUS_OK) {
        return NUMBER_UNCLEAR;
    }
    return number.mark == 0 && !number.has_exponent ? NUMBER_WHOLE : NUMBER_REAL;
}

/* All digits as one integer. False if they might not fit. */
static bool join_digits(const struct written_number *number, uint64_t *digits_out) {
    if (number->whole.length + number->fraction.length > MOST_WORD_DIGITS) {
        return false;
    }

    uint64_t digits = 0;
    for (size_t i = 0; i < number->whole.length; i++) {
        uint8_t byte = number->whole.data[i];
        digits = is_digit(byte) ? digits * 10 + (byte - '0') : digits;
    }
    for (size_t i = 0; i < number->fraction.length; i++) {
        digits = digits * 10 + (number->fraction.data[i] - '0');
    }
    *digits_out = digits;
    return true;
}

static void spell_digits(const struct written_number *number, struct buffer *text) {
    buffer_append(text, "-", number->is_negative);
    for (size_t i = 0; i < number->whole.length; i++) {
        buffer_append(text, &number->whole.data[i], is_digit(number->whole.data[i]));
    }
    buffer_append_bytes(text, number->fraction);
}

static int64_t scale_of(const struct written_number *number) {
    return (int64_t)number->fraction.length - number->exponent;
}

/* One division of two exact numbers is rounded as the decimal would be. */
static bool append_real(struct buffer *value, const struct written_number *number, bool is_float) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int64_t scale = scale_of(number);
    uint64_t digits = 0;
    double real = 0;
    if (scale >= 0 && scale <= (is_float ? EXACT_FLOAT_POWER : EXACT_DOUBLE_POWER) &&
        join_digits(number, &digits) && digits >> (is_float ? 24 : 53) == 0) {
        real = is_float ? (float)digits / (float)powers[scale] : (double)digits / powers[scale];
        real = number->is_negative ? -real : real;
    } else {
        struct buffer text = {0};
        spell_digits(number, &text);
        buffer_append_format(&text, "e%lld%c", (long long)-scale, '\0');
        const char *spelt = text.failed ? "" : (const char *)text.data;
        real = is_float ? strtof(spelt, NULL) : strtod(spelt, NULL);
        value->failed |= text.failed;
        buffer_free(&text);
    }

    value_append_real(value, real, is_float ? sizeof(float) : sizeof(double));
    return isfinite(real);
}

static bool append_special(struct buffer *value, struct bytes text, size_t width_bytes) {
    double sign = take_sign(&text) ? -1 : 1;
    bool is_infinite = text_is_name(text, "Infinity") || text_is_name(text, "inf");
    value_append_real(value, is_infinite ? sign * INFINITY : NAN, width_bytes);
    return is_infinite || text_is_name(text, "NaN");
}

static bool append_fixed(struct buffer *value, int64_t number, size_t width_bytes) {
    value_append_integer(value, number, width_bytes);
    return sign_extend((uint64_t)number, width_bytes) == number;
}

/* 5.0 and 1e3 are whole numbers too. */
static bool make_whole(mpz_t number, int64_t scale) {
    if (llabs(scale) > MOST_WHOLE_EXPONENT) {
        return false;
    }

    mpz_t power;
    mpz_init(power);
    mpz_ui_pow_ui(power, 10, (unsigned long)llabs(scale));
    bool is_whole = scale <= 0 || mpz_divisible_p(number, power);
    (scale <= 0 ? mpz_mul : mpz_tdiv_q)(number, number, power);
    mpz_clear(power);
    return is_whole;
}

static bool append_exact(struct buffer *value, const struct written_number *number,
                         const struct type *type) {
    size_t width_bytes = type_fixed_bytes(type);
    int64_t scale = scale_of(number);
    uint64_t digits = 0;
    if (width_bytes > 0 && scale == 0 && join_digits(number, &digits)) {
        return append_fixed(value, number->is_negative ? -(int64_t)digits : (int64_t)digits,
                            width_bytes);
    }

    struct buffer text = {0};
    spell_digits(number, &text);
    buffer_append_u8(&text, 0);
    value->failed |= text.failed;
    mpz_t exact;
    mpz_init_set_str(exact, text.failed ? "0" : (const char *)text.data, 10);
    buffer_free(&text);

    bool fits = type->kind == TYPE_DECIMAL ? scale == (int32_t)scale : make_whole(exact, scale);
    if (type->kind == TYPE_DECIMAL) {
        decimal_append(value, exact, (int32_t)scale);
    } else if (type->kind == TYPE_VARINT) {
        varint_append(value, exact);
    } else {
        fits =
            fits && mpz_fits_slong_p(exact) && append_fixed(value, mpz_get_si(exact), width_bytes);
    }
    mpz_clear(exact);
    return fits;
}

enum status number_read(const struct field_rules *rules, const struct type *type,
                        struct field field, struct buffer *value, struct error *error) {
    bool is_real = type->kind == TYPE_DOUBLE || type->kind == TYPE_FLOAT;
    struct written_number number;
    if (!take_apart(field.text, &number)) {
        return is_real && append_special(value, field.text, type_fixed_bytes(type))
                   ? STATUS_OK
                   : error_set(error, STATUS_INVALID, "'%s' is not a number",
                               text_excerpt(field.text).text);
    }

    enum status status = settle(rules, field, &number, error);
    if (status != STATUS_OK) {
        return status;
    }
    bool fits = is_real ? append_real(value, &number, type->kind == TYPE_FLOAT)
                        : append_exact(value, &number, type);
    return fits ? STATUS_OK
                : error_set(error, STATUS_INVALID, "'%s' does not fit the type %s",
                            text_excerpt(field.text).text, type_kind_name(type->kind));
}
