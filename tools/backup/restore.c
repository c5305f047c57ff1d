#include "tools/backup/restore.h"

#include "base/log.h"
#include "sstable/sstable.h"
#include "tools/backup/layout.h"
#include "tools/common/moment.h"
#include "tools/common/progress.h"

#include <inttypes.h>

#define UNFINISHED_PATH "restore.unfinished"

enum {
    MEMORY_BYTES = 256 << 20,
};

struct restoration {
    const struct backup_folder *folder;
    const struct tree *target;
    size_t memory_bytes;
    struct generation generation;
    struct restore_totals totals; /* Its time is the goal. */
    struct progress progress;
};

static struct moment_text text_of(int64_t microseconds) {
    return moment_format(microseconds / 1000);
}

/* Rebuilding */

static enum status apply_record(struct restoration *restoration, struct engine *engine,
                                const struct archive_record *record, struct error *error) {
    progress_show(&restoration->progress, "Replaying the log: %s",
                  text_of(record->microseconds).text);
    if (record->kind == ARCHIVE_WRITES) {
        restoration->totals.group_count++;
        return rebuild_apply_group(engine, &record->group, error);
    }
    if (record->kind == ARCHIVE_CHANGE) {
        restoration->totals.change_count++;
        return rebuild_apply_change(engine, record->change, error);
    }
    return STATUS_OK;
}

/* The log up to the base's own moment belongs to the base, whatever its times say. */
static enum status replay(struct restoration *restoration, struct archive_reader *reader,
                          struct engine *engine, struct error *error) {
    const struct base_facts *base = &restoration->generation.facts;
    int64_t goal_microseconds = restoration->totals.microseconds;
    int64_t reached_microseconds = base->microseconds;
    bool is_whole = history_has_reached(base->start, base->end);
    while (!is_whole || reached_microseconds < goal_microseconds) {
        struct archive_record record;
        enum status status = archive_read(reader, &record, error);
        if (status != STATUS_OK) {
            return status;
        }
        if (record.kind == ARCHIVE_END) {
            return error_set(error, STATUS_CORRUPT, "the end of %s is missing",
                             archive_folder(restoration->generation.log_number).text);
        }
        if (is_whole && record.microseconds > goal_microseconds) {
            break;
        }

        status = apply_record(restoration, engine, &record, error);
        if (status != STATUS_OK) {
            return status;
        }
        is_whole = is_whole || history_has_reached(record.mark, base->end);
        if (record.kind == ARCHIVE_TIME) {
            reached_microseconds = MAX(reached_microseconds, record.microseconds);
        }
    }
    return STATUS_OK;
}

/* The target holds the generation's table files. */
static enum status rebuild(struct restoration *restoration, struct error *error) {
    const struct generation *generation = &restoration->generation;
    struct budget budget = {.limit_bytes = restoration->memory_bytes};
    struct engine_options options = {
        .filesystem = restoration->target->filesystem, .clock = clock_system(), .budget = &budget};
    struct engine *engine = NULL;
    struct archive_reader reader = {0};

    enum status status =
        rebuild_begin(&options, buffer_bytes(&generation->manifest), &engine, error);
    if (status == STATUS_OK) {
        status = archive_reader_open(&reader, backup_folder_log(restoration->folder, generation),
                                     generation->facts.start, error);
    }
    if (status == STATUS_OK) {
        status = replay(restoration, &reader, engine, error);
    }
    if (status == STATUS_OK) {
        status = rebuild_finish(engine, error);
    }

    progress_clear(&restoration->progress);
    archive_reader_close(&reader);
    engine_close(engine);
    return status;
}

/* It is the copy that is tested, since that is what will be served. */
static enum status copy_file(struct restoration *restoration, size_t index, struct error *error) {
    const struct generation *generation = &restoration->generation;
    const struct listed_file *file = generation_file(generation, index);
    struct file_path from = backup_folder_source(restoration->folder, generation, file);
    struct file_path to = file_family_path(&sstable_files, file->number);
    enum status status =
        tree_copy(&restoration->folder->tree, from.text, restoration->target, to.text, error);
    if (status != STATUS_OK) {
        return status;
    }

