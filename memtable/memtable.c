#include "memtable/layout.h"
#include "memtable/sorted_view.h"

#include <assert.h>
#include <stdlib.h>

enum {
    FIRST_SLOT_BITS = 4,
    LARGEST_CHUNK_BYTES = 16 * 1024,
    /* A flush holds two copies of a row. It never waits for memory, so a large one counts now. */
    LARGE_ROW_BYTES = 512 * 1024,
    FLUSH_COPY_COUNT = 2,
};

static size_t slot_count(const struct memtable *memtable) {
    return (size_t)1 << memtable->slot_bits;
}

static void update_charge(struct memtable *memtable) {
    size_t size_bytes = memtable_size_bytes(memtable);
    if (size_bytes != memtable->charged_bytes && memtable->budget != NULL) {
        budget_take(memtable->budget, BUDGET_MEMTABLES, size_bytes - memtable->charged_bytes);
        memtable->charged_bytes = size_bytes;
    }
}

struct memtable *memtable_create(struct budget *budget, uint64_t first_sequence) {
    struct memtable *memtable = calloc(1, sizeof(*memtable));
    struct slot *slots = calloc((size_t)1 << FIRST_SLOT_BITS, sizeof(*slots));
    if (memtable == NULL || slots == NULL) {
        free(memtable);
        free(slots);
        return NULL;
    }

    memtable->budget = budget;
    memtable->first_sequence = first_sequence;
    memtable->liveness = LIVENESS_EMPTY;
    memtable->highest_timestamp = TIMESTAMP_NONE;
    memtable->slots = slots;
    memtable->slot_bits = FIRST_SLOT_BITS;
    pthread_mutex_init(&memtable->lock, NULL);
    return memtable;
}

void memtable_destroy(struct memtable *memtable) {
    if (memtable == NULL) {
        return;
    }

    sorted_view_release_all(memtable);
    (memtable->budget != NULL ? arena_recycle : arena_free)(&memtable->arena);
    free(memtable->slots);
    if (memtable->budget != NULL) {
        budget_return(memtable->budget, BUDGET_MEMTABLES, memtable->charged_bytes);
    }
    pthread_mutex_destroy(&memtable->lock);
    free(memtable);
}

/* Mixed, because a copy by token range writes partitions whose tokens are neighbours. */
static size_t home_slot(int64_t token, unsigned slot_bits) {
    return (uint64_t)token * UINT64_C(0x9E3779B97F4A7C15) >> (64 - slot_bits);
}

/* Returns the partition or NULL, and the slot where it is or would go. */
static struct partition *probe(const struct memtable *memtable, struct partition_key key,
                               struct slot **slot_out) {
    size_t mask = slot_count(memtable) - 1;
    for (size_t index = home_slot(key.token, memtable->slot_bits);; index = (index + 1) & mask) {
        struct slot *slot = &memtable->slots[index];
        struct partition *partition = atomic_load_explicit(&slot->partition, memory_order_acquire);
        if (partition == NULL || (slot->token == key.token &&
                                  bytes_equal(partition_key_in(partition).bytes, key.bytes))) {
            *slot_out = slot;
            return partition;
        }
    }
}

struct partition *memtable_find_partition(struct memtable *memtable, struct partition_key key) {
    struct slot *slot;
    pthread_mutex_lock(&memtable->lock);
    struct partition *partition = probe(memtable, key, &slot);
    pthread_mutex_unlock(&memtable->lock);
    return partition;
}

static bool grow_slots(struct memtable *memtable) {
    unsigned slot_bits = memtable->slot_bits + 1;
    size_t mask = ((size_t)1 << slot_bits) - 1;
    struct slot *slots = malloc((mask + 1) * sizeof(*slots));
    if (slots == NULL) {
        return false;
    }

    /* A page from calloc would fault twice: when a slot is looked at, and when it is filled. */
    explicit_bzero(slots, (mask + 1) * sizeof(*slots));

    struct slot *old_slots = memtable->slots;
    for (size_t old = 0; old < slot_count(memtable); old++) {
        if (old_slots[old].partition != NULL) {
            size_t index = home_slot(old_slots[old].token, slot_bits);
            while (slots[index].partition != NULL) {
                index = (index + 1) & mask;
            }
            slots[index] = old_slots[old];
        }
    }

    pthread_mutex_lock(&memtable->lock);
    memtable->slots = slots;
    memtable->slot_bits = slot_bits;
    pthread_mutex_unlock(&memtable->lock);
    free(old_slots);
    return true;
}

