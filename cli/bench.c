/* stationdb bench. */
#include "bench/embedded.h"
#include "bench/remote.h"
#include "cli/commands.h"
#include "cli/remote.h"

enum {
    DEFAULT_SECONDS = 10,
    DEFAULT_WRITES_IN_FLIGHT = 256,
    DEFAULT_READS_IN_FLIGHT = 16,
    MAX_TTL_SECONDS = 630720000,
    MIN_VERIFIED_TTL_SECONDS = 3600,
};

static const char description[] =
    "Loads any CQL server, and reports throughput and latency. Creates the tables of\n"
    "examples/schema.cql if they are missing, and leaves its rows in them.\n"
    "\n"
    "Workloads:\n"
    "  ocpp          writes: a charging command, its lookup row and its result\n"
    "  sensor        writes: narrow readings from pet bowls\n"
    "  recent        reads, after ocpp: a station's newest 20 commands of one method\n"
    "  window        reads, after sensor: five minutes of one bowl, about 300 rows\n"
    "  ocpp-mixed    90% ocpp and 10% recent\n"
    "  sensor-mixed  90% sensor and 10% window\n";

static const char *const place_names[] = {"any", "start", "middle", "end", NULL};
static const char *const backend_names[] = {"auto", "uring", "epoll", NULL};

struct settings {
    struct remote server;
    struct remote_options remote;
    struct embedded_options embedded;
    struct workload_options workload;
    struct report_options report;

    /* As flags give them; 0 if not given. */
    int64_t read_percent;
    int64_t partition_count;
    int64_t row_bytes;
    int64_t seed;
    int place;
    int backend;
};

static void refuse_conflicts(const struct command_line *line, const struct settings *settings) {
    const struct workload_options *workload = &settings->workload;
    int64_t kind_percent = workload->kind->read_percent;
    if (settings->read_percent > 0 && (kind_percent == 0 || kind_percent == 100)) {
        options_refuse(line, "--read-percent is for ocpp-mixed and sensor-mixed");
    }
    if (workload->kind->dataset != &dataset_sensor &&
        (settings->row_bytes | settings->place) != 0) {
        options_refuse(line, "--row-bytes and --place are for sensor, window and sensor-mixed");
    }
    if (settings->embedded.folder != NULL && (kind_percent > 0 || settings->remote.rate > 0)) {
        options_refuse(line, "--engine runs only ocpp and sensor, and takes no --rate");
    }
    if (workload->verifies && workload->ttl_seconds > 0 &&
        workload->ttl_seconds < MIN_VERIFIED_TTL_SECONDS) {
        options_refuse(line,
                       "--verify needs a --ttl of %d or more, or rows expire before the check",
                       MIN_VERIFIED_TTL_SECONDS);
    }
}

static int64_t or_else(int64_t given, int64_t fallback) {
    return given != 0 ? given : fallback;
}

static void fill_in_defaults(struct settings *settings) {
    struct workload_options *workload = &settings->workload;
    const struct workload_kind *kind = workload->kind;
    workload->read_percent = or_else(settings->read_percent, kind->read_percent);
    workload->seconds = or_else(workload->seconds, workload->count == 0 ? DEFAULT_SECONDS : 0);
    workload->generator = (struct generator_options){
        .seed = (uint64_t)or_else(settings->seed, moment_now().wall_microseconds),
        .partition_count =
            (uint32_t)or_else(settings->partition_count, kind->dataset->default_partition_count),
        .row_bytes = (size_t)settings->row_bytes,
        .read_place = (enum read_place)settings->place,
    };

    int64_t *in_flight = &settings->remote.pipeline.in_flight;
    *in_flight = or_else(*in_flight, kind->read_percent == 100 ? DEFAULT_READS_IN_FLIGHT
                                                               : DEFAULT_WRITES_IN_FLIGHT);
    settings->embedded.kind = &store_engine;
    settings->embedded.backend = (enum loop_backend)settings->backend;
}

