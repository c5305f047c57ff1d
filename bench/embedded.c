#include "bench/embedded.h"

#include "base/clock.h"
#include "bench/pipeline.h"
#include "types/value_key.h"

#include <dirent.h>

struct batch {
    int64_t start_microseconds;
    uint64_t first_write;
    uint64_t write_count;
};

struct run {
    const struct embedded_options *options;
    struct report *report;
    struct workload workload;
    struct loop *loop;
    struct store *store;

    struct batch batches[EMBEDDED_OPEN_BATCHES];
    uint64_t ended_batch_count;
    uint64_t counted_batch_count;

    struct buffer partition_key;
    struct buffer clustering;
    struct cell cells[OPERATION_MAX_VALUES];
};

static struct bytes encode_partition_key(struct buffer *key, const struct wire_value *values,
                                         size_t count) {
    if (count == 1) {
        return wire_value_bytes(values[0]);
    }

    key->length = 0;
    for (size_t i = 0; i < count; i++) {
        wire_append_string(key, wire_value_bytes(values[i]));
        buffer_append_u8(key, 0);
    }
    return buffer_bytes(key);
}

static struct bytes encode_clustering(struct buffer *key, const struct wire_value *values,
                                      const struct table_shape *table) {
    key->length = 0;
    for (size_t i = table->partition_key_count; i < table->key_count; i++) {
        const struct column_shape *column = &table->columns[i];
        value_append_key(key, TYPE_SCALAR(column->type), wire_value_bytes(values[i]),
                         column->descending);
    }
    return buffer_bytes(key);
}

static struct stamp make_stamp(struct run *run, const struct table_shape *table,
                               int64_t wall_microseconds) {
    int64_t ttl = run->workload.options.ttl_seconds;
    ttl = ttl > 0 ? ttl : table->default_ttl_seconds;
    return (struct stamp){
        .timestamp = workload_next_timestamp(&run->workload, wall_microseconds),
        .expiry_seconds =
            ttl > 0 ? wall_microseconds / MICROSECONDS_PER_SECOND + ttl : EXPIRY_NEVER,
        .ttl_seconds = (uint32_t)ttl,
    };
}

/* The row that the CQL layer would make of the write. False when out of memory. */
static bool encode(struct run *run, const struct operation *operation, int64_t wall_microseconds,
                   struct stored_write *write) {
    const struct dataset *dataset = run->workload.options.kind->dataset;
    const struct write_shape *shape = &dataset->writes[operation->shape];
    const struct table_shape *table = &dataset->tables[shape->table];
    struct stamp stamp = make_stamp(run, table, wall_microseconds);

    size_t count = 0;
    if (!shape->is_update) {
        run->cells[count++] = (struct cell){.stamp = stamp, .column_id = COLUMN_MARKER};
    }
    for (size_t i = 0; i < shape->cell_count; i++) {
        struct wire_value value = write_cells(shape, operation)[i];
        if (value.length != WIRE_UNSET) {
            uint32_t id = (uint32_t)(COLUMN_FIRST_USER + shape->first_cell_column + i);
            run->cells[count++] =
                (struct cell){.stamp = stamp, .column_id = id, .value = wire_value_bytes(value)};
        }
    }

    const struct wire_value *key = write_key(shape, operation);
    size_t copy = workload_table_copy(&run->workload, operation);
    write->table = copy * dataset->table_count + shape->table;
    write->partition_key =
        encode_partition_key(&run->partition_key, key, table->partition_key_count);
    write->row = (struct row){ROW_REGULAR, encode_clustering(&run->clustering, key, table),
                              run->cells, count};

    if (run->partition_key.failed || run->clustering.failed) {
        run->store->status = error_no_memory(&run->store->error);
    }
    return run->store->status == STATUS_OK;
}

static bool is_over(const struct run *run, struct moment now) {
    return workload_is_over(&run->workload,
                            now.steady_microseconds - run->report->start_microseconds);
}

