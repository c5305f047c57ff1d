#include "tools/backup/prune.h"

/* How many of the oldest are due. The top's stays, or the top would pass for an unrecorded one. */
static size_t count_aged(const struct shelf *shelf) {
    const struct backup_folder *folder = &shelf->folder;
    int64_t now_microseconds = clock_system()->wall_microseconds(clock_system());
    size_t count = 0;
    for (size_t index = 1; index < backup_folder_count(folder); index++) {
        const struct generation *next = backup_folder_at(folder, index);
        if (backup_folder_at(folder, index - 1)->number == folder->top_number) {
            break;
        }
        if (next->state != GENERATION_RECORDED) {
            continue;
        }

        __int128 age_microseconds = (__int128)now_microseconds - next->stored_microseconds;
        if (age_microseconds < (__int128)shelf->keep_seconds * MICROSECONDS_PER_SECOND) {
            break;
        }
        count = index;
    }
    return count;
}

static enum status remove_records(struct shelf *shelf, struct error *error) {
    struct backup_folder *folder = &shelf->folder;
    struct filesystem *filesystem = folder->tree.filesystem;
    size_t count = count_aged(shelf);
    enum status status = STATUS_OK;
    for (size_t index = 0; status == STATUS_OK && index < count; index++) {
        uint64_t number = backup_folder_at(folder, index)->number;
        status =
            tree_remove(&folder->tree, file_family_path(&generation_records, number).text, error);
    }
    if (status != STATUS_OK || count == 0) {
        return status;
    }

    status = filesystem->sync_folder(filesystem, generation_records.folder, error);
    return status == STATUS_OK ? backup_folder_load(folder, error) : status;
}

/* The oldest generation on that log, or NULL. */
static const struct generation *find_on_log(const struct backup_folder *folder, uint64_t number) {
    for (size_t index = 0; index < backup_folder_count(folder); index++) {
        if (backup_folder_at(folder, index)->log_number == number) {
            return backup_folder_at(folder, index);
        }
    }
    return NULL;
}

static enum status prune_log(const struct backup_folder *folder, uint64_t number,
                             struct error *error) {
    const struct generation *oldest = find_on_log(folder, number);
    return oldest == NULL
               ? tree_remove(&folder->tree, archive_folder(number).text, error)
               : archive_trim(backup_folder_log(folder, oldest), oldest->facts.start, error);
}

static enum status prune_links(const struct backup_folder *folder, uint64_t number,
                               struct error *error) {
    return backup_folder_find(folder, number) == NULL
               ? tree_remove(&folder->tree, generation_folder(number).text, error)
               : STATUS_OK;
}

/* Calls `prune` for each numbered folder in `parent` that is older than the one to come. */
static enum status prune_folders(const struct backup_folder *folder, const char *parent,
                                 enum status (*prune)(const struct backup_folder *, uint64_t,
                                                      struct error *),
                                 struct error *error) {
    struct buffer numbers = {0};
    enum status status = file_family_list(&(struct file_family){parent, ""},
                                          folder->tree.filesystem, &numbers, error);
    status = status == STATUS_NOT_FOUND ? STATUS_OK : status;
    for (size_t index = 0; status == STATUS_OK && index < BUFFER_COUNT(&numbers, uint64_t);
         index++) {
        uint64_t number = BUFFER_ITEMS(&numbers, uint64_t)[index];
        if (number <= backup_folder_newest(folder)->number) {
            status = prune(folder, number, error);
        }
    }
    buffer_free(&numbers);
    return status;
}

static void strike_needed(const struct backup_folder *folder, const struct generation *generation,
                          json_t *unneeded) {
    for (size_t index = 0; index < generation_file_count(generation); index++) {
        struct file_path path;
        backup_folder_find_pooled(folder, generation, generation_file(generation, index), &path);
        json_object_del(unneeded, path.text);
    }
}

static enum status prune_pool(struct backup_folder *folder, const struct generation *coming,
                              uint64_t *removed_count, struct error *error) {
    json_t *unneeded = json_copy(folder->pool);
    if (unneeded == NULL) {
        return error_no_memory(error);
    }
    for (size_t index = 0; index < backup_folder_count(folder); index++) {
        strike_needed(folder, backup_folder_at(folder, index), unneeded);
    }
    if (coming != NULL) {
        strike_needed(folder, coming, unneeded);
    }

    enum status status = STATUS_OK;
    for (void *entry = json_object_iter(unneeded); status == STATUS_OK && entry != NULL;
         entry = json_object_iter_next(unneeded, entry)) {
        const char *path = json_object_iter_key(entry);
        status = tree_remove(&folder->tree, path, error);
        json_object_del(folder->pool, path);
        ++*removed_count;
    }
    json_decref(unneeded);
    return status;
}

static bool has_damaged_record(const struct backup_folder *folder) {
    for (size_t index = 0; index < backup_folder_count(folder); index++) {
        if (backup_folder_at(folder, index)->state == GENERATION_DAMAGED) {
            return true;
        }
    }
    return false;
}

enum status shelf_prune(struct shelf *shelf, const struct generation *coming,
                        uint64_t *removed_count, struct error *error) {
    struct backup_folder *folder = &shelf->folder;
    enum status status = remove_records(shelf, error);

    /* Nobody knows what a damaged record needs, and its owner may yet find a sound copy of it. */
    if (status != STATUS_OK || has_damaged_record(folder)) {
        return status;
    }

    if (backup_folder_count(folder) > 0) {
        status = prune_folders(folder, generation_records.folder, prune_links, error);
    }
    if (status == STATUS_OK && backup_folder_count(folder) > 0) {
        status = prune_folders(folder, ARCHIVE_FOLDER, prune_log, error);
    }
    return status == STATUS_OK ? prune_pool(folder, coming, removed_count, error) : status;
}
