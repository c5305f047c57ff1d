/*
 * Steps through a JSON array or object, with Jansson parsing one item at a time. That yields each
 * item's own text: written anew from a parsed value, 0.1 would become 0.10000000000000001.
 */
#ifndef TOOLS_RECORDS_JSON_WALK_H
#define TOOLS_RECORDS_JSON_WALK_H

#include "base/buffer.h"
#include "base/status.h"

#include <jansson.h>

/* Moves past spaces, and past `punctuation` if it comes next. */
bool json_walk_skip(struct bytes *rest, char punctuation);

/* Parses the next value, which the caller owns, or gives NULL and the reason. */
json_t *json_walk_take(struct bytes *rest, struct bytes *text_out, struct error *error);

/* Gets a member's key, and moves `rest` past its value. */
typedef enum status json_member_visitor(void *context, struct bytes key, struct bytes *rest,
                                        struct error *error);

/* Visits the members of the object that starts `rest`, and moves past it. */
enum status json_walk_object(struct bytes *rest, json_member_visitor *visit, void *context,
                             struct error *error);

enum json_extent {
    JSON_EXTENT_WHOLE,
    JSON_EXTENT_OPEN,   /* The text ends inside it. */
    JSON_EXTENT_BROKEN, /* It was cut off, and something else follows. */
};

/*
 * Finds the end of the array or object that starts the text, without parsing it, so one that is
 * whole may yet be invalid.
 */
enum json_extent json_walk_measure(struct bytes text, size_t *length_out);

/* Describes what stands where `expected` should, and yields STATUS_INVALID. */
enum status json_walk_refuse(struct bytes rest, const char *expected, struct error *error);

/* Appends valid JSON without the spaces between its tokens. */
void json_append_compact(struct buffer *out, struct bytes json);

/* Borrows from the value. Empty unless it is a string. */
static inline struct bytes json_string_bytes(const json_t *value) {
    return (struct bytes){(const uint8_t *)json_string_value(value), json_string_length(value)};
}

#endif
