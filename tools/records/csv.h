/* Splits one CSV record, as RFC 4180 has it, with any delimiter and any line ending. */
#ifndef TOOLS_RECORDS_CSV_H
#define TOOLS_RECORDS_CSV_H

#include "base/buffer.h"

/* Reused from one record to the next. Start with zeros. */
struct csv_record {
    struct buffer text;   /* The fields without their quotes, end to end. */
    struct buffer ends;   /* A size_t for each field. */
    struct buffer quoted; /* A bool for each field. */
    uint8_t delimiter;
    size_t length; /* In the input, without the line ending. */
};

enum csv_outcome {
    CSV_WHOLE,
    CSV_OPEN_QUOTE,  /* The input ends inside a quoted field. */
    CSV_STRAY_QUOTE, /* Something other than a delimiter follows a closing quote. */
};

void csv_record_free(struct csv_record *record);

/* Reads up to the first line ending outside quotes, or to the end of the input. */
enum csv_outcome csv_split(struct bytes input, uint8_t delimiter, struct csv_record *record);

size_t csv_field_count(const struct csv_record *record);

/* Empty past the last field. */
struct bytes csv_field(const struct csv_record *record, size_t index);

bool csv_is_quoted(const struct csv_record *record, size_t index);

#endif
