#include "cql_subset/test_controls/controls.h"

#include <assert.h>
#include <stdlib.h>

enum status controls_open(struct movable_clock *clock, struct ticker *ticker,
                          struct catalog *catalog, struct system_tables *system,
                          struct controls **controls_out, struct error *error) {
    struct controls *controls = calloc(1, sizeof(*controls));
    if (controls == NULL) {
        return error_no_memory(error);
    }

    controls->clock = clock;
    controls->ticker = ticker;
    controls->catalog = catalog;
    statement_log_start(&controls->log);
    system->fill_statements = statement_log_fill;
    system->statement_log = &controls->log;
    ticker->timestamp_clock = clock->real;
    *controls_out = controls;
    return STATUS_OK;
}

void controls_close(struct controls *controls) {
    if (controls != NULL) {
        savepoint_free(&controls->savepoint, controls->catalog->engine);
        faults_clear(&controls->faults);
        statement_log_clear(&controls->log);
        free(controls);
    }
}

void controls_set_clock(struct controls *controls, struct clock_setting setting) {
    struct clock *face = &controls->clock->face;
    int64_t before_microseconds = face->wall_microseconds(face);
    movable_clock_set(controls->clock, setting);
    if (face->wall_microseconds(face) < before_microseconds) {
        ticker_follow_clock(controls->ticker);
    }
}

static bool move_clock(struct controls *controls, const struct control *control,
                       struct cql_error *error) {
    struct clock *real = controls->clock->real;
    int64_t real_microseconds = real->wall_microseconds(real);
    struct clock_setting setting = movable_clock_setting(controls->clock);
    int64_t shown_microseconds = setting.microseconds + (setting.is_frozen ? 0 : real_microseconds);

    if (control->kind == CONTROL_ADVANCE_CLOCK) {
        shown_microseconds += control->microseconds;
    } else if (control->kind == CONTROL_SET_CLOCK) {
        shown_microseconds = control->microseconds;
    } else {
        setting.is_frozen = control->kind == CONTROL_FREEZE_CLOCK;
    }
    if (shown_microseconds - real_microseconds > CONTROL_MAX_LEAD_MICROSECONDS) {
        return cql_invalid(error,
                           "The clock may be at most %dd ahead: STATIONDB RESET puts it back",
                           CONTROL_MAX_LEAD_DAYS);
    }

    setting.microseconds = shown_microseconds - (setting.is_frozen ? 0 : real_microseconds);
    controls_set_clock(controls, setting);
    return true;
}

bool controls_apply(struct controls *controls, const struct control *control,
                    const char *session_keyspace, struct cql_error *error) {
    struct clock *real = controls->clock->real;
    switch (control->kind) {
    case CONTROL_ADVANCE_CLOCK:
    case CONTROL_SET_CLOCK:
    case CONTROL_FREEZE_CLOCK:
    case CONTROL_RESUME_CLOCK:
        return move_clock(controls, control, error);
    case CONTROL_FAIL:
    case CONTROL_DELAY:
        return faults_add(&controls->faults, control, session_keyspace, controls->catalog, error);
    case CONTROL_DOWN:
        controls->faults.down_until_microseconds =
            real->steady_microseconds(real) + control->microseconds;
        return true;
    case CONTROL_CLEAR_FAULTS:
        faults_clear(&controls->faults);
        return true;
    default:
        assert(control->kind == CONTROL_CLEAR_STATEMENTS);
        statement_log_clear(&controls->log);
        return true;
    }
}
