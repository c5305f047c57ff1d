/*
 * RocksDB as a store for in-process runs: the same rows and synced batches that the engine gets.
 * It is a program of its own so that stationdb does not depend on RocksDB.
 *
 * Each table is a column family and each write one Put. An UPDATE goes under a key beside its
 * row's, which spares RocksDB a read or a merge operator.
 */
#include "bench/embedded.h"
#include "cli/options.h"

#include <rocksdb/c.h>
#include <stdlib.h>

enum {
    BLOCK_BYTES = 16 << 10,
    BACKGROUND_JOBS = 4,
    WRITE_BUFFERS = 3,
    FORCE_BOTTOM_LEVEL = 3, /* BottommostLevelCompaction::kForceOptimized. */
};

/* Written on a thread of its own, so that one batch syncs while another enters the memtable. */
struct batch {
    struct job job;
    struct rocks *rocks;
    rocksdb_writebatch_t *rows;
    char *failure;
    bool is_synced;
};

struct rocks {
    struct store store;
    struct loop *loop;
    rocksdb_t *database;
    rocksdb_writeoptions_t *synced;
    rocksdb_readoptions_t *reading;
    rocksdb_column_family_handle_t *families[DATASET_MAX_TABLES];
    size_t family_count;

    struct batch batches[EMBEDDED_OPEN_BATCHES];
    uint64_t ended_batch_count;
    struct buffer key;
    struct buffer value;
};

static struct rocks *rocks_of(struct store *store) {
    return CONTAINER_OF(store, struct rocks, store);
}

/* Frees the message. */
static void note_failure(struct rocks *rocks, char *message) {
    if (message != NULL) {
        rocks->store.status = error_set(&rocks->store.error, STATUS_IO_ERROR, "%s", message);
        rocksdb_free(message);
    }
}

/* Near to the engine's own choices, but log files are not reused: RocksDB 7.8 crashes on that. */
static rocksdb_options_t *create_options(size_t memtable_bytes) {
    rocksdb_options_t *options = rocksdb_options_create();
    rocksdb_options_set_create_if_missing(options, 1);
    rocksdb_options_set_max_background_jobs(options, BACKGROUND_JOBS);
    /* Lets both open batches enter the memtable at once, which beats pipelined writes. */
    rocksdb_options_set_unordered_write(options, 1);
    rocksdb_options_set_write_buffer_size(options, memtable_bytes / WRITE_BUFFERS);
    rocksdb_options_set_max_write_buffer_number(options, WRITE_BUFFERS);
    rocksdb_options_set_compaction_style(options, rocksdb_universal_compaction);
    rocksdb_options_set_compression(options, rocksdb_lz4_compression);

    rocksdb_block_based_table_options_t *table = rocksdb_block_based_options_create();
    rocksdb_block_based_options_set_block_size(table, BLOCK_BYTES);
    rocksdb_options_set_block_based_table_factory(options, table);
    rocksdb_block_based_options_destroy(table);
    return options;
}

static void write_batch(struct job *job) {
    struct batch *batch = CONTAINER_OF(job, struct batch, job);
    rocksdb_write(batch->rocks->database, batch->rocks->synced, batch->rows, &batch->failure);
    rocksdb_writebatch_clear(batch->rows);
}

static void finish_batch(struct job *job) {
    struct batch *batch = CONTAINER_OF(job, struct batch, job);
    struct rocks *rocks = batch->rocks;
    note_failure(rocks, batch->failure);
    batch->failure = NULL;
    batch->is_synced = true;

    /* Batches may finish out of order, but are counted in order. */
    uint64_t *count = &rocks->store.synced_batch_count;
    while (rocks->batches[*count % EMBEDDED_OPEN_BATCHES].is_synced) {
        rocks->batches[(*count)++ % EMBEDDED_OPEN_BATCHES].is_synced = false;
    }
}

