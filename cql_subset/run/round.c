#include "cql_subset/run/round.h"

#include "cql_subset/run/state.h"
#include "cql_subset/write/condition.h"
#include "engine/overlay.h"
#include "row/merge.h"

enum {
    /* Of its rows or its answers. Only a round of one takes more. */
    ROUND_BYTES = 256 * 1024,
};

struct table_overlay {
    uint64_t storage_id;
    struct overlay *overlay;
};

struct work {
    bool is_large;
    struct buffer *mutations;
    size_t last_offset; /* Of the last of those. */
    size_t answer_bytes;
    struct buffer overlays;
};

/* Reading the round's own rows */

static struct overlay *find_overlay(const struct work *work, uint64_t storage_id) {
    const struct table_overlay *tables = BUFFER_ITEMS(&work->overlays, struct table_overlay);
    for (size_t index = 0; index < BUFFER_COUNT(&work->overlays, struct table_overlay); index++) {
        if (tables[index].storage_id == storage_id) {
            return tables[index].overlay;
        }
    }
    return NULL;
}

static bool add_overlay(struct work *work, struct batch_source source) {
    if (find_overlay(work, source.storage_id) != NULL) {
        return true;
    }

    struct table_overlay table = {source.storage_id, overlay_create(source.snapshot)};
    if (table.overlay == NULL || buffer_reserve(&work->overlays, sizeof(table)) == NULL) {
        overlay_destroy(table.overlay);
        return false;
    }
    buffer_append(&work->overlays, &table, sizeof(table));
    return true;
}

/* False when out of memory. */
static bool lay_over(struct work *work, const struct round_member *member, struct bytes mutations) {
    bool has_memory = true;
    for (size_t index = 0; has_memory && index < member->batch.count; index++) {
        has_memory = add_overlay(work, member->sources[index]);
    }

    struct byte_reader reader = byte_reader_of(mutations);
    while (has_memory && reader.remaining_bytes > 0) {
        struct mutation mutation = mutation_take(&reader);
        struct error ignored;
        has_memory =
            overlay_add(find_overlay(work, mutation.storage_id), mutation, &ignored) == STATUS_OK;
    }
    return has_memory;
}

static struct batch_source *list_sources(struct execution *execution, const struct work *work,
                                         const struct round_member *member) {
    struct batch_source *sources =
        execution_allocate(execution, member->batch.count, sizeof(*sources));
    for (size_t index = 0; sources != NULL && index < member->batch.count; index++) {
        sources[index] = member->sources[index];
        if (sources[index].snapshot.sources == NULL) {
            cql_error_format(execution->error, CQL_INVALID, "table %s does not exist",
                             member->batch.entries[index].plan->where.table->name);
            return NULL;
        }

        struct overlay *overlay = find_overlay(work, sources[index].storage_id);
        if (overlay != NULL) {
            sources[index].snapshot = overlay_snapshot(overlay);
        }
    }
    return sources;
}

/* Gathering the rows */

static bool is_same_row(struct mutation left, struct mutation right) {
    struct row_prefix first = row_load_prefix(&left.row.data);
    struct row_prefix second = row_load_prefix(&right.row.data);
    return left.storage_id == right.storage_id &&
           bytes_equal(left.partition_key, right.partition_key) && first.kind == second.kind &&
           first.kind != ROW_RANGE_DELETION && bytes_equal(first.clustering, second.clustering);
}

/*
 * A hot row then leaves one version for each round, not one for each update, for reads to merge.
 * False, with nothing changed, unless `added` is one more version of the last row.
 */
