#include "tools/fields/field_write.h"

#include "tools/common/text.h"
#include "tools/fields/field_number.h"
#include "tools/fields/scalar_text.h"
#include "tools/records/json_text.h"

#include <math.h>
#include <unistr.h>

static bool is_text(const struct type *type) {
    return type->kind == TYPE_TEXT || type->kind == TYPE_ASCII;
}

static bool has_only_unicode(const struct type *type, struct bytes value) {
    if (type_is_scalar(type) || value.length == 0) {
        return !is_text(type) || value.length == 0 || u8_check(value.data, value.length) == NULL;
    }

    struct byte_reader elements = value_elements(type, value);
    for (size_t index = 0; elements.remaining_bytes > 0; index++) {
        if (!has_only_unicode(type_of_element(type, index),
                              value_take_part(type, &elements).bytes)) {
            return false;
        }
    }
    return true;
}

/* Servers let through some text that is not Unicode, which JSON cannot hold. */
static bool has_spelling(const struct type *type, struct bytes value) {
    struct error ignored;
    if (is_text(type)) {
        return has_only_unicode(type, value);
    }
    if (value.length == 0) {
        return type->kind == TYPE_BLOB;
    }
    return value_validate(type, value, &ignored) == STATUS_OK &&
           (type_is_scalar(type) ? scalar_has_text(type->kind, value)
                                 : has_only_unicode(type, value));
}

static void append_raw(struct buffer *out, const char *start, struct bytes value, const char *end) {
    buffer_append_bytes(out, bytes_of_text(start));
    scalar_append_hex(out, value);
    buffer_append_bytes(out, bytes_of_text(end));
}

static void append_key(struct buffer *out, const struct type *type, struct bytes value) {
    struct buffer text = {0};
    field_append_plain(&text, type, value);
    json_text_append_string(out, buffer_bytes(&text));
    out->failed |= text.failed;
    buffer_free(&text);
}

static void append_composite(struct buffer *out, const struct type *type, struct bytes value) {
    const char *brackets = type->kind == TYPE_MAP || type->kind == TYPE_USER ? "{}" : "[]";
    buffer_append_u8(out, brackets[0]);

    struct byte_reader elements = value_elements(type, value);
    for (size_t index = 0; elements.remaining_bytes > 0; index++) {
        bool is_key = type->kind == TYPE_MAP && index % 2 == 0;
        buffer_append(out, type->kind == TYPE_MAP && !is_key ? ":" : ",", index > 0);
        if (type->kind == TYPE_USER) {
            json_text_append_string(out, bytes_of_text(type->field_names[index]));
            buffer_append_u8(out, ':');
        }

        struct element element = value_take_part(type, &elements);
        if (is_key) {
            append_key(out, type->parameters[0], element.bytes);
        } else {
            field_append_json(out, type_of_element(type, index),
                              element.is_null ? (struct wire_value){NULL, WIRE_NULL}
                                              : wire_value_of(element.bytes));
        }
    }
    buffer_append_u8(out, brackets[1]);
}

void field_append_plain(struct buffer *out, const struct type *type, struct bytes value) {
    if (!has_spelling(type, value)) {
        append_raw(out, FIELD_RAW_START, value, ")");
    } else if (is_text(type)) {
        buffer_append_bytes(out, value);
    } else if (type_is_scalar(type)) {
        scalar_append_text(out, type->kind, value);
    } else {
        append_composite(out, type, value);
    }
}

/* Other separators count too, since a spreadsheet that splits at one would find a new cell there.
 */
static bool needs_quotes(struct bytes text) {
    if (text.length == 0 || text.data[0] == ' ' || text.data[text.length - 1] == ' ' ||
        text_starts_with(text, FIELD_RAW_START) || text_starts_with(text, "\uFEFF")) {
        return true;
    }

    for (size_t i = 0; i < text.length; i++) {
        uint8_t byte = text.data[i];
        if (byte < ' ' || byte == ',' || byte == '"' || byte == ';' || byte == '|') {
            return true;
        }
    }
    return false;
}

static void append_csv_text(struct buffer *out, struct bytes text, bool wants_quotes) {
    bool has_quotes = wants_quotes || needs_quotes(text);
    buffer_append(out, "\"", has_quotes);
    buffer_append(out, "'", field_needs_guard(text));
    for (struct byte_reader rest = byte_reader_of(text); rest.remaining_bytes > 0;) {
        size_t before = rest.remaining_bytes;
        struct bytes part = byte_reader_take_until(&rest, '"');
        buffer_append_bytes(out, part);
        buffer_append(out, "\"\"", part.length < before ? 2 : 0);
    }
    buffer_append(out, "\"", has_quotes);
}

void field_append_csv(struct buffer *out, const struct type *type, struct wire_value value,
                      bool wants_quotes) {
    struct bytes bytes = wire_value_bytes(value);
    if (value.length < 0) {
        return;
    }

    if (is_text(type) && has_spelling(type, bytes)) {
        append_csv_text(out, bytes, wants_quotes);
    } else if (type_is_scalar(type)) {
        field_append_plain(out, type, bytes);
    } else {
        struct buffer text = {0};
        field_append_plain(&text, type, bytes);
        append_csv_text(out, buffer_bytes(&text), false);
        out->failed |= text.failed;
        buffer_free(&text);
    }
}

static bool is_bare_in_json(const struct type *type, struct bytes value) {
    bool is_real = type->kind == TYPE_DOUBLE || type->kind == TYPE_FLOAT;
    return is_real ? isfinite(value_to_real(value))
                   : type_is_number(type) || type->kind == TYPE_BOOLEAN || !type_is_scalar(type);
}

void field_append_json(struct buffer *out, const struct type *type, struct wire_value value) {
    struct bytes bytes = wire_value_bytes(value);
    if (value.length < 0) {
        buffer_append_bytes(out, bytes_of_text("null"));
    } else if (!has_spelling(type, bytes)) {
        append_raw(out, is_text(type) ? FIELD_RAW_JSON_START : "\"" FIELD_RAW_START, bytes,
                   is_text(type) ? "\"}" : ")\"");
    } else if (is_text(type)) {
        json_text_append_string(out, bytes);
    } else if (!type_is_scalar(type)) {
        append_composite(out, type, bytes);
    } else {
        bool has_quotes = !is_bare_in_json(type, bytes);
        buffer_append(out, "\"", has_quotes);
        scalar_append_text(out, type->kind, bytes);
        buffer_append(out, "\"", has_quotes);
    }
}
