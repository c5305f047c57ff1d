/*
 * Runs a write workload against a store in this process, with no network and no CQL. Rows go in
 * batches that are synced before they count, and one batch is filled while another is stored.
 */
#ifndef BENCH_EMBEDDED_H
#define BENCH_EMBEDDED_H

#include "base/buffer.h"
#include "bench/report.h"
#include "bench/workload.h"
#include "io/loop.h"
#include "row/row.h"

enum {
    EMBEDDED_OPEN_BATCHES = 2
};

/* Borrowed for the length of a call. */
struct stored_write {
    size_t table; /* Counts through the dataset's tables, copy by copy. */
    struct bytes partition_key;
    struct row row;
};

struct store {
    /* The store's to keep up to date, from inside loop turns. */
    uint64_t synced_batch_count;
    enum status status;
    struct error error;
};

struct embedded_options;

/* A call that fails says so in the store's `status`. */
struct store_kind {
    const char *name;
    /* NULL when out of memory. Close it even if it failed. */
    struct store *(*open)(const struct embedded_options *options,
                          const struct workload_options *workload, struct loop *loop);
    void (*close)(struct store *store);

    void (*add)(struct store *store, const struct stored_write *write);
    /* Ends the batch of the writes added since the last. */
    void (*end_batch)(struct store *store);
    /* Called between loop turns. Returns whether the store would take another batch. */
    bool (*advance)(struct store *store);

    /* Waits until everything is merged at the final compression, and returns its size. */
    uint64_t (*settle)(struct store *store);
    bool (*holds)(struct store *store, const struct stored_write *write);
};

struct embedded_options {
    const struct store_kind *kind;
    const char *folder; /* Must be empty or missing. */
    int64_t batch_rows;
    int64_t memory_bytes;
    enum loop_backend backend;
};

#define EMBEDDED_DEFAULTS ((struct embedded_options){.batch_rows = 1024, .memory_bytes = 256 << 20})

/* stationdb's own engine. */
extern const struct store_kind store_engine;

enum status embedded_run(const struct embedded_options *options,
                         const struct workload_options *workload, struct report *report,
                         struct error *error);

#endif
