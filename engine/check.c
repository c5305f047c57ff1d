/* Works on an engine that never runs: it starts no job, and flushes on this thread. */
#include "engine/check.h"

#include "engine/manifest.h"
#include "engine/originals.h"
#include "engine/strays.h"
#include "sstable/rescue.h"
#include "sstable/walk.h"

struct check {
    struct engine *engine;
    bool salvages;
    struct check_listener *listener;
    struct check_result result;
    uint64_t total_bytes;
    uint64_t log_end_position;
};

struct file_check {
    struct walk_visitor visitor;
    struct check *check;
    const struct sstable_summary *summary;
    struct finding finding; /* Its first token is that of the last sound row. */
    bool is_finding_open;   /* It waits for the next sound row. */
};

static void report(struct check *check, const struct finding *finding) {
    check->result.damage_count += finding->loss != LOSS_UNFINISHED;
    check->listener->on_finding(check->listener, finding);
}

static void close_finding(struct file_check *file, int64_t next_token) {
    if (file->is_finding_open) {
        file->is_finding_open = false;
        file->finding.last_token = next_token;
        if (next_token < file->summary->first_token) {
            file->finding.loss = LOSS_NONE;
        }
        report(file->check, &file->finding);
    }
}

static enum status note_rows(struct walk_visitor *visitor, const struct block *block,
                             struct extent extent, struct error *error) {
    (void)error;
    struct file_check *file = CONTAINER_OF(visitor, struct file_check, visitor);
    struct check *check = file->check;
    close_finding(file, block->partitions[0].key.token);
    file->finding.first_token =
        MAX(block->partitions[block->partition_count - 1].key.token, file->summary->first_token);

    check->listener->on_progress(check->listener, check->result.file_bytes + extent.offset,
                                 check->total_bytes);
    return STATUS_OK;
}

static enum status note_file_damage(struct walk_visitor *visitor, struct extent extent,
                                    bool may_hold_rows, struct error *error) {
    (void)error;
    struct file_check *file = CONTAINER_OF(visitor, struct file_check, visitor);
    if (!file->is_finding_open) {
        file->is_finding_open = true;
        file->finding.offset = extent.offset;
        file->finding.loss = LOSS_NONE;
    }
    if (may_hold_rows) {
        file->finding.loss = LOSS_ROWS;
    }
    return STATUS_OK;
}

static enum status verify_file(struct check *check, const struct stored_table *table,
                               const struct sstable_summary *summary, struct error *error) {
    struct file_check file = {
        .visitor = {.on_rows = note_rows, .on_damage = note_file_damage},
        .check = check,
        .summary = summary,
        .finding = {.path = file_family_path(&sstable_files, (uint64_t)summary->number),
                    .storage_id = table->storage_id,
                    .first_token = summary->first_token}};
    enum status status =
        sstable_walk(check->engine->options.filesystem, summary, &file.visitor, error);
    close_finding(&file, summary->last_token);

    check->result.file_count++;
    check->result.file_bytes += (uint64_t)summary->file_bytes;
    return status;
}

