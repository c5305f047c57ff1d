/* The rules of state.h and source_set.h, as assertions. */
#include "engine/state.h"

#include <assert.h>

/* Returns the size of the active one. */
static size_t verify_memtables(const struct engine *engine, const struct stored_table *table) {
    size_t count = table->sources->list.memtable_count;
    uint64_t earlier_position = 0;
    for (size_t index = 0; index < count; index++) {
        const struct held_memtable *memtable = held_memtable_of(table->sources, index);
        assert(memtable->reference_count > 0);
        assert(memtable->start_position >= earlier_position);
        assert(memtable->start_position >= engine->durable_replay_position);
        assert(memtable->start_position <= engine->applied_position);
        assert(memtable->first_sequence <= memtable->last_sequence);
        if (memtable == table->active) {
            assert(index == count - 1 && memtable->end_position == 0);
            return memtable_size_bytes(memtable->source.memtable);
        }

        assert(memtable->end_position >= memtable->start_position);
        assert(memtable->end_position <= engine->applied_position);
        earlier_position = memtable->end_position;
    }
    assert(table->active == NULL);
    return 0;
}

static bool share_tokens(const struct sstable_summary *left, const struct sstable_summary *right) {
    return left->first_token <= right->last_token && right->first_token <= left->last_token;
}

static void verify_files(const struct engine *engine, const struct stored_table *table) {
    const struct source_list *sources = &table->sources->list;
    for (size_t index = 0; index < sources->file_count; index++) {
        const struct sstable_summary *summary = &sources->files[index].summary;
        const struct held_file *held = held_file_of(&sources->files[index]);
        assert(held->reference_count > 0);
        assert(!table_is_stored(table) || (!held->is_obsolete && held->retired_generation == 0));
        assert(held->table.number == (uint64_t)summary->number);
        assert(held->table.number < engine->next_file_number);
        assert(summary_is_sound(summary) && summary->first_token <= summary->last_token);

        for (size_t earlier = 0; earlier < index; earlier++) {
            const struct sstable_summary *other = &sources->files[earlier].summary;
            assert(other->number != summary->number);
            assert(other->run_number != summary->run_number || !share_tokens(other, summary));
        }
    }
}

static void verify_tables(const struct engine *engine) {
    size_t active_bytes = 0;
    for (size_t index = 0; index < engine->table_count; index++) {
        const struct stored_table *table = &engine->tables[index];
        assert(index == 0 || table[-1].storage_id < table->storage_id);
        assert(table->storage_id < engine->next_storage_id);
        assert(table->storage_id == table->sources->settings.storage_id);
        assert(table->sources->reference_count > 0);
        assert(table->standing != TABLE_DROPPED || table->note.length > 0);
        active_bytes += verify_memtables(engine, table);
        verify_files(engine, table);
    }
    assert(active_bytes == engine->active_bytes);
}

static void verify_checkpoints(const struct engine *engine) {
    assert(engine->durable_generation <= engine->generation);
    assert(engine->schema_generation <= engine->generation);
    assert(engine->durable_replay_position <= engine_replay_position(engine));

    for (const struct held_file *file = engine->retired_files; file != NULL;
         file = file->next_retired) {
        assert(file->reference_count > 0 && !file->is_obsolete);
        assert(file->retired_generation > engine->durable_generation);
        assert(file->retired_generation <= engine->generation);
    }
}

static void verify_work(const struct engine *engine) {
    const struct commit_state *commit = &engine->commit;
    assert(commit->write_start <= commit->filling.length);
    assert(commit->has_writes || commit->write_start == 0);

    size_t known_count = (size_t)(engine->flush != NULL) + (engine->compaction != NULL) +
                         engine->checkpoint.is_running + engine->reserve.is_running +
                         engine->is_waking + engine->is_trimming + engine->closing_file_count;
    assert(known_count <= engine->job_count);
}

void engine_verify(const struct engine *engine) {
    ASSERT_OWNED(engine->owner);
    verify_tables(engine);
    verify_checkpoints(engine);
    verify_work(engine);
}
