#include "tools/backup/backup.h"

#include "tools/backup/folder.h"

#include <inttypes.h>
#include <sodium/utils.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    HOST_ID_BYTES = 16,
    STATEMENT_BYTES = 128
};

struct pull {
    struct client *client;
    struct backup_folder folder;
    uint64_t id; /* 0 until the server holds a backup. */
    struct backup_file manifest;
    struct buffer files; /* Of struct backup_file: the table files. */
};

static enum status refuse_answer(struct error *error) {
    return error_set(error, STATUS_CORRUPT, "the server's answer has an unknown form");
}

/* The first value of the answer, which is valid until the next call on the client. */
static enum status ask_for_value(struct client *client, const char *statement,
                                 struct bytes *value_out, struct error *error) {
    struct response response;
    enum status status = client_query(client, statement, &response, error);
    if (status != STATUS_OK) {
        return status;
    }

    *value_out = wire_value_bytes(wire_take_bytes(&response.rest));
    return response.rest.failed || value_out->length == 0 ? refuse_answer(error) : STATUS_OK;
}

static enum status open_folder(struct pull *pull, const char *path, struct error *error) {
    struct bytes host_id;
    enum status status =
        ask_for_value(pull->client, "SELECT host_id FROM system.local", &host_id, error);
    if (status != STATUS_OK) {
        return status;
    }

    char hex[2 * HOST_ID_BYTES + 1];
    sodium_bin2hex(hex, sizeof(hex), host_id.data, MIN(host_id.length, HOST_ID_BYTES));
    return backup_folder_open(&pull->folder, path, hex, error);
}

static uint64_t take_number(struct byte_reader *values) {
    if (byte_reader_take_u32(values) != sizeof(uint64_t)) {
        byte_reader_fail(values);
    }
    return byte_reader_take_u64(values);
}

static enum status begin(struct pull *pull, struct error *error) {
    struct response response;
    enum status status = client_query(pull->client, "STATIONDB BACKUP BEGIN", &response, error);
    if (status != STATUS_OK) {
        return status;
    }

    for (size_t row = 0; row < response.row_count && !response.rest.failed; row++) {
        struct backup_file file;
        pull->id = take_number(&response.rest);
        file.number = take_number(&response.rest);
        file.size_bytes = take_number(&response.rest);
        file.fingerprint = take_number(&response.rest);
        if (file.number == BACKUP_MANIFEST_NUMBER) {
            pull->manifest = file;
        } else {
            buffer_append(&pull->files, &file, sizeof(file));
        }
    }

    if (response.rest.failed || pull->manifest.size_bytes == 0) {
        return refuse_answer(error);
    }
    return pull->files.failed ? error_no_memory(error) : STATUS_OK;
}

static enum status copy_chunks(struct pull *pull, const struct backup_file *file,
                               struct file *target, struct error *error) {
    enum status status = STATUS_OK;
    struct bytes chunk = {0};
    for (uint64_t offset = 0; status == STATUS_OK && offset < file->size_bytes;
         offset += chunk.length) {
        char statement[STATEMENT_BYTES];
        snprintf(statement, sizeof(statement),
                 "STATIONDB BACKUP READ %" PRIu64 " %" PRIu64 " %" PRIu64, pull->id, file->number,
                 offset);
        status = ask_for_value(pull->client, statement, &chunk, error);
        if (status == STATUS_OK) {
            status = target->filesystem->write(target, offset, chunk, error);
        }
    }
    return status == STATUS_OK ? target->filesystem->sync(target, error) : status;
}

static enum status copy_file(struct pull *pull, const struct backup_file *file,
                             struct error *error) {
    struct filesystem *filesystem = pull->folder.filesystem;
    struct file *target = NULL;
    enum status status =
        filesystem->open(filesystem, BACKUP_PARTIAL_PATH, FILE_CREATE, &target, error);
    if (status == STATUS_OK) {
        status = copy_chunks(pull, file, target, error);
    }
    file_close(target);

    if (status != STATUS_OK) {
        file_discard(filesystem, BACKUP_PARTIAL_PATH);
        return status;
    }
    return backup_folder_install(&pull->folder, file->number, error);
}

static enum status copy_files(struct pull *pull, struct backup_totals *totals,
                              struct error *error) {
    const struct backup_file *files = BUFFER_ITEMS(&pull->files, const struct backup_file);
    size_t count = BUFFER_COUNT(&pull->files, struct backup_file);
    enum status status = backup_folder_expect(&pull->folder, files, count, error);
    for (size_t index = 0; status == STATUS_OK && index < count; index++) {
        totals->file_count++;
        totals->file_bytes += files[index].size_bytes;
        if (!backup_folder_has(&pull->folder, &files[index])) {
            status = copy_file(pull, &files[index], error);
            totals->copied_count++;
            totals->copied_bytes += files[index].size_bytes;
        }
    }

    if (status == STATUS_OK) {
        status = copy_file(pull, &pull->manifest, error);
    }
    return status == STATUS_OK
               ? backup_folder_prune(&pull->folder, files, count, &totals->removed_count, error)
               : status;
}

/* A failure changes nothing here, and the server ends an idle backup by itself. */
static void end(struct pull *pull) {
    char statement[STATEMENT_BYTES];
    snprintf(statement, sizeof(statement), "STATIONDB BACKUP END %" PRIu64, pull->id);
    struct response response;
    struct error ignored;
    (void)client_query(pull->client, statement, &response, &ignored);
}

enum status backup_pull(struct client *client, const char *path, struct backup_totals *totals_out,
                        struct error *error) {
    struct pull pull = {.client = client};
    *totals_out = (struct backup_totals){0};
    enum status status = open_folder(&pull, path, error);
    if (status == STATUS_OK) {
        status = begin(&pull, error);
    }
    if (status == STATUS_OK) {
        status = copy_files(&pull, totals_out, error);
    }

    if (pull.id != 0 && status != STATUS_TIMEOUT) {
        end(&pull);
    }
    backup_folder_close(&pull.folder);
    buffer_free(&pull.files);
    return status == STATUS_OK ? status : error_wrap(error, status, "backing up into %s", path);
}