/* The old file stays where it is, for the next start to remove once no manifest lists it. */
static enum status replace_file(struct engine *engine, struct source_set *sources, size_t index,
                                struct error *error) {
    const struct sstable_summary *damaged = &sources->list.files[index].summary;
    struct sstable_writer_options output = {.filesystem = engine->options.filesystem,
                                            .settings = &sources->settings,
                                            .compression = FRAME_ZSTD,
                                            .block_bytes = engine->options.block_bytes,
                                            .number = engine->next_file_number++};
    struct sstable_summary rescued;
    struct file_path path = file_family_path(&sstable_files, (uint64_t)damaged->number);
    enum status status = originals_keep(output.filesystem, path.text, error);
    if (status == STATUS_OK) {
        status = sstable_rescue(damaged, output, &rescued, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    source_set_remove_file(sources, index);
    return rescued.file_bytes == 0 || source_set_adopt_file(sources, &rescued)
               ? STATUS_OK
               : error_no_memory(error);
}

/* Backwards, since a replacement moves only files from the end. */
static enum status check_table(struct check *check, struct stored_table *table,
                               struct error *error) {
    enum status status = STATUS_OK;
    for (size_t index = table->sources->list.file_count; index-- > 0 && status == STATUS_OK;) {
        uint64_t damage_count = check->result.damage_count;
        status = verify_file(check, table, &table->sources->list.files[index].summary, error);
        if (status == STATUS_OK && check->salvages && check->result.damage_count > damage_count) {
            status = replace_file(check->engine, table->sources, index, error);
        }
    }
    return status;
}

static enum status check_tables(struct check *check, struct error *error) {
    struct engine *engine = check->engine;
    for (size_t index = 0; index < engine->table_count; index++) {
        check->total_bytes +=
            engine_table_usage(engine, engine->tables[index].storage_id).file_bytes;
    }

    enum status status = STATUS_OK;
    for (size_t index = 0; index < engine->table_count && status == STATUS_OK; index++) {
        status = check_table(check, &engine->tables[index], error);
    }
    return status;
}

static enum status verify_group(void *context, const struct wal_group *group, struct error *error) {
    struct check *check = context;
    check->result.log_group_count++;
    check->log_end_position = group->end_position;
    return recovery_check_group(group, error);
}

static enum status note_log_damage(void *context, const struct wal_damage *damage,
                                   struct error *error) {
    (void)error;
    report(context, &(struct finding){.path = file_family_path(
                                          &wal_files, wal_position_segment(damage->position)),
                                      .offset = wal_position_offset(damage->position),
                                      .loss = damage->is_tail ? LOSS_UNFINISHED : LOSS_WRITES,
                                      .earlier_seconds = damage->earlier_seconds,
                                      .later_seconds = damage->later_seconds});
    return STATUS_OK;
}

static enum status keep_segment(void *context, const struct wal_damage *damage,
                                struct error *error) {
    const struct engine *engine = context;
    struct file_path path = file_family_path(&wal_files, wal_position_segment(damage->position));
    return originals_keep(engine->options.filesystem, path.text, error);
}

static enum status run_replay(const struct engine *engine, struct wal_replay replay,
                              struct error *error) {
    replay.filesystem = engine->options.filesystem;
    replay.salt = engine->salt;
    replay.position = engine->applied_position;
    enum status status = wal_replay(&replay, error);
    buffer_free(&replay.segments);
    return status;
}

/* Puts every sound group into table files, so that no start needs this log again. */
static enum status flush_log(struct engine *engine, struct error *error) {
    struct wal_replay replay = {
        .apply = recovery_apply_group, .on_damage = keep_segment, .context = engine};
    enum status status = run_replay(engine, replay, error);
    if (status != STATUS_OK) {
        return status;
    }

    engine_freeze_all(engine);
    flush_now(engine);
    *error = engine->flush_failure.error;
    return engine->flush_failure.status;
}

/* Returns whether any proves that the manifest is older than the folder. */
static bool report_strays(struct check *check, const struct buffer *strays) {
    const struct engine *engine = check->engine;
    uint64_t position = MAX(check->log_end_position, engine->applied_position);
    bool is_backup = engine->manifest.number == MANIFEST_UNNUMBERED;
    if (is_backup || strays_find_unaccounted(engine, strays, position) == NULL) {
        return false;
    }

    for (size_t index = 0; index < BUFFER_COUNT(strays, struct stray); index++) {
        const struct stray *stray = &BUFFER_ITEMS(strays, struct stray)[index];
        bool has_table = engine_find_table(engine, stray->identity.storage_id) != NULL;
        if (stray->identity.state == SSTABLE_WHOLE) {
            report(check, &(struct finding){file_family_path(&sstable_files, stray->number),
                                            .loss = has_table ? LOSS_UNLISTED : LOSS_TABLE,
                                            .storage_id = stray->identity.storage_id});
        }
    }
    return true;
}

static enum status check_log(struct check *check, const struct buffer *strays,
                             struct error *error) {
    uint64_t damage_count = check->result.damage_count;
    struct wal_replay replay = {
        .apply = verify_group, .on_damage = note_log_damage, .context = check};
    enum status status = run_replay(check->engine, replay, error);
    bool is_manifest_old = status == STATUS_OK && report_strays(check, strays);
    if (status == STATUS_OK && check->salvages && check->result.damage_count > damage_count) {
        status = flush_log(check->engine, error);
    }
    if (status == STATUS_OK && check->salvages && is_manifest_old) {
        status = strays_adopt(check->engine, strays, error);
    }
    return status;
}

/* Takes the copy instead, if that is sound and the snapshot is missing, damaged or older. */
static enum status read_snapshot(struct check *check, struct buffer *contents,
                                 struct error *error) {
    struct filesystem *filesystem = check->engine->options.filesystem;
    enum status status = file_read_whole(filesystem, MANIFEST_PATH, contents, error);
    size_t offset = 0;
    bool is_damaged = status == STATUS_OK && manifest_mend(contents, &offset);

    struct buffer copy = {0};
    struct error ignored;
    uint64_t number = 0;
    uint64_t copy_number = 0;
    bool is_sound = status == STATUS_OK && manifest_read_number(buffer_bytes(contents), &number);
    if (file_read_whole(filesystem, MANIFEST_COPY_PATH, &copy, &ignored) == STATUS_OK &&
        manifest_read_number(buffer_bytes(&copy), &copy_number) &&
        (!is_sound || copy_number > number)) {
        buffer_free(contents);
        *contents = copy;
        is_damaged = true;
        offset = 0;
        status = STATUS_OK;
    } else {
        buffer_free(&copy);
    }

    if (is_damaged) {
        report(check, &(struct finding){{MANIFEST_PATH}, offset, .loss = LOSS_NONE});
    }
    return status;
}

static enum status check_manifest(struct check *check, struct error *error) {
    struct engine *engine = check->engine;
    struct buffer contents = {0};
    enum status status = read_snapshot(check, &contents, error);
    if (status == STATUS_OK) {
        status = manifest_decode(engine, buffer_bytes(&contents), error);
    }
    if (status == STATUS_OK) {
        check->listener->on_catalog(check->listener, engine_catalog(engine));
    }
    if (status == STATUS_OK && engine->manifest.later_number > engine->manifest.number) {
        report(check, &(struct finding){
                          {MANIFEST_LOG_PATH}, engine->manifest.log_bytes, .loss = LOSS_EDITS});
    }
    buffer_free(&contents);
    return status;
}

/* The one step that makes a salvage count. */
static enum status store_manifest(struct engine *engine, struct error *error) {
    /* What is left continues no backup, so the next one must start afresh. */
    engine->history = (struct history){0};

    enum status status = originals_keep(engine->options.filesystem, MANIFEST_PATH, error);
    return status == STATUS_OK ? manifest_store_now(engine, error) : status;
}

enum status engine_check(const struct engine_options *options, bool salvages,
                         struct check_listener *listener, struct check_result *result_out,
                         struct error *error) {
    struct check check = {engine_create(options), salvages, .listener = listener};
    enum status status =
        check.engine == NULL ? error_no_memory(error) : check_manifest(&check, error);
    if (status == STATUS_OK && salvages) {
        status = engine_make_folders(options->filesystem, error);
    }
    struct buffer strays = {0};
    if (status == STATUS_OK) {
        status = strays_find(check.engine, false, &strays, error);
    }
    if (status == STATUS_OK) {
        status = check_tables(&check, error);
    }
    if (status == STATUS_OK) {
        status = check_log(&check, &strays, error);
    }
    if (status == STATUS_OK && salvages && check.result.damage_count > 0) {
        status = store_manifest(check.engine, error);
    }

    buffer_free(&strays);
    engine_close(check.engine);
    *result_out = check.result;
    return status;
}
