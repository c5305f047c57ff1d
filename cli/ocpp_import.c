#include "cli/input_flags.h"
#include "cli/ocpp.h"
#include "tools/common/progress.h"
#include "tools/common/text.h"
#include "tools/ocpp/follow.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe may never end, so it is stored when it pauses, or has trickled this long. */
enum {
    PAUSE_MILLISECONDS = 200,
    TRICKLE_SECONDS = 1,
};

struct import_run {
    struct buffer paths; /* A const char * for each. */
    struct log_options options;
    bool follows;

    struct history_store store;
    struct importer *importer;
    struct progress progress;
    double flushed_seconds;
    uint64_t total_bytes; /* Of the files, as they are on the disk. */
    uint64_t finished_bytes;
    uint64_t skipped_lines;
    uint64_t failed_files;
};

static volatile sig_atomic_t should_stop;

static size_t path_count(const struct import_run *run) {
    return BUFFER_COUNT(&run->paths, const char *);
}

static const char *path_at(const struct import_run *run, size_t index) {
    return BUFFER_ITEMS(&run->paths, const char *)[index];
}

static void print_notice(void *context, const char *source, const char *text) {
    struct import_run *run = context;
    progress_clear(&run->progress);
    fprintf(stderr, "%s: %s\n", source != NULL ? source : "stationdb ocpp import", text);
}

static void print_problem(void *context, const char *source, uint64_t line, const char *reason) {
    struct import_run *run = context;
    progress_clear(&run->progress);
    fprintf(stderr, "%s: line %" PRIu64 ": %s\n", source, line, reason);
}

static void show_progress(struct import_run *run, const struct log_file *file) {
    uint64_t frames = importer_counts(run->importer).frames;
    char share[32] = "";
    if (file->text.size_bytes > 0 && run->total_bytes > 0) {
        snprintf(share, sizeof(share), "%" PRIu64 "%%, ",
                 100 * (run->finished_bytes + file->text.read_bytes) / run->total_bytes);
    }
    progress_show(&run->progress, "%s%s, %s a second", share, counted(frames, "frame").text,
                  grouped((uint64_t)((double)frames / progress_seconds(&run->progress))).text);
}

static enum status read_piece(struct import_run *run, struct log_file *file, struct error *error) {
    bool is_overdue = progress_seconds(&run->progress) - run->flushed_seconds > TRICKLE_SECONDS;
    enum status status = STATUS_OK;
    if (!text_file_is_ready(&file->text, is_overdue ? 0 : PAUSE_MILLISECONDS)) {
        status = importer_flush(run->importer, error);
        run->flushed_seconds = progress_seconds(&run->progress);
    }
    return status == STATUS_OK ? log_file_read(file, error) : status;
}

/* A file that cannot be read is named, and costs the others nothing. */
static enum status import_file(struct import_run *run, const char *path, struct error *error) {
    struct log_file file;
    enum status status =
        log_file_open(path, &run->options, (struct log_position){0}, run->importer, &file, error);
    while (status == STATUS_OK && !file.text.has_ended) {
        status = read_piece(run, &file, error);
        show_progress(run, &file);
    }
    if (status == STATUS_OK) {
        status = log_reader_check_frames(file.reader, error);
        run->skipped_lines += log_reader_skipped_lines(file.reader);
    }
    run->finished_bytes += file.text.size_bytes;
    log_file_close(&file);

    if (status != STATUS_OK && !importer_has_failed(run->importer)) {
        print_notice(run, file.name, error->message);
        run->failed_files++;
        return STATUS_OK;
    }
    return status;
}

static enum status import_files(struct import_run *run, struct error *error) {
    enum status status = STATUS_OK;
    for (size_t i = 0; i < path_count(run) && status == STATUS_OK; i++) {
        status = import_file(run, path_at(run, i), error);
    }
    if (status == STATUS_OK) {
        status = importer_settle(run->importer, error);
    }

    progress_clear(&run->progress);
    return status == STATUS_OK
               ? status
               : error_wrap(error, status, "the log is only partly in, and can be imported again");
}

static enum status summarize(const struct import_run *run, struct error *error) {
    struct import_counts counts = importer_counts(run->importer);
    if (counts.frames > 0 || run->failed_files == 0) {
        printf("Imported %s and %s in %.1f s.\n", counted(counts.calls, "call").text,
               counted(counts.responses, "response").text, progress_seconds(&run->progress));
    }
    if (counts.unmatched > 0) {
        printf("Responses without a call: %s.\n", grouped(counts.unmatched).text);
    }
    if (run->skipped_lines > 0) {
        printf("Lines without a frame: %s.\n", grouped(run->skipped_lines).text);
    }

    fflush(stdout);
    if (run->failed_files > 0) {
        return error_set(error, STATUS_INVALID, "could not read %s",
                         counted(run->failed_files, "file").text);
    }
    return counts.bad_lines == 0 ? STATUS_OK
                                 : error_set(error, STATUS_INVALID, "left out %s",
                                             counted(counts.bad_lines, "bad line").text);
}

static void ask_to_stop(int signal) {
    (void)signal;
    should_stop = true;
}

/* The first signal lets it store what it has read, and a second one ends it at once. */
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = ask_to_stop, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

