/*
 * One log that is read as it grows, through its rotations. Its position is kept in the history's
 * own `bookmarks`, under the host's name and the file's path, and so is lost only with the history.
 */
#ifndef TOOLS_OCPP_FOLLOWER_H
#define TOOLS_OCPP_FOLLOWER_H

#include "tools/ocpp/log_file.h"
#include "tools/records/rotation.h"

#include <signal.h>

/* What the followers of one import share. It outlives them. */
struct follow_context {
    struct history_store *store;
    struct importer *importer;
    const struct log_options *options;
    const volatile sig_atomic_t *should_stop;

    void (*on_notice)(void *context, const char *source, const char *text);
    void *context;
    struct arena names; /* Of rotated files, which the importer may yet report. */
};

struct follower {
    struct follow_context *shared;
    const char *path;
    struct buffer bookmark; /* Its name. Empty for a pipe, which has no position. */

    struct log_file file;
    struct file_mark mark;
    bool is_saved;
    bool has_caught_up; /* On any file, at the last rotation. That may have taken long. */
    bool has_warned;
};

/* Takes up the position, after any files that were rotated since. Close it even if this fails. */
enum status follower_open(struct follow_context *shared, const char *path,
                          struct follower *follower, struct error *error);

void follower_close(struct follower *follower);

/* Reads what has arrived, a piece at most. It waits that long at most, and only for a pipe. */
enum status follower_read(struct follower *follower, int milliseconds, bool *has_read,
                          struct error *error);

static inline bool follower_is_pipe(const struct follower *follower) {
    return follower->bookmark.length == 0;
}

/* Only a pipe ends. */
static inline bool follower_has_ended(const struct follower *follower) {
    return follower_is_pipe(follower) && follower->file.text.has_ended;
}

/* Stores the position. All frames so far must be stored. */
enum status follower_save(struct follower *follower, struct error *error);

#endif
