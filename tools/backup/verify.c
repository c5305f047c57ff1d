#include "tools/backup/verify.h"

#include "sstable/sstable.h"
#include "tools/backup/folder.h"
#include "tools/common/progress.h"

#include <inttypes.h>
#include <stdio.h>

struct survey {
    struct backup_folder folder;
    struct verify_totals *totals;
    json_t *verdicts; /* By inode: the message about its damage, or null. */
    struct progress progress;
};

/* A follower may remove a generation, with all that only it needs, while this reads them. */
static void report(struct survey *survey, const struct generation *generation, const char *what,
                   const char *message) {
    struct file_path record = file_family_path(&generation_records, generation->number);
    if (generation->state == GENERATION_UNRECORDED ||
        tree_has(&survey->folder.tree, record.text, NULL)) {
        progress_clear(&survey->progress);
        printf("generation %" PRIu64 ": %s%s%s\n", generation->number, what,
               what[0] != 0 ? ": " : "", message);
        survey->totals->damage_count++;
    }
}

static enum status verify_path(struct survey *survey, const struct generation *generation,
                               size_t index, const char *path, bool is_needed,
                               struct error *error) {
    struct stat facts;
    if (!tree_has(&survey->folder.tree, path, &facts)) {
        if (is_needed) {
            report(survey, generation, path, "missing");
        }
        return STATUS_OK;
    }

    /* A file that has gone may pass on its inode, so the key has more. */
    const struct listed_file *file = generation_file(generation, index);
    struct file_path key = tree_path("%jx-%" PRIx64, (uintmax_t)facts.st_ino, file->fingerprint);
    json_t *verdict = json_object_get(survey->verdicts, key.text);
    if (verdict == NULL) {
        progress_show(&survey->progress, "Checking generation %" PRIu64 ": %s", generation->number,
                      path);
        enum status status = rebuild_verify_file(survey->folder.tree.filesystem, path,
                                                 generation_summary(generation, index), error);
        if (status != STATUS_OK && status != STATUS_CORRUPT) {
            return status;
        }

        verdict = status == STATUS_OK ? json_null() : json_string(error->message);
        if (json_object_set_new(survey->verdicts, key.text, verdict) != 0) {
            return error_no_memory(error);
        }
        survey->totals->file_count++;
        survey->totals->file_bytes += file->size_bytes;
    } else if (!is_needed) {
        return STATUS_OK;
    }

    if (json_is_string(verdict)) {
        report(survey, generation, path, json_string_value(verdict));
    }
    return STATUS_OK;
}

/* In a copy that did not keep the hard links, each is a file of its own. */
static enum status verify_files(struct survey *survey, const struct generation *generation,
                                struct error *error) {
    enum status status = STATUS_OK;
    for (size_t index = 0; status == STATUS_OK && index < generation_file_count(generation);
         index++) {
        const struct listed_file *file = generation_file(generation, index);
        struct file_path source = backup_folder_source(&survey->folder, generation, file);
        status = verify_path(survey, generation, index, source.text, true, error);
        if (status == STATUS_OK && generation->state == GENERATION_RECORDED) {
            struct file_path link = backup_folder_link_path(generation->number, file->number);
            status = verify_path(survey, generation, index, link.text, false, error);
        }
    }
    return status;
}

/* Reads from the generation's start to where the next one on that log takes over, or to the end. */
static enum status read_log(struct survey *survey, const struct generation *generation,
                            const struct generation *next, struct archive_reader *reader,
                            struct error *error) {
    struct archive_record record = {.mark = generation->facts.start};
    enum status status = archive_reader_open(reader, backup_folder_log(&survey->folder, generation),
                                             generation->facts.start, error);
    while (status == STATUS_OK && record.kind != ARCHIVE_END &&
           (next == NULL || record.microseconds < next->facts.microseconds ||
            !history_has_reached(record.mark, next->facts.end))) {
        progress_show(&survey->progress, "Checking generation %" PRIu64 ": %s", generation->number,
                      reader->path.text);
        status = archive_read(reader, &record, error);
        survey->totals->group_count +=
            status == STATUS_OK && record.kind == ARCHIVE_WRITES &&
            (next == NULL || record.mark.position <= next->facts.start.position);
    }

    if (status == STATUS_OK &&
        (!reader->end.has_frames ||
         !history_has_reached(record.mark, (next != NULL ? next : generation)->facts.end))) {
        return error_set(error, STATUS_CORRUPT, "the end of %s is missing",
                         archive_folder(generation->log_number).text);
    }
    return status;
}

static enum status verify_log(struct survey *survey, size_t index, struct error *error) {
    const struct backup_folder *folder = &survey->folder;
    const struct generation *generation = backup_folder_at(folder, index);
    bool is_continued = index + 1 < backup_folder_count(folder) &&
                        generation[1].log_number == generation->log_number;
    const struct generation *next = is_continued ? &generation[1] : NULL;

    struct archive_reader reader = {0};
    enum status status = read_log(survey, generation, next, &reader, error);
    if (status == STATUS_CORRUPT || status == STATUS_NOT_FOUND) {
        report(survey, generation, "", error->message);
        status = STATUS_OK;
    } else if (reader.blemished_path.text[0] != 0) {
        report(survey, generation, reader.blemished_path.text, "damaged; no write is lost");
    }
    archive_reader_close(&reader);
    return status;
}

static enum status verify_generation(struct survey *survey, size_t index, struct error *error) {
    const struct generation *listed = backup_folder_at(&survey->folder, index);
    uint64_t damage_count = survey->totals->damage_count;
    struct generation generation;
    enum status status = backup_folder_read(&survey->folder, listed, &generation, error);
    if (status == STATUS_OK) {
        status = verify_files(survey, &generation, error);
    } else if (status == STATUS_CORRUPT || status == STATUS_NOT_FOUND) {
        report(survey, listed, "", error->message);
        status = STATUS_OK;
    }
    if (status == STATUS_OK && listed->log_number != 0) {
        status = verify_log(survey, index, error);
    }

    if (survey->totals->damage_count == damage_count) {
        survey->totals->newest_sound_number = listed->number;
    }
    survey->totals->generation_count++;
    generation_free(&generation);
    return status;
}

enum status backup_verify(const char *path, struct verify_totals *totals_out, struct error *error) {
    struct survey survey = {
        .totals = totals_out, .verdicts = json_object(), .progress = progress_start()};
    *totals_out = (struct verify_totals){0};
    enum status status = survey.verdicts == NULL ? error_no_memory(error)
                                                 : backup_folder_watch(&survey.folder, path, error);
    if (status == STATUS_OK && survey.folder.is_top_damaged && !survey.folder.is_served) {
        puts(MANIFEST_FILE ": damaged; nothing is lost, since a generation's record has it too");
        totals_out->damage_count++;
    }
    for (size_t index = 0; status == STATUS_OK && index < backup_folder_count(&survey.folder);
         index++) {
        status = verify_generation(&survey, index, error);
    }

    totals_out->is_served = survey.folder.is_served;
    progress_clear(&survey.progress);
    json_decref(survey.verdicts);
    backup_folder_close(&survey.folder);
    return status == STATUS_OK ? status : error_wrap(error, status, "checking %s", path);
}
