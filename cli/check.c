/* stationdb check. */
#include "engine/check.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/units.h"
#include "tools/backup/folder.h"
#include "tools/backup/restore.h"
#include "tools/backup/verify.h"
#include "tools/common/progress.h"
#include "types/schema.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum {
    MEMORY_BYTES = 128 << 20,
    MEBIBYTE = 1 << 20,
    TERMINAL_INTERVAL_SECONDS = 1,
    LOG_INTERVAL_SECONDS = 10,
};

struct printer {
    struct check_listener listener;
    const struct schema *schema; /* NULL if the catalog cannot be read. */
    bool is_terminal;
    bool is_progress_shown;
    time_t progress_seconds;
};

static void take_catalog(struct check_listener *listener, struct bytes catalog) {
    struct printer *printer = CONTAINER_OF(listener, struct printer, listener);
    struct error error;
    if (catalog.length > 0 && schema_decode(catalog, &printer->schema, &error) != STATUS_OK) {
        fprintf(stderr, "stationdb check: tables cannot be named: %s\n", error.message);
    }
}

static void clear_progress(struct printer *printer) {
    if (printer->is_progress_shown) {
        fputs("\r\033[K", stderr);
        printer->is_progress_shown = false;
    }
}

static void print_progress(struct check_listener *listener, uint64_t done_bytes,
                           uint64_t total_bytes) {
    struct printer *printer = CONTAINER_OF(listener, struct printer, listener);
    int interval_seconds = printer->is_terminal ? TERMINAL_INTERVAL_SECONDS : LOG_INTERVAL_SECONDS;
    time_t now_seconds = time(NULL);
    if (now_seconds < printer->progress_seconds + interval_seconds) {
        return;
    }

    clear_progress(printer);
    fprintf(stderr, "Checked %" PRIu64 " of %" PRIu64 " MiB%s", done_bytes / MEBIBYTE,
            howmany(total_bytes, MEBIBYTE), printer->is_terminal ? "" : "\n");
    printer->is_progress_shown = printer->is_terminal;
    printer->progress_seconds = now_seconds;
}

static void print_table_name(const struct schema *schema, uint64_t storage_id) {
    for (size_t position = 0; schema != NULL && position < schema->keyspace_count; position++) {
        const struct keyspace *keyspace = schema->keyspaces[position];
        for (size_t index = 0; index < keyspace->table_count; index++) {
            if (keyspace->tables[index]->settings.storage_id == storage_id) {
                printf("%s.%s", keyspace->name, keyspace->tables[index]->name);
                return;
            }
        }
    }
    printf("table %" PRIu64, storage_id);
}

static void print_finding(struct check_listener *listener, const struct finding *finding) {
    struct printer *printer = CONTAINER_OF(listener, struct printer, listener);
    clear_progress(printer);
    printf("%s, byte %" PRIu64 ": ", finding->path.text, finding->offset);

    switch (finding->loss) {
    case LOSS_NONE:
        printf("damaged; no row is lost");
        break;
    case LOSS_UNLISTED:
        printf("later than the manifest; a salvage takes it back into ");
        print_table_name(printer->schema, finding->storage_id);
        break;
    case LOSS_TABLE:
        printf("of a table that the manifest does not know; a salvage moves it "
               "to " CHECK_ORIGINALS_FOLDER "/");
        break;
    case LOSS_EDITS:
        printf("damaged, or later than the manifest; lost are the changes to the schema since");
        break;
    case LOSS_ROWS:
        printf("damaged; lost are rows and deletions of ");
        print_table_name(printer->schema, finding->storage_id);
        printf(" with tokens from %" PRId64 " to %" PRId64, finding->first_token,
               finding->last_token);
        break;
    case LOSS_WRITES:
        printf("damaged; lost are writes that arrived");
        if (finding->earlier_seconds != 0) {
            printf(" from %s", units_time(finding->earlier_seconds).text);
        }
        printf(" up to %s", units_time(finding->later_seconds).text);
        break;
    case LOSS_UNFINISHED:
        printf(
            "the last group of writes is unfinished, as a crash leaves it, and will be left out");
        break;
    }
    putchar('\n');
    fflush(stdout);
}

