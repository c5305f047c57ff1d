#include "tools/backup/folder.h"

#include "sstable/sstable.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

bool backup_folder_has_generations(const char *path) {
    char inner[PATH_MAX];
    snprintf(inner, sizeof(inner), "%s/%s", path, generation_records.folder);
    return access(inner, F_OK) == 0;
}

static void forget(struct backup_folder *folder) {
    for (size_t index = 0; index < backup_folder_count(folder); index++) {
        generation_free(backup_folder_at(folder, index));
    }
    buffer_free(&folder->generations);
    json_decref(folder->pool);
    *folder = (struct backup_folder){.tree = folder->tree};
}

void backup_folder_close(struct backup_folder *folder) {
    forget(folder);
    tree_close(&folder->tree);
}

/* Takes over the generation, which is left all zeros. */
static enum status list_generation(struct backup_folder *folder, struct generation *generation,
                                   struct error *error) {
    generation_slim(generation);
    if (buffer_reserve(&folder->generations, sizeof(*generation)) == NULL) {
        return error_no_memory(error);
    }

    buffer_append(&folder->generations, generation, sizeof(*generation));
    *generation = (struct generation){0};
    return STATUS_OK;
}

static enum status load_generation(struct backup_folder *folder, uint64_t number,
                                   struct error *error) {
    struct generation generation = {.number = number};
    enum status status = generation_load(&folder->tree, &generation, error);
    if (status == STATUS_CORRUPT) {
        generation_free(&generation);
        generation = (struct generation){.number = number, .state = GENERATION_DAMAGED};
        status = STATUS_OK;
    }
    if (status == STATUS_OK) {
        status = list_generation(folder, &generation, error);
    }

    generation_free(&generation);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status; /* A follower has just removed it. */
}

static enum status load_generations(struct backup_folder *folder, struct error *error) {
    struct buffer numbers = {0};
    enum status status =
        file_family_list(&generation_records, folder->tree.filesystem, &numbers, error);
    for (size_t index = 0; status == STATUS_OK && index < BUFFER_COUNT(&numbers, uint64_t);
         index++) {
        status = load_generation(folder, BUFFER_ITEMS(&numbers, uint64_t)[index], error);
    }
    buffer_free(&numbers);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

static enum status load_pool(struct backup_folder *folder, struct error *error) {
    struct filesystem *filesystem = folder->tree.filesystem;
    struct buffer names = {0};
    folder->pool = json_object();
    enum status status = folder->pool == NULL
                             ? error_no_memory(error)
                             : filesystem->list(filesystem, FOLDER_POOL, &names, error);
    for (size_t offset = 0; status == STATUS_OK && offset < names.length;) {
        const char *name = (const char *)names.data + offset;
        if (json_object_set_new_nocheck(folder->pool, tree_path(FOLDER_POOL "/%s", name).text,
                                        json_null()) != 0) {
            status = error_no_memory(error);
        }
        offset += strlen(name) + 1;
    }
    buffer_free(&names);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

/* Finds which generation the top is, and lists it as the newest if it has no record. */
static enum status place_top(struct backup_folder *folder, struct generation *top,
                             struct error *error) {
    const struct generation *newest = backup_folder_newest(folder);
    for (size_t index = 0; index < backup_folder_count(folder); index++) {
        const struct generation *generation = backup_folder_at(folder, index);
        if (generation->manifest_checksum == top->manifest_checksum) {
            folder->top_number = generation->number;
        }
    }

    if (folder->top_number != 0 || !history_has_reached(top->facts.start, top->facts.end)) {
        return STATUS_OK;
    }
    folder->top_number = top->number = newest == NULL ? 1 : newest->number + 1;
    top->history_number = newest == NULL ? 1 : MAX(newest->history_number, 1);
    return list_generation(folder, top, error);
}

/* The top comes first, since a follower records a generation before it puts it there. */
enum status backup_folder_load(struct backup_folder *folder, struct error *error) {
    forget(folder);
    struct generation top = {.state = GENERATION_UNRECORDED};
    enum status top_status = generation_load(&folder->tree, &top, error);
    bool has_top = top_status == STATUS_OK;
    folder->is_top_damaged = top_status == STATUS_CORRUPT;

    /* Every start of a server makes the log's folder, and no backup does. */
    folder->is_served =
        tree_has(&folder->tree, wal_files.folder, NULL) || (has_top && !top.facts.is_untouched);