/* The first chunk fits the first entry exactly, since many partitions never get a second. */
static struct partition *find_or_add_partition(struct memtable *memtable, struct partition_key key,
                                               size_t entry_bytes) {
    struct slot *slot;
    struct partition *partition = probe(memtable, key, &slot);
    if (partition != NULL) {
        return partition;
    }

    if (memtable->partition_count >= slot_count(memtable) / 4 * 3) {
        return grow_slots(memtable) ? find_or_add_partition(memtable, key, entry_bytes) : NULL;
    }

    size_t key_room = roundup(key.bytes.length, ARENA_ALIGNMENT_BYTES);
    uint8_t *memory = arena_allocate(&memtable->arena, key_room + sizeof(*partition) + entry_bytes);
    if (memory == NULL) {
        return NULL;
    }

    partition = (void *)bytes_copy_to(memory + key_room - key.bytes.length, key.bytes);
    *partition = (struct partition){
        .older = atomic_load_explicit(&memtable->newest_partition, memory_order_relaxed),
        .last_chunk = &partition->first_chunk,
        .token = key.token,
        .key_length = (uint32_t)key.bytes.length,
        .first_chunk.capacity_bytes = (uint32_t)entry_bytes};
    slot->token = key.token;
    atomic_store_explicit(&slot->partition, partition, memory_order_release);
    atomic_store_explicit(&memtable->newest_partition, partition, memory_order_release);
    memtable->partition_count++;
    return partition;
}

/* Chunks grow with their partition, which keeps the unused end of the last one in proportion. */
static struct chunk *add_chunk(struct memtable *memtable, struct partition *partition,
                               size_t entry_bytes) {
    size_t wanted_bytes = MIN(partition->size_bytes / 4, LARGEST_CHUNK_BYTES);
    size_t capacity_bytes = MAX(wanted_bytes / entry_bytes, 1) * entry_bytes;
    struct chunk *chunk = arena_allocate(&memtable->arena, sizeof(*chunk) + capacity_bytes);
    if (chunk != NULL) {
        *chunk = (struct chunk){.capacity_bytes = (uint32_t)capacity_bytes};
        atomic_store_explicit(&partition->last_chunk->next, chunk, memory_order_release);
        partition->last_chunk = chunk;
    }
    return chunk;
}

static bool add_entry(struct memtable *memtable, struct partition_key key, struct bytes row,
                      uint32_t sequence) {
    size_t entry_bytes = sizeof(struct entry) + row.length;
    struct partition *partition = find_or_add_partition(memtable, key, entry_bytes);
    if (partition == NULL) {
        return false;
    }

    struct chunk *chunk = partition->last_chunk;
    size_t used_bytes = atomic_load_explicit(&chunk->used_bytes, memory_order_relaxed);
    if (chunk->capacity_bytes - used_bytes < entry_bytes) {
        chunk = add_chunk(memtable, partition, entry_bytes);
        used_bytes = 0;
        if (chunk == NULL) {
            return false;
        }
    }

    struct entry *entry = (struct entry *)((uint8_t *)(chunk + 1) + used_bytes);
    store_u32(entry->row_length, (uint32_t)row.length);
    store_u32(entry->sequence, sequence);
    bytes_copy_to(entry->row, row);
    atomic_store_explicit(&chunk->used_bytes, (uint32_t)(used_bytes + entry_bytes),
                          memory_order_release);
    partition->size_bytes =
        (uint32_t)MIN(partition->size_bytes + entry_bytes, (size_t)4 * LARGEST_CHUNK_BYTES);
    return true;
}

