/* INSERT, UPDATE and DELETE: compiled to a plan, then run into a writer. */
#ifndef CQL_SUBSET_WRITE_WRITE_H
#define CQL_SUBSET_WRITE_WRITE_H

#include "cql_subset/write/change.h"

struct change_list {
    struct change *items; /* By column id, which is the order of a row's cells. */
    size_t count;
    bool are_plain;
};

/* It is immutable and lives in its statement's arena. */
struct write_plan {
    enum write_kind kind;
    struct restrictions where;
    struct change_list regulars;
    struct change_list statics;
    const struct term *ttl;
    const struct term *timestamp;
    uint32_t replication_factor;
    bool knows_datacenters;

    enum guard guard;
    struct predicate *conditions;
    size_t condition_count;

    bool reads_first; /* For a condition, a counter or a list. */
    bool reads_list;
    bool only_statics; /* It names no row. */
};

bool write_compile(struct compiler *compiler, struct write_syntax *syntax, struct write_plan *plan);

size_t write_count_conditions(const struct write_plan *plan, enum column_kind kind);

/* The term of USING TIMESTAMP, or NULL if there is none. */
bool write_compile_timestamp(struct compiler *compiler, struct using_syntax using,
                             const struct term **term_out);

/* Leaves *timestamp alone if the term is NULL or unset. */
bool write_evaluate_timestamp(struct execution *execution, const struct term *term,
                              int64_t *timestamp);

/* Whether it deletes a range of rows or a partition. */
bool write_deletes_span(const struct write_plan *plan);

/* Ignores the guard. `timestamp` serves unless the statement has its own. */
bool write_run(struct execution *execution, const struct write_plan *plan, int64_t timestamp,
               struct writer *writer);

#endif
