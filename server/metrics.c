#include "server/metrics.h"

#include "base/version.h"
#include "engine/backup.h"
#include "types/schema.h"

#include <inttypes.h>

struct metric {
    const char *name; /* After "stationdb_". A counter's ends with "_total". */
    const char *help;
    uint64_t value;
};

static void append_heading(struct buffer *out, const char *name, const char *help,
                           const char *type) {
    buffer_append_format(out, "# HELP stationdb_%s %s\n# TYPE stationdb_%s %s\n", name, help, name,
                         type);
}

static void append_metric_heading(struct buffer *out, const struct metric *metric) {
    append_heading(out, metric->name, metric->help,
                   strstr(metric->name, "_total") != NULL ? "counter" : "gauge");
}

static void append_metric(struct buffer *out, const struct metric *metric) {
    append_metric_heading(out, metric);
    buffer_append_format(out, "stationdb_%s %" PRIu64 "\n", metric->name, metric->value);
}

/* Without any backup the age counts from 1970, so that one alert covers both. */
static void append_backups(struct buffer *out, const struct server *server) {
    struct backup_usage usage = backup_usage(server->engine);
    int64_t age_microseconds =
        server->clock->wall_microseconds(server->clock) - usage.backed_up_microseconds;
    const struct metric metrics[] = {
        {"backup_age_seconds", "The age of the latest moment that a backup holds.",
         (uint64_t)(MAX(age_microseconds, 0) / MICROSECONDS_PER_SECOND)},
        {"backup_timestamp_seconds", "That moment, or 0 if there has been no backup.",
         (uint64_t)(usage.backed_up_microseconds / MICROSECONDS_PER_SECOND)},
        {"backup_followers", "Backups for which the commit log is kept.", usage.follower_count},
        {"backup_gaps_total", "Times that a follower had to catch up from table files.",
         usage.gap_count},
    };
    for (size_t index = 0; index < ARRAY_LENGTH(metrics); index++) {
        append_metric(out, &metrics[index]);
    }
}

static void append_server(struct buffer *out, const struct server *server) {
    struct engine_usage usage = engine_usage(server->engine);
    const struct monitor *monitor = &server->monitor;
    const struct metric metrics[] = {
        {"healthy", "1 unless writes or flushes fail.", usage.trouble == NULL},
        {"connections", "Open CQL connections.", server->queue_lengths[QUEUE_ALL]},
        {"refused_statements_total", "Errors that were the statement's fault.",
         monitor->refused_count},
        {"failed_statements_total", "Timeouts, failures and other errors of the server.",
         monitor->failed_count},
        {"slow_queries_total", "Queries and commits past --slow-query-ms.", monitor->slow_count},
        {"memory_budget_bytes", "The memory budget.", server->budget.limit_bytes},
        {"memtable_bytes", "Memory that recent writes take.", usage.memtable_bytes},
        {"cache_bytes", "Memory that cached blocks take.", usage.cache_bytes},
        {"log_bytes", "Disk that the commit log takes.", usage.log_bytes},
        {"log_syncs_total", "Syncs of the commit log.", usage.log_sync_count},
        {"file_bytes", "Disk that the table files take.", usage.file_bytes},
        {"dropped_bytes", "The part of that in dropped and truncated tables.", usage.dropped_bytes},
        {"disk_limit_bytes", "What the table files may take, or 0.", usage.disk_limit_bytes},
        {"backups", "Backups under way.", usage.backup_count},
    };

    append_heading(out, "build_info", "The release and the I/O back end.", "gauge");
    buffer_append_format(out, "stationdb_build_info{version=\"%s\",io=\"%s\"} 1\n",
                         STATIONDB_VERSION, loop_backend_name(server->loop));
    for (size_t index = 0; index < ARRAY_LENGTH(metrics); index++) {
        append_metric(out, &metrics[index]);
    }
    append_backups(out, server);
}

static void append_durations(struct buffer *out, const char *name, const char *help,
                             const struct durations *durations) {
    append_heading(out, name, help, "histogram");
    uint64_t count = 0;
    for (size_t bucket = 0; bucket < DURATION_BOUND_COUNT; bucket++) {
        count += durations->counts[bucket];
        buffer_append_format(out, "stationdb_%s_bucket{le=\"%g\"} %" PRIu64 "\n", name,
                             (double)duration_bounds_microseconds[bucket] / 1e6, count);
    }

    count += durations->counts[DURATION_BOUND_COUNT];
    buffer_append_format(out, "stationdb_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, count);
    buffer_append_format(out, "stationdb_%s_sum %.6f\n", name,
                         (double)durations->total_microseconds / 1e6);
    buffer_append_format(out, "stationdb_%s_count %" PRIu64 "\n", name, count);
}

enum {
    TABLE_METRIC_COUNT = 6
};

struct table_metrics {
    const struct table *table;
    struct metric metrics[TABLE_METRIC_COUNT];
};

static struct table_metrics measure_table(const struct engine *engine, const struct table *table) {
    struct table_usage usage = engine_table_usage(engine, table->settings.storage_id);
    return (struct table_metrics){
        table,
        {
            {"table_memtable_bytes", "Memory that its recent writes take.", usage.memtable_bytes},
            {"table_file_bytes", "Disk that its files take.", usage.file_bytes},
            {"table_files", "Its files.", usage.file_count},
            {"table_windows", "Its time windows on disk.", usage.window_count},
            {"table_flushed_bytes_total", "Written by flushes.", usage.flushed_bytes},
            {"table_compacted_bytes_total", "Written by merges.", usage.compacted_bytes},
        }};
}

static void measure_tables(const struct server *server, struct buffer *measured) {
    const struct schema *schema = cql_schema(server->cql);
    for (size_t position = 0; position < schema->keyspace_count; position++) {
        const struct keyspace *keyspace = schema->keyspaces[position];
        for (size_t index = 0; keyspace->kind == KEYSPACE_USER && index < keyspace->table_count;
             index++) {
            struct table_metrics table = measure_table(server->engine, keyspace->tables[index]);
            buffer_append(measured, &table, sizeof(table));
        }
    }
}

/* The names of keyspaces and tables are letters, digits and underscores, so none needs escaping. */
static void append_tables(struct buffer *out, const struct server *server) {
    struct buffer measured = {0};
    measure_tables(server, &measured);
    const struct table_metrics *tables = BUFFER_ITEMS(&measured, const struct table_metrics);
    size_t count = BUFFER_COUNT(&measured, struct table_metrics);

    for (size_t kind = 0; count > 0 && kind < TABLE_METRIC_COUNT; kind++) {
        append_metric_heading(out, &tables->metrics[kind]);
        for (const struct table_metrics *each = tables; each < tables + count; each++) {
            buffer_append_format(out, "stationdb_%s{keyspace=\"%s\",table=\"%s\"} %" PRIu64 "\n",
                                 each->metrics[kind].name, each->table->keyspace, each->table->name,
                                 each->metrics[kind].value);
        }
    }
    out->failed |= measured.failed;
    buffer_free(&measured);
}

void metrics_append(const struct server *server, struct buffer *out) {
    append_server(out, server);
    append_durations(out, "write_duration_seconds", "Writes that need no read, until durable.",
                     &server->monitor.writes);
    append_durations(out, "query_duration_seconds", "Reads and all other statements.",
                     &server->monitor.queries);
    append_tables(out, server);
}
