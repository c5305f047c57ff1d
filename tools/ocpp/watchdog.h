/*
 * A thread that asks the database a small question each second, on a connection of its own. That
 * tells a dead or frozen database from a slow search. Any thread may read what it found.
 */
#ifndef TOOLS_OCPP_WATCHDOG_H
#define TOOLS_OCPP_WATCHDOG_H

#include "tools/ocpp/store.h"

struct watchdog;

/* The caller owns *watchdog_out. The options' texts outlive it. */
enum status watchdog_start(const struct store_options *options, struct watchdog **watchdog_out,
                           struct error *error);

/* Accepts NULL. */
void watchdog_stop(struct watchdog *watchdog);

/* Whether the last two questions failed, and then why. */
bool watchdog_is_down(struct watchdog *watchdog, struct error *reason_out);

#endif
