/*
 * What lets a test steer a server: its clock, faults, the statement log, and the ways back to an
 * earlier state. It all belongs to the loop thread.
 */
#ifndef CQL_SUBSET_TEST_CONTROLS_CONTROLS_H
#define CQL_SUBSET_TEST_CONTROLS_CONTROLS_H

#include "base/movable_clock.h"
#include "cql_subset/system/tables.h"
#include "cql_subset/test_controls/statement_log.h"

/* All zeros is none. */
struct savepoint {
    const struct schema *schema; /* Its storage ids are those of kept copies: */
    uint64_t first_id;           /* from this one */
    uint64_t end_id;             /* to before this one. */
    struct clock_setting clock;
    struct faults faults;
};

struct controls {
    struct movable_clock *clock;
    struct ticker *ticker;
    struct catalog *catalog;
    struct faults faults;
    struct statement_log log;
    struct savepoint savepoint;
};

/* controls.c */

/* Hooks them into the ticker and the system tables. The pointers must outlive *controls_out. */
enum status controls_open(struct movable_clock *clock, struct ticker *ticker,
                          struct catalog *catalog, struct system_tables *system,
                          struct controls **controls_out, struct error *error);

/* Accepts NULL. */
void controls_close(struct controls *controls);

/* For those of the clock, the faults and the log. */
bool controls_apply(struct controls *controls, const struct control *control,
                    const char *session_keyspace, struct cql_error *error);

void controls_set_clock(struct controls *controls, struct clock_setting setting);

/* savepoint.c. Each `request` is as for catalog_change, and a failure changes nothing. */

/* Empties every table, and ends all that the controls have done, apart from the savepoint. */
enum status controls_reset(struct controls *controls, struct engine_request *request,
                           struct error *error);

/* Replaces the savepoint. It holds only the rows that are in files, so flush first. */
enum status controls_save(struct controls *controls, struct error *error);

enum status controls_roll_back(struct controls *controls, struct engine_request *request,
                               struct error *error);

void savepoint_free(struct savepoint *savepoint, struct engine *engine);

#endif
