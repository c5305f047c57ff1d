#include "compaction/safety.h"

static void widen(struct purge_scope *scope, const struct liveness *liveness, int64_t first_token,
                  int64_t last_token) {
    scope->highest_timestamp = MAX(scope->highest_timestamp, liveness->highest_timestamp);
    scope->first_expiry_seconds = MIN(scope->first_expiry_seconds, liveness->first_expiry_seconds);
    scope->first_token = MIN(scope->first_token, first_token);
    scope->last_token = MAX(scope->last_token, last_token);
}

struct purge_scope purge_scope_of(const struct source_list *inputs) {
    struct purge_scope scope = {INT64_MIN, EXPIRY_NEVER, INT64_MAX, INT64_MIN};
    for (size_t index = 0; index < inputs->memtable_count; index++) {
        widen(&scope, memtable_liveness(inputs->memtables[index]->memtable), INT64_MIN, INT64_MAX);
    }
    for (size_t index = 0; index < inputs->file_count; index++) {
        const struct sstable_summary *summary = &inputs->files[index].summary;
        widen(&scope, &summary->liveness, summary->first_token, summary->last_token);
    }
    return scope;
}

int64_t safety_purge_seconds(const struct source_list *sources, size_t skipped_count,
                             const struct purge_scope *scope, int64_t now_seconds) {
    int64_t purge_seconds = now_seconds;
    for (size_t index = skipped_count; index < sources->memtable_count; index++) {
        const struct memtable_source *source = sources->memtables[index];
        const struct liveness *liveness = memtable_liveness(source->memtable);
        if (liveness_lowest_timestamp(liveness, now_seconds) <= scope->highest_timestamp) {
            purge_seconds = MIN(purge_seconds, source->arrival_seconds);
        }
    }
    return purge_seconds;
}

bool safety_is_neighbour(const struct file_source *file, const struct purge_scope *scope,
                         int64_t now_seconds) {
    const struct sstable_summary *summary = &file->summary;
    return summary->first_token <= scope->last_token && summary->last_token >= scope->first_token &&
           liveness_lowest_timestamp(&summary->liveness, now_seconds) <= scope->highest_timestamp;
}

bool safety_allows_drop(const struct source_list *sources, const struct file_source *file,
                        int64_t now_seconds) {
    int64_t removable_seconds =
        summary_removable_seconds(&file->summary, sources->settings->gc_grace_seconds);
    if (removable_seconds > now_seconds) {
        return false;
    }

    struct purge_scope scope =
        purge_scope_of(&(struct source_list){.files = (struct file_source *)file, .file_count = 1});
    for (size_t index = 0; index < sources->file_count; index++) {
        const struct file_source *other = &sources->files[index];
        if (other != file && safety_is_neighbour(other, &scope, now_seconds)) {
            return false;
        }
    }
    return removable_seconds <= safety_purge_seconds(sources, 0, &scope, now_seconds);
}
