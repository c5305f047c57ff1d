/* What the files of the record reader share. */
#ifndef TOOLS_RECORDS_READER_STATE_H
#define TOOLS_RECORDS_READER_STATE_H

#include "tools/common/text.h"
#include "tools/records/record_reader.h"

enum {
    MOST_TITLE_LINES = 20,
    MOST_PATTERNS = 8,
};

struct record_reader {
    struct record_options options;
    struct record_listener listener;
    enum record_format format;

    struct buffer pending; /* From the start of a record that is not whole yet. */
    struct bytes rest;     /* What is left of it, during a feed. */
    bool is_last;
    uint64_t line;
    size_t column;        /* Bytes since the line began. */
    bool is_after_return; /* A line feed that comes next ends no line of its own. */
    bool is_skipping;     /* The rest of the line. */

    /* Lines that came before the format was known, and those that a text log has besides. */
    uint64_t skipped_lines;
    uint64_t title_lines[MOST_TITLE_LINES];
    struct excerpt first_title;
    bool has_binary_title;

    struct csv_record row;
    uint8_t delimiter;

    bool is_in_array;
    bool is_lost;       /* After a broken object, until one starts that is indented no deeper. */
    size_t lost_column; /* The broken one's. */

    struct pattern *patterns[MOST_PATTERNS]; /* Compiled when they are first needed. */
    struct pattern *pattern;                 /* The one that this log matches. */
};

static inline size_t reader_line_length(struct bytes text) {
    size_t length = 0;
    while (length < text.length && text.data[length] != '\n' && text.data[length] != '\r') {
        length++;
    }
    return length;
}

/*
 * Leaves the format unknown if the line that starts `rest` tells none. A line that is not whole can
 * only tell of an array. STATUS_WOULD_BLOCK if more text must come first.
 */
enum status reader_detect_array(struct record_reader *reader, struct error *error);
enum status reader_detect_format(struct record_reader *reader, struct bytes line,
                                 struct error *error);

#endif
