/* stationdb restore. */
#include "tools/backup/restore.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/units.h"
#include "tools/common/moment.h"
#include "tools/common/progress.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

/* Two writes can lie within a millisecond, so the next three digits of a fraction count too. */
static int64_t microseconds_past_millisecond(const char *text) {
    const char *fraction = strpbrk(text, ".,");
    size_t count = fraction == NULL ? 0 : strspn(fraction + 1, "0123456789");
    int64_t microseconds = 0;
    for (size_t place = 4; place <= 6; place++) {
        microseconds = 10 * microseconds + (place <= count ? fraction[place] - '0' : 0);
    }
    return microseconds;
}

static int64_t parse_time(const struct command_line *line, const char *text) {
    int64_t milliseconds = 0;
    struct error error;
    if (moment_parse(bytes_of_text(text), &milliseconds, &error) != STATUS_OK) {
        options_refuse(line, "--at: %s", error.message);
    }
    return milliseconds * 1000 + microseconds_past_millisecond(text);
}

int restore_main(int argc, char **argv) {
    struct restore_options options = {.microseconds = RESTORE_LATEST};
    const char *time = NULL;
    int64_t generation_number = 0;
    const struct flag flags[] = {
        {"to", "NEW_FOLDER", "the data folder to make; missing or empty",
         .text = &options.target_path},
        {"at", "TIME", "the moment, if not the latest; UTC unless it has an offset", .text = &time},
        {"generation", "N", "start from this one of `stationdb backup DIR --list`",
         .number = &generation_number, .minimum = 1, .maximum = INT32_MAX},
    };
    const struct command_line line = {
        .command = "stationdb restore",
        .description =
            "Makes a data folder of one moment in the backup folder DIR, and tests every checksum\n"
            "on the way. DIR is not changed, and its follower may keep running.\n",
        .examples = "  stationdb restore /backups/stationdb --to /var/lib/stationdb\n"
                    "  stationdb restore /backups/stationdb --to before --at "
                    "2026-03-01T14:01:59+01:00\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "DIR",
        .operand = &options.backup_path,
    };
    options_parse(&line, argc, argv);
    if (options.target_path == NULL) {
        options_refuse(&line, "--to is missing");
    }
    options.microseconds = time == NULL ? RESTORE_LATEST : parse_time(&line, time);
    options.generation_number = (uint64_t)generation_number;

    signal(SIGXFSZ, SIG_IGN); /* A file size limit must be an error in one call, not the end. */
    struct restore_totals totals;
    struct error error;
    if (backup_restore(&options, &totals, &error) != STATUS_OK) {
        fprintf(stderr, "%s: %s\n", line.command, error.message);
        return EXIT_FAILURE;
    }

    printf("Restored %s into %s: generation %" PRIu64 ", with %s (%s), %s of writes and %s of the "
           "schema.\n",
           moment_format(totals.microseconds / 1000).text, options.target_path,
           totals.generation_number, counted(totals.file_count, "table file").text,
           units_size((int64_t)totals.file_bytes).text, counted(totals.group_count, "group").text,
           counted(totals.change_count, "change").text);
    return EXIT_SUCCESS;
}
