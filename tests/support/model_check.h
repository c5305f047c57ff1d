/* Reads a snapshot of the engine in random ways, and compares it with the model. */
#ifndef TESTS_SUPPORT_MODEL_CHECK_H
#define TESTS_SUPPORT_MODEL_CHECK_H

#include "tests/support/model.h"
#include "tests/support/simulation.h"

struct partition_key model_partition_key(int partition);

/* Each aborts on a difference, and names the seed. A read may fail only by a cued fault. */
void model_check_partition(struct simulation *simulation, struct snapshot snapshot,
                           const struct buffer *changes, struct model_query query);
void model_check_scan(struct simulation *simulation, struct snapshot snapshot,
                      const struct buffer *changes, struct model_query query);

#endif
