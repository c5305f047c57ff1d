#include "tools/ocpp/bookmark.h"

#include "tools/common/text.h"

enum status bookmark_read(struct history_store *store, const char *name, struct bytes *value_out,
                          struct error *error) {
    const struct wire_value key[] = {value_of_text(name)};
    struct response row;
    enum status status =
        cluster_call(store->cluster, STORE_REQUEST(store, SELECT_BOOKMARK, key), &row, error);
    *value_out = row.row_count > 0 ? response_take_bytes(&row) : (struct bytes){0};
    return status;
}

enum status bookmark_write(struct history_store *store, const char *name, const char *value,
                           struct error *error) {
    const struct wire_value values[] = {value_of_text(name), value_of_text(value)};
    struct response ignored;
    return cluster_call(store->cluster, STORE_REQUEST(store, INSERT_BOOKMARK, values), &ignored,
                        error);
}

enum status bookmark_needs_backfill(struct history_store *store, bool *is_needed_out,
                                    struct error *error) {
    struct bytes value = bytes_of_text(BACKFILL_NEEDED);
    enum status status =
        store->is_current ? bookmark_read(store, BACKFILL_BOOKMARK, &value, error) : STATUS_OK;
    *is_needed_out = text_is(value, BACKFILL_NEEDED);
    return status;
}
