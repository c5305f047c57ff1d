#include "types/value_parse.h"

#include "types/value_number.h"
#include "types/value_time.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

/* Converting digits takes more than linear time, on the loop thread. */
enum {
    NUMBER_MAX_DIGITS = 100000
};

bool value_parse_integer(const char *text, int64_t lowest, int64_t highest, int64_t *number_out) {
    char *end;
    errno = 0;
    *number_out = strtoll(text, &end, 10);
    return errno == 0 && end != text && *end == 0 && !isspace((uint8_t)text[0]) &&
           *number_out >= lowest && *number_out <= highest;
}

static enum status parse_integer(struct buffer *value, const char *text, size_t width_bytes,
                                 struct error *error) {
    static const char *const names[] = {[1] = "byte", [2] = "short", [4] = "int", [8] = "long"};
    int64_t highest = INT64_MAX >> (64 - 8 * width_bytes);
    int64_t number;
    if (!value_parse_integer(text, -highest - 1, highest, &number)) {
        return error_set(error, STATUS_INVALID,
                         "Unable to make %s from '%.200s': the range is %lld to %lld",
                         names[width_bytes], text, (long long)(-highest - 1), (long long)highest);
    }

    value_append_integer(value, number, width_bytes);
    return STATUS_OK;
}

/* Java knows two words, in one spelling each, and lets a letter for the type follow digits. */
static bool is_java_real(const char *text, const char *end) {
    const char *start = text + strspn(text, " \t\r\n+-");
    bool is_word = isalpha((uint8_t)*start);
    struct bytes word = {(const uint8_t *)start, end > start ? (size_t)(end - start) : 0};
    if (word.length == 0 || (is_word && !bytes_equal(word, bytes_of_text("NaN")) &&
                             !bytes_equal(word, bytes_of_text("Infinity")))) {
        return false;
    }

    end += !is_word && *end != 0 && strchr("fFdD", *end) != NULL;
    return end[strspn(end, " \t\r\n")] == 0;
}

static enum status parse_real(struct buffer *value, const char *text, const struct type *type,
                              struct error *error) {
    /* A float is rounded once, straight from the text. */
    char *end;
    double number = type->kind == TYPE_FLOAT ? strtof(text, &end) : strtod(text, &end);
    if (!is_java_real(text, end)) {
        return error_set(error, STATUS_INVALID, "Unable to make %s from '%.200s'",
                         type_kind_name(type->kind), text);
    }

    value_append_real(value, isnan(number) ? NAN : number, type_fixed_bytes(type));
    return STATUS_OK;
}

/* A varint is a decimal without a point or an exponent, and without the scale in front. */
static enum status parse_big_number(struct buffer *value, const char *text, bool is_decimal,
                                    struct error *error) {
    const char *start = text + (text[0] == '+' || text[0] == '-');
    size_t whole_count = strspn(start, DIGITS);
    bool has_point = is_decimal && start[whole_count] == '.';
    size_t fraction_count = has_point ? strspn(start + whole_count + 1, DIGITS) : 0;
    if (whole_count + fraction_count > NUMBER_MAX_DIGITS) {
        return error_set(error, STATUS_INVALID,
                         "A number may have at most %d digits: bind a longer one",
                         NUMBER_MAX_DIGITS);
    }

    const char *end = start + whole_count + has_point + fraction_count;
    int64_t scale = (int64_t)fraction_count;
    int64_t exponent = 0;
    bool has_exponent = is_decimal && (*end == 'e' || *end == 'E') &&
                        value_parse_integer(end + 1, scale - INT32_MAX, INT32_MAX, &exponent);
    if (whole_count + fraction_count == 0 || (*end != 0 && !has_exponent)) {
        return error_set(error, STATUS_INVALID, "unable to make %s from '%.200s'",
                         is_decimal ? "BigDecimal" : "int", text);
    }

    char *digits = strndup(start, (size_t)(end - start));
    if (digits == NULL) {
        return error_no_memory(error);
    }
    if (has_point) {
        digits[whole_count] = ' '; /* GMP skips spaces. */
    }

    mpz_t number;
    mpz_init_set_str(number, digits, 10);
    mpz_mul_si(number, number, text[0] == '-' ? -1 : 1);
    if (is_decimal) {
        decimal_append(value, number, (int32_t)(scale - exponent));
    } else {
        varint_append(value, number);
    }
    mpz_clear(number);
    free(digits);
    return STATUS_OK;
}

static int hex_value(char digit) {
    return isdigit((uint8_t)digit) ? digit - '0' : tolower((uint8_t)digit) - 'a' + 10;
}

/* `digits` are pairs of hex digits, with perhaps a dash between two pairs. */
static void append_hex(struct buffer *value, const char *digits) {
    for (; *digits != 0; digits += 2) {
        digits += *digits == '-';
        buffer_append_u8(value, (uint8_t)(hex_value(digits[0]) << 4 | hex_value(digits[1])));
    }
}

