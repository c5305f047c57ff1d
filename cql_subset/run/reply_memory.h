/*
 * Keeps the answers of reads within the connections' share of the budget.
 *
 * - A read holds memory before its answer grows into it. While the answers in the making and those
 *   unsent fill half of the share, it gets only a little, and so ends its page early.
 * - One read at a time is privileged to hold any amount. So what cannot be paged gets its turn.
 * - No read starts while its own client, or all of them together, have left too much unread.
 *
 * Any thread may call these.
 */
#ifndef CQL_SUBSET_RUN_REPLY_MEMORY_H
#define CQL_SUBSET_RUN_REPLY_MEMORY_H

#include "cql_subset/cql.h"

enum {
    /* What a read may hold however short memory is, and so the least of a page. */
    REPLY_SMALL_BYTES = 16 << 10
};

/* Set `budget` and leave the rest zero. */
struct reply_memory {
    struct budget *budget;
    atomic_size_t unsent_bytes;
    atomic_size_t held_bytes; /* Without those of the privileged read. */
    atomic_bool has_privileged;
};

struct reply_hold {
    size_t size_bytes;
    bool is_privileged;
};

/* Raises the hold to that size, or returns false. */
bool reply_memory_hold(struct reply_memory *memory, struct reply_hold *hold, size_t size_bytes);

/* False if another hold has the privilege. */
bool reply_memory_claim_privilege(struct reply_memory *memory, struct reply_hold *hold);

/* Gives up the memory and any privilege. */
void reply_memory_release(struct reply_memory *memory, struct reply_hold *hold);

/* The outlet may be NULL, here and below. */
void reply_memory_add_unsent(struct reply_memory *memory, struct cql_outlet *outlet,
                             ptrdiff_t size_bytes);

bool reply_memory_is_short(const struct reply_memory *memory);
bool reply_memory_is_clogged(const struct reply_memory *memory);
bool reply_memory_outlet_is_clogged(const struct cql_outlet *outlet);

#endif