static void fill_batch(struct run *run, struct moment now) {
    struct batch *batch = &run->batches[run->ended_batch_count++ % EMBEDDED_OPEN_BATCHES];
    *batch = (struct batch){now.steady_microseconds, run->workload.write_count, 0};

    while (batch->write_count < (uint64_t)run->options->batch_rows && !is_over(run, now)) {
        struct operation operation;
        struct stored_write write;
        workload_next(&run->workload, now.wall_microseconds, &operation);
        if (!encode(run, &operation, now.wall_microseconds, &write)) {
            return;
        }
        run->options->kind->add(run->store, &write);
        batch->write_count++;
    }
    run->options->kind->end_batch(run->store);
}

static void count_synced_batches(struct run *run, struct moment now) {
    report_advance(run->report, now.steady_microseconds);
    while (run->counted_batch_count < run->store->synced_batch_count) {
        struct batch *batch = &run->batches[run->counted_batch_count++ % EMBEDDED_OPEN_BATCHES];
        for (uint64_t i = 0; i < batch->write_count; i++) {
            histogram_add(&run->report->writes.latency_microseconds,
                          (uint64_t)(now.steady_microseconds - batch->start_microseconds));
            workload_acknowledge(&run->workload, batch->first_write + i);
        }
    }
}

static void load(struct run *run) {
    report_start(run->report, moment_now().steady_microseconds);
    while (run->store->status == STATUS_OK) {
        bool has_room = run->options->kind->advance(run->store);
        struct moment now = moment_now();
        count_synced_batches(run, now);

        uint64_t open_count = run->ended_batch_count - run->counted_batch_count;
        if (is_over(run, now) && open_count == 0) {
            break;
        }
        if (has_room && open_count < EMBEDDED_OPEN_BATCHES && !is_over(run, now)) {
            fill_batch(run, now);
        } else {
            loop_turn(run->loop, true);
        }
    }
    report_stop(run->report, moment_now().steady_microseconds);
}

static void settle(struct run *run) {
    int64_t start = moment_now().steady_microseconds;
    run->report->stored_bytes = run->options->kind->settle(run->store);
    run->report->settle_seconds =
        (double)(moment_now().steady_microseconds - start) / MICROSECONDS_PER_SECOND;
    run->report->store = run->store->status == STATUS_OK ? run->options->kind->name : NULL;
}

static void check(struct run *run) {
    struct store *store = run->store;
    store->status = workload_rewind(&run->workload, &store->error);

    struct operation operation;
    struct stored_write write;
    while (store->status == STATUS_OK && workload_replay(&run->workload, &operation) &&
           encode(run, &operation, 0, &write)) {
        if (run->options->kind->holds(store, &write)) {
            run->report->verified_count++;
        } else {
            run->report->missing_count++;
        }
    }
    run->report->has_verified = store->status == STATUS_OK;
}

static enum status use_store(struct run *run, struct error *error) {
    const struct embedded_options *options = run->options;
    struct store *store = options->kind->open(options, &run->workload.options, run->loop);
    if (store == NULL) {
        return error_no_memory(error);
    }

    run->store = store;
    if (store->status == STATUS_OK) {
        load(run);
    }
    if (store->status == STATUS_OK) {
        settle(run);
    }
    if (store->status == STATUS_OK && run->workload.options.verifies) {
        check(run);
    }

    enum status status = store->status;
    *error = store->error;
    options->kind->close(store);
    return status;
}

static bool holds_files(const char *path) {
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return false;
    }

    int entry_count = 0;
    while (readdir(folder) != NULL) {
        entry_count++;
    }
    closedir(folder);
    return entry_count > 2; /* "." and "..". */
}

enum status embedded_run(const struct embedded_options *options,
                         const struct workload_options *workload, struct report *report,
                         struct error *error) {
    /* The run replaces the schema, which would drop a server's tables. */
    if (holds_files(options->folder)) {
        return error_set(error, STATUS_INVALID, "%s is not empty; name a new folder",
                         options->folder);
    }

    struct run run = {.options = options, .report = report};
    enum status status = workload_start(&run.workload, workload, error);
    if (status == STATUS_OK) {
        status = loop_create(&(struct loop_options){.backend = options->backend}, &run.loop, error);
    }
    if (status == STATUS_OK) {
        status = use_store(&run, error);
    }

    loop_destroy(run.loop);
    workload_free(&run.workload);
    buffer_free(&run.partition_key);
    buffer_free(&run.clustering);
    return status;
}
