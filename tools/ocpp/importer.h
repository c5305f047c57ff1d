/*
 * Writes a log into the history.
 *
 * It gathers frames in batches, so that most calls meet their response in memory and take one
 * write. The other responses wait until the log ends or pauses and are then paired through the
 * tables, so the order of a log's lines does not matter.
 */
#ifndef TOOLS_OCPP_IMPORTER_H
#define TOOLS_OCPP_IMPORTER_H

#include "tools/ocpp/record.h"
#include "tools/ocpp/store.h"

struct import_counts {
    uint64_t frames;
    uint64_t calls;
    uint64_t responses; /* Those that have found their call. */
    uint64_t unmatched; /* Responses that have not. */
    uint64_t bad_lines;
};

struct import_options {
    struct record_layout layout;

    /* Told of each bad line, and of each response without a call. */
    void (*on_problem)(void *context, uint64_t line, const char *reason);
    void *context;
};

struct importer;

/* NULL if there is no memory. The store outlives it. */
struct importer *importer_create(struct history_store *store, struct import_options options);

/* Accepts NULL. */
void importer_free(struct importer *importer);

/* Takes the next piece of the log, in UTF-8. After any failure the importer can only be freed. */
enum status importer_feed(struct importer *importer, struct bytes text, struct error *error);

/* Stores all whole records so far, for a log that has paused. */
enum status importer_flush(struct importer *importer, struct error *error);

/* Ends the log. On success, all that was counted is acknowledged. */
enum status importer_finish(struct importer *importer, struct error *error);

struct import_counts importer_counts(const struct importer *importer);

#endif
