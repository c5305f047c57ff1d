#include "tools/ocpp/backfill.h"

#include "tools/common/progress.h"
#include "tools/ocpp/bookmark.h"
#include "tools/ocpp/summaries.h"

enum {
    PAGE_ROWS = 1000
};

struct backfill {
    struct summaries summaries;
    struct progress progress;
    uint64_t count;
};

static enum status add_page(void *context, struct response *rows, struct error *error) {
    struct backfill *backfill = context;
    enum status status = STATUS_OK;
    for (uint32_t i = 0; i < rows->row_count && status == STATUS_OK; i++) {
        struct command command = {.position = position_take(rows)};
        command.method = response_take_bytes(rows);
        command.station = response_take_bytes(rows);
        store_take_cells(backfill->summaries.store, rows, &command);

        /* Another writer's UPDATE of a response can outlive its call. */
        if (command.request.length > 0) {
            status = summaries_add_stored(&backfill->summaries, &command, error);
            backfill->count++;
        }
    }
    progress_show(&backfill->progress, "%s", counted(backfill->count, "command").text);
    return status;
}

enum status backfill_run(struct history_store *store, uint64_t *count_out, struct error *error) {
    struct backfill backfill = {.summaries.store = store, .progress = progress_start()};
    struct cluster_request scan = {.statement = store->statements[SELECT_ALL_COMMANDS],
                                   .page_size = PAGE_ROWS};

    enum status status = cluster_read_pages(store->cluster, scan, add_page, &backfill, error);
    if (status == STATUS_OK) {
        status = summaries_flush(&backfill.summaries, error);
    }
    if (status == STATUS_OK) {
        status = cluster_drain(store->cluster, error);
    }
    if (status == STATUS_OK) {
        status = bookmark_write(store, BACKFILL_BOOKMARK, "done", error);
    }

    progress_clear(&backfill.progress);
    summaries_free(&backfill.summaries);
    *count_out = backfill.count;
    return status;
}
