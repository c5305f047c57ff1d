#include "tools/backup/folder.h"

#include "sstable/sstable.h"
#include "wal/replay.h"

#include <stdlib.h>

#define RECORD_PATH "backup.json"
#define MANIFEST_PATH "manifest"

static enum status rename_durably(struct filesystem *filesystem, const char *path,
                                  struct error *error) {
    enum status status = filesystem->rename(filesystem, BACKUP_PARTIAL_PATH, path, error);
    return status == STATUS_OK ? filesystem->sync_folder(filesystem, ".", error) : status;
}

static enum status store_record(const struct backup_folder *folder, struct error *error) {
    char *text = json_dumps(folder->record, JSON_INDENT(2));
    enum status status = text == NULL ? error_no_memory(error)
                                      : file_write_whole(folder->filesystem, BACKUP_PARTIAL_PATH,
                                                         bytes_of_text(text), error);
    free(text);
    return status == STATUS_OK ? rename_durably(folder->filesystem, RECORD_PATH, error) : status;
}

static enum status load_record(struct backup_folder *folder, const char *host_id,
                               struct error *error) {
    struct buffer text = {0};
    enum status status = file_read_whole(folder->filesystem, RECORD_PATH, &text, error);
    if (status == STATUS_OK) {
        folder->record = json_loadb((const char *)text.data, text.length, 0, NULL);
    }
    buffer_free(&text);
    if (status != STATUS_OK) {
        return status;
    }

    const char *recorded_id = NULL;
    if (json_unpack(folder->record, "{s:s, s:{}}", "host_id", &recorded_id, "fingerprints") != 0) {
        return error_set(error, STATUS_CORRUPT, RECORD_PATH " is damaged; choose a new folder");
    }
    if (strcmp(recorded_id, host_id) != 0) {
        return error_set(error, STATUS_INVALID,
                         "it holds the backup of another database; choose a new folder");
    }
    return STATUS_OK;
}

struct contents {
    bool has_record;
    bool has_log;
    bool has_others;
};

static enum status refuse_contents(struct contents contents, struct error *error) {
    /* Every start of a server makes the log's folder, and no backup does. */
    if (contents.has_log) {
        return error_set(error, STATUS_INVALID,
                         "it has been served, so it may hold writes that exist nowhere else; "
                         "choose a new folder");
    }
    if (contents.has_others && !contents.has_record) {
        return error_set(error, STATUS_INVALID,
                         "it is neither empty nor a backup; choose a new folder");
    }
    return STATUS_OK;
}

/* Fails unless a backup may go into the folder. */
static enum status survey(struct filesystem *filesystem, struct contents *contents,
                          struct error *error) {
    struct buffer names = {0};
    enum status status = filesystem->list(filesystem, ".", &names, error);
    for (size_t offset = 0; status == STATUS_OK && offset < names.length;) {
        const char *name = (const char *)names.data + offset;
        contents->has_record |= strcmp(name, RECORD_PATH) == 0;
        contents->has_log |= strcmp(name, wal_files.folder) == 0;
        contents->has_others |=
            strcmp(name, "lost+found") != 0 && strcmp(name, BACKUP_PARTIAL_PATH) != 0;
        offset += strlen(name) + 1;
    }
    buffer_free(&names);
    return status == STATUS_OK ? refuse_contents(*contents, error) : status;
}

/* So that a folder which was named by mistake is not left with lock files. */
static enum status look_first(const char *path, struct error *error) {
    struct filesystem *filesystem = NULL;
    struct contents contents = {0};
    enum status status = filesystem_inspect_folder(path, &filesystem, error);
    if (status == STATUS_OK) {
        status = survey(filesystem, &contents, error);
    }
    filesystem_close_folder(filesystem);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

enum status backup_folder_open(struct backup_folder *folder, const char *path, const char *host_id,
                               struct error *error) {
    struct contents contents = {0};
    enum status status = look_first(path, error);
    if (status == STATUS_OK) {
        status = filesystem_open_folder(path, &folder->filesystem, error);
    }
    if (status == STATUS_BUSY) {
        return error_set(error, status, "a server or another backup is using it, or a check");
    }
    if (status == STATUS_OK) {
        status = survey(folder->filesystem, &contents, error);
    }
    if (status != STATUS_OK) {
        return status;
    }
    if (contents.has_record) {
        return load_record(folder, host_id, error);
    }

