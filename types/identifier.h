/* How the name of a keyspace, table, column, type or field is written in CQL. */
#ifndef TYPES_IDENTIFIER_H
#define TYPES_IDENTIFIER_H

#include "base/buffer.h"

/* Whether the word is `keyword`, in any case. */
bool identifier_matches(struct bytes word, const char *keyword);

/* Whether the word, in any case, can only be a name when it is quoted. */
bool identifier_is_reserved(struct bytes word);

/* In double quotes if it needs them. */
void identifier_append(struct buffer *text, const char *name);

/* Between two of `quote`, which is doubled inside. With single quotes that makes a string. */
void identifier_append_quoted(struct buffer *text, struct bytes content, char quote);

/* Text for a message, cut short if need be. Use it in place: `identifier_quoted(name).text`. */
struct short_text {
    char text[256];
};

/* Frees the buffer. */
struct short_text short_text_take(struct buffer *text);

struct short_text identifier_quoted(const char *name);

#endif
