/* Fields inside JSON, and the values that are written as JSON even in CSV. */
#ifndef TOOLS_FIELDS_FIELD_JSON_H
#define TOOLS_FIELDS_FIELD_JSON_H

#include "tools/fields/field_read.h"

/* Takes the next value. It borrows from `rest`, or lies in the arena. */
enum status field_take_json(struct bytes *rest, struct arena *arena, struct field *field_out,
                            struct error *error);

/* As field_read: an array for a list, set, tuple or vector, an object for a map or a user type. */
enum status field_read_composite(const struct field_rules *rules, const struct type *type,
                                 struct bytes text, struct buffer *value, struct error *error);

#endif
