#include "cql_subset/syntax/literal.h"

#include "cql_subset/syntax/literal_time.h"
#include "types/real_text.h"
#include "types/value_number.h"
#include "types/value_time.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Converting digits takes more than linear time, on the loop thread. */
enum {
    NUMBER_MAX_DIGITS = 100000
};

/* In its text. */
enum {
    UUID_VERSION_OFFSET = 14
};

#define KIND(kind) (UINT32_C(1) << (kind))

static const struct {
    const char *name;
    uint32_t fitting_types;
    enum type_kind natural_type;
} constant_kinds[] = {
    [TOKEN_STRING] = {"STRING",
                      KIND(TYPE_ASCII) | KIND(TYPE_TEXT) | KIND(TYPE_INET) | KIND(TYPE_TIME) |
                          KIND(TYPE_DATE) | KIND(TYPE_TIMESTAMP),
                      TYPE_TEXT},
    [TOKEN_INTEGER] = {"INTEGER",
                       KIND(TYPE_BIGINT) | KIND(TYPE_COUNTER) | KIND(TYPE_DATE) |
                           KIND(TYPE_DECIMAL) | KIND(TYPE_DOUBLE) | KIND(TYPE_DURATION) |
                           KIND(TYPE_FLOAT) | KIND(TYPE_INT) | KIND(TYPE_SMALLINT) |
                           KIND(TYPE_TIME) | KIND(TYPE_TIMESTAMP) | KIND(TYPE_TINYINT) |
                           KIND(TYPE_VARINT),
                       TYPE_VARINT},
    [TOKEN_FLOAT] = {"FLOAT", KIND(TYPE_DECIMAL) | KIND(TYPE_DOUBLE) | KIND(TYPE_FLOAT),
                     TYPE_DOUBLE},
    [TOKEN_BOOLEAN] = {"BOOLEAN", KIND(TYPE_BOOLEAN), TYPE_BOOLEAN},
    [TOKEN_HEX] = {"HEX", KIND(TYPE_BLOB) | KIND(TYPE_TINYINT), TYPE_BLOB},
    [TOKEN_UUID] = {"UUID", KIND(TYPE_UUID) | KIND(TYPE_TIMEUUID), TYPE_UUID},
    [TOKEN_DURATION] = {"DURATION", KIND(TYPE_DURATION), TYPE_DURATION},
};

bool literal_parse_integer(const char *text, int64_t lowest, int64_t highest, int64_t *number_out) {
    char *end;
    errno = 0;
    *number_out = strtoll(text, &end, 10);
    return errno == 0 && end != text && *end == 0 && !isspace((uint8_t)text[0]) &&
           *number_out >= lowest && *number_out <= highest;
}

/* Without the zeros at either end. `digits_out` needs room for the text. */
static void take_significant_digits(const char *text, char *digits_out) {
    size_t count = 0;
    size_t significant_count = 0;
    for (text += strspn(text, "-0."); isdigit((uint8_t)*text) || *text == '.'; text++) {
        if (*text != '.') {
            digits_out[count++] = *text;
            significant_count = *text != '0' ? count : significant_count;
        }
    }
    digits_out[significant_count] = 0;
}

/* Whether the nearest double prints as the same number, or else is not finite. */
static bool is_double(struct bytes constant) {
    const char *text = (const char *)constant.data;
    if (constant.length <= DBL_DIG && strpbrk(text, "eE") == NULL) {
        return true;
    }

    struct short_text written;
    struct short_text printed;
    if (constant.length >= sizeof(written.text)) {
        return false;
    }
    double number = strtod(text, NULL);
    take_significant_digits(text, written.text);
    take_significant_digits(real_text(number, TYPE_DOUBLE).text, printed.text);
    return !isfinite(number) || strcmp(written.text, printed.text) == 0;
}

static bool is_ascii(struct bytes text) {
    struct error ignored;
    return value_validate(TYPE_SCALAR(TYPE_ASCII), text, &ignored) == STATUS_OK;
}

const struct type *literal_natural_type(struct constant constant) {
    int64_t number;
    enum type_kind kind = constant_kinds[constant.kind].natural_type;
    if (constant.kind == TOKEN_INTEGER &&
        literal_parse_integer((const char *)constant.text.data, INT64_MIN, INT64_MAX, &number)) {
        kind = number == (int32_t)number ? TYPE_INT : TYPE_BIGINT;
    } else if (constant.kind == TOKEN_FLOAT && !is_double(constant.text)) {
        kind = TYPE_DECIMAL;
    } else if (constant.kind == TOKEN_STRING && is_ascii(constant.text)) {
        kind = TYPE_ASCII;
    } else if (constant.kind == TOKEN_UUID && constant.text.data[UUID_VERSION_OFFSET] == '1') {
        kind = TYPE_TIMEUUID;
    }
    return TYPE_SCALAR(kind);
}

