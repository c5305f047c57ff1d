/* The values of a request, and those of a result's rows, by their CQL types. */
#ifndef CLIENT_VALUES_H
#define CLIENT_VALUES_H

#include "protocol/response.h"
#include "types/value.h"

#define VALUE_UNSET ((struct wire_value){NULL, WIRE_UNSET})

/* An int or a bigint, whose bytes last until the end of the enclosing block. */
#define VALUE_INT(number) ((struct wire_value){(uint8_t *)&(uint32_t){htobe32(number)}, 4})
#define VALUE_BIGINT(number) ((struct wire_value){(uint8_t *)&(uint64_t){htobe64(number)}, 8})

static inline struct wire_value value_of_text(const char *text) {
    return wire_value_of(bytes_of_text(text));
}

/* The next column of a result. Empty if it is null. */
static inline struct bytes response_take_bytes(struct response *response) {
    return wire_value_bytes(wire_take_bytes(&response->rest));
}

static inline int64_t response_take_integer(struct response *response, int64_t if_null) {
    struct bytes value = response_take_bytes(response);
    return value.length == 0 ? if_null : value_to_integer(value);
}

#endif
