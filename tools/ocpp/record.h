/* One record of a log: a station, a time, a frame and perhaps a direction, in any format. */
#ifndef TOOLS_OCPP_RECORD_H
#define TOOLS_OCPP_RECORD_H

#include "tools/ocpp/message.h"
#include "tools/records/record_reader.h"
#include "tools/records/record_time.h"

struct field_rules;

enum record_field {
    FIELD_STATION,
    FIELD_TIME,
    FIELD_FRAME,
    FIELD_DIRECTION,
    FIELD_COUNT,
};

/* The fields' usual names, and those of a pattern's groups. */
extern const char *const record_field_names[FIELD_COUNT];

/* All zeros is the usual layout. */
struct record_layout {
    /* Of the keys or columns, in any case, or NULL for the usual. "a.b" is also b inside a. */
    const char *names[FIELD_COUNT];
    const char *pattern; /* That of a text log, or NULL to find the format. */
    const char *station; /* For records that name none, or NULL. */
    struct time_reader times;
    const struct field_rules *time_numbers; /* NULL, unless `times.format` is epoch-s or its kin. */
    bool is_time_optional;                  /* A JSON record without one gets the present time. */
};

const char *record_layout_name(const struct record_layout *layout, enum record_field field);

/* Zeros but for the layout to start with. A message borrows from it until the next record. */
struct record_parser {
    struct record_layout layout;
    size_t columns[FIELD_COUNT]; /* From the CSV header. SIZE_MAX for one that it lacks. */
    size_t column_count;
    struct buffer station;
    struct message_storage storage;
};

void record_parser_free(struct record_parser *parser);

/* If the row names the fields that are needed, takes their places from it. */
bool record_adopt_header(struct record_parser *parser, const struct csv_record *row);

/* Sets all of the message but its source, line and order. STATUS_INVALID for a bad record. */
enum status record_parse(struct record_parser *parser, const struct file_record *record,
                         struct message *message, struct error *error);

#endif
