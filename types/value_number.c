/*
 * Ordered forms. Each starts with one of the SIGN_ bytes, and zero is only that. What follows is
 * inverted in a negative number:
 *
 *   varint    the magnitude's 32-bit length in bytes, then the magnitude
 *   decimal   the 64-bit power of ten of the first digit, with its sign bit flipped; the digits as
 *             text, without the zeros at the end; a zero byte
 */
#include "types/value_number.h"

#include "types/value.h"

#include <math.h>
#include <sys/param.h>

enum {
    SIGN_NEGATIVE = 1,
    SIGN_ZERO,
    SIGN_POSITIVE,
};

static void invert(uint8_t *bytes, size_t length) {
    for (size_t index = 0; index < length; index++) {
        bytes[index] = (uint8_t)~bytes[index];
    }
}

void varint_import(mpz_t number, struct bytes value) {
    if (value.length == 0) {
        mpz_set_ui(number, 0);
        return;
    }

    mpz_import(number, value.length, 1, 1, 0, 0, value.data);
    if (value.data[0] >= 0x80) {
        /* The remainder of a division that rounds up: the number less 2^bits. */
        mpz_cdiv_r_2exp(number, number, 8 * value.length);
    }
}

static size_t magnitude_bytes(const mpz_t number) {
    return (mpz_sizeinbase(number, 2) + 7) / 8;
}

/* The absolute value, padded with zeros in front to `length`. */
static void append_magnitude(struct buffer *value, const mpz_t number, size_t length) {
    uint8_t *target = buffer_extend(value, length);
    if (target != NULL) {
        memset(target, 0, length);
        mpz_export(target + length - magnitude_bytes(number), NULL, 1, 1, 0, 0, number);
    }
}

void varint_append(struct buffer *value, const mpz_t number) {
    bool is_negative = mpz_sgn(number) < 0;
    mpz_t magnitude;
    mpz_init_set(magnitude, number);
    if (is_negative) {
        mpz_com(magnitude, magnitude);
    }

    size_t start = value->length;
    append_magnitude(value, magnitude, mpz_sizeinbase(magnitude, 2) / 8 + 1);
    if (is_negative && !value->failed) {
        invert(value->data + start, value->length - start);
    }
    mpz_clear(magnitude);
}

int32_t decimal_import(mpz_t unscaled, struct bytes value) {
    struct byte_reader reader = byte_reader_of(value);
    int32_t scale = (int32_t)byte_reader_take_u32(&reader);
    varint_import(unscaled, byte_reader_take(&reader, reader.remaining_bytes));
    return scale;
}

void decimal_append(struct buffer *value, const mpz_t unscaled, int32_t scale) {
    buffer_append_u32(value, (uint32_t)scale);
    varint_append(value, unscaled);
}

/* Without the bytes that only repeat its sign. */
static struct bytes trim(struct bytes value) {
    while (value.length > 1 && value.data[0] == (value.data[1] >= 0x80 ? 0xFF : 0)) {
        value = (struct bytes){value.data + 1, value.length - 1};
    }
    return value;
}

static int sign_of(struct bytes trimmed) {
    return trimmed.length == 0       ? 0
           : trimmed.data[0] >= 0x80 ? -1
                                     : trimmed.length > 1 || trimmed.data[0] > 0;
}

int varint_compare(struct bytes left, struct bytes right) {
    left = trim(left);
    right = trim(right);
    if (sign_of(left) != sign_of(right) || sign_of(left) == 0) {
        return sign_of(left) - sign_of(right);
    }
    if (left.length != right.length) {
        return left.length > right.length ? sign_of(left) : -sign_of(left);
    }
    return memcmp(left.data, right.data, left.length);
}

/* The binary logarithm of a decimal's magnitude, from its first bytes. It is not zero. */
static double estimate_bits(struct bytes unscaled, int32_t scale) {
    size_t lead_bytes = MIN(unscaled.length, sizeof(int64_t));
    double lead = (double)value_to_integer((struct bytes){unscaled.data, lead_bytes});
    return log2(fabs(lead)) + 8.0 * (double)(unscaled.length - lead_bytes) - scale * log2(10);
}

