#include "engine/merge_job.h"

struct stored_table *engine_find_table(const struct engine *engine, uint64_t storage_id) {
    size_t low = 0;
    size_t high = engine->table_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct stored_table *table = &engine->tables[middle];
        if (table->storage_id == storage_id) {
            return table;
        }

        if (table->storage_id < storage_id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return NULL;
}

void table_replace_sources(struct stored_table *table, struct source_set *sources) {
    source_set_release(table->sources);
    table->sources = sources;
    table->needs_planning = true;
}

uint64_t table_note_change(struct engine *engine, struct stored_table *table) {
    table->changed_generation = ++engine->generation;
    return engine->generation;
}

void table_freeze(struct engine *engine, struct stored_table *table) {
    if (table->active != NULL) {
        engine->active_bytes -= memtable_size_bytes(table->active->source.memtable);
        table->active->end_position = engine->applied_position;
        table->active = NULL;
    }
}

void engine_freeze_all(struct engine *engine) {
    for (size_t index = 0; index < engine->table_count; index++) {
        table_freeze(engine, &engine->tables[index]);
    }
}

void table_free(struct stored_table *table) {
    source_set_release(table->sources);
    buffer_free(&table->merge.file_numbers);
    buffer_free(&table->note);
}

void table_drop(struct engine *engine, struct stored_table *table) {
    struct merge_job *jobs[] = {engine->flush, engine->compaction};
    for (size_t index = 0; index < ARRAY_LENGTH(jobs); index++) {
        if (jobs[index] != NULL && jobs[index]->storage_id == table->storage_id) {
            merge_job_cancel(jobs[index]);
        }
    }

    table_freeze(engine, table);
    for (size_t index = 0; index < table->sources->list.file_count; index++) {
        checkpoint_retire_file(engine, table, &table->sources->list.files[index]);
    }
    table_free(table);
}

uint64_t table_file_bytes(const struct stored_table *table) {
    const struct source_list *sources = &table->sources->list;
    uint64_t total_bytes = 0;
    for (size_t index = 0; index < sources->file_count; index++) {
        total_bytes += (uint64_t)sources->files[index].summary.file_bytes;
    }
    return total_bytes;
}

uint64_t engine_replay_position(const struct engine *engine) {
    uint64_t position = engine->applied_position;
    for (size_t index = 0; index < engine->table_count; index++) {
        const struct source_set *sources = engine->tables[index].sources;
        if (sources->list.memtable_count > 0) {
            position = MIN(position, held_memtable_of(sources, 0)->start_position);
        }
    }
    return position;
}
