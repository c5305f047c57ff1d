#include "types/value_text.h"

#include "types/real_text.h"
#include "types/value_number.h"
#include "types/value_time.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#define NANOSECONDS_PER_SECOND INT64_C(1000000000)

static void append_word(struct buffer *text, const char *word) {
    buffer_append_bytes(text, bytes_of_text(word));
}

static void append_hex(struct buffer *text, struct bytes value, bool has_dashes) {
    static const char digits[] = "0123456789abcdef";
    for (size_t index = 0; index < value.length; index++) {
        if (has_dashes && index >= 4 && index <= 10 && index % 2 == 0) {
            buffer_append_u8(text, '-');
        }
        buffer_append_u8(text, digits[value.data[index] >> 4]);
        buffer_append_u8(text, digits[value.data[index] & 0x0F]);
    }
}

static void append_blob(struct buffer *text, struct bytes value) {
    append_word(text, "0x");
    append_hex(text, value, false);
}

/* With the fewest digits that give the number back. */
static void append_real(struct buffer *text, struct bytes value) {
    double number = value_to_real(value);
    if (!isfinite(number)) {
        append_word(text, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
        return;
    }

    bool is_float = value.length == sizeof(float);
    char digits[40];
    for (int precision = is_float ? 6 : 15; precision <= 17; precision++) {
        (void)snprintf(digits, sizeof(digits), "%.*g", precision, number);
        if ((is_float ? strtof(digits, NULL) : strtod(digits, NULL)) == number) {
            break;
        }
    }
    append_word(text, digits);
}

static void append_scaled(struct buffer *text, const char *digits, int32_t scale) {
    int count = (int)strlen(digits);
    if (scale == 0) {
        append_word(text, digits);
    } else if (scale < 0 || scale > count + 6) {
        buffer_append_format(text, "%se%" PRId64, digits, -(int64_t)scale);
    } else if (scale < count) {
        buffer_append_format(text, "%.*s.%s", count - scale, digits, digits + count - scale);
    } else {
        buffer_append_format(text, "0.%.*s%s", scale - count, "000000", digits);
    }
}

/* Java puts the point of a number with an exponent after its first digit. */
static void append_scaled_plain(struct buffer *text, const char *digits, int32_t scale) {
    int64_t exponent = (int64_t)strlen(digits) - 1 - scale;
    if (scale >= 0 && exponent >= -6) {
        append_scaled(text, digits, scale);
    } else {
        buffer_append_format(text, "%c%s%sE%+" PRId64, digits[0], digits[1] != 0 ? "." : "",
                             digits + 1, exponent);
    }
}

static void append_exact_number(struct buffer *text, enum type_kind kind, struct bytes value,
                                bool is_plain) {
    mpz_t number;
    mpz_init(number);
    int32_t scale = 0;
    if (kind == TYPE_DECIMAL) {
        scale = decimal_import(number, value);
    } else {
        varint_import(number, value);
    }

    append_word(text, mpz_sgn(number) < 0 ? "-" : "");
    mpz_abs(number, number);
    char *digits = mpz_get_str(NULL, 10, number);
    (is_plain ? append_scaled_plain : append_scaled)(text, digits, scale);
    free(digits);
    mpz_clear(number);
}

/* Times */

/* False for a year that takes other than four digits. */
static bool append_calendar(struct buffer *text, time_t seconds, const char *format) {
    struct tm parts;
    char written[32];
    if (gmtime_r(&seconds, &parts) == NULL || parts.tm_year < 1000 - 1900 ||
        parts.tm_year > 9999 - 1900) {
        return false;
    }

    buffer_append(text, written, strftime(written, sizeof(written), format, &parts));
    return true;
}

static void append_timestamp(struct buffer *text, int64_t milliseconds) {
    int64_t remainder = milliseconds % 1000;
    if (append_calendar(text, milliseconds / 1000 - (remainder < 0), "'%Y-%m-%dT%H:%M:%S")) {
        buffer_append_format(text, ".%03" PRId64 "Z'", (remainder + 1000) % 1000);
    } else {
        buffer_append_format(text, "%" PRId64, milliseconds);
    }
}

static void append_date(struct buffer *text, uint32_t day) {
    if (!append_calendar(text, (day - DATE_EPOCH_DAY) * 86400, "'%Y-%m-%d'")) {
        buffer_append_format(text, "%" PRIu32, day);
    }
}

static void append_time(struct buffer *text, int64_t nanoseconds) {
    int64_t seconds = nanoseconds / NANOSECONDS_PER_SECOND;
    buffer_append_format(text, "%02" PRId64 ":%02" PRId64 ":%02" PRId64 ".%09" PRId64,
                         seconds / 3600, seconds / 60 % 60, seconds % 60,
                         nanoseconds % NANOSECONDS_PER_SECOND);
}

static void append_duration(struct buffer *text, struct bytes value) {
    struct duration duration = {0};
    struct error unused;
    (void)duration_decode(value, &duration, &unused);

    size_t start = text->length;
    duration_append_text(text, duration, false);
    append_word(text, text->length == start ? "0s" : "");
}

/* Whole values */

static void append_address(struct buffer *text, struct bytes value) {
    char address[INET6_ADDRSTRLEN];
    inet_ntop(value.length == 4 ? AF_INET : AF_INET6, value.data, address, sizeof(address));
    buffer_append_format(text, "'%s'", address);
}

static void append_scalar(struct buffer *text, enum type_kind kind, struct bytes value) {
    switch (kind) {
    case TYPE_BOOLEAN:
        append_word(text, value.data[0] != 0 ? "true" : "false");
        break;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        append_real(text, value);
        break;
    case TYPE_VARINT:
    case TYPE_DECIMAL:
        append_exact_number(text, kind, value, false);
        break;
    case TYPE_UUID:
    case TYPE_TIMEUUID:
        append_hex(text, value, true);
        break;
    case TYPE_INET:
        append_address(text, value);
        break;
    case TYPE_TIMESTAMP:
        append_timestamp(text, value_to_integer(value));
        break;
    case TYPE_DATE:
        append_date(text, load_u32(value.data));
        break;
    case TYPE_TIME:
        append_word(text, "'");
        append_time(text, value_to_integer(value));
        append_word(text, "'");
        break;
    case TYPE_DURATION:
        append_duration(text, value);
        break;
    default:
        buffer_append_format(text, "%" PRId64, value_to_integer(value));
    }
}

static void append_composite(struct buffer *text, const struct type *type, struct bytes value,
                             size_t enough_bytes) {
    bool is_array = type->kind == TYPE_LIST || type->kind == TYPE_VECTOR;
    const char *brackets = is_array ? "[]" : type->kind == TYPE_TUPLE ? "()" : "{}";
    buffer_append_u8(text, brackets[0]);

    struct byte_reader elements = value_elements(type, value);
    for (size_t index = 0; elements.remaining_bytes > 0 && text->length <= enough_bytes; index++) {
        append_word(text, index == 0 ? "" : type->kind == TYPE_MAP && index % 2 == 1 ? ": " : ", ");
        if (type->kind == TYPE_USER) {
            identifier_append(text, type->field_names[index]);
            append_word(text, ": ");
        }

        value_text_append(text, type_of_element(type, index), value_take_part(type, &elements),
                          enough_bytes);
    }
    buffer_append_u8(text, brackets[1]);
}

void value_text_append(struct buffer *text, const struct type *type, struct element value,
                       size_t enough_bytes) {
    struct bytes whole = value.bytes;
    struct bytes start = {whole.data, MIN(whole.length, enough_bytes)};
    if (value.is_null) {
        append_word(text, "null");
    } else if (type->kind == TYPE_TEXT || type->kind == TYPE_ASCII) {
        identifier_append_quoted(text, start, '\'');
    } else if (!type_is_scalar(type)) {
        append_composite(text, type, whole, enough_bytes);
    } else if (type->kind == TYPE_BLOB || whole.length == 0 || start.length < whole.length) {
        append_blob(text, start);
    } else {
        append_scalar(text, type->kind, whole);
    }
}

/* Cassandra prints a timestamp's year without its era, so that the year before 1 is 1 again. */
static void append_plain_moment(struct buffer *text, enum type_kind kind, struct bytes value) {
    int64_t milliseconds = time_to_number(kind, value);
    struct tm moment = time_to_calendar(milliseconds);
    int year = moment.tm_year + 1900;
    year = kind == TYPE_TIMESTAMP && year < 1 ? 1 - year : year;
    buffer_append_format(text, year < 0 || year > 9999 ? "%+05d-%02d-%02d" : "%04d-%02d-%02d", year,
                         moment.tm_mon + 1, moment.tm_mday);
    if (kind == TYPE_TIMESTAMP) {
        buffer_append_format(text, "T%02d:%02d:%02d.%03" PRId64 "Z", moment.tm_hour, moment.tm_min,
                             moment.tm_sec, (milliseconds % 1000 + 1000) % 1000);
    }
}

/* Java leaves out no group of zeros, and unwraps an IPv4 address inside an IPv6 one. */
static void append_plain_address(struct buffer *text, struct bytes value) {
    if (value.length == 4 || (load_u64(value.data) == 0 && load_u32(value.data + 8) == 0xFFFF)) {
        const uint8_t *last = value.data + value.length - 4;
        buffer_append_format(text, "%u.%u.%u.%u", last[0], last[1], last[2], last[3]);
        return;
    }
    for (size_t index = 0; index < value.length; index += 2) {
        buffer_append_format(text, "%s%x", index > 0 ? ":" : "", load_u16(value.data + index));
    }
}

void value_text_append_plain(struct buffer *text, const struct type *type, struct bytes value) {
    switch (type->kind) {
    case TYPE_ASCII:
    case TYPE_TEXT:
        buffer_append_bytes(text, value);
        break;
    case TYPE_BLOB:
        append_blob(text, value);
        break;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        append_word(text, real_text(value_to_real(value), type->kind).text);
        break;
    case TYPE_DECIMAL:
        append_exact_number(text, type->kind, value, true);
        break;
    case TYPE_INET:
        append_plain_address(text, value);
        break;
    case TYPE_TIMESTAMP:
    case TYPE_DATE:
        append_plain_moment(text, type->kind, value);
        break;
    case TYPE_TIME:
        append_time(text, value_to_integer(value));
        break;
    default:
        append_scalar(text, type->kind, value);
    }
}