static void parse(struct settings *settings, int argc, char **argv) {
    struct pipeline_options *pipeline = &settings->remote.pipeline;
    struct workload_options *workload = &settings->workload;
    struct embedded_options *embedded = &settings->embedded;

    const struct flag flags[] = {
        REMOTE_FLAGS(&settings->server, ""),
        {"duration", "SECONDS", "stop after this long (default 10, unless --count is given)",
         .number = &workload->seconds, .minimum = 1, .maximum = 10000000},
        {"count", "N", "stop after this many requests", .number = &workload->count, .minimum = 1,
         .maximum = INT64_C(1000000000000)},
        {"connections", "N", "connections to open", .number = &pipeline->connection_count,
         .minimum = 1, .maximum = 50000},
        {"in-flight", "N", "requests open on each (default 256; 16 for recent and window)",
         .number = &pipeline->in_flight, .minimum = 1, .maximum = CLIENT_MAX_STREAMS},
        {"rate", "N", "send N requests a second, and time each from when it was due",
         .number = &settings->remote.rate, .minimum = 1, .maximum = 100000000},
        {"read-percent", "N", "the share of reads in a mixed workload (default 10)",
         .number = &settings->read_percent, .minimum = 1, .maximum = 99},
        {"ttl", "SECONDS", "write with this TTL, not the table's", .number = &workload->ttl_seconds,
         .minimum = 1, .maximum = MAX_TTL_SECONDS},
        {"partitions", "N", "stations or bowls (default 2000 or 500)",
         .number = &settings->partition_count, .minimum = 1, .maximum = 100000000},
        {"tables", "N", "deal the partitions out over N copies of the tables",
         .number = &workload->table_copies, .minimum = 1, .maximum = 10000},
        {"row-bytes", "SIZE", "write thermal frames of this size, not readings",
         .size = &settings->row_bytes, .minimum = 1, .maximum = 15 << 20},
        {"place", NULL, "keep window reads in one tenth of the series", .choice = &settings->place,
         .choices = place_names},
        {"seed", "N", "decides the data (default: from the clock)", .number = &settings->seed,
         .minimum = 1, .maximum = INT64_MAX},
        {"verify", NULL, "afterwards, read back every acknowledged write",
         .is_set = &workload->verifies},
        {"json", NULL, "print the results as JSON", .is_set = &settings->report.as_json},
        {"interval", "MS", "the step of the progress line and of the JSON's rates",
         .number = &settings->report.interval_milliseconds, .minimum = 10, .maximum = 3600000},
        {"engine", "DIR", "use no server: run the storage engine here, in a new folder",
         .text = &embedded->folder},
        {"batch", "N", "with --engine: rows in each synced batch", .number = &embedded->batch_rows,
         .minimum = 1, .maximum = 1000000},
        {"memory", "SIZE", "with --engine: the memory budget", .size = &embedded->memory_bytes,
         .minimum = 16 << 20, .maximum = INT64_C(1) << 40},
        {"io", NULL, "with --engine: the I/O back end", .choice = &settings->backend,
         .choices = backend_names},
    };
    const struct command_line line = {
        .command = "stationdb bench",
        .description = description,
        .examples = "  stationdb bench ocpp --rate 20000 --duration 60\n"
                    "  stationdb bench sensor --count 1000000 --verify\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "WORKLOAD",
        .operand = &settings->report.workload,
    };
    options_parse(&line, argc, argv);

    workload->kind = workload_find(settings->report.workload);
    if (workload->kind == NULL) {
        options_refuse(&line,
                       "WORKLOAD is ocpp, sensor, recent, window, ocpp-mixed or sensor-mixed, "
                       "not '%s'",
                       settings->report.workload);
    }
    refuse_conflicts(&line, settings);
    fill_in_defaults(settings);
    remote_open(&line, &settings->server);
    pipeline->endpoint = settings->server.endpoint;
}

int bench_main(int argc, char **argv) {
    struct settings settings = {
        .server = REMOTE_DEFAULT,
        .remote.pipeline.connection_count = 4,
        .embedded = EMBEDDED_DEFAULTS,
        .workload.table_copies = 1,
        .report.interval_milliseconds = 1000,
    };
    parse(&settings, argc, argv);

    static struct report report;
    report.options = settings.report;

    struct error error;
    enum status status = settings.embedded.folder != NULL
                             ? embedded_run(&settings.embedded, &settings.workload, &report, &error)
                             : remote_run(&settings.remote, settings.workload, &report, &error);
    remote_close(&settings.server);
    return report_finish(&report, status, &error);
}
