/* stationdb backup. */
#include "cli/backup_list.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/units.h"
#include "tools/backup/follow.h"
#include "tools/backup/pull.h"
#include "tools/common/moment.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* A follower loses little by connecting again, and falls behind while it waits. */
    FOLLOWER_SILENCE_SECONDS = 10,
    FOLLOWER_PATIENCE_SECONDS = 3,
};

struct destination {
    const char *path;
    int64_t keep_seconds; /* Negative if not given. */
};

static volatile sig_atomic_t must_stop;

static void print_totals(const char *path, const struct pull_totals *totals,
                         const struct shelf *shelf) {
    printf("Backed up into %s: copied %" PRIu64 " of %" PRIu64 " table files (%s of %s), and "
           "removed %" PRIu64 ".\n",
           path, totals->copied_count, totals->file_count,
           units_size((int64_t)totals->copied_bytes).text,
           units_size((int64_t)totals->file_bytes).text, totals->removed_count);
    printf("Generation %" PRIu64 " holds %s. The folder has %zu, and keeps them for %s.\n",
           totals->generation_number, moment_format(totals->microseconds / 1000).text,
           backup_folder_count(&shelf->folder), units_duration(shelf->keep_seconds).text);
    if (totals->has_forked) {
        puts("The server's history is not the folder's, as after a restore, so this begins a new "
             "one beside the old.");
    }
}

static enum status back_up(struct client *client, void *context, struct error *error) {
    const struct destination *destination = context;
    struct shelf shelf = {0};
    struct pull_totals totals;
    enum status status = shelf_open(&shelf, destination->path, destination->keep_seconds, error);
    if (status == STATUS_OK) {
        status = backup_pull(client, &shelf, NULL, &totals, error);
    }
    if (status == STATUS_OK) {
        print_totals(destination->path, &totals, &shelf);
    }

    shelf_close(&shelf);
    return status == STATUS_OK ? status
                               : error_wrap(error, status, "backing up into %s", destination->path);
}

static void ask_to_stop(int number) {
    (void)number;
    must_stop = 1;
}

static int follow(const struct command_line *line, struct remote *remote,
                  const struct destination *destination) {
    /* A second signal ends it at once, which harms nothing. */
    struct sigaction action = {.sa_handler = ask_to_stop, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    signal(SIGPIPE, SIG_IGN);

    remote_open(line, remote);
    remote->endpoint.patience_seconds = FOLLOWER_PATIENCE_SECONDS;
    if (remote->endpoint.silence_seconds == 0) {
        remote->endpoint.silence_seconds = FOLLOWER_SILENCE_SECONDS;
    }

    struct shelf shelf = {0};
    struct error error;
    enum status status = shelf_open(&shelf, destination->path, destination->keep_seconds, &error);
    if (status == STATUS_OK) {
        backup_follow(remote->endpoint, &shelf, &must_stop);
    } else {
        fprintf(stderr, "%s: backing up into %s: %s\n", line->command, destination->path,
                error.message);
    }

    shelf_close(&shelf);
    remote_close(remote);
    return status == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int64_t parse_keep(const struct command_line *line, const char *text) {
    int64_t milliseconds = 0;
    if (text == NULL) {
        return -1;
    }
    if (strcmp(text, "0") != 0 && !moment_parse_span(bytes_of_text(text), &milliseconds)) {
        options_refuse(line, "--keep takes a length of time such as 36h, 7d or 4w, not '%s'", text);
    }
    return milliseconds / 1000;
}

int backup_main(int argc, char **argv) {
    struct remote remote = REMOTE_DEFAULT;
    struct destination destination = {0};
    const char *keep = NULL;
    bool follows = false;
    bool lists = false;
    remote.endpoint.silence_seconds = 0;
    const struct flag flags[] = {
        {"follow", NULL, "stay, and pull the commit log, so that DIR is seconds behind",
         .is_set = &follows},
        {"keep", "DURATION", "how long earlier moments stay; DIR remembers it (at first 7d)",
         .text = &keep},
        {"list", NULL, "show the moments that DIR holds; needs no server", .is_set = &lists},
        REMOTE_ACTION_FLAGS(&remote),
    };
    const struct command_line line = {
        .command = "stationdb backup",
        .description =
            "Adds a running server's tables, as they are now, to the folder DIR on this machine.\n"
            "Writes go on meanwhile. The folder keeps earlier moments too, and they share files,\n"
            "so a repeat copies only new ones. With logins, it needs an admin.\n",
        .examples = "  stationdb backup /backups/stationdb --keep 30d\n"
                    "  stationdb backup /backups/stationdb --follow --host db1\n"
                    "  stationdb backup /backups/stationdb --list\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "DIR",
        .operand = &destination.path,
    };
    options_parse(&line, argc, argv);
    destination.keep_seconds = parse_keep(&line, keep);
    if (lists && follows) {
        options_refuse(&line, "--list only reads the folder, so it cannot go with --follow");
    }
    if (lists) {
        return backup_list(destination.path);
    }

    signal(SIGXFSZ, SIG_IGN); /* A file size limit must be an error in one call, not the end. */
    return follows ? follow(&line, &remote, &destination)
                   : remote_act(&line, &remote, back_up, &destination);
}
