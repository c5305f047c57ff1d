/* Numbers as people write them: with a decimal comma, or with their digits in groups. */
#ifndef TOOLS_FIELDS_FIELD_NUMBER_H
#define TOOLS_FIELDS_FIELD_NUMBER_H

#include "tools/fields/field_read.h"

bool type_is_number(const struct type *type);

/* The decimal mark that the text shows beyond doubt, if it is a number. */
enum decimal_mark number_shows_mark(struct bytes text);

enum number_form {
    NUMBER_UNCLEAR, /* It is no number, or it needs a flag. */
    NUMBER_WHOLE,   /* It has neither a fraction nor an exponent. */
    NUMBER_REAL,
};

enum number_form number_form_of(const struct field_rules *rules, struct field field);

/* As field_read, for a trimmed field. */
enum status number_read(const struct field_rules *rules, const struct type *type,
                        struct field field, struct buffer *value, struct error *error);

#endif
