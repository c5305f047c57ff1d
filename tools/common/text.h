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

struct bytes text_skip_spaces(struct bytes text);
struct bytes text_trim(struct bytes text);

/* Whether they are the same name, whatever their case and the spaces around them. */
bool text_is_name(struct bytes text, const char *name);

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