/* Compares `coarse` * 10^shift with `fine`, and never computes a power much longer than `fine`. */
static int compare_shifted(const mpz_t coarse, uint64_t shift, const mpz_t fine) {
    if (mpz_sgn(coarse) != 0 && shift > mpz_sizeinbase(fine, 10)) {
        return mpz_sgn(coarse);
    }

    mpz_t shifted;
    mpz_init(shifted);
    mpz_ui_pow_ui(shifted, 10, mpz_sgn(coarse) == 0 ? 0 : shift);
    mpz_mul(shifted, shifted, coarse);
    int order = mpz_cmp(shifted, fine);
    mpz_clear(shifted);
    return (order > 0) - (order < 0);
}

static int compare_exactly(struct bytes left, struct bytes right) {
    mpz_t first;
    mpz_t second;
    mpz_inits(first, second, NULL);
    int64_t shift = (int64_t)decimal_import(second, right) - decimal_import(first, left);
    int order = shift >= 0 ? compare_shifted(first, (uint64_t)shift, second)
                           : -compare_shifted(second, (uint64_t)-shift, first);
    mpz_clears(first, second, NULL);
    return order;
}

/* Only near ties need a power of ten, which for a long number takes a good part of a second. */
int decimal_compare(struct bytes left, struct bytes right) {
    static const double most_error_bits = 1e-5;
    int32_t scales[] = {(int32_t)load_u32(left.data), (int32_t)load_u32(right.data)};
    struct bytes first = trim((struct bytes){left.data + 4, left.length - 4});
    struct bytes second = trim((struct bytes){right.data + 4, right.length - 4});
    if (scales[0] == scales[1] || sign_of(first) != sign_of(second) || sign_of(first) == 0) {
        return varint_compare(first, second);
    }

    double lead_bits = estimate_bits(first, scales[0]) - estimate_bits(second, scales[1]);
    if (fabs(lead_bits) > most_error_bits) {
        return lead_bits > 0 ? sign_of(first) : -sign_of(first);
    }
    return compare_exactly(left, right);
}

static void append_ordered_digits(struct buffer *ordered, const mpz_t magnitude, int32_t scale) {
    uint8_t *target = buffer_reserve(ordered, sizeof(uint64_t) + mpz_sizeinbase(magnitude, 10) + 2);
    if (target == NULL) {
        return;
    }

    char *digits = mpz_get_str((char *)target + sizeof(uint64_t), 10, magnitude);
    size_t digit_count = strlen(digits);
    store_u64(target, (uint64_t)((int64_t)digit_count - 1 - scale) ^ UINT64_C(1) << 63);

    while (digits[digit_count - 1] == '0') {
        digits[--digit_count] = 0;
    }
    ordered->length += sizeof(uint64_t) + digit_count + 1;
}

static void append_ordered(struct buffer *ordered, struct bytes value, bool is_decimal) {
    mpz_t number;
    mpz_init(number);
    int32_t scale = 0;
    if (is_decimal) {
        scale = decimal_import(number, value);
    } else {
        varint_import(number, value);
    }

    int sign = mpz_sgn(number);
    mpz_abs(number, number);
    buffer_append_u8(ordered, (uint8_t)(SIGN_ZERO + sign));

    size_t start = ordered->length;
    if (sign != 0 && is_decimal) {
        append_ordered_digits(ordered, number, scale);
    } else if (sign != 0) {
        buffer_append_u32(ordered, (uint32_t)magnitude_bytes(number));
        append_magnitude(ordered, number, magnitude_bytes(number));
    }

    if (sign < 0 && !ordered->failed) {
        invert(ordered->data + start, ordered->length - start);
    }
    mpz_clear(number);
}

void varint_append_ordered(struct buffer *ordered, struct bytes value) {
    append_ordered(ordered, value, false);
}

void decimal_append_ordered(struct buffer *ordered, struct bytes value) {
    append_ordered(ordered, value, true);
}
