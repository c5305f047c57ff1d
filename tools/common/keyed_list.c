#include "tools/common/keyed_list.h"

void keyed_list_free(struct keyed_list *list) {
    buffer_free(&list->items);
    json_decref(list->offsets);
    list->offsets = NULL;
}

void *keyed_list_find(const struct keyed_list *list, struct bytes key) {
    const json_t *offset = json_object_getn(list->offsets, (const char *)key.data, key.length);
    return offset == NULL ? NULL : list->items.data + json_integer_value(offset);
}

void *keyed_list_add(struct keyed_list *list, struct bytes key, const void *item,
                     size_t item_bytes) {
    if (list->offsets == NULL) {
        list->offsets = json_object();
    }

    size_t offset = list->items.length;
    if (buffer_reserve(&list->items, item_bytes) == NULL ||
        json_object_setn_new_nocheck(list->offsets, (const char *)key.data, key.length,
                                     json_integer((json_int_t)offset)) != 0) {
        return NULL;
    }
    buffer_append(&list->items, item, item_bytes);
    return list->items.data + offset;
}
