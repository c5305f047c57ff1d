/*
 * Recent writes of one table. The loop thread adds rows, without a lock, while any number of
 * threads read. A write only hashes to its partition and appends there; sorting is left to reads.
 *
 * Each row carries a sequence number, and a read sees only those up to its own.
 */
#ifndef MEMTABLE_MEMTABLE_H
#define MEMTABLE_MEMTABLE_H

#include "base/budget.h"
#include "row/key.h"
#include "row/liveness.h"
#include "row/row_codec.h"

struct memtable;

/* How far past its first sequence number a memtable can take rows. */
#define MEMTABLE_MAX_SEQUENCES INT32_MAX

/* NULL when out of memory. Its memory counts against `budget`, if that is not NULL. */
struct memtable *memtable_create(struct budget *budget, uint64_t first_sequence);

/* Accepts NULL. All cursors must be closed. */
void memtable_destroy(struct memtable *memtable);

/* Copies a row in the encoding of row_codec.h, which must be sound. Sequences never fall. */
enum status memtable_add(struct memtable *memtable, struct partition_key key,
                         struct bytes encoded_row, uint64_t sequence, struct error *error);

/* The places that adding a row touches. Each is found through the one before it. */
enum memtable_hop {
    MEMTABLE_HOP_SLOT,
    MEMTABLE_HOP_PARTITION,
    MEMTABLE_HOP_CHUNK,
    MEMTABLE_HOP_COUNT,
};

/*
 * Starts loading one place for a row that will be added soon. Taking many rows through each hop
 * in turn lets their cache misses overlap.
 */
void memtable_prefetch(const struct memtable *memtable, int64_t token, enum memtable_hop hop);

/* Like the two above, these belong to the thread that adds. */
size_t memtable_size_bytes(const struct memtable *memtable);
size_t memtable_partition_count(const struct memtable *memtable);
size_t memtable_row_bytes(const struct memtable *memtable);
size_t memtable_largest_row_bytes(const struct memtable *memtable);
const struct liveness *memtable_liveness(const struct memtable *memtable);

/* For any thread: no row that its read may see has a higher one. */
int64_t memtable_highest_timestamp(const struct memtable *memtable);

/* True once reads have met so many versions or range deletions that a flush would be cheaper. */
bool memtable_is_cluttered(const struct memtable *memtable);

#endif
