#include "tools/ocpp/page.h"

#include "tools/common/moment.h"
#include "tools/ocpp/key_list.h"
#include "tools/ocpp/walk.h"

enum {
    CEILING_ROWS = 200000
};

void page_free(struct history_page *page) {
    buffer_free(&page->commands);
    arena_free(&page->arena);
}

/* Turns the page's keys into rows, less any that have expired since they were counted. */
static enum status fill_rows(struct history_store *store, struct history_page *page,
                             struct error *error) {
    struct command *commands = BUFFER_ITEMS(&page->commands, struct command);
    size_t count = BUFFER_COUNT(&page->commands, struct command);
    enum status status = store_fetch(store, commands, count, &page->arena, error);

    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (commands[i].is_stored) {
            commands[kept++] = commands[i];
        }
    }
    page->commands.length = kept * sizeof(struct command);
    page->count -= page->count_kind == COUNT_EXACT ? (int64_t)(count - kept) : 0;
    return status;
}

/* `*resume` follows the scan until the page is full, and then stays at its last row. */
static enum status tally(struct walk *walk, const struct history_query *query,
                         struct history_page *page, struct command_position *resume,
                         struct error *error) {
    bool failed = false;
    for (int64_t rows_read = 0; page->count_kind == COUNT_EXACT; rows_read++) {
        const struct walk_row *row = NULL;
        enum status status = walk_next(walk, &row, error);
        if (status != STATUS_OK) {
            return status;
        }

        if (row == NULL) {
            break;
        }
        if (rows_read == CEILING_ROWS) {
            page->count_kind = COUNT_MANY;
        } else if (page->count < query->limit) {
            *resume = row->position;
            if (row->matches) {
                struct command key = {.station = query->station, .position = row->position};
                key.method = text_keep(&page->arena, row->method, &failed);
                buffer_append(&page->commands, &key, sizeof(key));
                page->count++;
            }
        } else if (row->matches && page->count == query->count_cap) {
            page->count_kind = COUNT_MORE_THAN;
        } else {
            page->count += row->matches;
        }
    }
    return failed || page->commands.failed ? error_no_memory(error) : STATUS_OK;
}

enum status page_read_history(struct history_store *store, const struct history_query *query,
                              struct history_page *page, struct error *error) {
    struct walk *walk = walk_create(store, query);
    if (walk == NULL) {
        return error_no_memory(error);
    }

    struct command_position resume = query->start;
    enum status status = tally(walk, query, page, &resume, error);
    walk_free(walk);
    if (status != STATUS_OK) {
        return status;
    }

    if (page->count_kind != COUNT_EXACT || page->count > query->limit) {
        page->next_cursor = cursor_encode(&resume);
    }
    return fill_rows(store, page, error);
}

enum status page_read_lookup(struct history_store *store, const struct history_query *query,
                             struct history_page *page, struct error *error) {
    static const int64_t end_of_time = 400000 * DAY_MILLISECONDS;
    const struct wire_value anywhere[] = {wire_value_of(query->message_id),
                                          VALUE_INT(query->count_cap + 1)};
    const struct wire_value at_station[] = {anywhere[0], wire_value_of(query->station),
                                            VALUE_BIGINT(end_of_time), anywhere[1]};
    struct cluster_request request = query->station.length > 0
                                         ? STORE_REQUEST(store, SELECT_STATION_IDS, at_station)
                                         : STORE_REQUEST(store, SELECT_IDS, anywhere);
    struct key_list list = {.arena = &page->arena};
    enum status status = key_list_ask(store, request, &list, error);
    status = status == STATUS_OK ? cluster_drain(store->cluster, error) : status;
    page->commands = list.keys;
    if (status != STATUS_OK || list.failed) {
        return status != STATUS_OK ? status : error_no_memory(error);
    }

    page->count = (int64_t)BUFFER_COUNT(&page->commands, struct command);
    if (page->count > query->limit) {
        page->commands.length = (size_t)query->limit * sizeof(struct command);
    }
    if (page->count > query->count_cap) {
        page->count_kind = COUNT_MORE_THAN;
        page->count = query->count_cap;
    }
    return fill_rows(store, page, error);
}
