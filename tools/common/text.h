/* Text from logs, which may hold anything. */
#ifndef TOOLS_COMMON_TEXT_H
#define TOOLS_COMMON_TEXT_H

#include "base/buffer.h"

static inline bool text_is_space(uint8_t byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static inline struct bytes text_after(struct bytes text, size_t count) {
    return count == 0 ? text : (struct bytes){text.data + count, text.length - count};
}

static inline bool text_is(struct bytes text, const char *word) {
    return bytes_equal(text, bytes_of_text(word));
}

static inline bool text_starts_with(struct bytes text, const char *start) {
    return text.length >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static inline bool text_ends_with(struct bytes text, const char *end) {
    return text.length >= strlen(end) && text_is(text_after(text, text.length - strlen(end)), end);
}

struct bytes text_skip_spaces(struct bytes text);
struct bytes text_trim(struct bytes text);

/* Whether they are the same name, whatever their case and the spaces around them. */
bool text_is_name(struct bytes text, const char *name);

static inline bool text_contains(struct bytes text, const char *part) {
    return text.length > 0 && memmem(text.data, text.length, part, strlen(part)) != NULL;
}

/* Whether the text holds `part`, whatever the case of their ASCII letters. */
bool text_contains_in_any_case(struct bytes text, struct bytes part);

/*
 * How many bytes must be added, dropped or changed to make one name of the other, whatever their
 * case. Only the first 255 bytes of each count.
 */
size_t text_distance(struct bytes left, struct bytes right);

/* How many bytes at its start are printable ASCII. */
size_t text_plain_length(struct bytes text);

/* Appends UTF-8 that a terminal shows and does not obey: controls become \uXXXX. */
void text_append_printable(struct buffer *out, struct bytes text);

struct excerpt {
    char text[128];
};

/* The printable start of the text, for a message. Use it in place: `text_excerpt(text).text`. */
struct excerpt text_excerpt(struct bytes text);

struct uuid_text {
    char text[sizeof("00000000-0000-0000-0000-000000000000")];
};

struct uuid_text uuid_format(const uint8_t *uuid);

#endif