/* A mistyped name is found before anything is created or stored. */
static enum status measure_files(struct import_run *run, struct error *error) {
    for (size_t i = 0; i < path_count(run); i++) {
        const char *path = path_at(run, i);
        struct stat details;
        bool is_input = strcmp(path, "-") == 0;
        if (is_input ? fstat(STDIN_FILENO, &details) != 0
                     : stat(path, &details) != 0 || access(path, R_OK) != 0) {
            return error_from_errno(error, errno, "opening", path);
        }
        run->total_bytes += S_ISREG(details.st_mode) ? (uint64_t)details.st_size : 0;
    }
    return run->paths.failed ? error_no_memory(error) : STATUS_OK;
}

static enum status open_store(struct import_run *run, struct follow_context *follow,
                              const struct store_options *options, struct error *error) {
    enum status status = run->follows ? follow_open_store(follow, *options, error)
                                      : store_open(options, &run->store, error);
    if (status != STATUS_OK || run->store.is_current) {
        return status;
    }

    *error = run->store.upgrade_refusal;
    if (!run->follows) {
        print_notice(run, NULL, error->message);
    }
    return run->follows ? STATUS_INVALID : STATUS_OK;
}

static enum status import(struct import_run *run, const struct store_options *store_options,
                          struct error *error) {
    struct follow_context follow = {.store = &run->store,
                                    .options = &run->options,
                                    .should_stop = &should_stop,
                                    .on_notice = print_notice,
                                    .context = run};
    enum status status = measure_files(run, error);
    if (status == STATUS_OK) {
        status = open_store(run, &follow, store_options, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    struct import_options options = {run->follows ? import_order_of_present() : 0, print_problem,
                                     run};
    follow.importer = run->importer = importer_create(&run->store, options);
    run->progress = progress_start();
    if (run->importer == NULL) {
        return error_no_memory(error);
    }

    status = run->follows ? follow_logs(&follow, BUFFER_ITEMS(&run->paths, const char *),
                                        path_count(run), error)
                          : import_files(run, error);
    arena_free(&follow.names);
    return status == STATUS_OK ? summarize(run, error) : status;
}

static void check_options(const struct command_line *line, const struct log_options *options) {
    struct error error;
    const char *station = options->layout.station;
    if (station != NULL &&
        message_check_name(text_trim(bytes_of_text(station)), "station", &error) != STATUS_OK) {
        options_refuse(line, "--station: %s", error.message);
    }
    if (log_layout_check(&options->layout, &error) != STATUS_OK) {
        options_refuse(line, "--pattern: %s", error.message);
    }
}

int ocpp_import_main(int argc, char **argv) {
    const char *path = NULL;
    char **more_paths = NULL;
    const char *zone = NULL;
    struct import_run run = {0};
    struct record_layout *layout = &run.options.layout;

    const struct flag flags[] = {
        {"station", "NAME", "the station of records that name none", .text = &layout->station},
        {"zone", "ZONE", "that of times without one: Europe/Berlin, +01:00 (default UTC)",
         .text = &zone},
        {"follow", NULL, "go on as the files grow and rotate, and wait out outages",
         .is_set = &run.follows},
        {"station-column", "NAME", "the column or key of the station; a.b is b inside a",
         .text = &layout->names[FIELD_STATION]},
        {"time-column", "NAME", "that of the time", .text = &layout->names[FIELD_TIME]},
        {"frame-column", "NAME", "that of the OCPP-J frame", .text = &layout->names[FIELD_FRAME]},
        {"direction-column", "NAME", "that of the direction, such as in or out",
         .text = &layout->names[FIELD_DIRECTION]},
        {"pattern", "REGEX", "a text log's lines, with groups time, station, direction, frame",
         .text = &layout->pattern},
        {"time-format", "FORMAT", "for other times: '%d.%m.%Y %T', excel, epoch-s, -ms, -us, -ns",
         .text = &layout->times.format},
        {"encoding", "NAME", "the files', if not UTF-8: windows-1252, say",
         .text = &run.options.encoding},
    };
    const struct command_line line = {
        .command = "stationdb ocpp import",
        .description =
            "Reads logs of OCPP frames into the history, and creates its tables if need be.\n"
            "It knows JSON, CSV and the text logs of SteVe, mobilityhouse/ocpp and EVerest,\n"
            "gzipped too. Name one FILE or several, or - for standard input. Importing twice is\n"
            "harmless. Bad lines are named and left out, and make the exit status 1.\n",
        .examples = "  stationdb ocpp import steve.log steve-*.log.gz --zone Europe/Berlin\n"
                    "  stationdb ocpp import everest.log --station CS-1 --follow\n"
                    "  stationdb ocpp import export.csv --station-column id --frame-column msg\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "FILE",
        .operand = &path,
        .more_operands = &more_paths,
    };
    struct ocpp_flags shared;
    ocpp_parse(line, &shared, argc, argv);
    shared.store.tables = TABLES_CREATE;
    layout->times.zone = ocpp_open_zone(&line, zone);
    check_options(&line, &run.options);

    struct field_rules time_rules = {0};
    input_flags_set_time_format(&line, layout->times.format, &time_rules);
    if (layout->times.format != NULL && time_rules.time_format == NULL) {
        layout->time_numbers = &time_rules;
    }

    for (; path != NULL; path = *more_paths++) {
        buffer_append(&run.paths, &path, sizeof(path));
    }
    if (run.follows) {
        catch_signals();
    }

    struct error error;
    enum status status = import(&run, &shared.store, &error);
    importer_free(run.importer);
    store_close(&run.store);
    buffer_free(&run.paths);
    return ocpp_finish(&line, &shared, status, &error);
}
