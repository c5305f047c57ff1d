/* stationdb bench table. */
#include "bench/table/table.h"
#include "cli/bench_flags.h"
#include "cli/commands.h"
#include "cli/input_flags.h"
#include "cli/script_file.h"
#include "client/node.h"

#include <err.h>
#include <stdlib.h>

enum {
    COMPARED_WARM_UP_SECONDS = 10,
    REPORTED_LOAD_STEPS = 4,
};

static const char *const batch_type_names[] = {"logged", "unlogged", NULL};

struct settings {
    struct table_options options;
    struct bench_flags common;
    struct input_flags sample;
    struct remote against;
    struct node against_node;
    const char *schema_path;
};

static void complete(const struct command_line *line, struct settings *settings) {
    struct table_options *options = &settings->options;
    struct bench_flags *common = &settings->common;
    bench_flags_open(line, common);
    options->servers[options->server_count++] = common->server.endpoint;
    options->remote = common->remote;
    options->report = common->report;
    options->report.workload = "table";
    options->count = common->count;
    options->seconds = common->seconds;
    options->mix.ttl_seconds = common->ttl_seconds;
    options->mix.verifies = common->verifies;
    options->rows.seed = (uint64_t)common->seed;
    options->rows.first_milliseconds = moment_now().wall_microseconds / 1000;

    /* The times of the keys are made up, so a sample's need no zone. */
    input_flags_open(line, &settings->sample);
    options->rows.sample = settings->sample.options;
    options->rows.sample.rules.has_zone = true;

    struct endpoint *against = &settings->against.endpoint;
    struct error error;
    if (against->host != NULL) {
        if (node_parse(bytes_of_text(against->host), against->port, &settings->against_node,
                       &error) != STATUS_OK) {
            options_refuse(line, "--against: %s", error.message);
        }
        against->host = settings->against_node.host;
        against->port = settings->against_node.port;
        remote_open(line, &settings->against);
        options->servers[options->server_count++] = *against;
    }

    if (options->warm_up_seconds < 0) {
        options->warm_up_seconds = against->host != NULL ? COMPARED_WARM_UP_SECONDS : 0;
    }
    if (options->load_steps < 0) {
        options->load_steps = options->report_path != NULL ? REPORTED_LOAD_STEPS : 0;
    }
}

static int run(struct settings *settings) {
    struct buffer schema = {0};
    struct error error;
    int exit_status = EXIT_FAILURE;
    if (settings->schema_path != NULL &&
        script_file_read(settings->schema_path, &schema, &error) != STATUS_OK) {
        warnx("%s", error.message);
    } else {
        settings->options.schema = buffer_bytes(&schema);
        exit_status = table_bench_run(&settings->options);
    }

    buffer_free(&schema);
    remote_close(&settings->common.server);
    remote_close(&settings->against);
    return exit_status;
}

int bench_table_main(int argc, char **argv) {
    struct settings settings = {
        .options = {.rows.step_milliseconds = 1000,
                    .mix.batch_rows = 1,
                    .fill_rows = -1,
                    .warm_up_seconds = -1,
                    .load_steps = -1},
        .common = BENCH_FLAGS_DEFAULT,
        .sample = INPUT_FLAGS_DEFAULT,
        .against.endpoint.port = ENDPOINT_DEFAULT.port,
    };
    struct table_options *options = &settings.options;
    const char *table = NULL;
    struct flag_texts statements = {0};
    struct flag_texts sizes = {0};
    struct flag_texts distincts = {0};
    int batch_type = BATCH_UNLOGGED;

    struct flag flags[] = {
        {"schema", "FILE", "take the table's definition from this CQL, not from the server",
         .text = &settings.schema_path},
        {"statement", "'[WEIGHT:] CQL'",
         "a write or read of your own, with ? for values; may be repeated", .texts = &statements},
        {"read-percent", "N",
         "without --statement: the share of reads of a partition's first 100 rows",
         .number = &options->mix.read_percent, .minimum = 1, .maximum = 100},
        {"batch", "N", "rows of one partition in each write", .number = &options->mix.batch_rows,
         .minimum = 1, .maximum = 10000},
        {"batch-type", NULL, "of those batches", .choice = &batch_type,
         .choices = batch_type_names},
        {"partitions", "N", "how many to write (default 500, or the sample's)",
         .number = &options->rows.partition_count, .minimum = 1, .maximum = MOST_PARTITIONS},
        {"step", "MS", "between the times of a partition's rows",
         .number = &options->rows.step_milliseconds, .minimum = 1, .maximum = 86400000},
        {"size", "COLUMN=N",
         "the bytes of a text or blob, or a collection's elements; may be repeated",
         .texts = &sizes},
        {"distinct", "COLUMN=N", "how many different values it has; may be repeated",
         .texts = &distincts},
        {"fill", "ROWS", "write these first (default 0, or 200000 if no statement adds rows)",
         .number = &options->fill_rows, .maximum = INT64_C(1000000000000)},
        {"warm-up", "SECONDS", "run this long first, unmeasured (default 0, or 10 with --against)",
         .number = &options->warm_up_seconds, .maximum = 86400},
        {"report", "FILE.html", "write a page with charts", .text = &options->report_path},
        {"load-steps", "N",
         "then measure at N lower rates, 2 s each (default 0, or 4 with --report)",
         .number = &options->load_steps, .maximum = TABLE_MOST_LOAD_STEPS},
        BENCH_FLAGS(&settings.common),
        {"sample", "FILE", "take values from this CSV or JSON Lines, read as the next eight tell",
         .text = &options->rows.sample_path},
        INPUT_FLAGS(&settings.sample),
        REMOTE_FLAGS(&settings.common.server, ""),
        REMOTE_FLAGS(&settings.against, "against-"),
    };
    for (size_t i = 0; i < ARRAY_LENGTH(flags); i++) {
        if (flags[i].text == &settings.against.endpoint.host) {
            flags[i] =
                (struct flag){"against", "HOST[:PORT]", "then run the same requests on this server",
                              .text = flags[i].text};
        }
    }
    const struct command_line line = {
        .command = "stationdb bench table",
        .description =
            "Measures a table of your own on any CQL server, with made-up rows. It works on a "
            "copy\n"
            "in a scratch keyspace, which it drops afterwards, and never touches your rows.\n",
        .examples =
            "  stationdb bench table home.readings --sample readings.csv --verify\n"
            "  stationdb bench table home.readings --against db1:9042 --report report.html\n"
            "  stationdb bench table home.readings \\\n"
            "    --statement 'SELECT avg(celsius) FROM readings WHERE station = ? AND time > ?'\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "KEYSPACE.TABLE",
        .operand = &table,
    };
    options_parse(&line, argc, argv);

    if (!table_name_parse(table, &options->name) || options->name.table[0] == '\0') {
        options_refuse(&line, "'%s' is not KEYSPACE.TABLE", table);
    }
    if (statements.count > 0 && options->mix.read_percent > 0) {
        options_refuse(&line, "with --statement, weights take the place of --read-percent");
    }
    options->mix.statements = (struct text_list){statements.items, statements.count};
    options->rows.sizes = input_flags_pairs(&line, &sizes);
    options->rows.distincts = input_flags_pairs(&line, &distincts);
    settings.common.remote.batch_type = (enum batch_type)batch_type;
    complete(&line, &settings);
    return run(&settings);
}
