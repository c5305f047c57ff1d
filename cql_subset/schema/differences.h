/* What drivers must be told when one schema replaces another in a single step. */
#ifndef CQL_SUBSET_SCHEMA_DIFFERENCES_H
#define CQL_SUBSET_SCHEMA_DIFFERENCES_H

#include "protocol/result.h"
#include "types/schema.h"

struct change_listener {
    void (*on_change)(void *context, const struct schema_change *change);
    void *context;
};

/*
 * Reports what the statements would that lead from one to the other, in an order in which they
 * could run. Without the memory to compare something, it reports that as updated.
 */
void differences_report(const struct schema *before, const struct schema *after,
                        struct change_listener listener);

/* Unlike type_equal, it also compares names, and what is frozen. */
bool differences_are_types_alike(const struct type *left, const struct type *right);

#endif
