/* A counter is stored as its total. A batch adds up all its steps, and writes each total once. */
#ifndef CQL_SUBSET_WRITE_COUNTER_H
#define CQL_SUBSET_WRITE_COUNTER_H

#include "cql_subset/write/writer.h"

bool counter_add(struct row_builder *builder, const struct column *column, int64_t increment);

/* Call it after the last statement. */
bool counter_write_totals(struct execution *execution, struct writer *writer);

#endif
