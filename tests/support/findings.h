/* Runs engine_check on a simulation whose engine is closed, and keeps what it finds. */
#ifndef TESTS_SUPPORT_FINDINGS_H
#define TESTS_SUPPORT_FINDINGS_H

#include "engine/check.h"
#include "tests/support/simulation.h"

struct findings {
    struct check_listener listener;
    enum status status; /* A failure leaves its message in the simulation. */
    struct check_result result;
    size_t count;
    struct finding first;
};

struct findings findings_collect(struct simulation *simulation, bool salvages);

#endif
