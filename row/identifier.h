/* How the name of a keyspace, table, column, type or field is written in CQL. */
#ifndef ROW_IDENTIFIER_H
#define ROW_IDENTIFIER_H

#include "base/buffer.h"

/* Whether the word, in any case, can only be a name when it is quoted. */
bool identifier_is_reserved(struct bytes word);

/* In double quotes if it needs them. */
void identifier_append(struct buffer *text, const char *name);

/* The same for a message, cut short if need be. Use it as `identifier_quoted(name).text`. */
struct quoted_identifier {
    char text[256];
};

struct quoted_identifier identifier_quoted(const char *name);

#endif