static bool merge_into_last(struct work *work, struct bytes added) {
    struct byte_reader lasts = byte_reader_of(buffer_bytes(work->mutations));
    byte_reader_take(&lasts, work->last_offset);
    struct byte_reader nexts = byte_reader_of(added);
    struct mutation last = mutation_take(&lasts);
    struct mutation next = mutation_take(&nexts);
    if (lasts.remaining_bytes > 0 || nexts.remaining_bytes > 0 || !is_same_row(last, next)) {
        return false;
    }

    struct row_buffer rows[3] = {0};
    struct buffer merged = {0};
    bool is_merged = row_decode(last.row.data, &rows[0]) && row_decode(next.row.data, &rows[1]) &&
                     row_merge(&rows[0], &rows[1].row, &rows[2]);
    if (is_merged) {
        mutation_append(&merged, last.storage_id, last.partition_key, &rows[0].row);
        is_merged = !merged.failed && work->last_offset + merged.length < work->mutations->capacity;
    }
    if (is_merged) {
        work->mutations->length = work->last_offset;
        buffer_append_bytes(work->mutations, buffer_bytes(&merged));
    }

    buffer_free(&merged);
    for (size_t index = 0; index < ARRAY_LENGTH(rows); index++) {
        buffer_free(&rows[index].cells);
    }
    return is_merged;
}

/* False, with nothing changed, if the round has no room for them. */
static bool gather(struct work *work, struct buffer *staged) {
    struct buffer *mutations = work->mutations;
    if (mutations->length == 0) {
        *mutations = *staged;
        *staged = (struct buffer){0};
        return true;
    }
    if (mutations->length + staged->length > ROUND_BYTES ||
        buffer_reserve(mutations, staged->length) == NULL) {
        return false;
    }

    if (!merge_into_last(work, buffer_bytes(staged))) {
        work->last_offset = mutations->length;
        buffer_append_bytes(mutations, buffer_bytes(staged));
    }
    return true;
}

/* One member */

static bool work_out_rows(struct execution *execution, const struct work *work,
                          struct round_member *member, struct writer *writer) {
    const struct batch *batch = &member->batch;
    const struct batch_source *sources = list_sources(execution, work, member);
    if (sources == NULL) {
        return false;
    }

    struct buffer *body = &member->deferred.later.body;
    bool applies = true;
    if (!batch->is_conditional) {
        result_append_void(body);
    } else if (!condition_decide(execution, batch, sources->snapshot,
                                 member->deferred.protocol_version, &applies, body)) {
        return false;
    }
    if (body->failed) {
        return cql_no_memory(execution->error);
    }
    return !applies || batch_run(execution, batch, sources, writer);
}

/* Leaves nothing staged after a failure. */
static void answer(const struct work *work, struct round_member *member, struct writer *writer) {
    struct deferred *deferred = &member->deferred;
    struct execution execution;
    deferred->later.failed = true;
    if (deferred_begin_execution(deferred, &execution)) {
        execution.is_modest = !work->is_large;
        deferred->later.failed = !work_out_rows(&execution, work, member, writer);
        member->is_large |= execution.has_met_large_row;
        deferred_end_execution(deferred, &execution);
    }
    if (deferred->later.failed) {
        buffer_free(&writer->staged);
    }
}

/* Returns whether the round can go on. A member that does not fit in it is left without answer. */
static bool take_member(struct work *work, struct round_member **member) {
    struct round_member *own = *member;
    struct cql_later *later = &own->deferred.later;
    if (own->is_large && !work->is_large) {
        return false;
    }

    struct writer writer = {.limits = own->deferred.cql->write_limits};
    answer(work, own, &writer);

    struct bytes staged = buffer_bytes(&writer.staged);
    work->answer_bytes += later->body.length;
    bool goes_on = own->next != NULL && work->answer_bytes < ROUND_BYTES &&
                   work->mutations->length + staged.length < ROUND_BYTES &&
                   (staged.length == 0 || lay_over(work, own, staged));
    if ((work->is_large || !own->is_large) &&
        (staged.length == 0 || gather(work, &writer.staged))) {
        own->rests_on_rows = work->mutations->length > 0;
        *member = own->next;
    } else {
        buffer_free(&later->body);
        warnings_clear(&later->warnings);
        goes_on = false;
    }
    writer_free(&writer);
    return goes_on;
}

struct round_member *round_work_out(struct round_member *first, struct buffer *mutations) {
    struct work work = {.is_large = first->is_large, .mutations = mutations};
    struct round_member *member = first;
    while (take_member(&work, &member)) {
    }

    for (size_t index = 0; index < BUFFER_COUNT(&work.overlays, struct table_overlay); index++) {
        overlay_destroy(BUFFER_ITEMS(&work.overlays, struct table_overlay)[index].overlay);
    }
    buffer_free(&work.overlays);
    return member;
}