    status = rebuild_verify_file(restoration->target->filesystem, to.text,
                                 generation_summary(generation, index), error);
    return status == STATUS_OK ? status : error_wrap(error, status, "%s", from.text);
}

static enum status copy_files(struct restoration *restoration, struct error *error) {
    struct filesystem *filesystem = restoration->target->filesystem;
    struct restore_totals *totals = &restoration->totals;
    totals->file_count = generation_file_count(&restoration->generation);
    totals->file_bytes = generation_size_bytes(&restoration->generation);

    enum status status = tree_make_folder(restoration->target, ".", sstable_files.folder, error);
    for (size_t index = 0; status == STATUS_OK && index < totals->file_count; index++) {
        progress_show(&restoration->progress, "Copying table file %zu of %" PRIu64, index + 1,
                      totals->file_count);
        status = copy_file(restoration, index, error);
    }
    progress_clear(&restoration->progress);
    return status == STATUS_OK ? filesystem->sync_folder(filesystem, sstable_files.folder, error)
                               : status;
}

/* Leaves the target empty after a failure. */
static enum status restore_generation(struct restoration *restoration,
                                      const struct generation *listed, struct error *error) {
    restoration->totals =
        (struct restore_totals){listed->number, .microseconds = restoration->totals.microseconds};
    enum status status =
        backup_folder_read(restoration->folder, listed, &restoration->generation, error);
    if (status == STATUS_OK) {
        status = copy_files(restoration, error);
    }
    if (status == STATUS_OK) {
        status = rebuild(restoration, error);
    }
    generation_free(&restoration->generation);

    const char *const leftovers[] = {MANIFEST_FILE, MANIFEST_FILE ".copy", sstable_files.folder};
    for (size_t index = 0; status != STATUS_OK && index < ARRAY_LENGTH(leftovers); index++) {
        struct error ignored;
        (void)tree_remove(restoration->target, leftovers[index], &ignored);
    }
    return status == STATUS_OK ? status
                               : error_wrap(error, status, "generation %" PRIu64, listed->number);
}

/* Choosing */

/* Times are shown in milliseconds, and a generation answers to the time that is shown for it. */
static int64_t shown_start(const struct generation *generation) {
    return generation->facts.microseconds - generation->facts.microseconds % 1000;
}

static enum status refuse_time(int64_t microseconds, int64_t earlier, int64_t later,
                               struct error *error) {
    if (earlier != INT64_MIN && later != INT64_MAX) {
        return error_set(error, STATUS_INVALID,
                         "it does not hold %s; the nearest moments that it holds are %s and %s",
                         text_of(microseconds).text, text_of(earlier).text, text_of(later).text);
    }
    return error_set(error, STATUS_INVALID, "it does not hold %s; its %s moment is %s",
                     text_of(microseconds).text, later == INT64_MAX ? "latest" : "earliest",
                     text_of(later == INT64_MAX ? earlier : later).text);
}

/* The newest generation that holds the moment, or the one with the number if that is not 0. */
static enum status choose_by_time(const struct backup_folder *folder, int64_t microseconds,
                                  uint64_t number, const struct generation **chosen_out,
                                  struct error *error) {
    int64_t earlier = INT64_MIN;
    int64_t later = INT64_MAX;
    uint64_t short_log_number = 0; /* Of one that ends too early. */
    for (size_t index = backup_folder_count(folder); index-- > 0;) {
        const struct generation *generation = backup_folder_at(folder, index);
        if (generation->state == GENERATION_DAMAGED ||
            (number != 0 && generation->number != number)) {
            continue;
        }
        if (shown_start(generation) > microseconds) {
            later = MIN(later, generation->facts.microseconds);
            continue;
        }

        if (generation->log_number != 0 && generation->log_number == short_log_number) {
            continue;
        }

        struct archive_end end;
        enum status status = backup_folder_find_end(folder, generation, &end, error);
        if (status != STATUS_OK || microseconds <= end.microseconds) {
            *chosen_out = generation;
            return status;
        }
        earlier = MAX(earlier, end.microseconds);
        short_log_number = end.has_frames ? generation->log_number : 0;
    }

    return earlier == INT64_MIN && later == INT64_MAX
               ? error_set(error, STATUS_CORRUPT, "the record of each generation is damaged")
               : refuse_time(microseconds, earlier, later, error);
}