bool literal_fits(struct constant constant, const struct type *type) {
    return type_is_scalar(type) &&
           (constant_kinds[constant.kind].fitting_types & KIND(type->kind)) != 0;
}

static bool append_integer(struct buffer *value, const char *text, size_t width_bytes,
                           struct cql_error *error) {
    static const char *const names[] = {[1] = "byte", [2] = "short", [4] = "int", [8] = "long"};
    int64_t highest = INT64_MAX >> (64 - 8 * width_bytes);
    int64_t number;
    if (!literal_parse_integer(text, -highest - 1, highest, &number)) {
        return cql_invalid(error, "Unable to make %s from '%.200s': the range is %lld to %lld",
                           names[width_bytes], text, (long long)(-highest - 1), (long long)highest);
    }

    value_append_integer(value, number, width_bytes);
    return true;
}

static void append_real(struct buffer *value, const char *text, size_t width_bytes) {
    /* A float is rounded once, straight from the text. */
    double number = width_bytes == sizeof(float) ? strtof(text, NULL) : strtod(text, NULL);
    value_append_real(value, isnan(number) ? NAN : number, width_bytes);
}

/* A varint is a decimal without a point or an exponent, and without the scale in front. */
static bool append_big_number(struct buffer *value, const char *text, bool is_decimal,
                              struct cql_error *error) {
    size_t length = strcspn(text, "eE");
    if (length > NUMBER_MAX_DIGITS) {
        return cql_invalid(error, "A number may have at most %d digits: bind a longer one",
                           NUMBER_MAX_DIGITS);
    }

    const char *point = strchr(text, '.');
    int64_t scale = point == NULL ? 0 : text + length - point - 1;
    int64_t exponent = 0;
    if (!isdigit((uint8_t)text[text[0] == '-']) ||
        (text[length] != 0 &&
         !literal_parse_integer(text + length + 1, scale - INT32_MAX, INT32_MAX, &exponent))) {
        return cql_invalid(error, "unable to make BigDecimal from '%s'", text);
    }

    char *digits = strndup(text, length);
    if (digits == NULL) {
        return cql_no_memory(error);
    }
    if (point != NULL) {
        digits[point - text] = ' '; /* GMP skips spaces. */
    }

    mpz_t number;
    mpz_init_set_str(number, digits, 10);
    if (is_decimal) {
        decimal_append(value, number, (int32_t)(scale - exponent));
    } else {
        varint_append(value, number);
    }
    mpz_clear(number);
    free(digits);
    return true;
}

static int hex_value(char digit) {
    return isdigit((uint8_t)digit) ? digit - '0' : tolower((uint8_t)digit) - 'a' + 10;
}

void literal_append_hex(struct buffer *value, const char *digits) {
    for (; *digits != 0; digits += 2) {
        digits += *digits == '-';
        buffer_append_u8(value, (uint8_t)(hex_value(digits[0]) << 4 | hex_value(digits[1])));
    }
}

/* Java reads each part of an IPv4 address as decimal, where libc would take 010 as octal. */
static bool parse_ipv4(const char *text, struct in_addr *address) {
    char plain[sizeof("255.255.255.255")];
    if (strlen(text) >= sizeof(plain) || text[strspn(text, "0123456789.")] != 0) {
        return false;
    }

    size_t length = 0;
    for (; *text != 0; text++) {
        bool starts_part = length == 0 || plain[length - 1] == '.';
        if (!starts_part || *text != '0' || !isdigit((uint8_t)text[1])) {
            plain[length++] = *text;
        }
    }
    plain[length] = 0;
    return inet_aton(plain, address) != 0;
}

static bool parse_ipv6(const char *text, struct in6_addr *address) {
    char bare[INET6_ADDRSTRLEN] = {0};
    bool has_brackets = text[0] == '[' && text[strlen(text) - 1] == ']';
    size_t length = strcspn(text + has_brackets, has_brackets ? "%]" : "%");
    if (length >= sizeof(bare)) {
        return false;
    }

    memcpy(bare, text + has_brackets, length);
    return inet_pton(AF_INET6, bare, address) == 1;
}

