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
enum status memtable_add(struct memtable *memtable, struct bytes partition_key,
                         struct bytes encoded_row, uint64_t sequence, struct error *error);

/* These three belong to the thread that adds. */
size_t memtable_size_bytes(const struct memtable *memtable);
const struct liveness *memtable_liveness(const struct memtable *memtable);

/* True once reads have met so many versions or range deletions that a flush would be cheaper. */
bool memtable_is_cluttered(const struct memtable *memtable);

#endif
