#include "tools/common/text.h"

#include "types/value.h"

#include <ctype.h>
#include <sodium.h>
#include <stdio.h>
#include <strings.h>
#include <sys/param.h>
#include <unictype.h>
#include <unistr.h>

enum {
    EXCERPT_BYTES = 100,
    LONGEST_ESCAPE_BYTES = 12,
    NO_BREAK_SPACE = 0xA0,
};

struct bytes text_skip_spaces(struct bytes text) {
    while (text.length > 0 && text_is_space(text.data[0])) {
        text = text_after(text, 1);
    }
    return text;
}

struct bytes text_trim(struct bytes text) {
    text = text_skip_spaces(text);
    while (text.length > 0 && text_is_space(text.data[text.length - 1])) {
        text.length--;
    }
    return text;
}

bool text_is_name(struct bytes text, const char *name) {
    text = text_trim(text);
    return text.length > 0 && text.length == strlen(name) &&
           strncasecmp((const char *)text.data, name, text.length) == 0;
}

bool text_contains_in_any_case(struct bytes text, struct bytes part) {
    for (; text.length >= part.length; text = text_after(text, 1)) {
        if (part.length == 0 ||
            strncasecmp((const char *)text.data, (const char *)part.data, part.length) == 0) {
            return true;
        }
    }
    return false;
}

/* Levenshtein's, with one row of the table. */
size_t text_distance(struct bytes left, struct bytes right) {
    size_t width = MIN(right.length, UINT8_MAX);
    size_t row[UINT8_MAX + 1] = {0};
    for (size_t column = 0; column <= width; column++) {
        row[column] = column;
    }

    for (size_t i = 0; i < MIN(left.length, UINT8_MAX); i++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= width; column++) {
            size_t changed = diagonal + (tolower(left.data[i]) != tolower(right.data[column - 1]));
            size_t moved = MIN(row[column], row[column - 1]) + 1;
            diagonal = row[column];
            row[column] = MIN(changed, moved);
        }
    }
    return row[width];
}

/* Moves one character from the text to `target`, and returns its length there. */
static size_t take_printable(struct bytes *text, char *target) {
    ucs4_t character = 0;
    *text = text_after(*text, (size_t)u8_mbtouc(&character, text->data, text->length));

    /* A no-break space would pass for a space, and make a complaint about it baffling. */
    bool is_hidden = !uc_is_print(character) || uc_is_property_bidi_control(character) ||
                     character == NO_BREAK_SPACE;
    if (is_hidden && character <= UINT16_MAX) {
        return (size_t)snprintf(target, LONGEST_ESCAPE_BYTES, "\\u%04x", character);
    }
    return (size_t)u8_uctomb((uint8_t *)target, character, LONGEST_ESCAPE_BYTES);
}

size_t text_plain_length(struct bytes text) {
    size_t length = 0;
    while (length < text.length && text.data[length] >= ' ' && text.data[length] <= '~') {
        length++;
    }
    return length;
}

void text_append_printable(struct buffer *out, struct bytes text) {
    size_t plain_length = text_plain_length(text);
    buffer_append(out, text.data, plain_length);
    text = text_after(text, plain_length);

    while (text.length > 0) {
        char piece[LONGEST_ESCAPE_BYTES];
        size_t length = take_printable(&text, piece);
        buffer_append(out, piece, length);
    }
}

struct excerpt text_excerpt(struct bytes text) {
    struct excerpt excerpt;
    size_t length = 0;
    while (text.length > 0 && length < EXCERPT_BYTES) {
        length += take_printable(&text, excerpt.text + length);
    }
    snprintf(excerpt.text + length, sizeof(excerpt.text) - length, "%s",
             text.length > 0 ? "..." : "");
    return excerpt;
}

struct uuid_text uuid_format(const uint8_t *uuid) {
    char digits[2 * UUID_BYTES + 1];
    sodium_bin2hex(digits, sizeof(digits), uuid, UUID_BYTES);

    struct uuid_text result;
    snprintf(result.text, sizeof(result.text), "%.8s-%.4s-%.4s-%.4s-%.12s", digits, digits + 8,
             digits + 12, digits + 16, digits + 20);
    return result;
}
