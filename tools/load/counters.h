/* Counters cannot be assigned, so each is read and then raised by what it lacks. */
#ifndef TOOLS_LOAD_COUNTERS_H
#define TOOLS_LOAD_COUNTERS_H

#include "tools/common/table_definition.h"

/* Takes a value for each of the table's columns, and waits until the row has them. */
enum status counters_set(struct cluster *cluster, const struct table_definition *table,
                         const struct wire_value *values, struct error *error);

#endif