static int conclude(const char *path, bool salvages, const struct check_result *result) {
    printf("Checked the manifest, %" PRIu64 " table files of %" PRIu64 " bytes and %" PRIu64
           " groups in the log.\n",
           result->file_count, result->file_bytes, result->log_group_count);
    if (result->damage_count == 0) {
        puts("Nothing is damaged.");
        return EXIT_SUCCESS;
    }
    if (salvages) {
        printf("Salvaged the rest. The originals are in %s/" CHECK_ORIGINALS_FOLDER ".\n", path);
        return EXIT_SUCCESS;
    }
    puts("Restore a backup, or add --salvage to keep what can still be read.");
    return EXIT_FAILURE;
}

static enum status check_folder(const char *path, bool salvages, struct check_result *result_out,
                                struct error *error) {
    struct budget budget = {.limit_bytes = MEMORY_BYTES};
    struct engine_options options = {.clock = clock_system(), .budget = &budget};
    struct printer printer = {.listener = {take_catalog, print_progress, print_finding},
                              .is_terminal = isatty(STDERR_FILENO)};

    /* Opening a folder that is missing would make it. */
    enum status status = salvages && access(path, F_OK) == 0
                             ? filesystem_open_folder(path, &options.filesystem, error)
                             : filesystem_inspect_folder(path, &options.filesystem, error);
    if (status == STATUS_OK) {
        status = engine_check(&options, salvages, &printer.listener, result_out, error);
        status = status == STATUS_OK ? status : error_wrap(error, status, "checking %s", path);
    }

    clear_progress(&printer);
    schema_release(printer.schema);
    filesystem_close_folder(options.filesystem);
    return status;
}

static int fail(const struct error *error) {
    fprintf(stderr, "stationdb check: %s\n", error->message);
    return EXIT_FAILURE;
}

static int check_data(const char *path, bool salvages) {
    struct check_result result;
    struct error error;
    if ((salvages && backup_prepare_to_serve(path, MEMORY_BYTES, &error) != STATUS_OK) ||
        check_folder(path, salvages, &result, &error) != STATUS_OK) {
        return fail(&error);
    }
    return conclude(path, salvages, &result);
}

/* One that has been served is a data folder too. */
static int check_backup(const char *path) {
    struct verify_totals totals;
    struct error error;
    if (backup_verify(path, &totals, &error) != STATUS_OK) {
        return fail(&error);
    }

    printf("Checked %s, with %" PRIu64 " table files of %" PRIu64 " bytes and %" PRIu64
           " groups in the logs.\n",
           counted(totals.generation_count, "generation").text, totals.file_count,
           totals.file_bytes, totals.group_count);
    if (totals.damage_count > 0) {
        puts("The backup is damaged. Remove any damaged file in files/ and back up again, which "
             "fetches it anew.");
        if (totals.newest_sound_number != 0) {
            printf("The newest sound generation is %" PRIu64 ".\n", totals.newest_sound_number);
        }
    } else if (!totals.is_served) {
        puts("Nothing is damaged.");
    }

    int status = totals.is_served ? check_data(path, false) : EXIT_SUCCESS;
    return totals.damage_count > 0 ? EXIT_FAILURE : status;
}

int check_main(int argc, char **argv) {
    const char *path = "data";
    bool salvages = false;
    const struct flag flags[] = {
        {"data", "DIR", "the data folder, or a backup folder", .text = &path},
        {"salvage", NULL, "rebuild damaged files from what can be read, and keep the originals",
         .is_set = &salvages},
    };
    const struct command_line line = {
        .command = "stationdb check",
        .description =
            "Reads every file of a stopped server's data folder, or of a backup, and says "
            "what is\ndamaged and what is lost with it. Exits with 1 if damage remains.\n",
        .examples = "  sudo -u stationdb stationdb check --data /var/lib/stationdb\n"
                    "  stationdb check --data /backups/stationdb\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
    };
    options_parse(&line, argc, argv);
    return !salvages && backup_folder_has_generations(path) ? check_backup(path)
                                                            : check_data(path, salvages);
}
