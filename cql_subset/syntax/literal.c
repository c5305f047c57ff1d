#include "cql_subset/syntax/literal.h"

#include "types/real_text.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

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
        value_parse_integer((const char *)constant.text.data, INT64_MIN, INT64_MAX, &number)) {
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

/* CQL takes NaN and Infinity in any case, and one byte in hex for a tinyint. */
static enum status append_value(struct buffer *value, struct constant constant,
                                const struct type *type, int64_t now_milliseconds,
                                struct error *error) {
    const char *text = (const char *)constant.text.data;
    if (type_hint(type) == HINT_REAL && isalpha((uint8_t)text[text[0] == '-'])) {
        double number = strtod(text, NULL);
        value_append_real(value, isnan(number) ? NAN : number, type_fixed_bytes(type));
        return STATUS_OK;
    }
    if (constant.kind != TOKEN_HEX) {
        return value_parse(value, type, constant.text, now_milliseconds, error);
    }

    enum status status = value_parse(value, TYPE_SCALAR(TYPE_BLOB), constant.text, 0, error);
    return status != STATUS_OK || value->failed ? status
                                                : value_validate(type, buffer_bytes(value), error);
}

bool literal_to_value(struct constant constant, const struct type *type,
                      struct literal_context context, struct bytes *value_out,
                      struct cql_error *error) {
    if (!literal_fits(constant, type)) {
        return cql_invalid(error, "Invalid %s constant (%.400s) for \"%s\" of type %s",
                           constant_kinds[constant.kind].name, (const char *)constant.text.data,
                           context.receiver, type_name(type).text);
    }
    if (type->kind == TYPE_TEXT) {
        *value_out = constant.text;
        return true;
    }

    struct buffer value = {0};
    enum status status =
        append_value(&value, constant, type, context.now_milliseconds, &error->error);
    if (status != STATUS_OK) {
        cql_error_from_status(error, status);
        buffer_free(&value);
        return false;
    }
    return literal_keep(&value, context.arena, value_out, error);
}

bool literal_keep(struct buffer *value, struct arena *arena, struct bytes *value_out,
                  struct cql_error *error) {
    *value_out = (struct bytes){value->failed ? NULL : arena_copy(arena, buffer_bytes(value)),
                                value->length};
    buffer_free(value);
    return value_out->data != NULL || cql_no_memory(error);
}
