/* stationdb bench. */
#include "bench/built_in.h"
#include "bench/embedded.h"
#include "cli/bench_flags.h"
#include "cli/commands.h"
#include "tools/common/table_definition.h"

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
    "  sensor-mixed  90% sensor and 10% window\n"
    "\n"
    "Commands:\n"
    "  table         measure a table of your own, in a scratch keyspace\n";

static const char *const place_names[] = {"any", "start", "middle", "end", NULL};
static const char *const backend_names[] = {"auto", "uring", "epoll", NULL};

struct settings {
    struct bench_flags common;
    struct embedded_options embedded;
    struct workload_options workload;
    struct table_name name; /* Only its keyspace. */

    /* As flags give them; 0 if not given. */
    int64_t read_percent;
    int64_t partition_count;
    int64_t row_bytes;
    const char *keyspace;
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
    if (settings->embedded.folder != NULL &&
        (kind_percent > 0 || settings->common.remote.rate > 0)) {
        options_refuse(line, "--engine runs only ocpp and sensor, and takes no --rate");
    }
}

static int64_t or_else(int64_t given, int64_t fallback) {
    return given != 0 ? given : fallback;
}

static void fill_in_defaults(struct settings *settings) {
    struct workload_options *workload = &settings->workload;
    const struct workload_kind *kind = workload->kind;
    workload->read_percent = or_else(settings->read_percent, kind->read_percent);
    workload->seconds = settings->common.seconds;
    workload->count = settings->common.count;
    workload->ttl_seconds = settings->common.ttl_seconds;
    workload->verifies = settings->common.verifies;
    workload->generator = (struct generator_options){
        .seed = (uint64_t)settings->common.seed,
        .partition_count =
            (uint32_t)or_else(settings->partition_count, kind->dataset->default_partition_count),
        .row_bytes = (size_t)settings->row_bytes,
        .read_place = (enum read_place)settings->place,
    };

    int64_t *in_flight = &settings->common.remote.pipeline.in_flight;
    *in_flight = or_else(*in_flight, kind->read_percent == 100 ? DEFAULT_READS_IN_FLIGHT
                                                               : DEFAULT_WRITES_IN_FLIGHT);
    settings->embedded.kind = &store_engine;
    settings->embedded.backend = (enum loop_backend)settings->backend;
}

static void parse(struct settings *settings, int argc, char **argv) {
    const char **name = &settings->common.report.workload;
    struct workload_options *workload = &settings->workload;
    struct embedded_options *embedded = &settings->embedded;

    const struct flag flags[] = {
        REMOTE_FLAGS(&settings->common.server, ""),
        {"keyspace", "NAME", "where the tables are (default ocpp or bowls)",
         .text = &settings->keyspace},
        BENCH_FLAGS(&settings->common),
        {"read-percent", "N", "the share of reads in a mixed workload (default 10)",
         .number = &settings->read_percent, .minimum = 1, .maximum = 99},
        {"partitions", "N", "stations or bowls (default 2000 or 500)",
         .number = &settings->partition_count, .minimum = 1, .maximum = 100000000},
        {"tables", "N", "deal the partitions out over N copies of the tables",
         .number = &workload->table_copies, .minimum = 1, .maximum = 10000},
        {"row-bytes", "SIZE", "write thermal frames of this size, not readings",
         .size = &settings->row_bytes, .minimum = 1, .maximum = 15 << 20},
        {"place", NULL, "keep window reads in one tenth of the series", .choice = &settings->place,
         .choices = place_names},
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
        .examples = "  stationdb bench ocpp --keyspace trial --rate 20000 --duration 60\n"
                    "  stationdb bench sensor --count 1000000 --verify\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "WORKLOAD",
        .operand = name,
    };
    options_parse(&line, argc, argv);

    workload->kind = workload_find(*name);
    if (strcmp(*name, "table") == 0) {
        options_refuse(&line, "the flags of 'stationdb bench table' go after those words");
    }
    if (workload->kind == NULL) {
        options_refuse(&line,
                       "WORKLOAD is ocpp, sensor, recent, window, ocpp-mixed or sensor-mixed, "
                       "not '%s'",
                       *name);
    }
    const char *keyspace =
        settings->keyspace != NULL ? settings->keyspace : workload->kind->dataset->keyspace;
    if (!table_name_parse(keyspace, &settings->name) || settings->name.table[0] != '\0') {
        options_refuse(&line, "'%s' is not the name of a keyspace", keyspace);
    }
    refuse_conflicts(&line, settings);
    bench_flags_open(&line, &settings->common);
    fill_in_defaults(settings);
}

int bench_main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "table") == 0) {
        return bench_table_main(argc - 1, argv + 1);
    }

    struct settings settings = {
        .common = BENCH_FLAGS_DEFAULT,
        .embedded = EMBEDDED_DEFAULTS,
        .workload.table_copies = 1,
    };
    parse(&settings, argc, argv);

    static struct report report;
    report.options = settings.common.report;

    struct error error;
    enum status status = settings.embedded.folder != NULL
                             ? embedded_run(&settings.embedded, &settings.workload, &report, &error)
                             : built_in_run(&settings.common.remote, settings.workload,
                                            settings.name.keyspace, &report, &error);
    remote_close(&settings.common.server);
    return report_finish(&report, status, &error);
}
