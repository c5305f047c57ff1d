/* Items of one type, in the order of their arrival, that can be found by a key. */
#ifndef TOOLS_COMMON_KEYED_LIST_H
#define TOOLS_COMMON_KEYED_LIST_H

#include "base/buffer.h"

#include <jansson.h>

/* All zeros is an empty list. */
struct keyed_list {
    struct buffer items;
    json_t *offsets;   /* A JSON object serves as the hash table. */
    struct buffer hex; /* Room for the longest key in hex, since a JSON key ends at a NUL. */
};

/* Leaves the list empty and usable. */
void keyed_list_free(struct keyed_list *list);

/* NULL if there is none. An item moves when the list grows. */
void *keyed_list_find(const struct keyed_list *list, struct bytes key);

/* Appends a copy of the item under a new key, and returns it. NULL if there is no memory. */
void *keyed_list_add(struct keyed_list *list, struct bytes key, const void *item,
                     size_t item_bytes);

#endif
