#include "tools/ocpp/follow.h"

#include "client/node.h"

#include <poll.h>
#include <stdlib.h>

enum {
    POLL_MILLISECONDS = 200,
    RECONNECT_MILLISECONDS = 1000,
    BUSY_FLUSH_MILLISECONDS = 2000, /* Logs that never pause are stored this often. */
    CALL_WAIT_MILLISECONDS = 2000,  /* A response may be logged just before its call. */
};

struct follow {
    struct follow_context *shared;
    struct follower *followers;
    size_t count;

    bool is_waiting; /* For the database. */
    bool has_unflushed;
    int64_t flushed_milliseconds;
    int64_t saved_milliseconds; /* Or when there last was nothing to save. */
};

static void tell_of_outage(const struct follow_context *shared, struct error cause) {
    error_prefix(&cause, "waiting for the database");
    shared->on_notice(shared->context, NULL, cause.message);
}

static void tell_of_return(const struct follow_context *shared) {
    shared->on_notice(shared->context, NULL, "the database is back");
}

enum status follow_open_store(struct follow_context *shared, struct store_options options,
                              struct error *error) {
    enum status status = store_open(&options, shared->store, error);
    bool has_waited = false;
    while (status != STATUS_OK && status != STATUS_INVALID && !*shared->should_stop) {
        if (!has_waited) {
            tell_of_outage(shared, *error);
        }
        has_waited = true;
        store_close(shared->store);
        poll(NULL, 0, RECONNECT_MILLISECONDS);
        status = store_open(&options, shared->store, error);
    }

    if (status == STATUS_OK) {
        cluster_retry_forever(shared->store->cluster);
    }
    if (status == STATUS_OK && has_waited) {
        tell_of_return(shared);
    }
    return status;
}

static bool gives_up(void *context, const struct error *trouble) {
    struct follow *follow = context;
    if (trouble != NULL && !follow->is_waiting) {
        follow->is_waiting = true;
        tell_of_outage(follow->shared, *trouble);
    }
    return trouble != NULL && *follow->shared->should_stop;
}

/* A position is stored only when all frames before it are, so a crash at worst repeats some. */
static enum status checkpoint(struct follow *follow, bool is_last, struct error *error) {
    struct importer *importer = follow->shared->importer;
    bool may_wait =
        !is_last && node_now_milliseconds() - follow->saved_milliseconds < CALL_WAIT_MILLISECONDS;
    enum status status = (may_wait ? importer_flush : importer_settle)(importer, error);
    follow->flushed_milliseconds = node_now_milliseconds();
    if (status != STATUS_OK || importer_holds_responses(importer)) {
        return status;
    }

    for (size_t i = 0; i < follow->count && status == STATUS_OK; i++) {
        status = follower_save(&follow->followers[i], error);
    }
    if (status == STATUS_OK && follow->is_waiting) {
        follow->is_waiting = false;
        tell_of_return(follow->shared);
    }
    follow->has_unflushed = false;
    follow->saved_milliseconds = node_now_milliseconds();
    return status;
}

/* Reads a piece of each log. With `may_wait`, it takes a while if none has any. */
static enum status read_round(struct follow *follow, bool may_wait, bool *has_read,
                              struct error *error) {
    assert(follow->count > 0);
    int share = may_wait ? POLL_MILLISECONDS / (int)follow->count + 1 : 0;
    enum status status = STATUS_OK;
    for (size_t i = 0; i < follow->count && status == STATUS_OK; i++) {
        struct follower *follower = &follow->followers[i];
        if (!follower_is_pipe(follower) || follower_has_ended(follower)) {
            poll(NULL, 0, share);
        }
        status = follower_read(follower, share, has_read, error);
    }
    return status;
}

static bool has_ended(const struct follow *follow) {
    for (size_t i = 0; i < follow->count; i++) {
        if (!follower_has_ended(&follow->followers[i])) {
            return *follow->shared->should_stop;
        }
    }
    return true;
}

static enum status take_turn(struct follow *follow, struct error *error) {
    bool has_read = false;
    enum status status = read_round(follow, false, &has_read, error);
    if (status == STATUS_OK && !has_read) {
        status = read_round(follow, true, &has_read, error);
    }

    int64_t now = node_now_milliseconds();
    if (!follow->has_unflushed) {
        follow->flushed_milliseconds = follow->saved_milliseconds = now;
    }
    follow->has_unflushed |= has_read;

    bool is_due = !has_read || now - follow->flushed_milliseconds > BUSY_FLUSH_MILLISECONDS;
    return status == STATUS_OK && follow->has_unflushed && is_due ? checkpoint(follow, false, error)
                                                                  : status;
}

enum status follow_logs(struct follow_context *shared, const char *const *paths, size_t count,
                        struct error *error) {
    struct follow follow = {shared, calloc(count, sizeof(struct follower)), .has_unflushed = true};
    if (follow.followers == NULL) {
        return error_no_memory(error);
    }
    cluster_watch(shared->store->cluster, gives_up, &follow);

    enum status status = STATUS_OK;
    for (; follow.count < count && status == STATUS_OK; follow.count++) {
        status = follower_open(shared, paths[follow.count], &follow.followers[follow.count], error);
    }
    follow.flushed_milliseconds = follow.saved_milliseconds = node_now_milliseconds();
    while (status == STATUS_OK && !has_ended(&follow)) {
        status = take_turn(&follow, error);
    }

    /* One log that cannot be read must not cost what a pipe has given. */
    struct error ignored;
    if (status == STATUS_OK) {
        status = checkpoint(&follow, true, error);
    } else if (!importer_has_failed(shared->importer)) {
        importer_settle(shared->importer, &ignored);
    }

    cluster_watch(shared->store->cluster, NULL, NULL);
    for (size_t i = 0; i < follow.count; i++) {
        follower_close(&follow.followers[i]);
    }
    free(follow.followers);
    return status;
}