    enum status status =
        folder->is_top_damaged || top_status == STATUS_NOT_FOUND ? STATUS_OK : top_status;
    if (status == STATUS_OK) {
        status = load_generations(folder, error);
    }
    if (status == STATUS_OK) {
        status = load_pool(folder, error);
    }
    if (status == STATUS_OK && has_top && !folder->is_served) {
        status = place_top(folder, &top, error);
    }
    generation_free(&top);
    return status;
}

enum status backup_folder_watch(struct backup_folder *folder, const char *path,
                                struct error *error) {
    enum status status = tree_open(&folder->tree, path, false, error);
    if (status == STATUS_OK) {
        status = backup_folder_load(folder, error);
    }
    if (status != STATUS_OK || backup_folder_count(folder) > 0) {
        return status;
    }

    const char *reason = folder->is_top_damaged ? "its manifest is damaged" : "it holds no backup";
    return error_set(error, STATUS_INVALID, "%s",
                     folder->is_served ? "it is a server's data folder, not a backup" : reason);
}

const struct generation *backup_folder_newest(const struct backup_folder *folder) {
    size_t count = backup_folder_count(folder);
    return count == 0 ? NULL : backup_folder_at(folder, count - 1);
}

const struct generation *backup_folder_find(const struct backup_folder *folder, uint64_t number) {
    for (size_t index = 0; index < backup_folder_count(folder); index++) {
        if (backup_folder_at(folder, index)->number == number) {
            return backup_folder_at(folder, index);
        }
    }
    return NULL;
}

enum status backup_folder_read(const struct backup_folder *folder, const struct generation *listed,
                               struct generation *whole_out, struct error *error) {
    *whole_out = (struct generation){listed->number, listed->state,
                                     .history_number = listed->history_number};
    return generation_load(&folder->tree, whole_out, error);
}

struct archive backup_folder_log(const struct backup_folder *folder,
                                 const struct generation *generation) {
    return (struct archive){&folder->tree, generation->log_number, generation->facts.salt};
}

enum status backup_folder_find_end(const struct backup_folder *folder,
                                   const struct generation *generation, struct archive_end *end_out,
                                   struct error *error) {
    *end_out = (struct archive_end){0};
    enum status status =
        generation->log_number == 0
            ? STATUS_OK
            : archive_find_end(backup_folder_log(folder, generation), end_out, error);
    if (!end_out->has_frames || !history_has_reached(end_out->mark, generation->facts.end)) {
        *end_out =
            (struct archive_end){generation->facts.end, .is_damaged = generation->log_number != 0};
    }
    end_out->microseconds = MAX(end_out->microseconds, generation->facts.microseconds);
    return status;
}

static struct file_path pooled_path(const struct listed_file *file, uint64_t epoch_id) {
    uint8_t fingerprint[sizeof(uint64_t)];
    store_u64(fingerprint, file->fingerprint);
    uint64_t key = XXH3_64bits_withSeed(fingerprint, sizeof(fingerprint), epoch_id);
    return tree_path(FOLDER_POOL "/%010" PRIu64 "-%016" PRIx64 ".sst", file->number, key);
}

/*
 * The key names the epoch in which the file was copied. Two histories that fork give the same
 * numbers to different files, but only to numbers that their last common epoch had not reached.
 */
bool backup_folder_find_pooled(const struct backup_folder *folder,
                               const struct generation *generation, const struct listed_file *file,
                               struct file_path *path_out) {
    const struct history *history = &generation->facts.history;
    for (size_t index = 0; !file->is_of_format1 && index < history->epoch_count; index++) {
        *path_out = pooled_path(file, history->epochs[index].end.epoch_id);
        if (file->number < history->epochs[index].next_file_number &&
            json_object_get(folder->pool, path_out->text) != NULL) {
            return true;
        }
    }

    *path_out = pooled_path(file, file->is_of_format1 ? 0 : history_end(history).epoch_id);
    return json_object_get(folder->pool, path_out->text) != NULL;
}

struct file_path backup_folder_link_path(uint64_t generation_number, uint64_t file_number) {
    return tree_path("%s/%s", generation_folder(generation_number).text,
                     file_family_path(&sstable_files, file_number).text);
}

struct file_path backup_folder_source(const struct backup_folder *folder,
                                      const struct generation *generation,
                                      const struct listed_file *file) {
    if (generation->state == GENERATION_UNRECORDED) {
        return file_family_path(&sstable_files, file->number);
    }

    struct file_path pooled;
    if (backup_folder_find_pooled(folder, generation, file, &pooled)) {
        return pooled;
    }
    struct file_path linked = backup_folder_link_path(generation->number, file->number);
    return tree_has(&folder->tree, linked.text, NULL) ? linked : pooled;
}
