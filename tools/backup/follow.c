/*
 * After any failure the follower drops what it holds in memory, connects again and goes on from
 * what the folder says. So a restart of its own is no special case.
 */
#include "tools/backup/follow.h"

#include "base/log.h"
#include "tools/backup/prune.h"
#include "tools/backup/pull.h"
#include "tools/backup/tail.h"
#include "tools/common/moment.h"

#include <inttypes.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    PULL_INTERVAL_MICROSECONDS = 500 * 1000,
    RETRY_MICROSECONDS = 500 * 1000,
    /* While a base is copied, the log gets turns of this length, however far behind it is. */
    TURN_MICROSECONDS = 1000 * 1000,

    /* A new base bounds the log that a restore replays, and lets the old one age out. */
    BASES_PER_KEEP = 7,
    MOST_BASE_INTERVAL_SECONDS = 24 * 3600,
    LEAST_LOG_BYTES_PER_BASE = 1024 * 1024 * 1024,
    MOST_BASE_DELAY_SECONDS = 60, /* After failures. Ten times that while the log goes on. */
};

struct backup_follower {
    struct pull_listener listener;
    struct endpoint endpoint;
    struct shelf *shelf;
    const volatile sig_atomic_t *must_stop;
    uint64_t id;

    struct client *client;
    struct tail tail;
    int64_t pulled_microseconds; /* By the steady clock, like the next. */

    int64_t base_not_before_microseconds;
    int64_t base_delay_seconds;
    bool wants_flush; /* The log was gone before it had made the last base whole. */
    struct error logged;
};

static int64_t steady_microseconds(void) {
    return clock_system()->steady_microseconds(clock_system());
}

/* The same after a restart, so that the server does not keep its log for two. */
static uint64_t choose_id(const struct shelf *shelf) {
    struct {
        uint64_t device;
        uint64_t inode;
        char host[256];
    } facts = {0};
    struct stat folder = {0};
    tree_has(&shelf->folder.tree, ".", &folder);
    facts.device = folder.st_dev;
    facts.inode = folder.st_ino;
    gethostname(facts.host, sizeof(facts.host) - 1);
    return XXH3_64bits(&facts, sizeof(facts)) >> 1 | 1;
}

/* The log */

static enum status pull_log(struct backup_follower *follower, struct error *error) {
    struct tail *tail = &follower->tail;
    int64_t end_microseconds = steady_microseconds() + TURN_MICROSECONDS;
    enum status status = STATUS_OK;
    for (bool is_due = tail->is_alive; is_due;) {
        status = tail_pull(tail, follower->client, follower->id, error);
        is_due = status == STATUS_OK && tail->is_behind && steady_microseconds() < end_microseconds;
    }
    follower->pulled_microseconds = steady_microseconds();
    return status;
}

/* Takes up the log of the newest generation, if that has one which is sound. */
static enum status resume_log(struct backup_follower *follower, struct error *error) {
    struct backup_folder *folder = &follower->shelf->folder;
    enum status status = backup_folder_load(folder, error);
    const struct generation *newest = backup_folder_newest(folder);
    if (status != STATUS_OK || newest == NULL || newest->log_number == 0) {
        return status;
    }

    struct archive_end end;
    struct archive log = backup_folder_log(folder, newest);
    status = backup_folder_find_end(folder, newest, &end, error);
    if (status != STATUS_OK) {
        return status;
    }
    if (end.is_damaged) {
        log_warning("%s is damaged, so a new log begins", archive_folder(log.number).text);
        return STATUS_OK;
    }

    tail_start(&follower->tail, log, end);
    follower->tail.is_on_base = true;
    return archive_measure(log, newest->facts.start, &follower->tail.writer.written_bytes, error);
}

/* Bases */

static struct backup_follower *follower_of(struct pull_listener *listener) {
    return CONTAINER_OF(listener, struct backup_follower, listener);
}

static enum status choose_log(struct pull_listener *listener, struct generation *generation,
                              struct error *error) {
    struct backup_follower *follower = follower_of(listener);
    struct tail *tail = &follower->tail;
    generation->log_number = tail->is_alive ? tail->writer.archive.number : generation->number;
    if (!tail->is_alive) {
        tail_start(tail, backup_folder_log(&follower->shelf->folder, generation),
                   (struct archive_end){.mark = generation->facts.start});
    }

    /* In a new file, so that the earlier ones can go with the earlier generations. */
    archive_writer_close(&tail->writer);
    return pull_log(follower, error);
}

static enum status refuse_if_stopping(const struct backup_follower *follower, struct error *error) {
    return *follower->must_stop ? error_set(error, STATUS_CANCELLED, "stopping") : STATUS_OK;
}

static enum status pull_log_if_due(struct pull_listener *listener, struct error *error) {
    struct backup_follower *follower = follower_of(listener);
    bool is_due = *follower->must_stop || steady_microseconds() >= follower->pulled_microseconds +
                                                                       PULL_INTERVAL_MICROSECONDS;
    enum status status = is_due ? pull_log(follower, error) : STATUS_OK;
    return status == STATUS_OK ? refuse_if_stopping(follower, error) : status;
}

static enum status complete_base(struct pull_listener *listener,
                                 const struct generation *generation, struct error *error) {
    struct backup_follower *follower = follower_of(listener);
    const struct tail *tail = &follower->tail;
    const struct archive_end *end = &tail->writer.end;
    enum status status = STATUS_OK;
    while (status == STATUS_OK && !history_has_reached(end->mark, generation->facts.end)) {
        if (!tail->is_alive) {
            follower->wants_flush = true;
            return error_set(error, STATUS_NOT_FOUND,
                             "the server's log went before it had made a new generation whole, so "
                             "the next one begins with a flush");
        }

        status = refuse_if_stopping(follower, error);
        status = status == STATUS_OK ? pull_log(follower, error) : status;
    }

    /* A generation's log has a frame, or a reader could not tell it from one that was lost. */
    return status == STATUS_OK && !end->has_frames
               ? archive_commit(&follower->tail.writer, end->mark.epoch_id,
                                generation->facts.microseconds, error)
               : status;
}

