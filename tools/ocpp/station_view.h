/* One station of a fleet, as JSON and as a row for a terminal. */
#ifndef TOOLS_OCPP_STATION_VIEW_H
#define TOOLS_OCPP_STATION_VIEW_H

#include "tools/common/text_table.h"
#include "tools/ocpp/fleet.h"

void station_view_append_json(const struct fleet *fleet, const struct fleet_station *station,
                              struct buffer *out);

/* A table with its headings, and one row of it. */
struct text_table station_view_table(void);
void station_view_add_row(struct text_table *table, const struct fleet *fleet,
                          const struct fleet_station *station);

#endif
