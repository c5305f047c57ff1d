#include "types/identifier.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* Sorted. */
static const char *const reserved_words[] = {
    "add",      "allow",    "alter",        "and",          "apply",  "asc",         "authorize",
    "batch",    "begin",    "by",           "columnfamily", "create", "delete",      "desc",
    "describe", "drop",     "entries",      "execute",      "from",   "full",        "grant",
    "if",       "in",       "index",        "infinity",     "insert", "into",        "is",
    "keyspace", "limit",    "materialized", "modify",       "nan",    "norecursive", "not",
    "null",     "of",       "on",           "or",           "order",  "primary",     "rename",
    "revoke",   "schema",   "select",       "set",          "table",  "to",          "token",
    "truncate", "unlogged", "update",       "use",          "using",  "view",        "where",
    "with",
};

static int compare_word(struct bytes word, const char *keyword) {
    size_t length = strlen(keyword);
    size_t shared = word.length < length ? word.length : length;
    int order = shared == 0 ? 0 : strncasecmp((const char *)word.data, keyword, shared);
    return order != 0 ? order : (word.length > length) - (word.length < length);
}

static int compare_reserved(const void *word, const void *keyword) {
    return compare_word(*(const struct bytes *)word, *(const char *const *)keyword);
}

bool identifier_matches(struct bytes word, const char *keyword) {
    return compare_word(word, keyword) == 0;
}

bool identifier_is_reserved(struct bytes word) {
    return bsearch(&word, reserved_words, ARRAY_LENGTH(reserved_words), sizeof(reserved_words[0]),
                   compare_reserved) != NULL;
}

static bool needs_quotes(const char *name) {
    return name[0] < 'a' || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] != 0 ||
           identifier_is_reserved(bytes_of_text(name)) || strcmp(name, "true") == 0 ||
           strcmp(name, "false") == 0;
}

void identifier_append_quoted(struct buffer *text, struct bytes content, char quote) {
    buffer_append_u8(text, (uint8_t)quote);
    for (size_t index = 0; index < content.length; index++) {
        buffer_append_u8(text, content.data[index]);
        if (content.data[index] == (uint8_t)quote) {
            buffer_append_u8(text, (uint8_t)quote);
        }
    }
    buffer_append_u8(text, (uint8_t)quote);
}

void identifier_append(struct buffer *text, const char *name) {
    if (needs_quotes(name)) {
        identifier_append_quoted(text, bytes_of_text(name), '"');
    } else {
        buffer_append_bytes(text, bytes_of_text(name));
    }
}

/* It takes no memory, so that a list of no names never comes out as "?". */
struct short_text short_text_take(struct buffer *text) {
    struct short_text copy;
    struct bytes shown = text->failed ? bytes_of_text("?") : buffer_bytes(text);
    shown.length = shown.length < sizeof(copy.text) ? shown.length : sizeof(copy.text) - 1;
    *bytes_copy_to((uint8_t *)copy.text, shown) = 0;
    buffer_free(text);
    return copy;
}

struct short_text identifier_quoted(const char *name) {
    struct buffer text = {0};
    identifier_append(&text, name);
    return short_text_take(&text);
}