static enum status choose(const struct backup_folder *folder, uint64_t number,
                          int64_t *microseconds, const struct generation **chosen_out,
                          struct error *error) {
    const struct generation *named =
        number == 0 ? backup_folder_newest(folder) : backup_folder_find(folder, number);
    if (named == NULL) {
        return error_set(
            error, STATUS_INVALID,
            "it has no generation %" PRIu64 "; `stationdb backup DIR --list` shows them", number);
    }
    if (named->state == GENERATION_DAMAGED && (number != 0 || *microseconds == RESTORE_LATEST)) {
        return error_set(
            error, STATUS_CORRUPT,
            "%s is damaged; choose an earlier one with `stationdb restore --generation`",
            file_family_path(&generation_records, named->number).text);
    }
    if (*microseconds != RESTORE_LATEST) {
        return choose_by_time(folder, *microseconds, number, chosen_out, error);
    }

    struct archive_end end;
    enum status status = backup_folder_find_end(folder, named, &end, error);
    *microseconds = end.microseconds;
    *chosen_out = named;
    if (status == STATUS_OK && end.is_damaged && !end.has_frames) {
        return error_set(error, STATUS_CORRUPT,
                         "%s is missing or incomplete, and generation %" PRIu64
                         " goes on in it; choose a moment with `stationdb restore --at`",
                         archive_folder(named->log_number).text, named->number);
    }
    return status;
}

/* An earlier generation on the same log reaches the same moments, by a longer replay. */
static const struct generation *find_stand_in(const struct backup_folder *folder,
                                              const struct generation *failed) {
    for (size_t index = backup_folder_count(folder); failed->log_number != 0 && index-- > 0;) {
        const struct generation *generation = backup_folder_at(folder, index);
        if (generation->number < failed->number && generation->log_number == failed->log_number) {
            return generation;
        }
    }
    return NULL;
}

static enum status restore_or_stand_in(struct restoration *restoration,
                                       const struct generation *generation, struct error *error) {
    for (;;) {
        enum status status = restore_generation(restoration, generation, error);
        generation = find_stand_in(restoration->folder, generation);
        if ((status != STATUS_CORRUPT && status != STATUS_NOT_FOUND) || generation == NULL) {
            return status;
        }
        log_warning("%s; trying generation %" PRIu64, error->message, generation->number);
    }
}

static enum status refuse_contents(const struct tree *tree, const char *path, struct error *error) {
    bool is_empty = false;
    enum status status = tree_is_empty(tree, &is_empty, error);
    return status != STATUS_OK || is_empty
               ? status
               : error_set(error, STATUS_INVALID, "%s is not empty; choose a new folder", path);
}

/* Until this ends, the folder would serve as an earlier moment, or as an empty database. */
static enum status restore_under_mark(struct restoration *restoration,
                                      const struct generation *generation, struct error *error) {
    const struct tree *target = restoration->target;
    enum status status = tree_store(target, ".", UNFINISHED_PATH, (struct bytes){0}, error);
    if (status != STATUS_OK) {
        return status;
    }

    struct error ignored;
    status = restore_or_stand_in(restoration, generation, error);
    if (status != STATUS_OK) {
        (void)tree_remove(target, UNFINISHED_PATH, &ignored);
        return status;
    }

    status = tree_remove(target, UNFINISHED_PATH, error);
    return status == STATUS_OK ? target->filesystem->sync_folder(target->filesystem, ".", error)
                               : status;
}