static struct store *open_store(const struct embedded_options *settings,
                                const struct workload_options *workload, struct loop *loop) {
    struct rocks *rocks = calloc(1, sizeof(*rocks));
    if (rocks == NULL) {
        return NULL;
    }

    rocks->loop = loop;
    rocks->reading = rocksdb_readoptions_create();
    rocks->synced = rocksdb_writeoptions_create();
    rocksdb_writeoptions_set_sync(rocks->synced, 1);
    for (size_t i = 0; i < EMBEDDED_OPEN_BATCHES; i++) {
        rocks->batches[i] = (struct batch){.job = {.run = write_batch, .finish = finish_batch},
                                           .rocks = rocks,
                                           .rows = rocksdb_writebatch_create()};
    }

    char *failure = NULL;
    const struct dataset *dataset = workload->kind->dataset;
    rocksdb_options_t *options = create_options((size_t)settings->memory_bytes);
    rocks->database = rocksdb_open(options, settings->folder, &failure);
    for (size_t i = 0; i < dataset->table_count && failure == NULL; i++) {
        rocks->families[i] = rocksdb_create_column_family(rocks->database, options,
                                                          dataset->tables[i].name, &failure);
        rocks->family_count += failure == NULL;
    }

    rocksdb_options_destroy(options);
    note_failure(rocks, failure);
    return &rocks->store;
}

static void close_store(struct store *store) {
    struct rocks *rocks = rocks_of(store);
    while (store->synced_batch_count < rocks->ended_batch_count) {
        loop_turn(rocks->loop, true);
    }

    for (size_t i = 0; i < rocks->family_count; i++) {
        rocksdb_column_family_handle_destroy(rocks->families[i]);
    }
    if (rocks->database != NULL) {
        rocksdb_close(rocks->database);
    }
    for (size_t i = 0; i < EMBEDDED_OPEN_BATCHES; i++) {
        rocksdb_writebatch_destroy(rocks->batches[i].rows);
    }

    rocksdb_writeoptions_destroy(rocks->synced);
    rocksdb_readoptions_destroy(rocks->reading);
    buffer_free(&rocks->key);
    buffer_free(&rocks->value);
    free(rocks);
}

/*
 * The value is each cell's column and bytes, then the write time and the TTL. Returns the length of
 * the cells, or 0 when out of memory.
 */
static size_t encode(struct rocks *rocks, const struct stored_write *write) {
    const struct row *row = &write->row;
    buffer_clear(&rocks->key);
    buffer_append_sized(&rocks->key, write->partition_key);
    buffer_append_bytes(&rocks->key, row->clustering);
    if (row->cells[0].column_id != COLUMN_MARKER) {
        buffer_append_u8(&rocks->key, 0);
    }

    buffer_clear(&rocks->value);
    for (size_t i = 0; i < row->cell_count; i++) {
        if (row->cells[i].column_id != COLUMN_MARKER) {
            buffer_append_varint(&rocks->value, row->cells[i].column_id);
            buffer_append_sized(&rocks->value, row->cells[i].value);
        }
    }

    size_t cell_bytes = rocks->value.length;
    buffer_append_u64(&rocks->value, (uint64_t)row->cells[0].stamp.timestamp);
    buffer_append_varint(&rocks->value, row->cells[0].stamp.ttl_seconds);
    if (rocks->key.failed || rocks->value.failed) {
        rocks->store.status = error_no_memory(&rocks->store.error);
        return 0;
    }
    return cell_bytes;
}

static struct batch *open_batch(struct rocks *rocks) {
    return &rocks->batches[rocks->ended_batch_count % EMBEDDED_OPEN_BATCHES];
}

static void add(struct store *store, const struct stored_write *write) {
    struct rocks *rocks = rocks_of(store);
    if (encode(rocks, write) > 0) {
        rocksdb_writebatch_put_cf(open_batch(rocks)->rows, rocks->families[write->table],
                                  (char *)rocks->key.data, rocks->key.length,
                                  (char *)rocks->value.data, rocks->value.length);
    }
}

