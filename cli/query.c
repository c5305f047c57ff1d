/* stationdb query. */
#include "tools/query/query.h"
#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "cli/script_file.h"
#include "cql_subset/cql.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const format_names[] = {"table", "csv", "jsonl", NULL};

static enum status run_script(struct query_session *session, struct bytes text, const char *path,
                              struct error *error) {
    struct script script = {text, 1};
    struct script_statement statement;
    size_t count = 0;
    for (; script_next(&script, &statement); count++) {
        enum status status =
            script_is_shell_command(statement.text)
                ? error_set(error, STATUS_INVALID,
                            "this is a command of cqlsh, not CQL; in place of COPY there are "
                            "'stationdb load' and --format csv")
                : query_run(session, statement.text, error);
        if (status != STATUS_OK && path != NULL) {
            return error_wrap(error, status, "%s:%zu", path, statement.line);
        }
        if (status != STATUS_OK) {
            return count > 0 ? error_wrap(error, status, "statement %zu", count + 1) : status;
        }
    }

    if (session->options.chart_path != NULL && session->result_count == 0) {
        return error_set(error, STATUS_INVALID, "--chart needs a statement that gives rows");
    }
    return count > 0 ? STATUS_OK : error_set(error, STATUS_INVALID, "there is no statement to run");
}

static enum status run(struct query_session *session, const struct cluster_options *server,
                       const char *text, const char *path, struct error *error) {
    struct buffer contents = {0};
    enum status status = path != NULL ? script_file_read(path, &contents, error) : STATUS_OK;
    if (status == STATUS_OK) {
        status = cluster_open(server, &session->cluster, error);
    }
    if (status == STATUS_OK) {
        status = run_script(session, path != NULL ? buffer_bytes(&contents) : bytes_of_text(text),
                            path, error);
    }
    cluster_close(session->cluster);
    buffer_free(&contents);
    return status;
}

int query_main(int argc, char **argv) {
    const char *text = NULL;
    const char *path = NULL;
    int format = -1;
    struct flag_texts series = {0};
    struct query_session session = {.options.page_rows = 5000};
    struct cluster_flags cluster = CLUSTER_FLAGS_DEFAULT;
    struct request_flags requests = {.retry_count = 2, .timeout_seconds = 120};

    struct flag flags[] = {
        {"file", "FILE", "run the statements of this file; - is standard input", .text = &path,
         .letter = 'f'},
        {"format", NULL, "of the rows (default: table on a terminal, else csv)", .choice = &format,
         .choices = format_names},
        {"chart", "FILE.svg", "draw the rows over their time column",
         .text = &session.options.chart_path},
        {"series", "COLUMN", "with --chart: tells one line from another; may be repeated",
         .texts = &series},
        {"page-rows", "N", "fetch this many rows at once; 0 for all",
         .number = &session.options.page_rows, .maximum = 1000000},
        REQUEST_FLAGS(&requests),
        REMOTE_FLAGS(&cluster.remote, ""),
    };
    cluster_flags_allow_hosts(&cluster, "host", "the server; repeat it to name more nodes", flags,
                              ARRAY_LENGTH(flags));
    const struct command_line line = {
        .command = "stationdb query",
        .description =
            "Runs statements on any CQL server, and stops at the first that fails. What it writes\n"
            "as CSV or JSON Lines, 'stationdb load' reads back bit for bit.\n",
        .examples =
            "  stationdb query 'SELECT * FROM home.readings LIMIT 10'\n"
            "  stationdb query 'SELECT * FROM home.readings' --format csv >readings.csv\n"
            "  stationdb query 'SELECT station, time, celsius FROM home.readings' --chart out.svg\n"
            "  stationdb query -f examples/schema.cql\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "'CQL'",
        .operand = &text,
        .is_operand_optional = true,
    };
    options_parse(&line, argc, argv);
    if ((text == NULL) == (path == NULL)) {
        options_refuse(&line, "give either 'CQL' or -f FILE");
    }
    if (series.count > 0 && session.options.chart_path == NULL) {
        options_refuse(&line, "--series needs --chart");
    }

    const char *series_names[ARRAY_LENGTH(series.items) + 1] = {0};
    memcpy(series_names, series.items, sizeof(series.items));
    session.options.series = series_names;
    session.options.prints_rows = format >= 0 || session.options.chart_path == NULL;
    session.options.format = format >= 0             ? (enum row_format)format
                             : isatty(STDOUT_FILENO) ? FORMAT_TABLE
                                                     : FORMAT_CSV;

    struct error error;
    struct cluster_options server = cluster_flags_open(&line, &cluster, &requests);
    enum status status = run(&session, &server, text, path, &error);
    cluster_flags_close(&cluster);
    if (status != STATUS_OK) {
        fprintf(stderr, "%s: %s\n", line.command, error.message);
    }
    return status == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
