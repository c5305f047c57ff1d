#include "tools/fields/field_read.h"

#include "tools/common/text.h"
#include "tools/fields/field_json.h"
#include "tools/fields/field_number.h"
#include "tools/fields/field_time.h"

#include <arpa/inet.h>
#include <sodium.h>
#include <unistr.h>

bool field_rules_set_time_format(struct field_rules *rules, const char *format) {
    static const char *const units[] = {"epoch-ns", "epoch-us", "epoch-ms", "epoch-s"};
    int64_t nanoseconds = 1;
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++, nanoseconds *= 1000) {
        if (strcmp(format, units[i]) == 0) {
            rules->epoch_unit_nanoseconds = nanoseconds;
            return true;
        }
    }
    rules->reads_serial_days = strcmp(format, "excel") == 0;
    rules->time_format = strchr(format, '%') != NULL ? format : NULL;
    return rules->reads_serial_days || rules->time_format != NULL;
}

bool field_needs_guard(struct bytes text) {
    /* The last four are the full-width forms of the first four. */
    static const char *const starts[] = {"=",  "+",      "-",      "@",      "\t",    "\r",
                                         "\n", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
    while (text.length > 0 && (text.data[0] == '\'' || text.data[0] == ' ')) {
        text = text_after(text, 1);
    }
    for (size_t i = 0; text.length > 0 && i < ARRAY_LENGTH(starts); i++) {
        if (text.data[0] == (uint8_t)starts[i][0] && text_starts_with(text, starts[i])) {
            return true;
        }
    }
    return false;
}

struct bytes field_without_guard(struct bytes text) {
    return text.length > 0 && text.data[0] == '\'' && field_needs_guard(text) ? text_after(text, 1)
                                                                              : text;
}

static bool is_text(const struct type *type) {
    return type->kind == TYPE_TEXT || type->kind == TYPE_ASCII;
}

bool field_is_null(const struct field_rules *rules, const struct type *type, struct field field) {
    static const char *const words[] = {"null", "NA", "N/A", "#N/A", "None", "\\N"};
    if (field.kind == FIELD_NULL ||
        (rules->null_text != NULL && text_is(field.text, rules->null_text))) {
        return true;
    }
    if (is_text(type) ||
        (field.text.length > 0 && field.text.data[0] >= '-' && field.text.data[0] <= '9')) {
        return false;
    }

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (text_is_name(field.text, words[i])) {
            return true;
        }
    }
    return text_trim(field.text).length == 0;
}

static bool append_hex(struct buffer *value, struct bytes digits, const char *ignored) {
    uint8_t *room = buffer_reserve(value, digits.length / 2 + 1);
    size_t length = 0;
    bool is_valid = room == NULL || digits.length == 0 ||
                    sodium_hex2bin(room, digits.length / 2, (const char *)digits.data,
                                   digits.length, ignored, &length, NULL) == 0;
    value->length += length;
    return is_valid;
}

static bool has_ends(struct bytes text, const char *start, const char *end) {
    return text.length >= strlen(start) + strlen(end) && text_starts_with(text, start) &&
           text_ends_with(text, end);
}

/* The digits of a value that is given as its bytes. Text in quotes is never one. */
static bool find_raw(const struct type *type, struct field field, struct bytes *digits_out) {
    bool is_object = field.kind == FIELD_JSON;
    const char *start = is_object ? FIELD_RAW_JSON_START : FIELD_RAW_START;
    const char *end = is_object ? "\"}" : ")";
    bool may_be_raw = is_text(type) ? is_object || field.kind == FIELD_BARE : !is_object;
    if (!may_be_raw || field.text.length == 0 || field.text.data[0] != (uint8_t)start[0] ||
        !has_ends(field.text, start, end)) {
        return false;
    }

    *digits_out = text_after(field.text, strlen(start));
    digits_out->length -= strlen(end);
    return true;
}

