#include "bench/table/table.h"

#include "bench/table/results.h"
#include "bench/table/scratch.h"
#include "client/values.h"
#include "tools/common/text.h"

#include <bsd/stdlib.h>
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    USUAL_FILL_ROWS = 200000,
    STEP_SECONDS = 2,
    SCHEMA_TIMEOUT_SECONDS = 120,
};

static volatile sig_atomic_t is_interrupted;

struct table_bench {
    struct table_options options;
    struct table_name scratch;
    struct buffer description;
    struct cluster *clusters[TABLE_MOST_SERVERS];

    /* Planned on the first server, so that the second gets the very same requests. */
    struct table_definition table;
    struct made_rows rows;
    struct table_mix mix;

    uint64_t stored_count;
    struct report side_report; /* Of what comes before and after the run that counts. */
    struct server_results results[TABLE_MOST_SERVERS];
};

static void note_signal(int number) {
    (void)number;
    is_interrupted = 1;
}

/* The first signal lets the scratch keyspace be dropped, and a second ends the process. */
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
}

static struct renaming renaming_of(const struct table_bench *bench) {
    return (struct renaming){&bench->options.name, bench->scratch.keyspace};
}

struct phase {
    const char *name;
    int64_t count;
    int64_t seconds;
    int64_t rate;
    bool verifies;
};

static enum status run_phase(struct table_bench *bench, size_t server, struct phase phase,
                             struct report *report, struct error *error) {
    static const struct workload_kind kind = {"table", &dataset_table, 0};
    const struct table_mix *mix = &bench->mix;
    struct remote_options remote = bench->options.remote;
    remote.pipeline.endpoint = bench->options.servers[server];
    remote.rate = phase.rate;
    struct workload_options workload = {
        .kind = &kind,
        .generator = {.seed = bench->options.rows.seed,
                      .context = mix,
                      .stored_write_count = bench->stored_count},
        .read_percent = mix->is_filling ? 0 : mix->read_weight,
        .whole_percent = mix->read_weight + mix->write_weight,
        .table_copies = 1,
        .count = phase.count,
        .seconds = phase.seconds,
        .verifies = phase.verifies,
        .is_interrupted = &is_interrupted,
    };

    if (isatty(STDERR_FILENO)) {
        fprintf(stderr, "%s: %s\n", bench->results[server].address, phase.name);
    }
    report->options = bench->options.report;
    enum status status = remote_measure(&remote, &workload, &bench->mix.statements, report, error);
    if (mix->adds_rows || mix->is_filling) {
        bench->stored_count += report->issued_write_count;
    }
    return status == STATUS_OK && is_interrupted ? error_set(error, STATUS_CANCELLED, "interrupted")
                                                 : status;
}

/* Its figures stay in `side_report`. */
static enum status run_side_phase(struct table_bench *bench, size_t server, struct phase phase,
                                  struct error *error) {
    struct report *report = &bench->side_report;
    report_free(report);
    memset(report, 0, sizeof(*report));
    enum status status = run_phase(bench, server, phase, report, error);
    if (status == STATUS_OK && report->error_count > 0 && bench->mix.is_filling) {
        status = error_set(error, STATUS_IO_ERROR, "%s", report->first_error.message);
    }
    return status == STATUS_OK ? status : error_wrap(error, status, "%s", phase.name);
}

static enum status fill(struct table_bench *bench, size_t server, struct error *error) {
    int64_t batch_rows = bench->options.mix.batch_rows;
    struct phase phase = {"filling the table",
                          .count = (bench->options.fill_rows + batch_rows - 1) / batch_rows};
    bench->stored_count = 0;
    bench->mix.is_filling = true;
    enum status status = phase.count > 0 ? run_side_phase(bench, server, phase, error) : STATUS_OK;
    bench->mix.is_filling = false;
    return status;
}

