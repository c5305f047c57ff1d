#include "tools/backup/backup.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/units.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

static enum status back_up(struct client *client, void *context, struct error *error) {
    const char *const *path = context;
    struct backup_totals totals;
    enum status status = backup_pull(client, *path, &totals, error);
    if (status != STATUS_OK) {
        return status;
    }

    printf("Backed up into %s: copied %" PRIu64 " of %" PRIu64 " table files (%s of %s), and "
           "removed %" PRIu64 ".\n",
           *path, totals.copied_count, totals.file_count,
           units_size((int64_t)totals.copied_bytes).text,
           units_size((int64_t)totals.file_bytes).text, totals.removed_count);
    return STATUS_OK;
}

int backup_main(int argc, char **argv) {
    struct remote remote = REMOTE_DEFAULT;
    const char *path = NULL;
    const struct flag flags[] = {REMOTE_ACTION_FLAGS(&remote)};
    const struct command_line line = {
        .command = "stationdb backup",
        .description =
            "Copies a running server's tables, as they were at one moment, into the folder DIR\n"
            "on this machine. Writes go on meanwhile. A repeat into the same folder copies only\n"
            "new files. To restore, serve the folder. With logins, it needs an admin.\n",
        .examples = "  stationdb backup /backups/stationdb\n"
                    "  stationdb serve --data /backups/stationdb    # the restore\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "DIR",
        .operand = &path,
    };
    options_parse(&line, argc, argv);

    signal(SIGXFSZ, SIG_IGN); /* A file size limit must be an error in one call, not the end. */
    return remote_act(&line, &remote, back_up, &path);
}
