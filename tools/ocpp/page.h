/* The answers to the two questions: a station's recent commands, and those with one message id. */
#ifndef TOOLS_OCPP_PAGE_H
#define TOOLS_OCPP_PAGE_H

#include "tools/ocpp/cursor.h"
#include "tools/ocpp/query.h"
#include "tools/ocpp/store.h"

enum count_kind {
    COUNT_EXACT,
    COUNT_MORE_THAN, /* The cap was passed. The value is the cap. */
    COUNT_MANY,      /* The ceiling on rows read came first. The value is the tally so far. */
};

/* Start with zeros. It borrows from the query. */
struct history_page {
    struct buffer commands; /* struct command, newest first. */
    struct arena arena;
    struct cursor_text next_cursor; /* Empty once nothing older can match. */
    enum count_kind count_kind;
    int64_t count; /* Of matches from this page on. */
};

void page_free(struct history_page *page);

enum status page_read_history(struct history_store *store, const struct history_query *query,
                              struct history_page *page, struct error *error);

/* Heeds the query's message id, station, limit and count cap. It gives no cursor. */
enum status page_read_lookup(struct history_store *store, const struct history_query *query,
                             struct history_page *page, struct error *error);

#endif
