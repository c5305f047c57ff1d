#include "engine/snapshot.h"

#include "engine/state.h"

struct snapshot engine_snapshot(struct engine *engine, uint64_t storage_id) {
    ASSERT_OWNED(engine->owner);
    const struct stored_table *table = engine_find_table(engine, storage_id);
    if (table == NULL) {
        return (struct snapshot){0};
    }

    table->sources->reference_count++;
    return (struct snapshot){table->sources, engine->sequence};
}

struct snapshot snapshot_retain(struct snapshot snapshot) {
    if (snapshot.sources != NULL) {
        snapshot.sources->reference_count++;
    }
    return snapshot;
}

void snapshot_release(struct snapshot *snapshot) {
    source_set_release(snapshot->sources);
    snapshot->sources = NULL;
}

static struct source_set *create_scratch_sources(void) {
    struct source_set *sources = source_set_create(NULL, &(struct table_settings){0}, 1, 0);
    struct held_memtable *memtable = held_memtable_create(NULL, 0);
    if (sources != NULL && memtable != NULL) {
        source_set_add_memtable(sources, memtable);
    } else {
        source_set_release(sources);
        sources = NULL;
    }
    held_memtable_release(memtable);
    return sources;
}

enum status snapshot_add_scratch_row(struct snapshot *snapshot, struct bytes partition_key,
                                     const struct row *row, struct error *error) {
    if (snapshot->sources == NULL) {
        snapshot->sources = create_scratch_sources();
    }

    struct buffer encoded = {0};
    mutation_append(&encoded, 0, partition_key, row);
    enum status status;
    if (snapshot->sources == NULL || encoded.failed) {
        status = error_no_memory(error);
    } else {
        struct byte_reader reader = byte_reader_of(buffer_bytes(&encoded));
        status =
            memtable_add(snapshot->sources->list.memtables[0]->memtable,
                         partition_key_of(partition_key), mutation_take(&reader).row, 0, error);
    }
    buffer_free(&encoded);
    return status;
}