    folder->record = json_pack("{s:s, s:{}}", "host_id", host_id, "fingerprints");
    return folder->record == NULL ? error_no_memory(error) : STATUS_OK;
}

void backup_folder_close(struct backup_folder *folder) {
    json_decref(folder->record);
    filesystem_close_folder(folder->filesystem);
}

static enum status add_fingerprints(json_t *fingerprints, const struct backup_file *files,
                                    size_t count, struct error *error) {
    for (size_t index = 0; index < count; index++) {
        struct file_path path = file_family_path(&sstable_files, files[index].number);
        json_int_t fingerprint = (json_int_t)files[index].fingerprint;
        const json_t *known = json_object_get(fingerprints, path.text);
        if (known != NULL && json_integer_value(known) != fingerprint) {
            return error_set(error, STATUS_INVALID,
                             "its %s differs from the server's, which must have been restored from "
                             "an older copy; choose a new folder",
                             path.text);
        }
        if (json_object_set_new(fingerprints, path.text, json_integer(fingerprint)) != 0) {
            return error_no_memory(error);
        }
    }
    return STATUS_OK;
}

enum status backup_folder_expect(struct backup_folder *folder, const struct backup_file *files,
                                 size_t count, struct error *error) {
    struct filesystem *filesystem = folder->filesystem;
    enum status status =
        add_fingerprints(json_object_get(folder->record, "fingerprints"), files, count, error);
    if (status == STATUS_OK) {
        status = store_record(folder, error);
    }
    return status == STATUS_OK ? filesystem->make_folder(filesystem, sstable_files.folder, error)
                               : status;
}

bool backup_folder_has(const struct backup_folder *folder, const struct backup_file *file) {
    struct filesystem *filesystem = folder->filesystem;
    struct file_path path = file_family_path(&sstable_files, file->number);
    struct file *copy = NULL;
    struct error ignored;
    uint64_t size_bytes = 0;
    bool is_there =
        filesystem->open(filesystem, path.text, FILE_READ, &copy, &ignored) == STATUS_OK &&
        filesystem->size(copy, &size_bytes, &ignored) == STATUS_OK;
    file_close(copy);
    return is_there && size_bytes == file->size_bytes;
}

enum status backup_folder_install(struct backup_folder *folder, uint64_t number,
                                  struct error *error) {
    struct filesystem *filesystem = folder->filesystem;
    if (number != BACKUP_MANIFEST_NUMBER) {
        return filesystem->rename(filesystem, BACKUP_PARTIAL_PATH,
                                  file_family_path(&sstable_files, number).text, error);
    }

    enum status status = filesystem->sync_folder(filesystem, sstable_files.folder, error);
    return status == STATUS_OK ? rename_durably(filesystem, MANIFEST_PATH, error) : status;
}

enum status backup_folder_prune(struct backup_folder *folder, const struct backup_file *files,
                                size_t count, uint64_t *removed_count_out, struct error *error) {
    struct filesystem *filesystem = folder->filesystem;
    json_t *kept = json_object_get(folder->record, "fingerprints");
    json_object_clear(kept);

    struct buffer numbers = {0};
    enum status status = add_fingerprints(kept, files, count, error);
    if (status == STATUS_OK) {
        status = file_family_list(&sstable_files, filesystem, &numbers, error);
    }
    for (size_t index = 0; status == STATUS_OK && index < BUFFER_COUNT(&numbers, uint64_t);
         index++) {
        struct file_path path =
            file_family_path(&sstable_files, BUFFER_ITEMS(&numbers, uint64_t)[index]);
        if (json_object_get(kept, path.text) == NULL) {
            status = filesystem->remove(filesystem, path.text, error);
            ++*removed_count_out;
        }
    }
    buffer_free(&numbers);

    /* A file must be gone for good before the record forgets what it was. */
    if (status == STATUS_OK) {
        status = filesystem->sync_folder(filesystem, sstable_files.folder, error);
    }
    return status == STATUS_OK ? store_record(folder, error) : status;
}
