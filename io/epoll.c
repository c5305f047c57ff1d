#include "io/backend.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    EVENTS_PER_WAIT = 256
};

struct epoll_backend {
    struct backend backend;
    int descriptor;
    int due_count;
    struct epoll_event due[EVENTS_PER_WAIT];
};

static struct epoll_backend *epoll_of(struct backend *backend) {
    return CONTAINER_OF(backend, struct epoll_backend, backend);
}

static void destroy(struct backend *backend) {
    close(epoll_of(backend)->descriptor);
    free(epoll_of(backend));
}

/* A descriptor that wants nothing leaves the set, or its hang-up would end every wait. */
static bool watch(struct backend *backend, int descriptor, unsigned before, unsigned after) {
    int operation = before == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
    struct epoll_event event = {.events = backend_poll_mask(after), .data.fd = descriptor};
    int result = epoll_ctl(epoll_of(backend)->descriptor, after == 0 ? EPOLL_CTL_DEL : operation,
                           descriptor, &event);
    return result == 0 || after == 0;
}

static void wait_for_events(struct backend *backend, int timeout_milliseconds) {
    struct epoll_backend *epoll = epoll_of(backend);
    epoll->due_count =
        epoll_wait(epoll->descriptor, epoll->due, EVENTS_PER_WAIT, timeout_milliseconds);
}

static void dispatch(struct backend *backend, struct loop *loop) {
    struct epoll_backend *epoll = epoll_of(backend);
    for (int i = 0; i < epoll->due_count; i++) {
        unsigned mask = epoll->due[i].events;
        loop_deliver(loop, epoll->due[i].data.fd,
                     ((mask & ~EPOLLOUT) ? WATCH_READ : 0) | ((mask & ~EPOLLIN) ? WATCH_WRITE : 0));
    }
}

static void transfer(struct backend *backend, enum transfer_direction direction,
                     struct transfer *transfers, size_t count) {
    (void)backend;
    for (struct transfer *each = transfers; each < transfers + count; each++) {
        ssize_t result =
            direction == TRANSFER_SEND
                ? send(each->descriptor, each->data, each->length, MSG_DONTWAIT | MSG_NOSIGNAL)
                : recv(each->descriptor, each->data, each->length, MSG_DONTWAIT);
        each->result = result < 0 ? -errno : result;
    }
}

enum status epoll_backend_create(struct backend **backend_out, struct error *error) {
    struct epoll_backend *epoll = calloc(1, sizeof(*epoll));
    if (epoll == NULL) {
        return error_no_memory(error);
    }

    epoll->descriptor = epoll_create1(EPOLL_CLOEXEC);
    if (epoll->descriptor < 0) {
        int code = errno;
        free(epoll);
        return error_from_errno(error, code, "setting up", "epoll");
    }

    epoll->backend = (struct backend){
        .name = "epoll",
        .destroy = destroy,
        .watch = watch,
        .wait = wait_for_events,
        .dispatch = dispatch,
        .transfer = transfer,
    };
    *backend_out = &epoll->backend;
    return STATUS_OK;
}
