#include "engine/window_usage.h"

#include "compaction/safety.h"
#include "engine/state.h"

const char *lingering_text(enum lingering lingering) {
    static const char *const texts[] = {
        [LINGERING_UNFLUSHED] = "it is in the commit log until the next flush",
        [LINGERING_AMONG_LIVE_DATA] = "it shares a file with live data, until half of that is dead",
        [LINGERING_FEW_DELETED] = ("deleted rows stay until they are an eighth of their file; "
                                   "`stationdb compact` frees them now"),
        [LINGERING_DUE] = "its file is about to be removed or rewritten",
        [LINGERING_GRACE] = "deletions wait for gc_grace_seconds",
        [LINGERING_HIDES_MEMTABLE] = "it may hide an older write in memory, so a flush comes first",
        [LINGERING_HIDES_FILE] = ("it may hide older writes in a file that is mostly live; "
                                  "`stationdb compact` frees both"),
        [LINGERING_MERGE_FAILED] = "rewriting its file failed; see the server's log",
        [LINGERING_CLOCK_LEAP] =
            "the clock leapt forward, so it waits an hour; `stationdb compact` frees it now",
        [LINGERING_ENGINE_FAILED] = "the storage engine has failed; see the server's log",
    };
    return texts[lingering];
}

static bool may_hide_other_file(const struct source_list *sources, const struct file_source *file,
                                int64_t now_seconds) {
    struct purge_scope scope =
        purge_scope_of(&(struct source_list){.files = (struct file_source *)file, .file_count = 1});
    for (size_t index = 0; index < sources->file_count; index++) {
        const struct file_source *other = &sources->files[index];
        if (other != file && safety_is_neighbour(other, &scope, now_seconds)) {
            return true;
        }
    }
    return false;
}

static enum lingering explain_file(const struct engine *engine, const struct source_list *sources,
                                   const struct file_source *file) {
    int64_t now_seconds = clock_wall_seconds(engine->options.clock);
    const struct sstable_summary *summary = &file->summary;
    if (summary->liveness.first_expiry_seconds > now_seconds && summary->hidden_row_count == 0) {
        return LINGERING_NONE;
    }

    if (engine->failure.status != STATUS_OK) {
        return LINGERING_ENGINE_FAILED;
    }
    if (engine->clock_guard.doubted_until_seconds != 0) {
        return LINGERING_CLOCK_LEAP;
    }
    if (file->avoided_until_seconds > now_seconds) {
        return LINGERING_MERGE_FAILED;
    }

    if (summary->hidden_row_count > 0) {
        return plan_is_worth_erasing(summary) ? LINGERING_DUE : LINGERING_FEW_DELETED;
    }

    int64_t grace_seconds = sources->settings->gc_grace_seconds;
    if (summary_removable_seconds(summary, grace_seconds) > now_seconds) {
        int64_t deleted_seconds = MAX(summary->last_deletion_seconds, summary->last_null_seconds);
        return deleted_seconds > now_seconds - grace_seconds ? LINGERING_GRACE
                                                             : LINGERING_AMONG_LIVE_DATA;
    }
    if (safety_allows_drop(sources, file, now_seconds)) {
        return LINGERING_DUE;
    }
    return may_hide_other_file(sources, file, now_seconds) ? LINGERING_HIDES_FILE
                                                           : LINGERING_HIDES_MEMTABLE;
}

/* Adds one memtable or file to its window. */
static void add_part(struct buffer *windows, const struct table_settings *settings,
                     int64_t arrival_seconds, struct window_usage part) {
    part.start_seconds = plan_window(settings, arrival_seconds) * settings->window_seconds;
    for (size_t index = 0; index < BUFFER_COUNT(windows, struct window_usage); index++) {
        struct window_usage *window = &BUFFER_ITEMS(windows, struct window_usage)[index];
        if (window->start_seconds == part.start_seconds) {
            window->memtable_bytes += part.memtable_bytes;
            window->file_count += part.file_count;
            window->file_bytes += part.file_bytes;
            window->expiry_seconds = MAX(window->expiry_seconds, part.expiry_seconds);
            window->lingering = MAX(window->lingering, part.lingering);
            return;
        }
    }
    buffer_append(windows, &part, sizeof(part));
}

static struct window_usage measure_memtable(const struct memtable *memtable, int64_t now_seconds) {
    const struct liveness *liveness = memtable_liveness(memtable);
    bool lasts = liveness->lowest_lasting_timestamp != INT64_MAX;
    return (struct window_usage){
        .memtable_bytes = memtable_size_bytes(memtable),
        .expiry_seconds = lasts ? EXPIRY_NEVER : MAX(liveness->last_expiry_seconds, 0),
        .lingering =
            liveness->first_expiry_seconds <= now_seconds ? LINGERING_UNFLUSHED : LINGERING_NONE};
}

void engine_window_usage(const struct engine *engine, uint64_t storage_id, struct buffer *windows) {
    const struct stored_table *table = engine_find_table(engine, storage_id);
    if (table == NULL) {
        return;
    }

    const struct source_list *sources = &table->sources->list;
    const struct table_settings *settings = sources->settings;
    for (size_t index = 0; index < sources->memtable_count; index++) {
        const struct memtable_source *source = sources->memtables[index];
        add_part(windows, settings, source->arrival_seconds,
                 measure_memtable(source->memtable, clock_wall_seconds(engine->options.clock)));
    }

    for (size_t index = 0; index < sources->file_count; index++) {
        const struct file_source *file = &sources->files[index];
        struct window_usage part = {
            .file_count = 1,
            .file_bytes = (uint64_t)file->summary.file_bytes,
            .expiry_seconds = summary_removable_seconds(&file->summary, settings->gc_grace_seconds),
            .lingering = explain_file(engine, sources, file)};
        add_part(windows, settings, file->summary.arrival_seconds, part);
    }
}
