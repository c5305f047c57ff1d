#include "tools/ocpp/key_list.h"

#include <stdlib.h>

static int newest_first(const void *left, const void *right) {
    return position_compare(&((const struct command *)right)->position,
                            &((const struct command *)left)->position);
}

static void take_keys(void *context, struct response *rows) {
    struct key_list *list = context;
    for (uint32_t i = 0; i < rows->row_count; i++) {
        struct command key = {.position = position_take(rows)};
        key.method = text_keep(list->arena, response_take_bytes(rows), &list->failed);
        key.station = text_keep(list->arena, response_take_bytes(rows), &list->failed);
        buffer_append(&list->keys, &key, sizeof(key));
    }

    list->failed |= list->keys.failed;
    if (list->keys.length > 0) {
        qsort(list->keys.data, BUFFER_COUNT(&list->keys, struct command), sizeof(struct command),
              newest_first);
    }
}

enum status key_list_ask(struct history_store *store, struct cluster_request request,
                         struct key_list *list, struct error *error) {
    request.on_result = take_keys;
    request.context = list;
    return cluster_submit(store->cluster, &request, error);
}
