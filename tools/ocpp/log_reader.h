/* Turns the text of one log into frames, as it arrives. */
#ifndef TOOLS_OCPP_LOG_READER_H
#define TOOLS_OCPP_LOG_READER_H

#include "tools/ocpp/importer.h"
#include "tools/ocpp/record.h"

/* Where a log can be taken up again. All zeros is its start. */
struct log_position {
    uint64_t line;         /* Records that start before it are passed over. */
    int64_t previous_time; /* The last of their times. */
};

struct log_reader;

/* STATUS_INVALID unless a text log can be read with the layout's pattern, if it has one. */
enum status log_layout_check(const struct record_layout *layout, struct error *error);

/* NULL if there is no memory. The layout's texts outlive it, and `source` outlives the importer. */
struct log_reader *log_reader_create(const struct record_layout *layout, const char *source,
                                     struct log_position start, struct importer *importer);

/* Accepts NULL. */
void log_reader_free(struct log_reader *reader);

/* Takes the next piece of UTF-8. It fails if the importer does, or if the log cannot be read. */
enum status log_reader_feed(struct log_reader *reader, struct bytes text, bool is_last,
                            struct error *error);

/* STATUS_INVALID, with the likely cause, if the text so far has no format that it knows. */
enum status log_reader_check_format(const struct log_reader *reader, struct error *error);

/* The same if there was text, but neither a frame nor a bad line. */
enum status log_reader_check_frames(const struct log_reader *reader, struct error *error);

/* All frames before it have gone to the importer. */
struct log_position log_reader_position(const struct log_reader *reader);

/* The lines of a text log that hold no frame. */
uint64_t log_reader_skipped_lines(const struct log_reader *reader);

#endif
