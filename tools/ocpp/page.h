/* A page of commands: of a station, of one of its charges, or with one message id. */
#ifndef TOOLS_OCPP_PAGE_H
#define TOOLS_OCPP_PAGE_H

#include "tools/ocpp/cursor.h"
#include "tools/ocpp/filter.h"

enum count_kind {
    COUNT_EXACT,
    COUNT_MORE_THAN, /* The cap was passed. The value is the cap. */
    COUNT_MANY,      /* The ceiling on rows read came first. The value is the tally so far. */
};

/* Start with zeros. It borrows from the query. */
struct history_page {
    struct buffer commands; /* struct command, newest first, but a charge's oldest first. */
    struct arena arena;
    struct cursor_text next_cursor; /* Empty once nothing further can match. */
    enum count_kind count_kind;
    int64_t count; /* Of matches from this page on. */

    int64_t rows_read;     /* Before the filter. */
    uint64_t seen_methods; /* A bit for each of the query's methods that those rows have. */
};

void page_free(struct history_page *page);

enum status page_read_history(struct history_store *store, struct history_filter filter,
                              struct history_page *page, struct error *error);

/* Gives only the keys of the filter's charge's commands, all of them, whatever the query's times.
 */
enum status page_list_charge(struct history_store *store, struct history_filter filter,
                             struct history_page *page, struct error *error);

/* Gives a page of those commands. */
enum status page_read_charge(struct history_store *store, struct history_filter filter,
                             struct history_page *page, struct error *error);

/* Heeds the query's message id, station, cursor, limit and count cap. */
enum status page_read_lookup(struct history_store *store, const struct history_query *query,
                             struct history_page *page, struct error *error);

#endif
