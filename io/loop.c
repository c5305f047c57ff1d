#include "io/loop.h"

#include "base/log.h"
#include "io/backend.h"
#include "io/workers.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

struct loop {
    struct jobs jobs;
    struct loop_options options;
    struct backend *backend;
    struct workers *workers;
    struct buffer watches; /* By descriptor: the watch that wants something, or NULL. */

    struct watch wake;
    struct watch timer;
    struct watch signals;
};

/* Descriptors */

bool loop_watch(struct loop *loop, struct watch *watch, unsigned events) {
    if (events == watch->wanted) {
        return true;
    }

    size_t index = (size_t)watch->descriptor;
    if (!backend_extend_table(&loop->watches, (index + 1) * sizeof(void *)) ||
        !loop->backend->watch(loop->backend, watch->descriptor, watch->wanted, events)) {
        return false;
    }

    BUFFER_ITEMS(&loop->watches, struct watch *)[index] = events == 0 ? NULL : watch;
    watch->wanted = events;
    return true;
}

void loop_deliver(struct loop *loop, int descriptor, unsigned events) {
    struct watch *watch = BUFFER_ITEMS(&loop->watches, struct watch *)[descriptor];
    if (watch != NULL && (events & watch->wanted) != 0) {
        watch->on_ready(watch, events & watch->wanted);
    }
}

void loop_transfer(struct loop *loop, enum transfer_direction direction, struct transfer *transfers,
                   size_t count) {
    loop->backend->transfer(loop->backend, direction, transfers, count);
}

/* Jobs */

static void submit(struct jobs *jobs, enum job_lane lane, struct job *job) {
    workers_submit(CONTAINER_OF(jobs, struct loop, jobs)->workers, lane, job);
}

static void submit_synced_write(struct jobs *jobs, struct synced_write *write) {
    struct backend *backend = CONTAINER_OF(jobs, struct loop, jobs)->backend;
    if (backend->submit_synced_write != NULL && write->file->descriptor >= 0) {
        backend->submit_synced_write(backend, write);
    } else {
        jobs_submit_synced_write_as_job(jobs, write);
    }
}

struct jobs *loop_jobs(struct loop *loop) {
    return &loop->jobs;
}

void loop_turn(struct loop *loop, bool may_sleep) {
    workers_hand_over(loop->workers);
    loop->backend->wait(loop->backend, may_sleep ? workers_begin_sleep(loop->workers) : 0);
    workers_end_sleep(loop->workers);

    loop->backend->dispatch(loop->backend, loop);
    workers_finish_jobs(loop->workers);
}

/* The loop's own descriptors */

/* Whether an eventfd, timerfd or signalfd had anything to say. */
static bool drain(const struct watch *watch) {
    struct signalfd_siginfo longest_message;
    return read(watch->descriptor, &longest_message, sizeof(longest_message)) > 0;
}

static void on_wake(struct watch *watch, unsigned events) {
    (void)events;
    drain(watch);
}

static void on_timer(struct watch *watch, unsigned events) {
    (void)events;
    struct loop *loop = CONTAINER_OF(watch, struct loop, timer);
    if (drain(watch)) {
        loop->options.on_tick(loop->options.context);
    }
}

static void on_signal(struct watch *watch, unsigned events) {
    (void)events;
    struct loop *loop = CONTAINER_OF(watch, struct loop, signals);
    if (drain(watch)) {
        loop->options.on_stop_signal(loop->options.context);
    }
}

static int open_timer(void) {
    static const struct itimerspec every_second = {{1, 0}, {1, 0}};
    int descriptor = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (descriptor >= 0) {
        timerfd_settime(descriptor, 0, &every_second, NULL);
    }
    return descriptor;
}

static int open_stop_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* `descriptor` comes straight from the call that opened it, or failed to. */
static enum status adopt(struct loop *loop, struct watch *watch, int descriptor,
                         struct error *error) {
    watch->descriptor = descriptor;
    if (descriptor < 0) {
        return error_from_errno(error, errno, "setting up", "the event loop");
    }
    return loop_watch(loop, watch, WATCH_READ) ? STATUS_OK : error_no_memory(error);
}

static void discard(struct loop *loop, struct watch *watch) {
    if (watch->descriptor >= 0) {
        loop_watch(loop, watch, 0);
        close(watch->descriptor);
    }
}

static enum status open_backend(struct loop *loop, struct error *error) {
    if (loop->options.backend != LOOP_EPOLL) {
        enum status status = uring_create(&loop->backend, error);
        if (status == STATUS_OK || loop->options.backend == LOOP_URING) {
            return status;
        }
        log_info("%s; using epoll instead", error->message);
    }
    return epoll_backend_create(&loop->backend, error);
}

static enum status open_parts(struct loop *loop, struct error *error) {
    enum status status = open_backend(loop, error);
    if (status == STATUS_OK) {
        status = adopt(loop, &loop->wake, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), error);
    }
    if (status == STATUS_OK && loop->options.on_tick != NULL) {
        status = adopt(loop, &loop->timer, open_timer(), error);
    }
    if (status == STATUS_OK && loop->options.on_stop_signal != NULL) {
        status = adopt(loop, &loop->signals, open_stop_signals(), error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    loop->workers = workers_create(loop->wake.descriptor);
    return loop->workers != NULL ? STATUS_OK : error_no_memory(error);
}

enum status loop_create(const struct loop_options *options, struct loop **loop_out,
                        struct error *error) {
    struct loop *loop = malloc(sizeof(*loop));
    if (loop == NULL) {
        return error_no_memory(error);
    }

    *loop = (struct loop){
        .jobs = {submit, submit_synced_write, workers_count_readers()},
        .options = *options,
        .wake = {-1, on_wake, 0},
        .timer = {-1, on_timer, 0},
        .signals = {-1, on_signal, 0},
    };
    enum status status = open_parts(loop, error);
    if (status != STATUS_OK) {
        loop_destroy(loop);
        return status;
    }

    *loop_out = loop;
    return STATUS_OK;
}

void loop_destroy(struct loop *loop) {
    if (loop == NULL) {
        return;
    }

    discard(loop, &loop->timer);
    discard(loop, &loop->signals);
    while (loop->workers != NULL &&
           (!workers_are_idle(loop->workers) || loop->backend->unfinished_write_count > 0)) {
        loop_turn(loop, true);
    }

    workers_destroy(loop->workers);
    discard(loop, &loop->wake);
    if (loop->backend != NULL) {
        loop->backend->destroy(loop->backend);
    }
    buffer_free(&loop->watches);
    free(loop);
}

const char *loop_backend_name(const struct loop *loop) {
    return loop->backend->name;
}
