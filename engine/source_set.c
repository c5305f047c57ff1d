#include "engine/source_set.h"

#include "engine/state.h"

#include <stdlib.h>

/* Whether it was the last one. The counts are plain integers, so only one thread may get here. */
static bool drop_reference(const struct engine *engine, size_t *reference_count) {
    if (engine != NULL) {
        ASSERT_OWNED(engine->owner);
    }
    assert(*reference_count > 0);
    return --*reference_count == 0;
}

struct held_memtable *held_memtable_create(struct engine *engine, int64_t arrival_seconds) {
    struct held_memtable *held = malloc(sizeof(*held));
    struct memtable *memtable = engine == NULL
                                    ? memtable_create(NULL, 0)
                                    : memtable_create(engine->options.budget, engine->sequence);
    if (held == NULL || memtable == NULL) {
        free(held);
        memtable_destroy(memtable);
        return NULL;
    }

    *held = (struct held_memtable){
        .source = {memtable, arrival_seconds}, .reference_count = 1, .engine = engine};
    return held;
}

struct held_file *held_file_create(struct engine *engine, uint64_t number) {
    struct held_file *held = malloc(sizeof(*held));
    if (held != NULL) {
        *held = (struct held_file){.table = {.folder = &engine->folder, .number = number},
                                   .reference_count = 1,
                                   .engine = engine};
    }
    return held;
}

static void run_memtable_disposal(struct job *job) {
    memtable_destroy(CONTAINER_OF(job, struct held_memtable, disposal)->source.memtable);
}

static void finish_memtable_disposal(struct job *job) {
    struct held_memtable *held = CONTAINER_OF(job, struct held_memtable, disposal);
    struct engine *engine = held->engine;
    free(held);
    engine_end_job(engine);
}

void held_memtable_release(struct held_memtable *memtable) {
    if (memtable == NULL || !drop_reference(memtable->engine, &memtable->reference_count)) {
        return;
    }

    memtable->disposal = (struct job){run_memtable_disposal, finish_memtable_disposal, NULL};
    if (memtable->engine != NULL && memtable->engine->is_running) {
        engine_start_job(memtable->engine, JOB_LANE_CLEANUP, &memtable->disposal);
    } else {
        run_memtable_disposal(&memtable->disposal);
        free(memtable);
    }
}

static void run_file_disposal(struct job *job) {
    struct held_file *held = CONTAINER_OF(job, struct held_file, disposal);
    sstable_close(&held->table);
    if (held->is_obsolete) {
        file_discard(held->table.folder->filesystem,
                     file_family_path(&sstable_files, held->table.number).text);
    }
}

static void finish_file_disposal(struct job *job) {
    struct held_file *held = CONTAINER_OF(job, struct held_file, disposal);
    struct engine *engine = held->engine;
    free(held);
    engine->closing_file_count--;
    engine_end_job(engine);
}

void held_file_release(struct held_file *file) {
    if (file == NULL || !drop_reference(file->engine, &file->reference_count)) {
        return;
    }

    file->disposal = (struct job){run_file_disposal, finish_file_disposal, NULL};
    if (file->engine->is_running) {
        file->engine->closing_file_count++;
        engine_start_job(file->engine, JOB_LANE_CLEANUP, &file->disposal);
    } else {
        run_file_disposal(&file->disposal);
        free(file);
    }
}

struct source_set *source_set_create(struct engine *engine, const struct table_settings *settings,
                                     size_t memtable_room, size_t file_room) {
    struct bytes drops = {(const uint8_t *)settings->drops,
                          settings->drop_count * sizeof(*settings->drops)};
    struct source_set *set =
        malloc(sizeof(*set) + file_room * sizeof(struct file_source) +
               memtable_room * sizeof(void *) + drops.length + settings->hints.length);
    if (set == NULL) {
        return NULL;
    }

    struct file_source *files = (void *)(set + 1);
    struct memtable_source **memtables = (void *)(files + file_room);
    void *own_drops = memtables + memtable_room;
    uint8_t *own_hints = bytes_copy_to(own_drops, drops);
    bytes_copy_to(own_hints, settings->hints);
    *set = (struct source_set){
        {&set->settings, memtables, 0, files, 0, &set->order}, *settings, NULL, 1, engine};
    set->settings.drops = own_drops;
    set->settings.hints.data = own_hints;
    if (engine != NULL) {
        engine->held_count++;
    }
    return set;
}

void source_set_keep_returnable_cells(struct source_set *set) {
    assert(set->reference_count == 1);
    struct column_drop *own_drops = (struct column_drop *)set->settings.drops;
    for (size_t index = 0; index < set->settings.drop_count; index++) {
        own_drops[index].timestamp = own_drops[index].last_lost_timestamp;
    }
}

struct source_set *source_set_copy(const struct source_set *set,
                                   const struct table_settings *settings) {
    const struct source_list *list = &set->list;
    struct source_set *copy =
        source_set_create(set->engine, settings, list->memtable_count + 1, list->file_count + 2);
    for (size_t index = 0; copy != NULL && index < list->memtable_count; index++) {
        source_set_add_memtable(copy, held_memtable_of(set, index));
    }
    for (size_t index = 0; copy != NULL && index < list->file_count; index++) {
        source_set_add_file(copy, &list->files[index]);
    }
    return copy;
}

void source_set_add_memtable(struct source_set *set, struct held_memtable *memtable) {
    assert(set->reference_count == 1);
    memtable->reference_count++;
    set->list.memtables[set->list.memtable_count++] = &memtable->source;
}

void source_set_add_file(struct source_set *set, const struct file_source *file) {
    assert(set->reference_count == 1 && set->order == NULL);
    held_file_of(file)->reference_count++;
    set->list.files[set->list.file_count++] = *file;
}

bool source_set_adopt_file(struct source_set *set, const struct sstable_summary *summary) {
    struct held_file *held = held_file_create(set->engine, (uint64_t)summary->number);
    if (held != NULL) {
        source_set_add_file(set, &(struct file_source){.table = &held->table, .summary = *summary});
        held_file_release(held);
    }
    return held != NULL;
}

void source_set_remove_oldest_memtable(struct source_set *set) {
    held_memtable_release(held_memtable_of(set, 0));
    set->list.memtables++;
    set->list.memtable_count--;
}

void source_set_remove_file(struct source_set *set, size_t index) {
    assert(set->reference_count == 1 && index < set->list.file_count);
    held_file_release(held_file_of(&set->list.files[index]));
    set->list.files[index] = set->list.files[--set->list.file_count];
}

void source_set_release(struct source_set *set) {
    if (set == NULL || !drop_reference(set->engine, &set->reference_count)) {
        return;
    }

    for (size_t index = 0; index < set->list.memtable_count; index++) {
        held_memtable_release(held_memtable_of(set, index));
    }
    for (size_t index = 0; index < set->list.file_count; index++) {
        held_file_release(held_file_of(&set->list.files[index]));
    }
    if (set->engine != NULL) {
        set->engine->held_count--;
    }
    file_order_destroy(set->order);
    free(set);
}
