/*
 * Writes rows to a table. It gathers some thousands, and sends those of one partition together in
 * unlogged batches. Of two rows with one key, the later one wins.
 */
#ifndef TOOLS_LOAD_BATCHER_H
#define TOOLS_LOAD_BATCHER_H

#include "tools/common/table_definition.h"

struct batcher;

/* `ttl_seconds` is negative for the table's own. The caller owns *batcher_out, even on failure. */
enum status batcher_open(struct cluster *cluster, const struct table_definition *table,
                         int64_t ttl_seconds, struct batcher **batcher_out, struct error *error);

/* Accepts NULL. Drops the rows that were not sent. */
void batcher_close(struct batcher *batcher);

/* Copies a value for each of the table's columns, and gives a hash of the row's key. */
enum status batcher_add(struct batcher *batcher, const struct wire_value *values,
                        uint64_t *key_hash_out, struct error *error);

/* Sends all rows, and waits until they are stored. */
enum status batcher_finish(struct batcher *batcher, struct error *error);

#endif