/* Looks before it locks, so that a folder which was named by mistake gets no lock files. */
static enum status open_target(struct tree *target, const char *path, struct error *error) {
    enum status status = tree_open(target, path, false, error);
    if (status == STATUS_OK) {
        status = refuse_contents(target, path, error);
    }
    tree_close(target);

    if (status == STATUS_OK || status == STATUS_NOT_FOUND) {
        status = tree_open(target, path, true, error);
    }
    return status == STATUS_OK ? refuse_contents(target, path, error) : status;
}

enum status backup_restore(const struct restore_options *options, struct restore_totals *totals_out,
                           struct error *error) {
    struct backup_folder folder = {0};
    struct tree target = {0};
    struct restoration restoration = {&folder, &target, MEMORY_BYTES,
                                      .totals.microseconds = options->microseconds,
                                      .progress = progress_start()};
    const struct generation *generation = NULL;

    enum status status = backup_folder_watch(&folder, options->backup_path, error);
    if (status == STATUS_OK) {
        status = choose(&folder, options->generation_number, &restoration.totals.microseconds,
                        &generation, error);
    }
    if (status == STATUS_OK) {
        status = open_target(&target, options->target_path, error);
    }
    if (status == STATUS_OK) {
        status = restore_under_mark(&restoration, generation, error);
    }

    *totals_out = restoration.totals;
    tree_close(&target);
    backup_folder_close(&folder);
    return status == STATUS_OK ? status
                               : error_wrap(error, status, "the backup %s", options->backup_path);
}

/* Serving the backup folder itself */

static enum status restore_top(struct backup_folder *folder, size_t memory_bytes,
                               struct error *error) {
    struct restoration restoration = {folder, &folder->tree, memory_bytes,
                                      .totals.microseconds = RESTORE_LATEST,
                                      .progress = progress_start()};
    const struct generation *newest = NULL;
    enum status status = choose(folder, 0, &restoration.totals.microseconds, &newest, error);
    if (status == STATUS_OK) {
        status = backup_folder_read(folder, newest, &restoration.generation, error);
    }
    if (status == STATUS_OK) {
        status = layout_top(folder, &restoration.generation, error);
    }
    if (status == STATUS_OK && newest->log_number != 0) {
        log_info("this folder is a backup, so its log is replayed up to %s",
                 text_of(restoration.totals.microseconds).text);
        status = rebuild(&restoration, error);
    }
    generation_free(&restoration.generation);
    return status;
}

static bool is_unfinished(const char *path) {
    struct tree tree = {0};
    struct error ignored;
    bool has_mark = tree_open(&tree, path, false, &ignored) == STATUS_OK &&
                    tree_has(&tree, UNFINISHED_PATH, NULL);
    tree_close(&tree);
    return has_mark;
}

enum status backup_prepare_to_serve(const char *path, size_t memory_bytes, struct error *error) {
    if (is_unfinished(path)) {
        return error_set(error, STATUS_INVALID,
                         "a restore into %s has not finished; if it was interrupted, empty that "
                         "folder and run `stationdb restore` again",
                         path);
    }
    if (!backup_folder_has_generations(path)) {
        return STATUS_OK;
    }

    struct backup_folder folder = {0};
    enum status status = tree_open(&folder.tree, path, true, error);
    if (status != STATUS_OK || tree_has(&folder.tree, wal_files.folder, NULL)) {
        backup_folder_close(&folder);
        return status;
    }

    status = backup_folder_load(&folder, error);
    const struct generation *newest = backup_folder_newest(&folder);
    if (status == STATUS_OK && !folder.is_served && newest == NULL) {
        status = error_set(error, STATUS_INVALID, "it holds no whole generation");
    } else if (status == STATUS_OK && !folder.is_served && newest->state != GENERATION_UNRECORDED) {
        status = restore_top(&folder, memory_bytes, error);
    }
    backup_folder_close(&folder);
    return status == STATUS_OK ? status : error_wrap(error, status, "the backup %s", path);
}
