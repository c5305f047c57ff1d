/*
 * What lets a test steer a server: its clock, faults, the statement log and the reset. It all
 * belongs to the loop thread.
 */
#ifndef CQL_SUBSET_TEST_CONTROLS_CONTROLS_H
#define CQL_SUBSET_TEST_CONTROLS_CONTROLS_H

#include "cql_subset/system/tables.h"
#include "cql_subset/test_controls/statement_log.h"

struct movable_clock;

struct controls {
    struct movable_clock *clock;
    struct ticker *ticker;
    struct faults faults;
    struct statement_log log;
};

/* Hooks them into the ticker and the system tables. The pointers must outlive *controls_out. */
enum status controls_open(struct movable_clock *clock, struct ticker *ticker,
                          struct system_tables *system, struct controls **controls_out,
                          struct error *error);

/* Accepts NULL. */
void controls_close(struct controls *controls);

/* For any control but CONTROL_RESET. */
bool controls_apply(struct controls *controls, const struct control *control,
                    const char *session_keyspace, const struct catalog *catalog,
                    struct cql_error *error);

/* Empties every table, and ends all that the controls have done. `request` is as for
 * catalog_change. */
enum status controls_reset(struct controls *controls, struct catalog *catalog,
                           struct engine_request *request, struct error *error);

#endif
