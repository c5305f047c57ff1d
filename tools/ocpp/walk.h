/*
 * A station's commands, newest first: day by day backwards, and within a day a merge of one run for
 * each method. The server narrows by method and time only. It sends payloads only where a filter
 * needs them, so that counting is cheap.
 */
#ifndef TOOLS_OCPP_WALK_H
#define TOOLS_OCPP_WALK_H

#include "tools/ocpp/filter.h"

struct walk;

struct walk_row {
    struct bytes method;
    struct command_position position;
    int64_t log_order;
    bool matches; /* The filter. */
};

/* Starts after the query's cursor. NULL if there is no memory. The store and the query outlive it.
 */
struct walk *walk_create(struct history_store *store, struct history_filter filter);

/* Accepts NULL. */
void walk_free(struct walk *walk);

/* *row_out is NULL at the end, and otherwise lasts until the next call. */
enum status walk_next(struct walk *walk, const struct walk_row **row_out, struct error *error);

#endif
