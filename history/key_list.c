#include "history/key_list.h"

#include <stdlib.h>

static int newest_first(const void *left, const void *right) {
    return position_compare(&((const struct command *)right)->position,
                            &((const struct command *)left)->position);
}

enum status key_list_read(struct history_store *store, struct cluster_request request,
                          struct buffer *keys, struct arena *arena, struct error *error) {
    struct response rows;
    enum status status = cluster_call(store->cluster, request, &rows, error);

    bool failed = false;
    for (uint32_t i = 0; i < rows.row_count; i++) {
        struct command key = {.position = position_take(&rows)};
        key.method = text_keep(arena, response_take_bytes(&rows), &failed);
        key.station = text_keep(arena, response_take_bytes(&rows), &failed);
        buffer_append(keys, &key, sizeof(key));
    }
    if (failed || keys->failed) {
        return error_no_memory(error);
    }

    if (keys->length > 0) {
        qsort(keys->data, BUFFER_COUNT(keys, struct command), sizeof(struct command), newest_first);
    }
    return status;
}
