/* A page as JSON, and as lines for a terminal. */
#ifndef TOOLS_OCPP_RENDER_H
#define TOOLS_OCPP_RENDER_H

#include "tools/ocpp/page.h"

#include <jansson.h>

/* The caller owns the value. NULL if there is no memory. */
json_t *render_json(const struct history_page *page);

/* Ends with the count line. */
void render_text(const struct history_page *page, bool names_stations, struct buffer *out);

#endif
