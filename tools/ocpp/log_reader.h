/*
 * Cuts a log into records as its text arrives. The log is JSON Lines if a line that opens an object
 * comes before a CSV header. After a bad record it goes on at the next line, so that one stray
 * quote cannot swallow the rest of a file.
 */
#ifndef TOOLS_OCPP_LOG_READER_H
#define TOOLS_OCPP_LOG_READER_H

#include "tools/ocpp/record.h"

enum {
    RECORD_MAX_BYTES = 4 << 20
};

/* A failure of `on_message` ends the reading. */
struct log_listener {
    enum status (*on_message)(void *context, const struct message *message, struct error *error);
    void (*on_bad_line)(void *context, uint64_t line, const char *reason);
    void *context;
};

struct log_reader;

/* NULL if there is no memory. The layout's names outlive the reader. */
struct log_reader *log_reader_create(struct record_layout layout, struct log_listener listener);

/* Accepts NULL. */
void log_reader_free(struct log_reader *reader);

/* Takes the next piece of UTF-8 text. STATUS_INVALID if the log has no format that it knows. */
enum status log_reader_feed(struct log_reader *reader, struct bytes text, bool is_last,
                            struct error *error);

#endif
