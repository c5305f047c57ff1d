#include "tools/ocpp/key_list.h"

#include <stdlib.h>

static int newest_first(const void *left, const void *right) {
    return position_compare(&((const struct command *)right)->position,
                            &((const struct command *)left)->position);
}

static enum status append_keys(void *context, struct response *rows, struct error *error) {
    struct key_list *list = context;
    for (uint32_t i = 0; i < rows->row_count; i++) {
        struct command key = {.position = position_take(rows)};
        key.method = text_keep(list->arena, response_take_bytes(rows), &list->failed);
        key.station = text_keep(list->arena, response_take_bytes(rows), &list->failed);
        buffer_append(&list->keys, &key, sizeof(key));
    }

    list->failed |= list->keys.failed;
    return list->failed ? error_no_memory(error) : STATUS_OK;
}

static void sort_keys(struct key_list *list) {
    if (list->keys.length > 0) {
        qsort(list->keys.data, BUFFER_COUNT(&list->keys, struct command), sizeof(struct command),
              newest_first);
    }
}

static void take_keys(void *context, struct response *rows) {
    struct error ignored; /* The list remembers it. */
    append_keys(context, rows, &ignored);
    sort_keys(context);
}

enum status key_list_ask(struct history_store *store, struct cluster_request request,
                         struct key_list *list, struct error *error) {
    request.on_result = take_keys;
    request.context = list;
    return cluster_submit(store->cluster, &request, error);
}

enum status key_list_read(struct history_store *store, struct cluster_request request,
                          struct key_list *list, struct error *error) {
    request.page_size = STORE_PAGE_ROWS;
    enum status status = cluster_read_pages(store->cluster, request, append_keys, list, error);
    sort_keys(list);
    return status;
}
