#include "tools/backup/shelf.h"

#include "base/log.h"
#include "sstable/sstable.h"
#include "tools/backup/layout.h"

#include <stdlib.h>

/* Opening */

static bool has_generations(const struct tree *tree) {
    struct buffer numbers = {0};
    struct error ignored;
    bool has_any =
        file_family_list(&generation_records, tree->filesystem, &numbers, &ignored) == STATUS_OK &&
        numbers.length > 0;
    buffer_free(&numbers);
    return has_any;
}

static enum status refuse_contents(const struct tree *tree, struct error *error) {
    if (tree_has(tree, wal_files.folder, NULL)) {
        return error_set(error, STATUS_INVALID,
                         "it has been served, so it may hold writes that exist nowhere else; "
                         "choose a new folder");
    }

    bool is_empty = false;
    enum status status = tree_is_empty(tree, &is_empty, error);
    if (status == STATUS_OK && !is_empty && !tree_has(tree, FOLDER_SETTINGS, NULL) &&
        !has_generations(tree)) {
        return error_set(error, STATUS_INVALID,
                         "it is neither empty nor a backup; choose a new folder");
    }
    return status;
}

/* So that a folder which was named by mistake is not left with lock files. */
static enum status look_first(const char *path, struct error *error) {
    struct filesystem *lock = NULL;
    struct tree tree = {0};
    enum status status = filesystem_inspect_folder(path, &lock, error);
    if (status == STATUS_OK) {
        status = tree_open(&tree, path, false, error);
    }
    if (status == STATUS_OK) {
        status = refuse_contents(&tree, error);
    }

    tree_close(&tree);
    filesystem_close_folder(lock);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

static enum status load_settings(struct shelf *shelf, struct error *error) {
    struct buffer text = {0};
    enum status status =
        file_read_whole(shelf->folder.tree.filesystem, FOLDER_SETTINGS, &text, error);
    if (status == STATUS_OK) {
        shelf->settings = json_loadb((const char *)text.data, text.length, 0, NULL);
    }
    buffer_free(&text);
    if (status == STATUS_NOT_FOUND) {
        shelf->settings = json_pack("{s:{}}", "fingerprints");
        status = shelf->settings == NULL ? error_no_memory(error) : STATUS_OK;
    }
    if (status != STATUS_OK) {
        return status;
    }

    json_int_t keep_seconds = SHELF_DEFAULT_KEEP_SECONDS;
    if (json_unpack(shelf->settings, "{s:{}, s?I}", "fingerprints", "keep_seconds",
                    &keep_seconds) != 0 ||
        keep_seconds < 0) {
        return error_set(
            error, STATUS_CORRUPT, FOLDER_SETTINGS " is damaged; %s",
            has_generations(&shelf->folder.tree)
                ? "remove it, and give --keep again, which is all that it is needed for"
                : "choose a new folder");
    }
    shelf->keep_seconds = keep_seconds;
    return STATUS_OK;
}

static enum status load_unserved(struct backup_folder *folder, struct error *error) {
    enum status status = backup_folder_load(folder, error);
    if (status == STATUS_OK && folder->is_served) {
        return error_set(error, STATUS_INVALID,
                         "it has been served or salvaged; choose a new folder");
    }
    if (status == STATUS_OK && folder->is_top_damaged && backup_folder_count(folder) == 0) {
        return error_set(error, STATUS_CORRUPT, "its manifest is damaged; choose a new folder");
    }
    return status;
}

enum status shelf_open(struct shelf *shelf, const char *path, int64_t keep_seconds,
                       struct error *error) {
    enum status status = look_first(path, error);
    if (status == STATUS_OK) {
        status = tree_open(&shelf->folder.tree, path, true, error);
    }
    if (status == STATUS_BUSY) {
        return error_set(error, status, "a server or another backup is using it, or a check");
    }