static enum status read_text(const struct type *type, struct field field, struct buffer *value,
                             struct error *error) {
    bool is_csv = field.kind == FIELD_BARE || field.kind == FIELD_QUOTED;
    struct bytes text = is_csv ? field_without_guard(field.text) : field.text;
    if (text.length > 0 && u8_check(text.data, text.length) != NULL) {
        return error_set(error, STATUS_INVALID,
                         "the text is not UTF-8; name its encoding, as in --encoding windows-1252");
    }

    buffer_append_bytes(value, text);
    return type->kind == TYPE_ASCII ? value_validate(type, text, error) : STATUS_OK;
}

static bool append_boolean(struct buffer *value, struct bytes text) {
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off",
                                        "on",    "f",    "t", "n", "y",  "0.0", "1.0"};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (text_is_name(text, words[i])) {
            buffer_append_u8(value, i % 2);
            return true;
        }
    }
    return false;
}

static bool append_uuid(struct buffer *value, struct bytes text, const struct type *type) {
    size_t start = value->length;
    struct error ignored;
    return append_hex(value, text, "-{}") &&
           (value->failed ||
            (value->length - start == UUID_BYTES &&
             value_validate(type, text_after(buffer_bytes(value), start), &ignored) == STATUS_OK));
}

static bool append_address(struct buffer *value, struct bytes text) {
    char copy[INET6_ADDRSTRLEN] = "";
    uint8_t address[sizeof(struct in6_addr)];
    if (text.length < sizeof(copy)) {
        bytes_copy_to((uint8_t *)copy, text);
    }

    bool is_wide = strchr(copy, ':') != NULL;
    bool is_valid =
        strlen(copy) == text.length && inet_pton(is_wide ? AF_INET6 : AF_INET, copy, address) == 1;
    buffer_append(value, address,
                  !is_valid ? 0
                  : is_wide ? sizeof(address)
                            : sizeof(struct in_addr));
    return is_valid;
}

static enum status read_plain(const struct type *type, struct bytes text, struct buffer *value,
                              struct error *error) {
    bool is_valid = false;
    const char *expected = "0x and pairs of hex digits";
    switch (type->kind) {
    case TYPE_BOOLEAN:
        is_valid = append_boolean(value, text);
        expected = "true, false, 1 or 0";
        break;
    case TYPE_UUID:
    case TYPE_TIMEUUID:
        is_valid = append_uuid(value, text, type);
        expected = type->kind == TYPE_UUID ? "a uuid" : "a uuid of version 1";
        break;
    case TYPE_INET:
        is_valid = append_address(value, text);
        expected = "an IP address";
        break;
    case TYPE_TIME:
        is_valid = time_append_of_day(value, text);
        expected = "a time of day, such as 10:00:00.5";
        break;
    case TYPE_DURATION:
        is_valid = time_append_duration(value, text);
        expected = "a duration, such as 1h30m";
        break;
    default:
        is_valid = (text_starts_with(text, "0x") || text_starts_with(text, "\\x")) &&
                   append_hex(value, text_after(text, 2), NULL);
    }
    return is_valid ? STATUS_OK
                    : error_set(error, STATUS_INVALID, "'%s' is not %s", text_excerpt(text).text,
                                expected);
}

static enum status read_raw(const struct type *type, struct bytes digits, struct buffer *value,
                            struct error *error) {
    size_t start = value->length;
    if (!append_hex(value, digits, NULL)) {
        return error_set(error, STATUS_INVALID, "'%s' is not pairs of hex digits",
                         text_excerpt(digits).text);
    }
    return value->failed ? error_no_memory(error)
                         : value_validate(type, text_after(buffer_bytes(value), start), error);
}

enum status field_read(const struct field_rules *rules, struct field_state *state,
                       const struct type *type, struct field field, struct buffer *value,
                       struct error *error) {
    struct bytes digits;
    if (find_raw(type, field, &digits)) {
        return read_raw(type, digits, value, error);
    }
    if (is_text(type)) {
        return read_text(type, field, value, error);
    }

    field.text = text_trim(field.text);
    if (!type_is_scalar(type)) {
        return field_read_composite(rules, type, field.text, value, error);
    }
    if (type->kind == TYPE_TIMESTAMP || type->kind == TYPE_DATE) {
        return time_read(rules, state, type->kind, field.text, value, error);
    }
    return type_is_number(type) ? number_read(rules, type, field, value, error)
                                : read_plain(type, field.text, value, error);
}
