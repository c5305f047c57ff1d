/*
 * The prepared statements of all connections, within their share of the memory budget. It belongs
 * to the loop thread.
 *
 * An id is Cassandra's: the MD5 of the text, after the keyspace if the text depends on one. So it
 * outlasts a restart, a schema change, and a move from one server to the other.
 */
#ifndef CQL_SUBSET_RUN_PREPARED_H
#define CQL_SUBSET_RUN_PREPARED_H

#include "cql_subset/run/statement.h"

#include <sys/queue.h>

struct prepared {
    uint8_t id[STATEMENT_ID_BYTES];
    struct statement *statement;
    /* A client may still hold the result columns of an earlier schema, so always describe them. */
    bool columns_have_changed;

    /* The cache's own. */
    struct prepared *next_in_bucket;
    TAILQ_ENTRY(prepared) by_age;
    bool was_used;
    bool needs_prepare;
    uint64_t shape; /* A hash of what PREPARE last told a client. */
    size_t charged_bytes;
    struct bytes text;
    char keyspace[];
};

struct prepared_cache {
    const struct catalog *catalog;
    struct budget *budget;
    uint64_t generation;
    struct prepared **buckets;
    size_t bucket_count;
    size_t count;
    TAILQ_HEAD(, prepared) by_age;
};

/* The pointers must outlive the cache. */
void prepared_cache_start(struct prepared_cache *cache, const struct catalog *catalog,
                          struct budget *budget);
void prepared_cache_stop(struct prepared_cache *cache);

/* Each must be prepared again before it runs. */
void prepared_cache_forget(struct prepared_cache *cache);

/*
 * Each gives an entry with a statement for the current schema, or NULL with an error. It is
 * borrowed until the next call on the cache.
 */
const struct prepared *prepared_cache_add(struct prepared_cache *cache,
                                          const char *session_keyspace, struct bytes text,
                                          struct cql_error *error);

/* The error is Unprepared, also when a schema change has made what the client was told untrue. */
const struct prepared *prepared_cache_find(struct prepared_cache *cache, struct bytes id,
                                           struct cql_error *error);

#endif
