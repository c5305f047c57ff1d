/*
 * A Bloom filter over tokens, which are hashes already. All the bits of one token lie in one line
 * of 64 bytes, so a look-up is one cache miss. About 1% of absent tokens pass.
 */
#ifndef SSTABLE_FILTER_H
#define SSTABLE_FILTER_H

#include "base/buffer.h"

/* Replaces the contents of `filter`. */
void filter_build(const int64_t *tokens, size_t count, struct buffer *filter);

bool filter_may_hold(struct bytes filter, int64_t token);

#endif