static bool is_base_due(const struct backup_follower *follower) {
    const struct generation *newest = backup_folder_newest(&follower->shelf->folder);
    if (steady_microseconds() < follower->base_not_before_microseconds) {
        return false;
    }
    if (!follower->tail.is_alive || newest == NULL) {
        return true;
    }

    int64_t interval_seconds =
        MIN(MAX(follower->shelf->keep_seconds / BASES_PER_KEEP, 1), MOST_BASE_INTERVAL_SECONDS);
    int64_t due_microseconds = clock_system()->wall_microseconds(clock_system()) -
                               interval_seconds * MICROSECONDS_PER_SECOND;
    return newest->stored_microseconds <= due_microseconds ||
           follower->tail.writer.written_bytes >
               MAX(generation_size_bytes(newest), (uint64_t)LEAST_LOG_BYTES_PER_BASE);
}

/* A lost connection says nothing against the base, which may be needed at once. */
static void delay_base(struct backup_follower *follower, enum status status) {
    if (status != STATUS_IO_ERROR && status != STATUS_TIMEOUT && status != STATUS_NOT_FOUND) {
        bool is_covered = follower->tail.is_alive && follower->tail.is_on_base;
        follower->base_delay_seconds = MIN(MAX(2 * follower->base_delay_seconds, 1),
                                           MOST_BASE_DELAY_SECONDS * (is_covered ? 10 : 1));
        follower->base_not_before_microseconds =
            steady_microseconds() + follower->base_delay_seconds * MICROSECONDS_PER_SECOND;
    }
}

static enum status take_base(struct backup_follower *follower, struct error *error) {
    struct pull_totals totals;
    follower->listener.follower_id = follower->wants_flush ? 0 : follower->id;
    enum status status =
        backup_pull(follower->client, follower->shelf, &follower->listener, &totals, error);
    if (status != STATUS_OK) {
        delay_base(follower, status);
        return status;
    }

    follower->wants_flush = false;
    follower->base_delay_seconds = 0;
    follower->tail.is_on_base = true;
    follower->tail.writer.written_bytes = 0;
    log_info("generation %" PRIu64 " holds %s%s: copied %" PRIu64 " of %" PRIu64
             " table files, and removed %" PRIu64,
             totals.generation_number, moment_format(totals.microseconds / 1000).text,
             totals.has_forked ? ", in a new history" : "", totals.copied_count, totals.file_count,
             totals.removed_count);
    return STATUS_OK;
}

/* The loop */

/* Without a log to pull, nothing else would notice that the server has gone. */
static enum status keep_in_touch(struct backup_follower *follower, struct error *error) {
    struct bytes ignored;
    return follower->tail.is_alive
               ? pull_log(follower, error)
               : backup_ask(follower->client, &ignored, error, "SELECT host_id FROM system.local");
}

static enum status take_turn(struct backup_follower *follower, struct error *error) {
    enum status status = STATUS_OK;
    if (follower->client == NULL) {
        status = client_connect(follower->endpoint, &follower->client, error);
        status = status == STATUS_OK ? resume_log(follower, error) : status;
    }
    if (status == STATUS_OK) {
        status = keep_in_touch(follower, error);
    }

    /* The server that comes back may have been restored or mended, and needs its base at once. */
    if (status == STATUS_IO_ERROR || status == STATUS_TIMEOUT) {
        follower->base_not_before_microseconds = follower->base_delay_seconds = 0;
    }
    if (status == STATUS_OK && !*follower->must_stop && is_base_due(follower)) {
        status = take_base(follower, error);
    }

    if (status == STATUS_OK && follower->tail.is_alive && follower->logged.message[0] != 0) {
        log_info("following the server's commit log");
        follower->logged.message[0] = 0;
    }
    return status;
}

static void disconnect(struct backup_follower *follower) {
    tail_end(&follower->tail);
    client_close(follower->client);
    follower->client = NULL;
}

static void note_failure(struct backup_follower *follower, enum status status,
                         struct error *error) {
    if (status != STATUS_CANCELLED && strcmp(error->message, follower->logged.message) != 0) {
        log_error("%s; trying again", error->message);
        follower->logged = *error;
    }
    disconnect(follower);

    uint64_t removed_count = 0;
    if (status == STATUS_NO_SPACE &&
        backup_folder_load(&follower->shelf->folder, error) == STATUS_OK) {
        (void)shelf_prune(follower->shelf, NULL, &removed_count, error);
    }
}

void backup_follow(struct endpoint endpoint, struct shelf *shelf,
                   const volatile sig_atomic_t *must_stop) {
    struct backup_follower follower = {
        .listener = {0, choose_log, pull_log_if_due, complete_base},
        .endpoint = endpoint,
        .shelf = shelf,
        .must_stop = must_stop,
        .id = choose_id(shelf),
        .logged = {"not yet connected"},
    };

    /* A signal cuts the sleep short, and one more turn then fetches what is left. */
    for (bool is_last = false; !is_last;) {
        is_last = *must_stop;
        struct error error;
        enum status status = take_turn(&follower, &error);
        if (status != STATUS_OK) {
            note_failure(&follower, status, &error);
            is_last = *must_stop;
        }
        if (!*must_stop && !follower.tail.is_behind) {
            usleep(status == STATUS_OK ? PULL_INTERVAL_MICROSECONDS : RETRY_MICROSECONDS);
        }
    }
    disconnect(&follower);
}
