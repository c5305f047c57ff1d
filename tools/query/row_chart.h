/*
 * A chart of a result that has a time column. Each number after that column gets a panel, and the
 * other columns name the series. Its memory is bounded: of very many points it keeps the lowest and
 * the highest of each short stretch of time.
 */
#ifndef TOOLS_QUERY_ROW_CHART_H
#define TOOLS_QUERY_ROW_CHART_H

#include "client/columns.h"

struct row_chart;

/*
 * `series` names columns that tell series apart, in place of the rule above; it ends with NULL. The
 * caller owns *chart_out, even on failure, and the columns outlive it.
 */
enum status row_chart_start(struct typed_columns columns, const char *const *series,
                            struct row_chart **chart_out, struct error *error);

/* Accepts NULL. */
void row_chart_free(struct row_chart *chart);

enum status row_chart_add(struct row_chart *chart, const struct wire_value *row,
                          struct error *error);

enum status row_chart_append_svg(struct row_chart *chart, struct buffer *out, struct error *error);

#endif
