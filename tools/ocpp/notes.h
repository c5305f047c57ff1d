/*
 * Says why an answer has less than the reader may expect, and what exists instead. A note is
 * {"kind": ..., "text": ...}, with the members that a page needs to link onward.
 */
#ifndef TOOLS_OCPP_NOTES_H
#define TOOLS_OCPP_NOTES_H

#include "tools/ocpp/answer.h"
#include "tools/ocpp/page.h"

/* Takes over `members`, which may be NULL. */
void notes_add(struct history_answer *answer, const char *kind, json_t *members, const char *format,
               ...) __attribute__((format(printf, 4, 5)));

void notes_add_backfill(struct history_answer *answer);

/* Adds that note if it applies. */
enum status notes_check_backfill(struct history_store *store, struct history_answer *answer,
                                 struct error *error);

enum search_result {
    SEARCH_FOUND,
    SEARCH_NO_COMMANDS, /* In the range. */
    SEARCH_NO_CHARGES,  /* At all. */
};

/* Tells of an unknown station, of a range that misses its commands, and of future ones. */
enum status notes_check_station(struct history_store *store, const struct history_query *query,
                                enum search_result result, struct history_answer *answer,
                                struct error *error);

/* The same for a first page of commands, and tells of absent methods and of strict filters. */
enum status notes_check_page(struct history_store *store, const struct history_query *query,
                             const struct history_page *page, struct history_answer *answer,
                             struct error *error);

#endif