static enum status parse_blob(struct buffer *value, const char *text, struct error *error) {
    if (text[0] != '0' || tolower((uint8_t)text[1]) != 'x') {
        return error_set(error, STATUS_INVALID,
                         "String representation of blob is missing 0x prefix: %.200s", text);
    }

    const char *digits = text + strlen("0x");
    size_t count = strspn(digits, HEX_DIGITS);
    if (digits[count] != 0 || count % 2 != 0) {
        return error_set(error, STATUS_INVALID,
                         "cannot parse '%.200s' as hex bytes: give two digits a byte", digits);
    }

    append_hex(value, digits);
    return STATUS_OK;
}

static enum status parse_uuid(struct buffer *value, const char *text, enum type_kind kind,
                              struct error *error) {
    static const char shape[] = "xxxxxxxx-xxxx-Vxxx-xxxx-xxxxxxxxxxxx";
    bool fits = strlen(text) == strlen(shape);
    for (size_t index = 0; fits && shape[index] != 0; index++) {
        fits = shape[index] == '-' ? text[index] == '-' : isxdigit((uint8_t)text[index]) != 0;
    }

    if (!fits) {
        return error_set(error, STATUS_INVALID,
                         kind == TYPE_UUID ? "Unable to make UUID from '%.200s'"
                                           : "Unknown timeuuid representation: %.200s",
                         text);
    }
    if (kind == TYPE_TIMEUUID && text[strcspn(shape, "V")] != '1') {
        return error_set(error, STATUS_INVALID, "TimeUUID supports only version 1 UUIDs");
    }

    append_hex(value, text);
    return STATUS_OK;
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

static enum status parse_inet(struct buffer *value, const char *text, struct error *error) {
    struct in_addr narrow;
    struct in6_addr wide;
    if (parse_ipv4(text, &narrow)) {
        buffer_append(value, &narrow, sizeof(narrow));
    } else if (parse_ipv6(text, &wide)) {
        size_t skipped_bytes = IN6_IS_ADDR_V4MAPPED(&wide) ? sizeof(wide) - sizeof(narrow) : 0;
        buffer_append(value, wide.s6_addr + skipped_bytes, sizeof(wide) - skipped_bytes);
    } else {
        return error_set(error, STATUS_INVALID,
                         "Unable to make inet address from '%.200s': give the address in numbers",
                         text);
    }
    return STATUS_OK;
}

static enum status parse_boolean(struct buffer *value, struct bytes text, struct error *error) {
    bool is_true = identifier_matches(text, "true");
    if (!is_true && text.length > 0 && !identifier_matches(text, "false")) {
        return error_set(error, STATUS_INVALID, "Unable to make boolean from '%.200s'",
                         (const char *)text.data);
    }

    buffer_append_u8(value, is_true);
    return STATUS_OK;
}

static enum status parse_text(struct buffer *value, const struct type *type, struct bytes text,
                              struct error *error) {
    enum status status = value_validate(type, text, error);
    if (status != STATUS_OK && type->kind == TYPE_ASCII) {
        error_format(error, "Invalid ASCII character in string literal: use a text column");
    }

    buffer_append_bytes(value, text);
    return status;
}

enum status value_parse(struct buffer *value, const struct type *type, struct bytes text,
                        int64_t now_milliseconds, struct error *error) {
    assert(type_is_scalar(type) && text.data[text.length] == 0);
    const char *start = (const char *)text.data;
    enum type_kind kind = type->kind;
    if (kind == TYPE_TEXT || kind == TYPE_ASCII) {
        return parse_text(value, type, text, error);
    }
    if (strlen(start) < text.length) {
        return error_set(error, STATUS_INVALID, "Unable to make %s from text with a NUL in it",
                         type_kind_name(kind));
    }

    switch (kind) {
    case TYPE_BOOLEAN:
        return parse_boolean(value, text, error);
    case TYPE_BLOB:
        return parse_blob(value, start, error);
    case TYPE_DATE:
        return value_parse_date(value, text, error);
    case TYPE_TIME:
        return value_parse_time(value, text, error);
    default:
        if (text.length == 0) {
            return value_validate(type, text, error);
        }
    }

    switch (kind) {
    case TYPE_TIMEUUID:
    case TYPE_UUID:
        return parse_uuid(value, start, kind, error);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return parse_real(value, start, type, error);
    case TYPE_DECIMAL:
    case TYPE_VARINT:
        return parse_big_number(value, start, kind == TYPE_DECIMAL, error);
    case TYPE_INET:
        return parse_inet(value, start, error);
    case TYPE_TIMESTAMP:
        return value_parse_timestamp(value, text, now_milliseconds, error);
    case TYPE_DURATION:
        return value_parse_duration(value, text, error);
    default:
        return parse_integer(value, start, type_fixed_bytes(type), error);
    }
}
