/* Imports logs as they grow, and waits out any outage of the database. */
#ifndef TOOLS_OCPP_FOLLOW_H
#define TOOLS_OCPP_FOLLOW_H

#include "tools/ocpp/follower.h"

/*
 * Opens `shared->store`, with no limit on retries, once the database answers. Close the store even
 * if this fails.
 */
enum status follow_open_store(struct follow_context *shared, struct store_options options,
                              struct error *error);

/* Runs until it should stop, or all logs are pipes that have ended. All is stored by then. */
enum status follow_logs(struct follow_context *shared, const char *const *paths, size_t count,
                        struct error *error);

#endif
