/* Choosing the charge that a query names, and showing charges. */
#ifndef TOOLS_OCPP_CHARGE_VIEW_H
#define TOOLS_OCPP_CHARGE_VIEW_H

#include "tools/common/text_table.h"
#include "tools/ocpp/answer.h"
#include "tools/ocpp/charges.h"

/*
 * Finds the latest charge with the query's transaction id, within the times that the query gives
 * itself. It notes if there are others. STATUS_NOT_FOUND, with the likely cause, if there is none.
 */
enum status charge_view_choose(struct history_store *store, const struct history_query *query,
                               const struct charge_list *list, const struct charge **charge_out,
                               struct history_answer *answer, struct error *error);

/* The caller owns the value. NULL if there is no memory. */
json_t *charge_view_json(const struct charge *charge);

/* A table with its headings, and one row of it. */
struct text_table charge_view_table(void);
void charge_view_add_row(struct text_table *table, const struct charge *charge);

/* Appends a table of just this charge, and an empty line. */
void charge_view_append(const struct charge *charge, struct buffer *out);

#endif
