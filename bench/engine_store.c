/* The storage engine as a store for in-process runs, driven the way that the server drives it. */
#include "bench/embedded.h"

#include "engine/reader.h"

#include <stdlib.h>

struct engine_store {
    struct store store;
    struct loop *loop;
    struct budget budget;
    struct filesystem *filesystem;
    struct engine *engine;
    struct reader *reader;
    struct table_settings *tables;
    size_t table_count;

    struct engine_request request;
    bool is_waiting;
    int64_t ticked_seconds;

    uint64_t ticket;                         /* Of the latest write. */
    uint64_t tickets[EMBEDDED_OPEN_BATCHES]; /* Of each open batch's last write. */
    uint64_t ended_batch_count;
    struct buffer slice_end;
};

static struct engine_store *self_of(struct store *store) {
    return CONTAINER_OF(store, struct engine_store, store);
}

static void note_outcome(struct store *store, enum status status, const struct error *error) {
    if (status != STATUS_OK && store->status == STATUS_OK) {
        store->status = status;
        store->error = *error;
    }
}

static void on_commit(void *context, uint64_t ticket, enum status status,
                      const struct error *error) {
    struct engine_store *self = context;
    uint64_t *synced_count = &self->store.synced_batch_count;
    note_outcome(&self->store, status, error);
    while (status == STATUS_OK && *synced_count < self->ended_batch_count &&
           self->tickets[*synced_count % EMBEDDED_OPEN_BATCHES] <= ticket) {
        ++*synced_count;
    }
}

static void on_request_done(struct engine_request *request, enum status status,
                            const struct error *error) {
    struct engine_store *self = CONTAINER_OF(request, struct engine_store, request);
    note_outcome(&self->store, status, error);
    self->is_waiting = false;
}

static struct engine_request *new_request(struct engine_store *self) {
    self->request = (struct engine_request){.done = on_request_done};
    return &self->request;
}

static void await_request(struct engine_store *self) {
    self->is_waiting = true;
    while (self->is_waiting) {
        loop_turn(self->loop, true);
    }
}

static void create_tables(struct engine_store *self, const struct dataset *dataset) {
    enum {
        DEFAULT_GC_GRACE_SECONDS = 864000
    };
    for (size_t i = 0; i < self->table_count; i++) {
        self->tables[i] = (struct table_settings){
            .storage_id = engine_new_storage_id(self->engine),
            .window_seconds = dataset->tables[i % dataset->table_count].window_seconds,
            .gc_grace_seconds = DEFAULT_GC_GRACE_SECONDS,
        };
    }

    self->store.status =
        engine_change_schema(self->engine, (struct bytes){0}, self->tables, self->table_count,
                             new_request(self), &self->store.error);
    if (self->store.status == STATUS_OK) {
        await_request(self);
    }
}

static struct store *open_store(const struct embedded_options *options,
                                const struct workload_options *workload, struct loop *loop) {
    struct engine_store *self = calloc(1, sizeof(*self));
    if (self == NULL) {
        return NULL;
    }

    struct store *store = &self->store;
    self->loop = loop;
    self->budget.limit_bytes = (size_t)options->memory_bytes;
    self->table_count = workload->kind->dataset->table_count * (size_t)workload->table_copies;
    self->tables = calloc(self->table_count, sizeof(*self->tables));
    self->reader = reader_create();
    store->status = self->tables == NULL || self->reader == NULL
                        ? error_no_memory(&store->error)
                        : filesystem_open_folder(options->folder, &self->filesystem, &store->error);

    if (store->status == STATUS_OK) {
        struct engine_options engine_options = {
            .filesystem = self->filesystem,
            .clock = clock_system(),
            .jobs = loop_jobs(loop),
            .budget = &self->budget,
            .on_commit = on_commit,
            .context = self,
        };
        store->status = engine_open(&engine_options, &self->engine, &store->error);
    }
    if (store->status == STATUS_OK) {
        create_tables(self, workload->kind->dataset);
    }
    return store;
}

static void close_store(struct store *store) {
    struct engine_store *self = self_of(store);
    reader_destroy(self->reader);
    if (self->engine != NULL) {
        engine_stop(self->engine, new_request(self));
        await_request(self);
    }

    engine_close(self->engine);
    filesystem_close_folder(self->filesystem);
    buffer_free(&self->slice_end);
    free(self->tables);
    free(self);
}

static void add(struct store *store, const struct stored_write *write) {
    struct engine_store *self = self_of(store);
    engine_write_row(self->engine, self->tables[write->table].storage_id, write->partition_key,
                     &write->row);
    store->status = engine_end_write(self->engine, &self->ticket, &store->error);
}

static void end_batch(struct store *store) {
    struct engine_store *self = self_of(store);
    self->tickets[self->ended_batch_count++ % EMBEDDED_OPEN_BATCHES] = self->ticket;
}

static bool advance(struct store *store) {
    struct engine_store *self = self_of(store);
    int64_t now_seconds = clock_wall_seconds(clock_system());
    if (now_seconds != self->ticked_seconds) {
        self->ticked_seconds = now_seconds;
        engine_tick(self->engine);
    }

    engine_commit(self->engine);
    return engine_has_room(self->engine);
}

static uint64_t settle(struct store *store) {
    struct engine_store *self = self_of(store);
    engine_compact(self->engine, new_request(self));
    await_request(self);

    uint64_t size_bytes = 0;
    for (size_t i = 0; i < self->table_count; i++) {
        size_bytes += engine_table_usage(self->engine, self->tables[i].storage_id).file_bytes;
    }
    return size_bytes;
}

static bool has_cells(const struct row *stored, const struct row *written) {
    size_t found_count = 0;
    for (size_t i = 0; i < stored->cell_count && found_count < written->cell_count; i++) {
        const struct cell *wanted = &written->cells[found_count];
        if (stored->cells[i].column_id == wanted->column_id &&
            bytes_equal(stored->cells[i].value, wanted->value)) {
            found_count++;
        }
    }
    return found_count == written->cell_count;
}

static enum status find_row(struct engine_store *self, const struct stored_write *write,
                            const struct row **row_out, struct error *error) {
    buffer_assign(&self->slice_end, write->row.clustering);
    buffer_append_u8(&self->slice_end, KEY_AFTER_PREFIX);
    if (self->slice_end.failed) {
        return error_no_memory(error);
    }

    struct slice slice = {write->row.clustering, buffer_bytes(&self->slice_end)};
    enum status status =
        reader_open_partition(self->reader, partition_key_of(write->partition_key), error);
    if (status == STATUS_OK) {
        status = reader_open_slice(self->reader, slice, false, error);
    }
    return status == STATUS_OK ? reader_next_row(self->reader, row_out, error) : status;
}

static bool holds(struct store *store, const struct stored_write *write) {
    struct engine_store *self = self_of(store);
    struct snapshot snapshot = engine_snapshot(self->engine, self->tables[write->table].storage_id);
    struct read_options options = {.now_seconds = clock_wall_seconds(clock_system())};
    reader_begin(self->reader, snapshot, &options);

    const struct row *row = NULL;
    store->status = find_row(self, write, &row, &store->error);
    bool is_held = store->status == STATUS_OK && row != NULL && has_cells(row, &write->row);

    reader_end(self->reader);
    snapshot_release(&snapshot);
    return is_held;
}

const struct store_kind store_engine = {
    "stationdb", open_store, close_store, add, end_batch, advance, settle, holds,
};