static void end_batch(struct store *store) {
    struct rocks *rocks = rocks_of(store);
    struct jobs *jobs = loop_jobs(rocks->loop);
    /* Any two lanes would do: each has its own thread, at the normal priority. */
    enum job_lane lane = rocks->ended_batch_count % 2 == 0 ? JOB_LANE_LOG : JOB_LANE_METADATA;
    jobs->submit(jobs, lane, &open_batch(rocks)->job);
    rocks->ended_batch_count++;
}

/* RocksDB holds a writer back by itself. */
static bool advance(struct store *store) {
    (void)store;
    return true;
}

static uint64_t settle(struct store *store) {
    struct rocks *rocks = rocks_of(store);
    rocksdb_compactoptions_t *options = rocksdb_compactoptions_create();
    rocksdb_compactoptions_set_bottommost_level_compaction(options, FORCE_BOTTOM_LEVEL);

    uint64_t total_bytes = 0;
    for (size_t i = 0; i < rocks->family_count; i++) {
        /* Only now, so that zstd does not slow the load down. */
        char *failure = NULL;
        rocksdb_set_options_cf(rocks->database, rocks->families[i], 1,
                               (const char *[]){"compression"}, (const char *[]){"kZSTD"},
                               &failure);
        note_failure(rocks, failure);

        uint64_t size_bytes = 0;
        rocksdb_compact_range_cf_opt(rocks->database, rocks->families[i], options, NULL, 0, NULL,
                                     0);
        rocksdb_property_int_cf(rocks->database, rocks->families[i], "rocksdb.live-sst-files-size",
                                &size_bytes);
        total_bytes += size_bytes;
    }
    rocksdb_compactoptions_destroy(options);
    return total_bytes;
}

static bool holds(struct store *store, const struct stored_write *write) {
    struct rocks *rocks = rocks_of(store);
    size_t cell_bytes = encode(rocks, write);
    size_t length = 0;
    char *failure = NULL;
    char *value = rocksdb_get_cf(rocks->database, rocks->reading, rocks->families[write->table],
                                 (char *)rocks->key.data, rocks->key.length, &length, &failure);
    note_failure(rocks, failure);

    bool is_held = value != NULL && length == rocks->value.length &&
                   memcmp(value, rocks->value.data, cell_bytes) == 0;
    rocksdb_free(value);
    return is_held;
}

static const struct store_kind store_rocksdb = {
    "RocksDB", open_store, close_store, add, end_batch, advance, settle, holds,
};

int main(int argc, char **argv) {
    static struct report report = {.options.interval_milliseconds = 1000};
    struct embedded_options embedded = EMBEDDED_DEFAULTS;
    struct workload_options workload = {.count = 1000000, .table_copies = 1};
    int64_t seed = 1;

    const struct flag flags[] = {
        {"engine", "DIR", "a new folder for the database", .text = &embedded.folder},
        {"count", "N", "rows to write", .number = &workload.count, .minimum = 1,
         .maximum = INT64_MAX},
        {"batch", "N", "rows in each synced batch", .number = &embedded.batch_rows, .minimum = 1,
         .maximum = 1000000},
        {"seed", "N", "decides the data", .number = &seed, .minimum = 1, .maximum = INT64_MAX},
        {"verify", NULL, "read every row back at the end", .is_set = &workload.verifies},
        {"json", NULL, "print the results as JSON", .is_set = &report.options.as_json},
    };
    const struct command_line line = {
        .command = "rocksdb-bench",
        .description = "Does for RocksDB what 'stationdb bench --engine' does for the engine.\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "WORKLOAD",
        .operand = &report.options.workload,
    };
    options_parse(&line, argc, argv);

    workload.kind = workload_find(report.options.workload);
    if (workload.kind == NULL || workload.kind->read_percent > 0 || embedded.folder == NULL) {
        options_refuse(&line, "give the workload ocpp or sensor, and --engine DIR");
    }
    workload.generator.seed = (uint64_t)seed;
    workload.generator.partition_count = workload.kind->dataset->default_partition_count;
    embedded.kind = &store_rocksdb;

    struct error error;
    enum status status = embedded_run(&embedded, &workload, &report, &error);
    return report_finish(&report, status, &error);
}
