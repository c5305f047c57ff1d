/* The types of time, as fields. Each takes trimmed text. */
#ifndef TOOLS_FIELDS_FIELD_TIME_H
#define TOOLS_FIELDS_FIELD_TIME_H

#include "tools/common/moment.h"
#include "tools/fields/field_read.h"

/* As field_read, for a timestamp or a date. A moment's date is its day in UTC. */
enum status time_read(const struct field_rules *rules, struct field_state *state,
                      enum type_kind kind, struct bytes text, struct buffer *value,
                      struct error *error);

/* Reads only the epoch times or the spreadsheet's days that the rules' time format names. */
bool time_parse_number(const struct field_rules *rules, struct bytes text,
                       struct written_moment *moment);

bool time_append_of_day(struct buffer *value, struct bytes text);
bool time_append_duration(struct buffer *value, struct bytes text);

/* The type of time that the text looks like, even if a flag is needed to read it, or TYPE_TEXT. */
enum type_kind time_kind_of(const struct field_rules *rules, struct bytes text);

/* Whether the number would be a plausible time. */
bool time_could_be_epoch(const struct field_rules *rules, struct bytes text);

/* Whether it would be a spreadsheet's date, from 1970 to 2099. */
bool time_could_be_serial(struct bytes text);

#endif