static enum status add_range_deletion(struct memtable *memtable, struct partition_key key,
                                      struct bytes encoded_row, uint32_t sequence,
                                      struct error *error) {
    struct partition *partition = find_or_add_partition(memtable, key, 0);
    struct range_deletion *deletion = arena_allocate(&memtable->arena, sizeof(*deletion));
    encoded_row.data = arena_copy(&memtable->arena, encoded_row);
    if (partition == NULL || deletion == NULL || encoded_row.data == NULL) {
        return error_no_memory(error);
    }

    const uint8_t *start = encoded_row.data;
    struct cell_stream cells = cell_stream_of(start);
    struct cell cell = cell_stream_take(&cells);
    struct slice slice = {row_load_prefix(&start).clustering, cell.value};
    *deletion = (struct range_deletion){partition->range_deletions, sequence, cell.stamp, slice};
    partition->range_deletions = deletion;
    return STATUS_OK;
}

void memtable_prefetch(const struct memtable *memtable, int64_t token, enum memtable_hop hop) {
    size_t index = home_slot(token, memtable->slot_bits);
    if (hop == MEMTABLE_HOP_SLOT) {
        __builtin_prefetch(&memtable->slots[index]);
        return;
    }

    const struct partition *partition;
    while ((partition = memtable->slots[index].partition) != NULL &&
           memtable->slots[index].token != token) {
        index = (index + 1) & (slot_count(memtable) - 1);
    }
    if (partition != NULL && hop == MEMTABLE_HOP_PARTITION) {
        __builtin_prefetch((const uint8_t *)partition - sizeof(uint64_t));
        __builtin_prefetch(&partition->size_bytes);
    } else if (partition != NULL) {
        __builtin_prefetch(partition->last_chunk);
    }
}

enum status memtable_add(struct memtable *memtable, struct partition_key key,
                         struct bytes encoded_row, uint64_t sequence, struct error *error) {
    assert(sequence - memtable->first_sequence <= UINT32_MAX);
    uint32_t own_sequence = (uint32_t)(sequence - memtable->first_sequence);

    const uint8_t *next = encoded_row.data;
    struct row_prefix prefix = row_load_prefix(&next);
    memtable->row_bytes += encoded_row.length;
    memtable->largest_row_bytes = MAX(memtable->largest_row_bytes, encoded_row.length);
    for (size_t index = 0; index < prefix.stamp_count; index++) {
        struct stamp stamp = row_load_stamp(&next);
        liveness_add(&memtable->liveness, &stamp);
    }
    atomic_store_explicit(&memtable->highest_timestamp, memtable->liveness.highest_timestamp,
                          memory_order_relaxed);

    enum status status = STATUS_OK;
    if (prefix.kind == ROW_RANGE_DELETION) {
        status = add_range_deletion(memtable, key, encoded_row, own_sequence, error);
    } else if (!add_entry(memtable, key, encoded_row, own_sequence)) {
        status = error_no_memory(error);
    }
    update_charge(memtable);
    return status;
}

size_t memtable_size_bytes(const struct memtable *memtable) {
    size_t row_bytes = memtable->largest_row_bytes;
    return sizeof(*memtable) + memtable->arena.total_bytes +
           (row_bytes > LARGE_ROW_BYTES ? FLUSH_COPY_COUNT * row_bytes : 0) +
           slot_count(memtable) * sizeof(struct slot);
}

size_t memtable_partition_count(const struct memtable *memtable) {
    return memtable->partition_count;
}

size_t memtable_row_bytes(const struct memtable *memtable) {
    return memtable->row_bytes;
}

size_t memtable_largest_row_bytes(const struct memtable *memtable) {
    return memtable->largest_row_bytes;
}

const struct liveness *memtable_liveness(const struct memtable *memtable) {
    return &memtable->liveness;
}

int64_t memtable_highest_timestamp(const struct memtable *memtable) {
    return atomic_load_explicit(&memtable->highest_timestamp, memory_order_relaxed);
}

bool memtable_is_cluttered(const struct memtable *memtable) {
    return atomic_load_explicit(&memtable->is_cluttered, memory_order_relaxed);
}
