/*
 * Which consistency levels a request may use. The one node stands for every replica that its
 * keyspace asks for, so only a level that wants more than those is unavailable.
 */
#ifndef CQL_SUBSET_SCHEMA_REPLICAS_H
#define CQL_SUBSET_SCHEMA_REPLICAS_H

#include "protocol/cql_error.h"

static inline bool replicas_check_available(enum consistency consistency,
                                            uint32_t replication_factor, struct cql_error *error) {
    uint32_t required = consistency <= CONSISTENCY_THREE ? (uint32_t)consistency : 1;
    if (required > replication_factor) {
        cql_error_unavailable(error, consistency, (int32_t)required, (int32_t)replication_factor);
        return false;
    }
    return true;
}

#endif
