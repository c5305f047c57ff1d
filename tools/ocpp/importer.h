/*
 * Writes the frames of logs into the history.
 *
 * It gathers frames in batches, so that most calls meet their response in memory and take one
 * write. The other responses wait until the log ends or pauses and are then paired through the
 * tables, so the order of a log's lines does not matter.
 */
#ifndef TOOLS_OCPP_IMPORTER_H
#define TOOLS_OCPP_IMPORTER_H

#include "tools/ocpp/store.h"

struct import_counts {
    uint64_t frames;
    uint64_t calls;
    uint64_t responses; /* Those that have found their call. */
    uint64_t unmatched; /* Responses that have not. */
    uint64_t bad_lines;
};

struct import_options {
    /*
     * The first frame's `log_order`. With 0, the same logs always get the same values. A feed that
     * goes on where another left off takes import_order_of_present().
     */
    int64_t first_order;

    /* Told of each bad line, and of each response without a call. */
    void (*on_problem)(void *context, const char *source, uint64_t line, const char *reason);
    void *context;
};

/* The clock's microseconds, which rise faster than frames are imported. */
int64_t import_order_of_present(void);

struct importer;

/* NULL if there is no memory. The store outlives it. */
struct importer *importer_create(struct history_store *store, struct import_options options);

/* Accepts NULL. */
void importer_free(struct importer *importer);

/* Copies the frame. After any failure the importer can only be freed. */
enum status importer_add(struct importer *importer, const struct message *message,
                         struct error *error);

void importer_note_bad_line(struct importer *importer, const char *source, uint64_t line,
                            const char *reason);

/* Stores all frames so far, but for responses whose call may be yet to come. */
enum status importer_flush(struct importer *importer, struct error *error);

bool importer_holds_responses(const struct importer *importer);

/* Flushes, and gives up on those responses. On success, all that was counted is acknowledged. */
enum status importer_settle(struct importer *importer, struct error *error);

bool importer_has_failed(const struct importer *importer);

struct import_counts importer_counts(const struct importer *importer);

#endif
