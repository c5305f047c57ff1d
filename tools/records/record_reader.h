/*
 * Cuts a file into records as its text arrives, and finds the format from the first lines. After a
 * bad record it goes on at the next line, so that one stray quote cannot swallow the rest.
 */
#ifndef TOOLS_RECORDS_RECORD_READER_H
#define TOOLS_RECORDS_RECORD_READER_H

#include "tools/records/csv.h"
#include "tools/records/pattern.h"

enum {
    RECORD_MAX_BYTES = 4 << 20
};

enum record_format {
    RECORDS_UNKNOWN,
    RECORDS_CSV,
    RECORDS_JSON_LINES,
    RECORDS_JSON_STREAM, /* Objects in an array, or objects that each take several lines. */
    RECORDS_TEXT,        /* Lines that match a pattern and lead to JSON, among other lines. */
};

/* It lasts for one call of the listener. */
struct file_record {
    enum record_format format;
    uint64_t line; /* Where it starts, from 1. */
    struct bytes text;

    const struct csv_record *row; /* Of CSV. */
    const struct pattern *match;  /* Of a text log, as is `value`. */
    struct bytes value;           /* The JSON, not yet parsed, which may take several lines. */
};

struct record_listener {
    /* Whether the row is a CSV header. It is asked of every row, since joined files repeat it. */
    bool (*adopt_header)(void *context, const struct csv_record *row);

    /* For a bad record it sets *is_bad and the error, and succeeds. A failure ends the reading. */
    enum status (*on_record)(void *context, const struct file_record *record, bool *is_bad,
                             struct error *error);

    /* `text` is empty for a line that is no longer at hand. */
    void (*on_bad_line)(void *context, uint64_t line, struct bytes text, const char *reason);
    void *context;
};

/* All zeros reads no text logs. The texts outlive the reader. */
struct record_options {
    const char *const *patterns; /* The first that matches a line is used from then on. */
    size_t pattern_count;
    const char *value_group;  /* The JSON starts at this group, or else after the match. */
    bool is_text_log;         /* No other format is tried. */
    bool gives_quoted_blanks; /* A blank row counts if it has quotes, as empty text does. */
};

struct record_progress {
    enum record_format format;
    uint64_t line;          /* Every record that starts before this line has been given. */
    uint64_t skipped_lines; /* Those with text that a text log or an unknown format has besides. */
    const char *first_line; /* The printable start of the first of those, or "". */
};

struct record_reader;

/* NULL if there is no memory. */
struct record_reader *record_reader_create(struct record_options options,
                                           struct record_listener listener);

/* Accepts NULL. */
void record_reader_free(struct record_reader *reader);

/* Takes the next piece of UTF-8. A format that is unknown to the end is the caller's to refuse. */
enum status record_reader_feed(struct record_reader *reader, struct bytes text, bool is_last,
                               struct error *error);

/* It borrows from the reader. */
struct record_progress record_reader_progress(const struct record_reader *reader);

#endif
