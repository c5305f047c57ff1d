#include "tools/ocpp/watchdog.h"

#include "base/log.h"
#include "types/identifier.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PATIENCE_SECONDS = 2,
    FAILURES_UNTIL_DOWN = 2,
};

struct watchdog {
    struct cluster_options options;
    struct cluster *cluster; /* NULL until it could be opened. */
    char question[256];
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t is_told_to_stop;
    bool should_stop;
    int failure_count; /* In a row, up to FAILURES_UNTIL_DOWN. */
    struct error failure;
};

static enum status probe(struct watchdog *watchdog, struct error *error) {
    enum status status = watchdog->cluster != NULL
                             ? STATUS_OK
                             : cluster_open(&watchdog->options, &watchdog->cluster, error);
    struct response ignored;
    struct cluster_request request = {.text = watchdog->question};
    return status == STATUS_OK ? cluster_call(watchdog->cluster, request, &ignored, error) : status;
}

/* The lock is held. */
static void record(struct watchdog *watchdog, enum status status, const struct error *error) {
    bool was_down = watchdog->failure_count == FAILURES_UNTIL_DOWN;
    if (status == STATUS_OK) {
        watchdog->failure_count = 0;
    } else {
        watchdog->failure_count += !was_down;
        watchdog->failure = *error;
    }

    if (status == STATUS_OK && was_down) {
        log_info("the database is back");
    } else if (!was_down && watchdog->failure_count == FAILURES_UNTIL_DOWN) {
        log_warning("the database does not answer: %s", error->message);
    }
}

static void *watch(void *context) {
    struct watchdog *watchdog = context;
    pthread_mutex_lock(&watchdog->lock);
    while (!watchdog->should_stop) {
        struct timespec due;
        clock_gettime(CLOCK_MONOTONIC, &due);
        due.tv_sec++;
        pthread_mutex_unlock(&watchdog->lock);

        struct error error;
        enum status status = probe(watchdog, &error);
        pthread_mutex_lock(&watchdog->lock);
        record(watchdog, status, &error);
        if (!watchdog->should_stop) {
            pthread_cond_clockwait(&watchdog->is_told_to_stop, &watchdog->lock, CLOCK_MONOTONIC,
                                   &due);
        }
    }
    pthread_mutex_unlock(&watchdog->lock);
    return NULL;
}

static void destroy(struct watchdog *watchdog) {
    cluster_close(watchdog->cluster);
    pthread_cond_destroy(&watchdog->is_told_to_stop);
    pthread_mutex_destroy(&watchdog->lock);
    free(watchdog);
}

enum status watchdog_start(const struct store_options *options, struct watchdog **watchdog_out,
                           struct error *error) {
    struct watchdog *watchdog = calloc(1, sizeof(*watchdog));
    if (watchdog == NULL) {
        return error_no_memory(error);
    }

    /* One retry gets past one node of a cluster. */
    watchdog->options = options->cluster;
    watchdog->options.retry_count = 1;
    watchdog->options.timeout_seconds = watchdog->options.endpoint.patience_seconds =
        PATIENCE_SECONDS;
    snprintf(watchdog->question, sizeof(watchdog->question),
             "SELECT method FROM %.100s.command_ids WHERE message_id = 'health check' LIMIT 1",
             identifier_quoted(options->keyspace).text);
    pthread_mutex_init(&watchdog->lock, NULL);
    pthread_cond_init(&watchdog->is_told_to_stop, NULL);

    int code = pthread_create(&watchdog->thread, NULL, watch, watchdog);
    if (code != 0) {
        destroy(watchdog);
        return error_from_errno(error, code, "starting", "a thread");
    }
    *watchdog_out = watchdog;
    return STATUS_OK;
}

void watchdog_stop(struct watchdog *watchdog) {
    if (watchdog == NULL) {
        return;
    }

    pthread_mutex_lock(&watchdog->lock);
    watchdog->should_stop = true;
    pthread_cond_signal(&watchdog->is_told_to_stop);
    pthread_mutex_unlock(&watchdog->lock);
    pthread_join(watchdog->thread, NULL);
    destroy(watchdog);
}

bool watchdog_is_down(struct watchdog *watchdog, struct error *reason_out) {
    pthread_mutex_lock(&watchdog->lock);
    bool is_down = watchdog->failure_count == FAILURES_UNTIL_DOWN;
    if (is_down) {
        *reason_out = watchdog->failure;
    }
    pthread_mutex_unlock(&watchdog->lock);
    return is_down;
}
