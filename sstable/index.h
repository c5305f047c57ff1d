/*
 * A block of a file's index, or its root: an entry for each child, in order. It is immutable and
 * released as a cache entry. "Sized" is a varint length and the bytes.
 *
 *   entry   u8 (kind * 2 + is in the last entry's partition), [sized partition key], sized key,
 *           varint offset, varint length, varint length of the filter after it, sized facts
 */
#ifndef SSTABLE_INDEX_H
#define SSTABLE_INDEX_H

#include "sstable/block_reader.h"

struct extent {
    uint64_t offset;
    uint64_t length;
};

struct index_entry {
    /* Where the child starts, or its partition's head if the partition starts there too. */
    struct position first;
    struct extent extent;
    uint64_t filter_length; /* Only in the root. */
    struct bytes facts;     /* Only below it; see facts.h. */
};

struct index {
    struct cache_entry entry;
    size_t count; /* At least one. */
    const struct index_entry *entries;
};

/* All zeros is an empty builder. */
struct index_builder {
    struct buffer encoded;
    size_t count;
    struct buffer last_partition_key;
};

void index_builder_free(struct index_builder *builder);

/* When memory runs out, `encoded` has failed. */
void index_builder_add(struct index_builder *builder, const struct index_entry *entry);

/* The first position, which borrows from the builder. Its token is not set. */
struct position index_builder_first(const struct index_builder *builder);

static inline void index_builder_clear(struct index_builder *builder) {
    buffer_clear(&builder->encoded);
    builder->count = 0;
}

/* With room for the entries, which the caller fills and then parses. NULL when out of memory. */
struct index *index_allocate(size_t size_bytes, uint8_t **encoded_out);
enum status index_parse(struct index *index, struct bytes encoded, struct error *error);

/* The last child that starts at or before the position, or else the first. */
size_t index_find_child(const struct index *index, const struct position *position);

/* Accepts NULL. */
static inline void index_release(const struct index *index) {
    if (index != NULL) {
        cache_entry_release((struct cache_entry *)&index->entry);
    }
}

#endif
