/* Values of a payload, read as leniently as chargers write them. Each call accepts NULL. */
#ifndef TOOLS_OCPP_PAYLOAD_H
#define TOOLS_OCPP_PAYLOAD_H

#include "base/bytes.h"

#include <jansson.h>

/* The caller owns the tree. NULL unless the text is JSON. */
json_t *payload_parse(struct bytes text);

/* Borrows from the object. Empty unless the member is a string, and cut to the limit of a name. */
struct bytes payload_text(const json_t *object, const char *key);

/* A number, or text that holds one. NaN for anything else. */
double payload_number(const json_t *value);

/* The same for a connector's or an EVSE's number. NO_NUMBER for anything else. */
int32_t payload_id(const json_t *value);

/*
 * The text of the first "transactionId" at any depth, as it is written, or empty. It searches
 * without parsing, since a filter asks this of every row.
 */
struct bytes payload_transaction_id(struct bytes text);

#endif
