/* What the files behind summaries.h share. */
#ifndef TOOLS_OCPP_SUMMARY_PARTS_H
#define TOOLS_OCPP_SUMMARY_PARTS_H

#include "tools/ocpp/summaries.h"

/* The command that a summary comes from. */
struct summary_source {
    struct bytes station;
    int64_t time;
    int64_t log_order;
    int32_t ttl_seconds; /* Or NO_NUMBER for the table's default. */
};

/* It borrows from the command. */
struct summary_source summary_source_of(const struct command *command);

/* Becomes that of the command, if that is later. The station stays. */
bool summary_source_advance(struct summary_source *source, const struct command *command);

#define VALUE_TTL(source)                                                                          \
    ((source)->ttl_seconds == NO_NUMBER ? VALUE_UNSET : VALUE_INT((source)->ttl_seconds))

/*
 * The write time for what was logged at `time`, so that the latest command wins. A time far in the
 * future is a broken clock's, and must not block all that follows.
 */
int64_t summary_write_time(int64_t time);

/*
 * The item for this station and `detail`, which starts with a struct summary_source. A new one is a
 * copy of `blank`, with a source older than any command. NULL if there is no memory.
 */
void *summary_item(struct summaries *summaries, struct keyed_list *list, struct bytes station,
                   struct bytes detail, const void *blank, size_t item_bytes);

void summary_hold_station(struct summaries *summaries, const struct command *command);
enum status summary_write_stations(struct summaries *summaries, struct error *error);

enum status summary_add_charge(struct summaries *summaries, const struct command *command,
                               struct charge_event event, struct error *error);
enum status summary_write_charges(struct summaries *summaries, struct error *error);

#endif
