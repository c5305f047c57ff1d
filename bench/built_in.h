/* Runs one of the built-in workloads against any CQL server, on the tables of examples/schema.cql.
 */
#ifndef BENCH_BUILT_IN_H
#define BENCH_BUILT_IN_H

#include "bench/remote.h"

/* Creates what is missing in the keyspace, whose name is plain, and measures as remote_measure. */
enum status built_in_run(const struct remote_options *options, struct workload_options workload,
                         const char *keyspace, struct report *report, struct error *error);

#endif
