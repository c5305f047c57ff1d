/* Values as JSON, both ways, in Cassandra's spellings. */
#ifndef TYPES_VALUE_JSON_H
#define TYPES_VALUE_JSON_H

#include "types/schema.h"

enum json_style {
    /* It loses NaN and the infinities, and reads a number for a decimal by way of a double. */
    JSON_AS_CASSANDRA,
    /* The same, but what that would lose is written as a string, and read as it is written. */
    JSON_LOSSLESS,
};

/* The value must be valid for the type. */
void value_json_append(struct buffer *json, const struct type *type, struct element value,
                       enum json_style style);

/* `"name": `, for a column or a field. A name with a capital has a second pair of quotes inside. */
void value_json_append_name(struct buffer *json, const char *name);

enum {
    JSON_MAX_ITEMS = 500000 /* Of one text, counting keys and nested values. */
};

/* Cassandra words its error by what was wrong. */
enum json_fault {
    JSON_FAULT_VALUE,
    JSON_FAULT_SYNTAX,
    JSON_FAULT_OTHER,
};

struct json_reader {
    struct arena *arena; /* For the values, which are valid and normalised. */
    enum json_style style;
    int64_t now_milliseconds; /* For the timestamp "now". */
    enum json_fault fault;    /* Set with STATUS_INVALID. */
};

/* What follows the first value of the text is ignored, as in Cassandra. */
enum status value_json_read(struct json_reader *reader, const struct type *type, struct bytes json,
                            struct element *value_out, struct error *error);

struct json_member {
    struct element value;
    bool is_present;
};

/* An object whose keys are columns, as INSERT JSON takes it. Sets a member for each column. */
enum status value_json_read_row(struct json_reader *reader, const struct table *table,
                                struct bytes json, struct json_member *members_out,
                                struct error *error);

#endif
