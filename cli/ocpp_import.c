#include "cli/ocpp.h"
#include "tools/common/progress.h"
#include "tools/ocpp/importer.h"
#include "tools/records/text_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A pipe may never end, so what it has given is stored when it pauses, or has trickled this long.
 */
enum {
    PAUSE_MILLISECONDS = 200,
    TRICKLE_SECONDS = 1,
};

struct import_run {
    const char *name;
    struct text_file file;
    struct importer *importer;
    struct progress progress;
    double flushed_seconds;
};

static void print_problem(void *context, uint64_t line, const char *reason) {
    struct import_run *run = context;
    progress_clear(&run->progress);
    fprintf(stderr, "%s: line %" PRIu64 ": %s\n", run->name, line, reason);
}

static void show_progress(struct import_run *run) {
    uint64_t frames = importer_counts(run->importer).frames;
    char share[32] = "";
    if (run->file.size_bytes > 0) {
        snprintf(share, sizeof(share), "%" PRIu64 "%%, ",
                 100 * run->file.read_bytes / run->file.size_bytes);
    }
    progress_show(&run->progress, "%s%s frames, %s a second", share, grouped(frames).text,
                  grouped((uint64_t)((double)frames / progress_seconds(&run->progress))).text);
}

static enum status read_piece(struct import_run *run, struct error *error) {
    bool is_overdue = progress_seconds(&run->progress) - run->flushed_seconds > TRICKLE_SECONDS;
    enum status status = STATUS_OK;
    if (!text_file_is_ready(&run->file, is_overdue ? 0 : PAUSE_MILLISECONDS)) {
        status = importer_flush(run->importer, error);
        run->flushed_seconds = progress_seconds(&run->progress);
    }

    struct bytes text;
    if (status == STATUS_OK) {
        status = text_file_read(&run->file, &text, error);
    }
    return status == STATUS_OK ? importer_feed(run->importer, text, error) : status;
}

static enum status import_file(struct import_run *run, struct error *error) {
    enum status status = STATUS_OK;
    run->progress = progress_start();
    while (status == STATUS_OK && !run->file.has_ended) {
        status = read_piece(run, error);
        show_progress(run);
    }
    if (status == STATUS_OK) {
        status = importer_finish(run->importer, error);
    }

    progress_clear(&run->progress);
    if (status != STATUS_OK && importer_counts(run->importer).frames > 0) {
        return error_wrap(error, status, "%s is only partly in, and can be imported again",
                          run->name);
    }
    return status == STATUS_OK ? status : error_wrap(error, status, "%s", run->name);
}

static enum status summarize(const struct import_run *run, struct error *error) {
    struct import_counts counts = importer_counts(run->importer);
    printf("Imported %s calls and %s responses in %.1f s.\n", grouped(counts.calls).text,
           grouped(counts.responses).text, progress_seconds(&run->progress));
    if (counts.unmatched > 0) {
        printf("Responses without a call: %s.\n", grouped(counts.unmatched).text);
    }

    fflush(stdout);
    return counts.bad_lines == 0
               ? STATUS_OK
               : error_set(error, STATUS_INVALID, "left out %s bad line%s",
                           grouped(counts.bad_lines).text, counts.bad_lines == 1 ? "" : "s");
}

int ocpp_import_main(int argc, char **argv) {
    const char *path = NULL;
    const char *encoding = NULL;
    struct import_run run = {0};
    struct import_options options = {RECORD_LAYOUT_DEFAULT, print_problem, &run};
    const char **names = options.layout.names;

    const struct flag flags[] = {
        {"station-column", "NAME", "the column or key of the station",
         .text = &names[FIELD_STATION]},
        {"time-column", "NAME", "that of the ISO 8601 time", .text = &names[FIELD_TIME]},
        {"frame-column", "NAME", "that of the OCPP-J frame", .text = &names[FIELD_FRAME]},
        {"encoding", "NAME", "the file's, if not UTF-8: windows-1252, say", .text = &encoding},
    };
    const struct command_line line = {
        .command = "stationdb ocpp import",
        .description =
            "Reads a log of OCPP frames, as JSON Lines or CSV, into the history, and\n"
            "creates its tables if need be. FILE may be -. Importing twice is harmless.\n"
            "Bad lines are named and left out, and make the exit status 1.\n",
        .examples = "  stationdb ocpp import log.jsonl\n"
                    "  stationdb ocpp import export.csv --station-column id --frame-column msg\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "FILE",
        .operand = &path,
    };
    struct ocpp_flags shared;
    ocpp_parse(line, &shared, argc, argv);
    shared.store.creates_tables = true;
    run.name = strcmp(path, "-") == 0 ? "standard input" : path;

    struct error error;
    struct history_store store = {0};
    enum status status = text_file_open(path, encoding, &run.file, &error);
    if (status == STATUS_OK) {
        status = store_open(&shared.store, &store, &error);
    }
    if (status == STATUS_OK) {
        run.importer = importer_create(&store, options);
        status = run.importer == NULL ? error_no_memory(&error) : import_file(&run, &error);
    }
    if (status == STATUS_OK) {
        status = summarize(&run, &error);
    }

    importer_free(run.importer);
    store_close(&store);
    text_file_close(&run.file);
    return ocpp_finish(&line, &shared, status, &error);
}
