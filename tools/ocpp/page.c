#include "tools/ocpp/page.h"

#include "tools/common/moment.h"
#include "tools/ocpp/key_list.h"
#include "tools/ocpp/walk.h"

#include <sys/param.h>

enum {
    CEILING_ROWS = 200000
};

/* A remote start names its transaction before the first event, and a remote stop may come late. */
#define CHARGE_MARGIN_MILLISECONDS (5 * MINUTE_MILLISECONDS)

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

static void note_row(const struct history_query *query, const struct walk_row *row,
                     struct history_page *page) {
    page->rows_read++;
    for (size_t i = 0; i < query->method_count; i++) {
        page->seen_methods |= (uint64_t)bytes_equal(row->method, query->methods[i]) << i;
    }
}

/* `*resume` follows the scan until the page is full, and then stays at its last row. */
static enum status tally(struct walk *walk, const struct history_query *query,
                         struct history_page *page, struct command_position *resume,
                         struct error *error) {
    bool failed = false;
    while (page->count_kind == COUNT_EXACT) {
        const struct walk_row *row = NULL;
        enum status status = walk_next(walk, &row, error);
        if (status != STATUS_OK) {
            return status;
        }

        if (row == NULL) {
            break;
        }
        note_row(query, row, page);
        if (page->rows_read > CEILING_ROWS) {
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

static enum status read_keys(struct history_store *store, struct history_filter filter,
                             struct history_page *page, struct error *error) {
    struct walk *walk = walk_create(store, filter);
    if (walk == NULL) {
        return error_no_memory(error);
    }

    struct command_position resume = {0};
    enum status status = tally(walk, filter.query, page, &resume, error);
    walk_free(walk);
    if (status == STATUS_OK &&
        (page->count_kind != COUNT_EXACT || page->count > filter.query->limit)) {
        page->next_cursor = cursor_encode(&resume);
    }
    return status;
}

enum status page_read_history(struct history_store *store, struct history_filter filter,
                              struct history_page *page, struct error *error) {
    enum status status = read_keys(store, filter, page, error);
    return status == STATUS_OK ? fill_rows(store, page, error) : status;
}

enum status page_list_charge(struct history_store *store, struct history_filter filter,
                             struct history_page *page, struct error *error) {
    const struct charge *charge = filter.charge;
    bool is_open = charge->ended_at == NO_NUMBER && !charge->is_abandoned;
    struct history_query whole = *filter.query;
    whole.from = MAX(charge->searched_from - CHARGE_MARGIN_MILLISECONDS, 0);
    whole.to = charge->last_logged_at + (is_open ? DAY_MILLISECONDS : CHARGE_MARGIN_MILLISECONDS);
    whole.has_cursor = false;
    whole.limit = whole.count_cap = CEILING_ROWS;
    filter.query = &whole;
    enum status status = read_keys(store, filter, page, error);

    struct command *keys = BUFFER_ITEMS(&page->commands, struct command);
    size_t count = BUFFER_COUNT(&page->commands, struct command);
    for (size_t i = 0; i < count / 2; i++) {
        struct command newer = keys[i];
        keys[i] = keys[count - 1 - i];
        keys[count - 1 - i] = newer;
    }
    return status;
}

/* The place after the cursor's row, or after its time if that row is gone. */
static size_t find_resumption(const struct command *keys, size_t count,
                              const struct command_position *cursor, bool is_oldest_first) {
    size_t place = 0;
    for (size_t i = 0; i < count; i++) {
        int order = position_compare(&keys[i].position, cursor);
        if (order == 0) {
            return i + 1;
        }
        place += (order < 0) == is_oldest_first;
    }
    return place;
}

/* Cuts a list of all keys down to the query's page, and reads its rows. */
static enum status cut_page(struct history_store *store, const struct history_query *query,
                            bool is_oldest_first, struct history_page *page, struct error *error) {
    struct command *keys = BUFFER_ITEMS(&page->commands, struct command);
    size_t total = BUFFER_COUNT(&page->commands, struct command);
    size_t first =
        query->has_cursor ? find_resumption(keys, total, &query->cursor, is_oldest_first) : 0;
    size_t shown = MIN(total - first, (size_t)query->limit);

    page->next_cursor = first + shown < total ? cursor_encode(&keys[first + shown - 1].position)
                                              : (struct cursor_text){""};
    page->count = (int64_t)(total - first);
    if (page->count > query->count_cap) {
        page->count_kind = COUNT_MORE_THAN;
        page->count = query->count_cap;
    }

    if (shown > 0) {
        memmove(keys, keys + first, shown * sizeof(*keys));
    }
    page->commands.length = shown * sizeof(*keys);
    return fill_rows(store, page, error);
}

enum status page_read_charge(struct history_store *store, struct history_filter filter,
                             struct history_page *page, struct error *error) {
    enum status status = page_list_charge(store, filter, page, error);
    return status == STATUS_OK ? cut_page(store, filter.query, true, page, error) : status;
}

/* The lookup rows are in the order of their stations, so all are read for each page. */
enum status page_read_lookup(struct history_store *store, const struct history_query *query,
                             struct history_page *page, struct error *error) {
    const struct wire_value anywhere[] = {wire_value_of(query->message_id),
                                          VALUE_INT(CEILING_ROWS)};
    const struct wire_value at_station[] = {anywhere[0], wire_value_of(query->station),
                                            VALUE_BIGINT(MOMENT_END), anywhere[1]};
    struct cluster_request request = query->station.length > 0
                                         ? STORE_REQUEST(store, SELECT_STATION_IDS, at_station)
                                         : STORE_REQUEST(store, SELECT_IDS, anywhere);
    struct key_list list = {.arena = &page->arena};
    enum status status = key_list_read(store, request, &list, error);
    page->commands = list.keys;
    if (BUFFER_COUNT(&page->commands, struct command) == CEILING_ROWS) {
        page->count_kind = COUNT_MANY;
    }
    return status == STATUS_OK ? cut_page(store, query, false, page, error) : status;
}
