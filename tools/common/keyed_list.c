#include "tools/common/keyed_list.h"

#include <sodium/utils.h>

void keyed_list_free(struct keyed_list *list) {
    buffer_free(&list->items);
    buffer_free(&list->hex);
    json_decref(list->offsets);
    list->offsets = NULL;
}

/* NULL for a key that is longer than any in the list. */
static const char *hex_of(const struct keyed_list *list, struct bytes key) {
    return 2 * key.length < list->hex.capacity
               ? sodium_bin2hex((char *)list->hex.data, list->hex.capacity, key.data, key.length)
               : NULL;
}

void *keyed_list_find(const struct keyed_list *list, struct bytes key) {
    const json_t *offset = json_object_get(list->offsets, hex_of(list, key));
    return offset == NULL ? NULL : list->items.data + json_integer_value(offset);
}

void *keyed_list_add(struct keyed_list *list, struct bytes key, const void *item,
                     size_t item_bytes) {
    if (list->offsets == NULL) {
        list->offsets = json_object();
    }

    size_t offset = list->items.length;
    if (buffer_reserve(&list->items, item_bytes) == NULL ||
        buffer_reserve(&list->hex, 2 * key.length) == NULL ||
        json_object_set_new_nocheck(list->offsets, hex_of(list, key),
                                    json_integer((json_int_t)offset)) != 0) {
        return NULL;
    }
    buffer_append(&list->items, item, item_bytes);
    return list->items.data + offset;
}
