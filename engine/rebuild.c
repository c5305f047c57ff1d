#include "engine/rebuild.h"

#include "engine/manifest.h"
#include "sstable/walk.h"

#include <inttypes.h>

enum status rebuild_begin(const struct engine_options *options, struct bytes manifest,
                          struct engine **engine_out, struct error *error) {
    struct engine *engine = engine_create(options);
    enum status status =
        engine == NULL ? error_no_memory(error) : manifest_decode_snapshot(engine, manifest, error);
    if (status != STATUS_OK) {
        engine_close(engine);
        return error_wrap(error, status, "reading the manifest");
    }

    *engine_out = engine;
    return STATUS_OK;
}

static void gather_facts(const struct engine *engine, struct base_facts *facts) {
    facts->is_untouched = engine->manifest.number == MANIFEST_UNNUMBERED;
    facts->salt = engine->salt;
    facts->history = engine->history;
    facts->microseconds = engine->history.backed_up_microseconds;
    facts->start = facts->end = history_end(&engine->history);
    facts->start.position = engine->applied_position;

    /* Release 0.1.0 kept no history, and flushed before every backup. */
    if (engine->history.epoch_count == 0) {
        int64_t seconds = MIN(MAX(engine->clock_guard.wall_seconds, 0), (int64_t)UINT32_MAX);
        facts->microseconds = seconds * MICROSECONDS_PER_SECOND;
        facts->end = facts->start;
    }

    buffer_clear(&facts->summaries);
    for (size_t table = 0; table < engine->table_count; table++) {
        const struct source_list *sources = &engine->tables[table].sources->list;
        for (size_t index = 0; index < sources->file_count; index++) {
            buffer_append(&facts->summaries, &sources->files[index].summary,
                          sizeof(struct sstable_summary));
        }
    }
}

enum status rebuild_describe(struct bytes manifest, struct base_facts *facts, struct error *error) {
    struct budget budget = {0};
    struct engine_options options = {.clock = clock_system(), .budget = &budget};
    struct engine *engine = NULL;
    enum status status = rebuild_begin(&options, manifest, &engine, error);
    if (status != STATUS_OK) {
        return status;
    }

    gather_facts(engine, facts);
    engine_close(engine);
    return facts->summaries.failed ? error_no_memory(error) : STATUS_OK;
}

/* A walk opens a file by its number, and this has it open another path. */
struct verification {
    struct filesystem alias;
    struct walk_visitor visitor;
    struct filesystem *filesystem;
    const char *path;
};

static enum status open_alias(struct filesystem *alias, const char *path, enum file_mode mode,
                              struct file **file_out, struct error *error) {
    (void)path;
    const struct verification *verification = CONTAINER_OF(alias, struct verification, alias);
    return verification->filesystem->open(verification->filesystem, verification->path, mode,
                                          file_out, error);
}

static enum status accept_rows(struct walk_visitor *visitor, const struct block *block,
                               struct extent extent, struct error *error) {
    (void)visitor, (void)block, (void)extent, (void)error;
    return STATUS_OK;
}

static enum status refuse_damage(struct walk_visitor *visitor, struct extent extent,
                                 bool may_hold_rows, struct error *error) {
    (void)visitor, (void)may_hold_rows;
    return error_set(error, STATUS_CORRUPT, "damaged at byte %" PRIu64, extent.offset);
}

enum status rebuild_verify_file(struct filesystem *filesystem, const char *path,
                                const struct sstable_summary *summary, struct error *error) {
    struct verification verification = {
        *filesystem, {.on_rows = accept_rows, .on_damage = refuse_damage}, filesystem, path};
    verification.alias.open = open_alias;
    return sstable_walk(&verification.alias, summary, &verification.visitor, error);
}

static enum status flush_outcome(const struct engine *engine, struct error *error) {
    if (engine->flush_failure.status != STATUS_OK) {
        *error = engine->flush_failure.error;
    }
    return engine->flush_failure.status;
}

enum status rebuild_apply_group(struct engine *engine, const struct wal_group *group,
                                struct error *error) {
    if (group->position < engine->applied_position || group->end_position <= group->position) {
        return error_set(error, STATUS_CORRUPT, "a group of writes is out of order");
    }

    enum status status = recovery_apply_group(engine, group, error);
    return status == STATUS_OK ? flush_outcome(engine, error) : status;
}

enum status rebuild_apply_change(struct engine *engine, struct bytes change, struct error *error) {
    return manifest_apply_change(engine, change, error);
}

enum status rebuild_finish(struct engine *engine, struct error *error) {
    engine_freeze_all(engine);
    flush_now(engine);
    enum status status = flush_outcome(engine, error);
    if (status == STATUS_OK) {
        status = manifest_store_now(engine, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    for (struct held_file *file = engine->retired_files; file != NULL; file = file->next_retired) {
        file->is_obsolete = true;
    }
    return engine_make_folders(engine->options.filesystem, error);
}