    if (status == STATUS_OK) {
        status = refuse_contents(&shelf->folder.tree, error);
    }
    if (status == STATUS_OK) {
        status = load_settings(shelf, error);
    }
    shelf->keep_seconds = keep_seconds < 0 ? shelf->keep_seconds : keep_seconds;
    return status == STATUS_OK ? load_unserved(&shelf->folder, error) : status;
}

void shelf_close(struct shelf *shelf) {
    json_decref(shelf->settings);
    backup_folder_close(&shelf->folder);
}

/* Adding */

static enum status store_settings(const struct shelf *shelf, struct error *error) {
    char *text =
        json_object_set_new(shelf->settings, "keep_seconds", json_integer(shelf->keep_seconds)) == 0
            ? json_dumps(shelf->settings, JSON_INDENT(2))
            : NULL;
    enum status status = text == NULL ? error_no_memory(error)
                                      : tree_store(&shelf->folder.tree, ".", FOLDER_SETTINGS,
                                                   bytes_of_text(text), error);
    free(text);
    return status;
}

/* By these the client of release 0.1.0 tells which of the top's files it can keep. */
static enum status store_fingerprints(const struct shelf *shelf,
                                      const struct generation *generation, struct error *error) {
    json_t *fingerprints = json_object_get(shelf->settings, "fingerprints");
    json_object_clear(fingerprints);
    for (size_t index = 0; index < generation_file_count(generation); index++) {
        const struct listed_file *file = generation_file(generation, index);
        if (json_object_set_new(fingerprints, file_family_path(&sstable_files, file->number).text,
                                json_integer((json_int_t)file->fingerprint)) != 0) {
            return error_no_memory(error);
        }
    }
    return store_settings(shelf, error);
}

static enum status note_pooled(struct backup_folder *folder, const char *path,
                               struct error *error) {
    return json_object_set_new(folder->pool, path, json_null()) == 0 ? STATUS_OK
                                                                     : error_no_memory(error);
}

enum status shelf_add_file(struct shelf *shelf, const struct generation *generation,
                           const struct listed_file *file, struct error *error) {
    struct filesystem *filesystem = shelf->folder.tree.filesystem;
    struct file_path path;
    backup_folder_find_pooled(&shelf->folder, generation, file, &path);
    enum status status = filesystem->rename(filesystem, TREE_PARTIAL_PATH, path.text, error);
    return status == STATUS_OK ? note_pooled(&shelf->folder, path.text, error) : status;
}

static enum status record(struct backup_folder *folder, struct generation *generation,
                          struct error *error) {
    struct filesystem *filesystem = folder->tree.filesystem;
    generation->state = GENERATION_RECORDED;
    generation->stored_microseconds = clock_system()->wall_microseconds(clock_system());
    enum status status = filesystem->sync_folder(filesystem, FOLDER_POOL, error);
    if (status == STATUS_OK) {
        status = layout_generation(folder, generation, error);
    }
    if (status == STATUS_OK) {
        status = generation_store(&folder->tree, generation, error);
    }
    return status == STATUS_OK ? backup_folder_load(folder, error) : status;
}

enum status shelf_add(struct shelf *shelf, struct generation *generation, struct error *error) {
    enum status status = record(&shelf->folder, generation, error);
    if (status == STATUS_OK) {
        status = layout_top(&shelf->folder, generation, error);
    }
    return status == STATUS_OK ? store_fingerprints(shelf, generation, error) : status;
}

/* A damaged file is kept for its generation alone, so that later ones fetch it afresh. */
static enum status adopt_file(struct backup_folder *folder, const struct generation *top,
                              size_t index, struct error *error) {
    const struct tree *tree = &folder->tree;
    const struct listed_file *file = generation_file(top, index);
    struct file_path source = file_family_path(&sstable_files, file->number);
    struct file_path pooled;
    if (backup_folder_find_pooled(folder, top, file, &pooled)) {
        return STATUS_OK;
    }

    enum status status =
        rebuild_verify_file(tree->filesystem, source.text, generation_summary(top, index), error);
    if (status == STATUS_OK) {
        status = tree_link_or_copy(tree, source.text, pooled.text, error);
        return status == STATUS_OK ? note_pooled(folder, pooled.text, error) : status;
    }
    if (status != STATUS_CORRUPT) {
        return status;
    }

    log_warning("%s of the earlier backup is %s", source.text, error->message);
    return tree_has(tree, source.text, NULL)
               ? tree_link_or_copy(tree, source.text,
                                   backup_folder_link_path(top->number, file->number).text, error)
               : STATUS_OK;
}

/* Makes a generation of what the client of release 0.1.0 has left at the top. */
static enum status adopt_top(struct backup_folder *folder, struct error *error) {
    struct generation top;
    enum status status = backup_folder_read(folder, backup_folder_newest(folder), &top, error);
    if (status == STATUS_OK) {
        status = layout_generation(folder, &top, error);
    }
    for (size_t index = 0; status == STATUS_OK && index < generation_file_count(&top); index++) {
        status = adopt_file(folder, &top, index, error);
    }
    if (status == STATUS_OK) {
        status = record(folder, &top, error);
    }
    generation_free(&top);
    return status;
}

static bool is_last_of_history(const struct backup_folder *folder, size_t index) {
    for (size_t later = index + 1; later < backup_folder_count(folder); later++) {
        if (backup_folder_at(folder, later)->history_number ==
            backup_folder_at(folder, index)->history_number) {
            return false;
        }
    }
    return backup_folder_at(folder, index)->state != GENERATION_DAMAGED;
}

/* Release 0.1.0 left only positions to go by. Nothing but the label rests on this. */
static bool continues(const struct generation *generation, struct history_mark end) {
    return end.epoch_id == 0 ? generation->facts.end.position >= end.position
                             : history_contains(&generation->facts.history, end);
}

static enum status choose_history(const struct backup_folder *folder, struct generation *generation,
                                  struct error *error) {
    generation->history_number = 1;
    for (size_t index = backup_folder_count(folder); index-- > 0;) {
        const struct generation *earlier = backup_folder_at(folder, index);
        if (!is_last_of_history(folder, index)) {
            continue;
        }

        struct archive_end end;
        enum status status = backup_folder_find_end(folder, earlier, &end, error);
        if (status != STATUS_OK || continues(generation, end.mark)) {
            generation->history_number = earlier->history_number;
            return status;
        }
        generation->history_number = MAX(generation->history_number, earlier->history_number + 1);
    }
    return STATUS_OK;
}

static enum status refuse_other_database(const struct backup_folder *folder,
                                         const struct generation *generation, struct error *error) {
    for (size_t index = 0; index < backup_folder_count(folder); index++) {
        const struct generation *earlier = backup_folder_at(folder, index);
        if (earlier->state != GENERATION_DAMAGED && earlier->facts.salt != generation->facts.salt) {
            return error_set(error, STATUS_INVALID,
                             "the folder holds the backup of another database; restore the server "
                             "from it, or choose a new folder");
        }
    }
    return STATUS_OK;
}

/* The settings come first, since they are what marks the folder as a backup. */
static enum status prepare_folders(struct shelf *shelf, const char *host_id, struct error *error) {
    const struct tree *tree = &shelf->folder.tree;
    enum status status = json_object_set_new(shelf->settings, "host_id", json_string(host_id)) == 0
                             ? store_settings(shelf, error)
                             : error_no_memory(error);
    if (status == STATUS_OK) {
        status = tree_make_folder(tree, ".", FOLDER_POOL, error);
    }
    return status == STATUS_OK ? tree_make_folder(tree, ".", generation_records.folder, error)
                               : status;
}

/* What a run that was cut short left under that number. */
static enum status clear_number(const struct tree *tree, uint64_t number, struct error *error) {
    enum status status = tree_remove(tree, generation_folder(number).text, error);
    return status == STATUS_OK ? tree_remove(tree, archive_folder(number).text, error) : status;
}

enum status shelf_admit(struct shelf *shelf, struct generation *generation, const char *host_id,
                        struct error *error) {
    struct backup_folder *folder = &shelf->folder;
    enum status status = load_unserved(folder, error);
    if (status == STATUS_OK) {
        status = refuse_other_database(folder, generation, error);
    }
    if (status == STATUS_OK) {
        status = prepare_folders(shelf, host_id, error);
    }

    const struct generation *newest = backup_folder_newest(folder);
    generation->number = newest == NULL ? 1 : newest->number + 1;
    if (status == STATUS_OK && newest != NULL && newest->state == GENERATION_UNRECORDED) {
        status = clear_number(&folder->tree, newest->number, error);
        status = status == STATUS_OK ? adopt_top(folder, error) : status;
    }
    if (status == STATUS_OK) {
        status = clear_number(&folder->tree, generation->number, error);
    }
    return status == STATUS_OK ? choose_history(folder, generation, error) : status;
}