static bool append_inet(struct buffer *value, const char *text, struct cql_error *error) {
    struct in_addr narrow;
    struct in6_addr wide;
    if (text[0] == 0) {
        return true;
    }

    if (parse_ipv4(text, &narrow)) {
        buffer_append(value, &narrow, sizeof(narrow));
    } else if (parse_ipv6(text, &wide)) {
        size_t skipped_bytes = IN6_IS_ADDR_V4MAPPED(&wide) ? sizeof(wide) - sizeof(narrow) : 0;
        buffer_append(value, wide.s6_addr + skipped_bytes, sizeof(wide) - skipped_bytes);
    } else {
        return cql_invalid(
            error, "Unable to make inet address from '%.200s': give the address in numbers", text);
    }
    return true;
}

static bool append_blob(struct buffer *value, struct bytes constant, struct cql_error *error) {
    const char *digits = (const char *)constant.data + strlen("0x");
    if (constant.length % 2 != 0) {
        return cql_invalid(error, "cannot parse '%.200s' as hex bytes: give two digits a byte",
                           digits);
    }

    literal_append_hex(value, digits);
    return true;
}

/* Cassandra takes one byte in hex for this type alone. */
static bool append_tinyint(struct buffer *value, struct bytes constant, struct cql_error *error) {
    const char *text = (const char *)constant.data;
    if (tolower((uint8_t)text[1]) != 'x') {
        return append_integer(value, text, 1, error);
    }
    return append_blob(value, constant, error) &&
           (constant.length == strlen("0xff") ||
            cql_invalid(error, "Expected 1 byte for a tinyint (%zu)", constant.length / 2 - 1));
}

static bool append_value(struct buffer *value, struct bytes constant, const struct type *type,
                         struct cql_error *error) {
    const char *text = (const char *)constant.data;
    switch (type->kind) {
    case TYPE_BOOLEAN:
        buffer_append_u8(value, identifier_matches(constant, "true"));
        return true;
    case TYPE_BLOB:
        return append_blob(value, constant, error);
    case TYPE_TIMEUUID:
    case TYPE_UUID:
        literal_append_hex(value, text);
        if (type->kind == TYPE_TIMEUUID && value->length == UUID_BYTES &&
            uuid_version(value->data) != 1) {
            return cql_invalid(error, "TimeUUID supports only version 1 UUIDs");
        }
        return true;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        append_real(value, text, type_fixed_bytes(type));
        return true;
    case TYPE_DECIMAL:
    case TYPE_VARINT:
        return append_big_number(value, text, type->kind == TYPE_DECIMAL, error);
    case TYPE_INET:
        return append_inet(value, text, error);
    case TYPE_TIMESTAMP:
        return literal_append_timestamp(value, constant, error);
    case TYPE_DATE:
        return literal_append_date(value, constant, error);
    case TYPE_TIME:
        return literal_append_time(value, constant, error);
    case TYPE_DURATION:
        return literal_append_duration(value, constant, error);
    case TYPE_TINYINT:
        return append_tinyint(value, constant, error);
    default:
        return append_integer(value, text, type_fixed_bytes(type), error);
    }
}

bool literal_to_value(struct constant constant, const struct type *type, const char *receiver,
                      struct arena *arena, struct bytes *value_out, struct cql_error *error) {
    if (!literal_fits(constant, type)) {
        return cql_invalid(error, "Invalid %s constant (%.400s) for \"%s\" of type %s",
                           constant_kinds[constant.kind].name, (const char *)constant.text.data,
                           receiver, type_name(type).text);
    }

    if (type->kind == TYPE_ASCII &&
        value_validate(type, constant.text, &error->error) != STATUS_OK) {
        return cql_invalid(error, "Invalid ASCII character in string literal: use a text column");
    }
    if (type->kind == TYPE_ASCII || type->kind == TYPE_TEXT) {
        *value_out = constant.text;
        return true;
    }

    struct buffer value = {0};
    bool converted = append_value(&value, constant.text, type, error) &&
                     literal_keep(&value, arena, value_out, error);
    buffer_free(&value);
    return converted;
}

bool literal_keep(struct buffer *value, struct arena *arena, struct bytes *value_out,
                  struct cql_error *error) {
    *value_out = (struct bytes){value->failed ? NULL : arena_copy(arena, buffer_bytes(value)),
                                value->length};
    buffer_free(value);
    return value_out->data != NULL || cql_no_memory(error);
}
