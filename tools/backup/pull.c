#include "tools/backup/pull.h"

#include "engine/backup.h"
#include "sstable/sstable.h"
#include "tools/backup/prune.h"

#include <inttypes.h>
#include <sodium/utils.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    HOST_ID_BYTES = 16,
    STATEMENT_BYTES = 192
};

struct pull {
    struct client *client;
    struct shelf *shelf;
    struct pull_listener *listener;
    struct pull_totals *totals;

    char host_id[2 * HOST_ID_BYTES + 1];
    uint64_t id; /* 0 until the server holds a backup. */
    uint64_t manifest_bytes;
    struct generation generation;
};

static enum status refuse_answer(struct error *error) {
    return error_set(error, STATUS_CORRUPT, "the server's answer has an unknown form");
}

enum status backup_ask(struct client *client, struct bytes *value_out, struct error *error,
                       const char *format, ...) {
    char statement[STATEMENT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(statement, sizeof(statement), format, arguments);
    va_end(arguments);

    struct response response;
    enum status status = client_query(client, statement, &response, error);
    if (status != STATUS_OK) {
        return status;
    }

    *value_out = wire_value_bytes(wire_take_bytes(&response.rest));
    return response.rest.failed || value_out->length == 0 ? refuse_answer(error) : STATUS_OK;
}

static enum status ask_for_host_id(struct pull *pull, struct error *error) {
    struct bytes id;
    enum status status = backup_ask(pull->client, &id, error, "SELECT host_id FROM system.local");
    if (status == STATUS_OK) {
        sodium_bin2hex(pull->host_id, sizeof(pull->host_id), id.data,
                       MIN(id.length, HOST_ID_BYTES));
    }
    return status;
}

static uint64_t take_number(struct byte_reader *values) {
    if (byte_reader_take_u32(values) != sizeof(uint64_t)) {
        byte_reader_fail(values);
    }
    return byte_reader_take_u64(values);
}

/* The first row is the manifest's, and the manifest tells all that the others do. */
static enum status begin(struct pull *pull, struct error *error) {
    char statement[STATEMENT_BYTES] = "STATIONDB BACKUP BEGIN";
    if (pull->listener != NULL && pull->listener->follower_id != 0) {
        snprintf(statement, sizeof(statement), "STATIONDB BACKUP BEGIN %" PRIu64,
                 pull->listener->follower_id);
    }

    struct response response;
    enum status status = client_query(pull->client, statement, &response, error);
    if (status == STATUS_INVALID && pull->listener != NULL && response.code == CQL_SYNTAX_ERROR) {
        return error_wrap(error, status, "--follow needs a stationdb newer than release 0.1.0");
    }
    if (status != STATUS_OK) {
        return status;
    }

    pull->id = take_number(&response.rest);
    uint64_t number = take_number(&response.rest);
    pull->manifest_bytes = take_number(&response.rest);
    return response.rest.failed || number != BACKUP_MANIFEST_NUMBER ? refuse_answer(error)
                                                                    : STATUS_OK;
}

static enum status ask_for_chunk(const struct pull *pull, uint64_t number, uint64_t offset,
                                 struct bytes *chunk_out, struct error *error) {
    return backup_ask(pull->client, chunk_out, error,
                      "STATIONDB BACKUP READ %" PRIu64 " %" PRIu64 " %" PRIu64, pull->id, number,
                      offset);
}

static enum status read_manifest(struct pull *pull, struct error *error) {
    struct buffer *manifest = &pull->generation.manifest;
    while (manifest->length < pull->manifest_bytes) {
        struct bytes chunk;
        enum status status =
            ask_for_chunk(pull, BACKUP_MANIFEST_NUMBER, manifest->length, &chunk, error);
        if (status != STATUS_OK) {
            return status;
        }

        buffer_append_bytes(manifest, chunk);
        if (manifest->failed) {
            return error_no_memory(error);
        }
    }
    return generation_describe(&pull->generation, error);
}

static enum status pause_for_listener(const struct pull *pull, struct error *error) {
    return pull->listener == NULL ? STATUS_OK : pull->listener->on_pause(pull->listener, error);
}

static enum status copy_chunks(const struct pull *pull, const struct listed_file *file,
                               struct file *target, struct error *error) {
    enum status status = STATUS_OK;
    struct bytes chunk = {0};
    for (uint64_t offset = 0; status == STATUS_OK && offset < file->size_bytes;
         offset += chunk.length) {
        status = ask_for_chunk(pull, file->number, offset, &chunk, error);
        if (status == STATUS_OK) {
            status = target->filesystem->write(target, offset, chunk, error);
        }
        if (status == STATUS_OK) {
            status = pause_for_listener(pull, error);
        }
    }
    return status == STATUS_OK ? target->filesystem->sync(target, error) : status;
}

static enum status verify_copy(const struct pull *pull, size_t index, struct error *error) {
    const struct sstable_summary *summary = generation_summary(&pull->generation, index);
    enum status status =
        rebuild_verify_file(pull->shelf->folder.tree.filesystem, TREE_PARTIAL_PATH, summary, error);
    if (status != STATUS_CORRUPT) {
        return status;
    }

    struct error damage = *error;
    return error_set(error, status,
                     "the server's %s is %s, so no generation was added, and the earlier ones "
                     "stay; " SALVAGE_ADVICE,
                     file_family_path(&sstable_files, (uint64_t)summary->number).text,
                     damage.message);
}

static enum status copy_file(struct pull *pull, size_t index, struct error *error) {
    const struct listed_file *file = generation_file(&pull->generation, index);
    struct filesystem *filesystem = pull->shelf->folder.tree.filesystem;
    struct file *target = NULL;
    file_discard(filesystem, TREE_PARTIAL_PATH); /* A killed run may have left a link there. */
    enum status status =
        filesystem->open(filesystem, TREE_PARTIAL_PATH, FILE_CREATE, &target, error);
    if (status == STATUS_OK) {
        status = copy_chunks(pull, file, target, error);
    }
    file_close(target);

    if (status == STATUS_OK) {
        status = verify_copy(pull, index, error);
    }
    if (status != STATUS_OK) {
        file_discard(filesystem, TREE_PARTIAL_PATH);
        return status;
    }
    return shelf_add_file(pull->shelf, &pull->generation, file, error);
}

static bool has_file(const struct pull *pull, const struct listed_file *file) {
    const struct backup_folder *folder = &pull->shelf->folder;
    struct file_path path;
    struct stat facts;
    return backup_folder_find_pooled(folder, &pull->generation, file, &path) &&
           tree_has(&folder->tree, path.text, &facts) &&
           (uint64_t)facts.st_size == file->size_bytes;
}

static enum status copy_files(struct pull *pull, struct error *error) {
    struct pull_totals *totals = pull->totals;
    totals->file_count = generation_file_count(&pull->generation);
    totals->file_bytes = generation_size_bytes(&pull->generation);

    enum status status = STATUS_OK;
    for (size_t index = 0; status == STATUS_OK && index < totals->file_count; index++) {
        const struct listed_file *file = generation_file(&pull->generation, index);
        if (!has_file(pull, file)) {
            status = copy_file(pull, index, error);
            totals->copied_count++;
            totals->copied_bytes += file->size_bytes;
        }
    }
    return status;
}

static bool begins_history(const struct backup_folder *folder, uint64_t history_number) {
    for (size_t index = 0; index < backup_folder_count(folder); index++) {
        if (backup_folder_at(folder, index)->history_number == history_number) {
            return false;
        }
    }
    return history_number > 1;
}

/* What has aged out goes before the copying too, since the disk may need the room. */
static enum status add_generation(struct pull *pull, struct error *error) {
    struct generation *generation = &pull->generation;
    struct pull_listener *listener = pull->listener;
    struct pull_totals *totals = pull->totals;
    enum status status = shelf_admit(pull->shelf, generation, pull->host_id, error);
    totals->generation_number = generation->number;
    totals->microseconds = generation->facts.microseconds;
    totals->has_forked = begins_history(&pull->shelf->folder, generation->history_number);

    if (status == STATUS_OK && listener != NULL) {
        status = listener->on_begun(listener, generation, error);
    }
    if (status == STATUS_OK) {
        status = shelf_prune(pull->shelf, generation, &totals->removed_count, error);
    }
    if (status == STATUS_OK) {
        status = copy_files(pull, error);
    }
    if (status == STATUS_OK && listener != NULL) {
        status = listener->on_copied(listener, generation, error);
    }
    if (status == STATUS_OK) {
        status = shelf_add(pull->shelf, generation, error);
    }
    return status == STATUS_OK ? shelf_prune(pull->shelf, NULL, &totals->removed_count, error)
                               : status;
}

/* A failure changes nothing here, and the server ends an idle backup by itself. */
static void end(const struct pull *pull, const char *word) {
    char statement[STATEMENT_BYTES];
    snprintf(statement, sizeof(statement), "STATIONDB BACKUP %s %" PRIu64, word, pull->id);
    struct response response;
    struct error ignored;
    (void)client_query(pull->client, statement, &response, &ignored);
}

enum status backup_pull(struct client *client, struct shelf *shelf, struct pull_listener *listener,
                        struct pull_totals *totals_out, struct error *error) {
    struct pull pull = {client, shelf, listener, .totals = totals_out};
    *totals_out = (struct pull_totals){0};
    enum status status = ask_for_host_id(&pull, error);
    if (status == STATUS_OK) {
        status = begin(&pull, error);
    }
    if (status == STATUS_OK) {
        status = read_manifest(&pull, error);
    }
    if (status == STATUS_OK) {
        status = add_generation(&pull, error);
    }

    if (pull.id != 0 && status != STATUS_TIMEOUT) {
        end(&pull, status == STATUS_OK ? "END" : "ABANDON");
    }
    generation_free(&pull.generation);
    return status;
}
