/*
 * One version of a table's sources. It never changes once shared: a change makes a new set, and the
 * old one keeps its memtables and files alive for whoever still reads them. Reference counts belong
 * to the loop thread. Private to this folder.
 */
#ifndef ENGINE_SOURCE_SET_H
#define ENGINE_SOURCE_SET_H

#include "base/jobs.h"
#include "compaction/file_order.h"

struct engine;

struct held_memtable {
    struct memtable_source source;
    size_t reference_count;
    struct engine *engine; /* NULL for a scratch table. */
    uint64_t start_position;
    uint64_t end_position; /* 0 while it takes writes. */
    uint64_t first_sequence;
    uint64_t last_sequence;
    int64_t last_arrival_seconds;
    struct job disposal;
};

struct held_file {
    struct sstable table;
    size_t reference_count;
    struct engine *engine;
    bool is_obsolete; /* No manifest that a crash could leave lists it: unlink it at the end. */
    uint64_t retired_generation;
    uint64_t retired_storage_id;
    struct held_file *next_retired;
    struct job disposal;
};

struct source_set {
    struct source_list list;
    struct table_settings settings;
    _Atomic(struct file_order *) order;
    size_t reference_count;
    struct engine *engine;
};

static inline struct held_memtable *held_memtable_of(const struct source_set *set, size_t index) {
    return CONTAINER_OF(set->list.memtables[index], struct held_memtable, source);
}

static inline struct held_file *held_file_of(const struct file_source *file) {
    return CONTAINER_OF(file->table, struct held_file, table);
}

/* Each starts with one reference, the caller's, or is NULL when out of memory. */
struct held_memtable *held_memtable_create(struct engine *engine, int64_t arrival_seconds);
struct held_file *held_file_create(struct engine *engine, uint64_t number);

/* These accept NULL. What is slow to end does so in the background. */
void held_memtable_release(struct held_memtable *memtable);
void held_file_release(struct held_file *file);

/* An empty set with one reference and room for that many sources, or NULL. Copies the settings. */
struct source_set *source_set_create(struct engine *engine, const struct table_settings *settings,
                                     size_t memtable_room, size_t file_room);

/* A set with the same sources and room for one more memtable and two more files, or NULL. */
struct source_set *source_set_copy(const struct source_set *set,
                                   const struct table_settings *settings);

/* For the inputs of a merge: hides only those cells of dropped columns that cannot come back. */
void source_set_keep_returnable_cells(struct source_set *set);

/* For a set that is not shared yet. The set takes and gives up references of its own. */
void source_set_add_memtable(struct source_set *set, struct held_memtable *memtable);
void source_set_add_file(struct source_set *set, const struct file_source *file);
void source_set_remove_oldest_memtable(struct source_set *set);
void source_set_remove_file(struct source_set *set, size_t index);

/* Adds a file that lies on disk and is in no other set. False when out of memory. */
bool source_set_adopt_file(struct source_set *set, const struct sstable_summary *summary);

/* Accepts NULL. */
void source_set_release(struct source_set *set);

#endif
