/*
 * Reads scalars from text, as Cassandra reads a constant or a string of JSON. A NUL must follow
 * each text. A value is appended to `value`, whose `failed` is for the caller to test. Text that is
 * no value gives STATUS_INVALID, with Cassandra's message.
 */
#ifndef TYPES_VALUE_PARSE_H
#define TYPES_VALUE_PARSE_H

#include "types/value.h"

/*
 * Empty text is the empty value, if the type has one. A blob starts with `0x`. The timestamp `now`
 * stands for `now_milliseconds`.
 */
enum status value_parse(struct buffer *value, const struct type *type, struct bytes text,
                        int64_t now_milliseconds, struct error *error);

/* Its parts for the types of time. A timestamp may name its zone. */
enum status value_parse_timestamp(struct buffer *value, struct bytes text, int64_t now_milliseconds,
                                  struct error *error);
enum status value_parse_date(struct buffer *value, struct bytes text, struct error *error);
enum status value_parse_time(struct buffer *value, struct bytes text, struct error *error);
enum status value_parse_duration(struct buffer *value, struct bytes text, struct error *error);

/* Whether all of the text is one decimal integer in the range. */
bool value_parse_integer(const char *text, int64_t lowest, int64_t highest, int64_t *number_out);

#endif
