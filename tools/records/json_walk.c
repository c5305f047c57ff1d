#include "tools/records/json_walk.h"

#include "tools/common/text.h"

/* Integers are read as reals so that none is too large. */
#define WALK_FLAGS                                                                                 \
    (JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL)

bool json_walk_skip(struct bytes *rest, char punctuation) {
    *rest = text_skip_spaces(*rest);
    bool is_there = rest->length > 0 && rest->data[0] == (uint8_t)punctuation;
    *rest = text_after(*rest, is_there);
    return is_there;
}

/* The length, with its quotes, of a leading string of printable ASCII without escapes, or 0. */
static size_t plain_string_length(struct bytes text) {
    size_t end = 1;
    while (end < text.length && text.data[end] >= ' ' && text.data[end] <= '~' &&
           text.data[end] != '"' && text.data[end] != '\\') {
        end++;
    }
    return end < text.length && text.data[0] == '"' && text.data[end] == '"' ? end + 1 : 0;
}

json_t *json_walk_take(struct bytes *rest, struct bytes *text_out, struct error *error) {
    *rest = text_skip_spaces(*rest);
    if (rest->length == 0) {
        json_walk_refuse(*rest, "a value", error);
        return NULL;
    }

    /* Most items of a record are such strings, for which starting the parser is the main cost. */
    const char *start = (const char *)rest->data;
    size_t plain_length = plain_string_length(*rest);
    json_t *value = plain_length > 0 ? json_stringn_nocheck(start + 1, plain_length - 2) : NULL;

    json_error_t problem;
    problem.position = (int)plain_length;
    if (value == NULL) {
        value = json_loadb(start, rest->length, WALK_FLAGS, &problem);
    }
    if (value == NULL) {
        error_format(error, "broken JSON: %s", text_excerpt(bytes_of_text(problem.text)).text);
        return NULL;
    }

    *text_out = (struct bytes){rest->data, (size_t)problem.position};
    *rest = text_after(*rest, text_out->length);
    return value;
}

static enum status visit_member(struct bytes *rest, json_member_visitor *visit, void *context,
                                struct error *error) {
    *rest = text_skip_spaces(*rest);
    struct bytes text = {rest->data, plain_string_length(*rest)};
    json_t *parsed = NULL;
    struct bytes key;
    if (text.length > 0) {
        key = (struct bytes){text.data + 1, text.length - 2};
        *rest = text_after(*rest, text.length);
    } else {
        parsed = json_walk_take(rest, &text, error);
        if (parsed == NULL) {
            return STATUS_INVALID;
        }
        key = json_string_bytes(parsed);
    }

    enum status status = STATUS_OK;
    if (text.data[0] != '"') {
        status = json_walk_refuse(text, "a key", error);
    } else if (!json_walk_skip(rest, ':')) {
        status = json_walk_refuse(*rest, "':'", error);
    } else {
        status = visit(context, key, rest, error);
    }
    json_decref(parsed);
    return status;
}

enum status json_walk_object(struct bytes *rest, json_member_visitor *visit, void *context,
                             struct error *error) {
    if (!json_walk_skip(rest, '{')) {
        return error_set(error, STATUS_INVALID, "not a JSON object: '%s'",
                         text_excerpt(*rest).text);
    }
    if (json_walk_skip(rest, '}')) {
        return STATUS_OK;
    }

    do {
        enum status status = visit_member(rest, visit, context, error);
        if (status != STATUS_OK) {
            return status;
        }
    } while (json_walk_skip(rest, ','));
    return json_walk_skip(rest, '}') ? STATUS_OK : json_walk_refuse(*rest, "',' or '}'", error);
}

/* Gives the place of the closing quote, of a line ending that cuts the string, or of the end. */
static size_t find_string_end(struct bytes text, size_t position) {
    for (position++; position < text.length; position++) {
        uint8_t byte = text.data[position];
        if (byte == '"' || byte == '\n' || byte == '\r') {
            return position;
        }
        position += byte == '\\';
    }
    return text.length;
}

/* It notices soon that a value was cut, or each cut one would be searched to the end of a file. */
enum json_extent json_walk_measure(struct bytes text, size_t *length_out) {
    uint8_t openers[JSON_PARSER_MAX_DEPTH] = {0};
    size_t depth = 0;
    uint8_t previous = ':';

    for (size_t position = 0; position < text.length; position++) {
        uint8_t byte = text.data[position];
        bool fits = depth > 0;
        if (text_is_space(byte)) {
            continue;
        }

        if (byte == '{' || byte == '[') {
            bool is_item =
                fits && openers[depth - 1] == '[' && (previous == '[' || previous == ',');
            fits = depth < ARRAY_LENGTH(openers) && (previous == ':' || is_item);
            openers[fits ? depth++ : 0] = byte;
        } else if (fits && (byte == '}' || byte == ']')) {
            fits = openers[--depth] == (byte == '}' ? '{' : '[');
        } else if (fits && byte == '"') {
            position = find_string_end(text, position);
            fits = position == text.length || text.data[position] == '"';
        } else {
            fits &= byte != 0 && strchr(",:0123456789+-.Etruefalsn", byte) != NULL;
        }

        if (!fits || depth == 0) {
            *length_out = position + 1;
            return fits ? JSON_EXTENT_WHOLE : JSON_EXTENT_BROKEN;
        }
        previous = byte;
    }

    *length_out = text.length;
    return JSON_EXTENT_OPEN;
}

enum status json_walk_refuse(struct bytes rest, const char *expected, struct error *error) {
    if (rest.length == 0) {
        return error_set(error, STATUS_INVALID, "broken JSON: it ends where %s should be",
                         expected);
    }
    return error_set(error, STATUS_INVALID, "broken JSON: expected %s at '%s'", expected,
                     text_excerpt(rest).text);
}

void json_append_compact(struct buffer *out, struct bytes json) {
    uint8_t *start = buffer_reserve(out, json.length);
    if (start == NULL) {
        return;
    }

    uint8_t *next = start;
    bool is_in_string = false;
    for (size_t i = 0; i < json.length; i++) {
        uint8_t byte = json.data[i];
        if (is_in_string || !text_is_space(byte)) {
            *next++ = byte;
        }
        if (byte == '\\' && i + 1 < json.length) {
            *next++ = json.data[++i];
        } else if (byte == '"') {
            is_in_string = !is_in_string;
        }
    }
    out->length += (size_t)(next - start);
}
