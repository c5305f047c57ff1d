#include "sstable/index.h"

enum {
    /* Once a search is down to this many entries, fetching them all beats waiting for each. */
    NEAR_ENTRY_COUNT = 12
};

void index_builder_free(struct index_builder *builder) {
    buffer_free(&builder->encoded);
    buffer_free(&builder->last_partition_key);
}

void index_builder_add(struct index_builder *builder, const struct index_entry *entry) {
    struct buffer *target = &builder->encoded;
    struct bytes partition_key = entry->first.partition.bytes;
    bool is_same = builder->count++ > 0 &&
                   bytes_equal(partition_key, buffer_bytes(&builder->last_partition_key));
    buffer_append_u8(target, (uint8_t)(entry->first.kind * 2 + is_same));
    if (!is_same) {
        buffer_append_sized(target, partition_key);
        buffer_assign(&builder->last_partition_key, partition_key);
        target->failed |= builder->last_partition_key.failed;
    }

    buffer_append_sized(target, entry->first.clustering);
    buffer_append_varint(target, entry->extent.offset);
    buffer_append_varint(target, entry->extent.length);
    buffer_append_varint(target, entry->filter_length);
    buffer_append_sized(target, entry->facts);
}

/* `entry` comes in as the one before. Returns whether the partition is a new one. */
static bool take_entry(struct byte_reader *source, struct index_entry *entry) {
    uint8_t form = byte_reader_take_u8(source);
    bool is_same = form % 2 != 0;
    if (form / 2 > ROW_REGULAR) {
        byte_reader_fail(source);
    }
    entry->first.kind = (enum row_kind)(form / 2 % 4);
    if (!is_same) {
        entry->first.partition.bytes = byte_reader_take_sized(source);
    }

    entry->first.clustering = byte_reader_take_sized(source);
    entry->extent.offset = byte_reader_take_varint(source);
    entry->extent.length = byte_reader_take_varint(source);
    entry->filter_length = byte_reader_take_varint(source);
    entry->facts = byte_reader_take_sized(source);
    return !is_same;
}

struct position index_builder_first(const struct index_builder *builder) {
    struct byte_reader source = byte_reader_of(buffer_bytes(&builder->encoded));
    struct index_entry entry = {0};
    take_entry(&source, &entry);
    return entry.first;
}

struct index *index_allocate(size_t size_bytes, uint8_t **encoded_out) {
    struct index *index = cache_entry_allocate(sizeof(*index) + size_bytes);
    if (index != NULL) {
        *encoded_out = (uint8_t *)(index + 1);
    }
    return index;
}

enum status index_parse(struct index *index, struct bytes encoded, struct error *error) {
    struct byte_reader source = byte_reader_of(encoded);
    struct index_entry entry = {0};
    for (index->count = 0; source.remaining_bytes > 0; index->count++) {
        take_entry(&source, &entry);
    }
    if (source.failed || index->count == 0 || encoded.data[0] % 2 != 0) {
        return error_set(error, STATUS_CORRUPT, "malformed index");
    }

    struct index_entry *entries =
        arena_allocate(&index->entry.arena, index->count * sizeof(*entries));
    if (entries == NULL) {
        return error_no_memory(error);
    }

    source = byte_reader_of(encoded);
    for (size_t next = 0; next < index->count; next++) {
        if (take_entry(&source, &entry)) {
            entry.first.partition = partition_key_of(entry.first.partition.bytes);
        }
        entries[next] = entry;
    }
    index->entries = entries;
    return STATUS_OK;
}

/* Narrows the entries that may be the first to start after the position, to at most that many. */
static void narrow(const struct index *index, const struct position *position, size_t most_count,
                   size_t *low, size_t *high) {
    while (*high - *low > most_count) {
        size_t middle = *low + (*high - *low) / 2;
        __builtin_prefetch(&index->entries[(*low + middle) / 2]);
        __builtin_prefetch(&index->entries[(middle + *high) / 2]);
        bool has_started = position_compare(&index->entries[middle].first, position) <= 0;
        *(has_started ? low : high) = middle + has_started;
    }
}

/* The entries from `first` up to `end`, and the keys and facts that they point to. */
static void prefetch_entries(const struct index_entry *first, const struct index_entry *end) {
    for (const struct index_entry *entry = first; entry < end; entry++) {
        __builtin_prefetch(entry->first.partition.bytes.data);
        __builtin_prefetch(entry->first.clustering.data);
        __builtin_prefetch(entry->facts.data);
    }
}

size_t index_find_child(const struct index *index, const struct position *position) {
    size_t low = 1;
    size_t high = index->count;
    narrow(index, position, NEAR_ENTRY_COUNT, &low, &high);
    prefetch_entries(index->entries + low - 1, index->entries + high);
    narrow(index, position, 0, &low, &high);
    return low - 1;
}
