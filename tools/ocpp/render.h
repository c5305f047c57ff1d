/* Commands as JSON, and as lines for a terminal. */
#ifndef TOOLS_OCPP_RENDER_H
#define TOOLS_OCPP_RENDER_H

#include "tools/ocpp/page.h"

#include <jansson.h>

/* The caller owns the value. NULL if there is no memory. */
json_t *render_json(const struct history_page *page);

/* Ends with the count line, and with `onward` and the cursor if there are more pages. */
void render_text(const struct history_page *page, bool names_stations, const char *onward,
                 struct buffer *out);

/* For json_pack's "o?": these give NULL for an empty text, NO_NUMBER or NaN. */
json_t *render_optional_text(struct bytes text);
json_t *render_optional_number(int64_t number);
json_t *render_optional_time(int64_t milliseconds);
json_t *render_optional_measure(double value); /* Rounded to thousandths. */

/* Appends the item, which it takes over. If either is NULL, it frees both and gives NULL. */
json_t *render_append(json_t *array, json_t *item);

struct place_text {
    char text[32];
};

/* "2" for a connector, "1/2" for an EVSE's, "1/-" for an EVSE, and "-" for neither. */
struct place_text render_place(int32_t evse_id, int32_t connector_id);

#endif
