/*
 * Where the next page of a SELECT starts. The client holds it, so it names keys and never a place
 * in a file, and it is checked like any other input. Lengths and counts are varints.
 *
 *   +--------+---------------+--------+----------------+-----------+---------------------+
 *   | length | partition key | length | clustering key | rows left | rows left in that   |
 *   |        |               |        |                |           | partition           |
 *   +--------+---------------+--------+----------------+-----------+---------------------+
 *
 * The keys are those of the last row sent. With no rows left in its partition there is no
 * clustering key. Under GROUP BY they are those of the last group's last row, and groups are
 * counted.
 */
#ifndef CQL_SUBSET_SELECT_PAGING_H
#define CQL_SUBSET_SELECT_PAGING_H

#include "protocol/cql_error.h"

struct paging {
    struct bytes partition_key;
    struct bytes clustering;
    uint64_t remaining_rows;
    uint64_t remaining_partition_rows;
};

void paging_append(struct buffer *state, const struct paging *paging);

/* The result borrows `state`. */
bool paging_decode(struct bytes state, size_t clustering_count, struct paging *paging,
                   struct cql_error *error);

#endif
