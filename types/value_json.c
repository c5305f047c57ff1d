#include "types/value_json.h"

#include "types/value_text.h"
#include "types/value_time.h"

#include <inttypes.h>
#include <math.h>
#include <unicase.h>
#include <unistr.h>

/* Keys inside keys double their escapes, so a small value could otherwise take all memory. */
enum {
    JSON_MAX_BYTES = 64 << 20
};

static void append(struct buffer *json, const char *text) {
    buffer_append_bytes(json, bytes_of_text(text));
}

/* Not by Jansson, which refuses some of the text that a column may hold. */
static void append_escaped(struct buffer *json, struct bytes text) {
    static const char specials[] = "\"\\\b\t\n\f\r";
    static const char letters[] = "\"\\btnfr";
    size_t start = 0;
    for (size_t index = 0; index < text.length; index++) {
        uint8_t byte = text.data[index];
        if (byte >= ' ' && byte != '"' && byte != '\\') {
            continue;
        }

        const char *special = byte == 0 ? NULL : strchr(specials, byte);
        buffer_append(json, text.data + start, index - start);
        buffer_append_format(json, special != NULL ? "\\%c" : "\\u%04X",
                             special != NULL ? letters[special - specials] : byte);
        start = index + 1;
    }

    if (start < text.length) {
        buffer_append(json, text.data + start, text.length - start);
    }
}

static bool has_capital(const char *name) {
    ucs4_t letter;
    for (const uint8_t *next = u8_next(&letter, (const uint8_t *)name); next != NULL;
         next = u8_next(&letter, next)) {
        if (uc_tolower(letter) != letter) {
            return true;
        }
    }
    return false;
}

void value_json_append_name(struct buffer *json, const char *name) {
    bool is_quoted = has_capital(name);
    append(json, is_quoted ? "\"\\\"" : "\"");
    append_escaped(json, bytes_of_text(name));
    append(json, is_quoted ? "\\\"\": " : "\": ");
}

static void append_timestamp(struct buffer *json, struct bytes value, enum json_style style) {
    int64_t milliseconds = value_to_integer(value);
    int year = time_to_calendar(milliseconds).tm_year + 1900;
    if (style == JSON_LOSSLESS && (year < 1 || year > 9999)) {
        buffer_append_format(json, "%" PRId64, milliseconds);
        return;
    }

    value_text_append_plain(json, TYPE_SCALAR(TYPE_TIMESTAMP), value);
    if (!json->failed) {
        json->data[json->length - strlen("T00:00:00.000Z")] = ' ';
    }
}

static void append_duration(struct buffer *json, struct bytes value, enum json_style style) {
    struct duration duration = {0};
    struct error unused;
    (void)duration_decode(value, &duration, &unused);

    size_t start = json->length;
    duration_append_text(json, duration, true);
    append(json, json->length == start && style == JSON_LOSSLESS ? "0s" : "");
}

static void append_string(struct buffer *json, const struct type *type, struct bytes value,
                          enum json_style style) {
    append(json, "\"");
    if (type->kind == TYPE_TEXT || type->kind == TYPE_ASCII) {
        append_escaped(json, value);
    } else if (type->kind == TYPE_DURATION) {
        append_duration(json, value, style);
    } else if (type->kind == TYPE_TIMESTAMP && value.length > 0) {
        append_timestamp(json, value, style);
    } else if (type->kind == TYPE_BLOB || value.length > 0) {
        value_text_append_plain(json, type, value);
    }
    append(json, "\"");
}

static void append_scalar(struct buffer *json, const struct type *type, struct bytes value,
                          enum json_style style) {
    enum type_kind kind = type->kind;
    bool is_bare = kind == TYPE_BOOLEAN || kind == TYPE_DECIMAL || kind == TYPE_VARINT ||
                   (type_hint(type) != HINT_BYTES && kind != TYPE_TIMESTAMP);
    bool has_no_number = type_hint(type) == HINT_REAL && !isfinite(value_to_real(value));
    if (has_no_number && style == JSON_AS_CASSANDRA) {
        append(json, "null");
    } else if (is_bare && value.length > 0 && !has_no_number) {
        value_text_append_plain(json, type, value);
    } else {
        append_string(json, type, value, style);
    }
}

/* A key that is no string by itself goes inside one. */
static void append_key(struct buffer *json, const struct type *type, struct element key,
                       enum json_style style) {
    struct buffer text = {0};
    value_json_append(&text, type, key, style);
    if (!text.failed && text.data[0] == '"') {
        buffer_append_bytes(json, buffer_bytes(&text));
    } else if (!text.failed) {
        append_string(json, TYPE_SCALAR(TYPE_TEXT), buffer_bytes(&text), style);
    }

    append(json, ": ");
    json->failed |= text.failed;
    buffer_free(&text);
}

static void append_composite(struct buffer *json, const struct type *type, struct bytes value,
                             enum json_style style) {
    bool is_object = type->kind == TYPE_MAP || type->kind == TYPE_USER;
    bool has_fields = type->kind == TYPE_TUPLE || type->kind == TYPE_USER;
    struct byte_reader parts = value_elements(type, value);
    append(json, is_object ? "{" : "[");

    for (size_t index = 0; has_fields ? index < type->parameter_count : parts.remaining_bytes > 0;
         index++) {
        append(json, index > 0 ? ", " : "");
        if (type->kind == TYPE_USER) {
            value_json_append_name(json, type->field_names[index]);
        } else if (type->kind == TYPE_MAP) {
            append_key(json, type_of_element(type, index++), value_take_element(&parts), style);
        }

        struct element part = parts.remaining_bytes > 0 ? value_take_part(type, &parts)
                                                        : (struct element){.is_null = true};
        value_json_append(json, type_of_element(type, index), part, style);
        if (json->length > JSON_MAX_BYTES) {
            json->failed = true;
            return;
        }
    }
    append(json, is_object ? "}" : "]");
}

void value_json_append(struct buffer *json, const struct type *type, struct element value,
                       enum json_style style) {
    if (value.is_null) {
        append(json, "null");
    } else if (json->failed) {
        return;
    } else if (type_is_scalar(type)) {
        append_scalar(json, type, value.bytes, style);
    } else {
        append_composite(json, type, value.bytes, style);
    }
}
