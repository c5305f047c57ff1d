/* One record of a log: a station, a time and a frame, as a JSON object or as a CSV row. */
#ifndef TOOLS_OCPP_RECORD_H
#define TOOLS_OCPP_RECORD_H

#include "tools/ocpp/message.h"
#include "tools/records/csv.h"

enum record_field {
    FIELD_STATION,
    FIELD_TIME,
    FIELD_FRAME,
    FIELD_COUNT,
};

struct record_layout {
    const char *names[FIELD_COUNT]; /* Of the keys or columns, in any case. */
    bool is_time_optional;          /* A JSON record without one gets the present time. */
};

#define RECORD_LAYOUT_DEFAULT ((struct record_layout){{"station", "time", "frame"}, false})

/* Zeros but for the layout to start with. A message borrows from it until the next record. */
struct record_parser {
    struct record_layout layout;
    size_t columns[FIELD_COUNT]; /* From the CSV header. */
    size_t column_count;
    struct buffer station;
    struct message_storage storage;
};

void record_parser_free(struct record_parser *parser);

enum status record_parse_json(struct record_parser *parser, struct bytes line,
                              struct message *message, struct error *error);

/* If the row names all the fields, takes their places from it. */
bool record_adopt_header(struct record_parser *parser, const struct csv_record *row);

enum status record_parse_csv(struct record_parser *parser, const struct csv_record *row,
                             struct message *message, struct error *error);

#endif