/* What it wrote is taken out again, since a faster server would start with more. */
static enum status warm_up(struct table_bench *bench, size_t server, struct error *error) {
    struct phase phase = {"warming up", .seconds = bench->options.warm_up_seconds,
                          .rate = bench->options.remote.rate};
    enum status status = run_side_phase(bench, server, phase, error);
    if (status != STATUS_OK || bench->mix.write_weight == 0) {
        return status;
    }

    status = scratch_empty(bench->clusters[server], &bench->scratch, error);
    return status == STATUS_OK ? fill(bench, server, error) : status;
}

static enum status step_through_loads(struct table_bench *bench, size_t server,
                                      struct error *error) {
    struct server_results *results = &bench->results[server];
    double top_rate = results_load_of(&results->report).per_second;
    int64_t count = bench->options.load_steps;
    for (int64_t step = 1; step <= count; step++) {
        struct phase phase = {"measuring at a lower load", .seconds = STEP_SECONDS,
                              .rate = 1 + (int64_t)(top_rate * (double)step / (double)(count + 1))};
        enum status status = run_side_phase(bench, server, phase, error);
        if (status != STATUS_OK) {
            return status;
        }
        results->steps[results->step_count++] = results_load_of(&bench->side_report);
        report_add_errors(&results->report, bench->side_report.error_count,
                          &bench->side_report.first_error);
    }
    return STATUS_OK;
}

static enum status plan(struct table_bench *bench, struct error *error) {
    struct table_options *options = &bench->options;
    struct cluster *cluster = bench->clusters[0];
    int64_t ttl_seconds = 0;
    enum status status = scratch_read_ttl(cluster, &bench->scratch, &ttl_seconds, error);
    if (status == STATUS_OK && options->mix.verifies && ttl_seconds > 0 &&
        ttl_seconds < MIN_VERIFIED_TTL_SECONDS) {
        return error_set(error, STATUS_INVALID,
                         "--verify needs a --ttl of %d or more, or rows expire before the check",
                         MIN_VERIFIED_TTL_SECONDS);
    }

    status = status == STATUS_OK
                 ? table_definition_read(cluster, &bench->scratch, &bench->table, error)
                 : status;
    status = status == STATUS_OK
                 ? made_rows_plan(&bench->rows, &bench->table, &options->rows, error)
                 : status;
    if (status == STATUS_OK) {
        status = table_mix_plan(&bench->mix, &bench->rows, cluster, renaming_of(bench),
                                &options->mix, error);
    }

    int64_t *in_flight = &options->remote.pipeline.in_flight;
    if (*in_flight == 0) {
        *in_flight = bench->mix.write_weight == 0 || options->mix.batch_rows > 1
                         ? DEFAULT_READS_IN_FLIGHT
                         : DEFAULT_WRITES_IN_FLIGHT;
    }
    if (options->fill_rows < 0) {
        options->fill_rows = bench->mix.adds_rows ? 0 : USUAL_FILL_ROWS;
    }
    options->remote.batch_rows = options->mix.batch_rows;
    options->remote.batch_type =
        bench->table.has_counters ? BATCH_COUNTER : options->remote.batch_type;
    return status;
}

static enum status measure(struct table_bench *bench, size_t server, struct error *error) {
    const struct table_options *options = &bench->options;
    struct scratch_options scratch = {
        .renaming = renaming_of(bench),
        .script =
            options->schema.data != NULL ? options->schema : buffer_bytes(&bench->description),
        .keeps_replication = server == 0 && options->schema.data == NULL,
        .ttl_seconds = options->mix.ttl_seconds,
    };
    enum status status = scratch_create(bench->clusters[server], &scratch, error);
    status = status == STATUS_OK && server == 0 ? plan(bench, error) : status;
    status = status == STATUS_OK ? fill(bench, server, error) : status;
    if (status == STATUS_OK && options->warm_up_seconds > 0) {
        status = warm_up(bench, server, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    struct server_results *results = &bench->results[server];
    struct phase phase = {"measuring", options->count, options->seconds, options->remote.rate,
                          options->mix.verifies};
    results->report.statement_latencies = results->statement_latencies;
    status = run_phase(bench, server, phase, &results->report, error);
    return status == STATUS_OK ? step_through_loads(bench, server, error) : status;
}

static void read_version(struct cluster *cluster, struct server_results *results) {
    static const char *const products[][2] = {
        {"stationdb", "SELECT version FROM system_views.stationdb_server"},
        {"Cassandra", "SELECT release_version FROM system.local"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(products); i++) {
        struct response rows;
        struct error ignored;
        if (cluster_call(cluster, (struct cluster_request){.text = products[i][1]}, &rows,
                         &ignored) == STATUS_OK &&
            rows.row_count > 0) {
            snprintf(results->version, sizeof(results->version), "%s %s", products[i][0],
                     text_excerpt(response_take_bytes(&rows)).text);
            return;
        }
    }
}

static enum status connect_all(struct table_bench *bench, struct error *error) {
    const struct table_options *options = &bench->options;
    for (size_t i = 0; i < options->server_count; i++) {
        struct cluster_options settings = {options->servers[i], CONSISTENCY_LOCAL_ONE, 2,
                                           SCHEMA_TIMEOUT_SECONDS};
        enum status status = cluster_open(&settings, &bench->clusters[i], error);
        if (status != STATUS_OK) {
            return status;
        }

        struct server_results *results = &bench->results[i];
        snprintf(results->address, sizeof(results->address), "%s:%" PRId64,
                 options->servers[i].host, options->servers[i].port);
        read_version(bench->clusters[i], results);
    }
    return options->schema.data != NULL
               ? STATUS_OK
               : scratch_describe(bench->clusters[0], &options->name, &bench->description, error);
}

static enum status measure_all(struct table_bench *bench, struct error *error) {
    enum status status = connect_all(bench, error);
    catch_signals();
    for (size_t i = 0; i < bench->options.server_count && status == STATUS_OK; i++) {
        status = measure(bench, i, error);
        if (status != STATUS_OK && bench->options.server_count > 1) {
            error_prefix(error, "%s", bench->results[i].address);
        }

        struct error failure;
        enum status dropped = scratch_drop(bench->clusters[i], &bench->scratch, &failure);
        if (dropped != STATUS_OK) {
            warnx("%s", failure.message);
        }
        if (dropped != STATUS_OK && status == STATUS_OK) {
            status = error_set(error, dropped, "the keyspace %s is left on %s",
                               bench->scratch.keyspace, bench->results[i].address);
        } else if (dropped != STATUS_OK) {
            warnx("the keyspace %s may be left on %s", bench->scratch.keyspace,
                  bench->results[i].address);
        }
    }
    return status;
}

int table_bench_run(const struct table_options *options) {
    struct table_bench *bench = calloc(1, sizeof(*bench));
    if (bench == NULL) {
        warnx("out of memory");
        return EXIT_FAILURE;
    }

    bench->options = *options;
    bench->scratch = options->name;
    snprintf(bench->scratch.keyspace, sizeof(bench->scratch.keyspace), "stationdb_bench_%08x%08x",
             arc4random(), arc4random());

    struct error error;
    enum status status = measure_all(bench, &error);
    bool is_well = results_publish(&bench->options, &bench->mix, bench->results);
    if (status != STATUS_OK) {
        warnx("%s", error.message);
    }

    for (size_t i = 0; i < options->server_count; i++) {
        cluster_close(bench->clusters[i]);
        report_free(&bench->results[i].report);
    }
    report_free(&bench->side_report);
    statements_free(&bench->mix.statements);
    made_rows_free(&bench->rows);
    arena_free(&bench->table.arena);
    buffer_free(&bench->description);
    free(bench);
    return status == STATUS_OK && is_well ? EXIT_SUCCESS : EXIT_FAILURE;
}
